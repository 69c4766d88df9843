// The steps for checks, reads, branches, loops and calls. A value that one of
// them gives is a variable of the manifest, or an allocation that takes over
// another's memory.

#include "Compiler/EntryBuilder.h"
#include "Compiler/Source.h"
#include "Transforms/Fusion/SizeChecks.h"
#include "mlir-fuse/Dialect/Dialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::fuse {

using Condition = llvm::SaveAndRestore<std::optional<ExprId>>;

/// Whether a step can move values of these types: numbers, and dense buffers.
static bool canMove(TypeRange types) {
  return llvm::all_of(types, [](Type type) {
    auto buffer = dyn_cast<MemRefType>(type);
    if (buffer)
      return buffer.getLayout().isIdentity() &&
             isElementType(buffer.getElementType());
    return type.isIndex() || isElementType(type);
  });
}

static bool canMoveValuesOf(Operation *op) {
  return canMove(op->getOperandTypes()) && canMove(op->getResultTypes());
}

static std::vector<ResultRef> with(std::vector<ResultRef> values,
                                   ExprId scalar) {
  values.push_back({.scalar = scalar});
  return values;
}

std::vector<ResultRef> EntryBuilder::getSources(ValueRange values) {
  std::vector<ResultRef> sources;
  for (Value value : values)
    sources.push_back(isa<MemRefType>(value.getType())
                          ? memrefs[value]
                          : ResultRef{.scalar = getScalar(value)});
  return sources;
}

std::vector<ResultRef> EntryBuilder::makeTargets(ValueRange values) {
  std::vector<ResultRef> targets;
  for (Type type : values.getTypes()) {
    auto buffer = dyn_cast<MemRefType>(type);
    if (!buffer) {
      targets.push_back({.scalar = expressions.variable(getBitWidth(type))});
      continue;
    }
    std::vector<ExprId> shape;
    for (int64_t extent : buffer.getShape())
      shape.push_back(ShapedType::isDynamic(extent)
                          ? expressions.variable()
                          : expressions.constant(extent));
    targets.push_back(makeDense(
        {BufferRef::Kind::Allocation, entry.allocationCount++}, shape));
  }
  bind(values, targets);
  return targets;
}

void EntryBuilder::bind(ValueRange values, ArrayRef<ResultRef> refs) {
  for (auto [value, ref] : llvm::zip_equal(values, refs))
    if (ref.scalar)
      scalars[value] = *ref.scalar;
    else
      memrefs[value] = ref;
}

mlir_fuse::Step &EntryBuilder::addStep(Step::Kind kind,
                                       std::vector<ResultRef> sources,
                                       std::vector<ResultRef> targets) {
  return entry.steps.emplace_back(Step{.kind = kind,
                                       .condition = condition,
                                       .sources = std::move(sources),
                                       .targets = std::move(targets)});
}

/// What the arguments alone decide is tried before anything runs. So is a guard
/// in a loop: all it says is which arguments the code was made for.
LogicalResult EntryBuilder::visit(cf::AssertOp op) {
  ExprId holds = scalars[op.getArg()];
  bool isGuard = op->hasAttr(guardAttrName) && !expressions.varies(holds);
  mlir_fuse::Assertion assertion{holds, op.getMsg().str(), isGuard};
  SizeCheck check = parseSizeCheck(op);
  auto test = check.condition.getDefiningOp<arith::CmpIOp>();
  if (!isGuard) {
    assertion.message = withPlace(op.getLoc(), check.message);
    assertion.values = getExprs(getAsOpFoldResult(check.extents));
  }
  if (!isGuard && test && test.getPredicate() == arith::CmpIPredicate::eq &&
      test.getLhs().getType().isIndex()) {
    assertion.message += ": {} and {}";
    for (Value side : test.getOperands())
      assertion.values.push_back(scalars[side]);
  }
  bool isBranchKnown = !condition || !expressions.varies(*condition);
  if (!isGuard && (isInLoop || !isBranchKnown || expressions.varies(holds))) {
    addStep(Step::Kind::Check, {}, {}).check = std::move(assertion);
    return success();
  }
  if (condition && isBranchKnown)
    assertion.condition =
        expressions.apply(ExprOp::Or, negate(*condition), holds);
  entry.assertions.push_back(std::move(assertion));
  return success();
}

LogicalResult EntryBuilder::visit(memref::LoadOp op) {
  ResultRef source = memrefs[op.getMemref()];
  if (!isElementType(op.getType()) || source.buffer == kFaultWord)
    return unsupported(op);
  ExprId offset = expressions.constant(0);
  for (auto [index, stride] : llvm::zip(op.getIndices(), source.strides))
    offset = expressions.apply(
        ExprOp::Add, offset,
        expressions.apply(ExprOp::Mul, scalars[index], stride));
  uint8_t bits = getBitWidth(op.getType());
  if (!isPacked(op.getType())) {
    addStep(Step::Kind::Read, {source}, makeTargets(op.getResult())).offset =
        expressions.apply(ExprOp::Mul, offset,
                          expressions.constant((bits + 7) / 8));
    return success();
  }
  // The element is one half of the byte that is read.
  ExprId byte = expressions.variable(8), one = expressions.constant(1);
  addStep(Step::Kind::Read, {source}, with({}, byte)).offset =
      expressions.apply(ExprOp::ShrU, offset, one);
  ExprId half = expressions.make(
      ExprOp::Select, 8,
      {expressions.apply(ExprOp::And, offset, one),
       expressions.apply(ExprOp::ShrU, byte, expressions.constant(bits, 8)),
       byte});
  scalars[op] = expressions.make(ExprOp::SignedCast, bits, half);
  return success();
}

LogicalResult EntryBuilder::visit(scf::IfOp op) {
  if (!canMoveValuesOf(op))
    return unsupported(op);
  std::vector<ResultRef> results = makeTargets(op.getResults());
  for (Region &region : op->getRegions()) {
    if (region.empty())
      continue;
    ExprId taken = scalars[op.getCondition()];
    if (&region == &op.getElseRegion())
      taken = negate(taken);
    if (condition)
      taken = expressions.apply(ExprOp::And, *condition, taken);
    Condition scope(condition, taken);
    if (failed(visit(region.front())))
      return failure();
    if (!results.empty())
      addStep(Step::Kind::Assign,
              getSources(region.front().back().getOperands()), results);
  }
  return success();
}

/// `goesOn` is 0 before and after the loop, so the loop needs no more of the
/// branches around it than that they set it.
LogicalResult EntryBuilder::addLoop(ExprId goesOn,
                                    function_ref<LogicalResult()> body) {
  size_t head = entry.steps.size();
  entry.steps.push_back({Step::Kind::Loop, goesOn});
  Condition scope(condition, std::nullopt);
  llvm::SaveAndRestore inside(isInLoop, true);
  if (failed(body()))
    return failure();
  entry.steps[head].length = entry.steps.size() - head - 1;
  return success();
}

LogicalResult EntryBuilder::visit(scf::ForOp op) {
  if (!canMoveValuesOf(op))
    return unsupported(op);
  ExprId first = scalars[op.getLowerBound()], end = scalars[op.getUpperBound()],
         step = scalars[op.getStep()];
  ExprOp less = op.getUnsignedCmp() ? ExprOp::LtU : ExprOp::LtS;
  ExprId starts = expressions.make(less, 1, {first, end});
  if (expressions.getConstant(step).value_or(0) <= 0) {
    ExprId zero = expressions.apply(ExprOp::Sub, step, step);
    addStep(Step::Kind::Check, {}, {}).check = {
        expressions.make(less, 1, {zero, step}),
        withPlace(op.getLoc(), "expected a loop's step to be positive, got {}"),
        /*guard=*/false,
        {step}};
  }

  ExprId goesOn = expressions.variable(1);
  std::vector<ResultRef> carried = makeTargets(op.getRegionIterArgs());
  ExprId counter = expressions.variable(getBitWidth(op.getStep().getType()));
  scalars[op.getInductionVar()] = counter;
  std::vector<ResultRef> state = with(with(carried, counter), goesOn);
  addStep(Step::Kind::Assign,
          with(with(getSources(op.getInitArgs()), first), starts), state);
  bind(op.getResults(), carried);
  return addLoop(goesOn, [&] {
    if (failed(visit(*op.getBody())))
      return failure();
    // The next count may overflow, where the distance to the end cannot.
    ExprId left = expressions.apply(ExprOp::Sub, end, counter);
    ExprId next = expressions.apply(ExprOp::Add, counter, step);
    addStep(Step::Kind::Assign,
            with(with(getSources(op.getYieldedValues()), next),
                 expressions.make(ExprOp::LtU, 1, {step, left})),
            state);
    return success();
  });
}

LogicalResult EntryBuilder::visit(scf::WhileOp op) {
  if (!canMoveValuesOf(op))
    return unsupported(op);
  ExprId goesOn = expressions.variable(1);
  std::vector<ResultRef> tested = makeTargets(op.getBeforeArguments());
  std::vector<ResultRef> passed = makeTargets(op.getAfterArguments());
  addStep(Step::Kind::Assign,
          with(getSources(op.getInits()), expressions.constant(-1, 1)),
          with(tested, goesOn));
  bind(op.getResults(), passed);
  return addLoop(goesOn, [&] {
    if (failed(visit(*op.getBeforeBody())))
      return failure();
    scf::ConditionOp test = op.getConditionOp();
    addStep(Step::Kind::Assign,
            with(getSources(test.getArgs()), scalars[test.getCondition()]),
            with(passed, goesOn));
    condition = goesOn;
    if (failed(visit(*op.getAfterBody())))
      return failure();
    addStep(Step::Kind::Assign, getSources(op.getYieldOp().getOperands()),
            tested);
    return success();
  });
}

LogicalResult EntryBuilder::visit(func::CallOp op) {
  if (!canMoveValuesOf(op))
    return unsupported(op);
  Operation *callee = symbols.lookupNearestSymbolFrom(op, op.getCalleeAttr());
  callees.insert(callee);
  std::vector<ResultRef> arguments = getSources(op.getOperands());
  addStep(Step::Kind::Call, arguments, makeTargets(op.getResults())).function =
      program.functions.size() +
      (llvm::find(callees, callee) - callees.begin());
  return success();
}

} // namespace mlir::fuse
