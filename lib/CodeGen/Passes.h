// The passes from kernels to code objects.

#ifndef MLIR_FUSE_CODEGEN_PASSES_H
#define MLIR_FUSE_CODEGEN_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"

namespace mlir::fuse {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "mlir-fuse/CodeGen/Passes.h.inc"

} // namespace mlir::fuse

#endif // MLIR_FUSE_CODEGEN_PASSES_H
