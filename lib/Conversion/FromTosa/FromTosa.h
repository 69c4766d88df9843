// What the importers of TOSA's ops share.

#ifndef MLIR_FUSE_CONVERSION_FROMTOSA_FROMTOSA_H
#define MLIR_FUSE_CONVERSION_FROMTOSA_FROMTOSA_H

#include "Conversion/PrimitiveBuilder.h"

namespace mlir::fuse::from_tosa {

/// Whether `op` takes floats, and has `nan_mode = IGNORE`.
bool ignoresNan(Operation *op);

/// A zero point or a shift, which TOSA keeps in a tensor of one element.
Value asScalar(PrimitiveBuilder &b, Value tensor);

/// `tensor - zeroPoint` in `type`, or `tensor` as it is if that is known to be
/// 0.
Value subtractZeroPoint(PrimitiveBuilder &b, Value tensor, Value zeroPoint,
                        Type type);

/// The i64 `value`, brought into the range of the narrower integer `type`.
Value saturate(ScalarBuilder &s, Value value, Type type);

/// `value / 2^shift` with halves rounded up, for a shift that may be 0.
Value shiftRounding(ScalarBuilder &s, Value value, Value shift);

/// The extents in a `!tosa.shape`.
Shape readShape(PrimitiveBuilder &b, Value shape);

/// A convolution, a pool or a resize. Null for any other op.
Value importWindow(PrimitiveBuilder &b, Operation *op);

} // namespace mlir::fuse::from_tosa

#endif // MLIR_FUSE_CONVERSION_FROMTOSA_FROMTOSA_H
