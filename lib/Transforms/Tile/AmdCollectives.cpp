// MFMA on CDNA, WMMA on RDNA and direct loads, as `amdgpu` and `rocdl` ops.

#include "Dialect/Kernel/MatrixInstructions.h"
#include "Transforms/Tile/Collectives.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

namespace mlir::fuse::kernel {

void insertAmdgpuDialect(DialectRegistry &registry) {
  registry.insert<amdgpu::AMDGPUDialect, ROCDL::ROCDLDialect>();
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
  Type element = op.getOperandType();
  int64_t lanes = getMfmaLanes(static_cast<int64_t>(op.getIntrinsic()),
                               element.getIntOrFloatBitWidth() / 8);
  // No instruction takes more than eight 8-bit floats without a scale.
  if (isa<FloatType>(element))
    lanes = std::min<int64_t>(lanes, 8);
  int64_t each = lanesOf(lhs), count = each * std::ssize(op.getLhs());
  for (int64_t first = 0; first < count; first += lanes) {
    auto part = [&](ValueRange fragments) -> Value {
      if (each == lanes)
        return fragments[first / each];
      return fromLanes(b, lanes, [&](int64_t lane) {
        return laneOf(b, fragments[(first + lane) / each],
                      (first + lane) % each);
      });
    };
    Value left = part(op.getLhs()), right = part(op.getRhs());
    sums = amdgpu::MFMAOp::create(b, side, side, threadsAlongK * lanes,
                                  /*blocks=*/1, right, left, sums);
  }
  return sums;
}

/// The instruction takes the destination of the wave's first thread, and has no
/// way to write zeros.
void createAmdgpuCopy(ImplicitLocOpBuilder &b, CopyOp op, int64_t wave) {
  constexpr unsigned globalAddressSpace = 1;
  Value destination = op.getDestination();
  Number id{&b, arith::IndexCastOp::create(
                    b, b.getI32Type(),
                    gpu::ThreadIdOp::create(b, gpu::Dimension::x))};
  Value first =
      LLVM::GEPOp::create(b, destination.getType(), b.getI8Type(), destination,
                          (id % wave * -pieceBytes).value);
  auto load = [&] {
    Value source = LLVM::AddrSpaceCastOp::create(
        b, b.getType<LLVM::LLVMPointerType>(globalAddressSpace),
        op.getSource());
    ROCDL::GlobalLoadLDSOp::create(b, source, first, pieceBytes, /*offset=*/0,
                                   /*aux=*/0, nullptr, nullptr, nullptr);
  };
  if (!op.getMask())
    return load();
  emitIf(b, op.getMask(), load);
  Value isMasked = arith::XOrIOp::create(b, op.getMask(),
                                         arith::ConstantIntOp::create(b, 1, 1));
  emitIf(b, isMasked, [&] {
    auto words = VectorType::get(pieceBytes / 4, b.getI32Type());
    emitStore(b, arith::ConstantOp::create(b, b.getZeroAttr(words)),
              destination, pieceBytes);
  });
}

Value createAmdgpuBallot(ImplicitLocOpBuilder &b, BallotOp op) {
  return ROCDL::BallotOp::create(b, op.getType(), op.getCondition());
}

void createAmdgpuAwaitCopies(ImplicitLocOpBuilder &b) {
  amdgpu::MemoryCounterWaitOp::create(b, /*load=*/b.getI32IntegerAttr(0),
                                      nullptr, nullptr, nullptr, nullptr);
}

void createAmdgpuSchedulingBarrier(ImplicitLocOpBuilder &b) {
  amdgpu::SchedBarrierOp::create(b,
                                 b.getAttr<amdgpu::sched_barrier_opt_enumAttr>(
                                     amdgpu::sched_barrier_opt_enum::none));
}

} // namespace mlir::fuse::kernel
