// Builds the loops of one subgraph.

#ifndef MLIR_FUSE_LIB_TILINGPASSES_TILELOOPS_H
#define MLIR_FUSE_LIB_TILINGPASSES_TILELOOPS_H

#include "TileModel/Tiling/Group.h"
#include "TileModel/TilingPasses/Program.h"

namespace mlir::fuse {

enum class MemorySpace { Slow, Fast, Ephemeral };

Value allocateMatrix(ImplicitLocOpBuilder &builder, tiling::Shape shape,
                     Type elementType, MemorySpace space);
void freeMatrix(ImplicitLocOpBuilder &builder, Value buffer);

/// What the tensors and ops of a group stand for.
struct GroupBindings {
  /// By tensor: the buffer that has all of it. Null for an ephemeral one.
  SmallVector<Value> homes;
  SmallVector<Type> elementTypes;
  /// Computes one element of a pointwise op from those of its inputs.
  function_ref<Value(OpBuilder &, int op, ValueRange)> buildElement;
};

void buildTileLoops(ImplicitLocOpBuilder &builder, const tiling::Group &group,
                    const tiling::Subgraph &subgraph,
                    const GroupBindings &bindings);

} // namespace mlir::fuse

#endif // MLIR_FUSE_LIB_TILINGPASSES_TILELOOPS_H
