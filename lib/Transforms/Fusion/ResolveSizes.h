// Makes the sizes of a block's primitives explicit, and checks them.

#ifndef MLIR_FUSE_TRANSFORMS_FUSION_RESOLVESIZES_H
#define MLIR_FUSE_TRANSFORMS_FUSION_RESOLVESIZES_H

#include "mlir/IR/Block.h"

namespace mlir::fuse {

/// The blocks below `root` that hold primitives or traces. Inner blocks come
/// first, since their sizes may lead to outer primitives.
SmallVector<Block *> findBlocksOfPrimitives(Operation *root);

/// Afterwards no size depends on a primitive's result, each equality or bound
/// that a primitive needs is proved or asserted before it, and no primitive
/// works on a tensor known to be empty. Fails if a need cannot ever be met.
/// A second call changes nothing.
LogicalResult resolveSizes(Block &block);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_FUSION_RESOLVESIZES_H
