// The rows of one tile, sorted in workgroup memory.

#ifndef MLIR_FUSE_TRANSFORMS_TILE_SORTEDROWS_H
#define MLIR_FUSE_TRANSFORMS_TILE_SORTEDROWS_H

#include "Transforms/Tile/TileEmitter.h"

namespace mlir::fuse::kernel {

/// Each input of `op` gets a buffer, with `capacity` places for each row. All
/// threads of the workgroup must make each call together.
class SortedRows {
public:
  /// `rows` and `inner` are the layouts of a tile along those axes.
  SortedRows(LoopBuilder &loops, TileEmitter &emitter, SortOp op,
             const Layout &rows, const Layout &inner);

  /// Stores the inputs at `tile`.
  void store(Tile &tile);
  /// Sorts the rows, once all their tiles are stored.
  void sort();
  /// The results at `tile`.
  Values load(Tile &tile);

private:
  /// One scalar from each buffer.
  using Item = Values;

  Number swizzle(Number place) const;
  /// Where the points at `positions` of this thread's row lie in the buffers.
  Values slotsOf(Number positions);
  Value paddingOf(unsigned field, const Layout &layout);
  /// Gives each thread groups of items whose positions differ only in the bits
  /// from `low` on. `order` gets a group, and the first position in it.
  void runPass(Number low,
               function_ref<void(MutableArrayRef<Item>, Number)> order);
  /// Orders the pairs of a group that differ in one of the lowest `bits` bits
  /// of their number, from the highest bit down.
  void mergeGroup(MutableArrayRef<Item> group, int64_t bits,
                  function_ref<Value(size_t)> descends);
  void waitForAll();

  LoopBuilder &loops;
  ImplicitLocOpBuilder &b;
  TileEmitter &emitter;
  SortOp op;
  Layout rows, inner;
  int64_t capacity, groupBits;
  bool counts;
  Values buffers;
  /// The comparator, while `sort` runs.
  Block *less = nullptr;
};

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_TILE_SORTEDROWS_H
