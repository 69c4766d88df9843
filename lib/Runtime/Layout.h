// Where the elements of a strided tensor are. Strides count elements.

#ifndef MLIR_FUSE_LIB_RUNTIME_LAYOUT_H
#define MLIR_FUSE_LIB_RUNTIME_LAYOUT_H

#include "mlir-fuse/Runtime/Program.h"

namespace mlir_fuse {

/// What kernels may assume of a tensor that is not marked as strided.
constexpr uintptr_t kDenseAlignment = 16;

using Extents = std::span<const int64_t>;

/// The bytes of a dense tensor, unless an extent is negative or they overflow.
std::optional<size_t> getDenseBytes(Extents shape, int64_t elementBytes);
std::optional<size_t> getDenseBytes(Extents shape, DType dtype);

int64_t getDenseStride(Extents shape, size_t axis);
std::vector<int64_t> getDenseStrides(Extents shape);
/// The strides of an argument, also if it leaves them out.
std::vector<int64_t> getStrides(const Argument &argument);

/// Whether the strides are row-major, or empty, or never used.
bool isRowMajor(Extents shape, Extents strides);

/// Whether a kernel for dense, aligned tensors can take this one as it is.
bool isPlain(const Argument &argument);

/// The elements from the lowest to the highest that a tensor touches.
struct Footprint {
  /// Relative to element [0, ..., 0], so 0 or less.
  int64_t first = 0;
  int64_t count = 0;
};
Footprint getFootprint(Extents shape, Extents strides);

/// Copies between two layouts in host memory.
void copyStrided(char *to, Extents toStrides, const char *from,
                 Extents fromStrides, Extents shape, int64_t elementBytes);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_LAYOUT_H
