// Evaluates an entry's expressions for the arguments of a call.

#include "Runtime/Evaluate.h"
#include "Runtime/Layout.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace mlir_fuse {

uint64_t getScalarBits(const Argument &argument) {
  uint64_t bits = 0;
  std::memcpy(&bits, argument.data, getByteWidth(argument.dtype));
  return argument.dtype == DType::I1 ? bits != 0 : bits;
}

/// A tensor that is not strided reaches kernels dense and aligned, if need be
/// as a copy.
static uint64_t readArgument(const Expr &expr, const Argument &argument,
                             const Parameter &parameter) {
  switch (expr.op) {
  case ExprOp::Dim:
    return argument.shape[expr.value];
  case ExprOp::Stride:
    return parameter.strided && !argument.strides.empty()
               ? argument.strides[expr.value]
               : getDenseStride(argument.shape, expr.value);
  case ExprOp::Address:
    return reinterpret_cast<uintptr_t>(argument.data) &
           ~(parameter.strided ? 0 : kDenseAlignment - 1);
  default:
    return getScalarBits(argument);
  }
}

static uint64_t divideSigned(ExprOp op, int64_t a, int64_t b) {
  if (b == 0)
    return 0;
  // The hardware traps on the lowest number over -1.
  if (b == -1)
    return op == ExprOp::RemS ? 0 : -static_cast<uint64_t>(a);
  int64_t quotient = a / b, remainder = a % b;
  bool isPositive = (a < 0) == (b < 0);
  if (op == ExprOp::CeilDivS)
    return quotient + (remainder && isPositive);
  if (op == ExprOp::FloorDivS)
    return quotient - (remainder && !isPositive);
  return op == ExprOp::RemS ? remainder : quotient;
}

/// `bits` is the operands' width. The caller truncates the result.
static uint64_t compute(ExprOp op, int64_t a, int64_t b, unsigned bits) {
  uint64_t mask = UINT64_MAX >> (64 - bits);
  uint64_t x = a & mask, y = b & mask;
  // clang-format off
  switch (op) {
  case ExprOp::SignedCast: return a;
  case ExprOp::UnsignedCast: return x;
  case ExprOp::CountLeadingZeros: return bits - std::bit_width(x);
  case ExprOp::Add: return x + y;
  case ExprOp::Sub: return x - y;
  case ExprOp::Mul: return x * y;
  case ExprOp::MulHighS: return __int128_t{a} * b >> bits;
  case ExprOp::MulHighU: return __uint128_t{x} * y >> bits;
  case ExprOp::DivU: return y ? x / y : 0;
  case ExprOp::CeilDivU: return y ? x / y + (x % y != 0) : 0;
  case ExprOp::RemU: return y ? x % y : 0;
  case ExprOp::MinS: return std::min(a, b);
  case ExprOp::MinU: return std::min(x, y);
  case ExprOp::MaxS: return std::max(a, b);
  case ExprOp::MaxU: return std::max(x, y);
  case ExprOp::And: return x & y;
  case ExprOp::Or: return x | y;
  case ExprOp::Xor: return x ^ y;
  case ExprOp::Shl: return y < bits ? x << y : 0;
  case ExprOp::ShrS: return a >> std::min<uint64_t>(y, 63);
  case ExprOp::ShrU: return y < bits ? x >> y : 0;
  case ExprOp::Eq: return a == b;
  case ExprOp::Ne: return a != b;
  case ExprOp::LtS: return a < b;
  case ExprOp::LeS: return a <= b;
  case ExprOp::LtU: return x < y;
  case ExprOp::LeU: return x <= y;
  default: return divideSigned(op, a, b);
  }
  // clang-format on
}

template <typename Number>
static uint64_t toFloatBits(Number value, unsigned bits) {
  return bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                    : std::bit_cast<uint64_t>(static_cast<double>(value));
}

static uint64_t toInteger(double value, unsigned bits, bool isSigned) {
  double end = std::ldexp(1, static_cast<int>(bits) - isSigned);
  if (value >= end)
    return (UINT64_MAX >> (64 - bits)) >> isSigned;
  if (value >= 0)
    return static_cast<uint64_t>(value);
  return isSigned && value < 0 ? static_cast<int64_t>(std::max(value, -end))
                               : 0;
}

/// An f64 has so many more digits that each of these, rounded again, is also
/// right for f32.
static uint64_t computeOnFloats(const Expr &expr, int64_t a, int64_t b,
                                unsigned bits) {
  auto decode = [&](int64_t value) -> double {
    return bits == 32 ? std::bit_cast<float>(static_cast<uint32_t>(value))
                      : std::bit_cast<double>(value);
  };
  auto encode = [&](auto value) { return toFloatBits(value, expr.bits); };
  double x = decode(a), y = decode(b);
  // clang-format off
  switch (expr.op) {
  case ExprOp::SignedToFloat: return encode(a);
  case ExprOp::UnsignedToFloat: return encode(a & UINT64_MAX >> (64 - bits));
  case ExprOp::FloatToSigned: return toInteger(x, expr.bits, true);
  case ExprOp::FloatToUnsigned: return toInteger(x, expr.bits, false);
  case ExprOp::Floor: return encode(std::floor(x));
  case ExprOp::Ceil: return encode(std::ceil(x));
  case ExprOp::RoundEven: return encode(std::nearbyint(x));
  case ExprOp::Sqrt: return encode(std::sqrt(x));
  case ExprOp::AddF: return encode(x + y);
  case ExprOp::SubF: return encode(x - y);
  case ExprOp::MulF: return encode(x * y);
  case ExprOp::DivF: return encode(x / y);
  case ExprOp::LtF: return x < y;
  case ExprOp::LeF: return x <= y;
  default: return encode(x);
  }
  // clang-format on
}

/// Of an expression that has operands.
static uint64_t apply(const Expr *table, const Expr &expr,
                      std::span<const int64_t> values) {
  auto [a, b, c] = expr.operands;
  if (expr.op == ExprOp::Select)
    return values[values[a] ? b : c];
  if (expr.op > ExprOp::Select)
    return computeOnFloats(expr, values[a],
                           expr.op >= ExprOp::AddF ? values[b] : 0,
                           table[a].bits);
  return compute(expr.op, values[a], expr.op >= ExprOp::Add ? values[b] : 0,
                 table[a].bits);
}

void evaluate(const Entry &entry, std::span<const Argument> arguments,
              std::span<int64_t> values) {
  const Expr *table = entry.expressions.data();
  for (size_t id = 0; id < values.size(); ++id) {
    const Expr &expr = table[id];
    uint64_t value = 0;
    if (expr.op == ExprOp::Constant)
      value = expr.value;
    else if (expr.op <= ExprOp::Scalar)
      value = readArgument(expr, arguments[expr.argument],
                           entry.signature.arguments[expr.argument]);
    else if (expr.op != ExprOp::Variable)
      value = apply(table, expr, values);
    values[id] = signExtend(value, expr.bits);
  }
}

void evaluateAgain(const Entry &entry, std::span<const ExprId> ids,
                   std::span<int64_t> values) {
  const Expr *table = entry.expressions.data();
  for (ExprId id : ids)
    values[id] = signExtend(apply(table, table[id], values), table[id].bits);
}

} // namespace mlir_fuse
