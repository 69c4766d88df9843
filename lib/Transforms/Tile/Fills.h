// What the two ways of filling buffers ahead of their use have in common.

#ifndef MLIR_FUSE_TRANSFORMS_TILE_FILLS_H
#define MLIR_FUSE_TRANSFORMS_TILE_FILLS_H

#include "Transforms/Tile/Builders.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::fuse::kernel {

/// The ops that fill the buffers of `acquire`.
SmallVector<Operation *> findWrites(AcquireOp acquire);

/// `ops`, and all that they need below `scope`, the loops around them included.
/// None if they need what a loop carries, or what was read from a buffer.
std::optional<DenseSet<Operation *>> findSources(ArrayRef<Operation *> ops,
                                                 Operation *scope);

/// The wait for products that ends the body of `loop` but for a release, and
/// whose results are only carried to the next trip. Null if there is none.
AwaitProductsOp findLastAwait(scf::ForOp loop);

void eraseDeadOps(Operation *root);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_TILE_FILLS_H
