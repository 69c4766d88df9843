// What gathers and scatters share.

#ifndef MLIR_FUSE_CONVERSION_FROMSTABLEHLO_INDEXING_H
#define MLIR_FUSE_CONVERSION_FROMSTABLEHLO_INDEXING_H

#include "Conversion/FromStablehlo/Importers.h"

namespace mlir::fuse::hlo {

/// What a struct of dimension numbers calls its fields.
struct FieldNames {
  StringRef attribute, window, collapsed, operandBatch, indicesBatch, indexed;
};

/// How the axes of a gather's result or of a scatter's updates, here called the
/// slices, relate to those of the operand and of the indices.
struct SliceAxes {
  SliceAxes(HloOp &op, const FieldNames &names, Value operand, Value indices,
            int64_t rank);

  /// Entry `entry` of each index vector, over the other axes of the indices.
  Value getOffsets(PrimitiveBuilder &b, int64_t entry) const;

  Value indices;
  int64_t vectorAxis = 0;
  /// The axes of the slices that those of the indices become.
  Integers positions;
  /// For each axis of the operand, or -1: the axis of the slices that its
  /// window lies along; that it is a batch with; its entry in an index vector.
  Integers window, batch, entry;
};

/// The last offset at which a window of `size` fits along `axis`, as an i64.
Value getLastOffset(PrimitiveBuilder &b, HloOp &op, Value tensor, int64_t axis,
                    OpFoldResult size);

/// `offsets` plus the position along `axis`, if that is not -1.
Value addPosition(PrimitiveBuilder &b, Value offsets, int64_t axis);

} // namespace mlir::fuse::hlo

#endif // MLIR_FUSE_CONVERSION_FROMSTABLEHLO_INDEXING_H
