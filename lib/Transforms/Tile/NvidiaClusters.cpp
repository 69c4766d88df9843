// What the workgroups of a cluster do together, as `nvvm` ops.

#include "Transforms/Tile/Collectives.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::fuse::kernel {

Number createNvvmClusterRank(ImplicitLocOpBuilder &b, Number like) {
  return {&b, convertScalarToDtype(b, b.getLoc(),
                                   NVVM::ClusterId::create(b, b.getI32Type()),
                                   like.value.getType(), true)};
}

/// Each workgroup arrives as it starts, so the wait is seldom one.
void createNvvmAwaitClusterStart(ImplicitLocOpBuilder &b) {
  Block *block = b.getBlock();
  if (!block->getOps<NVVM::ClusterWaitOp>().empty())
    return;
  NVVM::ClusterWaitOp::create(b, /*aligned=*/nullptr);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(block);
  NVVM::ClusterArriveOp::create(b, /*aligned=*/nullptr);
}

Value createNvvmPeerAddress(ImplicitLocOpBuilder &b, Value address,
                            Number rank) {
  return NVVM::MapaOp::create(
      b, b.getType<LLVM::LLVMPointerType>(clusterAddressSpace), address,
      convertScalarToDtype(b, b.getLoc(), rank.value, b.getI32Type(), true));
}

void createNvvmClusterBarrier(ImplicitLocOpBuilder &b) {
  NVVM::ClusterArriveOp::create(b, /*aligned=*/nullptr);
  NVVM::ClusterWaitOp::create(b, /*aligned=*/nullptr);
}

} // namespace mlir::fuse::kernel
