// Replaces the ops of a function by the loops of a tile schedule, and gives
// each tensor its place in slow or fast memory between subgraphs.

#include "Executable/Files.h"
#include "TileModel/TilingPasses/TileLoops.h"
#include "Transforms/SafeDivision.h"
#include "mlir-fuse/Conversion/Passes.h"
#include "mlir-fuse/Dialect/Primitives.h"
#include "mlir-fuse/Tiling/Search.h"
#include "mlir-fuse/TilingPasses/Passes.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_APPLYTILESCHEDULEPASS
#include "mlir-fuse/TilingPasses/Passes.h.inc"

using tiling::Role;

namespace {
/// A pointwise op, as the primitives that it decomposes into.
class ElementFormula {
public:
  ElementFormula(Operation *op, const FrozenRewritePatternSet &decompose);

  /// `elements` has one scalar for each tensor operand of the op.
  Value build(OpBuilder &builder, ValueRange elements) const;

private:
  SetVector<Value> scalars; ///< What the op takes from outside, tensors aside.
  OwningOpRef<func::FuncOp> function; ///< Of the tensors, then those scalars.
};

class ScheduleApplier {
public:
  explicit ScheduleApplier(TilingProgram &program)
      : program(program), builder(program.function.getLoc(),
                                  program.function.front().getTerminator()),
        slow(program.values.size()) {}

  void apply(const tiling::Schedule &schedule);

private:
  void applySubgraph(const tiling::Subgraph &subgraph);
  Value getSlowBuffer(int tensor);
  void finishFunction();

  TilingProgram &program;
  ImplicitLocOpBuilder builder;
  std::vector<std::optional<ElementFormula>> formulas; ///< By op.
  SmallVector<Value> slow;                             ///< By tensor.
  llvm::MapVector<int, Value> resident;
};
} // namespace

ElementFormula::ElementFormula(Operation *op,
                               const FrozenRewritePatternSet &decompose) {
  getUsedValuesDefinedAbove(op->getRegions(), scalars);
  OpBuilder builder(op->getContext());
  function = func::FuncOp::create(op->getLoc(), "formula",
                                  builder.getFunctionType({}, {}));
  Block *body = function->addEntryBlock();
  // An op may name one tensor twice; each mention gets an argument of its own.
  SmallVector<std::pair<unsigned, Value>> tensors;
  for (auto [place, operand] : llvm::enumerate(op->getOperands())) {
    if (isa<ShapedType>(operand.getType()))
      tensors.emplace_back(place,
                           body->addArgument(operand.getType(), op->getLoc()));
    else
      scalars.insert(operand);
  }
  IRMapping mapping;
  for (Value scalar : scalars)
    mapping.map(scalar, body->addArgument(scalar.getType(), op->getLoc()));
  builder.setInsertionPointToStart(body);
  Operation *copy = builder.clone(*op, mapping);
  for (auto [place, argument] : tensors)
    copy->setOperand(place, argument);
  func::ReturnOp::create(builder, op->getLoc(), copy->getResults());
  (void)applyPatternsGreedily(*function, decompose);
  function->walk(makeDivisionSafe);
}

Value ElementFormula::build(OpBuilder &builder, ValueRange elements) const {
  Block &body = function.get().front();
  IRMapping mapping;
  mapping.map(body.getArguments().take_front(elements.size()), elements);
  mapping.map(body.getArguments().drop_front(elements.size()), scalars);
  // All tensors here have one shape or are uniform, so each is one scalar.
  for (Operation &part : body.without_terminator()) {
    if (auto map = dyn_cast<MapOp>(part)) {
      Block *scalarBody = map.getBody();
      for (auto [argument, input] :
           llvm::zip_equal(scalarBody->getArguments(), map.getInputs()))
        mapping.map(argument, mapping.lookup(input));
      for (Operation &scalarOp : scalarBody->without_terminator())
        builder.clone(scalarOp, mapping);
      for (auto [result, value] : llvm::zip_equal(
               map.getResults(), scalarBody->getTerminator()->getOperands()))
        mapping.map(result, mapping.lookup(value));
    } else if (isa<FullOp, ViewOp>(part)) {
      mapping.map(part.getResult(0), mapping.lookup(part.getOperand(0)));
    } else {
      builder.clone(part, mapping);
    }
  }
  return mapping.lookup(body.getTerminator()->getOperand(0));
}

Value ScheduleApplier::getSlowBuffer(int tensor) {
  if (slow[tensor])
    return slow[tensor];
  Value value = program.values[tensor];
  auto type = cast<TensorType>(value.getType());
  if (isa<BlockArgument>(value) || value.getDefiningOp<arith::ConstantOp>())
    return slow[tensor] = bufferization::ToBufferOp::create(
               builder, MemRefType::get(type.getShape(), type.getElementType()),
               value, /*read_only=*/true);
  return slow[tensor] =
             allocateMatrix(builder, program.problem.tensors[tensor],
                            type.getElementType(), MemorySpace::Slow);
}

void ScheduleApplier::applySubgraph(const tiling::Subgraph &subgraph) {
  auto numbers = llvm::make_first_range(resident);
  tiling::Group group(program.problem, subgraph,
                      {numbers.begin(), numbers.end()});
  auto buildElement = [&](OpBuilder &body, int op, ValueRange elements) {
    const auto &formula = formulas[subgraph.ops[op]];
    return formula ? formula->build(body, elements) : elements.front();
  };

  GroupBindings bindings = {.buildElement = buildElement};
  llvm::MapVector<int, Value> retained;
  for (auto [tensor, role] : llvm::zip_equal(group.originals, group.roles)) {
    Type elementType = getElementTypeOrSelf(program.values[tensor]);
    Value home = resident.lookup(tensor);
    if (role == Role::Loaded || role == Role::Written)
      home = getSlowBuffer(tensor);
    if (role == Role::Retained) {
      if (!home)
        home = allocateMatrix(builder, program.problem.tensors[tensor],
                              elementType, MemorySpace::Fast);
      retained[tensor] = home;
    }
    bindings.homes.push_back(home);
    bindings.elementTypes.push_back(elementType);
  }
  buildTileLoops(builder, group, subgraph, bindings);

  for (auto [tensor, buffer] : resident)
    if (!retained.contains(tensor))
      freeMatrix(builder, buffer);
  resident = std::move(retained);
}

/// Returns the results' buffers, frees the others, and removes the old ops.
void ScheduleApplier::finishFunction() {
  func::FuncOp function = program.function;
  DenseMap<int, Value> results;
  for (auto [operand, tensor] :
       llvm::zip_equal(function.front().getTerminator()->getOpOperands(),
                       program.returned)) {
    if (tensor < 0)
      continue;
    Value &result = results[tensor];
    if (!result)
      result = bufferization::ToTensorOp::create(
          builder, operand.get().getType(), std::exchange(slow[tensor], {}),
          /*restrict=*/true, /*writable=*/true);
    operand.set(result);
  }
  for (Value buffer : llvm::make_second_range(resident))
    freeMatrix(builder, buffer);
  for (Value buffer : slow)
    if (buffer && buffer.getDefiningOp<memref::AllocOp>())
      freeMatrix(builder, buffer);

  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(function.front())))
    if (isa<FuseDialect>(op.getDialect()))
      op.erase();
  for (StringRef name :
       {machineAttrName, opNumbersAttrName, tensorNumbersAttrName})
    function->removeAttr(name);

  // The loops were built with many equal constants and conditions.
  IRRewriter rewriter(function.getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
}

void ScheduleApplier::apply(const tiling::Schedule &schedule) {
  RewritePatternSet patterns(builder.getContext());
  populateDecomposePatterns(patterns);
  FrozenRewritePatternSet decompose(std::move(patterns));
  formulas.resize(program.ops.size());
  for (auto [formula, op, entry] :
       llvm::zip_equal(formulas, program.ops, program.problem.ops))
    if (op && !entry.isMatMul())
      formula.emplace(op, decompose);
  for (const tiling::Subgraph &subgraph : schedule)
    applySubgraph(subgraph);
  finishFunction();
}

/// Upstream ops take no signed or unsigned types, and a matmul adds up in its
/// result's type, where 16 bits would lose too much.
static LogicalResult checkElementTypes(const TilingProgram &program) {
  for (const tiling::Op &op : program.problem.ops) {
    Value result = program.values[op.output];
    Type type = getElementTypeOrSelf(result);
    if (op.isMatMul() && isa<FloatType>(type) &&
        type.getIntOrFloatBitWidth() < 32)
      return emitError(result.getLoc(),
                       "expected a tiled matmul to give f32 or f64, got ")
             << type;
    for (Value value : llvm::concat<Value>(
             result.getDefiningOp()->getOperands(), ValueRange(result)))
      if (type = getElementTypeOrSelf(value); getBodyType(type) != type)
        return emitError(result.getLoc(),
                         "expected signless integers in tiled loops, got ")
               << type;
  }
  return success();
}

namespace {
struct ApplyTileSchedulePass final
    : impl::ApplyTileSchedulePassBase<ApplyTileSchedulePass> {
  using Base::Base;

  mlir_fuse::Expected<tiling::Schedule>
  getSchedule(const tiling::Problem &problem) {
    if (solutionFile.empty())
      return tiling::solve(
          problem,
          {.steps = steps,
           .threads = getContext().isMultithreadingEnabled() ? 0u : 1u});
    FUSE_TRY_VALUE(text, mlir_fuse::readFile(solutionFile));
    FUSE_TRY_VALUE(schedule, tiling::parseSchedule(text));
    FUSE_TRY(tiling::evaluate(problem, schedule));
    return schedule;
  }

  void runOnOperation() override {
    FailureOr<TilingProgram> program = readProgram(getOperation());
    if (failed(program) || failed(checkElementTypes(*program)))
      return signalPassFailure();
    auto schedule = getSchedule(program->problem);
    if (failed(check(schedule, program->function.getLoc(),
                     "cannot apply a tile schedule: ")))
      return signalPassFailure();
    ScheduleApplier(*program).apply(*schedule);
  }
};
} // namespace
} // namespace mlir::fuse
