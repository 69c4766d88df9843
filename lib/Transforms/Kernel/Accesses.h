// How a kernel's loads and stores run through memory.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_ACCESSES_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_ACCESSES_H

#include "Transforms/Kernel/IndexedKernel.h"

namespace mlir::fuse::kernel {

/// A load or a store.
struct Access {
  Operation *op;
  Index offset;
  int64_t elementBytes;
  /// The bytes that it moves in all.
  double weight;
};

/// An access counts as heavy from this share of the leading one's bytes.
inline constexpr double heavyShare = 1.0 / 8;

/// Caches bring together the lines of an axis with fewer elements than this,
/// and of an access with fewer bytes, in whatever order they are touched.
inline constexpr int64_t longAxis = 16, largeBytes = 1 << 20;

/// Whether it is a store whose data decides where along memory it goes.
bool isScattered(const IndexedKernel &kernel, const Access &access);

/// Heaviest first. Without reductions a store leads, since stores gain the most
/// from being contiguous.
SmallVector<Access> accessesOf(const IndexedKernel &kernel);

/// The offset of the heaviest access that `matches`; 0 if there is none.
Index leadingOffset(const IndexedKernel &kernel,
                    function_ref<bool(Operation *)> matches);

/// The distance in memory between neighbours along `axis`; the largest number
/// if there is none.
uint64_t strideOf(const IndexedKernel &kernel, Index offset, unsigned axis);

/// The one of `axes` with the least such distance.
int64_t fastestAxis(const IndexedKernel &kernel, Index offset,
                    ArrayRef<int64_t> axes);

/// The axes longer than 1, from the slowest in memory to the fastest.
AxisList inMemoryOrder(const IndexedKernel &kernel, Index lead);

/// The lanes of the widest piece that `load` may read whole if it needs one
/// element of it: its buffer is dense, and made of such pieces.
int64_t findMostPieceLanes(const IndexedKernel &kernel, LoadOp load,
                           int64_t vectorBytes);

/// The offsets, positions and conditions of the body.
Indices exprsOf(const IndexedKernel &kernel);

/// The host's symbols that occur in the kernel's indices.
Indices symbolsOf(const IndexedKernel &kernel);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_ACCESSES_H
