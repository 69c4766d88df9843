// AMD GPUs through HIP, for ROCm 5.7, 6 and 7.

#include "Runtime/GpuDriver.h"
#include "Runtime/System.h"

#include <cstdlib>

#include <unistd.h>

namespace mlir_fuse {
namespace {

constexpr const char *kLibraryVariable = "FUSE_HIP_LIBRARY";
/// The kernel's driver for AMD GPUs.
constexpr const char *kDeviceNode = "/dev/kfd";
/// The first that loads code objects of version 5.
constexpr int kLeastVersion = 5 * hip::kMajorVersion + 7 * hip::kMinorVersion;

class HipDriver final : public GpuDriver {
public:
  explicit HipDriver(int ordinal) : GpuDriver(DeviceKind::Hip, ordinal) {
    context = ordinal;
  }

  Status open(void *library) {
    FUSE_HIP_FUNCTIONS(FUSE_BIND_FUNCTION)
    FUSE_TRY(bindCommon(library));
    FUSE_TRY(checkOrdinal());
    FUSE_TRY(checkVersion());
    FUSE_TRY(readNames(library));
    FUSE_TRY_VALUE(waveSize, getAttribute(hip::kWaveSize, info.ordinal));
    FUSE_TRY_VALUE(units, getAttribute(hip::kComputeUnitCount, info.ordinal));
    info.waveSize = waveSize;
    // On RDNA, HIP counts workgroup processors, which are pairs of units.
    info.computeUnits = waveSize == 32 ? 2 * units : units;
    return {};
  }

  Expected<Handle> loadModule(const std::string &code) override {
    FUSE_TRY(checkElf(code));
    return create(hipModuleLoadData, code.data());
  }

private:
  Status checkVersion() {
    int version = 0;
    FUSE_TRY(callDirectly(hipRuntimeGetVersion, &version));
    if (version >= kLeastVersion)
      return {};
    int major = version / hip::kMajorVersion;
    int minor = version % hip::kMajorVersion / hip::kMinorVersion;
    return Error{ErrorCode::DeviceFailed, "expected HIP 5.7 or later, got " +
                                              std::to_string(major) + "." +
                                              std::to_string(minor)};
  }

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
    return Error{ErrorCode::DeviceFailed,
                 "the driver's library has no hipGetDeviceProperties"};
  }

  std::string explain(int code) override {
    const char *name = hipGetErrorName.pointer(code);
    const char *text = hipGetErrorString.pointer(code);
    std::string message = name ? name : "unknown";
    if (text && message != text)
      message += std::string(": ") + text;
    if (code == gpu::kNoDevice && expectsAmdGpu())
      message += std::string("; yet ") + kDeviceNode +
                 " exists, so this user may lack access to it";
    // Otherwise another user of HIP in this thread would take it for its own.
    hipGetLastError.pointer();
    return message;
  }

  /// HIP gives that code too for a GPU that it cannot reach.
  bool meansNoDevice(int code) const override {
    return code == gpu::kNoDevice && !expectsAmdGpu();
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

bool expectsAmdGpu() {
  for (const char *variable :
       {"HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"})
    if (std::getenv(variable))
      return false;
  return access(kDeviceNode, F_OK) == 0;
}

bool mayHaveHipDevice() {
  // WSL has the second node instead, for GPUs of any make.
  return !getEnvironment(kLibraryVariable).empty() ||
         access(kDeviceNode, F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
}

Expected<std::unique_ptr<Driver>>
openHipDriver(int ordinal, std::span<const std::string> folders) {
  std::vector<std::string> names;
  // PyTorch's wheels bring a copy whose name has no version.
  auto addNames = [&](const std::string &prefix) {
    for (const char *version : {".7", ".6", ".5", ""})
      names.push_back(prefix + "libamdhip64.so" + version);
  };
  for (const std::string &folder : folders)
    addNames(folder + "/");
  if (std::string root = getEnvironment("ROCM_PATH"); !root.empty())
    addNames(root + "/lib/");
  addNames("");
  addNames("/opt/rocm/lib/");
  FUSE_TRY_VALUE(library, loadGpuLibrary(kLibraryVariable, names));
  auto driver = std::make_unique<HipDriver>(ordinal);
  FUSE_TRY(driver->open(library));
  return driver;
}

} // namespace mlir_fuse
