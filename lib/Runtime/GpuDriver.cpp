// What the HIP and CUDA drivers have in common.

#include "Runtime/GpuDriver.h"
#include "Runtime/System.h"
#include "Runtime/Wording.h"

#include <unistd.h>

namespace mlir_fuse {

Expected<void *> loadGpuLibrary(const char *variable,
                                std::span<const std::string> names) {
  // A driver is never unloaded: it has threads and exit handlers of its own.
  constexpr int kFlags = RTLD_NOW | RTLD_LOCAL;
  if (std::string path = getEnvironment(variable); !path.empty()) {
    if (void *library = dlopen(path.c_str(), kFlags))
      return library;
    return Error{ErrorCode::DeviceFailed, std::string("cannot load $") +
                                              variable + ": " +
                                              getLoaderError()};
  }
  for (const std::string &name : names)
    if (void *library = dlopen(name.c_str(), kFlags | RTLD_NOLOAD))
      return library;
  for (const std::string &name : names) {
    bool isPath = name.find('/') != std::string::npos;
    if (isPath && access(name.c_str(), F_OK) != 0)
      continue;
    if (void *library = dlopen(name.c_str(), kFlags))
      return library;
    // The loader blames the bare name if it found no file, and otherwise the
    // file's path, or a library that the file needs.
    if (std::string error = getLoaderError();
        isPath || !error.starts_with(name + ":"))
      return Error{ErrorCode::DeviceFailed,
                   "cannot load " + name + ": " + error};
  }
  return Error{ErrorCode::NoDevice, "cannot find the driver's library (set " +
                                        std::string(variable) +
                                        " to its path)"};
}

GpuDriver::GpuDriver(DeviceKind kind, int ordinal) {
  info.kind = kind;
  info.ordinal = ordinal;
  info.id =
      (kind == DeviceKind::Hip ? "hip:" : "cuda:") + std::to_string(ordinal);
}

Status GpuDriver::bindCommon(void *library) {
  bool isHip = info.kind == DeviceKind::Hip;
#define BIND(member, hip, cuda, type)                                          \
  FUSE_TRY(api.member.bind(library, isHip ? #hip : #cuda));
  FUSE_GPU_FUNCTIONS(BIND)
#undef BIND
  return {};
}

Status GpuDriver::checkOrdinal() {
  int count = 0;
  FUSE_TRY(callDirectly(api.getDeviceCount, &count));
  if (info.ordinal >= count)
    return Error{ErrorCode::NoDevice,
                 "the driver has " + countOf(count, "GPU")};
  return {};
}

Expected<int> GpuDriver::getAttribute(int attribute, int device) {
  int value = 0;
  FUSE_TRY(callDirectly(api.getAttribute, &value, attribute, device));
  return value;
}

Error GpuDriver::makeError(int code, const char *function) {
  return {code == gpu::kOutOfMemory ? ErrorCode::OutOfMemory
          : meansNoDevice(code)     ? ErrorCode::NoDevice
                                    : ErrorCode::DeviceFailed,
          std::string(function) + " failed with code " + std::to_string(code) +
              " (" + explain(code) + ")"};
}

GpuDriver::Activation::Activation(GpuDriver &driver) : driver(driver) {
  Expected<intptr_t> current = driver.getCurrent();
  if (current.failed()) {
    status = current.getError();
  } else if (*current != driver.context) {
    status = driver.setCurrent(driver.context);
    previous = *current;
  }
}

GpuDriver::Activation::~Activation() {
  if (previous)
    (void)driver.setCurrent(*previous);
}

void GpuDriver::release(const GpuFunction<int(void *)> &function,
                        Handle handle) {
  // A handle knows its device, so this is worth trying if activation fails.
  Activation activation(*this);
  (void)callDirectly(function, handle);
}

Expected<void *> GpuDriver::allocate(size_t bytes) {
  return create(api.allocate, bytes);
}

Expected<void *> GpuDriver::allocatePinned(size_t bytes) {
  return create(api.allocatePinned, bytes, gpu::kPinnedFlags);
}

Status GpuDriver::copy(void *to, const void *from, size_t bytes, CopyKind kind,
                       Handle stream) {
  return call(kind == CopyKind::ToDevice ? api.copyToDevice
              : kind == CopyKind::ToHost ? api.copyToHost
                                         : api.copyOnDevice,
              to, from, bytes, stream);
}

Expected<Handle> GpuDriver::createStream() {
  return create(api.createStream, gpu::kStreamNonBlocking);
}

Status GpuDriver::synchronize(Handle stream) {
  return call(api.synchronizeStream, stream);
}

Status GpuDriver::synchronizeDevice() { return call(api.synchronizeDevice); }

Expected<Handle> GpuDriver::recordEvent(Handle stream) {
  FUSE_TRY_VALUE(event, create(api.createEvent, 0u));
  Status status = call(api.recordEvent, event, stream);
  if (!status.failed())
    return event;
  destroyEvent(event);
  return status.getError();
}

Status GpuDriver::waitEvent(Handle stream, Handle event) {
  return call(api.waitEvent, stream, event, 0u);
}

Expected<double> GpuDriver::getSeconds(Handle start, Handle end) {
  FUSE_TRY(call(api.synchronizeEvent, start));
  FUSE_TRY(call(api.synchronizeEvent, end));
  float milliseconds = 0;
  FUSE_TRY(call(api.getMilliseconds, &milliseconds, start, end));
  return milliseconds * 1e-3;
}

Expected<Handle> GpuDriver::getFunction(Handle module, const Kernel &kernel) {
  return create(api.getFunction, module, kernel.symbol.c_str());
}

Status GpuDriver::launch(Handle function, int64_t blocks, const Kernel &kernel,
                         std::span<char> arguments, Handle stream) {
  bool isHip = info.kind == DeviceKind::Hip;
  // HIP counts a grid in threads, and CUDA in blocks.
  int64_t limit = isHip ? UINT32_MAX / kernel.threads : INT32_MAX;
  if (blocks > limit)
    return Error{ErrorCode::InvalidArgument,
                 "a launch needs " + std::to_string(blocks) +
                     " workgroups, and " + info.id + " takes at most " +
                     std::to_string(limit)};
  size_t size = arguments.size();
  auto key = [](size_t value) { return reinterpret_cast<void *>(value); };
  void *extra[] = {key(gpu::kLaunchBuffer), arguments.data(),
                   key(gpu::kLaunchBufferSize), &size,
                   key(isHip ? hip::kLaunchEnd : cuda::kLaunchEnd)};
  return start(function, static_cast<unsigned>(blocks), kernel,
               size ? extra : nullptr, stream);
}

Status GpuDriver::start(Handle function, unsigned blocks, const Kernel &kernel,
                        void **extra, Handle stream) {
  return call(api.launch, function, blocks, 1u, 1u, kernel.threads, 1u, 1u,
              kernel.dynamicWorkgroupBytes, stream, nullptr, extra);
}

Status GpuDriver::beginCapture(Handle stream) {
  return call(api.beginCapture, stream, gpu::kCaptureRelaxed);
}

Expected<Handle> GpuDriver::endCapture(Handle stream) {
  Handle recording = nullptr;
  FUSE_TRY(call(api.endCapture, stream, &recording));
  Expected<Handle> graph = instantiate(recording);
  release(api.destroyRecording, recording);
  return graph;
}

Status GpuDriver::launchGraph(Handle graph, Handle stream) {
  return call(api.launchGraph, graph, stream);
}

} // namespace mlir_fuse
