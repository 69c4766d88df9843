// The rules for types, scalars, shapes and axes that ops share.

#ifndef MLIR_FUSE_LIB_STREAM_RULES_H
#define MLIR_FUSE_LIB_STREAM_RULES_H

#include "Stream/Node.h"

namespace mlir_fuse::detail {

constexpr DType kDefaultFloat = DType::F32, kDefaultInteger = DType::I64;

/// "`op`: `why`".
Error refuse(std::string_view op, const std::string &why);
/// "f32[2, 3]".
std::string describe(const Tensor &tensor);
/// "[2, 3]".
std::string formatList(std::span<const int64_t> values);

/// The type that an op computes in. Its tensors have not failed.
Expected<DType> getOperandType(const OpInfo &info,
                               std::span<const Operand> operands);

/// An integer must fit. A float is rounded, toward zero if to an integer.
Expected<Value> convertScalar(const Scalar &scalar, DType dtype);

/// Fails unless a tensor may have this shape.
Status checkShape(DType dtype, std::span<const int64_t> shape);
int64_t countElements(std::span<const int64_t> shape);
Dims getRowMajorStrides(const Dims &shape);
/// Broadcasts `shape` with `other`, or leaves it and returns false.
bool broadcastWith(Dims &shape, std::span<const int64_t> other);

/// The same axes of `x` counted from 0. None may be there twice.
Expected<Dims> resolveAxes(std::string_view op, const Tensor &x, Integers axes);

} // namespace mlir_fuse::detail

#endif // MLIR_FUSE_LIB_STREAM_RULES_H
