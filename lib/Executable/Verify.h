// The parts of verification that other readers share.

#ifndef MLIR_FUSE_LIB_EXECUTABLE_VERIFY_H
#define MLIR_FUSE_LIB_EXECUTABLE_VERIFY_H

#include "mlir-fuse/Executable/Executable.h"

namespace mlir_fuse {

/// The most that the packed arguments of one launch may take: CUDA's limit.
constexpr size_t kMaxLaunchArgumentBytes = 4096;

Status verifySignature(const Signature &signature);

/// The size of a launch argument, which is also its alignment.
inline size_t getPackedBytes(const LaunchArgument &argument,
                             const Signature &signature) {
  if (argument.kind == LaunchArgument::Kind::Integer)
    return argument.bytes;
  if (argument.kind == LaunchArgument::Kind::Scalar)
    return getByteWidth(signature.arguments[argument.buffer.index].type.dtype);
  return sizeof(uint64_t);
}

/// `alignment` is a power of two.
constexpr size_t alignUp(size_t value, size_t alignment) {
  return (value + alignment - 1) & ~(alignment - 1);
}

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_EXECUTABLE_VERIFY_H
