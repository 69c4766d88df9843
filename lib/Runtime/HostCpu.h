// Facts about the CPU that this process runs on.

#ifndef MLIR_FUSE_LIB_RUNTIME_HOSTCPU_H
#define MLIR_FUSE_LIB_RUNTIME_HOSTCPU_H

#include <string>
#include <string_view>

#include <sched.h>

namespace mlir_fuse {

/// The product's name.
std::string getHostCpuName();

/// Differs between CPUs that may not run each other's code.
std::string getHostCpuIdentity();

/// Whether an instruction set, by LLVM's name, is known to be absent.
bool hostCpuLacks(std::string_view feature);

/// The cores that the process may use. They are the calling thread's, unless
/// OpenMP has bound that thread to one of them.
cpu_set_t getHostCores();

/// $FUSE_NUM_THREADS, or the cores that affinity and quota let us use.
int getHostThreadCount();

/// While one lives, this thread rounds to nearest and keeps denormals, whatever
/// the program has set, as with `torch.set_flush_denormal`.
class DefaultFloatMode {
public:
  DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode &) = delete;
  ~DefaultFloatMode();

private:
  unsigned saved = 0;
};

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_HOSTCPU_H
