// Writes the plan of each trace down as a loop-free kernel.

#include "Transforms/Kernel/FormKernels.h"

#include "Analysis/Cost.h"
#include "Dialect/Fuse/Attributes.h"
#include "Transforms/Fusion/Merging.h"
#include "Transforms/Host/Puts.h"
#include "Transforms/KernelPasses.h"
#include "Transforms/SafeDivision.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_FORMKERNELSPASS
#include "Transforms/KernelPasses.h.inc"

Index getOffsetIn(Value tensor, IndexedKernel &kernel,
                  ArrayRef<int64_t> order) {
  Indices shape = kernel.host.shapeOf(tensor);
  if (!getSignatureAttr(tensor, signature::strided)) {
    kernel.addBound(kernel.getSpace().product(shape));
    return kernel.denseOffset(shape, order);
  }
  auto known = llvm::find_if(tensor.getUsers(), llvm::IsaPred<StridesOp>);
  Type index = IndexType::get(tensor.getContext());
  OpBuilder entry = OpBuilder::atBlockBegin(tensor.getParentBlock());
  auto strides =
      known != tensor.user_end()
          ? cast<StridesOp>(*known)
          : StridesOp::create(entry, tensor.getLoc(), index, index,
                              SmallVector<Type>(shape.size(), index), tensor);
  kernel.addBound(kernel.host.valueOf(strides.getSpan()));
  Index offset = kernel.host.valueOf(strides.getLead());
  for (auto [axis, stride] : llvm::enumerate(strides.getStrides()))
    offset = offset + kernel.coordinate(axis) * kernel.host.valueOf(stride);
  return offset;
}

namespace {

using Predicate = arith::CmpIPredicate;

class Outliner {
public:
  Outliner(TraceOp trace, const TracePlan &plan, IndexedKernel &kernel)
      : trace(trace), plan(plan), kernel(kernel), builder(kernel.atEnd()) {}

  void run();

private:
  SmallVector<Value> emit(const Step &step);
  SmallVector<Value> emitReduction(const Step &step,
                                   SmallVector<Value> operands);
  SmallVector<Value> emitRow(const Step &step, ValueRange operands);
  /// Copies the body of `from`, whose outer values have been captured.
  void copyBody(Operation *from, Operation *to);
  SmallVector<Value> emitSubscript(const Step &step, Value value);
  /// Stores `value` in the element that the step `old` reads.
  void emitPut(const Step &old, Value value, Value output, AxisSet over);
  SmallVector<Value> inlineBody(Operation *op, ValueRange arguments,
                                ArrayRef<Index> guard);
  Value capture(Value outer);
  /// The buffer in which the kernel stores the result of `op`.
  Value outputOf(Operation *op) const {
    OperandRange yielded = trace->getRegion(0).front().back().getOperands();
    return outputs[llvm::find(yielded, op->getResult(0)) - yielded.begin()];
  }
  void require(Location loc, Value condition, ArrayRef<Index> guard,
               StringRef message);
  /// Renumbers the subscripts in `indices` as the operands `with`.
  Indices bind(ArrayRef<Index> indices, SmallVectorImpl<Value> &with);
  Value position(Index index);
  Value within(ArrayRef<Index> conditions);

  TraceOp trace;
  const TracePlan &plan;
  IndexedKernel &kernel;
  OpBuilder builder;
  SmallVector<Value> outputs;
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
    captured.map(outer, kernel.addInput(outer, getOffsetIn(outer, kernel)));
  } else if (op && isBodyOp(op)) {
    for (Value operand : op->getOperands())
      capture(operand);
    builder.clone(*op, captured);
  } else {
    captured.map(outer, kernel.addScalar(outer));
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
      substitution.set(atom.self, kernel.subscript(with.size()));
      with.push_back(values[plan.subscripts[atom.number - maxAxes]].front());
    });
  return substitution(indices);
}

Value Outliner::position(Index index) {
  SmallVector<Value> with;
  Indices exprs = bind(index, with);
  return kernel.evaluate<PositionOp>(builder, builder.getI64Type(), exprs,
                                     with);
}

Value Outliner::within(ArrayRef<Index> conditions) {
  if (conditions.empty())
    return {};
  Value &mask = masks[conditions.data()];
  if (!mask) {
    SmallVector<Value> with;
    Indices exprs = bind(conditions, with);
    mask = kernel.evaluate<WithinOp>(builder, builder.getI1Type(), exprs, with);
  }
  return mask;
}

void Outliner::require(Location loc, Value condition, ArrayRef<Index> guard,
                       StringRef message) {
  if (Value mask = within(guard))
    condition = arith::SelectOp::create(
        builder, kernel.getLoc(), mask, condition,
        arith::ConstantIntOp::create(builder, kernel.getLoc(), 1, 1));
  RequireOp::create(builder, loc, condition, message);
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
      require(assertion.getLoc(), mapping.lookup(assertion.getArg()), guard,
              assertion.getMsg());
    else
      builder.clone(inner, mapping);
  return llvm::map_to_vector(
      body.getTerminator()->getOperands(),
      [&](Value value) { return mapping.lookup(value); });
}

void Outliner::copyBody(Operation *from, Operation *to) {
  IRMapping mapping = captured;
  from->getRegion(0).cloneInto(&to->getRegion(0), mapping);
}

SmallVector<Value> Outliner::emitRow(const Step &step, ValueRange operands) {
  if (!step.along)
    return operands;
  visitUsedValuesDefinedAbove(step.op->getRegions(),
                              [&](OpOperand *use) { capture(use->get()); });
  auto axis = static_cast<uint64_t>(llvm::countr_zero(step.along));
  Operation *inKernel = nullptr;
  if (auto sort = dyn_cast<SortByOp>(step.op))
    inKernel =
        SortOp::create(builder, sort.getLoc(), operands.getTypes(), operands,
                       axis, sort.getCapacity(), sort.getPadding(),
                       sort.getBitonic(), sort.getDigitBitsAttr());
  else
    inKernel = ScanOp::create(builder, step.op->getLoc(), operands.getTypes(),
                              operands, /*inits=*/ValueRange(),
                              /*mailbox=*/Value(), /*part=*/Value(), axis,
                              cast<fuse::ScanOp>(step.op).getIdentity());
  copyBody(step.op, inKernel);
  return inKernel->getResults();
}

SmallVector<Value> Outliner::emitReduction(const Step &step,
                                           SmallVector<Value> operands) {
  auto reduce = cast<fuse::ReduceOp>(step.op);
  ArrayAttr identity = reduce.getIdentityAttr();
  SmallVector<Value> inits(
      ArrayRef<Value>(operands).take_back(reduce.getInits().size()));
  SmallVector<Value> results(ArrayRef<Value>(operands).drop_back(inits.size()));
  if (step.over) {
    visitUsedValuesDefinedAbove(reduce->getRegions(),
                                [&](OpOperand *use) { capture(use->get()); });
    auto inKernel = ReduceOp::create(
        builder, reduce.getLoc(),
        llvm::map_to_vector(reduce.getResultTypes(), getBodyType), results,
        identity ? ValueRange() : ValueRange(inits), /*mask=*/Value(),
        toAxisList(step.over), identity, /*form=*/nullptr);
    copyBody(reduce, inKernel);
    results = inKernel.getResults();
    if (!identity || inits.empty())
      return results;
  }
  if (inits.empty())
    for (TypedAttr value : identity.getAsRange<TypedAttr>())
      inits.push_back(
          arith::ConstantOp::create(builder, kernel.getLoc(), value));
  llvm::append_range(inits, results);
  return inlineBody(reduce, inits, step.guard);
}

SmallVector<Value> Outliner::emitSubscript(const Step &step, Value value) {
  ImplicitLocOpBuilder b(step.op->getLoc(), builder);
  Type declared = getElementTypeOrSelf(step.tensor);
  Value wide = convertScalarToDtype(b, b.getLoc(), value, b.getI64Type(),
                                    declared.isUnsignedInteger() ||
                                        declared.isInteger(1));
  Value valid = arith::CmpIOp::create(
      b, Predicate::ult, wide, position(step.indices.front().getAtom()->limit));
  if (isa<GatherOp>(step.op))
    require(b.getLoc(), valid, step.guard, "gather index out of range");
  return {arith::SelectOp::create(b, valid, wide,
                                  arith::ConstantIntOp::create(b, 0, 64)),
          valid};
}

void Outliner::emitPut(const Step &old, Value value, Value output,
                       AxisSet over) {
  SmallVector<Value> with;
  kernel.store(builder, value, output, bind(old.indices, with), over);
  auto store = cast<StoreOp>(kernel.getBody().back());
  StepResult lands = old.operands.front();
  store.getWithMutable().assign(with);
  store.getMaskMutable().assign(values[lands.step][lands.number]);
  if (old.along)
    store.setAxis(llvm::countr_zero(old.along));
}

SmallVector<Value> Outliner::emit(const Step &step) {
  auto operands = llvm::map_to_vector(step.operands, [&](StepResult operand) {
    return values[operand.step][operand.number];
  });
  switch (step.kind) {
  case Step::Kind::Read: {
    SmallVector<Value> with;
    Indices indices = bind(step.indices, with);
    Value mask = operands.empty() ? within(step.guard) : operands.front();
    if (!step.along)
      return {kernel.load(builder, capture(step.tensor), indices, with, mask)};
    Value old = kernel.load(builder, outputOf(step.op), indices, with, mask);
    old.getDefiningOp<LoadOp>().setAxis(llvm::countr_zero(step.along));
    return {old};
  }
  case Step::Kind::Compute:
    if (auto full = dyn_cast<FullOp>(step.op))
      return {capture(full.getValue())};
    return inlineBody(step.op, operands, step.guard);
  case Step::Kind::Reduce:
    return emitReduction(step, operands);
  case Step::Kind::Row:
    return emitRow(step, operands);
  case Step::Kind::Position:
    return {convertScalarToDtype(builder, kernel.getLoc(),
                                 position(step.indices.front()),
                                 getBodyType(step.tensor.getType()), true)};
  case Step::Kind::Choose:
    return {arith::SelectOp::create(builder, kernel.getLoc(),
                                    within(step.indices), operands[0],
                                    operands[1])};
  case Step::Kind::Subscript:
    return emitSubscript(step, operands.front());
  }
  llvm_unreachable("every kind is handled");
}

/// Common subexpression elimination, which takes in checks too.
void mergeRepeats(IndexedKernel &kernel) {
  DenseMap<unsigned, SmallVector<Operation *, 1>> byHash;
  for (Operation &op : llvm::make_early_inc_range(kernel.getBody())) {
    if (isa<StoreOp>(op))
      continue;
    llvm::hash_code hash = OperationEquivalence::computeHash(
        &op, OperationEquivalence::directHashValue,
        OperationEquivalence::ignoreHashValue,
        OperationEquivalence::IgnoreLocations);
    auto &earlier = byHash[static_cast<unsigned>(hash) >> 1];
    auto *twin = llvm::find_if(earlier, [&](Operation *other) {
      return OperationEquivalence::isEquivalentTo(
          other, &op, OperationEquivalence::IgnoreLocations);
    });
    if (twin == earlier.end()) {
      earlier.push_back(&op);
      continue;
    }
    op.replaceAllUsesWith(*twin);
    op.erase();
  }
}

void Outliner::run() {
  kernel->setDescription(describeWork(
      llvm::to_vector(llvm::make_pointer_range(*trace.getBody()))));
  kernel.setExtents(plan.domain.extents(plan.domain.all()));
  if (plan.nest && !plan.nest->isSimple) {
    AxisList roles(plan.domain.axes.size());
    for (auto [role, axes] : llvm::enumerate(plan.nest->axes))
      for (int64_t axis : toAxisList(axes))
        roles[axis] = static_cast<int64_t>(role);
    kernel->setRoles(ArrayRef(roles));
  }
  for (Index bound : plan.bounds)
    kernel.addBound(bound);
  llvm::append_range(outputs, kernel.getBody().getArguments());
  for (const Step &step : plan.steps)
    values.push_back(emit(step));
  for (auto [output, result, place] :
       llvm::zip(outputs, plan.results, plan.domain.outputs)) {
    kernel.addBound(kernel.host.countOf(kernel.outerOf(output)));
    Value value = values[result.step][result.number];
    const Step &step = plan.steps[result.step];
    if (isa_and_present<PutOp>(step.op))
      emitPut(plan.steps[step.operands.front().step], value, output,
              place.over);
    else
      kernel.store(builder, value, output, place.position, place.over);
  }
  kernel.getBody().walk(makeDivisionSafe);
  mergeRepeats(kernel);
  kernel.prune();
}

} // namespace

llvm::Error formKernel(TraceOp trace, Extents &extents) {
  if (!trace.getResults().empty()) {
    llvm::Expected<TracePlan> plan = planTrace(trace, extents);
    if (!plan)
      return plan.takeError();
    ImplicitLocOpBuilder host(trace.getLoc(), trace);
    auto outputs =
        llvm::map_to_vector(trace.getResults(), [&](OpResult result) -> Value {
          Value yielded =
              trace.getBody()->back().getOperand(result.getResultNumber());
          if (auto put = yielded.getDefiningOp<PutOp>();
              put && trace->isAncestor(put))
            return put.getBase();
          return tensor::EmptyOp::create(
              host, result.getType(),
              extents.buildSizes(host, host.getLoc(), result));
        });
    auto kernel = IndexedKernel::create(host, host.getLoc(), extents, outputs);
    Outliner(trace, *plan, kernel).run();
    trace.replaceAllUsesWith(kernel->getResults());
  }
  extents.forget(trace);
  trace.erase();
  return llvm::Error::success();
}

Value createTrace(OpBuilder builder, Location loc, Type type,
                  function_ref<Value(OpBuilder &)> make) {
  auto trace = TraceOp::create(builder, loc, type);
  builder.createBlock(&trace.getRegion());
  YieldOp::create(builder, loc, make(builder));
  return trace.getResult(0);
}

/// A scalar is returned as a tensor, so that the host need not wait for it.
static void returnAsTensor(OpOperand &returned) {
  Value scalar = returned.get();
  Location loc = scalar.getLoc();
  OpBuilder builder(returned.getOwner());
  if (scalar.getType().isIndex())
    scalar =
        arith::IndexCastOp::create(builder, loc, builder.getI64Type(), scalar);
  if (!isElementType(scalar.getType()))
    return;
  auto type = RankedTensorType::get({}, scalar.getType());
  auto extract = scalar.getDefiningOp<tensor::ExtractOp>();
  if (extract && extract.getTensor().getType() == type)
    returned.set(extract.getTensor());
  else if (!extract && getBodyType(type) == scalar.getType())
    returned.set(createTrace(builder, loc, type, [&](OpBuilder &inside) {
      return FullOp::create(inside, loc, type, scalar, ValueRange());
    }));
  if (extract && extract.use_empty())
    extract.erase();
}

/// Gives a trace to each primitive that is in none. A matrix product is one.
static LogicalResult wrapPrimitives(ModuleOp module) {
  WalkResult walk = module.walk([](Operation *op) {
    bool isBare = isPrimitive(op) && !isa<TraceOp>(op->getParentOp());
    return isBare ? WalkResult::interrupt() : WalkResult::advance();
  });
  if (!walk.wasInterrupted())
    return success();
  return groupPrimitives(module, {}, [](Grouping &grouping) {
    mergeProducts(grouping);
    grouping.apply(/*wrapReductions=*/true);
  });
}

/// Records how many traces a new function has. Its results wait for their
/// destinations, and if it is public they all become tensors.
static void prepare(func::FuncOp function) {
  if (function->hasAttr(tracesAttrName) || function.isExternal())
    return;
  Builder builder(function);
  int64_t traces = 0;
  function.walk([&](TraceOp) { ++traces; });
  function->setAttr(tracesAttrName, builder.getI64IntegerAttr(traces));
  auto exit = dyn_cast<func::ReturnOp>(function.front().getTerminator());
  if (!function.getBody().hasOneBlock() || !exit)
    return;
  for (OpOperand &returned : exit->getOpOperands())
    if (function.isPublic() && !isa<TensorType>(returned.get().getType()))
      returnAsTensor(returned);
  function.setType(builder.getFunctionType(function.getArgumentTypes(),
                                           exit.getOperandTypes()));
  function->setAttr(needsDestinationsAttrName, builder.getUnitAttr());
}

/// Takes apart a trace that has no plan: a pass that ran after fusion may have
/// changed it.
static LogicalResult dissolveIfUnplanned(Operation *op, Extents &extents) {
  auto trace = cast<TraceOp>(op);
  if (!trace.getResults().empty() &&
      llvm::errorToBool(planTrace(trace, extents).takeError()))
    dissolve(trace, extents);
  return success();
}

static LogicalResult formKernels(ModuleOp module) {
  auto isTrace = llvm::IsaPred<TraceOp>;
  if (failed(forEachWithExtents(module, isTrace, dissolveIfUnplanned)) ||
      failed(wrapPrimitives(module)))
    return failure();
  module.walk(prepare);
  auto form = [](Operation *trace, Extents &extents) -> LogicalResult {
    if (llvm::Error error = formKernel(cast<TraceOp>(trace), extents))
      return trace->emitOpError("cannot be one kernel: ")
             << llvm::toString(std::move(error));
    return success();
  };
  // Inner regions go first. A trace there must find the shapes of outer tensors
  // as fusion did, and an outer kernel may spell them with other, equal sizes.
  SmallVector<Operation *> parents;
  module.walk([&](Operation *op) {
    for (Region &region : op->getRegions())
      if (!region.getOps<TraceOp>().empty())
        parents.push_back(op);
  });
  for (Operation *parent : parents)
    if (failed(forEachWithExtents(parent, isTrace, form)))
      return failure();
  copyNeededBases(module);
  return success();
}

namespace {
struct FormKernelsPass final : impl::FormKernelsPassBase<FormKernelsPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(formKernels(getOperation())))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
