// Decides which puts may change their base where it is.

#include "Transforms/Host/Puts.h"

#include "Dialect/Kernel/KernelOps.h"
#include "Transforms/Host/Destinations.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::fuse::kernel {

/// The masked store into `output` of a loop-free kernel, or null.
static StoreOp findPut(OpOperand &output) {
  auto kernel = dyn_cast<KernelOp>(output.getOwner());
  if (!kernel || kernel.getLevel() != Level::Points ||
      !kernel.isDpsInit(&output))
    return {};
  for (Operation *user :
       kernel.getBody()->getArgument(output.getOperandNumber()).getUsers())
    if (auto store = dyn_cast<StoreOp>(user); store && store.getMask())
      return store;
  return {};
}

/// Whether nothing else needs the tensor that `output` changes. Its own kernel
/// may load each element at the point that stores it.
static bool isLastUse(OpOperand &output, StoreOp store) {
  auto kernel = cast<KernelOp>(output.getOwner());
  auto isOldValue = [&](Operation *user) {
    auto load = dyn_cast<LoadOp>(user);
    return load && load.getMask() == store.getMask() &&
           load.getMap() == store.getMap() &&
           llvm::equal(load.getWith(), store.getWith());
  };
  for (OpOperand &other : kernel->getOpOperands())
    if (&other != &output && other.get() == output.get() &&
        !llvm::all_of(
            kernel.getBody()->getArgument(other.getOperandNumber()).getUsers(),
            isOldValue))
      return false;
  return isDeadAfter(output.get(), kernel);
}

/// Whether the signature wants what `output` becomes, after any further puts,
/// in the argument that already holds it.
static bool isBoundForItsStorage(OpOperand &output) {
  auto kernel = cast<KernelOp>(output.getOwner());
  auto function = kernel->getParentOfType<func::FuncOp>();
  Value result = kernel.getTiedOpResult(&output);
  if (!function || !isOnlyReadByKernels(result))
    return false;
  auto returns = llvm::filter_to_vector(
      llvm::make_pointer_range(result.getUses()),
      [](OpOperand *use) { return isa<func::ReturnOp>(use->getOwner()); });
  if (returns.size() == 1) {
    auto into = function.getResultAttrOfType<IntegerAttr>(
        returns.front()->getOperandNumber(), signature::into);
    return into && function.getArgument(into.getInt()) == findStorage(result);
  }
  return llvm::any_of(result.getUses(), [](OpOperand &next) {
    StoreOp store = findPut(next);
    return store && isLastUse(next, store) && isBoundForItsStorage(next);
  });
}

void copyNeededBases(ModuleOp module) {
  SmallVector<KernelOp> kernels;
  module.walk([&](KernelOp kernel) { kernels.push_back(kernel); });
  for (KernelOp kernel : kernels)
    for (OpOperand &output : kernel.getOutputsMutable())
      if (StoreOp store = findPut(output);
          store && !(isLastUse(output, store) &&
                     (isOwned(output.get()) || isBoundForItsStorage(output))))
        useCopy(output);
}

} // namespace mlir::fuse::kernel
