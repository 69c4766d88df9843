// Puts the tile of a loop-free kernel into a grid of workgroups and their
// loops.

#include "Transforms/KernelPasses.h"
#include "Transforms/Tile/TileEmitter.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_TILELOOPSPASS
#include "Transforms/KernelPasses.h.inc"

static LogicalResult buildLoops(IndexedKernel &kernel, const Target &target) {
  LoopBuilder loops(kernel, target);
  return findContraction(kernel.getOp()) ? buildContractionLoops(loops)
                                         : buildRowLoops(loops);
}

namespace {
struct TileLoopsPass final : impl::TileLoopsPassBase<TileLoopsPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(forEachKernel(
            getOperation(),
            [](KernelOp kernel) { return kernel.getLevel() == Level::Tiles; },
            buildLoops)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
