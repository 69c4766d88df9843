// The verifier, folds and result shapes of all named ops.

#include "Dialect/Fuse/AnyNamedOp.h"

#include "mlir-fuse/Dialect/NamedOps.h"
#include "mlir-fuse/Dialect/Primitives.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse {

using mlir_fuse::OpDomain;
using mlir_fuse::OpResultRule;

AnyNamedOp::AnyNamedOp(Operation *op) : op(op) {
  if (isa_and_present<FuseDialect>(op->getDialect()))
    info = mlir_fuse::findOpInfo(op->getName().stripDialect());
}

static bool isTensor(Value value) { return isa<TensorType>(value.getType()); }

static ArrayRef<int64_t> shapeOf(Value value) {
  return isTensor(value) ? cast<ShapedType>(value.getType()).getShape()
                         : ArrayRef<int64_t>();
}

template <typename T>
static T getProperty(Operation *op, StringRef name) {
  return dyn_cast_if_present<T>(op->getInherentAttr(name).value_or(nullptr));
}

static ArrayRef<int64_t> getStaticSizes(Operation *op) {
  return getProperty<DenseI64ArrayAttr>(op, "static_sizes").asArrayRef();
}

ValueRange AnyNamedOp::getInputs() const {
  return op->getOperands().drop_back(
      llvm::count_if(op->getOperandTypes(), llvm::IsaPred<IndexType>));
}

SmallVector<OpFoldResult> AnyNamedOp::getSizes() const {
  ArrayRef<int64_t> sizes = getStaticSizes(op);
  return getMixedValues(
      sizes,
      op->getOperands().take_back(llvm::count(sizes, ShapedType::kDynamic)),
      op->getContext());
}

Type AnyNamedOp::getOperandElement() const {
  if (info->kind == OpKind::RandomBernoulli)
    return getElementTypeOrSelf(getInputs().back());
  return getElementTypeOrSelf(
      info->kind == OpKind::Select || info->family == OpFamily::Random
          ? Value(op->getResult(0))
          : *llvm::find_if(op->getOperands(), isTensor));
}

SmallVector<int64_t> AnyNamedOp::getAxes() const {
  if (auto axis = getProperty<IntegerAttr>(op, "axis"))
    return {axis.getInt()};
  auto axes = getProperty<DenseI64ArrayAttr>(op, "axes");
  return llvm::to_vector(axes ? axes.asArrayRef() : ArrayRef<int64_t>());
}

bool AnyNamedOp::hasFlag(StringRef name) const {
  return getProperty<UnitAttr>(op, name) != nullptr;
}

std::optional<int64_t> AnyNamedOp::getNumber(StringRef name) const {
  auto number = getProperty<IntegerAttr>(op, name);
  return number ? std::optional(number.getInt()) : std::nullopt;
}

double AnyNamedOp::getParameter() const {
  auto value = getProperty<FloatAttr>(
      op, info->family == OpFamily::Norm ? "eps" : "correction");
  return value ? value.getValueAsDouble() : 0;
}

//===- Shapes -------------------------------------------------------------===//

namespace {
/// How one extent of a result comes about: the `axes` of some operands are
/// broadcast together, which with none gives 1, and then `terms` are added.
struct Extent {
  SmallVector<std::pair<Value, int64_t>> axes;
  SmallVector<OpFoldResult> terms;
};
using Extents = SmallVector<Extent, 4>;
} // namespace

/// Lines the axes of `operand`, less the last `skipped`, up with the end of
/// `extents`.
static void broadcastInto(Extents &extents, Value operand, size_t skipped = 0) {
  size_t rank = std::max(shapeOf(operand).size(), skipped) - skipped;
  if (rank > extents.size())
    extents.insert(extents.begin(), rank - extents.size(), Extent());
  for (size_t axis = 0; axis < rank; ++axis)
    extents[extents.size() - rank + axis].axes.emplace_back(operand, axis);
}

static Extents extentsOf(ValueRange operands, size_t skipped = 0) {
  Extents extents;
  for (Value operand : operands)
    broadcastInto(extents, operand, skipped);
  return extents;
}

static Extents describeLayout(Operation *op) {
  Builder builder(op);
  Extents extents;
  if (auto pad = dyn_cast<PadOp>(op)) {
    extents = extentsOf(pad.getInput());
    for (auto [extent, low, high] : llvm::zip_equal(
             extents, getMixedValues(pad.getStaticLow(), pad.getLow(), builder),
             getMixedValues(pad.getStaticHigh(), pad.getHigh(), builder)))
      extent.terms = {low, high};
    return extents;
  }
  for (OpFoldResult size : AnyNamedOp(op).getSizes())
    extents.push_back({{}, {size}});
  return extents;
}

static Extents describeResult(Operation *op) {
  AnyNamedOp named(op);
  SmallVector<int64_t> axes = named.getAxes();
  Extents extents = extentsOf(op->getOperand(0));
  switch (named->family) {
  case OpFamily::Elementwise:
  case OpFamily::Softmax:
  case OpFamily::Norm:
    return extentsOf(op->getOperands());
  case OpFamily::Reduction:
  case OpFamily::Moment:
    for (int64_t axis : llvm::reverse(axes)) {
      extents[axis] = {};
      if (!named.keepsDims())
        extents.erase(extents.begin() + axis);
    }
    return extents;
  case OpFamily::Permutation:
    if (named->kind == OpKind::Transpose)
      applyPermutationToVector(extents, axes);
    return extents;
  case OpFamily::Take: {
    Extents indices = extentsOf(op->getOperand(1));
    if (named->kind == OpKind::Take) {
      extents.insert(extents.erase(extents.begin() + axes[0]), indices.begin(),
                     indices.end());
      return extents;
    }
    extents[axes[0]] = {};
    broadcastInto(extents, op->getOperand(1));
    return extents;
  }
  case OpFamily::Scan:
  case OpFamily::Scatter:
    return extents;
  case OpFamily::Sort:
    if (std::optional<int64_t> first = named.getNumber("first"))
      extents[axes[0]] = {{}, {Builder(op).getIndexAttr(*first)}};
    return extents;
  case OpFamily::Matmul: {
    Extents product = extentsOf(op->getOperands(), 2);
    if (extents.size() > 1)
      product.push_back(extents.end()[-2]);
    if (Extents rhs = extentsOf(op->getOperand(1)); rhs.size() > 1)
      product.push_back(rhs.back());
    return product;
  }
  case OpFamily::Layout:
  case OpFamily::Random:
    return describeLayout(op);
  }
  llvm_unreachable("unknown family");
}

/// Fails if the axes do not broadcast.
static FailureOr<int64_t> getStaticSize(const Extent &extent) {
  int64_t size = extent.axes.empty() && !extent.terms.empty() ? 0 : 1;
  for (auto [operand, axis] : extent.axes) {
    int64_t own = shapeOf(operand)[axis];
    if (size == 1 || (ShapedType::isDynamic(size) && own != 1))
      size = own;
    else if (own != 1 && own != size && ShapedType::isStatic(own))
      return failure();
  }
  for (OpFoldResult term : extent.terms) {
    if (ShapedType::isDynamic(size) || isa<Value>(term))
      return ShapedType::kDynamic;
    if (llvm::AddOverflow(size, *getConstantIntValue(term), size))
      return -1;
  }
  return size;
}

SmallVector<OpFoldResult> AnyNamedOp::reifyShape(OpBuilder &builder) const {
  Location loc = op->getLoc();
  SmallVector<OpFoldResult> shape;
  for (auto [extent, declared] :
       llvm::zip_equal(describeResult(op), shapeOf(op->getResult(0)))) {
    if (ShapedType::isStatic(declared)) {
      shape.push_back(builder.getIndexAttr(declared));
      continue;
    }
    Value size;
    for (auto [operand, axis] : extent.axes) {
      Value own = builder.createOrFold<tensor::DimOp>(loc, operand, axis);
      size = size ? builder.createOrFold<BroadcastSizeOp>(loc, own.getType(),
                                                          size, own)
                  : own;
    }
    for (OpFoldResult term : extent.terms) {
      Value value = getValueOrCreateConstantIndexOp(builder, loc, term);
      size =
          size ? builder.createOrFold<arith::AddIOp>(loc, size, value) : value;
    }
    shape.push_back(size ? size
                         : arith::ConstantIndexOp::create(builder, loc, 1));
  }
  return shape;
}

//===- Verification -------------------------------------------------------===//

StringRef findMismatch(OpDomain domain, Type element) {
  bool isFloat = isa<FloatType>(element), isBool = element.isInteger(1);
  switch (domain) {
  case OpDomain::Any:
    return {};
  case OpDomain::Number:
    return isBool ? "numbers" : "";
  case OpDomain::Float:
    return isFloat ? "" : "floats";
  case OpDomain::Integer:
    return isFloat || isBool ? "integers" : "";
  case OpDomain::Bits:
    return isFloat ? "integers or i1" : "";
  }
  llvm_unreachable("unknown domain");
}

LogicalResult AnyNamedOp::verifyElements() const {
  Builder builder(op);
  Type element = getOperandElement();
  if (StringRef wanted = findMismatch(info->domain, element); !wanted.empty())
    return op->emitOpError() << "expected " << wanted << ", got " << element;
  for (auto [index, operand] :
       llvm::enumerate(op->getOperands().take_front(info->arity))) {
    Type own = getElementTypeOrSelf(operand);
    if ((info->family == OpFamily::Take || info->family == OpFamily::Scatter) &&
        index == 1) {
      if (!findMismatch(OpDomain::Integer, own).empty())
        return op->emitOpError() << "expected integer indices, got " << own;
      continue;
    }
    if (info->family == OpFamily::Random && index < 2) {
      if (isTensor(operand) ? !own.isInteger(64) : !own.isSignlessInteger(64))
        return op->emitOpError()
               << "expected " << (index ? "an offset" : "a seed")
               << " of i64, got " << operand.getType();
      continue;
    }
    Type expected = info->kind == OpKind::Select && index == 0
                        ? builder.getI1Type()
                    : isTensor(operand) ? element
                                        : getBodyType(element);
    if (own != expected)
      return op->emitOpError() << "expected operand " << index << " to hold "
                               << expected << ", got " << operand.getType();
  }

  Type result = getElementTypeOrSelf(op->getResult(0));
  Type expected = info->result == OpResultRule::Same    ? element
                  : info->result == OpResultRule::Bool  ? builder.getI1Type()
                  : info->result == OpResultRule::Index ? builder.getI64Type()
                                                        : result;
  if (result != expected)
    return op->emitOpError()
           << "expected a result of " << expected << ", got " << result;
  unsigned from = element.getIntOrFloatBitWidth();
  unsigned to = result.getIntOrFloatBitWidth();
  if (info->kind == OpKind::Bitcast && from != to)
    return op->emitOpError()
           << "expected a result of " << from << " bits, got " << result;
  if (info->kind == OpKind::Matmul && result != element &&
      (to <= from || isa<FloatType>(result) != isa<FloatType>(element)))
    return op->emitOpError() << "expected a result of " << element
                             << " or a wider type of its kind, got " << result;
  return success();
}

LogicalResult AnyNamedOp::verifyAxes() const {
  SmallVector<int64_t> axes = getAxes();
  int64_t rank = shapeOf(op->getOperand(0)).size();
  for (int64_t axis : axes)
    if (axis < 0 || axis >= rank)
      return op->emitOpError()
             << "expected an axis from 0 to below " << rank << ", got " << axis;
  if (info->kind != OpKind::Transpose) {
    if (std::ranges::adjacent_find(axes, std::greater_equal()) != axes.end())
      return op->emitOpError() << "expected ascending axes, got " << axes;
  } else if (std::ssize(axes) != rank || !isPermutationVector(axes)) {
    return op->emitOpError()
           << "expected a permutation of " << rank << " axes, got " << axes;
  }
  return success();
}

static LogicalResult verifyList(Operation *op, StringRef name,
                                ArrayRef<int64_t> list, ValueRange values,
                                size_t length) {
  if (list.size() != length)
    return op->emitOpError()
           << "expected " << length << " " << name << ", got " << list.size();
  size_t dynamic = llvm::count(list, ShapedType::kDynamic);
  if (values.size() != dynamic)
    return op->emitOpError() << "expected " << dynamic << " run-time " << name
                             << ", got " << values.size();
  return success();
}

static LogicalResult verifySlice(SliceOp op) {
  ArrayRef<int64_t> shape = shapeOf(op.getInput());
  size_t rank = shape.size();
  if (failed(verifyList(op, "offsets", op.getStaticOffsets(), op.getOffsets(),
                        rank)) ||
      failed(
          verifyList(op, "sizes", op.getStaticSizes(), op.getSizes(), rank)) ||
      failed(verifyList(op, "steps", op.getSteps(), {}, rank)))
    return failure();
  for (auto [axis, extent, first, size, step] : llvm::enumerate(
           shape, op.getStaticOffsets(), op.getStaticSizes(), op.getSteps())) {
    if (step == 0)
      return op.emitOpError() << "expected a non-zero step on axis " << axis;
    if (size <= 0 || ShapedType::isDynamic(extent) ||
        ShapedType::isDynamic(first))
      continue;
    int64_t last = 0;
    if (llvm::MulOverflow(size - 1, step, last) ||
        llvm::AddOverflow(first, last, last) || std::min(first, last) < 0 ||
        std::max(first, last) >= extent)
      return op.emitOpError() << "expected a slice within the " << extent
                              << " elements of axis " << axis;
  }
  return success();
}

/// Of an op whose inputs all broadcast to its `sizes`.
static LogicalResult verifyBroadcast(Operation *op) {
  ArrayRef<int64_t> to = getStaticSizes(op);
  ValueRange inputs = AnyNamedOp(op).getInputs();
  auto fits = [](auto sizes) {
    auto [own, target] = sizes;
    return own == 1 || succeeded(verifyCompatibleDims({own, target}));
  };
  for (Value input : inputs)
    if (ArrayRef<int64_t> from = shapeOf(input);
        from.size() > to.size() ||
        !llvm::all_of(llvm::zip(llvm::reverse(from), llvm::reverse(to)), fits))
      return op->emitOpError() << "cannot broadcast " << input.getType()
                               << " to " << op->getResult(0).getType();
  return verifyList(op, "sizes", to,
                    op->getOperands().drop_front(inputs.size()), to.size());
}

static LogicalResult verifySort(Operation *op) {
  AnyNamedOp named(op);
  int64_t length = shapeOf(op->getOperand(0))[named.getAxes().front()];
  int64_t least = named.getNumber("first").value_or(0);
  int64_t most = named.getNumber("longest").value_or(INT32_MAX);
  if (ShapedType::isStatic(length) && (length < least || length > most))
    return op->emitOpError() << "expected " << least << " to " << most
                             << " elements in a row, got " << length;
  return success();
}

static LogicalResult verifyScatter(Operation *op) {
  ArrayRef<int64_t> base = shapeOf(op->getOperand(0)),
                    indices = shapeOf(op->getOperand(1)),
                    updates = shapeOf(op->getOperand(2));
  if (indices.size() != base.size() || updates.size() != base.size())
    return op->emitOpError()
           << "expected operands of one rank, got " << op->getOperandTypes();
  int64_t scattered = AnyNamedOp(op).getAxes().front();
  for (int64_t axis : llvm::seq(std::ssize(base))) {
    SmallVector<int64_t> equal = {updates[axis]};
    if (axis != scattered)
      equal.push_back(base[axis]);
    if (axis == scattered || indices[axis] != 1)
      equal.push_back(indices[axis]);
    if (failed(verifyCompatibleDims(equal)))
      return op->emitOpError() << "expected extents that agree along axis "
                               << axis << ", got " << op->getOperandTypes();
  }
  return success();
}

/// What only one op asks of the shapes of its operands.
static LogicalResult verifyOwnRules(Operation *op) {
  ArrayRef<int64_t> first = shapeOf(op->getOperand(0));
  ArrayRef<int64_t> last = shapeOf(op->getOperands().back());
  if (auto slice = dyn_cast<SliceOp>(op))
    return verifySlice(slice);
  if (AnyNamedOp(op)->family == OpFamily::Sort)
    return verifySort(op);
  if (AnyNamedOp(op)->family == OpFamily::Scatter)
    return verifyScatter(op);
  if (isa<BroadcastOp>(op) || AnyNamedOp(op)->family == OpFamily::Random)
    return verifyBroadcast(op);
  if (auto pad = dyn_cast<PadOp>(op))
    return success(succeeded(verifyList(op, "low amounts", pad.getStaticLow(),
                                        pad.getLow(), first.size())) &&
                   succeeded(verifyList(op, "high amounts", pad.getStaticHigh(),
                                        pad.getHigh(), first.size())));
  if (isa<TakeAlongAxisOp>(op) && first.size() != last.size())
    return op->emitOpError() << "expected indices of rank " << first.size()
                             << ", got " << op->getOperand(1).getType();
  if (isa<MatmulOp>(op) &&
      (first.empty() || last.empty() ||
       failed(verifyCompatibleDims({first.back(), last.take_back(2).front()}))))
    return op->emitOpError() << "expected operands with one inner extent, got "
                             << op->getOperandTypes();
  if (isa<ArgMinOp, ArgMaxOp>(op))
    for (int64_t axis : AnyNamedOp(op).getAxes())
      if (first[axis] == 0)
        return op->emitOpError() << "expected elements along axis " << axis;
  return success();
}

LogicalResult AnyNamedOp::verifyArity() const {
  ValueRange inputs = getInputs();
  bool optional = info->family == OpFamily::Norm;
  if (inputs.size() > info->arity ||
      inputs.size() < (optional ? 1 : info->arity))
    return op->emitOpError()
           << "expected " << (optional ? "1 to " : "") << info->arity
           << (info->arity == 1 ? " operand" : " operands") << ", got "
           << inputs.size();
  bool hasTensors = info->family == OpFamily::Elementwise
                        ? llvm::any_of(inputs, isTensor)
                    : optional || info->family == OpFamily::Layout
                        ? isTensor(inputs.front())
                        : llvm::all_of(inputs, isTensor);
  if (!hasTensors && info->family != OpFamily::Random)
    return op->emitOpError() << "expected a tensor, got " << inputs.getTypes();
  return success();
}

LogicalResult AnyNamedOp::verify() const {
  if (failed(verifyArity()) || failed(verifyElements()) ||
      failed(verifyAxes()) || failed(verifyOwnRules(op)))
    return failure();

  SmallVector<int64_t> shape;
  for (const Extent &extent : describeResult(op)) {
    FailureOr<int64_t> size = getStaticSize(extent);
    if (failed(size))
      return op->emitOpError()
             << "expected shapes that broadcast, got " << op->getOperandTypes();
    if (*size < 0 && ShapedType::isStatic(*size))
      return op->emitOpError()
             << "would give axis " << shape.size() << " the extent " << *size;
    shape.push_back(*size);
  }
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  if (failed(verifyCompatibleShape(shape, type.getShape())))
    return op->emitOpError()
           << "expected the result " << type.clone(shape) << ", got " << type;
  return success();
}

//===- Folds --------------------------------------------------------------===//

/// The value that `op` equals if their types agree, or null.
static Value findEqual(Operation *op) {
  AnyNamedOp named(op);
  Value input = op->getOperand(0);
  Operation *producer = input.getDefiningOp();
  bool repeats = producer && producer->getName() == op->getName();
  auto onlyIf = [](bool condition, Value value) {
    return condition ? value : Value();
  };
  switch (named->kind) {
  case OpKind::Cast:
  case OpKind::Bitcast:
    return input;
  case OpKind::Neg:
  case OpKind::Not:
    return repeats ? producer->getOperand(0) : Value();
  case OpKind::Floor:
  case OpKind::Ceil:
  case OpKind::Trunc:
  case OpKind::Round:
    return onlyIf(repeats || named.getOperandElement().isInteger(), input);
  case OpKind::Abs:
  case OpKind::Relu:
    return onlyIf(repeats || named.getOperandElement().isUnsignedInteger(),
                  input);
  case OpKind::Minimum:
  case OpKind::Maximum:
  case OpKind::And:
  case OpKind::Or:
    return onlyIf(input == op->getOperand(1), input);
  case OpKind::Sum:
  case OpKind::Prod:
  case OpKind::Min:
  case OpKind::Max:
  case OpKind::Flip:
    return onlyIf(named.getAxes().empty(), input);
  case OpKind::Transpose:
    return onlyIf(isIdentityPermutation(named.getAxes()), input);
  case OpKind::Broadcast:
    return onlyIf(op->getNumOperands() == 1 &&
                      ShapedType::isStaticShape(shapeOf(input)),
                  input);
  default:
    return {};
  }
}

OpFoldResult AnyNamedOp::fold() const {
  Value equal = findEqual(op);
  if (equal && equal.getType() == op->getResult(0).getType())
    return equal;
  return {};
}

} // namespace mlir::fuse
