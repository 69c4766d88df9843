// Builds primitives, and keeps one value for each dynamic extent.

#ifndef MLIR_FUSE_CONVERSION_PRIMITIVEBUILDER_H
#define MLIR_FUSE_CONVERSION_PRIMITIVEBUILDER_H

#include "Conversion/ScalarBuilder.h"
#include "mlir-fuse/Dialect/Primitives.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse {

using Shape = SmallVector<OpFoldResult>;
using Combiner = arith::AtomicRMWKind;
using ScalarFunction = function_ref<Value(ScalarBuilder &, ValueRange)>;
using TupleFunction =
    function_ref<SmallVector<Value>(ScalarBuilder &, ValueRange)>;

inline RankedTensorType typeOf(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}
inline int64_t rankOf(Value tensor) { return typeOf(tensor).getRank(); }
inline Type elementOf(Value value) { return getElementTypeOrSelf(value); }

/// Whether primitives take and make values of `type`.
bool isPrimitiveTensor(Type type);

/// The axes below `rank` that are not among `axes`.
SmallVector<int64_t> otherAxes(int64_t rank, ArrayRef<int64_t> axes);

/// The tensor that `tensor` is a view or a reshape of, at any depth.
Value skipViews(Value tensor);

/// The constant that `tensor` is filled with, or null.
TypedAttr getSplatConstant(Value tensor);

/// The axis that `op` measures, if it is a known axis of a ranked tensor.
std::optional<int64_t> getMeasuredAxis(tensor::DimOp op);

/// An index map under construction: its symbols are numbered as they come.
struct IndexMap {
  SmallVector<AffineExpr> results;
  SmallVector<Value> symbols;

  AffineExpr operator()(OpFoldResult term);
};

/// Visit ops in program order with one builder: what it remembers of a tensor
/// then dominates every later use, and a chain of any length is followed once.
class PrimitiveBuilder : public ScalarBuilder {
public:
  using ScalarBuilder::ScalarBuilder;

  /// An attribute if it is known. Extents that are evidently equal, such as
  /// those of a map and of its input, are one value.
  OpFoldResult extentOf(Value tensor, int64_t axis);
  /// Like `extentOf`, but it uses `op` where it would have to make its like.
  OpFoldResult extentOf(tensor::DimOp op, int64_t axis);
  Shape shapeOf(Value tensor);
  /// The number of positions along `axes`.
  OpFoldResult countOf(ArrayRef<OpFoldResult> shape, ArrayRef<int64_t> axes);
  OpFoldResult broadcastExtents(OpFoldResult lhs, OpFoldResult rhs);
  Value valueOf(OpFoldResult extent);
  template <typename Op>
  OpFoldResult compute(OpFoldResult lhs, OpFoldResult rhs) {
    return asExtent(createOrFold<Op>(valueOf(lhs), valueOf(rhs)));
  }

  /// `source` itself if the view would change nothing.
  Value view(Value source, const IndexMap &map, ArrayRef<OpFoldResult> shape);
  /// Lays axis `i` of `source` along axis `axes[i]` of `shape`.
  Value spread(Value source, ArrayRef<int64_t> axes,
               ArrayRef<OpFoldResult> shape);
  /// Axis `i` of the result is axis `axes[i]` of `source`.
  Value transpose(Value source, ArrayRef<int64_t> axes);
  Value slice(Value source, ArrayRef<OpFoldResult> offsets,
              ArrayRef<OpFoldResult> sizes, ArrayRef<OpFoldResult> steps);
  Value reshape(Value source, ArrayRef<OpFoldResult> shape);
  /// `value` as a tensor of exactly `type`, which knows more or less of it.
  Value conform(Value value, RankedTensorType type);

  Value full(Value scalar, Type element, ArrayRef<OpFoldResult> shape);
  /// The scalar constant that can stand in for `tensor`, or null.
  Value findUniformElement(Value tensor);
  Value zeros(Type element, ArrayRef<OpFoldResult> shape);
  /// Each position's rank in row-major order over `axes`, in an integer type
  /// that has room above the last.
  Value positions(ArrayRef<OpFoldResult> shape, ArrayRef<int64_t> axes);
  Value update(Value base, Value update, ArrayRef<OpFoldResult> offsets,
               ArrayRef<int64_t> steps = {});
  Shape paddedShape(Value source, ArrayRef<OpFoldResult> low,
                    ArrayRef<OpFoldResult> high);
  Value pad(Value source, Value scalar, ArrayRef<OpFoldResult> low,
            ArrayRef<OpFoldResult> high);
  /// `table[...]` at the positions of `indices`. A null result of `map` is
  /// taken from the next tensor of `indices`.
  Value gather(Value table, IndexMap map, ValueRange indices);

  Value map(ValueRange inputs, Type element, ScalarFunction body);
  Value convertElements(Value tensor, Type element);
  /// `init`, if there is one, counts once.
  Value reduce(Combiner combiner, Value input, ArrayRef<int64_t> axes,
               Value init = {});
  TypedAttr identityOf(Combiner combiner, Type element);
  /// The same, but -0.0 for a sum, which keeps the sign of a zero.
  TypedAttr exactIdentityOf(Combiner combiner, Type element);
  /// The running reduction along `axis`.
  Value scan(Combiner combiner, Value input, int64_t axis);
  /// `body` takes an earlier value of each input, and then a later one.
  SmallVector<Value> scan(ValueRange inputs, int64_t axis,
                          ArrayRef<Attribute> identity, TupleFunction body);
  /// A map with a result of each of `elements`.
  SmallVector<Value> mapMany(ValueRange inputs, TypeRange elements,
                             TupleFunction body);
  /// `table` read along `axis` at `indices`, and else where the result lies.
  /// The indices may have more axes, which come last.
  Value gatherAlong(Value table, int64_t axis, Value indices);
  /// A put whose updates go to `place` along `axis`, and else stay where they
  /// are. They may have one more axis, which comes last. The index is `d0`.
  Value put(Value into, Value updates, Value indices, OpFoldResult limit,
            int64_t axis, AffineExpr place, ScalarFunction body);
  /// Gives `op` a block that takes two scalars of each of its operands.
  void fillPairBody(Operation *op, TupleFunction body);

  /// A check for the host, unless it evidently holds.
  void require(OpFoldResult lhs, arith::CmpIPredicate predicate,
               OpFoldResult rhs, StringRef message);
  /// A loop of the host. The first carried value is an index, and the loop goes
  /// on while that stands in the relation `predicate` to `limit`.
  SmallVector<Value>
  loopWhile(ValueRange carried, arith::CmpIPredicate predicate,
            OpFoldResult limit,
            function_ref<SmallVector<Value>(ValueRange)> body);

private:
  static OpFoldResult asExtent(Value value);
  OpFoldResult measure(Value tensor, int64_t axis);

  DenseMap<std::pair<Value, int64_t>, OpFoldResult> extents;
  DenseMap<std::tuple<Block *, Value, Value>, Value> broadcasts;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_PRIMITIVEBUILDER_H
