// HIP's functions for allocating and copying memory.

#include "Hip/Driver.h"

#include <cstring>

using namespace hip_sim;
using Kind = Allocation::Kind;

static hipError_t allocate(const char *function, Kind kind, void **pointer,
                           size_t size) {
  return call(function, [&](Driver &driver) {
    driver.getDevice(currentDevice);
    uint64_t address =
        size ? driver.memory.allocate(kind, currentDevice, size).address : 0;
    *pointer = reinterpret_cast<void *>(address);
  });
}

/// Like HIP, first waits for the device that the memory belongs to.
static hipError_t release(const char *function, Kind kind, void *pointer) {
  auto body = [&](Driver &driver) {
    if (!pointer)
      return;
    auto address = reinterpret_cast<uint64_t>(pointer);
    auto it = driver.memory.all().find(address);
    if (it == driver.memory.all().end() || it->second.kind != kind)
      throw Violation("{0}: {1:x} is not the start of a live allocation",
                      function, address);
    driver.drain(it->second.device);
    driver.memory.release(address);
  };
  return call(function, body, WhenFailed::Done);
}

hipError_t hipMalloc(void **pointer, size_t size) {
  return allocate(__func__, Kind::Device, pointer, size);
}

hipError_t hipHostMalloc(void **pointer, size_t size, unsigned flags) {
  return allocate(__func__, Kind::Pinned, pointer, size);
}

hipError_t hipFree(void *pointer) {
  return release(__func__, Kind::Device, pointer);
}

hipError_t hipHostFree(void *pointer) {
  return release(__func__, Kind::Pinned, pointer);
}

static uint8_t *resolve(Driver &driver, const void *pointer, size_t size) {
  auto address = reinterpret_cast<uint64_t>(pointer);
  return driver.memory.find(address, size).at(address);
}

static bool isPageable(Driver &driver, const void *pointer) {
  auto address = reinterpret_cast<uint64_t>(pointer);
  auto next = driver.memory.all().upper_bound(address);
  return next == driver.memory.all().begin() ||
         !std::prev(next)->second.holds(address, 1);
}

/// A copy with pinned memory happens when the stream gets there. One with
/// pageable memory has happened when the call returns, as in HIP.
static hipError_t copy(const char *function, void *to, const void *from,
                       const void *host, size_t size, hipStream_t handle) {
  return call(function, [&](Driver &driver) {
    Stream &stream = driver.getStream(handle);
    if (size == 0)
      return;
    const void *pageable = host && isPageable(driver, host) ? host : nullptr;
    auto locate = [=, &driver](const void *pointer) {
      return pageable && pointer == pageable ? const_cast<void *>(pointer)
                                             : resolve(driver, pointer, size);
    };
    locate(to);
    locate(from);
    driver.submit(stream,
                  [=] { std::memmove(locate(to), locate(from), size); });
    if (pageable)
      driver.synchronize(stream);
  });
}

hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, void *from, size_t size,
                              hipStream_t stream) {
  return copy(__func__, to, from, from, size, stream);
}

hipError_t hipMemcpyDtoHAsync(void *to, hipDeviceptr_t from, size_t size,
                              hipStream_t stream) {
  return copy(__func__, to, from, to, size, stream);
}

hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from,
                              size_t size, hipStream_t stream) {
  return copy(__func__, to, from, nullptr, size, stream);
}
