// --fuse-narrow-boundaries: moves the cut between two traces to the narrowest
// value on the chain of maps that crosses it.

#include "Transforms/Fusion/FusionPass.h"
#include "mlir/IR/Remarks.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_NARROWBOUNDARIESPASS
#include "mlir-fuse/Transforms/Passes.h.inc"

/// The map of the same group whose result is all that `map` needs from there.
static Operation *previousMap(const Grouping &grouping, Operation *map) {
  Operation *found = nullptr;
  for (Value input : map->getOperands()) {
    Operation *source = grouping.sourceOf(input).getDefiningOp();
    if (!grouping.contains(source) ||
        grouping.groupOf(source) != grouping.groupOf(map))
      continue;
    if ((found && found != source) || source != input.getDefiningOp())
      return nullptr;
    found = source;
  }
  return found && found->getNumResults() == 1 ? found : nullptr;
}

/// The map that is the one user of `value` outside the group `except`.
static Operation *nextMap(const Grouping &grouping, Value value,
                          std::optional<Grouping::Id> except = {}) {
  Operation *found = nullptr;
  for (Operation *user : value.getUsers()) {
    if (grouping.contains(user) && grouping.groupOf(user) == except)
      continue;
    if (found && found != user)
      return nullptr;
    found = user;
  }
  return isa_and_present<MapOp>(found) && found->getNumResults() == 1 &&
                 grouping.contains(found)
             ? found
             : nullptr;
}

static int64_t widthOf(Operation *op) {
  return bytesOf(op->getResult(0).getType());
}

/// The producer stores an earlier value, and leaves the rest to the consumers.
static bool cutEarlier(Grouping &grouping, Value output) {
  SmallVector<Operation *> chain, moved;
  int64_t narrowest = bytesOf(output.getType());
  for (Operation *op = output.getDefiningOp(); isa_and_present<MapOp>(op);) {
    chain.insert(chain.begin(), op);
    op = previousMap(grouping, op);
    if (op && widthOf(op) < narrowest) {
      narrowest = widthOf(op);
      moved = chain;
    }
  }
  return !moved.empty() && grouping.recompute(output, moved, /*leastShare=*/0);
}

/// The producer takes over the first maps of the consumer.
static bool cutLater(Grouping &grouping, Value output) {
  SmallVector<Operation *> chain, moved;
  int64_t narrowest = bytesOf(output.getType());
  Grouping::Id producer = grouping.groupOf(output.getDefiningOp());
  for (Operation *op = nextMap(grouping, output, producer); op;
       op = nextMap(grouping, op->getResult(0))) {
    if (!chain.empty() && grouping.groupOf(op) != grouping.groupOf(chain[0]))
      break;
    chain.push_back(op);
    if (widthOf(op) < narrowest) {
      narrowest = widthOf(op);
      moved = chain;
    }
  }
  return !moved.empty() && grouping.moveToProducer(moved, producer);
}

/// Whether any map below `root` gives elements of another size than it takes.
static bool changesWidth(Operation *root) {
  return root
      ->walk([](MapOp map) {
        bool keeps = llvm::all_of(map.getOperandTypes(), [&](Type type) {
          return bytesOf(type) == widthOf(map);
        });
        return keeps ? WalkResult::advance() : WalkResult::interrupt();
      })
      .wasInterrupted();
}

namespace {
struct NarrowBoundariesPass final
    : FusionPass<impl::NarrowBoundariesPassBase, NarrowBoundariesPass> {
  using FusionPass::FusionPass;
  static constexpr bool wrapsReductions = true;

  static void decide(Grouping &grouping) {
    for (Grouping::Id id : grouping.fusableGroups())
      for (Value output : SmallVector<Value>(grouping[id].outputs))
        if (llvm::is_contained(grouping[id].outputs, output) &&
            !cutEarlier(grouping, output))
          cutLater(grouping, output);
  }

  void runOnOperation() override {
    // This pass is the last, so it reports. Only a remark can tell whether the
    // context's filters let its kind through.
    Location loc = getOperation()->getLoc();
    auto total = remark::RemarkOpts::name("Total").category("fuse");
    auto passed = remark::passed(loc, total),
         missed = remark::missed(loc, total);
    if (!passed && !missed && !explain && !changesWidth(getOperation()))
      return markAllAnalysesPreserved();
    Explained counts = regroup(/*reports=*/passed || missed);
    passed << remark::metric("traces", counts.traces);
    missed << remark::metric("boundaries", counts.boundaries);
  }
};
} // namespace

std::unique_ptr<Pass>
createNarrowBoundariesPass(NarrowBoundariesPassOptions options,
                           FusionVeto veto) {
  return std::make_unique<NarrowBoundariesPass>(options, std::move(veto));
}

} // namespace mlir::fuse
