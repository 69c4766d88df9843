// MFMA on CDNA and WMMA on RDNA, as `amdgpu` ops.

#include "Dialect/Kernel/MatrixInstructions.h"
#include "Transforms/Tile/Collectives.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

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
      op.getIntrinsic() == Intrinsic::Wmma4) {
    sums = amdgpu::WMMAOp::create(b, side, side, side, rhs, lhs, sums);
    if (llvm::all_of(op->getUsers(), llvm::IsaPred<MmaOp>))
      return sums;
    // LLVM would sink it into the branch of a masked store, where some of the
    // lanes that it needs are off.
    return LLVM::InlineAsmOp::create(
               b, sums.getType(), sums, "", "=v,0", /*has_side_effects=*/true,
               /*is_align_stack=*/false, LLVM::tailcallkind::TailCallKind::None,
               nullptr, nullptr)
        .getRes();
  }
  int64_t lanes = getMfmaLanes(static_cast<int64_t>(op.getIntrinsic()),
                               op.getOperandType().getIntOrFloatBitWidth() / 8);
  for (int64_t first = 0; first < lanesOf(lhs); first += lanes) {
    auto part = [&](Value fragment) -> Value {
      if (lanesOf(fragment) == lanes)
        return fragment;
      return vector::ShuffleOp::create(
          b, fragment, fragment,
          llvm::to_vector(llvm::seq(first, first + lanes)));
    };
    Value left = part(lhs), right = part(rhs);
    sums = amdgpu::MFMAOp::create(b, side, side, threadsAlongK * lanes,
                                  /*blocks=*/1, right, left, sums);
  }
  return sums;
}

void createAmdgpuSchedulingBarrier(ImplicitLocOpBuilder &b) {
  amdgpu::SchedBarrierOp::create(b,
                                 b.getAttr<amdgpu::sched_barrier_opt_enumAttr>(
                                     amdgpu::sched_barrier_opt_enum::none));
}

} // namespace mlir::fuse::kernel
