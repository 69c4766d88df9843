// Verifiers of the ops that move tiles, and of those that threads share.

#include "Dialect/Kernel/TileOps.h"

#include "Dialect/Fuse/Bodies.h"
#include "Dialect/Kernel/MatrixInstructions.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

#define GET_OP_CLASSES
#include "Dialect/Kernel/TileOps.cpp.inc"

namespace mlir::fuse::kernel {

void KernelDialect::addTileOps() {
  addOperations<
#define GET_OP_LIST
#include "Dialect/Kernel/TileOps.cpp.inc"
      >();
}

static Schedule scheduleOf(Operation *op) {
  return op->getParentOfType<KernelOp>().getSchedule().value_or(Schedule());
}

//===- Layouts ------------------------------------------------------------===//

/// Checks an op that only moves elements, given whether its layouts are right.
static LogicalResult verifyMove(Operation *op, bool isRight, StringRef rule) {
  Type from = op->getOperand(0).getType(), to = op->getResult(0).getType();
  if (!isRight || getTileType(from, layoutOf(to)) != to ||
      getTileType(to, layoutOf(from)) != from)
    return op->emitOpError()
           << "expected " << rule << ", got " << from << " and " << to;
  return success();
}

LogicalResult BroadcastOp::verify() {
  return verifyMove(*this,
                    layoutOf(getSource()).broadcastsTo(layoutOf(getType())),
                    "the source's digits in the result");
}

LogicalResult ConvertLayoutOp::verify() {
  const Layout &from = layoutOf(getSource()), &to = layoutOf(getType());
  return verifyMove(*this,
                    to.getDigits(Digit::Splat).empty() &&
                        llvm::all_of(llvm::seq(maxTileAxes),
                                     [&](unsigned axis) {
                                       return from.getExtent(axis) ==
                                              to.getExtent(axis);
                                     }),
                    "one shape, and no splat in the result");
}

LogicalResult SliceOp::verify() {
  const Layout &from = layoutOf(getSource()), &to = layoutOf(getType());
  uint64_t axis = getAxis();
  bool isRight = false;
  if (axis < maxTileAxes) {
    uint64_t whole = from.getExtent(axis), part = to.getExtent(axis);
    ArrayRef<Digit> owners = from[axis].take_while(
        [](Digit digit) { return digit.kind == Digit::Thread; });
    uint64_t shares = Layout().with(axis, owners).getExtent(axis);
    Digits digits(to[axis]);
    digits.insert(digits.begin() + std::min(owners.size(), digits.size()),
                  Digit::reg(static_cast<int64_t>(whole / part)));
    isRight = to.with(axis, digits) == from &&
              getOffset() * shares % part == 0 && getOffset() < whole / shares;
  }
  return verifyMove(*this, isRight, "a whole part of the slowest registers");
}

LogicalResult ThreadOffsetOp::verify() {
  if (llvm::popcount(getLayout().getAxes()) > 1)
    return emitOpError("expected a layout of one axis");
  return success();
}

LogicalResult PositionsOp::verify() {
  const Layout &layout = layoutOf(getType());
  if (llvm::popcount(layout.getAxes()) > 1 || layout.getNumLanes() > 1 ||
      getTileType(getFirst().getType(), layout) != getType())
    return emitOpError() << "expected a tile of " << getFirst().getType()
                         << " with one axis and no lanes, got " << getType();
  return success();
}

LogicalResult InsideOp::verify() {
  const Layout &layout = layoutOf(getPositions());
  if (layout.getNumLanes() > 1 ||
      getTileType(getEnd().getType(), layout) != getPositions().getType() ||
      getTileType(IntegerType::get(getContext(), 1), layout) != getType())
    return emitOpError(
        "expected positions without lanes, and a mask in their layout");
  return success();
}

LogicalResult AnyOp::verify() {
  if (!getElementTypeOrSelf(getCondition()).isInteger(1) ||
      layoutOf(getCondition()).getNumLanes() > 1)
    return emitOpError("expected a mask without lanes");
  return success();
}

//===- Workgroup memory ---------------------------------------------------===//

std::pair<unsigned, unsigned> getOperandAxes(SharedType buffer) {
  using matmul::K, matmul::N;
  unsigned depth = buffer.getSlow() == K || buffer.getFast() == K ? K : N;
  return {buffer.getFast() == depth ? buffer.getSlow() : buffer.getFast(),
          depth};
}

LogicalResult DeallocOp::verify() {
  for (Value buffer : getBuffers())
    if (!buffer.getDefiningOp<AllocOp>() ||
        buffer.getParentBlock() != (*this)->getBlock())
      return emitOpError("expected buffers that its own block allocates");
  return success();
}

LogicalResult ReinterpretOp::verify() {
  SharedType from = getBuffer().getType();
  if (from.getStages() != 1 || getType().getStages() != 1 ||
      getType().getStageBytes() > from.getStageBytes())
    return emitOpError() << "expected " << getType() << " to fit " << from;
  return success();
}

static LogicalResult verifyAccess(Operation *op, SharedType buffer, Type tile,
                                  ValueRange at) {
  const Layout &layout = layoutOf(tile);
  std::array<unsigned, 2> axes = {buffer.getSlow(), buffer.getFast()};
  if (buffer.getStages() != 1 ||
      layout.getAxes() & ~(axisBit(axes[0]) | axisBit(axes[1])) ||
      (!isa<AsyncCopyOp>(op) &&
       getTileType(buffer.getElementType(), layout) != tile))
    return op->emitOpError() << "expected one stage with the elements and axes "
                                "of "
                             << tile << ", got " << buffer;
  if (at.empty() && (layout.getExtent(axes[0]) > buffer.getRows() ||
                     layout.getExtent(axes[1]) > buffer.getColumns()))
    return op->emitOpError() << "expected " << tile << " to fit " << buffer;
  if (!at.empty() && at.size() != axes.size())
    return op->emitOpError("expected a position along both axes, or none");
  for (auto [axis, position] : llvm::zip(axes, at)) {
    const Layout &own = layoutOf(position);
    if (!getElementTypeOrSelf(position).isInteger(scheduleOf(op).indexBits) ||
        (own.getAxes() && (buffer.getSwizzle() > 1 || own.getNumLanes() > 1 ||
                           !own.hasSameThreads(layout.only(axisBit(axis))))))
      return op->emitOpError() << "cannot be placed at " << position.getType()
                               << " along axis " << axis;
  }
  return success();
}

LogicalResult LoadSharedOp::verify() {
  SharedType buffer = getBuffer().getType();
  if (getMatrices()) {
    Schedule schedule = scheduleOf(*this);
    int64_t bytes = buffer.getElementBytes();
    auto [side, depth] = getOperandAxes(buffer);
    if (schedule.tiling.intrinsic != Tiling::MmaSync ||
        findTilingFault(schedule, bytes, depth) ||
        (buffer.getFast() != depth && bytes != 2) ||
        layoutOf(getType()) != getOperandLayout(schedule, bytes, side, depth) ||
        !llvm::all_of(getAt(), [](Value at) {
          return getConstantIntValue(at).has_value();
        }))
      return emitOpError(
          "expected an operand of mma_sync, at a constant place");
  }
  return verifyAccess(*this, buffer, getType(), getAt());
}

LogicalResult StoreSharedOp::verify() {
  return verifyAccess(*this, getBuffer().getType(), getValue().getType(),
                      getAt());
}

static LogicalResult verifyCopyBytes(Operation *op, int64_t bytes) {
  if (bytes != 4 && bytes != 8 && bytes != pieceBytes)
    return op->emitOpError()
           << "expected pieces of 4, 8 or 16 bytes, got " << bytes;
  return success();
}

LogicalResult AsyncCopyOp::verify() {
  SharedType buffer = getBuffer().getType();
  const Layout &layout = layoutOf(getAddresses());
  int64_t bytes = buffer.getElementBytes();
  for (WeightedDigit splat : layout.getDigits(Digit::Splat))
    bytes *= splat.axis == buffer.getFast() ? splat.size : 0;
  if (!isa<LLVM::LLVMPointerType>(getElementTypeOrSelf(getAddresses())) ||
      layout.getNumLanes() > 1)
    return emitOpError("expected a tile of pointers without lanes");
  if (getMask() && (!getElementTypeOrSelf(getMask()).isInteger(1) ||
                    !layoutOf(getMask()).broadcastsTo(layout)))
    return emitOpError() << "cannot take a mask of " << getMask().getType();
  return success(
      succeeded(verifyCopyBytes(*this, bytes)) &&
      succeeded(verifyAccess(*this, buffer, getAddresses().getType(), {})));
}

//===- One thread ---------------------------------------------------------===//

bool takesBulkCopies(SharedType type) {
  constexpr int64_t mostRows = 256;
  return type.getElementBytes() == 2 && type.getRun() * 2 == lineBytes &&
         type.getSwizzle() == lineBytes / pieceBytes &&
         type.getRows() <= mostRows;
}

LogicalResult TensorMapOp::verify() {
  if (!takesBulkCopies(getBuffer().getType()))
    return emitOpError("expected a buffer of 16-bit elements, in panels of at "
                       "most 256 swizzled lines");
  return success();
}

LogicalResult BulkCopyOp::verify() {
  auto map = getMap().getDefiningOp<TensorMapOp>();
  if (!map || map.getBuffer().getType().withStages(1) != getBuffer().getType())
    return emitOpError("expected a tensor map for one stage of such a buffer");
  return success();
}

LogicalResult CopyOp::verify() {
  return verifyCopyBytes(*this, static_cast<int64_t>(getBytes()));
}

SharedType AllReduceOp::getScratchType(TypeRange inputs, int64_t threads,
                                       int64_t stride,
                                       const Schedule &schedule) {
  int64_t waves =
      threads / std::clamp<int64_t>(schedule.wave / stride, 1, threads);
  int64_t senders =
      (waves > 1 ? waves : 0) + (schedule.cluster > 1 ? schedule.cluster : 0);
  if (!senders)
    return {};
  int64_t words = 0;
  for (Type type : inputs) {
    auto vector = dyn_cast<VectorType>(type);
    Type element = getElementTypeOrSelf(type);
    words +=
        (vector ? vector.getNumElements() : 1) *
        (element.isIndex() || element.getIntOrFloatBitWidth() > 32 ? 2 : 1);
  }
  return SharedType::getPlain(IntegerType::get(inputs[0].getContext(), 32),
                              words * senders, 0,
                              schedule.workgroupSize() / threads, 1);
}

LogicalResult AllReduceOp::verifyRegions() {
  auto threads = static_cast<int64_t>(getThreads()),
       stride = static_cast<int64_t>(getStride());
  Schedule schedule = scheduleOf(*this);
  SmallVector<Type> state = getBodyTypes(getResultTypes());
  if (getInputs().empty() || getInputs().getTypes() != getResultTypes() ||
      !llvm::all_of(state, std::mem_fn(&Type::isIntOrIndexOrFloat)))
    return emitOpError("expected numbers, and results of the inputs' types");
  if (threads < 1 || stride < 1 || stride > schedule.workgroupSize() / threads)
    return emitOpError("expected threads within the workgroup");
  if (getScratchType(getResultTypes(), threads, stride, schedule) !=
      (getScratch() ? getScratch().getType() : SharedType()))
    return emitOpError("expected scratch for its words, if it spans waves");
  SmallVector<Type> arguments = state;
  llvm::append_range(arguments, state);
  return verifyBody(*this, arguments, state);
}

LogicalResult MmaOp::verify() {
  Schedule schedule = scheduleOf(*this);
  Type element = getOperandType();
  bool isWgmma = getIntrinsic() == Intrinsic::Wgmma;
  unsigned depth = getChained() ? matmul::N : matmul::K;
  if (getIntrinsic() == Intrinsic::Fma ||
      schedule.tiling.intrinsic != static_cast<int64_t>(getIntrinsic()) ||
      !isElementType(element) ||
      !(isa<FloatType>(element) || element.isInteger(8)) ||
      findTilingFault(schedule, element.getIntOrFloatBitWidth() / 8, depth))
    return emitOpError("expected the matrix instruction of its schedule");
  MatrixInstruction instruction = MatrixInstruction::get(
      schedule, element.getIntOrFloatBitWidth() / 8, depth);
  auto holds = [](ValueRange values, const Layout &layout, Type type) {
    if (layout.getNumLanes() > 1)
      type = VectorType::get(layout.getNumLanes(), type);
    return llvm::equal(values.getTypes(),
                       SmallVector<Type>(layout.getNumRegisters(), type));
  };
  Builder builder(getContext());
  Type sum = element.isInteger() ? Type(builder.getI32Type())
             : element.isF64()   ? element
                                 : Type(builder.getF32Type());
  Type rhs = isWgmma ? builder.getI64Type() : element;
  if (!holds(getLhs(), instruction.operands[0], getChained() ? element : rhs) ||
      !holds(getRhs(), instruction.operands[1], rhs) ||
      !holds(getInits(), instruction.accumulator, sum) ||
      !holds(getResults(), instruction.accumulator, sum) ||
      (isWgmma && (!getKMajor() || getKMajor()->size() != 2)))
    return emitOpError("expected the fragments of its instruction");
  return success();
}

} // namespace mlir::fuse::kernel
