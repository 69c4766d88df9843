// How the simulated machine reports that a program broke one of its rules.

#ifndef FUSE_SIM_MACHINE_VIOLATION_H
#define FUSE_SIM_MACHINE_VIOLATION_H

#include "llvm/Support/FormatVariadic.h"

#include <stdexcept>

namespace hip_sim {

/// Thrown where the cause is known. Callers add where it happened, and the HIP
/// layer turns it into a return code.
struct Violation : std::runtime_error {
  template <typename... Args>
  explicit Violation(const char *format, Args &&...args)
      : std::runtime_error(llvm::formatv(format, args...).str()) {}
};

} // namespace hip_sim

#endif // FUSE_SIM_MACHINE_VIOLATION_H
