// Keeps the sums of a matrix product out of memory.
//
// Merging two groups at a time does not get there: a product and its softmax
// are no better together until the product that takes their result has joined
// them, and a gradient needs the same sums along both of their axes. So the
// whole region of groups that pass such large values is priced at once, with
// each group computing them for itself:
//
//   s = q @ k          m, l = reductions of (q @ k)      m, l and o, from one
//   p = softmax(s) =>  o = f(q @ k, m, l) @ v        =>  copy of q @ k
//   o = p @ v

#include "Analysis/Products.h"
#include "Transforms/Fusion/Grouping.h"

namespace mlir::fuse {

class SumsRegion {
public:
  SumsRegion(Grouping &grouping, Operation *sum)
      : grouping(grouping), extents(grouping.extents),
        count(extents.countOf(sum->getResult(0))) {
    region.insert(grouping.groupOf(sum));
    int64_t inFactors = 0;
    for (Value factor : matmul::findSummedProduct(sum)->getOperands())
      inFactors += extents.estimate(extents.countOf(grouping.sourceOf(factor)));
    outgrowsFactors = extents.estimate(count) >= inFactors;
  }

  bool run(size_t leastGroups);

private:
  using Id = Grouping::Id;
  using Operations = SmallVector<Operation *>;

  /// Groups that would become one kernel.
  struct Cluster {
    SmallVector<Id> groups;
    /// Its own ops, and with them the shared ones that they need.
    Operations members;
    std::optional<Cost> cost;
  };

  bool isLarge(Value value) { return extents.countOf(value) == count; }
  Operation *sourceOf(Value value) const {
    return grouping.sourceOf(value).getDefiningOp();
  }
  bool isInside(Operation *op) const {
    return grouping.contains(op) && region.contains(grouping.groupOf(op));
  }
  bool takesAsFactor(Id id, Value value);
  bool grow();
  void findShared();
  Cluster makeCluster(ArrayRef<Id> groups);
  void price(Cluster &cluster);
  void formClusters();
  bool isFaster();
  void commit();

  Grouping &grouping;
  Extents &extents;
  /// The elements of a large value.
  Index count;
  bool outgrowsFactors;
  llvm::SmallSetVector<Id, 8> region;
  /// All members, in the order of the block.
  Operations ops;
  /// The ops that each cluster repeats for itself.
  DenseSet<Operation *> shared;
  std::vector<Cluster> clusters;
};

/// Whether `value` leads to a factor of a matrix product of the group.
bool SumsRegion::takesAsFactor(Id id, Value value) {
  DenseSet<Operation *> reached = {value.getDefiningOp()};
  for (Operation *op : grouping[id].members) {
    if (llvm::none_of(op->getOperands(), [&](Value operand) {
          return reached.contains(sourceOf(operand));
        }))
      continue;
    if (matmul::findSummedProduct(op))
      return true;
    reached.insert(op);
  }
  return false;
}

/// Follows large values to their users, and from those back to other makers. A
/// product that takes one as a factor ends the region.
bool SumsRegion::grow() {
  constexpr size_t maxGroups = 12;
  DenseSet<Id> ends;
  for (size_t i = 0; i < region.size() && region.size() <= maxGroups; ++i) {
    Id id = region[i];
    if (ends.contains(id))
      continue;
    for (Value output : grouping[id].outputs)
      if (isLarge(output))
        grouping.anyUser(output, [&](Operation *user) {
          if (!grouping.contains(user))
            return false;
          Id other = grouping.groupOf(user);
          if (grouping[other].fusable && region.insert(other) &&
              takesAsFactor(other, output))
            ends.insert(other);
          return region.size() > maxGroups;
        });
    for (Value input : grouping.costOf(id).reads.keys()) {
      Operation *maker = input.getDefiningOp();
      if (grouping.contains(maker) && isLarge(input) &&
          !takesAsFactor(id, input) &&
          llvm::any_of(grouping[grouping.groupOf(maker)].members,
                       matmul::findSummedProduct))
        region.insert(grouping.groupOf(maker));
    }
  }
  if (region.size() > maxGroups)
    return false;
  for (Id id : region)
    ops = grouping.inOrder(ops, grouping[id].members);
  return !grouping.vetoes(ops, ops);
}

/// Shared are the large values, and what only they need on the way from memory.
/// One that is used outside the region has to be stored, and is not.
void SumsRegion::findShared() {
  DenseSet<Operation *> late, ended;
  for (Operation *op : ops) {
    auto needs = [&](const DenseSet<Operation *> &set) {
      return llvm::any_of(op->getOperands(), [&](Value operand) {
        return set.contains(sourceOf(operand));
      });
    };
    bool isSum = matmul::findSummedProduct(op);
    if (needs(ended) || (isSum && needs(late)))
      ended.insert(op);
    if (isSum || needs(late))
      late.insert(op);
  }
  for (Operation *op : llvm::reverse(ops)) {
    bool isCopied = isLarge(op->getResult(0)) && !ended.contains(op);
    if (!isCopied && (late.contains(op) || isa<ReduceOp>(op)))
      continue;
    if (llvm::none_of(op->getResults(), [&](Value result) {
          return grouping.anyUser(result, [&](Operation *user) {
            return isCopied ? !isInside(user) : !shared.contains(user);
          });
        }))
      shared.insert(op);
  }
}

SumsRegion::Cluster SumsRegion::makeCluster(ArrayRef<Id> groups) {
  Cluster cluster{SmallVector<Id>(groups)};
  DenseSet<Operation *> needed;
  for (Operation *op : llvm::reverse(ops)) {
    if (shared.contains(op) ? !needed.contains(op)
                            : !llvm::is_contained(groups, grouping.groupOf(op)))
      continue;
    cluster.members.push_back(op);
    for (Value operand : op->getOperands())
      needed.insert(sourceOf(operand));
  }
  std::ranges::reverse(cluster.members);
  return cluster;
}

/// A result is stored if an op outside needs it, or a copy in another cluster.
void SumsRegion::price(Cluster &cluster) {
  auto isElsewhere = [&](Operation *user) {
    return !llvm::is_contained(cluster.members, user) ||
           llvm::any_of(clusters, [&](const Cluster &other) {
             return !llvm::is_contained(cluster.groups, other.groups.front()) &&
                    llvm::is_contained(other.members, user);
           });
  };
  SmallVector<Value> outputs;
  for (Operation *op : cluster.members)
    for (Value result : op->getResults())
      if (!shared.contains(op) && grouping.anyUser(result, isElsewhere))
        outputs.push_back(result);
  if (!outputs.empty())
    cluster.cost =
        llvm::expectedToOptional(grouping.price(cluster.members, outputs));
}

/// Each group starts as a cluster, and joins the first with which it is faster.
void SumsRegion::formClusters() {
  SmallVector<Id> order(region.getArrayRef());
  llvm::sort(order, [&](Id a, Id b) {
    return grouping.graph.rankOf(a) < grouping.graph.rankOf(b);
  });
  for (Id id : order)
    if (Cluster own = makeCluster(id); !own.members.empty())
      clusters.push_back(std::move(own));
  for (Cluster &cluster : clusters)
    price(cluster);

  for (size_t later = 1; later < clusters.size(); ++later)
    for (size_t earlier : llvm::reverse(llvm::seq(later))) {
      Cluster &first = clusters[earlier], &second = clusters[later];
      SmallVector<Id> groups = first.groups;
      groups.push_back(second.groups.front());
      // A cluster that cannot run alone must be sure to be joined.
      bool canPart = first.cost && second.cost;
      if ((!canPart && clusters.size() + groups.size() > 4) ||
          grouping.graph.obstacle(first.groups.back(), groups.back()))
        continue;
      Cluster merged = makeCluster(groups);
      price(merged);
      if (!merged.cost ||
          (canPart && merged.cost->portableNanoseconds() >
                          first.cost->portableNanoseconds() +
                              second.cost->portableNanoseconds()))
        continue;
      first = std::move(merged);
      clusters.erase(clusters.begin() + later--);
      break;
    }
}

/// Memory that grows with the square of the factors is what runs out first, so
/// being rid of all of it may take up to twice the time.
bool SumsRegion::isFaster() {
  double portable = 0, onGpu = 0, bytesBefore = 0, bytesAfter = 0;
  for (Id id : region) {
    const Cost &cost = grouping.costOf(id);
    portable += cost.portableNanoseconds();
    onGpu += cost.nanoseconds();
    bytesBefore += cost.bytesWritten;
  }
  for (const Cluster &cluster : clusters) {
    if (!cluster.cost)
      return false;
    bytesAfter += cluster.cost->bytesWritten;
  }
  if (outgrowsFactors && clusters.size() > 1 && bytesAfter < bytesBefore / 2) {
    portable *= 2;
    onGpu *= 2;
  }
  for (const Cluster &cluster : clusters) {
    portable -= cluster.cost->portableNanoseconds();
    onGpu -= cluster.cost->nanoseconds();
  }
  return portable >= 0 && onGpu >= 0 && bytesAfter < bytesBefore;
}

void SumsRegion::commit() {
  // What has been joined may stand between two others, which then stay apart.
  for (const Cluster &cluster : clusters) {
    Id id = cluster.groups.front();
    for (Id other : llvm::drop_begin(cluster.groups))
      if (!grouping.graph.obstacle(id, other))
        id = grouping.join(
            id, other,
            {grouping.inOrder(grouping[id].members, grouping[other].members),
             {},
             /*fusable=*/true,
             /*reduces=*/true});
  }
  SmallVector<Operations> copied;
  for (Id id : region)
    copied.push_back(
        llvm::filter_to_vector(makeCluster(id).members, [&](Operation *op) {
          return shared.contains(op);
        }));
  for (auto [id, slice] : llvm::zip(region, copied)) {
    llvm::erase_if(grouping.groups[id].members,
                   [&](Operation *op) { return shared.contains(op); });
    grouping.copyInto(id, slice);
  }
  for (Operation *op : llvm::reverse(ops))
    if (shared.contains(op))
      grouping.eraseIfDead(op);
  // A group that is now empty stays in the graph, for the order it implies.
  for (Id id : region) {
    Grouping::Group &group = grouping.groups[id];
    group.outputs = grouping.outputsOf(id);
    group.fusable = !group.members.empty();
    group.reduces = llvm::any_of(group.members, llvm::IsaPred<ReduceOp>);
    group.cost.reset();
  }
}

bool SumsRegion::run(size_t leastGroups) {
  if (!grow() || region.size() < leastGroups)
    return false;
  findShared();
  formClusters();
  if (!isFaster())
    return false;
  commit();
  return true;
}

bool Grouping::recomputeSums(Operation *sum, size_t leastGroups) {
  return SumsRegion(*this, sum).run(leastGroups);
}

} // namespace mlir::fuse
