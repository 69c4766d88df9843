// Branch and bound over granularities and walks, from large tiles to small.

#include "TileModel/Tiling/Tuner.h"

#include "TileModel/Tiling/Estimate.h"

#include <numeric>

namespace mlir_fuse::tiling {

// How many simulations one group gets, so that none holds up the search.
constexpr int kQuickSimulations = 500, kThoroughSimulations = 20000;
// Up to this many tiles, a thorough tuning tries their permutations.
constexpr int64_t kMaxPermutedTiles = 6;
// With up to this many granularities, either effort tries them all.
constexpr int64_t kMaxExhausted = 32;
// A walk other than the ascending one is written out tile by tile.
constexpr int64_t kMaxListedTiles = 1 << 14;
constexpr size_t kMaxCacheBytes = size_t(192) << 20;

namespace {
/// The sizes from `least` to `most`, both included.
struct Sizes {
  int64_t least, most;
};

/// Tunes a group within ranges of sizes that share one job graph.
class RangeTuner {
public:
  RangeTuner(const Group &group, Granularity any, Tuning &best, int &budget)
      : group(group), graph(group, any), estimate(graph), simulator(graph),
        best(best), budget(budget) {}

  void search(const std::vector<int64_t> &widths,
              const std::vector<int64_t> &heights, Sizes depths, Effort effort);
  void tryAllOrders(Granularity granularity);

private:
  bool isPromising(Shape tile, bool byColumns) const {
    return budget > 0 &&
           isFaster(estimate.getLeastLatency(tile, byColumns), best.latency);
  }
  bool isPromising(Shape tile) const {
    return isPromising(tile, false) ||
           (estimate.orderMatters && isPromising(tile, true));
  }
  bool hasChoiceOfOrder(Shape grid) const {
    return estimate.orderMatters && grid.height > 1 && grid.width > 1 &&
           grid.getSize() <= kMaxListedTiles;
  }
  void tryDepths(Shape tile, Sizes depths, Effort effort);
  bool tryWalks(Granularity granularity, Effort effort);
  bool keepIfBest(const Outcome &outcome, Tuning tuning);

  const Group &group;
  JobGraph graph;
  Estimate estimate;
  Simulator simulator;
  Tuning &best;
  int &budget;
};
} // namespace

/// Returns whether the tuning fits in memory.
bool RangeTuner::keepIfBest(const Outcome &outcome, Tuning tuning) {
  tuning.latency = outcome.cost.latency;
  if (!outcome.overflow && isFaster(tuning.latency, best.latency))
    best = std::move(tuning);
  return !outcome.overflow;
}

/// Returns whether some walk fits in memory.
bool RangeTuner::tryWalks(Granularity granularity, Effort effort) {
  auto tryWalk = [&](Walk walk) {
    --budget;
    return keepIfBest(simulator.run(granularity, walk),
                      {.granularity = granularity, .walk = walk});
  };
  if (!hasChoiceOfOrder(group.getGrid(granularity)))
    return tryWalk({});
  bool fits = false;
  for (bool byColumns : {false, true})
    for (Walk::Turn turn : {Walk::Restart, Walk::AtEdge, Walk::BeforeEdge})
      if ((effort == Effort::Thorough || turn == Walk::BeforeEdge) &&
          isPromising({granularity.height, granularity.width}, byColumns))
        fits |= tryWalk({byColumns, turn});
  return fits;
}

void RangeTuner::tryAllOrders(Granularity granularity) {
  tryWalks(granularity, Effort::Thorough);
  Shape grid = group.getGrid(granularity);
  // Even without reuse, the order decides which step loads a pinned tensor.
  if (grid.getSize() > kMaxPermutedTiles)
    return;
  std::vector<int64_t> order(grid.getSize());
  std::iota(order.begin(), order.end(), 0);
  do
    keepIfBest(simulator.run(granularity, order),
               {.granularity = granularity, .order = order});
  while (std::next_permutation(order.begin(), order.end()));
}

// Compute and traffic overlap only within a step. The first step of a tile has
// extra loads and the last has the stores and the pointwise ops, so both should
// be long. A smaller depth is worth a try only if it makes the last one longer.
void RangeTuner::tryDepths(Shape tile, Sizes depths, Effort effort) {
  auto tryDepth = [&](int64_t depth) {
    return tryWalks({tile.width, tile.height, depth}, effort);
  };
  Estimate::Room room = estimate.getRoom(tile);
  if (!estimate.longestSplit) {
    tryDepth(depths.most);
    return;
  }
  int64_t longestLast = 0, postponed = 0;
  for (int64_t depth = std::min(depths.most, room.first);
       depth >= depths.least && depth > longestLast; --depth) {
    int64_t last = (estimate.longestSplit - 1) % depth + 1;
    if (last > room.last || last <= longestLast)
      continue;
    if (effort == Effort::Quick && longestLast)
      postponed = depth;
    else if (!tryDepth(depth))
      continue;
    longestLast = last;
  }
  if (postponed)
    tryDepth(postponed);
}

/// `widths` and `heights` descend.
void RangeTuner::search(const std::vector<int64_t> &widths,
                        const std::vector<int64_t> &heights, Sizes depths,
                        Effort effort) {
  auto fits = [&](Shape tile) {
    Estimate::Room room = estimate.getRoom(tile);
    return room.isEnough() && room.first >= depths.least;
  };
  if (!fits({heights.back(), widths.back()}))
    return;
  for (int64_t height : heights) {
    auto width =
        std::partition_point(widths.begin(), widths.end(),
                             [&](int64_t w) { return !fits({height, w}); });
    if (width != widths.end() && !isPromising({height, widths.front()}))
      return;
    for (; width != widths.end() && isPromising({height, *width}); ++width)
      tryDepths({height, *width}, depths, effort);
  }
}

/// Splits the useful tile sizes along one axis where they come to cover a
/// result whole. The largest come first.
static std::vector<Sizes> splitSizes(const Group &group, int64_t Shape::*axis) {
  int64_t least = group.leastTile.*axis, most = least;
  std::vector<int64_t> starts = {least};
  for (Shape shape : group.resultShapes) {
    most = std::max(most, shape.*axis);
    starts.push_back(std::max(least, shape.*axis));
  }
  most = std::min(most, group.machine.native.*axis);
  sortUnique(starts, std::greater<>());
  std::vector<Sizes> ranges;
  for (int64_t start : starts)
    if (start <= most)
      ranges.push_back({start, std::exchange(most, start - 1)});
  return ranges;
}

static std::vector<Sizes> splitDepths(const Group &group) {
  int64_t whole = group.leastDepth, native = group.machine.native.width;
  if (whole <= 1)
    return {{1, 1}};
  if (whole > native)
    return {{1, native}};
  return {{whole, whole}, {1, whole - 1}};
}

/// The sizes to try, descending. The quick ones cut some result evenly.
static std::vector<int64_t> listSizes(const Group &group, int64_t Shape::*axis,
                                      Sizes sizes, Effort effort) {
  std::vector<int64_t> list;
  for (int64_t size = sizes.most; size >= sizes.least; --size) {
    if (effort == Effort::Quick) {
      int64_t even = sizes.least;
      for (Shape shape : group.resultShapes)
        even = std::max(even, ceilDiv(shape.*axis, ceilDiv(shape.*axis, size)));
      size = even;
    }
    list.push_back(size);
  }
  return list;
}

/// Calls `visit` on each combination of ranges that has one job graph.
template <typename Visit>
static void forEachRange(const Group &group, Tuning &best, int budget,
                         Visit visit) {
  for (Sizes heights : splitSizes(group, &Shape::height))
    for (Sizes widths : splitSizes(group, &Shape::width))
      for (Sizes depths : splitDepths(group)) {
        RangeTuner tuner(group, {widths.most, heights.most, depths.most}, best,
                         budget);
        visit(tuner, widths, heights, depths);
      }
}

static void exhaust(RangeTuner &tuner, Sizes widths, Sizes heights,
                    Sizes depths) {
  for (int64_t height = heights.most; height >= heights.least; --height)
    for (int64_t width = widths.most; width >= widths.least; --width)
      for (int64_t depth = depths.most; depth >= depths.least; --depth)
        tuner.tryAllOrders({width, height, depth});
}

Tuning tune(const Group &group, Effort effort) {
  Tuning best;
  Shape native = group.machine.native;
  if (group.reserved > group.machine.capacity)
    return best;
  if (native.getSize() * native.width <= kMaxExhausted) {
    forEachRange(group, best, kThoroughSimulations, exhaust);
    return best;
  }

  auto search = [&](Effort level, int budget) {
    forEachRange(
        group, best, budget,
        [&](RangeTuner &tuner, Sizes widths, Sizes heights, Sizes depths) {
          tuner.search(listSizes(group, &Shape::width, widths, level),
                       listSizes(group, &Shape::height, heights, level), depths,
                       level);
        });
  };
  search(Effort::Quick, kQuickSimulations);
  if (effort == Effort::Quick || best.latency == kNever)
    return best;
  search(Effort::Thorough, kThoroughSimulations);
  int budget = kThoroughSimulations;
  RangeTuner(group, best.granularity, best, budget)
      .tryAllOrders(best.granularity);
  return best;
}

size_t TuningCache::Hash::operator()(const std::vector<int64_t> &key) const {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char *>(key.data()),
       key.size() * sizeof(int64_t)});
}

std::optional<Tuning> TuningCache::get(const Group &group, Effort effort,
                                       bool mayTune) {
  std::vector<int64_t> key = group.getKey();
  key.push_back(int64_t(effort));
  std::unique_lock lock(mutex);
  if (auto entry = tunings.find(key); entry != tunings.end())
    return entry->second;
  if (!mayTune)
    return std::nullopt;

  lock.unlock();
  Tuning tuning = tune(group, effort);
  lock.lock();
  bytes += key.size() * sizeof(int64_t) + sizeof(*tunings.begin());
  if (bytes > kMaxCacheBytes) {
    tunings.clear();
    bytes = 0;
  }
  tunings.emplace(key, tuning);
  return tuning;
}

} // namespace mlir_fuse::tiling
