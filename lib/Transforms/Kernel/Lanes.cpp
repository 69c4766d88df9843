// How an index changes from one lane of a vector to the next.

#include "Transforms/Kernel/Lanes.h"

#include <numeric>

namespace mlir::fuse::kernel {

Lanes::Lanes(Index axis, int64_t width, Index rowStart) : width(width) {
  // Above the numbers of all axes, coordinates and subscripts.
  constexpr unsigned vectorNumber = 1 << 20, laneNumber = vectorNumber + 1;
  IndexSpace &space = axis.getSpace();
  lane = space.atom(Atom::Kind::Axis, laneNumber, {}, space.constant(width));
  aligned = space.constant(0);
  if (!axis.varies())
    return;
  Index start = axis;
  if (rowStart)
    aligned = rowStart + axis;
  else
    start =
        space.axis(vectorNumber, axis.getAtom()->limit.ceilDiv(width)) * width;
  toLanes.set(axis, start + lane);
}

LanePattern Lanes::classify(Index index) {
  Index each = toLanes(index);
  Index first = substitute(each, lane, lane * 0), step = each - first;
  if (step.is(0))
    return {LanePattern::Uniform};
  if (step != lane && step != lane * -1)
    return {LanePattern::Scattered};
  Index lowest = step == lane ? first : first - (width - 1);
  return {step == lane ? LanePattern::Ascending : LanePattern::Descending,
          std::max(std::gcd(width, lowest.getKnownDivisor()),
                   std::gcd(width, (lowest - aligned).getKnownDivisor()))};
}

bool Lanes::agreeOn(Index condition) {
  return !toLanes(condition).floorDiv(width).dependsOn(lane);
}

} // namespace mlir::fuse::kernel
