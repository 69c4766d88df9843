// Makes kernels of traces, for the passes that add traces of their own.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_FORMKERNELS_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_FORMKERNELS_H

#include "Transforms/Kernel/IndexedKernel.h"

namespace mlir::fuse::kernel {

/// A trace of the one op that `make` builds.
Value createTrace(OpBuilder builder, Location loc, Type type,
                  function_ref<Value(OpBuilder &)> make);

/// Replaces `trace` by a kernel. The error says why it cannot be one.
llvm::Error formKernel(TraceOp trace, Extents &extents);

/// The element offset in `tensor`, in the coordinates of `kernel`, whose bounds
/// then cover it. Unless it is a strided argument, its axes lie in `order`.
Index getOffsetIn(Value tensor, IndexedKernel &kernel,
                  ArrayRef<int64_t> order = {});

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_FORMKERNELS_H
