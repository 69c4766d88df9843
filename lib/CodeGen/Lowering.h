// The steps of code generation that work on MLIR.

#ifndef MLIR_FUSE_CODEGEN_LOWERING_H
#define MLIR_FUSE_CODEGEN_LOWERING_H

#include "mlir-fuse/Target.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::fuse {

/// Leaves only the LLVM, ROCDL and NVVM dialects in `module`. Math ops become
/// calls to the placeholders that `expandMath` replaces.
LogicalResult lowerToLLVMDialect(gpu::GPUModuleOp module, const Target &target);

/// Replaces each `gpu.shuffle xor` by cross-lane instructions where the AMD
/// chip has some that are quicker than a trip through the LDS crossbar.
void lowerAmdShuffles(gpu::GPUFuncOp kernel, const Target &target);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CODEGEN_LOWERING_H
