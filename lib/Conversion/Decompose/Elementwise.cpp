// Elementwise named ops: broadcasting, and the arithmetic of one element.

#include "Conversion/Decompose/Elementwise.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

#include <cmath>
#include <numbers>

namespace mlir::fuse {

//===- Broadcasting -------------------------------------------------------===//

void broadcastShape(PrimitiveBuilder &b, Shape &shape,
                    ArrayRef<OpFoldResult> other) {
  if (other.size() > shape.size())
    shape.insert(shape.begin(), other.size() - shape.size(), b.getIndexAttr(1));
  for (auto [extent, own] :
       llvm::zip(llvm::reverse(shape), llvm::reverse(other)))
    extent = b.broadcastExtents(extent, own);
}

AffineExpr broadcastAxis(PrimitiveBuilder &b, IndexMap &map, Value tensor,
                         int64_t axis, Shape &shape, int64_t to) {
  OpFoldResult own = b.extentOf(tensor, axis);
  AffineExpr position = b.getAffineDimExpr(to);
  if (isEqualConstantIntOrValue(own, shape[to]))
    return position;
  if (isOneInteger(own))
    return b.getAffineConstantExpr(0);
  if (!getConstantIntValue(own))
    return position % map(own);
  shape[to] = own;
  return position;
}

Value broadcastTo(PrimitiveBuilder &b, Value tensor, Shape shape) {
  IndexMap map;
  int64_t rank = rankOf(tensor), added = std::ssize(shape) - rank;
  for (int64_t axis = 0; axis < rank; ++axis)
    map.results.push_back(
        broadcastAxis(b, map, tensor, axis, shape, added + axis));
  return b.view(tensor, map, shape);
}

Value mapBroadcasting(PrimitiveBuilder &b, ValueRange operands, Type result,
                      ScalarFunction body) {
  Shape shape;
  for (Value operand : operands)
    if (isa<TensorType>(operand.getType()))
      broadcastShape(b, shape, b.shapeOf(operand));
  SmallVector<Value> scalars;
  SetVector<Value> inputs;
  for (Value operand : operands) {
    scalars.push_back(isa<TensorType>(operand.getType())
                          ? b.findUniformElement(operand)
                          : operand);
    if (!scalars.back())
      inputs.insert(operand);
  }
  SmallVector<Value> tensors;
  for (Value input : inputs)
    tensors.push_back(broadcastTo(b, input, shape));
  if (tensors.empty())
    tensors.push_back(b.zeros(b.getI1Type(), shape));
  return b.map(tensors, result, [&](ScalarBuilder &s, ValueRange elements) {
    for (auto [scalar, operand] : llvm::zip_equal(scalars, operands))
      if (!scalar)
        scalar = elements[llvm::find(inputs, operand) - inputs.begin()];
    return body(s, scalars);
  });
}

/// A float constant stays one through a cast that keeps its value, so that its
/// users see it: `pow(x, 3)` is two multiplications in any type.
static Value castConstant(PrimitiveBuilder &b, Value tensor, Type result) {
  auto splat = dyn_cast_if_present<FloatAttr>(getSplatConstant(tensor));
  auto type = dyn_cast<FloatType>(result);
  if (!splat || !type || !splat.getValue().isFinite() ||
      !cast<ShapedType>(tensor.getType()).hasStaticShape())
    return {};
  APFloat value = splat.getValue();
  bool losesInfo = false;
  value.convert(type.getFloatSemantics(), APFloat::rmNearestTiesToEven,
                &losesInfo);
  if (losesInfo)
    return {};
  return b.full(b.constant(b.getFloatAttr(type, value)), type,
                b.shapeOf(tensor));
}

Value buildElementwise(PrimitiveBuilder &b, OpKind kind, ValueRange operands,
                       Type element, Type result) {
  if (kind == OpKind::Cast)
    if (Value constant = castConstant(b, operands.front(), result))
      return constant;
  return mapBroadcasting(b, operands, result,
                         [&](ScalarBuilder &s, ValueRange x) {
                           return computeElement(s, kind, x, element, result);
                         });
}

//===- One element --------------------------------------------------------===//

static Value magnitude(ScalarBuilder &s, Value x) {
  return s.make<math::AbsFOp>(x);
}

static Value isInfinite(ScalarBuilder &s, Value x) {
  return s.compare(magnitude(s, x), Relation::Eq, INFINITY);
}

static Value isFinite(ScalarBuilder &s, Value x) {
  // Most 8-bit floats have no infinity to compare with.
  if (isFloat8(x.getType()))
    x = s.convert(x, s.getF32Type());
  return s.compare(magnitude(s, x), Relation::Lt, INFINITY);
}

static Value bitsOf(ScalarBuilder &s, Value x) {
  return s.make<arith::BitcastOp>(
      s.getIntegerType(x.getType().getIntOrFloatBitWidth()), x);
}

/// `x`, or `bound` where `x` is `beyond` it or the bound is NaN.
static Value clamp(ScalarBuilder &s, Value x, Relation beyond, Value bound,
                   bool isUnsigned) {
  Value replaced = s.compare(x, beyond, bound, isUnsigned);
  APFloat known(0.0);
  if (s.isFloat(x) &&
      (!matchPattern(bound, m_ConstantFloat(&known)) || known.isNaN()))
    replaced = s.either(replaced, s.isNan(bound));
  return s.select(replaced, bound, x);
}

/// Whether division toward zero, which left `rest`, went past the floor.
static Value passedFloor(ScalarBuilder &s, Value rest, Value divisor) {
  Value negative = s.compare(rest, Relation::Lt, 0.0);
  Value opposite =
      s.make<arith::XOrIOp>(negative, s.compare(divisor, Relation::Lt, 0.0));
  return s.both(opposite, s.compare(rest, Relation::Ne, 0.0));
}

static Value floorDivide(ScalarBuilder &s, Value x, Value y) {
  Value rest = s.makeFor<arith::RemFOp, arith::RemSIOp>(x, y);
  Value borrow = s.convert(passedFloor(s, rest, y), x.getType());
  if (!s.isFloat(x))
    return s.sub(s.make<arith::DivSIOp>(x, y), borrow);
  // x - rest is a multiple of y, so this is an integer but for rounding.
  Value whole = s.make<arith::DivFOp>(s.sub(x, rest), y);
  whole = s.sub(s.make<math::RoundEvenOp>(whole), borrow);
  Value plain = s.make<arith::DivFOp>(x, y);
  return s.select(s.compare(y, Relation::Eq, 0.0), plain,
                  s.make<math::CopySignOp>(whole, plain));
}

static Value floorModulo(ScalarBuilder &s, Value x, Value y) {
  Value rest = s.makeFor<arith::RemFOp, arith::RemSIOp>(x, y);
  Value passed = passedFloor(s, rest, y);
  rest = s.select(passed, s.add(rest, y), rest);
  return s.isFloat(x) ? s.make<math::CopySignOp>(rest, y) : rest;
}

static Value sigmoid(ScalarBuilder &s, Value x) {
  // exp(-|x|) cannot overflow, so the result is exact down to the subnormals.
  Value small = s.make<math::ExpOp>(s.make<arith::NegFOp>(magnitude(s, x)));
  Value one = s.like(x, 1);
  Value above = s.select(s.compare(x, Relation::Lt, 0.0), small, one);
  // NVIDIA's division has a slow path for a tiny dividend, which this avoids.
  return s.mul(above, s.make<arith::DivFOp>(one, s.add(small, one)));
}

static Value logAddExp(ScalarBuilder &s, Value x, Value y) {
  // Equal infinities are no distance apart, though their difference is NaN.
  Value gap = s.make<arith::NegFOp>(magnitude(s, s.sub(x, y)));
  Value equal = s.compare(x, Relation::Eq, y);
  gap = s.select(equal, s.like(x, 0), gap);
  Value excess = s.make<math::Log1pOp>(s.make<math::ExpOp>(gap));
  return s.add(s.make<arith::MaximumFOp>(x, y), excess);
}

static Value hypot(ScalarBuilder &s, Value x, Value y) {
  x = magnitude(s, x);
  y = magnitude(s, y);
  Value large = s.make<arith::MaximumFOp>(x, y);
  Value ratio = s.make<arith::DivFOp>(s.make<arith::MinimumFOp>(x, y), large);
  Value square = s.mul(ratio, ratio);
  Value length =
      s.mul(large, s.make<math::SqrtOp>(s.add(square, s.like(x, 1))));
  length = s.select(s.compare(large, Relation::Eq, 0.0), large, length);
  Value infinite = isInfinite(s, s.make<arith::MaxNumFOp>(x, y));
  return s.select(infinite, s.like(x, INFINITY), length);
}

static Value nextAfter(ScalarBuilder &s, Value x, Value y) {
  const llvm::fltSemantics &format =
      cast<FloatType>(x.getType()).getFloatSemantics();
  Value bits = bitsOf(s, x), rises = s.compare(x, Relation::Lt, y);
  Value inward =
      s.make<arith::XOrIOp>(s.compare(bits, Relation::Ge, 0.0), rises);
  Value outward = s.add(bits, s.like(bits, 1));
  Value next = s.select(inward, s.sub(outward, s.like(bits, 2)), outward);
  next = s.make<arith::BitcastOp>(x.getType(), next);
  // The fnuz types have their NaN where the others have -0.
  if (!APFloat::getZero(format, /*Negative=*/true).isNegative())
    next = s.select(s.isNan(next), s.like(x, 0), next);
  Value least =
      s.constant(s.getFloatAttr(x.getType(), APFloat::getSmallest(format)));
  next = s.select(s.compare(x, Relation::Eq, 0.0),
                  s.make<math::CopySignOp>(least, y), next);
  next = s.select(s.compare(x, Relation::Eq, y), y, next);
  Value unordered = s.make<arith::CmpFOp>(arith::CmpFPredicate::UNO, x, y);
  return s.select(unordered, s.like(x, NAN), next);
}

/// `x / 2 * (1 + curve)`, the form that both GELUs have.
static Value gate(ScalarBuilder &s, Value x, Value curve) {
  Value half = s.mul(x, s.like(x, 0.5));
  return s.mul(half, s.add(curve, s.like(x, 1)));
}

static Value geluTanh(ScalarBuilder &s, Value x) {
  const double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  Value square = s.mul(x, x);
  Value cubic = s.mul(square, s.like(x, 0.044715 * slope));
  Value inner = s.mul(x, s.add(cubic, s.like(x, slope)));
  return gate(s, x, s.make<math::TanhOp>(inner));
}

/// The ops that round more than once, or null for any other.
static auto findComposite(OpKind kind)
    -> Value (*)(ScalarBuilder &, Value, Value) {
  switch (kind) {
  case OpKind::FloorDiv:
    return floorDivide;
  case OpKind::Mod:
    return floorModulo;
  case OpKind::Hypot:
    return hypot;
  case OpKind::LogAddExp:
    return logAddExp;
  case OpKind::Sigmoid:
    return [](ScalarBuilder &s, Value x, Value) { return sigmoid(s, x); };
  case OpKind::Silu:
    return [](ScalarBuilder &s, Value x, Value) {
      return s.mul(x, sigmoid(s, x));
    };
  case OpKind::Softplus:
    return [](ScalarBuilder &s, Value x, Value) {
      return logAddExp(s, x, s.like(x, 0));
    };
  case OpKind::Gelu:
    return [](ScalarBuilder &s, Value x, Value) {
      Value scaled = s.mul(x, s.like(x, std::numbers::sqrt2 / 2));
      return gate(s, x, s.make<math::ErfOp>(scaled));
    };
  case OpKind::GeluTanh:
    return [](ScalarBuilder &s, Value x, Value) { return geluTanh(s, x); };
  default:
    return nullptr;
  }
}

/// The upstream op that a named op is on floats, and on signed and on unsigned
/// integers. "" is the identity, and null means that one op does not do.
constexpr struct Spelling {
  OpKind kind;
  const char *floats, *signedIntegers = nullptr;
  const char *unsignedIntegers = signedIntegers;
} spellings[] = {
    {OpKind::Add, "arith.addf", "arith.addi"},
    {OpKind::Sub, "arith.subf", "arith.subi"},
    {OpKind::Mul, "arith.mulf", "arith.muli"},
    {OpKind::Div, "arith.divf", "arith.divsi", "arith.divui"},
    {OpKind::Rem, "arith.remf", "arith.remsi", "arith.remui"},
    {OpKind::FloorDiv, nullptr, nullptr, "arith.divui"},
    {OpKind::Mod, nullptr, nullptr, "arith.remui"},
    {OpKind::Neg, "arith.negf"},
    {OpKind::Abs, "math.absf", "math.absi", ""},
    {OpKind::Floor, "math.floor", ""},
    {OpKind::Ceil, "math.ceil", ""},
    {OpKind::Trunc, "math.trunc", ""},
    {OpKind::Round, "math.roundeven", ""},
    {OpKind::Minimum, "arith.minimumf", "arith.minsi", "arith.minui"},
    {OpKind::Maximum, "arith.maximumf", "arith.maxsi", "arith.maxui"},
    {OpKind::Fmin, "arith.minnumf"},
    {OpKind::Fmax, "arith.maxnumf"},
    {OpKind::And, nullptr, "arith.andi"},
    {OpKind::Or, nullptr, "arith.ori"},
    {OpKind::Xor, nullptr, "arith.xori"},
    {OpKind::Clz, nullptr, "math.ctlz"},
};

static Value makeByName(ScalarBuilder &s, const Twine &name, ValueRange x) {
  return s
      .create(OperationState(s.getLoc(), name.str(), x,
                             TypeRange(x.front().getType())))
      ->getResult(0);
}

static Value shift(ScalarBuilder &s, Value x, Value count, bool left,
                   bool isUnsigned) {
  Value most = s.like(x, x.getType().getIntOrFloatBitWidth() - 1);
  Value safe = s.createOrFold<arith::MinUIOp>(count, most);
  if (!left && !isUnsigned)
    return s.make<arith::ShRSIOp>(x, safe);
  Value shifted =
      left ? s.make<arith::ShLIOp>(x, safe) : s.make<arith::ShRUIOp>(x, safe);
  if (isEqualConstantIntOrValue(count, safe))
    return shifted;
  Value fits = s.compare(count, Relation::Eq, safe);
  return s.select(fits, shifted, s.like(x, 0));
}

static Value power(ScalarBuilder &s, Value x, Value y, Type element) {
  if (Value product = s.multiplyOut(x, y))
    return product;
  if (!element.isUnsignedInteger())
    return s.makeFor<math::PowFOp, math::IPowIOp>(x, y);
  // math.ipowi reads its exponent as signed, so it gets half of this one.
  Value one = s.like(x, 1);
  Value root = s.make<math::IPowIOp>(x, s.make<arith::ShRUIOp>(y, one));
  Value square = s.mul(root, root);
  Value odd = s.compare(s.both(y, one), Relation::Ne, 0.0);
  return s.select(odd, s.mul(square, x), square);
}

Value computeElement(ScalarBuilder &s, OpKind kind, ValueRange operands,
                     Type element, Type result) {
  Value x = operands.front(), y = operands.back();
  bool isFloat = isa<FloatType>(element);
  bool isUnsigned = isUnsignedElement(element);
  for (const Spelling &row : spellings) {
    const char *name = isFloat      ? row.floats
                       : isUnsigned ? row.unsignedIntegers
                                    : row.signedIntegers;
    if (row.kind == kind && name)
      return *name ? makeByName(s, name, operands) : x;
  }
  if (auto composite = findComposite(kind)) {
    Type type = getComputeType(element);
    Value first = s.convert(x, type);
    return s.convert(composite(s, first, x == y ? first : s.convert(y, type)),
                     result);
  }

  auto compare = [&](Relation relation) {
    return s.compare(x, relation, y, isUnsigned);
  };
  switch (kind) {
  case OpKind::Pow:
    return power(s, x, y, element);
  case OpKind::Neg:
    return s.sub(s.like(x, 0), x);
  case OpKind::Sign:
    // The sign of -0 is +0.
    if (isFloat)
      x = s.select(s.compare(x, Relation::Eq, 0.0), s.like(x, 0), x);
    x = s.select(s.compare(x, Relation::Gt, s.like(x, 0), isUnsigned),
                 s.like(x, 1), x);
    return s.select(s.compare(x, Relation::Lt, 0.0), s.like(x, -1), x);
  case OpKind::Square:
    return s.mul(x, x);
  case OpKind::Reciprocal:
    return s.make<arith::DivFOp>(s.like(x, 1), x);
  case OpKind::Relu:
    return clamp(s, x, Relation::Lt, s.like(x, 0), isUnsigned);
  case OpKind::ClampMin:
    return clamp(s, x, Relation::Lt, y, isUnsigned);
  case OpKind::Clamp:
    x = clamp(s, x, Relation::Lt, operands[1], isUnsigned);
    [[fallthrough]];
  case OpKind::ClampMax:
    return clamp(s, x, Relation::Gt, y, isUnsigned);
  case OpKind::Select:
    return s.select(x, operands[1], y);
  case OpKind::Eq:
    return compare(Relation::Eq);
  case OpKind::Ne:
  case OpKind::IsNan:
    return compare(Relation::Ne);
  case OpKind::Lt:
    return compare(Relation::Lt);
  case OpKind::Le:
    return compare(Relation::Le);
  case OpKind::Gt:
    return compare(Relation::Gt);
  case OpKind::Ge:
    return compare(Relation::Ge);
  case OpKind::IsInf:
    return isFloat ? isInfinite(s, x) : s.constant(result, 0);
  case OpKind::IsFinite:
    return isFloat ? isFinite(s, x) : s.constant(result, 1);
  case OpKind::SignBit:
    return s.compare(bitsOf(s, x), Relation::Lt, 0.0);
  case OpKind::Not:
    return s.invert(x);
  case OpKind::ShiftLeft:
  case OpKind::ShiftRight:
    return shift(s, x, y, kind == OpKind::ShiftLeft, isUnsigned);
  case OpKind::Cast:
    return s.convert(x, element, result);
  case OpKind::Bitcast:
    return s.createOrFold<arith::BitcastOp>(getBodyType(result), x);
  case OpKind::NextAfter:
    return nextAfter(s, x, y);
  default:
    // What is left has the same name in the math dialect.
    return makeByName(s, "math." + StringRef(mlir_fuse::getOpInfo(kind).name),
                      operands);
  }
}

} // namespace mlir::fuse
