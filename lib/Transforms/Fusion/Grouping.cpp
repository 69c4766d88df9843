// Builds the graph of a segment, and merges its nodes.

#include "Transforms/Fusion/Grouping.h"

namespace mlir::fuse {

/// Each merge plans the whole group again, so this also bounds fusion's time.
constexpr size_t maxMembers = 192;
constexpr StringLiteral repeatsWork = "it would compute a value again";

//===- The graph ----------------------------------------------------------===//

void dissolve(TraceOp trace, Extents &extents) {
  Block *body = trace.getBody();
  Operation *yield = body->getTerminator();
  trace->getBlock()->getOperations().splice(
      trace->getIterator(), body->getOperations(), body->begin(),
      yield->getIterator());
  trace.replaceAllUsesWith(yield->getOperands());
  extents.forget(trace);
  trace.erase();
}

void Grouping::dissolveTraces(SmallVector<Operation *> &ops,
                              DenseMap<Operation *, unsigned> &traceNumbers) {
  for (auto [number, op] : llvm::enumerate(std::exchange(ops, {}))) {
    auto trace = dyn_cast<TraceOp>(op);
    if (!trace) {
      ops.push_back(op);
      continue;
    }
    for (Operation &inner : trace.getBody()->without_terminator()) {
      ops.push_back(&inner);
      traceNumbers[&inner] = number;
    }
    dissolve(trace, extents);
  }
}

/// The views and reshapes among `ops` at which a chain of them is cut, because
/// the position would outgrow its budget. Their results go through memory.
static DenseSet<Operation *>
findStoredViews(ArrayRef<Operation *> ops,
                const DenseMap<Operation *, unsigned> &positions,
                Extents &extents) {
  DenseSet<Operation *> stored;
  auto isComposed = [&](Operation *op) {
    return isView(op) && positions.contains(op) && !stored.contains(op);
  };
  auto follow = [&](Operation *last) {
    if (!isComposed(last->getOperand(0).getDefiningOp()))
      return;
    Indices position;
    for (auto [axis, extent] :
         llvm::enumerate(extents.shapeOf(last->getResult(0))))
      position.push_back(extents.getSpace().axis(axis, extent));
    for (Operation *op = last; op == last || isComposed(op);
         op = op->getOperand(0).getDefiningOp()) {
      position = sourcePosition(op, position, extents);
      if (op != last && exceedsIndexBudget(position)) {
        stored.insert(op);
        return;
      }
    }
  };
  // Like a plan, this goes from each use back towards memory.
  for (Operation *op : llvm::reverse(ops))
    if (stored.contains(op) ||
        (isComposed(op) && !llvm::all_of(op->getUsers(), isComposed)))
      follow(op);
  return stored;
}

Grouping::Grouping(ArrayRef<Operation *> segment, Block::iterator end,
                   Extents &extents, const FusionVeto &veto)
    : block(segment.front()->getBlock()), end(end), extents(extents),
      veto(veto) {
  SmallVector<Operation *> ops(segment);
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

  DenseSet<Operation *> stored = findStoredViews(ops, positions, extents);
  DenseMap<unsigned, Operation *> firstOfTrace;
  for (Operation *op : ops) {
    auto trace = traceNumbers.find(op);
    Operation *node = op;
    if (costsNothing(op) && !stored.contains(op)) {
      // Users that cannot repeat it get a copy, which is stored.
      auto needsMemory = [&](OpOperand &use) {
        auto put = dyn_cast<PutOp>(use.getOwner());
        return !isPrimitive(use.getOwner()) ||
               (put && use == put.getBaseMutable()) ||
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
  group.reduces |= isa<ReduceOp>(op) || isRowPrimitive(op);
  owners[op] = id;
  for (Id producer : producersOf(op))
    if (producer != id)
      graph.addEdge(producer, id);
}

SmallVector<Grouping::Id> Grouping::producersOf(Operation *op) const {
  SmallVector<Id> producers;
  SmallVector<Value> pending;
  op->walk([&](Operation *inner) {
    llvm::append_range(pending, inner->getOperands());
  });
  while (!pending.empty()) {
    Operation *source = pending.pop_back_val().getDefiningOp();
    if (isFree(source))
      llvm::append_range(pending, source->getOperands());
    else if (auto owner = owners.find(source); owner != owners.end())
      producers.push_back(owner->second);
  }
  return producers;
}

SmallVector<Grouping::Id> Grouping::fusableGroups() const {
  return llvm::filter_to_vector<12>(
      graph.sort([&](Id id) { return graph.rankOf(id); }),
      [&](Id id) { return groups[id].fusable; });
}

SmallVector<Operation *> Grouping::representatives() const {
  return llvm::map_to_vector(fusableGroups(),
                             [&](Id id) { return groups[id].members.back(); });
}

Value Grouping::sourceOf(Value value) const {
  for (Operation *op = value.getDefiningOp(); isFree(op) && isView(op);
       op = value.getDefiningOp())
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
                                     ArrayRef<Value> outputs, bool mayNest) {
  if (members.size() > maxMembers)
    return llvm::createStringError("the kernel would be too long");
  llvm::Expected<TracePlan> plan = planTrace(
      {members, outputs, [&](Operation *op) { return isFree(op); }, mayNest},
      extents);
  if (!plan)
    return plan.takeError();
  Cost cost = estimateCost(*plan, outputs, extents);
  if (!cost.excess.empty() && members.size() > 1)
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

  double apart =
      costOf(a).portableNanoseconds() + costOf(b).portableNanoseconds();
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
  llvm::Expected<Cost> cost =
      price(merged.members, merged.outputs,
            allowsNests || costOf(a).isNest || costOf(b).isNest);
  if (!cost)
    return refuse(llvm::toString(cost.takeError()));
  if (!allowsRepeats &&
      cost->instructions > costOf(a).instructions + costOf(b).instructions)
    return refuse(repeatsWork.str());
  if (cost->portableNanoseconds() > apart)
    return refuse("recomputing the value would take longer than storing it");
  if (cost->nanoseconds() > costOf(a).nanoseconds() + costOf(b).nanoseconds())
    return refuse("the matrix product would be left with too few workgroups");
  merged.version = ++versions;
  merged.cost = std::move(*cost);
  return merged;
}

bool Grouping::merge(Id a, Id b) {
  std::optional<Group> merged;
  if (a == b || !(merged = llvm::expectedToOptional(tryMerged(a, b))))
    return false;
  join(a, b, std::move(*merged));
  return true;
}

Grouping::Id Grouping::join(Id a, Id b, Group merged) {
  Id kept = graph.merge(a, b), gone = kept == a ? b : a;
  for (Operation *op : std::exchange(groups[gone], {}).members)
    owners[op] = kept;
  groups[kept] = std::move(merged);
  return kept;
}

void Grouping::allowRepeats(bool allows) {
  allowsRepeats = allows;
  for (auto &refusal : llvm::make_early_inc_range(refusals))
    if (refusal.second == repeatsWork)
      refusals.erase(refusal.first);
}

void Grouping::allowNests() {
  if (!std::exchange(allowsNests, true))
    refusals.clear();
}

bool Grouping::moveToProducer(ArrayRef<Operation *> ops, Id producer) {
  Id consumer = groupOf(ops.front());
  Group &from = groups[consumer], &to = groups[producer];
  auto isMoved = [&](Operation *op) { return llvm::is_contained(ops, op); };
  if (ops.size() == from.members.size() || vetoes(ops, to.members))
    return false;
  double before = costOf(producer).portableNanoseconds() +
                  costOf(consumer).portableNanoseconds();

  Group oldFrom = from, oldTo = to;
  auto reassign = [&](Id owner) {
    for (Operation *op : ops)
      owners[op] = owner;
  };
  reassign(producer);
  llvm::erase_if(from.members, isMoved);
  to.members = inOrder(to.members, ops);
  // The graph gets no new edge, which might close a cycle.
  SmallVector<Id> available = graph.predecessors(producer);
  available.push_back(producer);
  bool fits = llvm::all_of(ops, [&](Operation *op) {
    return llvm::all_of(producersOf(op), [&](Id id) {
      return llvm::is_contained(available, id);
    });
  });
  double after = 0;
  for (Id id : {producer, consumer}) {
    Group &group = groups[id];
    group.outputs = outputsOf(id);
    group.version = ++versions;
    fits = fits && !group.outputs.empty() &&
           (group.cost =
                llvm::expectedToOptional(price(group.members, group.outputs)));
    after += fits ? group.cost->portableNanoseconds() : INFINITY;
  }
  // Between two kernels that are bound by arithmetic, it is a tie.
  constexpr double roundingError = 1e-9;
  if (after <= before * (1 + roundingError))
    return true;
  reassign(consumer);
  from = std::move(oldFrom);
  to = std::move(oldTo);
  return false;
}

std::string Grouping::objection(Id a, Id b) {
  return llvm::toString(tryMerged(a, b).takeError());
}

} // namespace mlir::fuse
