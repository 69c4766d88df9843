// MFMA on CDNA and WMMA on RDNA, as `amdgpu` ops.

#include "Transforms/Tile/Collectives.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"

namespace mlir::fuse::kernel {

void insertAmdgpuDialect(DialectRegistry &registry) {
  registry.insert<amdgpu::AMDGPUDialect>();
}

/// The operands go the other way round, which transposes the result into the
/// accumulator's layout.
Value createAmdgpuMma(ImplicitLocOpBuilder &b, MmaOp op) {
  constexpr uint32_t side = 16, threadsAlongK = 4;
  Value lhs = op.getLhs().front(), rhs = op.getRhs().front(),
        sums = op.getInits().front();
  if (op.getIntrinsic() == Intrinsic::Wmma3 ||
      op.getIntrinsic() == Intrinsic::Wmma4)
    return amdgpu::WMMAOp::create(b, side, side, side, rhs, lhs, sums);
  return amdgpu::MFMAOp::create(b, side, side, threadsAlongK * lanesOf(lhs),
                                /*blocks=*/1, rhs, lhs, sums);
}

} // namespace mlir::fuse::kernel
