// Where the results of traces are stored, as a function's signature asks.

#ifndef MLIR_FUSE_TRANSFORMS_HOST_DESTINATIONS_H
#define MLIR_FUSE_TRANSFORMS_HOST_DESTINATIONS_H

#include "Analysis/TracePlan.h"
#include "Transforms/Kernel/Draft.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::fuse {

class Homes {
public:
  /// Adds the traces that copy a result which cannot be made in its home.
  void prepare(func::FuncOp function);
  /// Adds those that became necessary while the others were outlined, and says
  /// whether there are any.
  bool finish();

  /// The buffer that holds `tensor`, which a trace reads.
  Draft::Buffer input(Value tensor, Draft &draft);
  /// The buffers for the results of `trace`.
  SmallVector<Draft::Buffer> outputs(TraceOp trace, const TracePlan &plan,
                                     Draft &draft, OpBuilder &host);
  /// Tells that `result` of a kernel replaces `original`, a trace's.
  void rename(Value original, Value result);

private:
  Index layoutOf(Value tensor, Draft &draft);
  bool canOverwrite(Value argument, OpResult result, const TracePlan &plan);

  /// The order of the axes of results that are not row-major.
  DenseMap<Value, ArrayRef<int64_t>> orders;
  /// The argument that each result should be stored into, and its return.
  DenseMap<Value, std::pair<Value, OpOperand *>> wishes;
  SmallVector<std::pair<Value, OpOperand *>> unmet;
  /// Whether only the final copies are left, which read no argument.
  bool copying = false;
  /// The results that were stored into an argument.
  DenseMap<Value, Value> tenants;
  DenseSet<Value> taken;
  DenseMap<Value, LayoutOp> layouts;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_HOST_DESTINATIONS_H
