// What the passes that store results over other tensors share.

#include "Transforms/Host/Destinations.h"

#include "Transforms/Kernel/FormKernels.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse::kernel {

Value findStorage(Value tensor) {
  while (auto kernel = tensor.getDefiningOp<KernelOp>())
    tensor = kernel.getTiedOpOperand(cast<OpResult>(tensor))->get();
  return tensor;
}

bool isOwned(Value tensor) {
  Value storage = findStorage(tensor);
  if (Operation *op = storage.getDefiningOp())
    return isa<tensor::EmptyOp, scf::ForOp, scf::WhileOp, scf::IfOp,
               func::CallOp>(op);
  Operation *parent = storage.getParentBlock()->getParentOp();
  auto function = dyn_cast<func::FuncOp>(parent);
  if (!function)
    return isa<scf::ForOp, scf::WhileOp>(parent);
  auto isPromised = [&](unsigned number) {
    auto into =
        function.getResultAttrOfType<IntegerAttr>(number, signature::into);
    return into && function.getArgument(into.getInt()) == storage;
  };
  return getSignatureAttr(storage, signature::donated) &&
         !getSignatureAttr(storage, signature::strided) &&
         llvm::none_of(llvm::seq(function.getNumResults()), isPromised);
}

bool isDeadAfter(Value tensor, Operation *op) {
  // `op`, and the branches around it up to the block that defines the tensor.
  SmallVector<Operation *> path = {op};
  while (path.back()->getBlock() != tensor.getParentBlock()) {
    path.push_back(path.back()->getParentOp());
    if (!isa<scf::IfOp>(path.back()))
      return false;
  }
  return llvm::all_of(tensor.getUsers(), [&](Operation *user) {
    if (isa<tensor::DimOp, StridesOp>(user))
      return true;
    for (Operation *place : path)
      if (Operation *ancestor = place->getBlock()->findAncestorOpInBlock(*user))
        return !place->isBeforeInBlock(ancestor);
    return false;
  });
}

bool takesOwnership(Operation *op) {
  if (auto exit = dyn_cast<func::ReturnOp>(op))
    return !exit.getParentOp().isPublic();
  return isa<scf::ForOp, scf::WhileOp, scf::YieldOp, scf::ConditionOp>(op);
}

bool isOnlyReadByKernels(Value tensor) {
  return llvm::all_of(tensor.getUsers(),
                      llvm::IsaPred<KernelOp, tensor::DimOp, func::ReturnOp>);
}

Value useCopy(OpOperand &use) {
  Value tensor = use.get();
  Location loc = tensor.getLoc();
  Type type = tensor.getType(), element = getElementTypeOrSelf(type);
  OpBuilder before(use.getOwner());
  Value fill;
  if (SplatElementsAttr splat;
      matchPattern(tensor, m_Constant(&splat)) && element == getBodyType(type))
    fill = arith::ConstantOp::create(before, loc,
                                     splat.getSplatValue<TypedAttr>());
  Value copy = createTrace(before, loc, type, [&](OpBuilder &builder) -> Value {
    if (fill)
      return FullOp::create(builder, loc, type, fill, ValueRange());
    return MapOp::create(builder, loc, tensor, element,
                         [](OpBuilder &, Location, ValueRange elements) {
                           return SmallVector<Value>(elements);
                         })
        .getResult(0);
  });
  use.set(copy);
  Extents extents;
  llvm::cantFail(formKernel(copy.getDefiningOp<TraceOp>(), extents));
  return use.get();
}

} // namespace mlir::fuse::kernel
