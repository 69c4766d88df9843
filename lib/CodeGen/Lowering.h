// The steps of code generation that work on MLIR.

#ifndef MLIR_FUSE_CODEGEN_LOWERING_H
#define MLIR_FUSE_CODEGEN_LOWERING_H

#include "mlir-fuse/Target.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::fuse {

/// Gives `kernel` the form in which its target enters it. On the CPU that is a
/// new function, which replaces it.
void adaptKernel(gpu::GPUFuncOp kernel, const Target &target);

/// Leaves only the LLVM, ROCDL and NVVM dialects in a `gpu.module` or a module.
/// Math ops become calls to the placeholders that `expandMath` replaces.
LogicalResult lowerToLLVMDialect(Operation *module, const Target &target);

/// Replaces each `gpu.shuffle xor` by cross-lane instructions where the AMD
/// chip has some that are quicker than a trip through the LDS crossbar.
void lowerAmdShuffles(gpu::GPUFuncOp kernel, const Target &target);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CODEGEN_LOWERING_H
