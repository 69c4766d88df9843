// Writes the steps of a trace's plan as scalar upstream ops.

#ifndef MLIR_FUSE_CONVERSION_TOLINALG_STEPEMITTER_H
#define MLIR_FUSE_CONVERSION_TOLINALG_STEPEMITTER_H

#include "Analysis/TracePlan.h"
#include "Conversion/ScalarBuilder.h"

namespace mlir::fuse {

/// A tensor whose axes are axes of the domain.
struct Layout {
  Value tensor;
  SmallVector<int64_t> axes;
};

/// A block in which some axes have values.
struct Scope {
  Scope(Scope *parent, const ScalarBuilder &builder)
      : parent(parent), builder(builder) {}

  /// The element of `tensor`, which becomes an input of the generic.
  Value addInput(Value tensor, AffineMap map);

  Scope *parent;
  ScalarBuilder builder;
  DenseMap<unsigned, Value> axes;
  DenseMap<unsigned, SmallVector<Value>> steps;
  DenseMap<Index, Value> indices;
  /// If the block is to be a `linalg.generic`'s: the axes of its loops, and the
  /// tensors and maps behind its arguments so far.
  std::optional<SmallVector<int64_t>> loops;
  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
};

class StepEmitter {
public:
  StepEmitter(const TracePlan &plan, Extents &extents, ScalarBuilder &host)
      : plan(plan), extents(extents), host(host) {}

  /// A signless scalar.
  Value emit(Scope &scope, StepResult result);
  Value emit(Scope &scope, Index index);
  /// Emits the reductions along `over`, so that inner loops do not repeat them.
  void emitReductions(Scope &scope, AxisSet over);
  /// One step of `reduction`, from `accumulators` to their next
  /// values.
  SmallVector<Value> combine(Scope &scope, const Step &reduction,
                             ValueRange accumulators);
  /// Opens a loop for each of `axes`, which carry `inits`.
  SmallVector<Value>
  emitLoops(Scope &scope, ArrayRef<int64_t> axes, ValueRange inits,
            function_ref<SmallVector<Value>(Scope &, ValueRange)> body);
  Value read(Scope &scope, const Layout &layout);
  /// From now on, the results of `step` are read instead of computed.
  void setStored(unsigned step, SmallVector<Layout> results) {
    stored[step] = std::move(results);
  }
  OpFoldResult extentOf(int64_t axis);

private:
  SmallVector<Value> derive(Scope &scope, const Step &step);
  Value read(Scope &scope, Value tensor, ArrayRef<Index> indices,
             ArrayRef<Index> guard);
  std::optional<AffineMap> findMap(Scope &scope, Value tensor,
                                   ArrayRef<Index> indices);
  Value allHold(Scope &scope, ArrayRef<Index> conditions);
  Value unlessGuarded(Scope &scope, const Step &step, Value holds);
  SmallVector<Value> inlineBody(Scope &scope, const Step &step,
                                ValueRange arguments);

  const TracePlan &plan;
  Extents &extents;
  /// In front of the trace.
  ScalarBuilder &host;
  DenseMap<unsigned, SmallVector<Layout>> stored;
};

/// `value` as an element of `type`, which may differ in signedness.
Value castSignedness(ScalarBuilder &builder, Value value, Type type);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_TOLINALG_STEPEMITTER_H
