// Writes a trace as structured ops in destination-passing style.

#ifndef MLIR_FUSE_CONVERSION_TOLINALG_TRACETOSTRUCTURED_H
#define MLIR_FUSE_CONVERSION_TOLINALG_TRACETOSTRUCTURED_H

#include "Analysis/Extents.h"
#include "mlir-fuse/Dialect/Primitives.h"

namespace mlir::fuse {

/// Builds the results of `trace` in front of it: a linalg op for each stage,
/// and the tensor dialect's slices, reshapes and concatenations between them.
/// A reduction starts from its init and an update writes into its base. All
/// other results start from a `tensor.empty` of their own. `hints` gets those
/// tensors that the imported program wrote into an argument, and that argument.
SmallVector<Value>
buildStructuredOps(TraceOp trace, Extents &extents,
                   SmallVectorImpl<std::pair<Value, Value>> &hints,
                   OpBuilder::Listener *listener = nullptr);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_TOLINALG_TRACETOSTRUCTURED_H
