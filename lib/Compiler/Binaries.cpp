// Replaces kernels by `gpu.binary` ops, and reads those back.

#include "Compiler/Binaries.h"

#include "CodeGen/CodeGen.h"
#include "Dialect/Fuse/Attributes.h"
#include "Executable/Files.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/IR/Threading.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::fuse {
namespace {

/// One distinct kernel, and the modules that hold it.
struct Job {
  gpu::GPUFuncOp kernel;
  SmallVector<gpu::GPUModuleOp> modules;
  CodeObject object;
};

} // namespace

constexpr size_t kIdBytes = 16;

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

/// The generic form has no locations and numbers values by position. The cache
/// itself keeps the builds of the compiler apart.
static std::string getKernelId(gpu::GPUFuncOp kernel,
                               const CodeGenOptions &options) {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << options.target.chip << (options.fastMath ? " fast-math\n" : "\n");
  kernel->print(os, OpPrintingFlags().printGenericOpForm().useLocalScope());
  return llvm::toHex(
      llvm::BLAKE3::hash<kIdBytes>(llvm::arrayRefFromStringRef(text)),
      /*LowerCase=*/true);
}

/// What the kernel computes, and its schedule: "exp, addf; width=4,...".
static std::string getDescription(gpu::GPUFuncOp kernel) {
  SmallVector<StringRef> parts;
  for (StringRef name : {descriptionAttrName, scheduleAttrName})
    if (auto text = kernel->getAttrOfType<StringAttr>(name))
      parts.push_back(text);
  return llvm::join(parts, "; ");
}

static Attribute getTargetAttr(Builder &builder, const Target &target) {
  constexpr int kOptLevel = 2;
  switch (target.kind) {
  case Target::Kind::Amd:
    return builder.getAttr<ROCDL::ROCDLTargetAttr>(
        kOptLevel, "amdgcn-amd-amdhsa", target.chip, "", "500");
  case Target::Kind::Nvidia:
    return builder.getAttr<NVVM::NVVMTargetAttr>(
        kOptLevel, "nvptx64-nvidia-cuda", target.chip, "");
  case Target::Kind::Cpu:
    break;
  }
  return builder.getAttr<LLVM::TargetAttr>(
      builder.getStringAttr("x86_64-unknown-linux-gnu"),
      builder.getStringAttr(target.chip), nullptr);
}

static void replaceModules(Job &job, StringRef id, const Target &target) {
  OpBuilder builder(job.kernel);
  SmallVector<int32_t> written;
  for (auto [index, type] : llvm::enumerate(job.kernel.getArgumentTypes()))
    if (isa<LLVM::LLVMPointerType>(type) &&
        !job.kernel.getArgAttr(index, LLVM::LLVMDialect::getReadonlyAttrName()))
      written.push_back(index);
  DictionaryAttr properties = builder.getDictionaryAttr(
      {{"id", builder.getStringAttr(id)},
       {"symbol", job.kernel.getNameAttr()},
       {"threads", builder.getI32IntegerAttr(getThreadCount(job.kernel))},
       {"description", builder.getStringAttr(getDescription(job.kernel))},
       {"written", builder.getDenseI32ArrayAttr(written)}});
  auto object = gpu::ObjectAttr::get(
      getTargetAttr(builder, target),
      target.kind == Target::Kind::Nvidia ? gpu::CompilationTarget::Assembly
                                          : gpu::CompilationTarget::Binary,
      builder.getStringAttr(job.object.bytes), properties);
  for (gpu::GPUModuleOp module : job.modules) {
    builder.setInsertionPoint(module);
    gpu::BinaryOp::create(builder, module.getLoc(), module.getName(),
                          /*offloadingHandler=*/nullptr,
                          builder.getArrayAttr(object));
    module.erase();
  }
}

/// Files are named by chip and ID, which no input can turn into a path.
static LogicalResult dump(Job &job, StringRef id, const Target &target,
                          StringRef directory) {
  if (std::error_code error = llvm::sys::fs::create_directories(directory))
    return emitError(UnknownLoc::get(job.kernel.getContext()))
           << "cannot create '" << directory << "': " << error.message();
  std::string source;
  llvm::raw_string_ostream os(source);
  job.modules.front()->print(os, OpPrintingFlags().useLocalScope());
  SmallVector<std::pair<StringRef, StringRef>> files = {
      {"mlir", source}, {"ll", job.object.llvmIR}};
  if (target.kind == Target::Kind::Nvidia)
    files.emplace_back("ptx", job.object.bytes);
  else
    files.append({{target.isGpu() ? "hsaco" : "so", job.object.bytes},
                  {"s", job.object.assembly}});
  for (auto [extension, bytes] : files) {
    mlir_fuse::Status status = mlir_fuse::writeFileAtomically(
        llvm::formatv("{0}/{1}-{2}.{3}", directory, target.chip,
                      id.take_front(8), extension),
        bytes);
    if (status.failed())
      return emitError(UnknownLoc::get(job.kernel.getContext()),
                       status.getError().message);
  }
  return success();
}

LogicalResult generateBinaries(ModuleOp module, const BinaryOptions &options,
                               BinaryReport &report) {
  FailureOr<Target> target = getModuleTarget(module);
  if (failed(target))
    return failure();
  CodeGenOptions codeGen{*target, options.fastMath,
                         options.stats || !options.dumpDir.empty()};
  using Jobs =
      llvm::MapVector<std::string, Job, std::map<std::string, unsigned>>;
  Jobs jobs;
  for (auto kernelModule : module.getOps<gpu::GPUModuleOp>()) {
    FailureOr<gpu::GPUFuncOp> kernel = getKernel(kernelModule);
    if (failed(kernel))
      return failure();
    Job &job = jobs[getKernelId(*kernel, codeGen)];
    if (job.modules.empty())
      job.kernel = *kernel;
    job.modules.push_back(kernelModule);
  }

  // The cache has no listings.
  const FuseKernelCache *cache = options.cache;
  SmallVector<Jobs::value_type *> misses;
  for (Jobs::value_type &entry : jobs) {
    FuseBytes code;
    if (cache && !codeGen.listings &&
        cache->lookup(cache->context, entry.first.c_str(), &code))
      entry.second.object.bytes.assign(code.data, code.size);
    else
      misses.push_back(&entry);
  }
  auto compile = [&](Jobs::value_type *entry) {
    auto &[id, job] = *entry;
    FailureOr<CodeObject> object = generateCode(job.modules.front(), codeGen);
    if (failed(object))
      return failure();
    job.object = std::move(*object);
    if (cache)
      cache->store(cache->context, id.c_str(),
                   {job.object.bytes.data(), job.object.bytes.size()});
    return success();
  };
  if (failed(failableParallelForEach(module.getContext(), misses, compile)))
    return failure();
  report.kernelsCompiled += misses.size();
  report.cacheHits += jobs.size() - misses.size();

  for (auto &[id, job] : jobs) {
    if (options.stats)
      report.stats += llvm::formatv(
          "{0}-{1}: {2}\n  {3}{4}\n", target->chip, StringRef(id).take_front(8),
          getDescription(job.kernel),
          target->isGpu()
              ? std::to_string(getThreadCount(job.kernel)) + " threads, "
              : "",
          describeResources(job.object.assembly, *target));
    if (!options.dumpDir.empty() &&
        failed(dump(job, id, *target, options.dumpDir)))
      return failure();
    replaceModules(job, id, *target);
  }
  return success();
}

FailureOr<Binary> readBinary(gpu::BinaryOp op) {
  auto object = cast<gpu::ObjectAttr>(op.getObjects()[0]);
  DictionaryAttr properties = object.getProperties();
  if (!properties)
    properties = DictionaryAttr::get(op.getContext());
  auto id = properties.getAs<StringAttr>("id");
  auto symbol = properties.getAs<StringAttr>("symbol");
  auto threads = properties.getAs<IntegerAttr>("threads");
  auto description = properties.getAs<StringAttr>("description");
  auto written = properties.getAs<DenseI32ArrayAttr>("written");
  if (!id || !symbol || !threads || !description || !written)
    return op.emitOpError("was not made by --fuse-gpu-pipeline");

  Binary binary;
  binary.kernel = {id.str(), symbol.str(),
                   static_cast<uint32_t>(threads.getValue().getLimitedValue()),
                   description.str(), object.getObject().str()};
  binary.written = written.asArrayRef();
  if (auto host = dyn_cast<LLVM::TargetAttr>(object.getTarget())) {
    llvm::Expected<Target> level = Target::get("cpu:" + host.getChip().str());
    if (!level)
      return op.emitError(llvm::toString(level.takeError()));
    binary.cpuFeatures = level->cpuFeatures;
  }
  return binary;
}

} // namespace mlir::fuse
