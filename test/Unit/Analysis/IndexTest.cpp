// The simplifier against plain integer arithmetic, and what it must find.

#include "Analysis/Index.h"

#include "llvm/Support/MathExtras.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>

using namespace mlir::fuse;

namespace {

TEST(Index, TakingApartAndPuttingTogetherCancels) {
  IndexSpace space;
  Indices shape = {space.symbol(0), space.constant(6), space.symbol(1)};
  Index flat = space.axis(0, space.product(shape));
  EXPECT_EQ(space.linearize(space.delinearize(flat, shape), shape), flat);

  Indices position;
  for (unsigned axis = 0; axis < shape.size(); ++axis)
    position.push_back(space.axis(axis + 1, shape[axis]));
  EXPECT_EQ(space.delinearize(space.linearize(position, shape), shape),
            position);
}

TEST(Index, DigitsAreFoundAgainInAnotherOrder) {
  IndexSpace space;
  Index i = space.axis(0, space.constant(6)),
        j = space.axis(1, space.constant(14));
  Index mixed = i.floorDiv(3) * 42 + j * 3 + i.mod(3);
  EXPECT_EQ(mixed.floorDiv(42), i.floorDiv(3));
  EXPECT_EQ(mixed.floorDiv(3).mod(14), j);
}

TEST(Index, LanesShareAQuotient) {
  IndexSpace space;
  Index n = space.symbol(0);
  Index vector = space.axis(0, space.symbol(1)),
        lane = space.axis(1, space.constant(4));
  EXPECT_EQ((vector * 4 + lane).floorDiv(n * 4), vector.floorDiv(n));
  EXPECT_TRUE((vector * 4 + lane).floorDiv(n * 2).dependsOn(lane));
}

TEST(Index, ADivisorKeepsItsNegativeFactor) {
  IndexSpace space;
  Index stride = space.symbol(0, /*mayBeNegative=*/true);
  Index i = space.axis(1, space.constant(9));
  Index quotient = ((i + 1) * stride * -1).floorDiv(stride * -2);
  EXPECT_EQ(
      quotient.evaluate([](const Atom &atom) { return atom.number ? 4 : -6; }),
      2);
}

TEST(Index, DividendsDoNotGrow) {
  IndexSpace space;
  Index n = space.symbol(0), m = space.symbol(1), flat = space.axis(2, n * m);
  Index transposed = flat.mod(m) * n + flat.floorDiv(m);
  transposed.floorDiv(m).walk([&](const Atom &atom) {
    EXPECT_TRUE(!atom.dividend || atom.dividend == flat ||
                atom.dividend == transposed);
  });
}

TEST(Index, AFactorThatOverflowsKeepsItsValue) {
  IndexSpace space;
  constexpr int64_t large = int64_t{1} << 40;
  Index i = space.axis(0, space.constant(5));
  for (Index huge :
       {i * large * large, i * INT64_MAX + i * INT64_MAX + i * 2}) {
    // Both are 0 modulo 2^64.
    EXPECT_TRUE(huge.overflows());
    EXPECT_TRUE(huge.dependsOn(i));
    EXPECT_FALSE(huge.getUpperBound());
    EXPECT_TRUE(huge.floorDiv(3).overflows());
    EXPECT_FALSE(huge.evaluate([](const Atom &) { return 1; }));
    EXPECT_TRUE(substitute(huge, i, space.constant(0)).is(0));
  }
  EXPECT_FALSE((i * large).overflows());
}

TEST(Index, DivisorsAreNotMergedIntoOneThatOverflows) {
  IndexSpace space;
  constexpr int64_t large = (int64_t{1} << 40) + 1;
  Index i = space.axis(0, space.symbol(1));
  Index quotient = (i.floorDiv(large) + i).floorDiv(large);
  EXPECT_FALSE(quotient.overflows());
  EXPECT_EQ(quotient.evaluate([](const Atom &) { return 3 * large - 1; }), 3);
}

/// An index beside a function that computes it with no simplification.
struct Sample {
  using Values = std::array<int64_t, 5>;
  Index index;
  std::function<int64_t(const Values &)> direct;
};

class Generator {
public:
  explicit Generator(unsigned seed) : random(seed) {}

  int64_t pick(int64_t count) { return static_cast<int64_t>(random() % count); }

  /// Variables 0 and 1 are sizes; 2 and 3 run up to them, and 4 up to 6.
  Sample variable(unsigned number) {
    Index index = number < 2
                      ? space.symbol(number)
                      : space.axis(number, number < 4 ? space.symbol(number - 2)
                                                      : space.constant(6));
    return {index,
            [=](const Sample::Values &values) { return values[number]; }};
  }

  Sample positive() {
    int64_t factor = 1 + pick(6);
    if (pick(2))
      return {space.constant(factor),
              [=](const Sample::Values &) { return factor; }};
    Sample size = variable(pick(2));
    return {size.index * factor, [=](const Sample::Values &values) {
              return size.direct(values) * factor;
            }};
  }

  Sample make(int depth) {
    if (depth == 0)
      return pick(4) ? variable(2 + pick(3)) : positive();
    Sample a = make(depth - 1);
    int64_t kind = pick(6);
    Sample b = kind < 3 ? make(depth - 1) : positive();
    auto join = [&](Index index, auto op) {
      return Sample{index, [=](const Sample::Values &values) -> int64_t {
                      return op(a.direct(values), b.direct(values));
                    }};
    };
    if (kind < 2)
      return join(a.index + b.index, std::plus<>());
    if (kind == 2)
      return join(a.index - b.index, std::minus<>());
    if (kind == 3)
      return join(a.index * b.index, std::multiplies<>());
    if (kind == 4)
      return join(a.index.floorDiv(b.index), [](int64_t x, int64_t y) {
        return llvm::divideFloorSigned(x, y);
      });
    return join(a.index.mod(b.index),
                [](int64_t x, int64_t y) { return llvm::mod(x, y); });
  }

private:
  std::mt19937 random;
  IndexSpace space;
};

TEST(Index, ValuesAndBoundsHoldOnRandomExpressions) {
  int bounded = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    Generator generator(seed);
    Sample sample = generator.make(1 + seed % 4);
    Index low = sample.index.getLowerBound(),
          high = sample.index.getUpperBound();
    bounded += low && high;
    for (int trial = 0; trial < 20; ++trial) {
      int64_t n = 1 + generator.pick(7), m = 1 + generator.pick(7);
      Sample::Values values = {n, m, generator.pick(n), generator.pick(m),
                               generator.pick(6)};
      auto at = [&](Index index) {
        return index.evaluate(
            [&](const Atom &atom) { return values[atom.number]; });
      };
      int64_t expected = sample.direct(values);
      ASSERT_EQ(at(sample.index), expected) << "seed " << seed;
      ASSERT_EQ(at(sample.index.withRemainders()), expected) << "seed " << seed;
      ASSERT_TRUE(!low || at(low) <= expected) << "seed " << seed;
      ASSERT_TRUE(!high || at(high) >= expected) << "seed " << seed;
      ASSERT_TRUE(!sample.index.isNonNegative() || expected >= 0)
          << "seed " << seed;
    }
  }
  EXPECT_GT(bounded, 2500);
}

} // namespace
