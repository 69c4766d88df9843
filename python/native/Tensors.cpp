// The Tensor class, its operators, and the ops. The Python files give them the
// array API's signatures.

#include "Casters.h"

#include <algorithm>
#include <numeric>

namespace mlir_fuse::python {

using namespace nb::literals;

static PyTypeObject *tensorType;

static bool loadInteger(nb::handle source, Operand &operand) {
  int64_t small;
  uint64_t large;
  double huge;
  if (nb::try_cast(source, small))
    operand = small;
  else if (nb::try_cast(source, large))
    operand = large;
  else if (nb::try_cast(source, huge))
    operand = huge;
  else
    return false;
  return true;
}

bool loadOperand(nb::handle source, Operand &operand) noexcept {
  PyObject *object = source.ptr();
  if (Py_TYPE(object) == tensorType) {
    operand = *nb::inst_ptr<Tensor>(source);
    return nb::inst_ready(source);
  }
  if (PyFloat_Check(object)) {
    operand = PyFloat_AsDouble(object);
    return true;
  }
  if (PyBool_Check(object)) {
    operand = object == Py_True;
    return true;
  }
  if (PyLong_Check(object))
    return loadInteger(source, operand);
  try {
    if (!nb::isinstance(source, nb::module_::import_("numpy").attr("generic")))
      return false;
    nb::object number = source.attr("item")();
    return !number.type().is(source.type()) && loadOperand(number, operand);
  } catch (const nb::python_error &) {
    return false;
  }
}

namespace {
/// An op of the table, looked up once.
struct Op {
  explicit Op(std::string_view name) {
    const OpInfo *info = findOpInfo(name);
    if (!info)
      throw nb::value_error("no op has that name");
    kind = info->kind;
  }

  OpKind kind;
};

/// Python's `/` is no op of the table, since that one keeps integers.
struct Binary {
  Tensor operator()(Operand x, Operand y) const {
    return checked(kind == OpKind::Div ? divide(x, y) : apply(kind, x, y));
  }

  OpKind kind;
};
} // namespace

static auto makeUnary(OpKind kind) {
  return [kind](const Tensor &x) { return checked(apply(kind, x)); };
}

static nb::object makeElementwise(Op op, const char *name, const char *doc) {
  auto ternary = [op](Operand x, Operand y, Operand z) {
    return checked(apply(op.kind, x, y, z));
  };
  unsigned arity = getOpInfo(op.kind).arity;
  if (arity == 1)
    return nb::cpp_function(makeUnary(op.kind), nb::name(name), doc);
  if (arity == 2)
    return nb::cpp_function(Binary{op.kind}, nb::name(name), doc);
  return nb::cpp_function(ternary, nb::name(name), doc);
}

/// Values never change, so an operator in place rebinds the Python object.
static void assign(Tensor &self, Tensor value) {
  if (value.getDType() != self.getDType() ||
      !std::ranges::equal(value.getShape(), self.getShape()))
    raise({ErrorCode::InvalidArgument,
           "an operator in place cannot change " +
               formatType(self.getDType(), self.getShape()) + " to " +
               formatType(value.getDType(), value.getShape())});
  self = std::move(value);
}

static void bindOperators(nb::class_<Tensor> &tensor) {
  using enum OpKind;
  using Names = std::initializer_list<std::pair<std::string, OpKind>>;
  auto define = [&](const std::string &name, auto function) {
    tensor.def(("__" + name + "__").c_str(), function, nb::is_operator());
  };
  for (const auto &[name, kind] :
       Names{{"neg", Neg}, {"abs", Abs}, {"invert", Not}})
    define(name, makeUnary(kind));
  for (const auto &[name, kind] : Names{{"eq", Eq},
                                        {"ne", Ne},
                                        {"lt", Lt},
                                        {"le", Le},
                                        {"gt", Gt},
                                        {"ge", Ge}})
    define(name, Binary{kind});
  for (const auto &[name, kind] : Names{{"add", Add},
                                        {"sub", Sub},
                                        {"mul", Mul},
                                        {"truediv", Div},
                                        {"floordiv", FloorDiv},
                                        {"mod", Mod},
                                        {"pow", Pow},
                                        {"and", And},
                                        {"or", Or},
                                        {"xor", Xor},
                                        {"lshift", ShiftLeft},
                                        {"rshift", ShiftRight}}) {
    Binary binary{kind};
    define(name, binary);
    define("r" + name, [=](Operand y, Operand x) { return binary(x, y); });
    define("i" + name, [=](nb::pointer_and_handle<Tensor> x, Operand y) {
      assign(*x.p, binary(*x.p, y));
      return nb::borrow(x.h);
    });
  }
}

static void bindClass(nb::module_ &module) {
  nb::class_<Tensor> tensor(
      module, "Tensor", nb::is_final(), nb::is_weak_referenceable(),
      "An array on a device, computed when it is needed.");
  tensorType = reinterpret_cast<PyTypeObject *>(tensor.ptr());
  tensor.def_prop_ro("dtype", &Tensor::getDType)
      .def_prop_ro("ndim", [](const Tensor &x) { return x.getShape().size(); })
      .def_prop_ro("shape",
                   [](const Tensor &x) {
                     nb::list extents;
                     for (int64_t extent : x.getShape())
                       extents.append(extent);
                     return nb::tuple(extents);
                   })
      .def_prop_ro("device",
                   [](const Tensor &x) { return Device(x.getDevice()); })
      .def("__copy__", [](const Tensor &x) { return x; })
      .def("_assign", assign);
  bindOperators(tensor);
}

static Tensor reduceAlong(Op op, const Tensor &x, nb::handle axis,
                          bool keepDims, double correction) {
  int64_t all[kMaxRank];
  std::iota(all, all + kMaxRank, 0);
  nb::detail::make_caster<Integers> axes;
  if (axis.is_none())
    axes.value = Integers(all, x.getShape().size());
  else if (!axes.from_python(axis, 0, nullptr))
    throw nb::type_error("axis: expected an integer, a tuple of them or None");
  return checked(reduce(op.kind, x, axes.value, keepDims, correction));
}

template <typename... Arguments>
static auto checking(Tensor (*op)(Arguments...)) {
  return [op](Arguments... arguments) { return checked(op(arguments...)); };
}

template <typename... Arguments>
static auto checkingKind(Tensor (*function)(OpKind, Arguments...)) {
  return [function](Op op, Arguments... arguments) {
    return checked(function(op.kind, arguments...));
  };
}

void bindTensors(nb::module_ &module) {
  using enum DType;
  nb::enum_<DType>(module, "DType")
      .value("bool", I1)
      .value("int8", I8)
      .value("int16", I16)
      .value("int32", I32)
      .value("int64", I64)
      .value("uint8", U8)
      .value("uint16", U16)
      .value("uint32", U32)
      .value("uint64", U64)
      .value("float16", F16)
      .value("bfloat16", BF16)
      .value("float32", F32)
      .value("float64", F64)
      .def_prop_ro("itemsize", getByteWidth);
  nb::class_<Op>(module, "Op").def(nb::init<std::string_view>());
  bindClass(module);

  module.def("promote", [](DType a, DType b) { return unwrap(promote(a, b)); })
      .def("elementwise", makeElementwise)
      .def("reduce", reduceAlong, "op"_a, "x"_a, "axis"_a.none(), "keepdims"_a,
           "correction"_a = 0.0)
      .def("full", checking(full))
      .def("iota", checking(iota))
      .def("cast", checking(cast))
      .def("bitcast", checking(bitcast))
      .def("copy", checking(copy))
      .def("softmax", checkingKind(softmax))
      .def("take", checkingKind(take))
      .def("matmul", checking(matmul))
      .def("transpose", checking(transpose))
      .def("flip", checking(flip))
      .def("broadcast", checking(broadcast))
      .def("reshape", checking(reshape))
      .def("slice", checking(slice))
      .def("update_slice", checking(updateSlice))
      .def("concat", [](const std::vector<Tensor> &parts,
                        int64_t axis) { return checked(concat(parts, axis)); })
      .def("normalize", [](Op op, const std::vector<Operand> &operands,
                           Integers axes, double epsilon) {
        return checked(normalize(op.kind, operands, axes, epsilon));
      });
}

} // namespace mlir_fuse::python
