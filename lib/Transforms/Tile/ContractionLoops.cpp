// Which tile a workgroup of a kernel with contractions takes, and how it loads
// its operands.

#include "Transforms/Tile/ContractionLoops.h"

#include "Analysis/Cost.h"
#include "Target/MatrixFeatures.h"
#include "Transforms/Tile/TileLayouts.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse::kernel {

using namespace matmul;

ContractionLoops::ContractionLoops(LoopBuilder &loops)
    : loops(loops), b(loops.b), tiling(loops.schedule.tiling),
      extents(loops.kernel.getExtents()), slices(loops.kernel),
      operandBytes(bytesOf(slices.first.front().getLhs().getType())),
      sumType(getElementTypeOrSelf(slices.first.front().getType())),
      zero(loops.constant(0)) {
  auto layoutAfter = [&](unsigned depth) {
    return getSumsLayout(loops.kernel, slices, loops.schedule, depth,
                         loops.target);
  };
  firstLayout = layoutAfter(K);
  if (!slices.chained.empty())
    chainedLayout = layoutAfter(N);
}

//===- The grid -----------------------------------------------------------===//

HalfPlanes ContractionLoops::findLimits() const {
  return slices.isSwept()
             ? findSweepLimits(loops.kernel, slices, slices.sweeps.front())
             : HalfPlanes();
}

/// Workgroups go down a band of tiles before they go across, so those that run
/// together share both operands in the cache.
void ContractionLoops::placeWorkgroup(Number id, Index count) {
  // Each die takes a run of tiles, where it would get every eighth.
  if (int64_t dies = getMatrixFeatures(loops.target).dies; dies > 1) {
    Number run = loops.evaluate(count.floorDiv(dies));
    id = (id % dies * run + id / dies).where(id.isBelow(run * dies), id);
  }
  // The `number`th of `height` by `width` things, in bands of `band` rows.
  auto locate = [&](Number number, Index height, Index width, int64_t band) {
    Number area = loops.evaluate(width * band), top = number / area * band;
    Number rows =
        band == 1 ? loops.constant(1)
                  : (loops.evaluate(height) - top).min(loops.constant(band));
    return std::pair(top + number % area % rows, number % area / rows);
  };
  // Where a mask makes some rows longer, workgroups should still end together.
  // So the longest start first, in a few batches at a time, which fit the
  // cache. A persistent workgroup takes a long tile and then a short one.
  HalfPlanes limits = findLimits();
  bool isSorted = !limits.empty() && !tiling.persistent;
  constexpr int64_t batchBand = 8;
  unsigned across = slices.isSwept() ? L : N;
  auto [outer, number] =
      locate(id, extents[Batch] * extents[SplitK],
             countTiles(M) * countTiles(across), isSorted ? batchBand : 1);
  auto [row, column] =
      locate(number, countTiles(M), countTiles(across), tiling.gridSwizzle);
  Number last = loops.evaluate(countTiles(M) - 1);
  if (!limits.empty() && !isSorted)
    row = (last - row / 2).where((row % 2).isZero(), row / 2);
  else if (llvm::any_of(limits,
                        [](const HalfPlane &plane) { return plane.m > 0; }))
    row = last - row;
  origin.fill(zero);
  origin[M] = row * tiling.tile[M];
  origin[across] = column * tiling.tile[across];
  origin[Batch] = outer / tiling.splitK;
  origin[SplitK] = outer % tiling.splitK;
}

ContractionLoops::Steps ContractionLoops::share(Steps all) {
  if (tiling.splitK == 1)
    return all;
  Number part = (all.end - all.begin + (tiling.splitK - 1)) / tiling.splitK;
  Number begin = all.begin + origin[SplitK] * part;
  return {begin, (begin + part).min(all.end)};
}

ContractionLoops::Steps ContractionLoops::findStepsAlongK() {
  Steps all = {zero, loops.evaluate(countTiles(K))};
  return slices.isSwept() ? all : share(all);
}

Number ContractionLoops::evaluate(const HalfPlane &plane, Number m, Number n) {
  return loops.evaluate(
             plane.rest, {},
             llvm::map_to_vector(origin, std::mem_fn(&Number::value))) +
         m * plane.m + n * plane.n;
}

/// One tile always stays, so that a row that is wholly masked gets the values
/// that its arithmetic gives.
ContractionLoops::Steps ContractionLoops::findStepsAlongN(const Slice &sweep) {
  Number count = loops.evaluate(countTiles(N));
  HalfPlanes limits = findSweepLimits(loops.kernel, slices, sweep);
  if (limits.empty())
    return share({zero, count});
  Steps steps = {zero, count};
  Number bottom = origin[M] + inside(M, origin[M]) - 1;
  for (const HalfPlane &plane : limits) {
    Number start = evaluate(plane, plane.m > 0 ? bottom : origin[M], zero);
    if (plane.n < 0)
      steps.end =
          steps.end.min(start.max(zero) / -plane.n / tiling.tile[N] + 1);
    else
      steps.begin = steps.begin.max(((zero - start).max(zero) + (plane.n - 1)) /
                                    plane.n / tiling.tile[N]);
  }
  steps.begin = steps.begin.min((steps.end - 1).max(zero));
  return share(steps);
}

//===- Tiles --------------------------------------------------------------===//

TileEmitter ContractionLoops::createEmitter() {
  Values at(origin.size(), zero.value);
  for (unsigned axis : {Batch, SplitK})
    at[axis] = origin[axis].value;
  return {loops, slices.scopes, at};
}

bool ContractionLoops::isOneTile(unsigned axis) const {
  ExtentRange range = loops.kernel->getRange(axis);
  return slices.isSwept() && range.least > 0 &&
         range.most <= tiling.tile[axis] && (axis == K || tiling.splitK == 1);
}

Number ContractionLoops::inside(unsigned axis, Number start) {
  Number whole = loops.constant(tiling.tile[axis]);
  return isRagged(axis) ? whole.min(loops.evaluate(extents[axis]) - start)
                        : whole;
}

Span ContractionLoops::createSpan(const Layout &layout, unsigned axis,
                                  Number first) {
  Span span = loops.createSpan(layout.only(axisBit(axis)), first);
  if (isRagged(axis)) {
    span.active = span.positions.isBelow(loops.evaluate(extents[axis]));
    span.positions = span.positions.where(span.active, zero);
  }
  return span;
}

Span ContractionLoops::createColumns(Number left) {
  Layout layout = firstLayout.only(nBit);
  Number first = left + loops.threadOffset(layout);
  return llvm::any_of(slices.sweeps,
                      [&](const Slice &sweep) {
                        return needsWholeVectors(slices, sweep);
                      })
             ? createSpan(layout, N, first)
             : loops.createSpan(layout, first);
}

Value ContractionLoops::createZeros(Type element, const Layout &layout) {
  return conform(b, arith::ConstantOp::create(b, b.getZeroAttr(element)),
                 layout);
}

//===- Operands -----------------------------------------------------------===//

/// Past the end of its side the last line is taken again, since its sums are
/// dropped.
ContractionLoops::Operand::Operand(ContractionLoops &owner,
                                   const OperandSlice &slice,
                                   const Layout &layout, Number line,
                                   Number step)
    : owner(owner), slice(slice), emitter(owner.createEmitter()) {
  LoopBuilder &loops = owner.loops;
  unsigned side = slice.side, summed = depthOf(side);
  Layout along = layout.only(axisBit(side));
  lines = loops.createSpan(along, line + loops.threadOffset(along));
  if (owner.isRagged(side))
    lines.positions = lines.positions.min(
        loops.evaluate(owner.extents[side] - along.getNumLanes()));
  along = layout.only(axisBit(summed));
  step = step + loops.threadOffset(along);
  // The CPU's loops stop at the end of the sum.
  depth = loops.target.isGpu() ? owner.createSpan(along, summed, step)
                               : loops.createSpan(along, step);
  tile.spans[side] = &lines;
  tile.spans[summed] = &depth;
  emitter.load(slice.ops, tile);
}

/// Past the end of the sum the value is zero.
Value ContractionLoops::Operand::compute() {
  emitter.finish(slice.sinks, tile);
  Layout layout = tile.getLayout();
  Value value = emitter.get(slice.value, tile, layout);
  if (!depth.active)
    return value;
  Value active = conform(owner.b, depth.active, layout);
  return arith::SelectOp::create(
      owner.b, active, value,
      owner.createZeros(getElementTypeOrSelf(value), layout));
}

//===- The whole ----------------------------------------------------------===//

LogicalResult ContractionLoops::checkAllLayouts() {
  for (const OperandSlice &operand : slices.operands) {
    Layout layout =
        getLoadLayout(loops.schedule, getElementTypeOrSelf(operand.value),
                      operand.side, loops.target);
    if (layoutOf(operand.value) != layout)
      return slices.first.front().emitOpError(
          "expected the layouts of its schedule");
    if (failed(checkLayouts(operand.ops, slices.scopes, layout)))
      return failure();
  }
  for (Operation *op : slices.getSumOps()) {
    Value own = op->getNumResults() ? op->getResult(0) : op->getOperand(0);
    Layout layout =
        slices.scopes.lookup(op) & lBit ? chainedLayout : firstLayout;
    if (isa<LoadOp, StoreOp, ConvertLayoutOp>(op) && loops.target.isGpu() &&
        llvm::is_contained(slices.epilogue.ops, op))
      if (Layout access = getAccessLayout(loops.schedule, slices.getLastAxis());
          access.hasSameThreads(layoutOf(own)))
        continue;
    if (!isa<ContractOp>(op) && failed(checkLayouts(op, slices.scopes, layout)))
      return failure();
  }
  return success();
}

LogicalResult ContractionLoops::run() {
  if (failed(checkAllLayouts()))
    return failure();
  Index count = countTiles(M) * countTiles(slices.isSwept() ? L : N) *
                extents[Batch] * extents[SplitK];
  auto runTile = [&](Number id) {
    placeWorkgroup(id, count);
    (loops.target.isGpu() ? buildTileOnGpu : buildTileOnCpu)(*this);
  };
  Number id = loops.createWorkgroupId();
  if (!tiling.persistent) {
    runTile(id);
    loops.finish(count);
    return success();
  }
  // A device may have fewer units than most of its kind. The workgroups that
  // would have to wait for one do nothing.
  int64_t grid = std::min(count.getConstant().value_or(INT64_MAX),
                          loops.target.computeUnits);
  Number end = loops.evaluate(count);
  Number units = loops.constant(std::max<int64_t>(grid, 1))
                     .min({&b, UnitCountOp::create(b, id.value.getType())});
  int64_t run = findLimits().empty() ? 1 : 2;
  emitLoop((id * run).where(id.isBelow(units), end), end, units * run, {},
           [&](Number first, ValueRange) {
             if (run == 1)
               runTile(first);
             else
               emitLoop(first, (first + run).min(end), 1, runTile);
             return Values();
           });
  loops.finish(loops.kernel.getSpace().constant(grid));
  return success();
}

LogicalResult buildContractionLoops(LoopBuilder &loops) {
  return ContractionLoops(loops).run();
}

} // namespace mlir::fuse::kernel
