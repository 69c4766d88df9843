// Rematerialization: copies the work behind a value into the groups that use
// it.

#include "Transforms/Fusion/Grouping.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::fuse {

/// The members that compute `output` from memory and from reductions.
SmallVector<Operation *> Grouping::sliceOf(Value output,
                                           bool passesOutputs) const {
  const Group &group = groups[groupOf(output.getDefiningOp())];
  SmallPtrSet<Operation *, 16> needed = {output.getDefiningOp()};
  SmallVector<Operation *> slice;
  for (Operation *op : llvm::reverse(group.members)) {
    if (!needed.contains(op) || isa<ReduceOp, PutOp>(op) || isRowPrimitive(op))
      continue;
    slice.push_back(op);
    for (Value operand : op->getOperands())
      if (passesOutputs ||
          !llvm::is_contained(group.outputs, sourceOf(operand)))
        needed.insert(sourceOf(operand).getDefiningOp());
  }
  std::ranges::reverse(slice);
  return slice;
}

SmallVector<Operation *> Grouping::membersBehind(ArrayRef<Value> values,
                                                 Id id) const {
  SmallPtrSet<Operation *, 16> needed;
  for (Value value : values)
    needed.insert(value.getDefiningOp());
  for (Operation *op : llvm::reverse(groups[id].members))
    if (needed.contains(op))
      for (Value operand : op->getOperands())
        needed.insert(sourceOf(operand).getDefiningOp());
  return llvm::filter_to_vector(
      groups[id].members, [&](Operation *op) { return needed.contains(op); });
}

void Grouping::copyInto(Id consumer, ArrayRef<Operation *> slice) {
  IRMapping copies;
  auto copy = [&](Operation *op) {
    Operation *twin = OpBuilder(op).clone(*op, copies);
    positions[twin] = positions.lookup(op);
    return twin;
  };
  auto copyViews = [&](Value value) {
    if (!copies.contains(sourceOf(value)))
      return;
    SmallVector<Operation *> views;
    for (; !copies.contains(value); value = views.back()->getOperand(0))
      views.push_back(value.getDefiningOp());
    for (Operation *view : llvm::reverse(views))
      freeOps.insert(copy(view));
  };
  SmallVector<Operation *> twins;
  for (Operation *op : slice) {
    llvm::for_each(op->getOperands(), copyViews);
    twins.push_back(copy(op));
    owners[twins.back()] = consumer;
  }
  Group &group = groups[consumer];
  for (Operation *op : group.members)
    for (OpOperand &use : op->getOpOperands()) {
      Value original = use.get();
      copyViews(original);
      use.set(copies.lookupOrDefault(original));
      if (isFree(original.getDefiningOp()))
        eraseIfDead(original.getDefiningOp());
    }
  group.members = inOrder(twins, group.members);
}

/// Erases a view or a member that has no use, and views that only it used.
void Grouping::eraseIfDead(Operation *op) {
  for (llvm::SetVector<Operation *> pending(llvm::from_range, ArrayRef(op));
       !pending.empty();) {
    Operation *next = pending.pop_back_val();
    if (!next->use_empty())
      continue;
    for (Value operand : next->getOperands())
      if (isFree(operand.getDefiningOp()))
        pending.insert(operand.getDefiningOp());
    if (!freeOps.erase(next)) {
      llvm::erase(groups[groupOf(next)].members, next);
      owners.erase(next);
    }
    extents.forget(next);
    next->erase();
  }
}

void Grouping::recomputeMasksAround(Id product) {
  constexpr size_t mostOps = 16;
  // It reads no memory, and compares.
  auto isMask = [&](ArrayRef<Operation *> slice) {
    auto isMadeHere = [&](Value operand) {
      Operation *source = sourceOf(operand).getDefiningOp();
      return isFree(source) || llvm::is_contained(slice, source);
    };
    return slice.size() <= mostOps &&
           llvm::all_of(slice,
                        [&](Operation *op) {
                          return isa<MapOp>(op) &&
                                 llvm::all_of(op->getOperands(), isMadeHere);
                        }) &&
           llvm::any_of(slice, [](Operation *op) {
             return !op->getRegion(0).getOps<arith::CmpIOp>().empty();
           });
  };
  SmallVector<Id> consumers = graph.successors(product);
  llvm::erase_if(consumers, [&](Id id) { return !groups[id].reduces; });
  consumers.push_back(product);
  for (Id consumer : consumers)
    for (Value mask : llvm::to_vector(costOf(consumer).reads.keys())) {
      if (!contains(mask.getDefiningOp()))
        continue;
      Id producer = groupOf(mask.getDefiningOp());
      SmallVector<Operation *> slice = sliceOf(mask, /*passesOutputs=*/true);
      if (!groups[producer].fusable || !isMask(slice) ||
          vetoes(slice, groups[consumer].members) ||
          llvm::errorToBool(price(inOrder(slice, groups[consumer].members),
                                  groups[consumer].outputs)
                                .takeError()))
        continue;
      copyInto(consumer, slice);
      groups[consumer].cost.reset();
      dropUnused(producer, slice);
      // Other values that it read may have gone with the mask.
      break;
    }
}

/// The group stays in the graph even if empty, for the order it implies.
void Grouping::dropUnused(Id id, ArrayRef<Operation *> slice) {
  for (Operation *op : llvm::reverse(slice))
    eraseIfDead(op);
  Group &group = groups[id];
  group.outputs = outputsOf(id);
  group.fusable = !group.members.empty();
  group.cost.reset();
}

bool Grouping::recompute(Value output) {
  // A trifle is not worth longer kernels, nor the time to plan them.
  return recompute(output, sliceOf(output), /*leastShare=*/1.0 / 64);
}

bool Grouping::recompute(Value output, ArrayRef<Operation *> slice,
                         double leastShare) {
  constexpr size_t maxConsumers = 8;
  Id producer = groupOf(output.getDefiningOp());
  llvm::SmallSetVector<Id, 4> consumers;
  if (anyUser(output, [&](Operation *user) {
        auto owner = owners.find(user);
        if (owner == owners.end() || !groups[owner->second].fusable)
          return true;
        if (owner->second != producer)
          consumers.insert(owner->second);
        return consumers.size() > maxConsumers;
      }))
    return false;
  if (slice.empty())
    return false;

  // The producer stores, in its place, what the slice takes from the rest.
  llvm::SmallSetVector<Value, 4> kept(llvm::from_range,
                                      groups[producer].outputs);
  kept.remove(output);
  for (Operation *op : slice)
    for (Value operand : op->getOperands()) {
      Operation *source = sourceOf(operand).getDefiningOp();
      if (llvm::is_contained(groups[producer].members, source) &&
          !llvm::is_contained(slice, source))
        kept.insert(sourceOf(operand));
    }

  double before = costOf(producer).nanoseconds();
  double gain = costOf(producer).portableNanoseconds();
  double bytes = bytesOf(output, extents);
  for (Id consumer : consumers) {
    before += costOf(consumer).nanoseconds();
    gain += costOf(consumer).portableNanoseconds();
    bytes += costOf(consumer).reads.lookup(output);
  }
  // Unless a launch goes, only the value's own traffic can.
  if (!kept.empty() && nanosecondsToMove(bytes) < leastShare * before)
    return false;

  auto charge = [&](ArrayRef<Operation *> members, ArrayRef<Value> outputs) {
    std::optional<Cost> cost =
        llvm::expectedToOptional(price(members, outputs));
    gain -= cost ? cost->portableNanoseconds() : INFINITY;
  };
  // A plan depends on the order of the outputs, which is that of their ops.
  SmallVector<Value> stored;
  for (Operation *op : groups[producer].members)
    llvm::copy_if(op->getResults(), std::back_inserter(stored),
                  [&](Value result) { return kept.contains(result); });
  // It depends on members that nothing needs too, and those will go.
  if (!stored.empty())
    charge(membersBehind(stored, producer), stored);
  for (Id consumer : consumers) {
    if (vetoes(slice, groups[consumer].members))
      return false;
    charge(inOrder(slice, groups[consumer].members), groups[consumer].outputs);
  }
  if (gain <= 0)
    return false;

  for (Id consumer : consumers) {
    copyInto(consumer, slice);
    groups[consumer].cost.reset();
  }
  dropUnused(producer, slice);
  return true;
}

} // namespace mlir::fuse
