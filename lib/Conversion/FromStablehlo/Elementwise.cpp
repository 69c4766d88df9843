// StableHLO's and CHLO's elementwise ops, on tensors and inside regions.

#include "Conversion/Decompose/Elementwise.h"
#include "Conversion/FromStablehlo/Importers.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/StringSwitch.h"

#include <cmath>

namespace mlir::fuse::hlo {
namespace {

/// The work for one element of an op.
struct Element {
  Value computeAs(OpKind kind, ValueRange operands) const {
    return computeElement(s, kind, operands, type, result);
  }

  ScalarBuilder &s;
  HloOp &op;
  ValueRange x;
  /// The element types of the last operand and of the result.
  Type type, result;
};

enum class IterationSpace : uint8_t { Any, Numbers, Floats, Integers, Bits };

struct Row {
  StringLiteral name;
  unsigned arity;
  IterationSpace domain;
  Value (*compute)(const Element &);
  /// Whether the host's expressions can compute it on integers.
  bool onHost = false;
};

} // namespace

template <OpKind kind>
static Value named(const Element &e) {
  return e.computeAs(kind, e.x);
}

template <typename Op>
static Value upstream(const Element &e) {
  return e.s.make<Op>(e.x);
}

template <OpKind numbers, OpKind booleans>
static Value arithmetic(const Element &e) {
  return e.computeAs(e.type.isInteger(1) ? booleans : numbers, e.x);
}

/// As in XLA, `x / 0` has all bits set, and `x % 0` is `x`.
template <OpKind kind>
static Value divide(const Element &e) {
  Value value = e.computeAs(kind, e.x);
  if (isa<FloatType>(e.type))
    return value;
  Value byZero = kind == OpKind::Div ? e.s.like(value, -1) : e.x[0];
  return e.s.select(e.s.compare(e.x[1], Relation::Eq, 0.0), byZero, value);
}

/// The op, and not the type, says whether the sign is kept.
template <IntegerType::SignednessSemantics signedness>
static Value shiftRight(const Element &e) {
  Type type = IntegerType::get(e.s.getContext(), e.type.getIntOrFloatBitWidth(),
                               signedness);
  return computeElement(e.s, OpKind::ShiftRight, e.x, type, type);
}

static Value sign(const Element &e) {
  return e.type.isUnsignedInteger()
             ? e.s.make<arith::MinUIOp>(e.x[0], e.s.like(e.x[0], 1))
             : e.computeAs(OpKind::Sign, e.x);
}

static Value clamp(const Element &e) {
  Value raised = e.computeAs(OpKind::Maximum, {e.x[1], e.x[0]});
  return e.computeAs(OpKind::Minimum, {raised, e.x[2]});
}

static Value multiplyHigh(const Element &e) {
  return e.type.isUnsignedInteger()
             ? arith::MulUIExtendedOp::create(e.s, e.x[0], e.x[1]).getHigh()
             : arith::MulSIExtendedOp::create(e.s, e.x[0], e.x[1]).getHigh();
}

template <int sign>
static Value isInfinity(const Element &e) {
  return e.s.compare(e.x[0], Relation::Eq, sign * INFINITY);
}

template <Value (*build)(ScalarBuilder &, Value)>
static Value special(const Element &e) {
  return build(e.s, e.x[0]);
}

template <Value (*build)(ScalarBuilder &, Value, Value)>
static Value special(const Element &e) {
  return build(e.s, e.x[0], e.x[1]);
}

static Value getBits(ScalarBuilder &s, Value x) {
  return s.make<arith::BitcastOp>(
      s.getIntegerType(x.getType().getIntOrFloatBitWidth()), x);
}

Value getTotalOrderKey(ScalarBuilder &s, Value x) {
  if (!s.isFloat(x))
    return x;
  Value bits = getBits(s, x);
  Type type = bits.getType();
  Value magnitude = s.constant(s.getIntegerAttr(
      type, APInt::getSignedMaxValue(type.getIntOrFloatBitWidth())));
  Value reflected = s.make<arith::XOrIOp>(bits, magnitude);
  return s.select(s.compare(bits, Relation::Lt, 0.0), reflected, bits);
}

static Value compare(const Element &e) {
  auto relation = llvm::StringSwitch<std::optional<Relation>>(
                      e.op.getEnum("comparison_direction"))
                      .Case("EQ", Relation::Eq)
                      .Case("NE", Relation::Ne)
                      .Case("LT", Relation::Lt)
                      .Case("LE", Relation::Le)
                      .Case("GT", Relation::Gt)
                      .Case("GE", Relation::Ge)
                      .Default(std::nullopt);
  e.op.require(relation.has_value(), "a 'comparison_direction'");
  Value lhs = e.x[0], rhs = e.x[1];
  if (e.op.getEnum("compare_type") == "TOTALORDER") {
    lhs = getTotalOrderKey(e.s, lhs);
    rhs = getTotalOrderKey(e.s, rhs);
  }
  return e.s.compare(lhs, relation.value_or(Relation::Eq), rhs,
                     isUnsignedElement(e.type));
}

/// Rounds to a narrower format, to nearest even. What would be a denormal there
/// becomes zero.
static Value reducePrecision(const Element &e) {
  ScalarBuilder &s = e.s;
  Value x = e.x[0];
  int64_t exponent = e.op.getInteger("exponent_bits");
  int64_t mantissa = e.op.getInteger("mantissa_bits");
  if (!e.op.require(exponent > 0 && mantissa >= 0, "a positive number of bits"))
    return x;
  int64_t width = e.type.getIntOrFloatBitWidth();
  int64_t ownMantissa = cast<FloatType>(e.type).getFPMantissaWidth() - 1;
  Value rounded = x;
  if (int64_t dropped = ownMantissa - mantissa; dropped > 0) {
    Value bits = getBits(s, x);
    double unit = std::ldexp(1.0, static_cast<int>(dropped));
    Value kept = s.make<arith::ShRUIOp>(bits, s.like(bits, dropped));
    Value odd = s.both(kept, s.like(bits, 1));
    bits = s.add(bits, s.add(odd, s.like(bits, unit / 2 - 1)));
    rounded =
        s.make<arith::BitcastOp>(e.type, s.both(bits, s.like(bits, -unit)));
  }
  if (exponent < width - 1 - ownMantissa) {
    int bias = (1 << (exponent - 1)) - 1;
    Value size = s.make<math::AbsFOp>(rounded);
    Value huge = s.compare(size, Relation::Ge, std::ldexp(1.0, bias + 1));
    Value tiny = s.compare(size, Relation::Lt, std::ldexp(1.0, 1 - bias));
    size = s.select(huge, s.like(x, INFINITY), size);
    rounded = s.make<math::CopySignOp>(s.select(tiny, s.like(x, 0), size), x);
  }
  return s.select(s.isNan(x), x, rounded);
}

static const Row *findRow(StringRef name) {
  using K = OpKind;
  using enum IterationSpace;
  static constexpr Row rows[] = {
      {"stablehlo.abs", 1, Numbers, named<K::Abs>},
      {"stablehlo.add", 2, Any, arithmetic<K::Add, K::Or>, true},
      {"stablehlo.and", 2, Bits, named<K::And>, true},
      {"stablehlo.atan2", 2, Floats, named<K::Atan2>},
      {"stablehlo.bitcast_convert", 1, Any, named<K::Bitcast>, true},
      {"stablehlo.cbrt", 1, Floats, named<K::Cbrt>},
      {"stablehlo.ceil", 1, Floats, named<K::Ceil>},
      {"stablehlo.clamp", 3, Any, clamp, true},
      {"stablehlo.compare", 2, Any, compare, true},
      {"stablehlo.convert", 1, Any, named<K::Cast>, true},
      {"stablehlo.cosine", 1, Floats, named<K::Cos>},
      {"stablehlo.count_leading_zeros", 1, Integers, named<K::Clz>, true},
      {"stablehlo.divide", 2, Numbers, divide<K::Div>, true},
      {"stablehlo.exponential", 1, Floats, named<K::Exp>},
      {"stablehlo.exponential_minus_one", 1, Floats, named<K::Expm1>},
      {"stablehlo.floor", 1, Floats, named<K::Floor>},
      {"stablehlo.fma", 3, Floats, upstream<math::FmaOp>},
      {"stablehlo.is_finite", 1, Floats, named<K::IsFinite>},
      {"stablehlo.log", 1, Floats, named<K::Log>},
      {"stablehlo.log_plus_one", 1, Floats, named<K::Log1p>},
      {"stablehlo.logistic", 1, Floats, named<K::Sigmoid>},
      {"stablehlo.maximum", 2, Any, named<K::Maximum>, true},
      {"stablehlo.minimum", 2, Any, named<K::Minimum>, true},
      {"stablehlo.multiply", 2, Any, arithmetic<K::Mul, K::And>, true},
      {"stablehlo.negate", 1, Numbers, named<K::Neg>, true},
      {"stablehlo.not", 1, Bits, named<K::Not>, true},
      {"stablehlo.or", 2, Bits, named<K::Or>, true},
      {"stablehlo.popcnt", 1, Integers, upstream<math::CtPopOp>},
      {"stablehlo.power", 2, Numbers, named<K::Pow>},
      {"stablehlo.reduce_precision", 1, Floats, reducePrecision},
      {"stablehlo.remainder", 2, Numbers, divide<K::Rem>, true},
      {"stablehlo.round_nearest_afz", 1, Floats, upstream<math::RoundOp>},
      {"stablehlo.round_nearest_even", 1, Floats, named<K::Round>},
      {"stablehlo.rsqrt", 1, Floats, named<K::Rsqrt>},
      {"stablehlo.select", 3, Any, named<K::Select>, true},
      {"stablehlo.shift_left", 2, Integers, named<K::ShiftLeft>, true},
      {"stablehlo.shift_right_arithmetic", 2, Integers,
       shiftRight<IntegerType::Signed>, true},
      {"stablehlo.shift_right_logical", 2, Integers,
       shiftRight<IntegerType::Unsigned>, true},
      {"stablehlo.sign", 1, Numbers, sign, true},
      {"stablehlo.sine", 1, Floats, named<K::Sin>},
      {"stablehlo.sqrt", 1, Floats, named<K::Sqrt>},
      {"stablehlo.subtract", 2, Numbers, named<K::Sub>, true},
      {"stablehlo.tan", 1, Floats, named<K::Tan>},
      {"stablehlo.tanh", 1, Floats, named<K::Tanh>},
      {"stablehlo.xor", 2, Bits, named<K::Xor>, true},
      {"chlo.acos", 1, Floats, named<K::Acos>},
      {"chlo.acosh", 1, Floats, named<K::Acosh>},
      {"chlo.asin", 1, Floats, named<K::Asin>},
      {"chlo.asinh", 1, Floats, named<K::Asinh>},
      {"chlo.atan", 1, Floats, named<K::Atan>},
      {"chlo.atanh", 1, Floats, named<K::Atanh>},
      {"chlo.bessel_i1e", 1, Floats, special<buildBesselI1e>},
      {"chlo.cosh", 1, Floats, named<K::Cosh>},
      {"chlo.digamma", 1, Floats, special<buildDigamma>},
      {"chlo.erf", 1, Floats, named<K::Erf>},
      {"chlo.erf_inv", 1, Floats, special<buildErfInv>},
      {"chlo.erfc", 1, Floats, named<K::Erfc>},
      {"chlo.is_inf", 1, Floats, named<K::IsInf>},
      {"chlo.is_neg_inf", 1, Floats, isInfinity<-1>},
      {"chlo.is_pos_inf", 1, Floats, isInfinity<1>},
      {"chlo.lgamma", 1, Floats, special<buildLogGamma>},
      {"chlo.mulhi", 2, Integers, multiplyHigh, true},
      {"chlo.next_after", 2, Floats, named<K::NextAfter>},
      {"chlo.polygamma", 2, Floats, special<buildPolygamma>},
      {"chlo.sinh", 1, Floats, named<K::Sinh>},
      {"chlo.square", 1, Numbers, named<K::Square>, true},
      {"chlo.tan", 1, Floats, named<K::Tan>},
      {"chlo.zeta", 2, Floats, special<buildZeta>},
      // The custom call that `jax.export` writes for `chlo.erf`.
      {"mhlo.erf", 1, Floats, named<K::Erf>},
  };
  const Row *row = std::ranges::find(rows, name, &Row::name);
  return row == std::end(rows) ? nullptr : row;
}

bool isElementwise(const HloOp &op) { return findRow(op.getName()); }

static bool isInDomain(Type type, IterationSpace domain) {
  if (isa<FloatType>(type))
    return domain != IterationSpace::Integers && domain != IterationSpace::Bits;
  return type.isInteger(1)
             ? domain == IterationSpace::Any || domain == IterationSpace::Bits
             : domain != IterationSpace::Floats;
}

static bool checkElementTypes(HloOp &op, const Row &row) {
  if (!op.require(op->getNumOperands() == row.arity &&
                      op->getNumResults() == 1 && op->getNumRegions() == 0,
                  Twine(row.arity) + " operands and one result"))
    return false;
  ValueRange operands = op->getOperands();
  Type type = elementOf(operands.back()), result = elementOf(op->getResult(0));
  bool selects = op.is("stablehlo.select");
  op.require(!selects || elementOf(operands[0]).isInteger(1),
             "a condition of i1");
  for (Value operand : operands.drop_front(selects))
    op.require(elementOf(operand) == type, "operands of one element type");
  if (op.is("stablehlo.bitcast_convert"))
    op.require(type.getIntOrFloatBitWidth() == result.getIntOrFloatBitWidth(),
               "element types of one width");
  return op.require(isInDomain(type, row.domain),
                    "an element type that the op is defined for");
}

static Value compute(ScalarBuilder &s, HloOp &op, const Row &row,
                     ValueRange operands) {
  Type result = elementOf(op->getResult(0));
  Value value = row.compute(
      {s, op, operands, elementOf(op->getOperands().back()), result});
  return op.require(value.getType() == getBodyType(result),
                    "another element type for the result")
             ? value
             : s.constant(result, 0);
}

Replacement importElementwise(PrimitiveBuilder &b, HloOp &op) {
  const Row &row = *findRow(op.getName());
  if (!checkElementTypes(op, row))
    return std::nullopt;
  RankedTensorType type = op.getType();
  ValueRange operands = op->getOperands();
  // Only the condition of a select and the bounds of a clamp may be 0-d.
  bool takesScalars = op.is("stablehlo.select") || op.is("stablehlo.clamp");
  for (Value operand : operands)
    if (!op.require(succeeded(verifyCompatibleShape(operand.getType(), type)) ||
                        (takesScalars && rankOf(operand) == 0),
                    "operands of the result's shape"))
      return std::nullopt;
  if (op.is("stablehlo.convert") && operands[0].getType() == type)
    return replaceWith(operands[0]);

  auto body = [&](ScalarBuilder &s, ValueRange x) {
    return compute(s, op, row, x);
  };
  if (Value known = row.onHost ? mapOnHost(b, operands, type, body) : Value())
    return replaceWith(known);
  if (type.hasStaticShape())
    return replaceWith(
        mapBroadcasting(b, operands, type.getElementType(), body));
  // A dynamic extent of 1 does not broadcast here.
  SmallVector<Value> inputs(operands);
  for (Value &input : inputs)
    if (rankOf(input) == 0)
      input = b.spread(input, {}, b.shapeOf(operands[1]));
  return replaceWith(b.map(inputs, type.getElementType(), body));
}

/// Between types of two widths, the narrow one has one more axis, along which
/// the low bits come first.
Replacement importBitcast(PrimitiveBuilder &b, HloOp &op) {
  Value input = op.operand(0);
  Type from = elementOf(input), to = op.getType().getElementType();
  int64_t fromWidth = from.getIntOrFloatBitWidth();
  int64_t toWidth = to.getIntOrFloatBitWidth();
  if (fromWidth == toWidth)
    return importElementwise(b, op);
  int64_t narrow = std::min(fromWidth, toWidth);
  Type wide = b.getIntegerType(std::max(fromWidth, toWidth));
  int64_t parts = wide.getIntOrFloatBitWidth() / narrow;
  Shape shape = b.shapeOf(input);
  if (toWidth == narrow) {
    shape.push_back(b.getIndexAttr(parts));
    input = b.spread(input, otherAxes(rankOf(input), {}), shape);
  }
  if (!op.require(narrow > 1 && !shape.empty() &&
                      isConstantIntValue(shape.back(), parts),
                  "a last axis of " + Twine(parts) + " parts"))
    return std::nullopt;
  int64_t last = std::ssize(shape) - 1;
  Value shifted =
      b.map({input, b.make<IotaOp>(last, wide, shape)}, wide,
            [&](ScalarBuilder &s, ValueRange x) {
              Value bits = getBits(s, x[0]),
                    count = s.mul(x[1], s.like(x[1], narrow));
              return toWidth == narrow
                         ? s.make<arith::ShRUIOp>(bits, count)
                         : s.make<arith::ShLIOp>(
                               s.make<arith::ExtUIOp>(wide, bits), count);
            });
  Value bits = toWidth == narrow
                   ? b.convertElements(shifted, b.getIntegerType(narrow))
                   : b.reduce(Combiner::ori, shifted, last);
  return replaceWith(
      buildElementwise(b, OpKind::Bitcast, bits, elementOf(bits), to));
}

//===- Regions ------------------------------------------------------------===//

/// The scalar for a value that is one constant throughout, or null.
static Value getUniformScalar(ScalarBuilder &s, Value tensor) {
  if (!isPrimitiveTensor(tensor.getType()))
    return {};
  Operation *op = tensor.getDefiningOp();
  if (!isNamed(op, "stablehlo.constant")) {
    TypedAttr splat = getSplatConstant(tensor);
    return splat ? s.constant(splat) : Value();
  }
  auto splat = dyn_cast_if_present<SplatElementsAttr>(HloOp(op).get("value"));
  if (!splat || splat.getType() != tensor.getType())
    return {};
  if (isa<FloatType>(splat.getElementType()))
    return s.constant(splat.getSplatValue<FloatAttr>());
  return s.constant(s.getIntegerAttr(getBodyType(splat.getType()),
                                     splat.getSplatValue<APInt>()));
}

static Value evaluateOp(ScalarBuilder &s, HloOp &op, ValueRange operands) {
  if (!op.require(op->getNumResults() == 1 &&
                      isPrimitiveTensor(op->getResultTypes()[0]),
                  "one tensor as the result"))
    return {};
  if (const Row *row = findRow(op.getName()))
    return checkElementTypes(op, *row) ? compute(s, op, *row, operands)
                                       : Value();
  if (op.is("stablehlo.constant")) {
    Value constant = getUniformScalar(s, op->getResult(0));
    op.require(!!constant, "one value throughout");
    return constant;
  }
  bool keepsElement =
      (op.is("stablehlo.broadcast_in_dim") || op.is("stablehlo.reshape")) &&
      operands.size() == 1 && rankOf(op.operand(0)) == 0 &&
      elementOf(op.operand(0)) == op.getType().getElementType();
  return op.require(keepsElement, "an elementwise op") ? operands[0] : Value();
}

SmallVector<Value> evaluateBody(ScalarBuilder &s, HloOp &op, Block &body,
                                ValueRange arguments, TypeRange types) {
  // A region may work in a wider type than the tensors have.
  IRMapping scalars;
  for (auto [argument, value, type] :
       llvm::zip_equal(body.getArguments(), arguments, types))
    scalars.map(argument, s.convert(value, type, elementOf(argument)));
  auto getOperands = [&](Operation &user) {
    return llvm::map_to_vector(user.getOperands(), [&](Value operand) {
      Value scalar = scalars.lookupOrNull(operand);
      scalar = scalar ? scalar : getUniformScalar(s, operand);
      op.require(!!scalar, "a region that captures only constants");
      return scalar;
    });
  };
  for (Operation &nested : body) {
    SmallVector<Value> operands = getOperands(nested);
    if (!op.ok())
      break;
    if (&nested == &body.back())
      return operands;
    HloOp inner(&nested);
    Value result = evaluateOp(s, inner, operands);
    if (!inner.ok()) {
      op.refuse("at '" + inner.getName() + "' in its region, " +
                inner.getProblem());
      break;
    }
    scalars.map(nested.getResult(0), result);
  }
  return llvm::map_to_vector(body.back().getOperands(), [&](Value result) {
    return s.constant(elementOf(result), 0);
  });
}

} // namespace mlir::fuse::hlo
