// Each pass takes one digit, from the least significant on. It sorts each block
// on chip, finds where each digit ends in each block, sums those counts by
// digit and then by block, and moves each run of one digit to its place.

#include "Conversion/Decompose/RadixSort.h"

namespace mlir::fuse {

/// A wider digit would make the table of counts as large as the items, and the
/// runs that move together short. A narrower one would leave threads idle.
constexpr int64_t kMostDigitBits = 9, kLeastDigitBits = 6;

int64_t BitRange::countPasses() const {
  return llvm::divideCeilSigned(high - low, kMostDigitBits);
}

namespace {

class RadixPass {
public:
  RadixPass(PrimitiveBuilder &b, const Shape &blocks, int64_t bits, Value shift)
      : b(b), blocks(blocks), bits(bits), digits(int64_t{1} << bits),
        block(*getConstantIntValue(blocks[2])),
        count(*getConstantIntValue(blocks[1])), i32(b.getI32Type()),
        shift(shift) {}

  Value run(Value items);

private:
  Value digitOf(ScalarBuilder &s, Value item) const {
    return s.both(s.convert(s.make<arith::ShRUIOp>(item, shift), i32),
                  number(s, digits - 1));
  }
  Value number(ScalarBuilder &s, int64_t value) const {
    return s.constant(s.getIntegerAttr(i32, value));
  }
  /// The keys and the items.
  ValueRange sortBlocks(Value items);
  /// For each block and digit, the items whose digit is no greater.
  Value findEnds(Value keys);
  /// By digit and then by block, what a run adds to the positions of its items.
  Value findMoves(Value ends);

  PrimitiveBuilder &b;
  const Shape &blocks;
  int64_t bits, digits, block, count;
  Type i32;
  Value shift;
};

} // namespace

ValueRange RadixPass::sortBlocks(Value items) {
  Value keys =
      b.map({items, b.make<IotaOp>(int64_t{2}, i32, blocks)}, i32,
            [&](ScalarBuilder &s, ValueRange x) {
              return s.add(s.mul(digitOf(s, x[0]), number(s, block)), x[1]);
            });
  SmallVector<Value> fields = {keys, items};
  auto op =
      SortByOp::create(b, ValueRange(fields).getTypes(), fields, 2, block,
                       b.getArrayAttr({b.getI32IntegerAttr(-1),
                                       b.getIntegerAttr(elementOf(items), -1)}),
                       /*bitonic=*/false, b.getI64IntegerAttr(bits));
  b.fillPairBody(op, [](ScalarBuilder &s, ValueRange x) {
    return SmallVector<Value>{
        s.compare(x[0], Relation::Lt, x[2], /*isUnsigned=*/true)};
  });
  return op.getResults();
}

/// A binary search, whose last step can reach the end of the block.
Value RadixPass::findEnds(Value keys) {
  Value table =
      b.map(keys, b.getI16Type(), [&](ScalarBuilder &s, ValueRange x) {
        return s.convert(
            s.make<arith::ShRUIOp>(x[0], number(s, llvm::Log2_64(block))),
            s.getI16Type());
      });
  Shape shape = {blocks[0], blocks[1], b.getIndexAttr(digits)};
  Value wanted = b.make<IotaOp>(int64_t{2}, i32, shape);
  Value found = b.zeros(i32, shape);
  for (int64_t range = block; range; range /= 2) {
    int64_t step = std::max<int64_t>(range / 2, 1);
    Value tried = b.map(found, i32, [&](ScalarBuilder &s, ValueRange x) {
      return s.add(x[0], number(s, step - 1));
    });
    found = b.map({b.gatherAlong(table, 2, tried), wanted, found}, i32,
                  [&](ScalarBuilder &s, ValueRange x) {
                    return s.select(
                        s.compare(s.convert(x[0], i32), Relation::Le, x[1]),
                        s.add(x[2], number(s, step)), x[2]);
                  });
  }
  return found;
}

Value RadixPass::findMoves(Value ends) {
  OpFoldResult zero = b.getIndexAttr(0);
  Value starts = b.update(b.zeros(i32, b.shapeOf(ends)), ends,
                          {zero, zero, b.getIndexAttr(1)});
  auto byDigit = [&](Value table) {
    return b.reshape(b.transpose(table, {0, 2, 1}),
                     {blocks[0], b.getIndexAttr(digits * count)});
  };
  auto subtract = [&](Value x, Value y) {
    return b.map({x, y}, i32, [](ScalarBuilder &s, ValueRange z) {
      return s.sub(z[0], z[1]);
    });
  };
  ends = byDigit(ends);
  return subtract(b.scan(Combiner::addi, subtract(ends, byDigit(starts)), 1),
                  ends);
}

Value RadixPass::run(Value items) {
  ValueRange fields = sortBlocks(b.reshape(items, blocks));
  Value moves = findMoves(findEnds(fields[0])), sorted = fields[1];
  Value runs =
      b.map({sorted, b.make<IotaOp>(int64_t{1}, i32, blocks)}, i32,
            [&](ScalarBuilder &s, ValueRange x) {
              return s.add(s.mul(digitOf(s, x[0]), number(s, count)), x[1]);
            });
  Value places = b.map(
      {b.gatherAlong(moves, 1, runs), b.make<IotaOp>(int64_t{2}, i32, blocks)},
      i32, [](ScalarBuilder &s, ValueRange x) { return s.add(x[0], x[1]); });
  return b.put(items, sorted, places, b.extentOf(items, 1), 1,
               b.getAffineDimExpr(0),
               [](ScalarBuilder &, ValueRange x) { return x[1]; });
}

Value radixSort(PrimitiveBuilder &b, Value items, const Shape &blocks,
                BitRange bits) {
  int64_t digitBits =
      std::max(llvm::divideCeilSigned(bits.high - bits.low, bits.countPasses()),
               kLeastDigitBits);
  return b.loopWhile(
      {b.valueOf(b.getIndexAttr(bits.low)), items}, arith::CmpIPredicate::slt,
      b.getIndexAttr(bits.high), [&](ValueRange carried) {
        Value shift = b.convert(carried[0], elementOf(items));
        return SmallVector<Value>{
            b.add(carried[0], b.valueOf(b.getIndexAttr(digitBits))),
            RadixPass(b, blocks, digitBits, shift).run(carried[1])};
      })[1];
}

} // namespace mlir::fuse
