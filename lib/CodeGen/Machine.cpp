// LLVM's optimizer and back end, set up for one target.

#include "CodeGen/Machine.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/IPO/AlwaysInliner.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/InferAddressSpaces.h"
#include "llvm/Transforms/Scalar/LICM.h"
#include "llvm/Transforms/Scalar/LoopPassManager.h"
#include "llvm/Transforms/Scalar/LoopRotation.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <mutex>

using namespace llvm;

namespace mlir_fuse::codegen {

#define FUSE_INITIALIZE_BACK_END(name)                                         \
  LLVMInitialize##name##TargetInfo();                                          \
  LLVMInitialize##name##Target();                                              \
  LLVMInitialize##name##TargetMC();                                            \
  LLVMInitialize##name##AsmPrinter()

static void initializeBackEnds() {
  FUSE_INITIALIZE_BACK_END(AMDGPU);
  FUSE_INITIALIZE_BACK_END(NVPTX);
  FUSE_INITIALIZE_BACK_END(X86);
  // LLVM would join neighbouring stores into wide ones that are not aligned to
  // their size. It has no switch for that on a function or a target.
  static_cast<cl::opt<bool> *>(
      cl::getRegisteredOptions().at("combiner-store-merging"))
      ->setValue(false);
}

Machine::Machine(const Backend &backend, StringRef processor,
                 StringRef features)
    : backend(backend), target(backend.target) {
  static std::once_flag initialized;
  std::call_once(initialized, initializeBackEnds);
  Triple triple(backend.getTriple());
  TargetOptions options;
  options.MCOptions.AsmVerbose = target.kind == Target::Kind::Amd;
  std::string error;
  machine.reset(
      TargetRegistry::lookupTarget(triple, error)
          ->createTargetMachine(triple, processor,
                                backend.getFeatures() + "," + features.str(),
                                options, Reloc::PIC_));
}

void Machine::adopt(Module &module) const {
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
}

namespace {
struct Rewrite : PassInfoMixin<Rewrite> {
  PreservedAnalyses run(Function &function, FunctionAnalysisManager &) const {
    rewrite(function);
    return PreservedAnalyses::none();
  }
  std::function<void(Function &)> rewrite;
};
} // namespace

/// A kernel's shape is the schedule's decision, so no pass here unrolls or
/// vectorizes. The back ends bring their own passes for address arithmetic.
void Machine::optimize(Module &module) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(machine.get());
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);

  // Folding first drops the library calls that constants have made dead.
  FunctionPassManager fold;
  if (target.isGpu())
    fold.addPass(InferAddressSpacesPass());
  fold.addPass(EarlyCSEPass());
  fold.addPass(InstCombinePass());
  fold.addPass(SimplifyCFGPass());

  LoopPassManager loop;
  loop.addPass(LoopRotatePass());
  loop.addPass(LICMPass(LICMOptions()));
  FunctionPassManager hoist;
  hoist.addPass(
      createFunctionToLoopPassAdaptor(std::move(loop), /*UseMemorySSA=*/true));
  hoist.addPass(SimplifyCFGPass());
  hoist.addPass(Rewrite{{}, [&](Function &function) {
                          if (target.isGpu())
                            removeOptimizationBarriers(function, target);
                          backend.rewriteVectors(function);
                        }});
  if (StringRef last = backend.getFunctionPasses(); !last.empty())
    cantFail(builder.parsePassPipeline(hoist, last));
  hoist.addPass(
      Rewrite{{}, [&](Function &function) { backend.finish(function); }});

  ModulePassManager passes;
  passes.addPass(createModuleToFunctionPassAdaptor(std::move(fold)));
  passes.addPass(AlwaysInlinerPass());
  passes.addPass(GlobalDCEPass());
  passes.addPass(createModuleToFunctionPassAdaptor(std::move(hoist)));
  if (StringRef last = backend.getModulePasses(); !last.empty())
    cantFail(builder.parsePassPipeline(passes, last));
  passes.run(module, modules);
}

Error Machine::runBackEnd(Module &module, CodeGenFileType type,
                          std::string &output) {
  // Without a handler, LLVM prints an error and ends the process.
  std::string errors;
  module.getContext().setDiagnosticHandlerCallBack(
      [](const DiagnosticInfo *diagnostic, void *errors) {
        raw_string_ostream os(*static_cast<std::string *>(errors));
        DiagnosticPrinterRawOStream printer(os);
        if (diagnostic->getSeverity() == DS_Error)
          diagnostic->print(printer);
      },
      &errors);
  SmallString<0> buffer;
  raw_svector_ostream os(buffer);
  legacy::PassManager passes;
  machine->addPassesToEmitFile(passes, os, nullptr, type);
  passes.run(module);
  module.getContext().setDiagnosticHandlerCallBack(nullptr);
  output = buffer.str();
  return errors.empty() ? Error::success()
                        : createStringError(StringRef(errors).trim());
}

Error Machine::emit(Module &module, std::string &code, std::string *assembly) {
  if (assembly)
    if (Error error = runBackEnd(*CloneModule(module),
                                 CodeGenFileType::AssemblyFile, *assembly))
      return error;
  if (target.kind == Target::Kind::Nvidia)
    return runBackEnd(module, CodeGenFileType::AssemblyFile, code);
  std::string object;
  if (Error error = runBackEnd(module, CodeGenFileType::ObjectFile, object))
    return error;
  return linkSharedObject(object, target).moveInto(code);
}

} // namespace mlir_fuse::codegen
