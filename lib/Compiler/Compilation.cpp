// One call of the compiler, from a source to an executable.

#include "Compiler/Compilation.h"

#include "CodeGen/CodeGen.h"
#include "Compiler/Inline.h"
#include "Compiler/Manifest.h"
#include "Compiler/Source.h"
#include "Compiler/Stages.h"
#include "Conversion/ToLaunches/DeviceMemory.h"
#include "Dialect/Fuse/Attributes.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/BLAKE3.h"

namespace mlir::fuse {

static bool isLaunchForm(ModuleOp module) {
  return module->hasAttr(targetAttrName);
}

static mlir_fuse::TargetProgram makeProgram(const Target &target) {
  return {target.isGpu() ? target.chip : "cpu"};
}

/// `fuse-opt` verifies after every pass. Here once a stage is enough to keep
/// bad IR away from code that trusts it.
static LogicalResult runStage(ModuleOp module,
                              function_ref<void(PassManager &)> build) {
  PassManager pm(module.getContext());
  pm.enableVerifier(false);
  build(pm);
  return failure(failed(pm.run(module)) || failed(verify(module)));
}

/// The entry that the options name comes first.
FailureOr<SmallVector<func::FuncOp>>
Compilation::selectEntries(ModuleOp source) const {
  SmallVector<func::FuncOp> others;
  if (options.allEntries)
    others = getPublicFunctions(source);
  if (!others.empty() && options.entry.empty() &&
      !source.lookupSymbol<func::FuncOp>("main"))
    return others;
  FailureOr<func::FuncOp> entry = findEntry(source, options.entry);
  if (failed(entry) ||
      (!isLaunchForm(source) && failed(applySignatureOptions(*entry, options))))
    return failure();
  llvm::erase(others, *entry);
  others.insert(others.begin(), *entry);
  return others;
}

FailureOr<mlir_fuse::Signature> Compilation::describe(ModuleOp source) const {
  FailureOr<SmallVector<func::FuncOp>> entries = selectEntries(source);
  if (failed(entries))
    return failure();
  return getSignature(entries->front());
}

static void loadCodeGenDialects(MLIRContext *context, const Target &target) {
  DialectRegistry registry;
  insertCodeGenDialects(registry, target.kind);
  context->appendDialectRegistry(registry);
  for (StringRef name : registry.getDialectNames())
    context->getOrLoadDialect(name);
}

LogicalResult Compilation::generateCode(ModuleOp module, const Target &target) {
  loadCodeGenDialects(module.getContext(), target);
  return generateBinaries(module, binaryOptions, report);
}

LogicalResult Compilation::compileLaunchForm(ModuleOp source,
                                             ArrayRef<func::FuncOp> entries) {
  FailureOr<Target> target = getModuleTarget(source);
  if (failed(target) || failed(generateCode(source, *target)))
    return failure();
  executable.targets.push_back(makeProgram(*target));
  for (func::FuncOp entry : entries) {
    unstageGlobals(entry);
    FailureOr<mlir_fuse::Signature> signature = getSignature(entry);
    if (failed(signature) ||
        failed(addEntry(entry, *signature, executable.targets.back(),
                        executable.constants)))
      return failure();
  }
  return success();
}

/// Nothing says which processor a GPU's host has.
static Target getHostTarget(const Target &target) {
  return target.isGpu() ? llvm::cantFail(Target::get("cpu:x86-64")) : target;
}

FailureOr<HostCode> Compilation::compileForHost(const ForeignFunction &foreign,
                                                const Target &host) {
  OwningOpRef<ModuleOp> module = foreign.module.get().clone();
  auto function = module->lookupSymbol<func::FuncOp>(foreign.name);
  HostCode code;
  if (failed(lowerToHostCode(function, options.fusion, code)))
    return failure();
  loadCodeGenDialects(module->getContext(), host);
  FailureOr<CodeObject> object =
      generateHostLibrary(*module, {host, options.fastMath});
  if (failed(object))
    return failure();
  ++report.kernelsCompiled;
  code.kernel = {
      .id = llvm::toHex(
          llvm::BLAKE3::hash<16>(llvm::arrayRefFromStringRef(object->bytes)),
          /*LowerCase=*/true),
      .symbol = foreign.name,
      .description = foreign.description,
      .code = std::move(object->bytes)};
  return code;
}

LogicalResult Compilation::compileEntry(func::FuncOp entry,
                                        ArrayRef<Target> targets,
                                        bool isRequired) {
  FailureOr<mlir_fuse::Signature> signature = getSignature(entry);
  OwningOpRef<ModuleOp> traced = extractEntry(entry);
  bool onlyCpu = llvm::none_of(targets, std::mem_fn(&Target::isGpu));
  if (failed(signature) || failed(runStage(*traced, [&](PassManager &pm) {
        buildImportStage(pm, onlyCpu);
      })))
    return failure();

  std::vector<ForeignFunction> foreignOps = outlineForeignOps(*traced);
  std::vector<llvm::StringMap<HostCode>> hostCode(targets.size());
  for (auto [target, compiled] : llvm::zip_equal(targets, hostCode)) {
    for (const ForeignFunction &foreign : foreignOps) {
      FailureOr<HostCode> code = compileForHost(foreign, getHostTarget(target));
      if (failed(code) && isRequired)
        return failure();
      if (failed(code)) {
        entry.emitWarning()
            << "'" << entry.getName() << "' is left out: cannot compile "
            << foreign.description;
        return success();
      }
      compiled[foreign.name] = std::move(*code);
    }
  }

  GpuPipelineOptions stage{.fusion = options.fusion,
                           .schedule = options.schedule,
                           .explain = options.explain ||
                                      !options.explainGraph.empty()};
  if (failed(runStage(*traced,
                      [&](PassManager &pm) { buildTraceStage(pm, stage); })))
    return failure();
  for (auto [target, program, compiled] :
       llvm::zip_equal(targets, executable.targets, hostCode)) {
    OwningOpRef<ModuleOp> module =
        &target == &targets.back() ? traced.release() : traced->clone();
    stage.target = target.name;
    if (!compiled.empty() && !target.isGpu())
      program.features = target.cpuFeatures;
    if (failed(runStage(
            *module, [&](PassManager &pm) { buildLaunchStage(pm, stage); })) ||
        failed(generateCode(*module, target)) ||
        failed(addEntry(module->lookupSymbol<func::FuncOp>(entry.getNameAttr()),
                        *signature, program, executable.constants, compiled)))
      return failure();
  }
  return success();
}

FailureOr<mlir_fuse::Executable> Compilation::compile(ModuleOp source) {
  FailureOr<SmallVector<func::FuncOp>> entries = selectEntries(source);
  if (failed(entries))
    return failure();
  if (isLaunchForm(source)) {
    if (failed(compileLaunchForm(source, *entries)))
      return failure();
    return std::move(executable);
  }

  Location nowhere = UnknownLoc::get(source.getContext());
  if (options.targets.empty())
    return emitError(nowhere,
                     "expected a target, such as gfx942, sm_90 or cpu");
  SmallVector<Target> targets;
  for (const std::string &name : options.targets) {
    if (llvm::Error error = Target::get(name).moveInto(targets.emplace_back()))
      return emitError(nowhere, llvm::toString(std::move(error)));
    executable.targets.push_back(makeProgram(targets.back()));
  }
  for (func::FuncOp entry : *entries)
    if (failed(compileEntry(entry, targets, entry == entries->front())))
      return failure();
  return std::move(executable);
}

} // namespace mlir::fuse
