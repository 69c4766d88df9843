// TOSA's convolutions and pools, as views under a reduction:
//
//   result[n, y, c] = reduce padded[n, y * stride + k * dilation, c] over [k]
//
// Images are laid out as (batch, spatial axes..., channel).

#include "Conversion/Decompose/Decompose.h"
#include "Conversion/FromTosa/FromTosa.h"
#include "Conversion/Selection.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::fuse::from_tosa {
namespace {

/// A padded image, and the windows that slide over it.
struct Windows {
  Value image;
  /// The iteration space: the image's axes, with a position for each window,
  /// and then the axes of one window.
  Shape shape;
  /// Where a point of that lies in the image.
  IndexMap map;

  int64_t channelAxis() const { return rankOf(image) - 1; }
  SmallVector<int64_t> windowAxes() const {
    return llvm::to_vector(llvm::seq<int64_t>(rankOf(image), shape.size()));
  }
  Value read(PrimitiveBuilder &b) const { return b.view(image, map, shape); }
};

} // namespace

/// `pad` has the amounts before and after each spatial axis in turn.
static Windows slide(PrimitiveBuilder &b, Value image, TypedAttr fill,
                     ArrayRef<OpFoldResult> sizes, ArrayRef<int64_t> pad,
                     ArrayRef<int64_t> strides,
                     ArrayRef<int64_t> dilations = {1, 1}) {
  int64_t rank = rankOf(image);
  Shape low(rank, b.getIndexAttr(0)), high(low);
  for (auto [i, amount] : llvm::enumerate(pad))
    (i % 2 ? high : low)[1 + i / 2] = b.getIndexAttr(amount);
  Windows windows{b.pad(image, b.constant(fill), low, high)};
  windows.shape = b.shapeOf(windows.image);
  for (int64_t axis = 0; axis < rank; ++axis)
    windows.map.results.push_back(b.getAffineDimExpr(axis));
  for (auto [i, size, stride, dilation] :
       llvm::enumerate(sizes, strides, dilations)) {
    OpFoldResult reach = b.compute<arith::MulIOp>(
        b.compute<arith::SubIOp>(size, b.getIndexAttr(1)),
        b.getIndexAttr(dilation));
    windows.shape[1 + i] = b.compute<arith::CeilDivSIOp>(
        b.compute<arith::SubIOp>(windows.shape[1 + i], reach),
        b.getIndexAttr(stride));
    windows.shape.push_back(size);
    windows.map.results[1 + i] = b.getAffineDimExpr(1 + i) * stride +
                                 b.getAffineDimExpr(rank + i) * dilation;
  }
  return windows;
}

//===- Convolutions -------------------------------------------------------===//

/// The type in which a convolution multiplies and adds.
template <typename Op>
static Type sumTypeOf(Op op) {
  return getComputeType(op.getAccType());
}

template <typename Op>
static std::pair<Value, Value> getFactors(PrimitiveBuilder &b, Op op) {
  Value image =
      subtractZeroPoint(b, op.getInput(), op.getInputZp(), sumTypeOf(op));
  return {image, subtractZeroPoint(b, op.getWeight(), op.getWeightZp(),
                                   sumTypeOf(op))};
}

static TypedAttr zeroOf(Value tensor) {
  return Builder(tensor.getContext())
      .getZeroAttr(getBodyType(tensor.getType()));
}

template <typename Op>
static Value addBias(PrimitiveBuilder &b, Op op, Value sums) {
  Type type = elementOf(sums);
  Value terms[] = {sums, b.convertElements(op.getBias(), type)};
  return b.convertElements(buildElementwise(b, OpKind::Add, terms, type, type),
                           elementOf(op));
}

/// Sums over each window and over the image's channels. The weights are laid
/// out as (result's channel, window's axes..., image's channel).
template <typename Op>
static Value convolve(PrimitiveBuilder &b, Op op, Windows windows,
                      Value weights) {
  int64_t channel = windows.channelAxis();
  windows.map.results[channel] = b.getAffineDimExpr(windows.shape.size());
  windows.shape.push_back(OpFoldResult(windows.shape[channel]));
  windows.shape[channel] = b.extentOf(weights, 0);
  SmallVector<int64_t> axes = windows.windowAxes();
  axes.insert(axes.begin(), channel);
  Value factors[] = {windows.read(b), b.spread(weights, axes, windows.shape)};
  return addBias(
      b, op,
      buildSumOfProducts(b, factors, sumTypeOf(op), windows.windowAxes()));
}

template <typename Op>
static Value importConvolution(PrimitiveBuilder &b, Op op) {
  auto [image, weights] = getFactors(b, op);
  Shape sizes = b.shapeOf(weights);
  return convolve(b, op,
                  slide(b, image, zeroOf(image),
                        ArrayRef(sizes).drop_front().drop_back(), op.getPad(),
                        op.getStride(), op.getDilation()),
                  weights);
}

/// The weights are (height, width, channel, multiplier), and the result's
/// channel is `channel * multipliers + multiplier`.
static Value importDepthwise(PrimitiveBuilder &b, tosa::DepthwiseConv2DOp op) {
  auto [image, weights] = getFactors(b, op);
  Shape sizes = b.shapeOf(weights);
  Windows windows = slide(b, image, zeroOf(image), {sizes[0], sizes[1]},
                          op.getPad(), op.getStride(), op.getDilation());
  Shape result(ArrayRef(windows.shape).take_front(4));
  result[3] = b.compute<arith::MulIOp>(result[3], sizes[3]);
  windows.shape.push_back(sizes[3]);
  Value factors[] = {windows.read(b),
                     b.spread(weights, {4, 5, 3, 6}, windows.shape)};
  Value sums = buildSumOfProducts(b, factors, sumTypeOf(op), {4, 5});
  return addBias(b, op, b.reshape(sums, result));
}

/// A convolution with the weights flipped, of the image with its pixels laid
/// `stride` apart.
static Value importTransposed(PrimitiveBuilder &b, tosa::TransposeConv2DOp op) {
  auto [image, weights] = getFactors(b, op);
  Shape sizes = b.shapeOf(weights), shape = b.shapeOf(image);
  Shape offsets(4, b.getIndexAttr(0));
  SmallVector<int64_t> steps(4, 1);
  for (int64_t axis : {1, 2}) {
    OpFoldResult one = b.getIndexAttr(1);
    auto margin = [&](int64_t side) {
      return b.compute<arith::AddIOp>(
          sizes[axis], b.getIndexAttr(op.getOutPad()[2 * axis - 2 + side] - 1));
    };
    steps[axis] = op.getStride()[axis - 1];
    offsets[axis] = margin(0);
    OpFoldResult last =
        b.compute<arith::MulIOp>(b.compute<arith::SubIOp>(shape[axis], one),
                                 b.getIndexAttr(steps[axis]));
    shape[axis] = b.compute<arith::AddIOp>(
        b.compute<arith::AddIOp>(last, one),
        b.compute<arith::AddIOp>(offsets[axis], margin(1)));
  }
  Value spaced =
      b.update(b.zeros(elementOf(image), shape), image, offsets, steps);
  return convolve(
      b, op, slide(b, spaced, zeroOf(image), {sizes[1], sizes[2]}, {}, {1, 1}),
      buildFlip(b, weights, {1, 2}));
}

//===- Pools --------------------------------------------------------------===//

static Value importMaxPool(PrimitiveBuilder &b, tosa::MaxPool2dOp op) {
  Type type = elementOf(op.getInput());
  if (type != elementOf(op))
    return {};
  Combiner combiner =
      ignoresNan(op)
          ? Combiner::maxnumf
          : Ranking{.isUnsigned = isUnsignedElement(type)}.getCombiner(type);
  Windows windows =
      slide(b, op.getInput(), b.identityOf(combiner, type),
            getAsIndexOpFoldResult(b.getContext(), op.getKernel()), op.getPad(),
            op.getStride());
  return b.reduce(combiner, windows.read(b), windows.windowAxes());
}

/// How many pixels of each window lie in the image, and not in its padding.
static Value countPixels(PrimitiveBuilder &b, tosa::AvgPool2dOp op,
                         ArrayRef<OpFoldResult> shape) {
  Type i64 = b.getI64Type();
  SmallVector<Value> positions, extents;
  for (int64_t axis : {1, 2}) {
    positions.push_back(b.make<IotaOp>(axis, i64, shape));
    extents.push_back(
        b.convert(b.valueOf(b.extentOf(op.getInput(), axis)), i64));
  }
  return b.map(positions, i64, [&](ScalarBuilder &s, ValueRange x) {
    auto along = [&](int i) {
      Value start = s.sub(s.mul(x[i], s.like(x[i], op.getStride()[i])),
                          s.like(x[i], op.getPad()[2 * i]));
      Value end = s.make<arith::MinSIOp>(
          s.add(start, s.like(start, op.getKernel()[i])), extents[i]);
      return s.sub(end, s.make<arith::MaxSIOp>(start, s.like(start, 0)));
    };
    Value rows = along(0);
    return s.mul(rows, along(1));
  });
}

/// TOSA divides integers by multiplying with a 31-bit reciprocal.
static Value divideRounding(ScalarBuilder &s, Value sum, Value count) {
  Value zeros =
      s.make<math::CountLeadingZerosOp>(s.sub(count, s.like(count, 1)));
  Value bits = s.sub(s.like(count, 64), zeros);
  Value reciprocal = s.make<arith::DivUIOp>(
      s.make<arith::ShLIOp>(s.like(count, 0x1p30 + 1), bits), count);
  Value scaled = s.mul(s.convert(sum, count.getType()), reciprocal);
  return shiftRounding(s, scaled, s.add(bits, s.like(bits, 30)));
}

static Value importAveragePool(PrimitiveBuilder &b, tosa::AvgPool2dOp op) {
  Type type = sumTypeOf(op), result = elementOf(op);
  Value image = subtractZeroPoint(b, op.getInput(), op.getInputZp(), type);
  Windows windows =
      slide(b, image, zeroOf(image),
            getAsIndexOpFoldResult(b.getContext(), op.getKernel()), op.getPad(),
            op.getStride());
  Value sums =
      buildReduction(b, OpKind::Sum, b.convertElements(windows.read(b), type),
                     windows.windowAxes());
  SmallVector<Value> operands = {sums, countPixels(b, op, b.shapeOf(sums))};
  if (isa<FloatType>(type))
    return b.map(operands, result, [&](ScalarBuilder &s, ValueRange x) {
      return s.convert(s.make<arith::DivFOp>(x[0], s.convert(x[1], type)),
                       result);
    });
  operands.push_back(
      b.spread(asScalar(b, op.getOutputZp()), {}, b.shapeOf(sums)));
  return b.map(operands, result, [&](ScalarBuilder &s, ValueRange x) {
    Value mean = divideRounding(s, x[0], x[1]);
    return saturate(s, s.add(mean, s.convert(x[2], result, mean.getType())),
                    result);
  });
}

//===- Resize -------------------------------------------------------------===//

/// Position `p` of the result lies at `(p * denominator + offset) / numerator`
/// of the image. Integer results are not divided by the numerators.
static Value importResize(PrimitiveBuilder &b, tosa::ResizeOp op) {
  Value image = op.getInput();
  auto scale = getConstantIntValues(readShape(b, op.getScale()));
  auto offset = getConstantIntValues(readShape(b, op.getOffset()));
  auto border = getConstantIntValues(readShape(b, op.getBorder()));
  if (!scale || !offset || !border || *llvm::min_element(*scale) < 1)
    return {};
  Shape shape = b.shapeOf(image);
  for (int i : {0, 1}) {
    int64_t up = (*scale)[2 * i], down = (*scale)[2 * i + 1];
    OpFoldResult span = b.compute<arith::AddIOp>(
        b.compute<arith::MulIOp>(shape[1 + i], b.getIndexAttr(up)),
        b.getIndexAttr((*border)[i] - (*offset)[i] - up + down));
    shape[1 + i] = b.compute<arith::FloorDivSIOp>(span, b.getIndexAttr(down));
  }

  Type i64 = b.getI64Type();
  auto mapPlace = [&](int i, function_ref<Value(ScalarBuilder &, Value)> use) {
    return b.map(b.make<IotaOp>(int64_t{1} + i, i64, shape), i64,
                 [&](ScalarBuilder &s, ValueRange x) {
                   Value place = s.mul(x[0], s.like(x[0], (*scale)[2 * i + 1]));
                   return use(s, s.add(place, s.like(place, (*offset)[i])));
                 });
  };
  // The pixel in which a place lies once it is moved by `ahead`.
  auto pixel = [&](int i, int64_t ahead) {
    Value last = b.convert(b.valueOf(b.compute<arith::SubIOp>(
                               b.extentOf(image, 1 + i), b.getIndexAttr(1))),
                           i64);
    return mapPlace(i, [&](ScalarBuilder &s, Value place) {
      place = s.add(place, s.like(place, ahead));
      place = s.make<arith::MaxSIOp>(place, s.like(place, 0));
      return s.make<arith::MinSIOp>(
          s.make<arith::DivUIOp>(place, s.like(place, (*scale)[2 * i])), last);
    });
  };
  auto sample = [&](int64_t down, int64_t right) {
    Value indices[] = {pixel(0, down), pixel(1, right)};
    IndexMap map{{b.getAffineDimExpr(0), {}, {}, b.getAffineDimExpr(3)}};
    return b.gather(image, map, indices);
  };
  int64_t height = (*scale)[0], width = (*scale)[2];
  if (op.getMode() == tosa::ResizeMode::NEAREST_NEIGHBOR)
    return b.convertElements(sample(height / 2, width / 2), elementOf(op));

  Type type = getComputeType(elementOf(op));
  auto blend = [&](int i, Value first, Value second) {
    int64_t unit = (*scale)[2 * i];
    Value rest = mapPlace(i, [&](ScalarBuilder &s, Value place) {
      Value whole = s.make<arith::FloorDivSIOp>(place, s.like(place, unit));
      return s.sub(place, s.mul(whole, s.like(place, unit)));
    });
    return b.map(
        {first, second, rest}, type, [&](ScalarBuilder &s, ValueRange x) {
          Value weight = s.convert(x[2], type), total = s.like(weight, unit);
          if (s.isFloat(weight))
            weight = s.make<arith::DivFOp>(
                weight, std::exchange(total, s.like(weight, 1)));
          Value near = s.convert(x[0], elementOf(first), type);
          near = s.mul(near, s.sub(total, weight));
          return s.add(near,
                       s.mul(s.convert(x[1], elementOf(second), type), weight));
        });
  };
  Value corners[] = {sample(0, 0), sample(0, width), sample(height, 0),
                     sample(height, width)};
  Value rows[] = {blend(1, corners[0], corners[1]),
                  blend(1, corners[2], corners[3])};
  return b.convertElements(blend(0, rows[0], rows[1]), elementOf(op));
}

Value importWindow(PrimitiveBuilder &b, Operation *op) {
  if (auto sum = op->getAttrOfType<TypeAttr>("acc_type");
      sum && !isElementType(sum.getValue()))
    return {};
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<tosa::Conv2DOp, tosa::Conv3DOp>(
          [&](auto typed) { return importConvolution(b, typed); })
      .Case([&](tosa::DepthwiseConv2DOp typed) {
        return importDepthwise(b, typed);
      })
      .Case([&](tosa::TransposeConv2DOp typed) {
        return importTransposed(b, typed);
      })
      .Case([&](tosa::MaxPool2dOp typed) { return importMaxPool(b, typed); })
      .Case(
          [&](tosa::AvgPool2dOp typed) { return importAveragePool(b, typed); })
      .Case([&](tosa::ResizeOp typed) { return importResize(b, typed); })
      .Default([](Operation *) { return Value(); });
}

} // namespace mlir::fuse::from_tosa
