// NVIDIA GPUs through CUDA's driver API. Work runs in the primary context, the
// one that the CUDA runtime and so PyTorch and JAX use.

#include "Runtime/GpuDriver.h"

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

    Handle primary = nullptr;
    FUSE_TRY(callDirectly(cuDevicePrimaryCtxRetain, &primary, device));
    context = reinterpret_cast<intptr_t>(primary);
    return {};
  }

  /// The driver loads one module at a time, but its linker runs on many threads.
  Expected<Handle> loadModule(const std::string &code) override {
    char log[4096] = {};
    int options[] = {cuda::kJitErrorLog, cuda::kJitErrorLogBytes};
    void *values[] = {log, reinterpret_cast<void *>(sizeof(log) - 1)};
    Handle linker = nullptr;
    FUSE_TRY(call(cuLinkCreate_v2, 2u, options, values, &linker));
    Expected<Handle> module = assemble(linker, code);
    (void)call(cuLinkDestroy, linker);
    if (!module.failed() || !log[0])
      return module;
    return Error{module.getError().code,
                 module.getError().message + ": " + log};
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
  Expected<Handle> assemble(Handle linker, const std::string &code) {
    FUSE_TRY(call(cuLinkAddData_v2, linker, cuda::kJitInputPtx, code.c_str(),
                  code.size() + 1, "kernel", 0u, nullptr, nullptr));
    void *binary = nullptr;
    size_t bytes = 0;
    FUSE_TRY(call(cuLinkComplete, linker, &binary, &bytes));
    return create(cuModuleLoadData, binary);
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
  FUSE_CUDA_FUNCTIONS(FUSE_DECLARE_FUNCTION)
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
