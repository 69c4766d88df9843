// Butterfly exchanges on AMD chips. Each sequence is an exact exclusive or of
// the lane index, so every lane of a reduction ends with the total.

#include "CodeGen/Lowering.h"
#include "Target/CodeGenFeatures.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/IR/Matchers.h"

namespace mlir::fuse {
namespace {

/// DPP controls, which permute within rows of 16 lanes.
constexpr uint32_t kQuadIdentity = 0b11'10'01'00;
constexpr uint32_t kRowRotateBy8 = 0x128;
constexpr uint32_t kRowHalfMirror = 0x141;
constexpr uint32_t kRowXorMask = 0x160;
/// ds_swizzle in bit mode: keep all five bits of the lane, then flip bit 4.
constexpr uint32_t kSwizzleXor16 = 16 << 10 | 31;

class Exchanger {
public:
  Exchanger(ImplicitLocOpBuilder &builder, const Target &target)
      : builder(builder), features(getCodeGenFeatures(target)) {}

  bool canExchange(uint64_t mask) const {
    return mask < 32 || features.hasLaneSwaps;
  }

  /// The `value` of the lane whose index is this lane's xor `mask`.
  Value exchange(Value value, uint32_t mask) {
    if (mask & 32)
      value = swap<ROCDL::Permlane32SwapOp>(value);
    if (mask & 16)
      value = exchangeRows(value);
    return exchangeWithinRow(value, mask & 15);
  }

private:
  Value constant(uint32_t value) {
    return arith::ConstantIntOp::create(builder, static_cast<int32_t>(value),
                                        32);
  }

  Value dpp(Value value, uint32_t control) {
    return ROCDL::DPPUpdateOp::create(builder, value.getType(), constant(0),
                                      value, control, /*rowMask=*/15,
                                      /*bankMask=*/15, /*boundCtrl=*/true);
  }

  Value exchangeWithinRow(Value value, uint32_t mask) {
    if (features.hasRowXorMask && mask)
      return dpp(value, kRowXorMask | mask);
    if (mask & 8)
      value = dpp(value, kRowRotateBy8);
    if (mask & 4) {
      // The mirror flips three bits, so the quad must flip two of them back.
      value = dpp(value, kRowHalfMirror);
      mask ^= 3;
    }
    if (mask & 3)
      value = dpp(value, kQuadIdentity ^ ((mask & 3) * 0b01'01'01'01));
    return value;
  }

  Value exchangeRows(Value value) {
    if (features.hasLaneSwaps)
      return swap<ROCDL::Permlane16SwapOp>(value);
    if (!features.hasRowXorMask)
      return ROCDL::DsSwizzleOp::create(builder, value.getType(), value,
                                        constant(kSwizzleXor16));
    return ROCDL::PermlaneX16Op::create(
        builder, value.getType(), value, value, constant(0x76543210),
        constant(0xfedcba98), /*fi=*/false, /*boundControl=*/false);
  }

  /// A swap of a value with itself gives each lane its own value and its
  /// partner's, in an order that depends on the lane; xor needs no order.
  template <typename SwapOp>
  Value swap(Value value) {
    auto pairType = LLVM::LLVMStructType::getLiteral(
        builder.getContext(), {value.getType(), value.getType()});
    Value pair = SwapOp::create(builder, pairType, value, value, /*fi=*/false,
                                /*boundControl=*/false);
    for (int64_t half : {0, 1})
      value = arith::XOrIOp::create(
          builder, value, LLVM::ExtractValueOp::create(builder, pair, half));
    return value;
  }

  ImplicitLocOpBuilder &builder;
  CodeGenFeatures features;
};

} // namespace

void lowerAmdShuffles(gpu::GPUFuncOp kernel, const Target &target) {
  kernel.walk([&](gpu::ShuffleOp op) {
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    Exchanger exchanger(builder, target);
    Value value = op.getValue();
    Type type = value.getType(), i32 = builder.getI32Type();
    APInt mask, width;
    if (op.getMode() != gpu::ShuffleMode::XOR ||
        !(type == i32 || type.isF32()) ||
        !matchPattern(op.getOffset(), m_ConstantInt(&mask)) ||
        !matchPattern(op.getWidth(), m_ConstantInt(&width)) ||
        width != target.waveSize || mask.uge(width) ||
        !exchanger.canExchange(mask.getZExtValue()))
      return;
    value = builder.createOrFold<arith::BitcastOp>(i32, value);
    value = exchanger.exchange(value, mask.getZExtValue());
    value = builder.createOrFold<arith::BitcastOp>(type, value);
    Value valid = arith::ConstantIntOp::create(builder, 1, 1);
    op->replaceAllUsesWith(ValueRange{value, valid});
    op.erase();
  });
}

} // namespace mlir::fuse
