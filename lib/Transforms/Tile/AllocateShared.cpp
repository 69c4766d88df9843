// Gives each buffer its place in the workgroup's memory.

#include "Dialect/Kernel/TileOps.h"
#include "Target/MatrixFeatures.h"
#include "Transforms/Kernel/IndexedKernel.h"
#include "Transforms/KernelPasses.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_ALLOCATESHAREDPASS
#include "Transforms/KernelPasses.h.inc"

namespace {

/// Takes the ops in order, and puts each buffer above those that are live.
class Allocator {
public:
  void allocate(Block &block);

  int64_t peak = 0, alignment = pieceBytes;

private:
  /// The byte after each buffer that is live.
  DenseMap<Value, int64_t> ends;
};

void Allocator::allocate(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (auto alloc = dyn_cast<AllocOp>(op)) {
      int64_t top =
          ends.empty() ? 0 : *llvm::max_element(llvm::make_second_range(ends));
      auto offset =
          static_cast<int64_t>(llvm::alignTo(top, alloc.getAlignment()));
      alloc.setOffset(offset);
      ends[alloc] = offset + alloc.getType().getStageBytes() *
                                 alloc.getType().getStages();
      peak = std::max(peak, ends[alloc]);
      alignment = std::max<int64_t>(alignment, alloc.getAlignment());
    } else if (auto dealloc = dyn_cast<DeallocOp>(op)) {
      for (Value buffer : dealloc.getBuffers())
        ends.erase(buffer);
      IRRewriter(dealloc).replaceOpWithNewOp<gpu::BarrierOp>(dealloc);
    } else if (op.getNumRegions()) {
      // A workgroup takes one branch or the other, so their buffers overlap.
      DenseMap<Value, int64_t> before = ends, after = ends;
      for (Region &region : op.getRegions())
        for (Block &inner : region) {
          ends = before;
          allocate(inner);
          after.insert_range(ends);
        }
      ends = after;
    }
  }
}

} // namespace

static LogicalResult allocateShared(KernelOp kernel, const Target &target) {
  if (kernel.getSharedBytes())
    return success();
  Allocator allocator;
  allocator.allocate(*kernel.getBody());
  int64_t limit =
      std::max(target.workgroupBytes, getMatrixFeatures(target).workgroupBytes);
  if (allocator.peak > limit)
    return kernel.emitOpError() << "needs " << allocator.peak
                                << " bytes of workgroup memory, of " << limit;
  // The memory starts at a piece, so more alignment takes room to round up.
  kernel.setSharedBytes(allocator.peak + (allocator.alignment > pieceBytes
                                              ? allocator.alignment
                                              : 0));
  return success();
}

namespace {
struct AllocateSharedPass final
    : impl::AllocateSharedPassBase<AllocateSharedPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(forEachKernelAt(getOperation(), Level::Threads, allocateShared)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
