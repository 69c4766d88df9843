// --fuse-share-values: CSE. Equal primitives and sizes of a block become one.
//
// Upstream's CSE does not hash regions. It would compare all traces of one
// type, and all maps of one input, with each other.

#include "Conversion/Importer.h"
#include "mlir-fuse/Conversion/Passes.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_SHAREVALUESPASS
#include "mlir-fuse/Conversion/Passes.h.inc"

namespace {

struct SameWork : DenseMapInfo<Operation *> {
  static unsigned getHashValue(Operation *op) {
    auto hashOuter = [&](Value value) {
      return value.getParentRegion()->getParentOp() == op ? llvm::hash_code(0)
                                                          : hash_value(value);
    };
    llvm::hash_code hash = 0;
    op->walk([&](Operation *part) {
      hash = llvm::hash_combine(
          hash, OperationEquivalence::computeHash(
                    part, hashOuter, OperationEquivalence::ignoreHashValue,
                    OperationEquivalence::IgnoreLocations));
    });
    return hash;
  }

  static bool isEqual(Operation *lhs, Operation *rhs) {
    if (lhs == rhs || llvm::is_contained({lhs, rhs}, getEmptyKey()) ||
        llvm::is_contained({lhs, rhs}, getTombstoneKey()))
      return lhs == rhs;
    return OperationEquivalence::isEquivalentTo(
        lhs, rhs, OperationEquivalence::IgnoreLocations);
  }
};

struct ShareValuesPass final : impl::ShareValuesPassBase<ShareValuesPass> {
  void runOnOperation() override {
    DenseMap<Block *, DenseSet<Operation *, SameWork>> seen;
    bool shared = false;
    for (Operation *op : collectTensorLevelOps(getOperation())) {
      if (!isPrimitive(op) && !(isBodyOp(op) && isMemoryEffectFree(op)) &&
          !isa<arith::ConstantOp, tensor::DimOp, BroadcastSizeOp>(op))
        continue;
      if (auto [first, isNew] = seen[op->getBlock()].insert(op); !isNew) {
        op->replaceAllUsesWith(*first);
        shared = true;
      }
    }
    // With no change, the verifier need not run.
    if (!eraseDeadOps(getOperation()) && !shared)
      markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace mlir::fuse
