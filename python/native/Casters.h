// How Python's values become the arguments and results of the tensor API.

#ifndef MLIR_FUSE_PYTHON_NATIVE_CASTERS_H
#define MLIR_FUSE_PYTHON_NATIVE_CASTERS_H

#include "Interpreter.h"
#include "mlir-fuse/Stream/Ops.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace mlir_fuse::python {

/// A misused op raises at the call.
inline Tensor checked(Tensor tensor) {
  if (tensor.failed())
    raise(tensor.getError());
  return tensor;
}

/// Takes a tensor, a bool, an int, a float, or one of NumPy's numbers.
bool loadOperand(nb::handle source, Operand &operand) noexcept;

} // namespace mlir_fuse::python

namespace nanobind::detail {

template <>
struct type_caster<mlir_fuse::Operand> {
  NB_TYPE_CASTER(mlir_fuse::Operand, const_name("Tensor | bool | int | float"))

  bool from_python(handle source, uint32_t, cleanup_list *) noexcept {
    return mlir_fuse::python::loadOperand(source, value);
  }
};

/// One integer stands for a list of one.
template <>
struct type_caster<mlir_fuse::Integers> {
  NB_TYPE_CASTER(mlir_fuse::Integers, const_name("int | Sequence[int]"))

  bool from_python(handle source, uint32_t flags,
                   cleanup_list *cleanup) noexcept {
    if (one.from_python(source, flags, cleanup))
      value = std::span<const int64_t>(&one.value, 1);
    else if (many.from_python(source, flags, cleanup))
      value = std::span<const int64_t>(many.value);
    else
      return false;
    return true;
  }

  make_caster<int64_t> one;
  make_caster<std::vector<int64_t>> many;
};

} // namespace nanobind::detail

#endif // MLIR_FUSE_PYTHON_NATIVE_CASTERS_H
