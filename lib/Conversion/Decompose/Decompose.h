// The decompositions of named ops that other passes share.

#ifndef MLIR_FUSE_CONVERSION_DECOMPOSE_DECOMPOSE_H
#define MLIR_FUSE_CONVERSION_DECOMPOSE_DECOMPOSE_H

#include "Conversion/Decompose/Elementwise.h"

namespace mlir::fuse {

/// What `--fuse-decompose` does.
void decomposeAll(Operation *root);

/// An op of the reduction or the moment family.
Value buildReduction(PrimitiveBuilder &builder, OpKind kind, Value input,
                     ArrayRef<int64_t> axes, double correction = 0);

/// Puts the `axes` that a reduction removed back, with extent 1.
Value keepDims(PrimitiveBuilder &builder, Value reduced,
               ArrayRef<int64_t> axes);

Value buildFlip(PrimitiveBuilder &builder, Value input, ArrayRef<int64_t> axes);

/// The sum along `axes` of the products of two tensors, computed in `type`.
Value buildSumOfProducts(PrimitiveBuilder &builder, ArrayRef<Value> factors,
                         Type type, ArrayRef<int64_t> axes);

Value buildMatmul(PrimitiveBuilder &builder, Value lhs, Value rhs, Type result);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_DECOMPOSE_DECOMPOSE_H
