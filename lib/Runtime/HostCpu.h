// Facts about the CPU that this process runs on.

#ifndef MLIR_FUSE_LIB_RUNTIME_HOSTCPU_H
#define MLIR_FUSE_LIB_RUNTIME_HOSTCPU_H

#include <string>
#include <string_view>

namespace mlir_fuse {

/// The product's name.
std::string getHostCpuName();

/// Differs between CPUs that may not run each other's code.
std::string getHostCpuIdentity();

/// Whether an instruction set, by LLVM's name, is known to be absent.
bool hostCpuLacks(std::string_view feature);

/// $FUSE_NUM_THREADS, or the cores that affinity and quota let us use.
int getHostThreadCount();

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_HOSTCPU_H
