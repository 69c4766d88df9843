// The same passes through MLIR's C API, on a softmax in the fuse dialect.

#include "mlir-c/Dialect/Func.h"
#include "mlir-fuse/c/Passes.h"

#include <stdio.h>

static const char program[] =
    "func.func @main(%x: tensor<8x64xf32>) -> tensor<8x64xf32> {\n"
    "  %p = fuse.softmax %x axis 1 : tensor<8x64xf32>\n"
    "  return %p : tensor<8x64xf32>\n"
    "}\n";

static bool countOffer(MlirOperation first, MlirOperation second, void *count) {
  ++*(int *)count;
  return false;
}

static void print(MlirStringRef text, void *file) {
  fwrite(text.data, 1, text.length, file);
}

int main(void) {
  MlirContext context = mlirContextCreateWithThreading(false);
  mlirDialectHandleRegisterDialect(mlirGetDialectHandle__func__(), context);
  mlirDialectHandleRegisterDialect(mlirGetDialectHandle__fuse__(), context);
  MlirModule module =
      mlirModuleCreateParse(context, mlirStringRefCreateFromCString(program));
  if (mlirModuleIsNull(module))
    return 1;

  int offers = 0;
  MlirPassManager passes = mlirPassManagerCreate(context);
  mlirFuseAddFusionPipeline(mlirPassManagerGetAsOpPassManager(passes),
                            countOffer, &offers);
  mlirPassManagerAddOwnedPass(passes, mlirCreateFuseConversionToLinalgPass());
  MlirOperation op = mlirModuleGetOperation(module);
  bool done = mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(passes, op));
  if (done) {
    mlirOperationPrint(op, print, stdout);
    printf("// %d fusions were offered\n", offers);
  }
  mlirPassManagerDestroy(passes);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
  return !done;
}
