// The kernels that are loaded on a device.

#include "Runtime/KernelTable.h"
#include "Executable/ContainerHeader.h"

namespace mlir_fuse {

Expected<std::shared_ptr<LoadedKernel>>
LoadedKernel::load(Driver &driver, const Kernel &kernel) {
  auto loaded = std::make_shared<LoadedKernel>(driver, kernel.code);
  FUSE_TRY_VALUE(module, driver.loadModule(loaded->code));
  loaded->module = module;
  FUSE_TRY_VALUE(function, driver.getFunction(module, kernel));
  loaded->function = function;
  return loaded;
}

LoadedKernel::~LoadedKernel() {
  if (module)
    driver.unloadModule(module);
}

KernelTable::~KernelTable() {
  if (!kernels.empty())
    (void)driver.synchronizeDevice();
}

Expected<std::shared_ptr<LoadedKernel>> KernelTable::get(const Kernel &kernel,
                                                         bool mayWait) {
  // Files from two builds of the compiler may give one ID to different code.
  std::string key = digest({kernel.id, kernel.symbol, kernel.code,
                            std::to_string(kernel.dynamicWorkgroupBytes)});
  std::unique_lock lock(mutex);
  if (auto found = kernels.find(key); found != kernels.end())
    return found->second;
  if (mayWait && kernels.size() >= nextSweep)
    FUSE_TRY(unloadUnusedLocked());
  // Other threads may load meanwhile, and the first to end wins.
  lock.unlock();
  FUSE_TRY_VALUE(loaded, LoadedKernel::load(driver, kernel));
  lock.lock();
  return kernels.try_emplace(key, loaded).first->second;
}

Status KernelTable::unloadUnused() {
  std::lock_guard lock(mutex);
  return unloadUnusedLocked();
}

Status KernelTable::unloadUnusedLocked() {
  std::vector<std::string> unused;
  for (const auto &[key, kernel] : kernels)
    if (kernel.use_count() == 1)
      unused.push_back(key);
  // They can get no new launch, but an old one may still be queued.
  if (!unused.empty())
    FUSE_TRY(driver.synchronizeDevice());
  for (const std::string &key : unused)
    kernels.erase(key);
  nextSweep = kernels.size() + kMaxUnusedKernels;
  return {};
}

} // namespace mlir_fuse
