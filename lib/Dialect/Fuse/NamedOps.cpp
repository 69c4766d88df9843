// The generated classes of the named ops, and the syntax of their types.

#include "mlir-fuse/Dialect/NamedOps.h"

#include "Dialect/Fuse/AnyNamedOp.h"
#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

namespace mlir::fuse {

/// One type if the operands and the result share it, or else a function type.
static ParseResult parseTypes(OpAsmParser &parser,
                              ArrayRef<OpAsmParser::UnresolvedOperand> inputs,
                              SmallVectorImpl<Type> &inputTypes, Type &result) {
  SMLoc location = parser.getCurrentLocation();
  if (parser.parseType(result))
    return failure();
  auto function = dyn_cast<FunctionType>(result);
  if (!function) {
    inputTypes.assign(inputs.size(), result);
    return success();
  }
  if (function.getNumResults() != 1)
    return parser.emitError(location, "expected one result, got ") << function;
  llvm::append_range(inputTypes, function.getInputs());
  result = function.getResult(0);
  return success();
}

static void printTypes(OpAsmPrinter &printer, Operation *, ValueRange,
                       TypeRange inputTypes, Type result) {
  if (llvm::all_of(inputTypes, [&](Type type) { return type == result; }))
    printer << result;
  else
    printer.printFunctionalType(inputTypes, TypeRange(result));
}

} // namespace mlir::fuse

#define GET_OP_CLASSES
#include "mlir-fuse/Dialect/NamedOps.cpp.inc"

void mlir::fuse::FuseDialect::addNamedOps() {
  addOperations<
#define GET_OP_LIST
#include "mlir-fuse/Dialect/NamedOps.cpp.inc"
      >();
}
