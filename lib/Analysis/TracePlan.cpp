// Asks for each output at its place, and follows the request back through the
// primitives to memory. Views change the position, and leave no step.

#include "Analysis/TracePlan.h"

#include "Analysis/Products.h"
#include "llvm/ADT/SmallPtrSet.h"

namespace mlir::fuse {

static llvm::hash_code hash_value(Index index) {
  return llvm::hash_value(index.getPolynomial());
}

/// Visits the axes that `indices` name, and the steps behind their subscripts.
static void walkVariables(const TracePlan &plan, ArrayRef<Index> indices,
                          function_ref<void(unsigned)> visitAxis,
                          function_ref<void(unsigned)> visitStep) {
  for (Index index : indices)
    index.walk([&](const Atom &atom) {
      if (atom.kind == Atom::Kind::Axis && atom.number >= maxAxes)
        visitStep(plan.subscripts[atom.number - maxAxes]);
      else if (atom.kind == Atom::Kind::Axis)
        visitAxis(atom.number);
    });
}

static void walkSources(const TracePlan &plan, const Step &step,
                        function_ref<void(unsigned)> visitAxis,
                        function_ref<void(unsigned)> visitStep) {
  for (StepResult operand : step.operands)
    visitStep(operand.step);
  if (step.kind != Step::Kind::Subscript)
    for (ArrayRef<Index> indices : {step.indices, step.guard})
      walkVariables(plan, indices, visitAxis, visitStep);
}

void TracePlan::forEachSource(const Step &step,
                              function_ref<void(unsigned)> visit) const {
  walkSources(*this, step, [](unsigned) {}, visit);
}

double TracePlan::countPoints(AxisSet axes, Extents &extents) const {
  double count = 1;
  for (Index extent : domain.extents(axes))
    count *= static_cast<double>(extents.estimate(extent));
  return count;
}

namespace {

/// Stencils ask for exponentially many positions; this ends the search.
constexpr size_t maxSteps = 2048;
/// Gathers that each wait for the one before. LLVM's time is quadratic in them.
constexpr unsigned maxGatherDepth = 12;

class Planner {
public:
  Planner(const Candidate &candidate, Extents &extents, IterationSpace domain)
      : candidate(candidate), extents(extents), space(extents.getSpace()),
        members(llvm::from_range, candidate.members) {
    plan.domain = std::move(domain);
    plan.steps.reserve(2 * members.size());
    known.reserve(2 * members.size());
  }

  llvm::Expected<TracePlan> run();

private:
  /// Lists of indices are interned, so their addresses identify them.
  using List = ArrayRef<Index>;

  List intern(ArrayRef<Index> indices);
  List positionIn(Value tensor, Indices position);
  StepResult request(Value tensor, List position, List guard);
  StepResult derive(Value tensor, Operation *op, List position, List guard);
  StepResult deriveReduction(ReduceOp reduce, List position, List guard);
  StepResult deriveRow(PrimitiveOpInterface op, List position, List guard);
  StepResult deriveConcat(ConcatOp concat, List position, List guard);
  StepResult deriveUpdate(UpdateSliceOp update, List position, List guard);
  StepResult deriveGather(GatherOp gather, List position, List guard);
  StepResult derivePut(PutOp put, const IndexingMap &place);
  /// Adds the variable that stands for the element of `indices` at `position`.
  Index addSubscript(Operation *op, Value indices, Index extent, List position,
                     List guard);
  StepResult choose(ArrayRef<Index> conditions, Value tensor, Indices position,
                    List guard, function_ref<StepResult()> otherwise);
  StepResult add(Step step);
  StepResult refuse(const char *why) {
    reason = reason ? reason : why;
    return {};
  }

  const Candidate &candidate;
  Extents &extents;
  IndexSpace &space;
  SmallPtrSet<Operation *, 32> members;
  TracePlan plan;
  DenseSet<List> lists;
  /// Where a position of a view or a reshape lies in its source.
  DenseMap<std::pair<Operation *, const Index *>, List> sources;
  /// The steps of an op, or of a tensor in memory, at a position: by guard.
  using Variants = SmallVector<std::pair<const Index *, StepResult>, 1>;
  DenseMap<std::pair<const void *, const Index *>, Variants> known;
  /// For each step, the longest chain of gathers that leads to it.
  SmallVector<unsigned> gatherDepths;
  /// The tensors that puts change.
  DenseSet<Value> destinations;
  const char *reason = nullptr;
};

Planner::List Planner::intern(ArrayRef<Index> indices) {
  if (indices.empty())
    return {};
  auto found = lists.find(indices);
  return found != lists.end() ? *found
                              : *lists.insert(indices.copy(plan.storage)).first;
}

Planner::List Planner::positionIn(Value tensor, Indices position) {
  // A lone op must have a plan. Grouping has cut the views before it short.
  if (members.size() > 1 && exceedsIndexBudget(position))
    refuse("the indices would take too long to compute");
  for (auto [index, extent] : llvm::zip(position, extents.shapeOf(tensor))) {
    plan.bounds.insert(extent);
    if (extent.is(1))
      index = space.constant(0);
  }
  return intern(position);
}

StepResult Planner::add(Step step) {
  if (reason || (plan.steps.size() >= maxSteps && members.size() > 1))
    return refuse("the kernel would be too long");
  unsigned depth = 0;
  auto inherit = [&](unsigned number) {
    depth = std::max(depth, gatherDepths[number]);
    step.varies |= plan.steps[number].varies;
    step.needsAllRows |= plan.steps[number].needsAllRows;
  };
  walkSources(
      plan, step, [&](unsigned axis) { step.varies |= axisBit(axis); },
      inherit);
  if (step.over && step.needsAllRows)
    return refuse("a reduction needs one that ends only after all rows");
  if (step.kind == Step::Kind::Subscript && ++depth > maxGatherDepth)
    return refuse("too many gathers would wait for one another");
  gatherDepths.push_back(depth);
  step.varies &= ~step.over;
  step.needsAllRows |= !plan.domain.isNested && step.over & plan.domain.rows();
  plan.steps.push_back(std::move(step));
  return {static_cast<unsigned>(plan.steps.size() - 1)};
}

StepResult Planner::request(Value tensor, List position, List guard) {
  auto insideOp = [&](Value value) {
    Operation *op = value.getDefiningOp();
    return op && (members.contains(op) || candidate.isFree(op)) ? op : nullptr;
  };
  Operation *op = insideOp(tensor);
  for (; !reason && isView(op); op = insideOp(tensor)) {
    auto [source, isNew] = sources.try_emplace({op, position.data()});
    if (isNew) {
      if (isa<ReshapeOp>(op))
        plan.bounds.insert(extents.countOf(tensor));
      source->second =
          positionIn(op->getOperand(0), sourcePosition(op, position, extents));
    }
    tensor = op->getOperand(0);
    position = source->second;
  }
  if (reason)
    return {};

  // One step gives all results of an op, and one without a guard serves any.
  const void *owner = op ? op : tensor.getAsOpaquePointer();
  std::optional<StepResult> first;
  if (auto found = known.find({owner, position.data()}); found != known.end())
    for (auto [itsGuard, result] : found->second)
      if (!itsGuard || (itsGuard == guard.data() && !first))
        first = result;
  if (!first) {
    first = derive(tensor, op, position, guard);
    known[{owner, position.data()}].emplace_back(guard.data(), *first);
  }
  if (op)
    first->number += cast<OpResult>(tensor).getResultNumber();
  return *first;
}

StepResult Planner::derive(Value tensor, Operation *op, List position,
                           List guard) {
  // A lone put must have a plan, and then changes a copy.
  if (isa_and_present<PutOp>(op) ||
      (destinations.contains(tensor) && members.size() > 1))
    return refuse("a tensor is read while a scatter changes it");
  if (!op)
    return add({Step::Kind::Read, nullptr, tensor, position, guard});
  if (auto iota = dyn_cast<IotaOp>(op))
    return add(
        {Step::Kind::Position, op, tensor, position.slice(iota.getAxis(), 1)});
  if (isa<FullOp>(op))
    return add({Step::Kind::Compute, op});
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return deriveReduction(reduce, position, guard);
  if (isRowPrimitive(op))
    return deriveRow(cast<PrimitiveOpInterface>(op), position, guard);
  if (auto concat = dyn_cast<ConcatOp>(op))
    return deriveConcat(concat, position, guard);
  if (auto update = dyn_cast<UpdateSliceOp>(op))
    return deriveUpdate(update, position, guard);
  if (auto gather = dyn_cast<GatherOp>(op))
    return deriveGather(gather, position, guard);

  Step step{Step::Kind::Compute, op, {}, {}, guard};
  for (Value input : op->getOperands())
    step.operands.push_back(request(input, position, guard));
  return add(std::move(step));
}

StepResult Planner::deriveReduction(ReduceOp reduce, List position,
                                    List guard) {
  Step step{Step::Kind::Reduce, reduce};
  Indices inputPosition(position);
  if (auto place = plan.domain.reductions.find(reduce);
      place != plan.domain.reductions.end()) {
    step.over = place->second.over;
    auto [kept, reduced] = splitByAxes(reduce, place->second.position);
    // In a nest it can be computed for any row, if that is sure to exist.
    AxisSet asked = 0;
    walkVariables(
        plan, position, [&](unsigned axis) { asked |= axisBit(axis); },
        [&](unsigned source) { asked |= plan.steps[source].varies; });
    if (positionIn(reduce.getResult(0), kept) != position &&
        (!plan.domain.isNested || !guard.empty() || asked & step.over))
      return refuse("a reduction's result is needed outside its own row");
    if (!guard.empty())
      return request(reduce.getResult(0), position, {});
    for (auto [axis, index] : llvm::zip(reduce.getAxes(), reduced))
      inputPosition.insert(inputPosition.begin() + axis, index);
  } else {
    for (int64_t axis : reduce.getAxes())
      inputPosition.insert(inputPosition.begin() + axis, space.constant(0));
    step.guard = guard;
  }
  for (Value input : reduce.getInputs())
    step.operands.push_back(
        request(input, positionIn(input, inputPosition), guard));
  for (Value init : reduce.getInits())
    step.operands.push_back(request(init, position, guard));
  return add(std::move(step));
}

/// Each point takes its own element of a row, so the kernel must go along that
/// row as the op does.
StepResult Planner::deriveRow(PrimitiveOpInterface op, List position,
                              List guard) {
  Step step{Step::Kind::Row, op};
  int64_t axis = op.getRowAxis();
  if (Index length = extents.shapeOf(op->getResult(0))[axis]; !length.is(1)) {
    step.varies = step.along = plan.domain.inner;
    Indices row(position);
    row.erase(row.begin() + axis);
    AxisSet asked = 0;
    walkVariables(
        plan, row, [&](unsigned own) { asked |= axisBit(own); },
        [&](unsigned source) { asked |= plan.steps[source].varies; });
    if (!guard.empty() || asked & step.along ||
        plan.domain.select(step.along) != Indices{position[axis]} ||
        plan.domain.extents(step.along) != Indices{length})
      return refuse("a scan or a sort is needed in another order than its own");
  }
  for (Value input : op->getOperands())
    step.operands.push_back(request(input, position, guard));
  return add(std::move(step));
}

/// Why the scans and sorts of a plan cannot run beside its other steps, or
/// null.
const char *findRowFault(const TracePlan &plan) {
  size_t rows = 0, sorts = 0, ordered = 0, columns = 0, turns = 0;
  for (const Step &step : plan.steps) {
    rows += step.along != 0;
    sorts += step.along && isa<SortByOp>(step.op);
    turns += step.along && isa<PutOp>(step.op);
    ordered += step.over && !cast<ReduceOp>(step.op).getIdentityAttr();
    columns += step.needsAllRows;
  }
  if (rows && columns)
    return "a reduction runs across the rows of a scan or a sort";
  if (turns && rows > 1)
    return "a scatter takes its updates one by one";
  if (sorts > 1)
    return "two sorts would not fit workgroup memory";
  return sorts && ordered ? "a reduction must keep its order beside a sort"
                          : nullptr;
}

/// `tensor` where the conditions hold. `otherwise` may be null if no other
/// value can be needed.
StepResult Planner::choose(ArrayRef<Index> conditions, Value tensor,
                           Indices position, List guard,
                           function_ref<StepResult()> otherwise) {
  Indices open, narrower(guard);
  for (Index condition : conditions) {
    if (otherwise && (condition * -1 - 1).isNonNegative())
      return otherwise();
    if (condition.isNonNegative() || llvm::is_contained(guard, condition))
      continue;
    open.push_back(condition);
    narrower.push_back(condition);
  }
  StepResult taken = request(tensor, positionIn(tensor, std::move(position)),
                             intern(narrower));
  if (open.empty() || !otherwise)
    return taken;
  return add({Step::Kind::Choose,
              nullptr,
              {},
              intern(open),
              {},
              {taken, otherwise()}});
}

StepResult Planner::deriveConcat(ConcatOp concat, List position, List guard) {
  struct Piece {
    Value tensor;
    Index offset, left;
  };
  SmallVector<Piece> pieces;
  uint64_t axis = concat.getAxis();
  Index offset = position[axis];
  for (Value input : concat.getInputs()) {
    Index extent = extents.shapeOf(input)[axis];
    bool before = (offset * -1 - 1).isNonNegative();
    if (!extent.is(0) && !before && !(offset - extent).isNonNegative())
      pieces.push_back({input, offset, extent - 1 - offset});
    offset = offset - extent;
  }
  // Only a guard that never holds leads here with no piece.
  if (pieces.empty())
    pieces.push_back({concat.getOperand(0), offset, space.constant(-1)});

  std::optional<StepResult> rest;
  for (const Piece &piece : llvm::reverse(pieces)) {
    Indices own(position);
    own[axis] = piece.offset;
    auto others = [&] { return *rest; };
    rest = choose({piece.offset, piece.left}, piece.tensor, own, guard,
                  rest ? function_ref<StepResult()>(others) : nullptr);
  }
  return *rest;
}

StepResult Planner::deriveUpdate(UpdateSliceOp update, List position,
                                 List guard) {
  Indices own, conditions;
  for (auto [index, start, step, extent] :
       llvm::zip(position, extents.valuesOf(update.getOffsets()),
                 update.getSteps(), extents.shapeOf(update.getUpdate()))) {
    Index offset = index - start;
    own.push_back(offset.floorDiv(step));
    conditions.append(
        {offset, extent * step - 1 - offset, offset.mod(step) * -1});
    plan.bounds.insert_range(ArrayRef{start, start * -1, extent * step});
  }
  return choose(conditions, update.getUpdate(), own, guard,
                [&] { return request(update.getBase(), position, guard); });
}

Index Planner::addSubscript(Operation *op, Value indices, Index extent,
                            List position, List guard) {
  StepResult value = request(indices, position, guard);
  Index variable = space.atom(Atom::Kind::Axis,
                              maxAxes + plan.subscripts.size(), {}, extent);
  plan.subscripts.push_back(add({Step::Kind::Subscript,
                                 op,
                                 indices,
                                 intern(variable),
                                 guard,
                                 {value}})
                                .step);
  return variable;
}

StepResult Planner::deriveGather(GatherOp gather, List position, List guard) {
  Indices inTable;
  for (auto [indices, extent] :
       llvm::zip(gather.getIndices(), extents.shapeOf(gather.getTable())))
    inTable.push_back(addSubscript(gather, indices, extent, position, guard));
  llvm::append_range(inTable, position);
  return request(gather.getTable(), positionIn(gather.getTable(), inTable),
                 guard);
}

StepResult Planner::derivePut(PutOp put, const IndexingMap &place) {
  // Along any other axis, several threads would change one element.
  if (place.over != plan.domain.all())
    return refuse("a scatter's updates have a shape of their own");
  if (members.contains(put.getBase().getDefiningOp()))
    return refuse("a scatter's destination must be in memory");
  List position = positionIn(put.getUpdates(), place.position);
  StepResult update = request(put.getUpdates(), position, {});
  Index limit = extents.valueOf(put.getLimit());
  plan.bounds.insert(limit);
  Index index = addSubscript(put, put.getIndices(), limit, position, {});
  Step old{
      Step::Kind::Read,
      put,
      put.getBase(),
      positionIn(put.getBase(), positionInBase(put, index, position, extents)),
      {},
      {{plan.subscripts.back(), 1}}};
  if (std::optional<uint64_t> axis = put.getInOrder();
      axis && position[*axis].varies()) {
    const Atom *atom = position[*axis].getAtom();
    if (!atom || atom->kind != Atom::Kind::Axis)
      return refuse("a scatter's updates have a shape of their own");
    old.along = old.varies = axisBit(atom->number);
  }
  return add({Step::Kind::Compute, put, {}, {}, {}, {add(old), update}});
}

llvm::Expected<TracePlan> Planner::run() {
  for (Operation *op : candidate.members)
    if (auto put = dyn_cast<PutOp>(op))
      destinations.insert(put.getBase());
  if (!destinations.empty() && !plan.domain.reductions.empty())
    refuse("a scatter cannot follow a reduction in one kernel");
  for (auto [output, place] :
       llvm::zip(candidate.outputs, plan.domain.outputs)) {
    auto put = output.getDefiningOp<PutOp>();
    StepResult result =
        put && members.contains(put)
            ? derivePut(put, place)
            : request(output, positionIn(output, place.position), {});
    if (!reason && plan.steps[result.step].needsAllRows &&
        (place.over & plan.domain.rows()))
      refuse("each row needs a reduction that ends only after all rows");
    plan.results.push_back(result);
  }
  // With no reduction along them, empty inner axes would leave the rows
  // unwritten.
  if (plan.domain.inner && llvm::none_of(plan.steps, [&](const Step &step) {
        return (step.over | step.along) == plan.domain.inner;
      }))
    refuse("no result needs the reduction");
  if (const char *fault = findRowFault(plan))
    refuse(fault);
  if (reason)
    return llvm::createStringError(reason);

  llvm::Expected<std::optional<matmul::Nest>> nest =
      matmul::findNest(plan, extents);
  if (nest)
    plan.nest = std::move(*nest);
  else
    plan.untiled = llvm::toString(nest.takeError());
  if (plan.nest && !plan.nest->isSimple && !candidate.mayNest) {
    plan.nest.reset();
    plan.untiled = "the matrix product could no longer be tiled";
  }
  SmallVector<AxisSet> groups = {plan.domain.rows(), plan.domain.inner};
  if (plan.domain.isNested && plan.nest) {
    groups.assign(plan.nest->axes.begin(), plan.nest->axes.end());
  } else if (plan.domain.isNested) {
    if (!plan.untiled.empty())
      return llvm::createStringError(plan.untiled);
    plan.innerAxes = findInnerAxes(plan);
    if (!plan.innerAxes && !(plan.innerAxes = matmul::findVectorDepth(plan)))
      return llvm::createStringError(
          "the reductions neither follow one another along new axes, nor "
          "surround a matrix product that is large enough for tiles");
    groups = {plan.innerAxes, plan.domain.all() & ~plan.innerAxes};
  }
  for (AxisSet axes : groups)
    plan.bounds.insert(space.product(plan.domain.extents(axes)));
  return std::move(plan);
}

llvm::Expected<TracePlan> planIn(llvm::Expected<IterationSpace> domain,
                                 const Candidate &candidate, Extents &extents) {
  if (!domain)
    return domain.takeError();
  return Planner(candidate, extents, std::move(*domain)).run();
}

/// A plan with rows and one group of inner axes.
llvm::Expected<TracePlan> planFlat(const Candidate &candidate,
                                   ArrayRef<ReduceOp> reductions,
                                   Extents &extents) {
  auto planAround = [&](Operation *lead) {
    return planIn(findIterationSpace(candidate, lead, extents), candidate,
                  extents);
  };
  for (Operation *op : candidate.members)
    if (int64_t axis = cast<PrimitiveOpInterface>(op).getRowAxis();
        axis != kNoAxis && !extents.shapeOf(op->getResult(0))[axis].is(1))
      return planAround(op);
  ReduceOp lead = reductions.empty() ? nullptr : reductions.front();
  llvm::Expected<TracePlan> plan = planAround(lead);
  if (plan)
    return plan;
  // Rows and columns may trade roles, and only rows may feed other ops.
  const auto *other = llvm::find_if(reductions, [&](ReduceOp reduce) {
    return reduce.getAxes() != lead.getAxes();
  });
  if (other == reductions.end())
    return plan;
  llvm::consumeError(plan.takeError());
  return planAround(*other);
}

/// The axes come from the last output, or else from the largest.
llvm::Expected<TracePlan> planNested(const Candidate &candidate,
                                     Extents &extents) {
  auto planFrom = [&](Value anchor) {
    return planIn(findNestedSpace(candidate, anchor, extents), candidate,
                  extents);
  };
  Value largest = *llvm::max_element(candidate.outputs, [&](Value a, Value b) {
    return extents.estimate(extents.countOf(a)) <
           extents.estimate(extents.countOf(b));
  });
  llvm::Expected<TracePlan> plan = planFrom(candidate.outputs.back());
  if (plan || largest == candidate.outputs.back())
    return plan;
  llvm::consumeError(plan.takeError());
  return planFrom(largest);
}

} // namespace

llvm::Expected<TracePlan> planTrace(const Candidate &candidate,
                                    Extents &extents) {
  SmallVector<ReduceOp> reductions;
  for (Operation *op : candidate.members)
    if (reducesAnything(op, extents))
      reductions.push_back(cast<ReduceOp>(op));
  llvm::Expected<TracePlan> plan = planFlat(candidate, reductions, extents);
  if (plan || !candidate.mayNest || reductions.size() < 2 ||
      candidate.outputs.empty())
    return plan;
  llvm::Expected<TracePlan> nested = planNested(candidate, extents);
  // Without a product, the first reason says more.
  if (!nested && llvm::none_of(reductions, matmul::findSummedProduct))
    std::swap(plan, nested);
  llvm::consumeError(plan.takeError());
  return nested;
}

llvm::Expected<TracePlan> planTrace(TraceOp trace, Extents &extents) {
  Block *body = trace.getBody();
  SmallVector<Value> outputs(body->getTerminator()->getOperands());
  auto isFree = [&](Operation *op) {
    return op->getBlock() == body && costsNothing(op) &&
           !llvm::is_contained(outputs, op->getResult(0));
  };
  SmallVector<Operation *> members;
  for (Operation &op : body->without_terminator())
    if (!isFree(&op))
      members.push_back(&op);
  return planTrace({members, outputs, isFree}, extents);
}

} // namespace mlir::fuse
