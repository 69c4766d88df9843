// The orders in which the fusion passes offer groups for merging.

#include "Transforms/Fusion/Merging.h"

#include "Analysis/Products.h"

namespace mlir::fuse {

using Id = Grouping::Id;

/// Offers the group of `op` to its neighbours, again after each merge. The
/// nearest comes first, since a path to a farther one may lead through it.
static bool mergeWithNeighbours(Grouping &grouping, Operation *op,
                                bool consumers, bool reductions) {
  constexpr size_t maxOffers = 64;
  bool changed = false;
  for (bool merged = true; merged; changed |= merged) {
    Id id = grouping.groupOf(op);
    SmallVector<Id> neighbours = consumers
                                     ? grouping.getGraph().successors(id)
                                     : grouping.getGraph().predecessors(id);
    merged =
        llvm::any_of(ArrayRef(neighbours).take_front(maxOffers), [&](Id other) {
          return (reductions ||
                  (!grouping[id].reduces && !grouping[other].reduces)) &&
                 grouping.merge(id, other);
        });
  }
  return changed;
}

/// A merge plans its whole group again, so a long chain of maps is first cut
/// into short runs, and a large group then grows by a run at a time.
static void mergeShortRuns(Grouping &grouping) {
  constexpr size_t maxRun = 12;
  for (Operation *op : grouping.representatives()) {
    if (!isa<MapOp>(op) || !op->hasOneUse())
      continue;
    Operation *user = *op->user_begin();
    if (!isa<MapOp>(user) || !grouping.contains(user))
      continue;
    Id first = grouping.groupOf(op), second = grouping.groupOf(user);
    if (!grouping[first].reduces && !grouping[second].reduces &&
        grouping[first].members.size() + grouping[second].members.size() <=
            maxRun)
      grouping.merge(first, second);
  }
}

void mergeProducts(Grouping &grouping) {
  for (Operation *op : grouping.representatives())
    if (Operation *product = matmul::findSummedProduct(op);
        product && grouping.contains(product))
      grouping.merge(grouping.groupOf(product), grouping.groupOf(op));
}

/// Last ops first: by the time that a value is offered, its users are together
/// if they can be, and it need not be stored. A chain whose end is read at
/// several places is whole before it is offered, since each link by itself is
/// cheaper to repeat than to store.
void mergeElementwise(Grouping &grouping) {
  mergeProducts(grouping);
  mergeShortRuns(grouping);
  for (bool mayRepeat : {false, true}) {
    grouping.allowRepeats(mayRepeat);
    SmallVector<Operation *> ops = grouping.representatives();
    for (Operation *op : llvm::reverse(ops))
      mergeWithNeighbours(grouping, op, /*consumers=*/true,
                          /*reductions=*/false);
  }
}

/// Whether the group is maps that feed reductions along both their rows and
/// their columns, as in the gradient of a norm.
static bool feedsBothSides(Grouping &grouping, Id id) {
  if (grouping[id].reduces)
    return false;
  bool alongRows = false, alongColumns = false;
  for (Id user : grouping.getGraph().successors(id))
    for (Operation *op : grouping[user].members)
      if (auto reduce = dyn_cast<ReduceOp>(op);
          reduce && !matmul::findSummedProduct(op)) {
        int64_t rank = cast<ShapedType>(op->getOperand(0).getType()).getRank();
        bool takesLast = llvm::is_contained(reduce.getAxes(), rank - 1);
        (takesLast ? alongRows : alongColumns) = true;
      }
  return alongRows && alongColumns;
}

/// Maps that feed both sides go last, so that those reductions get them before
/// a matrix product does. It could not take the reductions too, and would store
/// each of their inputs.
bool mergeReductions(Grouping &grouping) {
  SmallVector<Operation *> ops, last;
  for (Operation *op : grouping.representatives())
    (feedsBothSides(grouping, grouping.groupOf(op)) ? last : ops).push_back(op);
  bool changed = false;
  for (Operation *op : llvm::concat<Operation *>(ops, last))
    changed |= mergeWithNeighbours(grouping, op, /*consumers=*/false,
                                   /*reductions=*/true);
  return changed;
}

void mergeNests(Grouping &grouping) {
  SmallVector<Operation *> sums;
  auto collectSums = [&] {
    sums.clear();
    for (Id id : grouping.fusableGroups())
      llvm::copy_if(grouping[id].members, std::back_inserter(sums),
                    matmul::findSummedProduct);
  };
  collectSums();
  if (sums.empty())
    return;
  grouping.allowNests();
  for (Operation *sum : sums)
    grouping.recomputeMasksAround(grouping.groupOf(sum));
  // A product can be in only one chain. Where another group stands between two
  // products, there is more traffic to save.
  for (size_t leastGroups : {3, 2})
    for (Operation *sum : sums)
      // An earlier region may have erased it.
      if (grouping.contains(sum) && matmul::findSummedProduct(sum))
        grouping.recomputeSums(sum, leastGroups);
  collectSums();
  for (Operation *sum : sums)
    for (bool consumers : {true, false})
      mergeWithNeighbours(grouping, sum, consumers, /*reductions=*/true);
}

void mergeNestedReductions(Grouping &grouping) {
  grouping.allowNests();
  for (Operation *op : grouping.representatives()) {
    Id id = grouping.groupOf(op);
    SmallVector<Id> consumers = grouping.getGraph().successors(id);
    if (grouping[id].reduces && consumers.size() == 1 &&
        grouping[consumers.front()].reduces)
      grouping.merge(id, consumers.front());
  }
}

void mergeSiblings(Grouping &grouping, function_ref<bool(Id)> isEligible) {
  constexpr size_t maxOffers = 4;
  // Merging keeps results alive for longer, which must buy something.
  constexpr double leastShare = 1.0 / 8;
  DenseMap<Value, SmallVector<Operation *>> readers;
  for (Operation *op : grouping.representatives()) {
    if (!isEligible(grouping.groupOf(op)))
      continue;
    Cost cost = grouping.costOf(grouping.groupOf(op));
    SmallVector<Value> shared;
    for (auto [tensor, bytes] : cost.reads)
      if (bytes >= leastShare * cost.bytesRead || cost.isLaunchBound())
        shared.push_back(tensor);
    if (cost.isLaunchBound())
      shared.push_back(Value());
    for (Value tensor : shared) {
      SmallVector<Operation *> &others = readers[tensor];
      for (Operation *other :
           llvm::reverse(ArrayRef(others).take_back(maxOffers)))
        grouping.merge(grouping.groupOf(other), grouping.groupOf(op));
      if (others.empty() ||
          grouping.groupOf(others.back()) != grouping.groupOf(op))
        others.push_back(op);
    }
  }
}

} // namespace mlir::fuse
