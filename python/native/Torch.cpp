// The launch path of the PyTorch back end. It does not link against PyTorch: it
// reads tensors through DLPack's C exchange table, and allocates and finds the
// current stream by calling functions that it is given.

#include "Interpreter.h"
#include "mlir-fuse/Runtime/Program.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <unordered_map>

namespace mlir_fuse::python {
namespace {

using Extents = std::vector<int64_t>;
using Tensors = std::vector<nb::object>;
using TensorView = nb::dlpack::dltensor;

/// The start of DLPackExchangeAPI, as major version 1 has it.
struct ExchangeTable {
  uint32_t major, minor;
  void *older, *allocate, *exportOwned, *importOwned;
  int (*view)(void *tensor, TensorView *out);
};

nb::tuple makeTuple(std::span<const int64_t> values) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(values)));
  for (Py_ssize_t i = 0; i < std::ssize(values); ++i)
    PyTuple_SET_ITEM(tuple.ptr(), i, PyLong_FromLongLong(values[i]));
  return tuple;
}

/// One device as PyTorch sees it. The GIL guards it.
class TorchDevice {
public:
  TorchDevice(const std::string &name, const nb::capsule &exchange,
              nb::callable emptyStrided, nb::object byteType,
              nb::object currentStream)
      : emptyStrided(std::move(emptyStrided)), byteType(std::move(byteType)),
        currentStream(std::move(currentStream)),
        table(
            static_cast<ExchangeTable *>(exchange.data("dlpack_exchange_api"))),
        primary(unwrap(Stream::wrap(openDevice(name)))) {
    if (table->major != 1 || !table->view)
      throw std::runtime_error("this PyTorch has no DLPack 1.x exchange table");
  }

  const Device &get() const { return primary.getDevice(); }
  bool isCpu() const { return currentStream.is_none(); }
  void raiseFault() const { check(primary.takeFault()); }

  /// Its shape and strides point into `tensor`.
  TensorView view(nb::handle tensor) const {
    TensorView view;
    if (table->view(tensor.ptr(), &view) != 0)
      throw nb::python_error();
    view.data = static_cast<char *>(view.data) + view.byte_offset;
    return view;
  }

  const Stream &getCurrentStream() {
    uintptr_t native = isCpu() ? 0 : nb::cast<uintptr_t>(currentStream());
    if (!native)
      return primary;
    auto found = streams.find(native);
    if (found == streams.end()) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      void *handle = reinterpret_cast<void *>(native);
      found =
          streams.emplace(native, unwrap(primary.wrapSibling(handle))).first;
    }
    return found->second;
  }

  const nb::callable emptyStrided;
  const nb::object byteType;

private:
  const nb::object currentStream;
  const ExchangeTable *table;
  const Stream primary;
  std::unordered_map<uintptr_t, Stream> streams;
};

/// The type of a result, and its shape and strides if they never change.
struct ResultLayout {
  nb::object dtype, shape, strides;
};

/// A program, called with tensors and numbers.
class TorchFunction {
public:
  /// Argument `i` is a tensor whose axes the program takes in `orders[i]`, or
  /// a number or a tensor on the host if the program takes a scalar there.
  TorchFunction(std::shared_ptr<TorchDevice> device, const std::string &source,
                const std::string &options, std::vector<Extents> orders,
                std::vector<ResultLayout> layouts)
      : device(std::move(device)), orders(std::move(orders)),
        layouts(std::move(layouts)), program(create(source, options)) {
    for (const Extents &order : this->orders)
      extentCount += 2 * order.size() + 1;
  }

  /// Compiles for these shapes and strides; the shape of a scalar is its value.
  /// Returns a line for each launch.
  std::vector<std::string>
  prepare(const std::vector<std::pair<Extents, Extents>> &examples) const {
    alignas(16) static char anywhere[16];
    std::vector<Argument> arguments;
    for (const Parameter &parameter : program.getSignature().arguments) {
      const auto &[shape, strides] = examples.at(arguments.size());
      arguments.push_back(
          parameter.scalar
              ? Argument{parameter.type.dtype,
                         const_cast<int64_t *>(&shape.at(0)),
                         {},
                         {},
                         true}
              : Argument{parameter.type.dtype, anywhere, shape, strides});
    }
    std::vector<std::string> lines;
    for (LaunchInfo &launch :
         unwrap(withoutGil([&] { return program.getLaunches(arguments); })))
      lines.push_back(std::move(launch.description));
    return lines;
  }

  /// A result that is stored into an argument is that argument.
  Tensors call(const nb::args &inputs) const {
    if (inputs.size() != orders.size())
      throw nb::type_error("the wrong number of arguments");
    Extents extents(extentCount);
    std::vector<Argument> arguments(orders.size());
    int64_t *room = extents.data();
    std::vector<std::pair<size_t, nb::object>> copies;
    for (size_t i = 0; i < orders.size(); room += 2 * orders[i++].size() + 1) {
      arguments[i] = bind(inputs[i], i, room);
      if (isAligned(arguments[i]) ||
          (device->isCpu() && !program.getSignature().arguments[i].written))
        continue;
      copies.emplace_back(i, copyUnaligned(inputs[i]));
      arguments[i] = bind(copies.back().second, i, room);
    }

    Tensors results = run(arguments, inputs);
    for (const auto &[i, copy] : copies)
      if (program.getSignature().arguments[i].written)
        inputs[i].attr("copy_")(copy);
    return results;
  }

private:
  static bool isAligned(const Argument &argument) {
    auto address = reinterpret_cast<uintptr_t>(argument.data);
    return (address & (getByteWidth(argument.dtype) - 1)) == 0;
  }

  /// Weights that are mapped from a file may start at any byte. The CPU's
  /// kernels read those in place, but write only aligned elements.
  static nb::object copyUnaligned(nb::handle tensor) {
    const char *message =
        "a tensor does not start at a multiple of its element's size, so "
        "mlir_fuse copies it at every call; clone it once instead";
    if (PyErr_WarnEx(PyExc_RuntimeWarning, message, 1) != 0)
      throw nb::python_error();
    return tensor.attr("clone")();
  }

  Program create(const std::string &source, const std::string &json) const {
    CompileOptions options = unwrap(readCompileOptions(json));
    return unwrap(withoutGil(
        [&] { return Program::create(device->get(), source, options); }));
  }

  /// `room` holds a number, or a shape and its strides.
  Argument bind(nb::handle input, size_t index, int64_t *room) const {
    const Parameter &parameter = program.getSignature().arguments[index];
    Argument argument{parameter.type.dtype, room, {}, {}, parameter.scalar};
    if (PyLong_Check(input.ptr()) ||
        (parameter.scalar && PyFloat_Check(input.ptr()))) {
      *room = isFloat(argument.dtype)
                  ? std::bit_cast<int64_t>(nb::cast<double>(input))
                  : nb::cast<int64_t>(input);
      return argument;
    }
    TensorView view = device->view(input);
    const Extents &order = orders[index];
    size_t rank = order.size();
    if (view.ndim != std::ssize(order) ||
        view.dtype.bits != 8 * getByteWidth(argument.dtype))
      throw nb::value_error(
          "a tensor has another rank or type than was traced");
    for (size_t axis = 0; axis < rank; ++axis) {
      room[axis] = view.shape[order[axis]];
      room[rank + axis] = view.strides[order[axis]];
    }
    argument.data = view.data;
    argument.shape = {room, rank};
    argument.strides = {room + rank, rank};
    return argument;
  }

  nb::object allocate(const ResultLayout &layout, const Result &result) const {
    if (!layout.shape.is_none())
      return device->emptyStrided(layout.shape, layout.strides, layout.dtype);
    return device->emptyStrided(makeTuple(result.getShape()),
                                makeTuple(result.getStrides()), layout.dtype);
  }

  /// On the CPU the kernels run inside the call, so it lets go of the GIL. An
  /// exception of PyTorch's allocator passes through the runtime.
  Tensors run(std::span<const Argument> arguments,
              const nb::args &inputs) const {
    std::vector<Result> results(layouts.size());
    Tensors tensors(layouts.size(), nb::none());
    auto allocateResult = [&](size_t index, const Result &result, size_t) {
      AcquiredGil acquire;
      tensors[index] = allocate(layouts[index], result);
      return device->view(tensors[index]).data;
    };
    auto allocateTemporary = [&](size_t bytes) {
      AcquiredGil acquire;
      nb::object tensor = device->emptyStrided(
          nb::make_tuple(bytes), nb::make_tuple(1), device->byteType);
      void *data = device->view(tensor).data;
      return std::shared_ptr<void>(data, [owner = tensor.release()](void *) {
        AcquiredGil acquire;
        owner.dec_ref();
      });
    };
    const Stream &stream = device->getCurrentStream();
    auto launch = [&] {
      return program.run(stream, arguments, results, std::ref(allocateResult),
                         std::ref(allocateTemporary));
    };
    check(device->isCpu() ? withoutGil(launch) : launch());
    device->raiseFault();
    for (size_t i = 0; i < results.size(); ++i)
      if (results[i].argument >= 0)
        tensors[i] = nb::borrow(inputs[results[i].argument]);
    return tensors;
  }

  const std::shared_ptr<TorchDevice> device;
  const std::vector<Extents> orders;
  const std::vector<ResultLayout> layouts;
  const Program program;
  size_t extentCount = 0;
};

} // namespace

void bindTorch(nb::module_ &module) {
  // Dynamo's caches keep functions until after the interpreter has ended.
  nb::set_leak_warnings(false);
  nb::class_<TorchDevice>(module, "TorchDevice")
      .def(nb::init<const std::string &, const nb::capsule &, nb::callable,
                    nb::object, nb::object>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("raise_fault", &TorchDevice::raiseFault);
  nb::class_<ResultLayout>(module, "ResultLayout")
      .def(nb::init<nb::object, nb::object, nb::object>(), nb::arg(),
           nb::arg().none(), nb::arg().none());
  nb::class_<TorchFunction>(module, "TorchFunction")
      .def(nb::init<std::shared_ptr<TorchDevice>, const std::string &,
                    const std::string &, std::vector<Extents>,
                    std::vector<ResultLayout>>())
      .def("prepare", &TorchFunction::prepare)
      .def("call", &TorchFunction::call);
}

} // namespace mlir_fuse::python
