// The order in which the ops of a kernel of rows must run.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_SWEEPS_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_SWEEPS_H

#include "Transforms/Kernel/IndexedKernel.h"

namespace mlir::fuse::kernel {

/// A reduction along the inner axis ends a sweep over the row, and what needs
/// its result waits for the next. So does a sort. Stores, checks, reductions
/// and sorts are the sinks.
class Sweeps {
public:
  explicit Sweeps(const IndexedKernel &kernel);

  /// Which of rows and inner an op has a value for each point of.
  AxisSet scopeOf(Operation *op) const { return scopes.lookup(op); }
  const Variation &getScopes() const { return scopes; }
  /// The ops that `sinks` need, in order, up to the results of reductions and
  /// sorts, and the ops that are `given`.
  SmallVector<Operation *>
  needsOf(ArrayRef<Operation *> sinks,
          function_ref<bool(Operation *)> given = nullptr) const;
  /// The values of single points that one sweep computes and a later one uses.
  SmallVector<Operation *> carriedValues() const;
  /// Those that are worth a place in workgroup memory: on a GPU what was
  /// loaded, and on the CPU, whose caches keep that, what was slow to compute.
  SmallVector<Operation *> heldValues(const Target &target) const;

  /// The sinks of each sweep, of each row after them, and of each column after
  /// all rows.
  SmallVector<SmallVector<Operation *>> sinks;
  SmallVector<Operation *> rowSinks, columnSinks;

private:
  SmallVector<Operation *> reused(function_ref<bool(Operation *)> keeps) const;

  Block &body;
  Variation scopes;
};

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_SWEEPS_H
