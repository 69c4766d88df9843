// Moves the traces of a mixed program into functions of their own.

#ifndef MLIR_FUSE_CONVERSION_TOLAUNCHES_SEGMENTS_H
#define MLIR_FUSE_CONVERSION_TOLAUNCHES_SEGMENTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::fuse {

/// Replaces each run of traces below `function` that no other op interrupts by
/// a call on buffers. Returns the callees, which go into `symbols`. They are
/// still on tensors, and hold the traces' primitives.
///
///   %a = fuse.trace ...        %in = bufferization.to_buffer %x
///   %b = fuse.trace ...   =>   %out = call @main_segment(%in)
///   linalg.conv ins(%b)        linalg.conv ins(bufferization.to_tensor %out)
SmallVector<func::FuncOp> outlineSegments(FunctionOpInterface function,
                                          SymbolTable &symbols);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_TOLAUNCHES_SEGMENTS_H
