// Writes down the schedule that the heuristics pick for each kernel's profile.

#include "Transforms/KernelPasses.h"
#include "Transforms/Schedule/Profile.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_CHOOSESCHEDULEPASS
#include "Transforms/KernelPasses.h.inc"

static LogicalResult choose(IndexedKernel &kernel, const Target &target,
                            StringRef forced) {
  bool isTiled = findContraction(kernel.getOp()) != nullptr;
  llvm::Expected<Schedule> chosen =
      isTiled
          ? matmul::chooseTiling(profileOfContraction(kernel), target, forced)
          : chooseSchedule(profileOf(kernel, target), target, forced);
  if (!chosen)
    return emitError(kernel.getLoc(), llvm::toString(chosen.takeError()));
  if (!isTiled)
    chosen->tiling = {};
  if (kernel->getWideIndices())
    chosen->indexBits = 64;
  kernel.setSchedule(*chosen);
  if (chosen->peel)
    kernel->setRowStartAttr(
        AffineMapAttr::get(kernel.toMap(findRowStart(kernel))));
  // The heuristics answer for speed, and the verifier for correctness.
  return verifySchedule(kernel.getOp(), kernel.getVariation());
}

namespace {
struct ChooseSchedulePass final
    : impl::ChooseSchedulePassBase<ChooseSchedulePass> {
  using Base::Base;
  void runOnOperation() override {
    if (llvm::Error error = Schedule().update(schedule)) {
      emitError(getOperation().getLoc(), llvm::toString(std::move(error)));
      return signalPassFailure();
    }
    auto isReady = [](KernelOp kernel) {
      return kernel.getRanges() && !kernel.getSchedule();
    };
    auto chooseFor = [&](IndexedKernel &kernel, const Target &target) {
      return choose(kernel, target,
                    kernel->getAuxiliary() ? StringRef() : StringRef(schedule));
    };
    if (failed(forEachKernel(getOperation(), isReady, chooseFor)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
