// Drives one kernel through LLVM: translate, expand, clean up, emit, link.

#include "CodeGen/CodeGen.h"

#include "CodeGen/Lowering.h"
#include "CodeGen/Machine.h"
#include "CodeGen/Steps.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Operator.h"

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

/// Makes `module` ready for instruction selection.
static llvm::Error prepare(llvm::Module &module, gpu::GPUFuncOp source,
                           const CodeGenOptions &options) {
  const Target &target = options.target;
  llvm::Function *kernel = module.getFunction(source.getName());
  if (options.fastMath)
    allowApproximations(*kernel);
  expandMath(*kernel, target);
  expandConversions(*kernel);

  int64_t threads = getThreadCount(source);
  auto resident =
      source->getAttrOfType<IntegerAttr>("fuse.resident_workgroups");
  int64_t residentWorkgroups = resident ? resident.getInt() : 0;
  switch (target.kind) {
  case Target::Kind::Cpu:
    kernel = &createHostEntry(*kernel);
    emulateBFloat16(*kernel);
    break;
  case Target::Kind::Amd:
    setAmdAttributes(*kernel, target, threads, residentWorkgroups);
    break;
  case Target::Kind::Nvidia:
    setNvidiaAttributes(*kernel, threads, residentWorkgroups);
    break;
  }
  kernel->setDoesNotThrow();
  return linkDeviceLibrary(module, target);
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
  FailureOr<gpu::GPUFuncOp> kernel = getKernel(module);
  if (failed(kernel))
    return failure();
  OwningOpRef<gpu::GPUModuleOp> lowered = module.clone();
  if (failed(lowerToLLVMDialect(*lowered, options.target)))
    return failure();

  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> code =
      translateModuleToLLVMIR(*lowered, context, "kernel",
                              /*disableVerification=*/true);
  if (!code)
    return failure();
  Machine machine(options.target);
  machine.adopt(*code);

  CodeObject object;
  llvm::Error error = prepare(*code, *kernel, options);
  if (!error) {
    machine.optimize(*code);
    if (options.listings)
      llvm::raw_string_ostream(object.llvmIR) << *code;
    error = machine.emit(*code, object.bytes,
                         options.listings ? &object.assembly : nullptr);
  }
  if (error)
    return kernel->emitError(llvm::toString(std::move(error)));
  return object;
}

} // namespace mlir::fuse
