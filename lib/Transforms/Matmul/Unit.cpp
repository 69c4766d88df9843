// A wave's grid of blocks, and the unit that needs no matrix instruction.

#include "Transforms/Matmul/Unit.h"

#include "Transforms/Kernel/Lanes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::fuse::matmul {

Unit::Unit(Workgroup &group)
    : step(stepOf(group.schedule, group.factorBytes)), group(group), b(group.b),
      lane(group.thread % group.schedule.wave) {}

Values Unit::zeros() {
  Values sums;
  for (int64_t blocks =
           group.waveSize(M) / step[M] * (group.waveSize(N) / step[N]);
       blocks > 0; --blocks)
    for (Type type : sumTypes)
      sums.push_back(arith::ConstantOp::create(b, b.getZeroAttr(type)));
  return sums;
}

Values Unit::multiply(Number slot, Corner corner, Number k, int64_t fixedK,
                      ValueRange sums) {
  std::array<SmallVector<Values>, 2> factors;
  for (unsigned side : {M, N})
    for (int64_t line = 0; line < group.waveSize(side); line += step[side])
      factors[side].push_back(
          loadFactor(side, slot, {corner[side], k}, {line, fixedK}));
  Values next;
  for (const Values &lhs : factors[M])
    for (const Values &rhs : factors[N])
      next.append(
          multiplyBlock(lhs, rhs, sums.slice(next.size(), sumTypes.size())));
  return next;
}

SmallVector<Unit::Run> Unit::runsOf(ValueRange sums) {
  SmallVector<Run> runs;
  for (int64_t row = 0; row < group.waveSize(M); row += step[M])
    for (int64_t column = 0; column < group.waveSize(N); column += step[N]) {
      for (Run run : runsOfBlock(sums.take_front(sumTypes.size())))
        runs.push_back({row + run.row, column + run.column, run.sums});
      sums = sums.drop_front(sumTypes.size());
    }
  return runs;
}

namespace {

/// Outer products in vector registers. A GPU's lanes form four rows, and each
/// has a square of four; on the CPU a block is one row.
class FmaUnit final : public Unit {
public:
  explicit FmaUnit(Workgroup &group) : Unit(group) {
    int64_t laneRows = group.schedule.wave > 1 ? 4 : 1;
    int64_t laneColumns = group.schedule.wave / laneRows;
    own = {step[M] / laneRows, step[N] / laneColumns};
    firstSum = {lane / laneColumns * own[M], lane % laneColumns * own[N]};
    sumTypes.assign(own[M], VectorType::get(own[N], group.sumType));
  }

private:
  Values loadFactor(unsigned side, Number slot, Place<Number> place,
                    Place<int64_t> fixed) override {
    place.line = place.line + firstSum[side];
    return {group.load(side == N ? sumTypes.front()
                                 : withLanes(group.sumType, own[M]),
                       slot + group.panels[side].offset(place, fixed))};
  }

  Values multiplyBlock(ValueRange lhs, ValueRange rhs,
                       ValueRange sums) override {
    Values next;
    for (auto [row, sum] : llvm::enumerate(sums)) {
      Value x = vector::BroadcastOp::create(
          b, sum.getType(), laneOf(b, b.getLoc(), lhs.front(), row));
      if (isa<FloatType>(group.sumType))
        next.push_back(vector::FMAOp::create(b, x, rhs.front(), sum));
      else
        next.push_back(arith::AddIOp::create(
            b, sum, arith::MulIOp::create(b, x, rhs.front())));
    }
    return next;
  }

  SmallVector<Run> runsOfBlock(ValueRange sums) override {
    return llvm::map_to_vector(
        llvm::seq(own[M]), [&](int64_t row) { return Run{row, 0, sums[row]}; });
  }

  /// The rows and columns of a block that one lane has.
  std::array<int64_t, 2> own;
};

} // namespace

std::unique_ptr<Unit> Unit::create(Workgroup &group) {
  switch (group.tiling.unit) {
  case Tiling::Fma:
    return std::make_unique<FmaUnit>(group);
  case Tiling::MmaSync:
  case Tiling::Wgmma:
    return createNvidiaUnit(group);
  default:
    return createAmdUnit(group);
  }
}

} // namespace mlir::fuse::matmul
