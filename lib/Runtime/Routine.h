// An entry or a function, with what is worked out once before it runs.

#ifndef MLIR_FUSE_LIB_RUNTIME_ROUTINE_H
#define MLIR_FUSE_LIB_RUNTIME_ROUTINE_H

#include "mlir-fuse/Executable/Executable.h"
#include "mlir-fuse/Runtime/Program.h"

namespace mlir_fuse {

struct Routine {
  explicit Routine(Entry verified);

  /// The first guard, or the first check, that these values fail; or null.
  const Assertion *findFailure(std::span<const int64_t> values,
                               bool guard) const {
    for (const Assertion &assertion : entry.assertions)
      if (!values[assertion.condition] && assertion.guard == guard)
        return &assertion;
    return nullptr;
  }

  /// Why it refuses these values, if it does. A check says more than a guard.
  Status checkAssertions(std::span<const int64_t> values,
                         std::span<const Argument> arguments) const;

  Entry entry;
  /// For each allocation that is made outside all loops, the first result that
  /// it is.
  std::vector<std::optional<size_t>> returnedAs;
  /// For each step, the expressions that depend on the variables it assigns.
  std::vector<std::vector<ExprId>> outdatedBy;
  /// For each expression, whether it is or depends on a variable.
  std::vector<bool> varies;
  /// For each step, the fault word that it is given, once it has a device.
  std::vector<uint32_t> faultWords;
};

/// The error for an assertion that does not hold.
Error makeFailure(const Assertion &assertion, std::span<const int64_t> values,
                  std::span<const Argument> arguments);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_ROUTINE_H
