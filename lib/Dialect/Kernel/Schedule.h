// Every speed decision about a kernel.

#ifndef MLIR_FUSE_DIALECT_KERNEL_SCHEDULE_H
#define MLIR_FUSE_DIALECT_KERNEL_SCHEDULE_H

#include "Dialect/Kernel/Axes.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <array>
#include <cstdint>
#include <string>

namespace mlir::fuse {

/// How a matrix product is tiled. Sizes are powers of two.
struct Tiling {
  /// The instructions that multiply; see MatrixInstructions.h.
  enum Intrinsic : int64_t {
    Fma,
    MmaSync,
    Wgmma,
    Mfma2,
    Mfma3,
    Wmma3,
    Wmma4,
    Mfma4
  };

  /// [tiled] Whether the kernel is a tiled product. Forcing 0 makes a plain
  /// reduction of it, and 1 tiles even a small one.
  int64_t enabled = 0;
  /// [tile_height, tile_width, tile_depth, chained_tile] A workgroup's tile
  /// along M, N, K and L.
  std::array<int64_t, 4> tile = {1, 1, 1, 1};
  /// [height_waves, width_waves, chained_waves] The waves along M, N and L. On
  /// the CPU, the blocks of registers that the one thread takes in turn.
  std::array<int64_t, 4> waves = {1, 1, 1, 1};
  /// [stages] Tiles of an operand that workgroup memory holds at once.
  int64_t stages = 1;
  /// [split_k] The workgroups that each sum one part of K, or of N if the
  /// kernel reduces that.
  int64_t splitK = 1;
  /// [tile_order] Workgroups go down this many tiles before they go across.
  int64_t gridSwizzle = 1;
  /// [unit] An `Intrinsic`. Forcing 0 does without matrix instructions.
  int64_t intrinsic = Fma;
  /// [tf32] Whether f32 operands may be cut to 10 bits of fraction.
  int64_t tf32 = 0;
  /// [lhs_width, rhs_width, chained_width] Lanes of the vectors in which the
  /// operands along M, N and L are loaded.
  std::array<int64_t, 4> lanes = {1, 1, 1, 1};
  /// [lhs_along_k, rhs_along_k, chained_along_n] Whether those run along the
  /// axis that is summed.
  std::array<int64_t, 4> alongDepth = {0, 0, 0, 0};
  /// [strips] The subtiles, side by side, in which a wave runs the epilogue.
  int64_t subtiles = 1;
  /// [producer] Whether four more waves do nothing but copy operands.
  int64_t producer = 0;
  /// [persistent] Whether each compute unit gets one workgroup, which takes
  /// tile after tile.
  int64_t persistent = 0;
  /// [bulk] Whether the producer leaves to the tensor memory accelerator the
  /// copies that it can make.
  int64_t bulk = 0;

  bool isMfma() const {
    return intrinsic == Mfma2 || intrinsic == Mfma3 || intrinsic == Mfma4;
  }
  bool isAmds() const {
    return isMfma() || intrinsic == Wmma3 || intrinsic == Wmma4;
  }

  bool operator==(const Tiling &) const = default;
};

/// A workgroup works on tiles of `tile(Rows)` by `tile(Inner)` points. In text
/// the fields are `key=value` pairs, with the keys that stand in brackets.
struct Schedule {
  /// Where a row stays between the sweeps that dependent reductions make over
  /// it.
  enum Hold : int64_t { Nowhere, InRegisters, InWorkgroupMemory };

  /// [vector_axis] The axis along which lanes and neighbouring threads run.
  int64_t vectorAxis = Rows;
  /// [width] Lanes of a vector.
  int64_t width = 1;
  /// [row_threads, inner_threads] The workgroup's shape, in powers of two.
  std::array<int64_t, 2> threads = {1, 1};
  /// [row_unroll, inner_unroll] Vectors that a thread has in flight.
  std::array<int64_t, 2> unroll = {1, 1};
  /// [row_tiles] Tiles that a workgroup takes along the rows, one by one.
  int64_t rowTiles = 1;
  /// [split] Tiles that a workgroup takes along the inner axis; 0 for all.
  int64_t split = 0;
  /// [groups] The most workgroups that share reductions along the rows.
  int64_t groups = 0;
  /// [hold] 0, 1 or 2. A row held in registers is one tile long. With 1, a
  /// product's sweep keeps its `lhs` in registers.
  int64_t hold = Nowhere;
  /// [held_tiles] The longest row that workgroup memory holds, in tiles.
  int64_t heldTiles = 0;
  /// [cluster] The workgroups that each hold one part of a row, and combine
  /// their reductions through one another's workgroup memory.
  int64_t cluster = 1;
  /// [look_back] Whether each workgroup of a scan holds one tile of a row in
  /// registers, and waits for the totals of the tiles before it.
  int64_t lookBack = 0;
  /// [chunk] Tiles that a thread sums apart before it adds them to its total,
  /// which keeps long sums exact; 0 for all.
  int64_t chunk = 0;
  /// [masked_tail] Whether what fills no tile is loaded at once, under masks,
  /// or else vector by vector.
  int64_t maskedTail = 0;
  /// [peel] Whether each row starts with scalars, up to an aligned address.
  int64_t peel = 0;
  /// [index_bits] 32 or 64.
  int64_t indexBits = 32;
  /// [wave] Threads that can exchange values without memory.
  int64_t wave = 1;
  /// [resident] Workgroups that a compute unit must fit; 0 sets no limit.
  int64_t resident = 0;
  /// [prefetch] Whether a workgroup loads its next rows before it works. A
  /// product with one stage then keeps its next tiles in registers.
  int64_t prefetch = 0;
  /// [streaming] Whether the last sweep over a row goes backwards, to find what
  /// caches still hold, and asks them to keep nothing.
  int64_t streaming = 0;
  /// [alternative] Only for forcing: 1 to 6 ask for a neighbour of the usual
  /// choice, whatever the kernel. An autotuner tries them in turn.
  int64_t alternative = 0;
  /// [batch_invariant] Only for forcing: the bits of a row of a product or a
  /// reduction do not depend on how many rows there are.
  int64_t batchInvariant = 0;
  /// Of the other fields, a tiled product heeds only `width` (of the vectors
  /// that its epilogue loads and stores), `index_bits`, `wave`, `resident`,
  /// `hold` and `prefetch`.
  Tiling tiling;

  int64_t lanes(unsigned axis) const { return axis == vectorAxis ? width : 1; }
  int64_t tile(unsigned axis) const {
    return threads[axis] * unroll[axis] * lanes(axis);
  }
  /// The points of a row that one workgroup takes; 0 for all.
  int64_t partLength() const {
    bool isShared = cluster > 1 || lookBack;
    return (isShared ? std::max<int64_t>(heldTiles, 1) : split) * tile(Inner);
  }
  /// The threads that hold tiles, and those that only copy operands for them.
  int64_t workgroupSize() const { return threads[Rows] * threads[Inner]; }
  int64_t producerThreads() const { return tiling.producer * 4 * wave; }

  /// A field, and the values that it takes.
  struct Field {
    llvm::StringRef key;
    int64_t *value;
    int64_t least, most;
    bool powerOfTwo = false;
    /// What the values are called, from 0 on, if they are not amounts.
    llvm::ArrayRef<llvm::StringLiteral> names = {};
  };
  llvm::SmallVector<Field, 0> getFields();

  /// Sets one field to a number, or to a value that has a name.
  llvm::Error set(llvm::StringRef key, llvm::StringRef text);
  /// Sets the fields that `text` names, as in "width=2,inner_threads=32".
  llvm::Error update(llvm::StringRef text);
  /// The fields that differ from the defaults, in that form.
  std::string str() const;

  bool operator==(const Schedule &) const = default;
  friend llvm::hash_code hash_value(const Schedule &schedule) {
    return llvm::hash_combine(schedule.width, schedule.threads[Rows],
                              schedule.threads[Inner], schedule.unroll[Inner],
                              schedule.tiling.tile[matmul::M]);
  }
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_DIALECT_KERNEL_SCHEDULE_H
