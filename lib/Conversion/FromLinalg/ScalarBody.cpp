// The work of one position, taken from a foreign body and cut into primitives.

#include "Conversion/FromLinalg/ScalarBody.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

#include <cmath>

namespace mlir::fuse {

static bool isBodyScalar(Type type) {
  return type.isIndex() || isElementType(type);
}

ScalarBody::ScalarBody(PrimitiveBuilder &builder, ArrayRef<OpFoldResult> shape)
    : builder(builder), shape(shape),
      scalars(builder.getLoc(), OpBuilder(builder.getContext())),
      forms(block, shape) {
  scalars.setInsertionPointToEnd(&block);
}

//===- Import -------------------------------------------------------------===//

static bool isOnScalars(Operation *op) {
  return llvm::all_of(op->getOperandTypes(), isBodyScalar) &&
         llvm::all_of(op->getResultTypes(), isBodyScalar);
}

bool ScalarBody::isArithmetic(Operation *op) {
  if (!isa<UnrealizedConversionCastOp>(op))
    return isBodyOp(op) && isOnScalars(op);
  return op->getNumOperands() == 1 && op->getNumResults() == 1 &&
         isOnScalars(op) &&
         getBodyType(op->getOperand(0).getType()) ==
             getBodyType(op->getResult(0).getType());
}

static bool isImportable(Operation *op) {
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return isPrimitiveTensor(extract.getTensor().getType());
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return getMeasuredAxis(dim).has_value();
  return ScalarBody::isArithmetic(op) ||
         (isa<linalg::IndexOp, linalg::YieldOp, tensor::YieldOp, scf::IfOp,
              scf::YieldOp, affine::AffineApplyOp>(op) &&
          isOnScalars(op));
}

bool ScalarBody::canImport(Block &source, ValueRange accumulators) {
  DenseSet<Value> carried(accumulators.begin(), accumulators.end());
  for (Operation &top : source) {
    bool importable = true, isCarried = false, standsApart = false;
    top.walk([&](Operation *op) {
      importable &= isImportable(op);
      standsApart |= isa<tensor::ExtractOp, cf::AssertOp>(op);
      for (Value operand : op->getOperands())
        isCarried |= carried.contains(operand);
    });
    if (!importable || (isCarried && standsApart))
      return false;
    if (isCarried)
      carried.insert_range(top.getResults());
  }
  return true;
}

SmallVector<Value> ScalarBody::import(Block &source, ValueRange arguments,
                                      ArrayRef<int64_t> loopAxes) {
  IRMapping mapping;
  mapping.map(source.getArguments(), arguments);
  findDiscardable(source);
  SmallVector<Value> yielded = importBlock(source, mapping, loopAxes, {});
  checkDiscardableReads(mapping);
  scalars.setLoc(builder.getLoc());
  return yielded;
}

static SmallVector<Value> lookUp(ValueRange values, const IRMapping &mapping) {
  return llvm::map_to_vector(
      values, [&](Value value) { return mapping.lookupOrDefault(value); });
}

SmallVector<Value> ScalarBody::importBlock(Block &source, IRMapping &mapping,
                                           ArrayRef<int64_t> loopAxes,
                                           Value condition) {
  for (Operation &op : source.without_terminator()) {
    scalars.setLoc(op.getLoc());
    mapping.map(op.getResults(), importOp(op, mapping, loopAxes, condition));
  }
  return llvm::map_to_vector(lookUp(source.back().getOperands(), mapping),
                             [&](Value value) { return toSignless(value); });
}

/// Only a scalar from outside the body can have a signedness.
Value ScalarBody::toSignless(Value value) {
  Type type = getBodyType(value.getType());
  if (value.getType() == type)
    return value;
  SmallVector<Value, 1> results;
  builder.createOrFold<UnrealizedConversionCastOp>(results, type, value);
  return results.front();
}

SmallVector<Value> ScalarBody::importOp(Operation &op, IRMapping &mapping,
                                        ArrayRef<int64_t> loopAxes,
                                        Value condition) {
  SmallVector<Value> operands = lookUp(op.getOperands(), mapping);
  if (isa<UnrealizedConversionCastOp>(op))
    return {toSignless(operands[0])};
  if (auto index = dyn_cast<linalg::IndexOp>(op))
    return {position(loopAxes[index.getDim()])};
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return {builder.valueOf(
        builder.extentOf(dim.getSource(), *getMeasuredAxis(dim)))};
  if (isa<tensor::ExtractOp>(op))
    return {read(operands[0], ArrayRef(operands).drop_front(), condition,
                 discardable.contains(&op) ? &discardable[&op] : nullptr)};
  if (auto affine = dyn_cast<affine::AffineApplyOp>(op)) {
    unsigned dims = affine.getMap().getNumDims();
    return {apply(affine.getMap().getResult(0),
                  ArrayRef(operands).take_front(dims),
                  ArrayRef(operands).drop_front(dims))};
  }
  if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
    Value holds = condition
                      ? scalars.either(scalars.invert(condition), operands[0])
                      : operands[0];
    assertions.push_back(cf::AssertOp::create(scalars, assertion.getLoc(),
                                              holds, assertion.getMsg()));
    return {};
  }
  auto branch = dyn_cast<scf::IfOp>(op);
  if (!branch)
    return importArithmetic(op, mapping);

  // Both sides are computed, but each reads and asserts only where it is taken.
  auto importSide = [&](Region &side, Value taken) {
    if (side.empty())
      return SmallVector<Value>();
    return importBlock(side.front(), mapping, loopAxes,
                       condition ? scalars.both(condition, taken) : taken);
  };
  SmallVector<Value> results = importSide(branch.getThenRegion(), operands[0]);
  SmallVector<Value> others =
      importSide(branch.getElseRegion(), scalars.invert(operands[0]));
  for (auto [result, other] : llvm::zip_equal(results, others))
    result = scalars.select(operands[0], result, other);
  return results;
}

/// What is the same at every position is computed outside the body, where it
/// can be a constant, the scalar of a `fuse.full` or the symbol of a view.
SmallVector<Value> ScalarBody::importArithmetic(Operation &op,
                                                IRMapping &mapping) {
  bool varies = llvm::any_of(op.getOperands(), [&](Value operand) {
    return mapping.lookupOrDefault(operand).getParentBlock() == &block;
  });
  ScalarBuilder &to = varies || !isPure(&op) ? scalars : builder;
  if (isa<math::PowFOp, math::FPowIOp>(op)) {
    SmallVector<Value> x = lookUp(op.getOperands(), mapping);
    if (Value product = to.multiplyOut(x[0], x[1]))
      return {product};
  }
  // An `arith.select` may choose between signed or unsigned integers.
  auto operands =
      llvm::map_to_vector(lookUp(op.getOperands(), mapping),
                          [&](Value operand) { return toSignless(operand); });
  Operation *copy = to.clone(op);
  copy->setOperands(operands);
  for (Value result : copy->getResults())
    result.setType(getBodyType(result.getType()));
  SmallVector<Value> folded;
  if (succeeded(to.tryFold(copy, folded)) && !folded.empty())
    return folded;
  return copy->getResults();
}

//===- Reads --------------------------------------------------------------===//

Value ScalarBody::accumulator(Type type) {
  return block.addArgument(getBodyType(type), builder.getLoc());
}

Value ScalarBody::element(Value tensor) {
  if (Value uniform = builder.findUniformElement(tensor))
    return uniform;
  Value argument = accumulator(tensor.getType());
  tensors[argument] = tensor;
  auto view = tensor.getDefiningOp<ViewOp>();
  if (auto iota = (view ? view.getSource() : tensor).getDefiningOp<IotaOp>();
      iota && (!view || view.getSymbols().empty()))
    forms.set(argument, view ? view.getMap().getResult(iota.getAxis())
                             : builder.getAffineDimExpr(iota.getAxis()));
  return argument;
}

Value ScalarBody::position(int64_t axis) {
  Value iota = builder.make<IotaOp>(axis, builder.getI64Type(), shape);
  return scalars.convert(element(iota), scalars.getIndexType());
}

SmallVector<Value> ScalarBody::positions() {
  return llvm::map_to_vector(llvm::seq<int64_t>(shape.size()),
                             [&](int64_t axis) { return position(axis); });
}

Value ScalarBody::apply(AffineExpr expr, ValueRange dims, ValueRange symbols) {
  Value result =
      affine::expandAffineExpr(scalars, scalars.getLoc(), expr, dims, symbols);
  bool known = true;
  auto formsOf = [&](ValueRange values, bool (*uses)(AffineExpr, unsigned)) {
    SmallVector<AffineExpr> found;
    for (auto [position, value] : llvm::enumerate(values)) {
      found.push_back(forms.get(value));
      known &= found.back() || !uses(expr, position);
    }
    return found;
  };
  auto dimForms = formsOf(
      dims, [](AffineExpr e, unsigned i) { return e.isFunctionOfDim(i); });
  auto symbolForms = formsOf(symbols, [](AffineExpr e, unsigned i) {
    return e.isFunctionOfSymbol(i);
  });
  if (known && isa<AffineBinaryOpExpr>(expr))
    forms.set(result, expr.replaceDimsAndSymbols(dimForms, symbolForms));
  return result;
}

/// Matches `extent == 1 ? 0 : i`, which is how a front end broadcasts an axis
/// that may be 1 at run time, and returns `i`.
static Value matchBroadcastIndex(Value index, OpFoldResult extent) {
  auto select = index.getDefiningOp<arith::SelectOp>();
  auto test =
      select ? select.getCondition().getDefiningOp<arith::CmpIOp>() : nullptr;
  if (test && test.getPredicate() == arith::CmpIPredicate::eq &&
      OpFoldResult(test.getLhs()) == extent && isOneInteger(test.getRhs()) &&
      isZeroInteger(select.getTrueValue()))
    return select.getFalseValue();
  return {};
}

static bool isLinear(AffineExpr form) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(form);
  return !binary || ((form.getKind() == AffineExprKind::Add ||
                      form.getKind() == AffineExprKind::Mul) &&
                     isLinear(binary.getLHS()) && isLinear(binary.getRHS()));
}

Value ScalarBody::read(Value table, ValueRange indices, Value condition,
                       Value *inRange) {
  IndexMap map;
  Shape low(indices.size(), builder.getIndexAttr(0)), high(low);
  SmallVector<Value> computed;
  for (auto [axis, index] : llvm::enumerate(indices)) {
    OpFoldResult extent = builder.extentOf(table, axis);
    std::optional<int64_t> size = getConstantIntValue(extent);
    Value broadcast = condition ? Value() : matchBroadcastIndex(index, extent);
    AffineExpr form = forms.get(broadcast ? broadcast : index);
    AffineExpr own = forms.get(builder.valueOf(extent));
    if (form && broadcast)
      form = form % own;

    Interval range = form ? forms.rangeOf(form) : Interval{NAN, NAN};
    if (size && std::abs(range.low) + std::abs(range.high) < 0x1p52) {
      // A read outside the table is under a false condition, or its value is
      // never used. Padding makes it harmless and keeps the access a view.
      int64_t before = std::max<int64_t>(-std::llround(range.low), 0);
      low[axis] = builder.getIndexAttr(before);
      high[axis] = builder.getIndexAttr(
          std::max<int64_t>(std::llround(range.high) + 1 - *size, 0));
      map.results.push_back(form + before);
      continue;
    }
    // The host finds the exact bounds of these, and checks them. A read that
    // may be discarded may also leave them, unless it cannot.
    auto dim = dyn_cast_if_present<AffineDimExpr>(form);
    bool wraps = form && form.getKind() == AffineExprKind::Mod &&
                 cast<AffineBinaryOpExpr>(form).getRHS() == own;
    bool spans =
        dim && isEqualConstantIntOrValue(shape[dim.getPosition()], extent);
    if (form && !condition &&
        (wraps || spans || (!inRange && isLinear(form)))) {
      map.results.push_back(form);
      continue;
    }
    map.results.emplace_back();
    Value integer = index;
    if (auto cast = index.getDefiningOp<arith::IndexCastOp>();
        cast && !cast.getIn().getType().isInteger(1))
      integer = cast.getIn();
    Value taken = condition;
    if (inRange) {
      Value fits = scalars.compare(index, Relation::Lt, builder.valueOf(extent),
                                   /*isUnsigned=*/true);
      taken = condition ? scalars.both(condition, fits) : fits;
      if (condition)
        fits = scalars.either(scalars.invert(condition), fits);
      *inRange = *inRange ? scalars.both(*inRange, fits) : fits;
    }
    if (taken) {
      // The untaken side reads element 0, so there has to be one.
      integer = scalars.select(taken, integer, scalars.like(integer, 0));
      high[axis] = builder.getIndexAttr(size.value_or(0) == 0 ? 1 : 0);
    }
    computed.push_back(integer);
  }

  llvm::append_range(map.symbols, forms.getSymbols());
  table = builder.pad(table, builder.constant(elementOf(table), 0), low, high);
  if (computed.empty())
    return element(builder.view(table, map, shape));
  SmallVector<Type> types;
  for (Value index : computed)
    types.push_back(index.getType().isIndex() ? builder.getI64Type()
                                              : index.getType());
  return element(builder.gather(table, map, materialize(computed, types)));
}

/// The op that gives on the value of `use`: its owner, or the `scf.if` that the
/// owner ends.
static Operation *consumerOf(OpOperand &use) {
  Operation *user = use.getOwner();
  return isa<scf::YieldOp>(user) ? user->getParentOp() : user;
}

/// The conditions under which `use` counts, each with the value it must have.
static SmallVector<std::pair<Value, bool>> conditionsOf(OpOperand &use) {
  SmallVector<std::pair<Value, bool>> conditions;
  Operation *user = use.getOwner();
  if (isa<arith::SelectOp>(user) && use.getOperandNumber() > 0)
    conditions.emplace_back(user->getOperand(0), use.getOperandNumber() == 1);
  for (Region *side = user->getParentRegion();
       side != use.get().getParentRegion(); side = side->getParentRegion())
    conditions.emplace_back(side->getParentOp()->getOperand(0),
                            side->getRegionNumber() == 0);
  return conditions;
}

void ScalarBody::findDiscardable(Block &source) {
  auto mayBeDiscarded = [&](OpOperand &use) {
    return !conditionsOf(use).empty() || discardable.contains(consumerOf(use));
  };
  for (Operation &op : llvm::reverse(source)) {
    if (op.getNumResults() != 0 && isMemoryEffectFree(&op) &&
        llvm::all_of(op.getUses(), mayBeDiscarded))
      discardable.insert({&op, Value()});
    for (Region &side : op.getRegions())
      for (Block &inner : side)
        findDiscardable(inner);
  }
}

/// Front ends spell an ignored label as a read whose value a select discards.
/// Such a read has been made harmless, and is a fault only where it is kept:
///
///   %p = extract %t[%i]           =>   %p = extract %t[%ok ? %i : 0]
///   %r = select %c, %p, %zero          %r = select %c, %p, %zero
///                                      assert !%c || %ok
void ScalarBody::checkDiscardableReads(const IRMapping &mapping) {
  auto ops = std::exchange(discardable, {});
  if (llvm::none_of(ops.values(), [](Value inRange) { return !!inRange; }))
    return;
  // An assertion cannot wait for an accumulator.
  auto isCarried = [&](Value value) {
    return block.getNumArguments() != tensors.size() &&
           llvm::any_of(slice(value).arguments, [&](Value argument) {
             return !tensors.contains(argument);
           });
  };
  Value never = scalars.constant(scalars.getI1Type(), 0);
  Value always = scalars.invert(never);
  DenseMap<Operation *, Value> discarded;
  for (auto [op, inRange] : ops) {
    scalars.setLoc(op->getLoc());
    Value byAll = always;
    for (OpOperand &use : op->getUses()) {
      Value byUser = discarded.lookup_or(consumerOf(use), never);
      for (auto [condition, wanted] : conditionsOf(use))
        if (Value test = mapping.lookupOrDefault(condition); !isCarried(test))
          byUser = scalars.either(byUser, wanted ? scalars.invert(test) : test);
      byAll = scalars.both(byAll, byUser);
    }
    discarded[op] = byAll;
    if (inRange)
      assertions.push_back(cf::AssertOp::create(scalars,
                                                scalars.either(byAll, inRange),
                                                "gather index out of range"));
  }
}

//===- Primitives ---------------------------------------------------------===//

ScalarBody::Slice ScalarBody::slice(ValueRange values,
                                    ArrayRef<Operation *> ops,
                                    const IRMapping &known) {
  Slice found;
  DenseSet<Operation *> needed(ops.begin(), ops.end());
  auto need = [&](ValueRange operands) {
    for (Value value : operands) {
      if (value.getParentBlock() != &block || known.contains(value))
        continue;
      if (Operation *op = value.getDefiningOp())
        needed.insert(op);
      else
        found.arguments.insert(value);
    }
  };
  need(values);
  for (Operation &op : llvm::reverse(block))
    if (needed.contains(&op)) {
      need(op.getOperands());
      found.ops.push_back(&op);
    }
  std::ranges::reverse(found.ops);
  return found;
}

bool ScalarBody::dependsOn(Value value, Value argument) {
  return slice(value).arguments.contains(argument);
}

SmallVector<Value> ScalarBody::replay(OpBuilder &to, ValueRange values,
                                      IRMapping &mapping) {
  for (Operation *op :
       slice(values, std::exchange(assertions, {}), mapping).ops)
    to.clone(*op, mapping);
  return lookUp(values, mapping);
}

SmallVector<Value> ScalarBody::tensorsOf(ArrayRef<Value> arguments) {
  if (arguments.empty())
    return {builder.zeros(builder.getI1Type(), shape)};
  return llvm::map_to_vector(arguments,
                             [&](Value value) { return tensors.at(value); });
}

/// The tensor of `value`, if it takes no map.
Value ScalarBody::findTensor(Value value, Type element) {
  if (Value tensor = tensors.lookup(value))
    return elementOf(tensor) == element ? tensor : Value();
  if (value.getParentBlock() != &block)
    return builder.full(builder.convert(value, element), element, shape);
  if (auto dim = dyn_cast_if_present<AffineDimExpr>(forms.get(value)))
    return builder.make<IotaOp>(static_cast<int64_t>(dim.getPosition()),
                                element, shape);
  return {};
}

SmallVector<Value> ScalarBody::materialize(ValueRange values,
                                           TypeRange elements) {
  SmallVector<Value> results, computed;
  SmallVector<Type> types;
  for (auto [value, element] : llvm::zip_equal(values, elements)) {
    results.push_back(assertions.empty() ? findTensor(value, element)
                                         : Value());
    if (!results.back()) {
      computed.push_back(scalars.convert(value, element));
      types.push_back(element);
    }
  }
  if (computed.empty())
    return results;

  auto arguments = slice(computed, assertions).arguments.takeVector();
  llvm::sort(arguments, [](Value lhs, Value rhs) {
    return cast<BlockArgument>(lhs).getArgNumber() <
           cast<BlockArgument>(rhs).getArgNumber();
  });
  auto fill = [&](OpBuilder &to, Location, ValueRange inputs) {
    IRMapping mapping;
    mapping.map(arguments, inputs);
    return replay(to, computed, mapping);
  };
  auto map = MapOp::create(builder, ValueRange(tensorsOf(arguments)),
                           TypeRange(types), BodyBuilder(fill));
  auto next = map.getResults().begin();
  for (Value &result : results)
    if (!result)
      result = *next++;
  return results;
}

Value ScalarBody::materialize(Value value, Type element) {
  return materialize(ValueRange(value),
                     TypeRange(element ? element : value.getType()))[0];
}

ValueRange ScalarBody::reduceInOrder(ValueRange accumulators, ValueRange next,
                                     ValueRange inits, ArrayRef<int64_t> axes) {
  IRMapping mapping;
  mapping.map(accumulators, accumulators);
  auto arguments = slice(next, assertions, mapping).arguments.takeVector();
  auto fill = [&](OpBuilder &to, Location, ValueRange inputs) {
    mapping.map(accumulators, inputs);
    mapping.map(arguments, inputs.drop_front(accumulators.size()));
    return replay(to, next, mapping);
  };
  return ReduceOp::create(builder, ValueRange(tensorsOf(arguments)), inits,
                          axes, ArrayRef<Attribute>(), BodyBuilder(fill))
      .getResults();
}

} // namespace mlir::fuse
