// Which thread, register and lane hold each element of a tile.

#include "Dialect/Kernel/Layout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/MathExtras.h"

namespace mlir::fuse::kernel {

llvm::hash_code hash_value(const Layout &layout) {
  llvm::hash_code hash(0);
  for (unsigned axis : llvm::seq(maxTileAxes))
    for (Digit digit : layout[axis])
      hash = llvm::hash_combine(hash, axis, digit.kind, digit.size,
                                digit.stride, digit.swizzle);
  return hash;
}

Layout Layout::with(unsigned axis, llvm::ArrayRef<Digit> digits) const {
  Layout result = *this;
  Digits &own = result.axes[axis];
  own.clear();
  for (Digit digit : digits)
    if (digit.kind == Digit::Register && !own.empty() &&
        own.back().kind == Digit::Register)
      own.back().size *= digit.size;
    else if (digit.size != 1)
      own.push_back(digit);
  return result;
}

Layout Layout::only(AxisSet kept) const {
  Layout result;
  for (unsigned axis : llvm::seq(maxTileAxes))
    if (kept & axisBit(axis))
      result.axes[axis] = axes[axis];
  return result;
}

Layout Layout::without(unsigned axis, Digit::Kind kind) const {
  Digits digits = axes[axis];
  llvm::erase_if(digits, [&](Digit digit) { return digit.kind == kind; });
  return with(axis, digits);
}

Layout Layout::replacing(Digit::Kind from, Digit::Kind to) const {
  Layout result;
  for (unsigned axis : llvm::seq(maxTileAxes)) {
    Digits digits = axes[axis];
    for (Digit &digit : digits)
      digit.kind = digit.kind == from ? to : digit.kind;
    result = result.with(axis, digits);
  }
  return result;
}

Layout Layout::withLanesAlong(unsigned axis) const {
  if (axes[axis].empty() || axes[axis].back().kind != Digit::Register)
    return *this;
  Layout result = replacing(Digit::Lane, Digit::Register);
  result.axes[axis].back().kind = Digit::Lane;
  return result;
}

AxisSet Layout::getAxes() const {
  AxisSet set = 0;
  for (unsigned axis : llvm::seq(maxTileAxes))
    set |= axes[axis].empty() ? 0 : axisBit(axis);
  return set;
}

int64_t Layout::getExtent(unsigned axis) const {
  int64_t extent = 1;
  for (Digit digit : axes[axis])
    extent *= digit.size;
  return extent;
}

llvm::SmallVector<WeightedDigit, 4> Layout::getDigits(Digit::Kind kind) const {
  llvm::SmallVector<WeightedDigit, 4> found;
  for (unsigned axis : llvm::seq(maxTileAxes)) {
    int64_t weight = getExtent(axis);
    for (Digit digit : axes[axis]) {
      weight /= digit.size;
      if (digit.kind == kind)
        found.push_back({digit, axis, weight});
    }
  }
  return found;
}

std::optional<WeightedDigit> Layout::getLaneDigit() const {
  llvm::SmallVector<WeightedDigit, 4> lanes = getDigits(Digit::Lane);
  return lanes.empty() ? std::nullopt : std::optional(lanes.front());
}

static int64_t countValues(llvm::ArrayRef<Digits> axes, Digit::Kind kind) {
  int64_t count = 1;
  for (const Digits &digits : axes)
    for (Digit digit : digits)
      count *= digit.kind == kind ? digit.size : 1;
  return count;
}

int64_t Layout::getNumLanes() const { return countValues(axes, Digit::Lane); }

int64_t Layout::getNumRegisters() const {
  return countValues(axes, Digit::Register);
}

int64_t Layout::getThreadBits() const {
  int64_t bits = 0;
  for (Digit digit : getDigits(Digit::Thread))
    bits |= (digit.size - 1) * digit.stride;
  return bits;
}

Offsets Layout::getOffsets(Slot slot) const {
  Offsets offsets = {};
  for (unsigned axis : llvm::reverse(llvm::seq(maxTileAxes))) {
    int64_t weight = 1;
    for (Digit digit : llvm::reverse(axes[axis])) {
      if (digit.kind == Digit::Lane)
        offsets[axis] += slot.lane * weight;
      if (digit.kind == Digit::Register) {
        offsets[axis] += slot.reg % digit.size * weight;
        slot.reg /= digit.size;
      }
      weight *= digit.size;
    }
  }
  return offsets;
}

Slot Layout::locate(Offsets offsets) const {
  Slot slot;
  int64_t registers = 1;
  for (unsigned axis : llvm::reverse(llvm::seq(maxTileAxes)))
    for (Digit digit : llvm::reverse(axes[axis])) {
      int64_t value = offsets[axis] % digit.size;
      offsets[axis] /= digit.size;
      if (digit.kind == Digit::Lane)
        slot.lane = value;
      if (digit.kind == Digit::Register) {
        slot.reg += value * registers;
        registers *= digit.size;
      }
    }
  return slot;
}

bool Layout::hasSameThreads(const Layout &other) const {
  return getDigits(Digit::Thread) == other.getDigits(Digit::Thread) &&
         llvm::all_of(llvm::seq(maxTileAxes), [&](unsigned axis) {
           return getExtent(axis) == other.getExtent(axis);
         });
}

bool Layout::broadcastsTo(const Layout &wider) const {
  Layout shared = wider.only(getAxes());
  return *this == shared || replacing(Digit::Splat, Digit::Lane) == shared;
}

const char *Layout::findFault() const {
  // Far more than any chip has, and few enough to enumerate.
  constexpr int64_t mostElements = 1 << 24, mostThreads = 1 << 10;
  int64_t elements = 1, threadBits = 0, vectorDigits = 0;
  for (const Digits &digits : axes)
    for (const Digit &digit : digits) {
      if (digit.size < 1 || digit.size > mostElements / elements)
        return "expected a tile of 1 to 2^24 elements";
      elements *= digit.size;
      if (digit.kind == Digit::Splat && &digit != &digits.back())
        return "expected a splat to be the fastest digit of its axis";
      if (digit.kind == Digit::Register)
        continue;
      if (!llvm::isPowerOf2_64(digit.size))
        return "expected threads and lanes in powers of two";
      if (digit.kind != Digit::Thread && ++vectorDigits > 1)
        return "expected at most one digit of lanes or splat";
      if (digit.kind != Digit::Thread)
        continue;
      if (!llvm::isPowerOf2_64(digit.stride) ||
          digit.stride > mostThreads / digit.size)
        return "expected a stride that is a power of two, within 1024 threads";
      if (digit.swizzle && (!llvm::isPowerOf2_64(digit.swizzle) ||
                            digit.swizzle < digit.size * digit.stride))
        return "expected a swizzle by a power of two above the digit's bits";
      if (threadBits & (digit.size - 1) * digit.stride)
        return "expected thread digits to use different bits of the ID";
      threadBits |= (digit.size - 1) * digit.stride;
    }
  return nullptr;
}

} // namespace mlir::fuse::kernel
