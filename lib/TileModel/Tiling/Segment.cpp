// Cuts a fixed order of ops into stages, by dynamic programming over the place
// of a cut and the tensors retained across it.

#include "TileModel/Tiling/Window.h"

#include <map>

namespace mlir_fuse::tiling {

// Every subset of this many optional retentions is tried at a cut.
constexpr int kMaxOptionalRetentions = 3;

namespace {
class Segmenter {
public:
  Segmenter(Window &window, const std::vector<int> &order, int maxOps)
      : window(window), order(order), maxOps(maxOps),
        readFrom(order.size() + 1), choices(order.size()) {
    for (int index = order.size() - 1; index >= 0; --index)
      readFrom[index] =
          readFrom[index + 1] | window.getReads(only(order[index]));
  }

  Rewrite run() {
    OpSet resident = window.residentAtStart;
    Rewrite rewrite = {.latency = getRest(0, resident)};
    for (size_t begin = 0; rewrite.latency < kNever && begin < order.size();) {
      Stage stage = choices[begin][resident].stage;
      rewrite.stages.push_back(stage);
      begin += std::popcount(stage.ops);
      resident = stage.retained;
    }
    return rewrite;
  }

private:
  struct Choice {
    double latency = kNever; ///< Of this stage and all later ones.
    Stage stage;
  };

  /// The least latency of the ops from `begin` on.
  double getRest(size_t begin, OpSet resident) {
    if (begin == order.size())
      return resident == window.residentAtEnd ? 0 : kNever;
    auto [entry, isNew] = choices[begin].try_emplace(resident);
    if (isNew)
      entry->second = choose(begin, resident);
    return entry->second.latency;
  }

  Choice choose(size_t begin, OpSet resident) {
    // These are gone after the stage, so it must include all their readers.
    OpSet expiring = resident;
    if (begin == 0)
      expiring &= ~window.storedAtStart & ~window.runnable;

    Choice best;
    OpSet ops = 0;
    for (size_t end = begin + 1; end <= std::min(begin + maxOps, order.size());
         ++end) {
      ops |= only(order[end - 1]);
      OpSet internal = ops & window.getReads(ops);
      if (window.hasConflict(ops) || (internal & window.storedAtEnd))
        break;
      OpSet forced = (internal & readFrom[end]) | (ops & window.residentAtEnd);
      if ((expiring & readFrom[end]) || (forced & window.storedAtEnd) ||
          (forced & window.residentAtEnd && end < order.size()) ||
          window.getComponent(only(order[begin]), ops) != ops)
        continue;

      OpSet optional = pickOptional(ops & ~forced, end);
      for (OpSet subset = 0;; subset = (subset - optional) & optional) {
        Stage stage = {ops, forced | subset};
        double least = window.getLeastLatency(stage, resident);
        double rest = least < kNever ? getRest(end, stage.retained) : kNever;
        if (isFaster(least + rest, best.latency)) {
          double latency = window.getLatency(stage, resident) + rest;
          if (isFaster(latency, best.latency))
            best = {latency, stage};
        }
        if (subset == optional)
          break;
      }
    }
    return best;
  }

  /// Those outputs that may be retained at `end` whose last reader is nearest.
  OpSet pickOptional(OpSet outputs, size_t end) const {
    outputs &= readFrom[end] & window.retainable & ~window.storedAtEnd;
    OpSet picked = 0;
    for (size_t next = end + 1; next <= std::min(end + maxOps, order.size());
         ++next) {
      OpSet finished = outputs & ~readFrom[next];
      if (std::popcount(finished) > kMaxOptionalRetentions)
        break;
      picked = finished;
    }
    return picked;
  }

  Window &window;
  const std::vector<int> &order;
  size_t maxOps;
  std::vector<OpSet> readFrom; ///< What the ops from each place on read.
  std::vector<std::map<OpSet, Choice>> choices; ///< By place and resident set.
};
} // namespace

Rewrite segment(Window &window, const std::vector<int> &order, int maxOps) {
  return Segmenter(window, order, maxOps).run();
}

} // namespace mlir_fuse::tiling
