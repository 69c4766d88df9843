// The math library behind f64 and the rarer f32 functions: on GPUs the part of
// libclc that libclc/extract cuts out, and on the CPU the system's libm.

#include "CodeGen/Math/Formulas.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Operator.h"
#include "llvm/Linker/Linker.h"

using namespace llvm;

#define FUSE_EMBED(name, file)                                                 \
  asm(".pushsection .rodata\n.balign 8\n" #name ": .incbin \"" file            \
      "\"\n" #name "End:\n.popsection");                                       \
  extern "C" __attribute__((visibility("hidden"))) const char name[],          \
      name##End[]

FUSE_EMBED(fuseAmdBitcode, FUSE_BITCODE_DIR "/amdgcn-amd-amdhsa.bc");
FUSE_EMBED(fuseNvidiaBitcode, FUSE_BITCODE_DIR "/nvptx64--.bc");

namespace mlir_fuse::codegen {

static Lanes callEachLane(StringRef name, ArrayRef<Lanes> arguments,
                          const Target &target) {
  IRBuilderBase &builder = arguments[0].getBuilder();
  Type *element = arguments[0].getElementType();
  bool isFloat = element->isFloatTy();
  std::string symbol =
      target.isGpu() ? ("_Z" + Twine(name.size()) + name +
                        std::string(arguments.size(), isFloat ? 'f' : 'd'))
                           .str()
                     : (name + (isFloat ? "f" : "")).str();
  FunctionCallee callee =
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          symbol,
          FunctionType::get(
              element, SmallVector<Type *>(arguments.size(), element), false));
  SmallVector<Lanes> operands(arguments);
  if (target.isGpu())
    transform(operands, operands.begin(), optimizationBarrier);
  // On AMD every call is inlined, and LLVM's time is quadratic in the copies.
  auto map = target.kind == Target::Kind::Amd ? mapLanesInLoop : mapLanes;
  return map(operands, [&](ArrayRef<Value *> scalars) {
    CallInst *call = builder.CreateCall(callee, scalars);
    // Nothing reads errno. LLVM may drop an unused call, but must not trade it
    // for code with other bits when an argument happens to be constant.
    call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    call->addFnAttr(Attribute::WillReturn);
    call->addFnAttr(Attribute::NoBuiltin);
    return call;
  });
}

Lanes callLibrary(StringRef name, ArrayRef<Lanes> arguments,
                  const Target &target) {
  if (!target.isGpu())
    return callEachLane(name, arguments, target);

  // The rest makes up for the places where libclc departs from C.
  Lanes x = arguments[0];
  bool isFloat = x.getElementType()->isFloatTy();
  // In f32 it would flush a denormal remainder.
  if (isFloat && name == "fmod") {
    Type *wide = x.getBuilder().getDoubleTy();
    return callEachLane(name, {x.convert(wide), arguments[1].convert(wide)},
                        target)
        .convert(x.getElementType());
  }
  // An exponent near the largest f64 overflows on the way. Beyond this bound
  // all exponents of one sign give the same power.
  if (!isFloat && name == "pow")
    return callEachLane(
        name, {x, arguments[1].atMost(0x1p100).atLeast(-0x1p100)}, target);
  Lanes result = callEachLane(name, arguments, target);
  // These lose the sign of a zero.
  if (!isFloat &&
      is_contained({"asin", "atan", "erf", "expm1", "sin", "tan"}, name))
    return result.unless(x == 0, x);
  return result;
}

/// OpenCL lets division and square roots be off by several ulp and lose
/// denormals; the library's functions are closer without that licence.
static void makeExact(Function &function) {
  for (Instruction &op : instructions(function)) {
    op.setMetadata(LLVMContext::MD_fpmath, nullptr);
    if (isa<FPMathOperator>(op))
      op.copyFastMathFlags(FastMathFlags());
  }
}

Error linkDeviceLibrary(Module &module, const Target &target) {
  auto isLibraryCall = [](Function &function) {
    return function.isDeclaration() && function.getName().starts_with("_Z");
  };
  if (none_of(module, isLibraryCall))
    return Error::success();

  bool isAmd = target.kind == Target::Kind::Amd;
  StringRef bitcode =
      isAmd ? StringRef(fuseAmdBitcode, fuseAmdBitcodeEnd - fuseAmdBitcode)
            : StringRef(fuseNvidiaBitcode,
                        fuseNvidiaBitcodeEnd - fuseNvidiaBitcode);
  Expected<std::unique_ptr<Module>> library =
      getLazyBitcodeModule({bitcode, "libclc"}, module.getContext());
  if (!library)
    return library.takeError();
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (Linker::linkModules(module, std::move(*library), Linker::LinkOnlyNeeded))
    return createStringError("cannot link the device math library");

  // Only what came from the library is hidden.
  for (GlobalValue &value : module.global_values()) {
    if (!value.hasHiddenVisibility())
      continue;
    value.setLinkage(GlobalValue::InternalLinkage);
    auto *function = dyn_cast<Function>(&value);
    if (!function)
      continue;
    makeExact(*function);
    function->setAttributes(AttributeList());
    // A call on AMD needs a stack, which is scratch memory. PTX calls are left
    // for the driver's assembler to inline or not.
    if (isAmd)
      function->addFnAttr(Attribute::AlwaysInline);
  }
  return Error::success();
}

} // namespace mlir_fuse::codegen
