// Divides a row by a value that comes from its sum with one reciprocal.

#include "Transforms/Kernel/IndexedKernel.h"
#include "Transforms/Kernel/Reductions.h"
#include "Transforms/KernelPasses.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_HOISTRECIPROCALSPASS
#include "Transforms/KernelPasses.h.inc"

static LogicalResult hoistReciprocals(IndexedKernel &kernel, const Target &) {
  DenseSet<Operation *> fromSums =
      downstreamOf(kernel.getBody(), isPlainReduction<arith::AddFOp>);
  Variation variation = kernel.getVariation();
  for (auto division :
       llvm::make_early_inc_range(kernel.getBody().getOps<arith::DivFOp>())) {
    Value divisor = division.getRhs();
    if (!divisor.getType().isF32() ||
        !fromSums.contains(divisor.getDefiningOp()) ||
        variation.lookup(divisor.getDefiningOp()) == variation.lookup(division))
      continue;
    // Scale a divisor whose reciprocal would overflow or be subnormal.
    ImplicitLocOpBuilder b(division.getLoc(), division);
    Value magnitude = math::AbsFOp::create(b, divisor);
    Value one = floatLike(b, divisor, 1), scale = one;
    for (auto [predicate, limit, factor] :
         {std::tuple(arith::CmpFPredicate::OLT, 0x1p-126, 0x1p32),
          std::tuple(arith::CmpFPredicate::OGT, 0x1p126, 0x1p-2)}) {
      Value beyond = arith::CmpFOp::create(b, predicate, magnitude,
                                           floatLike(b, divisor, limit));
      scale = arith::SelectOp::create(b, beyond, floatLike(b, divisor, factor),
                                      scale);
    }
    Value reciprocal =
        arith::DivFOp::create(b, one, arith::MulFOp::create(b, divisor, scale));
    Value scaled = arith::MulFOp::create(b, division.getLhs(), scale);
    division.replaceAllUsesWith(
        arith::MulFOp::create(b, scaled, reciprocal).getResult());
    division.erase();
  }
  return success();
}

namespace {
struct HoistReciprocalsPass final
    : impl::HoistReciprocalsPassBase<HoistReciprocalsPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(forEachKernel(
            getOperation(),
            [](KernelOp kernel) {
              return !kernel.getCollapsed() &&
                     !kernel.getOps<ReduceOp>().empty();
            },
            hoistReciprocals)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
