// Writes the plan of each trace down as a loop-free kernel.

#include "Analysis/Cost.h"
#include "Transforms/Host/Destinations.h"
#include "Transforms/Kernel/FoldRewrites.h"
#include "Transforms/Kernel/Steps.h"
#include "Transforms/SafeDivision.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::fuse {
namespace {

using Predicate = arith::CmpIPredicate;

class Outliner {
public:
  Outliner(TraceOp trace, const TracePlan &plan, Extents &extents, Homes &homes)
      : trace(trace), plan(plan), homes(homes), draft(trace.getLoc(), extents),
        builder(draft.atEnd()) {}

  void run();

private:
  SmallVector<Value> emit(const Step &step);
  SmallVector<Value> emitFold(const Step &step, SmallVector<Value> operands);
  Value emitSubscript(const Step &step, Value value);
  SmallVector<Value> inlineBody(Operation *op, ValueRange arguments,
                                ArrayRef<Index> guard);
  Value capture(Value outer);
  void require(Value condition, ArrayRef<Index> guard, StringRef message);
  /// Renumbers the subscripts in `indices` as the operands `with`.
  Indices bind(ArrayRef<Index> indices, SmallVectorImpl<Value> &with);
  Value position(Index index);
  Value within(ArrayRef<Index> conditions);

  TraceOp trace;
  const TracePlan &plan;
  Homes &homes;
  Draft draft;
  OpBuilder builder;
  std::vector<SmallVector<Value>> values;
  /// What stands in the kernel for the host's tensors and scalars.
  IRMapping captured;
  DenseMap<const Index *, Value> masks;
};

/// Scalar arithmetic is repeated in the kernel: the host has only some of it.
Value Outliner::capture(Value outer) {
  if (Value inside = captured.lookupOrNull(outer))
    return inside;
  Operation *op = outer.getDefiningOp();
  if (isa<TensorType>(outer.getType())) {
    captured.map(outer, draft.addBuffer(homes.input(outer, draft)));
  } else if (op && isBodyOp(op)) {
    for (Value operand : op->getOperands())
      capture(operand);
    builder.clone(*op, captured);
  } else {
    captured.map(outer, draft.addScalar(outer));
  }
  return captured.lookup(outer);
}

Indices Outliner::bind(ArrayRef<Index> indices, SmallVectorImpl<Value> &with) {
  Substitution substitution;
  SmallPtrSet<const Atom *, 4> seen;
  for (Index index : indices)
    index.walk([&](const Atom &atom) {
      if (atom.kind != Atom::Kind::Axis || atom.number < maxAxes ||
          !seen.insert(&atom).second)
        return;
      substitution.set(atom.self, draft.subscript(with.size()));
      with.push_back(values[plan.subscripts[atom.number - maxAxes]].front());
    });
  return substitution(indices);
}

Value Outliner::position(Index index) {
  SmallVector<Value> with;
  Indices exprs = bind(index, with);
  return draft.evaluate<PositionOp>(builder, builder.getI64Type(), exprs, with);
}

Value Outliner::within(ArrayRef<Index> conditions) {
  if (conditions.empty())
    return {};
  Value &mask = masks[conditions.data()];
  if (!mask) {
    SmallVector<Value> with;
    Indices exprs = bind(conditions, with);
    mask = draft.evaluate<WithinOp>(builder, builder.getI1Type(), exprs, with);
  }
  return mask;
}

void Outliner::require(Value condition, ArrayRef<Index> guard,
                       StringRef message) {
  if (Value mask = within(guard))
    condition = arith::SelectOp::create(
        builder, draft.loc, mask, condition,
        arith::ConstantIntOp::create(builder, draft.loc, 1, 1));
  RequireOp::create(builder, draft.loc, condition, message);
}

SmallVector<Value> Outliner::inlineBody(Operation *op, ValueRange arguments,
                                        ArrayRef<Index> guard) {
  Block &body = op->getRegion(0).front();
  IRMapping mapping;
  mapping.map(body.getArguments(), arguments);
  visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) {
    mapping.map(use->get(), capture(use->get()));
  });
  for (Operation &inner : body.without_terminator())
    if (auto assertion = dyn_cast<cf::AssertOp>(inner))
      require(mapping.lookup(assertion.getArg()), guard, assertion.getMsg());
    else
      builder.clone(inner, mapping);
  return llvm::map_to_vector(
      body.getTerminator()->getOperands(),
      [&](Value value) { return mapping.lookup(value); });
}

SmallVector<Value> Outliner::emitFold(const Step &step,
                                      SmallVector<Value> operands) {
  auto reduce = cast<ReduceOp>(step.op);
  ArrayAttr identity = reduce.getIdentityAttr();
  SmallVector<Value> inits(
      ArrayRef<Value>(operands).take_back(reduce.getInits().size()));
  SmallVector<Value> results(ArrayRef<Value>(operands).drop_back(inits.size()));
  if (step.over) {
    visitUsedValuesDefinedAbove(reduce->getRegions(),
                                [&](OpOperand *use) { capture(use->get()); });
    auto fold = FoldOp::create(
        builder, reduce.getLoc(),
        llvm::map_to_vector(reduce.getResultTypes(), getBodyType), results,
        identity ? ValueRange() : ValueRange(inits), toAxisList(step.over),
        identity, nullptr);
    IRMapping mapping = captured;
    reduce.getRegion().cloneInto(&fold.getRegion(), mapping);
    results = fold.getResults();
    if (!identity || inits.empty())
      return results;
  }
  if (inits.empty())
    for (TypedAttr value : identity.getAsRange<TypedAttr>())
      inits.push_back(arith::ConstantOp::create(builder, draft.loc, value));
  llvm::append_range(inits, results);
  return inlineBody(reduce, inits, step.guard);
}

Value Outliner::emitSubscript(const Step &step, Value value) {
  ImplicitLocOpBuilder b(step.op->getLoc(), builder);
  Type declared = getElementTypeOrSelf(step.tensor);
  Value wide = convertScalarToDtype(b, b.getLoc(), value, b.getI64Type(),
                                    declared.isUnsignedInteger() ||
                                        declared.isInteger(1));
  Value valid = arith::CmpIOp::create(
      b, Predicate::ult, wide, position(step.indices.front().getAtom()->limit));
  require(valid, step.guard, "gather index out of range");
  return arith::SelectOp::create(b, valid, wide,
                                 arith::ConstantIntOp::create(b, 0, 64));
}

SmallVector<Value> Outliner::emit(const Step &step) {
  auto operands = llvm::map_to_vector(step.operands, [&](StepResult operand) {
    return values[operand.step][operand.number];
  });
  switch (step.kind) {
  case Step::Kind::Read: {
    SmallVector<Value> with;
    Indices indices = bind(step.indices, with);
    Value mask = within(step.guard);
    return {draft.read(builder, capture(step.tensor), indices, with, mask)};
  }
  case Step::Kind::Compute:
    if (auto full = dyn_cast<FullOp>(step.op))
      return {capture(full.getValue())};
    return inlineBody(step.op, operands, step.guard);
  case Step::Kind::Fold:
    return emitFold(step, operands);
  case Step::Kind::Position:
    return {convertScalarToDtype(builder, draft.loc,
                                 position(step.indices.front()),
                                 getBodyType(step.tensor.getType()), true)};
  case Step::Kind::Choose:
    return {arith::SelectOp::create(builder, draft.loc, within(step.indices),
                                    operands[0], operands[1])};
  case Step::Kind::Subscript:
    return {emitSubscript(step, operands.front())};
  }
  llvm_unreachable("every kind is handled");
}

/// Drops repeats, and all constants but the largest.
Indices simplifyReach(ArrayRef<Index> reach, IndexSpace &space) {
  llvm::SmallSetVector<Index, 8> open;
  int64_t largest = 0;
  for (Index index : reach)
    if (std::optional<int64_t> constant = index.getConstant())
      largest = std::max(largest, *constant);
    else
      open.insert(index);
  open.insert(space.constant(largest));
  return Indices(open.getArrayRef());
}

void Outliner::run() {
  draft.description =
      describeWork(llvm::to_vector(llvm::make_pointer_range(*trace.getBody())));
  draft.extents = plan.domain.extents(plan.domain.all());
  llvm::append_range(draft.reach, plan.reach);
  for (const Step &step : plan.steps)
    values.push_back(emit(step));
  OpBuilder host(trace);
  for (auto [buffer, result, place] :
       llvm::zip(homes.outputs(trace, plan, draft, host), plan.results,
                 plan.domain.outputs))
    draft.write(builder, values[result.step][result.number],
                draft.addBuffer(buffer), place.position, place.over);
  draft.reach = simplifyReach(draft.reach, draft.getSpace());
  draft.getBody().walk(makeDivisionSafe);
  mergeRepeats(draft);
  divideByReciprocals(draft);

  KernelOp kernel = draft.emit(host);
  for (auto [original, result] :
       llvm::zip(trace.getResults(), kernel.getResults())) {
    homes.rename(original, result);
    original.replaceAllUsesWith(result);
  }
  draft.host.forget(trace);
  trace.erase();
}

} // namespace

LogicalResult outlineTraces(ModuleOp module) {
  Homes homes;
  module.walk([&](func::FuncOp function) {
    if (function->hasAttr(tracesAttrName) || function.isExternal())
      return;
    int64_t traces = 0;
    function.walk([&](TraceOp) { ++traces; });
    function->setAttr(tracesAttrName,
                      Builder(module).getI64IntegerAttr(traces));
    if (function.isPublic())
      homes.prepare(function);
  });
  auto outline = [&](TraceOp trace, Extents &extents) -> LogicalResult {
    if (trace.getResults().empty()) {
      trace.erase();
      return success();
    }
    llvm::Expected<TracePlan> plan = planTrace(trace, extents);
    if (!plan)
      return trace.emitOpError("cannot be one kernel: ")
             << llvm::toString(plan.takeError());
    Outliner(trace, *plan, extents, homes).run();
    return success();
  };
  do {
    if (failed(forEachWithExtents<TraceOp>(module, outline)))
      return failure();
  } while (homes.finish());
  return success();
}

} // namespace mlir::fuse
