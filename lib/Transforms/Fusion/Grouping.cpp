// Builds the graph of a stretch of code, merges its nodes, and writes traces.

#include "Transforms/Fusion/Grouping.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::fuse {

/// Each merge plans the whole group again, so this also bounds fusion's time.
constexpr size_t maxMembers = 192;

//===- The graph ----------------------------------------------------------===//

void Grouping::dissolveTraces(SmallVector<Operation *> &ops,
                              DenseMap<Operation *, unsigned> &traceNumbers) {
  for (auto [number, op] : llvm::enumerate(std::exchange(ops, {}))) {
    auto trace = dyn_cast<TraceOp>(op);
    if (!trace) {
      ops.push_back(op);
      continue;
    }
    Operation *yield = trace.getBody()->getTerminator();
    for (Operation &inner :
         llvm::make_early_inc_range(trace.getBody()->without_terminator())) {
      inner.moveBefore(trace);
      ops.push_back(&inner);
      traceNumbers[&inner] = number;
    }
    trace.replaceAllUsesWith(yield->getOperands());
    extents.forget(trace);
    trace.erase();
  }
}

Grouping::Grouping(ArrayRef<Operation *> stretch, Block::iterator end,
                   Extents &extents, const FusionVeto &veto)
    : block(stretch.front()->getBlock()), end(end), extents(extents),
      veto(veto) {
  SmallVector<Operation *> ops(stretch);
  DenseMap<Operation *, unsigned> traceNumbers;
  dissolveTraces(ops, traceNumbers);
  for (Operation *&op : llvm::reverse(ops))
    if (isPrimitive(op) && op->use_empty()) {
      extents.forget(op);
      traceNumbers.erase(op);
      std::exchange(op, nullptr)->erase();
    }
  llvm::erase(ops, nullptr);
  for (auto [position, op] : llvm::enumerate(ops))
    positions[op] = position;

  DenseMap<unsigned, Operation *> firstOfTrace;
  for (Operation *op : ops) {
    auto trace = traceNumbers.find(op);
    Operation *node = op;
    if (costsNothing(op)) {
      // Users that cannot repeat it get a copy, which is stored.
      auto needsMemory = [&](OpOperand &use) {
        return !isPrimitive(use.getOwner()) ||
               !positions.contains(use.getOwner());
      };
      freeOps.insert(op);
      if (llvm::none_of(op->getUses(), needsMemory))
        continue;
      node = OpBuilder(op).clone(*op);
      positions[node] = positions.lookup(op);
      op->getResult(0).replaceUsesWithIf(node->getResult(0), needsMemory);
    }
    std::optional<Id> with;
    if (trace != traceNumbers.end())
      if (auto [first, isNew] = firstOfTrace.try_emplace(trace->second, node);
          !isNew)
        with = groupOf(first->second);
    addNode(node, with);
  }
  for (Operation *op : llvm::reverse(ops))
    if (isFree(op) && op->use_empty()) {
      extents.forget(op);
      freeOps.erase(op);
      op->erase();
    }
  for (auto [id, group] : llvm::enumerate(groups))
    if (group.fusable)
      group.outputs = outputsOf(id);
}

void Grouping::addNode(Operation *op, std::optional<Id> with) {
  Id id = with ? *with : graph.addNode();
  Group &group = with ? groups[id] : groups.emplace_back();
  group.members.push_back(op);
  group.fusable = isPrimitive(op);
  group.reduces |= isa<ReduceOp>(op);
  owners[op] = id;

  SmallVector<Value> pending;
  op->walk([&](Operation *inner) {
    llvm::append_range(pending, inner->getOperands());
  });
  while (!pending.empty()) {
    Operation *source = pending.pop_back_val().getDefiningOp();
    if (isFree(source))
      llvm::append_range(pending, source->getOperands());
    else if (auto owner = owners.find(source);
             owner != owners.end() && owner->second != id)
      graph.addEdge(owner->second, id);
  }
}

SmallVector<Operation *> Grouping::representatives() const {
  SmallVector<Operation *> list;
  for (Id id : graph.sort([&](Id id) { return graph.rankOf(id); }))
    if (groups[id].fusable)
      list.push_back(groups[id].members.back());
  return list;
}

Value Grouping::sourceOf(Value value) const {
  for (Operation *op = value.getDefiningOp();
       isFree(op) && isa<ViewOp, ReshapeOp>(op); op = value.getDefiningOp())
    value = op->getOperand(0);
  return value;
}

bool Grouping::anyUser(Value value,
                       function_ref<bool(Operation *)> visit) const {
  for (SmallVector<Value> pending = {value}; !pending.empty();)
    for (Operation *user : pending.pop_back_val().getUsers()) {
      if (isFree(user))
        pending.push_back(user->getResult(0));
      else if (visit(user))
        return true;
    }
  return false;
}

bool Grouping::isUsedOutside(Value value, ArrayRef<Id> inside) const {
  return anyUser(value, [&](Operation *user) {
    auto owner = owners.find(user);
    return owner == owners.end() || !llvm::is_contained(inside, owner->second);
  });
}

SmallVector<Value> Grouping::outputsOf(Id id) const {
  SmallVector<Value> outputs;
  for (Operation *op : groups[id].members)
    for (Value result : op->getResults())
      if (isUsedOutside(result, id))
        outputs.push_back(result);
  return outputs;
}

//===- Merging ------------------------------------------------------------===//

SmallVector<Operation *> Grouping::inOrder(ArrayRef<Operation *> a,
                                           ArrayRef<Operation *> b) const {
  SmallVector<Operation *> merged;
  std::ranges::merge(
      a, b, std::back_inserter(merged), {},
      [&](Operation *op) { return positions.at(op); },
      [&](Operation *op) { return positions.at(op); });
  return merged;
}

bool Grouping::vetoes(ArrayRef<Operation *> a, ArrayRef<Operation *> b) const {
  return veto && llvm::any_of(a, [&](Operation *x) {
           return llvm::any_of(b, [&](Operation *y) {
             return positions.at(x) < positions.at(y) ? veto(x, y) : veto(y, x);
           });
         });
}

llvm::Expected<Cost> Grouping::price(ArrayRef<Operation *> members,
                                     ArrayRef<Value> outputs) {
  if (members.size() > maxMembers)
    return llvm::createStringError("the kernel would be too long");
  llvm::Expected<TracePlan> plan = planTrace(
      {members, outputs, [&](Operation *op) { return isFree(op); }}, extents);
  if (!plan)
    return plan.takeError();
  Cost cost = estimateCost(*plan, outputs, extents);
  if (cost.excess && members.size() > 1)
    return llvm::createStringError(cost.excess);
  return cost;
}

const Cost &Grouping::costOf(Id id) {
  Group &group = groups[id];
  // Only a trace written by hand can have no plan; outlining will say why.
  if (!group.cost) {
    group.cost = llvm::expectedToOptional(price(group.members, group.outputs))
                     .value_or(Cost());
    group.version = ++versions;
  }
  return *group.cost;
}

/// The tensors that the two groups read and that neither makes.
size_t Grouping::countInputs(Id a, Id b) {
  auto isInput = [&](Value tensor) {
    auto owner = owners.find(tensor.getDefiningOp());
    return owner == owners.end() || (owner->second != a && owner->second != b);
  };
  const auto &first = costOf(a).reads, &second = costOf(b).reads;
  return llvm::count_if(first.keys(), isInput) +
         llvm::count_if(second.keys(), [&](Value tensor) {
           return !first.contains(tensor) && isInput(tensor);
         });
}

llvm::Expected<Grouping::Group> Grouping::tryMerged(Id a, Id b) {
  const Group &first = groups[a], &second = groups[b];
  if (!first.fusable || !second.fusable)
    return llvm::createStringError("it is not a fuse op");
  if (first.members.size() + second.members.size() > maxMembers)
    return llvm::createStringError("the kernel would be too long");
  if (const char *obstacle = graph.obstacle(a, b))
    return llvm::createStringError(obstacle);
  if (vetoes(first.members, second.members))
    return llvm::createStringError("the host compiler vetoed it");

  double apart = costOf(a).nanoseconds() + costOf(b).nanoseconds();
  std::pair<unsigned, unsigned> key =
      std::minmax(first.version, second.version);
  if (auto known = refusals.find(key); known != refusals.end())
    return llvm::createStringError(known->second);
  auto refuse = [&](std::string why) {
    return llvm::createStringError(refusals[key] = std::move(why));
  };

  Group merged{inOrder(first.members, second.members),
               {},
               true,
               first.reduces || second.reduces};
  // Merging makes no new output.
  auto position = [&](Value output) {
    return positions.at(output.getDefiningOp());
  };
  std::ranges::merge(first.outputs, second.outputs,
                     std::back_inserter(merged.outputs), {}, position,
                     position);
  llvm::erase_if(merged.outputs,
                 [&](Value output) { return !isUsedOutside(output, {a, b}); });
  if (const char *excess =
          findEvidentExcess(countInputs(a, b) + merged.outputs.size()))
    return refuse(excess);
  llvm::Expected<Cost> cost = price(merged.members, merged.outputs);
  if (!cost)
    return refuse(llvm::toString(cost.takeError()));
  if (cost->nanoseconds() > apart)
    return refuse("recomputing the value would take longer than storing it");
  merged.version = ++versions;
  merged.cost = std::move(*cost);
  return merged;
}

bool Grouping::merge(Id a, Id b) {
  std::optional<Group> merged;
  if (a == b || !(merged = llvm::expectedToOptional(tryMerged(a, b))))
    return false;
  Id kept = graph.merge(a, b), gone = kept == a ? b : a;
  for (Operation *op : std::exchange(groups[gone], {}).members)
    owners[op] = kept;
  groups[kept] = std::move(*merged);
  return true;
}

std::string Grouping::objection(Id a, Id b) {
  return llvm::toString(tryMerged(a, b).takeError());
}

//===- Recomputing --------------------------------------------------------===//

/// The members that compute `output` from memory and from reductions.
SmallVector<Operation *> Grouping::sliceOf(Value output) const {
  const Group &group = groups[groupOf(output.getDefiningOp())];
  SmallPtrSet<Operation *, 16> needed = {output.getDefiningOp()};
  SmallVector<Operation *> slice;
  for (Operation *op : llvm::reverse(group.members)) {
    if (!needed.contains(op) || isa<ReduceOp>(op))
      continue;
    slice.push_back(op);
    for (Value operand : op->getOperands())
      if (!llvm::is_contained(group.outputs, sourceOf(operand)))
        needed.insert(sourceOf(operand).getDefiningOp());
  }
  std::ranges::reverse(slice);
  return slice;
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

bool Grouping::recompute(Value output) {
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
  SmallVector<Operation *> slice = sliceOf(output);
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
  double bytes = bytesOf(output, extents);
  for (Id consumer : consumers) {
    before += costOf(consumer).nanoseconds();
    bytes += costOf(consumer).reads.lookup(output);
  }
  // Unless a launch goes, only the value's own traffic can. A trifle is not
  // worth longer kernels, nor the time to plan them.
  constexpr double leastShare = 1.0 / 64;
  if (!kept.empty() && nanosecondsToMove(bytes) < leastShare * before)
    return false;

  double gain = before;
  auto charge = [&](ArrayRef<Operation *> members, ArrayRef<Value> outputs) {
    std::optional<Cost> cost =
        llvm::expectedToOptional(price(members, outputs));
    gain -= cost ? cost->nanoseconds() : INFINITY;
  };
  if (!kept.empty())
    charge(groups[producer].members, kept.getArrayRef());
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
  // The producer stays in the graph even if empty, for the order it implies.
  Group &group = groups[producer];
  for (Operation *op : llvm::reverse(slice))
    eraseIfDead(op);
  group.outputs = outputsOf(producer);
  group.fusable = !group.members.empty();
  group.cost.reset();
  return true;
}

//===- Writing traces -----------------------------------------------------===//

void Grouping::buildTrace(const Group &group) {
  OpBuilder builder(block, end);
  Location loc = builder.getFusedLoc(
      llvm::map_to_vector(group.members, std::mem_fn(&Operation::getLoc)));
  auto trace =
      TraceOp::create(builder, loc, ValueRange(group.outputs).getTypes());
  Block *body = builder.createBlock(&trace.getRegion());
  IRMapping copies;
  for (Operation *op : group.members) {
    for (OpOperand &use : op->getOpOperands()) {
      SmallVector<Operation *> chain;
      for (Value value = use.get();
           isFree(value.getDefiningOp()) && !copies.contains(value);) {
        chain.push_back(value.getDefiningOp());
        if (!isa<ViewOp, ReshapeOp>(chain.back()))
          break;
        value = chain.back()->getOperand(0);
      }
      for (Operation *free : llvm::reverse(chain))
        builder.clone(*free, copies);
      use.set(copies.lookupOrDefault(use.get()));
    }
    op->moveBefore(body, body->end());
  }
  YieldOp::create(builder, loc, group.outputs);
  for (auto [inner, outer] : llvm::zip(group.outputs, trace.getResults()))
    Value(inner).replaceUsesWithIf(outer, [&](OpOperand &use) {
      return use.getOwner()->getBlock() != body;
    });
}

void Grouping::apply(bool wrapReductions) {
  auto lastPosition = [&](Id id) {
    return groups[id].members.empty() ? 0
                                      : positions.at(groups[id].members.back());
  };
  for (Id id : graph.sort(lastPosition)) {
    const Group &group = groups[id];
    if (group.members.empty())
      continue;
    Operation *first = group.members.front();
    bool bare = !wrapReductions && group.reduces && group.members.size() == 1 &&
                llvm::none_of(first->getOperands(), [&](Value operand) {
                  return isFree(operand.getDefiningOp());
                });
    if (group.fusable && !bare)
      buildTrace(group);
    else
      first->moveBefore(block, end);
  }
  // Every trace now has copies of its own.
  for (Operation *op : freeOps)
    op->dropAllReferences();
  for (Operation *op : std::exchange(freeOps, {})) {
    extents.forget(op);
    op->erase();
  }
}

} // namespace mlir::fuse
