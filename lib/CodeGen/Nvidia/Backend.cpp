// LLVM's NVPTX back end, as this compiler uses it.

#include "CodeGen/Backend.h"

#include "CodeGen/Math/Lanes.h"
#include "CodeGen/Resources.h"
#include "Target/CodeGenFeatures.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace mlir_fuse::codegen {

/// LLVM 22 turns a true i1, read as signed, into a bf16 of +1. The optimizer
/// makes that form.
static void selectSignedBooleans(Function &kernel) {
  rewriteInstructions(
      kernel, [](IRBuilderBase &builder, Instruction &op) -> Value * {
        if (!isa<SIToFPInst>(op) ||
            !op.getOperand(0)->getType()->isIntOrIntVectorTy(1))
          return nullptr;
        return builder.CreateSelect(op.getOperand(0),
                                    ConstantFP::get(op.getType(), -1),
                                    ConstantFP::get(op.getType(), 0));
      });
}

/// LLVM stores the low bits of a wider register in one instruction, but if a
/// float op wrote that register, the driver's assembler converts its value to
/// an integer instead (seen with CUDA 13.0).
static void separateTruncationsFromStores(Function &kernel) {
  for (Instruction &op : instructions(kernel)) {
    auto *store = dyn_cast<StoreInst>(&op);
    if (!store)
      continue;
    Value *value = store->getValueOperand();
    if (auto *cast = dyn_cast<BitCastInst>(value))
      value = cast->getOperand(0);
    if (!isa<TruncInst, ExtractElementInst>(value) ||
        !value->getType()->isIntegerTy() || value->getType()->isIntegerTy(64))
      continue;
    IRBuilder<> builder(store);
    bool isWord = value->getType()->isIntegerTy(32);
    Value *own = passThroughAssembly(
        builder, builder.CreateZExt(value, builder.getIntNTy(isWord ? 32 : 16)),
        isWord ? "mov.b32 $0, $1;" : "mov.b16 $0, $1;",
        isWord ? "=r,r" : "=h,h");
    store->setOperand(0, builder.CreateTrunc(own, value->getType()));
  }
}

/// Where the assembler makes one instruction of two integer minima or maxima,
/// it drops the negation of an operand (seen with CUDA 12.8 and 13.0). It keeps
/// a subtraction from a zero that it does not know: the third block index.
static void hideNegations(Function &kernel) {
  if (none_of(instructions(kernel), IsaPred<MinMaxIntrinsic>))
    return;
  for (Instruction &op : instructions(kernel)) {
    if (!match(&op, m_Neg(m_Value())) ||
        op.getType()->getScalarSizeInBits() > 32)
      continue;
    IRBuilder<> builder(&op);
    Value *zero = builder.CreateZExtOrTrunc(
        builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_ctaid_z, {}),
        op.getType()->getScalarType());
    if (auto *vector = dyn_cast<VectorType>(op.getType()))
      zero = builder.CreateVectorSplat(vector->getElementCount(), zero);
    op.setOperand(0, zero);
  }
}

/// LLVM takes a pair of 16-bit floats apart to select from it. A comparison can
/// give a mask for the whole word instead.
static void selectInPairs(Function &kernel,
                          const mlir::fuse::CodeGenFeatures &features) {
  rewriteInstructions(
      kernel, [&](IRBuilderBase &builder, Instruction &op) -> Value * {
        auto *type = dyn_cast<FixedVectorType>(op.getType());
        auto *compare = isa<SelectInst>(op)
                            ? dyn_cast<FCmpInst>(op.getOperand(0))
                            : nullptr;
        if (!compare || !type || type->getNumElements() % 2 ||
            compare->getOperand(0)->getType() != type ||
            !(type->getElementType()->isHalfTy() ||
              (type->getElementType()->isBFloatTy() &&
               features.hasBFloat16Pairs)))
          return nullptr;
        // LLVM says `olt` and `ult` where PTX says `lt` and `ltu`.
        StringRef name = CmpInst::getPredicateName(compare->getPredicate());
        if (name.size() != 3 || name == "ord" || name == "uno")
          return nullptr;
        std::string text =
            formatv("set.{0}{1}.u32.{2}x2 $0, $1, $2;", name.drop_front(),
                    name.starts_with("u") ? "u" : "",
                    type->getElementType()->isHalfTy() ? "f16" : "bf16");
        Type *word = builder.getInt32Ty();
        auto *words = FixedVectorType::get(word, type->getNumElements() / 2);
        auto wordsOf = [&](Instruction &user, unsigned number) {
          return builder.CreateBitCast(user.getOperand(number), words);
        };
        Value *lhs = wordsOf(*compare, 0), *rhs = wordsOf(*compare, 1);
        Value *mask = PoisonValue::get(words);
        for (unsigned i : seq(words->getNumElements()))
          mask = builder.CreateInsertElement(
              mask,
              builder.CreateCall(
                  InlineAsm::get(FunctionType::get(word, {word, word}, false),
                                 text, "=r,r,r", /*hasSideEffects=*/false),
                  {builder.CreateExtractElement(lhs, i),
                   builder.CreateExtractElement(rhs, i)}),
              i);
        Value *chosen = builder.CreateAnd(wordsOf(op, 1), mask);
        Value *others =
            builder.CreateAnd(wordsOf(op, 2), builder.CreateNot(mask));
        return builder.CreateBitCast(builder.CreateOr(chosen, others), type);
      });
}

/// The value of type `narrow` that `wide` equals, or null.
static Value *findNarrow(IRBuilderBase &builder, Value *wide, Type *narrow) {
  Value *source = nullptr;
  if (match(wide, m_FPExt(m_Value(source))))
    return source->getType() == narrow ? source : nullptr;
  if (isa<Constant>(wide)) {
    source = builder.CreateFPTrunc(wide, narrow);
    return builder.CreateFPExt(source, wide->getType()) == wide ? source
                                                                : nullptr;
  }
  auto *vector = dyn_cast<VectorType>(narrow);
  Value *lane = vector ? getSplatValue(wide) : nullptr;
  source = lane ? findNarrow(builder, lane, vector->getElementType()) : nullptr;
  return source ? builder.CreateVectorSplat(vector->getElementCount(), source)
                : nullptr;
}

/// A sum or product of bf16 that is computed in f32 and rounded back has the
/// same bits if it is computed in bf16, which takes two at a time.
static void computeInBFloat16(Function &kernel) {
  rewriteInstructions(
      kernel, [](IRBuilderBase &builder, Instruction &op) -> Value * {
        BinaryOperator *wide = nullptr;
        if (!op.getType()->getScalarType()->isBFloatTy() ||
            !match(&op, m_FPTrunc(m_OneUse(m_BinOp(wide)))) ||
            !is_contained(
                {Instruction::FAdd, Instruction::FSub, Instruction::FMul},
                wide->getOpcode()))
          return nullptr;
        Value *lhs = findNarrow(builder, wide->getOperand(0), op.getType());
        Value *rhs = findNarrow(builder, wide->getOperand(1), op.getType());
        // With no flags, so that it is rounded even under fast math.
        return lhs && rhs ? builder.CreateBinOp(wide->getOpcode(), lhs, rhs)
                          : nullptr;
      });
}

/// Dependent launch: the driver may start this kernel once the workgroups of
/// the previous one have left, and before their stores are visible.
///
/// No kernel lets the next start sooner than that. Its workgroups would crowd
/// onto the first units that have room, and stay there.
static void waitForPreviousKernel(Function &kernel) {
  // LLVM would load these with `ld.global.nc`, which the driver's assembler
  // moves above the wait.
  for (Argument &argument : kernel.args())
    argument.removeAttr(Attribute::ReadOnly);
  IRBuilder<> builder(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  builder.CreateCall(
      InlineAsm::get(FunctionType::get(builder.getVoidTy(), false),
                     "griddepcontrol.wait;", "~{memory}",
                     /*hasSideEffects=*/true));
}

/// What `ptxas -v` says of `ptx`, or nothing if it is not on the PATH.
static std::string runPtxAssembler(StringRef ptx, StringRef processor) {
  ErrorOr<std::string> program = sys::findProgramByName("ptxas");
  SmallString<128> input, log;
  if (!program || sys::fs::createTemporaryFile("kernel", "ptx", input))
    return "";
  FileRemover removeInput(input);
  if (sys::fs::createTemporaryFile("kernel", "log", log))
    return "";
  FileRemover removeLog(log);
  if (errorToBool(writeToOutput(input, [&](raw_ostream &os) {
        os << ptx;
        return Error::success();
      })))
    return "";
  int status = sys::ExecuteAndWait(
      *program, {*program, "-v", "-arch", processor, input, "-o", "/dev/null"},
      std::nullopt, {std::nullopt, log.str(), log.str()});
  auto report = MemoryBuffer::getFile(log);
  return status == 0 && report ? (*report)->getBuffer().str() : "";
}

namespace {
class NvidiaBackend final : public Backend {
public:
  using Backend::Backend;

  StringRef getTriple() const override { return "nvptx64-nvidia-cuda"; }

  /// With no PTX version given, LLVM picks the oldest that knows the chip,
  /// which is the one that most drivers accept.
  std::string getFeatures() const override {
    int version = getCodeGenFeatures(target).ptxVersion;
    return version ? "+ptx" + std::to_string(version) : "";
  }

  void createEntry(Function &kernel,
                   const KernelProperties &properties) const override {
    kernel.removeFnAttr("nvvm.maxntid");
    kernel.addFnAttr("nvvm.reqntid", std::to_string(properties.threads));
    if (properties.residentWorkgroups)
      kernel.addFnAttr("nvvm.minctasm",
                       std::to_string(properties.residentWorkgroups));
  }

  void prepare(Function &function) const override {
    if (getCodeGenFeatures(target).hasBFloat16Pairs)
      computeInBFloat16(function);
  }

  void finish(Function &function) const override {
    selectSignedBooleans(function);
    hideNegations(function);
    convertSmallIntegersByAddition(function);
    selectInPairs(function, getCodeGenFeatures(target));
    widenBFloat16InPairs(function);
    separateTruncationsFromStores(function);
    if (getCodeGenFeatures(target).hasDependentLaunch &&
        function.getCallingConv() == CallingConv::PTX_Kernel)
      waitForPreviousKernel(function);
  }

  /// PTX has no real registers: they are assigned when it is assembled.
  std::string
  describeResources(StringRef ptx,
                    const KernelProperties &properties) const override {
    auto accesses = [&](StringRef what, StringRef verb) {
      return describeAccesses(
          ptx, what,
          verb + "\\.global(\\.[a-zL][a-zA-Z0-9_:]+)*\\.[busf]([0-9]+)",
          [](ArrayRef<StringRef> groups) {
            return toNumber(groups[1].drop_front(2), 1) *
                   toNumber(groups[2], 8) / 8;
          });
    };
    std::string widths =
        accesses("loads", "ld") + ", " + accesses("stores", "st");
    std::string report = runPtxAssembler(ptx, properties.processor);
    int64_t registers = findNumber(report, "Used ([0-9]+) registers");
    if (!registers)
      return widths + "; ptxas on the PATH would give the registers";

    constexpr int64_t kRegistersPerUnit = 65536, kRegisterGranule = 8;
    int64_t threads = properties.threads;
    int64_t fitting = kRegistersPerUnit / alignTo(registers, kRegisterGranule);
    int64_t resident =
        std::min(fitting, target.threadsPerUnit) / threads * threads;
    return formatv("{0} registers, {1} B workgroup memory, {2} B scratch, "
                   "occupancy {3}% by registers, {4}",
                   registers,
                   findNumber(report, "([0-9]+) bytes smem") +
                       properties.dynamicWorkgroupBytes,
                   findNumber(report, "([0-9]+) bytes stack frame"),
                   100 * resident / target.threadsPerUnit, widths);
  }
};
} // namespace

std::unique_ptr<Backend> createNvidiaBackend(const Target &target) {
  return std::make_unique<NvidiaBackend>(target);
}

} // namespace mlir_fuse::codegen
