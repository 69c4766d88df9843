// Builds the table of expressions of a manifest's entry.

#include "Compiler/Expressions.h"

#include "mlir-fuse/Dialect/Dialect.h"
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
  if (isNew) {
    table.push_back(expr);
    varying.push_back(llvm::any_of(
        ArrayRef(expr.operands).take_front(getOperandCount(expr.op)),
        [&](ExprId operand) { return varies(operand); }));
  }
  return position->second;
}

ExprId Expressions::variable(uint8_t bits) {
  table.push_back({ExprOp::Variable, bits});
  varying.push_back(true);
  return table.size() - 1;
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
      .Cases(
          {"arith.extsi", "arith.trunci", "arith.index_cast", "arith.bitcast"},
          {ExprOp::SignedCast})
      .Cases({"arith.extui", "arith.index_castui"}, {ExprOp::UnsignedCast})
      .Case("math.ctlz", {ExprOp::CountLeadingZeros})
      .Case("arith.sitofp", {ExprOp::SignedToFloat})
      .Case("arith.uitofp", {ExprOp::UnsignedToFloat})
      .Case("arith.fptosi", {ExprOp::FloatToSigned})
      .Case("arith.fptoui", {ExprOp::FloatToUnsigned})
      .Cases({"arith.extf", "arith.truncf"}, {ExprOp::FloatCast})
      .Case("math.floor", {ExprOp::Floor})
      .Case("math.ceil", {ExprOp::Ceil})
      .Case("math.roundeven", {ExprOp::RoundEven})
      .Case("math.sqrt", {ExprOp::Sqrt})
      .Case("arith.addf", {ExprOp::AddF})
      .Case("arith.subf", {ExprOp::SubF})
      .Case("arith.mulf", {ExprOp::MulF})
      .Case("arith.divf", {ExprOp::DivF})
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

constexpr unsigned kEqual = 1, kGreater = 2, kLess = 4, kNan = 8;

/// Indexed by arith::CmpFPredicate.
constexpr std::array<unsigned, 16> kOutcomes = {0, 1,  2,  3,  4,  5,  6, 7,
                                                9, 10, 11, 12, 13, 14, 8, 15};

ExprId Expressions::compareFloats(unsigned outcomes, ExprId lhs, ExprId rhs) {
  if (outcomes & kNan)
    return apply(ExprOp::Xor, compareFloats(outcomes ^ 15, lhs, rhs),
                 constant(-1, 1));
  ExprId holds = constant(0, 1);
  if (outcomes & kEqual)
    holds = apply(ExprOp::And, make(ExprOp::LeF, 1, {lhs, rhs}),
                  make(ExprOp::LeF, 1, {rhs, lhs}));
  if (outcomes & kGreater)
    holds = apply(ExprOp::Or, holds, make(ExprOp::LtF, 1, {rhs, lhs}));
  if (outcomes & kLess)
    holds = apply(ExprOp::Or, holds, make(ExprOp::LtF, 1, {lhs, rhs}));
  return holds;
}

std::optional<ExprId> Expressions::compose(Operation *op, ArrayRef<ExprId> x) {
  uint8_t bits = getBitWidth(op->getResultTypes()[0]);
  auto select = [&](ExprId condition, ExprId taken, ExprId otherwise) {
    return make(ExprOp::Select, bits, {condition, taken, otherwise});
  };
  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    return compareFloats(kOutcomes[llvm::to_underlying(compare.getPredicate())],
                         x[0], x[1]);
  if (isa<arith::NegFOp>(op))
    return apply(ExprOp::Xor, x[0], constant(llvm::minIntN(bits), bits));
  if (isa<math::AbsFOp>(op))
    return apply(ExprOp::And, x[0], constant(llvm::maxIntN(bits), bits));
  if (isa<math::TruncOp>(op))
    return select(compareFloats(kLess, x[0], constant(0, bits)),
                  make(ExprOp::Ceil, bits, x), make(ExprOp::Floor, bits, x));
  bool isMax = isa<arith::MaximumFOp, arith::MaxNumFOp>(op);
  if (!isMax && !isa<arith::MinimumFOp, arith::MinNumFOp>(op))
    return std::nullopt;
  ExprId decider = x[isa<arith::MaxNumFOp, arith::MinNumFOp>(op)];
  ExprId first =
      apply(ExprOp::Or, compareFloats(isMax ? kGreater : kLess, x[0], x[1]),
            compareFloats(kNan, decider, decider));
  // Equal floats differ at most in the sign of a zero.
  return select(compareFloats(kEqual, x[0], x[1]),
                apply(isMax ? ExprOp::And : ExprOp::Or, x[0], x[1]),
                select(first, x[0], x[1]));
}

bool Expressions::canTranslate(Operation *op) {
  auto isNumber = [](Type type) {
    return type.isIndex() || type.isF32() || type.isF64() ||
           (type.isInteger() && type.getIntOrFloatBitWidth() <= 64);
  };
  // A launch takes the bits of a float constant of any width.
  if (APFloat value(0.0); matchPattern(op, m_ConstantFloat(&value)))
    return isElementType(op->getResultTypes()[0]);
  if (op->getNumResults() == 0 ||
      !llvm::all_of(op->getResultTypes(), isNumber) ||
      !llvm::all_of(op->getOperandTypes(), isNumber))
    return false;
  std::vector<Expr> table;
  Expressions scratch(table);
  SmallVector<ExprId> operands(op->getNumOperands(), scratch.variable());
  return !scratch.translate(op, operands).empty();
}

SmallVector<ExprId> Expressions::translate(Operation *op,
                                           ArrayRef<ExprId> operands) {
  uint8_t bits = getBitWidth(op->getResultTypes()[0]);
  if (APInt value; matchPattern(op, m_ConstantInt(&value)))
    return {constant(value.getSExtValue(), bits)};
  if (APFloat value(0.0); matchPattern(op, m_ConstantFloat(&value)))
    return {constant(value.bitcastToAPInt().getSExtValue(), bits)};
  if (auto compare = dyn_cast<arith::CmpIOp>(op)) {
    auto [comparison, reversed] = getComparison(compare.getPredicate());
    return {make(comparison, bits, {operands[reversed], operands[!reversed]})};
  }
  if (std::optional<ExprId> composed = compose(op, operands))
    return {*composed};
  if (auto narrowing = dyn_cast<arith::TruncFOp>(op);
      narrowing && narrowing.getRoundingmode())
    return {};
  return llvm::map_to_vector(getExprOps(op), [&](ExprOp kind) {
    bool isCast = kind == ExprOp::SignedCast || kind == ExprOp::UnsignedCast;
    if (isCast && table[operands[0]].bits == bits)
      return operands[0];
    return make(kind, bits, operands);
  });
}

} // namespace mlir::fuse
