// What a host has said about its ops, on its way through the primitives.

#include "Conversion/HostAttributes.h"

#include "mlir-fuse/Dialect/Primitives.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::fuse {

bool isOpaque(Operation *op) {
  return op->getDiscardableAttr(opaqueAttrName) ||
         op->getDiscardableAttr(keptAttrName);
}

bool isWithinOpaque(Operation *op) {
  while (op && !isOpaque(op))
    op = op->getParentOp();
  return op != nullptr;
}

SmallVector<NamedAttribute> getHostAttributes(Operation *op) {
  return llvm::filter_to_vector(
      op->getDiscardableAttrs(), [](NamedAttribute attribute) {
        StringRef name = attribute.getName();
        return !name.starts_with("fuse.") && name != groupAttrName &&
               name != linalg::LinalgDialect::kMemoizedIndexingMapsAttrName;
      });
}

BlockArgument getDestinationHint(Value value) {
  auto result = dyn_cast<OpResult>(value);
  if (!result)
    return {};
  Operation *op = result.getOwner();
  auto hints = op->getAttrOfType<DenseI64ArrayAttr>(destinationsAttrName);
  auto function = op->getParentOfType<FunctionOpInterface>();
  if (!hints || hints.size() != op->getNumResults() || !function)
    return {};
  // Inlining leaves hints that name another function's arguments.
  uint64_t number = hints[result.getResultNumber()];
  if (number >= function.getNumArguments() ||
      function.getArgument(number).getType() != value.getType())
    return {};
  return function.getArgument(number);
}

static void inheritDestination(OpResult result, Value destination) {
  auto argument = dyn_cast<BlockArgument>(destination);
  if (!argument)
    argument = getDestinationHint(destination);
  if (!argument || !argument.getOwner()->isEntryBlock() ||
      !isa<FunctionOpInterface>(argument.getOwner()->getParentOp()))
    return;
  Operation *op = result.getOwner();
  SmallVector<int64_t> hints(op->getNumResults(), -1);
  if (auto known = op->getAttrOfType<DenseI64ArrayAttr>(destinationsAttrName))
    llvm::copy(known.asArrayRef(), hints.begin());
  hints[result.getResultNumber()] = argument.getArgNumber();
  op->setAttr(destinationsAttrName,
              DenseI64ArrayAttr::get(op->getContext(), hints));
}

void inheritAttributes(Operation *op, Operation *before, ValueRange values) {
  SmallVector<Operation *> made;
  for (Operation *other = op->getPrevNode(); other != before;
       other = other->getPrevNode())
    if (isPrimitive(other))
      made.push_back(other);
  if (made.empty())
    return;

  // A primitive that is replaced in its turn passes its own hints on.
  auto writer = dyn_cast<DestinationStyleOpInterface>(op);
  ValueRange destinations =
      writer ? ValueRange(writer.getDpsInits()) : ValueRange(op->getResults());
  for (auto [value, destination] : llvm::zip(values, destinations))
    if (value && llvm::is_contained(made, value.getDefiningOp()))
      inheritDestination(cast<OpResult>(value), destination);
  if (isa<tensor::InsertSliceOp>(op))
    made.front()->setAttr(inBoundsAttrName, UnitAttr::get(op->getContext()));
  if (auto expansion = dyn_cast<tensor::ExpandShapeOp>(op);
      expansion && expansion.getResultType().getNumDynamicDims() >
                       expansion.getSrcType().getNumDynamicDims())
    made.front()->setAttr(expandsAttrName, UnitAttr::get(op->getContext()));

  // The attributes go to the primitive that has the loops of `op`: the last one
  // that reduces, if `op` does, and else the last one that does any work.
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  auto *heir = structured && structured.getNumReductionLoops() > 0
                   ? llvm::find_if(made, llvm::IsaPred<ReduceOp>)
                   : made.end();
  if (heir == made.end())
    heir = llvm::find_if_not(made, llvm::IsaPred<ViewOp, ReshapeOp>);
  for (NamedAttribute attribute : getHostAttributes(op))
    (heir == made.end() ? made.front() : *heir)
        ->setDiscardableAttr(attribute.getName(), attribute.getValue());
}

} // namespace mlir::fuse
