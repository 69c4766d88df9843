// The axes that a group of primitives runs over, and where on them each of its
// results and reductions lies.

#ifndef MLIR_FUSE_ANALYSIS_ITERATIONSPACE_H
#define MLIR_FUSE_ANALYSIS_ITERATIONSPACE_H

#include "Analysis/Extents.h"
#include "Dialect/Kernel/Axes.h"
#include "mlir-fuse/Dialect/Primitives.h"
#include "llvm/Support/Error.h"

namespace mlir::fuse {

/// Primitives that might run as one kernel.
struct Candidate {
  /// In the order of the block.
  ArrayRef<Operation *> members;
  /// The results that must reach memory.
  ArrayRef<Value> outputs;
  /// Ops that are no members, but that every kernel repeats for itself.
  function_ref<bool(Operation *)> isFree;
  /// Whether it may be more than one matrix product and its epilogue.
  bool mayNest = true;
};

/// Views, fills and iotas move no data and do no arithmetic to speak of.
bool costsNothing(Operation *op);

/// Pairs the elements of a tensor one to one with the points of some axes.
struct IndexingMap {
  Indices position;
  AxisSet over = 0;
};

struct IterationSpace {
  /// Axis variables; none has extent 1.
  Indices axes;
  /// Those that the leading reduction removes. The others are rows.
  AxisSet inner = 0;
  /// Each output's place; for the result of a put, that of its updates.
  SmallVector<IndexingMap> outputs;
  /// For each reduction, the position of its inputs and the axes it reduces.
  DenseMap<Operation *, IndexingMap> reductions;
  /// Whether reductions have brought axes of their own. There is then no inner
  /// axis, and a tensor may lie over any of the axes.
  bool isNested = false;

  AxisSet all() const { return axisBit(axes.size()) - 1; }
  AxisSet rows() const { return all() & ~inner; }
  Indices select(AxisSet set) const;
  Indices extents(AxisSet set) const;
  AxisSet axesIn(ArrayRef<Index> indices) const;
};

/// Whether `op` is a reduction that has more than one element to combine.
bool reducesAnything(Operation *op, Extents &extents);

/// Takes the axes from the inputs of `lead`, a reduction, a scan or a sort, or
/// from the largest output if it is null. A place found here is a proposal:
/// whether values meet where they are needed is for the plan to check. The
/// error is a reason.
llvm::Expected<IterationSpace> findIterationSpace(const Candidate &candidate,
                                                  Operation *lead,
                                                  Extents &extents);

/// Takes the axes from the output `anchor`, and adds those of each reduction on
/// the way back from it.
llvm::Expected<IterationSpace> findNestedSpace(const Candidate &candidate,
                                               Value anchor, Extents &extents);

/// The position in the source of a view or reshape, given that in its result.
Indices sourcePosition(Operation *op, ArrayRef<Index> position,
                       Extents &extents);

/// Where the update at `position` goes in the base of `put`, given its index.
Indices positionInBase(PutOp put, Index index, ArrayRef<Index> position,
                       Extents &extents);

/// Whether `position` is too long or too large to be composed with more views.
/// Each reshape of a transposition multiplies both its length and its factors.
bool exceedsIndexBudget(ArrayRef<Index> position);

/// The entries of `indices` that `reduce` keeps, and those that it reduces.
std::pair<Indices, Indices> splitByAxes(ReduceOp reduce,
                                        ArrayRef<Index> indices);

} // namespace mlir::fuse

#endif // MLIR_FUSE_ANALYSIS_ITERATIONSPACE_H
