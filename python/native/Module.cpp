// The native module: its errors, devices and counters.

#include "Binding.h"

#include <algorithm>
#include <vector>

namespace mlir_fuse::python {

static std::vector<Device> &getDevices() {
  static auto *devices = new std::vector<Device>;
  return *devices;
}

void raise(const Error &error) {
  PyObject *type = error.code == ErrorCode::InvalidArgument ? PyExc_ValueError
                   : error.code == ErrorCode::OutOfMemory ? PyExc_MemoryError
                                                          : PyExc_RuntimeError;
  PyErr_SetString(type, error.message.c_str());
  throw nb::python_error();
}

Device openDevice(std::string_view name) {
  Device device = unwrap(Device::open(name));
  if (!std::ranges::count(getDevices(), device))
    getDevices().push_back(device);
  return device;
}

static nb::dict getCounters() {
  nb::dict counters;
  auto add = [&](const char *name, int64_t Counters::*field) {
    int64_t total = 0;
    for (const Device &device : getDevices())
      total += device.getCounters().*field;
    counters[name] = total;
  };
  add("launches", &Counters::launches);
  add("compilations", &Counters::compilations);
  add("cache_hits", &Counters::cacheHits);
  add("allocations", &Counters::allocations);
  counters["plan_hits"] = 0;
  counters["plan_misses"] = 0;
  return counters;
}

NB_MODULE(_native, module) { module.def("counters", getCounters); }

} // namespace mlir_fuse::python
