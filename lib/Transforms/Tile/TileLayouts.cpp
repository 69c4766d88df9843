// The layouts that a schedule gives to tiles.

#include "Transforms/Tile/TileLayouts.h"

#include "Analysis/Cost.h"

namespace mlir::fuse::kernel {

using matmul::K, matmul::M, matmul::N;

Schedule getTileSchedule(KernelOp kernel) {
  Schedule s = *kernel.getSchedule();
  if (kernel.getVectorized())
    return s;
  // A held row then has no edge to fall back on.
  bool hasEdge =
      s.hold == Schedule::InRegisters && s.vectorAxis == Inner && s.width > 1;
  s.unroll[s.vectorAxis] = (s.unroll[s.vectorAxis] + hasEdge) * s.width;
  s.width = 1;
  s.peel = 0;
  s.tiling.lanes = {1, 1};
  return s;
}

Digits spread(int64_t count, int64_t threads, int64_t stride, int64_t lanes) {
  return {Digit::reg(count), Digit::thread(threads, stride),
          Digit::lane(lanes)};
}

int64_t getThreadStride(const Schedule &schedule, unsigned axis) {
  return axis == schedule.vectorAxis ? 1 : schedule.threads[1 - axis];
}

Layout getRowsLayout(const Schedule &s, bool transposes) {
  Layout layout;
  for (unsigned axis : {Rows, Inner}) {
    Digits digits = spread(s.unroll[axis], s.threads[axis],
                           getThreadStride(s, axis), s.lanes(axis));
    if (axis == Rows && transposes)
      std::swap(digits[0], digits[1]);
    layout = layout.with(axis, digits);
  }
  return layout;
}

/// An instruction that can read an operand either way takes it as memory has
/// it.
SharedType getStagedType(const Schedule &schedule, Type element, unsigned side,
                         const Target &target) {
  const Tiling &tiling = schedule.tiling;
  int64_t bytes = bytesOf(element);
  bool isFma = tiling.intrinsic == Tiling::Fma;
  bool takesEither = isFma
                         ? !target.isGpu() && side == M
                         : bytes == 2 && (tiling.intrinsic == Tiling::MmaSync ||
                                          tiling.intrinsic == Tiling::Wgmma);
  bool alongK = takesEither ? tiling.alongK[side] : !isFma;
  unsigned slow = alongK ? side : K, fast = alongK ? K : side;
  int64_t run = tiling.tile[fast];
  // The CPU streams one block's panel of N from its first-level cache.
  if (!target.isGpu() && side == N)
    run = tiling.tile[N] / tiling.waves[N];
  else if (!isFma || (!target.isGpu() && !alongK))
    run = std::min(run, lineBytes / bytes);
  return SharedType::get(element.getContext(), element, tiling.tile[slow], slow,
                         tiling.tile[fast], fast, run,
                         /*swizzle=*/isFma ? 1 : run * bytes / pieceBytes,
                         /*padding=*/0, /*stages=*/1);
}

/// Neighbouring threads follow memory.
Layout getLoadLayout(const Schedule &schedule, Type element, unsigned side,
                     const Target &target) {
  const Tiling &tiling = schedule.tiling;
  unsigned along = tiling.alongK[side] ? K : side,
           other = tiling.alongK[side] ? side : K;
  int64_t lanes = tiling.lanes[side], threads = schedule.workgroupSize();
  int64_t vectors = tiling.tile[along] / lanes, rows = tiling.tile[other];
  int64_t across = std::min(vectors, threads);
  bool transposes =
      getStagedType(schedule, element, side, target).getFast() != along;
  if (transposes && tiling.intrinsic >= Tiling::Mfma2) {
    // AMD's instructions have no transposing load. A thread turns a few rows in
    // its registers and stores 8 bytes of each column, beside its neighbours'.
    int64_t square = std::max<int64_t>(
        std::min({rows * vectors / threads, 8 / bytesOf(element), rows}), 1);
    int64_t down = std::min(rows / square, threads);
    across = std::min(vectors, threads / down);
    return Layout()
        .with(along, spread(vectors / across, across, down, lanes))
        .with(other, {Digit::reg(rows / square / down), Digit::thread(down, 1),
                      Digit::reg(square)});
  }
  // Those that transpose store to the same banks, so they take just a sector.
  constexpr int64_t sectorBytes = 32;
  if (transposes)
    across =
        std::min(across, std::max({sectorBytes / (lanes * bytesOf(element)),
                                   threads / rows, int64_t{1}}));
  int64_t down = std::min(threads / across, rows);
  return Layout()
      .with(along, spread(vectors / across, across, 1, lanes))
      .with(other, spread(rows / down, down, across, 1));
}

Layout getEpilogueLayout(const Schedule &schedule) {
  int64_t threads = schedule.workgroupSize(), rows = schedule.tiling.tile[M];
  int64_t vectors = schedule.tiling.tile[N] / schedule.width;
  int64_t across = std::min(threads, vectors);
  int64_t down = std::min(threads / across, rows);
  return Layout()
      .with(M, spread(rows / down, down, across, 1))
      .with(N, spread(vectors / across, across, 1, schedule.width));
}

Variation getContractionScopes(const IndexedKernel &kernel) {
  constexpr AxisSet sides = axisBit(M) | axisBit(N);
  Variation scopes = kernel.getVariation();
  for (Operation &op : kernel.getBody()) {
    AxisSet scope = scopes.lookup(&op) & (sides | axisBit(K));
    for (Value operand : op.getOperands())
      scope |= scopes.lookup(operand.getDefiningOp());
    scopes[&op] = isa<ContractOp, StoreOp>(op) ? sides : scope;
  }
  return scopes;
}

} // namespace mlir::fuse::kernel
