// One call of the compiler, from a source to an executable.

#include "Compiler/Compilation.h"

#include "CodeGen/CodeGen.h"
#include "Compiler/Inline.h"
#include "Compiler/Manifest.h"
#include "Compiler/Source.h"
#include "Compiler/Stages.h"
#include "Compiler/WholeProgram.h"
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

LogicalResult
Compilation::compileWholeProgram(func::FuncOp source, const Target &target,
                                 mlir_fuse::Entry entry,
                                 mlir_fuse::TargetProgram &program) {
  OwningOpRef<ModuleOp> module = extractEntry(source);
  auto function = module->lookupSymbol<func::FuncOp>(source.getNameAttr());
  if (failed(runStage(*module, addInlining)) ||
      failed(lowerWholeProgram(function, options.fusion, entry)))
    return failure();
  // The entry's own name may be one of libc's.
  constexpr StringLiteral symbol = "fuse_whole_program";
  function.setName(symbol);
  loadCodeGenDialects(module->getContext(), target);
  FailureOr<CodeObject> object =
      generateHostLibrary(*module, {target, options.fastMath});
  if (failed(object))
    return failure();
  ++report.kernelsCompiled;
  entry.wholeProgram = program.kernels.size();
  program.entries.push_back(std::move(entry));
  program.features = target.cpuFeatures;
  program.kernels.push_back(
      {.id = llvm::toHex(
           llvm::BLAKE3::hash<16>(llvm::arrayRefFromStringRef(object->bytes)),
           /*LowerCase=*/true),
       .symbol = symbol.str(),
       .description = "the whole program, foreign ops included, on one thread",
       .code = std::move(object->bytes)});
  return success();
}

LogicalResult Compilation::compileEntry(func::FuncOp entry,
                                        ArrayRef<Target> targets,
                                        bool isRequired) {
  FailureOr<mlir_fuse::Signature> signature = getSignature(entry);
  if (failed(signature))
    return failure();
  auto find = [&](ModuleOp module) {
    return module.lookupSymbol<func::FuncOp>(entry.getNameAttr());
  };
  GpuPipelineOptions stage{.fusion = options.fusion,
                           .schedule = options.schedule,
                           .explain = options.explain ||
                                      !options.explainGraph.empty()};
  OwningOpRef<ModuleOp> traced = extractEntry(entry);
  if (failed(runStage(*traced,
                      [&](PassManager &pm) { buildTraceStage(pm, stage); })))
    return failure();

  Operation *foreign = findForeignOp(find(*traced));
  if (foreign && !isRequired) {
    foreign->emitWarning() << "'" << entry.getName()
                           << "' is left out: cannot make a kernel of '"
                           << foreign->getName() << "'";
    return success();
  }
  for (auto [target, program] : llvm::zip_equal(targets, executable.targets)) {
    if (foreign && !target.isGpu()) {
      if (failed(compileWholeProgram(entry, target, {*signature}, program)))
        return failure();
      continue;
    }
    OwningOpRef<ModuleOp> module =
        &target == &targets.back() ? traced.release() : traced->clone();
    stage.target = target.name;
    if (failed(runStage(
            *module, [&](PassManager &pm) { buildLaunchStage(pm, stage); })) ||
        failed(generateCode(*module, target)) ||
        failed(
            addEntry(find(*module), *signature, program, executable.constants)))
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
