// Makes a tile of every value of a loop-free kernel. This is the vectorizer: it
// decides which values need lanes, and which accesses are contiguous. It sees
// one point's work, and no loop, bound or stride.

#include "Dialect/Kernel/MatrixInstructions.h"
#include "Transforms/Kernel/Accesses.h"
#include "Transforms/Kernel/Lanes.h"
#include "Transforms/Kernel/Sweeps.h"
#include "Transforms/KernelPasses.h"
#include "Transforms/Tile/TileLayouts.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_ASSIGNLAYOUTSPASS
#include "Transforms/KernelPasses.h.inc"

namespace {

/// Gives some ops the digits of `tile` along the axes of their scopes.
class LayoutAssigner {
public:
  LayoutAssigner(IndexedKernel &kernel, const Target &target,
                 const Variation &scopes, const Layout &tile)
      : kernel(kernel), target(target), scopes(scopes), tile(tile),
        width(tile.getNumLanes()) {
    if (std::optional<WeightedDigit> digit = tile.getLaneDigit())
      lanes.emplace(kernel.axis(digit->axis), width, kernel.getRowStart());
  }

  void assign(Operation *op);
  /// Makes `load` read its square along the rows, and then transposes that.
  void assignSideways(LoadOp load, LanePattern pattern);
  /// Makes a load or a store work in this layout, while the ops around it have
  /// the layout of `other`.
  void assignBeside(Operation *access, LayoutAssigner &other);
  void broadcast(MutableArrayRef<OpOperand> operands, const Layout &layout);

private:
  bool needsLanes(const IndexedOp &indexed);
  /// On the CPU any address will do.
  int64_t alignmentOf(LanePattern pattern) const {
    return target.isGpu() ? pattern.alignment : width;
  }

  IndexedKernel &kernel;
  const Target &target;
  const Variation &scopes;
  Layout tile;
  int64_t width;
  std::optional<Lanes> lanes;
  DenseMap<std::pair<Value, Type>, Value> broadcasts;
};

bool hasLanes(Value value) { return layoutOf(value).getNumLanes() > 1; }

void LayoutAssigner::broadcast(MutableArrayRef<OpOperand> operands,
                               const Layout &layout) {
  for (OpOperand &operand : operands) {
    Type type = getTileType(operand.get().getType(), layout);
    if (type == operand.get().getType())
      continue;
    OpBuilder builder(operand.getOwner());
    Value &wide = broadcasts[{operand.get(), type}];
    if (!wide)
      wide = BroadcastOp::create(builder, kernel.getLoc(), type, operand.get());
    operand.set(wide);
  }
}

/// Also marks an access whose lanes are adjacent in memory.
bool LayoutAssigner::needsLanes(const IndexedOp &indexed) {
  Operation *op = indexed.op;
  auto load = dyn_cast<LoadOp>(op);
  // Only the CPU can load a vector under a mask for each lane.
  bool isMaskedByLane = load && load.getMask() && hasLanes(load.getMask());
  if (llvm::any_of(indexed.with, hasLanes) ||
      (isMaskedByLane && target.isGpu()))
    return true;
  if (isa<WithinOp>(op))
    return !llvm::all_of(kernel.indicesOf(op), [&](Index condition) {
      return lanes->agreeOn(condition);
    });
  LanePattern pattern = lanes->classify(
      indexed.buffer ? kernel.offsetOf(op) : kernel.indicesOf(op).front());
  if (load && pattern.isContiguous()) {
    load.setWide(alignmentOf(pattern));
    load.setReversed(pattern.kind == LanePattern::Descending);
  }
  if (isa<StoreOp>(op) && pattern.kind == LanePattern::Ascending)
    cast<StoreOp>(op).setWide(alignmentOf(pattern));
  return isMaskedByLane || pattern.kind != LanePattern::Uniform;
}

void LayoutAssigner::assign(Operation *op) {
  Layout layout = tile.only(scopes.lookup(op));
  std::optional<IndexedOp> indexed = IndexedOp::get(op);
  bool differsByLane = indexed
                           ? layout.getNumLanes() > 1 && needsLanes(*indexed)
                           : llvm::any_of(op->getOperands(), hasLanes);
  if (!differsByLane && !isa<ReduceOp, ScanOp, SortOp, StoreOp, WeightOp>(op))
    layout = layout.replacing(Digit::Lane, Digit::Splat);

  if (auto reduce = dyn_cast<ReduceOp>(op)) {
    broadcast(reduce.getInputsMutable(), tile);
    broadcast(reduce.getInitsMutable(), layout);
  } else if (auto scan = dyn_cast<ScanOp>(op)) {
    broadcast(scan.getInputsMutable(), tile);
    broadcast(scan.getInitsMutable(), tile.only(rowsBit));
  } else if (auto store = dyn_cast<StoreOp>(op)) {
    broadcast(store.getValueMutable(), layout);
  } else if (!indexed) {
    broadcast(op->getOpOperands(), layout);
  }
  for (Value result : op->getResults())
    result.setType(getTileType(result.getType(), layout));
}

void LayoutAssigner::assignSideways(LoadOp load, LanePattern pattern) {
  load.setWide(alignmentOf(pattern));
  Value square = load.getResult();
  square.setType(getTileType(square.getType(), tile.withLanesAlong(Rows)));
  OpBuilder builder(load->getNextNode());
  auto turned = ConvertLayoutOp::create(
      builder, load.getLoc(), getTileType(square.getType(), tile), square);
  square.replaceAllUsesExcept(turned, turned);
}

void LayoutAssigner::assignBeside(Operation *access, LayoutAssigner &other) {
  auto convert = [&](Value value, Operation *before, const Layout &layout) {
    OpBuilder builder(before);
    return ConvertLayoutOp::create(builder, access->getLoc(),
                                   getTileType(value.getType(), layout), value);
  };
  if (auto store = dyn_cast<StoreOp>(access)) {
    other.broadcast(store.getValueMutable(), other.tile);
    store.getValueMutable().assign(convert(store.getValue(), store, tile));
    return assign(store);
  }
  assign(access);
  Value loaded = access->getResult(0);
  ConvertLayoutOp moved = convert(loaded, access->getNextNode(), other.tile);
  loaded.replaceAllUsesExcept(moved, moved);
}

} // namespace

/// The loads that are scattered along the row but contiguous across the rows. A
/// thread that has as many rows as lanes can load its square sideways.
static DenseMap<Operation *, LanePattern>
findSidewaysLoads(const IndexedKernel &kernel, const Schedule &s) {
  DenseMap<Operation *, LanePattern> found;
  if (s.lanes(Inner) == 1 || s.unroll[Rows] != s.width ||
      kernel.getExtents()[Rows].getKnownDivisor() % s.width != 0)
    return found;
  Lanes along(kernel.axis(Inner), s.width), across(kernel.axis(Rows), s.width);
  for (LoadOp load : kernel.getBody().getOps<LoadOp>()) {
    if (load.getMask() || !load.getWith().empty() ||
        along.classify(kernel.offsetOf(load)).kind != LanePattern::Scattered)
      continue;
    if (LanePattern pattern = across.classify(kernel.offsetOf(load));
        pattern.kind == LanePattern::Ascending)
      found[load] = pattern;
  }
  return found;
}

static void assignToRows(IndexedKernel &kernel, const Target &target) {
  Schedule schedule = getTileSchedule(kernel.getOp());
  DenseMap<Operation *, LanePattern> sideways =
      findSidewaysLoads(kernel, schedule);
  Sweeps sweeps(kernel);
  LayoutAssigner assigner(kernel, target, sweeps.getScopes(),
                          getRowsLayout(schedule, !sideways.empty()));
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(kernel.getBody())))
    if (sideways.contains(op))
      assigner.assignSideways(cast<LoadOp>(op), sideways.at(op));
    else
      assigner.assign(op);
}

/// Each operand has a layout of its own, so it gets its own copy of the ops
/// that it shares with others.
static void separateOperands(IndexedKernel &kernel) {
  Slices slices(kernel);
  OpBuilder builder = OpBuilder::atBlockBegin(&kernel.getBody());
  DenseMap<const OperandSlice *, Value> copied;
  for (const OperandSlice &operand : slices.operands) {
    IRMapping copies;
    for (Operation *op : operand.ops)
      builder.clone(*op, copies);
    copied[&operand] = copies.lookupOrDefault(operand.value);
  }
  for (ContractOp contraction : kernel.getBody().getOps<ContractOp>())
    for (unsigned number : {0, 1})
      if (const OperandSlice *operand = slices.find(contraction, number))
        contraction.setOperand(number, copied.at(operand));
  for (const OperandSlice &operand : slices.operands)
    for (Operation *sink : operand.sinks)
      sink->erase();
  kernel.eraseDeadOps();
}

/// A matrix instruction gives a thread only a few neighbours. An access whose
/// rows are contiguous is better off in a layout that follows them.
static bool isWorthConverting(const IndexedKernel &kernel, Operation *op,
                              unsigned axis) {
  auto load = dyn_cast<LoadOp>(op);
  if (!isa<LoadOp, StoreOp>(op) || (load && load.getMask()))
    return false;
  IndexedOp access = *IndexedOp::get(op);
  Type element = getElementTypeOrSelf(access.getElements());
  return access.with.empty() && !element.isInteger(1) &&
         strideOf(kernel, kernel.offsetOf(op), axis) == 1;
}

static void assignToContractions(IndexedKernel &kernel, const Target &target) {
  using namespace matmul;
  separateOperands(kernel);
  Schedule schedule = getTileSchedule(kernel.getOp());
  Slices slices(kernel);
  SmallVector<Operation *> sumOps = slices.getSumOps();
  auto createAssigner = [&](const Layout &tile) {
    return LayoutAssigner(kernel, target, slices.scopes, tile);
  };
  std::array<Layout, 2> sums;
  for (bool isChained : {false, true})
    if (!isChained || !slices.chained.empty())
      sums[isChained] =
          getSumsLayout(kernel, slices, schedule, isChained ? N : K, target);

  for (const OperandSlice &operand : slices.operands) {
    SmallVector<OpOperand *> uses;
    for (ContractOp contraction : kernel.getBody().getOps<ContractOp>())
      for (unsigned number : {0, 1})
        if (slices.find(contraction, number) == &operand)
          uses.push_back(&contraction->getOpOperand(number));
    Layout tile = getLoadLayout(schedule, getElementTypeOrSelf(operand.value),
                                operand.side, target);
    LayoutAssigner assigner = createAssigner(tile);
    for (Operation *op : operand.ops)
      assigner.assign(op);
    for (OpOperand *use : uses)
      assigner.broadcast(*use, tile);
  }

  for (ContractOp contraction : kernel.getBody().getOps<ContractOp>())
    contraction.getResult().setType(
        getTileType(contraction.getType(), sums[contraction.getChained()]));
  unsigned last = slices.getLastAxis();
  std::array assigners = {createAssigner(sums[0]), createAssigner(sums[1])};
  std::optional<LayoutAssigner> accesses;
  if (schedule.tiling.intrinsic != Tiling::Fma && !slices.epilogue.ops.empty())
    accesses.emplace(createAssigner(getAccessLayout(schedule, last)));
  for (Operation *op : sumOps) {
    AxisSet scope = slices.scopes.lookup(op);
    LayoutAssigner &assigner = assigners[(scope & lBit) != 0];
    if (isa<ContractOp>(op))
      assigners[0].broadcast(op->getOpOperand(0), sums[0]);
    else if (accesses && scope == (mBit | axisBit(last)) &&
             isWorthConverting(kernel, op, last))
      accesses->assignBeside(op, assigner);
    else
      assigner.assign(op);
  }
}

static LogicalResult assignLayouts(IndexedKernel &kernel, const Target &target,
                                   bool vectorize) {
  if (!kernel->getSchedule() || needsSplitting(kernel.getOp()))
    return kernel->emitOpError("needs --fuse-schedule first");
  const Schedule &schedule = kernel.getSchedule();
  if (schedule.wave != target.waveSize ||
      schedule.workgroupSize() > target.maxThreads)
    return kernel->emitOpError("has a schedule for other waves than those of ")
           << target.name;
  auto contractions = kernel.getBody().getOps<ContractOp>();
  auto bytesIn = [](ContractOp op) {
    return op.getLhs().getType().getIntOrFloatBitWidth() / 8;
  };
  if (!llvm::all_equal(llvm::map_range(contractions, bytesIn)))
    return kernel->emitOpError("has operands of different widths");
  for (ContractOp op : contractions)
    if (const char *fault =
            findTilingFault(schedule, bytesIn(op), op.getDepth()))
      return kernel->emitOpError("has a schedule that ") << fault;
  kernel->setVectorized(vectorize);
  (contractions.empty() ? assignToRows : assignToContractions)(kernel, target);
  kernel->setLevel(Level::Tiles);
  return success();
}

namespace {
struct AssignLayoutsPass final
    : impl::AssignLayoutsPassBase<AssignLayoutsPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(forEachKernel(
            getOperation(),
            [](KernelOp kernel) { return kernel.getLevel() == Level::Points; },
            [&](IndexedKernel &kernel, const Target &target) {
              return assignLayouts(kernel, target, vectorize);
            })))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
