// The named ops of the fuse dialect; see docs/ops.md.

#ifndef MLIR_FUSE_DIALECT_NAMEDOPS_H
#define MLIR_FUSE_DIALECT_NAMEDOPS_H

#include "mlir-fuse/Dialect/Dialect.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "mlir-fuse/Dialect/NamedOps.h.inc"

#endif // MLIR_FUSE_DIALECT_NAMEDOPS_H
