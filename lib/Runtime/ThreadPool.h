// Spreads the blocks of a CPU launch over the process's worker threads.

#ifndef MLIR_FUSE_LIB_RUNTIME_THREADPOOL_H
#define MLIR_FUSE_LIB_RUNTIME_THREADPOOL_H

#include <cstdint>

namespace mlir_fuse {

using HostKernel = void (*)(const void *arguments, int64_t beginBlock,
                            int64_t endBlock);

/// Runs blocks [begin, end) and returns when all are done. The caller works
/// too, and works alone if another thread has the pool.
void runInParallel(HostKernel kernel, const void *arguments, int64_t begin,
                   int64_t end);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_THREADPOOL_H
