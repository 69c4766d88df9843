// Loads and stores of 4-bit integers, which lie two to a byte.

#ifndef MLIR_FUSE_TRANSFORMS_TILE_PACKEDACCESS_H
#define MLIR_FUSE_TRANSFORMS_TILE_PACKEDACCESS_H

#include "mlir-fuse/Target.h"
#include "mlir/IR/Builders.h"

namespace mlir::fuse::kernel {

/// One element, or an even number of neighbours, from `offset` in `buffer` on.
/// On a GPU a vector is aligned to its length; on the CPU it may start in the
/// middle of a byte.
struct PackedAccess {
  Value load(int64_t lanes) const;
  /// An element whose byte is shared with another thread is stored atomically,
  /// through the aligned 32-bit word that holds it.
  void store(Value value) const;

  ImplicitLocOpBuilder &b;
  Value buffer, offset;
  const Target &target;
};

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_TILE_PACKEDACCESS_H
