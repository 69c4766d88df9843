// Writes a trace as structured ops in destination-passing style.

#include "Conversion/ToLinalg/TraceToStructured.h"

#include "Analysis/IterationSpace.h"
#include "Conversion/HostAttributes.h"
#include "Conversion/PrimitiveBuilder.h"
#include "Conversion/ToLinalg/NamedOps.h"
#include "Conversion/ToLinalg/Reshapes.h"
#include "Conversion/ToLinalg/Stages.h"
#include "Conversion/ToLinalg/StepEmitter.h"
#include "Transforms/SafeDivision.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::fuse {
namespace {

/// The body of a `linalg.generic`. It is written first, and finds the inputs.
struct Body {
  Body(const Stage &stage, Indices loops, const ScalarBuilder &outer)
      : stage(stage), loops(std::move(loops)), builder(outer) {
    builder.setInsertionPointToEnd(&block);
  }

  /// The signless element of `tensor`, which becomes an input.
  Value read(Value tensor, AffineMap map);
  Value read(Value tensor, const Access &access) {
    return read(tensor, mapOf(access));
  }
  AffineMap mapOf(const Access &access);
  Value indexOf(int64_t loop) {
    return loop == noLoop ? builder.constant(builder.getIndexType(), 0)
                          : builder.make<linalg::IndexOp>(loop);
  }
  /// Copies the body of a map or a reduction, and returns what it yields.
  SmallVector<Value> inlineBody(Operation *op, ValueRange arguments);

  /// A scalar from outside. The importer hoists what no element changes, and
  /// float arithmetic comes back in: a host may have none outside its kernels.
  Value capture(Value scalar);

  struct Element {
    Access access;
    Value value;
  };
  const Stage &stage;
  /// Their extents.
  Indices loops;
  Block block;
  ScalarBuilder builder;
  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  DenseMap<Value, SmallVector<Element>> elements;
  /// The value so far of each result of a reduction.
  DenseMap<Value, Value> accumulators;
  IRMapping captures;
};

class StructuredWriter {
public:
  StructuredWriter(TraceOp trace, Extents &extents,
                   OpBuilder::Listener *listener)
      : trace(trace), extents(extents), plan(planStages(trace, extents)),
        b(trace.getLoc(), OpBuilder(trace, listener)), host(b) {
    host.setInsertionPoint(b.constant(b.getIndexType(), 0).getDefiningOp());
  }

  SmallVector<Value> run(SmallVectorImpl<std::pair<Value, Value>> &hints);

private:
  Value tensorOf(Value value) { return tensors.lookupOrDefault(value); }
  OpFoldResult build(Index index);
  Shape build(ArrayRef<Index> indices);
  Value makeEmpty(Value like);
  Value makeFill(Value scalar, Value like);
  Value castTo(Value tensor, Type type);
  Value sliceOf(Operation *view);

  Value element(Body &body, Value value, const Access &access);
  SmallVector<Value> compute(Body &body, Operation *op, const Access &access);
  Value computeView(Body &body, Operation *view, const Access &access);
  Value extract(Body &body, Value tensor, ValueRange position);
  linalg::GenericOp finish(Body &body, ValueRange outputs, ValueRange yielded);
  Value makeInit(Value result);
  void writeStage(const Stage &stage);
  Value writeUpdate(UpdateSliceOp update);
  Value writeTensorOp(Operation *op);

  TraceOp trace;
  Extents &extents;
  StagePlan plan;
  ScalarBuilder b;
  /// Builds sizes, in front of all that `b` builds.
  ScalarBuilder host;
  IRMapping tensors;
  DenseMap<Operation *, Value> slices;
};

} // namespace

//===- Tensors ------------------------------------------------------------===//

OpFoldResult StructuredWriter::build(Index index) {
  if (std::optional<int64_t> constant = index.getConstant())
    return b.getIndexAttr(*constant);
  return extents.build(host, b.getLoc(), index);
}

Shape StructuredWriter::build(ArrayRef<Index> indices) {
  return llvm::map_to_vector(indices,
                             [&](Index index) { return build(index); });
}

Value StructuredWriter::makeEmpty(Value like) {
  return b.make<tensor::EmptyOp>(
      like.getType(), ValueRange(extents.buildSizes(host, b.getLoc(), like)));
}

Value StructuredWriter::makeFill(Value scalar, Value like) {
  Value element = castSignedness(b, scalar, elementOf(like));
  return linalg::FillOp::create(b, element, makeEmpty(like)).getResult(0);
}

Value StructuredWriter::castTo(Value tensor, Type type) {
  return tensor.getType() == type ? tensor
                                  : b.make<tensor::CastOp>(type, tensor);
}

/// The tensor that the indexing map of a projection or a slice reads.
Value StructuredWriter::sliceOf(Operation *view) {
  const ViewForm &form = plan.views.at(view);
  Value source = tensorOf(view->getOperand(0));
  if (form.kind != ViewForm::Kind::Slice)
    return source;
  Value &slice = slices[view];
  if (!slice)
    slice = b.make<tensor::ExtractSliceOp>(
        typeOf(source).clone(
            decomposeMixedValues(build(form.getSliceShape())).first),
        source, build(form.offsets), build(form.sizes),
        getAsIndexOpFoldResult(b.getContext(), form.steps));
  return slice;
}

/// Upstream's slices must lie inside, so what may not is first cut off.
Value StructuredWriter::writeUpdate(UpdateSliceOp update) {
  Value source = tensorOf(update.getUpdate());
  Indices offsets = extents.valuesOf(update.getOffsets());
  Indices counts = extents.shapeOf(update.getUpdate());
  Shape starts = build(offsets), sizes = build(counts);
  Shape skipped(sizes.size(), b.getIndexAttr(0));
  bool isCut = false;
  for (auto [axis, offset, count, step, extent] :
       llvm::enumerate(offsets, counts, update.getSteps(),
                       extents.shapeOf(update.getBase()))) {
    if (update->hasAttr(inBoundsAttrName) ||
        (offset.isNonNegative() &&
         (extent - 1 - offset - (count - 1) * step).isNonNegative()))
      continue;
    auto value = [&](Index index) {
      return extents.build(host, b.getLoc(), index);
    };
    auto clamp = [&](Value x, Index limit) {
      Value zero = value(extents.getSpace().constant(0));
      return b.createOrFold<arith::MinSIOp>(
          b.createOrFold<arith::MaxSIOp>(x, zero), value(limit));
    };
    Value first = clamp(value((offset * -1).ceilDiv(step)), count);
    Value end = clamp(value((extent - offset).ceilDiv(step)), count);
    Value start = b.createOrFold<arith::AddIOp>(
        value(offset), b.createOrFold<arith::MulIOp>(
                           first, value(extents.getSpace().constant(step))));
    skipped[axis] = getAsOpFoldResult(first);
    sizes[axis] = getAsOpFoldResult(b.createOrFold<arith::SubIOp>(end, first));
    starts[axis] = getAsOpFoldResult(clamp(start, extent));
    isCut = true;
  }
  Value base = tensorOf(update.getBase());
  if (llvm::any_of(sizes, isZeroInteger))
    return base;
  if (isCut)
    source = b.make<tensor::ExtractSliceOp>(
        source, skipped, sizes, Shape(sizes.size(), b.getIndexAttr(1)));
  RankedTensorType type =
      typeOf(source).clone(decomposeMixedValues(sizes).first);
  // A rank-reducing insert takes the update as its producer wrote it.
  auto expansion = source.getDefiningOp<tensor::ExpandShapeOp>();
  if (expansion && isRankReducedType(type, expansion.getSrcType()) ==
                       SliceVerificationResult::Success)
    source = expansion.getSrc();
  else
    source = castTo(source, type);
  return b.make<tensor::InsertSliceOp>(
      source, base, starts, sizes,
      getAsIndexOpFoldResult(b.getContext(), update.getSteps()));
}

/// An op that is in no stage.
Value StructuredWriter::writeTensorOp(Operation *op) {
  Value result = op->getResult(0);
  if (auto full = dyn_cast<FullOp>(op))
    return makeFill(full.getValue(), result);
  if (auto update = dyn_cast<UpdateSliceOp>(op))
    return writeUpdate(update);
  if (auto concat = dyn_cast<ConcatOp>(op)) {
    auto inputs = llvm::map_to_vector(
        concat.getInputs(), [&](Value input) { return tensorOf(input); });
    return castTo(b.make<tensor::ConcatOp>(concat.getAxis(), inputs),
                  result.getType());
  }
  const ViewForm &form = plan.views.at(op);
  return buildReshape(b, host, extents, sliceOf(op),
                      form.kind == ViewForm::Kind::Slice
                          ? form.getSliceShape()
                          : extents.shapeOf(op->getOperand(0)),
                      result, op->hasAttr(expandsAttrName));
}

//===- Bodies -------------------------------------------------------------===//

AffineMap Body::mapOf(const Access &access) {
  auto results = llvm::map_to_vector(access, [&](int64_t loop) {
    return loop == noLoop ? builder.getAffineConstantExpr(0)
                          : builder.getAffineDimExpr(loop);
  });
  return AffineMap::get(loops.size(), 0, results, builder.getContext());
}

Value Body::read(Value tensor, AffineMap map) {
  size_t number = 0;
  while (number < inputs.size() &&
         (inputs[number] != tensor || maps[number] != map))
    ++number;
  if (number == inputs.size()) {
    inputs.push_back(tensor);
    maps.push_back(map);
    block.insertArgument(number, elementOf(tensor), tensor.getLoc());
  }
  return castSignedness(builder, block.getArgument(number),
                        getBodyType(tensor.getType()));
}

Value Body::capture(Value scalar) {
  Operation *op = scalar.getDefiningOp();
  auto hasFloat = [](TypeRange types) {
    return llvm::any_of(types, llvm::IsaPred<FloatType>);
  };
  if (op && !captures.contains(scalar) && op->getNumOperands() > 0 &&
      isBodyOp(op) && isPure(op) && !isOpaque(op) &&
      (hasFloat(op->getOperandTypes()) || hasFloat(op->getResultTypes()))) {
    for (Value operand : op->getOperands())
      capture(operand);
    builder.clone(*op, captures);
  }
  return captures.lookupOrDefault(scalar);
}

SmallVector<Value> Body::inlineBody(Operation *op, ValueRange arguments) {
  Block &source = op->getRegion(0).front();
  IRMapping mapping;
  mapping.map(source.getArguments(), arguments);
  visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) {
    mapping.map(use->get(), capture(use->get()));
  });
  for (Operation &scalar : source.without_terminator()) {
    // Positions ascend here, so a later element never wins a tie.
    if (op->hasAttr(firstWinsAttrName) && isa<arith::CmpIOp>(scalar))
      mapping.map(scalar.getResult(0),
                  builder.constant(builder.getI1Type(), 0));
    else
      makeDivisionSafe(builder.clone(scalar, mapping));
  }
  return llvm::map_to_vector(source.back().getOperands(), [&](Value value) {
    return mapping.lookupOrDefault(value);
  });
}

/// The element of `tensor` at `position`, read through all views behind it.
Value StructuredWriter::extract(Body &body, Value tensor, ValueRange position) {
  Indices indices;
  for (auto [axis, extent] : llvm::enumerate(extents.shapeOf(tensor)))
    indices.push_back(extents.getSpace().axis(axis, extent));
  while (tensor.getParentBlock() == trace.getBody() &&
         tensor.getDefiningOp<ViewOp>()) {
    indices = sourcePosition(tensor.getDefiningOp(), indices, extents);
    tensor = tensor.getDefiningOp()->getOperand(0);
  }
  auto valueOf = [&](const Atom &atom) {
    return atom.kind == Atom::Kind::Axis
               ? position[atom.number]
               : extents.build(host, b.getLoc(), atom.self);
  };
  ScalarBuilder &s = body.builder;
  auto values = llvm::map_to_vector(indices, [&](Index index) {
    return buildOnHost(s, s.getLoc(), index.withRemainders(), valueOf);
  });
  return castSignedness(s, s.make<tensor::ExtractOp>(tensorOf(tensor), values),
                        getBodyType(tensor.getType()));
}

Value StructuredWriter::computeView(Body &body, Operation *view,
                                    const Access &access) {
  const ViewForm &form = plan.views.at(view);
  if (form.kind == ViewForm::Kind::Projection)
    return element(body, view->getOperand(0), form.compose(access));
  if (form.kind == ViewForm::Kind::Slice)
    return body.read(sliceOf(view), form.compose(access));
  if (form.kind == ViewForm::Kind::Window)
    return body.read(sliceOf(view),
                     cast<ViewOp>(view).getMap().compose(body.mapOf(access)));
  Value result = view->getResult(0);
  if (!body.stage.isContraction)
    return extract(body, result, llvm::map_to_vector(access, [&](int64_t loop) {
                     return body.indexOf(loop);
                   }));

  // A contraction reads tensors only, so the factor is copied out first.
  Stage stage;
  Body copy(stage, {}, b);
  Access kept;
  SmallVector<Value> position;
  for (auto [axis, extent] : llvm::enumerate(extents.shapeOf(result))) {
    bool varies = cast<ViewOp>(view).getMap().isFunctionOfDim(axis);
    position.push_back(copy.indexOf(varies ? std::ssize(kept) : noLoop));
    if (varies) {
      kept.push_back(access[axis]);
      copy.loops.push_back(extent);
    }
  }
  Value empty = b.make<tensor::EmptyOp>(build(copy.loops), elementOf(result));
  copy.block.addArgument(elementOf(result), b.getLoc());
  Value value = extract(copy, result, position);
  return body.read(finish(copy, empty, value).getResult(0), kept);
}

SmallVector<Value> StructuredWriter::compute(Body &body, Operation *op,
                                             const Access &access) {
  ScalarBuilder &s = body.builder;
  auto elementsOf = [&](ValueRange values) {
    return llvm::map_to_vector(
        values, [&](Value value) { return element(body, value, access); });
  };
  if (isa<MapOp>(op))
    return body.inlineBody(op, elementsOf(op->getOperands()));
  if (auto full = dyn_cast<FullOp>(op))
    return {body.capture(full.getValue())};
  if (auto reduce = dyn_cast<ReduceOp>(op)) {
    SmallVector<Value> arguments;
    for (Value result : op->getResults())
      arguments.push_back(body.accumulators.at(result));
    for (Value input : reduce.getInputs())
      arguments.push_back(element(body, input, identityAccess(input)));
    return body.inlineBody(op, arguments);
  }
  if (auto iota = dyn_cast<IotaOp>(op))
    return {s.createOrFold<arith::IndexCastOp>(
        getBodyType(iota.getType()), body.indexOf(access[iota.getAxis()]))};
  auto gather = dyn_cast<GatherOp>(op);
  if (!gather)
    return {computeView(body, op, access)};

  SmallVector<Value> position = elementsOf(gather.getIndices());
  for (auto [index, indices, extent] : llvm::zip(
           position, gather.getIndices(), extents.shapeOf(gather.getTable()))) {
    index = s.convert(index, elementOf(indices), s.getIndexType());
    Value limit = extents.build(host, b.getLoc(), extent);
    cf::AssertOp::create(
        s, s.compare(index, Relation::Lt, limit, /*isUnsigned=*/true),
        "gather index out of range");
  }
  for (int64_t loop : access)
    position.push_back(body.indexOf(loop));
  return {extract(body, gather.getTable(), position)};
}

Value StructuredWriter::element(Body &body, Value value, const Access &access) {
  Operation *op = value.getDefiningOp();
  if (!body.stage.members.contains(op))
    return body.read(tensorOf(value), access);
  for (const Body::Element &known : body.elements[value])
    if (known.access == access)
      return known.value;
  SmallVector<Value> values = compute(body, op, access);
  for (auto [result, scalar] : llvm::zip_equal(op->getResults(), values))
    body.elements[result].push_back({access, scalar});
  return values[cast<OpResult>(value).getResultNumber()];
}

//===- Stages -------------------------------------------------------------===//

/// The generic around `body`, whose last arguments are those of `outputs`.
linalg::GenericOp StructuredWriter::finish(Body &body, ValueRange outputs,
                                           ValueRange yielded) {
  ScalarBuilder &s = body.builder;
  linalg::YieldOp::create(
      s, llvm::map_to_vector(llvm::zip_equal(yielded, outputs), [&](auto pair) {
        auto [value, output] = pair;
        return castSignedness(s, value, elementOf(output));
      }));
  SmallVector kinds(body.loops.size(), utils::IteratorType::parallel);
  // A loop takes its bound from an operand, even from one that is not read,
  // such as a pooling's window.
  Access unbounded;
  Shape bounds;
  for (int64_t loop : body.stage.reduced) {
    kinds[loop] = utils::IteratorType::reduction;
    if (llvm::none_of(body.maps, [&](AffineMap map) {
          return map.getResultPosition(b.getAffineDimExpr(loop)).has_value();
        })) {
      unbounded.push_back(loop);
      bounds.push_back(build(body.loops[loop]));
    }
  }
  if (!unbounded.empty())
    body.read(
        b.make<tensor::EmptyOp>(bounds, getBodyType(outputs[0].getType())),
        unbounded);
  body.maps.append(outputs.size(), body.mapOf(otherAxes(std::ssize(kinds),
                                                        body.stage.reduced)));
  return linalg::GenericOp::create(
      b, outputs.getTypes(), body.inputs, outputs, body.maps, kinds,
      [&](OpBuilder &builder, Location, ValueRange arguments) {
        for (auto [own, argument] :
             llvm::zip_equal(body.block.getArguments(), arguments))
          own.replaceAllUsesWith(argument);
        builder.getBlock()->getOperations().splice(builder.getBlock()->end(),
                                                   body.block.getOperations());
      });
}

/// What the stage that writes `result` starts from.
Value StructuredWriter::makeInit(Value result) {
  auto reduce = result.getDefiningOp<ReduceOp>();
  if (!reduce)
    return makeEmpty(result);
  unsigned number = cast<OpResult>(result).getResultNumber();
  if (!reduce.getInits().empty())
    return castTo(tensorOf(reduce.getInits()[number]), result.getType());
  return makeFill(b.constant(cast<TypedAttr>(reduce.getIdentityAttr()[number])),
                  result);
}

void StructuredWriter::writeStage(const Stage &stage) {
  b.setLoc(b.getFusedLoc(llvm::map_to_vector(llvm::reverse(stage.members),
                                             std::mem_fn(&Operation::getLoc))));
  Body body(stage, extents.shapeOf(stage.domain), b);
  SmallVector<Value> outputs;
  for (Value result : stage.results) {
    outputs.push_back(makeInit(result));
    body.accumulators[result] = castSignedness(
        body.builder, body.block.addArgument(elementOf(result), b.getLoc()),
        getBodyType(result.getType()));
  }
  Access kept = otherAxes(rankOf(stage.domain), stage.reduced);
  auto yielded = llvm::map_to_vector(
      stage.results, [&](Value result) { return element(body, result, kept); });
  // A contraction's maps hold loops only, so unit axes that none reads go.
  for (auto [input, map] : llvm::zip_equal(body.inputs, body.maps)) {
    if (!stage.isContraction || !map.isProjectedPermutation(true) ||
        !typeOf(input).hasStaticShape() || map.getNumOfZeroResults() == 0)
      continue;
    llvm::SmallBitVector units(map.getNumResults());
    for (unsigned axis : map.getBroadcastDims())
      units.set(axis);
    input = tensor::dropGivenUnitDims(b, b.getLoc(), input, units);
    map = map.dropZeroResults();
  }

  Operation *op = giveName(finish(body, outputs, yielded));
  for (NamedAttribute attribute : stage.attributes)
    op->setDiscardableAttr(attribute.getName(), attribute.getValue());
  tensors.map(stage.results, op->getResults());
}

SmallVector<Value>
StructuredWriter::run(SmallVectorImpl<std::pair<Value, Value>> &hints) {
  Block *body = trace.getBody();
  for (auto [position, op] : llvm::enumerate(body->without_terminator())) {
    for (Value result : op.getResults()) {
      if (!plan.stored.contains(result) || tensors.contains(result))
        continue;
      if (Stage *stage = plan.writers.lookup(result)) {
        if (stage->position == position)
          writeStage(*stage);
        continue;
      }
      b.setLoc(op.getLoc());
      Operation *before = trace->getPrevNode();
      tensors.map(result, writeTensorOp(&op));
      if (Operation *last = trace->getPrevNode(); last != before)
        for (NamedAttribute attribute : getHostAttributes(&op))
          last->setDiscardableAttr(attribute.getName(), attribute.getValue());
    }
  }
  for (Operation &op : *body)
    for (Value result : op.getResults())
      if (Value argument = getDestinationHint(result);
          argument && tensors.contains(result) &&
          (plan.writers.contains(result) || isa<FullOp>(op)))
        hints.emplace_back(tensorOf(result), argument);
  return llvm::map_to_vector(body->back().getOperands(),
                             [&](Value output) { return tensorOf(output); });
}

SmallVector<Value>
buildStructuredOps(TraceOp trace, Extents &extents,
                   SmallVectorImpl<std::pair<Value, Value>> &hints,
                   OpBuilder::Listener *listener) {
  return StructuredWriter(trace, extents, listener).run(hints);
}

} // namespace mlir::fuse
