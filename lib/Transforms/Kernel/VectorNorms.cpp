// A norm before a product with a vector is repeated by each row of the matrix,
// or else goes into a kernel in front.

#include "Transforms/Kernel/VectorNorms.h"

#include "Analysis/Cost.h"
#include "Transforms/Kernel/Accesses.h"
#include "Transforms/Kernel/Contractions.h"
#include "Transforms/Kernel/Reductions.h"
#include "Transforms/Kernel/Splitting.h"

namespace mlir::fuse::kernel {

/// The axes of a vector whose reductions, such as a norm, feed reductions that
/// run along the same axes and have more results. 0 if there is none.
static AxisSet findVectorAxes(const IndexedKernel &kernel) {
  Variation variation = kernel.getVariation();
  auto reductions = kernel.getBody().getOps<ReduceOp>();
  ArrayRef<int64_t> over = (*reductions.begin()).getOver();
  if (llvm::any_of(reductions,
                   [&](ReduceOp reduce) { return reduce.getOver() != over; }))
    return 0;
  for (ReduceOp norm : reductions) {
    AxisSet own = variation.lookup(norm);
    if (llvm::any_of(
            downstreamOf(kernel.getBody(),
                         [&](ReduceOp reduce) { return reduce == norm; }),
            [&](Operation *op) {
              return isa<ReduceOp>(op) && variation.lookup(op) & ~own;
            }))
      return own | toAxisSet(over);
  }
  return 0;
}

/// Whether repeating the work on a vector for each row of the matrix takes less
/// time than a launch.
static bool isWorthRepeating(const IndexedKernel &kernel, AxisSet vector,
                             const Target &target) {
  Variation variation = kernel.getVariation();
  AxisSet over = findFirstReducedAxes(kernel.getBody());
  auto points = static_cast<double>(
      kernel.host.estimate(kernel.getSpace().product(kernel.getExtents())));
  Cost product, repeated;
  for (Operation &op : kernel.getBody())
    if (AxisSet axes = variation.lookup(&op); axes & over || isa<ReduceOp>(op))
      (axes & ~vector ? product : repeated).instructions +=
          points * static_cast<double>(instructionsOf(&op));
  // A CPU has no time to spare while it waits for memory.
  if (!target.isGpu())
    return repeated.portableNanoseconds() <= 2 * Cost().portableNanoseconds();
  // Sums down columns are split over workgroups, which cannot wait for a norm.
  SmallVector<Access> accesses = accessesOf(kernel);
  AxisList axes = inMemoryOrder(kernel, accesses.front().offset);
  if (axes.empty() || !(over & axisBit(axes.back())))
    return false;
  for (const Access &access : accesses)
    product.bytesRead += access.weight;
  Cost together = product;
  together.instructions += repeated.instructions;
  return together.nanoseconds() <= product.nanoseconds() + Cost().nanoseconds();
}

/// Leaves `kernel` with the reductions over the axes `vector` and what follows
/// from them on those axes. A second kernel loads the outcome.
static void computeVectorFirst(IndexedKernel &kernel, AxisSet vector) {
  Variation variation = kernel.getVariation();
  auto isOfVector = [&](Operation *op) {
    return op->getNumResults() && !(variation.lookup(op) & ~vector);
  };
  AxisSet over = findFirstReducedAxes(kernel.getBody());
  DenseSet<Operation *> late = downstreamOf(kernel.getBody(), isOfVector);
  SetVector<Value> handed;
  for (Operation &op : kernel.getBody())
    if (late.contains(&op) && isOfVector(&op))
      for (Value value : op.getResults())
        if (!llvm::all_of(value.getUsers(), isOfVector))
          handed.insert(narrowed(value));
  if (!llvm::all_of(ValueRange(handed.getArrayRef()).getTypes(), isElementType))
    return;
  Operations sinks = sinksOf(kernel);
  KernelCopy rest(kernel);
  for (Value value : handed) {
    Operation *op = value.getDefiningOp();
    AxisList axes =
        toAxisList(variation.lookup(op) & over ? vector : vector & ~over);
    rest[op]
        ->getResult(cast<OpResult>(value).getResultNumber())
        .replaceAllUsesWith(
            handOver(kernel, value, axes, rest.kernel, rest[op], axes).front());
  }
  rest.kernel.prune();
  eraseSinks(kernel, sinks);
  for (unsigned axis : llvm::seq(kernel->getNumAxes()))
    if (!(vector & axisBit(axis)))
      kernel.setExtent(axis, kernel.getSpace().constant(1));
  kernel->setDescription(("vector of " + kernel->getDescription()).str());
}

bool separateVectorNorm(IndexedKernel &kernel, const Target &target) {
  AxisSet vector = findVectorAxes(kernel);
  if (!vector || isWorthRepeating(kernel, vector, target))
    return false;
  computeVectorFirst(kernel, vector);
  return true;
}

} // namespace mlir::fuse::kernel
