// The order in which a scheduled kernel's ops must run.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_PHASES_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_PHASES_H

#include "Transforms/Kernel/Draft.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::fuse {

constexpr AxisSet rowsBit = axisBit(Rows), innerBit = axisBit(Inner);

/// A fold along the inner axis ends a pass over the row, and what needs its
/// result waits for the next. Writes, checks and folds are the sinks.
class Phases {
public:
  explicit Phases(const Draft &draft);

  /// Which of rows and inner an op has a value for each point of.
  AxisSet scopeOf(Operation *op) const { return scopes.lookup(op); }
  /// The ops that `sinks` need, in order, up to the results of folds and the
  /// ops that are `given`.
  SmallVector<Operation *>
  needsOf(ArrayRef<Operation *> sinks,
          function_ref<bool(Operation *)> given = nullptr) const;
  /// The values of single points that one pass computes and a later one uses.
  SmallVector<Operation *> carriedValues() const;
  /// Those that are worth a place in workgroup memory: on a GPU what was
  /// loaded, and on the CPU, whose caches keep that, what was slow to compute.
  SmallVector<Operation *> heldValues(bool isGpu) const;

  /// The sinks of each pass, of each row after them, and of each column after
  /// all rows.
  SmallVector<SmallVector<Operation *>> passes;
  SmallVector<Operation *> rowSinks, columnSinks;

private:
  SmallVector<Operation *> reused(function_ref<bool(Operation *)> keeps) const;

  Block &body;
  DenseMap<Operation *, AxisSet> scopes;
};

/// The axis that a fold of a scheduled kernel runs along.
inline unsigned axisOf(FoldOp fold) { return fold.getOver().front(); }

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_PHASES_H
