// The operations on tensors. Each is recorded in the calling thread's stream.
// Types promote and shapes broadcast as in the Python array API standard, and
// a negative axis counts from the last.

#ifndef MLIR_FUSE_STREAM_OPS_H
#define MLIR_FUSE_STREAM_OPS_H

#include "mlir-fuse/Dialect/OpTable.h"
#include "mlir-fuse/Stream/Tensor.h"

namespace mlir_fuse {

/// A host number. It takes the type of the tensors beside it, if that is of its
/// kind or a higher one. No value of it causes a compilation.
using Scalar = std::variant<bool, int64_t, uint64_t, double>;

/// A tensor that is lent for one call, or a scalar.
struct Operand {
  Operand() = default;
  Operand(const Tensor &tensor) : tensor(&tensor) {}
  Operand(std::floating_point auto value)
      : scalar(static_cast<double>(value)) {}
  Operand(std::signed_integral auto value) : scalar(int64_t{value}) {}
  template <std::unsigned_integral T>
  Operand(T value)
      : scalar(std::conditional_t<std::same_as<T, bool>, T, uint64_t>{value}) {}

  const Tensor *tensor = nullptr;
  Scalar scalar;
};

/// The type that two promote to. None holds both ui64 and a signed integer.
Expected<DType> promote(DType a, DType b);

Tensor full(const Device &device, DType dtype, Integers shape, Operand value);
/// The i64 values from 0 to below `count`.
Tensor iota(const Device &device, int64_t count);

/// Any elementwise op but the two casts. Floats' ops take integers as f32.
Tensor apply(OpKind kind, std::span<const Operand> operands);
template <std::convertible_to<Operand>... Operands>
Tensor apply(OpKind kind, const Operands &...operands) {
  const Operand list[] = {operands...};
  return apply(kind, std::span<const Operand>(list));
}
/// Unlike OpKind::Div, it takes integers as f32.
Tensor divide(Operand x, Operand y);
Tensor cast(const Tensor &x, DType dtype);
Tensor bitcast(const Tensor &x, DType dtype);
/// The same value in dense memory that no other tensor has.
Tensor copy(const Tensor &x);
/// A copy if `x` is in borrowed memory, whose owner may change it, and else
/// `x`.
Tensor copyIfBorrowed(const Tensor &x);

inline Tensor operator+(Operand x, Operand y) {
  return apply(OpKind::Add, x, y);
}
inline Tensor operator-(Operand x, Operand y) {
  return apply(OpKind::Sub, x, y);
}
inline Tensor operator*(Operand x, Operand y) {
  return apply(OpKind::Mul, x, y);
}
inline Tensor operator/(Operand x, Operand y) { return divide(x, y); }
inline Tensor operator-(const Tensor &x) { return apply(OpKind::Neg, x); }

/// A reduction, or with its `correction` a moment. Sum and Prod widen integers
/// to 64 bits.
Tensor reduce(OpKind kind, const Tensor &x, Integers axes,
              bool keepDims = false, double correction = 0);
/// Softmax or LogSoftmax.
Tensor softmax(OpKind kind, const Tensor &x, int64_t axis);
/// LayerNorm or RmsNorm, of a tensor and maybe a weight and a bias.
Tensor normalize(OpKind kind, std::span<const Operand> operands, Integers axes,
                 double epsilon);
/// Take or TakeAlongAxis.
Tensor take(OpKind kind, const Tensor &x, const Tensor &indices, int64_t axis);
/// An op of the scan family. CumSum and CumProd widen as Sum does.
Tensor scan(OpKind kind, const Tensor &x, int64_t axis, bool reverse = false);
/// Sort or ArgSort. Unless `first` is negative, only so many are kept.
Tensor sort(OpKind kind, const Tensor &x, int64_t axis, bool descending = false,
            int64_t first = -1);
/// An op of the scatter family. `updates` is cast to the type of `x`.
Tensor scatter(OpKind kind, const Tensor &x, const Tensor &indices,
               const Tensor &updates, int64_t axis);
Tensor matmul(const Tensor &x, const Tensor &y);
/// An op of the random family. It takes an integer seed and offset, and then
/// its parameters. Tensors among them broadcast to `shape`.
Tensor drawRandom(OpKind kind, const Device &device, DType dtype,
                  Integers shape, std::span<const Operand> operands);

// Of a tensor that is in memory, the next five are views and cost no op.

Tensor transpose(const Tensor &x, Integers axes);
Tensor flip(const Tensor &x, Integers axes);
Tensor broadcast(const Tensor &x, Integers shape);
/// One extent may be -1, for whatever is left.
Tensor reshape(const Tensor &x, Integers shape);
/// `result[p] = x[offsets + p * steps]`.
Tensor slice(const Tensor &x, Integers offsets, Integers shape, Integers steps);

/// `x` with `update` in the place of such a slice.
Tensor updateSlice(const Tensor &x, const Tensor &update, Integers offsets,
                   Integers steps);
Tensor concat(std::span<const Tensor> parts, int64_t axis);

} // namespace mlir_fuse

#endif // MLIR_FUSE_STREAM_OPS_H
