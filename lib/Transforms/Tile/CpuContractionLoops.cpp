// One tile of a kernel with contractions, on the CPU. Its operands are packed
// into buffers, and its sums are added up in others, a block of registers at a
// time. What follows them runs row by row.

#include "Dialect/Kernel/MatrixInstructions.h"
#include "Transforms/Schedule/TileChoice.h"
#include "Transforms/Tile/ContractionLoops.h"
#include "Transforms/Tile/TileLayouts.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse::kernel {

using namespace matmul;

namespace {

class CpuTile {
public:
  explicit CpuTile(ContractionLoops &owner)
      : owner(owner), loops(owner.loops), b(owner.b), tiling(owner.tiling),
        slices(owner.slices), origin(owner.origin), zero(owner.zero) {}

  void run();

private:
  /// The place of a block in a buffer of sums.
  using Corner = std::array<Value, 2>;

  void allocate();
  Layout getBlock(unsigned depth) const {
    return getAccumulatorLayout(loops.schedule, owner.operandBytes, depth);
  }
  void forEachRow(function_ref<void(Number)> body) {
    emitLoop(zero, owner.inside(M, origin[M]), 1, body);
  }
  void forEachBlock(unsigned depth, Number left,
                    function_ref<void(Corner)> body);
  void pack(const OperandSlice &slice, Number line, Number step);
  void clear(ContractOp contraction, Number left);
  void addProducts(ContractOp contraction, Number left, Number step);
  void multiply(Number left);
  Value loadRow(Value buffer, const Layout &layout, Number row, Number column);
  Value loadState(Value result, Number row);
  void storeState(Value result, Number row, Value value);
  Span createRow(TileEmitter &emitter, Number row, size_t sweepsDone);
  void updateState(const Slice &sweep, Number row,
                   function_ref<void(SweepState &)> update);
  void visit(size_t sweepNumber, Number left);
  void runSweep(size_t number);
  void runEpilogue(ArrayRef<ContractOp> contractions, unsigned axis);

  ContractionLoops &owner;
  LoopBuilder &loops;
  ImplicitLocOpBuilder &b;
  const Tiling &tiling;
  const Slices &slices;
  ArrayRef<Number> origin;
  Number zero;
  DenseMap<const OperandSlice *, Value> packed;
  /// The `lhs` of each chained contraction.
  DenseMap<Operation *, Value> terms;
  /// By the results of contractions, reductions and weights.
  DenseMap<Value, Value> totals;
};

} // namespace

void CpuTile::allocate() {
  auto allocateRows = [&](Type element, unsigned axis, int64_t columns) {
    return AllocOp::create(
        b, SharedType::getPlain(element, tiling.tile[M], M, columns, axis,
                                columns > 1 ? cpuSumPadding : 0));
  };
  for (const OperandSlice &slice : slices.operands)
    packed[&slice] = AllocOp::create(
        b, getStagedType(loops.schedule, owner.sumType, slice.side,
                         depthOf(slice.side), loops.target));
  for (Operation *op : loops.body) {
    if (auto contraction = dyn_cast<ContractOp>(op)) {
      unsigned axis = contraction.getSide(1);
      totals[contraction] =
          allocateRows(owner.sumType, axis, tiling.tile[axis]);
      if (contraction.getChained())
        terms[op] = allocateRows(owner.sumType, N, tiling.tile[N]);
    } else if (isa<ReduceOp, WeightOp>(op)) {
      for (Value result : op->getResults())
        totals[result] = allocateRows(result.getType(), N, 1);
    }
  }
}

//===- Products -----------------------------------------------------------===//

void CpuTile::forEachBlock(unsigned depth, Number left,
                           function_ref<void(Corner)> body) {
  unsigned axis = columnsOf(depth);
  Layout block = getBlock(depth);
  emitLoop(zero, owner.inside(axis, left), block.getExtent(axis),
           [&](Number n) {
             emitLoop(zero, owner.inside(M, origin[M]), block.getExtent(M),
                      [&](Number m) { body({m.value, n.value}); });
           });
}

/// Computes an operand's tile into its buffer, a vector at a time. If the
/// buffer runs the other way, it takes a square at a time, and turns that in
/// registers.
void CpuTile::pack(const OperandSlice &slice, Number line, Number step) {
  Value buffer = packed.at(&slice);
  auto type = cast<SharedType>(buffer.getType());
  unsigned side = slice.side, depth = depthOf(side);
  int64_t lanes = tiling.lanes[side], block = getBlock(depth).getExtent(side);
  unsigned along = tiling.alongDepth[side] ? depth : side,
           other = tiling.alongDepth[side] ? side : depth;
  int64_t rows = along == type.getFast() ? 1 : lanes;
  Layout layout =
      Layout().with(along, Digit::lane(lanes)).with(other, Digit::reg(rows));
  std::array<Number, maxTileAxes> end, at;
  end[side] = (owner.inside(side, line) + (block - 1)) / block * block;
  end[depth] = owner.inside(depth, step);
  emitLoop(zero, end[other], rows, [&](Number row) {
    emitLoop(zero, end[along], lanes, [&](Number column) {
      at[other] = row;
      at[along] = column;
      Value value = ContractionLoops::Operand(owner, slice, layout,
                                              line + at[side], step + at[depth])
                        .compute();
      StoreSharedOp::create(
          b, conform(b, value, layout.withLanesAlong(other)), buffer,
          ValueRange{at[type.getSlow()].value, at[type.getFast()].value});
    });
  });
}

void CpuTile::clear(ContractOp contraction, Number left) {
  unsigned depth = contraction.getDepth();
  forEachBlock(depth, left, [&](Corner corner) {
    StoreSharedOp::create(b, owner.createZeros(owner.sumType, getBlock(depth)),
                          totals.at(contraction), corner);
  });
}

/// A block of registers starts each tile from zero and adds to its total in
/// memory, which also keeps long sums exact.
void CpuTile::addProducts(ContractOp contraction, Number left, Number step) {
  unsigned depth = contraction.getDepth();
  auto add = [&](Corner corner, Number k, Value sums) -> Values {
    std::array<Value, 2> operands;
    for (unsigned number : {0, 1}) {
      const OperandSlice *slice = slices.find(contraction, number);
      Value buffer = slice ? packed.at(slice) : terms.at(contraction);
      Corner at = {corner[number], k.value};
      if (cast<SharedType>(buffer.getType()).getSlow() == depth)
        std::swap(at[0], at[1]);
      operands[number] = LoadSharedOp::create(
          b,
          getTileType(owner.sumType,
                      getOperandLayout(loops.schedule, owner.operandBytes,
                                       contraction.getSide(number), depth)),
          buffer, at);
    }
    return {
        ContractOp::create(b, sums.getType(), operands[0], operands[1], sums,
                           IntrinsicAttr::get(b.getContext(), Intrinsic::Fma),
                           contraction.getChained())};
  };
  Number count = owner.inside(depth, step);
  Value buffer = totals.at(contraction);
  forEachBlock(depth, left, [&](Corner corner) {
    Value sums = emitLoop(zero, count, 1,
                          owner.createZeros(owner.sumType, getBlock(depth)),
                          [&](Number k, ValueRange state) {
                            return add(corner, k, state.front());
                          })
                     .front();
    Value total = LoadSharedOp::create(b, sums.getType(), buffer, corner);
    if (isa<FloatType>(owner.sumType))
      total = arith::AddFOp::create(b, total, sums);
    else
      total = arith::AddIOp::create(b, total, sums);
    StoreSharedOp::create(b, total, buffer, corner);
  });
}

/// The sums of the first contractions, for the columns from `left` on.
void CpuTile::multiply(Number left) {
  for (ContractOp contraction : slices.first)
    clear(contraction, left);
  auto [begin, end] = owner.findStepsAlongK();
  emitLoop(begin, end, 1, [&](Number number) {
    Number step = number * tiling.tile[K];
    for (const OperandSlice &slice : slices.operands)
      if (slice.side == N || (slice.side == M && !owner.isOneTile(K)))
        pack(slice, slice.side == N ? left : origin[M], step);
    for (ContractOp contraction : slices.first)
      addProducts(contraction, left, step);
  });
}

//===- Rows ---------------------------------------------------------------===//

Value CpuTile::loadRow(Value buffer, const Layout &layout, Number row,
                       Number column) {
  return LoadSharedOp::create(
      b,
      getTileType(cast<SharedType>(buffer.getType()).getElementType(), layout),
      buffer, ValueRange{row.value, column.value});
}

Value CpuTile::loadState(Value result, Number row) {
  return loadRow(totals.at(result), Layout(), row, zero);
}

void CpuTile::storeState(Value result, Number row, Value value) {
  StoreSharedOp::create(b, value, totals.at(result),
                        ValueRange{row.value, zero.value});
}

/// One row, with the results of the reductions of the first sweeps.
Span CpuTile::createRow(TileEmitter &emitter, Number row, size_t sweepsDone) {
  Span span = loops.createSpan(Layout(), origin[M] + row);
  Tile tile{{&span}};
  for (const Slice &sweep : ArrayRef(slices.sweeps).take_front(sweepsDone))
    for (Operation *op : sweep.sinks)
      if (isa<ReduceOp>(op))
        for (Value result : op->getResults())
          emitter.set(result, tile, loadState(result, row));
  return span;
}

/// Lets `update` work on the state of one row.
void CpuTile::updateState(const Slice &sweep, Number row,
                          function_ref<void(SweepState &)> update) {
  SweepState state(owner, sweep);
  for (auto &[op, own] : state.values)
    for (Value result : op->getResults())
      own.push_back(loadState(result, row));
  state.rescaleInMemory = [&](ContractOp contraction, Value factor) {
    Layout layout = getBlock(N).only(lBit);
    Value buffer = totals.at(contraction);
    emitLoop(zero, owner.inside(L, origin[L]), layout.getExtent(L),
             [&](Number column) {
               Value sums = loadRow(buffer, layout, row, column);
               StoreSharedOp::create(
                   b,
                   arith::MulFOp::create(b, sums, conform(b, factor, layout)),
                   buffer, ValueRange{row.value, column.value});
             });
  };
  update(state);
  for (auto &[op, own] : state.values)
    for (auto [result, value] : llvm::zip(op->getResults(), own))
      storeState(result, row, value);
}

void CpuTile::visit(size_t sweepNumber, Number left) {
  const Slice &sweep = slices.sweeps[sweepNumber];
  auto chained = llvm::filter_to_vector(slices.chained, [&](ContractOp op) {
    return llvm::is_contained(sweep.sinks, op);
  });
  forEachRow([&](Number row) {
    TileEmitter emitter = owner.createEmitter();
    Span rows = createRow(emitter, row, sweepNumber),
         columns = owner.createColumns(left);
    Tile tile{{&rows, &columns}};
    for (ContractOp contraction : slices.first)
      emitter.set(contraction, tile,
                  loadRow(totals.at(contraction), columns.layout, row, zero));
    updateState(sweep, row, [&](SweepState &state) {
      SweepStep step(state, emitter, tile, rows.first, rows.first, left);
      step.run();
      for (ContractOp contraction : chained)
        StoreSharedOp::create(b, step.getTerms(contraction),
                              terms.at(contraction),
                              ValueRange{row.value, zero.value});
    });
  });
  if (chained.empty())
    return;
  for (const OperandSlice &slice : slices.operands)
    if (slice.side == L)
      pack(slice, origin[L], left);
  for (ContractOp contraction : chained)
    addProducts(contraction, origin[L], left);
}

void CpuTile::runSweep(size_t number) {
  const Slice &sweep = slices.sweeps[number];
  for (Operation *op : sweep.sinks)
    if (auto contraction = dyn_cast<ContractOp>(op))
      clear(contraction, origin[L]);
  forEachRow([&](Number row) {
    updateState(sweep, row, [](SweepState &state) {
      for (auto &[op, own] : state.values)
        own = state.createIdentity(op);
    });
  });
  if (owner.isOneTile(N)) {
    visit(number, zero);
  } else {
    auto [begin, end] = owner.findStepsAlongN(sweep);
    emitLoop(begin, end, 1, [&](Number step) {
      multiply(step * tiling.tile[N]);
      visit(number, step * tiling.tile[N]);
    });
  }
  if (llvm::any_of(sweep.ops, llvm::IsaPred<WeightOp>))
    forEachRow([&](Number row) {
      updateState(sweep, row, std::mem_fn(&SweepState::settle));
    });
}

void CpuTile::runEpilogue(ArrayRef<ContractOp> contractions, unsigned axis) {
  int64_t width = loops.schedule.width;
  Layout layout = Layout().with(axis, Digit::lane(width));
  forEachRow([&](Number row) {
    TileEmitter emitter = owner.createEmitter();
    Span rows = createRow(emitter, row, slices.sweeps.size());
    Tile ofRow{{&rows}};
    emitter.finish(slices.rows.sinks, ofRow);
    if (slices.epilogue.sinks.empty())
      return;
    emitLoop(zero, owner.inside(axis, origin[axis]), width, [&](Number column) {
      Span columns = loops.createSpan(layout, origin[axis] + column);
      Tile tile{{&rows}};
      tile.spans[axis] = &columns;
      for (ContractOp contraction : contractions)
        emitter.set(contraction, tile,
                    loadRow(totals.at(contraction), layout, row, column));
      emitter.load(slices.epilogue.ops, tile);
      emitter.finish(slices.epilogue.sinks, tile);
    });
  });
}

void CpuTile::run() {
  allocate();
  if (!slices.isSwept()) {
    multiply(origin[N]);
    return runEpilogue(slices.first, N);
  }
  for (const OperandSlice &slice : slices.operands)
    if (slice.side == M && owner.isOneTile(K))
      pack(slice, origin[M], zero);
  if (owner.isOneTile(N))
    multiply(zero);
  for (size_t number : llvm::seq(slices.sweeps.size()))
    runSweep(number);
  runEpilogue(slices.chained, L);
}

void buildTileOnCpu(ContractionLoops &owner) { CpuTile(owner).run(); }

} // namespace mlir::fuse::kernel
