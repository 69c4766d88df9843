// Replaces kernels by `gpu.binary` ops, and reads those back.

#include "CodeGen/Binaries.h"

#include "CodeGen/CodeGen.h"
#include "Dialect/Fuse/Attributes.h"
#include "Executable/Files.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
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
  KernelInfo kernel;
  SmallVector<gpu::GPUModuleOp> modules;
  CodeObject object;
};

} // namespace

constexpr size_t kIdBytes = 16;
/// How much of an ID goes into a symbol or a file's name.
constexpr size_t kShortIdDigits = 8;
/// Keeps a symbol within a column of a profiler's table.
constexpr size_t kMostSymbolPrefixBytes = 56;

/// The generic form has no locations and numbers values by position. The cache
/// itself keeps the builds of the compiler apart.
static std::string getKernelId(const KernelInfo &kernel,
                               const CodeGenOptions &options) {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << options.target.chip << (options.fastMath ? " fast-math\n" : "\n");
  for (Operation &op : *kernel.function->getBlock())
    op.print(
        os,
        OpPrintingFlags().printGenericOpForm().useLocalScope().enableDebugInfo(
            false));
  return llvm::toHex(
      llvm::BLAKE3::hash<kIdBytes>(llvm::arrayRefFromStringRef(text)),
      /*LowerCase=*/true);
}

/// What the kernel computes, and its schedule: "exp, addf; width=4,...".
static std::string getDescription(const KernelInfo &kernel) {
  SmallVector<StringRef> parts;
  for (StringRef name : {descriptionAttrName, scheduleAttrName})
    if (auto text = kernel.function->getAttrOfType<StringAttr>(name))
      parts.push_back(text);
  return llvm::join(parts, "; ");
}

/// The words of a description that tell most: a tiled product first, and no
/// casts, comparisons or arithmetic on indices if there is anything else.
static SmallVector<StringRef> findTellingWords(StringRef description,
                                               StringRef schedule) {
  static constexpr StringLiteral plumbing[] = {
      "extf", "extsi", "extui",  "truncf", "trunci", "bitcast", "sitofp",
      "cmpf", "cmpi",  "select", "addi",   "subi",   "muli",    "andi",
      "ori",  "xori",  "shrui",  "minui",  "minsi",  "maxsi",   "assert"};
  SmallVector<StringRef> all, telling;
  for (StringRef rest = description.drop_until(llvm::isAlnum); !rest.empty();
       rest = rest.drop_front(all.back().size()).drop_until(llvm::isAlnum))
    all.push_back(rest.take_while(llvm::isAlnum));
  bool isProduct = schedule.contains("tiled=1");
  if (isProduct)
    telling.push_back(schedule.contains("chained_tile") ? "matmuls" : "matmul");
  // What follows "reduce" or "scan" is its combiner.
  for (size_t i = 0; i < all.size(); ++i)
    if (isProduct && ArrayRef(all).drop_front(i).take_front(3).equals(
                         {"mulf", "reduce", "addf"}))
      i += 2;
    else if (!llvm::is_contained(plumbing, all[i]) ||
             (i > 0 && (all[i - 1] == "reduce" || all[i - 1] == "scan")))
      telling.push_back(all[i]);
  return telling.empty() ? all : telling;
}

/// The name that profilers show: "fuse_exp_addf_5d41402a". It follows from what
/// the ID covers, so a cached code object has it too. A kernel that was written
/// by hand, with no description, keeps its own name.
static std::string getSymbol(const KernelInfo &kernel, StringRef id) {
  auto text = kernel.function->getAttrOfType<StringAttr>(descriptionAttrName);
  if (!text)
    return kernel.symbol;
  auto schedule = kernel.function->getAttrOfType<StringAttr>(scheduleAttrName);
  std::string symbol = "fuse_";
  for (StringRef word :
       findTellingWords(text, schedule ? schedule.getValue() : "")) {
    if (symbol.size() + word.size() >= kMostSymbolPrefixBytes)
      break;
    symbol += word.str() + "_";
  }
  return symbol + id.take_front(kShortIdDigits).str();
}

static Attribute getTargetAttr(Builder &builder, const Target &target,
                               StringRef processor) {
  constexpr int kOptLevel = 2;
  switch (target.kind) {
  case Target::Kind::Amd:
    return builder.getAttr<ROCDL::ROCDLTargetAttr>(
        kOptLevel, "amdgcn-amd-amdhsa", target.chip, "", "500");
  case Target::Kind::Nvidia:
    return builder.getAttr<NVVM::NVVMTargetAttr>(
        kOptLevel, "nvptx64-nvidia-cuda", processor, "");
  case Target::Kind::Cpu:
    break;
  }
  return builder.getAttr<LLVM::TargetAttr>(
      builder.getStringAttr("x86_64-unknown-linux-gnu"),
      builder.getStringAttr(target.chip), nullptr);
}

/// What a host needs to launch `kernel`, once only its code object is left.
static DictionaryAttr getProperties(Builder &builder, const KernelInfo &kernel,
                                    StringRef id) {
  FunctionOpInterface function = kernel.function;
  SmallVector<int32_t> written;
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
    if (isa<LLVM::LLVMPointerType>(type) &&
        !function.getArgAttr(index, LLVM::LLVMDialect::getReadonlyAttrName()))
      written.push_back(index);
  NamedAttrList properties;
  properties.set("id", builder.getStringAttr(id));
  properties.set("symbol", builder.getStringAttr(kernel.symbol));
  properties.set("threads", builder.getI32IntegerAttr(kernel.threads));
  properties.set("description", builder.getStringAttr(getDescription(kernel)));
  properties.set("written", builder.getDenseI32ArrayAttr(written));
  if (kernel.dynamicWorkgroupBytes)
    properties.set("dynamic_workgroup_bytes",
                   builder.getI32IntegerAttr(kernel.dynamicWorkgroupBytes));
  if (kernel.startsEarly)
    properties.set("starts_early", builder.getUnitAttr());
  return properties.getDictionary(builder.getContext());
}

/// Gives each launch the symbol and the dynamic workgroup memory of its kernel.
static void updateLaunches(ModuleOp module,
                           const DenseMap<StringAttr, KernelInfo> &kernels) {
  module.walk([&](gpu::LaunchFuncOp launch) {
    auto kernel = kernels.find(launch.getKernelModuleName());
    if (kernel == kernels.end())
      return;
    ImplicitLocOpBuilder builder(launch.getLoc(), launch);
    launch.setKernelAttr(SymbolRefAttr::get(
        kernel->first,
        FlatSymbolRefAttr::get(module.getContext(), kernel->second.symbol)));
    if (int64_t bytes = kernel->second.dynamicWorkgroupBytes)
      launch.getDynamicSharedMemorySizeMutable().assign(
          arith::ConstantIntOp::create(builder, bytes, 32));
  });
}

static void replaceModules(Job &job, StringRef id, const Target &target) {
  OpBuilder builder(job.kernel.function);
  auto object = gpu::ObjectAttr::get(
      getTargetAttr(builder, target, job.kernel.processor),
      target.kind == Target::Kind::Nvidia ? gpu::CompilationTarget::Assembly
                                          : gpu::CompilationTarget::Binary,
      builder.getStringAttr(job.object.bytes),
      getProperties(builder, job.kernel, id));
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
    return emitError(UnknownLoc::get(job.modules.front().getContext()))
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
                      id.take_front(kShortIdDigits), extension),
        bytes);
    if (status.failed())
      return emitError(UnknownLoc::get(job.modules.front().getContext()),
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
  DenseMap<StringAttr, KernelInfo> kernels;
  for (auto kernelModule : module.getOps<gpu::GPUModuleOp>()) {
    FailureOr<KernelInfo> kernel = getKernel(kernelModule, *target);
    if (failed(kernel))
      return failure();
    std::string id = getKernelId(*kernel, codeGen);
    kernel->symbol = getSymbol(*kernel, id);
    kernels[kernelModule.getNameAttr()] = *kernel;
    Job &job = jobs[id];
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
    FailureOr<CodeObject> object = generateCode(job.kernel, codeGen);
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

  updateLaunches(module, kernels);
  for (auto &[id, job] : jobs) {
    if (options.stats)
      report.stats += llvm::formatv(
          "{0}-{1}: {2}\n  {3}{4}\n", target->chip,
          StringRef(id).take_front(kShortIdDigits), getDescription(job.kernel),
          target->isGpu() ? std::to_string(job.kernel.threads) + " threads, "
                          : "",
          describeResources(job.kernel, job.object.assembly, *target));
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
  if (auto bytes = properties.getAs<IntegerAttr>("dynamic_workgroup_bytes"))
    binary.kernel.dynamicWorkgroupBytes =
        bytes.getValue().getLimitedValue(UINT32_MAX);
  binary.kernel.startsEarly = properties.contains("starts_early");
  binary.written = written.asArrayRef();
  if (auto ptx = dyn_cast<NVVM::NVVMTargetAttr>(object.getTarget()))
    binary.ptxTarget = ptx.getChip();
  if (auto host = dyn_cast<LLVM::TargetAttr>(object.getTarget())) {
    llvm::Expected<Target> level = Target::get("cpu:" + host.getChip().str());
    if (!level)
      return op.emitError(llvm::toString(level.takeError()));
    binary.cpuFeatures = level->cpuFeatures;
  }
  return binary;
}

} // namespace mlir::fuse
