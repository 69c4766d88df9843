// Which thread, register and lane hold each element of a tile.
//
// An element's offset along an axis is a number in mixed radix. With the digits
// [reg 2, thread 4 by 1, lane 2], the 16 elements lie like this:
//
//   offset    0 1  2 3  4 5  6 7   8 9  10 11  12 13  14 15
//   thread    0 0  1 1  2 2  3 3   0 0   1  1   2  2   3  3
//   register  0 0  0 0  0 0  0 0   1 1   1  1   1  1   1  1
//   lane      0 1  0 1  0 1  0 1   0 1   0  1   0  1   0  1
//
// Threads that differ only in bits of their ID that no digit uses hold copies.

#ifndef MLIR_FUSE_DIALECT_KERNEL_LAYOUT_H
#define MLIR_FUSE_DIALECT_KERNEL_LAYOUT_H

#include "Dialect/Kernel/Axes.h"
#include "llvm/ADT/Hashing.h"

#include <array>
#include <optional>

namespace mlir::fuse::kernel {

struct Digit {
  enum Kind {
    /// Values of one thread, each a scalar or a vector.
    Register,
    /// The digit is `thread ID / stride % size`. With a swizzle it is
    /// `(thread ID / stride ^ thread ID / swizzle) % size`, which deals the
    /// same elements to the threads in another order.
    Thread,
    /// The lanes of a vector. A layout has at most one such digit.
    Lane,
    /// Neighbours that have the same value, which is held once.
    Splat,
  };
  static Digit reg(int64_t size) { return {Register, size}; }
  static Digit thread(int64_t size, int64_t stride) {
    return {Thread, size, stride};
  }
  static Digit lane(int64_t size) { return {Lane, size}; }

  bool operator==(const Digit &) const = default;

  Kind kind;
  int64_t size, stride = 0, swizzle = 0;
};

/// From slow to fast.
using Digits = llvm::SmallVector<Digit, 4>;

/// Only a kernel's first axes can have digits.
constexpr unsigned maxTileAxes = 4;
/// An element's distance, along each axis, from its thread's first element.
using Offsets = std::array<int64_t, maxTileAxes>;

/// A digit, and the distance along its axis from one of its values to the next.
struct WeightedDigit : Digit {
  unsigned axis;
  int64_t weight;
  bool operator==(const WeightedDigit &) const = default;
};

/// Where a thread keeps an element.
struct Slot {
  int64_t reg = 0, lane = 0;
};

/// Digits of size 1 are dropped and adjacent register digits merged, so layouts
/// that mean the same compare equal. Registers are numbered in the order of the
/// axes and their digits.
class Layout {
public:
  llvm::ArrayRef<Digit> operator[](unsigned axis) const { return axes[axis]; }
  bool operator==(const Layout &) const = default;
  friend llvm::hash_code hash_value(const Layout &layout);

  /// This layout with other digits along `axis`.
  Layout with(unsigned axis, llvm::ArrayRef<Digit> digits) const;
  /// Without the digits of the other axes.
  Layout only(AxisSet kept) const;
  /// Without the digits of one kind along `axis`.
  Layout without(unsigned axis, Digit::Kind kind) const;
  /// With each digit of the kind `from` made one of the kind `to`.
  Layout replacing(Digit::Kind from, Digit::Kind to) const;
  /// With the fastest digit of `axis` as the lanes, and any others as
  /// registers. It is unchanged unless that digit is of registers.
  Layout withLanesAlong(unsigned axis) const;

  /// The axes that have digits.
  AxisSet getAxes() const;
  int64_t getExtent(unsigned axis) const;
  llvm::SmallVector<WeightedDigit, 4> getDigits(Digit::Kind kind) const;
  std::optional<WeightedDigit> getLaneDigit() const;
  int64_t getNumLanes() const;
  int64_t getNumRegisters() const;
  /// The bits of a thread's ID that some digit uses.
  int64_t getThreadBits() const;

  Offsets getOffsets(Slot slot) const;
  /// The way back. Axes without digits, and splats, are passed over.
  Slot locate(Offsets offsets) const;

  /// Whether each thread has the same elements in both layouts.
  bool hasSameThreads(const Layout &other) const;
  /// Whether each thread has all that it needs to fill the layout `wider`, and
  /// in the same registers, give or take axes and splats.
  bool broadcastsTo(const Layout &wider) const;
  /// The rule that the layout breaks; null if there is none.
  const char *findFault() const;

private:
  std::array<Digits, maxTileAxes> axes;
};

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_DIALECT_KERNEL_LAYOUT_H
