// Scalar arithmetic that picks the float, signed or unsigned op by itself.

#include "Conversion/ScalarBuilder.h"

#include "mlir-fuse/Dialect/Dialect.h"
#include "mlir/IR/Matchers.h"

namespace mlir::fuse {

bool isUnsignedElement(Type type) {
  return type.isUnsignedInteger() || type.isInteger(1);
}

Type getComputeType(Type type) {
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32
             ? Float32Type::get(type.getContext())
             : type;
}

Value ScalarBuilder::constant(Type type, double value) {
  type = getBodyType(type);
  if (isa<FloatType>(type))
    return constant(getFloatAttr(type, value));
  return constant(getIntegerAttr(type, static_cast<int64_t>(value)));
}

Value ScalarBuilder::add(Value lhs, Value rhs) {
  return makeFor<arith::AddFOp, arith::AddIOp>(lhs, rhs);
}

Value ScalarBuilder::sub(Value lhs, Value rhs) {
  return makeFor<arith::SubFOp, arith::SubIOp>(lhs, rhs);
}

Value ScalarBuilder::mul(Value lhs, Value rhs) {
  return makeFor<arith::MulFOp, arith::MulIOp>(lhs, rhs);
}

Value ScalarBuilder::both(Value lhs, Value rhs) {
  return make<arith::AndIOp>(lhs, rhs);
}

Value ScalarBuilder::either(Value lhs, Value rhs) {
  return make<arith::OrIOp>(lhs, rhs);
}

Value ScalarBuilder::invert(Value bits) {
  APInt ones = APInt::getAllOnes(bits.getType().getIntOrFloatBitWidth());
  return make<arith::XOrIOp>(bits,
                             constant(getIntegerAttr(bits.getType(), ones)));
}

Value ScalarBuilder::select(Value condition, Value ifTrue, Value ifFalse) {
  return make<arith::SelectOp>(condition, ifTrue, ifFalse);
}

Value ScalarBuilder::compare(Value lhs, Relation relation, Value rhs,
                             bool isUnsigned) {
  using F = arith::CmpFPredicate;
  using I = arith::CmpIPredicate;
  constexpr struct {
    F floats;
    I signedIntegers, unsignedIntegers;
  } predicates[] = {{F::OEQ, I::eq, I::eq},   {F::UNE, I::ne, I::ne},
                    {F::OLT, I::slt, I::ult}, {F::OLE, I::sle, I::ule},
                    {F::OGT, I::sgt, I::ugt}, {F::OGE, I::sge, I::uge}};
  const auto &row = predicates[llvm::to_underlying(relation)];
  if (isFloat(lhs))
    return make<arith::CmpFOp>(row.floats, lhs, rhs);
  return make<arith::CmpIOp>(
      isUnsigned ? row.unsignedIntegers : row.signedIntegers, lhs, rhs);
}

Value ScalarBuilder::isNan(Value value) {
  return compare(value, Relation::Ne, value);
}

Value ScalarBuilder::multiplyOut(Value base, Value exponent) {
  Attribute known;
  if (!isFloat(base) || !matchPattern(exponent, m_Constant(&known)) ||
      !isa<FloatAttr, IntegerAttr>(known))
    return {};
  double power =
      isa<FloatAttr>(known)
          ? cast<FloatAttr>(known).getValueAsDouble()
          : cast<IntegerAttr>(known).getValue().signedRoundToDouble();
  if (power == -1)
    return make<arith::DivFOp>(like(base, 1), base);
  if (power != 2 && power != 3)
    return power == 1 ? base : Value();
  Value wide = convert(base, getComputeType(base.getType()));
  Value square = mul(wide, wide);
  return convert(power == 2 ? square : mul(square, wide), base.getType());
}

Value ScalarBuilder::convert(Value value, Type from, Type to) {
  Type source = value.getType(), target = getBodyType(to);
  bool zeroExtends = isUnsignedElement(from);
  if (source == target)
    return value;
  if (target.isInteger(1))
    return compare(value, Relation::Ne, 0.0);
  if (source.isIndex() || target.isIndex()) {
    if (isFloat(value) || isa<FloatType>(target))
      return convert(convert(value, from, getI64Type()), to);
    return zeroExtends ? make<arith::IndexCastUIOp>(target, value)
                       : make<arith::IndexCastOp>(target, value);
  }
  bool widens = target.getIntOrFloatBitWidth() > source.getIntOrFloatBitWidth();
  if (!isFloat(value) && isa<FloatType>(target))
    return zeroExtends ? make<arith::UIToFPOp>(target, value)
                       : make<arith::SIToFPOp>(target, value);
  if (!isFloat(value) && !widens)
    return make<arith::TruncIOp>(target, value);
  if (!isFloat(value))
    return zeroExtends ? make<arith::ExtUIOp>(target, value)
                       : make<arith::ExtSIOp>(target, value);
  if (!isa<FloatType>(target))
    return to.isUnsignedInteger() ? make<arith::FPToUIOp>(target, value)
                                  : make<arith::FPToSIOp>(target, value);
  if (widens)
    return make<arith::ExtFOp>(target, value);
  // Between floats of one width, the way leads through f32.
  return make<arith::TruncFOp>(target, convert(value, getComputeType(source)));
}

} // namespace mlir::fuse
