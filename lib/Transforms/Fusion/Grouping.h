// The state that all fusion decisions share: which primitives of a segment run
// together, and whether two groups may and should become one. A segment is a
// run of ops in a block with no side effect among them.

#ifndef MLIR_FUSE_TRANSFORMS_FUSION_GROUPING_H
#define MLIR_FUSE_TRANSFORMS_FUSION_GROUPING_H

#include "Analysis/Cost.h"
#include "Analysis/MergeGraph.h"
#include "mlir-fuse/Transforms/Passes.h"

namespace mlir::fuse {

class Grouping {
public:
  using Id = MergeGraph::Node;

  struct Group {
    /// Primitives in the order of the block, or one op of another kind.
    SmallVector<Operation *> members;
    SmallVector<Value> outputs;
    bool fusable = false, reduces = false;
    /// Null until asked for.
    std::optional<Cost> cost;
    /// Changes whenever the members do, and so keys the cache of refusals.
    unsigned version = 0;
  };

  /// `ops` follow one another, have no side effect, and end before `end`. Each
  /// trace among them starts as one group, and each other primitive as its own.
  Grouping(ArrayRef<Operation *> ops, Block::iterator end, Extents &extents,
           const FusionVeto &veto);

  const MergeGraph &getGraph() const { return graph; }
  const Group &operator[](Id id) const { return groups[id]; }
  bool contains(Operation *op) const { return owners.contains(op); }
  Id groupOf(Operation *op) const { return owners.at(op); }
  /// One member of each fusable group, in an order in which they could run.
  /// Unlike its number, it still leads to the group after merges.
  SmallVector<Operation *> representatives() const;
  /// Their numbers, in the same order.
  SmallVector<Id> fusableGroups() const;
  const Cost &costOf(Id id);
  /// The value that holds the data of `value`, looking through views.
  Value sourceOf(Value value) const;

  /// Merges the two if that is legal and no slower, and says whether it did.
  bool merge(Id a, Id b);
  /// Why `merge` would not; empty if it would.
  std::string objection(Id a, Id b);
  /// Lets the groups that use `output` compute it for themselves, if that is
  /// faster than storing and loading it.
  bool recompute(Value output);
  /// The same, but they repeat only `slice`, the last members that lead to it.
  /// The traffic of `output` must be `leastShare` of the time at stake.
  bool recompute(Value output, ArrayRef<Operation *> slice, double leastShare);
  /// Moves `ops`, the first members of their group, into the group that feeds
  /// them, if that is legal and faster.
  bool moveToProducer(ArrayRef<Operation *> ops, Id producer);

  /// Whether a merge may compute a value more than once.
  void allowRepeats(bool allows);
  /// From here on, merges may make nests: more than one matrix product, or one
  /// with other reductions.
  void allowNests();
  /// Lets the group of a matrix product, and the reductions that follow it,
  /// compute masks of positions for themselves. Loops can then skip tiles.
  void recomputeMasksAround(Id product);
  /// Regroups the groups that pass the sums of the matrix product `sum` among
  /// them, so that each computes what it needs of those for itself. It takes at
  /// least `leastGroups` of them, and says whether that was faster.
  bool recomputeSums(Operation *sum, size_t leastGroups);

  /// Rewrites the ops into traces. A lone reduction stays bare unless
  /// `wrapReductions`.
  void apply(bool wrapReductions);

private:
  friend class SumsRegion;

  void dissolveTraces(SmallVector<Operation *> &ops,
                      DenseMap<Operation *, unsigned> &traceNumbers);
  void addNode(Operation *op, std::optional<Id> with);
  /// The groups whose results `op` uses, directly or through views.
  SmallVector<Id> producersOf(Operation *op) const;
  bool isFree(Operation *op) const { return freeOps.contains(op); }
  /// Visits the ops that use `value`, through views, until `visit` says true.
  bool anyUser(Value value, function_ref<bool(Operation *)> visit) const;
  bool isUsedOutside(Value value, ArrayRef<Id> inside) const;
  SmallVector<Value> outputsOf(Id id) const;
  size_t countInputs(Id a, Id b);
  SmallVector<Operation *> inOrder(ArrayRef<Operation *> a,
                                   ArrayRef<Operation *> b) const;
  bool vetoes(ArrayRef<Operation *> a, ArrayRef<Operation *> b) const;
  llvm::Expected<Cost> price(ArrayRef<Operation *> members,
                             ArrayRef<Value> outputs, bool mayNest = true);
  /// Makes one node of two, whose members become those of `merged`.
  Id join(Id a, Id b, Group merged);
  llvm::Expected<Group> tryMerged(Id a, Id b);
  SmallVector<Operation *> sliceOf(Value output,
                                   bool passesOutputs = false) const;
  /// The members of a group that `values` need.
  SmallVector<Operation *> membersBehind(ArrayRef<Value> values, Id id) const;
  void dropUnused(Id id, ArrayRef<Operation *> slice);
  void copyInto(Id consumer, ArrayRef<Operation *> slice);
  void eraseIfDead(Operation *op);
  void buildTrace(const Group &group);

  Block *block;
  Block::iterator end;
  Extents &extents;
  const FusionVeto &veto;
  MergeGraph graph;
  std::vector<Group> groups;
  DenseMap<Operation *, Id> owners;
  DenseMap<Operation *, unsigned> positions;
  /// Views, fills and iotas that are in no group: each trace gets copies.
  DenseSet<Operation *> freeOps;
  unsigned versions = 0;
  bool allowsNests = false, allowsRepeats = true;
  /// Why two versions did not merge, so that no offer is planned twice.
  DenseMap<std::pair<unsigned, unsigned>, std::string> refusals;
};

/// Puts the ops of `trace` in its place.
void dissolve(TraceOp trace, Extents &extents);

/// Splits each block below `root` at its side effects, and lets `decide` group
/// the primitives of each segment before it applies the grouping.
LogicalResult groupPrimitives(Operation *root, const FusionVeto &veto,
                              function_ref<void(Grouping &)> decide);

struct Explained {
  size_t traces = 0, boundaries = 0;
};

/// Emits a remark for each group, and for each boundary between two, through
/// `mlir::remark` and with `asDiagnostics` as a diagnostic too. Groups are
/// numbered from `counts` on, which it advances.
void explain(Grouping &grouping, Explained &counts, bool asDiagnostics);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_FUSION_GROUPING_H
