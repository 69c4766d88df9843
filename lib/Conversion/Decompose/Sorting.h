// Sorts of rows of any length, and searches in what is sorted.

#ifndef MLIR_FUSE_CONVERSION_DECOMPOSE_SORTING_H
#define MLIR_FUSE_CONVERSION_DECOMPOSE_SORTING_H

#include "Conversion/Decompose/RadixSort.h"

namespace mlir::fuse {

/// An order of items, as `fuse.sort_by` takes it. An item has one scalar from
/// each of some tensors, its fields.
struct Order {
  /// Whether the first item comes before the second.
  function_ref<Value(ScalarBuilder &, ValueRange, ValueRange)> less;
  SmallVector<Attribute> padding;
  /// If an item is one integer, the bits by which a stable sort gives that
  /// order.
  std::optional<BitRange> bits = {};
};

/// Sorts the items along `axis`. `longest` bounds a dynamic length.
SmallVector<Value> sortItems(PrimitiveBuilder &b, ValueRange fields,
                             int64_t axis, const Order &order,
                             std::optional<int64_t> longest = {});

/// The attributes of `fuse.sort`.
struct SortOptions {
  bool descending = false;
  std::optional<int64_t> first, longest;
  /// Not an attribute, and only by itself: all elements are i32 from 0 to this.
  std::optional<int64_t> largest;
};

struct Sorted {
  /// The positions are i32.
  Value values, positions;
};

Sorted buildSort(PrimitiveBuilder &b, Value input, int64_t axis,
                 const SortOptions &options = {});

/// For each position of `shape`, how many of the numbers from 0 on pass a test,
/// as an i64. Those that do must come first, and be below `limit`. `passes`
/// tests a tensor of numbers with one more axis, of up to `fan` for each round.
Value countLeading(PrimitiveBuilder &b, ArrayRef<OpFoldResult> shape,
                   OpFoldResult limit, int64_t fan,
                   function_ref<Value(Value)> passes);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_DECOMPOSE_SORTING_H
