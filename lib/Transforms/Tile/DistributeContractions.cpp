// A contraction becomes one matrix instruction for each block of its
// accumulator, or one multiply-add for each register.

#include "Analysis/Cost.h"
#include "Dialect/Kernel/MatrixInstructions.h"
#include "Transforms/Tile/Distributor.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse::kernel {

using matmul::K, matmul::M, matmul::N;

static void multiplyAdd(Distributor &threads, ContractOp op, Values &sums) {
  ImplicitLocOpBuilder &b = threads.b;
  const Layout &layout = layoutOf(op.getType());
  for (auto [reg, sum] : llvm::enumerate(sums)) {
    Value x = widen(b, threads.gather(op.getLhs(), layout, reg), lanesOf(sum));
    Value y = widen(b, threads.gather(op.getRhs(), layout, reg), lanesOf(sum));
    if (!isa<FloatType>(getElementTypeOrSelf(sum)))
      sum = arith::AddIOp::create(b, sum, arith::MulIOp::create(b, x, y));
    else if (lanesOf(sum) > 1)
      sum = vector::FMAOp::create(b, x, y, sum);
    else
      sum = math::FmaOp::create(b, x, y, sum);
  }
}

static void multiplyFragments(Distributor &threads, ContractOp op,
                              Values &sums) {
  Type element = getElementTypeOrSelf(op.getLhs());
  auto instruction = MatrixInstruction::get(threads.schedule, bytesOf(element));
  const Layout &layout = layoutOf(op.getType());
  for (int64_t first : llvm::seq(layout.getNumRegisters())) {
    Offsets corner = layout.getOffsets({first});
    if (corner[M] % instruction.shape[M] || corner[N] % instruction.shape[N])
      continue;
    std::array<Values, 2> fragments;
    for (unsigned side : {M, N})
      for (int64_t reg :
           llvm::seq(instruction.operands[side].getNumRegisters()))
        fragments[side].push_back(threads.gather(
            op.getOperand(side), instruction.operands[side], reg, corner));
    SmallVector<int64_t> places;
    Values block;
    for (int64_t reg : llvm::seq(instruction.accumulator.getNumRegisters())) {
      Offsets own = instruction.accumulator.getOffsets({reg});
      places.push_back(
          layout.locate({corner[M] + own[M], corner[N] + own[N]}).reg);
      block.push_back(sums[places.back()]);
    }
    auto mma = MmaOp::create(threads.b, ValueRange(block).getTypes(),
                             *op.getIntrinsic(), element, fragments[M],
                             fragments[N], block, /*k_major=*/nullptr);
    for (auto [place, result] : llvm::zip(places, mma.getResults()))
      sums[place] = result;
  }
}

/// Four waves multiply 64 rows together, straight from workgroup memory.
static void multiplyShared(Distributor &threads, ContractOp op, Values &sums) {
  constexpr int64_t groupRows = 64;
  std::array<SharedType, 2> types;
  std::array<Number, 2> lines;
  for (unsigned side : {M, N}) {
    types[side] = cast<SharedType>(op.getOperand(side).getType());
    lines[side] = threads.threadOffset(layoutOf(op.getType()), side,
                                       threads.schedule.wave) /
                  groupRows * groupRows;
  }
  DenseBoolArrayAttr kMajor = threads.b.getDenseBoolArrayAttr(
      {types[M].getFast() == K, types[N].getFast() == K});
  int64_t step = getWaveStep(threads.schedule, types[M].getElementBytes())[K];
  for (int64_t k = 0; k < threads.schedule.tiling.tile[K]; k += step) {
    Value lhs = createMatrixDescriptor(threads, op.getLhs(), lines[M], k);
    Value rhs = createMatrixDescriptor(threads, op.getRhs(), lines[N], k);
    sums =
        MmaOp::create(threads.b, ValueRange(sums).getTypes(), Intrinsic::Wgmma,
                      types[M].getElementType(), lhs, rhs, sums, kMajor)
            .getResults();
  }
}

void distributeContract(Distributor &threads, ContractOp op) {
  Values sums = threads.readAll(op.getInit());
  if (op.getIntrinsic() == Intrinsic::Fma)
    multiplyAdd(threads, op, sums);
  else if (op.getIntrinsic() == Intrinsic::Wgmma)
    multiplyShared(threads, op, sums);
  else
    multiplyFragments(threads, op, sums);
  threads.define(op.getResult(), sums);
}

} // namespace mlir::fuse::kernel
