// Takes a kernel apart where its folds span several workgroups.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_SPLITFOLDS_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_SPLITFOLDS_H

#include "Transforms/Kernel/Draft.h"

namespace mlir::fuse {

/// Gives a new tensor of that shape and element type, to pass values from one
/// kernel to a later one.
using MakeScratch = function_ref<Value(ArrayRef<Index> shape, Type element)>;

/// Makes the folds along `axis` that wait for no other partial ones, over
/// `parts` workgroups. `first` keeps those and the writes that go with them.
/// Returns the kernel that finishes them in a fixed order and, if points still
/// wait for the results, one more that does the rest.
std::vector<Draft> splitFolds(Draft &first, unsigned axis, Index parts,
                              MakeScratch makeScratch);

/// Takes the folds along the rows out of `first`, and returns a kernel of them
/// in which they run along the inner axis.
Draft separateColumns(Draft &first, MakeScratch makeScratch);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_SPLITFOLDS_H
