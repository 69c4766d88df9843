// Long rows of integers, sorted a digit at a time.

#ifndef MLIR_FUSE_CONVERSION_DECOMPOSE_RADIXSORT_H
#define MLIR_FUSE_CONVERSION_DECOMPOSE_RADIXSORT_H

#include "Conversion/PrimitiveBuilder.h"

namespace mlir::fuse {

/// The bits of an integer from `low` up to, and not including, `high`.
struct BitRange {
  int64_t low, high;

  int64_t countPasses() const;
};

/// Sorts the rows of a matrix of integers stably by some of their bits.
/// `blocks` is its shape with each row cut into blocks, which a workgroup can
/// sort.
Value radixSort(PrimitiveBuilder &b, Value items, const Shape &blocks,
                BitRange bits);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_DECOMPOSE_RADIXSORT_H
