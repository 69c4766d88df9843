// Checks that a collapsed, loop-free kernel has a form that the loops can run,
// and that its schedule computes it correctly. How fast is not asked here.

#include "Dialect/Kernel/Dependents.h"
#include "Dialect/Kernel/KernelOps.h"
#include "Dialect/Kernel/MatrixInstructions.h"
#include "Dialect/Kernel/TileOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse::kernel {

static ExtentRange rangeOf(KernelOp kernel, unsigned axis) {
  if (auto known =
          dyn_cast<AffineConstantExpr>(kernel.getExtents().getResult(axis)))
    return {known.getValue(), known.getValue(), known.getValue()};
  return kernel.getRange(axis);
}

static bool isMultiple(KernelOp kernel, unsigned axis, int64_t factor) {
  return kernel.getExtents().getResult(axis).getLargestKnownDivisor() %
             factor ==
         0;
}

//===- Contractions -------------------------------------------------------===//

/// Checks that each op has a tile to run on, and needs nothing that comes
/// later.
static LogicalResult verifySlices(KernelOp kernel, const Variation &variation) {
  using namespace matmul;
  Variation scopes = computeTileScopes(*kernel.getBody(), variation);
  DenseSet<Operation *> late =
      findDependents(*kernel.getBody(), llvm::IsaPred<ContractOp, ReduceOp>);
  auto liesIn = [&](Value value, AxisSet axes) {
    return !(scopes.lookup(value.getDefiningOp()) & ~axes);
  };
  auto isLoaded = [&](Value value, unsigned side) {
    return liesIn(value, axisBit(side) | axisBit(depthOf(side))) &&
           !late.contains(value.getDefiningOp());
  };
  bool isChained = false;
  for (ContractOp op : kernel.getOps<ContractOp>()) {
    isChained |= op.getChained();
    if (op.getChained() &&
        (!liesIn(op.getLhs(), mBit | nBit) || !isLoaded(op.getRhs(), L) ||
         findContraction(kernel).getChained()))
      return op.emitOpError("expected lhs along M and N, rhs loaded along N "
                            "and L, and a contraction before it");
    if (!op.getChained() &&
        (!isLoaded(op.getLhs(), M) || !isLoaded(op.getRhs(), N)))
      return op.emitOpError("expected lhs not to vary over N, nor rhs over M");
  }
  for (Operation &op : *kernel.getBody()) {
    AxisSet axes = scopes.lookup(&op);
    bool fits = fitsOneTile(axes) && (isChained || !(axes & lBit));
    if (axes & kBit || axes == (nBit | lBit))
      fits &= !late.contains(&op);
    if (auto reduce = dyn_cast<ReduceOp>(op))
      fits &= toAxisSet(reduce.getOver()) == nBit && !reduce.isOrdered() &&
              !reduce.getForm() &&
              llvm::all_of(reduce.getInputs(), [&](Value input) {
                return liesIn(input, mBit | nBit);
              });
    if (isa<WeightOp>(op))
      fits &= !(axes & ~(mBit | nBit));
    if (isa<StoreOp>(op))
      fits &= axes == mBit ? isSwept(kernel) : axes & mBit && !(axes & kBit);
    if (!fits)
      return op.emitOpError("belongs neither to an operand of the contraction "
                            "nor to its epilogue");
  }
  return success();
}

/// Loops rescale a sum as a whole, so each of its terms must be proportional to
/// one weight.
static LogicalResult verifyWeights(KernelOp kernel) {
  DenseSet<Operation *> weighted;
  for (Operation &op : *kernel.getBody()) {
    auto isWeighted = [&](Value value) {
      return weighted.contains(value.getDefiningOp());
    };
    size_t count = llvm::count_if(op.getOperands(), isWeighted);
    auto reduce = dyn_cast<ReduceOp>(op);
    bool isSum =
        isa<ContractOp>(op) || (reduce && reduce.getNumResults() == 1 &&
                                isa<arith::AddFOp>(reduce.getBody()->front()));
    bool scales =
        isa<arith::MulFOp, arith::ExtFOp, arith::TruncFOp, BroadcastOp>(op);
    if (count > size_t{isSum || scales})
      return op.emitOpError("is not proportional to the weight that it needs");
    if (isa<WeightOp>(op) || (count && scales))
      weighted.insert(&op);
  }
  return success();
}

static LogicalResult verifyTiled(KernelOp kernel, const Variation &variation) {
  using namespace matmul;
  if (failed(verifySlices(kernel, variation)) || failed(verifyWeights(kernel)))
    return failure();
  std::optional<Schedule> schedule = kernel.getSchedule();
  if (!schedule)
    return success();
  const Tiling &tiling = schedule->tiling;
  unsigned last = N;
  for (ContractOp op : kernel.getOps<ContractOp>()) {
    // Operands are narrowed after the schedule is chosen.
    int64_t bytes =
        tiling.intrinsic == Tiling::Fma || tiling.tf32
            ? 4
            : std::min<int64_t>(
                  getElementTypeOrSelf(op.getLhs()).getIntOrFloatBitWidth() / 8,
                  getElementTypeOrSelf(op.getType()).isF32() ? 2 : 1);
    // MFMA takes wide operands as well, and with those asks the least of a
    // tile.
    if (Type lhs = getElementTypeOrSelf(op.getLhs());
        tiling.isMfma() && isa<FloatType>(lhs))
      bytes = lhs.getIntOrFloatBitWidth() / 8;
    if (const char *fault = findTilingFault(*schedule, bytes, op.getDepth()))
      return kernel.emitOpError("has a schedule that ") << fault;
    last = std::max(last, op.getSide(1));
  }
  if (isSwept(kernel) && schedule->wave > 1 && tiling.waves[N] > 1)
    return kernel.emitOpError(
        "has a schedule that spreads a reduced axis over waves");
  if (!isMultiple(kernel, last, schedule->width) ||
      schedule->width > tiling.tile[last] ||
      llvm::any_of(std::array<unsigned, 3>{M, N, L}, [&](unsigned side) {
        return !isMultiple(kernel,
                           tiling.alongDepth[side] ? depthOf(side) : side,
                           tiling.lanes[side]);
      }))
    return kernel.emitOpError("has vectors that do not divide their axis");
  return success();
}

//===- Reductions ---------------------------------------------------------===//

/// A reduction along the rows ends only with the kernel, so nothing that is
/// done for each row can wait for it.
static LogicalResult verifyReductions(KernelOp kernel,
                                      const Variation &variation) {
  for (ReduceOp reduce : kernel.getOps<ReduceOp>())
    if (reduce.getOver().size() != 1 || reduce.getAxis() > Inner ||
        (reduce.isOrdered() && reduce.getAxis() != Inner))
      return reduce.emitOpError(
          "expected to run along the inner axis or, if unordered, the rows");
  for (Operation &op : *kernel.getBody())
    if (getRowAxis(&op).value_or(Inner) != Inner ||
        (isa<ReduceOp>(op) && cast<ReduceOp>(op).getAxis() == Rows &&
         goesInOrder(kernel)))
      return op.emitOpError("expected to run along the inner axis, as all must "
                            "beside a scan or a sort");
  DenseSet<Operation *> late =
      findDependents(*kernel.getBody(), [](Operation *op) {
        return isa<ReduceOp>(op) && cast<ReduceOp>(op).getAxis() == Rows;
      });
  DenseSet<Operation *> ofRows =
      findDependents(*kernel.getBody(), llvm::IsaPred<ReduceOp>);
  for (Operation &op : *kernel.getBody()) {
    auto store = dyn_cast<StoreOp>(op);
    if (llvm::any_of(op.getOperands(),
                     [&](Value operand) {
                       return late.contains(operand.getDefiningOp());
                     }) &&
        (isa<ReduceOp>(op) || variation.lookup(&op) & rowsBit ||
         (store && toAxisSet(store.getOver()) & rowsBit)))
      return op.emitOpError("cannot wait for a reduction along the rows");
    if (store && late.empty() && ofRows.contains(&op) &&
        !(toAxisSet(store.getOver()) & rowsBit))
      return op.emitOpError("expected to run over the rows, whose reductions "
                            "it stores");
  }
  return success();
}

static const char *findHoldFault(KernelOp kernel, const Schedule &s) {
  ExtentRange row = rangeOf(kernel, Inner);
  int64_t lanes = s.lanes(Inner);
  if (s.hold != Schedule::Nowhere && s.split)
    return "splits a row that it holds";
  if (s.hold == Schedule::InWorkgroupMemory &&
      s.cluster * s.heldTiles * s.tile(Inner) < std::max<int64_t>(row.most, 1))
    return "holds fewer tiles than a row may have";
  if (s.hold != Schedule::InRegisters)
    return nullptr;
  if (!s.lookBack &&
      row.most / lanes > s.cluster * s.threads[Inner] * s.unroll[Inner])
    return "holds a row in registers, but the row may be longer than one tile";
  // An idle thread repeats the row's last vector, so there must be one.
  if (row.least < (s.peel                             ? 2 * lanes - 1
                   : isMultiple(kernel, Inner, lanes) ? 1
                                                      : lanes))
    return "holds a row in registers, but the row may have no whole vector";
  return nullptr;
}

static const char *findScheduleFault(KernelOp kernel, const Schedule &s) {
  constexpr int64_t mostThreads = 1024;
  if (s.workgroupSize() % s.wave != 0 || s.workgroupSize() > mostThreads)
    return "needs whole waves, of at most 1024 threads in all";
  if (s.peel && (!kernel.getRowStart() || s.vectorAxis != Inner ||
                 s.width == 1 || s.unroll[Rows] != 1))
    return "peels, which needs a row_start, vectors along the row, and one row "
           "for a thread";
  if (s.groups &&
      (s.hold != Schedule::InRegisters || s.vectorAxis != Inner || s.peel ||
       s.rowTiles != 1 || !isMultiple(kernel, Inner, s.width)))
    return "has groups, which need rows of whole vectors held in registers";
  if (s.prefetch && (s.groups ? rangeOf(kernel, Rows).least < 1
                              : s.hold != Schedule::InRegisters))
    return "prefetches, which needs rows in registers, and at least one row "
           "if it has groups";
  for (ReduceOp reduce : kernel.getOps<ReduceOp>()) {
    if (reduce.getAxis() == Rows && !s.groups)
      return "has no groups to share a reduction along the rows";
    if (reduce.isOrdered() &&
        (s.threads[Inner] != 1 || s.lanes(Inner) != 1 || s.split || s.chunk))
      return "takes an ordered reduction apart";
  }
  if (goesInOrder(kernel) &&
      (s.peel || s.chunk || s.hold == Schedule::InWorkgroupMemory))
    return "does not go along a row in order";
  if (takesTurns(kernel) &&
      (s.tile(Inner) != 1 || s.split || s.hold != Schedule::Nowhere))
    return "does not take the points of a row one by one";
  for (SortOp sort : kernel.getOps<SortOp>())
    if (s.width != 1 || s.unroll[Rows] != 1 || s.split ||
        s.hold != Schedule::Nowhere || sort.getCapacity() % s.tile(Inner) != 0)
      return "does not stream a sorted row as scalars, in tiles that divide "
             "its capacity";
  if (s.cluster > 1 &&
      (s.hold == Schedule::Nowhere || s.threads[Inner] < s.cluster ||
       s.groups || s.rowTiles != 1 || goesInOrder(kernel)))
    return "has a cluster, which needs one tile of rows that are held and only "
           "reduced, and a thread for each workgroup along them";
  if (s.lookBack &&
      (s.hold != Schedule::InRegisters || s.tile(Rows) != 1 ||
       s.rowTiles != 1 || kernel.getOps<ScanOp>().empty() ||
       !kernel.getOps<ReduceOp>().empty() || !kernel.getOps<SortOp>().empty()))
    return "looks back, which needs one row that is held in registers and only "
           "scanned";
  return findHoldFault(kernel, s);
}

bool needsSplitting(KernelOp kernel) {
  if (!kernel.getSchedule() || kernel.getLevel() >= Level::Loops)
    return false;
  const Schedule &s = kernel.getScheduleAttr().getValue();
  if (s.tiling.enabled)
    return kernel.getExtents().getResult(matmul::SplitK) != s.tiling.splitK;
  if (s.lookBack)
    return !llvm::all_of(kernel.getOps<ScanOp>(),
                         [](ScanOp scan) { return bool(scan.getMailbox()); });
  if (s.split &&
      !llvm::all_of(kernel.getOps<ScanOp>(), std::mem_fn(&ScanOp::getPartial)))
    return true;
  return llvm::any_of(kernel.getOps<ReduceOp>(), [&](ReduceOp reduce) {
    return !reduce.getPartial() &&
           (reduce.getAxis() == Rows ? s.groups : s.split) != 0;
  });
}

LogicalResult verifySchedule(KernelOp kernel, const Variation &variation) {
  std::optional<Schedule> schedule = kernel.getSchedule();
  if (schedule && schedule->indexBits == 32)
    for (AffineExpr bound : llvm::concat<const AffineExpr>(
             kernel.getBounds().getResults(), kernel.getExtents().getResults()))
      if (auto known = dyn_cast<AffineConstantExpr>(bound);
          known && known.getValue() > INT32_MAX)
        return kernel.emitOpError("has indices that do not fit 32 bits");
  if (kernel.getLevel() == Level::Tiles && needsSplitting(kernel))
    return kernel.emitOpError(
        "has a schedule that splits a reduction, which is "
        "not partial");
  if (findContraction(kernel) && goesInOrder(kernel))
    return kernel.emitOpError("has a scan or a sort beside a contraction");
  if (takesTurns(kernel) &&
      llvm::any_of(*kernel.getBody(), llvm::IsaPred<ReduceOp, ScanOp, SortOp>))
    return kernel.emitOpError(
        "has an access in order beside a reduction, a scan or a sort");
  if (findContraction(kernel))
    return verifyTiled(kernel, variation);
  if (failed(verifyReductions(kernel, variation)))
    return failure();
  if (const char *fault =
          schedule ? findScheduleFault(kernel, *schedule) : nullptr)
    return kernel.emitOpError("has a schedule that ") << fault;
  return success();
}

} // namespace mlir::fuse::kernel
