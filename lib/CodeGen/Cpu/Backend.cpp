// LLVM's x86 back end, as this compiler uses it.

#include "CodeGen/Backend.h"

#include "CodeGen/Math/Lanes.h"
#include "CodeGen/Resources.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace mlir_fuse::codegen {

/// Multiplies 16-bit numbers in 32 bits, not 64, where LLVM 22 would lose the
/// sign of the product shifted right.
static void narrowProducts(Function &kernel) {
  auto isShort = [&](Value *factor) {
    return ComputeMaxSignificantBits(factor, kernel.getDataLayout()) <= 16;
  };
  rewriteInstructions(
      kernel, [&](IRBuilderBase &builder, Instruction &op) -> Value * {
        if (op.getOpcode() != Instruction::Mul || !op.getType()->isVectorTy() ||
            op.getType()->getScalarSizeInBits() != 64 ||
            !all_of(op.operand_values(), isShort))
          return nullptr;
        Type *word = op.getType()->getWithNewBitWidth(32);
        Value *lhs = builder.CreateTrunc(op.getOperand(0), word);
        Value *rhs = builder.CreateTrunc(op.getOperand(1), word);
        return builder.CreateSExt(builder.CreateMul(lhs, rhs), op.getType());
      });
}

namespace {
class CpuBackend final : public Backend {
public:
  using Backend::Backend;

  StringRef getTriple() const override { return "x86_64-unknown-linux-gnu"; }
  std::string getFeatures() const override { return "-prefer-256-bit"; }

  void createEntry(Function &kernel,
                   const KernelProperties &properties) const override {
    createHostEntry(kernel);
  }

  void prepare(Function &function) const override { emulateBFloat16(function); }

  void finish(Function &function) const override {
    narrowProducts(function);
    widenBFloat16InPairs(function);
  }

  std::string
  describeResources(StringRef assembly,
                    const KernelProperties &properties) const override {
    int64_t widest = assembly.contains("%zmm")   ? 64
                     : assembly.contains("%ymm") ? 32
                                                 : 16;
    return formatv("{0} B stack, {1} B vector registers",
                   findNumber(assembly, "subq\t\\$([0-9]+), %rsp"), widest);
  }
};
} // namespace

std::unique_ptr<Backend> createCpuBackend(const Target &target) {
  return std::make_unique<CpuBackend>(target);
}

} // namespace mlir_fuse::codegen
