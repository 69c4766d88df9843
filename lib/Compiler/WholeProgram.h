// Programs with ops that no kernel can stand for, as one function for the CPU.

#ifndef MLIR_FUSE_COMPILER_WHOLEPROGRAM_H
#define MLIR_FUSE_COMPILER_WHOLEPROGRAM_H

#include "mlir-fuse/Executable/Executable.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::fuse {

/// Fuses `function` and lowers it with upstream's passes, until it is scalar
/// code with the interface of `Entry::wholeProgram`. All calls in it must have
/// been inlined. Fills in `entry`, which has its signature.
LogicalResult lowerWholeProgram(func::FuncOp function, bool fusion,
                                mlir_fuse::Entry &entry);

/// Gives a function on memrefs with no nested regions that interface.
void adoptWholeProgramInterface(func::FuncOp function, mlir_fuse::Entry &entry);

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_WHOLEPROGRAM_H
