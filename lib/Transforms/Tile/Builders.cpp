// Short ways to build the arithmetic and control flow inside a kernel.

#include "Transforms/Tile/Builders.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse::kernel {

//===- Numbers and tiles --------------------------------------------------===//

Type getMemoryType(Type type) {
  if (!isFloat8(type))
    return type;
  Type byte = IntegerType::get(type.getContext(), 8);
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(byte) : byte;
}

Value emitLoad(ImplicitLocOpBuilder &b, Type type, Value address,
               unsigned alignment, bool isNontemporal) {
  Value value = LLVM::LoadOp::create(b, getMemoryType(type), address, alignment,
                                     /*isVolatile=*/false, isNontemporal);
  return isFloat8(type) ? arith::BitcastOp::create(b, type, value) : value;
}

void emitStore(ImplicitLocOpBuilder &b, Value value, Value address,
               unsigned alignment, bool isNontemporal) {
  if (isFloat8(value.getType()))
    value = arith::BitcastOp::create(b, getMemoryType(value.getType()), value);
  LLVM::StoreOp::create(b, value, address, alignment, /*isVolatile=*/false,
                        isNontemporal);
}

Value conform(ImplicitLocOpBuilder &b, Value value, const Layout &layout) {
  if (layoutOf(value) == layout)
    return value;
  Type type = getTileType(value.getType(), layout);
  if (layoutOf(value).broadcastsTo(layout))
    return BroadcastOp::create(b, type, value);
  return ConvertLayoutOp::create(b, type, value);
}

/// Applies `Op` to two values, in a layout with the axes of both.
template <typename Op, typename... Attributes>
static Value combine(ImplicitLocOpBuilder &b, Value x, Value y,
                     Attributes... attributes) {
  if (!isTile(x.getType()) && !isTile(y.getType()))
    return b.createOrFold<Op>(x, y, attributes...);
  Layout layout = layoutOf(x);
  for (int64_t axis : toAxisList(layoutOf(y).getAxes()))
    layout = layout.with(axis, layoutOf(y)[axis]);
  x = conform(b, x, layout);
  return Op::create(b, x, conform(b, y, layout), attributes...);
}

constexpr auto nsw = arith::IntegerOverflowFlags::nsw;

Number Number::constant(int64_t other) const {
  return {b,
          arith::ConstantIntOp::create(*b, getElementTypeOrSelf(value), other)};
}
Number Number::operator+(Number other) const {
  return {b, combine<arith::AddIOp>(*b, value, other.value, nsw)};
}
Number Number::operator-(Number other) const {
  return {b, combine<arith::SubIOp>(*b, value, other.value, nsw)};
}
Number Number::operator*(Number other) const {
  return {b, combine<arith::MulIOp>(*b, value, other.value, nsw)};
}
Number Number::operator/(Number other) const {
  return {b, combine<arith::DivUIOp>(*b, value, other.value)};
}
Number Number::operator%(Number other) const {
  return {b, combine<arith::RemUIOp>(*b, value, other.value)};
}
Number Number::operator^(Number other) const {
  return {b, combine<arith::XOrIOp>(*b, value, other.value)};
}
Number Number::operator&(Number other) const {
  return {b, combine<arith::AndIOp>(*b, value, other.value)};
}
Number Number::min(Number other) const {
  return {b, combine<arith::MinSIOp>(*b, value, other.value)};
}

Number Number::max(Number other) const {
  return {b, combine<arith::MaxSIOp>(*b, value, other.value)};
}

Value Number::isBelow(Number end, int64_t known) const {
  if (!isTile(value.getType()) && !known)
    return arith::CmpIOp::create(*b, arith::CmpIPredicate::slt, value,
                                 end.value);
  return InsideOp::create(*b, getTileType(b->getI1Type(), layoutOf(value)),
                          value, end.value, known);
}

Number Number::where(Value condition, Number other) const {
  if (!condition)
    return *this;
  const Layout &layout = layoutOf(condition);
  Value chosen = conform(*b, value, layout);
  return {b, arith::SelectOp::create(*b, condition, chosen,
                                     conform(*b, other.value, layout))};
}

Number createNumber(ImplicitLocOpBuilder &b, int64_t bits, int64_t value) {
  return {&b, arith::ConstantIntOp::create(b, b.getIntegerType(bits), value)};
}

Number createThreadId(ImplicitLocOpBuilder &b, const Schedule &schedule) {
  if (schedule.workgroupSize() == 1)
    return createNumber(b, schedule.indexBits, 0);
  Number id{&b, arith::IndexCastOp::create(
                    b, b.getIntegerType(schedule.indexBits),
                    gpu::ThreadIdOp::create(b, gpu::Dimension::x))};
  return schedule.tiling.producer ? id % schedule.workgroupSize() : id;
}

Type getWorkgroupPointerType(Builder &b, const Target &target) {
  // The same number on AMD and on NVIDIA.
  constexpr unsigned workgroupAddressSpace = 3;
  return b.getType<LLVM::LLVMPointerType>(target.isGpu() ? workgroupAddressSpace
                                                         : 0);
}

Value both(ImplicitLocOpBuilder &b, Value first, Value second) {
  if (!first || !second)
    return first ? first : second;
  return combine<arith::AndIOp>(b, first, second);
}

//===- Control flow -------------------------------------------------------===//

void emitIf(ImplicitLocOpBuilder &b, Value condition,
            function_ref<void()> body) {
  OpBuilder::InsertionGuard guard(b);
  if (condition)
    b.setInsertionPointToStart(
        scf::IfOp::create(b, condition, /*withElseRegion=*/false).thenBlock());
  body();
}

Values emitIf(ImplicitLocOpBuilder &b, Value condition, ValueRange otherwise,
              function_ref<Values()> body) {
  if (!condition)
    return body();
  if (otherwise.empty()) {
    emitIf(b, condition, [&] { body(); });
    return {};
  }
  auto branch = scf::IfOp::create(b, otherwise.getTypes(), condition,
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, body());
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, otherwise);
  return branch.getResults();
}

Values emitLoop(Number begin, Number end, int64_t step, ValueRange carried,
                function_ref<Values(Number, ValueRange)> body) {
  return emitLoop(begin, end, begin.constant(step), carried, body);
}

Values emitLoop(Number begin, Number end, Number step, ValueRange carried,
                function_ref<Values(Number, ValueRange)> body) {
  ImplicitLocOpBuilder &b = *begin.b;
  auto op = scf::ForOp::create(b, begin.value, end.value, step.value, carried,
                               [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(op.getBody());
  scf::YieldOp::create(
      b, body({&b, op.getInductionVar()}, op.getRegionIterArgs()));
  return op.getResults();
}

void emitLoop(Number begin, Number end, int64_t step,
              function_ref<void(Number)> body) {
  emitLoop(begin, end, step, {}, [&](Number position, ValueRange) {
    body(position);
    return Values();
  });
}

//===- Vectors ------------------------------------------------------------===//

Type withLanes(Type type, int64_t width) {
  type = getElementTypeOrSelf(type);
  return width == 1 ? type : VectorType::get(width, type);
}

int64_t lanesOf(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.getNumElements() : 1;
}

Value widen(ImplicitLocOpBuilder &b, Value value, int64_t width) {
  if (lanesOf(value) >= width)
    return value;
  return vector::BroadcastOp::create(b, withLanes(value.getType(), width),
                                     value);
}

Value laneOf(ImplicitLocOpBuilder &b, Value value, int64_t lane) {
  if (lanesOf(value) == 1)
    return value;
  return b.createOrFold<vector::ExtractOp>(value, lane);
}

Value fromLanes(ImplicitLocOpBuilder &b, int64_t width,
                function_ref<Value(int64_t)> make) {
  if (width == 1)
    return make(0);
  Values scalars = llvm::map_to_vector(llvm::seq(width), make);
  return vector::FromElementsOp::create(
      b, VectorType::get(width, scalars.front().getType()), scalars);
}

Values applyCombiner(ImplicitLocOpBuilder &b, Block &body,
                     ValueRange arguments) {
  IRMapping locals;
  locals.map(body.getArguments(), arguments);
  for (Operation &op : body.without_terminator()) {
    int64_t lanes = 1;
    for (Value operand : op.getOperands())
      lanes = std::max(lanes, lanesOf(locals.lookupOrDefault(operand)));
    Values operands = llvm::map_to_vector(op.getOperands(), [&](Value operand) {
      return widen(b, locals.lookupOrDefault(operand), lanes);
    });
    if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
      RequireOp::create(b, op.getLoc(), operands.front(), assertion.getMsg());
      continue;
    }
    Operation *copy = b.clone(op, locals);
    copy->setOperands(operands);
    for (Value result : copy->getResults())
      result.setType(withLanes(result.getType(), lanes));
  }
  return llvm::map_to_vector(body.getTerminator()->getOperands(),
                             [&](Value yielded) {
                               return widen(b, locals.lookupOrDefault(yielded),
                                            lanesOf(arguments.front()));
                             });
}

} // namespace mlir::fuse::kernel
