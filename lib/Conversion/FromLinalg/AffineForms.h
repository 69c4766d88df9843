// Finds the integers of a body that are affine functions of its position.

#ifndef MLIR_FUSE_CONVERSION_FROMLINALG_AFFINEFORMS_H
#define MLIR_FUSE_CONVERSION_FROMLINALG_AFFINEFORMS_H

#include "Conversion/PrimitiveBuilder.h"

namespace mlir::fuse {

/// Inclusive bounds, which are infinite where nothing is known.
struct Interval {
  double low, high;
};

/// The dimensions of a form are the axes of `shape`, and its symbols are values
/// from outside `body`.
class AffineForms {
public:
  AffineForms(Block &body, ArrayRef<OpFoldResult> shape)
      : body(body), shape(shape) {}

  /// What `value` equals when read as signed, or null.
  AffineExpr get(Value value);
  /// Declares that `value` is `form`, unless its type is too narrow for that.
  void set(Value value, AffineExpr form);
  Interval rangeOf(AffineExpr form) const;
  ArrayRef<Value> getSymbols() const { return terms.symbols; }

private:
  AffineExpr derive(Operation *op);

  Block &body;
  Shape shape;
  IndexMap terms;
  DenseMap<Value, AffineExpr> forms;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_FROMLINALG_AFFINEFORMS_H
