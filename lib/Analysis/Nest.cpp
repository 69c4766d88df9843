// Gives each axis of a plan its role in tiled products, and checks that each
// step then has a tile to run on.

#include "Analysis/Nest.h"

#include "Analysis/Products.h"
#include "Analysis/TracePlan.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse::matmul {

namespace {

class NestFinder {
public:
  NestFinder(const TracePlan &plan, Extents &extents)
      : plan(plan), extents(extents) {}

  /// Takes the roles from one contraction. False if it is too small for tiles.
  bool assignRoles(const Step &first);
  /// Why the plan cannot be tiled with these roles; null if it can.
  const char *findFault();

  Nest nest;

private:
  /// The axes over which the factors of `sum` vary, if it sums products.
  std::optional<std::array<AxisSet, 2>> getFactors(const Step &sum) const;
  bool isContraction(const Step &sum, unsigned depth) const;
  AxisSet getRoles(AxisSet axes) const;
  double count(unsigned role) const {
    return plan.countPoints(nest.axes[role], extents);
  }
  const char *findFaultInSteps();
  const char *findFaultInOutputs() const;

  const TracePlan &plan;
  Extents &extents;
};

} // namespace

std::optional<std::array<AxisSet, 2>>
NestFinder::getFactors(const Step &sum) const {
  if (!sum.over || !sumsProducts(sum.op))
    return std::nullopt;
  const Step &product = plan.steps[sum.operands.front().step];
  if (product.kind != Step::Kind::Compute)
    return std::nullopt;
  return std::array{plan.steps[product.operands[0].step].varies & ~sum.over,
                    plan.steps[product.operands[1].step].varies & ~sum.over};
}

AxisSet NestFinder::getRoles(AxisSet axes) const {
  AxisSet roles = 0;
  for (unsigned role : {M, N, K, L})
    roles |= axes & nest.axes[role] ? axisBit(role) : 0;
  return roles;
}

/// One factor must run along the result's columns, and the other along M.
bool NestFinder::isContraction(const Step &sum, unsigned depth) const {
  std::optional<std::array<AxisSet, 2>> factors = getFactors(sum);
  if (!factors || sum.over != nest.axes[depth])
    return false;
  return std::ranges::is_permutation(
      std::array{getRoles((*factors)[0]), getRoles((*factors)[1])},
      std::array{nest.axes[M] ? mBit : 0, axisBit(columnsOf(depth))});
}

bool NestFinder::assignRoles(const Step &first) {
  std::optional<std::array<AxisSet, 2>> factors = getFactors(first);
  if (!factors)
    return false;
  auto [lhs, rhs] = *factors;
  AxisSet m = lhs & ~rhs, n = rhs & ~lhs, l = 0;
  auto swept = llvm::find_if(plan.steps, [&](const Step &step) {
    return step.over && (!(step.over & ~m) || !(step.over & ~n));
  });
  nest.isSwept = swept != plan.steps.end();
  if (nest.isSwept) {
    m = swept->over & m ? n : m;
    n = swept->over;
  }
  for (const Step &step : plan.steps)
    if (auto chained = step.over == n ? getFactors(step) : std::nullopt)
      for (AxisSet factor : *chained)
        if (AxisSet own = factor & ~(lhs | rhs | first.over)) {
          l |= own;
          m &= ~factor;
        }
  nest.axes = {m, n, first.over, l,
               plan.domain.all() & ~(m | n | first.over | l)};
  // Few rows are worth a tile if that saves storing their sums.
  auto isLong = [&](unsigned side) {
    StepResult other =
        plan.steps[first.operands.front().step].operands[1 - side];
    bool isComputed =
        !nest.isSwept && plan.steps[other.step].kind == Step::Kind::Compute;
    return count(side) >=
           (isComputed ? leastLinesByComputed : leastExtents[side]);
  };
  bool hasRows = l ? count(L) >= leastExtents[N]
                   : isLong(M) && count(M) * count(N) >= leastArea;
  return hasRows && isLong(N) && count(K) >= leastExtents[K];
}

const char *NestFinder::findFaultInSteps() {
  // Whether a step needs a contraction, or a reduction along N.
  SmallVector<bool> late;
  DenseSet<unsigned> products;
  for (const Step &step : plan.steps)
    if (isContraction(step, K) || isContraction(step, N))
      products.insert(step.operands.front().step);

  for (auto [number, step] : llvm::enumerate(plan.steps)) {
    AxisSet scope = getRoles(step.varies | step.over);
    bool isLate = false;
    plan.forEachSource(step, [&](unsigned source) {
      scope |= nest.scopes[source];
      isLate |= late[source];
    });
    if (step.along)
      return "a scan or a sort must keep its order, which tiles do not";
    if (step.over && !cast<ReduceOp>(step.op).getIdentityAttr())
      return "a reduction must keep its order, which tiles do not";
    if (step.over && step.over != nest.axes[K] && step.over != nest.axes[N])
      return "reductions run along more than one side of the matrix product";

    unsigned depth = step.over == nest.axes[K] ? K : N;
    if (isContraction(step, depth)) {
      for (StepResult factor : plan.steps[step.operands.front().step].operands)
        if (late[factor.step] &&
            (depth == K || nest.scopes[factor.step] & lBit))
          return "a matrix product is fed by another in a way that tiles "
                 "cannot follow";
      nest.contractions.push_back(number);
      scope = mBit | axisBit(columnsOf(depth));
      isLate = true;
    } else if (!products.contains(number)) {
      bool isLoaded = scope & kBit || scope == (nBit | lBit);
      if (!fitsOneTile(scope) || (isLoaded && isLate) ||
          (step.over && scope & lBit))
        return "the matrix product could no longer be tiled";
      if (step.over)
        scope = depth == K ? scope & ~kBit : mBit;
      isLate |= step.over && depth == N;
    }
    nest.scopes.push_back(scope);
    late.push_back(isLate);
  }
  return nullptr;
}

const char *NestFinder::findFaultInOutputs() const {
  AxisSet rows = nest.axes[M] | nest.axes[Batch];
  // With no L there would be no workgroup to store the rows.
  bool hasL = llvm::all_of(plan.domain.extents(nest.axes[L]), [](Index extent) {
    return extent.getConstant().has_value();
  });
  for (auto [output, result] : llvm::zip(plan.domain.outputs, plan.results)) {
    AxisSet scope = nest.scopes[result.step] | getRoles(output.over) | mBit;
    bool isPlaced = output.over == (rows | nest.axes[N]) ||
                    (nest.isSwept && (output.over == rows ||
                                      output.over == (rows | nest.axes[L])));
    if (!isPlaced || scope != (getRoles(output.over) | mBit) ||
        (!hasL && !(scope & lBit)))
      return "a stored result does not lie on the matrix product's tiles";
  }
  return nullptr;
}

const char *NestFinder::findFault() {
  if (const char *fault = findFaultInSteps())
    return fault;
  auto isChained = [&](unsigned step) { return nest.scopes[step] & lBit; };
  size_t chained = llvm::count_if(nest.contractions, isChained);
  size_t first = nest.contractions.size() - chained;
  if (!first || (nest.axes[L] && !chained) ||
      isChained(nest.contractions.front()))
    return "the matrix product could no longer be tiled";
  if (first > 3 || chained > 2 ||
      count(L) * chained > longestHeldAxis * (chained > 1 ? 2 : 1))
    return "the sums of the matrix products would not fit the registers";
  if (!llvm::all_equal(llvm::map_range(nest.contractions, [&](unsigned step) {
        return getElementTypeOrSelf(plan.steps[step].op->getResult(0));
      })))
    return "the matrix products have sums of different types";
  nest.isSimple = !plan.domain.isNested &&
                  llvm::count_if(plan.steps, std::mem_fn(&Step::over)) == 1;
  return findFaultInOutputs();
}

llvm::Expected<std::optional<Nest>> findNest(const TracePlan &plan,
                                             Extents &extents) {
  for (const Step &step : plan.steps) {
    if (!step.over)
      continue;
    NestFinder finder(plan, extents);
    if (!finder.assignRoles(step))
      continue;
    if (const char *fault = finder.findFault())
      return llvm::createStringError(fault);
    return std::move(finder.nest);
  }
  return std::nullopt;
}

} // namespace mlir::fuse::matmul

mlir::fuse::AxisSet mlir::fuse::findInnerAxes(const TracePlan &plan) {
  AxisSet inner = 0, outer = 0, all = plan.domain.all();
  SmallVector<bool> late;
  for (const Step &step : plan.steps) {
    inner = inner ? inner : step.over;
    bool isLate = step.over && step.over != inner;
    outer = isLate && !outer ? step.over : outer;
    plan.forEachSource(step, [&](unsigned source) { isLate |= late[source]; });
    late.push_back(isLate);
    if (step.over && (!cast<ReduceOp>(step.op).getIdentityAttr() ||
                      (step.over == inner ? step.varies != (all & ~inner)
                                          : step.over != outer)))
      return 0;
    if (isLate && (step.varies | step.over) & inner)
      return 0;
  }
  bool fits = llvm::all_of(plan.domain.outputs, [&](const IndexingMap &output) {
    return (output.over | outer) == (all & ~inner) &&
           (!(output.over & outer) || output.over == (all & ~inner));
  });
  return fits && outer ? inner : 0;
}
