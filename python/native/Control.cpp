// Running and inspecting the stream, and calling whole programs in it.

#include "mlir-fuse/Stream/Control.h"
#include "Casters.h"

#include <nanobind/stl/pair.h>

namespace mlir_fuse::python {

namespace {
struct Function {
  Device device;
  Program program;
};
} // namespace

static Function load(const Device &device, const nb::bytes &bytes,
                     const std::string &name, const std::string &entry,
                     bool fastMath, const std::vector<bool> &donated) {
  std::string source(bytes.c_str(), bytes.size());
  CompileOptions options{.entry = entry,
                         .fusion = isFusionEnabled(),
                         .fastMath = fastMath,
                         .sourceName = name};
  for (bool isDonated : donated)
    options.arguments.push_back({.donated = isDonated});
  return {device, unwrap(withoutGil([&] {
            return Program::create(device, source, options);
          }))};
}

static std::vector<Tensor> callFunction(const Function &function,
                                        std::vector<Operand> arguments) {
  std::vector<Tensor> handles(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i)
    if (const Tensor *&tensor = arguments[i].tensor)
      tensor = &(handles[i] = *tensor);
  return unwrap(withoutGil(
      [&] { return call(function.device, function.program, arguments); }));
}

static std::pair<std::vector<Tensor>, std::vector<int>>
callFunctionInPlace(const Function &function, std::vector<Tensor> tensors) {
  std::vector<Operand> arguments(tensors.begin(), tensors.end());
  std::vector<int> homes;
  std::vector<Tensor> results = unwrap(withoutGil([&] {
    return callInPlace(function.device, function.program, arguments, homes);
  }));
  return {results, homes};
}

void bindControl(nb::module_ &module) {
  using Tensors = const std::vector<Tensor> &;
  nb::class_<Function>(module, "Function")
      .def("__call__", callFunction)
      .def("call_in_place", callFunctionInPlace);
  module.def("load", load)
      .def("flush", [] { check(withoutGil(tryFlush)); })
      .def("synchronize", [] { check(withoutGil(synchronize)); })
      .def("set_fusion",
           [](bool enabled) {
             check(withoutGil(tryFlush));
             setFusion(enabled);
           })
      .def("is_fusion_enabled", isFusionEnabled)
      .def("explain",
           [](Tensors results) {
             return unwrap(withoutGil([&] { return explain(results); }));
           })
      .def("trace", [](Tensors results) {
        Trace trace = unwrap(withoutGil([&] { return getTrace(results); }));
        return std::pair(trace.source, trace.arguments);
      });
}

} // namespace mlir_fuse::python
