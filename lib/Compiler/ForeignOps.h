// Finds the ops that neither a kernel nor a step of the manifest can stand for.

#ifndef MLIR_FUSE_COMPILER_FOREIGNOPS_H
#define MLIR_FUSE_COMPILER_FOREIGNOPS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::fuse {

/// Once all that can be is imported: the first foreign op, or null.
Operation *findForeignOp(func::FuncOp function);

/// A function of foreign ops, alone in its module with the symbols it needs.
struct ForeignFunction {
  OwningOpRef<ModuleOp> module;
  std::string name;
  /// For people: which op it is, and where.
  std::string description;
};

/// Replaces the foreign ops of `module` by calls of functions that it only
/// declares, and returns their definitions.
std::vector<ForeignFunction> outlineForeignOps(ModuleOp module);

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_FOREIGNOPS_H
