// Picks the tiling of a matrix product. Each decision follows from those before
// it, forced ones included.

#include "Transforms/Schedule/TileChoice.h"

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

int64_t getSumPadding(const Target &target) { return target.isGpu() ? 32 : 64; }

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
    wish.width = wish.resident = -1;
    wish.tiling = {-1, {-1, -1, -1}, {-1, -1}, -1,       -1, -1,
                   -1, -1,           {-1, -1}, {-1, -1}, -1};
    llvm::cantFail(wish.update(forced));
  }

  llvm::Expected<Schedule> run();

private:
  static int64_t either(int64_t wished, int64_t usual) {
    return wished < 0 ? usual : wished;
  }
  Tiling::Intrinsic chipIntrinsic() const;
  int64_t operandBytes() const;
  int64_t countTiles() const;
  /// The tiles along K that one workgroup takes.
  int64_t countSteps() const;
  bool fits() const;
  bool isNvidia() const {
    return t.intrinsic == Tiling::MmaSync || t.intrinsic == Tiling::Wgmma;
  }
  /// Whether some operand is loaded less than a word at a time.
  bool isNarrow() const {
    return std::min(t.lanes[M], t.lanes[N]) * operandBytes() < 4;
  }

  void chooseIntrinsic();
  void chooseLanes();
  void tileForCpu();
  void chooseArea();
  void adaptAreaToWgmma();
  void chooseWaves();
  void chooseDepth();
  void chooseSplitK();
  void chooseStages();
  const char *findFault() const;

  const Profile &profile;
  const Target &target;
  MatrixFeatures features = getMatrixFeatures(target);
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
  case MatrixUnit::Rdna3:
    return Tiling::Wmma3;
  case MatrixUnit::Rdna4:
    return Tiling::Wmma4;
  }
  llvm_unreachable("every unit is handled");
}

int64_t Chooser::operandBytes() const {
  if (t.intrinsic == Tiling::Fma ||
      profile.operands == Profile::Operands::Single)
    return profile.sumBytes;
  return profile.operands == Profile::Operands::Half ? 2 : 1;
}

int64_t Chooser::countTiles() const {
  return profile.extents[Batch] *
         llvm::divideCeilSigned(profile.extents[M], t.tile[M]) *
         llvm::divideCeilSigned(profile.extents[N], t.tile[N]);
}

int64_t Chooser::countSteps() const {
  return llvm::divideCeilSigned(profile.extents[K], t.tile[K] * t.splitK);
}

/// On a GPU the sums take the place of the operands once those are done with.
bool Chooser::fits() const {
  int64_t operands = (t.tile[M] + t.tile[N]) * t.tile[K] * operandBytes();
  int64_t sums = (t.tile[N] * profile.sumBytes + getSumPadding(target)) *
                 t.tile[M] / t.subtiles;
  int64_t total =
      target.isGpu() ? std::max(operands * t.stages, sums) : operands + sums;
  return total <=
         (isNvidia() ? features.workgroupBytes : target.workgroupBytes);
}

void Chooser::chooseIntrinsic() {
  t.tf32 = w.tf32 == 1 && profile.operands == Profile::Operands::Single &&
           chipIntrinsic() == Tiling::MmaSync;
  if (w.intrinsic != Tiling::Fma &&
      (t.tf32 || profile.operands == Profile::Operands::Half ||
       profile.operands == Profile::Operands::Byte))
    t.intrinsic = chipIntrinsic();
}

/// A vector lies wholly inside its extent, or wholly outside.
void Chooser::chooseLanes() {
  int64_t most = target.vectorBytes / operandBytes();
  for (unsigned side : {M, N}) {
    t.alongK[side] = either(w.alongK[side], profile.alongK[side]);
    t.lanes[side] = std::min({either(w.lanes[side], most), most,
                              profile.divisors[t.alongK[side] ? K : side]});
  }
  most = target.vectorBytes / profile.sumBytes;
  if (target.isGpu())
    most = std::min(2 * most, target.vectorBytes / profile.writeBytes);
  s.width = std::min({either(wish.width, most), most, profile.divisors[N]});
}

/// The sums of one block take half of the vector registers. The tile and its
/// operands stay in the second-level cache, and a panel of N in the first.
void Chooser::tileForCpu() {
  int64_t lanes = target.vectorBytes / profile.sumBytes;
  std::array<int64_t, 2> block = {target.vectorBytes == 64 ? 8 : 4, 2 * lanes};
  int64_t side = 512 / profile.sumBytes;
  for (unsigned axis : {M, N, K})
    t.tile[axis] =
        either(w.tile[axis], fit(profile.extents[axis], axis == M ? 4 : lanes,
                                 axis == M ? 128 : side));
  for (unsigned axis : {M, N})
    t.waves[axis] =
        either(w.waves[axis], std::max<int64_t>(t.tile[axis] / block[axis], 1));
}

void Chooser::chooseArea() {
  std::array<int64_t, 3> step = kernel::getWaveStep(s, operandBytes());
  int64_t most = profile.sumBytes > 4 || isNarrow() ? 64 : 128;
  for (unsigned side : {M, N})
    t.tile[side] = fit(profile.extents[side], step[side], most);
  while (countTiles() < target.computeUnits * 3 / 4 &&
         std::max(t.tile[M], t.tile[N]) > 64)
    t.tile[t.tile[M] < t.tile[N] ? N : M] /= 2;
  bool hasWgmma = features.hasWgmma && t.intrinsic == Tiling::MmaSync &&
                  profile.operands == Profile::Operands::Half && !isNarrow() &&
                  w.intrinsic != Tiling::MmaSync;
  if (hasWgmma && t.tile[M] == most && t.tile[N] == most)
    adaptAreaToWgmma();
  for (unsigned side : {M, N})
    t.tile[side] = either(w.tile[side], t.tile[side]);
  if (hasWgmma && std::min(t.tile[M], t.tile[N]) >= wgmmaSide)
    t.intrinsic = Tiling::Wgmma;
}

/// On an H100, half the height is 18% quicker at a K of 64, as more workgroups
/// fit to hide one another's loads and epilogues. Twice the width is 9% quicker
/// at 768 and 14% at 4096, unless the last round of tiles leaves units idle.
void Chooser::adaptAreaToWgmma() {
  constexpr int64_t shortSum = 128, longSum = 512;
  constexpr double wideTileTime = 2 * 0.88;
  if (profile.extents[K] <= shortSum)
    t.tile[M] /= 2;
  if (profile.extents[K] < longSum || w.tile[M] > 0)
    return;
  auto countRounds = [&] {
    return llvm::divideCeilSigned(countTiles(), target.computeUnits);
  };
  int64_t rounds = countRounds();
  t.tile[N] *= 2;
  if (countRounds() * wideTileTime > rounds)
    t.tile[N] /= 2;
}

void Chooser::chooseWaves() {
  if (t.intrinsic == Tiling::Wgmma) {
    t.waves = {t.tile[M] / 16, either(w.waves[N], 1)};
    return;
  }
  // Sums that a thread keeps. Only `mma.sync` gains from so many registers.
  int64_t sums = t.intrinsic == Tiling::MmaSync ? 128 : 256 / profile.sumBytes;
  int64_t count = std::max<int64_t>(4, t.tile[M] * t.tile[N] / s.wave / sums);
  std::array<int64_t, 3> step = kernel::getWaveStep(s, operandBytes());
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
  t.tile[K] = fit(profile.extents[K], least, most);
  t.stages = either(w.stages, isNvidia() ? 3 : 2);
  t.subtiles = t.tile[M];
  while (!fits() && t.tile[K] > least)
    t.tile[K] /= 2;
  t.tile[K] = either(w.tile[K], t.tile[K]);
}

/// Splitting costs a launch and a round trip for the sums, so it is only for
/// long sums that would leave most of the chip idle.
void Chooser::chooseSplitK() {
  constexpr int64_t leastPart = 1024, mostParts = 64;
  int64_t wanted = target.computeUnits / (target.isGpu() ? 1 : 2) /
                   std::max<int64_t>(countTiles(), 1);
  t.splitK = either(
      w.splitK,
      std::clamp<int64_t>(std::min(wanted, profile.extents[K] / leastPart), 1,
                          mostParts));
}

void Chooser::chooseStages() {
  bool isAsynchronous =
      isNvidia() && !isNarrow() && (profile.isPlain[M] || profile.isPlain[N]);
  // Tiles that few workgroups share wait for memory, and need more in flight.
  int64_t wanted = !isAsynchronous                      ? 2
                   : t.tile[M] * t.tile[N] == 128 * 128 ? 3
                                                        : 4;
  // So does a `wgmma` workgroup that has its unit to itself: on an H100, 6
  // stages of 64 by 64 take 25% less time than 4.
  if (isAsynchronous && t.intrinsic == Tiling::Wgmma &&
      countTiles() * t.splitK <= target.computeUnits)
    wanted = 6;
  t.stages = std::clamp<int64_t>(countSteps(), 1, wanted);
  while (!fits() && t.stages > 1)
    --t.stages;
  t.stages = either(w.stages, t.stages);
  int64_t most = t.tile[M] / t.waves[M] / 16;
  for (t.subtiles = 1; !fits() && t.subtiles < most;)
    t.subtiles *= 2;
  t.subtiles = either(w.subtiles, t.subtiles);
}

const char *Chooser::findFault() const {
  if (const char *fault = kernel::findTilingFault(s, operandBytes()))
    return fault;
  if (s.workgroupSize() > target.maxThreads)
    return "has too many threads";
  int64_t sums = t.tile[M] * t.tile[N] / (t.waves[M] * t.waves[N] * s.wave);
  if (sums > 256 || (target.isGpu() && sums * s.workgroupSize() > 32 * kiB))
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
    chooseArea();
    chooseWaves();
    chooseDepth();
    chooseSplitK();
    chooseStages();
    s.threads[Inner] = t.waves[M] * t.waves[N] * s.wave;
    // A second workgroup makes FMA on an H100 7% quicker.
    bool isCapped = target.kind == Target::Kind::Nvidia &&
                    t.intrinsic == Tiling::Fma && s.workgroupSize() == 256;
    s.resident = either(wish.resident, isCapped ? 2 : 0);
  } else {
    tileForCpu();
    chooseSplitK();
  }
  // Workgroups that run together then share both operands in the cache.
  constexpr int64_t band = 8;
  t.gridSwizzle = either(w.gridSwizzle, profile.extents[N] > band * t.tile[N] &&
                                                profile.extents[M] > t.tile[M]
                                            ? band
                                            : 1);
  for (unsigned side : {M, N})
    t.lanes[side] = std::min({t.lanes[side], t.tile[t.alongK[side] ? K : side],
                              side == N && !target.isGpu()
                                  ? kernel::getWaveStep(s, operandBytes())[N]
                                  : INT64_MAX});
  s.width = std::min(s.width, t.tile[N]);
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
