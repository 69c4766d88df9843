// The primitives of the fuse dialect, and streams and traces.

#ifndef MLIR_FUSE_DIALECT_PRIMITIVES_H
#define MLIR_FUSE_DIALECT_PRIMITIVES_H

#include "mlir-fuse/Dialect/Dialect.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::fuse {
/// Fills a body from its arguments, and returns what it yields.
using BodyBuilder =
    function_ref<SmallVector<Value>(OpBuilder &, Location, ValueRange)>;

/// Stands where the number of an axis is expected, and there is none.
inline constexpr int64_t kNoAxis = -1;
} // namespace mlir::fuse

#include "mlir-fuse/Dialect/Interfaces.h.inc"

#define GET_OP_CLASSES
#include "mlir-fuse/Dialect/Primitives.h.inc"

namespace mlir::fuse {

/// Whether `op` is a primitive that makes tensors, and so may be in a trace.
bool isPrimitive(Operation *op);

/// Whether `op`, which may be null, is a `fuse.view` or a `fuse.reshape`.
bool isView(Operation *op);

/// Whether `op` is a `fuse.scan` or a `fuse.sort_by`.
bool isRowPrimitive(Operation *op);

/// Whether `op` may stand in the body of a map or a reduction.
bool isBodyOp(Operation *op);

} // namespace mlir::fuse

#endif // MLIR_FUSE_DIALECT_PRIMITIVES_H
