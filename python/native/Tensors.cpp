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
} // namespace

/// Other libraries' arrays are not converted in silence: that would hide a copy
/// to the device in each call, and `array += tensor` would leave the array as
/// it was.
[[noreturn]] static void refuseOperand(OpKind kind, nb::handle source) {
  raise({ErrorCode::InvalidArgument,
         std::string(getOpInfo(kind).name) +
             ": expected a tensor, a bool, an int or a float, got " +
             nb::inst_name(source).c_str() +
             "; mlir_fuse.asarray makes a tensor"});
}

/// Python would compare such an object with a tensor by identity.
static bool holdsNumbers(nb::handle source) {
  PyObject *object = source.ptr();
  return !PyUnicode_Check(object) && !PyType_Check(object) &&
         (PySequence_Check(object) || PyComplex_Check(object) ||
          nb::hasattr(source, "__array__") ||
          nb::hasattr(source, "__dlpack__") ||
          nb::hasattr(source, "as_integer_ratio"));
}

/// An operator leaves an unknown operand to that operand's own method.
enum class Caller { Function, Operator };

static Tensor applyTo(OpKind kind, Caller caller,
                      std::initializer_list<nb::handle> sources) {
  Operand operands[3];
  size_t count = 0;
  bool hasFloats = false, hasHugeInteger = false, allBools = true;
  for (nb::handle source : sources) {
    Operand &operand = operands[count++];
    if (!loadOperand(source, operand)) {
      if (caller == Caller::Operator && !holdsNumbers(source))
        throw nb::next_overload();
      refuseOperand(kind, source);
    }
    allBools &= operand.tensor ? operand.tensor->getDType() == DType::I1
                               : std::holds_alternative<bool>(operand.scalar);
    if (operand.tensor)
      hasFloats |= isFloat(operand.tensor->getDType());
    else if (std::holds_alternative<double>(operand.scalar))
      (PyLong_Check(source.ptr()) ? hasHugeInteger : hasFloats) = true;
  }
  // Python's `/` is no op of the table, since that one keeps integers.
  if (kind == OpKind::Div)
    return checked(divide(operands[0], operands[1]));
  // The standard leaves these open, and its clients count on NumPy's meaning.
  if (allBools && (kind == OpKind::Add || kind == OpKind::Mul))
    kind = kind == OpKind::Add ? OpKind::Or : OpKind::And;
  if (hasHugeInteger && !hasFloats)
    raise({ErrorCode::InvalidArgument,
           std::string(getOpInfo(kind).name) +
               ": an integer scalar does not fit 64 bits"});
  return checked(apply(kind, std::span<const Operand>(operands, count)));
}

static nb::object makeElementwise(Op op, const char *name, const char *doc) {
  auto define = [&](const char *parameters, auto function) {
    std::string signature =
        std::string("def ") + name + "(" + parameters + ", /) -> Tensor";
    return nb::cpp_function(function, nb::name(name),
                            nb::sig(signature.c_str()), doc);
  };
  unsigned arity = getOpInfo(op.kind).arity;
  if (arity == 1)
    return define("x: Tensor", [op](nb::handle x) {
      return applyTo(op.kind, Caller::Function, {x});
    });
  if (arity == 2)
    return define("x1: Tensor | float, x2: Tensor | float",
                  [op](nb::handle x, nb::handle y) {
                    return applyTo(op.kind, Caller::Function, {x, y});
                  });
  return define("x1, x2, x3", [op](nb::handle x, nb::handle y, nb::handle z) {
    return applyTo(op.kind, Caller::Function, {x, y, z});
  });
}

/// Values never change, so an operator in place rebinds the Python object.
/// As in NumPy, it may narrow a float to a float, and an integer to an integer.
static void assign(Tensor &self, Tensor value) {
  DType from = value.getDType(), to = self.getDType();
  if ((isFloat(from) && isFloat(to)) ||
      (isInteger(from) && isInteger(to) && isUnsigned(from) == isUnsigned(to)))
    value = checked(cast(value, to));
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
  auto makeOperator = [](OpKind kind) {
    return [kind](nb::handle x, nb::handle y) {
      return applyTo(kind, Caller::Operator, {x, y});
    };
  };
  for (const auto &[name, kind] :
       Names{{"neg", Neg}, {"abs", Abs}, {"invert", Not}})
    define(name, [kind](const Tensor &x) { return checked(apply(kind, x)); });
  for (const auto &[name, kind] : Names{{"eq", Eq},
                                        {"ne", Ne},
                                        {"lt", Lt},
                                        {"le", Le},
                                        {"gt", Gt},
                                        {"ge", Ge}})
    define(name, makeOperator(kind));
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
    define(name, makeOperator(kind));
    define("r" + name, [kind](nb::handle y, nb::handle x) {
      return applyTo(kind, Caller::Operator, {x, y});
    });
    define("i" + name, [kind](nb::pointer_and_handle<Tensor> x, nb::handle y) {
      assign(*x.p, applyTo(kind, Caller::Operator, {x.h, y}));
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
      .def("__copy__",
           [](const Tensor &x) { return checked(copyIfBorrowed(x)); })
      .def("__init__",
           [](Tensor *, const nb::args &, const nb::kwargs &) {
             raise({ErrorCode::InvalidArgument,
                    "Tensor has no constructor; mlir_fuse.asarray makes a "
                    "tensor"});
           })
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
  else if (!axes.from_python(axis, nb::detail::cast_flags::convert, nullptr))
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
      .value("float8_e4m3fn", F8E4M3FN)
      .value("float8_e5m2", F8E5M2)
      .value("float8_e4m3fnuz", F8E4M3FNUZ)
      .value("float8_e5m2fnuz", F8E5M2FNUZ)
      .value("int4", I4)
      .value("uint4", U4)
      .def_prop_ro("itemsize", getByteWidth)
      .def_prop_ro("bits", getBitWidth);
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
      .def("scan", checkingKind(scan))
      .def("sort", checkingKind(mlir_fuse::sort))
      .def("scatter", checkingKind(scatter))
      .def("matmul", checking(matmul))
      .def("transpose", checking(transpose))
      .def("flip", checking(flip))
      .def("broadcast", checking(broadcast))
      .def("reshape", checking(reshape))
      .def("slice", checking(slice))
      .def("update_slice", checking(updateSlice))
      .def("concat", [](const std::vector<Tensor> &parts,
                        int64_t axis) { return checked(concat(parts, axis)); })
      .def("draw_random",
           [](Op op, const Device &device, DType dtype, Integers shape,
              const std::vector<Operand> &operands) {
             return checked(
                 drawRandom(op.kind, device, dtype, shape, operands));
           })
      .def("normalize", [](Op op, const std::vector<Operand> &operands,
                           Integers axes, double epsilon) {
        return checked(normalize(op.kind, operands, axes, epsilon));
      });
}

} // namespace mlir_fuse::python
