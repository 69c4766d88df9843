// How an index changes from one lane of a vector to the next.

#include "Transforms/Kernel/Lanes.h"

#include "llvm/ADT/DenseSet.h"

#include <numeric>

namespace mlir::fuse::kernel {

/// Above the numbers of all axes, coordinates and subscripts.
constexpr unsigned vectorNumber = 1 << 20, laneNumber = vectorNumber + 1;

int64_t Cover::countPieces() const {
  llvm::SmallDenseSet<int64_t> pieces;
  for (int64_t lane : llvm::seq<int64_t>(std::ssize(distances)))
    pieces.insert(pieceOf(lane));
  return pieces.size();
}

Lanes::Lanes(Index axis, int64_t width, Index rowStart) : width(width) {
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

Index Lanes::at(Index index, int64_t number) {
  return substitute(toLanes(index), lane, lane.getSpace().constant(number));
}

bool Lanes::isVectorNumber(const Atom &atom) {
  return atom.kind == Atom::Kind::Axis && atom.number == vectorNumber;
}

std::optional<Cover> Lanes::cover(Index offset, int64_t mostLanes) {
  Cover cover{at(offset, 0)};
  for (const Term &term : cover.base.getTerms())
    if (term.atoms.empty()) {
      cover.base = cover.base - term.factor;
      break;
    }
  cover.pieceLanes = std::gcd(cover.base.getKnownDivisor(), mostLanes);
  for (int64_t number : llvm::seq(width)) {
    std::optional<int64_t> distance =
        (at(offset, number) - cover.base).getConstant();
    if (!distance)
      return std::nullopt;
    cover.distances.push_back(*distance);
  }
  return cover;
}

} // namespace mlir::fuse::kernel
