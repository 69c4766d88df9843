// Takes a kernel apart where its folds span several workgroups.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_SPLITFOLDS_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_SPLITFOLDS_H

#include "Transforms/Kernel/Sequence.h"

namespace mlir::fuse {

/// Makes the folds along `axis` that wait for no other partial ones, over
/// `parts` workgroups. `first` keeps those and the writes that go with them.
/// Returns the kernel that finishes them in a fixed order and, if points still
/// wait for the results, one more that does the rest.
std::vector<Draft> splitFolds(Draft &first, unsigned axis, Index parts,
                              Sequence &sequence);

/// For a kernel whose axes are not yet merged: `first` folds all of its folded
/// axes but `last`, and keeps nothing else. Returns the kernel that folds that
/// one and, if points wait for the results, one more that does the rest.
std::vector<Draft> foldAxisLast(Draft &first, unsigned last,
                                Sequence &sequence);

/// Takes `writes`, which need no fold, out of `first`, and returns a kernel of
/// them.
Draft separateWrites(Draft &first, ArrayRef<Operation *> writes);

/// Takes the folds along the rows out of `first`, and returns a kernel of them
/// in which they run along the inner axis.
Draft separateColumns(Draft &first, Sequence &sequence);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_SPLITFOLDS_H
