// --fuse-to-linalg: hands a module back with no fuse op left in it.

#include "Conversion/Decompose/Decompose.h"
#include "Conversion/HostAttributes.h"
#include "Conversion/Importer.h"
#include "Conversion/ToLinalg/InPlace.h"
#include "Conversion/ToLinalg/Networks.h"
#include "Conversion/ToLinalg/Puts.h"
#include "Conversion/ToLinalg/TraceToLinalg.h"
#include "Conversion/ToLinalg/TraceToStructured.h"
#include "Transforms/Fusion/Merging.h"
#include "mlir-fuse/Conversion/Passes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_TOLINALGPASS
#include "mlir-fuse/Conversion/Passes.h.inc"

using TraceBuilder =
    function_ref<FailureOr<SmallVector<Value>>(TraceOp, Extents &)>;

static LogicalResult replaceTraces(Operation *root, TraceBuilder build) {
  SetVector<Block *> blocks;
  root->walk([&](TraceOp trace) { blocks.insert(trace->getBlock()); });
  // Traces stay until the end, since later sizes are found through them.
  SmallVector<std::pair<TraceOp, SmallVector<Value>>> replacements;
  for (Block *block : blocks) {
    Extents extents;
    for (Operation &op : *block) {
      if (auto trace = dyn_cast<TraceOp>(op)) {
        FailureOr<SmallVector<Value>> results = build(trace, extents);
        if (failed(results))
          return failure();
        replacements.emplace_back(trace, *results);
      }
      extents.visit(&op);
    }
  }
  // One trace may hand on the result of another as it is.
  for (auto &[trace, results] : llvm::reverse(replacements))
    trace.replaceAllUsesWith(results);
  for (auto &[trace, results] : replacements)
    trace.erase();
  return success();
}

static FailureOr<SmallVector<Value>> buildNest(TraceOp trace,
                                               Extents &extents) {
  llvm::Expected<TracePlan> plan = planTrace(trace, extents);
  if (!plan)
    return trace.emitOpError()
           << "cannot be one loop nest: " << llvm::toString(plan.takeError());
  // A loop nest would compute a product's sums again for each of their uses.
  SmallVector<std::pair<Value, Value>> hints;
  if (plan->domain.isNested)
    return buildStructuredOps(trace, extents, hints);
  return buildLinalg(trace, *plan, extents);
}

static LogicalResult writeStructuredOps(Operation *root,
                                        Pass::Statistic &groupCount) {
  DenseSet<Operation *> written;
  SmallVector<std::pair<Value, Value>> hints;
  DenseMap<Operation *, int64_t> groupsOfFunction;
  auto build = [&](TraceOp trace, Extents &extents) {
    Operation *before = trace->getPrevNode();
    SmallVector<Value> results = buildStructuredOps(trace, extents, hints);
    SmallVector<Operation *> group;
    for (Operation *op = trace->getPrevNode(); op != before;
         op = op->getPrevNode()) {
      written.insert(op);
      if (isa<linalg::LinalgOp, tensor::ConcatOp, tensor::InsertSliceOp>(op))
        group.push_back(op);
    }
    if (llvm::count_if(group, std::not_fn(llvm::IsaPred<linalg::FillOp>)) > 1) {
      ++groupCount;
      int64_t number =
          groupsOfFunction[trace->getParentOfType<FunctionOpInterface>()]++;
      for (Operation *op : group)
        op->setAttr(groupAttrName, Builder(op).getI64IntegerAttr(number));
    }
    return results;
  };
  if (failed(replaceTraces(root, build)))
    return failure();
  writeInPlace(root, written, hints);
  return success();
}

/// Front ends write f32 constants as truncated f64. Upstream folds only exact
/// ones, and a host may have no f64 outside its kernels.
static void foldTruncatedConstants(Operation *root) {
  for (Operation *op : collectTensorLevelOps(root)) {
    auto truncation = dyn_cast<arith::TruncFOp>(op);
    APFloat value(0.0);
    if (!truncation || truncation.getRoundingmode() ||
        !isElementType(truncation.getType()) ||
        !matchPattern(truncation.getIn(), m_ConstantFloat(&value)))
      continue;
    auto type = cast<FloatType>(truncation.getType());
    bool losesInfo = false;
    value.convert(type.getFloatSemantics(), APFloat::rmNearestTiesToEven,
                  &losesInfo);
    IRRewriter(op).replaceOpWithNewOp<arith::ConstantFloatOp>(op, type, value);
  }
}

/// Writes the insertion of one element as a fill of its slice, which bufferizes
/// to the same store. IREE 3.14 overwrites too much for a `tensor.insert` of
/// rank 2 or more.
static void insertThroughSlices(Operation *root) {
  for (Operation *op : collectTensorLevelOps(root)) {
    auto insert = dyn_cast<tensor::InsertOp>(op);
    if (!insert || insert.getIndices().size() < 2 ||
        !isPrimitiveTensor(insert.getType()) ||
        !insert.getScalar().getType().isSignlessIntOrFloat())
      continue;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    Shape offsets = getAsOpFoldResult(insert.getIndices());
    Shape ones(offsets.size(), b.getIndexAttr(1));
    Value element = tensor::ExtractSliceOp::create(
        b, RankedTensorType::get({}, insert.getScalar().getType()),
        insert.getDest(), offsets, ones, ones);
    element =
        linalg::FillOp::create(b, insert.getScalar(), element).getResult(0);
    auto written = tensor::InsertSliceOp::create(b, element, insert.getDest(),
                                                 offsets, ones, ones);
    written->setDiscardableAttrs(op->getDiscardableAttrDictionary());
    IRRewriter(op).replaceOp(op, written);
  }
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
    expandRowPrimitives(root);
    if (failed(expandPuts(root)))
      return signalPassFailure();
    foldTruncatedConstants(root);
    auto isolate = [](Grouping &grouping) {
      mergeProducts(grouping);
      grouping.apply(/*wrapReductions=*/true);
    };
    if (failed(groupPrimitives(root, {}, isolate)))
      return signalPassFailure();
    root->walk([&](TraceOp) { ++traceCount; });
    if (failed(nests ? replaceTraces(root, buildNest)
                     : writeStructuredOps(root, groupCount)))
      return signalPassFailure();
    if (!nests)
      insertThroughSlices(root);
    if (signless)
      dropSignedness(root);
    eraseDeadOps(root);
  }
};
} // namespace

} // namespace mlir::fuse
