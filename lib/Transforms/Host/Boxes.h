// The part of a kernel's iteration space that an update changes, and how to run
// the kernel over that part alone.

#ifndef MLIR_FUSE_TRANSFORMS_HOST_BOXES_H
#define MLIR_FUSE_TRANSFORMS_HOST_BOXES_H

#include "Transforms/Kernel/IndexedKernel.h"

namespace mlir::fuse::kernel {

/// A stretch of an axis whose start is data, and so is known only in the
/// kernel.
struct Window {
  unsigned axis;
  Value start;
  int64_t size;
};

/// The windows outside which `mask` is false.
SmallVector<Window> findWindows(const IndexedKernel &kernel, Value mask);

/// Holds the points at which all `conditions` are at least 0, and `mask`, if
/// there is one, is true.
struct Box {
  Indices conditions;
  Operation *mask = nullptr;

  /// The box has axes of its own, since an update through a reshape is no box
  /// in those of the kernel. `positions` gives the kernel's in terms of them.
  Indices wholes, positions;
  /// The axes of the kernel that may be narrowed, and so split or joined.
  AxisSet narrowable = 0;
  /// The stretch of each of its own axes. That of a window starts at 0 here.
  Indices starts, extents;
};

/// Chooses the axes of `box`, and their stretches, which may reach past them.
void measure(const IndexedKernel &kernel, Box &box, AxisSet narrowable);

/// The part of the kernel's points that are in `box`, from 0 to 1.
double estimateShare(const IndexedKernel &kernel, const Box &box);

/// A box that sticks out is pushed back in, where its selects leave the extra
/// points as they were. So its extents stay as static as the update's.
Box fitInside(IndexedKernel &kernel, Box box);

/// Makes `kernel` run over a box that fits, and drops the tests that then
/// always hold. The kernel has one store.
void restrictTo(IndexedKernel &kernel, const Box &box);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_HOST_BOXES_H
