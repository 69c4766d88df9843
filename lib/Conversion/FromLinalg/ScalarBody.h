// The work of one position, taken from a foreign body and cut into primitives.

#ifndef MLIR_FUSE_CONVERSION_FROMLINALG_SCALARBODY_H
#define MLIR_FUSE_CONVERSION_FROMLINALG_SCALARBODY_H

#include "Conversion/FromLinalg/AffineForms.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::fuse {

/// Straight-line scalar code in a block that is no part of the program. Its
/// arguments stand for elements of tensors of one shape, or for accumulators.
/// Any of its values can be made a tensor, so a `tensor.extract` splits a body
/// into a map, a gather and another map.
class ScalarBody {
public:
  ScalarBody(PrimitiveBuilder &builder, ArrayRef<OpFoldResult> shape);

  /// Whether `op` is a scalar op that a body may hold, or a change of
  /// signedness, which in a body is nothing.
  static bool isArithmetic(Operation *op);
  /// Whether `import` takes `source`. What it reads and asserts must not depend
  /// on `accumulators`, which are among its arguments.
  static bool canImport(Block &source, ValueRange accumulators = {});
  /// Adds the ops of `source`, and returns what it yields. `linalg.index i` is
  /// the position along `loopAxes[i]`.
  SmallVector<Value> import(Block &source, ValueRange arguments,
                            ArrayRef<int64_t> loopAxes = {});

  /// Adds a scalar copy of an arith or math op, on the operands in `mapping`.
  SmallVector<Value> importArithmetic(Operation &op, IRMapping &mapping);

  Value position(int64_t axis);
  SmallVector<Value> positions();
  /// The element of `tensor`, which has the body's shape.
  Value element(Value tensor);
  Value accumulator(Type type);
  Value apply(AffineExpr expr, ValueRange dims, ValueRange symbols);
  /// `table[indices]`. Where `condition` is given and false, nothing is read.
  Value read(Value table, ValueRange indices, Value condition = {}) {
    return read(table, indices, condition, /*inRange=*/nullptr);
  }

  /// A tensor for each of `values`. They also make the assertions so far.
  SmallVector<Value> materialize(ValueRange values, TypeRange elements);
  Value materialize(Value value, Type element = {});
  /// Reduces `axes` in row-major order: `accumulators` start at `inits`, and
  /// become `next` at each step.
  ValueRange reduceInOrder(ValueRange accumulators, ValueRange next,
                           ValueRange inits, ArrayRef<int64_t> axes);

  bool dependsOn(Value value, Value argument);
  /// Copies what computes `values` from those that `mapping` already has.
  SmallVector<Value> replay(OpBuilder &to, ValueRange values,
                            IRMapping &mapping);

  PrimitiveBuilder &builder;
  const Shape shape;

private:
  Block block;

public:
  /// Appends to the body.
  ScalarBuilder scalars;
  AffineForms forms;

private:
  struct Slice {
    SmallVector<Operation *> ops;
    SetVector<Value> arguments;
  };
  Slice slice(ValueRange values, ArrayRef<Operation *> ops = {},
              const IRMapping &known = {});
  /// The tensors behind `arguments`; a primitive needs at least one.
  SmallVector<Value> tensorsOf(ArrayRef<Value> arguments);
  Value toSignless(Value value);
  Value findTensor(Value value, Type element);
  SmallVector<Value> importBlock(Block &source, IRMapping &mapping,
                                 ArrayRef<int64_t> loopAxes, Value condition);
  SmallVector<Value> importOp(Operation &op, IRMapping &mapping,
                              ArrayRef<int64_t> loopAxes, Value condition);

  /// With `inRange`, an index out of range is no fault. `*inRange` is then set
  /// to whether all are in range, unless they are known to be.
  Value read(Value table, ValueRange indices, Value condition, Value *inRange);
  void findDiscardable(Block &source);
  void checkDiscardableReads(const IRMapping &mapping);

  DenseMap<Value, Value> tensors;
  /// The ops of the source whose results a select or a branch may discard,
  /// users first. A read among them has whether it was in range.
  llvm::MapVector<Operation *, Value> discardable;
  /// Assertions that no primitive makes yet.
  SmallVector<Operation *> assertions;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_FROMLINALG_SCALARBODY_H
