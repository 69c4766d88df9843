// --fuse-to-linalg: hands a module back with no fuse op left in it.

#include "Conversion/Decompose/Decompose.h"
#include "Conversion/Importer.h"
#include "Conversion/ToLinalg/TraceToLinalg.h"
#include "Transforms/Fusion/Grouping.h"
#include "mlir-fuse/Conversion/Passes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_TOLINALGPASS
#include "mlir-fuse/Conversion/Passes.h.inc"

static LogicalResult replaceTraces(Operation *root) {
  SetVector<Block *> blocks;
  root->walk([&](TraceOp trace) { blocks.insert(trace->getBlock()); });
  // Traces stay until the end, since later sizes are found through them.
  SmallVector<std::pair<TraceOp, SmallVector<Value>>> replacements;
  for (Block *block : blocks) {
    Extents extents;
    for (Operation &op : *block) {
      if (auto trace = dyn_cast<TraceOp>(op)) {
        llvm::Expected<TracePlan> plan = planTrace(trace, extents);
        if (!plan)
          return trace.emitOpError() << "cannot be one loop nest: "
                                     << llvm::toString(plan.takeError());
        replacements.emplace_back(trace, buildLinalg(trace, *plan, extents));
      }
      extents.visit(&op);
    }
  }
  for (auto &[trace, results] : replacements) {
    trace.replaceAllUsesWith(results);
    trace.erase();
  }
  return success();
}

static void dropSignedness(Operation *root) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](IntegerType type) { return getBodyType(type); });
  // Constants follow their tensors. Other attributes keep the types they need.
  replacer.addReplacement([&](TypedAttr value) {
    Attribute replaced = value;
    auto type = dyn_cast<ShapedType>(value.getType());
    if (auto dense = dyn_cast<DenseIntElementsAttr>(value);
        dense && !type.getElementType().isIndex())
      replaced = dense.bitcast(getBodyType(type));
    else if (auto blob = dyn_cast<DenseResourceElementsAttr>(value))
      replaced = DenseResourceElementsAttr::get(type.clone(getBodyType(type)),
                                                blob.getRawHandle());
    return std::pair(replaced, WalkResult::skip());
  });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  root->walk([](UnrealizedConversionCastOp cast) {
    if (cast.getOperandTypes() == cast.getResultTypes())
      cast.replaceAllUsesWith(cast.getOperands());
  });
}

namespace {
struct ToLinalgPass final : impl::ToLinalgPassBase<ToLinalgPass> {
  using Base::Base;

  void runOnOperation() override {
    Operation *root = getOperation();
    decomposeAll(root);
    auto isolate = [](Grouping &grouping) {
      grouping.apply(/*wrapReductions=*/true);
    };
    if (failed(groupPrimitives(root, {}, isolate)) ||
        failed(replaceTraces(root)))
      return signalPassFailure();
    if (signless)
      dropSignedness(root);
    eraseDeadOps(root);
  }
};
} // namespace

} // namespace mlir::fuse
