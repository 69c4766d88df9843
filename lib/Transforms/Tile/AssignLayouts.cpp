// Makes a tile of every value of a loop-free kernel. This is the vectorizer: it
// decides which values need lanes, and which accesses are contiguous. It sees
// one point's work, and no loop, bound or stride.

#include "Dialect/Kernel/MatrixInstructions.h"
#include "Transforms/Kernel/Contractions.h"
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
  if (llvm::any_of(indexed.with, hasLanes) ||
      (load && load.getMask() && hasLanes(load.getMask())))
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
  return pattern.kind != LanePattern::Uniform;
}

void LayoutAssigner::assign(Operation *op) {
  Layout layout = tile.only(scopes.lookup(op));
  std::optional<IndexedOp> indexed = IndexedOp::get(op);
  bool differsByLane = indexed
                           ? layout.getNumLanes() > 1 && needsLanes(*indexed)
                           : llvm::any_of(op->getOperands(), hasLanes);
  if (!differsByLane && !isa<ReduceOp, StoreOp>(op))
    layout = layout.replacing(Digit::Lane, Digit::Splat);

  if (auto reduce = dyn_cast<ReduceOp>(op)) {
    broadcast(reduce.getInputsMutable(), tile);
    broadcast(reduce.getInitsMutable(), layout);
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

/// The two operands and the epilogue have different layouts, so each gets its
/// own copy of the ops that they share.
static void separateSlices(IndexedKernel &kernel) {
  ContractOp contraction = findContraction(kernel.getOp());
  std::array<Slice, 3> slices = slicesOf(kernel);
  OpBuilder builder = OpBuilder::atBlockBegin(&kernel.getBody());
  for (unsigned side : {matmul::M, matmul::N}) {
    IRMapping copies;
    for (Operation *op : slices[side].ops)
      builder.clone(*op, copies);
    contraction.setOperand(
        side, copies.lookupOrDefault(contraction.getOperand(side)));
  }
  for (unsigned side : {matmul::M, matmul::N})
    for (Operation *sink : slices[side].sinks)
      sink->erase();
  kernel.eraseDeadOps();
}

static void assignToContraction(IndexedKernel &kernel, const Target &target) {
  separateSlices(kernel);
  Schedule schedule = getTileSchedule(kernel.getOp());
  ContractOp contraction = findContraction(kernel.getOp());
  Type element = contraction.getLhs().getType();
  std::array<Slice, 3> slices = slicesOf(kernel);
  Variation scopes = getContractionScopes(kernel);
  for (unsigned side : {matmul::M, matmul::N}) {
    Layout tile = getLoadLayout(schedule, element, side, target);
    LayoutAssigner assigner(kernel, target, scopes, tile);
    for (Operation *op : slices[side].ops)
      assigner.assign(op);
    assigner.broadcast(contraction->getOpOperand(side), tile);
  }

  Layout tile = getEpilogueLayout(schedule);
  Value sums = contraction.getResult();
  sums.setType(getTileType(sums.getType(), tile));
  if (target.isGpu()) {
    OpBuilder builder(contraction->getNextNode());
    auto moved =
        ConvertLayoutOp::create(builder, sums.getLoc(), sums.getType(), sums);
    sums.replaceAllUsesExcept(moved, moved);
    sums.setType(getTileType(
        sums.getType(),
        getAccumulatorLayout(schedule, element.getIntOrFloatBitWidth() / 8)));
  }
  LayoutAssigner assigner(kernel, target, scopes, tile);
  for (Operation *op : slices[epilogue].ops)
    assigner.assign(op);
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
  ContractOp contraction = findContraction(kernel.getOp());
  if (const char *fault =
          contraction
              ? findTilingFault(
                    schedule,
                    contraction.getLhs().getType().getIntOrFloatBitWidth() / 8)
              : nullptr)
    return kernel->emitOpError("has a schedule that ") << fault;
  kernel->setVectorized(vectorize);
  (contraction ? assignToContraction : assignToRows)(kernel, target);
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
