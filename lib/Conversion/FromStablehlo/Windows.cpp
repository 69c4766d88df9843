// StableHLO's sliding windows, as views under a reduction:
//
//   result[i] = reduce padded[i * stride + k * dilation] over [k]

#include "Conversion/FromLinalg/ScalarBody.h"
#include "Conversion/FromStablehlo/Importers.h"
#include "Conversion/Selection.h"

namespace mlir::fuse::hlo {
namespace {

/// How a window slides. Each list has an entry for each axis that it moves on.
struct Window {
  /// `padding` has the amounts before and after each axis in turn.
  Window(HloOp &op, Shape sizes, Integers strides, Integers inputDilations,
         Integers dilations, ArrayRef<OpFoldResult> padding);

  /// How many windows fit along an axis that is `extent` long with its padding.
  OpFoldResult countAlong(PrimitiveBuilder &b, size_t axis,
                          OpFoldResult extent) const;
  /// Appends an axis to `shape` for each that the window is wider than 1 on.
  /// Gives the positions along them, which are 0 for the others.
  SmallVector<AffineExpr> addAxes(PrimitiveBuilder &b, Shape &shape) const;
  /// `input` over (result's axes..., window's axes...).
  Value slide(PrimitiveBuilder &b, Value input, Value fill,
              RankedTensorType result) const;

  Shape sizes, low, high;
  Integers strides, inputDilations, dilations;
};

} // namespace

Window::Window(HloOp &op, Shape sizes, Integers strides,
               Integers inputDilations, Integers dilations,
               ArrayRef<OpFoldResult> padding)
    : sizes(std::move(sizes)), strides(std::move(strides)),
      inputDilations(std::move(inputDilations)),
      dilations(std::move(dilations)) {
  for (auto [index, amount] : llvm::enumerate(padding))
    (index % 2 ? high : low).push_back(amount);
  for (int64_t step :
       join(this->strides, this->inputDilations, this->dilations))
    op.require(step > 0, "positive strides and dilations");
}

OpFoldResult Window::countAlong(PrimitiveBuilder &b, size_t axis,
                                OpFoldResult extent) const {
  OpFoldResult reach = b.compute<arith::MulIOp>(
      b.compute<arith::SubIOp>(sizes[axis], b.getIndexAttr(1)),
      b.getIndexAttr(dilations[axis]));
  OpFoldResult starts = b.compute<arith::MaxSIOp>(
      b.compute<arith::SubIOp>(extent, reach), b.getIndexAttr(0));
  return b.compute<arith::CeilDivSIOp>(starts, b.getIndexAttr(strides[axis]));
}

SmallVector<AffineExpr> Window::addAxes(PrimitiveBuilder &b,
                                        Shape &shape) const {
  return llvm::map_to_vector(sizes, [&](OpFoldResult size) {
    if (isOneInteger(size))
      return b.getAffineConstantExpr(0);
    shape.push_back(size);
    return b.getAffineDimExpr(shape.size() - 1);
  });
}

Value Window::slide(PrimitiveBuilder &b, Value input, Value fill,
                    RankedTensorType result) const {
  Value padded = buildPad(b, input, fill, low, high, inputDilations);
  Shape shape = b.shapeOf(padded);
  for (auto [axis, extent] : llvm::enumerate(shape))
    if (!isOneInteger(sizes[axis]) || strides[axis] != 1)
      extent = countAlong(b, axis, extent);
  shape = refineShape(b, shape, result);
  IndexMap map{addAxes(b, shape)};
  for (auto [axis, index] : llvm::enumerate(map.results))
    index = b.getAffineDimExpr(axis) * strides[axis] + index * dilations[axis];
  return b.view(padded, map, shape);
}

static Integers axesFrom(int64_t first, size_t end) {
  return llvm::to_vector(llvm::seq<int64_t>(first, end));
}

//===- reduce_window ------------------------------------------------------===//

static Window readWindow(PrimitiveBuilder &b, HloOp &op, int64_t rank) {
  if (op.is("stablehlo.dynamic_reduce_window")) {
    unsigned first = op->getNumOperands() - 5;
    return {op,
            getSizes(b, op, first, rank),
            getConstantSizes(b, op, first + 1, rank),
            getConstantSizes(b, op, first + 2, rank),
            getConstantSizes(b, op, first + 3, rank),
            getSizes(b, op, first + 4, 2 * rank)};
  }
  return {op,
          asShape(b, op.getList("window_dimensions", rank)),
          op.getList("window_strides", rank, 1),
          op.getList("base_dilations", rank, 1),
          op.getList("window_dilations", rank, 1),
          asShape(b, op.getList("padding", 2 * rank, 0))};
}

/// JAX spells a cumulative sum as a window as long as its axis, with padding on
/// one side. Gives that axis.
static std::optional<int64_t> matchScan(const Window &window,
                                        RankedTensorType input) {
  std::optional<int64_t> found;
  for (auto [axis, extent] : llvm::enumerate(input.getShape())) {
    std::optional<int64_t> low = getConstantIntValue(window.low[axis]);
    std::optional<int64_t> high = getConstantIntValue(window.high[axis]);
    if (window.strides[axis] != 1 || window.inputDilations[axis] != 1 ||
        window.dilations[axis] != 1)
      return std::nullopt;
    if (isOneInteger(window.sizes[axis]) && low == 0 && high == 0)
      continue;
    if (found || extent < 1 ||
        !isConstantIntValue(window.sizes[axis], extent) ||
        std::min(low, high) != 0 || std::max(low, high) != extent - 1)
      return std::nullopt;
    found = axis;
  }
  return found;
}

/// Whether combining with each init changes nothing, as StableHLO asks but does
/// not enforce. These are the inits of JAX's cumulative ops.
static bool startsAtIdentity(PrimitiveBuilder &b, Block &body, Value init) {
  TypedAttr start = getSplatConstant(init);
  if (!start)
    return false;
  // The one that takes several ops is `logaddexp`.
  if (!llvm::hasNItems(body, 2))
    return isa<FloatAttr>(start) &&
           cast<FloatAttr>(start).getValue().isNegInfinity();
  if (isNamed(&body.front(), "stablehlo.add"))
    return start == b.getZeroAttr(start.getType());
  if (isNamed(&body.front(), "stablehlo.multiply"))
    return start == b.getOneAttr(start.getType());
  Ranking ranking{.largest = isNamed(&body.front(), "stablehlo.maximum"),
                  .isUnsigned = isUnsignedElement(elementOf(init))};
  return (ranking.largest || isNamed(&body.front(), "stablehlo.minimum")) &&
         start == b.identityOf(ranking.getCombiner(start.getType()),
                               start.getType());
}

Replacement importReduceWindow(PrimitiveBuilder &b, HloOp &op) {
  size_t count = op->getNumResults();
  size_t sizes = op.is("stablehlo.reduce_window") ? 0 : 5;
  Block *body = op.getBody(2 * count, count);
  if (!op.require(op->getNumOperands() == 2 * count + sizes,
                  "an input and an init for each result"))
    return std::nullopt;
  ValueRange inputs = op->getOperands().take_front(count);
  ValueRange inits = op->getOperands().slice(count, count);
  int64_t rank = rankOf(inputs[0]);
  Window window = readWindow(b, op, rank);
  for (auto [input, init] : llvm::zip_equal(inputs, inits))
    op.require(rankOf(init) == 0 && elementOf(init) == elementOf(input),
               "0-d inits of the inputs' element types");
  if (!op.require(succeeded(verifyCompatibleShapes(inputs.getTypes())),
                  "inputs of one shape"))
    return std::nullopt;
  if (std::optional<int64_t> axis = matchScan(window, typeOf(inputs[0]));
      axis && count == 1 && startsAtIdentity(b, *body, inits[0]))
    return replaceWith(buildScan(b, op, *body, inputs[0], *axis,
                                 isZeroInteger(window.low[*axis])));

  SmallVector<Value> views, starts;
  for (auto [input, init] : llvm::zip_equal(inputs, inits)) {
    views.push_back(window.slide(b, input, init, op.getType()));
    Shape shape = b.shapeOf(views.back());
    starts.push_back(b.spread(init, {}, ArrayRef(shape).take_front(rank)));
  }
  return buildReduce(b, op, *body, views, starts,
                     axesFrom(rank, rankOf(views[0])));
}

//===- select_and_scatter -------------------------------------------------===//

/// For each window, the rank within it of the element that `select` chooses, or
/// -1 if it holds only padding.
static Value chooseInWindows(PrimitiveBuilder &b, HloOp &op, Block &select,
                             const Window &window) {
  Value input = op.operand(0);
  RankedTensorType result = typeOf(op.operand(1));
  Type element = elementOf(input), i1 = b.getI1Type();
  Value values = window.slide(b, input, b.zeros(element, {}), result);
  Value inside =
      window.slide(b, b.full(b.constant(i1, 1), i1, b.shapeOf(input)),
                   b.zeros(i1, {}), result);
  Shape shape = b.shapeOf(values);
  Integers axes = axesFrom(rankOf(input), shape.size());
  Value ranks = b.positions(shape, axes);
  Type type = elementOf(ranks);
  shape.truncate(rankOf(input));

  ScalarBody body(b, b.shapeOf(values));
  ScalarBuilder &s = body.scalars;
  Value best = body.accumulator(element), chosen = body.accumulator(type);
  Value offered = body.element(values);
  Value keeps = evaluateBody(s, op, select, {best, offered},
                             SmallVector<Type>(2, element))[0];
  Value takes = s.either(s.invert(s.convert(keeps, i1)),
                         s.compare(chosen, Relation::Lt, 0.0));
  takes = s.both(takes, body.element(inside));
  Value next[] = {s.select(takes, offered, best),
                  s.select(takes, body.element(ranks), chosen)};
  Value inits[] = {b.zeros(element, shape),
                   b.full(b.constant(type, -1), type, shape)};
  return body.reduceInOrder({best, chosen}, next, inits, axes)[1];
}

/// Each element gathers from the windows that cover it and chose it. Those are
/// a window again, once the windows' results are laid `stride` apart.
Replacement importSelectAndScatter(PrimitiveBuilder &b, HloOp &op) {
  Value input = op.operand(0), source = op.operand(1), init = op.operand(2);
  int64_t rank = rankOf(input);
  Block *select = op.getBody(op->getRegion(0), 2, 1);
  Block *scatter = op.getBody(op->getRegion(1), 2, 1);
  Window window = readWindow(b, op, rank);
  if (!op.require(rankOf(source) == rank && rankOf(init) == 0 &&
                      elementOf(init) == elementOf(source),
                  "a source of the operand's rank, and a 0-d init like it"))
    return std::nullopt;
  Value chosen = chooseInWindows(b, op, *select, window);
  if (!op.require(
          succeeded(verifyCompatibleShape(chosen.getType(), source.getType())),
          "an element of the source for each window"))
    return std::nullopt;

  // Window `w` has element `p` at `k` where `w * stride == p + low - k`.
  Shape shape = b.shapeOf(input), spaced = shape, offsets;
  IndexMap map{window.addAxes(b, shape)};
  for (auto [axis, index, size] : llvm::enumerate(map.results, window.sizes)) {
    OpFoldResult last = b.compute<arith::SubIOp>(size, b.getIndexAttr(1));
    spaced[axis] = b.compute<arith::AddIOp>(spaced[axis], last);
    offsets.push_back(b.compute<arith::SubIOp>(last, window.low[axis]));
    index = b.getAffineDimExpr(axis) + map(last) - index;
  }
  auto cover = [&](Value tensor, double absent) {
    Type type = elementOf(tensor);
    Value base = b.full(b.constant(type, absent), type, spaced);
    return b.view(b.update(base, tensor, offsets, window.strides), map, shape);
  };
  Integers axes = axesFrom(rank, shape.size());
  Value hits = b.map({cover(chosen, -1), b.positions(shape, axes)},
                     b.getI1Type(), [](ScalarBuilder &s, ValueRange x) {
                       return s.compare(x[0], Relation::Eq, x[1]);
                     });
  return buildReduce(b, op, *scatter, cover(source, 0),
                     b.spread(init, {}, b.shapeOf(input)), axes, hits);
}

//===- convolution --------------------------------------------------------===//

/// Takes a list such as `[b,0,1,f]` off `text`. Gives the axis of each of the
/// two `letters`, and then that of each number in turn.
static Integers takeLayout(HloOp &op, StringRef &text, StringRef letters,
                           int64_t rank) {
  StringRef list;
  std::tie(list, text) = text.split('[').second.split(']');
  Integers axes(std::max<int64_t>(rank, 2), -1);
  SmallVector<StringRef> names;
  list.split(names, ',');
  for (auto [axis, name] : llvm::enumerate(names)) {
    size_t role = letters.find(name);
    if (uint16_t number = 0; !name.getAsInteger(10, number))
      role = number + 2;
    if (role < axes.size())
      axes[role] = static_cast<int64_t>(axis);
  }
  op.require(areAxes(axes, rank),
             "'dimension_numbers' that name each axis once");
  return axes;
}

/// The sum is over (result's axes..., window's axes..., input features), where
/// the result's feature axis is split into the group and the feature in it.
Replacement importConvolution(PrimitiveBuilder &b, HloOp &op) {
  Value input = op.operand(0), kernel = op.operand(1);
  int64_t rank = rankOf(input), spatial = rank - 2;
  std::string numbers = op.getText("dimension_numbers");
  StringRef text = numbers;
  Integers in = takeLayout(op, text, "bf", rank);
  Integers weights = takeLayout(op, text, "oi", rank);
  Integers out = takeLayout(op, text, "bf", rank);
  int64_t featureGroups = op.getInteger("feature_group_count", 1);
  int64_t batchGroups = op.getInteger("batch_group_count", 1);
  op.require(std::min(featureGroups, batchGroups) == 1,
             "positive group counts, one of which is 1");
  if (!op.require(rankOf(kernel) == rank && op.getType().getRank() == rank,
                  "operands and a result of one rank"))
    return std::nullopt;
  Shape sizes;
  for (int64_t axis : ArrayRef(weights).drop_front(2))
    sizes.push_back(b.extentOf(kernel, axis));
  Window window(op, sizes, op.getList("window_strides", spatial, 1),
                op.getList("lhs_dilation", spatial, 1),
                op.getList("rhs_dilation", spatial, 1),
                op.is("stablehlo.dynamic_conv")
                    ? getSizes(b, op, 2, 2 * spatial)
                    : asShape(b, op.getList("padding", 2 * spatial, 0)));
  Integers reversed = op.getList("window_reversal", spatial, 0);
  OpFoldResult features = b.extentOf(kernel, weights[1]);
  OpFoldResult expected =
      b.compute<arith::MulIOp>(features, b.getIndexAttr(featureGroups));
  if (!op.require(typeOf(input).isDynamicDim(in[1]) ||
                      !getConstantIntValue(expected) ||
                      expected == b.extentOf(input, in[1]),
                  "as many input features as the kernel's groups take"))
    return std::nullopt;

  Shape low(rank, b.getIndexAttr(0)), high(low);
  Integers steps(rank, 1);
  for (int64_t i = 0; i < spatial; ++i) {
    low[in[i + 2]] = window.low[i];
    high[in[i + 2]] = window.high[i];
    steps[in[i + 2]] = window.inputDilations[i];
  }
  input = buildPad(b, input, b.zeros(elementOf(input), {}), low, high, steps);

  auto divide = [&](OpFoldResult extent, int64_t parts) {
    return b.compute<arith::DivSIOp>(extent, b.getIndexAttr(parts));
  };
  Shape result(rank);
  result[out[0]] = divide(b.extentOf(input, in[0]), batchGroups);
  result[out[1]] = b.extentOf(kernel, weights[0]);
  for (int64_t i = 0; i < spatial; ++i)
    result[out[i + 2]] = window.countAlong(b, i, b.extentOf(input, in[i + 2]));
  Shape shape = result = refineShape(b, result, op.getType());
  int64_t groups = featureGroups * batchGroups;
  AffineExpr group = b.getAffineConstantExpr(0);
  OpFoldResult perGroup = divide(result[out[1]], groups);
  if (groups > 1) {
    shape[out[1]] = perGroup;
    shape.insert(shape.begin() + out[1], b.getIndexAttr(groups));
    group = b.getAffineDimExpr(out[1]);
  }
  auto along = [&](int64_t role) {
    return b.getAffineDimExpr(out[role] + (groups > 1 && out[role] >= out[1]));
  };
  int64_t firstSummed = std::ssize(shape);
  SmallVector<AffineExpr> taps = window.addAxes(b, shape);
  AffineExpr feature = b.getAffineDimExpr(shape.size());
  shape.push_back(features);

  IndexMap left{SmallVector<AffineExpr>(rank)}, right = left;
  left.results[in[0]] =
      batchGroups > 1 ? group * left(result[out[0]]) + along(0) : along(0);
  left.results[in[1]] =
      featureGroups > 1 ? group * left(features) + feature : feature;
  right.results[weights[0]] = group * right(perGroup) + along(1);
  right.results[weights[1]] = feature;
  for (int64_t i = 0; i < spatial; ++i) {
    left.results[in[i + 2]] =
        along(i + 2) * window.strides[i] + taps[i] * window.dilations[i];
    right.results[weights[i + 2]] =
        reversed[i] ? right(sizes[i]) - 1 - taps[i] : taps[i];
  }
  Value windows = b.view(input, left, shape);
  Value sums = buildContraction(b, windows, b.view(kernel, right, shape),
                                axesFrom(firstSummed, shape.size()),
                                op.getType().getElementType());
  return replaceWith(b.reshape(sums, result));
}

} // namespace mlir::fuse::hlo
