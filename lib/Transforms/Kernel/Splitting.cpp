// Takes a kernel apart.

#include "Transforms/Kernel/Splitting.h"

#include "Transforms/Kernel/Reductions.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::fuse::kernel {

Operations KernelCopy::operator[](ArrayRef<Operation *> originals) const {
  return llvm::map_to_vector(
      originals, [&](Operation *original) { return (*this)[original]; });
}

Operations sinksOf(const IndexedKernel &kernel) {
  return llvm::filter_to_vector(llvm::make_pointer_range(kernel.getBody()),
                                llvm::IsaPred<StoreOp, RequireOp>);
}

Operations sinksOfRow(const IndexedKernel &kernel,
                      ArrayRef<Operation *> reductions, AxisSet over) {
  Variation variation = kernel.getVariation();
  DenseSet<Operation *> late =
      downstreamOf(kernel.getBody(), [&](ReduceOp reduce) {
        return !llvm::is_contained(reductions, reduce);
      });
  return llvm::filter_to_vector(sinksOf(kernel), [&](Operation *op) {
    auto store = dyn_cast<StoreOp>(op);
    AxisSet axes = store ? toAxisSet(store.getOver()) : variation.lookup(op);
    return !(axes & over) && !late.contains(op);
  });
}

Operations except(ArrayRef<Operation *> all, ArrayRef<Operation *> some) {
  return llvm::filter_to_vector(
      all, [&](Operation *op) { return !llvm::is_contained(some, op); });
}

void eraseSinks(IndexedKernel &kernel, ArrayRef<Operation *> sinks) {
  for (Operation *sink : sinks)
    sink->erase();
  kernel.prune();
}

Value createScratch(IndexedKernel &kernel, ArrayRef<Index> shape,
                    Type element) {
  SmallVector<OpFoldResult> sizes;
  for (Index extent : shape) {
    if (std::optional<int64_t> known = extent.getConstant())
      sizes.push_back(Builder(kernel.getOp()).getIndexAttr(*known));
    else
      sizes.push_back(kernel.buildOnHost(extent));
  }
  OpBuilder host(kernel.getOp());
  return tensor::EmptyOp::create(host, kernel.getLoc(), sizes, element);
}

SmallVector<Value> handOver(IndexedKernel &from, ValueRange values,
                            ArrayRef<int64_t> stored, IndexedKernel &to,
                            Operation *user, ArrayRef<int64_t> loaded) {
  auto positionIn = [](IndexedKernel &kernel, ArrayRef<int64_t> axes) {
    return llvm::map_to_vector(axes,
                               [&](int64_t axis) { return kernel.axis(axis); });
  };
  Indices shape;
  for (int64_t axis : stored)
    shape.push_back(from.getExtents()[axis]);
  for (IndexedKernel *kernel : {&from, &to})
    kernel->addBound(from.getSpace().product(shape));

  Index offset = from.denseOffset(shape);
  OpBuilder storer = from.atEnd(), loader(user);
  return llvm::map_to_vector(values, [&](Value value) {
    Value scratch = createScratch(from, shape, value.getType());
    from.store(storer, value, from.addOutput(scratch, offset),
               positionIn(from, stored), toAxisSet(stored));
    return to.load(loader, to.addInput(from->getResults().back(), offset),
                   positionIn(to, loaded));
  });
}

IndexedKernel separateReductions(IndexedKernel &kernel,
                                 ArrayRef<Operation *> reductions, AxisSet kept,
                                 ArrayRef<Operation *> checks) {
  Operations sinks = except(sinksOf(kernel), checks);
  AxisSet over = toAxisSet(cast<ReduceOp>(reductions.front()).getOver());
  KernelCopy rest(kernel);
  AxisList axes = toAxisList(kept);
  for (Operation *op : reductions)
    for (OpResult result : op->getResults())
      if (!result.use_empty())
        rest[op]
            ->getResult(result.getResultNumber())
            .replaceAllUsesWith(
                handOver(kernel, result, axes, rest.kernel, rest[op], axes)
                    .front());
  eraseSinks(rest.kernel, rest[checks]);
  eraseSinks(kernel, sinks);
  for (unsigned axis : llvm::seq(kernel->getNumAxes()))
    if (!((kept | over) & axisBit(axis)))
      kernel.setExtent(axis, kernel.getSpace().constant(1));
  kernel->removeRolesAttr();
  kernel->setDescription(("rows of " + kernel->getDescription()).str());
  return rest.kernel;
}

} // namespace mlir::fuse::kernel
