// Builds primitives, and keeps one value for each dynamic extent.

#include "Conversion/PrimitiveBuilder.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::fuse {

bool isPrimitiveTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && !tensor.getEncoding() &&
         isElementType(tensor.getElementType());
}

SmallVector<int64_t> otherAxes(int64_t rank, ArrayRef<int64_t> axes) {
  SmallVector<int64_t> others;
  for (int64_t axis = 0; axis < rank; ++axis)
    if (!llvm::is_contained(axes, axis))
      others.push_back(axis);
  return others;
}

Value skipViews(Value tensor) {
  while (isView(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

TypedAttr getSplatConstant(Value tensor) {
  Value source = skipViews(tensor);
  if (isa_and_present<FullOp, tensor::SplatOp>(source.getDefiningOp())) {
    TypedAttr value;
    matchPattern(source.getDefiningOp()->getOperand(0), m_Constant(&value));
    return value;
  }
  SplatElementsAttr splat;
  if (!matchPattern(source, m_Constant(&splat)))
    return {};
  if (isa<IntegerType>(splat.getElementType()))
    return IntegerAttr::get(getBodyType(splat.getType()),
                            splat.getSplatValue<APInt>());
  return dyn_cast<TypedAttr>(splat.getSplatValue<Attribute>());
}

std::optional<int64_t> getMeasuredAxis(tensor::DimOp op) {
  auto type = dyn_cast<RankedTensorType>(op.getSource().getType());
  std::optional<int64_t> axis = op.getConstantIndex();
  if (!type || !axis || *axis < 0 || *axis >= type.getRank())
    return std::nullopt;
  return axis;
}

AffineExpr IndexMap::operator()(OpFoldResult term) {
  if (std::optional<int64_t> constant = getConstantIntValue(term))
    return getAffineConstantExpr(*constant, term.getContext());
  auto value = cast<Value>(term);
  size_t position = llvm::find(symbols, value) - symbols.begin();
  if (position == symbols.size())
    symbols.push_back(value);
  return getAffineSymbolExpr(position, value.getContext());
}

//===- Extents ------------------------------------------------------------===//

/// The axis of an operand that has the same extent, or a null value.
static std::pair<Value, int64_t> inheritedFrom(Value tensor, int64_t axis) {
  auto op = tensor.getDefiningOp<PrimitiveOpInterface>();
  int64_t along = op ? op.getSourceAxis(axis) : kNoAxis;
  if (along == kNoAxis)
    return {};
  return {op.getShapeSource()->get(), along};
}

/// The operands that give the dynamic extents of `tensor`, if its op has such.
static ValueRange sizeOperands(Value tensor) {
  if (!tensor.getDefiningOp())
    return {};
  return llvm::TypeSwitch<Operation *, ValueRange>(tensor.getDefiningOp())
      .Case([](PrimitiveOpInterface op) { return op.getSizeOperands(); })
      .Case<tensor::EmptyOp, tensor::SplatOp>(
          [](auto op) { return op.getDynamicSizes(); })
      .Default([](Operation *) { return ValueRange(); });
}

/// No type can hold a negative extent. As a value, it is refused with a
/// message.
OpFoldResult PrimitiveBuilder::asExtent(Value value) {
  return getConstantIntValue(value).value_or(-1) < 0 ? value
                                                     : getAsOpFoldResult(value);
}

OpFoldResult PrimitiveBuilder::measure(Value tensor, int64_t axis) {
  if (ValueRange sizes = sizeOperands(tensor); !sizes.empty())
    return asExtent(sizes[typeOf(tensor).getDynamicDimIndex(axis)]);
  InsertionGuard guard(*this);
  setInsertionPointAfterValue(tensor);
  auto concat = tensor.getDefiningOp<ConcatOp>();
  if (!concat)
    return make<tensor::DimOp>(tensor, axis);
  OpFoldResult total = getIndexAttr(0);
  for (Value input : concat.getInputs()) {
    OpFoldResult extent = extentOf(input, axis);
    // The program's own `tensor.dim` may come too late.
    if (auto value = dyn_cast<Value>(extent))
      if (auto dim = value.getDefiningOp<tensor::DimOp>();
          dim && dim->getBlock() == concat->getBlock() &&
          concat->isBeforeInBlock(dim))
        extent = make<tensor::DimOp>(input, axis);
    total = compute<arith::AddIOp>(total, extent);
  }
  return total;
}

OpFoldResult PrimitiveBuilder::extentOf(Value tensor, int64_t axis) {
  std::pair<Value, int64_t> at(tensor, axis);
  OpFoldResult extent;
  while (!extent) {
    if (!typeOf(at.first).isDynamicDim(at.second))
      return getIndexAttr(typeOf(at.first).getDimSize(at.second));
    if ((extent = extents.lookup(at)))
      break;
    if (auto next = inheritedFrom(at.first, at.second); next.first)
      at = next;
    else
      extent = measure(at.first, at.second);
  }
  extents[at] = extent;
  extents[{tensor, axis}] = extent;
  return extent;
}

OpFoldResult PrimitiveBuilder::extentOf(tensor::DimOp op, int64_t axis) {
  Value tensor = op.getSource();
  Operation *source = tensor.getDefiningOp();
  if ((source && isPrimitive(source)) || !sizeOperands(tensor).empty() ||
      !typeOf(tensor).isDynamicDim(axis) || extents.contains({tensor, axis}))
    return extentOf(tensor, axis);
  // Only here does it dominate all later uses of the tensor.
  if (op->getBlock() == tensor.getParentBlock())
    extents[{tensor, axis}] = op.getResult();
  return op.getResult();
}

Shape PrimitiveBuilder::shapeOf(Value tensor) {
  Shape shape;
  for (int64_t axis = 0; axis < rankOf(tensor); ++axis)
    shape.push_back(extentOf(tensor, axis));
  return shape;
}

OpFoldResult PrimitiveBuilder::countOf(ArrayRef<OpFoldResult> shape,
                                       ArrayRef<int64_t> axes) {
  OpFoldResult count = getIndexAttr(1);
  for (int64_t axis : axes)
    count = compute<arith::MulIOp>(count, shape[axis]);
  return count;
}

/// Whether `extent` is `part`, or was broadcast with it a few steps ago. The
/// bound keeps a long chain of broadcasts from taking quadratic time.
static bool absorbs(OpFoldResult extent, OpFoldResult part, int depth = 4) {
  if (isOneInteger(part) || isEqualConstantIntOrValue(extent, part))
    return true;
  auto value = dyn_cast<Value>(extent);
  auto op = value ? value.getDefiningOp<BroadcastSizeOp>() : nullptr;
  return op && depth > 0 &&
         (absorbs(op.getLhs(), part, depth - 1) ||
          absorbs(op.getRhs(), part, depth - 1));
}

OpFoldResult PrimitiveBuilder::broadcastExtents(OpFoldResult lhs,
                                                OpFoldResult rhs) {
  if (absorbs(lhs, rhs))
    return lhs;
  if (absorbs(rhs, lhs))
    return rhs;
  Value first = valueOf(lhs), second = valueOf(rhs);
  if (Value swapped = broadcasts.lookup({getBlock(), second, first}))
    return swapped;
  Value &extent = broadcasts[{getBlock(), first, second}];
  if (!extent)
    extent = make<BroadcastSizeOp>(getIndexType(), first, second);
  return extent;
}

Value PrimitiveBuilder::valueOf(OpFoldResult extent) {
  return getValueOrCreateConstantIndexOp(*this, getLoc(), extent);
}

//===- Views --------------------------------------------------------------===//

Value PrimitiveBuilder::view(Value source, const IndexMap &map,
                             ArrayRef<OpFoldResult> shape) {
  auto affine = AffineMap::get(shape.size(), map.symbols.size(), map.results,
                               getContext());
  if (affine.isIdentity() &&
      isEqualConstantIntOrValueArray(shapeOf(source), shape))
    return source;
  SmallVector<Value> symbols;
  for (auto [position, symbol] : llvm::enumerate(map.symbols))
    if (affine.isFunctionOfSymbol(position))
      symbols.push_back(convert(symbol, getIndexType()));
  return make<ViewOp>(source, compressUnusedSymbols(affine), symbols, shape);
}

Value PrimitiveBuilder::spread(Value source, ArrayRef<int64_t> axes,
                               ArrayRef<OpFoldResult> shape) {
  IndexMap map;
  Shape own(shape);
  for (auto [from, to] : llvm::enumerate(axes)) {
    map.results.push_back(getAffineDimExpr(to));
    own[to] = extentOf(source, from);
  }
  return view(source, map, own);
}

Value PrimitiveBuilder::transpose(Value source, ArrayRef<int64_t> axes) {
  return spread(source, invertPermutationVector(axes), Shape(axes.size()));
}

Value PrimitiveBuilder::slice(Value source, ArrayRef<OpFoldResult> offsets,
                              ArrayRef<OpFoldResult> sizes,
                              ArrayRef<OpFoldResult> steps) {
  IndexMap map;
  for (auto [axis, offset, step] : llvm::enumerate(offsets, steps)) {
    AffineExpr start = map(offset);
    map.results.push_back(getAffineDimExpr(axis) * map(step) + start);
  }
  return view(source, map, sizes);
}

Value PrimitiveBuilder::reshape(Value source, ArrayRef<OpFoldResult> shape) {
  Shape from = shapeOf(source);
  // Where only unit axes come and go, a view says more than a reshape does.
  IndexMap map;
  size_t axis = 0;
  auto skipUnits = [&] {
    while (axis < shape.size() && isOneInteger(shape[axis]))
      ++axis;
  };
  for (OpFoldResult extent : from) {
    if (axis < shape.size() && isEqualConstantIntOrValue(extent, shape[axis])) {
      map.results.push_back(getAffineDimExpr(axis++));
    } else if (isOneInteger(extent)) {
      map.results.push_back(getAffineConstantExpr(0));
    } else {
      skipUnits();
      if (axis == shape.size() ||
          !isEqualConstantIntOrValue(extent, shape[axis]))
        return make<ReshapeOp>(source, shape);
      map.results.push_back(getAffineDimExpr(axis++));
    }
  }
  skipUnits();
  return axis == shape.size() ? view(source, map, shape)
                              : make<ReshapeOp>(source, shape);
}

Value PrimitiveBuilder::conform(Value value, RankedTensorType type) {
  if (value.getType() == type)
    return value;
  SmallVector<Value> sizes;
  bool refines = false;
  for (int64_t axis = 0; axis < type.getRank(); ++axis) {
    OpFoldResult extent = extentOf(value, axis);
    if (type.isDynamicDim(axis))
      sizes.push_back(valueOf(extent));
    else
      refines |= !isConstantIntValue(extent, type.getDimSize(axis));
  }
  // A view would cut a longer tensor short, where a reshape reports it.
  if (refines)
    return make<ReshapeOp>(type, value, sizes);
  return make<ViewOp>(type, value, getMultiDimIdentityMap(type.getRank()),
                      ValueRange(), sizes);
}

//===- Other primitives ---------------------------------------------------===//

Value PrimitiveBuilder::full(Value scalar, Type element,
                             ArrayRef<OpFoldResult> shape) {
  return make<FullOp>(scalar, element, shape);
}

Value PrimitiveBuilder::findUniformElement(Value tensor) {
  // Dynamic extents have yet to be checked by whatever uses the tensor.
  TypedAttr splat = getSplatConstant(tensor);
  return splat && typeOf(tensor).hasStaticShape() ? constant(splat) : Value();
}

Value PrimitiveBuilder::zeros(Type element, ArrayRef<OpFoldResult> shape) {
  return full(constant(element, 0), element, shape);
}

Value PrimitiveBuilder::positions(ArrayRef<OpFoldResult> shape,
                                  ArrayRef<int64_t> axes) {
  std::optional<int64_t> count = getConstantIntValue(countOf(shape, axes));
  Type element = getIntegerType(count && llvm::isInt<32>(*count) ? 32 : 64);
  if (axes.empty())
    return zeros(element, shape);
  Value rank = make<IotaOp>(axes.front(), element, shape);
  for (int64_t axis : axes.drop_front()) {
    Value extent = convert(valueOf(shape[axis]), element);
    rank = map({rank, make<IotaOp>(axis, element, shape)}, element,
               [&](ScalarBuilder &s, ValueRange x) {
                 return s.add(s.mul(x[0], extent), x[1]);
               });
  }
  return rank;
}

Value PrimitiveBuilder::update(Value base, Value update,
                               ArrayRef<OpFoldResult> offsets,
                               ArrayRef<int64_t> steps) {
  SmallVector<int64_t> ones(offsets.size(), 1);
  return make<UpdateSliceOp>(
      base.getType(), update, base,
      getValueOrCreateConstantIndexOp(*this, getLoc(), offsets),
      steps.empty() ? ArrayRef(ones) : steps);
}

Shape PrimitiveBuilder::paddedShape(Value source, ArrayRef<OpFoldResult> low,
                                    ArrayRef<OpFoldResult> high) {
  Shape shape = shapeOf(source);
  for (auto [extent, before, after] : llvm::zip_equal(shape, low, high))
    extent =
        compute<arith::AddIOp>(extent, compute<arith::AddIOp>(before, after));
  return shape;
}

Value PrimitiveBuilder::pad(Value source, Value scalar,
                            ArrayRef<OpFoldResult> low,
                            ArrayRef<OpFoldResult> high) {
  if (llvm::all_of(low, isZeroInteger) && llvm::all_of(high, isZeroInteger))
    return source;
  Shape shape = paddedShape(source, low, high);
  return update(full(scalar, elementOf(source), shape), source, low);
}

Value PrimitiveBuilder::gather(Value table, IndexMap map, ValueRange indices) {
  Shape points = shapeOf(indices.front()), shape;
  for (auto [axis, result] : llvm::enumerate(map.results)) {
    if (result) {
      result = result.shiftDims(points.size(), indices.size());
    } else {
      result = getAffineDimExpr(shape.size());
      shape.push_back(extentOf(table, axis));
    }
  }
  shape.append(points);
  return make<GatherOp>(view(table, map, shape), indices);
}

Value PrimitiveBuilder::gatherAlong(Value table, int64_t axis, Value indices) {
  IndexMap map;
  for (int64_t own : llvm::seq(rankOf(table)))
    map.results.push_back(own == axis ? AffineExpr() : getAffineDimExpr(own));
  return gather(table, map, indices);
}

SmallVector<Value> PrimitiveBuilder::mapMany(ValueRange inputs,
                                             TypeRange elements,
                                             TupleFunction body) {
  auto fill = [&](OpBuilder &builder, Location loc, ValueRange arguments) {
    ScalarBuilder scalars(loc, builder);
    return body(scalars, arguments);
  };
  return MapOp::create(*this, inputs, elements, BodyBuilder(fill)).getResults();
}

Value PrimitiveBuilder::map(ValueRange inputs, Type element,
                            ScalarFunction body) {
  return mapMany(inputs, element, [&](ScalarBuilder &s, ValueRange x) {
    return SmallVector<Value>{body(s, x)};
  })[0];
}

Value PrimitiveBuilder::convertElements(Value tensor, Type element) {
  if (elementOf(tensor) == element)
    return tensor;
  return map(tensor, element, [&](ScalarBuilder &s, ValueRange x) {
    return s.convert(x[0], elementOf(tensor), element);
  });
}

TypedAttr PrimitiveBuilder::identityOf(Combiner combiner, Type element) {
  Type type = getBodyType(element);
  if (combiner == Combiner::xori)
    return getZeroAttr(type);
  auto floats = dyn_cast<FloatType>(type);
  bool lacksInfinity =
      floats && !APFloat::semanticsHasInf(floats.getFloatSemantics());
  return arith::getIdentityValueAttr(combiner, type, *this, getLoc(),
                                     /*useOnlyFiniteValue=*/lacksInfinity);
}

Value PrimitiveBuilder::reduce(Combiner combiner, Value input,
                               ArrayRef<int64_t> axes, Value init) {
  if (axes.empty() && !init)
    return input;
  Type element = elementOf(input);
  TypedAttr identity = identityOf(combiner, element);
  TypedAttr start = init ? getSplatConstant(init) : identity;
  // Only -0.0 leaves every sum as it is, and only NaN every maxnumf. What
  // front ends start from instead may count any number of times too.
  if (combiner == Combiner::addf && start != identity)
    identity = getFloatAttr(element, -0.0);
  if ((combiner == Combiner::maxnumf &&
       start == identityOf(Combiner::maximumf, element)) ||
      (combiner == Combiner::minnumf &&
       start == identityOf(Combiner::minimumf, element)))
    identity = start;

  // The gradient of a broadcast sums over axes of one element. As a map, that
  // fuses with anything.
  if (llvm::all_of(axes, [&](int64_t axis) {
        return typeOf(input).getDimSize(axis) == 1;
      })) {
    IndexMap first;
    first.results.assign(rankOf(input), getAffineConstantExpr(0));
    Shape shape;
    for (int64_t axis : otherAxes(rankOf(input), axes)) {
      first.results[axis] = getAffineDimExpr(shape.size());
      shape.push_back(extentOf(input, axis));
    }
    return map({start == identity ? full(constant(identity), element, shape)
                                  : convertElements(init, element),
                view(input, first, shape)},
               element, [&](ScalarBuilder &s, ValueRange x) {
                 return arith::getReductionOp(combiner, s, getLoc(), x[0],
                                              x[1]);
               });
  }

  auto combine = [&](OpBuilder &builder, Location loc, ValueRange x) {
    return SmallVector<Value>{
        arith::getReductionOp(combiner, builder, loc, x[0], x[1])};
  };
  SmallVector<Value> inits;
  if (start != identity)
    inits.push_back(convertElements(init, element));
  return ReduceOp::create(*this, ValueRange(input), ValueRange(inits), axes,
                          ArrayRef<Attribute>(identity), BodyBuilder(combine))
      .getResult(0);
}

Value PrimitiveBuilder::put(Value into, Value updates, Value indices,
                            OpFoldResult limit, int64_t axis, AffineExpr place,
                            ScalarFunction body) {
  SmallVector<AffineExpr> position;
  for (int64_t own : llvm::seq(rankOf(into)))
    position.push_back(own == axis ? place : getAffineDimExpr(own + 1));
  auto op = PutOp::create(
      *this, into.getType(), updates, into, indices, valueOf(limit),
      AffineMap::get(rankOf(updates) + 1, 0, position, getContext()),
      ValueRange(), /*in_order=*/nullptr);
  ScalarBuilder s(getLoc(), *this);
  Block *block = s.createBlock(
      &op.getRegion(), {},
      {getBodyType(into.getType()), getBodyType(updates.getType())},
      {getLoc(), getLoc()});
  YieldOp::create(s, body(s, block->getArguments()));
  return op;
}

void PrimitiveBuilder::fillPairBody(Operation *op, TupleFunction body) {
  SmallVector<Type> types = llvm::map_to_vector(
      llvm::concat<Value>(op->getResults(), op->getResults()),
      [](Value tensor) { return getBodyType(tensor.getType()); });
  ScalarBuilder s(getLoc(), *this);
  Block *block = s.createBlock(&op->getRegion(0), {}, types,
                               SmallVector<Location>(types.size(), getLoc()));
  YieldOp::create(s, body(s, block->getArguments()));
}

SmallVector<Value> PrimitiveBuilder::scan(ValueRange inputs, int64_t axis,
                                          ArrayRef<Attribute> identity,
                                          TupleFunction body) {
  auto op = ScanOp::create(*this, inputs.getTypes(), inputs,
                           static_cast<uint64_t>(axis), getArrayAttr(identity));
  fillPairBody(op, body);
  return op.getResults();
}

TypedAttr PrimitiveBuilder::exactIdentityOf(Combiner combiner, Type element) {
  return combiner == Combiner::addf ? getFloatAttr(element, -0.0)
                                    : identityOf(combiner, element);
}

Value PrimitiveBuilder::scan(Combiner combiner, Value input, int64_t axis) {
  return scan(input, axis, exactIdentityOf(combiner, elementOf(input)),
              [&](ScalarBuilder &s, ValueRange x) {
                return SmallVector<Value>{
                    arith::getReductionOp(combiner, s, s.getLoc(), x[0], x[1])};
              })[0];
}

//===- On the host --------------------------------------------------------===//

void PrimitiveBuilder::require(OpFoldResult lhs, arith::CmpIPredicate predicate,
                               OpFoldResult rhs, StringRef message) {
  Value holds =
      createOrFold<arith::CmpIOp>(predicate, valueOf(lhs), valueOf(rhs));
  if (!matchPattern(holds, m_One()))
    cf::AssertOp::create(*this, holds, message);
}

SmallVector<Value>
PrimitiveBuilder::loopWhile(ValueRange carried, arith::CmpIPredicate predicate,
                            OpFoldResult limit,
                            function_ref<SmallVector<Value>(ValueRange)> body) {
  // The shapes never change, which the types alone would not tell.
  SmallVector<Shape> shapes = llvm::map_to_vector(carried, [&](Value value) {
    return isa<TensorType>(value.getType()) ? shapeOf(value) : Shape();
  });
  auto keepShapes = [&](ValueRange values) {
    for (auto [value, shape] : llvm::zip_equal(values, shapes))
      for (auto [axis, extent] : llvm::enumerate(shape))
        extents[{value, axis}] = extent;
  };
  auto loop = scf::WhileOp::create(*this, carried.getTypes(), carried, nullptr,
                                   nullptr);
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBeforeBody());
  Value goesOn = make<arith::CmpIOp>(predicate, loop.getBeforeArguments()[0],
                                     valueOf(limit));
  scf::ConditionOp::create(*this, goesOn, loop.getBeforeArguments());
  setInsertionPointToStart(loop.getAfterBody());
  keepShapes(loop.getAfterArguments());
  SmallVector<Value> next = body(loop.getAfterArguments());
  for (auto [value, type] : llvm::zip_equal(next, carried.getTypes()))
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      value = conform(value, tensor);
  scf::YieldOp::create(*this, next);
  keepShapes(loop.getResults());
  return loop.getResults();
}

} // namespace mlir::fuse
