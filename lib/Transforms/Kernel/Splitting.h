// Takes a kernel apart: each copy keeps some of the stores and checks, and gets
// what an earlier one has computed through a scratch tensor.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_SPLITTING_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_SPLITTING_H

#include "Transforms/Kernel/IndexedKernel.h"

namespace mlir::fuse::kernel {

using Operations = SmallVector<Operation *>;

/// A copy of a kernel that runs right after it, and knows its copy of each op.
class KernelCopy {
  IRMapping mapping;

public:
  explicit KernelCopy(IndexedKernel &original)
      : kernel(original.cloneAfter(mapping)) {}

  Operation *operator[](Operation *original) const {
    return mapping.lookup(original);
  }
  Operations operator[](ArrayRef<Operation *> originals) const;

  IndexedKernel kernel;
};

/// The stores and checks of a kernel.
Operations sinksOf(const IndexedKernel &kernel);

/// Those that a row has once `reductions` are done. They must not be left to a
/// kernel of points, which does not run if the rows are empty.
Operations sinksOfRow(const IndexedKernel &kernel,
                      ArrayRef<Operation *> reductions, AxisSet over);

/// The ops of `all` that are not among `some`.
Operations except(ArrayRef<Operation *> all, ArrayRef<Operation *> some);

/// Erases stores and checks, and then all that only they needed.
void eraseSinks(IndexedKernel &kernel, ArrayRef<Operation *> sinks);

/// An empty tensor in front of `kernel`.
Value createScratch(IndexedKernel &kernel, ArrayRef<Index> shape, Type element);

/// Stores `values` in scratch tensors whose axes are the axes `stored` of
/// `from`, in that order. Loads them before `user` of the later kernel `to`, at
/// its axes `loaded`.
SmallVector<Value> handOver(IndexedKernel &from, ValueRange values,
                            ArrayRef<int64_t> stored, IndexedKernel &to,
                            Operation *user, ArrayRef<int64_t> loaded);

/// Leaves `kernel` with just `reductions`, which run along the same axes and
/// have results for the axes `kept`, and with the checks among `checks`.
/// Returns the kernel that follows it, and does the rest.
IndexedKernel separateReductions(IndexedKernel &kernel,
                                 ArrayRef<Operation *> reductions, AxisSet kept,
                                 ArrayRef<Operation *> checks = {});

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_SPLITTING_H
