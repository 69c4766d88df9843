// MFMA on CDNA and WMMA on RDNA, in blocks of 16 by 16.
//
// Lane l supplies line l mod 16 of each factor, and gets column l mod 16 of the
// result. The factors are passed the other way round, which transposes that, so
// a lane's sums are neighbours in a row and can be stored as a vector.

#include "Transforms/Kernel/Lanes.h"
#include "Transforms/Matmul/Unit.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::fuse::matmul {
namespace {

constexpr int64_t lines = 16, operandBytes = 16;

class AmdUnit final : public Unit {
public:
  explicit AmdUnit(Workgroup &group)
      : Unit(group), isRdna3(group.tiling.unit == Tiling::Wmma3),
        isWmma(isRdna3 || group.tiling.unit == Tiling::Wmma4),
        sumLanes(lines * lines / group.schedule.wave),
        depth(isRdna3 ? step[K] : step[K] * lines / group.schedule.wave) {
    firstSum = {lane % lines, lane / lines * (isRdna3 ? 1 : sumLanes)};
    sumTypes = {VectorType::get(sumLanes, group.sumType)};
  }

private:
  Values loadFactor(unsigned side, Number slot, Place<Number> own,
                    Place<int64_t> fixed) override;
  Values multiplyBlock(ValueRange lhs, ValueRange rhs,
                       ValueRange sums) override;
  SmallVector<Run> runsOfBlock(ValueRange sums) override;
  Type operandType(int64_t count) const;
  std::string intrinsic() const;

  /// On RDNA 3 both halves of a wave supply the same factors, and get the even
  /// and the odd sums.
  bool isRdna3, isWmma;
  /// The sums of one lane, and the elements along K that it supplies.
  int64_t sumLanes, depth;
};

/// The type in which the intrinsic takes `count` elements.
Type AmdUnit::operandType(int64_t count) const {
  if (group.factorType.isF16())
    return withLanes(group.factorType, count);
  if (group.factorType.isBF16())
    return withLanes(b.getI16Type(), count);
  return isWmma ? withLanes(b.getI32Type(), count / 4)
                : b.getIntegerType(8 * count);
}

std::string AmdUnit::intrinsic() const {
  Type type = group.factorType;
  if (isWmma)
    return type.isInteger() ? "wmma.i32.16x16x16.iu8"
           : type.isF16()   ? "wmma.f32.16x16x16.f16"
                            : "wmma.f32.16x16x16.bf16";
  if (type.isInteger())
    return step[K] == 32 ? "mfma.i32.16x16x32.i8" : "mfma.i32.16x16x16i8";
  return type.isF16() ? "mfma.f32.16x16x16f16" : "mfma.f32.16x16x16bf16.1k";
}

Values AmdUnit::loadFactor(unsigned side, Number slot, Place<Number> own,
                           Place<int64_t> fixed) {
  own = {own.line + lane % lines, own.k + lane / lines * depth % step[K]};
  int64_t piece = std::min(depth, operandBytes / group.factorBytes);
  auto load = [&](int64_t k) {
    return group.load(
        operandType(piece),
        slot + group.panels[side].offset(own, {fixed.line, fixed.k + k}));
  };
  Value first = load(0);
  if (piece == depth)
    return {first};
  return {vector::ShuffleOp::create(b, first, load(piece),
                                    llvm::to_vector(llvm::seq(depth)))};
}

Values AmdUnit::multiplyBlock(ValueRange lhs, ValueRange rhs, ValueRange sums) {
  Values arguments = {rhs.front(), lhs.front(), sums.front()};
  if (!isWmma) {
    // No broadcast between blocks or lanes.
    arguments.append(3, arith::ConstantIntOp::create(b, 0, 32));
  } else if (group.factorType.isInteger()) {
    Value isSigned = arith::ConstantIntOp::create(b, 1, 1);
    Value clamps = arith::ConstantIntOp::create(b, 0, 1);
    arguments = {isSigned,    rhs.front(),  isSigned,
                 lhs.front(), sums.front(), clamps};
  }
  return LLVM::CallIntrinsicOp::create(
             b, sumTypes.front(), b.getStringAttr("llvm.amdgcn." + intrinsic()),
             arguments)
      ->getResults();
}

SmallVector<Unit::Run> AmdUnit::runsOfBlock(ValueRange sums) {
  if (!isRdna3)
    return {{0, 0, sums.front()}};
  return llvm::map_to_vector(llvm::seq(sumLanes), [&](int64_t i) {
    return Run{0, 2 * i, laneOf(b, b.getLoc(), sums.front(), i)};
  });
}

} // namespace

std::unique_ptr<Unit> createAmdUnit(Workgroup &group) {
  return std::make_unique<AmdUnit>(group);
}

} // namespace mlir::fuse::matmul
