// In each step, every element meets one partner in its row. A scan takes log n
// such steps (Hillis and Steele), and a sort half their square (Batcher).

#include "Conversion/ToLinalg/Networks.h"

#include "Conversion/Importer.h"
#include "Transforms/Fusion/Grouping.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::fuse {

using Values = SmallVector<Value>;
using Predicate = arith::CmpIPredicate;

static Values applyBody(ScalarBuilder &s, Operation *op, ValueRange first,
                        ValueRange second) {
  Block &body = op->getRegion(0).front();
  IRMapping mapping;
  mapping.map(body.getArguments(), llvm::concat<Value>(first, second));
  for (Operation &inner : body.without_terminator())
    s.clone(inner, mapping);
  return llvm::map_to_vector(body.back().getOperands(), [&](Value value) {
    return mapping.lookupOrDefault(value);
  });
}

/// One step of `op` on `rows`. The partner of a position is `Partner` of it and
/// `amount`; an element whose partner is outside the row stays.
template <typename Partner>
static Values meet(PrimitiveBuilder &b, PrimitiveOpInterface op,
                   ValueRange rows, Value amount) {
  int64_t axis = op.getRowAxis();
  Type i64 = b.getI64Type();
  Value length = b.convert(b.valueOf(b.extentOf(rows[0], axis)), i64);
  amount = b.convert(amount, i64);
  Value own = b.make<IotaOp>(axis, i64, b.shapeOf(rows[0]));
  Value partner = b.map(own, i64, [&](ScalarBuilder &s, ValueRange x) {
    Value other = s.make<Partner>(x[0], amount);
    return s.select(s.compare(other, Relation::Lt, length, /*isUnsigned=*/true),
                    other, x[0]);
  });
  Values operands = {own, partner};
  llvm::append_range(operands, rows);
  for (Value field : rows)
    operands.push_back(b.gatherAlong(field, axis, partner));
  return b.mapMany(operands, llvm::map_to_vector(rows, elementOf),
                   [&](ScalarBuilder &s, ValueRange x) {
                     ValueRange kept = x.slice(2, rows.size());
                     Values next = x.take_back(rows.size());
                     Values result = applyBody(s, op, next, kept);
                     Value changes = s.compare(x[0], Relation::Ne, x[1]);
                     if (isa<ScanOp>(op))
                       next = result;
                     else
                       changes = s.compare(result[0], Relation::Eq,
                                           s.compare(x[0], Relation::Lt, x[1]));
                     for (auto [value, old] : llvm::zip_equal(next, kept))
                       value = s.select(changes, value, old);
                     return next;
                   });
}

static Values withCounter(Value counter, ValueRange rows) {
  Values carried = {counter};
  llvm::append_range(carried, rows);
  return carried;
}

/// Merges sorted runs of `run` by pairing them back to front, and then halving.
static Values mergeRuns(PrimitiveBuilder &b, PrimitiveOpInterface op,
                        ValueRange rows, Value run) {
  auto half = [&](Value distance) {
    return b.make<arith::DivUIOp>(distance, b.valueOf(b.getIndexAttr(2)));
  };
  Value mask = b.sub(b.add(run, run), b.valueOf(b.getIndexAttr(1)));
  Values carried = b.loopWhile(
      withCounter(half(run), meet<arith::XOrIOp>(b, op, rows, mask)),
      Predicate::sgt, b.getIndexAttr(0), [&](ValueRange now) {
        return withCounter(
            half(now[0]), meet<arith::XOrIOp>(b, op, now.drop_front(), now[0]));
      });
  return Values(ArrayRef(carried).drop_front());
}

static Replacement expand(PrimitiveBuilder &b, Operation *op) {
  if (!isRowPrimitive(op))
    return std::nullopt;
  auto primitive = cast<PrimitiveOpInterface>(op);
  Values carried = b.loopWhile(
      withCounter(b.valueOf(b.getIndexAttr(1)), op->getOperands()),
      Predicate::slt, b.extentOf(op->getOperand(0), primitive.getRowAxis()),
      [&](ValueRange now) {
        return withCounter(
            b.add(now[0], now[0]),
            isa<ScanOp>(op)
                ? meet<arith::SubIOp>(b, primitive, now.drop_front(), now[0])
                : mergeRuns(b, primitive, now.drop_front(), now[0]));
      });
  return Values(ArrayRef(carried).drop_front());
}

void expandRowPrimitives(Operation *root) {
  SetVector<Operation *> parents;
  root->walk([&](Operation *op) {
    if (isRowPrimitive(op))
      parents.insert(op->getParentOp());
  });
  if (parents.empty())
    return;
  Extents extents;
  for (Operation *parent : parents)
    if (auto trace = dyn_cast<TraceOp>(parent))
      dissolve(trace, extents);
  importAll(root, expand);
}

} // namespace mlir::fuse
