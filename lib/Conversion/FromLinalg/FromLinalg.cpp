// --fuse-from-linalg: structured ops and tensor arithmetic as primitives.

#include "Conversion/Decompose/Decompose.h"
#include "Conversion/Decompose/Statistics.h"
#include "Conversion/FromLinalg/Packing.h"
#include "Conversion/FromLinalg/Reductions.h"
#include "Conversion/Importer.h"
#include "mlir-fuse/Conversion/Passes.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_FROMLINALGPASS
#include "mlir-fuse/Conversion/Passes.h.inc"

/// The loops that index `init`, in its order. Fails unless the op writes all of
/// it: each of its axes must be a loop of its own, or a single element.
static std::optional<SmallVector<int64_t>>
getWrittenLoops(PrimitiveBuilder &b, linalg::LinalgOp op, OpOperand &init) {
  AffineMap map = op.getMatchingIndexingMap(&init);
  SmallVector<int64_t> loops;
  for (auto [axis, index] : llvm::enumerate(map.getResults())) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    if (loop && !llvm::is_contained(loops, loop.getPosition()))
      loops.push_back(loop.getPosition());
    else if (index != 0 || !isOneInteger(b.extentOf(init.get(), axis)))
      return std::nullopt;
  }
  return loops;
}

namespace {
/// A structured op's loops as the axes of a tensor. They are ordered like its
/// first result, so that a transposed write becomes a transposed read.
class LoopNest {
public:
  static std::optional<LoopNest> match(PrimitiveBuilder &b,
                                       linalg::LinalgOp op);
  SmallVector<Value> import(PrimitiveBuilder &b);

private:
  explicit LoopNest(linalg::LinalgOp op) : op(op) {}
  /// The indices of `operand`, as functions of the axes.
  SmallVector<AffineExpr> indicesOf(OpOperand &operand);
  Shape getShape(PrimitiveBuilder &b);
  Value read(PrimitiveBuilder &b, OpOperand &operand, Shape shape,
             ArrayRef<int64_t> axes);
  Value write(PrimitiveBuilder &b, Value value, OpOperand &init);
  Value importHalfProduct(PrimitiveBuilder &b);

  linalg::LinalgOp op;
  SmallVector<int64_t> axisOfLoop, kept, reduced;
};
} // namespace

std::optional<LoopNest> LoopNest::match(PrimitiveBuilder &b,
                                        linalg::LinalgOp op) {
  if (!op.hasPureTensorSemantics() || !hasPrimitiveTensors(op) ||
      op->getNumResults() == 0)
    return std::nullopt;
  for (AffineMap map : op.getIndexingMapsArray())
    if (map.getNumSymbols() != 0)
      return std::nullopt;
  auto written = getWrittenLoops(b, op, *op.getDpsInitOperand(0));
  for (OpOperand &init : op.getDpsInitsMutable()) {
    auto loops = getWrittenLoops(b, op, init);
    if (!loops || !std::ranges::is_permutation(*loops, *written))
      return std::nullopt;
  }

  LoopNest nest(op);
  nest.reduced = otherAxes(op.getNumLoops(), *written);
  nest.kept = otherAxes(op.getNumLoops(), nest.reduced);
  nest.axisOfLoop = otherAxes(op.getNumLoops(), {});
  for (auto [loop, axis] : llvm::zip_equal(*written, nest.kept))
    nest.axisOfLoop[loop] = axis;
  Block &body = *op.getBlock();
  size_t accumulators = nest.reduced.empty() ? 0 : op.getNumDpsInits();
  if (!ScalarBody::canImport(body, body.getArguments().take_back(accumulators)))
    return std::nullopt;
  return nest;
}

SmallVector<AffineExpr> LoopNest::indicesOf(OpOperand &operand) {
  AffineMap loops = AffineMap::getMultiDimMapWithTargets(
      axisOfLoop.size(), llvm::to_vector_of<unsigned>(axisOfLoop),
      op.getContext());
  return llvm::to_vector(
      op.getMatchingIndexingMap(&operand).compose(loops).getResults());
}

Shape LoopNest::getShape(PrimitiveBuilder &b) {
  Shape shape(axisOfLoop.size());
  for (OpOperand &operand : op->getOpOperands())
    for (auto [own, index] : llvm::enumerate(indicesOf(operand)))
      if (auto dim = dyn_cast<AffineDimExpr>(index)) {
        OpFoldResult &extent = shape[dim.getPosition()];
        if (!extent || !typeOf(operand.get()).isDynamicDim(own))
          extent = b.extentOf(operand.get(), own);
      }
  return shape;
}

/// `operand` over `axes` of `shape`. It keeps its own extents, so that whatever
/// uses it demands that they agree with the others.
Value LoopNest::read(PrimitiveBuilder &b, OpOperand &operand, Shape shape,
                     ArrayRef<int64_t> axes) {
  IndexMap map{indicesOf(operand)};
  for (auto [own, index] : llvm::enumerate(map.results))
    if (auto dim = dyn_cast<AffineDimExpr>(index))
      shape[dim.getPosition()] = b.extentOf(operand.get(), own);
  SmallVector<AffineExpr> renamed(shape.size(), b.getAffineConstantExpr(0));
  Shape extents;
  for (int64_t axis : axes) {
    renamed[axis] = b.getAffineDimExpr(extents.size());
    extents.push_back(shape[axis]);
  }
  for (AffineExpr &index : map.results)
    index = index.replaceDims(renamed);
  return b.view(operand.get(), map, extents);
}

/// `value`, which lies over the kept axes, in the layout of `init`.
Value LoopNest::write(PrimitiveBuilder &b, Value value, OpOperand &init) {
  SmallVector<AffineExpr> indices = indicesOf(init);
  SmallVector<int64_t> places;
  for (int64_t axis : kept)
    places.push_back(llvm::find(indices, b.getAffineDimExpr(axis)) -
                     indices.begin());
  return b.spread(value, places, Shape(indices.size(), b.getIndexAttr(1)));
}

static bool isMatrixProduct(linalg::LinalgOp op) {
  return linalg::isaContractionOpInterface(op) &&
         !linalg::inferContractionDims(op)->m.empty() &&
         !linalg::inferContractionDims(op)->n.empty();
}

/// Whether `op` is a matrix product or a convolution that is written all in f16
/// or all in bf16.
static bool isHalfProduct(linalg::LinalgOp op) {
  Type type = elementOf(op->getResult(0));
  Block &body = *op.getBlock();
  return (type.isF16() || type.isBF16()) &&
         (isMatrixProduct(op) || linalg::isaConvolutionOpInterface(op)) &&
         llvm::all_equal(body.getArgumentTypes()) &&
         body.getOperations().size() == 3 && isa<arith::MulFOp>(body.front()) &&
         isa<arith::AddFOp>(body.front().getNextNode()) &&
         std::ranges::is_permutation(
             llvm::to_vector(body.front().getOperands()),
             SmallVector<Value>(body.getArguments().drop_back())) &&
         std::ranges::is_permutation(
             llvm::to_vector(body.front().getNextNode()->getOperands()),
             SmallVector<Value>{body.front().getResult(0),
                                body.getArguments().back()}) &&
         llvm::all_of(op->getOperandTypes(), llvm::IsaPred<TensorType>);
}

/// Like `fuse.matmul` and every matrix unit, it does not round the products.
Value LoopNest::importHalfProduct(PrimitiveBuilder &b) {
  Shape shape = getShape(b);
  SmallVector<int64_t> all = otherAxes(shape.size(), {});
  Type half = elementOf(op->getResult(0)), wide = b.getF32Type();
  Value factors[] = {read(b, *op.getDpsInputOperand(0), shape, all),
                     read(b, *op.getDpsInputOperand(1), shape, all)};
  OpOperand &init = *op.getDpsInitOperand(0);
  Value terms[] = {buildSumOfProducts(b, factors, wide, reduced),
                   b.convertElements(read(b, init, shape, kept), wide)};
  Value sum = b.map(terms, wide, [](ScalarBuilder &s, ValueRange x) {
    return s.add(x[0], x[1]);
  });
  return write(b, b.convertElements(sum, half), init);
}

SmallVector<Value> LoopNest::import(PrimitiveBuilder &b) {
  if (!reduced.empty() && isHalfProduct(op))
    return {importHalfProduct(b)};
  ScalarBody body(b, getShape(b));
  SmallVector<int64_t> all = otherAxes(body.shape.size(), {});
  SmallVector<Value> arguments;
  for (auto [operand, argument] : llvm::zip(op.getOpOperandsMatchingBBargs(),
                                            op.getBlock()->getArguments())) {
    if (op.isScalar(operand))
      arguments.push_back(operand->get());
    else if (op.isDpsInit(operand) && !reduced.empty())
      arguments.push_back(body.accumulator(argument.getType()));
    else if (argument.use_empty())
      arguments.emplace_back();
    else
      arguments.push_back(body.element(read(b, *operand, body.shape, all)));
  }
  SmallVector<Value> yielded =
      body.import(*op.getBlock(), arguments, axisOfLoop);

  SmallVector<Value> results(op->getNumResults());
  if (reduced.empty()) {
    SmallVector<Value> live;
    SmallVector<Type> elements;
    for (auto [result, value] : llvm::zip_equal(op->getResults(), yielded))
      if (!result.use_empty()) {
        live.push_back(value);
        elements.push_back(elementOf(result));
      }
    SmallVector<Value> tensors = body.materialize(live, elements);
    for (OpResult result : llvm::reverse(op->getResults()))
      if (!result.use_empty())
        results[result.getResultNumber()] = tensors.pop_back_val();
  } else {
    SmallVector<Accumulator> accumulators;
    for (auto [i, init] : llvm::enumerate(op.getDpsInitsMutable()))
      accumulators.push_back({arguments[init.getOperandNumber()], yielded[i],
                              read(b, init, body.shape, kept),
                              !op->getResult(i).use_empty()});
    results = reduceAccumulators(body, accumulators, reduced);
  }
  for (auto [result, init] : llvm::zip_equal(results, op.getDpsInitsMutable()))
    if (result)
      result = write(b, result, init);
  return results;
}

/// An arith or math op on tensors is the same op in a map.
static Replacement importArithmetic(PrimitiveBuilder &b, Operation *op) {
  if (!OpTrait::hasElementwiseMappableTraits(op) || !hasPrimitiveTensors(op) ||
      !isa<TensorType>(op->getResult(0).getType()))
    return std::nullopt;
  ScalarBody body(b, b.shapeOf(op->getOperands().back()));
  IRMapping elements;
  for (Value operand : op->getOperands())
    if (isa<TensorType>(operand.getType()) && !elements.contains(operand))
      elements.map(operand, body.element(operand));
  SmallVector<Value> results = body.importArithmetic(*op, elements);
  return body.materialize(results,
                          llvm::map_to_vector(op->getResults(), elementOf));
}

/// The host computes sizes with arith alone.
static Replacement importAffine(PrimitiveBuilder &b, Operation *op) {
  auto map = cast<AffineMapAttr>(*op->getInherentAttr("map")).getValue();
  auto values = affine::expandAffineMap(b, b.getLoc(), map, op->getOperands());
  if (!values)
    return std::nullopt;
  Value result = values->front();
  for (Value value : llvm::drop_begin(*values))
    result = isa<affine::AffineMinOp>(op)
                 ? b.make<arith::MinSIOp>(result, value)
                 : b.make<arith::MaxSIOp>(result, value);
  return replaceWith(result);
}

/// Whether the result of `op` serves tensors alone. The host's loops and
/// buffers may need it to stay affine.
static bool sizesTensors(Operation *op) {
  return llvm::all_of(op->getUsers(), [](Operation *user) {
    if (isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(
            user))
      return sizesTensors(user);
    return !isa_and_present<affine::AffineDialect, memref::MemRefDialect>(
               user->getDialect()) &&
           !isa<LoopLikeOpInterface>(user);
  });
}

static Replacement importUpstream(PrimitiveBuilder &b, Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    std::optional<LoopNest> nest = LoopNest::match(b, structured);
    return nest ? Replacement(nest->import(b)) : std::nullopt;
  }
  if (isa<linalg::PackOp, linalg::UnPackOp>(op))
    return importPacking(b, op);
  if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op)) {
    Value input = softmax.getInput();
    if (!hasPrimitiveTensors(op) || !isa<FloatType>(elementOf(input)) ||
        elementOf(input) != elementOf(softmax.getOutput()))
      return std::nullopt;
    return replaceWith(Rows(b, input, softmax.getDimension()).softmax());
  }
  if (isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()))
    return importArithmetic(b, op);
  if (isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(op))
    return sizesTensors(op) ? importAffine(b, op) : std::nullopt;
  return importTensorOp(b, op);
}

void populateFromLinalgPatterns(RewritePatternSet &patterns) {
  addImportPattern(patterns, importUpstream);
}

namespace {
struct FromLinalgPass final : impl::FromLinalgPassBase<FromLinalgPass> {
  void runOnOperation() override { importAll(getOperation(), importUpstream); }
};
} // namespace

} // namespace mlir::fuse
