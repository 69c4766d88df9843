// Writes the steps of a trace's plan as scalar upstream ops.

#include "Conversion/ToLinalg/StepEmitter.h"

#include "Conversion/PrimitiveBuilder.h"
#include "Transforms/SafeDivision.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::fuse {

Value castSignedness(ScalarBuilder &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(b, type, value).getResult(0);
}

Value Scope::addInput(Value tensor, AffineMap map) {
  inputs.push_back(tensor);
  maps.push_back(map);
  return builder.getBlock()->addArgument(elementOf(tensor), builder.getLoc());
}

OpFoldResult StepEmitter::extentOf(int64_t axis) {
  Index extent = plan.domain.extents(axisBit(axis)).front();
  if (std::optional<int64_t> constant = extent.getConstant())
    return host.getIndexAttr(*constant);
  return extents.build(host, host.getLoc(), extent);
}

Value StepEmitter::emit(Scope &scope, Index index) {
  if (!index.varies())
    return extents.build(host, host.getLoc(), index);
  if (Value known = scope.indices.lookup(index))
    return known;
  auto valueOf = [&](const Atom &atom) {
    if (atom.kind == Atom::Kind::Symbol)
      return emit(scope, atom.self);
    if (atom.number >= maxAxes)
      return emit(scope, StepResult{plan.subscripts[atom.number - maxAxes]});
    Scope *owner = &scope;
    while (!owner->axes.contains(atom.number))
      owner = owner->parent;
    return owner->axes.at(atom.number);
  };
  Value value = buildOnHost(scope.builder, scope.builder.getLoc(),
                            index.withRemainders(), valueOf);
  return scope.indices[index] = value;
}

Value StepEmitter::allHold(Scope &scope, ArrayRef<Index> conditions) {
  Value all;
  for (Index condition : conditions) {
    Value holds =
        scope.builder.compare(emit(scope, condition), Relation::Ge, 0.0);
    all = all ? scope.builder.both(all, holds) : holds;
  }
  return all;
}

/// What to assert so that `holds` is demanded only where `step` matters.
Value StepEmitter::unlessGuarded(Scope &scope, const Step &step, Value holds) {
  Value matters = allHold(scope, step.guard);
  ScalarBuilder &b = scope.builder;
  return matters ? b.either(b.invert(matters), holds) : holds;
}

/// The indexing map under which `tensor` can be an input of the scope's
/// generic.
std::optional<AffineMap> StepEmitter::findMap(Scope &scope, Value tensor,
                                              ArrayRef<Index> indices) {
  if (!scope.loops)
    return std::nullopt;
  SmallVector<AffineExpr> results;
  for (auto [index, extent] :
       llvm::zip_equal(indices, extents.shapeOf(tensor))) {
    const Atom *atom = index.getAtom();
    const auto *loop =
        atom && atom->kind == Atom::Kind::Axis && atom->limit == extent
            ? llvm::find(*scope.loops, atom->number)
            : scope.loops->end();
    if (loop != scope.loops->end())
      results.push_back(host.getAffineDimExpr(loop - scope.loops->begin()));
    else if (index.is(0) && extent.is(1))
      results.push_back(host.getAffineConstantExpr(0));
    else
      return std::nullopt;
  }
  return AffineMap::get(scope.loops->size(), 0, results, host.getContext());
}

Value StepEmitter::read(Scope &scope, Value tensor, ArrayRef<Index> indices,
                        ArrayRef<Index> guard) {
  ScalarBuilder &b = scope.builder;
  Type type = getBodyType(tensor.getType());
  if (std::optional<AffineMap> map = findMap(scope, tensor, indices))
    return castSignedness(b, scope.addInput(tensor, *map), type);
  auto position = llvm::map_to_vector(
      indices, [&](Index index) { return emit(scope, index); });
  auto extract = [&](ScalarBuilder s) {
    return castSignedness(s, s.make<tensor::ExtractOp>(tensor, position), type);
  };
  if (guard.empty())
    return extract(b);
  auto branch = scf::IfOp::create(b, type, allHold(scope, guard), true);
  ScalarBuilder taken(b.getLoc(), OpBuilder::atBlockEnd(branch.thenBlock()));
  ScalarBuilder skipped(b.getLoc(), OpBuilder::atBlockEnd(branch.elseBlock()));
  scf::YieldOp::create(taken, extract(taken));
  scf::YieldOp::create(skipped, skipped.constant(type, 0));
  return branch.getResult(0);
}

Value StepEmitter::read(Scope &scope, const Layout &layout) {
  auto position = llvm::map_to_vector(
      layout.axes, [&](int64_t axis) { return plan.domain.axes[axis]; });
  return read(scope, layout.tensor, position, {});
}

SmallVector<Value> StepEmitter::inlineBody(Scope &scope, const Step &step,
                                           ValueRange arguments) {
  Block &body = step.op->getRegion(0).front();
  IRMapping mapping;
  mapping.map(body.getArguments(), arguments);
  for (Operation &op : body.without_terminator()) {
    if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
      Value holds = mapping.lookupOrDefault(assertion.getArg());
      cf::AssertOp::create(scope.builder, op.getLoc(),
                           unlessGuarded(scope, step, holds),
                           assertion.getMsg());
    } else {
      makeDivisionSafe(scope.builder.clone(op, mapping));
    }
  }
  return llvm::map_to_vector(body.back().getOperands(), [&](Value value) {
    return mapping.lookupOrDefault(value);
  });
}

SmallVector<Value> StepEmitter::combine(Scope &scope, const Step &reduction,
                                        ValueRange accumulators) {
  SmallVector<Value> arguments(accumulators);
  size_t inputs = cast<ReduceOp>(reduction.op).getInputs().size();
  for (StepResult operand : ArrayRef(reduction.operands).take_front(inputs))
    arguments.push_back(emit(scope, operand));
  return inlineBody(scope, reduction, arguments);
}

SmallVector<Value> StepEmitter::emitLoops(
    Scope &scope, ArrayRef<int64_t> axes, ValueRange inits,
    function_ref<SmallVector<Value>(Scope &, ValueRange)> body) {
  IndexSpace &space = extents.getSpace();
  SmallVector<Value> zeros(axes.size(), emit(scope, space.constant(0)));
  SmallVector<Value> ones(axes.size(), emit(scope, space.constant(1))), ends;
  for (int64_t axis : axes)
    ends.push_back(emit(scope, plan.domain.extents(axisBit(axis)).front()));
  return scf::buildLoopNest(
             scope.builder, scope.builder.getLoc(), zeros, ends, ones, inits,
             [&](OpBuilder &builder, Location loc, ValueRange position,
                 ValueRange carried) {
               Scope inner(&scope, ScalarBuilder(loc, builder));
               for (auto [axis, value] : llvm::zip_equal(axes, position))
                 inner.axes[axis] = value;
               return body(inner, carried);
             })
      .results;
}

SmallVector<Value> StepEmitter::derive(Scope &scope, const Step &step) {
  ScalarBuilder &b = scope.builder;
  auto operands = [&](size_t first = 0) {
    return llvm::map_to_vector(
        llvm::drop_begin(step.operands, first),
        [&](StepResult operand) { return emit(scope, operand); });
  };
  switch (step.kind) {
  case Step::Kind::Read:
    return {read(scope, step.tensor, step.indices, step.guard)};
  case Step::Kind::Compute:
    if (auto full = dyn_cast<FullOp>(step.op))
      return {full.getValue()};
    return inlineBody(scope, step, operands());
  case Step::Kind::Position:
    return {b.createOrFold<arith::IndexCastOp>(
        getBodyType(step.tensor.getType()), emit(scope, step.indices[0]))};
  case Step::Kind::Choose: {
    SmallVector<Value> choices = operands();
    return {b.select(allHold(scope, step.indices), choices[0], choices[1])};
  }
  case Step::Kind::Subscript: {
    Value index =
        b.convert(operands()[0], elementOf(step.tensor), b.getIndexType());
    Value limit = emit(scope, step.indices[0].getAtom()->limit);
    Value within = b.compare(index, Relation::Lt, limit, /*isUnsigned=*/true);
    cf::AssertOp::create(b, unlessGuarded(scope, step, within),
                         "gather index out of range");
    return {index};
  }
  case Step::Kind::Row:
    llvm_unreachable("scans and sorts have been expanded");
  case Step::Kind::Reduce: {
    auto reduce = cast<ReduceOp>(step.op);
    SmallVector<Value> starts = operands(reduce.getInputs().size());
    if (starts.empty())
      for (Attribute identity : reduce.getIdentityAttr())
        starts.push_back(b.constant(cast<TypedAttr>(identity)));
    return emitLoops(scope, toAxisList(step.over), starts,
                     [&](Scope &inner, ValueRange accumulators) {
                       return combine(inner, step, accumulators);
                     });
  }
  }
  llvm_unreachable("unknown step");
}

Value StepEmitter::emit(Scope &scope, StepResult result) {
  for (Scope *outer = &scope; outer; outer = outer->parent)
    if (auto known = outer->steps.find(result.step);
        known != outer->steps.end())
      return known->second[result.number];
  SmallVector<Value> values;
  if (auto found = stored.find(result.step); found != stored.end())
    for (const Layout &layout : found->second)
      values.push_back(read(scope, layout));
  else
    values = derive(scope, plan.steps[result.step]);
  return (scope.steps[result.step] = std::move(values))[result.number];
}

void StepEmitter::emitReductions(Scope &scope, AxisSet over) {
  for (auto [number, step] : llvm::enumerate(plan.steps))
    if (step.over && step.over == over)
      emit(scope, StepResult{static_cast<unsigned>(number)});
}

} // namespace mlir::fuse
