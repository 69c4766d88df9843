// Inlines calls before the import, since sizes and loop counters pass through
// them. Upstream's inliner cannot take unregistered ops.

#include "Conversion/FromStablehlo/Importers.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::fuse::hlo {

SmallVector<Value> cloneBody(OpBuilder &builder, Block &block,
                             ValueRange arguments) {
  IRMapping mapping;
  mapping.map(block.getArguments(), arguments);
  for (Operation &op : llvm::drop_end(block))
    builder.clone(op, mapping);
  return llvm::map_to_vector(block.back().getOperands(), [&](Value value) {
    return mapping.lookupOrDefault(value);
  });
}

namespace {
class Inliner {
public:
  explicit Inliner(Operation *module) : symbols(module) {}

  /// Callees come first, so that each function is worked on once.
  void inlineInto(func::FuncOp function);

private:
  func::FuncOp findCallee(Operation *op);

  SymbolTable symbols;
  /// False while a function is being worked on.
  DenseMap<Operation *, bool> isDone;
};
} // namespace

func::FuncOp Inliner::findCallee(Operation *op) {
  Attribute name;
  if (auto call = dyn_cast<func::CallOp>(op))
    name = call.getCalleeAttr();
  else if (isNamed(op, "stablehlo.composite"))
    name = HloOp(op).get("decomposition");
  auto symbol = dyn_cast_if_present<FlatSymbolRefAttr>(name);
  auto callee =
      symbol ? symbols.lookup<func::FuncOp>(symbol.getAttr()) : nullptr;
  bool fits = callee && callee.getBody().hasOneBlock() &&
              isa<func::ReturnOp>(callee.front().back()) &&
              op->getOperandTypes() == callee.getArgumentTypes() &&
              op->getResultTypes() == callee.getResultTypes();
  return fits && !op->hasAttr("fuse.opaque") ? callee : nullptr;
}

void Inliner::inlineInto(func::FuncOp function) {
  if (!isDone.try_emplace(function, false).second)
    return;
  function.walk([&](Operation *op) {
    func::FuncOp callee = findCallee(op);
    if (!callee)
      return;
    inlineInto(callee);
    if (!isDone.lookup(callee))
      return;
    OpBuilder builder(op);
    op->replaceAllUsesWith(
        cloneBody(builder, callee.front(), op->getOperands()));
    op->erase();
  });
  isDone[function] = true;
}

void inlineCalls(Operation *module) {
  Inliner inliner(module);
  for (auto function : module->getRegion(0).getOps<func::FuncOp>())
    inliner.inlineInto(function);
}

} // namespace mlir::fuse::hlo
