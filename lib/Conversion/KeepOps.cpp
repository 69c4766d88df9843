// Makes the ops that a host's callback picks opaque for a while.

#include "Conversion/HostAttributes.h"
#include "Conversion/Importer.h"
#include "mlir/Pass/Pass.h"

namespace mlir::fuse {
namespace {

struct KeepOpsPass final : PassWrapper<KeepOpsPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(KeepOpsPass)

  explicit KeepOpsPass(std::function<bool(Operation *)> keep)
      : keep(std::move(keep)) {}

  StringRef getArgument() const override { return "fuse-keep-ops"; }

  void runOnOperation() override {
    getOperation()->walk([&](Operation *op) { op->removeAttr(keptAttrName); });
    if (!keep)
      return;
    for (Operation *op : collectTensorLevelOps(getOperation()))
      if (keep(op))
        op->setAttr(keptAttrName, UnitAttr::get(&getContext()));
  }

  std::function<bool(Operation *)> keep;
};

} // namespace

std::unique_ptr<Pass> createKeepOpsPass(std::function<bool(Operation *)> keep) {
  return std::make_unique<KeepOpsPass>(std::move(keep));
}

} // namespace mlir::fuse
