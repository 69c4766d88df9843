// Builds the table of integer expressions of a manifest's entry.

#include "Compiler/Expressions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"

using mlir_fuse::Expr;
using mlir_fuse::ExprId;
using mlir_fuse::ExprOp;

namespace mlir::fuse {

uint8_t getBitWidth(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

ExprId Expressions::intern(const Expr &expr) {
  auto [position, isNew] = ids.try_emplace(expr, table.size());
  if (isNew)
    table.push_back(expr);
  return position->second;
}

ExprId Expressions::make(ExprOp op, uint8_t bits, ArrayRef<ExprId> operands) {
  Expr expr{op, bits};
  llvm::copy(operands, expr.operands.begin());
  return intern(expr);
}

ExprId Expressions::constant(int64_t value, uint8_t bits) {
  return intern({.op = ExprOp::Constant, .bits = bits, .value = value});
}

ExprId Expressions::read(ExprOp op, uint32_t argument, int64_t axis,
                         uint8_t bits) {
  return intern({.op = op, .bits = bits, .argument = argument, .value = axis});
}

std::optional<int64_t> Expressions::getConstant(ExprId id) const {
  if (table[id].op != ExprOp::Constant)
    return std::nullopt;
  return table[id].value;
}

/// Folds what dense strides and plain pointers would otherwise leave behind.
ExprId Expressions::apply(ExprOp op, ExprId lhs, ExprId rhs) {
  uint8_t bits = table[lhs].bits;
  if (op == ExprOp::Sub && lhs == rhs)
    return constant(0, bits);
  if (op == ExprOp::Mul && bits == 64) {
    std::optional<int64_t> left = getConstant(lhs), right = getConstant(rhs);
    if (left && right)
      return constant(static_cast<uint64_t>(*left) * *right);
    if (left == 1)
      return rhs;
  }
  return make(op, bits, {lhs, rhs});
}

/// The operation for each result of `op`, on the same operands.
static SmallVector<ExprOp, 2> getExprOps(Operation *op) {
  return llvm::StringSwitch<SmallVector<ExprOp, 2>>(
             op->getName().getStringRef())
      .Case("arith.addi", {ExprOp::Add})
      .Case("arith.subi", {ExprOp::Sub})
      .Case("arith.muli", {ExprOp::Mul})
      .Case("arith.mulsi_extended", {ExprOp::Mul, ExprOp::MulHighS})
      .Case("arith.mului_extended", {ExprOp::Mul, ExprOp::MulHighU})
      .Case("arith.divsi", {ExprOp::DivS})
      .Case("arith.divui", {ExprOp::DivU})
      .Case("arith.ceildivsi", {ExprOp::CeilDivS})
      .Case("arith.ceildivui", {ExprOp::CeilDivU})
      .Case("arith.floordivsi", {ExprOp::FloorDivS})
      .Case("arith.remsi", {ExprOp::RemS})
      .Case("arith.remui", {ExprOp::RemU})
      .Case("arith.minsi", {ExprOp::MinS})
      .Case("arith.minui", {ExprOp::MinU})
      .Case("arith.maxsi", {ExprOp::MaxS})
      .Case("arith.maxui", {ExprOp::MaxU})
      .Case("arith.andi", {ExprOp::And})
      .Case("arith.ori", {ExprOp::Or})
      .Case("arith.xori", {ExprOp::Xor})
      .Case("arith.shli", {ExprOp::Shl})
      .Case("arith.shrsi", {ExprOp::ShrS})
      .Case("arith.shrui", {ExprOp::ShrU})
      .Case("arith.select", {ExprOp::Select})
      .Cases({"arith.extsi", "arith.trunci", "arith.index_cast"},
             {ExprOp::SignedCast})
      .Cases({"arith.extui", "arith.index_castui"}, {ExprOp::UnsignedCast})
      .Case("math.ctlz", {ExprOp::CountLeadingZeros})
      .Default({});
}

/// The comparison, and whether it takes its operands in reverse.
static std::pair<ExprOp, bool> getComparison(arith::CmpIPredicate predicate) {
  using enum arith::CmpIPredicate;
  bool reversed = llvm::is_contained({sgt, sge, ugt, uge}, predicate);
  if (predicate == eq || predicate == ne)
    return {predicate == eq ? ExprOp::Eq : ExprOp::Ne, reversed};
  if (predicate == slt || predicate == sgt)
    return {ExprOp::LtS, reversed};
  if (predicate == sle || predicate == sge)
    return {ExprOp::LeS, reversed};
  return {predicate == ult || predicate == ugt ? ExprOp::LtU : ExprOp::LeU,
          reversed};
}

SmallVector<ExprId> Expressions::translate(Operation *op,
                                           ArrayRef<ExprId> operands) {
  uint8_t bits = getBitWidth(op->getResultTypes()[0]);
  if (APInt value; matchPattern(op, m_ConstantInt(&value)))
    return {constant(value.getSExtValue(), bits)};
  if (auto compare = dyn_cast<arith::CmpIOp>(op)) {
    auto [comparison, reversed] = getComparison(compare.getPredicate());
    return {make(comparison, bits, {operands[reversed], operands[!reversed]})};
  }
  return llvm::map_to_vector(getExprOps(op), [&](ExprOp kind) {
    bool isCast = kind == ExprOp::SignedCast || kind == ExprOp::UnsignedCast;
    if (isCast && table[operands[0]].bits == bits)
      return operands[0];
    return make(kind, bits, operands);
  });
}

} // namespace mlir::fuse
