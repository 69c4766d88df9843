// The fusion passes: the order in which groups are offered for merging.

#include "Analysis/Products.h"
#include "Dialect/Fuse/Attributes.h"
#include "Transforms/Fusion/Grouping.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_ELEMENTWISEPASS
#define GEN_PASS_DEF_ISOLATEPASS
#define GEN_PASS_DEF_REDUCEONREADPASS
#include "mlir-fuse/Transforms/Passes.h.inc"

namespace {

using Id = Grouping::Id;

/// Offers the group of `op` to its neighbours, again after each merge. The
/// nearest comes first, since a path to a farther one may lead through it.
bool mergeWithNeighbours(Grouping &grouping, Operation *op, bool consumers,
                         bool reductions) {
  constexpr size_t maxOffers = 64;
  bool changed = false;
  for (bool merged = true; merged; changed |= merged) {
    Id id = grouping.groupOf(op);
    SmallVector<Id> neighbours = consumers
                                     ? grouping.getGraph().successors(id)
                                     : grouping.getGraph().predecessors(id);
    merged =
        llvm::any_of(ArrayRef(neighbours).take_front(maxOffers), [&](Id other) {
          return (reductions ||
                  (!grouping[id].reduces && !grouping[other].reduces)) &&
                 grouping.merge(id, other);
        });
  }
  return changed;
}

/// A merge plans its whole group again, so a long chain of maps is first cut
/// into short runs, and a large group then grows by a run at a time.
void mergeShortRuns(Grouping &grouping) {
  constexpr size_t maxRun = 12;
  for (Operation *op : grouping.representatives()) {
    if (!isa<MapOp>(op) || !op->hasOneUse())
      continue;
    Operation *user = *op->user_begin();
    if (!isa<MapOp>(user) || !grouping.contains(user))
      continue;
    Id first = grouping.groupOf(op), second = grouping.groupOf(user);
    if (!grouping[first].reduces && !grouping[second].reduces &&
        grouping[first].members.size() + grouping[second].members.size() <=
            maxRun)
      grouping.merge(first, second);
  }
}

/// A matrix product has its true cost only together with its sum. Apart, as if
/// unfused, it would store every term.
void mergeProducts(Grouping &grouping) {
  for (Operation *op : grouping.representatives())
    if (Operation *product = matmul::findSummedProduct(op);
        product && grouping.contains(product))
      grouping.merge(grouping.groupOf(product), grouping.groupOf(op));
}

/// Last ops first: by the time that a value is offered, its users are together
/// if they can be, and it need not be stored.
void mergeElementwise(Grouping &grouping) {
  mergeProducts(grouping);
  mergeShortRuns(grouping);
  SmallVector<Operation *> ops = grouping.representatives();
  for (Operation *op : llvm::reverse(ops))
    mergeWithNeighbours(grouping, op, /*consumers=*/true, /*reductions=*/false);
}

bool mergeReductions(Grouping &grouping) {
  bool changed = false;
  for (Operation *op : grouping.representatives())
    changed |= mergeWithNeighbours(grouping, op, /*consumers=*/false,
                                   /*reductions=*/true);
  return changed;
}

/// Merges groups that do not need each other: large ones that share much of
/// what they read, and any that are too small to be worth a launch.
bool mergeSiblings(Grouping &grouping, function_ref<bool(Id)> isEligible) {
  constexpr size_t maxOffers = 4;
  // Merging keeps results alive for longer, which must buy something.
  constexpr double leastShare = 1.0 / 8;
  DenseMap<Value, SmallVector<Operation *>> readers;
  bool changed = false;
  for (Operation *op : grouping.representatives()) {
    if (!isEligible(grouping.groupOf(op)))
      continue;
    Cost cost = grouping.costOf(grouping.groupOf(op));
    SmallVector<Value> shared;
    for (auto [tensor, bytes] : cost.reads)
      if (bytes >= leastShare * cost.bytesRead || cost.isLaunchBound())
        shared.push_back(tensor);
    if (cost.isLaunchBound())
      shared.push_back(Value());
    for (Value tensor : shared) {
      SmallVector<Operation *> &others = readers[tensor];
      for (Operation *other :
           llvm::reverse(ArrayRef(others).take_back(maxOffers)))
        changed |=
            grouping.merge(grouping.groupOf(other), grouping.groupOf(op));
      if (others.empty() ||
          grouping.groupOf(others.back()) != grouping.groupOf(op))
        others.push_back(op);
    }
  }
  return changed;
}

void recomputeCheapValues(Grouping &grouping) {
  SmallVector<Id> ids =
      llvm::map_to_vector(grouping.representatives(),
                          [&](Operation *op) { return grouping.groupOf(op); });
  // Each offer plans the group and its consumers again.
  constexpr size_t maxOffers = 8;
  auto lastOutputs = [&](Id id) {
    return SmallVector<Value>(
        llvm::reverse(ArrayRef(grouping[id].outputs).take_back(maxOffers)));
  };
  for (Id id : llvm::reverse(ids))
    while (llvm::any_of(lastOutputs(id), [&](Value output) {
      return grouping.recompute(output);
    }))
      ;
}

/// Runs a grouping policy with the options that both fusion passes have.
template <template <typename> class Base, typename Derived>
struct FusionPass : Base<Derived> {
  FusionPass() = default;
  template <typename Options>
  explicit FusionPass(Options options, FusionVeto veto = {})
      : Base<Derived>(options), veto(std::move(veto)) {}

  void runOnOperation() override {
    size_t traces = 0;
    if (failed(groupPrimitives(this->getOperation(), veto,
                               [&](Grouping &grouping) {
                                 Derived::decide(grouping);
                                 if (this->explain)
                                   fuse::explain(grouping, traces);
                                 grouping.apply(Derived::wrapsReductions);
                               })))
      this->signalPassFailure();
  }

  FusionVeto veto;
};

struct ElementwisePass final
    : FusionPass<impl::ElementwisePassBase, ElementwisePass> {
  using FusionPass::FusionPass;
  static constexpr bool wrapsReductions = false;

  static void decide(Grouping &grouping) {
    mergeElementwise(grouping);
    // What borders on a reduction is better off with that.
    auto reduces = [&](Id id) { return grouping[id].reduces; };
    mergeSiblings(grouping, [&](Id id) {
      const MergeGraph &graph = grouping.getGraph();
      return !reduces(id) && llvm::none_of(graph.successors(id), reduces) &&
             llvm::none_of(graph.predecessors(id), reduces);
    });
  }
};

struct ReduceOnReadPass final
    : FusionPass<impl::ReduceOnReadPassBase, ReduceOnReadPass> {
  using FusionPass::FusionPass;
  static constexpr bool wrapsReductions = true;

  static void decide(Grouping &grouping) {
    mergeElementwise(grouping);
    // A merge can remove what stood between two other groups.
    constexpr int maxRounds = 3;
    for (int round = 0; round < maxRounds && mergeReductions(grouping); ++round)
      ;
    recomputeCheapValues(grouping);
    mergeSiblings(grouping, [](Id) { return true; });
    mergeReductions(grouping);
  }
};

struct IsolatePass final : impl::IsolatePassBase<IsolatePass> {
  void runOnOperation() override {
    getOperation()->walk([&](FunctionOpInterface function) {
      function->setAttr(isolatedAttrName, UnitAttr::get(&getContext()));
    });
    if (failed(groupPrimitives(getOperation(), {}, [](Grouping &grouping) {
          mergeProducts(grouping);
          grouping.apply(/*wrapReductions=*/true);
        })))
      signalPassFailure();
  }
};

} // namespace

std::unique_ptr<Pass> createElementwisePass(ElementwisePassOptions options,
                                            FusionVeto veto) {
  return std::make_unique<ElementwisePass>(options, std::move(veto));
}

std::unique_ptr<Pass> createReduceOnReadPass(ReduceOnReadPassOptions options,
                                             FusionVeto veto) {
  return std::make_unique<ReduceOnReadPass>(options, std::move(veto));
}

} // namespace mlir::fuse
