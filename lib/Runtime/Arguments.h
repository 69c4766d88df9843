// Checks a call's arguments, and copies those that kernels cannot take.

#ifndef MLIR_FUSE_LIB_RUNTIME_ARGUMENTS_H
#define MLIR_FUSE_LIB_RUNTIME_ARGUMENTS_H

#include "mlir-fuse/Runtime/Program.h"

namespace mlir_fuse {

/// Checks their number, types and static extents. With `readsUnaligned`, one
/// that is not written may start at any byte.
Status checkArguments(const Signature &signature,
                      std::span<const Argument> arguments,
                      bool readsUnaligned = false);

/// "(f32[4, 8], i64)".
std::string formatArguments(std::span<const Argument> arguments);

/// Copy between a tensor that is not empty and dense memory on its device. A
/// GPU's strided tensor goes through the host, which waits for the stream.
Status packArgument(const Stream &stream, const Argument &argument,
                    void *dense);
Status unpackArgument(const Stream &stream, const Argument &argument,
                      void *dense);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_ARGUMENTS_H
