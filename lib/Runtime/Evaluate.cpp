// Evaluates an entry's integer expressions for the arguments of a call.

#include "Runtime/Evaluate.h"
#include "Runtime/Layout.h"

#include <bit>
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

void evaluate(const Entry &entry, std::span<const Argument> arguments,
              std::span<int64_t> values) {
  const Expr *table = entry.expressions.data();
  for (size_t id = 0; id < values.size(); ++id) {
    const Expr &expr = table[id];
    auto [a, b, c] = expr.operands;
    uint64_t value;
    if (expr.op == ExprOp::Constant)
      value = expr.value;
    else if (expr.op <= ExprOp::Scalar)
      value = readArgument(expr, arguments[expr.argument],
                           entry.signature.arguments[expr.argument]);
    else if (expr.op == ExprOp::Select)
      value = values[values[a] ? b : c];
    else
      value = compute(expr.op, values[a],
                      expr.op >= ExprOp::Add ? values[b] : 0, table[a].bits);
    values[id] = signExtend(value, expr.bits);
  }
}

} // namespace mlir_fuse
