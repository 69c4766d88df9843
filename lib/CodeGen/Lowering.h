// The steps of code generation that work on MLIR.

#ifndef MLIR_FUSE_CODEGEN_LOWERING_H
#define MLIR_FUSE_CODEGEN_LOWERING_H

#include "CodeGen/KernelProperties.h"
#include "mlir-fuse/Target.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir {
class LLVMTypeConverter;
} // namespace mlir

namespace mlir::fuse {

using mlir_fuse::codegen::KernelProperties;

//===----------------------------------------------------------------------===//
// All targets
//===----------------------------------------------------------------------===//

/// Adds the dialects that `lowerToLLVMDialect` creates, and their translations.
void insertLoweringDialects(DialectRegistry &registry);

using PopulatePatterns = function_ref<void(
    LLVMTypeConverter &, RewritePatternSet &, ConversionTarget &)>;

/// Leaves only the LLVM dialect, and what the target makes legal, in a
/// `gpu.module` or a module. Math ops become calls to the placeholders that
/// `expandMath` replaces.
LogicalResult lowerToLLVMDialect(Operation *module,
                                 PopulatePatterns populateTargetPatterns);

/// The bytes to which workgroup attribution `index` is aligned.
int64_t getWorkgroupAlignment(gpu::GPUFuncOp kernel, unsigned index);

/// Moves pointer arguments to global memory, and aligns workgroup memory.
void adaptGpuKernel(gpu::GPUFuncOp kernel);

//===----------------------------------------------------------------------===//
// AMD
//===----------------------------------------------------------------------===//

void insertAmdDialects(DialectRegistry &registry);
LogicalResult convertToRocdl(gpu::GPUFuncOp kernel, const Target &target);

/// Replaces each `gpu.shuffle xor` by cross-lane instructions where the AMD
/// chip has some that are quicker than a trip through the LDS crossbar.
void lowerAmdShuffles(gpu::GPUFuncOp kernel, const Target &target);

//===----------------------------------------------------------------------===//
// NVIDIA
//===----------------------------------------------------------------------===//

void insertNvidiaDialects(DialectRegistry &registry);
LogicalResult convertToNvvm(gpu::GPUFuncOp kernel, const Target &target);

/// Fills in the PTX target and the dynamic workgroup memory of `kernel`, which
/// may have been converted or not.
LogicalResult addNvidiaProperties(FunctionOpInterface kernel,
                                  const Target &target,
                                  KernelProperties &properties);

//===----------------------------------------------------------------------===//
// CPU
//===----------------------------------------------------------------------===//

LogicalResult convertToLlvm(gpu::GPUFuncOp kernel);

/// The same for the plain functions in `module`.
LogicalResult convertFunctionsToLlvm(Operation *module);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CODEGEN_LOWERING_H
