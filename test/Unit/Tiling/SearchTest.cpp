// The search, against exhaustive search and its own promises.

#include "Generate.h"

#include "mlir-fuse/Tiling/Search.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

namespace mlir_fuse::tiling {
namespace {

/// The least latency of a group over all granularities. Up to `maxPermuted`
/// tiles it tries every order, and beyond that every walk.
double tuneExhaustively(const Group &group, size_t maxPermuted) {
  double best = kNever;
  auto keep = [&](const Outcome &outcome) {
    if (!outcome.overflow)
      best = std::min(best, outcome.cost.latency);
  };
  Shape native = group.machine.native, least = group.leastTile;
  int64_t maxDepth = std::clamp<int64_t>(group.leastDepth, 1, native.width);
  for (int64_t width = least.width; width <= native.width; ++width)
    for (int64_t height = least.height; height <= native.height; ++height)
      for (int64_t depth = 1; depth <= maxDepth; ++depth) {
        Granularity granularity = {width, height, depth};
        JobGraph graph(group, granularity);
        Simulator simulator(graph);
        std::vector<int64_t> order(group.getGrid(granularity).getSize());
        std::iota(order.begin(), order.end(), 0);
        if (order.size() > maxPermuted) {
          for (Walk walk : kAllWalks)
            keep(simulator.run(granularity, walk));
          continue;
        }
        do
          keep(simulator.run(granularity, order));
        while (std::next_permutation(order.begin(), order.end()));
      }
  return best;
}

/// Dijkstra's algorithm over what is written and what is resident, with every
/// subset of ops, and of those every subset to retain, as a next subgraph.
class ExhaustiveSearch {
public:
  ExhaustiveSearch(const Problem &problem, size_t maxPermuted)
      : problem(problem), maxPermuted(maxPermuted) {}

  double run() {
    unsigned all = (1u << problem.ops.size()) - 1;
    unsigned outputs = all & ~getReads(all);
    std::set<std::tuple<double, unsigned, unsigned>> queue = {{0, 0, 0}};
    std::set<std::pair<unsigned, unsigned>> done;
    while (!queue.empty()) {
      auto [latency, written, resident] = queue.extract(queue.begin()).value();
      if (!(outputs & ~written))
        return latency;
      if (!done.insert({written, resident}).second)
        continue;
      for (unsigned ops = 1; ops <= all; ++ops) {
        if ((getReads(ops) & ~(ops | written | resident)) || !isConnected(ops))
          continue;
        for (unsigned kept = 0; kept <= ops; ++kept)
          if (double cost = kept & ~ops ? kNever : getCost(ops, kept, resident);
              cost < kNever)
            queue.insert({latency + cost,
                          written | (ops & ~getReads(ops) & ~kept), kept});
      }
    }
    return kNever;
  }

private:
  std::vector<int> list(unsigned ops, bool asOutputs = false) const {
    std::vector<int> numbers;
    for (size_t op = 0; op < problem.ops.size(); ++op)
      if (ops >> op & 1)
        numbers.push_back(asOutputs ? problem.ops[op].output : op);
    return numbers;
  }

  unsigned getReads(unsigned ops) const {
    unsigned reads = 0;
    for (int reader : list(ops))
      for (size_t op = 0; op < problem.ops.size(); ++op)
        if (contains(problem.ops[reader].inputs, problem.ops[op].output))
          reads |= 1u << op;
    return reads;
  }

  bool isConnected(unsigned ops) const {
    std::set<int> reached;
    for (int round = std::popcount(ops); round > 0; --round)
      for (int op : list(ops)) {
        std::vector<int> tensors = problem.ops[op].inputs;
        tensors.push_back(problem.ops[op].output);
        if (!reached.empty() &&
            std::ranges::find_first_of(tensors, reached) == tensors.end())
          continue;
        reached.insert(tensors.begin(), tensors.end());
        ops &= ~(1u << op);
      }
    return ops == 0;
  }

  double getCost(unsigned ops, unsigned kept, unsigned resident) {
    auto [entry, isNew] = costs.try_emplace({ops, kept, resident}, kNever);
    if (!isNew)
      return entry->second;
    Group group(problem, {.ops = list(ops), .retained = list(kept, true)},
                list(resident, true));
    if (group.reserved <= problem.machine.capacity)
      entry->second = tuneExhaustively(group, maxPermuted);
    return entry->second;
  }

  const Problem &problem;
  size_t maxPermuted;
  std::map<std::array<unsigned, 3>, double> costs;
};

/// Solves, and checks the result and its claims with the plain evaluator.
double solveAndScore(const Problem &problem, SearchOptions options,
                     Evaluator evaluator = Evaluator::Reference) {
  options.threads = 1;
  auto schedule = solve(problem, options);
  auto evaluation = schedule.failed() ? schedule.getError()
                                      : evaluate(problem, *schedule, evaluator);
  if (evaluation.failed()) {
    ADD_FAILURE() << evaluation.getError().message;
    return kNever;
  }
  for (size_t index = 0; index < schedule->size(); ++index) {
    double latency = evaluation->subgraphs[index].latency;
    EXPECT_NEAR((*schedule)[index].latency, latency, 1e-9 * latency);
  }
  EXPECT_LE(getLowerBound(problem), evaluation->total.latency * (1 + 1e-9));
  return evaluation->total.latency;
}

Problem generateLarge(uint64_t seed, size_t ops) {
  Random random(seed);
  std::vector<int64_t> sizes = {128, 128, 256, 512};
  return generateProblem(random,
                         {ops, sizes, sizes, {120000, 20, {128, 128}}, 3000});
}

// No grid has more than six tiles, so the comparison covers all schedules.
TEST(Search, MatchesExhaustiveSearch) {
  for (int seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Machine machine = {
        3 + int64_t(random.below(14)), 1, {2, pick<int64_t>(random, {2, 3})}};
    Problem problem = generateProblem(
        random, {2 + random.below(4), {2}, {1, 2, 2, 3}, machine, 9});
    EXPECT_NEAR(solveAndScore(problem, {.steps = 20000}),
                ExhaustiveSearch(problem, 6).run(), 1e-9);
  }
}

TEST(Search, MatchesExhaustiveSearchOverWalks) {
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::vector<int64_t> sizes = {6, 1 + int64_t(random.below(18))};
    Machine machine = {20 + int64_t(random.below(200)), 2, {6, 6}};
    Problem problem = generateProblem(
        random, {2 + random.below(3), sizes, sizes, machine, 80});
    EXPECT_LE(solveAndScore(problem, {.steps = 20000}),
              ExhaustiveSearch(problem, 0).run() + 1e-9);
  }
}

TEST(Search, GivesValidSchedulesForGraphsOfSeveralWindows) {
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::vector<int64_t> sizes = {3, 4, 4 + int64_t(random.below(6))};
    Machine machine = {10 + int64_t(random.below(200)), 1, {4, 4}};
    Problem problem = generateProblem(
        random, {20 + random.below(150), sizes, sizes, machine, 20});
    EXPECT_LE(solveAndScore(problem, {.steps = 20000}),
              solveAndScore(problem, {.steps = 0}));
  }
}

TEST(Search, DependsOnTheSeedAndStepsButNotOnThreads) {
  Problem problem = generateLarge(1, 80);
  auto run = [&](unsigned threads) {
    return printSchedule(
        *solve(problem, {.steps = 30000, .seed = 7, .threads = threads}));
  };
  EXPECT_EQ(run(1), run(3));
}

TEST(Search, DoesAsWellAfterRenumbering) {
  Problem problem = generateLarge(2, 14), renumbered = problem;
  Random random(0);
  std::vector<int> tensors = getPermutation(random, problem.tensors.size());
  std::vector<int> ops = getPermutation(random, problem.ops.size());
  for (size_t tensor = 0; tensor < tensors.size(); ++tensor)
    renumbered.tensors[tensors[tensor]] = problem.tensors[tensor];
  for (size_t index = 0; index < ops.size(); ++index) {
    Op &op = renumbered.ops[ops[index]] = problem.ops[index];
    op.output = tensors[op.output];
    for (int &input : op.inputs)
      input = tensors[input];
  }
  EXPECT_NEAR(solveAndScore(renumbered, {.steps = 100000}),
              solveAndScore(problem, {.steps = 100000}), 1e-3);
}

TEST(Search, ImprovesFifteenHundredOpsInItsFirstRound) {
  Problem problem = generateLarge(3, 1500);
  EXPECT_LT(solveAndScore(problem, {.steps = 24000}, Evaluator::Fast),
            0.9 * solveAndScore(problem, {.steps = 0}, Evaluator::Fast));
}

TEST(Search, ReturnsItsBestWhenInterrupted) {
  std::atomic<bool> interrupt = false;
  double reported = kNever;
  SearchOptions options = {.seconds = kNever, .interrupt = &interrupt};
  options.onProgress = [&](const SearchProgress &progress) {
    reported = progress.latency;
    interrupt = progress.steps > 0;
  };
  double latency = solveAndScore(generateLarge(4, 20), options);
  EXPECT_NEAR(latency, reported, 1e-3);
}

} // namespace
} // namespace mlir_fuse::tiling
