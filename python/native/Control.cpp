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
                     bool fastMath) {
  std::string source(bytes.c_str(), bytes.size());
  return {device, unwrap(withoutGil([&] {
            return Program::create(device, source,
                                   {.entry = entry,
                                    .fusion = isFusionEnabled(),
                                    .fastMath = fastMath,
                                    .sourceName = name});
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

void bindControl(nb::module_ &module) {
  using Tensors = const std::vector<Tensor> &;
  nb::class_<Function>(module, "Function").def("__call__", callFunction);
  module.def("load", load)
      .def("flush", [] { check(withoutGil(tryFlush)); })
      .def("synchronize", [] { check(withoutGil(synchronize)); })
      .def("release_caches", [] { check(withoutGil(releaseCaches)); })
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
