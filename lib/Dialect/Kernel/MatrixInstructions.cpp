// The matrix instructions, each as the layouts of its operands and its result.

#include "Dialect/Kernel/MatrixInstructions.h"

#include "llvm/ADT/STLExtras.h"

namespace mlir::fuse::kernel {

using namespace matmul;

/// A wave of one thread has no neighbours, and takes its blocks in turn.
static bool takesBlocksInTurn(const Schedule &schedule) {
  return schedule.wave == 1;
}

int64_t getMfmaLanes(int64_t intrinsic, int64_t operandBytes) {
  if (operandBytes >= 4)
    return 1;
  if (intrinsic == Tiling::Mfma2)
    return 4;
  return (intrinsic == Tiling::Mfma4 ? 16 : 8) / operandBytes;
}

MatrixInstruction MatrixInstruction::get(const Schedule &schedule,
                                         int64_t operandBytes, unsigned depth) {
  auto reg = Digit::reg, lane = Digit::lane;
  auto thread = Digit::thread;
  unsigned across = columnsOf(depth);
  /// The accumulator's digits along its rows and columns, then those of the
  /// operands.
  auto row = [&](const Digits &m, const Digits &n, const Digits &lhs,
                 const Digits &rhs, const Digits &k) {
    Layout accumulator = Layout().with(M, m).with(across, n);
    Layout summed = Layout().with(depth, k);
    Offsets shape;
    for (unsigned axis : {M, N, K, L})
      shape[axis] = accumulator.getExtent(axis) * summed.getExtent(axis);
    return MatrixInstruction{
        shape, {summed.with(M, lhs), summed.with(across, rhs)}, accumulator};
  };
  const Tiling &tiling = schedule.tiling;
  int64_t width =
      std::max<int64_t>(tiling.tile[across] / tiling.waves[across], 1);
  // AMD's instructions give a thread part of a column. Their operands are
  // passed the other way round, so that it gets part of a row, as one vector.
  Digits amdLine = {thread(16, 1)};
  Digits nvidiaRows = {reg(2), thread(8, 4)};
  Digits nvidiaDepth = {reg(2), thread(4, 1), lane(4 / operandBytes)};

  switch (tiling.intrinsic) {
  case Tiling::MmaSync:
    return row(nvidiaRows, {thread(4, 1), reg(2)}, nvidiaRows, {thread(8, 4)},
               nvidiaDepth);
  case Tiling::Wgmma: {
    MatrixInstruction wgmma =
        row(nvidiaRows, {reg(width / 8), thread(4, 1), reg(2)}, nvidiaRows, {},
            nvidiaDepth);
    wgmma.operands = {depth == K ? Layout() : wgmma.operands[0], Layout()};
    return wgmma;
  }
  case Tiling::Mfma2:
  case Tiling::Mfma3:
  case Tiling::Mfma4: {
    // The order along K is free, so a thread loads 16 adjacent bytes for
    // several instructions. Loads of 8 bytes would meet in the banks. Along N
    // the order is that in which the sums already lie.
    int64_t least = getMfmaLanes(tiling.intrinsic, operandBytes);
    Digits sums = {thread(4, 16), lane(4)};
    if (operandBytes == 8)
      std::swap(sums[0], sums[1]);
    Digits terms = {
        thread(4, 16),
        lane(std::max(std::min(tiling.tile[K] / 4, 16 / operandBytes), least))};
    if (depth == N) {
      terms = sums;
      terms.insert(terms.begin(), reg(std::max<int64_t>(least / 4, 1)));
    }
    return row(amdLine, sums, amdLine, amdLine, terms);
  }
  case Tiling::Wmma3:
    return row(amdLine, {lane(8), thread(2, 16)}, amdLine, amdLine, {lane(16)});
  case Tiling::Wmma4:
    return row(amdLine, {thread(2, 16), lane(8)}, amdLine, amdLine,
               {thread(2, 16), lane(8)});
  default:
    break;
  }
  if (takesBlocksInTurn(schedule))
    return row({}, {lane(width)}, {}, {lane(width)}, {});
  // The threads form four rows, and each has a square of four by four.
  int64_t inRow = std::max<int64_t>(schedule.wave / 4, 1);
  Digits columns = {thread(inRow, 1), lane(4)};
  return row({thread(4, inRow), reg(4)}, columns, {thread(4, inRow), lane(4)},
             columns, {});
}

Offsets getWaveStep(const Schedule &schedule, int64_t operandBytes,
                    unsigned depth) {
  Offsets step = MatrixInstruction::get(schedule, operandBytes, depth).shape;
  // One load of matrices serves two instructions side by side.
  if (schedule.tiling.intrinsic == Tiling::MmaSync)
    step[columnsOf(depth)] *= 2;
  return step;
}

/// Repeats one instruction's digits along `side` over a wave's blocks, and over
/// the waves. Along M the blocks are slowest, so that a run of rows is a run of
/// every thread's registers.
static Layout repeat(const Layout &one, unsigned side,
                     const Schedule &schedule) {
  const Tiling &tiling = schedule.tiling;
  Digits digits = {
      Digit::reg(tiling.tile[side] / tiling.waves[side] / one.getExtent(side))};
  if (!takesBlocksInTurn(schedule))
    digits.insert(
        side == M ? digits.end() : digits.begin(),
        Digit::thread(tiling.waves[side],
                      schedule.wave * (side == M ? 1 : tiling.waves[M])));
  llvm::append_range(digits, one[side]);
  return one.with(side, digits);
}

Layout getAccumulatorLayout(const Schedule &schedule, int64_t operandBytes,
                            unsigned depth) {
  Layout one =
      MatrixInstruction::get(schedule, operandBytes, depth).accumulator;
  return repeat(repeat(one, M, schedule), columnsOf(depth), schedule);
}

Layout getOperandLayout(const Schedule &schedule, int64_t operandBytes,
                        unsigned side, unsigned depth) {
  return repeat(
      MatrixInstruction::get(schedule, operandBytes, depth).operands[side != M],
      side, schedule);
}

Layout getWholeLhsLayout(const Schedule &schedule, int64_t operandBytes,
                         unsigned depth) {
  Layout one = getOperandLayout(schedule, operandBytes, M, depth);
  return repeat(one, depth, schedule);
}

int64_t getChainedPadding(const Tiling &tiling, int64_t operandBytes) {
  // With twice the banks, gfx950 serves two such reads of a row at once.
  return !tiling.isMfma() || operandBytes != 2 ? 0
         : tiling.intrinsic == Tiling::Mfma4   ? 16
                                               : 8;
}

const char *findTilingFault(const Schedule &schedule, int64_t operandBytes,
                            unsigned depth) {
  const Tiling &t = schedule.tiling;
  bool isNvidia =
      t.intrinsic == Tiling::MmaSync || t.intrinsic == Tiling::Wgmma;
  if (t.intrinsic != Tiling::Fma && !t.isMfma() &&
      operandBytes > (t.intrinsic == Tiling::MmaSync ? 4 : 2))
    return "has a matrix instruction that takes narrower operands";
  if (t.intrinsic != Tiling::Fma && schedule.wave != (t.isMfma() ? 64 : 32))
    return "has a matrix instruction for waves of another size";
  // `wgmma` works on four waves, and on operands in whole lines.
  constexpr int64_t wgmmaSide = 64;
  unsigned across = columnsOf(depth);
  int64_t width = t.tile[across] / t.waves[across];
  Offsets step = getWaveStep(schedule, operandBytes, depth);
  if (t.tile[M] < step[M] * t.waves[M] || width < step[across] ||
      t.tile[depth] < step[depth])
    return "leaves a wave less than one step of its unit";
  if (t.intrinsic == Tiling::Wgmma &&
      (t.tile[depth] < wgmmaSide || width < wgmmaSide || width > 256))
    return "needs a depth from 64, and waves 64 to 256 wide";
  if (t.intrinsic == Tiling::Wgmma &&
      (t.tile[M] < wgmmaSide || t.waves[M] != t.tile[M] / step[M] ||
       operandBytes != 2))
    return "needs a height from 64, a wave for every 16 rows, and 16-bit "
           "floats";
  if (t.tf32 && !isNvidia)
    return "has no matrix instruction for tf32";
  for (unsigned side : {M, N, L})
    if (t.lanes[side] > t.tile[t.alongDepth[side] ? depthOf(side) : side])
      return "loads vectors that are longer than its tile";
  if (schedule.width > std::max(t.tile[N], t.tile[L]))
    return "stores vectors that are longer than its tile";
  if (!takesBlocksInTurn(schedule) && across == (t.tile[L] > 1 ? L : N) &&
      width / t.subtiles < (t.intrinsic == Tiling::Wgmma ? 16 : step[across]))
    return "has subtiles that are narrower than a step of its unit";
  if (t.producer && (t.intrinsic != Tiling::Wgmma || t.stages < 2))
    return "has a producer, which needs wgmma and two stages";
  if ((t.persistent || t.bulk) && !t.producer)
    return "is persistent or copies in bulk, which needs a producer";
  if (takesBlocksInTurn(schedule)
          ? schedule.workgroupSize() != 1 || t.lanes[across] > width
          : schedule.workgroupSize() !=
                t.waves[M] * t.waves[across] * schedule.wave)
    return "has other threads than its waves do";
  return nullptr;
}

} // namespace mlir::fuse::kernel
