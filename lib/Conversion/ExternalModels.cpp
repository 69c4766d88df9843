// Upstream's tiling and bufferization interfaces for the primitives.

#include "Conversion/PrimitiveBuilder.h"
#include "Conversion/ToLinalg/TraceToStructured.h"
#include "mlir-fuse/Conversion/Passes.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Interfaces/TilingInterface.h"

namespace mlir::fuse {
namespace {

using Bounds = ArrayRef<OpFoldResult>;

ArrayRef<int64_t> getReducedAxes(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return reduce ? reduce.getAxes() : ArrayRef<int64_t>();
}

/// The entries of `values` for the axes that the results of `op` have.
Shape dropReduced(Operation *op, Bounds values) {
  return llvm::map_to_vector(otherAxes(std::ssize(values), getReducedAxes(op)),
                             [&](int64_t axis) { return values[axis]; });
}

/// The loops are the axes of the inputs. A tile is the same op on slices, and
/// holds the reduced axes whole.
template <typename Op>
struct Tiling final : TilingInterface::ExternalModel<Tiling<Op>, Op> {
  SmallVector<utils::IteratorType> getLoopIteratorTypes(Operation *op) const {
    SmallVector kinds(rankOf(op->getOperand(0)), utils::IteratorType::parallel);
    for (int64_t axis : getReducedAxes(op))
      kinds[axis] = utils::IteratorType::reduction;
    return kinds;
  }

  SmallVector<Range> getIterationDomain(Operation *op, OpBuilder &b) const {
    return llvm::map_to_vector(
        tensor::getMixedSizes(b, op->getLoc(), op->getOperand(0)),
        [&](OpFoldResult size) {
          return Range{b.getIndexAttr(0), size, b.getIndexAttr(1)};
        });
  }

  FailureOr<TilingResult> getTiledImplementation(Operation *op, OpBuilder &b,
                                                 Bounds offsets,
                                                 Bounds sizes) const {
    for (int64_t axis : getReducedAxes(op))
      if (!isZeroInteger(offsets[axis]))
        return op->emitOpError()
               << "cannot be tiled along reduced axis " << axis;
    TilingResult tiled;
    SmallVector<Value> slices;
    for (auto [number, operand] : llvm::enumerate(op->getOperands())) {
      bool isInit = number >= cast<Op>(op).getInputs().size();
      tiled.generatedSlices.push_back(tensor::ExtractSliceOp::create(
          b, op->getLoc(), operand,
          isInit ? dropReduced(op, offsets) : Shape(offsets),
          isInit ? dropReduced(op, sizes) : Shape(sizes),
          Shape(rankOf(operand), b.getIndexAttr(1))));
      slices.push_back(tiled.generatedSlices.back()->getResult(0));
    }
    SmallVector<int64_t> shape =
        decomposeMixedValues(dropReduced(op, sizes)).first;
    auto types = llvm::map_to_vector(op->getResults(), [&](Value result) {
      return Type(typeOf(result).clone(shape));
    });
    Operation *tile = mlir::clone(b, op, types, slices);
    tiled.tiledOps = {tile};
    tiled.tiledValues = tile->getResults();
    return tiled;
  }

  LogicalResult getResultTilePosition(Operation *op, OpBuilder &, unsigned,
                                      Bounds offsets, Bounds sizes,
                                      Shape &resultOffsets,
                                      Shape &resultSizes) const {
    resultOffsets = dropReduced(op, offsets);
    resultSizes = dropReduced(op, sizes);
    return success();
  }

  FailureOr<TilingResult> generateResultTileValue(Operation *op, OpBuilder &b,
                                                  unsigned number,
                                                  Bounds resultOffsets,
                                                  Bounds resultSizes) const {
    Shape offsets(resultOffsets), sizes(resultSizes);
    for (int64_t axis : getReducedAxes(op)) {
      offsets.insert(offsets.begin() + axis, b.getIndexAttr(0));
      sizes.insert(
          sizes.begin() + axis,
          tensor::getMixedSize(b, op->getLoc(), op->getOperand(0), axis));
    }
    FailureOr<TilingResult> tiled =
        getTiledImplementation(op, b, offsets, sizes);
    if (succeeded(tiled))
      tiled->tiledValues = {tiled->tiledValues[number]};
    return tiled;
  }
};

/// The result that is computed in the buffer of `operand`, or null.
OpResult getTiedResult(OpOperand &operand) {
  Operation *op = operand.getOwner();
  unsigned number = operand.getOperandNumber();
  if (auto reduce = dyn_cast<ReduceOp>(op);
      reduce && number >= reduce.getInputs().size())
    return op->getOpResult(number - reduce.getInputs().size());
  if (auto update = dyn_cast<UpdateSliceOp>(op);
      update && operand == update.getBaseMutable())
    return op->getOpResult(0);
  return {};
}

/// A primitive bufferizes as the upstream ops that it stands for.
template <typename Op>
struct Bufferizable final
    : bufferization::BufferizableOpInterface::ExternalModel<Bufferizable<Op>,
                                                            Op> {
  using State = bufferization::AnalysisState;

  bool bufferizesToMemoryRead(Operation *, OpOperand &, const State &) const {
    return true;
  }

  bool bufferizesToMemoryWrite(Operation *, OpOperand &operand,
                               const State &) const {
    return getTiedResult(operand) != nullptr;
  }

  bufferization::AliasingValueList
  getAliasingValues(Operation *op, OpOperand &operand, const State &) const {
    using bufferization::BufferRelation;
    if (OpResult result = getTiedResult(operand))
      return {{result, BufferRelation::Equivalent}};
    if (isa<ViewOp, ReshapeOp>(op))
      return {
          {op->getResult(0), BufferRelation::Unknown, /*isDefinite=*/false}};
    return {};
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const bufferization::BufferizationOptions &,
                          bufferization::BufferizationState &) const {
    OpBuilder quiet(op);
    auto trace = TraceOp::create(quiet, op->getLoc(), op->getResultTypes());
    quiet.createBlock(&trace.getRegion());
    YieldOp::create(quiet, op->getLoc(), quiet.clone(*op)->getResults());
    Extents extents;
    SmallVector<std::pair<Value, Value>> hints;
    rewriter.replaceOp(
        op, buildStructuredOps(trace, extents, hints, rewriter.getListener()));
    trace.erase();
    return success();
  }
};

template <template <typename> class Model, typename... Ops>
void attach(MLIRContext *context) {
  (Ops::template attachInterface<Model<Ops>>(*context), ...);
}

} // namespace

void registerExternalModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, FuseDialect *) {
    attach<Tiling, MapOp, ReduceOp>(context);
  });
  // One-shot bufferization loads its dialect, and most other uses need neither.
  registry.addExtension(+[](MLIRContext *context, FuseDialect *,
                            bufferization::BufferizationDialect *) {
    context->loadDialect<linalg::LinalgDialect>();
    attach<Bufferizable, ConcatOp, FullOp, GatherOp, IotaOp, MapOp, ReduceOp,
           ReshapeOp, UpdateSliceOp, ViewOp>(context);
  });
}

} // namespace mlir::fuse
