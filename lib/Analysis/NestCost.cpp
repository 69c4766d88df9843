// What the tiles of a nest repeat, and what its matrix products cost.

#include "Analysis/NestCost.h"

#include "Analysis/Products.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::fuse::matmul {

/// The side of a usual tile. A factor is computed again for each.
constexpr double tileSide = 128;
/// Multiply-adds that a matrix unit does in the time of a plain instruction.
constexpr double unitSpeedup = 14;
/// The rows of the least tile, and of the least that keeps a unit busy.
constexpr double leastRows = 16, busyRows = 64;
/// A sweep loads where its sums lie, and waits. Across memory that takes as
/// long as so many instructions an element, as measured on an H200.
constexpr double sidewaysInstructions = 128;
constexpr double computeUnits = 128, cacheBytes = 24e6;

/// Whether `condition` is the same in all vectors, as where values interleave.
/// Each lane's mask is then a constant.
static bool repeatsInVectors(Index condition) {
  constexpr int64_t lanes = 8;
  bool repeats = true;
  condition.walk([&](const Atom &atom) {
    if (atom.kind != Atom::Kind::Axis)
      return;
    Substitution next;
    next.set(atom.self, atom.self + lanes);
    repeats &= next(condition) == condition;
  });
  return repeats;
}

bool isMaskedByLane(const Step &read) {
  bool found = false;
  if (!read.indices.empty())
    read.indices.back().walk([&](const Atom &atom) {
      found |= atom.varies && llvm::any_of(read.guard, [&](Index condition) {
                 return condition.dependsOn(atom.self) &&
                        !repeatsInVectors(condition);
               });
    });
  return found;
}

NestCost::NestCost(const TracePlan &plan, Extents &extents)
    : plan(plan), nest(*plan.nest) {
  for (auto [size, axes] : llvm::zip(sizes, nest.axes))
    size = plan.countPoints(axes, extents);
  bool isNarrow = true;
  DenseSet<Value> factors;
  for (unsigned sum : nest.contractions) {
    unsigned number = plan.steps[sum].operands.front().step;
    const Step &product = plan.steps[number];
    products.insert(number);
    isNarrow &= hasNarrowFactors(product.op);
    for (StepResult factor : product.operands) {
      const Step &own = plan.steps[factor.step];
      factors.insert(own.op ? own.op->getResult(0) : own.tensor);
    }
  }
  multiplyAdd = isNarrow ? 1 / unitSpeedup : 1;
  // Products side by side get narrower tiles, and load more for each sum,
  // unless they are two that share a factor.
  if (!nest.isSwept && factors.size() > 3)
    multiplyAdd *= 1.3;
  countSweeps();
  repeats = sizes[N] > longestHeldAxis ? sweeps : 1;
}

/// What needs a reduction along N waits for the next sweep. A sum of
/// exponentials does not: it is rescaled as the maximum moves.
void NestCost::countSweeps() {
  SmallVector<unsigned> depths;
  SmallVector<bool> isExponential;
  for (auto [step, scope] : llvm::zip(plan.steps, nest.scopes)) {
    unsigned depth = 0;
    bool isExp = step.kind == Step::Kind::Compute && isa<MapOp>(step.op) &&
                 !step.op->getRegion(0).getOps<math::ExpOp>().empty();
    plan.forEachSource(step, [&](unsigned source) {
      depth = std::max(depth, depths[source]);
      isExp |= isExponential[source];
    });
    if (step.over == nest.axes[N]) {
      depth = 1 + (isExp && isSum(step.op->getRegion(0)) ? 0 : depth);
      sweeps = std::max(sweeps, depth);
    }
    depths.push_back(depth);
    isExponential.push_back(isExp && scope & nBit);
  }
  for (auto [output, result] : llvm::zip(plan.domain.outputs, plan.results))
    if (output.over & nest.axes[N])
      sweeps = std::max(sweeps, depths[result.step] + 1);
}

double NestCost::count(AxisSet roles) const {
  double points = sizes[Batch];
  for (int64_t role : toAxisList(roles))
    points *=
        role == M && sizes[L] > 1 ? std::max(sizes[M], leastRows) : sizes[role];
  return points;
}

double NestCost::countInstructions(unsigned number, double instructions) const {
  const Step &step = plan.steps[number];
  AxisSet scope = nest.scopes[number];
  if (products.contains(number))
    return 0;
  if (llvm::is_contained(nest.contractions, number))
    return multiplyAdd * (scope & lBit ? count(mBit | nBit | lBit)
                                       : count(mBit | nBit | kBit) * repeats);
  if (step.over == nest.axes[K])
    return instructions * count(scope | kBit);
  if (scope & kBit || scope == (nBit | lBit)) {
    // A factor that is only read goes to its tile in whole vectors.
    constexpr double lanes = 8;
    bool isCopied = step.kind == Step::Kind::Read && !isMaskedByLane(step);
    return instructions / (isCopied ? lanes : 1) * count(scope) *
           std::ceil(sizes[scope & nBit ? M : N] / tileSide) * repeats;
  }
  if (step.kind == Step::Kind::Read && scope == (mBit | nBit) &&
      isAcrossSweep(step.indices))
    return sidewaysInstructions * count(scope);
  // While one wave sweeps, another has the matrix unit.
  if (nest.isSwept)
    return instructions * count(step.over ? mBit | nBit : scope) * repeats / 2;
  return instructions * count(mBit | nBit);
}

bool NestCost::isAcrossSweep(ArrayRef<Index> position) const {
  return nest.isSwept && !nest.axes[L] && !position.empty() &&
         plan.domain.axesIn(position.back()) & nest.axes[M] &&
         plan.domain.axesIn(position) & nest.axes[N];
}

double NestCost::countPasses(double bytes) const {
  return bytes / sizes[Batch] > cacheBytes ? repeats : 1;
}

double NestCost::getSlowdown() const {
  if (!nest.isSwept)
    return 1;
  constexpr double longSum = 1024;
  double rows = sizes[Batch] * std::ceil(sizes[M] / busyRows);
  double apart = rows * std::ceil(sizes[N] / longestHeldAxis) *
                 std::ceil(sizes[K] / longSum);
  // One sweep can be split.
  double own = sweeps > 1 ? rows : rows * std::ceil(sizes[N] / longestHeldAxis);
  return std::max(std::min(apart, computeUnits) / own, 1.0);
}

} // namespace mlir::fuse::matmul
