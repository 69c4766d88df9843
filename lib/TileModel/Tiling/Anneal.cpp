// Simulated annealing over the stages of a window.
//
// A change is free to break the schedule. A repair then gets each stage what it
// reads, by retention or recomputation, and removes what nobody needs. So a few
// simple changes reach all groupings, orders, retentions and recomputations.

#include "TileModel/Tiling/Window.h"

#include <cmath>

namespace mlir_fuse::tiling {

// Temperatures, as shares of the mean latency of a stage. Each run draws its
// first one between the two bounds, since graphs differ in what they need.
constexpr double kHottestStart = 0.3, kCoolestStart = 0.01, kCooling = 0.02;
// Removing dead ops can disconnect a stage, which calls for another repair.
constexpr int kMaxRepairs = 3;

namespace {
class Mutator {
public:
  Mutator(const Window &window, Random &random)
      : window(window), random(random) {}

  /// Changes `stages` at random. Returns whether they are still a schedule.
  bool mutate() {
    size_t index = random.below(stages.size());
    do
      index = change(std::min(index, stages.size() - 1));
    while (random.oneIn(3));

    splitDisconnected();
    for (int attempt = 0; attempt < kMaxRepairs; ++attempt) {
      if (!supplyReads())
        return false;
      removeUnneeded();
      if (!splitDisconnected())
        return true;
    }
    return false;
  }

  std::vector<Stage> stages;

private:
  size_t change(size_t index);
  void split(size_t index, int op);
  void relocate(size_t index);
  void makeAdjacent(size_t &early, size_t &late);
  std::optional<size_t> findPartner(size_t index, OpSet ops);

  bool splitDisconnected();
  bool supplyReads();
  void removeUnneeded();

  OpSet getWritten(Stage stage) const {
    return stage.ops & ~window.getReads(stage.ops) & ~stage.retained;
  }

  const Window &window;
  Random &random;
  std::vector<Stage> before, between, after; ///< For makeAdjacent.
};
} // namespace

/// A random other stage that runs one of `ops`.
std::optional<size_t> Mutator::findPartner(size_t index, OpSet ops) {
  std::optional<size_t> partner;
  size_t count = 0;
  for (size_t other = 0; other < stages.size(); ++other)
    if (other != index && (stages[other].ops & ops) && random.oneIn(++count))
      partner = other;
  return partner;
}

/// Moves away the stages between two, but for those on a path between them.
void Mutator::makeAdjacent(size_t &early, size_t &late) {
  before.clear(), between.clear(), after.clear();
  OpSet downstream = stages[early].ops;
  for (size_t index = early + 1; index < late; ++index) {
    bool depends = window.getOutside(stages[index].ops) & downstream;
    (depends ? after : before).push_back(stages[index]);
    downstream |= depends ? stages[index].ops : 0;
  }
  OpSet upstream = window.getOutside(stages[late].ops);
  for (size_t index = after.size(); index-- > 0;) {
    if (!(after[index].ops & upstream))
      continue;
    upstream |= window.getOutside(after[index].ops);
    between.insert(between.begin(), after[index]);
    after.erase(after.begin() + index);
  }
  before.push_back(stages[early]);
  between.push_back(stages[late]);
  auto out = stages.begin() + early;
  for (const auto *part : {&before, &between, &after})
    out = std::copy(part->begin(), part->end(), out);
  early += before.size() - 1;
  late = early + between.size();
}

/// Cuts a stage in two, next to `op`.
void Mutator::split(size_t index, int op) {
  auto [ops, retained] = stages[index];
  OpSet late = ops & ~(only(op) - 1);
  if (!random.oneIn(3))
    late = random.oneIn(2) ? window.getDescendants(only(op), ops)
                           : ops & ~window.getAncestors(only(op), ops);
  if (late == 0 || late == ops)
    return;
  stages[index] = {ops & ~late, random.oneIn(2) ? window.retainable : 0};
  stages.insert(stages.begin() + index + 1, {late, retained});
}

/// Moves a stage to anywhere between its producers and its readers.
void Mutator::relocate(size_t index) {
  Stage stage = stages[index];
  stages.erase(stages.begin() + index);
  OpSet reads = window.getOutside(stage.ops);
  size_t first = index, last = index;
  while (first > 0 && !(stages[first - 1].ops & reads))
    --first;
  while (last < stages.size() &&
         !(window.getOutside(stages[last].ops) & stage.ops))
    ++last;
  stages.insert(stages.begin() + first + random.below(last - first + 1), stage);
}

/// Changes a stage, and returns one nearby for a change that goes with it.
size_t Mutator::change(size_t index) {
  enum { Split, Relocate, Recompute, Drop, Merge, Move, Retain };
  constexpr std::array kKinds = {Split, Split, Relocate, Recompute,
                                 Drop,  Merge, Merge,    Move,
                                 Move,  Move,  Retain,   Retain};
  auto kind = kKinds[random.below(kKinds.size())];
  OpSet ops = stages[index].ops;
  int op = random.pick(ops);
  switch (kind) {
  case Split:
    split(index, op);
    return index + random.below(2);
  case Relocate:
    relocate(index);
    return index;
  case Recompute:
    if (OpSet outside = window.getOutside(ops) & window.runnable)
      stages[index].ops |= only(random.pick(outside));
    return index;
  case Drop:
    if (ops != only(op) && findPartner(index, only(op)))
      stages[index].ops &= ~only(op);
    return index;
  default:
    break;
  }

  // The other changes work on two stages that mention a common tensor.
  std::optional<size_t> partner =
      findPartner(index, kind == Retain ? window.getReaders(ops)
                                        : window.getNeighbors(ops));
  if (!partner)
    return index;
  size_t other = *partner;
  if (kind != Move || random.oneIn(2))
    index < other ? makeAdjacent(index, other) : makeAdjacent(other, index);
  Stage &from = stages[index], &to = stages[other];

  if (kind == Retain) {
    if (OpSet passed = ops & window.getOutside(to.ops) & window.retainable)
      from.retained ^= random.oneIn(4) ? passed : only(random.pick(passed));
    return random.oneIn(2) ? index : other;
  }
  OpSet moved = ops;
  if (OpSet near = ops & window.getNeighbors(to.ops); kind == Move && near) {
    OpSet seed = only(random.oneIn(4) ? op : random.pick(near));
    moved = index < other ? window.getDescendants(seed, ops)
                          : window.getAncestors(seed, ops);
  }
  to.ops |= moved;
  from.ops &= ~moved;
  // Where a cut between two stages retains, it goes on doing so as it moves.
  if (from.ops && stages[std::min(index, other)].retained && !random.oneIn(4))
    stages[std::min(index, other)].retained = window.retainable;
  if (from.ops)
    return random.oneIn(2) ? index : other;
  to.retained |= from.retained;
  stages.erase(stages.begin() + index);
  return other - (index < other);
}

/// Returns whether there was anything to split.
bool Mutator::splitDisconnected() {
  size_t count = stages.size();
  for (size_t index = 0; index < stages.size(); ++index) {
    auto [ops, retained] = stages[index];
    OpSet first = window.getComponent(only(getFirst(ops)), ops);
    if (first == ops)
      continue;
    if (first & retained)
      first = ops & ~first;
    stages[index].ops = ops & ~first;
    stages.insert(stages.begin() + index, {first});
    --index;
  }
  return stages.size() != count;
}

/// Makes every tensor that a stage reads available to it, if that can be done.
bool Mutator::supplyReads() {
  OpSet stored = window.storedAtStart, resident = window.residentAtStart;
  stages.back().ops |= window.residentAtEnd;
  for (size_t index = 0; index < stages.size(); ++index) {
    Stage &stage = stages[index];
    while (OpSet missing = window.getOutside(stage.ops) & ~stored & ~resident) {
      OpSet tensor = only(getLast(missing));
      auto keeper = std::find_if(
          stages.begin(), stages.begin() + index, [&](Stage earlier) {
            return earlier.retained & tensor & ~window.getReads(earlier.ops);
          });
      if (keeper != stages.begin() + index && random.oneIn(2)) {
        keeper->retained &= ~tensor;
        stored |= tensor;
      } else if (index > 0 &&
                 (stages[index - 1].ops & tensor & window.retainable) &&
                 !random.oneIn(3)) {
        stages[index - 1].retained |= tensor;
        resident |= tensor;
      } else if (tensor & window.runnable) {
        stage.ops |= tensor;
      } else {
        return false;
      }
    }
    if (index + 1 == stages.size())
      stage.retained = window.residentAtEnd;
    else
      stage.retained &=
          stage.ops & window.getOutside(stages[index + 1].ops) &
          (stored | ~window.storedAtEnd | window.getReads(stage.ops));
    stored |= getWritten(stage);
    resident = stage.retained;
  }
  return !(window.storedAtEnd & ~stored);
}

/// Removes the ops, retentions and stages that nothing later depends on.
void Mutator::removeUnneeded() {
  OpSet toStore = window.storedAtEnd, readNext = window.residentAtEnd;
  for (size_t index = stages.size(); index-- > 0;) {
    Stage &stage = stages[index];
    stage.retained &= readNext;
    OpSet written = getWritten(stage) & toStore;
    stage.ops = window.getAncestors(written | stage.retained, stage.ops);
    readNext = window.getOutside(stage.ops);
    OpSet resident =
        index > 0 ? stages[index - 1].retained : window.residentAtStart;
    toStore = (toStore & ~written) | (readNext & ~resident);
  }
  std::erase_if(stages, [](Stage stage) { return stage.ops == 0; });
}

/// The latency of `stages`, or kNever as soon as it is sure to pass `limit`.
static double getLatencyBelow(Window &window, const std::vector<Stage> &stages,
                              double limit) {
  double least = 0;
  OpSet resident = window.residentAtStart;
  for (Stage stage : stages)
    least +=
        window.getLeastLatency(stage, std::exchange(resident, stage.retained));
  return least <= limit ? window.getLatency(stages) : kNever;
}

Rewrite anneal(Window &window, Rewrite start, int64_t steps, Random &random) {
  constexpr int64_t kStepsPerClockRead = 256;
  double temperature =
      start.latency / start.stages.size() * kCoolestStart *
      std::pow(kHottestStart / kCoolestStart, random.fraction());
  double cooling = std::pow(kCooling, 1.0 / (steps + 1));
  Rewrite best = start, current = std::move(start);
  Mutator mutator(window, random);
  for (int64_t step = 0; step < steps; ++step, temperature *= cooling) {
    if (step % kStepsPerClockRead == 0 && window.mustStop())
      break;
    mutator.stages = current.stages;
    if (!mutator.mutate() || mutator.stages.empty())
      continue;
    double limit = current.latency - temperature * std::log(random.fraction());
    double latency = getLatencyBelow(window, mutator.stages, limit);
    if (latency > limit)
      continue;
    current.stages.swap(mutator.stages);
    current.latency = latency;
    // Taking equals too lets the search drift between rounds.
    if (!isFaster(best.latency, latency))
      best = current;
  }
  return best;
}

} // namespace mlir_fuse::tiling
