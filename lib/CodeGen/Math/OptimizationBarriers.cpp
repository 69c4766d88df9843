// Keeps compilers from evaluating a GPU's approximate instructions themselves.
//
// LLVM and NVIDIA's assembler both do that for a constant operand, and get
// other bits than the hardware. Fusion makes operands constant, and must change
// no bits.

#include "CodeGen/Closure.h"
#include "CodeGen/Math/Formulas.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;

namespace mlir_fuse::codegen {

constexpr StringLiteral kBarrierPrefix = "fuse.optimization_barrier:";

Lanes optimizationBarrier(Lanes x) {
  std::string name = kBarrierPrefix.str();
  raw_string_ostream(name) << *x.getType();
  IRBuilderBase &builder = x.getBuilder();
  CallInst *call = builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          name, x.getType(), x.getType()),
      x.getValue());
  Function *callee = call->getCalledFunction();
  callee->setDoesNotAccessMemory();
  callee->setDoesNotThrow();
  callee->setWillReturn();
  callee->setSpeculatable();
  return x.wrap(call);
}

namespace {

/// The values of which unrolling and folding might still make a constant, in
/// some lane. All others depend on memory or on an argument.
class Predictable {
public:
  explicit Predictable(Function &kernel) {
    growToClosure(found, kernel, [&](Instruction &op) { return follows(op); });
  }

  bool operator()(const Value *value) const {
    return isa<Constant>(value) ? !isa<UndefValue>(value)
                                : found.contains(value);
  }

private:
  bool follows(Instruction &op) const {
    auto isPredictable = std::cref(*this);
    if (isa<LoadInst>(op))
      return false;
    if (auto *insert = dyn_cast<InsertElementInst>(&op))
      return isPredictable(insert->getOperand(0)) ||
             isPredictable(insert->getOperand(1));
    if (isa<PHINode, ShuffleVectorInst>(op))
      return any_of(op.operand_values(), isPredictable);
    if (auto *select = dyn_cast<SelectInst>(&op))
      return isPredictable(select->getCondition()) &&
             any_of(drop_begin(op.operand_values()), isPredictable);
    return all_of(op.operand_values(), isPredictable);
  }

  DenseSet<const Value *> found;
};

} // namespace

/// Grids have one dimension, so the third block index is a zero that only the
/// hardware knows.
static Lanes mixWithUnknownZero(Lanes x) {
  IRBuilderBase &builder = x.getBuilder();
  Value *zero =
      builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_ctaid_z, {});
  Lanes bits = mapLanes(x.bits(), [&](ArrayRef<Value *> lane) {
    return builder.CreateXor(lane[0],
                             builder.CreateZExt(zero, lane[0]->getType()));
  });
  return x.wrap(builder.CreateBitCast(bits.getValue(), x.getType()));
}

static bool isOptimizationBarrier(const Instruction &op) {
  const auto *call = dyn_cast<CallInst>(&op);
  return call && call->getCalledFunction() &&
         call->getCalledFunction()->getName().starts_with(kBarrierPrefix);
}

void removeOptimizationBarriers(Function &kernel, const Target &target) {
  if (none_of(instructions(kernel), isOptimizationBarrier))
    return;
  Predictable isPredictable(kernel);
  rewriteInstructions(
      kernel, [&](IRBuilderBase &builder, Instruction &op) -> Value * {
        if (!isOptimizationBarrier(op))
          return nullptr;
        Lanes x(builder, op.getOperand(0));
        if (x.getType()->isIntOrIntVectorTy() || !isPredictable(x.getValue()))
          return x.getValue();
        bool isAmd = target.kind == Target::Kind::Amd;
        return (isAmd ? pinToRegisters(x) : mixWithUnknownZero(x)).getValue();
      });
}

} // namespace mlir_fuse::codegen
