// The math library behind f64 and the rarer f32 functions: on GPUs the part of
// libclc that CMakeLists.txt cuts out, and on the CPU the system's libm.

#include "CodeGen/Steps.h"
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

std::string getLibrarySymbol(StringRef name, FunctionType *type,
                             const Target &target) {
  bool isFloat = type->getReturnType()->isFloatTy();
  if (!target.isGpu())
    return (name + (isFloat ? "f" : "")).str();
  return ("_Z" + Twine(name.size()) + name +
          std::string(type->getNumParams(), isFloat ? 'f' : 'd'))
      .str();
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
