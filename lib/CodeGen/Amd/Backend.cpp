// LLVM's AMDGPU back end, as this compiler uses it.

#include "CodeGen/Backend.h"

#include "CodeGen/Amd/Rewrites.h"
#include "CodeGen/Math/Lanes.h"
#include "CodeGen/Resources.h"
#include "Target/CodeGenFeatures.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace mlir_fuse::codegen {

/// Whether the back end may join several values' bytes at `op`. It packs bytes
/// into a register with `or` too.
static bool joinsBytes(Instruction &op) {
  using namespace PatternMatch;
  return (isa<TruncInst>(op) && op.getType()->isIntOrIntVectorTy(8)) ||
         match(&op, m_Or(m_Value(), m_Value())) ||
         match(&op, m_Intrinsic<Intrinsic::fshl>()) ||
         match(&op, m_Intrinsic<Intrinsic::fshr>());
}

/// Whether the back end can trace a byte of `op` to a byte of an operand.
static bool movesBytes(Instruction &op) {
  using namespace PatternMatch;
  return joinsBytes(op) || op.isShift() || op.getOpcode() == Instruction::And ||
         isa<TruncInst, ZExtInst, SExtInst, BitCastInst, FreezeInst,
             ExtractElementInst, InsertElementInst, ShuffleVectorInst>(op) ||
         match(&op, m_BSwap(m_Value()));
}

/// Whether `op` is, or may become, a signed shift right by whole bytes.
static bool makesSignBytes(Instruction &op) {
  using namespace PatternMatch;
  const APInt *distance = nullptr;
  if (match(&op, m_AShr(m_Value(), m_APInt(distance))))
    return distance->urem(8) == 0;
  return isa<SExtInst>(op) &&
         is_contained({8u, 16u},
                      op.getOperand(0)->getType()->getScalarSizeInBits());
}

/// LLVM 22 makes one `v_perm_b32` of bytes that are moved and joined, but takes
/// the sign bytes of `x >> 24` for bytes of `x`. This hides such values.
///
///   %s = ashr i32 %x, 24           %s = ashr i32 %x, 24
///                            =>    %t = call asm "", "=v,0"(%s)
///   %y = or i32 %s, %z             %y = or i32 %t, %z
static void hideSignBytes(Function &kernel) {
  SetVector<Instruction *> traced;
  for (Instruction &op : instructions(kernel))
    if (joinsBytes(op))
      traced.insert(&op);
  for (size_t next = 0; next < traced.size(); ++next)
    for (Use &use : traced[next]->operands()) {
      auto *source = dyn_cast<Instruction>(use.get());
      if (!source || !movesBytes(*source))
        continue;
      if (!makesSignBytes(*source)) {
        traced.insert(source);
        continue;
      }
      IRBuilder<> builder(traced[next]);
      use.set(pinToRegisters(Lanes(builder, source)).getValue());
    }
}

namespace {
class AmdBackend final : public Backend {
public:
  using Backend::Backend;

  StringRef getTriple() const override { return "amdgcn-amd-amdhsa"; }

  std::string getFeatures() const override {
    // Accesses keep the widths and alignments that were scheduled.
    return "-unaligned-access-mode,-load-store-opt,"
           // LLVM 22 forms `v_dot4` from a chain of byte products without
           // checking that each link is an addition, so `a * b + (c * d & m)`
           // becomes `a * b + c * d + m`. That combine asks for this feature.
           "-dot7-insts";
  }

  void createEntry(Function &kernel,
                   const KernelProperties &properties) const override {
    kernel.getParent()->addModuleFlag(Module::Error,
                                      "amdhsa_code_object_version", 500);
    kernel.addFnAttr("amdgpu-flat-work-group-size",
                     formatv("{0},{0}", properties.threads).str());
    LLVMContext &context = kernel.getContext();
    auto size = [&](int64_t extent) {
      return ConstantAsMetadata::get(
          ConstantInt::get(Type::getInt32Ty(context), extent));
    };
    kernel.setMetadata(
        "reqd_work_group_size",
        MDNode::get(context, {size(properties.threads), size(1), size(1)}));
    // Keeps LLVM from merging accesses beyond the widths that were scheduled.
    kernel.addFnAttr(Attribute::NoImplicitFloat);
    if (!properties.residentWorkgroups)
      return;
    int64_t simdsPerUnit = getCodeGenFeatures(target).simdsPerUnit;
    int64_t waves = properties.residentWorkgroups *
                    divideCeil(properties.threads, target.waveSize);
    kernel.addFnAttr("amdgpu-waves-per-eu",
                     std::to_string(divideCeil(waves, simdsPerUnit)));
  }

  void prepare(Function &function) const override { hideMaskedLoads(function); }

  void rewriteVectors(Function &function) const override {
    mlir::fuse::CodeGenFeatures features = getCodeGenFeatures(target);
    if (!features.roundsToBFloat16)
      roundToBFloat16WithIntegers(function);
    if (features.hasPackedFloats)
      hideFloatPairs(function);
  }

  /// LLVM 22 can mistake a vector wider than a register for an f64, and then
  /// negates only its last element. Loads and stores stay wide.
  StringRef getFunctionPasses() const override {
    return "scalarizer<min-bits=32>";
  }

  void finish(Function &function) const override {
    revealFloatPairs(function);
    if (!getCodeGenFeatures(target).hasMaximum)
      mergeNaNChecks(function);
    hideSignBytes(function);
    widenBFloat16InPairs(function);
    deferUsesOfLoads(function);
    separateDirectLoads(function);
  }

  /// Finds that the kernel needs no hidden arguments and no dispatch packet.
  StringRef getModulePasses() const override { return "amdgpu-attributor"; }

  std::string
  describeResources(StringRef assembly,
                    const KernelProperties &properties) const override {
    auto accesses = [&](StringRef verb) {
      return describeAccesses(
          assembly, (verb + "s").str(),
          "global_" + verb +
              "_(d16_)?(hi_)?[usib]?(byte|short|dword|[0-9]+)x?([0-9])?",
          [](ArrayRef<StringRef> groups) {
            int64_t named = groups[3] == "byte"    ? 8
                            : groups[3] == "short" ? 16
                                                   : 32;
            return toNumber(groups[3], named) / 8 * toNumber(groups[4], 1);
          });
    };
    return formatv(
        "{0} vector and {1} scalar registers, {2} B workgroup memory, {3} B "
        "scratch, occupancy {4} waves a SIMD, {5}, {6}",
        findNumber(assembly, "\\.vgpr_count: +([0-9]+)"),
        findNumber(assembly, "\\.sgpr_count: +([0-9]+)"),
        findNumber(assembly, "\\.group_segment_fixed_size: +([0-9]+)"),
        findNumber(assembly, "\\.private_segment_fixed_size: +([0-9]+)"),
        findNumber(assembly, "; Occupancy: ([0-9]+)"), accesses("load"),
        accesses("store"));
  }
};
} // namespace

std::unique_ptr<Backend> createAmdBackend(const Target &target) {
  return std::make_unique<AmdBackend>(target);
}

} // namespace mlir_fuse::codegen
