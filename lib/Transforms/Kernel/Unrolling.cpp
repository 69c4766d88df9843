// Writes out the neighbouring points of an axis within one point's work.

#include "Transforms/Kernel/Unrolling.h"

#include "Transforms/Tile/Builders.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::fuse::kernel {

/// Combines the copies of the inputs, and reduces that along the other axes.
static bool combineCopies(ReduceOp reduce, unsigned axis,
                          ArrayRef<IRMapping> copies) {
  ImplicitLocOpBuilder b(reduce.getLoc(), reduce);
  Values total;
  AxisList rest = toAxisList(toAxisSet(reduce.getOver()) & ~axisBit(axis));
  if (rest.empty())
    for (TypedAttr value : reduce.getIdentityAttr().getAsRange<TypedAttr>())
      total.push_back(arith::ConstantOp::create(b, value));
  for (const IRMapping &copy : copies) {
    bool isFirst = total.empty();
    for (Value input : reduce.getInputs())
      total.push_back(copy.lookupOrDefault(input));
    total = isFirst ? total : applyCombiner(b, *reduce.getBody(), total);
  }
  if (rest.empty()) {
    reduce.replaceAllUsesWith(total);
    return true;
  }
  reduce.getInputsMutable().assign(total);
  reduce.setOver(rest);
  return false;
}

void unroll(IndexedKernel &kernel, unsigned axis, int64_t count) {
  Variation variation = kernel.getVariation();
  Index extent = kernel.getExtents()[axis].floorDiv(count);
  Index first = kernel.getSpace().axis(axis, extent) * count;
  std::vector<IRMapping> copies(count);
  SmallVector<std::pair<IndexedOp, Indices>> maps;
  SmallVector<Operation *> stale;
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(kernel.getBody()))) {
    auto reduce = dyn_cast<ReduceOp>(op);
    if (reduce && llvm::is_contained(reduce.getOver(), axis)) {
      if (combineCopies(reduce, axis, copies))
        stale.push_back(op);
    } else if (variation.lookup(op) & axisBit(axis)) {
      OpBuilder b(op);
      for (auto [number, copy] : llvm::enumerate(copies)) {
        Substitution at;
        at.set(kernel.axis(axis), first + static_cast<int64_t>(number));
        if (std::optional<IndexedOp> indexed =
                IndexedOp::get(b.clone(*op, copy)))
          maps.emplace_back(*indexed, at(kernel.indicesOf(op)));
      }
      stale.push_back(op);
    }
  }
  for (Operation *op : llvm::reverse(stale))
    op->erase();
  kernel.setExtent(axis, extent);
  for (auto &[indexed, indices] : maps)
    indexed.setMap(kernel.toMap(indices));
}

} // namespace mlir::fuse::kernel
