// Divides a tiled kernel's body into its two factors and its epilogue.

#include "Transforms/Kernel/Lanes.h"
#include "Transforms/Matmul/Matmul.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::fuse::matmul {

ContractOp contractionOf(const Draft &draft) {
  return *draft.getBody().getOps<ContractOp>().begin();
}

std::array<Slice, 3> slicesOf(const Draft &draft) {
  DenseMap<Operation *, AxisSet> variation = draft.getVariation();
  ContractOp contraction = contractionOf(draft);
  std::array<Slice, 3> slices;
  for (Operation &op : draft.getBody()) {
    AxisSet axes = variation.lookup(&op);
    if (isa<WriteOp, RequireOp>(op))
      slices[!(axes & axisBit(K)) ? epilogue
             : axes & axisBit(N)  ? N
                                  : M]
          .sinks.push_back(&op);
  }
  for (auto [number, slice] : llvm::enumerate(slices)) {
    DenseSet<Operation *> needed(llvm::from_range, slice.sinks);
    if (number != epilogue)
      needed.insert(contraction.getOperand(number).getDefiningOp());
    for (Operation &op : llvm::reverse(draft.getBody())) {
      if (!needed.contains(&op) || &op == contraction)
        continue;
      slice.ops.push_back(&op);
      for (Value operand : op.getOperands())
        needed.insert(operand.getDefiningOp());
    }
    std::ranges::reverse(slice.ops);
  }
  return slices;
}

void vectorizeSlices(
    Draft &draft,
    function_ref<void(ArrayRef<Operation *>, unsigned, int64_t)> vectorize) {
  const Schedule &schedule = *draft.schedule;
  ContractOp contraction = contractionOf(draft);
  std::array<Slice, 3> slices = slicesOf(draft);
  for (unsigned side : {M, N}) {
    OpBuilder builder(&draft.getBody().front());
    IRMapping copies;
    for (Operation *&op : slices[side].ops) {
      Operation *copy = builder.clone(*op, copies);
      if (IndexedOp::get(op))
        draft.indices.insert({copy, draft.indices.at(op)});
      op = copy;
    }
    contraction.setOperand(
        side, copies.lookupOrDefault(contraction.getOperand(side)));
    for (Operation *sink : slices[side].sinks)
      draft.erase(sink);
  }
  draft.prune();

  for (unsigned side : {M, N})
    vectorize(slices[side].ops, schedule.tiling.alongK[side] ? K : side,
              schedule.tiling.lanes[side]);
  contraction.getResult().setType(
      withLanes(contraction.getType(), schedule.width));
  vectorize(slices[epilogue].ops, N, schedule.width);
}

} // namespace mlir::fuse::matmul
