// The instructions that multiply a wave's part of a tile.

#ifndef MLIR_FUSE_TRANSFORMS_MATMUL_UNIT_H
#define MLIR_FUSE_TRANSFORMS_MATMUL_UNIT_H

#include "Transforms/Matmul/Workgroup.h"

namespace mlir::fuse::matmul {

/// Where a wave's part starts in the tile, along M and N.
using Corner = std::array<Number, 2>;

/// A wave's part is a grid of blocks, each `step[M]` by `step[N]`. A unit says
/// how the lanes share a block's factors and sums.
class Unit {
public:
  /// Adjacent sums of one row, at a distance from a lane's first.
  struct Run {
    int64_t row, column;
    Value sums;
  };

  static std::unique_ptr<Unit> create(Workgroup &group);
  virtual ~Unit() = default;

  Values zeros();
  /// Adds one step of products, from `k` on, of the factors at byte `slot`.
  Values multiply(Number slot, Corner corner, Number k, int64_t fixedK,
                  ValueRange sums);
  SmallVector<Run> runsOf(ValueRange sums);

  /// Starts to copy what `read` would give to workgroup memory, or zeros unless
  /// `valid` holds or is null.
  virtual void copy(Value read, Number offset, Value valid) {}
  /// The fewest bytes that `copy` takes.
  virtual int64_t leastCopyBytes() const { return INT64_MAX; }
  /// Ends a group of copies.
  virtual void commitCopies() {}
  /// Waits until at most `pending` groups are under way, and lets the unit see
  /// what the thread has stored.
  virtual void awaitCopies(int64_t pending) {}

  /// Whether products go on after `multiply`. They then come in groups.
  virtual bool isAsynchronous() const { return false; }
  virtual void beginProducts() {}
  virtual void commitProducts() {}
  virtual void awaitProducts(int64_t pending) {}

  std::array<int64_t, 3> step;
  /// The row and column, in a block, of this lane's first sum.
  std::array<Number, 2> firstSum;

protected:
  explicit Unit(Workgroup &group);

  /// This lane's part of a factor, for the block at `own + fixed`.
  virtual Values loadFactor(unsigned side, Number slot, Place<Number> own,
                            Place<int64_t> fixed) = 0;
  virtual Values multiplyBlock(ValueRange lhs, ValueRange rhs,
                               ValueRange sums) = 0;
  virtual SmallVector<Run> runsOfBlock(ValueRange sums) = 0;

  Workgroup &group;
  ImplicitLocOpBuilder &b;
  Number lane;
  /// The types of the values in which a lane keeps a block's sums.
  SmallVector<Type> sumTypes;
};

std::unique_ptr<Unit> createAmdUnit(Workgroup &group);
std::unique_ptr<Unit> createNvidiaUnit(Workgroup &group);

} // namespace mlir::fuse::matmul

#endif // MLIR_FUSE_TRANSFORMS_MATMUL_UNIT_H
