// The loops of a kernel with a contraction. A workgroup takes one tile of the
// result and steps along K. Its sums then pass through workgroup memory, so
// that the epilogue sees whole vectors whatever the accumulator's layout.

#include "Analysis/Cost.h"
#include "Dialect/Kernel/MatrixInstructions.h"
#include "Target/MatrixFeatures.h"
#include "Transforms/Kernel/Contractions.h"
#include "Transforms/Schedule/TileChoice.h"
#include "Transforms/Tile/TileEmitter.h"
#include "Transforms/Tile/TileLayouts.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse::kernel {

using namespace matmul;

namespace {

class ContractionLoops {
public:
  explicit ContractionLoops(LoopBuilder &loops)
      : loops(loops), b(loops.b), tiling(loops.schedule.tiling),
        extents(loops.kernel.getExtents()),
        contraction(findContraction(loops.kernel.getOp())),
        operandType(getElementTypeOrSelf(contraction.getLhs())),
        sumType(getElementTypeOrSelf(contraction.getType())),
        slices(slicesOf(loops.kernel)),
        scopes(getContractionScopes(loops.kernel)),
        accumulator(getAccumulatorLayout(loops.schedule, bytesOf(operandType))),
        zero(loops.constant(0)) {}

  LogicalResult run();

private:
  /// A part of one operand's tile, from its loads to its value.
  struct Operand {
    Operand(ContractionLoops &owner, unsigned side, const Layout &layout,
            Number line, Number k);
    Operand(const Operand &) = delete;
    Value compute();

    ContractionLoops &owner;
    unsigned side;
    TileEmitter emitter;
    Span lines, depth;
    Tile tile;
  };

  Index placeWorkgroup();
  TileEmitter createEmitter();
  bool isRagged(unsigned axis) const {
    return extents[axis].getKnownDivisor() % tiling.tile[axis] != 0;
  }
  /// How much of the tile along `axis`, from `start` on, lies inside the
  /// extent.
  Number inside(unsigned axis, Number start);
  Value createZeros(Type element, const Layout &layout) {
    return conform(b, arith::ConstantOp::create(b, b.getZeroAttr(element)),
                   layout);
  }
  Value allocateSums(int64_t rows) {
    return AllocOp::create(
        b, SharedType::getPlain(sumType, rows, M, tiling.tile[N], N,
                                getSumPadding(loops.target)));
  }

  void runOnGpu();
  void pack(unsigned side, Value buffer, Number k, Number depth);
  void runOnCpu();
  void runEpilogue(Value sums, int64_t subtile);

  LoopBuilder &loops;
  ImplicitLocOpBuilder &b;
  const Tiling &tiling;
  Indices extents;
  ContractOp contraction;
  Type operandType, sumType;
  std::array<Slice, 3> slices;
  Variation scopes;
  Layout accumulator;
  Number zero;
  /// Where the workgroup starts along each axis, and its tiles along K.
  std::array<Number, SplitK + 1> origin;
  Number steps;
};

//===- The grid -----------------------------------------------------------===//

/// Workgroups go down a band of tiles before they go across, so those that run
/// together share both operands in the cache. Returns how many there are.
Index ContractionLoops::placeWorkgroup() {
  std::array<Index, 3> tiles;
  for (unsigned axis : {M, N, K})
    tiles[axis] = extents[axis].ceilDiv(tiling.tile[axis]);
  int64_t band = tiling.gridSwizzle;
  Index count = tiles[M] * tiles[N] * extents[Batch] * extents[SplitK];
  Number id = loops.createWorkgroupId();
  // Each die takes a run of tiles, where it would get every eighth.
  if (int64_t dies = getMatrixFeatures(loops.target).dies; dies > 1) {
    Number run = loops.evaluate(count.floorDiv(dies));
    id = (id % dies * run + id / dies).where(id.isBelow(run * dies), id);
  }
  Number area = loops.evaluate(tiles[M] * tiles[N]),
         bandArea = loops.evaluate(tiles[N] * band);
  Number number = id % area, top = number / bandArea * band;
  Number height =
      band == 1 ? loops.constant(1)
                : (loops.evaluate(tiles[M]) - top).min(loops.constant(band));
  origin[M] = (top + number % bandArea % height) * tiling.tile[M];
  origin[N] = number % bandArea / height * tiling.tile[N];
  origin[Batch] = id / area / tiling.splitK;
  origin[SplitK] = id / area % tiling.splitK;

  Number part = loops.evaluate(tiles[K].ceilDiv(tiling.splitK));
  origin[K] = origin[SplitK] * part * tiling.tile[K];
  steps = part.min(loops.evaluate(tiles[K]) - origin[SplitK] * part);
  return count;
}

TileEmitter ContractionLoops::createEmitter() {
  return {loops,
          scopes,
          {zero.value, zero.value, zero.value, origin[Batch].value,
           origin[SplitK].value}};
}

Number ContractionLoops::inside(unsigned axis, Number start) {
  Number whole = loops.constant(tiling.tile[axis]);
  return isRagged(axis) ? whole.min(loops.evaluate(extents[axis]) - start)
                        : whole;
}

//===- Operands -----------------------------------------------------------===//

/// Issues the loads of the elements from `line` and `k` on. Past the end of M
/// or N the last line is taken again, since its sums are dropped.
ContractionLoops::Operand::Operand(ContractionLoops &owner, unsigned side,
                                   const Layout &layout, Number line, Number k)
    : owner(owner), side(side), emitter(owner.createEmitter()) {
  LoopBuilder &loops = owner.loops;
  auto createSpan = [&](unsigned axis, Number start) {
    Layout own = layout.only(axisBit(axis));
    return loops.createSpan(own, start + loops.threadOffset(own));
  };
  lines = createSpan(side, line);
  if (owner.isRagged(side))
    lines.positions = lines.positions.min(
        loops.evaluate(owner.extents[side] - lines.layout.getNumLanes()));
  depth = createSpan(K, k);
  // The CPU's loops stop at the end of K.
  if (owner.isRagged(K) && loops.target.isGpu()) {
    depth.active = depth.positions.isBelow(loops.evaluate(owner.extents[K]));
    depth.positions = depth.positions.where(depth.active, owner.zero);
  }
  tile.spans[side] = &lines;
  tile.spans[K] = &depth;
  emitter.load(owner.slices[side].ops, tile);
}

/// Past the end of K the value is zero.
Value ContractionLoops::Operand::compute() {
  emitter.finish(owner.slices[side].sinks, tile);
  Layout layout = tile.getLayout();
  Value value = emitter.get(owner.contraction.getOperand(side), tile, layout);
  if (!depth.active)
    return value;
  Value active = conform(owner.b, depth.active, layout);
  return arith::SelectOp::create(owner.b, active, value,
                                 owner.createZeros(owner.operandType, layout));
}

//===- On a GPU -----------------------------------------------------------===//

void ContractionLoops::runOnGpu() {
  auto step = [&](Number number, ValueRange sums) -> Values {
    Number k = origin[K] + number * tiling.tile[K];
    Operand lhs(*this, M, layoutOf(contraction.getLhs()), origin[M], k);
    Operand rhs(*this, N, layoutOf(contraction.getRhs()), origin[N], k);
    Value left = lhs.compute(), right = rhs.compute();
    return {ContractOp::create(b, sums[0].getType(), left, right, sums[0],
                               /*intrinsic=*/nullptr)};
  };
  Value sums =
      emitLoop(zero, steps, 1, createZeros(sumType, accumulator), step).front();
  // Neighbours in a row are stored as one vector.
  sums = conform(b, sums, accumulator.withLanesAlong(N));

  int64_t height = tiling.tile[M] / tiling.subtiles;
  Value buffer = allocateSums(height);
  Digits rows(accumulator[M]);
  rows.front().size /= tiling.subtiles;
  Type part = getTileType(sumType, layoutOf(sums).with(M, rows));
  for (int64_t subtile : llvm::seq(tiling.subtiles)) {
    if (subtile)
      gpu::BarrierOp::create(b);
    StoreSharedOp::create(
        b,
        tiling.subtiles == 1
            ? sums
            : SliceOp::create(b, part, sums, M, subtile * height),
        buffer, ValueRange());
    gpu::BarrierOp::create(b);
    runEpilogue(buffer, subtile);
  }
}

//===- On the CPU ---------------------------------------------------------===//

/// Computes the operand's tile into `buffer`, a vector at a time. If the buffer
/// runs the other way, it takes a square at a time, and turns that in
/// registers.
void ContractionLoops::pack(unsigned side, Value buffer, Number k,
                            Number depth) {
  auto type = cast<SharedType>(buffer.getType());
  int64_t lanes = tiling.lanes[side], block = accumulator.getExtent(side);
  unsigned along = tiling.alongK[side] ? K : side,
           other = tiling.alongK[side] ? side : K;
  int64_t rows = along == type.getFast() ? 1 : lanes;
  Layout layout =
      Layout().with(along, Digit::lane(lanes)).with(other, Digit::reg(rows));
  std::array<Number, K + 1> end, at;
  end[side] = (inside(side, origin[side]) + (block - 1)) / block * block;
  end[K] = depth;
  emitLoop(zero, end[other], rows, [&](Number row) {
    emitLoop(zero, end[along], lanes, [&](Number column) {
      at[other] = row;
      at[along] = column;
      Value value =
          Operand(*this, side, layout, origin[side] + at[side], k + at[K])
              .compute();
      StoreSharedOp::create(
          b, conform(b, value, layout.withLanesAlong(other)), buffer,
          ValueRange{at[type.getSlow()].value, at[type.getFast()].value});
    });
  });
}

/// A block of registers starts each tile from zero and adds to its total in
/// memory, which also keeps long sums exact.
void ContractionLoops::runOnCpu() {
  std::array<Value, 2> buffers;
  for (unsigned side : {M, N})
    buffers[side] = AllocOp::create(
        b, getStagedType(loops.schedule, operandType, side, loops.target));
  Value totals = allocateSums(tiling.tile[M]);
  using Corner = std::array<Value, 2>;
  auto forEachBlock = [&](function_ref<void(Corner)> body) {
    emitLoop(zero, inside(N, origin[N]), accumulator.getExtent(N),
             [&](Number n) {
               emitLoop(zero, inside(M, origin[M]), accumulator.getExtent(M),
                        [&](Number m) { body({m.value, n.value}); });
             });
  };
  auto multiply = [&](Corner corner, Number k, Value sums) -> Values {
    std::array<Value, 2> operands;
    for (unsigned side : {M, N}) {
      Corner at = {corner[side], k.value};
      if (cast<SharedType>(buffers[side].getType()).getSlow() == K)
        std::swap(at[0], at[1]);
      operands[side] = LoadSharedOp::create(
          b,
          getTileType(
              operandType,
              getOperandLayout(loops.schedule, bytesOf(operandType), side)),
          buffers[side], at);
    }
    return {
        ContractOp::create(b, sums.getType(), operands[M], operands[N], sums,
                           IntrinsicAttr::get(b.getContext(), Intrinsic::Fma))};
  };

  forEachBlock([&](Corner corner) {
    StoreSharedOp::create(b, createZeros(sumType, accumulator), totals, corner);
  });
  emitLoop(zero, steps, 1, [&](Number step) {
    Number start = origin[K] + step * tiling.tile[K], depth = inside(K, start);
    for (unsigned side : {M, N})
      pack(side, buffers[side], start, depth);
    forEachBlock([&](Corner corner) {
      Value sums = emitLoop(zero, depth, 1, createZeros(sumType, accumulator),
                            [&](Number k, ValueRange state) {
                              return multiply(corner, k, state.front());
                            })
                       .front();
      Value total = LoadSharedOp::create(b, sums.getType(), totals, corner);
      if (isa<FloatType>(sumType))
        total = arith::AddFOp::create(b, total, sums);
      else
        total = arith::AddIOp::create(b, total, sums);
      StoreSharedOp::create(b, total, totals, corner);
    });
  });
  runEpilogue(totals, 0);
}

//===- The epilogue -------------------------------------------------------===//

/// Runs it on the rows of one subtile, which are in `sums`.
void ContractionLoops::runEpilogue(Value sums, int64_t subtile) {
  constexpr int64_t rowsInFlight = 4;
  int64_t width = loops.schedule.width,
          threads = loops.schedule.workgroupSize();
  int64_t across = std::min(threads, tiling.tile[N] / width);
  int64_t down = threads / across, height = tiling.tile[M] / tiling.subtiles;
  int64_t unroll = loops.target.isGpu()
                       ? std::clamp<int64_t>(height / down, 1, rowsInFlight)
                       : 1;
  Layout rowLayout = Layout().with(M, spread(unroll, down, across, 1));
  Layout columnLayout = Layout().with(N, spread(1, across, 1, width));
  Number top = origin[M] + subtile * height;

  auto visit = [&](Number row, Number column) {
    Span rows = loops.createSpan(rowLayout, row),
         columns = loops.createSpan(columnLayout, column);
    Tile tile{{&rows, &columns}};
    TileEmitter emitter = createEmitter();
    emitter.set(contraction, tile,
                LoadSharedOp::create(
                    b, getTileType(sumType, tile.getLayout()), sums,
                    ValueRange{rows.positions.value, columns.positions.value}));
    rows.positions = top + rows.positions;
    columns.positions = origin[N] + columns.positions;
    if (isRagged(M)) {
      rows.active = rows.positions.isBelow(loops.evaluate(extents[M]));
      rows.positions = rows.positions.where(rows.active, zero);
    }
    emitter.load(slices[epilogue].ops, tile);
    emitter.finish(slices[epilogue].sinks, tile);
  };
  auto forEachRow = [&](function_ref<void(Number)> body) {
    emitLoop(loops.threadOffset(rowLayout),
             tiling.subtiles == 1 ? inside(M, origin[M])
                                  : loops.constant(height),
             down * unroll, body);
  };
  auto forEachColumn = [&](function_ref<void(Number)> body) {
    emitLoop(loops.threadOffset(columnLayout), inside(N, origin[N]),
             across * width, body);
  };
  // A GPU's thread keeps its column, and so what it has loaded for that.
  if (loops.target.isGpu())
    forEachColumn(
        [&](Number n) { forEachRow([&](Number m) { visit(m, n); }); });
  else
    forEachRow(
        [&](Number m) { forEachColumn([&](Number n) { visit(m, n); }); });
}

LogicalResult ContractionLoops::run() {
  for (unsigned side : {M, N}) {
    Layout layout =
        getLoadLayout(loops.schedule, operandType, side, loops.target);
    if (layoutOf(contraction.getOperand(side)) != layout)
      return contraction.emitOpError("expected the layouts of its schedule");
    if (failed(checkLayouts(slices[side].ops, scopes, layout)))
      return failure();
  }
  if (failed(checkLayouts(slices[epilogue].ops, scopes,
                          getEpilogueLayout(loops.schedule))))
    return failure();
  Index grid = placeWorkgroup();
  if (loops.target.isGpu())
    runOnGpu();
  else
    runOnCpu();
  loops.finish(grid);
  return success();
}

} // namespace

LogicalResult buildContractionLoops(LoopBuilder &loops) {
  return ContractionLoops(loops).run();
}

} // namespace mlir::fuse::kernel
