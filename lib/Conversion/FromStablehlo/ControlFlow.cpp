// StableHLO's loops and branches. Small ones become straight-line code, which
// fuses, and the others ops of `scf`. The ops of their regions are left for the
// pass to import next.

#include "Conversion/Decompose/Elementwise.h"
#include "Conversion/FromStablehlo/Importers.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

namespace mlir::fuse::hlo {

/// A loop is unrolled if it has at most so many iterations, such as the rounds
/// of a random generator, and that makes at most so many ops.
constexpr int64_t kMostUnrolledTrips = 8, kMostUnrolledOps = 4096;

//===- Loops --------------------------------------------------------------===//

namespace {
/// A loop that runs while `counter < limit`, and adds a constant to the counter
/// each time. That is how JAX writes `scan` and `fori_loop`.
struct CountedLoop {
  static std::optional<CountedLoop> match(Operation *loop);

  /// The number of iterations, if it is a constant.
  std::optional<int64_t> countTrips() const;

  unsigned counter;
  /// Each is an outer value, or a constant in a region of the loop.
  Value start, limit;
  int64_t step;
};
} // namespace

/// The value of a 0-d integer constant, whether it has been imported or not.
static std::optional<int64_t> getConstant(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  Attribute value = getSplatConstant(tensor);
  if (isNamed(op, "stablehlo.constant"))
    if (auto splat =
            dyn_cast_if_present<SplatElementsAttr>(HloOp(op).get("value")))
      value = splat.getSplatValue<Attribute>();
  auto integer = dyn_cast_if_present<IntegerAttr>(value);
  return integer ? integer.getValue().trySExtValue() : std::nullopt;
}

static Value getYielded(Region &region, unsigned index) {
  Block &block = region.front();
  return index < block.back().getNumOperands() ? block.back().getOperand(index)
                                               : Value();
}

/// The operand that an argument of one of the loop's regions always equals, or
/// else `value` itself.
static Value skipInvariant(Operation *loop, Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || argument.getOwner()->getParentOp() != loop)
    return value;
  Region &body = loop->getRegion(1);
  unsigned index = argument.getArgNumber();
  return getYielded(body, index) == body.getArgument(index)
             ? loop->getOperand(index)
             : value;
}

static bool hasOnlyTypes(Block &block, TypeRange arguments, TypeRange results) {
  return TypeRange(block.getArguments()) == arguments &&
         TypeRange(block.back().getOperands()) == results;
}

static bool isWellFormedLoop(HloOp &op) {
  size_t count = op->getNumOperands();
  TypeRange types = op->getOperandTypes();
  Type flag = RankedTensorType::get({}, IntegerType::get(op->getContext(), 1));
  if (!op.require(op->getNumRegions() == 2, "2 regions"))
    return false;
  Block *condition = op.getBody(op->getRegion(0), count, 1);
  Block *body = op.getBody(op->getRegion(1), count, count);
  return op.require(op.ok() && hasOnlyTypes(*condition, types, flag) &&
                        hasOnlyTypes(*body, types, types) &&
                        TypeRange(op->getResults()) == types,
                    "regions and results of the operands' types");
}

std::optional<CountedLoop> CountedLoop::match(Operation *loop) {
  Region &condition = loop->getRegion(0), &body = loop->getRegion(1);
  Operation *test = getYielded(condition, 0).getDefiningOp();
  if (!isNamed(test, "stablehlo.compare") || test->getNumOperands() != 2 ||
      HloOp(test).getEnum("comparison_direction") != "LT")
    return std::nullopt;
  auto counter = dyn_cast<BlockArgument>(test->getOperand(0));
  Value limit = skipInvariant(loop, test->getOperand(1));
  if (!counter || counter.getParentRegion() != &condition ||
      rankOf(counter) != 0 || limit.getType() != counter.getType() ||
      !(elementOf(counter).isSignlessInteger(32) ||
        elementOf(counter).isSignlessInteger(64)) ||
      (limit.getParentRegion() == &condition && !getConstant(limit)))
    return std::nullopt;
  unsigned index = counter.getArgNumber();
  Operation *add = getYielded(body, index).getDefiningOp();
  if (!isNamed(add, "stablehlo.add") || add->getNumOperands() != 2 ||
      add->getOperand(0) != body.getArgument(index))
    return std::nullopt;
  int64_t step = getConstant(add->getOperand(1)).value_or(0);
  if (step <= 0)
    return std::nullopt;
  return CountedLoop{index, loop->getOperand(index), limit, step};
}

std::optional<int64_t> CountedLoop::countTrips() const {
  std::optional<int64_t> first = getConstant(start), end = getConstant(limit);
  int64_t span = 0;
  if (!first || !end || llvm::SubOverflow(*end, *first, span))
    return std::nullopt;
  return span > 0 ? (span - 1) / step + 1 : 0;
}

/// How many ops `op` is once its loops are unrolled. More than
/// `kMostUnrolledOps` if one of them cannot be.
static int64_t countUnrolledOps(Operation *op) {
  constexpr int64_t tooMany = kMostUnrolledOps + 1;
  int64_t count = 1;
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      count = std::min(count + countUnrolledOps(&nested), tooMany);
  if (!isNamed(op, "stablehlo.while"))
    return count;
  HloOp loop(op);
  auto counted = isWellFormedLoop(loop) ? CountedLoop::match(op) : std::nullopt;
  std::optional<int64_t> trips = counted ? counted->countTrips() : std::nullopt;
  return trips && *trips <= kMostUnrolledTrips
             ? std::min(count * *trips, tooMany)
             : tooMany;
}

static Replacement buildFor(PrimitiveBuilder &b, HloOp &op,
                            const CountedLoop &loop) {
  Type type = elementOf(loop.start);
  auto getBound = [&](Value tensor) {
    std::optional<int64_t> constant = getConstant(tensor);
    return constant ? b.constant(b.getIntegerAttr(type, *constant))
                    : getScalar(b, tensor);
  };
  Value start = getBound(loop.start), limit = getBound(loop.limit);
  auto fill = [&](OpBuilder &builder, Location loc, Value counter,
                  ValueRange carried) {
    SmallVector<Value> arguments(carried);
    arguments[loop.counter] =
        FullOp::create(builder, loc, counter, type, Shape());
    scf::YieldOp::create(
        builder, loc, cloneBody(builder, op->getRegion(1).front(), arguments));
  };
  return SmallVector<Value>(
      scf::ForOp::create(b, start, limit,
                         b.constant(b.getIntegerAttr(type, loop.step)),
                         op->getOperands(), fill)
          .getResults());
}

Replacement importWhile(PrimitiveBuilder &b, HloOp &op) {
  if (!isWellFormedLoop(op))
    return std::nullopt;
  Block &condition = op->getRegion(0).front(), &body = op->getRegion(1).front();
  if (std::optional<CountedLoop> loop = CountedLoop::match(op.getOperation())) {
    if (countUnrolledOps(op.getOperation()) > kMostUnrolledOps)
      return buildFor(b, op, *loop);
    SmallVector<Value> carried(op->getOperands());
    for (int64_t trip = loop->countTrips().value_or(0); trip > 0; --trip)
      carried = cloneBody(b, body, carried);
    return carried;
  }
  auto before = [&](OpBuilder &builder, Location loc, ValueRange carried) {
    Value flag = cloneBody(builder, condition, carried)[0];
    Value goesOn = tensor::ExtractOp::create(builder, loc, flag, ValueRange());
    scf::ConditionOp::create(builder, loc, goesOn, carried);
  };
  auto after = [&](OpBuilder &builder, Location loc, ValueRange carried) {
    scf::YieldOp::create(builder, loc, cloneBody(builder, body, carried));
  };
  return SmallVector<Value>(scf::WhileOp::create(b, op->getResultTypes(),
                                                 op->getOperands(), before,
                                                 after)
                                .getResults());
}

//===- Branches -----------------------------------------------------------===//

/// Whether `op` may take more than a few steps for each element that it gives.
static bool isCostly(Operation *op) {
  if (isNamed(op, "stablehlo.while"))
    return countUnrolledOps(op) > kMostUnrolledOps;
  bool isBranch = isNamed(op, "stablehlo.case") || isNamed(op, "stablehlo.if");
  return (op->getNumRegions() > 0 && !isBranch) ||
         isNamed(op, "stablehlo.dot_general") ||
         isNamed(op, "stablehlo.convolution") ||
         isNamed(op, "stablehlo.custom_call") || isNamed(op, "chlo.top_k");
}

/// Whether to run every branch and select, which spares the host a wait for the
/// index. No op of StableHLO traps, but dynamic sizes may not agree.
static bool canSpeculate(Operation *branches) {
  WalkResult walk = branches->walk([](Operation *op) {
    auto isStatic = [](Type type) {
      return isPrimitiveTensor(type) && cast<ShapedType>(type).hasStaticShape();
    };
    bool isSafe = isHloOp(op) && !isCostly(op) &&
                  llvm::all_of(op->getResultTypes(), isStatic);
    return isSafe ? WalkResult::advance() : WalkResult::interrupt();
  });
  return !walk.wasInterrupted();
}

/// An `if` takes its first region on true. A `case` takes the region of its
/// index, and the last one for any index that is out of range.
Replacement importCase(PrimitiveBuilder &b, HloOp &op) {
  Value index = op.operand(0);
  bool isIf = op.is("stablehlo.if");
  op.require(rankOf(index) == 0 &&
                 elementOf(index).isSignlessInteger(isIf ? 1 : 32),
             isIf ? "a 0-d condition of i1" : "a 0-d index of i32");
  SmallVector<Block *> branches;
  for (Region &region : op->getRegions()) {
    branches.push_back(op.getBody(region, 0, op->getNumResults()));
    op.require(op.ok() &&
                   hasOnlyTypes(*branches.back(), {}, op->getResultTypes()),
               "regions that return the results' types");
  }
  if (!op.ok())
    return std::nullopt;
  Block *last = branches.pop_back_val();
  // As a signed number, true is -1.
  auto getCase = [&](size_t branch) -> int64_t { return isIf ? -1 : branch; };

  if (std::optional<int64_t> known = getConstant(index)) {
    for (auto [branch, block] : llvm::enumerate(branches))
      if (getCase(branch) == *known)
        return cloneBody(b, *block, {});
    return cloneBody(b, *last, {});
  }
  if (!getHostElements(b, index) && canSpeculate(op.getOperation())) {
    SmallVector<Value> results = cloneBody(b, *last, {});
    for (auto [branch, block] : llvm::enumerate(branches))
      for (auto [result, taken] :
           llvm::zip_equal(results, cloneBody(b, *block, {})))
        result = mapBroadcasting(b, {index, taken, result}, elementOf(result),
                                 [&](ScalarBuilder &s, ValueRange x) {
                                   Value isTaken = s.compare(x[0], Relation::Eq,
                                                             getCase(branch));
                                   return s.select(isTaken, x[1], x[2]);
                                 });
    return results;
  }

  Integers cases = llvm::map_to_vector(llvm::seq(branches.size()), getCase);
  auto choice = scf::IndexSwitchOp::create(
      b, op->getResultTypes(),
      b.make<arith::IndexCastOp>(b.getIndexType(), getScalar(b, index)), cases,
      cases.size());
  // The default region is the first.
  branches.insert(branches.begin(), last);
  for (auto [region, block] : llvm::zip_equal(choice->getRegions(), branches)) {
    OpBuilder::InsertionGuard guard(b);
    b.createBlock(&region);
    scf::YieldOp::create(b, cloneBody(b, *block, {}));
  }
  return SmallVector<Value>(choice.getResults());
}

/// `jax.export` checks with these that the arguments fit its symbolic shapes.
Replacement importShapeAssertion(PrimitiveBuilder &b, HloOp &op) {
  std::optional<SmallVector<Value>> holds = getHostElements(b, op.operand(0));
  auto message = dyn_cast_if_present<StringAttr>(op.get("error_message"));
  if (!op.require(message && holds && holds->front().getType().isInteger(1),
                  "an 'error_message', and a condition on sizes"))
    return std::nullopt;
  if (matchPattern(holds->front(), m_One()))
    return SmallVector<Value>();
  // The message has places for sizes, such as `{0}`, which stay unknown.
  std::string text = message.str();
  for (unsigned i = 0; i < op->getNumOperands(); ++i) {
    std::string place = "{" + std::to_string(i) + "}";
    for (size_t at = 0; (at = text.find(place, at)) != std::string::npos;)
      text.replace(at, place.size(), "?");
  }
  cf::AssertOp::create(b, holds->front(), text);
  return SmallVector<Value>();
}

} // namespace mlir::fuse::hlo
