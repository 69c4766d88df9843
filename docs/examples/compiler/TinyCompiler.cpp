// A compiler that fuses the linalg program in a file and prints it as linalg.
// Its own rules: it keeps linalg.tanh for itself, and work from a location
// named "apart" is not fused with any other.

#include "mlir-fuse/Conversion/Passes.h"
#include "mlir-fuse/Dialect/Dialect.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

static bool staysApart(Operation *op) {
  auto name = op->getLoc()->findInstanceOf<NameLoc>();
  return name && name.getName() == "apart";
}

int main(int argc, char **argv) {
  if (argc != 2) {
    llvm::errs() << "usage: tiny-compiler PROGRAM.mlir\n";
    return 1;
  }
  MLIRContext context;
  context.loadDialect<fuse::FuseDialect, func::FuncDialect,
                      linalg::LinalgDialect>();
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(argv[1], &context);
  if (!module)
    return 1;

  fuse::FusionPipelineOptions options;
  options.keep = llvm::IsaPred<linalg::TanhOp>;
  options.veto = [](Operation *first, Operation *second) {
    return staysApart(first) != staysApart(second);
  };
  PassManager passes(&context);
  OpPassManager &functions = passes.nest<func::FuncOp>();
  fuse::buildFusionPipeline(functions, options);
  functions.addPass(fuse::createToLinalgPass());
  if (failed(passes.run(*module)))
    return 1;
  module->print(llvm::outs());
  return 0;
}
