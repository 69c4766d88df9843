// The kernels that are loaded on a device.

#ifndef MLIR_FUSE_LIB_RUNTIME_KERNELTABLE_H
#define MLIR_FUSE_LIB_RUNTIME_KERNELTABLE_H

#include "Runtime/Driver.h"

#include <mutex>
#include <unordered_map>

namespace mlir_fuse {

class LoadedKernel {
public:
  static Expected<std::shared_ptr<LoadedKernel>> load(Driver &driver,
                                                      const Kernel &kernel);
  LoadedKernel(Driver &driver, std::string code)
      : driver(driver), code(std::move(code)) {}
  ~LoadedKernel();

  Handle getFunction() const { return function; }

private:
  Driver &driver;
  std::string code;
  Handle module = nullptr, function = nullptr;
};

/// Loads each kernel once, however many programs have it. Those that no program
/// has any more stay loaded, up to a bound.
class KernelTable {
public:
  explicit KernelTable(Driver &driver) : driver(driver) {}
  ~KernelTable();

  /// With `mayWait`, this may wait for the device in order to unload others.
  Expected<std::shared_ptr<LoadedKernel>> get(const Kernel &kernel,
                                              bool mayWait);
  Status unloadUnused();

private:
  Status unloadUnusedLocked();

  static constexpr size_t kMaxUnusedKernels = 1024;

  Driver &driver;
  std::mutex mutex;
  std::unordered_map<std::string, std::shared_ptr<LoadedKernel>> kernels;
  size_t nextSweep = kMaxUnusedKernels;
};

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_KERNELTABLE_H
