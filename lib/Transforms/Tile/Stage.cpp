// Sends tiles through workgroup memory where other threads need them: the
// operands of a contraction, and a conversion that crosses threads.

#include "Analysis/Cost.h"
#include "Dialect/Kernel/MatrixInstructions.h"
#include "Transforms/Kernel/Contractions.h"
#include "Transforms/KernelPasses.h"
#include "Transforms/Tile/Fills.h"
#include "Transforms/Tile/TileLayouts.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_STAGEPASS
#include "Transforms/KernelPasses.h.inc"

using matmul::M;

/// The op of the kernel's own body that is or holds `op`.
static Operation *findOutermost(Operation *op) {
  return op->getParentOfType<KernelOp>().getBody()->findAncestorOpInBlock(*op);
}

/// If `operand` is only loaded, perhaps with zeros under masks, and each
/// vector is one piece of `buffer`, copies it there without registers.
static bool tryAsyncCopy(Value operand, Value buffer) {
  Values masks;
  LoadOp load = findPaddedLoad(operand, masks);
  auto type = cast<SharedType>(buffer.getType());
  std::optional<WeightedDigit> digit = layoutOf(operand).getLaneDigit();
  int64_t lanes = digit ? digit->size : 1,
          bytes = lanes * type.getElementBytes();
  Layout pieces = layoutOf(operand).replacing(Digit::Lane, Digit::Splat);
  if (!load || load.getReversed() || bytes < 4 || bytes > pieceBytes ||
      !layoutOf(operand).getDigits(Digit::Splat).empty() ||
      (digit && (digit->axis != type.getFast() || load.getWide() != lanes)) ||
      llvm::any_of(masks, [&](Value mask) {
        return !layoutOf(mask).broadcastsTo(pieces);
      }))
    return false;

  // The copy stands where the load does, unless a mask is made later.
  Operation *last = load;
  for (Value mask : masks)
    if (Operation *source = mask.getDefiningOp();
        source && source->getBlock() == load->getBlock() &&
        last->isBeforeInBlock(source))
      last = source;
  ImplicitLocOpBuilder b(load.getLoc(), last->getNextNode());
  Value mask;
  for (Value each : masks)
    mask = both(b, mask, each);
  Value addresses = AddressOp::create(
      b, getTileType(b.getType<LLVM::LLVMPointerType>(), pieces),
      load.getBuffer(), load.getMap(), load.getWith(), load.getAt(), nullptr);
  Operation *place =
      findOutermost(AsyncCopyOp::create(b, addresses, buffer, mask));
  if (place->isBeforeInBlock(buffer.getDefiningOp()))
    buffer.getDefiningOp()->moveBefore(place);
  return true;
}

namespace {

/// Stages the operands of contractions that stand side by side.
class Stager {
public:
  Stager(ArrayRef<ContractOp> run, const Schedule &schedule,
         const Target &target)
      : run(run), schedule(schedule), target(target),
        intrinsic(static_cast<Intrinsic>(schedule.tiling.intrinsic)),
        depth(ContractOp(run.front()).getDepth()),
        bytes(bytesOf(run.front()->getOperand(0).getType())),
        b(run.front()->getLoc(), run.front()) {}

  LogicalResult check();
  void stage();

private:
  Value allocate(Value operand, unsigned side);
  void store(ImplicitLocOpBuilder &builder, Value operand, Value buffer);
  Value stageLoaded(Value operand, unsigned side);
  Value stageTerms(Value terms);
  Value getFragment(Value staged, unsigned side, int64_t k);
  Values multiply();

  ArrayRef<ContractOp> run;
  const Schedule &schedule;
  const Target &target;
  Intrinsic intrinsic;
  unsigned depth;
  int64_t bytes;
  ImplicitLocOpBuilder b;
  /// Each operand's buffer, or its registers as the instructions want them.
  DenseMap<Value, Value> staged;
  Values buffers;
  /// The buffers of loaded operands, by the op in front of which they are
  /// filled: the first contraction, or the loop that shares them.
  llvm::MapVector<Operation *, Values> fills;
};

} // namespace

LogicalResult Stager::check() {
  for (ContractOp op : run)
    if (!schedule.tiling.enabled || !target.isGpu() ||
        findTilingFault(schedule, bytes, depth) ||
        layoutOf(op.getType()) !=
            getAccumulatorLayout(schedule, bytes, depth) ||
        llvm::any_of(std::array{0U, 1U}, [&](unsigned number) {
          const Layout &layout = layoutOf(op.getOperand(number));
          unsigned side = op.getSide(number);
          return layout.getExtent(side) != schedule.tiling.tile[side] ||
                 layout.getExtent(depth) != schedule.tiling.tile[depth] ||
                 !layout.getDigits(Digit::Splat).empty();
        }))
      return op.emitOpError("expected the tiles of its schedule");
  return success();
}

Value Stager::allocate(Value operand, unsigned side) {
  ImplicitLocOpBuilder outside(b.getLoc(), findOutermost(run.front()));
  // `wgmma` takes the swizzle from addresses, and it repeats after 8 lines.
  return buffers.emplace_back(AllocOp::create(
      outside,
      getStagedType(schedule, getElementTypeOrSelf(operand), side, depth,
                    target),
      /*alignment=*/intrinsic == Intrinsic::Wgmma ? 8 * lineBytes
                                                  : pieceBytes));
}

/// Registers that are adjacent in the buffer are stored as one vector.
void Stager::store(ImplicitLocOpBuilder &builder, Value operand, Value buffer) {
  unsigned fast = cast<SharedType>(buffer.getType()).getFast();
  StoreSharedOp::create(
      builder,
      conform(builder, operand, layoutOf(operand).withLanesAlong(fast)), buffer,
      ValueRange());
}

Value Stager::stageLoaded(Value operand, unsigned side) {
  if (side == M && holdsLhs(schedule))
    if (Layout layout = getWholeLhsLayout(schedule, bytes, depth);
        layout.hasSameThreads(layoutOf(operand)))
      return conform(b, operand, layout);
  Value buffer = allocate(operand, side);
  Operation *user =
      operand.getParentBlock()->findAncestorOpInBlock(*run.front());
  fills[user].push_back(buffer);
  Type element = getElementTypeOrSelf(operand);
  bool canCopy =
      intrinsic == Intrinsic::Wgmma || intrinsic == Intrinsic::MmaSync ||
      (takesDirectLoads(schedule, element, side) &&
       layoutOf(operand) == getLoadLayout(schedule, element, side, target));
  if (ImplicitLocOpBuilder before(b.getLoc(), user);
      !canCopy || !tryAsyncCopy(operand, buffer))
    store(before, operand, buffer);
  return buffer;
}

/// The `lhs` of a chained contraction. A wave needs only its own rows of it,
/// and most instructions need each element in the thread that has it.
Value Stager::stageTerms(Value terms) {
  Layout layout = getWholeLhsLayout(schedule, bytes, depth);
  if (layout.hasSameThreads(layoutOf(terms)))
    return conform(b, terms, layout);
  Value buffer = allocate(terms, M);
  WaveBarrierOp::create(b);
  store(b, terms, buffer);
  WaveBarrierOp::create(b);
  return buffer;
}

/// What the instruction at `k` takes of an operand.
Value Stager::getFragment(Value operand, unsigned side, int64_t k) {
  if (intrinsic == Intrinsic::Wgmma)
    return operand;
  Layout layout = getOperandLayout(schedule, bytes, side, depth);
  auto type = dyn_cast<SharedType>(operand.getType());
  if (!type)
    return layout == layoutOf(operand)
               ? operand
               : SliceOp::create(b, getTileType(operand.getType(), layout),
                                 operand, depth, k);
  Number zero = createNumber(b, schedule.indexBits, 0);
  std::array<Value, 2> at = {zero.value, zero.constant(k).value};
  if (type.getSlow() == depth)
    std::swap(at[0], at[1]);
  return LoadSharedOp::create(b, getTileType(type.getElementType(), layout),
                              operand, at,
                              /*matrices=*/intrinsic == Intrinsic::MmaSync);
}

/// One instruction along the sum at a time. `wgmma` takes the whole tile.
Values Stager::multiply() {
  Values sums = llvm::map_to_vector(
      run, [](ContractOp op) -> Value { return op.getInit(); });
  int64_t end = schedule.tiling.tile[depth];
  int64_t step = intrinsic == Intrinsic::Wgmma
                     ? end
                     : getWaveStep(schedule, bytes, depth)[depth];
  for (int64_t k = 0; k < end; k += step) {
    DenseMap<Value, Value> fragments;
    for (auto [each, own] : llvm::zip(run, sums)) {
      ContractOp op = each;
      for (unsigned number : {0, 1})
        if (Value operand = op.getOperand(number); !fragments.contains(operand))
          fragments[operand] =
              getFragment(staged.at(operand), op.getSide(number), k);
      own = ContractOp::create(b, own.getType(), fragments.at(op.getLhs()),
                               fragments.at(op.getRhs()), own,
                               IntrinsicAttr::get(b.getContext(), intrinsic),
                               op.getChained());
    }
  }
  if (intrinsic == Intrinsic::Wgmma)
    return AwaitProductsOp::create(b, 0, sums).getResults();
  AwaitProductsOp::create(b, 0);
  return sums;
}

void Stager::stage() {
  for (ContractOp op : run)
    for (unsigned number : {0, 1})
      if (Value operand = op.getOperand(number); !staged.contains(operand))
        staged[operand] = op.getChained() && !number
                              ? stageTerms(operand)
                              : stageLoaded(operand, op.getSide(number));
  for (auto &[user, own] : fills) {
    ImplicitLocOpBuilder before(b.getLoc(), user);
    AcquireOp::create(before, own);
  }
  Values sums = multiply();
  ImplicitLocOpBuilder after = b;
  after.setInsertionPointAfter(findOutermost(run.front()));
  DeallocOp::create(after, buffers);
  for (auto &[user, own] : fills) {
    after.setInsertionPointAfter(user);
    ReleaseOp::create(after, own);
  }
  for (auto [op, own] : llvm::zip(run, sums)) {
    op->getResult(0).replaceAllUsesWith(own);
    op->erase();
  }
}

/// An operand that several sweeps share is staged for each.
static LogicalResult stageContractions(KernelOp kernel, const Target &target) {
  SmallVector<SmallVector<ContractOp>> runs;
  kernel.walk([&](ContractOp op) {
    if (op.getIntrinsic())
      return;
    if (runs.empty() || runs.back().back()->getNextNode() != op ||
        runs.back().back().getChained() != op.getChained() ||
        llvm::is_contained(runs.back(),
                           op.getInit().getDefiningOp<ContractOp>()))
      runs.emplace_back();
    runs.back().push_back(op);
  });
  Schedule schedule = getTileSchedule(kernel);
  for (ArrayRef<ContractOp> run : runs) {
    Stager stager(run, schedule, target);
    if (failed(stager.check()))
      return failure();
    stager.stage();
  }
  if (!runs.empty())
    eraseDeadOps(kernel);
  return success();
}

/// The digits that tell the waves apart.
static SmallVector<WeightedDigit, 4> getWaveDigits(const Layout &layout,
                                                   const Schedule &schedule) {
  SmallVector<WeightedDigit, 4> digits = layout.getDigits(Digit::Thread);
  llvm::erase_if(digits,
                 [&](Digit digit) { return digit.stride < schedule.wave; });
  return digits;
}

/// Whether each wave has elements of its own, and keeps them.
static bool staysInWaves(ConvertLayoutOp op, const Schedule &schedule) {
  const Layout &from = layoutOf(op.getSource()), &to = layoutOf(op.getType());
  int64_t waves = 1;
  for (Digit digit : getWaveDigits(from, schedule))
    waves *= digit.size;
  return llvm::popcount(to.getAxes()) == 2 &&
         getWaveDigits(from, schedule) == getWaveDigits(to, schedule) &&
         waves * schedule.wave == schedule.workgroupSize();
}

/// The conversions have one shape, and share one buffer. Its rows have the same
/// pitch for all types, so that no wave touches the bytes of another.
static void stageInWaves(ArrayRef<ConvertLayoutOp> ops,
                         const Schedule &schedule) {
  const Layout &layout = layoutOf(ops.front()->getResult(0));
  AxisList axes = toAxisList(layout.getAxes());
  unsigned slow = axes.front(), fast = axes.back();
  int64_t run = layout.getExtent(fast), widest = 1;
  for (WeightedDigit digit : getWaveDigits(layout, schedule))
    run = digit.axis == fast ? std::min(run, digit.weight) : run;
  for (ConvertLayoutOp op : ops)
    widest = std::max(widest, bytesOf(op.getType()));
  // The padding puts the rows of one store into different banks.
  auto pitch = static_cast<int64_t>(llvm::alignTo(run * widest, pieceBytes)) +
               (widest > 2 ? 2 : 1) * pieceBytes;
  auto typeOf = [&](Type element) {
    return SharedType::get(element.getContext(), element,
                           layout.getExtent(slow), slow, layout.getExtent(fast),
                           fast, run,
                           /*swizzle=*/1, pitch - run * bytesOf(element),
                           /*stages=*/1);
  };
  ImplicitLocOpBuilder b(ops.front()->getLoc(), findOutermost(ops.front()));
  Value scratch = AllocOp::create(b, typeOf(b.getI8Type()));
  for (ConvertLayoutOp op : ops) {
    b.setInsertionPoint(op);
    Value buffer = ReinterpretOp::create(
        b, typeOf(getElementTypeOrSelf(op.getType())), scratch);
    StoreSharedOp::create(b, op.getSource(), buffer, ValueRange());
    WaveBarrierOp::create(b);
    op.replaceAllUsesWith(
        LoadSharedOp::create(b, op.getType(), buffer, ValueRange())
            .getResult());
    WaveBarrierOp::create(b);
    op.erase();
  }
}

static LogicalResult stageConversion(ConvertLayoutOp op) {
  const Layout &layout = layoutOf(op.getType());
  Type element = getElementTypeOrSelf(op.getType());
  AxisList axes = toAxisList(layout.getAxes());
  if (axes.size() > 2 || !isElementType(element) ||
      !layoutOf(op.getSource()).getDigits(Digit::Splat).empty())
    return op.emitOpError("cannot cross threads: only numbers along one or two "
                          "axes can, and no splat");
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
  if (failed(stageContractions(kernel, target)))
    return failure();
  Schedule schedule = *kernel.getSchedule();
  SmallVector<ConvertLayoutOp> inWaves;
  auto isLikeOthers = [&](ConvertLayoutOp op) {
    if (inWaves.empty())
      return true;
    auto first = cast<ShapedType>(inWaves.front().getType());
    return first.getShape() == cast<ShapedType>(op.getType()).getShape() &&
           getWaveDigits(layoutOf(first), schedule) ==
               getWaveDigits(layoutOf(op.getType()), schedule);
  };
  WalkResult walk = kernel.walk([&](ConvertLayoutOp op) -> WalkResult {
    if (layoutOf(op.getSource()).hasSameThreads(layoutOf(op.getType())))
      return success();
    if (!schedule.tiling.enabled || !staysInWaves(op, schedule) ||
        !isLikeOthers(op))
      return stageConversion(op);
    inWaves.push_back(op);
    return success();
  });
  if (!inWaves.empty())
    stageInWaves(inWaves, schedule);
  return failure(walk.wasInterrupted());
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
