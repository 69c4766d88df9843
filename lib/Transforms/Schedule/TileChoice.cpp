// Picks the tiling of a matrix product. Each decision follows from those before
// it, forced ones included.

#include "Transforms/Schedule/TileChoice.h"

#include "Analysis/Nest.h"
#include "Dialect/Kernel/MatrixInstructions.h"
#include "Target/MatrixFeatures.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/MathExtras.h"

namespace mlir::fuse::matmul {

constexpr int64_t kiB = 1024;
/// The row of a tile in workgroup memory that covers all banks once.
constexpr int64_t lineBytes = 128;
/// `wgmma` works on four waves, and on operands in whole lines.
constexpr int64_t wgmmaSide = 64;
/// Two waves for each of four SIMDs.
constexpr int64_t amdWaves = 8;

static int64_t fit(int64_t extent, int64_t least, int64_t most) {
  return std::clamp<int64_t>(llvm::PowerOf2Ceil(extent), least,
                             std::max(least, most));
}

namespace {

class Chooser {
public:
  Chooser(const Profile &profile, const Target &target, llvm::StringRef forced)
      : profile(profile), target(target) {
    // No field is negative unless it is left open.
    for (Schedule::Field field : wish.getFields())
      *field.value = -1;
    wish.indexBits = s.indexBits;
    llvm::cantFail(wish.update(forced));
    for (auto [extent, range] : llvm::zip(extents, profile.ranges))
      extent = range.typical;
    // With a choice that suits many rows, a row is summed alike in any batch.
    constexpr int64_t manyRows = 1 << 16;
    if (wish.batchInvariant == 1) {
      extents[M] = manyRows;
      extents[N] = isSwept() ? manyRows : std::max(extents[N], 2 * wgmmaSide);
    }
  }

  llvm::Expected<Schedule> run();

private:
  static int64_t either(int64_t wished, int64_t usual) {
    return wished < 0 ? usual : wished;
  }
  Tiling::Intrinsic chipIntrinsic() const;
  int64_t operandBytes() const;
  bool isSwept() const { return profile.sweeps > 0; }
  /// The axis along which the epilogue runs, and the one that is summed last.
  unsigned lastAxis() const { return profile.chained ? L : N; }
  unsigned lastDepth() const { return profile.chained ? N : K; }
  /// Whether one tile is sure to hold all of `axis`.
  bool holds(unsigned axis) const {
    return profile.ranges[axis].least > 0 &&
           profile.ranges[axis].most <= t.tile[axis];
  }
  int64_t countTiles() const;
  int64_t countRounds() const {
    return llvm::divideCeilSigned(countTiles(), target.computeUnits);
  }
  /// The trips of a workgroup's innermost loop.
  int64_t countSteps() const;
  /// The most parts into which the last sum is worth splitting.
  int64_t countParts() const;
  /// The sums that a thread keeps.
  int64_t countSums() const;
  /// The widest element of the epilogue. The parts of a split sum are not
  /// rounded.
  int64_t storedBytes() const {
    return std::max(profile.accessBytes, t.splitK > 1 ? profile.sumBytes : 0);
  }
  int64_t countScratchBytes() const;
  bool keepsTermsInRegisters() const;
  int64_t countSharedBytes() const;
  bool fits() const {
    return countSharedBytes() <=
           (isNvidia() ? features.workgroupBytes : target.workgroupBytes);
  }
  /// AMD: the workgroups that give four SIMDs two waves each, so that one
  /// multiplies while the other waits; and whether so many fit.
  int64_t countResident() const {
    return std::max<int64_t>(amdWaves / (t.waves[M] * t.waves[N]), 1);
  }
  bool leavesRoom() const {
    return fits() && countSharedBytes() * countResident() <= features.unitBytes;
  }
  /// The registers of a thread that its sums, a held `lhs` and a sweep's next
  /// tiles take.
  int64_t countKeptRegisters() const;
  /// Of a wave's 256, with which LLVM does not spill. The instructions of the
  /// later chips take wider fragments.
  int64_t limitKeptRegisters() const {
    return t.intrinsic == Tiling::Mfma2 || t.intrinsic == Tiling::Mfma3 ? 192
                                                                        : 168;
  }
  bool isNvidia() const {
    return t.intrinsic == Tiling::MmaSync || t.intrinsic == Tiling::Wgmma;
  }
  /// Whether some operand is loaded less than a word at a time.
  bool isNarrow() const {
    return llvm::any_of(std::array{M, N, L}, [&](unsigned side) {
      return profile.sides[side].count && t.lanes[side] * operandBytes() < 4;
    });
  }
  bool mayUseWgmma() const {
    return features.hasWgmma && t.intrinsic == Tiling::MmaSync &&
           profile.operands == Profile::Operands::Half && !isNarrow() &&
           w.intrinsic != Tiling::MmaSync;
  }
  /// The most sums that a thread may keep, given the code that each takes.
  int64_t limitSums(int64_t most) const {
    constexpr int64_t mostInstructions = 8192, least = 16;
    return std::min(
        most, std::max(mostInstructions / (profile.instructions + 1), least));
  }

  void chooseIntrinsic();
  void chooseLanes();
  void tileForCpu();
  void chooseArea();
  void adaptAreaToWgmma();
  void adaptAreaToMfma();
  void chooseWaves();
  void chooseDepth();
  void tileSweeps();
  void fitSweepToAmd(int64_t leastColumns);
  void shareUnit();
  void chooseProducer();
  void chooseSplitK();
  void chooseSubtiles();
  void chooseStages();
  void shortenTransposedLoads();
  const char *findFault() const;

  const Profile &profile;
  const Target &target;
  MatrixFeatures features = getMatrixFeatures(target);
  std::array<int64_t, 4> extents;
  Schedule s, wish;
  Tiling &t = s.tiling;
  const Tiling &w = wish.tiling;
};

Tiling::Intrinsic Chooser::chipIntrinsic() const {
  switch (features.unit) {
  case MatrixUnit::None:
    return Tiling::Fma;
  case MatrixUnit::TensorCore:
    return Tiling::MmaSync;
  case MatrixUnit::Cdna2:
    return Tiling::Mfma2;
  case MatrixUnit::Cdna3:
    return Tiling::Mfma3;
  case MatrixUnit::Cdna4:
    return Tiling::Mfma4;
  case MatrixUnit::Rdna3:
    return Tiling::Wmma3;
  case MatrixUnit::Rdna4:
    return Tiling::Wmma4;
  }
  llvm_unreachable("every unit is handled");
}

int64_t Chooser::operandBytes() const {
  if (t.intrinsic == Tiling::Fma ||
      profile.operands == Profile::Operands::Single ||
      profile.operands == Profile::Operands::Double)
    return profile.sumBytes;
  if (profile.float8 != CodeGenFeatures::Float8::None &&
      profile.float8 == features.float8)
    return 1;
  return profile.operands == Profile::Operands::Half ? 2 : 1;
}

int64_t Chooser::countTiles() const {
  unsigned across = isSwept() ? L : N;
  return profile.batch * llvm::divideCeilSigned(extents[M], t.tile[M]) *
         llvm::divideCeilSigned(extents[across], t.tile[across]);
}

int64_t Chooser::countSteps() const {
  if (isSwept() && !holds(K))
    return llvm::divideCeilSigned(extents[K], t.tile[K]);
  unsigned axis = isSwept() ? N : K;
  return llvm::divideCeilSigned(extents[axis], t.tile[axis] * t.splitK);
}

int64_t Chooser::countParts() const {
  constexpr int64_t leastColumns = 256, leastDepth = 1024;
  if (profile.sweeps > 1)
    return 1;
  return std::max<int64_t>(
      isSwept() ? extents[N] / leastColumns : extents[K] / leastDepth, 1);
}

int64_t Chooser::countSums() const {
  return t.tile[M] * (t.tile[N] * profile.first + t.tile[L] * profile.chained) /
         (t.waves[M] * t.waves[N] * s.wave);
}

/// Each wave turns 16 rows of a subtile at a time.
int64_t Chooser::countScratchBytes() const {
  constexpr int64_t rows = 16, padding = 32;
  unsigned axis = lastAxis();
  if (t.intrinsic == Tiling::Fma)
    return 0;
  return rows * t.waves[M] *
         (t.tile[axis] / t.subtiles * storedBytes() + padding * t.waves[axis]);
}

/// Whether a chained contraction takes its `lhs` from where the sums lie. That
/// is the same for any tile.
bool Chooser::keepsTermsInRegisters() const {
  Schedule any = s;
  any.tiling.tile.fill(wgmmaSide);
  any.tiling.waves.fill(1);
  return kernel::getWholeLhsLayout(any, operandBytes(), N)
      .hasSameThreads(kernel::getAccumulatorLayout(any, operandBytes()));
}

int64_t Chooser::countKeptRegisters() const {
  // Both halves of a gfx11 wave hold the same operands.
  int64_t threads = t.waves[M] * (t.intrinsic == Tiling::Wmma3 ? 16 : s.wave);
  int64_t held = s.hold ? profile.sides[M].count * t.tile[M] * t.tile[K] *
                              operandBytes() / threads
                        : 0;
  // A sweep's sums are there a second time, narrowed.
  int64_t lines = profile.first * t.tile[M] +
                  profile.sides[N].count * t.tile[K] +
                  profile.sides[L].count * t.tile[L];
  int64_t passing =
      isSwept() ? lines * t.tile[N] * operandBytes() / (t.waves[M] * s.wave)
                : 0;
  return (countSums() * profile.sumBytes + passing + held) / 4;
}

int64_t Chooser::countSharedBytes() const {
  // A sweep keeps its `lhs` if that is one tile. What a loop along K stands
  // beside is not pipelined. With one step a sweep is no loop, and a producer
  // runs ahead with all operands alike.
  bool isResident = isSwept() && holds(K) && !(t.producer && holds(N));
  int64_t stages = isResident && holds(N) && t.splitK == 1 ? 1 : t.stages;
  auto count = [&](unsigned side, bool isPipelined) {
    int64_t row = t.tile[depthOf(side)] * operandBytes();
    if (side == L)
      row += llvm::divideCeilSigned(row, lineBytes) *
             kernel::getChainedPadding(t, operandBytes());
    return profile.sides[side].count * t.tile[side] * row *
           (isPipelined ? stages : 1);
  };
  // Each sweep has a copy of it, and a persistent workgroup the next one too.
  int64_t copies = s.hold ? 0
                   : isResident
                       ? std::max<int64_t>(profile.sweeps, 1) + t.persistent
                       : 1;
  int64_t total = count(M, !isResident) * copies + count(N, true) +
                  count(L, isResident || t.producer);
  if (target.isGpu() && profile.chained && !keepsTermsInRegisters())
    total += profile.chained * t.tile[M] * t.tile[N] * operandBytes();
  if (!target.isGpu()) {
    constexpr int64_t alignment = 1024;
    for (auto [axis, number] : {std::pair(N, profile.first + profile.chained),
                                std::pair(L, profile.chained)})
      total += number * t.tile[M] *
               (t.tile[axis] * profile.sumBytes + cpuSumPadding);
    total += isSwept() ? profile.stateBytes * t.tile[M] + alignment : 0;
  } else if (constexpr int64_t signalBytes = 1024; t.producer) {
    total += countScratchBytes() + signalBytes;
  } else {
    // The epilogue takes the place of the operands once those are done with.
    total = std::max(total, countScratchBytes());
  }
  return total;
}

void Chooser::chooseIntrinsic() {
  t.tf32 = w.tf32 == 1 && profile.operands == Profile::Operands::Single &&
           chipIntrinsic() == Tiling::MmaSync;
  t.intrinsic = chipIntrinsic();
  bool isWide = profile.operands == Profile::Operands::Single ||
                profile.operands == Profile::Operands::Double;
  if (w.intrinsic == Tiling::Fma ||
      profile.operands == Profile::Operands::Other ||
      (isWide && !t.tf32 && !t.isMfma()))
    t.intrinsic = Tiling::Fma;
}

/// A vector lies wholly inside its extent, or wholly outside.
void Chooser::chooseLanes() {
  int64_t most = target.vectorBytes / operandBytes();
  for (unsigned side : {M, N, L}) {
    if (!profile.sides[side].count)
      continue;
    t.alongDepth[side] =
        either(w.alongDepth[side], profile.sides[side].isAlongDepth);
    t.lanes[side] =
        std::min({either(w.lanes[side], most), most,
                  profile.divisors[t.alongDepth[side] ? depthOf(side) : side]});
  }
  most = target.vectorBytes / profile.sumBytes;
  if (target.isGpu())
    most = std::min(2 * most, target.vectorBytes / profile.writeBytes);
  s.width =
      std::min({either(wish.width, most), most, profile.divisors[lastAxis()]});
}

/// The sums of one block take half of the vector registers. The tile and its
/// operands stay in the second-level cache, and a panel of N in the first.
void Chooser::tileForCpu() {
  int64_t lanes = target.vectorBytes / profile.sumBytes;
  int64_t side = 512 / profile.sumBytes;
  for (unsigned axis : {M, N, K})
    t.tile[axis] =
        either(w.tile[axis], fit(extents[axis], axis == M ? 4 : lanes,
                                 axis == M ? 128 : side));
  if (profile.chained)
    t.tile[L] = either(w.tile[L], fit(extents[L], lanes, longestHeldAxis));
  if (isSwept()) {
    // A sweep has a whole row of its tile in registers.
    t.tile[N] =
        either(w.tile[N], fit(extents[N], lanes,
                              extents[N] > 8 * lanes ? 4 * lanes : 8 * lanes));
    if (profile.ranges[K].most <= longestHeldAxis)
      t.tile[K] =
          either(w.tile[K], fit(profile.ranges[K].most, lanes, INT_MAX));
  }
  auto chooseBlocks = [&] {
    for (unsigned axis : {M, N, lastAxis() == L ? L : N}) {
      int64_t block =
          axis == M ? (target.vectorBytes == 64 ? 8 : 4) : 2 * lanes;
      t.waves[axis] =
          either(w.waves[axis], std::max<int64_t>(t.tile[axis] / block, 1));
    }
  };
  chooseBlocks();
  for (auto [axis, least] :
       {std::pair(M, 32), std::pair(N, 32), std::pair(K, 32), std::pair(M, 8)})
    while (!fits() && w.tile[axis] < 0 && t.tile[axis] > least) {
      t.tile[axis] /= 2;
      chooseBlocks();
    }
}

void Chooser::chooseArea() {
  kernel::Offsets step = kernel::getWaveStep(s, operandBytes());
  int64_t most =
      (profile.sumBytes > 4 && !t.isMfma()) || isNarrow() || limitSums(128) < 64
          ? 64
          : 128;
  for (unsigned side : {M, N})
    t.tile[side] = fit(extents[side], step[side], most);
  while (countTiles() * profile.first < target.computeUnits * 3 / 4 &&
         std::max(t.tile[M], t.tile[N]) > 64)
    t.tile[t.tile[M] < t.tile[N] ? N : M] /= 2;
  bool hasWgmma = mayUseWgmma();
  if (hasWgmma && t.tile[M] == 128 && t.tile[N] == 128 && profile.first == 1)
    adaptAreaToWgmma();
  // Products side by side share the registers of one.
  if (profile.first > (hasWgmma ? 2 : 1))
    t.tile[N] = fit(t.tile[N], step[N], most / 2);
  if (t.isMfma() && t.tile[M] == 128 && t.tile[N] * profile.first == 128)
    adaptAreaToMfma();
  for (unsigned side : {M, N})
    t.tile[side] = either(w.tile[side], t.tile[side]);
  if (hasWgmma && std::min(t.tile[M], t.tile[N]) >= wgmmaSide)
    t.intrinsic = Tiling::Wgmma;
}

/// On an H100, half the height is 18% quicker at a K of 64, as more workgroups
/// fit to hide one another's loads and epilogues. Twice the width is 9% quicker
/// at 768 and 14% at 4096, unless the last round of tiles leaves units idle.
void Chooser::adaptAreaToWgmma() {
  constexpr int64_t shortSum = 128, longSum = 256;
  constexpr double wideTileTime = 2 * 0.88;
  if (extents[K] <= shortSum)
    t.tile[M] /= 2;
  if (extents[K] < longSum || w.tile[M] > 0 || limitSums(128) < 128)
    return;
  int64_t rounds = countRounds();
  t.tile[N] *= 2;
  if (countRounds() * wideTileTime > rounds)
    t.tile[N] /= 2;
}

/// Twice the side halves the loads of one operand for each MFMA. That is taken
/// to be worth a tenth, so the last round of tiles must not waste more.
void Chooser::adaptAreaToMfma() {
  constexpr int64_t longSum = 256;
  constexpr double largeTileTime = 2 * 0.9;
  if (extents[K] < longSum || w.tile[M] > 0 || w.tile[N] > 0 ||
      limitSums(128) < 128)
    return;
  // The largest tile leaves no registers for f64, or to transpose bytes.
  bool isTight = profile.sumBytes > 4 ||
                 (operandBytes() == 1 && !(t.alongDepth[M] && t.alongDepth[N]));
  for (unsigned side : {M, N}) {
    if (isTight && t.tile[M] > 128)
      break;
    int64_t rounds = countRounds();
    t.tile[side] *= 2;
    if (countRounds() * largeTileTime > rounds)
      t.tile[side] /= 2;
  }
}

void Chooser::chooseWaves() {
  if (t.intrinsic == Tiling::Wgmma) {
    t.waves[M] = t.tile[M] / 16;
    t.waves[N] = either(w.waves[N], 1);
    return;
  }
  // Sums that a thread keeps. Only `mma.sync` gains from so many registers.
  int64_t sums = t.intrinsic == Tiling::MmaSync ? 128 : 256 / profile.sumBytes;
  int64_t count = std::max<int64_t>(4, countSums() / sums);
  if (t.isMfma())
    count = std::min(count, amdWaves);
  kernel::Offsets step = kernel::getWaveStep(s, operandBytes());
  for (; count > 1; count /= 2) {
    auto own = [&](unsigned side) {
      int64_t length = t.tile[side] / t.waves[side];
      return length > step[side] ? length : 0;
    };
    if (own(M) || own(N))
      t.waves[own(N) > own(M) ? N : M] *= 2;
  }
  for (unsigned side : {M, N})
    t.waves[side] = either(w.waves[side], t.waves[side]);
}

void Chooser::chooseDepth() {
  int64_t line = lineBytes / operandBytes();
  int64_t least = t.intrinsic == Tiling::Wgmma ? line
                  : t.intrinsic == Tiling::Fma
                      ? 8
                      : kernel::getWaveStep(s, operandBytes())[K];
  int64_t most = t.intrinsic == Tiling::Fma ? 16 : isNarrow() ? 32 : line;
  t.tile[K] = fit(extents[K], least, most);
  t.stages = either(w.stages, isNvidia() ? 3 : t.isAmds() ? 1 : 2);
  while (!fits() && t.tile[K] > least)
    t.tile[K] /= 2;
  t.tile[K] = either(w.tile[K], t.tile[K]);
}

/// A row stays in one wave, so waves lie only along M, each with as many blocks
/// of 16 rows as its registers allow.
void Chooser::tileSweeps() {
  bool isWgmma = mayUseWgmma() &&
                 either(w.tile[M], extents[M] + wgmmaSide / 2) >= wgmmaSide &&
                 llvm::all_of(std::array{N, K, L}, [&](unsigned axis) {
                   return either(w.tile[axis], wgmmaSide) >= wgmmaSide;
                 });
  kernel::Offsets least = kernel::getWaveStep(s, operandBytes());
  if (profile.chained) {
    kernel::Offsets chained = kernel::getWaveStep(s, operandBytes(), N);
    least[N] = std::max(least[N], chained[N]);
    least[L] = chained[L];
  }
  least[K] = std::max<int64_t>(least[K], 8);
  if (isWgmma) {
    t.intrinsic = Tiling::Wgmma;
    least = {wgmmaSide, wgmmaSide, wgmmaSide, wgmmaSide};
  }
  int64_t most = isWgmma ? 192 : t.intrinsic == Tiling::MmaSync ? 160 : 128;
  most = most * 4 / profile.sumBytes;
  if (profile.chained)
    t.tile[L] = either(w.tile[L], fit(extents[L], least[L], longestHeldAxis));
  int64_t depth = t.intrinsic == Tiling::Fma ? 16 : lineBytes / operandBytes();
  bool isShort = profile.ranges[K].most <=
                 (t.intrinsic == Tiling::Fma ? 64 : longestHeldAxis);
  t.tile[K] = either(
      w.tile[K], fit(extents[K], least[K], isShort ? longestHeldAxis : depth));

  // Several sweeps over one tile compute its sums once.
  t.tile[N] =
      fit(extents[N], least[N],
          profile.sweeps > 1 && extents[N] <= longestHeldAxis ? longestHeldAxis
          : isWgmma                 ? (profile.chained || holds(K) ? 128 : 256)
          : t.isAmds() && !holds(K) ? 128
                                    : 64);
  t.tile[M] = 16;
  auto isCrowded = [&] {
    return countSums() > most ||
           t.tile[M] * t.tile[N] / (t.waves[M] * s.wave) > limitSums(most);
  };
  while (isCrowded() && t.tile[N] > least[N])
    t.tile[N] /= 2;
  t.tile[N] = either(w.tile[N], t.tile[N]);

  t.tile[M] = fit(extents[M], least[M], 128);
  if (countTiles() * countParts() < target.computeUnits * 3 / 4 &&
      t.tile[M] > 64)
    t.tile[M] = 64;
  t.tile[M] = either(w.tile[M], t.tile[M]);
  t.waves[M] = std::clamp<int64_t>(t.tile[M] / 16, 1, isWgmma ? INT_MAX : 4);
  if (!isWgmma && isCrowded() && t.tile[M] > 64) {
    t.tile[M] = either(w.tile[M], 64);
    t.waves[M] = t.tile[M] / 16;
  }
  if (!isWgmma)
    t.waves[M] = either(w.waves[M], t.waves[M]);

  t.stages = either(w.stages, t.isAmds() ? 1 : 2);
  if (t.isAmds())
    fitSweepToAmd(least[N]);
  chooseProducer();
  if (isWgmma && profile.chained == 1 && profile.first == 1 && !t.producer)
    shareUnit();
  chooseSubtiles();
  for (unsigned axis : {N, K, M, L})
    while (!fits() && w.tile[axis] < 0 && t.tile[axis] > least[axis]) {
      if (axis == N && t.tile[N] <= 32 && t.stages > 1 && !t.producer &&
          w.stages < 0) {
        t.stages = 1;
        continue;
      }
      t.tile[axis] /= 2;
      if (w.waves[M] < 0 || isWgmma)
        t.waves[M] = std::min(t.waves[M], t.tile[M] / 16);
      chooseSubtiles();
    }
}

/// Workgroup memory is the limit on AMD. So `lhs` stays in registers, and a
/// wave takes two blocks of rows if it can, to use what it reads twice.
void Chooser::fitSweepToAmd(int64_t leastColumns) {
  constexpr int64_t blockRows = 16, mostHeld = 64, usualColumns = 32;
  int64_t unheld = countKeptRegisters();
  s.hold = holds(K) && t.alongDepth[M] && wish.hold != Schedule::Nowhere;
  if (countKeptRegisters() - unheld >
      mostHeld * t.tile[M] / t.waves[M] / blockRows)
    s.hold = Schedule::Nowhere;
  if (w.tile[M] > 0 || w.tile[N] > 0 || w.waves[M] > 0)
    return;
  auto isCrowded = [&] {
    return countKeptRegisters() > limitKeptRegisters() ||
           t.tile[M] * t.tile[N] / (t.waves[M] * s.wave) >
               limitSums(limitKeptRegisters());
  };
  // Several sweeps over one tile would else compute its sums again.
  if (profile.sweeps > 1 && holds(N))
    leastColumns = t.tile[N];
  int64_t fewest = std::max(leastColumns, usualColumns);
  for (int64_t rows : {2 * blockRows, blockRows})
    for (int64_t waves : {amdWaves, amdWaves / 2}) {
      Tiling before = t;
      t.tile[M] = rows * waves;
      t.waves[M] = waves;
      chooseSubtiles();
      while ((isCrowded() || !leavesRoom()) && t.tile[N] > fewest)
        t.tile[N] /= 2;
      if (!isCrowded() && leavesRoom() && t.tile[M] < 2 * extents[M] &&
          countTiles() * countParts() * waves >=
              target.computeUnits * amdWaves * 3 / 4)
        return;
      t = before;
    }
  // What is left of the aims is not to spill. More waves share the next tiles.
  if (isCrowded() && extents[M] >= blockRows * amdWaves) {
    t.tile[M] = blockRows * amdWaves;
    t.waves[M] = amdWaves;
  }
  while (isCrowded() && t.tile[N] > leastColumns)
    t.tile[N] /= 2;
}

/// Where the matrix unit is not the limit, it takes three or four groups of
/// waves on a compute unit to hide one another's waits. Small workgroups do
/// that best, if workgroup memory holds so many.
void Chooser::shareUnit() {
  if (w.tile[M] > 0 || w.tile[N] > 0 || t.tile[M] == wgmmaSide)
    return;
  if (t.tile[K] + t.tile[L] <= 2 * wgmmaSide) {
    t.tile[M] = wgmmaSide;
    t.waves[M] = wgmmaSide / 16;
  } else if (t.tile[K] + t.tile[L] <= 4 * wgmmaSide) {
    t.tile[N] = wgmmaSide;
    s.resident = 2;
  }
}

/// A producer keeps `wgmma` busy, if it has only to copy and there is work for
/// more than a few steps. It takes the place of a second workgroup.
void Chooser::chooseProducer() {
  bool mayHaveOne = t.intrinsic == Tiling::Wgmma && profile.sweeps <= 1 &&
                    either(w.stages, 2) > 1 && t.waves[M] * t.waves[N] <= 8;
  // Two groups of waves can hide only so much other work under a chain of
  // products, and have registers for only one first product.
  constexpr int64_t leastSteps = 4, productsPerInstruction = 10;
  bool isMostlyProducts =
      !profile.chained ||
      (profile.first == 1 &&
       extents[K] + t.tile[L] >= productsPerInstruction * profile.instructions);
  int64_t steps =
      llvm::divideCeilSigned(countTiles(), target.computeUnits) *
      llvm::divideCeilSigned(extents[K], t.tile[K]) *
      (isSwept() ? llvm::divideCeilSigned(extents[N], t.tile[N]) : 1);
  t.producer = mayHaveOne &&
               either(w.producer,
                      steps >= leastSteps && isMostlyProducts &&
                          (t.tile[M] > wgmmaSide ||
                           countTiles() <= target.computeUnits) &&
                          llvm::all_of(profile.sides,
                                       std::mem_fn(&Profile::Side::isCopied)));
}

/// Splitting costs a launch and a round trip for the sums, so it is only for
/// long sums that would leave most of the chip idle.
void Chooser::chooseSplitK() {
  constexpr int64_t mostParts = 64;
  if (profile.sweeps > 1)
    return;
  // It takes several lone waves to keep a compute unit's loads in flight.
  int64_t units =
      !target.isGpu() ? target.computeUnits / 2
      : isSwept() ? target.computeUnits * std::max<int64_t>(4 / t.waves[M], 1)
                  : target.computeUnits;
  // So it does if few rows leave them little to do but compute their operand.
  constexpr int64_t fewRows = 32, computingWorkgroups = 8;
  if (target.isGpu() && !isSwept() && t.tile[M] <= fewRows &&
      !profile.sides[N].isCopied)
    units *= computingWorkgroups;
  int64_t most = countParts();
  t.splitK = either(
      w.splitK, std::clamp<int64_t>(
                    std::min(units / std::max<int64_t>(countTiles(), 1), most),
                    1, mostParts));
}

/// A subtile's rows are one line long, so that a wave moves whole lines.
void Chooser::chooseSubtiles() {
  unsigned axis = lastAxis();
  int64_t width = std::max<int64_t>(t.tile[axis] / t.waves[axis], 1);
  int64_t least =
      t.intrinsic == Tiling::Wgmma
          ? 16
          : kernel::getWaveStep(s, operandBytes(), lastDepth())[axis];
  t.subtiles =
      std::clamp<int64_t>(either(w.subtiles, width * storedBytes() / lineBytes),
                          1, std::clamp<int64_t>(width / least, 1, 32));
}

void Chooser::chooseStages() {
  bool isAsynchronous =
      isNvidia() && !isNarrow() &&
      llvm::any_of(profile.sides, std::mem_fn(&Profile::Side::hasPlain));
  // Tiles that few workgroups share wait for memory, and need more in flight.
  int64_t wanted = !isAsynchronous || (profile.chained && !t.producer)  ? 2
                   : t.tile[M] * t.tile[N] * profile.first == 128 * 128 ? 3
                                                                        : 4;
  // So does a `wgmma` workgroup that has its unit to itself: on an H100, 6
  // stages of 64 by 64 take 25% less time than 4.
  if (t.producer || (isAsynchronous && t.intrinsic == Tiling::Wgmma &&
                     countTiles() * t.splitK <= target.computeUnits))
    wanted = 6;
  // A masked sweep pairs its tiles, which takes a few for each unit.
  t.stages = 2;
  t.persistent = t.producer &&
                 either(w.persistent, countTiles() > target.computeUnits *
                                                         (isSwept() ? 3 : 1));
  t.persistent &= fits();
  t.stages = t.producer ? wanted : std::clamp<int64_t>(countSteps(), 1, wanted);
  while (!fits() && t.stages > 1) {
    if (--t.stages == 1 && t.producer) {
      t.producer = t.persistent = 0;
      t.stages = 2;
    }
  }
  if (t.isAmds() && !leavesRoom())
    t.stages = 1;
  t.stages = either(w.stages, t.stages);
  s.prefetch = t.isAmds() && t.stages == 1 &&
               either(wish.prefetch, w.stages < 0 && countSteps() > 1);
  // Writing tensor maps delays a workgroup's first copy, which one tile does
  // not make up for. Products side by side measure 3% slower with them.
  t.bulk = t.producer && either(w.bulk, t.persistent && profile.first == 1);
}

/// A thread that transposes in its registers should have enough rows to store
/// whole words.
void Chooser::shortenTransposedLoads() {
  constexpr int64_t word = 4;
  for (unsigned side : {M, N, L}) {
    int64_t bytes = t.tile[side] * t.tile[depthOf(side)] * operandBytes();
    while (!t.alongDepth[side] && w.lanes[side] < 0 && t.lanes[side] > 1 &&
           t.lanes[side] * operandBytes() > word &&
           bytes / s.workgroupSize() / t.lanes[side] < word)
      t.lanes[side] /= 2;
  }
}

const char *Chooser::findFault() const {
  for (unsigned depth : {unsigned{K}, lastDepth()})
    if (const char *fault = kernel::findTilingFault(s, operandBytes(), depth))
      return fault;
  if (s.workgroupSize() + s.producerThreads() > target.maxThreads)
    return "has too many threads";
  int64_t sums = target.isGpu()
                     ? countSums()
                     : t.tile[M] * t.tile[N] / (t.waves[M] * t.waves[N]);
  if (sums > (isSwept() ? 512 : 256) ||
      (target.isGpu() && !isSwept() &&
       sums * s.workgroupSize() > (t.isMfma() ? 64 : 32) * kiB))
    return "needs too many registers";
  return fits() ? nullptr : "does not fit in workgroup memory";
}

llvm::Expected<Schedule> Chooser::run() {
  t.enabled = 1;
  s.wave = target.waveSize;
  s.indexBits = wish.indexBits;
  chooseIntrinsic();
  chooseLanes();
  if (target.isGpu()) {
    if (isSwept()) {
      tileSweeps();
    } else {
      chooseArea();
      chooseWaves();
      chooseSubtiles();
      chooseDepth();
      chooseProducer();
    }
    chooseSplitK();
    if (t.splitK > 1)
      chooseSubtiles();
    chooseStages();
    s.threads[Inner] = t.waves[M] * t.waves[N] * s.wave;
    // A second workgroup makes FMA on an H100 7% quicker. Registers that a
    // producer hands over must be counted for one.
    bool isCapped = target.kind == Target::Kind::Nvidia &&
                    t.intrinsic == Tiling::Fma && s.workgroupSize() == 256;
    if (t.isMfma() && countResident() == 2 && leavesRoom() &&
        countKeptRegisters() <= limitKeptRegisters())
      s.resident = 2;
    s.resident =
        t.producer ? 1 : either(wish.resident, isCapped ? 2 : s.resident);
  } else {
    tileForCpu();
    chooseSplitK();
  }
  // Workgroups that run together then share both operands in the cache.
  // A GPU's cache may hold all of `rhs`, and its stores are then best in order.
  constexpr int64_t band = 8, cachedBytes = 8 << 20;
  bool isCached =
      target.kind == Target::Kind::Nvidia &&
      extents[N] * extents[K] * profile.first * operandBytes() <= cachedBytes;
  // NVIDIA's keeps a taller band of `lhs`, and `rhs` is read once for each.
  int64_t bandBytes =
      t.tile[M] * std::max<int64_t>(extents[K], 1) * operandBytes();
  int64_t height = target.kind == Target::Kind::Nvidia
                       ? fit(2 * cachedBytes / bandBytes, band, 4 * band)
                       : band;
  t.gridSwizzle = either(w.gridSwizzle, !isSwept() && !isCached &&
                                                extents[N] > band * t.tile[N] &&
                                                extents[M] > t.tile[M]
                                            ? height
                                            : 1);
  for (unsigned side : {M, N, L})
    t.lanes[side] = std::min(
        {t.lanes[side], t.tile[t.alongDepth[side] ? depthOf(side) : side],
         side != M && !target.isGpu()
             ? std::max<int64_t>(t.tile[side] / t.waves[side], 1)
             : INT64_MAX});
  if (t.isAmds())
    shortenTransposedLoads();
  s.width = std::min(
      s.width, std::max<int64_t>(
                   t.tile[lastAxis()] /
                       (target.isGpu() ? t.waves[lastAxis()] * t.subtiles : 1),
                   1));
  if (const char *fault = findFault())
    return llvm::createStringError("illegal schedule '" + s.str() + "': it " +
                                   fault);
  return s;
}

} // namespace

llvm::Expected<Schedule> chooseTiling(const Profile &profile,
                                      const Target &target,
                                      llvm::StringRef forced) {
  llvm::Expected<Schedule> usual = Chooser(profile, target, forced).run();
  Schedule wish;
  llvm::cantFail(wish.update(forced));
  if (!usual || !wish.alternative)
    return usual;

  // The neighbours have one side of the tile doubled or halved.
  constexpr std::array keys = {"tile_height", "tile_width", "tile_depth"};
  int64_t axis = (wish.alternative - 1) / 2, size = usual->tiling.tile[axis];
  size = wish.alternative % 2 ? 2 * size : size / 2;
  std::string text =
      (forced + "," + keys[axis] + "=" + llvm::Twine(size)).str();
  if (llvm::errorToBool(wish.update(text)))
    return usual;
  return llvm::expectedToOptional(Chooser(profile, target, text).run())
      .value_or(*usual);
}

} // namespace mlir::fuse::matmul
