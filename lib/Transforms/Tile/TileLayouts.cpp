// The layouts that a schedule gives to tiles.

#include "Transforms/Tile/TileLayouts.h"

#include "Analysis/Cost.h"
#include "Dialect/Kernel/MatrixInstructions.h"
#include "mlir/IR/TypeUtilities.h"

#include <numeric>

namespace mlir::fuse::kernel {

using matmul::M, matmul::N;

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
  s.tiling.lanes.fill(1);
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
                         unsigned depth, const Target &target) {
  const Tiling &tiling = schedule.tiling;
  int64_t bytes = bytesOf(element);
  bool isFma = tiling.intrinsic == Tiling::Fma;
  bool takesEither = isFma
                         ? !target.isGpu() && side == M
                         : bytes == 2 && (tiling.intrinsic == Tiling::MmaSync ||
                                          tiling.intrinsic == Tiling::Wgmma);
  // What was computed from sums has no order in memory.
  bool isLoaded = depth == matmul::depthOf(side);
  bool alongK = takesEither ? !isLoaded || tiling.alongDepth[side] : !isFma;
  unsigned slow = alongK ? side : depth, fast = alongK ? depth : side;
  int64_t run = tiling.tile[fast];
  // The CPU streams one block's panel of N from its first-level cache.
  if (!target.isGpu() && side != M)
    run = tiling.tile[side] / tiling.waves[side];
  else if (!isFma || (!target.isGpu() && !alongK))
    run = std::min(run, lineBytes / bytes);
  int64_t padding = side == matmul::L ? getChainedPadding(tiling, bytes) : 0;
  return SharedType::get(
      element.getContext(), element, tiling.tile[slow], slow, tiling.tile[fast],
      fast, run, /*swizzle=*/isFma || padding ? 1 : run * bytes / pieceBytes,
      padding, /*stages=*/1);
}

bool holdsLhs(const Schedule &schedule) {
  return schedule.tiling.isAmds() && schedule.hold == Schedule::InRegisters &&
         schedule.tiling.alongDepth[M];
}

bool takesDirectLoads(const Schedule &schedule, Type element, unsigned side) {
  const Tiling &tiling = schedule.tiling;
  int64_t bytes = bytesOf(element);
  int64_t run = std::min(tiling.tile[matmul::K] * bytes, lineBytes);
  return tiling.intrinsic == Tiling::Mfma4 && tiling.stages > 1 &&
         side != matmul::L && tiling.alongDepth[side] &&
         tiling.lanes[side] * bytes == pieceBytes &&
         tiling.tile[side] * run >= schedule.wave * pieceBytes;
}

/// Neighbouring threads follow memory.
Layout getLoadLayout(const Schedule &schedule, Type element, unsigned side,
                     const Target &target) {
  const Tiling &tiling = schedule.tiling;
  unsigned depth = matmul::depthOf(side);
  unsigned along = tiling.alongDepth[side] ? depth : side,
           other = tiling.alongDepth[side] ? side : depth;
  int64_t lanes = tiling.lanes[side];
  int64_t threads =
      tiling.producer ? schedule.producerThreads() : schedule.workgroupSize();
  int64_t vectors = tiling.tile[along] / lanes, rows = tiling.tile[other];
  int64_t across = std::min(vectors, threads);
  if (side == M && holdsLhs(schedule))
    return withNeighboursAsLanes(
        getWholeLhsLayout(schedule, bytesOf(element), depth), depth, lanes);
  SharedType staged = getStagedType(schedule, element, side, depth, target);
  if (takesDirectLoads(schedule, element, side)) {
    // Each thread loads the piece that the buffer's swizzle puts in its place.
    across = staged.getSwizzle();
    Digits pieces = spread(vectors / across, across, 1, lanes);
    pieces[1].swizzle = lineBytes / pieceBytes;
    int64_t down = std::min(threads / across, rows);
    return Layout()
        .with(along, pieces)
        .with(other, spread(rows / down, down, across, 1));
  }
  bool transposes = staged.getFast() != along;
  if (transposes && tiling.isAmds()) {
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

Layout withNeighboursAsLanes(const Layout &layout, unsigned axis,
                             int64_t most) {
  Layout scalars = layout.replacing(Digit::Lane, Digit::Register);
  Digits digits(scalars[axis]);
  if (digits.empty() || digits.back().kind != Digit::Register)
    return scalars;
  int64_t lanes = std::gcd(digits.back().size, most);
  digits.back().size /= lanes;
  digits.push_back(Digit::lane(lanes));
  return scalars.with(axis, digits);
}

Layout getSumsLayout(const IndexedKernel &kernel, const Slices &slices,
                     const Schedule &schedule, unsigned depth,
                     const Target &target) {
  unsigned axis = matmul::columnsOf(depth);
  ContractOp first = slices.first.front();
  int64_t lanes = schedule.width;
  if (axis != slices.getLastAxis() && kernel->getVectorized()) {
    lanes = target.isGpu() ? 8 : target.vectorBytes / bytesOf(first.getType());
    if (llvm::any_of(slices.sweeps, [&](const Slice &sweep) {
          return needsWholeVectors(slices, sweep);
        }))
      lanes = std::gcd(lanes, kernel.getExtents()[N].getKnownDivisor());
  }
  return withNeighboursAsLanes(
      target.isGpu()
          ? getAccumulatorLayout(schedule, bytesOf(first.getLhs().getType()),
                                 depth)
          : Layout().with(axis, Digit::reg(schedule.tiling.tile[axis])),
      axis, lanes);
}

/// The rows of one matrix instruction.
constexpr int64_t blockRows = 16;

Layout getAccessLayout(const Schedule &schedule, unsigned axis) {
  const Tiling &tiling = schedule.tiling;
  int64_t width = tiling.tile[axis] / tiling.waves[axis];
  int64_t lanes = std::min(schedule.width, width), vectors = width / lanes;
  int64_t across = std::min(schedule.wave, vectors);
  int64_t down = std::min(schedule.wave / across, blockRows);
  return Layout()
      .with(M, {Digit::reg(tiling.tile[M] / tiling.waves[M] / blockRows),
                Digit::thread(tiling.waves[M], schedule.wave),
                Digit::reg(blockRows / down), Digit::thread(down, across)})
      .with(axis,
            {Digit::thread(tiling.waves[axis], schedule.wave * tiling.waves[M]),
             Digit::reg(vectors / across), Digit::thread(across, 1),
             Digit::lane(lanes)});
}

Schedule getSubtileSchedule(Schedule schedule, unsigned axis) {
  Tiling &tiling = schedule.tiling;
  tiling.tile[M] = tiling.waves[M] * blockRows;
  tiling.tile[axis] /= std::exchange(tiling.subtiles, 1);
  return schedule;
}

} // namespace mlir::fuse::kernel
