// Every speed decision about a kernel.

#ifndef MLIR_FUSE_DIALECT_SCHEDULE_H
#define MLIR_FUSE_DIALECT_SCHEDULE_H

#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <array>
#include <cstdint>
#include <string>

namespace mlir::fuse {

/// The axes of a scheduled kernel. Folds run along the inner axis, and some
/// along the rows too. Parts are the workgroups that share one fold.
enum Axis : unsigned { Rows, Inner, Parts };

/// A workgroup works on tiles of `tile(Rows)` by `tile(Inner)` points. In text
/// the fields are `key=value` pairs, with the keys that stand in brackets.
struct Schedule {
  /// Where a row stays between the passes that dependent folds make over it.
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
  /// [groups] The most workgroups that share folds along the rows.
  int64_t groups = 0;
  /// [hold] 0, 1 or 2. A row held in registers is one tile long.
  int64_t hold = Nowhere;
  /// [held_tiles] The longest row that workgroup memory holds, in tiles.
  int64_t heldTiles = 0;
  /// [chunk] Tiles that a thread sums apart before it adds them to its total,
  /// which keeps long sums exact; 0 for all.
  int64_t chunk = 0;
  /// [peel] Whether each row starts with scalars, up to an aligned address.
  int64_t peel = 0;
  /// [index_bits] 32 or 64.
  int64_t indexBits = 32;
  /// [wave] Threads that can exchange values without memory.
  int64_t wave = 1;
  /// [resident] Workgroups that a compute unit must fit; 0 sets no limit.
  int64_t resident = 0;
  /// [prefetch] Whether a workgroup loads its next rows before it works.
  int64_t prefetch = 0;
  /// [streaming] Whether the last pass over a row goes backwards, to find what
  /// caches still hold, and asks them to keep nothing.
  int64_t streaming = 0;
  /// [alternative] Only for forcing: 1 to 6 ask for a neighbour of the usual
  /// choice, whatever the kernel. An autotuner tries them in turn.
  int64_t alternative = 0;

  int64_t lanes(unsigned axis) const { return axis == vectorAxis ? width : 1; }
  int64_t tile(unsigned axis) const {
    return threads[axis] * unroll[axis] * lanes(axis);
  }
  int64_t workgroupSize() const { return threads[Rows] * threads[Inner]; }

  /// Sets the fields that `text` names, as in "width=2,inner_threads=32".
  llvm::Error update(llvm::StringRef text);
  /// The fields that differ from the defaults, in that form.
  std::string str() const;

  bool operator==(const Schedule &) const = default;
  friend llvm::hash_code hash_value(const Schedule &schedule) {
    return llvm::hash_value(llvm::StringRef(schedule.str()));
  }
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_DIALECT_SCHEDULE_H
