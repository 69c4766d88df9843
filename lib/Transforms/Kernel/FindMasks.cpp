// Turns comparisons of positions into index facts, which loops can reason
// about.

#include "Transforms/Kernel/IndexedKernel.h"
#include "Transforms/KernelPasses.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_FINDMASKSPASS
#include "Transforms/KernelPasses.h.inc"

/// The constant that `value` is, given `known`; null if it is none.
static Attribute evaluate(Value value, DenseMap<Value, Attribute> &known) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  Operation *op = value.getDefiningOp();
  Attribute result;
  if (op && !matchPattern(value, m_Constant(&result)) &&
      isa<arith::ArithDialect>(op->getDialect()) && op->getNumResults() == 1) {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return evaluate(operand, known);
    });
    SmallVector<OpFoldResult> folded;
    if (!llvm::is_contained(operands, Attribute()) &&
        succeeded(op->fold(operands, folded)) && !folded.empty())
      result = isa<Attribute>(folded[0])
                   ? cast<Attribute>(folded[0])
                   : evaluate(cast<Value>(folded[0]), known);
  }
  return known[value] = result;
}

namespace {

/// Takes apart the condition under which a select keeps its value.
class MaskParser {
public:
  explicit MaskParser(IndexedKernel &kernel) : kernel(kernel) {}

  /// Adds that `value` is `wanted`.
  void add(Value value, bool wanted);

  /// Each is at least 0.
  Indices conditions;
  /// The parts that depend on data, each with the value that it must have.
  SmallVector<std::pair<Value, bool>> others;

private:
  Index parseInteger(Value value);
  Index parseComparison(arith::CmpIOp comparison, bool wanted);
  bool addThroughConstants(Value value, bool wanted);

  IndexedKernel &kernel;
};

} // namespace

/// Null unless `value` is index arithmetic that stays far from overflow.
Index MaskParser::parseInteger(Value value) {
  constexpr int64_t largestTerm = 1 << 28, largestFactor = 8;
  Operation *op = value.getDefiningOp();
  Type type = value.getType();
  if (!type.isIndex() && !type.isInteger(64) && !type.isInteger(32))
    return {};
  if (!op)
    return type.isIndex() ? kernel.host.valueOf(kernel.outerOf(value))
                          : Index();
  if (APInt known; matchPattern(value, m_ConstantInt(&known)))
    return known.abs().ult(largestTerm)
               ? kernel.getSpace().constant(known.getSExtValue())
               : Index();
  if (auto position = dyn_cast<PositionOp>(op))
    return position.getWith().empty() ? kernel.indicesOf(op).front() : Index();
  if (!isa<arith::ExtSIOp, arith::TruncIOp, arith::IndexCastOp, arith::AddIOp,
           arith::SubIOp, arith::MulIOp>(op))
    return {};
  Index first = parseInteger(op->getOperand(0));
  if (!first || op->getNumOperands() == 1)
    return first;
  Index second = parseInteger(op->getOperand(1));
  if (!second || !isa<arith::MulIOp>(op))
    return !second                  ? second
           : isa<arith::AddIOp>(op) ? first + second
                                    : first - second;
  std::optional<int64_t> factor = second.getConstant();
  return factor && std::abs(*factor) <= largestFactor ? first * second
                                                      : Index();
}

Index MaskParser::parseComparison(arith::CmpIOp comparison, bool wanted) {
  using enum arith::CmpIPredicate;
  Index lhs = parseInteger(comparison.getLhs()),
        rhs = parseInteger(comparison.getRhs());
  arith::CmpIPredicate predicate =
      wanted ? comparison.getPredicate()
             : arith::invertPredicate(comparison.getPredicate());
  if (!lhs || !rhs || predicate == eq || predicate == ne ||
      (predicate >= ult && !(lhs.isNonNegative() && rhs.isNonNegative())))
    return {};
  bool isBelow = llvm::is_contained({slt, sle, ult, ule}, predicate);
  bool isStrict = llvm::is_contained({slt, sgt, ult, ugt}, predicate);
  return (isBelow ? rhs - lhs : lhs - rhs) - int64_t{isStrict};
}

/// A mask is often dressed up, as in `tril(ones) == 0`. If `value` follows from
/// one condition and constants, it is that condition or its opposite.
bool MaskParser::addThroughConstants(Value value, bool wanted) {
  constexpr size_t mostOps = 16;
  llvm::SetVector<Value> sources(llvm::from_range, ArrayRef(value));
  for (size_t i = 0; i < sources.size() && i < mostOps; ++i) {
    Value source = sources[i];
    if (Operation *op = source.getDefiningOp())
      sources.insert_range(op->getOperands());
    if (!i || !source.getType().isInteger(1))
      continue;
    auto given = [&](bool assumed) {
      DenseMap<Value, Attribute> known = {
          {source, BoolAttr::get(value.getContext(), assumed)}};
      return dyn_cast_if_present<BoolAttr>(evaluate(value, known));
    };
    if (BoolAttr yes = given(true), no = given(false); yes && no && yes != no) {
      add(source, yes.getValue() == wanted);
      return true;
    }
  }
  return false;
}

void MaskParser::add(Value value, bool wanted) {
  Operation *op = value.getDefiningOp();
  auto comparison = dyn_cast_if_present<arith::CmpIOp>(op);
  if (Index condition =
          comparison ? parseComparison(comparison, wanted) : Index())
    return conditions.push_back(condition);
  if (wanted ? isa_and_present<arith::AndIOp>(op)
             : isa_and_present<arith::OrIOp>(op)) {
    for (Value operand : op->getOperands())
      add(operand, wanted);
    return;
  }
  DenseMap<Value, Attribute> none;
  if (evaluate(value, none) != BoolAttr::get(value.getContext(), wanted) &&
      !addThroughConstants(value, wanted))
    others.emplace_back(value, wanted);
}

/// The select keeps one value, and else gives a constant fill. Of two constants
/// the lower is the fill.
static void findMask(IndexedKernel &kernel, arith::SelectOp select) {
  DenseMap<Value, Attribute> known;
  auto ifTrue = dyn_cast_if_present<FloatAttr>(
           evaluate(select.getTrueValue(), known)),
       ifFalse = dyn_cast_if_present<FloatAttr>(
           evaluate(select.getFalseValue(), known));
  if (!ifTrue && !ifFalse)
    return;
  bool keepsTrue =
      !ifTrue || (ifFalse && ifFalse.getValue() < ifTrue.getValue());
  MaskParser parser(kernel);
  parser.add(select.getCondition(), keepsTrue);
  for (Index condition : parser.conditions)
    if (!condition.getUpperBound() || !condition.getLowerBound())
      return;
  if (parser.conditions.empty())
    return;
  for (Index condition : parser.conditions) {
    kernel.addBound(condition.getUpperBound());
    kernel.addBound(condition.getLowerBound() * -1);
  }

  ImplicitLocOpBuilder b(select.getLoc(), select);
  Value kept = select.getOperand(keepsTrue ? 1 : 2);
  Value fill = arith::ConstantOp::create(b, keepsTrue ? ifFalse : ifTrue);
  for (auto [condition, wanted] : parser.others)
    kept = arith::SelectOp::create(b, condition, wanted ? kept : fill,
                                   wanted ? fill : kept);
  select->setOperands(
      {kernel.evaluate<WithinOp>(b, b.getI1Type(), parser.conditions), kept,
       fill});
}

namespace {
struct FindMasksPass final : impl::FindMasksPassBase<FindMasksPass> {
  using Base::Base;
  void runOnOperation() override {
    auto findMasks = [](IndexedKernel &kernel, const Target &) {
      for (arith::SelectOp select :
           llvm::to_vector(kernel.getBody().getOps<arith::SelectOp>()))
        findMask(kernel, select);
      kernel.prune();
      return success();
    };
    if (failed(forEachKernel(
            getOperation(),
            [](KernelOp kernel) { return kernel.getRoles().has_value(); },
            findMasks)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
