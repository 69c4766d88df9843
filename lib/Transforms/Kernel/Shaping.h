// Brings a kernel to two axes, and describes it for the choice of a schedule.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_SHAPING_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_SHAPING_H

#include "Analysis/ScheduleChoice.h"
#include "Transforms/Kernel/Draft.h"

namespace mlir::fuse {

/// A read or a write.
struct Access {
  Operation *op;
  Index offset;
  int64_t elementBytes;
  /// The bytes that it moves in all.
  double weight;
};

/// An access counts as heavy from this share of the leading one's bytes.
inline constexpr double heavyShare = 1.0 / 8;

/// Heaviest first. Without folds a write leads, since stores gain the most from
/// being contiguous.
SmallVector<Access> accessesOf(const Draft &draft);

using AxisList = SmallVector<int64_t>;

/// The distance in memory between neighbours along `axis`; the largest number
/// if there is none.
uint64_t strideOf(const Draft &draft, Index offset, unsigned axis);

/// The one of `axes` with the least such distance.
int64_t fastestAxis(const Draft &draft, Index offset, ArrayRef<int64_t> axes);

/// The axes longer than 1, from the slowest in memory to the fastest.
AxisList inMemoryOrder(const Draft &draft, Index lead);

/// Rewrites the indices for new axes, each the merge of some old ones, and one
/// more of extent 1. What folds and writes run over is left to the caller.
void mergeGroups(Draft &draft, ArrayRef<AxisList> groups);

/// Merges the axes into rows and inner, each in the order of memory, and adds
/// the axis of parts. Only a transposition keeps two axes in a kernel without
/// folds, and on the CPU a broadcast.
void mergeAxes(Draft &draft, const Target &target);

/// A folded axis that is contiguous but short, and lies just inside one that is
/// not folded, as a group's channels do in an image. Rows then interleave.
std::optional<unsigned> findShortFoldedAxis(const Draft &draft);

/// Of a kernel with folds, the large writes that need none of them and whose
/// memory runs along another axis than that of the heaviest read.
SmallVector<Operation *> findTransposedWrites(const Draft &draft);

/// Makes the rows the inner axis, and the other way round.
void swapAxes(Draft &draft);

/// The widest vector that suits the types that the kernel moves.
int64_t fullWidthOf(const Draft &draft, const Target &target);

/// All but the extents. Sets the draft's `rowStart` if rows can be peeled.
KernelProfile profileOf(Draft &draft, const Target &target);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_SHAPING_H
