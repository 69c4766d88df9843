// The native module: its errors, devices and counters.

#include "Casters.h"
#include "mlir-fuse/Stream/Control.h"

#include <algorithm>

namespace mlir_fuse::python {

static std::vector<Device> &getDevices() {
  static auto *devices = new std::vector<Device>;
  return *devices;
}

static PyObject *argumentError;

void raise(const Error &error) {
  if (isInterrupt(error) && PyErr_CheckSignals() != 0)
    throw nb::python_error();
  PyObject *type = error.code == ErrorCode::InvalidArgument ? argumentError
                   : error.code == ErrorCode::OutOfMemory ? PyExc_MemoryError
                                                          : PyExc_RuntimeError;
  PyErr_SetString(type, error.message.c_str());
  throw nb::python_error();
}

static void bindErrors(nb::module_ &module) {
  nb::tuple bases =
      nb::make_tuple(nb::handle(PyExc_ValueError), nb::handle(PyExc_TypeError));
  argumentError = PyErr_NewExceptionWithDoc(
      "mlir_fuse.ArgumentError", "A wrong shape, element type or value.",
      bases.ptr(), nullptr);
  module.attr("ArgumentError") = nb::handle(argumentError);
}

/// Where pip puts HIP. PyTorch's copy comes first: `import torch` loads it
/// whatever is loaded already, and a process must not have two.
static std::vector<std::string> getHipFolders() {
  std::vector<std::string> folders;
  nb::object encode = nb::module_::import_("os").attr("fsencode");
  for (const char *package : {"/torch/lib", "/_rocm_sdk_core/lib"})
    for (nb::handle entry : nb::module_::import_("sys").attr("path"))
      if (nb::isinstance<nb::str>(entry) && nb::len(entry) != 0)
        folders.push_back(std::string(nb::bytes(encode(entry)).c_str()) +
                          package);
  return folders;
}

Device openDevice(std::string_view name) {
  Device device = unwrap(Device::open(name, getHipFolders()));
  if (!std::ranges::count(getDevices(), device))
    getDevices().push_back(device);
  if (std::string warning = device.getWarning();
      name == "auto" && !warning.empty() &&
      PyErr_WarnEx(PyExc_RuntimeWarning, warning.c_str(), 1) != 0)
    throw nb::python_error();
  return device;
}

static void bindDevice(nb::module_ &module) {
  auto getId = [](const Device &device) { return device.getInfo().id; };
  nb::class_<Device>(module, "Device", "The CPU, or one GPU.")
      .def("__init__",
           [](Device *self, std::string_view name) {
             new (self) Device(openDevice(name));
           })
      .def_prop_ro("kind",
                   [=](const Device &device) {
                     return getId(device).substr(0, getId(device).find(':'));
                   })
      .def_prop_ro(
          "ordinal",
          [](const Device &device) { return device.getInfo().ordinal; })
      .def_prop_ro("name",
                   [](const Device &device) { return device.getInfo().name; })
      .def_prop_ro("target",
                   [](const Device &device) { return device.getInfo().target; })
      .def("set_memory_limit", &Device::setMemoryLimit)
      .def("__eq__", &Device::operator==, nb::is_operator())
      .def("__hash__",
           [=](const Device &device) {
             return nb::hash(nb::cast(getId(device)));
           })
      .def("__str__", getId)
      .def("__repr__", [=](const Device &device) {
        return "Device('" + getId(device) + "')";
      });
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
  add("schedules_timed", &Counters::schedulesTimed);
  add("allocations", &Counters::allocations);
  add("driver_allocations", &Counters::driverAllocations);
  add("bytes_in_use", &Counters::bytesInUse);
  add("bytes_cached", &Counters::bytesCached);
  StreamCounters streams = getStreamCounters();
  counters["plan_hits"] = streams.planHits;
  counters["plan_misses"] = streams.planMisses;
  counters["plans"] = streams.plans;
  counters["retries"] = streams.retries;
  counters["queued_ops"] = streams.queuedOps;
  return counters;
}

/// The streams know only the devices that they ran on, and not PyTorch's.
static void releaseAllCaches() {
  check(withoutGil(releaseCaches));
  for (const Device &device : std::vector(getDevices()))
    check(withoutGil([&] { return device.trim(); }));
}

NB_MODULE(_native, module) {
  // Memory that a queued op or another library holds may outlive Python.
  nb::set_leak_warnings(false);
  joinInterpreter();
  bindErrors(module);
  bindDevice(module);
  bindTensors(module);
  bindExchange(module);
  bindControl(module);
  module.def("counters", getCounters).def("release_caches", releaseAllCaches);
  bindTorch(module);
}

} // namespace mlir_fuse::python
