// Drives one kernel through LLVM: translate, expand, clean up, emit, link.

#include "CodeGen/CodeGen.h"

#include "CodeGen/FatalErrors.h"
#include "CodeGen/Lowering.h"
#include "CodeGen/Machine.h"
#include "CodeGen/Steps.h"
#include "Dialect/Fuse/Attributes.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir_fuse::codegen;

namespace mlir::fuse {

/// NaN, infinities and the order of sums keep their meaning.
static void allowApproximations(llvm::Function &kernel) {
  llvm::FastMathFlags flags;
  flags.setAllowContract();
  flags.setAllowReciprocal();
  flags.setApproxFunc();
  for (llvm::Instruction &op : llvm::instructions(kernel))
    if (isa<llvm::FPMathOperator>(op) && !isa<llvm::CastInst>(op))
      op.setFastMathFlags(flags);
}

static void setAmdAttributes(llvm::Function &kernel, const Target &target,
                             int64_t threads, int64_t residentWorkgroups) {
  kernel.getParent()->addModuleFlag(llvm::Module::Error,
                                    "amdhsa_code_object_version", 500);
  kernel.addFnAttr("amdgpu-flat-work-group-size",
                   llvm::formatv("{0},{0}", threads).str());
  llvm::LLVMContext &context = kernel.getContext();
  auto size = [&](int64_t extent) {
    return llvm::ConstantAsMetadata::get(
        llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), extent));
  };
  kernel.setMetadata(
      "reqd_work_group_size",
      llvm::MDNode::get(context, {size(threads), size(1), size(1)}));
  // Keeps LLVM from merging accesses beyond the widths that were scheduled.
  kernel.addFnAttr(llvm::Attribute::NoImplicitFloat);
  if (!residentWorkgroups)
    return;
  int64_t simdsPerUnit = target.waveSize == 64 ? 4 : 2;
  int64_t waves =
      residentWorkgroups * llvm::divideCeil(threads, target.waveSize);
  kernel.addFnAttr("amdgpu-waves-per-eu",
                   std::to_string(llvm::divideCeil(waves, simdsPerUnit)));
}

static void setNvidiaAttributes(llvm::Function &kernel, int64_t threads,
                                int64_t residentWorkgroups) {
  kernel.removeFnAttr("nvvm.maxntid");
  kernel.addFnAttr("nvvm.reqntid", std::to_string(threads));
  if (residentWorkgroups)
    kernel.addFnAttr("nvvm.minctasm", std::to_string(residentWorkgroups));
}

/// Sets up the way in, once the functions are LLVM IR.
using FinishEntry = function_ref<void(llvm::Module &)>;

static FailureOr<CodeObject> runLLVM(Operation *module,
                                     const CodeGenOptions &options,
                                     FinishEntry finishEntry) {
  const Target &target = options.target;
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> code = translateModuleToLLVMIR(
      module, context, "kernel", /*disableVerification=*/true);
  if (!code)
    return failure();
  Machine machine(target, *code);
  machine.adopt(*code);
  finishEntry(*code);
  for (llvm::Function &function : *code) {
    function.setDoesNotThrow();
    if (options.fastMath)
      allowApproximations(function);
    expandMath(function, target);
    expandConversions(function, target);
    if (!target.isGpu())
      emulateBFloat16(function);
  }
  if (target.isGpu())
    if (llvm::Error error = linkDeviceLibrary(*code, target))
      return module->emitError(llvm::toString(std::move(error)));

  machine.optimize(*code);
  if (target.kind == Target::Kind::Nvidia)
    llvm::for_each(*code, selectSignedBooleans);
  if (!target.isGpu())
    llvm::for_each(*code, narrowProducts);
  llvm::for_each(*code, widenBFloat16InPairs);
  if (target.kind == Target::Kind::Nvidia)
    llvm::for_each(*code, separateTruncationsFromStores);
  CodeObject object;
  if (options.listings)
    llvm::raw_string_ostream(object.llvmIR) << *code;
  if (llvm::Error error = machine.emit(
          *code, object.bytes, options.listings ? &object.assembly : nullptr))
    return module->emitError(llvm::toString(std::move(error)));
  return object;
}

static FailureOr<CodeObject> compile(Operation *module,
                                     const CodeGenOptions &options,
                                     FinishEntry finishEntry) {
  if (failed(lowerToLLVMDialect(module, options.target)))
    return failure();
  FailureOr<CodeObject> object = failure();
  if (llvm::Error error = runUntilFatalError(
          [&] { object = runLLVM(module, options, finishEntry); }))
    return module->emitError(llvm::toString(std::move(error)));
  return object;
}

FailureOr<gpu::GPUFuncOp> getKernel(gpu::GPUModuleOp module) {
  auto kernels = module.getOps<gpu::GPUFuncOp>();
  if (!llvm::hasSingleElement(*module.getBody()) || kernels.empty() ||
      !(*kernels.begin()).isKernel())
    return module.emitOpError("expected one kernel and nothing else");
  return *kernels.begin();
}

int64_t getThreadCount(gpu::GPUFuncOp kernel) {
  return kernel.getKnownBlockSize() ? kernel.getKnownBlockSize()->front() : 1;
}

FailureOr<CodeObject> generateCode(gpu::GPUModuleOp module,
                                   const CodeGenOptions &options) {
  FailureOr<gpu::GPUFuncOp> source = getKernel(module);
  if (failed(source))
    return failure();
  const Target &target = options.target;
  int64_t threads = getThreadCount(*source);
  auto cap = (*source)->getAttrOfType<IntegerAttr>(residentAttrName);
  int64_t residentWorkgroups = cap ? cap.getValue().getLimitedValue(64) : 0;

  OwningOpRef<gpu::GPUModuleOp> copy = module.clone();
  adaptKernel(*getKernel(*copy), target);
  return compile(*copy, options, [&](llvm::Module &code) {
    llvm::Function &kernel = *code.getFunction(source->getName());
    if (target.kind == Target::Kind::Amd)
      setAmdAttributes(kernel, target, threads, residentWorkgroups);
    else if (target.kind == Target::Kind::Nvidia)
      setNvidiaAttributes(kernel, threads, residentWorkgroups);
    else
      createHostEntry(kernel);
  });
}

FailureOr<CodeObject> generateHostLibrary(ModuleOp module,
                                          const CodeGenOptions &options) {
  return compile(module, options, [](llvm::Module &) {});
}

} // namespace mlir::fuse
