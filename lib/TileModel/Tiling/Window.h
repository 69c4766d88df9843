// A stretch of a schedule that the search rewrites on its own.
//
// It has at most 64 ops, so that any set of them, or of their outputs, is one
// word. Rewrites of different windows never conflict: each keeps what the rest
// of the schedule reads from it.

#ifndef MLIR_FUSE_LIB_TILING_WINDOW_H
#define MLIR_FUSE_LIB_TILING_WINDOW_H

#include "TileModel/Tiling/Graph.h"
#include "TileModel/Tiling/Tuner.h"

#include <bit>
#include <random>

namespace mlir_fuse::tiling {

/// Ops of a window, or their outputs. Producers have the lower bits.
using OpSet = uint64_t;
constexpr size_t kMaxWindowOps = 64;

inline OpSet only(int op) { return OpSet(1) << op; }
inline int getFirst(OpSet set) { return std::countr_zero(set); }
inline int getLast(OpSet set) { return std::bit_width(set) - 1; }

/// A subgraph, less the choices that the tuner makes.
struct Stage {
  OpSet ops, retained = 0;
};

struct Rewrite {
  std::vector<Stage> stages;
  double latency = kNever;
};

/// Unlike the standard distributions, it is the same with every library.
class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}

  uint64_t next() { return engine(); }
  size_t below(size_t limit) { return next() % limit; }
  bool oneIn(size_t count) { return below(count) == 0; }
  /// Above 0, up to 1.
  double fraction() { return ((next() >> 11) + 1) * 0x1p-53; }
  int pick(OpSet set) {
    for (size_t skip = below(std::popcount(set)); skip > 0; --skip)
      set &= set - 1;
    return getFirst(set);
  }

private:
  std::mt19937_64 engine;
};

/// What all windows of one search share.
struct SearchContext {
  const Problem &problem; ///< Its ops are sorted, producers first.
  Graph graph;
  std::function<bool()> mustStop;
  TuningCache tunings;
};

class Window {
public:
  /// The subgraphs from `begin` up to `end`. With the producers of what is
  /// resident at `begin`, they must have at most kMaxWindowOps different ops.
  Window(SearchContext &context, const Schedule &schedule, size_t begin,
         size_t end);

  /// The outputs that `set` reads.
  OpSet getReads(OpSet set) const { return gather(producers, set); }
  /// The outputs that `set` reads and does not produce.
  OpSet getOutside(OpSet set) const { return getReads(set) & ~set; }
  OpSet getReaders(OpSet set) const { return gather(consumers, set); }
  /// The ops that mention a tensor which `set` mentions.
  OpSet getNeighbors(OpSet set) const { return gather(neighbors, set); }

  // What `set` reaches without leaving `within`, itself included.
  OpSet getAncestors(OpSet set, OpSet within) const {
    return close(producers, set, within);
  }
  OpSet getDescendants(OpSet set, OpSet within) const {
    return close(consumers, set, within);
  }
  OpSet getComponent(OpSet set, OpSet within) const {
    return close(neighbors, set, within);
  }

  /// Whether `set` has a pointwise op that feeds too deep a matmul.
  bool hasConflict(OpSet set) const { return gather(conflicts, set) & set; }

  /// The quickly tuned latency of a connected stage. Once the search must stop,
  /// it is kNever for any stage not seen before.
  double getLatency(Stage stage, OpSet resident);
  double getLatency(const std::vector<Stage> &stages);
  /// The same if it is known, and otherwise a cheap lower bound.
  double getLeastLatency(Stage stage, OpSet resident) const;

  bool mustStop() const { return context.mustStop(); }

  /// Subgraphs with their latency, but no granularity or order.
  Schedule getSubgraphs(const std::vector<Stage> &stages);

  Rewrite original;
  OpSet runnable = 0;   ///< The ops that the original runs.
  OpSet retainable = 0; ///< Outputs that are no larger than the fast memory.
  OpSet residentAtStart = 0, storedAtStart = 0;
  OpSet residentAtEnd = 0, storedAtEnd = 0; ///< What later subgraphs need.

private:
  using Relation = std::array<OpSet, kMaxWindowOps>;
  using Key = std::array<OpSet, 3>;
  struct Hash {
    size_t operator()(const Key &key) const;
  };

  static OpSet gather(const Relation &relation, OpSet set) {
    OpSet result = 0;
    for (; set; set &= set - 1)
      result |= relation[getFirst(set)];
    return result;
  }
  static OpSet close(const Relation &relation, OpSet set, OpSet within) {
    for (OpSet added = set; added; set |= added)
      added = gather(relation, added) & within & ~set;
    return set;
  }

  void relateOps();
  OpSet findOp(int op) const;
  OpSet findTensors(const std::vector<int> &tensors) const;
  std::vector<int> listTensors(OpSet set) const;
  Subgraph getSubgraph(Stage stage) const;

  SearchContext &context;
  std::vector<int> ops; ///< The number in the problem of each bit.
  Relation producers{}, consumers{}, neighbors{}, conflicts{};
  std::unordered_map<Key, double, Hash> latencies;
};

/// The best way to cut one order of the window's ops into stages of at most
/// `maxOps`, with retention but no recomputation. `order` has producers first.
Rewrite segment(Window &window, const std::vector<int> &order, int maxOps);

/// The best rewrite met in `steps` random changes to `start`.
Rewrite anneal(Window &window, Rewrite start, int64_t steps, Random &random);

} // namespace mlir_fuse::tiling

#endif // MLIR_FUSE_LIB_TILING_WINDOW_H
