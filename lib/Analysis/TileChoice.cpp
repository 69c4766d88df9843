// Picks the tiling of a matrix product. Each decision follows from those before
// it, forced ones included.

#include "Analysis/TileChoice.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/MathExtras.h"

namespace mlir::fuse::matmul {

constexpr int64_t kiB = 1024;
/// The row of a tile in workgroup memory that covers all banks once.
constexpr int64_t lineBytes = 128;
/// `wgmma` works on four waves, and on factors in whole lines.
constexpr int64_t wgmmaSide = 64;
/// What a kernel for sm_90a may declare, less room for aligning it.
constexpr int64_t hopperBytes = 226 * kiB;

std::array<int64_t, 3> stepOf(const Schedule &schedule, int64_t factorBytes) {
  const Tiling &tiling = schedule.tiling;
  int64_t waveWidth = std::max<int64_t>(tiling.tile[N] / tiling.waves[N], 1);
  switch (tiling.unit) {
  case Tiling::Fma:
    if (schedule.wave == 1)
      return {1, waveWidth, 1};
    return {16, schedule.wave, 1};
  case Tiling::Wgmma:
    return {16, waveWidth, 16};
  case Tiling::MmaSync:
  case Tiling::Mfma3:
    return {16, 16, 32 / factorBytes};
  default:
    return {16, 16, 16};
  }
}

Footprint::Footprint(const Schedule &schedule, int64_t factorBytes,
                     int64_t sumBytes) {
  const Tiling &tiling = schedule.tiling;
  for (unsigned side : {M, N})
    factors[side] = tiling.tile[side] * tiling.tile[K] * factorBytes;
  stage = factors[M] + factors[N];
  bool isGpu = schedule.wave > 1;
  sumsStart = isGpu ? 0 : stage;
  // The padding spreads a column over the banks, or over the sets of a cache.
  sumsPitch = tiling.tile[N] * sumBytes + (isGpu ? 32 : 64);
  total = std::max(stage * tiling.stages,
                   sumsStart + sumsPitch * tiling.tile[M] / tiling.strips);
}

static Tiling::Unit unitOf(const Target &target) {
  llvm::StringRef chip = target.chip;
  if (target.kind == Target::Kind::Nvidia)
    return chip.starts_with("sm_7") ? Tiling::Fma : Tiling::MmaSync;
  if (chip == "gfx90a")
    return Tiling::Mfma2;
  if (chip == "gfx942" || chip == "gfx950")
    return Tiling::Mfma3;
  if (chip.starts_with("gfx11"))
    return Tiling::Wmma3;
  return chip.starts_with("gfx120") ? Tiling::Wmma4 : Tiling::Fma;
}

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
  int64_t factorBytes() const;
  int64_t countTiles() const;
  /// The tiles along K that one workgroup takes.
  int64_t countSteps() const;
  bool fits() const;
  bool isNvidia() const {
    return t.unit == Tiling::MmaSync || t.unit == Tiling::Wgmma;
  }
  /// Whether some factor is loaded less than a word at a time.
  bool isNarrow() const {
    return std::min(t.lanes[M], t.lanes[N]) * factorBytes() < 4;
  }

  void chooseUnit();
  void chooseLanes();
  void tileForCpu();
  void chooseArea();
  void adaptAreaToWgmma();
  void chooseWaves();
  void chooseDepth();
  void chooseShares();
  void chooseStages();
  const char *findFault() const;

  const Profile &profile;
  const Target &target;
  Schedule s, wish;
  Tiling &t = s.tiling;
  const Tiling &w = wish.tiling;
};

int64_t Chooser::factorBytes() const {
  if (t.unit == Tiling::Fma || profile.factors == Profile::Factors::Single)
    return profile.sumBytes;
  return profile.factors == Profile::Factors::Half ? 2 : 1;
}

int64_t Chooser::countTiles() const {
  return profile.extents[Batch] *
         llvm::divideCeilSigned(profile.extents[M], t.tile[M]) *
         llvm::divideCeilSigned(profile.extents[N], t.tile[N]);
}

int64_t Chooser::countSteps() const {
  return llvm::divideCeilSigned(profile.extents[K], t.tile[K] * t.shares);
}

bool Chooser::fits() const {
  return Footprint(s, factorBytes(), profile.sumBytes).total <=
         (target.chip == "sm_90" && isNvidia() ? hopperBytes
                                               : target.workgroupBytes);
}

void Chooser::chooseUnit() {
  t.tf32 = w.tf32 == 1 && profile.factors == Profile::Factors::Single &&
           unitOf(target) == Tiling::MmaSync;
  if (w.unit != Tiling::Fma &&
      (t.tf32 || profile.factors == Profile::Factors::Half ||
       profile.factors == Profile::Factors::Byte))
    t.unit = unitOf(target);
}

/// A vector lies wholly inside its extent, or wholly outside.
void Chooser::chooseLanes() {
  int64_t most = target.vectorBytes / factorBytes();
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
/// factors stay in the second-level cache, and a panel of N in the first.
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
  std::array<int64_t, 3> step = stepOf(s, factorBytes());
  int64_t most = profile.sumBytes > 4 || isNarrow() ? 64 : 128;
  for (unsigned side : {M, N})
    t.tile[side] = fit(profile.extents[side], step[side], most);
  while (countTiles() < target.computeUnits * 3 / 4 &&
         std::max(t.tile[M], t.tile[N]) > 64)
    t.tile[t.tile[M] < t.tile[N] ? N : M] /= 2;
  bool hasWgmma = target.chip == "sm_90" && t.unit == Tiling::MmaSync &&
                  profile.factors == Profile::Factors::Half && !isNarrow() &&
                  w.unit != Tiling::MmaSync;
  if (hasWgmma && t.tile[M] == most && t.tile[N] == most)
    adaptAreaToWgmma();
  for (unsigned side : {M, N})
    t.tile[side] = either(w.tile[side], t.tile[side]);
  if (hasWgmma && std::min(t.tile[M], t.tile[N]) >= wgmmaSide)
    t.unit = Tiling::Wgmma;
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
  if (t.unit == Tiling::Wgmma) {
    t.waves = {t.tile[M] / 16, either(w.waves[N], 1)};
    return;
  }
  // Sums that a thread keeps. Only `mma.sync` gains from so many registers.
  int64_t sums = t.unit == Tiling::MmaSync ? 128 : 256 / profile.sumBytes;
  int64_t count = std::max<int64_t>(4, t.tile[M] * t.tile[N] / s.wave / sums);
  std::array<int64_t, 3> step = stepOf(s, factorBytes());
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
  int64_t line = lineBytes / factorBytes();
  int64_t least = t.unit == Tiling::Wgmma ? line
                  : t.unit == Tiling::Fma ? 8
                                          : stepOf(s, factorBytes())[K];
  int64_t most = t.unit == Tiling::Fma ? 16 : isNarrow() ? 32 : line;
  t.tile[K] = fit(profile.extents[K], least, most);
  t.stages = either(w.stages, isNvidia() ? 3 : 2);
  t.strips = t.tile[M];
  while (!fits() && t.tile[K] > least)
    t.tile[K] /= 2;
  t.tile[K] = either(w.tile[K], t.tile[K]);
}

/// Splitting costs a launch and a round trip for the sums, so it is only for
/// long sums that would leave most of the chip idle.
void Chooser::chooseShares() {
  constexpr int64_t leastShare = 1024, mostShares = 64;
  int64_t wanted = target.computeUnits / (target.isGpu() ? 1 : 2) /
                   std::max<int64_t>(countTiles(), 1);
  t.shares = either(
      w.shares,
      std::clamp<int64_t>(std::min(wanted, profile.extents[K] / leastShare), 1,
                          mostShares));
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
  if (isAsynchronous && t.unit == Tiling::Wgmma &&
      countTiles() * t.shares <= target.computeUnits)
    wanted = 6;
  t.stages = std::clamp<int64_t>(countSteps(), 1, wanted);
  while (!fits() && t.stages > 1)
    --t.stages;
  t.stages = either(w.stages, t.stages);
  int64_t most = t.tile[M] / t.waves[M] / 16;
  for (t.strips = 1; !fits() && t.strips < most;)
    t.strips *= 2;
  t.strips = either(w.strips, t.strips);
}

const char *Chooser::findFault() const {
  std::array<int64_t, 3> step = stepOf(s, factorBytes());
  if (t.tile[M] < step[M] * t.waves[M] * t.strips ||
      t.tile[N] < step[N] * t.waves[N] || t.tile[K] < step[K])
    return "leaves a wave less than one step of its unit";
  if (t.unit == Tiling::Wgmma &&
      (t.tile[K] < wgmmaSide || step[N] < wgmmaSide || step[N] > 256))
    return "needs a depth from 64, and waves 64 to 256 wide";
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
  chooseUnit();
  chooseLanes();
  if (target.isGpu()) {
    chooseArea();
    chooseWaves();
    chooseDepth();
    chooseShares();
    chooseStages();
    s.threads[Inner] = t.waves[M] * t.waves[N] * s.wave;
    // A second workgroup makes FMA on an H100 7% quicker.
    bool isCapped = target.kind == Target::Kind::Nvidia &&
                    t.unit == Tiling::Fma && s.workgroupSize() == 256;
    s.resident = either(wish.resident, isCapped ? 2 : 0);
  } else {
    tileForCpu();
    chooseShares();
  }
  // Workgroups that run together then share both factors in the cache.
  constexpr int64_t band = 8;
  t.band = either(w.band, profile.extents[N] > band * t.tile[N] &&
                                  profile.extents[M] > t.tile[M]
                              ? band
                              : 1);
  for (unsigned side : {M, N})
    t.lanes[side] = std::min(
        {t.lanes[side], t.tile[t.alongK[side] ? K : side],
         side == N && s.wave == 1 ? stepOf(s, factorBytes())[N] : INT64_MAX});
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
