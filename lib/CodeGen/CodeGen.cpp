// Drives one kernel through its back end: convert, translate, expand, clean up,
// emit, link.

#include "CodeGen/CodeGen.h"

#include "CodeGen/FatalErrors.h"
#include "CodeGen/Lowering.h"
#include "CodeGen/Machine.h"
#include "Dialect/Fuse/Attributes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Operator.h"

using namespace mlir_fuse::codegen;

namespace mlir::fuse {

void insertCodeGenDialects(DialectRegistry &registry, Target::Kind kind) {
  insertLoweringDialects(registry);
  if (kind == Target::Kind::Amd)
    insertAmdDialects(registry);
  else if (kind == Target::Kind::Nvidia)
    insertNvidiaDialects(registry);
}

static std::unique_ptr<Backend> createBackend(const Target &target) {
  if (target.kind == Target::Kind::Amd)
    return createAmdBackend(target);
  return target.isGpu() ? createNvidiaBackend(target)
                        : createCpuBackend(target);
}

static LogicalResult convertKernel(gpu::GPUFuncOp kernel,
                                   const Target &target) {
  if (target.kind == Target::Kind::Amd)
    return convertToRocdl(kernel, target);
  return target.isGpu() ? convertToNvvm(kernel, target) : convertToLlvm(kernel);
}

FailureOr<Target> getModuleTarget(ModuleOp module) {
  auto name = module->getAttrOfType<StringAttr>(targetAttrName);
  if (!name)
    return module.emitError() << "expected the string attribute "
                              << targetAttrName << " on the module";
  llvm::Expected<Target> target = Target::get(name);
  if (!target)
    return module.emitError(llvm::toString(target.takeError()));
  return *target;
}

/// A conversion adds declarations and globals beside the kernel.
static FunctionOpInterface findKernel(gpu::GPUModuleOp module) {
  auto kernels = llvm::to_vector(llvm::make_filter_range(
      module.getOps<FunctionOpInterface>(), gpu::GPUDialect::isKernel));
  if (kernels.size() != 1)
    return nullptr;
  bool isAlone =
      isa<gpu::GPUFuncOp>(*kernels.front())
          ? llvm::hasSingleElement(*module.getBody())
          : llvm::all_of(*module.getBody(),
                         llvm::IsaPred<LLVM::LLVMFuncOp, LLVM::GlobalOp>);
  return isAlone && !kernels.front().isExternal() ? kernels.front() : nullptr;
}

static LogicalResult checkWorkgroupMemory(gpu::GPUFuncOp kernel) {
  for (auto [index, memory] :
       llvm::enumerate(kernel.getWorkgroupAttributions())) {
    auto type = cast<MemRefType>(memory.getType());
    if (!type.hasStaticShape() || !type.getLayout().isIdentity() ||
        !getElementTypeOrSelf(type.getElementType()).isIntOrIndexOrFloat())
      return kernel.emitError() << "expected dense workgroup memory of "
                                   "numbers, with a static shape, got "
                                << type;
    if (int64_t alignment = getWorkgroupAlignment(kernel, index);
        !llvm::isPowerOf2_64(alignment))
      return kernel.emitError()
             << "expected workgroup memory aligned to a power of two, got "
             << alignment;
  }
  return success();
}

FailureOr<KernelInfo> getKernel(gpu::GPUModuleOp module, const Target &target) {
  FunctionOpInterface function = findKernel(module);
  if (!function)
    return module.emitOpError("expected one kernel and nothing else");
  KernelInfo kernel{{function.getName().str(), target.chip}, function};
  auto threads = function->getAttrOfType<DenseI32ArrayAttr>(
      gpu::GPUDialect::KnownBlockSizeAttrHelper::getNameStr());
  if (auto source = dyn_cast<gpu::GPUFuncOp>(*function)) {
    if (failed(checkWorkgroupMemory(source)))
      return failure();
    threads = source.getKnownBlockSizeAttr();
  }
  if (threads)
    kernel.threads = threads[0];
  if (auto resident = function->getAttrOfType<IntegerAttr>(residentAttrName))
    kernel.residentWorkgroups = resident.getValue().getLimitedValue(64);
  if (target.kind == Target::Kind::Nvidia &&
      failed(addNvidiaProperties(function, target, kernel)))
    return failure();
  return kernel;
}

LogicalResult convertKernels(ModuleOp module, StringRef targetName,
                             Target::Kind kind) {
  StringRef usual = kind == Target::Kind::Amd      ? "gfx942"
                    : kind == Target::Kind::Nvidia ? "sm_90"
                                                   : "cpu";
  if (!module->hasAttr(targetAttrName))
    module->setAttr(targetAttrName,
                    StringAttr::get(module.getContext(),
                                    targetName.empty() ? usual : targetName));
  FailureOr<Target> target = getModuleTarget(module);
  if (failed(target))
    return failure();
  if (target->kind != kind)
    return module.emitError()
           << "expected a target such as " << usual << ", got " << target->name;
  if (!targetName.empty()) {
    llvm::Expected<Target> named = Target::get(targetName);
    if (!named)
      return module.emitError(llvm::toString(named.takeError()));
    if (named->chip != target->chip)
      return module.emitError() << "the kernels are scheduled for "
                                << target->name << ", not " << targetName;
  }

  auto convert = [&](gpu::GPUModuleOp kernelModule) {
    FailureOr<KernelInfo> kernel = getKernel(kernelModule, *target);
    if (failed(kernel) || kernel->isConverted())
      return success(succeeded(kernel));
    return convertKernel(cast<gpu::GPUFuncOp>(*kernel->function), *target);
  };
  return failableParallelForEach(module.getContext(),
                                 module.getOps<gpu::GPUModuleOp>(), convert);
}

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

/// `kernel` is null for a module of plain functions.
static FailureOr<CodeObject> runLLVM(Operation *module,
                                     const KernelInfo *kernel,
                                     const CodeGenOptions &options) {
  const Target &target = options.target;
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> code = translateModuleToLLVMIR(
      module, context, "kernel", /*disableVerification=*/true);
  if (!code)
    return failure();
  std::unique_ptr<Backend> backend = createBackend(target);
  Machine machine(*backend, kernel ? kernel->processor : target.chip,
                  kernel ? kernel->features : "");
  machine.adopt(*code);
  if (kernel) {
    llvm::Function &entry =
        *code->getFunction(SymbolTable::getSymbolName(kernel->function));
    entry.setName(kernel->symbol);
    backend->createEntry(entry, *kernel);
  }
  for (llvm::Function &function : *code) {
    function.setDoesNotThrow();
    if (options.fastMath)
      allowApproximations(function);
    expandMath(function, target);
    expandFloat8Casts(function, target);
    expandConversions(function, target);
    backend->prepare(function);
  }
  if (target.isGpu())
    if (llvm::Error error = linkDeviceLibrary(*code, target))
      return module->emitError(llvm::toString(std::move(error)));

  machine.optimize(*code);
  CodeObject object;
  if (options.listings)
    llvm::raw_string_ostream(object.llvmIR) << *code;
  if (llvm::Error error = machine.emit(
          *code, object.bytes, options.listings ? &object.assembly : nullptr))
    return module->emitError(llvm::toString(std::move(error)));
  return object;
}

static FailureOr<CodeObject> compile(Operation *module,
                                     const KernelInfo *kernel,
                                     const CodeGenOptions &options) {
  FailureOr<CodeObject> object = failure();
  if (llvm::Error error = runUntilFatalError(
          [&] { object = runLLVM(module, kernel, options); }))
    return module->emitError(llvm::toString(std::move(error)));
  return object;
}

FailureOr<CodeObject> generateCode(const KernelInfo &kernel,
                                   const CodeGenOptions &options) {
  OwningOpRef<gpu::GPUModuleOp> copy =
      kernel.function->getParentOfType<gpu::GPUModuleOp>().clone();
  if (!kernel.isConverted() &&
      failed(convertKernel(*copy->getOps<gpu::GPUFuncOp>().begin(),
                           options.target)))
    return failure();
  return compile(*copy, &kernel, options);
}

FailureOr<CodeObject> generateHostLibrary(ModuleOp module,
                                          const CodeGenOptions &options) {
  if (failed(convertFunctionsToLlvm(module)))
    return failure();
  return compile(module, /*kernel=*/nullptr, options);
}

std::string describeResources(const KernelInfo &kernel, StringRef assembly,
                              const Target &target) {
  return createBackend(target)->describeResources(assembly, kernel);
}

} // namespace mlir::fuse
