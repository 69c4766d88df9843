// A short row is one `fuse.sort_by`. A long one is a merge sort of such blocks,
// with one pass over memory each time the sorted runs double ("merge path"), or
// a radix sort if that takes fewer passes.

#include "Conversion/Decompose/Sorting.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::fuse {

using Predicate = arith::CmpIPredicate;
using Values = SmallVector<Value>;

/// The most items that a workgroup sorts.
constexpr int64_t kMostOnChip = 4096;
/// The block of a merge sort, and that for rows which may well be short.
constexpr int64_t kLongBlock = 2048, kUnknownBlock = 256;
/// The places that one round of a merge's search tries. The rounds are one
/// kernel if the length is known, and else each is a launch.
constexpr int64_t kFusedFan = 16, kLaunchedFan = 128;
/// The most that top-k finds one by one. Each takes an accumulator.
constexpr int64_t kMostSelected = 12;

//===- Searches -----------------------------------------------------------===//

/// Each round tries `fan` evenly spaced numbers in the range that is left.
Value countLeading(PrimitiveBuilder &b, ArrayRef<OpFoldResult> shape,
                   OpFoldResult limit, int64_t fan,
                   function_ref<Value(Value)> passes) {
  Type i64 = b.getI64Type();
  int64_t rank = std::ssize(shape);
  Shape probes(shape);
  probes.push_back(b.getIndexAttr(fan));
  auto stepFor = [&](OpFoldResult range) {
    return b.valueOf(b.compute<arith::DivUIOp>(
        b.compute<arith::AddIOp>(range, b.getIndexAttr(fan - 1)),
        probes.back()));
  };
  auto runRound = [&](ValueRange carried) -> Values {
    Value step = b.convert(carried[0], i64), found = carried[1];
    Value tried = b.map({b.spread(found, otherAxes(rank, {}), probes),
                         b.make<IotaOp>(rank, i64, probes)},
                        i64, [&](ScalarBuilder &s, ValueRange x) {
                          Value end = s.mul(s.add(x[1], s.like(step, 1)), step);
                          return s.add(x[0], s.sub(end, s.like(step, 1)));
                        });
    Value count = b.reduce(
        Combiner::addi, b.convertElements(passes(tried), b.getI32Type()), rank);
    found = b.map({found, count}, i64, [&](ScalarBuilder &s, ValueRange x) {
      return s.add(x[0], s.mul(s.convert(x[1], i64), step));
    });
    return {stepFor(b.compute<arith::SubIOp>(carried[0], b.getIndexAttr(1))),
            found};
  };
  Values carried = {stepFor(limit), b.zeros(i64, shape)};
  if (!getConstantIntValue(carried[0]))
    return b.loopWhile(carried, Predicate::sgt, b.getIndexAttr(0), runRound)[1];
  while (!isZeroInteger(carried[0]))
    carried = runRound(carried);
  return carried[1];
}

//===- Sorts by a comparator ----------------------------------------------===//

static Values sortOnChip(PrimitiveBuilder &b, ValueRange fields, int64_t axis,
                         const Order &order, int64_t capacity,
                         bool isBitonic = false) {
  auto op = SortByOp::create(
      b, fields.getTypes(), fields, static_cast<uint64_t>(axis),
      static_cast<uint64_t>(capacity), b.getArrayAttr(order.padding), isBitonic,
      /*digit_bits=*/nullptr);
  b.fillPairBody(op, [&](ScalarBuilder &s, ValueRange x) {
    return Values{order.less(s, x.take_front(fields.size()),
                             x.drop_front(fields.size()))};
  });
  return op.getResults();
}

namespace {

/// Merges each two neighbouring runs of `run` items, in matrices whose rows are
/// whole blocks. Each block of the result is made by itself.
class RunMerger {
public:
  RunMerger(PrimitiveBuilder &b, ValueRange fields, const Order &order,
            const Shape &blocks, Value run)
      : b(b), fields(fields), order(order), blocks(blocks),
        block(*getConstantIntValue(blocks[2])), runIndex(run),
        run(b.convert(run, b.getI64Type())),
        length(b.convert(b.valueOf(b.extentOf(fields[0], 1)), b.getI64Type())) {
  }

  Values merge();

private:
  /// The item at `left` in the first run of each block's pair, and the item
  /// that goes with it in the second: their offsets add up to the block's own,
  /// plus `lead`, less 1. Past the end of a run it is padding. Last comes
  /// whether the second offset is at least 0.
  Values readPairs(Value left, int64_t lead);

  PrimitiveBuilder &b;
  ValueRange fields;
  const Order &order;
  const Shape &blocks;
  int64_t block;
  Value runIndex, run, length;
};

} // namespace

Values RunMerger::readPairs(Value left, int64_t lead) {
  Type i64 = b.getI64Type(), i1 = b.getI1Type();
  Values places = b.mapMany(
      {left, b.make<IotaOp>(int64_t{1}, i64, b.shapeOf(left))},
      {i64, i1, i64, i1, i1}, [&](ScalarBuilder &s, ValueRange x) {
        Value one = s.like(run, 1), zero = s.like(run, 0);
        Value start = s.mul(x[1], s.like(run, static_cast<double>(block)));
        Value inPair = s.both(start, s.sub(s.add(run, run), one));
        Value first = s.sub(start, inPair);
        Value right = s.add(s.sub(inPair, x[0]),
                            s.like(run, static_cast<double>(lead - 1)));
        Values results;
        for (auto [begin, offset] :
             {std::pair(first, x[0]), std::pair(s.add(first, run), right)}) {
          Value place = s.add(begin, offset);
          Value exists =
              s.both(s.compare(offset, Relation::Lt, run, /*isUnsigned=*/true),
                     s.compare(place, Relation::Lt, length));
          results.append({s.select(exists, place, zero), exists});
        }
        results.push_back(s.compare(right, Relation::Ge, zero));
        return results;
      });
  Values items;
  for (size_t side : {0, 2})
    for (auto [field, padding] : llvm::zip_equal(fields, order.padding))
      items.push_back(b.map(
          {places[side + 1], b.gatherAlong(field, 1, places[side])},
          elementOf(field), [&](ScalarBuilder &s, ValueRange x) {
            return s.select(x[0], x[1], s.constant(cast<TypedAttr>(padding)));
          }));
  items.push_back(places.back());
  return items;
}

Values RunMerger::merge() {
  size_t count = fields.size();
  auto isLeftFirst = [&](ScalarBuilder &s, ValueRange x) {
    return order.less(s, x.take_front(count), x.slice(count, count));
  };
  // How many items of the first run go before each block.
  std::optional<int64_t> known = getConstantIntValue(b.extentOf(fields[0], 1));
  OpFoldResult longest = runIndex;
  if (known)
    longest = b.getIndexAttr(llvm::bit_floor<uint64_t>(*known - 1));
  Value taken =
      countLeading(b, ArrayRef(blocks).drop_back(), longest,
                   known ? kFusedFan : kLaunchedFan, [&](Value tried) {
                     return b.map(readPairs(tried, 0), b.getI1Type(),
                                  [&](ScalarBuilder &s, ValueRange x) {
                                    return s.both(x.back(), isLeftFirst(s, x));
                                  });
                   });

  // From there on, a block of one run is paired back to front with a block of
  // the other. The lesser of each pair are the result, in bitonic order.
  Type i64 = b.getI64Type();
  Value left = b.map(
      {b.spread(taken, {0, 1}, blocks),
       b.make<IotaOp>(int64_t{2}, i64, blocks)},
      i64, [](ScalarBuilder &s, ValueRange x) { return s.add(x[0], x[1]); });
  Values lesser = b.mapMany(
      readPairs(left, block), llvm::map_to_vector(fields, elementOf),
      [&](ScalarBuilder &s, ValueRange x) {
        Value isFirst = isLeftFirst(s, x);
        return llvm::map_to_vector(llvm::seq(count), [&](size_t field) {
          return s.select(isFirst, x[field], x[count + field]);
        });
      });
  return sortOnChip(b, lesser, 2, order, block, /*isBitonic=*/true);
}

static Values mergeSort(PrimitiveBuilder &b, ValueRange matrices,
                        const Order &order, const Shape &blocks,
                        OpFoldResult length) {
  Shape padded = b.shapeOf(matrices.front());
  auto carry = [&](OpFoldResult run, ValueRange sorted) {
    Values carried = {b.valueOf(run)};
    for (Value field : sorted)
      carried.push_back(b.reshape(field, padded));
    return carried;
  };
  Values items = llvm::map_to_vector(
      matrices, [&](Value field) { return b.reshape(field, blocks); });
  items = b.loopWhile(
      carry(blocks[2],
            sortOnChip(b, items, 2, order, *getConstantIntValue(blocks[2]))),
      Predicate::slt, length, [&](ValueRange carried) {
        Value run = carried.front();
        return carry(
            b.add(run, run),
            RunMerger(b, carried.drop_front(), order, blocks, run).merge());
      });
  items.erase(items.begin());
  return items;
}

/// Makes a matrix of each field, with rows of whole blocks, and sorts those.
static Values sortLongRows(PrimitiveBuilder &b, ValueRange fields, int64_t axis,
                           const Order &order, int64_t block) {
  SmallVector<int64_t> axes = otherAxes(rankOf(fields[0]), axis);
  Shape shape = b.shapeOf(fields[0]);
  OpFoldResult rows = b.countOf(shape, axes), length = shape[axis];
  OpFoldResult zero = b.getIndexAttr(0), one = b.getIndexAttr(1),
               size = b.getIndexAttr(block);
  Shape blocks = {
      rows,
      b.compute<arith::DivUIOp>(
          b.compute<arith::AddIOp>(length, b.getIndexAttr(block - 1)), size),
      size};
  Shape padded = {rows, b.countOf(blocks, {1, 2})};
  axes.push_back(axis);

  Values items;
  for (auto [field, padding] : llvm::zip_equal(fields, order.padding)) {
    Value matrix = b.reshape(b.transpose(field, axes), {rows, length});
    if (!isEqualConstantIntOrValue(length, padded[1]))
      matrix = b.update(b.full(b.constant(cast<TypedAttr>(padding)),
                               elementOf(field), padded),
                        matrix, {zero, zero});
    items.push_back(matrix);
  }
  std::optional<int64_t> count = getConstantIntValue(blocks[1]);
  if (order.bits && count &&
      order.bits->countPasses() < llvm::Log2_64_Ceil(*count))
    items = {radixSort(b, items.front(), blocks, *order.bits)};
  else
    items = mergeSort(b, items, order, blocks, length);

  Shape moved =
      llvm::map_to_vector(axes, [&](int64_t own) { return shape[own]; });
  return llvm::map_to_vector(items, [&](Value field) {
    field = b.slice(field, {zero, zero}, {rows, length}, {one, one});
    return b.spread(b.reshape(field, moved), axes, shape);
  });
}

Values sortItems(PrimitiveBuilder &b, ValueRange fields, int64_t axis,
                 const Order &order, std::optional<int64_t> longest) {
  int64_t bytes = 0;
  for (Value field : fields)
    bytes += elementOf(field).getIntOrFloatBitWidth() / 8;
  auto onChip = std::min<int64_t>(
      kMostOnChip, llvm::bit_floor<uint64_t>(SortByOp::kMostBytes / bytes));
  OpFoldResult length = b.extentOf(fields[0], axis);
  if (std::optional<int64_t> known = getConstantIntValue(length))
    longest = known;
  if (longest && *longest <= onChip)
    return sortOnChip(b, fields, axis, order,
                      llvm::bit_ceil<uint64_t>(*longest));
  return sortLongRows(b, fields, axis, order,
                      std::min(onChip, longest ? kLongBlock : kUnknownBlock));
}

//===- Sorts of numbers ---------------------------------------------------===//

namespace {

/// An element and its position, as unsigned integers whose order is that of the
/// stable sort: a key, and then a tag of `position * 2 + sign bit`. A key of 32
/// bits shares one i64 with its tag.
class Keys {
public:
  Keys(Builder &b, Type element, bool descending)
      : element(element), descending(descending),
        bits(element.getIntOrFloatBitWidth() > 32 ? 64 : 32),
        integer(b.getIntegerType(bits)), i32(b.getI32Type()),
        i64(b.getI64Type()) {}

  SmallVector<Type> getFields() const {
    return bits == 32 ? SmallVector<Type>{i64} : SmallVector<Type>{i64, i32};
  }
  Values encode(ScalarBuilder &s, Value value, Value position) const;
  /// The bits of the one field in which keys may differ.
  BitRange findBits(std::optional<int64_t> largest) const;
  /// The value and the position.
  Values decode(ScalarBuilder &s, ValueRange fields) const;

private:
  Value constant(ScalarBuilder &s, const APInt &value) const {
    return s.constant(s.getIntegerAttr(integer, value));
  }
  /// From a key that is signed as the element is, or back.
  Value flip(ScalarBuilder &s, Value key) const {
    APInt mask = isUnsignedElement(element) ? APInt::getZero(bits)
                                            : APInt::getSignMask(bits);
    return s.make<arith::XOrIOp>(key, constant(s, descending ? ~mask : mask));
  }

  Type element;
  bool descending;
  unsigned bits;
  Type integer, i32, i64;
};

} // namespace

Values Keys::encode(ScalarBuilder &s, Value value, Value position) const {
  Value key, tag = s.add(position, position);
  if (isa<FloatType>(element)) {
    Value number = s.convert(value, getComputeType(element));
    Value raw = s.make<arith::BitcastOp>(integer, number);
    Value isNegative = s.compare(raw, Relation::Lt, 0.0);
    Value magnitude = s.both(raw, constant(s, APInt::getSignedMaxValue(bits)));
    APFloat nan =
        APFloat::getQNaN(cast<FloatType>(number.getType()).getFloatSemantics());
    key = s.select(
        s.isNan(number), constant(s, nan.bitcastToAPInt()),
        s.select(isNegative, s.sub(s.like(raw, 0), magnitude), magnitude));
    tag = s.either(tag, s.convert(isNegative, i32));
  } else {
    key = s.convert(value, element, integer);
  }
  key = flip(s, key);
  if (bits == 64)
    return {key, tag};
  Value high = s.make<arith::ShLIOp>(s.make<arith::ExtUIOp>(i64, key),
                                     s.constant(i64, 32));
  return {s.either(high, s.make<arith::ExtUIOp>(i64, tag))};
}

BitRange Keys::findBits(std::optional<int64_t> largest) const {
  constexpr int64_t tagBits = 32, singlePrecision = 24;
  if (largest)
    return {tagBits, tagBits + llvm::bit_width<uint64_t>(*largest | 1)};
  // A narrow float leaves the last bits of an f32 zero.
  if (auto narrow = dyn_cast<FloatType>(element))
    return {tagBits + singlePrecision - narrow.getFPMantissaWidth(), 64};
  return {tagBits, isUnsignedElement(element)
                       ? tagBits + element.getIntOrFloatBitWidth()
                       : 64};
}

Values Keys::decode(ScalarBuilder &s, ValueRange fields) const {
  Value key = fields.front(), tag = s.convert(fields.back(), i32);
  if (bits == 32)
    key = s.convert(s.make<arith::ShRUIOp>(key, s.like(key, 32)), i32);
  key = flip(s, key);
  Value position = s.make<arith::ShRUIOp>(tag, s.like(tag, 1));
  if (!isa<FloatType>(element))
    return {element.isInteger(1) ? s.compare(key, Relation::Ne, 0.0)
                                 : s.convert(key, integer, element),
            position};
  Value sign =
      s.make<arith::ShLIOp>(s.convert(tag, integer), s.like(key, bits - 1));
  Value number = s.make<arith::BitcastOp>(
      getComputeType(element), s.either(s.make<math::AbsIOp>(key), sign));
  return {s.convert(number, element), position};
}

/// The `count` least of distinct unsigned `keys`, by a reduction for each.
/// Counted from just above the last one found, those found wrap to the top.
static Value selectLeast(PrimitiveBuilder &b, Value keys, int64_t axis,
                         int64_t count) {
  Type type = elementOf(keys);
  SmallVector<int64_t> rows = otherAxes(rankOf(keys), axis);
  Shape shape = b.shapeOf(keys), column = shape;
  column[axis] = b.getIndexAttr(1);
  Value least = b.reduce(Combiner::minu, keys, axis);
  Values found = {b.spread(least, rows, column)};
  while (std::ssize(found) < count) {
    Value floor = b.map(least, type, [](ScalarBuilder &s, ValueRange x) {
      return s.add(x[0], s.like(x[0], 1));
    });
    Value above =
        b.map({keys, b.spread(floor, rows, shape)}, type,
              [](ScalarBuilder &s, ValueRange x) { return s.sub(x[0], x[1]); });
    least =
        b.map({floor, b.reduce(Combiner::minu, above, axis)}, type,
              [](ScalarBuilder &s, ValueRange x) { return s.add(x[0], x[1]); });
    found.push_back(b.spread(least, rows, column));
  }
  return b.make<ConcatOp>(ValueRange(found), axis);
}

/// Sorts i32 keys that leave room for their positions below them.
static Sorted sortInWords(PrimitiveBuilder &b, Value keys, int64_t axis,
                          BitRange bits) {
  Type i32 = b.getI32Type();
  auto shift = static_cast<double>(bits.low);
  Value items = b.map(
      {keys, b.make<IotaOp>(axis, i32, b.shapeOf(keys))}, i32,
      [&](ScalarBuilder &s, ValueRange x) {
        return s.either(s.make<arith::ShLIOp>(x[0], s.like(x[0], shift)), x[1]);
      });
  auto less = [](ScalarBuilder &s, ValueRange x, ValueRange y) {
    return s.compare(x[0], Relation::Lt, y[0], /*isUnsigned=*/true);
  };
  items = sortItems(b, items, axis, {less, {b.getI32IntegerAttr(-1)}, bits})[0];
  return {b.map(items, i32,
                [&](ScalarBuilder &s, ValueRange x) {
                  return s.make<arith::ShRUIOp>(x[0], s.like(x[0], shift));
                }),
          b.map(items, i32, [&](ScalarBuilder &s, ValueRange x) {
            return s.both(x[0], s.like(x[0], std::exp2(shift) - 1));
          })};
}

Sorted buildSort(PrimitiveBuilder &b, Value input, int64_t axis,
                 const SortOptions &options) {
  Shape shape = b.shapeOf(input);
  if (std::optional<int64_t> length = getConstantIntValue(shape[axis]);
      length && options.largest) {
    int64_t low = llvm::Log2_64_Ceil(*length),
            high = low + llvm::bit_width<uint64_t>(*options.largest | 1);
    if (high <= 32)
      return sortInWords(b, input, axis, {low, high});
  }
  int64_t first = options.first.value_or(0);
  int64_t most =
      std::min<int64_t>(options.longest.value_or(INT32_MAX), INT32_MAX);
  b.require(shape[axis], Predicate::sle, b.getIndexAttr(most),
            "a sorted row is longer than " + std::to_string(most));
  if (first)
    b.require(shape[axis], Predicate::sge, b.getIndexAttr(first),
              "a sorted row is shorter than " + std::to_string(first));

  Type element = elementOf(input), i32 = b.getI32Type();
  Keys keys(b, element, options.descending);
  Values fields =
      b.mapMany({input, b.make<IotaOp>(axis, i32, shape)}, keys.getFields(),
                [&](ScalarBuilder &s, ValueRange x) {
                  return keys.encode(s, x[0], x[1]);
                });
  auto less = [](ScalarBuilder &s, ValueRange x, ValueRange y) {
    Value isLess = s.compare(x.back(), Relation::Lt, y.back(), true);
    if (x.size() == 1)
      return isLess;
    return s.select(s.compare(x[0], Relation::Eq, y[0]), isLess,
                    s.compare(x[0], Relation::Lt, y[0], true));
  };
  Order order{less, {}};
  for (Type type : keys.getFields())
    order.padding.push_back(b.getIntegerAttr(type, -1));
  if (fields.size() == 1)
    order.bits = keys.findBits(options.largest);

  if (first && first <= kMostSelected && fields.size() == 1) {
    fields = {selectLeast(b, fields[0], axis, first)};
  } else {
    fields = sortItems(b, fields, axis, order, options.longest);
    if (options.first)
      shape[axis] = b.getIndexAttr(first);
    for (Value &field : fields)
      field = b.slice(field, Shape(shape.size(), b.getIndexAttr(0)), shape,
                      Shape(shape.size(), b.getIndexAttr(1)));
  }
  auto decoded = [&](size_t number, Type type) {
    return b.map(fields, type, [&](ScalarBuilder &s, ValueRange x) {
      return keys.decode(s, x)[number];
    });
  };
  return {decoded(0, element), decoded(1, i32)};
}

} // namespace mlir::fuse
