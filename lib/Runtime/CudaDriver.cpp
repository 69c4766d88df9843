// NVIDIA GPUs through CUDA's driver API. Work runs in the primary context, the
// one that the CUDA runtime and so PyTorch and JAX use.

#include "Runtime/GpuDriver.h"

#include <map>
#include <mutex>

namespace mlir_fuse {
namespace {

class CudaDriver final : public GpuDriver {
public:
  explicit CudaDriver(int ordinal) : GpuDriver(DeviceKind::Cuda, ordinal) {}

  ~CudaDriver() override {
    if (context)
      cuDevicePrimaryCtxRelease_v2.pointer(device);
  }

  Status open(void *library) {
    FUSE_CUDA_FUNCTIONS(FUSE_BIND_FUNCTION)
    FUSE_TRY(bindCommon(library));
    hasLibraries = !bindLibraries(library).failed();
    FUSE_TRY(callDirectly(cuInit, 0u));
    FUSE_TRY(checkOrdinal());
    FUSE_TRY(callDirectly(cuDeviceGet, &device, info.ordinal));

    char name[256] = {};
    FUSE_TRY(
        callDirectly(cuDeviceGetName, name, int{sizeof(name) - 1}, device));
    FUSE_TRY_VALUE(major, getAttribute(cuda::kCapabilityMajor, device));
    FUSE_TRY_VALUE(minor, getAttribute(cuda::kCapabilityMinor, device));
    FUSE_TRY_VALUE(waveSize, getAttribute(cuda::kWaveSize, device));
    FUSE_TRY_VALUE(units, getAttribute(cuda::kComputeUnitCount, device));
    info.name = name;
    info.target = "sm_" + std::to_string(major * 10 + minor);
    info.waveSize = waveSize;
    info.computeUnits = units;
    constexpr int versionWithPtx85 = 12050;
    int version = 0;
    FUSE_TRY(callDirectly(cuDriverGetVersion, &version));
    lacksBulkCopies = info.target == "sm_90" && version < versionWithPtx85;
    // Before that, a graph could not capture such a launch.
    constexpr int versionWithDependentLaunch = 12030;
    startsEarly = hasLibraries && version >= versionWithDependentLaunch;

    Handle primary = nullptr;
    FUSE_TRY(callDirectly(cuDevicePrimaryCtxRetain, &primary, device));
    context = reinterpret_cast<intptr_t>(primary);
    return {};
  }

  /// The driver assembles libraries on many threads at once, and modules one at
  /// a time. Its linker would too, but gives slower code.
  Expected<Handle> loadModule(const std::string &code) override {
    if (Handle module = hasLibraries ? loadAsLibrary(code) : nullptr)
      return module;
    char log[4096] = {};
    int options[] = {cuda::kJitErrorLog, cuda::kJitErrorLogBytes};
    void *values[] = {log, reinterpret_cast<void *>(sizeof(log) - 1)};
    Expected<Handle> module =
        create(cuModuleLoadDataEx, code.c_str(), 2u, options, values);
    if (!module.failed() || !log[0])
      return module;
    return Error{module.getError().code,
                 module.getError().message + ": " + log};
  }

  void unloadModule(Handle module) override {
    std::lock_guard lock(mutex);
    if (auto owner = libraries.extract(module))
      (void)call(cuLibraryUnload, owner.mapped());
    else
      GpuDriver::unloadModule(module);
  }

  /// A function must opt in to more than 48 KB of workgroup memory.
  Expected<Handle> getFunction(Handle module, const Kernel &kernel) override {
    FUSE_TRY_VALUE(function, GpuDriver::getFunction(module, kernel));
    if (kernel.dynamicWorkgroupBytes)
      FUSE_TRY(call(cuFuncSetAttribute, function, cuda::kDynamicWorkgroupBytes,
                    static_cast<int>(kernel.dynamicWorkgroupBytes)));
    return function;
  }

  Expected<int> getDynamicWorkgroupLimit() override {
    return getAttribute(cuda::kDynamicWorkgroupLimit, device);
  }

private:
  Status start(Handle function, unsigned blocks, const Kernel &kernel,
               void **extra, Handle stream) override {
    if (!startsEarly || !kernel.startsEarly)
      return GpuDriver::start(function, blocks, kernel, extra, stream);
    cuda::LaunchAttribute early{cuda::kDependentLaunch, {1}};
    cuda::LaunchConfig config{.grid = {blocks, 1, 1},
                              .block = {kernel.threads, 1, 1},
                              .dynamicWorkgroupBytes =
                                  kernel.dynamicWorkgroupBytes,
                              .stream = stream,
                              .attributes = &early,
                              .attributeCount = 1};
    return call(cuLaunchKernelEx, &config, function, nullptr, extra);
  }

  Status bindLibraries(void *library) {
    FUSE_CUDA_LIBRARY_FUNCTIONS(FUSE_BIND_FUNCTION)
    return {};
  }

  /// Null if that fails. Loading it as a module then says why.
  Handle loadAsLibrary(const std::string &code) {
    Expected<Handle> owner = create(cuLibraryLoadData, code.c_str(), nullptr,
                                    nullptr, 0u, nullptr, nullptr, 0u);
    if (owner.failed())
      return nullptr;
    Expected<Handle> module = create(cuLibraryGetModule, *owner);
    if (module.failed()) {
      (void)call(cuLibraryUnload, *owner);
      return nullptr;
    }
    std::lock_guard lock(mutex);
    libraries[*module] = *owner;
    return *module;
  }

  std::string explain(int code) override {
    const char *name = nullptr, *text = nullptr;
    if (cuGetErrorName.pointer(code, &name) ||
        cuGetErrorString.pointer(code, &text))
      return "unknown";
    return std::string(name) + ": " + text;
  }

  bool meansNoDevice(int code) const override {
    return code == gpu::kNoDevice || code == cuda::kStubLibrary;
  }

  Expected<intptr_t> getCurrent() override {
    Handle current = nullptr;
    FUSE_TRY(callDirectly(cuCtxGetCurrent, &current));
    return reinterpret_cast<intptr_t>(current);
  }

  Status setCurrent(intptr_t current) override {
    return callDirectly(cuCtxSetCurrent, reinterpret_cast<Handle>(current));
  }

  Expected<Handle> instantiate(Handle recording) override {
    return create(cuGraphInstantiateWithFlags, recording, 0ull);
  }

  int device = 0;
  bool hasLibraries = false, startsEarly = false;
  /// The library that each module belongs to.
  std::map<Handle, Handle> libraries;
  std::mutex mutex;
  FUSE_CUDA_FUNCTIONS(FUSE_DECLARE_FUNCTION)
  FUSE_CUDA_LIBRARY_FUNCTIONS(FUSE_DECLARE_FUNCTION)
};
} // namespace

Expected<std::unique_ptr<Driver>> openCudaDriver(int ordinal) {
  const std::string names[] = {"libcuda.so.1"};
  FUSE_TRY_VALUE(library, loadGpuLibrary("FUSE_CUDA_LIBRARY", names));
  auto driver = std::make_unique<CudaDriver>(ordinal);
  FUSE_TRY(driver->open(library));
  return driver;
}

} // namespace mlir_fuse
