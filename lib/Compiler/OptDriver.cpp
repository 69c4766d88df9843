// The command line of fuse-opt, in a build and in a release.

#include "Compiler/OptDriver.h"

#include "CodeGen/FatalErrors.h"
#include "Compiler/InputValidation.h"
#include "Conversion/FromStablehlo/Placeholders.h"
#include "Executable/Files.h"
#include "mlir-fuse/Compiler/Pipelines.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Support/ToolUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::fuse {

static LogicalResult report(const Twine &message) {
  llvm::errs() << "fuse-opt: error: " << message << "\n";
  return failure();
}

/// Upstream's driver verifies as it parses, so validation needs a parse of its
/// own. A source that does not parse is left to that driver.
static LogicalResult validateParsed(llvm::MemoryBufferRef source,
                                    const DialectRegistry &registry) {
  if (!mayNeedValidation(source.getBuffer()))
    return success();
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects();
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(source.getBuffer(),
                                           source.getBufferIdentifier()),
      {});
  ScopedDiagnosticHandler quiet(&context, [](Diagnostic &) {});
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(
      sources, ParserConfig(&context, /*verifyAfterParse=*/false));
  if (!module)
    return success();
  // The printer would verify the op.
  context.printOpOnDiagnostic(false);
  SourceMgrDiagnosticHandler printer(sources, &context);
  return validateOps(*module);
}

static LogicalResult process(const std::string &input, raw_ostream &output,
                             DialectRegistry &registry,
                             const MlirOptMainConfig &config) {
  StringRef name = input == "-" ? "<stdin>" : StringRef(input);
  if (input == "-" && llvm::sys::Process::StandardInIsUserInput())
    llvm::errs() << "fuse-opt: reading standard input\n";
  mlir_fuse::Expected<std::string> bytes = mlir_fuse::readFile(input);
  if (bytes.failed())
    return report(bytes.getError().message);
  MLIRContext scratch(MLIRContext::Threading::DISABLED);
  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> buffer =
      validateSource(*bytes, name, scratch);
  if (!buffer)
    return report(llvm::toString(buffer.takeError()));
  auto validate = [&](std::unique_ptr<llvm::MemoryBuffer> part, raw_ostream &) {
    return validateParsed(*part, registry);
  };
  if (failed(splitAndProcessBuffer(llvm::MemoryBuffer::getMemBuffer(**buffer),
                                   validate, llvm::nulls(),
                                   config.inputSplitMarker())))
    return failure();
  return MlirOptMain(output, std::move(*buffer), registry, config);
}

static LogicalResult run(int argc, char **argv, DialectRegistry &registry) {
  auto [input, output] =
      registerAndParseCLIOptions(argc, argv, "mlir-fuse optimizer\n", registry);
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return MlirOptMain(argc, argv, input, output, registry);

  llvm::InitLLVM stackTraces(argc, argv);
  if (output == "-") {
    LogicalResult result = process(input, llvm::outs(), registry, config);
    llvm::outs().flush();
    std::error_code error = llvm::outs().error();
    llvm::outs().clear_error();
    return error ? report("cannot write '-': " + error.message()) : result;
  }
  std::string printed;
  llvm::raw_string_ostream stream(printed);
  if (failed(process(input, stream, registry, config)))
    return failure();
  mlir_fuse::Status status =
      mlir_fuse::writeOutputs({{{output, std::move(printed)}}});
  return status.failed() ? report(status.getError().message) : success();
}

int runOptDriver(int argc, char **argv, DialectRegistry &registry) {
  mlir_fuse::codegen::installFatalErrorHandler();
  registerFuseDialects(registry);
  registerStablehloPlaceholders(registry);
  registerFusePasses();
  return asMainReturnCode(run(argc, argv, registry));
}

} // namespace mlir::fuse
