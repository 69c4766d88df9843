// --fuse-inline: inlines calls into the public functions, from the top down.
//
// Upstream's inliner works from the bottom up, so a chain of n calls is copied
// n times. It and upstream's symbol DCE also fail on an unregistered op that
// has a region.

#include "Compiler/Inline.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/Transforms/Inliner.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/SCCIterator.h"

namespace mlir::fuse {

/// Visits the top-level ops of `module` that are roots, and the symbols that
/// those name at any depth. `visit` may change the op that it is given.
static DenseSet<Operation *>
visitNeeded(ModuleOp module, const SymbolTable &symbols,
            function_ref<bool(Operation *)> isRoot,
            function_ref<void(Operation *)> visit) {
  SetVector<Operation *> needed;
  for (Operation &op : *module.getBody())
    if (!isa<SymbolOpInterface>(op) || isRoot(&op))
      needed.insert(&op);
  auto need = [&](SymbolRefAttr name) {
    if (Operation *symbol = symbols.lookup(name.getRootReference()))
      needed.insert(symbol);
  };
  module->getAttrDictionary().walk(need);
  // The set grows as it is read.
  for (size_t visited = 0; visited < needed.size();) {
    Operation *next = needed[visited++];
    visit(next);
    next->walk([&](Operation *op) {
      op->getAttrDictionary().walk(need);
      // The properties of an unregistered op are not in its dictionary.
      if (!op->isRegistered())
        if (Attribute properties = op->getPropertiesAsAttribute())
          properties.walk(need);
    });
  }
  return {needed.begin(), needed.end()};
}

OwningOpRef<ModuleOp> extractEntry(Operation *entry) {
  auto source = cast<ModuleOp>(entry->getParentOp());
  DenseSet<Operation *> needed = visitNeeded(
      source, SymbolTable(source), [&](Operation *op) { return op == entry; },
      [](Operation *) {});
  OwningOpRef<ModuleOp> module = source.cloneWithoutRegions();
  OpBuilder builder(source.getContext());
  builder.createBlock(&module->getBodyRegion());
  IRMapping copies;
  for (Operation &op : *source.getBody())
    if (needed.contains(&op))
      if (auto symbol = dyn_cast<SymbolOpInterface>(builder.clone(op, copies)))
        symbol.setVisibility(&op == entry ? SymbolTable::Visibility::Public
                                          : SymbolTable::Visibility::Private);
  return module;
}

namespace {

class CallInliner final : InlinerInterface {
public:
  CallInliner(ModuleOp module, const SymbolTable &symbols)
      : InlinerInterface(module.getContext()), symbols(symbols) {
    const CallGraph graph(module);
    for (auto cycle = llvm::scc_begin(&graph); !cycle.isAtEnd(); ++cycle)
      for (const CallGraphNode *node : *cycle)
        if (cycle.hasCycle() && !node->isExternal())
          recursive.insert(node->getCallableRegion());
  }

  void inlineCallsIn(Operation *root) {
    root->walk([&](CallOpInterface call) { calls.push_back(call); });
    while (!calls.empty())
      tryToInline(calls.pop_back_val());
  }

private:
  void processInlinedBlocks(iterator_range<Region::iterator> blocks) final {
    for (Block &block : blocks)
      block.walk([&](CallOpInterface call) { calls.push_back(call); });
  }

  void tryToInline(CallOpInterface call) {
    auto name = dyn_cast<SymbolRefAttr>(call.getCallableForCallee());
    if (!isa_and_present<FlatSymbolRefAttr>(name) ||
        SymbolTable::getNearestSymbolTable(call) != symbols.getOp())
      return;
    auto callee = symbols.lookup<CallableOpInterface>(name.getRootReference());
    Region *body = callee ? callee.getCallableRegion() : nullptr;
    if (!body || recursive.contains(body) ||
        (!body->hasOneBlock() &&
         call->getParentOp()->mightHaveTrait<OpTrait::SingleBlock>()))
      return;
    if (succeeded(
            inlineCall(*this, config.getCloneCallback(), call, callee, body)))
      call.erase();
  }

  const SymbolTable &symbols;
  InlinerConfig config;
  DenseSet<Region *> recursive;
  SmallVector<CallOpInterface> calls;
};

struct InlinePass final : PassWrapper<InlinePass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(InlinePass)

  StringRef getArgument() const override { return "fuse-inline"; }
  StringRef getDescription() const override {
    return "Inline calls, and drop the private symbols that are left unused";
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    CallInliner inliner(module, symbols);
    DenseSet<Operation *> needed = visitNeeded(
        module, symbols,
        [](Operation *op) {
          return !cast<SymbolOpInterface>(op).canDiscardOnUseEmpty() ||
                 !op->use_empty();
        },
        [&](Operation *op) { inliner.inlineCallsIn(op); });
    for (Operation &op : llvm::make_early_inc_range(*module.getBody()))
      if (!needed.contains(&op))
        op.erase();
  }
};

} // namespace

std::unique_ptr<Pass> createInlinePass() {
  return std::make_unique<InlinePass>();
}

} // namespace mlir::fuse
