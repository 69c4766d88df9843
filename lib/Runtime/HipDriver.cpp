// AMD GPUs through HIP, for ROCm 5.7, 6 and 7.

#include "Runtime/GpuDriver.h"
#include "Runtime/System.h"

#include <unistd.h>

namespace mlir_fuse {
namespace {

constexpr const char *kLibraryVariable = "FUSE_HIP_LIBRARY";

class HipDriver final : public GpuDriver {
public:
  explicit HipDriver(int ordinal) : GpuDriver(DeviceKind::Hip, ordinal) {
    context = ordinal;
  }

  Status open(void *library) {
    FUSE_HIP_FUNCTIONS(FUSE_BIND_FUNCTION)
    FUSE_TRY(bindCommon(library));
    FUSE_TRY(checkOrdinal());
    FUSE_TRY(readNames(library));
    FUSE_TRY_VALUE(waveSize, getAttribute(hip::kWaveSize, info.ordinal));
    FUSE_TRY_VALUE(units, getAttribute(hip::kComputeUnitCount, info.ordinal));
    info.waveSize = waveSize;
    info.computeUnits = units;
    return {};
  }

  Expected<Handle> loadModule(const std::string &code) override {
    FUSE_TRY(checkElf(code));
    return create(hipModuleLoadData, code.data());
  }

private:
  Status readNames(void *library) {
    for (const hip::PropertiesLayout &layout : hip::kPropertiesLayouts) {
      GpuFunction<hip::GetProperties> getProperties;
      if (getProperties.bind(library, layout.symbol).failed())
        continue;
      alignas(16) char properties[hip::kMaxPropertiesBytes] = {};
      FUSE_TRY(callDirectly(getProperties, properties, info.ordinal));
      info.name = properties;
      // Features follow the chip, as in "gfx942:sramecc+:xnack-". Code objects
      // leave them unspecified, and so run with any.
      std::string_view chip = properties + layout.chipOffset;
      info.target = chip.substr(0, chip.find(':'));
      if (!info.target.starts_with("gfx"))
        return Error{ErrorCode::DeviceFailed, "HIP names the chip '" +
                                                  info.target +
                                                  "', which is not an AMD GPU"};
      return {};
    }
    return Error{ErrorCode::NoDevice,
                 "the driver's library has no hipGetDeviceProperties"};
  }

  std::string explain(int code) override {
    const char *name = hipGetErrorName.pointer(code);
    const char *text = hipGetErrorString.pointer(code);
    std::string message = name ? name : "unknown";
    if (text && message != text)
      message += std::string(": ") + text;
    // Otherwise another user of HIP in this thread would take it for its own.
    hipGetLastError.pointer();
    return message;
  }

  Expected<intptr_t> getCurrent() override {
    int device = 0;
    FUSE_TRY(callDirectly(hipGetDevice, &device));
    return device;
  }

  Status setCurrent(intptr_t device) override {
    return callDirectly(hipSetDevice, static_cast<int>(device));
  }

  Expected<Handle> instantiate(Handle recording) override {
    return create(hipGraphInstantiate, recording, nullptr, nullptr, size_t{0});
  }

  FUSE_HIP_FUNCTIONS(FUSE_DECLARE_FUNCTION)
};
} // namespace

bool mayHaveHipDevice() {
  // The kernel's driver, natively and under WSL.
  return !getEnvironment(kLibraryVariable).empty() ||
         access("/dev/kfd", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
}

Expected<std::unique_ptr<Driver>> openHipDriver(int ordinal) {
  std::string root = getEnvironment("ROCM_PATH");
  // PyTorch's wheels bring a copy whose name has no version.
  const std::string names[] = {"libamdhip64.so.7", "libamdhip64.so.6",
                               "libamdhip64.so.5", "libamdhip64.so",
                               (root.empty() ? "/opt/rocm" : root) +
                                   "/lib/libamdhip64.so"};
  FUSE_TRY_VALUE(library, loadGpuLibrary(kLibraryVariable, names));
  auto driver = std::make_unique<HipDriver>(ordinal);
  FUSE_TRY(driver->open(library));
  return driver;
}

} // namespace mlir_fuse
