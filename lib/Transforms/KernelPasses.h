// The small passes of which the public kernel passes are made. They are
// internal.

#ifndef MLIR_FUSE_TRANSFORMS_KERNELPASSES_H
#define MLIR_FUSE_TRANSFORMS_KERNELPASSES_H

#include "Dialect/Kernel/KernelOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DECL
#include "Transforms/KernelPasses.h.inc"

#define GEN_PASS_REGISTRATION
#include "Transforms/KernelPasses.h.inc"

/// Adds the dialects of the instructions of the chip `target`; of all chips if
/// that names none.
void insertVendorDialects(DialectRegistry &registry, StringRef target);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNELPASSES_H
