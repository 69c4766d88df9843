// Evaluates an entry's expressions for the arguments of a call.

#ifndef MLIR_FUSE_LIB_RUNTIME_EVALUATE_H
#define MLIR_FUSE_LIB_RUNTIME_EVALUATE_H

#include "mlir-fuse/Executable/Executable.h"
#include "mlir-fuse/Runtime/Program.h"

namespace mlir_fuse {

/// The bits of a scalar argument, zero-extended.
uint64_t getScalarBits(const Argument &argument);

/// Fills `values`, one for each expression. The entry is verified, and the
/// arguments fit its signature.
void evaluate(const Entry &entry, std::span<const Argument> arguments,
              std::span<int64_t> values);

/// Updates the expressions `ids`, which ascend and have operands.
void evaluateAgain(const Entry &entry, std::span<const ExprId> ids,
                   std::span<int64_t> values);

/// The low `bits` bits of `value`, sign-extended.
constexpr int64_t signExtend(uint64_t value, unsigned bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_EVALUATE_H
