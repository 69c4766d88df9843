// Thread distribution: each tile becomes the scalars or vectors that one thread
// holds of it.

#ifndef MLIR_FUSE_TRANSFORMS_TILE_DISTRIBUTOR_H
#define MLIR_FUSE_TRANSFORMS_TILE_DISTRIBUTOR_H

#include "Transforms/Tile/Builders.h"
#include "mlir-fuse/Target.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::fuse::kernel {

class Distributor {
public:
  Distributor(KernelOp kernel, const Target &target);
  LogicalResult run();

  /// One register of `tile`, or the value itself if it is a scalar.
  ///
  /// Arithmetic is emitted only here, when a register is first needed. All the
  /// work on one vector then stands together, and few registers are live.
  Value read(Value tile, int64_t reg);
  Values readAll(ValueRange tiles);
  /// What register `reg` of the layout `target` would hold of `source`, were it
  /// moved by `shift`. It is a scalar if it is the same in all lanes.
  Value gather(Value source, const Layout &target, int64_t reg,
               Offsets shift = {});
  /// Likewise for a mask; null if that is absent, or known to be true.
  Value gatherMask(Value mask, const Layout &target, int64_t reg);
  void define(Value tile, ValueRange registers);

  /// The offset of this thread's first element along `axis`, by the digits of a
  /// stride from `leastStride` on.
  Number threadOffset(const Layout &layout, unsigned axis,
                      int64_t leastStride = 1);
  /// The same by whole waves, in a form that the assembler knows to be one
  /// value for all of a wave's threads.
  Number waveOffset(const Layout &layout, unsigned axis);
  Number getThreadId() { return {&b, threadId}; }

  /// Where the element at `offset` of a tile lies along `axis`, if the tile is
  /// placed `at` a scalar or a tile: a number, and a constant to add to it.
  std::pair<Number, int64_t> place(Value at, const Layout &layout,
                                   unsigned axis, int64_t offset);

  const Schedule &schedule;
  const Target &target;
  ImplicitLocOpBuilder b;

private:
  LogicalResult distribute(Block &block);
  LogicalResult distributeControlFlow(Operation *op);
  void distributeSinks(ArrayRef<Operation *> sinks);
  void defineAll(ValueRange tiles, ValueRange registers);
  Operation *instantiateIndexed(Operation *op, int64_t reg);
  void materialize(Operation *op, int64_t reg);
  void materializeElementwise(Operation *op, int64_t reg);
  Value rearrange(Operation *op, int64_t reg);

  KernelOp kernel;
  Value threadId, waveId;
  /// A register is null until it has been emitted.
  DenseMap<Value, Values> registers;
  /// By the op that needs them: a scalar in every lane, and a square of vectors
  /// turned around, by its first.
  DenseMap<std::pair<Operation *, Value>, Values> rearranged;
  DenseMap<std::tuple<int64_t, int64_t, int64_t, int64_t>, Value> digitOffsets;
  SmallVector<Operation *> replaced;
};

void distributeReduce(Distributor &threads, ReduceOp op);
void distributeScan(Distributor &threads, ScanOp op);
void distributeContract(Distributor &threads, ContractOp op);
void distributeLoadShared(Distributor &threads, LoadSharedOp op);
void distributeStoreShared(Distributor &threads, StoreSharedOp op);
void distributeAsyncCopy(Distributor &threads, AsyncCopyOp op);

/// What tells `wgmma` where an operand lies: that of the waves at `line`, from
/// `k` on.
Value createMatrixDescriptor(Distributor &threads, Value buffer, Number line,
                             int64_t k);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_TILE_DISTRIBUTOR_H
