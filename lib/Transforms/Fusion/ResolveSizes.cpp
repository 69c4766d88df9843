// --fuse-resolve-sizes: makes the sizes of primitives explicit, and checks
// them.

#include "Transforms/Fusion/ResolveSizes.h"

#include "Analysis/IterationSpace.h"
#include "Transforms/Fusion/SizeChecks.h"
#include "mlir-fuse/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/RegionKindInterface.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_RESOLVESIZESPASS
#include "mlir-fuse/Transforms/Passes.h.inc"

namespace {

using Predicate = arith::CmpIPredicate;

/// Offsets in bytes, and products of two sizes' bounds, must fit 64 bits.
constexpr double maxElements = 0x1p56;
constexpr int64_t maxRank = 32;

/// What is wrong if a check fails, and the tensors whose shapes it shows.
struct Complaint {
  std::string text;
  SmallVector<Value, 2> tensors;
  const char *separator = " against ";

  /// "sizes differ ([8, ?] against [4, ?])".
  std::string str() const;
};

class Resolver {
public:
  explicit Resolver(Block &block)
      : block(block), builder(block.getParent()->getContext()) {}

  LogicalResult run();

private:
  void resolve(Operation *op);
  void resolveBroadcast(BroadcastSizeOp op);
  void check(Operation *op);
  void checkMap(AffineMap map, ValueRange symbols, ArrayRef<Index> domain,
                Value source, const Complaint &outside);
  void checkIterationSpace(PrimitiveOpInterface op);
  bool replaceIfEmpty(Operation *op);
  void replace(Operation *op, ValueRange values);

  void noteAssertion(Value condition);
  void requireEqual(Index a, Index b, const Complaint &complaint);
  void requireNonNegative(Index index, const Complaint &complaint,
                          Index unlessZero = {});
  Value compare(Predicate predicate, Index a, Index b);
  void assertThat(Value condition, const Complaint &complaint,
                  bool guard = false);
  void reject(const Twine &message);
  Index constant(int64_t value) { return extents.getSpace().constant(value); }

  Block &block;
  OpBuilder builder;
  Extents extents;
  /// The op whose needs are being checked.
  Operation *subject = nullptr;
  /// `(x, null)` for `x == 0`, and `(x, n)` for `x >= 0 || n == 0`.
  DenseSet<std::pair<Index, Index>> asserted;
  bool rejected = false;
};

/// "[8, ?]".
std::string formatShape(Value tensor) {
  auto extents = llvm::map_range(
      cast<ShapedType>(tensor.getType()).getShape(), [](int64_t extent) {
        return ShapedType::isDynamic(extent) ? "?" : std::to_string(extent);
      });
  return "[" + llvm::join(extents, ", ") + "]";
}

std::string Complaint::str() const {
  if (tensors.empty())
    return text;
  return text + " (" +
         llvm::join(llvm::map_range(tensors, formatShape), separator) + ")";
}

void Resolver::reject(const Twine &message) {
  if (!std::exchange(rejected, true))
    emitError(subject->getLoc(), message);
}

Value Resolver::compare(Predicate predicate, Index a, Index b) {
  Location loc = subject->getLoc();
  Value lhs = extents.build(builder, loc, a);
  return arith::CmpIOp::create(builder, loc, predicate, lhs,
                               extents.build(builder, loc, b));
}

void Resolver::assertThat(Value condition, const Complaint &complaint,
                          bool guard) {
  SizeCheck check{condition, complaint.str()};
  for (Value tensor : complaint.tensors)
    llvm::append_range(check.extents,
                       extents.buildSizes(builder, subject->getLoc(), tensor));
  cf::AssertOp assertion = createSizeCheck(builder, subject->getLoc(), check);
  if (guard)
    assertion->setAttr(guardAttrName, builder.getUnitAttr());
  extents.visit(assertion);
}

/// Recognizes the checks that the two functions below make, so that none is
/// made twice.
void Resolver::noteAssertion(Value condition) {
  auto difference = [&](Value value, Predicate predicate) {
    auto test = value.getDefiningOp<arith::CmpIOp>();
    if (!test || test.getPredicate() != predicate ||
        !test.getLhs().getType().isIndex())
      return Index();
    return extents.valueOf(test.getLhs()) - extents.valueOf(test.getRhs());
  };
  if (Index zero = difference(condition, Predicate::eq))
    asserted.insert({zero, Index()});
  Index unlessZero = constant(1);
  if (auto either = condition.getDefiningOp<arith::OrIOp>()) {
    condition = either.getLhs();
    unlessZero = difference(either.getRhs(), Predicate::eq);
  }
  if (Index index = difference(condition, Predicate::sge); index && unlessZero)
    asserted.insert({index, unlessZero});
}

void Resolver::requireEqual(Index a, Index b, const Complaint &complaint) {
  a = extents.refresh(a);
  b = extents.refresh(b);
  if (a == b)
    return;
  if (a.getConstant() && b.getConstant())
    return reject(complaint.str() + ": " + Twine(*a.getConstant()) + " and " +
                  Twine(*b.getConstant()));
  if (asserted.insert({a - b, Index()}).second)
    assertThat(compare(Predicate::eq, a, b), complaint);
}

void Resolver::requireNonNegative(Index index, const Complaint &complaint,
                                  Index unlessZero) {
  index = extents.refresh(index);
  unlessZero = unlessZero ? extents.refresh(unlessZero) : constant(1);
  if (index.isNonNegative() || unlessZero.is(0))
    return;
  if (index.getConstant() && unlessZero.getConstant())
    return reject(complaint.str());
  if (unlessZero.getConstant())
    unlessZero = constant(1);
  if (!asserted.insert({index, unlessZero}).second)
    return;
  Value holds = compare(Predicate::sge, index, constant(0));
  if (!unlessZero.getConstant())
    holds =
        arith::OrIOp::create(builder, subject->getLoc(), holds,
                             compare(Predicate::eq, unlessZero, constant(0)));
  assertThat(holds, complaint);
}

/// All extents along one iteration axis must agree, among them those that the
/// results' types state and the operands leave open.
void Resolver::checkIterationSpace(PrimitiveOpInterface op) {
  Indices space = extents.inferShape(op);
  // The tensor that gave each axis its extent.
  SmallVector<Value> origins(space.size(), op.getShapeSource()->get());
  auto checkTensor = [&](Value tensor, auto iterationAxes) {
    for (auto [own, axis, extent] :
         llvm::enumerate(iterationAxes, extents.shapeOf(tensor))) {
      if (axis == kNoAxis)
        continue;
      space.resize(std::max<size_t>(space.size(), axis + 1));
      origins.resize(space.size());
      if (!space[axis]) {
        space[axis] = extent;
        origins[axis] = tensor;
      }
      if (space[axis] != extent)
        requireEqual(space[axis], extent,
                     {"sizes differ along axis " + std::to_string(own),
                      {origins[axis], tensor}});
    }
  };
  auto resultAxes = llvm::seq<int64_t>(space.size());
  for (OpOperand &operand : op->getOpOperands())
    if (isa<TensorType>(operand.get().getType()))
      checkTensor(operand.get(), op.getIterationAxes(operand));
  for (Value result : op->getResults())
    checkTensor(result, resultAxes);
}

/// `expr` with a new axis for each quotient and remainder, over all values that
/// it may have. Algebra can hide the range of nested ones, and this cannot.
Index loosen(AffineExpr expr, Indices &axes, ArrayRef<Index> symbols,
             IndexSpace &space) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return space.fromAffine(expr, axes, symbols);
  Index lhs = loosen(binary.getLHS(), axes, symbols, space);
  Index rhs = loosen(binary.getRHS(), axes, symbols, space);
  if (expr.getKind() == AffineExprKind::Add)
    return lhs + rhs;
  if (expr.getKind() == AffineExprKind::Mul)
    return lhs * rhs;
  auto below = [&](Index end) {
    return axes.emplace_back(space.axis(axes.size(), end));
  };
  if (expr.getKind() == AffineExprKind::Mod)
    return lhs.floorDiv(rhs).is(0) ? lhs : below(rhs);
  Index quotient = expr.getKind() == AffineExprKind::CeilDiv
                       ? lhs.ceilDiv(rhs)
                       : lhs.floorDiv(rhs);
  Index low = quotient.getLowerBound(), high = quotient.getUpperBound();
  return low && high ? low + below(high - low + 1) : quotient;
}

/// `map` must lead from each position in `domain` to one in `source`.
void Resolver::checkMap(AffineMap map, ValueRange symbols,
                        ArrayRef<Index> domain, Value source,
                        const Complaint &outside) {
  Indices axes;
  for (auto [axis, extent] : llvm::enumerate(domain))
    axes.push_back(extents.getSpace().axis(axis, extent));
  Indices shape = extents.shapeOf(source);
  Indices position =
      extents.getSpace().fromAffine(map, axes, extents.valuesOf(symbols));
  for (auto [axis, index] : llvm::enumerate(position)) {
    Index last = shape[axis] - 1;
    auto isInside = [&](Index at) {
      return at.isNonNegative() && (last - at).isNonNegative();
    };
    if (Indices more = axes;
        isInside(index) ||
        isInside(loosen(map.getResult(axis), more, extents.valuesOf(symbols),
                        extents.getSpace())))
      continue;
    Indices ends = {index.getLowerBound(), index.getUpperBound()};
    // With a step of unknown sign, either end may be the lower.
    auto own = llvm::filter_to_vector(
        axes, [&](Index variable) { return index.dependsOn(variable); });
    if ((!ends[0] || !ends[1]) && own.size() == 1)
      ends = {substitute(index, own[0], constant(0)),
              substitute(index, own[0], own[0].getUpperBound())};
    if (!ends[0] || !ends[1])
      return reject("the indices of this view have no known bounds");
    Complaint complaint = outside;
    complaint.text += " along axis " + std::to_string(axis);
    Index count = extents.getSpace().product(domain);
    for (Index end : ends) {
      if (!index.isNonNegative())
        requireNonNegative(end, complaint, count);
      if (!(last - index).isNonNegative())
        requireNonNegative(last - end, complaint, count);
    }
  }
}

void Resolver::check(Operation *op) {
  subject = op;
  for (Value tensor :
       llvm::concat<Value>(op->getOperands(), op->getResults())) {
    auto type = dyn_cast<RankedTensorType>(tensor.getType());
    if (type && type.getRank() > maxRank)
      return reject("a tensor may have " + Twine(maxRank) + " axes, not " +
                    Twine(type.getRank()));
    double count = 1;
    for (int64_t extent : type ? type.getShape() : ArrayRef<int64_t>())
      count *= std::max<int64_t>(extent, 1);
    if (count > maxElements)
      return reject("a tensor may have at most 2^56 elements");
  }
  if (auto primitive = cast<PrimitiveOpInterface>(op);
      primitive.getShapeSource())
    checkIterationSpace(primitive);
  else
    for (Index extent : extents.shapeOf(op->getResult(0)))
      requireNonNegative(extent, {"a size is negative"});

  // The axes that are indexed in some other way have rules of their own.
  TypeSwitch<Operation *>(op)
      .Case([&](ViewOp view) {
        checkMap(view.getMap(), view.getSymbols(), extents.shapeOf(view),
                 view.getSource(),
                 {"a slice or view lies outside its source",
                  {view, view.getSource()},
                  " of "});
      })
      .Case([&](PutOp put) {
        Indices domain = extents.shapeOf(put.getUpdates());
        domain.insert(domain.begin(), extents.valueOf(put.getLimit()));
        requireNonNegative(domain.front(), {"the limit of a put is negative"});
        checkMap(put.getMap(), put.getSymbols(), domain, put.getBase(),
                 {"a put lies outside its base",
                  {put.getUpdates(), put.getBase()},
                  " into "});
      })
      .Case([&](ReshapeOp reshape) {
        requireEqual(extents.countOf(reshape.getSource()),
                     extents.countOf(reshape),
                     {"a reshape changes the number of elements",
                      {reshape.getSource(), reshape},
                      " to "});
      })
      .Case([&](SortByOp sort) {
        Index spare = constant(sort.getCapacityAttr().getInt()) -
                      extents.shapeOf(sort.getResult(0))[sort.getAxis()];
        requireNonNegative(spare, {"a sorted row is longer than its capacity",
                                   {sort.getOperand(0)}});
        if (sort.getBitonic() || sort.getDigitBits())
          requireNonNegative(
              spare * -1,
              {"a row that must be full is shorter than its capacity",
               {sort.getOperand(0)}});
      })
      .Case([&](GatherOp gather) {
        Indices table = extents.shapeOf(gather.getTable());
        table.truncate(gather.getIndices().size());
        for (Index extent : table)
          requireNonNegative(extent - 1, {"a gather reads an empty table"},
                             extents.countOf(gather));
      });
}

void Resolver::replace(Operation *op, ValueRange values) {
  for (Value value : values)
    if (Operation *source = value.getDefiningOp())
      extents.visit(source);
  op->replaceAllUsesWith(values);
  extents.forget(op);
  op->erase();
}

/// An axis of extent 0 would let the simplifier prove anything about it.
bool Resolver::replaceIfEmpty(Operation *op) {
  if (auto put = dyn_cast<PutOp>(op);
      put &&
      (extents.countOf(put.getUpdates()) * extents.valueOf(put.getLimit()))
          .is(0)) {
    replace(op, put.getBase());
    return true;
  }
  auto reduce = dyn_cast<ReduceOp>(op);
  bool isEmpty = extents.countOf(op->getResult(0)).is(0);
  if (isa<FullOp>(op) ||
      !(isEmpty || (reduce && extents.countOf(reduce.getOperand(0)).is(0))))
    return false;
  Location loc = op->getLoc();
  SmallVector<Value> values;
  for (OpResult result : op->getResults()) {
    unsigned number = result.getResultNumber();
    SmallVector<Value> sizes = extents.buildSizes(builder, loc, result);
    if (!isEmpty && !reduce.getInits().empty()) {
      values.push_back(ReshapeOp::create(builder, loc, result.getType(),
                                         reduce.getInits()[number], sizes));
      continue;
    }
    TypedAttr value = isEmpty
                          ? builder.getZeroAttr(getBodyType(result.getType()))
                          : cast<TypedAttr>(reduce.getIdentityAttr()[number]);
    values.push_back(
        FullOp::create(builder, loc, result.getType(),
                       arith::ConstantOp::create(builder, loc, value), sizes));
  }
  replace(op, values);
  return true;
}

/// The operands of the named op that `op` comes from.
SmallVector<Value, 2> findBroadcast(BroadcastSizeOp op) {
  llvm::SmallSetVector<Value, 2> tensors;
  // The views that repeat them follow, and have the same location.
  for (Operation *next = op; next && next->getLoc() == op.getLoc() &&
                             (!isPrimitive(next) || isView(next));
       next = next->getNextNode())
    if (auto view = dyn_cast<ViewOp>(next))
      if (Operation *source = view.getSource().getDefiningOp();
          !source || source->getBlock() != op->getBlock() ||
          source->isBeforeInBlock(op))
        tensors.insert(view.getSource());
  return tensors.size() > 1 ? tensors.takeVector() : SmallVector<Value, 2>();
}

void Resolver::resolveBroadcast(BroadcastSizeOp op) {
  Index a = extents.valueOf(op.getLhs()), b = extents.valueOf(op.getRhs());
  if (a == b || b.is(1))
    return replace(op, op.getLhs());
  if (a.is(1))
    return replace(op, op.getRhs());
  if (a.getConstant() && b.getConstant())
    return reject("sizes " + Twine(*a.getConstant()) + " and " +
                  Twine(*b.getConstant()) + " do not broadcast");

  // Examples say which of the three cases this code is for.
  Index one = constant(1);
  std::optional<int64_t> x = extents.exampleOf(a), y = extents.exampleOf(b);
  if (x && y && (x == y || x == 1 || y == 1)) {
    assertThat(x == y ? compare(Predicate::eq, a, b)
                      : compare(Predicate::eq, x == 1 ? a : b, one),
               {"other operands broadcast"}, /*guard=*/true);
    return replace(op, x == 1 ? op.getRhs() : op.getLhs());
  }
  Location loc = op.getLoc();
  Value lhsIsOne = compare(Predicate::eq, a, one);
  Value either = arith::OrIOp::create(builder, loc, lhsIsOne,
                                      compare(Predicate::eq, b, one));
  assertThat(
      arith::OrIOp::create(builder, loc, either, compare(Predicate::eq, a, b)),
      {"the operands' sizes do not broadcast", findBroadcast(op)});
  if (a.getConstant() || b.getConstant())
    return replace(op, a.getConstant() ? op.getLhs() : op.getRhs());
  replace(op, arith::SelectOp::create(builder, loc, lhsIsOne, op.getRhs(),
                                      op.getLhs())
                  .getResult());
}

void Resolver::resolve(Operation *op) {
  subject = op;
  builder.setInsertionPoint(op);
  if (auto broadcast = dyn_cast<BroadcastSizeOp>(op))
    return resolveBroadcast(broadcast);
  if (auto assertion = dyn_cast<cf::AssertOp>(op))
    noteAssertion(parseSizeCheck(assertion).condition);
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    Operation *source = dim.getSource().getDefiningOp();
    if (source && (isPrimitive(source) || isa<TraceOp>(source))) {
      std::optional<int64_t> axis = dim.getConstantIndex();
      if (axis && *axis >= 0 && *axis < dim.getSource().getType().getRank())
        return replace(
            op, extents.build(builder, op->getLoc(), extents.valueOf(dim)));
    }
  }
  if (isPrimitive(op)) {
    check(op);
    if (rejected || replaceIfEmpty(op))
      return;
  }
  extents.visit(op);
}

LogicalResult Resolver::run() {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    resolve(&op);
    if (rejected)
      return failure();
  }
  return success();
}

struct ResolveSizesPass final : impl::ResolveSizesPassBase<ResolveSizesPass> {
  void runOnOperation() override {
    for (Block *block : findBlocksOfPrimitives(getOperation()))
      if (failed(resolveSizes(*block)))
        return signalPassFailure();
  }
};

} // namespace

SmallVector<Block *> findBlocksOfPrimitives(Operation *root) {
  SmallVector<Block *> blocks;
  root->walk([&](Block *block) {
    if (!isa<TraceOp>(block->getParentOp()) &&
        mayHaveSSADominance(*block->getParent()) &&
        llvm::any_of(*block, [](Operation &op) {
          return isPrimitive(&op) || isa<TraceOp, BroadcastSizeOp>(op);
        }))
      blocks.push_back(block);
  });
  return blocks;
}

LogicalResult resolveSizes(Block &block) { return Resolver(block).run(); }

} // namespace mlir::fuse
