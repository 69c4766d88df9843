// The sizes of a block's tensors as indices, with the equalities between them.

#ifndef MLIR_FUSE_ANALYSIS_EXTENTS_H
#define MLIR_FUSE_ANALYSIS_EXTENTS_H

#include "Analysis/Index.h"
#include "mlir-fuse/Dialect/Primitives.h"
#include "mlir/IR/Builders.h"

namespace mlir::fuse {

/// Serves one walk over a block, from first op to last: what it has learned
/// and what it has built both hold only further down.
class Extents {
public:
  IndexSpace &getSpace() { return space; }

  /// An integer of the host.
  Index valueOf(Value value);
  Indices valuesOf(ValueRange values);
  Indices shapeOf(Value tensor);
  /// The shape that the operands of `op` give its results, whatever their types
  /// declare. It must have a shape source.
  Indices inferShape(PrimitiveOpInterface op);
  Index countOf(Value tensor) { return space.product(shapeOf(tensor)); }
  /// `index` under all that has been learned since it was made.
  Index refresh(Index index) { return equalities(index); }

  /// Learns from `op` if it asserts equalities, and notes its results' shapes.
  void visit(Operation *op);
  /// Drops what is known of an op that is about to be erased.
  void forget(Operation *op);

  /// The value under the examples of the function's signature, if it has them.
  std::optional<int64_t> exampleOf(Index index);
  /// The example, or else a value for sizes that are neither small nor huge.
  int64_t estimate(Index index);

  /// The host integer that a symbol stands for; null for a tensor's extent.
  Value sourceOf(const Atom &symbol) const;
  /// Computes `index` on the host.
  Value build(OpBuilder &builder, Location loc, Index index);
  /// The dynamic extents of a tensor like `tensor`.
  SmallVector<Value> buildSizes(OpBuilder &builder, Location loc, Value tensor);

private:
  /// A host integer, or an extent of a tensor.
  using Leaf = std::pair<Value, int64_t>;
  static constexpr int64_t notATensor = -1;

  Index leaf(Value value, int64_t axis, bool mayBeNegative);
  Index deriveValue(Value value);
  Indices deriveShape(Value tensor);
  Indices withSizes(Value tensor, ValueRange sizes);
  void learn(Value condition);
  void equate(Index a, Index b);
  std::optional<int64_t> exampleOfLeaf(const Atom &symbol);

  IndexSpace space;
  SmallVector<Leaf> leaves;
  DenseMap<Leaf, Index> symbols;
  DenseMap<Value, Index> values;
  DenseMap<Value, Indices> shapes;
  DenseMap<Type, Indices> staticShapes;
  DenseMap<const Atom *, std::optional<int64_t>> examples;
  DenseMap<Index, Value> built;
  /// For each open symbol, the solved ones whose solutions may hold it.
  DenseMap<const Atom *, SmallVector<Index, 1>> dependents;
  Substitution equalities;
};

/// Computes `index` as an `index` value, given those of its symbols.
Value buildOnHost(OpBuilder &builder, Location loc, Index index,
                  function_ref<Value(const Atom &)> symbol);

/// The attribute `name` of `value`, if that is an argument of a function.
Attribute getSignatureAttr(Value value, StringRef name);

} // namespace mlir::fuse

#endif // MLIR_FUSE_ANALYSIS_EXTENTS_H
