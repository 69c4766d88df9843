// --fuse-isolate: a trace for each primitive, to compare fused runs with.

#include "Dialect/Fuse/Attributes.h"
#include "Transforms/Fusion/Merging.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_ISOLATEPASS
#include "mlir-fuse/Transforms/Passes.h.inc"

namespace {
struct IsolatePass final : impl::IsolatePassBase<IsolatePass> {
  void runOnOperation() override {
    getOperation()->walk([&](FunctionOpInterface function) {
      function->setAttr(isolatedAttrName, UnitAttr::get(&getContext()));
    });
    if (failed(groupPrimitives(getOperation(), {}, [](Grouping &grouping) {
          mergeProducts(grouping);
          grouping.apply(/*wrapReductions=*/true);
        })))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse
