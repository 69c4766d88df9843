// Builders, verifiers, folds and iteration axes of the primitives.

#include "mlir-fuse/Dialect/Primitives.h"

#include "Dialect/Fuse/Bodies.h"
#include "Dialect/Fuse/Interfaces.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

#define GET_OP_CLASSES
#include "mlir-fuse/Dialect/Primitives.cpp.inc"

namespace mlir::fuse {

void FuseDialect::addPrimitives() {
  addOperations<
#define GET_OP_LIST
#include "mlir-fuse/Dialect/Primitives.cpp.inc"
      >();
}

//===- Bodies -------------------------------------------------------------===//

bool isBodyOp(Operation *op) {
  auto isScalar = [](Type type) { return type.isIntOrIndexOrFloat(); };
  return (isa_and_present<arith::ArithDialect, math::MathDialect>(
              op->getDialect()) ||
          isa<cf::AssertOp>(op)) &&
         llvm::all_of(op->getOperandTypes(), isScalar) &&
         llvm::all_of(op->getResultTypes(), isScalar);
}

SmallVector<Type> getBodyTypes(TypeRange types) {
  return llvm::map_to_vector(types, getBodyType);
}

void buildBody(OpBuilder &builder, OperationState &state, TypeRange arguments,
               BodyBuilder body) {
  OpBuilder::InsertionGuard guard(builder);
  SmallVector<Location> locations(arguments.size(), state.location);
  Block *block =
      builder.createBlock(state.addRegion(), {}, arguments, locations);
  YieldOp::create(builder, state.location,
                  body(builder, state.location, block->getArguments()));
}

static LogicalResult verifyYield(Operation *op, TypeRange results) {
  Block &block = op->getRegion(0).front();
  auto yield = block.empty() ? nullptr : dyn_cast<YieldOp>(block.back());
  if (!yield)
    return op->emitOpError("expected the body to end in fuse.yield");
  if (!llvm::equal(yield.getOperandTypes(), results))
    return op->emitOpError() << "expected the body to yield (" << results
                             << "), got (" << yield.getOperandTypes() << ")";
  return success();
}

LogicalResult verifyBody(Operation *op, TypeRange arguments,
                         TypeRange results) {
  Block &block = op->getRegion(0).front();
  if (!llvm::equal(block.getArgumentTypes(), arguments))
    return op->emitOpError() << "expected the body to take (" << arguments
                             << "), got (" << block.getArgumentTypes() << ")";
  if (failed(verifyYield(op, results)))
    return failure();
  for (Operation &inner : block.without_terminator())
    if (!isBodyOp(&inner))
      return op->emitOpError()
             << "expected scalar arith, math or cf.assert ops in the body, got "
             << inner.getName();
  return success();
}

LogicalResult verifyIdentity(Operation *op, ArrayAttr identity,
                             TypeRange types) {
  auto fits = [](Attribute value, Type type) {
    return isa<IntegerAttr, FloatAttr>(value) &&
           cast<TypedAttr>(value).getType() == type;
  };
  if (!llvm::equal(identity, types, fits))
    return op->emitOpError() << "expected an identity of types (" << types
                             << "), got " << identity;
  return success();
}

//===- Shapes -------------------------------------------------------------===//

static RankedTensorType typeOf(Value value) {
  return cast<RankedTensorType>(value.getType());
}

static LogicalResult verifyOneShape(Operation *op, TypeRange types) {
  if (failed(verifyCompatibleShapes(types)))
    return op->emitOpError() << "expected one shape, got " << types;
  return success();
}

static LogicalResult verifySizes(Operation *op, ValueRange sizes) {
  size_t expected = typeOf(op->getResult(0)).getNumDynamicDims();
  if (sizes.size() != expected)
    return op->emitOpError()
           << "expected " << expected << " sizes, got " << sizes.size();
  return success();
}

static LogicalResult verifySameElement(Operation *op, Value source) {
  Type expected = getElementTypeOrSelf(op->getResult(0));
  if (getElementTypeOrSelf(source) != expected)
    return op->emitOpError() << "expected elements of " << expected << ", got "
                             << source.getType();
  return success();
}

static LogicalResult verifyAxis(Operation *op, int64_t axis, int64_t rank) {
  if (axis < 0 || axis >= rank)
    return op->emitOpError()
           << "expected axis below " << rank << ", got " << axis;
  return success();
}

/// Splits `shape` into a type and the values of its dynamic extents.
static std::pair<Type, SmallVector<Value>>
splitShape(ArrayRef<OpFoldResult> shape, Type elementType) {
  SmallVector<int64_t> extents;
  SmallVector<Value> sizes;
  for (OpFoldResult extent : shape) {
    // A negative constant stays an operand, to be refused with a message.
    std::optional<int64_t> constant = getConstantIntValue(extent);
    bool fixed = constant && (*constant >= 0 || isa<Attribute>(extent));
    extents.push_back(fixed ? *constant : ShapedType::kDynamic);
    if (!fixed)
      sizes.push_back(cast<Value>(extent));
  }
  return {RankedTensorType::get(extents, elementType), sizes};
}

/// The iteration axes of a tensor that lies along the first of them.
static SmallVector<int64_t> leadingAxes(OpOperand &operand) {
  return llvm::to_vector(llvm::seq(typeOf(operand.get()).getRank()));
}

/// The shape that `tensors` share, static wherever one of them is.
static SmallVector<int64_t> commonShape(ValueRange tensors) {
  SmallVector<int64_t> shape(typeOf(tensors.front()).getShape());
  for (Value tensor : tensors.drop_front())
    for (auto [common, own] : llvm::zip(shape, typeOf(tensor).getShape()))
      if (ShapedType::isDynamic(common))
        common = own;
  return shape;
}

static SmallVector<int64_t> withoutAxes(ArrayRef<int64_t> shape,
                                        ArrayRef<int64_t> axes) {
  SmallVector<int64_t> kept;
  for (auto [axis, extent] : llvm::enumerate(shape))
    if (!llvm::is_contained(axes, static_cast<int64_t>(axis)))
      kept.push_back(extent);
  return kept;
}

//===- Streams and traces -------------------------------------------------===//

LogicalResult StreamOp::verifyRegions() {
  return verifyYield(*this, getResultTypes());
}

LogicalResult TraceOp::verifyRegions() {
  if (failed(verifyYield(*this, getResultTypes())))
    return failure();
  for (Operation &op : getBody()->without_terminator())
    if (!isPrimitive(&op))
      return emitOpError() << "expected only primitives, got " << op.getName();
  for (Value value : getBody()->back().getOperands())
    if (value.getParentBlock() != getBody())
      return emitOpError("expected to yield only values that it computes");
  return success();
}

//===- Map ----------------------------------------------------------------===//

void MapOp::build(OpBuilder &builder, OperationState &state, ValueRange inputs,
                  TypeRange elementTypes, BodyBuilder body) {
  state.addOperands(inputs);
  for (Type element : elementTypes)
    state.addTypes(RankedTensorType::get(commonShape(inputs), element));
  buildBody(builder, state, getBodyTypes(inputs.getTypes()), body);
}

LogicalResult MapOp::verify() {
  if (getInputs().empty() || getResults().empty())
    return emitOpError("expected at least one input and one result");
  SmallVector<Type> types(getOperandTypes());
  llvm::append_range(types, getResultTypes());
  return verifyOneShape(*this, types);
}

LogicalResult MapOp::verifyRegions() {
  return verifyBody(*this, getBodyTypes(getOperandTypes()),
                    getBodyTypes(getResultTypes()));
}

/// A map of one input that yields its argument is that input.
LogicalResult MapOp::fold(FoldAdaptor, SmallVectorImpl<OpFoldResult> &results) {
  if (getNumOperands() != 1 || getNumResults() != 1 ||
      !llvm::hasSingleElement(*getBody()) ||
      getBody()->back().getOperand(0) != getBody()->getArgument(0) ||
      getOperand(0).getType() != getResult(0).getType())
    return failure();
  results.push_back(getOperand(0));
  return success();
}

SmallVector<int64_t> MapOp::getIterationAxes(OpOperand &operand) {
  return leadingAxes(operand);
}

//===- Reduce -------------------------------------------------------------===//

static SmallVector<Type> reduceBodyArguments(TypeRange results,
                                             TypeRange inputs) {
  SmallVector<Type> types = getBodyTypes(results);
  llvm::append_range(types, getBodyTypes(inputs));
  return types;
}

void ReduceOp::build(OpBuilder &builder, OperationState &state,
                     ValueRange inputs, ValueRange inits,
                     ArrayRef<int64_t> axes, ArrayRef<Attribute> identity,
                     BodyBuilder body) {
  SmallVector<Type> types(inits.getTypes());
  if (inits.empty())
    for (Value input : inputs)
      types.push_back(
          typeOf(input).clone(withoutAxes(commonShape(inputs), axes)));
  build(builder, state, types, inputs, inits, axes,
        identity.empty() ? nullptr : builder.getArrayAttr(identity));
  state.regions.clear();
  buildBody(builder, state, reduceBodyArguments(types, inputs.getTypes()),
            body);
}

LogicalResult ReduceOp::verify() {
  if (getInputs().empty() || getResults().empty())
    return emitOpError("expected at least one input and one result");
  if (failed(verifyOneShape(*this, getInputs().getTypes())))
    return failure();
  SmallVector<int64_t> shape = commonShape(getInputs());
  int64_t previous = -1;
  for (int64_t axis : getAxes()) {
    if (failed(verifyAxis(*this, axis, shape.size())))
      return failure();
    if (std::exchange(previous, axis) >= axis)
      return emitOpError() << "expected ascending axes, got " << getAxes();
  }
  SmallVector<Type> kept(getResultTypes());
  llvm::append_range(kept, getInits().getTypes());
  kept.push_back(typeOf(getOperand(0)).clone(withoutAxes(shape, getAxes())));
  if (failed(verifyOneShape(*this, kept)))
    return failure();

  SmallVector<Type> types = getBodyTypes(getResultTypes());
  bool ordered = !getIdentityAttr();
  if ((ordered || !getInits().empty()) &&
      getBodyTypes(getInits().getTypes()) != types)
    return emitOpError() << "expected inits of types (" << types << ")";
  if (ordered)
    return success();
  if (getBodyTypes(getInputs().getTypes()) != types)
    return emitOpError() << "expected inputs of types (" << types
                         << "), since it has an identity";
  return verifyIdentity(*this, getIdentityAttr(), types);
}

LogicalResult ReduceOp::verifyRegions() {
  return verifyBody(
      *this, reduceBodyArguments(getResultTypes(), getInputs().getTypes()),
      getBodyTypes(getResultTypes()));
}

SmallVector<int64_t> ReduceOp::getIterationAxes(OpOperand &operand) {
  SmallVector<int64_t> axes = leadingAxes(operand);
  if (operand.getOperandNumber() >= getInputs().size())
    return axes;
  int64_t kept = 0, reduced = axes.size() - getAxes().size();
  for (int64_t &axis : axes)
    axis = llvm::is_contained(getAxes(), axis) ? reduced++ : kept++;
  return axes;
}

//===- Scan and sort ------------------------------------------------------===//

/// `neutral` is a scan's identity, or a sort's padding.
static LogicalResult verifyRows(PrimitiveOpInterface op, ArrayAttr neutral) {
  if (op->getNumOperands() == 0)
    return op.emitOpError("expected at least one input");
  if (op->getOperandTypes() != op->getResultTypes())
    return op.emitOpError()
           << "expected results of the types (" << op->getOperandTypes() << ")";
  return success(succeeded(verifyOneShape(op, op->getOperandTypes())) &&
                 succeeded(verifyAxis(op, op.getRowAxis(),
                                      typeOf(op->getOperand(0)).getRank())) &&
                 succeeded(verifyIdentity(
                     op, neutral, getBodyTypes(op->getOperandTypes()))));
}

LogicalResult ScanOp::verify() { return verifyRows(*this, getIdentity()); }

LogicalResult ScanOp::verifyRegions() {
  return verifyBody(*this,
                    reduceBodyArguments(getResultTypes(), getOperandTypes()),
                    getBodyTypes(getResultTypes()));
}

SmallVector<int64_t> ScanOp::getIterationAxes(OpOperand &operand) {
  return leadingAxes(operand);
}

LogicalResult verifySortedItems(Operation *op, TypeRange types,
                                int64_t capacity) {
  int64_t bytes = 0;
  for (Type type : types) {
    unsigned bits = type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 0;
    if (bits != 32 && bits != 64)
      return op->emitOpError()
             << "expected elements of 32 or 64 bits, got " << type;
    bytes += bits / 8;
  }
  if (capacity < 1 || capacity > SortByOp::kMostBytes / bytes)
    return op->emitOpError()
           << "expected a row of at most " << SortByOp::kMostBytes
           << " bytes, got " << capacity << " items of " << bytes;
  return success();
}

LogicalResult SortByOp::verify() {
  return success(
      succeeded(verifyRows(*this, getPadding())) &&
      succeeded(verifySortedItems(*this, getBodyTypes(getOperandTypes()),
                                  getCapacityAttr().getInt())));
}

LogicalResult SortByOp::verifyRegions() {
  return verifyBody(*this,
                    reduceBodyArguments(getResultTypes(), getOperandTypes()),
                    IntegerType::get(getContext(), 1));
}

SmallVector<int64_t> SortByOp::getIterationAxes(OpOperand &operand) {
  return leadingAxes(operand);
}

//===- View and reshape ---------------------------------------------------===//

void ViewOp::build(OpBuilder &builder, OperationState &state, Value source,
                   AffineMap map, ValueRange symbols,
                   ArrayRef<OpFoldResult> shape) {
  auto [type, sizes] = splitShape(shape, getElementTypeOrSelf(source));
  build(builder, state, type, source, map, symbols, sizes);
}

LogicalResult ViewOp::verify() {
  AffineMap map = getMap();
  int64_t sourceRank = getSource().getType().getRank();
  if (map.getNumDims() != getType().getRank() ||
      map.getNumResults() != sourceRank ||
      map.getNumSymbols() != getSymbols().size())
    return emitOpError() << "expected a map from " << getType().getRank()
                         << " dimensions and " << getSymbols().size()
                         << " symbols to " << sourceRank << " results, got "
                         << getMapAttr();
  return success(succeeded(verifySameElement(*this, getSource())) &&
                 succeeded(verifySizes(*this, getSizes())));
}

OpFoldResult ViewOp::fold(FoldAdaptor) {
  if (getMap().isIdentity() && getType() == getSource().getType() &&
      getType().hasStaticShape())
    return getSource();
  return {};
}

void ReshapeOp::build(OpBuilder &builder, OperationState &state, Value source,
                      ArrayRef<OpFoldResult> shape) {
  auto [type, sizes] = splitShape(shape, getElementTypeOrSelf(source));
  build(builder, state, type, source, sizes);
}

LogicalResult ReshapeOp::verify() {
  RankedTensorType from = getSource().getType(), to = getType();
  if (from.hasStaticShape() && to.hasStaticShape() &&
      from.getNumElements() != to.getNumElements())
    return emitOpError() << "expected " << from.getNumElements()
                         << " elements, got " << to.getNumElements();
  return success(succeeded(verifySameElement(*this, getSource())) &&
                 succeeded(verifySizes(*this, getSizes())));
}

OpFoldResult ReshapeOp::fold(FoldAdaptor) {
  if (getType() == getSource().getType() && getType().hasStaticShape())
    return getSource();
  if (auto inner = getSource().getDefiningOp<ReshapeOp>();
      inner && inner.getType().hasStaticShape() && getType().hasStaticShape()) {
    getSourceMutable().assign(inner.getSource());
    return getResult();
  }
  return {};
}

//===- Full and iota ------------------------------------------------------===//

void FullOp::build(OpBuilder &builder, OperationState &state, Value value,
                   Type elementType, ArrayRef<OpFoldResult> shape) {
  auto [type, sizes] = splitShape(shape, elementType);
  build(builder, state, type, value, sizes);
}

LogicalResult FullOp::verify() {
  if (getValue().getType() != getBodyType(getType()))
    return emitOpError() << "expected a scalar of " << getBodyType(getType())
                         << ", got " << getValue().getType();
  return verifySizes(*this, getSizes());
}

void IotaOp::build(OpBuilder &builder, OperationState &state, int64_t axis,
                   Type elementType, ArrayRef<OpFoldResult> shape) {
  auto [type, sizes] = splitShape(shape, elementType);
  build(builder, state, type, static_cast<uint64_t>(axis), sizes);
}

LogicalResult IotaOp::verify() {
  if (!getType().getElementType().isInteger())
    return emitOpError() << "expected integer elements, got " << getType();
  return success(succeeded(verifyAxis(*this, getAxis(), getType().getRank())) &&
                 succeeded(verifySizes(*this, getSizes())));
}

//===- Concat, update, gather and put -------------------------------------===//

static RankedTensorType concatType(ValueRange inputs, int64_t axis) {
  SmallVector<int64_t> shape = commonShape(inputs);
  auto total = SaturatedInteger::wrap(0);
  for (Value input : inputs)
    total = total + SaturatedInteger::wrap(typeOf(input).getDimSize(axis));
  shape[axis] = total.asInteger();
  return typeOf(inputs.front()).clone(shape);
}

void ConcatOp::build(OpBuilder &builder, OperationState &state,
                     ValueRange inputs, int64_t axis) {
  build(builder, state, concatType(inputs, axis), inputs,
        static_cast<uint64_t>(axis));
}

LogicalResult ConcatOp::verify() {
  int64_t axis = getAxis();
  if (getInputs().empty())
    return emitOpError("expected at least one input");
  if (failed(verifyAxis(*this, axis, getType().getRank())))
    return failure();
  SmallVector<Type> across;
  for (Value input : getInputs()) {
    if (failed(verifySameElement(*this, input)))
      return failure();
    SmallVector<int64_t> shape(typeOf(input).getShape());
    if (shape.size() != getType().getShape().size())
      return emitOpError() << "expected inputs of rank " << getType().getRank()
                           << ", got " << input.getType();
    shape[axis] = ShapedType::kDynamic;
    across.push_back(typeOf(input).clone(shape));
  }
  if (failed(verifyCompatibleShapes(across)))
    return emitOpError() << "expected shapes that differ only along axis "
                         << axis << ", got " << getInputs().getTypes();
  return verifyOneShape(*this, {concatType(getInputs(), axis), getType()});
}

OpFoldResult ConcatOp::fold(FoldAdaptor) {
  if (getInputs().size() == 1 && getOperand(0).getType() == getType())
    return getOperand(0);
  return {};
}

SmallVector<int64_t> ConcatOp::getIterationAxes(OpOperand &operand) {
  SmallVector<int64_t> axes = leadingAxes(operand);
  axes[getAxis()] = kNoAxis;
  return axes;
}

LogicalResult UpdateSliceOp::verify() {
  size_t rank = getType().getRank();
  if (getUpdate().getType().getShape().size() != rank ||
      getOffsets().size() != rank || getSteps().size() != rank)
    return emitOpError() << "expected an update, offsets and steps of rank "
                         << rank;
  if (llvm::any_of(getSteps(), [](int64_t step) { return step < 1; }))
    return emitOpError() << "expected positive steps, got " << getSteps();
  return verifySameElement(*this, getUpdate());
}

SmallVector<int64_t> UpdateSliceOp::getIterationAxes(OpOperand &operand) {
  return &operand == &getBaseMutable()
             ? leadingAxes(operand)
             : SmallVector<int64_t>(getType().getRank(), kNoAxis);
}

void GatherOp::build(OpBuilder &builder, OperationState &state, Value table,
                     ValueRange indices) {
  build(builder, state, typeOf(table).clone(commonShape(indices)), table,
        indices);
}

LogicalResult GatherOp::verify() {
  RankedTensorType table = getTable().getType();
  int64_t count = getIndices().size();
  if (count == 0)
    return emitOpError("expected at least one tensor of indices");
  if (table.getRank() != count + getType().getRank())
    return emitOpError() << "expected a table of rank "
                         << count + getType().getRank() << ", got " << table;
  SmallVector<Type> types(getIndices().getTypes());
  for (Type type : types)
    if (!getElementTypeOrSelf(type).isInteger())
      return emitOpError() << "expected integer indices, got " << type;
  types.append({getType(), table.clone(table.getShape().drop_front(count))});
  return success(succeeded(verifySameElement(*this, getTable())) &&
                 succeeded(verifyOneShape(*this, types)));
}

SmallVector<int64_t> GatherOp::getIterationAxes(OpOperand &operand) {
  if (&operand != &getTableMutable())
    return leadingAxes(operand);
  SmallVector<int64_t> axes(getIndices().size(), kNoAxis);
  llvm::append_range(axes, llvm::seq(getType().getRank()));
  return axes;
}

LogicalResult PutOp::verify() {
  AffineMap map = getMap();
  int64_t dimensions = 1 + getUpdates().getType().getRank();
  if (map.getNumDims() != dimensions ||
      map.getNumResults() != getType().getRank() ||
      map.getNumSymbols() != getSymbols().size())
    return emitOpError() << "expected a map from " << dimensions
                         << " dimensions and " << getSymbols().size()
                         << " symbols to " << getType().getRank()
                         << " results, got " << getMapAttr();
  if (IntegerAttr axis = getInOrderAttr();
      axis && failed(verifyAxis(*this, axis.getInt(),
                                getUpdates().getType().getRank())))
    return failure();
  return verifyOneShape(*this,
                        {getUpdates().getType(), getIndices().getType()});
}

LogicalResult PutOp::verifyRegions() {
  Type element = getBodyType(getType());
  return verifyBody(*this, {element, getBodyType(getUpdates().getType())},
                    element);
}

SmallVector<int64_t> PutOp::getIterationAxes(OpOperand &operand) {
  SmallVector<int64_t> axes = leadingAxes(operand);
  if (&operand != &getBaseMutable())
    for (int64_t &axis : axes)
      axis += getType().getRank();
  return axes;
}

OpFoldResult BroadcastSizeOp::fold(FoldAdaptor) {
  if (getLhs() == getRhs() || matchPattern(getRhs(), m_One()))
    return getLhs();
  if (matchPattern(getLhs(), m_One()))
    return getRhs();
  return {};
}

} // namespace mlir::fuse
