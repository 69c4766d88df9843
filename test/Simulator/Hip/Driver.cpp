// Sets the devices up, and orders the work of their streams.

#include "Hip/Driver.h"

#include "llvm/ADT/StringExtras.h"

namespace hip_sim {

thread_local int currentDevice = 0;

Driver &Driver::get() {
  static auto *driver = new Driver;
  return *driver;
}

Driver::Driver() {
  if (const char *nth = std::getenv("FUSE_SIM_FAIL_CALL"))
    failingCall = std::strtoull(nth, nullptr, 10);
  const char *names = std::getenv("FUSE_SIM_ARCH");
  for (llvm::StringRef name : llvm::split(names ? names : "gfx942", ',')) {
    const Chip *chip =
        llvm::find_if(chips, [&](const Chip &c) { return name == c.name; });
    if (chip != std::end(chips))
      devices.push_back(
          {*chip, std::make_shared<Stream>(devices.size(), true)});
    else if (name != "none")
      unknownChip = name;
  }
}

Device &Driver::getDevice(int index) {
  if (!unknownChip.empty()) {
    auto names = llvm::map_range(chips, [](const Chip &c) { return c.name; });
    throw Violation("FUSE_SIM_ARCH: expected one of {0}, got '{1}'",
                    llvm::join(names, ", "), unknownChip);
  }
  if (devices.empty())
    throw Failure(hipErrorNoDevice, "no ROCm-capable device is detected");
  if (index < 0 || size_t(index) >= devices.size())
    throw Failure(hipErrorInvalidDevice, Violation("no device {0}", index));
  return devices[index];
}

Stream &Driver::getStream(hipStream_t handle) {
  return handle ? *streams.get(handle) : *getDevice(currentDevice).nullStream;
}

std::vector<Stream *> Driver::getStreams(int device) {
  std::vector<Stream *> result = {getDevice(device).nullStream.get()};
  for (auto &[handle, stream] : streams.objects)
    if (stream->device == device)
      result.push_back(stream.get());
  return result;
}

/// The null stream waits for all blocking streams, and they wait for it.
void Driver::waitForImplicitOrder(Stream &stream) {
  if (!stream.isBlocking)
    return;
  Stream *null = devices[stream.device].nullStream.get();
  for (Stream *other : getStreams(stream.device))
    if ((other == null) != (&stream == null) && other->isBlocking &&
        !other->isIdle())
      stream.push(other->makeWait());
}

void Driver::submit(Stream &stream, Work work) {
  if (stream.capture)
    return stream.capture->nodes.push_back(std::move(work));
  waitForImplicitOrder(stream);
  stream.push([&device = devices[stream.device], work = std::move(work)] {
    try {
      work();
    } catch (const Violation &violation) {
      if (!device.fault)
        device.fault.emplace(hipErrorLaunchFailure, violation);
    }
  });
}

void Driver::drain(int device) {
  for (Stream *stream : getStreams(device))
    stream->drain();
}

void Driver::refuseDuringCapture(int device) {
  bool captures = false;
  for (Stream *stream : getStreams(device))
    if (stream->capture)
      captures = stream->capture->isInvalidated = true;
  if (captures)
    throw Failure(hipErrorStreamCaptureUnsupported,
                  "cannot wait for a device while a stream is being captured");
}

void Driver::synchronize(Stream &stream) {
  if (stream.capture) {
    stream.capture->isInvalidated = true;
    throw Failure(hipErrorStreamCaptureUnsupported,
                  "cannot wait for a stream that is being captured");
  }
  waitForImplicitOrder(stream);
  stream.drain();
  reportFault(stream.device);
}

void Driver::reportFault(int device) {
  if (auto fault = std::exchange(devices[device].fault, std::nullopt))
    throw *fault;
}

} // namespace hip_sim
