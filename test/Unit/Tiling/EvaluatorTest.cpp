// The fast evaluator and the estimates, against the step-by-step reference.

#include "Generate.h"

#include "TileModel/Tiling/Estimate.h"
#include "TileModel/Tiling/Reference.h"

#include <gtest/gtest.h>

namespace mlir_fuse::tiling {
namespace {

constexpr int kCases = 1500;

/// A group with a granularity that the rules on sizes allow.
struct Case {
  Group group;
  Granularity granularity;
};

Case generateCase(Random &random, int64_t capacity) {
  while (true) {
    std::vector<int64_t> sizes;
    for (size_t count = 1 + random.below(3); count > 0; --count)
      sizes.push_back(1 + random.below(random.oneIn(2) ? 6 : 19));
    Shape native = {4 + int64_t(random.below(3)), 6};
    Group group = generateGroup(
        random, {1 + random.below(7), sizes, sizes, {capacity, 2, native}, 40});
    if (random.oneIn(4))
      group.machine.matMulCost = MatMulCost::NativeDepth;
    Shape least = group.leastTile;
    if (least.height > native.height || least.width > native.width)
      continue;
    auto between = [&](int64_t low, int64_t high) -> int64_t {
      return random.oneIn(3) ? high : low + random.below(high - low + 1);
    };
    int64_t depth = std::clamp<int64_t>(group.leastDepth, 1, native.width);
    return {group,
            {between(least.width, native.width),
             between(least.height, native.height), between(1, depth)}};
  }
}

void expectSame(const Outcome &fast, const Outcome &plain) {
  ASSERT_FALSE(fast.overflow || plain.overflow);
  EXPECT_NEAR(fast.cost.latency, plain.cost.latency, 1e-9 * plain.cost.latency);
  EXPECT_NEAR(fast.cost.compute, plain.cost.compute, 1e-9 * plain.cost.compute);
  EXPECT_EQ(fast.cost.moved, plain.cost.moved);
  EXPECT_EQ(fast.cost.steps, plain.cost.steps);
  EXPECT_EQ(fast.cost.peak, plain.cost.peak);
}

constexpr int64_t kAmple = 1 << 20;

TEST(Evaluator, AgreesWithTheReferenceOnRandomOrders) {
  for (int seed = 0; seed < kCases; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    auto [group, granularity] = generateCase(random, kAmple);
    auto order =
        getPermutation<int64_t>(random, group.getGrid(granularity).getSize());
    JobGraph graph(group, granularity);
    expectSame(Simulator(graph).run(granularity, order),
               runEveryStep(group, granularity, order));
  }
}

TEST(Evaluator, AgreesWithTheReferenceOnWalks) {
  for (int seed = 0; seed < kCases; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    auto [group, granularity] = generateCase(random, kAmple);
    JobGraph graph(group, granularity);
    Walk walk = pick(random, kAllWalks);
    expectSame(Simulator(graph).run(granularity, walk),
               runEveryStep(group, granularity,
                            getTileOrder(group, granularity, walk)));
  }
}

TEST(Evaluator, NamesTheSameFirstOverflowAsTheReference) {
  for (int seed = 0; seed < kCases; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    auto [group, granularity] = generateCase(random, kAmple);
    JobGraph graph(group, granularity);
    Simulator simulator(graph);
    group.machine.capacity = simulator.run(granularity, Walk()).cost.peak;
    EXPECT_FALSE(simulator.run(granularity, Walk()).overflow);
    --group.machine.capacity;
    auto fast = simulator.run(granularity, Walk()).overflow;
    auto plain = runEveryStep(group, granularity, std::nullopt).overflow;
    ASSERT_TRUE(fast && plain);
    EXPECT_EQ(std::tie(fast->tile, fast->step, fast->workingSet),
              std::tie(plain->tile, plain->step, plain->workingSet));
  }
}

TEST(Evaluator, TakesNoLongerForATrillionTiles) {
  constexpr int64_t kSize = 1 << 20;
  Problem problem = {{{kSize, kSize}, {kSize, kSize}},
                     {{OpKind::MatMul, {0, 0}, 1, 0}},
                     {3, 1, {128, 128}}};
  auto evaluation = evaluate(problem, {{.ops = {0}}});
  ASSERT_FALSE(evaluation.failed());
  EXPECT_DOUBLE_EQ(evaluation->total.moved, 0x1p40 * (2 * kSize + 1));
}

TEST(Estimate, NeverRulesOutWhatIsPossible) {
  for (int seed = 0; seed < 10 * kCases; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    auto [group, granularity] = generateCase(random, kAmple);
    JobGraph graph(group, granularity);
    Walk walk = pick(random, kAllWalks);
    Cost cost = Simulator(graph).run(granularity, walk).cost;
    group.machine.capacity = cost.peak;

    Estimate estimate(graph);
    Shape tile = {granularity.height, granularity.width};
    EXPECT_LE(estimate.getLeastLatency(tile, walk.byColumns),
              cost.latency * (1 + 1e-9));
    Estimate::Room room = estimate.getRoom(tile);
    EXPECT_GE(room.first, granularity.depth);
    EXPECT_GE(room.last, (estimate.longestSplit - 1) % granularity.depth + 1);
  }
}

} // namespace
} // namespace mlir_fuse::tiling
