// The parts of a kernel with contractions, and the order in which they run.

#include "Transforms/Kernel/Slices.h"

#include "llvm/ADT/SetVector.h"

namespace mlir::fuse::kernel {

using namespace matmul;

/// The ops that give `values` and those that `sinks` need, and the stores and
/// checks among `sinks`.
static SmallVector<Operation *> collect(Block &body, ArrayRef<Value> values,
                                        ArrayRef<Operation *> sinks) {
  DenseSet<Operation *> needed;
  auto need = [&](Operation *user) {
    if (auto contraction = dyn_cast<ContractOp>(user)) {
      needed.insert(contraction.getLhs().getDefiningOp());
      return;
    }
    user->walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        needed.insert(operand.getDefiningOp());
    });
  };
  for (Value value : values)
    needed.insert(value.getDefiningOp());
  for (Operation *sink : sinks)
    if (isa<StoreOp, RequireOp>(sink))
      needed.insert(sink);
    else
      need(sink);
  SmallVector<Operation *> ops;
  for (Operation &op : llvm::reverse(body))
    if (needed.contains(&op) && !isa<ReduceOp, ContractOp>(op)) {
      ops.push_back(&op);
      need(&op);
    }
  std::ranges::reverse(ops);
  return ops;
}

SmallVector<Operation *> findNeeds(Block &body, ArrayRef<Operation *> sinks) {
  return collect(body, {}, sinks);
}

Slices::Slices(const IndexedKernel &kernel)
    : scopes(computeTileScopes(kernel.getBody(), kernel.getVariation())) {
  Block &body = kernel.getBody();
  for (ContractOp contraction : body.getOps<ContractOp>()) {
    (contraction.getChained() ? chained : first).push_back(contraction);
    for (unsigned number : llvm::seq<unsigned>(contraction.getChained(), 2))
      if (!find(contraction, number))
        operands.push_back(
            {{}, contraction.getOperand(number), contraction.getSide(number)});
  }

  bool reducesN = kernel::isSwept(kernel.getOp());
  DenseMap<Operation *, unsigned> depths;
  for (Operation &op : body) {
    unsigned depth = 0;
    for (Value operand :
         op.getOperands().take_front(isa<WeightOp>(op) ? 1 : SIZE_MAX))
      depth = std::max(depth, depths.lookup(operand.getDefiningOp()));
    bool isSum = isa<ReduceOp>(op) ||
                 (isa<ContractOp>(op) && cast<ContractOp>(op).getChained());
    depths[&op] = depth + isSum;
    if (!isSum && !isa<StoreOp, RequireOp>(op))
      continue;

    AxisSet scope = isSum ? nBit : scopes.lookup(&op);
    Slice *slice = !reducesN || scope & lBit ? &epilogue : &rows;
    if (scope & kBit || scope == (nBit | lBit)) {
      unsigned side = scope & lBit ? L : scope & nBit ? N : M;
      slice = llvm::find_if(operands, [&](const OperandSlice &operand) {
        return operand.side == side;
      });
    } else if (reducesN && scope & nBit) {
      sweeps.resize(std::max<size_t>(sweeps.size(), depth + 1));
      slice = &sweeps[depth];
    }
    slice->sinks.push_back(&op);
  }
  for (OperandSlice &operand : operands)
    operand.ops = collect(body, operand.value, operand.sinks);
  for (Slice &sweep : sweeps)
    sweep.ops = findNeeds(body, sweep.sinks);
  for (Slice *slice : {&rows, &epilogue})
    slice->ops = findNeeds(body, slice->sinks);
}

const OperandSlice *Slices::find(ContractOp contraction,
                                 unsigned number) const {
  const auto *found = llvm::find_if(operands, [&](const OperandSlice &own) {
    return own.value == contraction.getOperand(number) &&
           own.side == contraction.getSide(number);
  });
  return found == operands.end() || (contraction.getChained() && !number)
             ? nullptr
             : found;
}

SmallVector<Operation *> Slices::getSumOps() const {
  llvm::SetVector<Operation *> all;
  for (ArrayRef<Slice> some :
       {ArrayRef(sweeps), ArrayRef(rows), ArrayRef(epilogue)})
    for (const Slice &slice : some) {
      all.insert_range(slice.ops);
      all.insert_range(slice.sinks);
    }
  SmallVector<Operation *> ops(all.getArrayRef());
  llvm::sort(ops, std::mem_fn(&Operation::isBeforeInBlock));
  return ops;
}

bool needsWholeVectors(const Slices &slices, const Slice &sweep) {
  return llvm::any_of(sweep.ops, [&](Operation *op) {
    return isa<LoadOp, StoreOp, RequireOp>(op) &&
           slices.scopes.lookup(op) & nBit;
  });
}

WeightOp findWeight(Operation *sum) {
  for (Operation *op : findNeeds(*sum->getBlock(), sum))
    if (auto weight = dyn_cast<WeightOp>(op))
      return weight;
  return {};
}

} // namespace mlir::fuse::kernel
