// Kernels that together do the work of one, and the tensors between them.

#include "Transforms/Kernel/Sequence.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::fuse {

Value Sequence::addScratch(Location loc, ArrayRef<Index> shape, Type element) {
  auto extents = llvm::map_to_vector(shape, [&](Index extent) -> OpFoldResult {
    if (std::optional<int64_t> known = extent.getConstant())
      return sizes->getIndexAttr(*known);
    return host->build(*sizes, loc, extent);
  });
  scratch.push_back(tensor::EmptyOp::create(*sizes, loc, extents, element));
  return scratch.back()->getResult(0);
}

SmallVector<Value> Sequence::emit(OpBuilder &where, ValueRange outputs) {
  for (Operation *tensor : scratch)
    tensor->moveBefore(where.getBlock(), where.getInsertionPoint());
  IRMapping written;
  for (Draft &draft : kernels) {
    KernelOp kernel = draft.emit(*sizes);
    kernel->moveBefore(where.getBlock(), where.getInsertionPoint());
    for (OpOperand &input : kernel.getInputsMutable())
      if (llvm::is_contained(scratch, input.get().getDefiningOp()))
        input.set(written.lookup(input.get()));
    written.map(kernel.getOutputs(), kernel.getResults());
  }
  return llvm::map_to_vector(
      outputs, [&](Value output) { return written.lookup(output); });
}

void Sequence::discard() {
  kernels.clear();
  for (Operation *tensor : std::exchange(scratch, {})) {
    host->forget(tensor);
    tensor->erase();
  }
}

} // namespace mlir::fuse
