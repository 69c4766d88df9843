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

using matmul::M;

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
  auto instruction =
      MatrixInstruction::get(threads.schedule, bytesOf(element), op.getDepth());
  const Layout &layout = layoutOf(op.getType());
  unsigned across = op.getSide(1);
  for (int64_t first : llvm::seq(layout.getNumRegisters())) {
    Offsets corner = layout.getOffsets({first});
    if (corner[M] % instruction.shape[M] ||
        corner[across] % instruction.shape[across])
      continue;
    std::array<Values, 2> fragments;
    for (auto [number, own] : llvm::enumerate(instruction.operands))
      for (int64_t reg : llvm::seq(own.getNumRegisters()))
        fragments[number].push_back(
            threads.gather(op.getOperand(number), own, reg, corner));
    SmallVector<int64_t> places;
    Values block;
    for (int64_t reg : llvm::seq(instruction.accumulator.getNumRegisters())) {
      Offsets own = instruction.accumulator.getOffsets({reg});
      for (unsigned axis : {unsigned{M}, across})
        own[axis] += corner[axis];
      places.push_back(layout.locate(own).reg);
      block.push_back(sums[places.back()]);
    }
    auto mma =
        MmaOp::create(threads.b, ValueRange(block).getTypes(),
                      *op.getIntrinsic(), element, fragments[0], fragments[1],
                      block, /*k_major=*/nullptr, op.getChained());
    for (auto [place, result] : llvm::zip(places, mma.getResults()))
      sums[place] = result;
  }
}

/// Four waves multiply 64 rows together, straight from workgroup memory. Only a
/// chained `lhs` comes from registers.
static void multiplyShared(Distributor &threads, ContractOp op, Values &sums) {
  constexpr int64_t groupRows = 64;
  unsigned depth = op.getDepth();
  auto type = cast<SharedType>(op.getRhs().getType());
  auto instruction =
      MatrixInstruction::get(threads.schedule, type.getElementBytes(), depth);
  // All operands are ready before the first instruction, which fences them.
  SmallVector<std::array<Values, 2>> steps(threads.schedule.tiling.tile[depth] /
                                           instruction.shape[depth]);
  std::array kMajor = {true, true};
  for (unsigned number : {0, 1}) {
    Value operand = op.getOperand(number);
    auto shared = dyn_cast<SharedType>(operand.getType());
    kMajor[number] = !shared || shared.getFast() == depth;
    Number line =
        threads.waveOffset(layoutOf(op.getType()), op.getSide(number)) /
        groupRows * groupRows;
    Offsets corner = {};
    for (std::array<Values, 2> &step : steps) {
      if (shared)
        step[number] = {
            createMatrixDescriptor(threads, operand, line, corner[depth])};
      else
        for (int64_t reg : llvm::seq(instruction.operands[0].getNumRegisters()))
          step[number].push_back(
              threads.gather(operand, instruction.operands[0], reg, corner));
      corner[depth] += instruction.shape[depth];
    }
  }
  for (auto &[lhs, rhs] : steps)
    sums =
        MmaOp::create(threads.b, ValueRange(sums).getTypes(), Intrinsic::Wgmma,
                      type.getElementType(), lhs, rhs, sums,
                      threads.b.getDenseBoolArrayAttr(kMajor), op.getChained())
            .getResults();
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
