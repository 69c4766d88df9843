// Sends tiles through workgroup memory where other threads need them: the
// operands of a contraction, and a conversion that crosses threads.

#include "Analysis/Cost.h"
#include "Dialect/Kernel/MatrixInstructions.h"
#include "Transforms/KernelPasses.h"
#include "Transforms/Tile/Builders.h"
#include "Transforms/Tile/TileLayouts.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_STAGEPASS
#include "Transforms/KernelPasses.h.inc"

using matmul::K, matmul::M, matmul::N;

static Value beforeBroadcast(Value value) {
  auto broadcast = value.getDefiningOp<BroadcastOp>();
  return broadcast ? broadcast.getSource() : value;
}

/// If `operand` is only loaded, perhaps with zeros under a mask, and each
/// vector is one piece of `buffer`, copies it there without registers.
static bool tryAsyncCopy(Value operand, Value buffer) {
  Value mask;
  if (auto select = operand.getDefiningOp<arith::SelectOp>()) {
    Value other = beforeBroadcast(select.getFalseValue());
    if (!matchPattern(other, m_Zero()) &&
        !matchPattern(other, m_PosZeroFloat()))
      return false;
    mask = beforeBroadcast(select.getCondition());
    operand = select.getTrueValue();
  }
  auto load = operand.getDefiningOp<LoadOp>();
  auto type = cast<SharedType>(buffer.getType());
  std::optional<WeightedDigit> digit = layoutOf(operand).getLaneDigit();
  int64_t lanes = digit ? digit->size : 1,
          bytes = lanes * type.getElementBytes();
  Layout pieces = layoutOf(operand).replacing(Digit::Lane, Digit::Splat);
  if (!load || load.getMask() || load.getReversed() || bytes < 4 ||
      bytes > pieceBytes ||
      !layoutOf(operand).getDigits(Digit::Splat).empty() ||
      (digit && (digit->axis != type.getFast() || load.getWide() != lanes)) ||
      (mask && !layoutOf(mask).broadcastsTo(pieces)))
    return false;

  // The copy stands where the load does, unless its mask is made later.
  Operation *last = load;
  if (Operation *source = mask ? mask.getDefiningOp() : nullptr;
      source && source->getBlock() == load->getBlock() &&
      load->isBeforeInBlock(source))
    last = source;
  ImplicitLocOpBuilder b(load.getLoc(), last->getNextNode());
  Value addresses = AddressOp::create(
      b, getTileType(b.getType<LLVM::LLVMPointerType>(), pieces),
      load.getBuffer(), load.getMap(), load.getWith(), load.getAt(), nullptr);
  AsyncCopyOp::create(b, addresses, buffer, mask);
  return true;
}

/// Multiplies the operands in `buffers`, one instruction along K at a time.
static Value multiplyStaged(ImplicitLocOpBuilder &b, ArrayRef<Value> buffers,
                            Value sums, const Schedule &schedule) {
  auto intrinsic = static_cast<Intrinsic>(schedule.tiling.intrinsic);
  auto contract = [&](ArrayRef<Value> operands) {
    sums = ContractOp::create(b, sums.getType(), operands[M], operands[N], sums,
                              IntrinsicAttr::get(b.getContext(), intrinsic));
  };
  if (intrinsic == Intrinsic::Wgmma) {
    contract(buffers);
    return sums;
  }
  int64_t bytes = cast<SharedType>(buffers[M].getType()).getElementBytes();
  Number zero = createNumber(b, schedule.indexBits, 0);
  for (int64_t k = 0; k < schedule.tiling.tile[K];
       k += getWaveStep(schedule, bytes)[K]) {
    std::array<Value, 2> fragments;
    for (unsigned side : {M, N}) {
      auto type = cast<SharedType>(buffers[side].getType());
      std::array<Value, 2> at = {zero.value, zero.constant(k).value};
      if (type.getSlow() == K)
        std::swap(at[0], at[1]);
      fragments[side] = LoadSharedOp::create(
          b,
          getTileType(type.getElementType(),
                      getOperandLayout(schedule, bytes, side)),
          buffers[side], at, /*matrices=*/intrinsic == Intrinsic::MmaSync);
    }
    contract(fragments);
  }
  return sums;
}

static void eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

static LogicalResult stageOperands(ContractOp op, const Schedule &schedule,
                                   const Target &target) {
  Type element = getElementTypeOrSelf(op.getLhs());
  if (!schedule.tiling.enabled || findTilingFault(schedule, bytesOf(element)) ||
      !target.isGpu() ||
      layoutOf(op.getType()) !=
          getAccumulatorLayout(schedule, bytesOf(element)) ||
      llvm::any_of(std::array{M, N}, [&](unsigned side) {
        const Layout &layout = layoutOf(op.getOperand(side));
        return layout.getExtent(side) != schedule.tiling.tile[side] ||
               layout.getExtent(K) != schedule.tiling.tile[K] ||
               !layout.getDigits(Digit::Splat).empty();
      }))
    return op.emitOpError("expected the tiles of its schedule");
  bool isWgmma = schedule.tiling.intrinsic == Tiling::Wgmma;
  bool canCopy = isWgmma || schedule.tiling.intrinsic == Tiling::MmaSync;
  Operation *scope =
      isa<scf::ForOp>(op->getParentOp()) ? op->getParentOp() : op;

  ImplicitLocOpBuilder outside(op.getLoc(), scope), b(op.getLoc(), op);
  Block &block = *op->getBlock();
  std::array<Value, 2> buffers;
  for (unsigned side : {M, N}) {
    // `wgmma` takes the swizzle from addresses, and it repeats after 8 lines.
    buffers[side] =
        AllocOp::create(outside, getStagedType(schedule, element, side, target),
                        /*alignment=*/isWgmma ? 8 * lineBytes : pieceBytes);
    Value operand = op.getOperand(side);
    if (canCopy && scope != op && tryAsyncCopy(operand, buffers[side]))
      continue;
    // Registers that are adjacent in the buffer are stored as one vector.
    unsigned fast = cast<SharedType>(buffers[side].getType()).getFast();
    StoreSharedOp::create(
        b, conform(b, operand, layoutOf(operand).withLanesAlong(fast)),
        buffers[side], ValueRange());
  }
  AwaitCopiesOp await = AwaitCopiesOp::create(b, 0);
  gpu::BarrierOp::create(b);
  op.replaceAllUsesWith(multiplyStaged(b, buffers, op.getInit(), schedule));
  AwaitProductsOp::create(b, 0);
  gpu::BarrierOp::create(b);
  outside.setInsertionPointAfter(scope);
  DeallocOp::create(outside, buffers);
  op.erase();
  eraseDeadOps(block);

  // What comes after the last load can wait until its data is needed.
  b.setInsertionPoint(await);
  for (Operation *before = await->getPrevNode();
       before && !isa<LoadOp, AsyncCopyOp>(before);
       before = before->getPrevNode())
    b.setInsertionPoint(before);
  CommitCopiesOp::create(b);
  return success();
}

static LogicalResult stageConversion(ConvertLayoutOp op) {
  const Layout &layout = layoutOf(op.getType());
  Type element = getElementTypeOrSelf(op.getType());
  AxisList axes = toAxisList(layout.getAxes());
  if (axes.size() > 2 || !isElementType(element) ||
      element.getIntOrFloatBitWidth() < 8 ||
      !layoutOf(op.getSource()).getDigits(Digit::Splat).empty())
    return op.emitOpError("cannot cross threads: only whole bytes along one or "
                          "two axes can, and no splat");
  unsigned fast = axes.back(), slow = axes.size() > 1 ? axes.front() : !fast;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value buffer = AllocOp::create(
      b, SharedType::getPlain(element, layout.getExtent(slow), slow,
                              layout.getExtent(fast), fast));
  StoreSharedOp::create(b, op.getSource(), buffer, ValueRange());
  gpu::BarrierOp::create(b);
  op.replaceAllUsesWith(
      LoadSharedOp::create(b, op.getType(), buffer, ValueRange()).getResult());
  DeallocOp::create(b, buffer);
  op.erase();
  return success();
}

static LogicalResult stage(KernelOp kernel, const Target &target) {
  SmallVector<ContractOp> contractions;
  WalkResult walk = kernel.walk([&](Operation *op) -> WalkResult {
    if (auto contraction = dyn_cast<ContractOp>(op);
        contraction && !contraction.getIntrinsic())
      contractions.push_back(contraction);
    auto conversion = dyn_cast<ConvertLayoutOp>(op);
    if (!conversion || layoutOf(conversion.getSource())
                           .hasSameThreads(layoutOf(conversion.getType())))
      return success();
    return stageConversion(conversion);
  });
  return success(!walk.wasInterrupted() &&
                 llvm::all_of(contractions, [&](ContractOp contraction) {
                   return succeeded(stageOperands(
                       contraction, getTileSchedule(kernel), target));
                 }));
}

namespace {
struct StagePass final : impl::StagePassBase<StagePass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(forEachKernelAt(getOperation(), Level::Loops, stage)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
