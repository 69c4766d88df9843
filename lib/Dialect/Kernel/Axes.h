// Sets of a kernel's axes, and what is known of their extents.

#ifndef MLIR_FUSE_DIALECT_KERNEL_AXES_H
#define MLIR_FUSE_DIALECT_KERNEL_AXES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/bit.h"

#include <cstdint>

namespace mlir::fuse {

/// One bit for each axis.
using AxisSet = uint64_t;
using AxisList = llvm::SmallVector<int64_t>;
constexpr unsigned maxAxes = 64;
constexpr AxisSet axisBit(unsigned axis) { return AxisSet{1} << axis; }

inline AxisSet toAxisSet(llvm::ArrayRef<int64_t> axes) {
  AxisSet set = 0;
  for (int64_t axis : axes)
    set |= axisBit(axis);
  return set;
}

inline AxisList toAxisList(AxisSet axes) {
  AxisList list;
  for (; axes; axes &= axes - 1)
    list.push_back(llvm::countr_zero(axes));
  return list;
}

/// The axes of a collapsed kernel. Reductions run along the inner axis, and
/// some along the rows too. Parts are the workgroups that share one reduction.
enum Axis : unsigned { Rows, Inner, Parts };
constexpr AxisSet rowsBit = axisBit(Rows), innerBit = axisBit(Inner);

/// The axes of a kernel with contractions. The first ones sum along K, and give
/// a value for each M and N. A chained one sums what is made of those along N,
/// and gives a value for each M and L. The workgroups along `SplitK` each take
/// one part of the last axis that is summed.
namespace matmul {
enum Axis : unsigned { M, N, K, L, Batch, SplitK };
constexpr AxisSet mBit = axisBit(M), nBit = axisBit(N), kBit = axisBit(K),
                  lBit = axisBit(L), tileBits = mBit | nBit | kBit | lBit;

/// The axis along which the loaded operand that runs along `side` is summed.
constexpr unsigned depthOf(unsigned side) { return side == L ? N : K; }
/// The axis, besides M, of the result of a contraction along `depth`.
constexpr unsigned columnsOf(unsigned depth) { return depth == K ? N : L; }

/// Whether some tile of such a kernel has all of `axes`.
constexpr bool fitsOneTile(AxisSet axes) {
  axes &= tileBits;
  return llvm::popcount(axes) <= 2 && axes != (kBit | lBit);
}
} // namespace matmul

/// The values that an extent may have. A schedule must be right for all of
/// them, and is fast for the typical one.
struct ExtentRange {
  static constexpr int64_t unbounded = int64_t{1} << 60;
  int64_t least = 0, typical = 1, most = unbounded;
  bool isExact() const { return least == most; }
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_DIALECT_KERNEL_AXES_H
