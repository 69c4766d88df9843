// --fuse-decompose: streams are inlined, and named ops become primitives.

#include "Conversion/Decompose/Decompose.h"

#include "Conversion/Decompose/Random.h"
#include "Conversion/Decompose/Scatter.h"
#include "Conversion/Decompose/Sorting.h"
#include "Conversion/Decompose/Statistics.h"
#include "Conversion/Importer.h"
#include "Conversion/Selection.h"
#include "mlir-fuse/Conversion/Passes.h"
#include "mlir-fuse/Dialect/NamedOps.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_DECOMPOSEPASS
#include "mlir-fuse/Conversion/Passes.h.inc"

//===- Reductions ---------------------------------------------------------===//

/// How the scan or the scatter `kind` combines elements of `type`.
static Combiner getCombiner(OpKind kind, Type type) {
  bool isFloat = isa<FloatType>(type);
  if (kind == OpKind::CumSum || kind == OpKind::ScatterAdd)
    return isFloat ? Combiner::addf : Combiner::addi;
  if (kind == OpKind::CumProd || kind == OpKind::ScatterMul)
    return isFloat ? Combiner::mulf : Combiner::muli;
  return Ranking{.largest =
                     kind == OpKind::CumMax || kind == OpKind::ScatterMax,
                 .isUnsigned = isUnsignedElement(type)}
      .getCombiner(type);
}

static Value findPosition(PrimitiveBuilder &b, Value input,
                          ArrayRef<int64_t> axes, const Ranking &ranking) {
  Shape shape = b.shapeOf(input);
  if (axes.empty())
    return b.zeros(b.getI64Type(), shape);
  for (int64_t axis : axes)
    b.require(shape[axis], arith::CmpIPredicate::ne, b.getIndexAttr(0),
              "argmin and argmax need at least one element");
  return b.convertElements(reduceToBest(b, input, {}, axes, ranking).position,
                           b.getI64Type());
}

Value buildReduction(PrimitiveBuilder &b, OpKind kind, Value input,
                     ArrayRef<int64_t> axes, double correction) {
  Type element = elementOf(input);
  auto reduceAs = [&](Type type, Combiner combiner) {
    return b.reduce(combiner, b.convertElements(input, type), axes);
  };
  auto accumulate = [&](Combiner floats, Combiner integers) {
    return b.convertElements(
        reduceAs(getComputeType(element),
                 isa<FloatType>(element) ? floats : integers),
        element);
  };
  Ranking ranking{.largest = kind == OpKind::Max || kind == OpKind::ArgMax,
                  .isUnsigned = isUnsignedElement(element)};
  switch (kind) {
  case OpKind::Sum:
    return accumulate(Combiner::addf, Combiner::addi);
  case OpKind::Prod:
    return accumulate(Combiner::mulf, Combiner::muli);
  case OpKind::Min:
  case OpKind::Max:
    return reduceAs(element, ranking.getCombiner(element));
  case OpKind::Any:
    return reduceAs(b.getI1Type(), Combiner::ori);
  case OpKind::All:
    return reduceAs(b.getI1Type(), Combiner::andi);
  case OpKind::ArgMin:
  case OpKind::ArgMax:
    return findPosition(b, input, axes, ranking);
  case OpKind::Mean:
    return Rows(b, input, axes).mean();
  case OpKind::Var:
    return Rows(b, input, axes).variance(correction);
  case OpKind::Std:
    return Rows(b, input, axes).standardDeviation(correction);
  case OpKind::LogSumExp:
    return Rows(b, input, axes).logSumExp();
  default:
    llvm_unreachable("not a reduction");
  }
}

Value keepDims(PrimitiveBuilder &b, Value reduced, ArrayRef<int64_t> axes) {
  int64_t rank = rankOf(reduced) + std::ssize(axes);
  return b.spread(reduced, otherAxes(rank, axes),
                  Shape(rank, b.getIndexAttr(1)));
}

static Value buildNorm(PrimitiveBuilder &b, AnyNamedOp op, ValueRange inputs) {
  SmallVector<Value> operands(inputs);
  operands[0] =
      Rows(b, inputs[0], op.getAxes())
          .normalized(op->kind == OpKind::LayerNorm, op.getParameter());
  Type element = op.getOperandElement();
  return mapBroadcasting(b, operands, element,
                         [&](ScalarBuilder &s, ValueRange x) {
                           Value y = x[0];
                           if (x.size() > 1)
                             y = s.mul(y, s.convert(x[1], y.getType()));
                           if (x.size() > 2)
                             y = s.add(y, s.convert(x[2], y.getType()));
                           return s.convert(y, element);
                         });
}

/// The product of views over (batch..., row, column, inner), summed over inner.
Value buildSumOfProducts(PrimitiveBuilder &b, ArrayRef<Value> factors,
                         Type type, ArrayRef<int64_t> axes) {
  Value products = b.map(factors, type, [&](ScalarBuilder &s, ValueRange x) {
    Value first = s.convert(x[0], elementOf(factors[0]), type);
    return s.mul(first, s.convert(x[1], elementOf(factors[1]), type));
  });
  return buildReduction(b, OpKind::Sum, products, axes);
}

Value buildMatmul(PrimitiveBuilder &b, Value lhs, Value rhs, Type result) {
  Shape left = b.shapeOf(lhs), right = b.shapeOf(rhs), shape;
  auto batchOf = [](ArrayRef<OpFoldResult> extents) {
    return extents.drop_back(std::min<size_t>(extents.size(), 2));
  };
  broadcastShape(b, shape, batchOf(left));
  broadcastShape(b, shape, batchOf(right));
  int64_t batch = std::ssize(shape);
  if (left.size() > 1)
    shape.push_back(left.end()[-2]);
  if (right.size() > 1)
    shape.push_back(right.back());
  int64_t inner = std::ssize(shape);
  shape.push_back(left.back());

  auto read = [&](Value operand, ArrayRef<int64_t> matrixAxes) {
    IndexMap map;
    Shape own = shape;
    int64_t leading = rankOf(operand) - std::ssize(matrixAxes);
    for (int64_t axis = 0; axis < leading; ++axis)
      map.results.push_back(
          broadcastAxis(b, map, operand, axis, own, batch - leading + axis));
    for (int64_t to : matrixAxes) {
      own[to] = b.extentOf(operand, std::ssize(map.results));
      map.results.push_back(b.getAffineDimExpr(to));
    }
    return b.view(operand, map, own);
  };
  Value factors[] = {
      left.size() > 1 ? read(lhs, {batch, inner}) : read(lhs, {inner}),
      right.size() > 1 ? read(rhs, {inner, inner - 1}) : read(rhs, {inner})};
  Type type = isa<FloatType>(result) ? getComputeType(result)
              : result.isInteger(64) ? b.getI64Type()
                                     : b.getI32Type();
  return b.convertElements(buildSumOfProducts(b, factors, type, inner), result);
}

//===- Layout -------------------------------------------------------------===//

Value buildFlip(PrimitiveBuilder &b, Value input, ArrayRef<int64_t> axes) {
  Shape shape = b.shapeOf(input);
  IndexMap map;
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    AffineExpr position = b.getAffineDimExpr(axis);
    bool flipped = llvm::is_contained(axes, static_cast<int64_t>(axis));
    map.results.push_back(flipped ? map(extent) - 1 - position : position);
  }
  return b.view(input, map, shape);
}

static Value buildScan(PrimitiveBuilder &b, OpKind kind, Value input,
                       int64_t axis) {
  Type element = elementOf(input), type = getComputeType(element);
  Value wide = b.convertElements(input, type);
  if (kind != OpKind::LogCumSumExp)
    return b.convertElements(b.scan(getCombiner(kind, type), wide, axis),
                             element);
  auto add = [&](ScalarBuilder &s, ValueRange x) {
    return SmallVector<Value>{
        computeElement(s, OpKind::LogAddExp, x, type, type)};
  };
  return b.convertElements(
      b.scan(wide, axis, b.identityOf(Combiner::maximumf, type), add)[0],
      element);
}

/// Makes negative indices count from the end of an axis of `table`.
static Value wrapIndices(PrimitiveBuilder &b, Value indices, Value table,
                         int64_t axis) {
  if (elementOf(indices).isUnsignedInteger())
    return indices;
  Type type = b.getI64Type();
  Value extent = b.createOrFold<arith::IndexCastOp>(
      type, b.valueOf(b.extentOf(table, axis)));
  return b.map(indices, type, [&](ScalarBuilder &s, ValueRange x) {
    Value index = s.convert(x[0], type);
    Value negative = s.compare(index, Relation::Lt, 0.0);
    return s.select(negative, s.add(index, extent), index);
  });
}

static Value buildTake(PrimitiveBuilder &b, Value table, Value indices,
                       int64_t axis) {
  Shape shape = b.shapeOf(table);
  int64_t count = rankOf(indices);
  shape.insert(shape.erase(shape.begin() + axis), count, OpFoldResult());
  IndexMap map;
  for (int64_t own = 0; own < rankOf(table); ++own)
    map.results.push_back(
        own == axis ? AffineExpr()
                    : b.getAffineDimExpr(own < axis ? own : own + count - 1));
  Value spread =
      b.spread(wrapIndices(b, indices, table, axis),
               llvm::to_vector(llvm::seq(axis, axis + count)), shape);
  return b.gather(table, map, spread);
}

static Value buildTakeAlongAxis(PrimitiveBuilder &b, Value table, Value indices,
                                int64_t axis) {
  Shape shape = b.shapeOf(table);
  shape[axis] = b.getIndexAttr(1);
  broadcastShape(b, shape, b.shapeOf(indices));
  IndexMap map;
  for (int64_t own = 0; own < rankOf(table); ++own)
    map.results.push_back(own == axis
                              ? AffineExpr()
                              : broadcastAxis(b, map, table, own, shape, own));
  return b.gather(table, map,
                  broadcastTo(b, wrapIndices(b, indices, table, axis), shape));
}

static Value buildNamedScatter(PrimitiveBuilder &b, OpKind kind,
                               ValueRange inputs, int64_t axis) {
  Value base = inputs[0], updates = inputs[2];
  Value indices = wrapIndices(b, inputs[1], base, axis);
  Shape shape = b.shapeOf(updates);
  for (int64_t own : llvm::seq(rankOf(base)))
    for (Value other : {base, indices})
      if (other == base ? own != axis
                        : own == axis || typeOf(other).getDimSize(own) != 1)
        b.require(b.extentOf(other, own), arith::CmpIPredicate::eq, shape[own],
                  "a scatter's operands differ along axis " +
                      std::to_string(own));
  std::optional<Combiner> combiner;
  if (kind != OpKind::Scatter)
    combiner = getCombiner(kind, elementOf(base));
  return buildScatter(b, base, checkScatterIndices(b, indices, base, axis),
                      updates, axis, combiner);
}

/// The inputs of `op`, with each tensor broadcast to the op's `sizes`.
static SmallVector<Value> broadcastInputs(PrimitiveBuilder &b, Operation *op) {
  SmallVector<Value> inputs(AnyNamedOp(op).getInputs());
  Shape shape = AnyNamedOp(op).getSizes();
  for (Value &input : inputs) {
    if (!isa<TensorType>(input.getType()))
      continue;
    Shape from = b.shapeOf(input);
    for (auto [own, extent] :
         llvm::zip(llvm::reverse(from), llvm::reverse(shape)))
      b.require(b.broadcastExtents(extent, own), arith::CmpIPredicate::eq,
                extent,
                op->getName().getStringRef().str() +
                    ": an extent is neither 1 nor the new one");
    input = broadcastTo(b, input, shape);
  }
  return inputs;
}

static Value buildLayout(PrimitiveBuilder &b, Operation *op) {
  Value input = op->getOperand(0);
  if (auto pad = dyn_cast<PadOp>(op))
    return b.pad(input, pad.getValue(),
                 getMixedValues(pad.getStaticLow(), pad.getLow(), b),
                 getMixedValues(pad.getStaticHigh(), pad.getHigh(), b));
  if (auto slice = dyn_cast<SliceOp>(op))
    return b.slice(
        input, getMixedValues(slice.getStaticOffsets(), slice.getOffsets(), b),
        getMixedValues(slice.getStaticSizes(), slice.getSizes(), b),
        getAsIndexOpFoldResult(b.getContext(), slice.getSteps()));
  return broadcastInputs(b, op).front();
}

//===- The pass -----------------------------------------------------------===//

/// Whether the program takes a variance of `input` along `axes`.
static bool hasVariance(Value input, ArrayRef<int64_t> axes) {
  return llvm::any_of(input.getUsers(), [&](Operation *user) {
    AnyNamedOp named(user);
    return named && named->family == OpFamily::Moment &&
           named.getAxes() == axes;
  });
}

static Value buildNamedOp(PrimitiveBuilder &b, Operation *op) {
  AnyNamedOp named(op);
  ValueRange inputs = op->getOperands();
  SmallVector<int64_t> axes = named.getAxes();
  Type result = elementOf(op->getResult(0));
  OpKind kind = named->kind;
  switch (named->family) {
  case OpFamily::Elementwise:
    return buildElementwise(b, kind, inputs, named.getOperandElement(), result);
  case OpFamily::Reduction:
  case OpFamily::Moment: {
    // A mean beside a variance shares its sum, as a norm's does.
    Value reduced =
        kind == OpKind::Mean && hasVariance(inputs[0], axes)
            ? Rows(b, inputs[0], axes).centre()
            : buildReduction(b, kind, inputs[0], axes, named.getParameter());
    return named.keepsDims() ? keepDims(b, reduced, axes) : reduced;
  }
  case OpFamily::Softmax: {
    Rows rows(b, inputs[0], axes);
    return kind == OpKind::Softmax ? rows.softmax() : rows.logSoftmax();
  }
  case OpFamily::Norm:
    return buildNorm(b, named, inputs);
  case OpFamily::Permutation:
    return kind == OpKind::Flip ? buildFlip(b, inputs[0], axes)
                                : b.transpose(inputs[0], axes);
  case OpFamily::Take:
    return kind == OpKind::Take
               ? buildTake(b, inputs[0], inputs[1], axes[0])
               : buildTakeAlongAxis(b, inputs[0], inputs[1], axes[0]);
  case OpFamily::Matmul:
    return buildMatmul(b, inputs[0], inputs[1], result);
  case OpFamily::Scan: {
    ArrayRef<int64_t> flipped =
        ArrayRef(axes).take_front(named.hasFlag("reverse"));
    return buildFlip(
        b, buildScan(b, kind, buildFlip(b, inputs[0], flipped), axes[0]),
        flipped);
  }
  case OpFamily::Sort: {
    Sorted sorted =
        buildSort(b, inputs[0], axes[0],
                  {named.hasFlag("descending"), named.getNumber("first"),
                   named.getNumber("longest")});
    return kind == OpKind::Sort ? sorted.values
                                : b.convertElements(sorted.positions, result);
  }
  case OpFamily::Scatter:
    return buildNamedScatter(b, kind, inputs, axes[0]);
  case OpFamily::Layout:
    return buildLayout(b, op);
  case OpFamily::Random:
    return buildRandom(b, kind, broadcastInputs(b, op), named.getSizes(),
                       result);
  }
  llvm_unreachable("unknown family");
}

static Replacement decompose(PrimitiveBuilder &b, Operation *op) {
  AnyNamedOp named(op);
  if (!named)
    return std::nullopt;
  if (auto equal = dyn_cast_if_present<Value>(named.fold()))
    return replaceWith(equal);
  return replaceWith(buildNamedOp(b, op));
}

static void inlineStream(StreamOp op, RewriterBase &rewriter) {
  Operation *yield = op.getBody()->getTerminator();
  rewriter.inlineBlockBefore(op.getBody(), op);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
}

void decomposeAll(Operation *root) {
  IRRewriter rewriter(root->getContext());
  root->walk([&](StreamOp op) { inlineStream(op, rewriter); });
  importAll(root, decompose);
}

void populateDecomposePatterns(RewritePatternSet &patterns) {
  addImportPattern(patterns, decompose);
  patterns.add(+[](StreamOp op, PatternRewriter &rewriter) {
    inlineStream(op, rewriter);
    return success();
  });
}

namespace {
struct DecomposePass final : impl::DecomposePassBase<DecomposePass> {
  void runOnOperation() override { decomposeAll(getOperation()); }
};
} // namespace

} // namespace mlir::fuse
