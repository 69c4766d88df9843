// What the passes into the primitives share: how one op is replaced, and the
// walk that does so for all of them in linear time.

#ifndef MLIR_FUSE_CONVERSION_IMPORTER_H
#define MLIR_FUSE_CONVERSION_IMPORTER_H

#include "Conversion/PrimitiveBuilder.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::fuse {

/// A value for each result of an op: of a compatible type, or null if unused.
using Replacement = std::optional<SmallVector<Value>>;

/// Builds what replaces the op, in front of it, or declines and builds at most
/// sizes.
using Importer = Replacement (*)(PrimitiveBuilder &, Operation *);

inline Replacement replaceWith(Value value) {
  return SmallVector<Value>{value};
}

/// Whether all tensors that `op` takes and makes are fit for primitives.
bool hasPrimitiveTensors(Operation *op);

/// Replaces every op below `root` that `importer` takes. Then it gives the
/// primitives the operands that fusion expects, and drops dead values.
void importAll(Operation *root, Importer importer);

void addImportPattern(RewritePatternSet &patterns, Importer importer);

/// The ops below `root` in program order, less opaque ones, and those in
/// traces and in the scalar bodies of primitives, linalg ops and tensor ops.
SmallVector<Operation *> collectTensorLevelOps(Operation *root);

/// Says whether there were any.
bool eraseDeadOps(Operation *root);

/// The ops of the tensor dialect that rearrange elements.
Replacement importTensorOp(PrimitiveBuilder &builder, Operation *op);

/// Makes primitives that use a scalar from `tensor.extract` read it from a 0-d
/// tensor instead, so that no value has to come back to the host.
void liftScalars(Operation *root);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_IMPORTER_H
