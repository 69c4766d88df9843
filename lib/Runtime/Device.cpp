// Finds and opens devices.

#include "Executable/Files.h"
#include "Runtime/State.h"
#include "Runtime/System.h"

#include <algorithm>

namespace mlir_fuse {

using detail::DeviceState;
using Folders = std::span<const std::string>;

void DeviceState::addFaultMessages(const detail::FaultMessages &messages) {
  std::lock_guard lock(faultMutex);
  for (const auto &[code, message] : messages)
    faultMessages.front()[code] = message;
}

uint32_t DeviceState::assignFaultWord(const detail::FaultMessages &messages) {
  if (messages.empty())
    return 0;
  std::lock_guard lock(faultMutex);
  auto known =
      std::find(faultMessages.begin() + 1, faultMessages.end(), messages);
  if (known != faultMessages.end())
    return known - faultMessages.begin();
  if (faultMessages.size() == detail::kFaultWords)
    return 0;
  faultMessages.push_back(messages);
  return faultWordsInUse++;
}

Error DeviceState::makeFaultError(uint32_t code, uint32_t word) {
  std::lock_guard lock(faultMutex);
  const detail::FaultMessages &messages =
      faultMessages[faultMessages[word].contains(code) ? word : 0];
  auto found = messages.find(code);
  return {ErrorCode::KernelFault,
          "a kernel failed: " + (found != messages.end()
                                     ? found->second
                                     : "code " + std::to_string(code))};
}

static Expected<std::unique_ptr<Driver>>
openDriver(DeviceKind kind, int ordinal, Folders hipFolders) {
  if (kind == DeviceKind::Cpu)
    return openCpuDriver();
  return kind == DeviceKind::Hip ? openHipDriver(ordinal, hipFolders)
                                 : openCudaDriver(ordinal);
}

static Expected<Device> openShared(DeviceKind kind, int ordinal,
                                   Folders hipFolders = {}) {
  static std::mutex mutex;
  static std::map<std::pair<DeviceKind, int>, std::weak_ptr<DeviceState>>
      opened;
  std::lock_guard lock(mutex);
  std::weak_ptr<DeviceState> &known = opened[{kind, ordinal}];
  Device device{known.lock()};
  if (!device.state) {
    FUSE_TRY_VALUE(driver, openDriver(kind, ordinal, hipFolders));
    known = device.state = std::make_shared<DeviceState>(std::move(driver));
    if (kind == DeviceKind::Cpu)
      device.setMemoryLimit(getHostMemoryBytes());
  }
  return device;
}

/// A GPU that is there and does not open is an error, not a reason to run many
/// times slower on the CPU.
static Expected<Device> openBest(Folders hipFolders) {
  std::optional<Error> broken;
  for (DeviceKind kind : {DeviceKind::Hip, DeviceKind::Cuda}) {
    if (kind == DeviceKind::Hip && !mayHaveHipDevice())
      continue;
    Expected<Device> device = openShared(kind, 0, hipFolders);
    if (!device.failed())
      return device;
    if (!broken && device.getError().code != ErrorCode::NoDevice)
      broken = device.getError();
  }
  if (broken)
    return Error{broken->code, "cannot open the GPU: " + broken->message +
                                   "; set FUSE_DEVICE=cpu to run without it"};
  FUSE_TRY_VALUE(cpu, openShared(DeviceKind::Cpu, 0));
  // Any desktop with AMD graphics has that node, so a missing HIP is no error.
  if (expectsAmdGpu())
    cpu.state->passedOverGpu = true;
  return cpu;
}

Expected<Device> Device::open(std::string_view name) { return open(name, {}); }

Expected<Device> Device::open(std::string_view requested, Folders hipFolders) {
  std::string name(requested);
  if (name == "auto")
    name = getEnvironment("FUSE_DEVICE");
  if (name.empty() || name == "auto")
    return openBest(hipFolders);
  if (name == "cpu")
    return openShared(DeviceKind::Cpu, 0);

  size_t colon = name.find(':');
  std::string vendor = name.substr(0, colon);
  std::optional<int64_t> ordinal =
      colon == std::string::npos ? 0 : parseCount(name.substr(colon + 1));
  if ((vendor != "hip" && vendor != "cuda") || !ordinal || *ordinal > INT32_MAX)
    return Error{ErrorCode::InvalidArgument,
                 "unknown device '" + name +
                     "': expected auto, cpu, hip, cuda, hip:N or cuda:N"};
  Expected<Device> device =
      openShared(vendor == "hip" ? DeviceKind::Hip : DeviceKind::Cuda,
                 static_cast<int>(*ordinal), hipFolders);
  if (!device.failed())
    return device;
  const Error &error = device.getError();
  return Error{error.code,
               (error.code == ErrorCode::NoDevice ? "no device '"
                                                  : "cannot open device '") +
                   name + "': " + error.message};
}

const DeviceInfo &Device::getInfo() const { return state->driver->info; }

std::string Device::getWarning() const {
  if (state->driver->lacksBulkCopies)
    return "large matrix products are slower than they could be: the tensor "
           "memory accelerator needs the driver of CUDA 12.5 or later";
  return state->passedOverGpu
             ? "running on the CPU: /dev/kfd shows an AMD GPU, but HIP is not "
               "installed; set ROCM_PATH to use it, or FUSE_DEVICE=cpu"
             : "";
}

Counters Device::getCounters() const {
  Counters counters;
  counters.traces = state->traces.get();
  counters.launches = state->launches.get();
  counters.compilations = state->compilations.get();
  counters.cacheHits = state->cacheHits.get();
  counters.executablesCompiled = state->executablesCompiled.get();
  counters.argumentCopies = state->argumentCopies.get();
  counters.schedulesTimed = state->schedulesTimed.get();
  counters.hostOps = state->hostOps.get();
  counters.externalCalls = state->externalCalls.get();
  counters.readbacks = state->readbacks.get();
  state->pool.addCounters(counters);
  return counters;
}

void Device::setMemoryLimit(size_t bytes) const { state->pool.setLimit(bytes); }

Status Device::trim() const {
  if (state->pool.captures)
    return Error{ErrorCode::InvalidArgument,
                 "cannot give memory back while a stream captures"};
  state->pool.trim();
  return state->kernels.unloadUnused();
}

Expected<std::shared_ptr<void>> Device::allocatePinned(size_t bytes) const {
  FUSE_TRY_VALUE(data,
                 state->driver->allocatePinned(std::max<size_t>(bytes, 1)));
  return std::shared_ptr<void>(
      data, [owner = state](void *data) { owner->driver->freePinned(data); });
}

} // namespace mlir_fuse
