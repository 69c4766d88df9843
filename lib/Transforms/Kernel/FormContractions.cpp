// Makes a contraction of a sum of products that is worth tiling.

#include "Transforms/Kernel/CollapseAxes.h"
#include "Transforms/Kernel/Contractions.h"
#include "Transforms/KernelPasses.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_FORMCONTRACTIONSPASS
#include "Transforms/KernelPasses.h.inc"

using namespace matmul;

static void formContraction(IndexedKernel &kernel, StringRef forced,
                            bool explain) {
  std::optional<Product> product = findProduct(kernel);
  if (!product)
    return;
  if (std::optional<Objection> objection =
          findObjection(kernel, *product, forced)) {
    if (objection->shortfall && kernel.getShapeClass() != ShapeClass::General)
      kernel.assumeNonNegative(objection->shortfall);
    if (explain && kernel.getShapeClass() != ShapeClass::Probe)
      emitRemark(kernel.getLoc())
          << "matrix product not tiled: " << objection->reason;
    return;
  }
  mergeAxes(kernel, product->groups);
  for (StoreOp store : kernel.getBody().getOps<StoreOp>())
    store.setOver({M, N, Batch});
  IRRewriter rewriter(product->reduce);
  rewriter.replaceOpWithNewOp<ContractOp>(
      product->reduce, product->reduce.getType(0), product->operands[M],
      product->operands[N], /*init=*/Value(), /*intrinsic=*/nullptr);
  kernel.eraseDeadOps();
}

namespace {
struct FormContractionsPass final
    : impl::FormContractionsPassBase<FormContractionsPass> {
  using Base::Base;
  void runOnOperation() override {
    auto mayBeProduct = [](KernelOp kernel) {
      return !kernel.getCollapsed() &&
             llvm::hasSingleElement(kernel.getOps<ReduceOp>());
    };
    if (failed(forEachKernel(getOperation(), mayBeProduct,
                             [&](IndexedKernel &kernel, const Target &) {
                               formContraction(kernel, schedule, explain);
                               return success();
                             })))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
