// The compiler's C interface: a context for each call, and its diagnostics as
// text.

#include "mlir-fuse/Compiler/CompilerApi.h"

#include "CodeGen/FatalErrors.h"
#include "Compiler/Compilation.h"
#include "Compiler/Graphviz.h"
#include "Compiler/Source.h"
#include "Conversion/FromStablehlo/Placeholders.h"
#include "Executable/Files.h"
#include "mlir-fuse/Compiler/Pipelines.h"

using namespace mlir;
using namespace mlir::fuse;

namespace {

/// What a reply points into.
struct Storage {
  std::string output;
  /// The first error; the later ones only follow from it.
  std::string error;
  std::string remarks;
  Picture picture;
};

} // namespace

static FailureOr<std::string> compile(Compilation &compilation,
                                      ModuleOp source) {
  FailureOr<mlir_fuse::Executable> executable = compilation.compile(source);
  if (failed(executable))
    return failure();
  mlir_fuse::Status status = mlir_fuse::verifyExecutable(*executable);
  if (status.failed())
    return source.emitError(status.getError().message);
  return mlir_fuse::writeExecutable(*executable);
}

static FailureOr<std::string> describe(Compilation &compilation,
                                       ModuleOp source) {
  FailureOr<mlir_fuse::Signature> signature = compilation.describe(source);
  if (failed(signature))
    return failure();
  return mlir_fuse::writeSignature(*signature);
}

using Action = FailureOr<std::string> (*)(Compilation &, ModuleOp);

static bool run(FuseBytes source, const mlir_fuse::CompileOptions &options,
                Compilation &compilation, Action action, Storage &storage) {
  DialectRegistry registry;
  registerFuseDialects(registry);
  registerStablehloPlaceholders(registry);
  MLIRContext context(registry);
  context.printOpOnDiagnostic(false);
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    std::string place = getPlace(diagnostic.getLocation());
    std::string line = withPlace(diagnostic.getLocation(), diagnostic.str());
    DiagnosticSeverity severity = diagnostic.getSeverity();
    if (severity == DiagnosticSeverity::Remark)
      storage.picture.add(diagnostic.str(), place);
    if (severity == DiagnosticSeverity::Error && storage.error.empty())
      storage.error = line;
    else if (severity == DiagnosticSeverity::Warning || options.explain)
      storage.remarks += line + "\n";
  });
  OwningOpRef<ModuleOp> module =
      parseSource({source.data, source.size}, options.sourceName, context);
  if (!module)
    return false;
  FailureOr<std::string> output = action(compilation, *module);
  if (failed(output))
    return false;
  storage.output = std::move(*output);
  if (action != compile || options.explainGraph.empty())
    return true;
  mlir_fuse::Status status = mlir_fuse::writeFileAtomically(
      options.explainGraph, storage.picture.str());
  if (status.failed())
    storage.error = status.getError().message;
  return !status.failed();
}

static bool answer(FuseBytes source, const char *json,
                   const FuseKernelCache *cache, FuseCompilerReply *reply,
                   Action action) {
  mlir_fuse::codegen::installFatalErrorHandler();
  auto *storage = new Storage;
  *reply = {.storage = storage};
  bool succeeded = false;
  auto options = mlir_fuse::readCompileOptions(json ? json : "{}");
  if (options.failed()) {
    storage->error = options.getError().message;
  } else {
    Compilation compilation(*options, cache);
    succeeded = run(source, *options, compilation, action, *storage);
    storage->remarks += compilation.getReport().stats;
    reply->kernelsCompiled = compilation.getReport().kernelsCompiled;
    reply->cacheHits = compilation.getReport().cacheHits;
  }
  const std::string &message = succeeded ? storage->remarks : storage->error;
  reply->output = {storage->output.data(), storage->output.size()};
  reply->message = {message.data(), message.size()};
  return succeeded;
}

bool fuseCompilerCompile(FuseBytes source, const char *options,
                         const FuseKernelCache *cache,
                         FuseCompilerReply *reply) {
  return answer(source, options, cache, reply, compile);
}

bool fuseCompilerDescribe(FuseBytes source, const char *options,
                          FuseCompilerReply *reply) {
  return answer(source, options, nullptr, reply, describe);
}

void fuseCompilerRelease(FuseCompilerReply *reply) {
  delete static_cast<Storage *>(reply->storage);
  *reply = {};
}
