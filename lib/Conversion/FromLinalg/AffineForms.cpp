// Finds the integers of a body that are affine functions of its position.

#include "Conversion/FromLinalg/AffineForms.h"

#include <cmath>

namespace mlir::fuse {

constexpr double infinity = std::numeric_limits<double>::infinity();

static Interval operator*(Interval lhs, Interval rhs) {
  auto times = [](double a, double b) { return a == 0 || b == 0 ? 0 : a * b; };
  auto [low, high] =
      std::minmax({times(lhs.low, rhs.low), times(lhs.low, rhs.high),
                   times(lhs.high, rhs.low), times(lhs.high, rhs.high)});
  return {low, high};
}

Interval AffineForms::rangeOf(AffineExpr form) const {
  if (auto constant = dyn_cast<AffineConstantExpr>(form)) {
    auto value = static_cast<double>(constant.getValue());
    return {value, value};
  }
  if (auto dim = dyn_cast<AffineDimExpr>(form)) {
    std::optional<int64_t> size = getConstantIntValue(shape[dim.getPosition()]);
    return {0, size ? std::max(static_cast<double>(*size) - 1, 0.0) : infinity};
  }
  if (auto symbol = dyn_cast<AffineSymbolExpr>(form)) {
    Value value = terms.symbols[symbol.getPosition()];
    return {value.getDefiningOp<tensor::DimOp>() ? 0 : -infinity, infinity};
  }
  auto binary = cast<AffineBinaryOpExpr>(form);
  Interval lhs = rangeOf(binary.getLHS()), rhs = rangeOf(binary.getRHS());
  if (form.getKind() == AffineExprKind::Add)
    return {lhs.low + rhs.low, lhs.high + rhs.high};
  if (form.getKind() == AffineExprKind::Mul)
    return lhs * rhs;
  if (form.getKind() == AffineExprKind::Mod && rhs.low >= 0)
    return {0, lhs.low < 0 ? rhs.high - 1 : std::min(lhs.high, rhs.high - 1)};
  if (rhs.low != rhs.high || rhs.low <= 0)
    return {-infinity, infinity};
  if (form.getKind() == AffineExprKind::FloorDiv)
    return {std::floor(lhs.low / rhs.low), std::floor(lhs.high / rhs.low)};
  return {std::ceil(lhs.low / rhs.low), std::ceil(lhs.high / rhs.low)};
}

void AffineForms::set(Value value, AffineExpr form) {
  Type type = value.getType();
  if (form && !type.isIndex() && !type.isInteger(64)) {
    double limit = std::ldexp(1, type.getIntOrFloatBitWidth() - 1);
    Interval range = rangeOf(form);
    if (range.low < -limit || range.high >= limit)
      form = {};
  }
  forms[value] = form;
}

AffineExpr AffineForms::get(Value value) {
  if (!value.getType().isIntOrIndex() || value.getType().isInteger(1))
    return {};
  if (value.getParentBlock() != &body || getConstantIntValue(value))
    return terms(value);
  if (!forms.contains(value) && value.getDefiningOp())
    set(value, derive(value.getDefiningOp()));
  return forms.lookup(value);
}

AffineExpr AffineForms::derive(Operation *op) {
  AffineExpr lhs = get(op->getOperand(0));
  if (!lhs || isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return lhs;
  Interval left = rangeOf(lhs);
  if (isa<arith::IndexCastUIOp, arith::ExtUIOp>(op) && left.low >= 0)
    return lhs;
  AffineExpr rhs = op->getNumOperands() == 2 ? get(op->getOperand(1)) : nullptr;
  if (!rhs)
    return {};
  Interval right = rangeOf(rhs);

  if (isa<arith::AddIOp>(op))
    return lhs + rhs;
  if (isa<arith::SubIOp>(op))
    return lhs - rhs;
  if (isa<arith::MulIOp>(op) &&
      (lhs.isSymbolicOrConstant() || rhs.isSymbolicOrConstant()))
    return lhs * rhs;
  // A clamp that never bites.
  if (isa<arith::MaxSIOp, arith::MinSIOp>(op) &&
      (left.high <= right.low || right.high <= left.low))
    return (left.high <= right.low) == isa<arith::MinSIOp>(op) ? lhs : rhs;

  // All kinds of division agree on operands that are not negative.
  if (left.low < 0 || right.low < 0 || right.high == 0 ||
      !rhs.isSymbolicOrConstant())
    return {};
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp>(op))
    return lhs.floorDiv(rhs);
  if (isa<arith::RemSIOp, arith::RemUIOp>(op))
    return lhs % rhs;
  return {};
}

} // namespace mlir::fuse
