// Counter-based random numbers, as one map over positions.
//
// Every element computes the Philox block that it shares with its neighbours,
// and selects its own words. A map over blocks would be stored, since each of
// its elements has several readers. This way the lanes of a vector repeat one
// computation, which the back end then does once.
//
// Only exact arithmetic is used, so the bits are the same on every device.

#include "Conversion/Decompose/Random.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>
#include <numbers>

namespace mlir::fuse {

/// 32-bit words, from the most significant to the least.
using Words = SmallVector<Value, 4>;

constexpr unsigned wordBits = 32, blockWords = 4;

static Value integer(ScalarBuilder &s, Type type, uint64_t bits) {
  return s.constant(
      s.getIntegerAttr(type, APInt(type.getIntOrFloatBitWidth(), bits)));
}

static Value shiftRight(ScalarBuilder &s, Value x, unsigned count) {
  return s.make<arith::ShRUIOp>(x, s.like(x, count));
}

static Value widen(ScalarBuilder &s, Value x) {
  return s.convert(x, s.getIntegerType(wordBits, /*isSigned=*/false),
                   s.getI64Type());
}

static Value lowWord(ScalarBuilder &s, Value x) {
  return s.convert(x, s.getI32Type());
}

static Value highWord(ScalarBuilder &s, Value x) {
  return lowWord(s, shiftRight(s, x, wordBits));
}

/// One word, or two as an i64.
static Value join(ScalarBuilder &s, ArrayRef<Value> words) {
  if (words.size() == 1)
    return words.front();
  Value high = widen(s, words[0]);
  return s.either(s.make<arith::ShLIOp>(high, s.like(high, wordBits)),
                  widen(s, words[1]));
}

/// Philox-4x32-10, of Salmon, Moraes, Dror and Shaw: "Parallel random numbers:
/// as easy as 1, 2, 3" (2011).
static Words philox(ScalarBuilder &s, Value block, Value offset, Value seed) {
  constexpr int rounds = 10;
  Type word = s.getI32Type();
  Value multipliers[] = {integer(s, word, 0xD2511F53),
                         integer(s, word, 0xCD9E8D57)};
  Value keySteps[] = {integer(s, word, 0x9E3779B9),
                      integer(s, word, 0xBB67AE85)};
  Words x = {lowWord(s, block), highWord(s, block), lowWord(s, offset),
             highWord(s, offset)};
  Value key[] = {lowWord(s, seed), highWord(s, seed)};
  auto mix = [&](Value a, Value b, Value c) {
    return s.make<arith::XOrIOp>(a, s.make<arith::XOrIOp>(b, c));
  };
  for (int round = 0; round < rounds; ++round) {
    if (round > 0)
      for (auto [half, step] : llvm::zip_equal(key, keySteps))
        half = s.add(half, step);
    auto p = arith::MulUIExtendedOp::create(s, x[0], multipliers[0]);
    auto q = arith::MulUIExtendedOp::create(s, x[2], multipliers[1]);
    x = {mix(q.getHigh(), x[1], key[0]), q.getLow(),
         mix(p.getHigh(), x[3], key[1]), p.getLow()};
  }
  return x;
}

static Value isBitSet(ScalarBuilder &s, Value x, unsigned bit) {
  return s.compare(s.both(x, s.like(x, bit)), Relation::Ne, 0.0);
}

/// The run of `count` words that holds word number `first`.
static Words selectWords(ScalarBuilder &s, Words words, Value first,
                         size_t count) {
  while (words.size() > count) {
    size_t half = words.size() / 2;
    Value isLater = isBitSet(s, first, half);
    for (size_t i = 0; i < half; ++i)
      words[i] = s.select(isLater, words[half + i], words[i]);
    words.truncate(half);
  }
  return words;
}

//===- Distributions ------------------------------------------------------===//

static int digitsOf(Type type) {
  return static_cast<int>(cast<FloatType>(type).getFPMantissaWidth());
}

static int widthOf(Value x) {
  return static_cast<int>(x.getType().getIntOrFloatBitWidth());
}

static Value scale(ScalarBuilder &s, Value x, double factor) {
  return s.mul(x, s.like(x, factor));
}

/// As many leading bits as `element` holds exactly, after the point.
static Value uniform(ScalarBuilder &s, Value bits, Type element) {
  int digits = digitsOf(element);
  Value whole = s.convert(shiftRight(s, bits, widthOf(bits) - digits),
                          getComputeType(element));
  return s.convert(scale(s, whole, std::ldexp(1, -digits)), element);
}

/// The sum of `coefficient(n) * x^n` over odd `n`, to the precision of `x`
/// wherever `|x| <= limit`.
static Value oddSeries(ScalarBuilder &s, Value x, double limit,
                       function_ref<double(int)> coefficient) {
  double negligible = std::ldexp(limit, -digitsOf(x.getType()) - 2);
  int n = 1;
  while (std::abs(coefficient(n + 2)) * std::pow(limit, n + 2) > negligible)
    n += 2;
  Value square = s.mul(x, x), sum = s.like(x, coefficient(n));
  while ((n -= 2) > 0)
    sum = s.make<math::FmaOp>(sum, square, s.like(x, coefficient(n)));
  return s.mul(sum, x);
}

/// `-log(u)`, where `u` is the odd `bits` after the point, rounded to `type`.
static Value negativeLog(ScalarBuilder &s, Value bits, Type type) {
  using std::numbers::sqrt2;
  // The float is m * 2^e, with m from sqrt(1/2) to sqrt(2).
  auto bitsOf = [&](Value x) {
    return s.make<arith::BitcastOp>(bits.getType(), x);
  };
  Value fractionBits = s.like(bits, digitsOf(type) - 1);
  Value rounded = bitsOf(s.make<arith::UIToFPOp>(type, bits));
  Value e = s.make<arith::ShRUIOp>(
      s.sub(rounded, bitsOf(s.constant(type, sqrt2 / 2))), fractionBits);
  Value m = s.make<arith::BitcastOp>(
      type, s.sub(rounded, s.make<arith::ShLIOp>(e, fractionBits)));
  // -log(m) is 2 * atanh((1 - m) / (1 + m)).
  Value one = s.like(m, 1);
  Value ratio = s.make<arith::DivFOp>(s.sub(one, m), s.add(one, m));
  Value rest = oddSeries(s, ratio, (sqrt2 - 1) / (sqrt2 + 1),
                         [](int n) { return 2.0 / n; });
  Value halvings = s.convert(s.sub(s.like(e, widthOf(bits)), e), type);
  return s.make<math::FmaOp>(halvings, s.like(m, std::numbers::ln2), rest);
}

/// The sine of the fraction of a turn that `bits` are after the point.
static Value sineOfTurns(ScalarBuilder &s, Value bits, Type type) {
  using std::numbers::pi;
  int width = widthOf(bits);
  // Mirrored into the right half of the circle, it is a small signed angle.
  Value half = integer(s, bits.getType(), uint64_t{1} << (width - 1));
  Value isLeft =
      s.compare(s.add(bits, shiftRight(s, half, 1)), Relation::Lt, 0.0);
  Value angle = s.convert(s.select(isLeft, s.sub(half, bits), bits), type);
  return oddSeries(s, scale(s, angle, std::ldexp(2 * pi, -width)), pi / 2,
                   [](int n) {
                     double term = 1;
                     for (int k = 3; k <= n; k += 2)
                       term /= -k * (k - 1);
                     return term;
                   });
}

/// The Box-Muller transform: a radius and an angle give the cosine's element,
/// and after it the sine's.
static Value normal(ScalarBuilder &s, ArrayRef<Value> pair, Value isSecond,
                    Type element) {
  Type type = getComputeType(element);
  Value first = join(s, pair.take_front(pair.size() / 2));
  Value turns = join(s, pair.take_back(pair.size() / 2));
  Value radius = s.make<math::SqrtOp>(
      scale(s, negativeLog(s, s.either(first, s.like(first, 1)), type), 2));
  Value quarter = s.like(turns, std::ldexp(1, widthOf(turns) - 2));
  turns = s.select(isSecond, turns, s.add(turns, quarter));
  return s.convert(s.mul(radius, sineOfTurns(s, turns, type)), element);
}

/// Whether `word / 2^32 < p`. What depends on `p` alone is computed once.
static Value bernoulli(ScalarBuilder &s, Value word, Value p) {
  p = s.convert(p, getComputeType(p.getType()));
  p = s.select(s.compare(p, Relation::Gt, 0.0), p, s.like(p, 0));
  p = s.select(s.compare(p, Relation::Lt, 1.0), p, s.like(p, 1));
  Value bound = s.make<math::CeilOp>(scale(s, p, std::ldexp(1, wordBits)));
  return s.compare(widen(s, word), Relation::Lt,
                   s.convert(bound, s.getI64Type()));
}

/// `low`, plus the number of choices times the fraction whose digits are
/// `words`, rounded down. That number is `span + 1`, which may not fit 64 bits.
static Value integers(ScalarBuilder &s, ArrayRef<Value> words, Value low,
                      Value high) {
  Type type = low.getType();
  Value span = s.convert(s.sub(high, low),
                         s.getIntegerType(widthOf(low), /*isSigned=*/false),
                         s.getI64Type());
  Value spanLow = widen(s, lowWord(s, span));
  Value spanHigh = shiftRight(s, span, wordBits);
  Value carry = s.like(span, 0);
  for (Value word : llvm::reverse(words)) {
    Value digit = widen(s, word);
    Value below =
        s.add(s.add(s.mul(digit, spanLow), digit), widen(s, lowWord(s, carry)));
    carry = s.add(s.add(s.mul(digit, spanHigh), shiftRight(s, carry, wordBits)),
                  shiftRight(s, below, wordBits));
  }
  return s.add(low, s.convert(carry, type));
}

//===- The map ------------------------------------------------------------===//

/// Integers take twice their width, so that their odds are all but equal.
static unsigned countWordsOfElement(OpKind kind, Type element) {
  unsigned words = llvm::divideCeil(element.getIntOrFloatBitWidth(), wordBits);
  return kind == OpKind::RandomIntegers ? 2 * words : words;
}

Value buildRandom(PrimitiveBuilder &b, OpKind kind, ValueRange operands,
                  ArrayRef<OpFoldResult> shape, Type element) {
  unsigned count = countWordsOfElement(kind, element);
  OpFoldResult size = b.countOf(shape, otherAxes(std::ssize(shape), {}));
  // As an index, and not as data, a position shows what neighbours share.
  auto atEachPosition = [&](AffineExpr index, OpFoldResult limit, Type type) {
    Value all = b.make<IotaOp>(int64_t{0}, type, ArrayRef(limit));
    return b.reshape(b.view(all, {{index}}, size), shape);
  };
  AffineExpr position = b.getAffineDimExpr(0);
  unsigned sharers = blockWords / count;
  SmallVector<Value> inputs = {
      atEachPosition(position.floorDiv(sharers), size, b.getI64Type()),
      atEachPosition(position % sharers * count, b.getIndexAttr(blockWords),
                     b.getI32Type())};
  llvm::append_range(inputs, operands);

  return mapBroadcasting(
      b, inputs, element, [&](ScalarBuilder &s, ValueRange x) {
        Words block = philox(s, x[0], /*offset=*/x[3], /*seed=*/x[2]);
        Value first = x[1];
        if (kind == OpKind::RandomNormal)
          return normal(s, selectWords(s, block, first, size_t{2} * count),
                        isBitSet(s, first, count), element);
        Words own = selectWords(s, block, first, count);
        if (kind == OpKind::RandomUniform)
          return uniform(s, join(s, own), element);
        return kind == OpKind::RandomBernoulli ? bernoulli(s, own.front(), x[4])
                                               : integers(s, own, x[4], x[5]);
      });
}

} // namespace mlir::fuse
