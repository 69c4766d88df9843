// --fuse-from-tosa: TOSA as primitives. Upstream's own lowering turns a dynamic
// extent that may be 1 into branches, which nothing can fuse across.

#include "Conversion/FromTosa/FromTosa.h"

#include "Conversion/Decompose/Decompose.h"
#include "Conversion/Decompose/Scatter.h"
#include "Conversion/Importer.h"
#include "Conversion/Selection.h"
#include "mlir-fuse/Conversion/Passes.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

namespace mlir::fuse {
#define GEN_PASS_DEF_FROMTOSAPASS
#include "mlir-fuse/Conversion/Passes.h.inc"

using namespace from_tosa;

bool from_tosa::ignoresNan(Operation *op) {
  auto mode = op->getAttrOfType<tosa::NanPropagationModeAttr>("nan_mode");
  return mode && mode.getValue() == tosa::NanPropagationMode::IGNORE &&
         isa<FloatType>(elementOf(op->getOperand(0)));
}

/// The named op that a TOSA op is, but for its spelling.
static std::optional<OpKind> findKind(Operation *op) {
  bool skipsNan = ignoresNan(op);
  return llvm::StringSwitch<std::optional<OpKind>>(op->getName().stripDialect())
      .Case("abs", OpKind::Abs)
      .Case("add", OpKind::Add)
      .Cases({"bitwise_and", "logical_and"}, OpKind::And)
      .Cases({"bitwise_not", "logical_not"}, OpKind::Not)
      .Cases({"bitwise_or", "logical_or"}, OpKind::Or)
      .Cases({"bitwise_xor", "logical_xor"}, OpKind::Xor)
      .Case("ceil", OpKind::Ceil)
      .Case("clz", OpKind::Clz)
      .Case("cos", OpKind::Cos)
      .Case("equal", OpKind::Eq)
      .Case("erf", OpKind::Erf)
      .Case("exp", OpKind::Exp)
      .Case("floor", OpKind::Floor)
      .Case("greater", OpKind::Gt)
      .Case("greater_equal", OpKind::Ge)
      .Case("intdiv", OpKind::Div)
      .Case("log", OpKind::Log)
      .Case("logical_left_shift", OpKind::ShiftLeft)
      .Case("logical_right_shift", OpKind::ShiftRight)
      .Case("maximum", skipsNan ? OpKind::Fmax : OpKind::Maximum)
      .Case("minimum", skipsNan ? OpKind::Fmin : OpKind::Minimum)
      .Case("pow", OpKind::Pow)
      .Case("reciprocal", OpKind::Reciprocal)
      .Case("reduce_all", OpKind::All)
      .Case("reduce_any", OpKind::Any)
      .Case("reduce_max", OpKind::Max)
      .Case("reduce_min", OpKind::Min)
      .Case("reduce_product", OpKind::Prod)
      .Case("reduce_sum", OpKind::Sum)
      .Case("rsqrt", OpKind::Rsqrt)
      .Case("select", OpKind::Select)
      .Case("sigmoid", OpKind::Sigmoid)
      .Case("sin", OpKind::Sin)
      .Case("sub", OpKind::Sub)
      .Case("tanh", OpKind::Tanh)
      .Default(std::nullopt);
}

static Value importAs(PrimitiveBuilder &b, Operation *op, OpKind kind) {
  const OpInfo &info = mlir_fuse::getOpInfo(kind);
  Value input = op->getOperands().back();
  Type element = elementOf(input), result = elementOf(op->getResult(0));
  // TOSA's verifiers let through types that its specification does not have.
  if (!findMismatch(info.domain, element).empty() ||
      (info.result == mlir_fuse::OpResultRule::Same && result != element) ||
      (info.result == mlir_fuse::OpResultRule::Bool && !result.isInteger(1)))
    return {};
  if (info.family == OpFamily::Elementwise) {
    if (isa<tosa::LogicalRightShiftOp>(op))
      element = b.getIntegerType(element.getIntOrFloatBitWidth(), false);
    return buildElementwise(b, kind, op->getOperands(), element, result);
  }
  int64_t axis = op->getAttrOfType<IntegerAttr>("axis").getInt();
  Combiner skipping =
      kind == OpKind::Max ? Combiner::maxnumf : Combiner::minnumf;
  return keepDims(b,
                  ignoresNan(op) ? b.reduce(skipping, input, axis)
                                 : buildReduction(b, kind, input, axis),
                  axis);
}

//===- Arithmetic ---------------------------------------------------------===//

Value from_tosa::asScalar(PrimitiveBuilder &b, Value tensor) {
  return b.reshape(tensor, {});
}

static bool isZero(Value tensor) {
  TypedAttr value = getSplatConstant(tensor);
  return value && (matchPattern(value, m_Zero()) ||
                   matchPattern(value, m_AnyZeroFloat()));
}

Value from_tosa::subtractZeroPoint(PrimitiveBuilder &b, Value tensor,
                                   Value zeroPoint, Type type) {
  if (isZero(zeroPoint))
    return tensor;
  return buildElementwise(b, OpKind::Sub,
                          {b.convertElements(tensor, type),
                           b.convertElements(asScalar(b, zeroPoint), type)},
                          type, type);
}

Value from_tosa::saturate(ScalarBuilder &s, Value value, Type type) {
  int width = static_cast<int>(type.getIntOrFloatBitWidth());
  if (width == 64)
    return value;
  double low = isUnsignedElement(type) ? 0 : -std::ldexp(1, width - 1);
  value = s.make<arith::MaxSIOp>(value, s.like(value, low));
  value = s.make<arith::MinSIOp>(value,
                                 s.like(value, low + std::ldexp(1, width) - 1));
  return s.convert(value, type);
}

Value from_tosa::shiftRounding(ScalarBuilder &s, Value value, Value shift) {
  Value one = s.like(value, 1);
  Value half = s.make<arith::ShRUIOp>(s.make<arith::ShLIOp>(one, shift), one);
  Value dropped = s.compare(s.both(value, half), Relation::Ne, 0.0);
  return s.add(s.make<arith::ShRSIOp>(value, shift),
               s.convert(dropped, value.getType()));
}

static Value convert(PrimitiveBuilder &b, tosa::ArithmeticRightShiftOp op) {
  if (!op.getRound())
    return importAs(b, op, OpKind::ShiftRight);
  return mapBroadcasting(b, op->getOperands(), elementOf(op),
                         [](ScalarBuilder &s, ValueRange x) {
                           return shiftRounding(s, x[0], x[1]);
                         });
}

static Value convert(PrimitiveBuilder &b, tosa::MulOp op) {
  Type from = elementOf(op.getInput1()), to = elementOf(op);
  bool shifts = isa<IntegerType>(to) && !isZero(op.getShift());
  SmallVector<Value> operands = {op.getInput1(), op.getInput2()};
  if (shifts)
    operands.push_back(asScalar(b, op.getShift()));
  Type type = shifts ? b.getI64Type() : to;
  return mapBroadcasting(b, operands, to, [&](ScalarBuilder &s, ValueRange x) {
    Value first = s.convert(x[0], from, type);
    Value product = s.mul(first, s.convert(x[1], from, type));
    if (shifts)
      product = shiftRounding(s, product, s.convert(x[2], type));
    return s.convert(product, to);
  });
}

static Value convert(PrimitiveBuilder &b, tosa::NegateOp op) {
  Type type = elementOf(op);
  if (isa<FloatType>(type))
    return buildElementwise(b, OpKind::Neg, op.getInput1(), type, type);
  Value operands[] = {op.getInput1(), asScalar(b, op.getInput1Zp()),
                      asScalar(b, op.getOutputZp())};
  return mapBroadcasting(
      b, operands, type, [&](ScalarBuilder &s, ValueRange x) {
        auto wide = llvm::map_to_vector(x, [&](Value value) {
          return s.convert(value, type, s.getI64Type());
        });
        return saturate(s, s.sub(s.add(wide[1], wide[2]), wide[0]), type);
      });
}

static Value convert(PrimitiveBuilder &b, tosa::ClampOp op) {
  Type type = elementOf(op);
  auto bound = [&](ScalarBuilder &s, Attribute value) {
    if (auto integer = dyn_cast<IntegerAttr>(value))
      value = s.getIntegerAttr(getBodyType(type), integer.getValue());
    return s.constant(cast<TypedAttr>(value));
  };
  return b.map(op.getInput(), type, [&](ScalarBuilder &s, ValueRange x) {
    Value low = bound(s, op.getMinVal()), high = bound(s, op.getMaxVal());
    Value input = ignoresNan(op) ? s.select(s.isNan(x[0]), low, x[0]) : x[0];
    return computeElement(s, OpKind::Clamp, {input, low, high}, type, type);
  });
}

/// To an integer, a float rounds to nearest and saturates.
static Value convert(PrimitiveBuilder &b, tosa::CastOp op) {
  Type from = elementOf(op.getInput()), to = elementOf(op);
  if (!isa<FloatType>(from) || !isa<IntegerType>(to) || to.isInteger(1))
    return b.convertElements(op.getInput(), to);
  int width = static_cast<int>(to.getIntOrFloatBitWidth());
  bool isUnsigned = to.isUnsignedInteger();
  double low = isUnsigned ? 0 : -std::ldexp(1, width - 1);
  TypedAttr highest =
      b.identityOf(isUnsigned ? Combiner::minu : Combiner::mins, to);
  return b.map(op.getInput(), to, [&](ScalarBuilder &s, ValueRange x) {
    Value whole =
        s.make<math::RoundEvenOp>(s.convert(x[0], getComputeType(from)));
    Value raised = s.make<arith::MaxNumFOp>(whole, s.like(whole, low));
    Value tooHigh = s.compare(whole, Relation::Ge, low + std::ldexp(1, width));
    Value integer = s.convert(raised, to);
    return s.select(tooHigh, s.constant(highest), integer);
  });
}

static Value convert(PrimitiveBuilder &b, tosa::RescaleOp op) {
  auto withSign = [&](Value tensor, bool isUnsigned) -> Type {
    Type type = elementOf(tensor);
    return isUnsigned ? b.getIntegerType(type.getIntOrFloatBitWidth(), false)
                      : type;
  };
  Type from = withSign(op.getInput(), op.getInputUnsigned());
  Type to = withSign(op, op.getOutputUnsigned()), wide = b.getI64Type();
  auto perChannel = [&](Value tensor) {
    return op.getPerChannel() ? tensor : asScalar(b, tensor);
  };
  Value operands[] = {op.getInput(), asScalar(b, op.getInputZp()),
                      perChannel(op.getMultiplier()), perChannel(op.getShift()),
                      asScalar(b, op.getOutputZp())};
  return mapBroadcasting(
      b, operands, elementOf(op), [&](ScalarBuilder &s, ValueRange x) {
        Value value = s.convert(x[0], from, wide);
        value = s.sub(value, s.convert(x[1], from, wide));
        Value product = s.mul(value, s.convert(x[2], wide));
        Value shift = s.convert(x[3], wide);
        if (op.getRoundingMode() == tosa::RoundingMode::DOUBLE_ROUND) {
          Value up = s.constant(wide, 0x1p30), down = s.constant(wide, -0x1p30);
          Value nudged = s.add(
              product, s.select(s.compare(value, Relation::Ge, 0.0), up, down));
          product =
              s.select(s.compare(shift, Relation::Gt, 31.0), nudged, product);
        }
        Value scaled = shiftRounding(s, product, shift);
        return saturate(s, s.add(scaled, s.convert(x[4], to, wide)), to);
      });
}

/// An i8 is looked up. An i16 interpolates between entries 128 values apart.
static Value convert(PrimitiveBuilder &b, tosa::TableOp op) {
  Value input = op.getInput1();
  bool interpolates = elementOf(input).isSignlessInteger(16);
  Type i32 = b.getI32Type();
  if (interpolates
          ? elementOf(op) != i32 || !elementOf(op.getTable()).isInteger()
          : !elementOf(input).isSignlessInteger(8) ||
                elementOf(op) != elementOf(op.getTable()))
    return {};
  auto lookUp = [&](double offset) {
    Value index = b.map(input, i32, [&](ScalarBuilder &s, ValueRange x) {
      Value value = s.convert(x[0], i32);
      if (interpolates)
        value = s.make<arith::ShRSIOp>(value, s.like(value, 7));
      return s.add(value, s.like(value, offset));
    });
    return b.gather(op.getTable(), {{AffineExpr()}}, index);
  };
  if (!interpolates)
    return lookUp(128);
  return b.map({input, lookUp(256), lookUp(257)}, i32,
               [&](ScalarBuilder &s, ValueRange x) {
                 Value fraction = s.both(x[0], s.like(x[0], 127));
                 Value base = s.convert(x[1], i32);
                 Value slope = s.sub(s.convert(x[2], i32), base);
                 Value rise = s.mul(slope, s.convert(fraction, i32));
                 return s.add(s.mul(base, s.like(base, 128)), rise);
               });
}

static Value convert(PrimitiveBuilder &b, tosa::ArgMaxOp op) {
  Ranking ranking{.isUnsigned = isUnsignedElement(elementOf(op.getInput())),
                  .nan = ignoresNan(op) ? Ranking::Nan::Ignored
                                        : Ranking::Nan::Wins};
  Best best = reduceToBest(b, op.getInput(), {}, op.getAxis(), ranking);
  return b.map(
      best.position, elementOf(op), [&](ScalarBuilder &s, ValueRange x) {
        Value none = s.compare(x[0], Relation::Eq, s.constant(best.nowhere));
        return s.convert(s.select(none, s.like(x[0], 0), x[0]), elementOf(op));
      });
}

static Value convert(PrimitiveBuilder &b, tosa::MatMulOp op) {
  Type type = elementOf(op);
  Value lhs = subtractZeroPoint(b, op.getA(), op.getAZp(), type);
  return buildMatmul(b, lhs, subtractZeroPoint(b, op.getB(), op.getBZp(), type),
                     type);
}

//===- Data layout --------------------------------------------------------===//

/// Whether `readShape` can follow how a `!tosa.shape` is computed.
static bool isReadableShape(Value shape) {
  Operation *op = shape.getDefiningOp();
  if (auto dim = dyn_cast_if_present<tosa::DimOp>(op))
    return isa<RankedTensorType>(dim.getInput1().getType());
  return isa_and_present<tosa::ConstShapeOp, tosa::ConcatShapeOp,
                         tosa::AddShapeOp, tosa::SubShapeOp, tosa::MulShapeOp,
                         tosa::DivFloorShapeOp>(op) &&
         llvm::all_of(op->getOperands(), isReadableShape);
}

Shape from_tosa::readShape(PrimitiveBuilder &b, Value shape) {
  Operation *op = shape.getDefiningOp();
  Shape extents;
  if (auto constant = dyn_cast<tosa::ConstShapeOp>(op)) {
    for (const APInt &value : constant.getValues())
      extents.push_back(b.getIndexAttr(value.getSExtValue()));
  } else if (auto dim = dyn_cast<tosa::DimOp>(op)) {
    extents.push_back(b.extentOf(dim.getInput1(), dim.getAxis()));
  } else if (isa<tosa::ConcatShapeOp>(op)) {
    for (Value part : op->getOperands())
      extents.append(readShape(b, part));
  } else {
    extents = readShape(b, op->getOperand(0));
    Shape others = readShape(b, op->getOperand(1));
    for (auto [lhs, rhs] : llvm::zip(extents, others))
      lhs = isa<tosa::AddShapeOp>(op)   ? b.compute<arith::AddIOp>(lhs, rhs)
            : isa<tosa::SubShapeOp>(op) ? b.compute<arith::SubIOp>(lhs, rhs)
            : isa<tosa::MulShapeOp>(op) ? b.compute<arith::MulIOp>(lhs, rhs)
                                        : b.compute<arith::DivSIOp>(lhs, rhs);
  }
  return extents;
}

/// TOSA writes -1 for an extent that follows from the others.
static bool isImplied(OpFoldResult extent) {
  return getConstantIntValue(extent).value_or(0) < 0;
}

static Value convert(PrimitiveBuilder &b, tosa::ReshapeOp op) {
  Value input = op.getInput1();
  Shape shape = readShape(b, op.getShape());
  if (std::ssize(shape) != rankOf(op))
    return {};
  SmallVector<int64_t> implied;
  for (auto [axis, size] : llvm::enumerate(typeOf(op).getShape())) {
    if (ShapedType::isStatic(size))
      shape[axis] = b.getIndexAttr(size);
    else if (isImplied(shape[axis]))
      implied.push_back(axis);
  }
  if (implied.size() > 1)
    return {};
  if (!implied.empty()) {
    OpFoldResult all =
        b.countOf(b.shapeOf(input), otherAxes(rankOf(input), {}));
    OpFoldResult rest = b.compute<arith::MaxSIOp>(
        b.countOf(shape, otherAxes(shape.size(), implied)), b.getIndexAttr(1));
    shape[implied.front()] = b.compute<arith::DivSIOp>(all, rest);
  }
  return b.reshape(input, shape);
}

static Value convert(PrimitiveBuilder &b, tosa::SliceOp op) {
  Shape starts = readShape(b, op.getStart());
  Shape sizes = readShape(b, op.getSize());
  for (auto [axis, start, size] : llvm::enumerate(starts, sizes))
    if (isImplied(size))
      size = b.compute<arith::SubIOp>(b.extentOf(op.getInput1(), axis), start);
  return b.slice(op.getInput1(), starts, sizes,
                 Shape(sizes.size(), b.getIndexAttr(1)));
}

static Value convert(PrimitiveBuilder &b, tosa::PadOp op) {
  Shape low, high;
  for (auto [index, amount] : llvm::enumerate(readShape(b, op.getPadding())))
    (index % 2 == 0 ? low : high).push_back(amount);
  Value padding = b.spread(asScalar(b, op.getPadConst()), {},
                           b.paddedShape(op.getInput1(), low, high));
  return b.update(padding, op.getInput1(), low);
}

static Value convert(PrimitiveBuilder &b, tosa::TileOp op) {
  Shape multiples = readShape(b, op.getMultiples());
  if (llvm::any_of(multiples, isImplied))
    return {};
  Shape shape = b.shapeOf(op.getInput1());
  IndexMap map;
  for (auto [axis, extent, times] : llvm::enumerate(shape, multiples)) {
    AffineExpr position = b.getAffineDimExpr(axis);
    bool repeats = !isOneInteger(times) && !isZeroInteger(extent);
    map.results.push_back(repeats ? position % map(extent) : position);
    extent = b.compute<arith::MulIOp>(extent, times);
  }
  return b.view(op.getInput1(), map, shape);
}

/// `result[n, w, c] = values[n, indices[n, w], c]`.
static Value convert(PrimitiveBuilder &b, tosa::GatherOp op) {
  Value indices = b.spread(op.getIndices(), {0, 1}, b.shapeOf(op.getValues()));
  return b.gather(
      op.getValues(),
      {{b.getAffineDimExpr(0), AffineExpr(), b.getAffineDimExpr(2)}}, indices);
}

/// `result[n, indices[n, w], c] = input[n, w, c]`.
static Value convert(PrimitiveBuilder &b, tosa::ScatterOp op) {
  Value indices = b.spread(b.convertElements(op.getIndices(), b.getI64Type()),
                           {0, 1}, Shape(3, b.getIndexAttr(1)));
  return buildScatter(b, op.getValuesIn(),
                      checkScatterIndices(b, indices, op.getValuesIn(), 1),
                      op.getInput(), 1, std::nullopt);
}

static Value importOp(PrimitiveBuilder &b, Operation *op) {
  if (std::optional<OpKind> kind = findKind(op))
    return importAs(b, op, *kind);
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<tosa::ArgMaxOp, tosa::ArithmeticRightShiftOp, tosa::CastOp,
            tosa::ClampOp, tosa::GatherOp, tosa::MatMulOp, tosa::MulOp,
            tosa::NegateOp, tosa::PadOp, tosa::RescaleOp, tosa::ReshapeOp,
            tosa::ScatterOp, tosa::SliceOp, tosa::TableOp, tosa::TileOp>(
          [&](auto typed) { return convert(b, typed); })
      .Case([&](tosa::ConcatOp concat) {
        return b.make<ConcatOp>(ValueRange(concat.getInput1()),
                                static_cast<int64_t>(concat.getAxis()));
      })
      .Case([&](tosa::ConstOp constant) -> Value {
        if (!arith::ConstantOp::isBuildableWith(constant.getValues(),
                                                constant.getType()))
          return {};
        return b.constant(constant.getValues());
      })
      .Case([&](tosa::IdentityOp identity) { return identity.getInput1(); })
      .Case([&](tosa::ReverseOp reverse) {
        return buildFlip(b, reverse.getInput1(), reverse.getAxis());
      })
      .Case([&](tosa::TransposeOp transpose) {
        return b.transpose(transpose.getInput1(),
                           llvm::to_vector_of<int64_t>(transpose.getPerms()));
      })
      .Default([&](Operation *) { return importWindow(b, op); });
}

static Replacement importTosa(PrimitiveBuilder &b, Operation *op) {
  auto isUnknownShape = [](Value operand) {
    return isa<tosa::shapeType>(operand.getType()) && !isReadableShape(operand);
  };
  if (!isa_and_present<tosa::TosaDialect>(op->getDialect()) ||
      !hasPrimitiveTensors(op) ||
      llvm::any_of(op->getOperands(), isUnknownShape))
    return std::nullopt;
  Value value = importOp(b, op);
  return value ? replaceWith(value) : std::nullopt;
}

void populateFromTosaPatterns(RewritePatternSet &patterns) {
  addImportPattern(patterns, importTosa);
}

namespace {
struct FromTosaPass final : impl::FromTosaPassBase<FromTosaPass> {
  void runOnOperation() override {
    // This also spares a large program of other ops one run of the verifier.
    if (!getContext().getLoadedDialect<tosa::TosaDialect>())
      return markAllAnalysesPreserved();
    importAll(getOperation(), importTosa);
  }
};
} // namespace

} // namespace mlir::fuse
