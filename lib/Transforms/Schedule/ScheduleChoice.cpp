// Picks a schedule. The constants were measured on an H100; docs/schedules.md
// has the reasons. `makeLegal` alone answers for the result being right.

#include "Transforms/Schedule/ScheduleChoice.h"

#include "Target/CodeGenFeatures.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>

namespace mlir::fuse {
namespace {

constexpr int64_t usualThreads = 256, mapThreads = 128;
/// Loads that a thread of a reduction has in flight.
constexpr int64_t loadsInFlight = 4;
/// The least that neighbouring lanes should read together, along a row and
/// across the rows of a column reduction.
constexpr int64_t rowSegmentBytes = 64, columnSegmentBytes = 256;
/// Registers that a thread gives to its share of a row.
constexpr int64_t usualHeldWords = 16, maxHeldWords = 32;
/// Those that it may fill with all that it loads, and keep eight waves a SIMD.
constexpr int64_t mostPrefetchedWords = 40;
/// Elements that a thread without reductions loads for one vector of points.
constexpr int64_t mostLoadedLanes = 40;
/// What a GPU moves in about the time of two launches.
constexpr int64_t littleBytes = 12 << 20;
/// The most workgroups that every chip with clusters starts together.
constexpr int64_t largestCluster = 8;
/// Tiles that one workgroup of a split reduction takes.
constexpr int64_t splitTiles = 4;
/// The items that a thread of a sort orders at a time, and the workgroup memory
/// for all rows of a tile.
constexpr int64_t sortRadix = 8, sortBytes = 32768;
/// The instructions beyond which a scan is bound by its combiner.
constexpr int64_t longCombiner = 16;
/// The most terms that are added one after another.
constexpr int64_t chunkTiles = 64;
/// Points that a CPU thread takes at a time, and the least number of such
/// pieces that lets threads share the work evenly.
constexpr int64_t cpuPiecePoints = 16384, cpuLeastPieces = 32;
/// Beyond this many atoms, indices hide the latency that unrolling would, and
/// their copies take the x86 back end seconds.
constexpr int64_t cpuMostUnrolledAtoms = 128;

int64_t ceilDiv(int64_t a, int64_t b) { return llvm::divideCeilSigned(a, b); }
int64_t roundUp2(int64_t n) {
  return llvm::bit_ceil<uint64_t>(std::max<int64_t>(n, 1));
}
int64_t roundDown2(int64_t n) {
  return llvm::bit_floor<uint64_t>(std::max<int64_t>(n, 1));
}
int64_t clamp(int64_t n, int64_t low, int64_t high) {
  return std::max(std::min(n, high), low);
}

/// Whether more than a fifth of the threads' turns at `count` vectors are idle.
bool idles(int64_t count, int64_t threads) {
  return 4 * ceilDiv(count, threads) * threads > 5 * count;
}

class Chooser {
public:
  Chooser(const KernelProfile &profile, const Target &target,
          llvm::StringRef forced)
      : p(profile), target(target), forced(forced) {}

  llvm::Expected<Schedule> run();

private:
  void chooseVector();
  void chooseForMap();
  void chooseForRows();
  void chooseForLongPoints();
  bool holdRows();
  bool holdRowsInCluster();
  bool shareAlongRows();
  bool chooseLookBack();
  int64_t leastThreadsFor(int64_t count) const;
  void chooseForColumns();
  void chooseForColumnScan();
  void chooseForSort();
  void fitSort();
  void chooseForBoth();
  void chooseForCpu();
  void splitIfFewRows();
  void vary(int64_t alternative);
  llvm::Error makeLegal();

  bool reduces(unsigned axis) const { return p.stateWords[axis] > 0; }
  bool isForced(llvm::StringRef key) const {
    return forced.contains((key + "=").str());
  }
  /// The typical extent in vectors, and in tiles.
  int64_t vectors(unsigned axis) const {
    return std::max<int64_t>(p.extents[axis].typical / s.lanes(axis), 1);
  }
  int64_t tiles(unsigned axis) const {
    return ceilDiv(vectors(axis), s.threads[axis] * s.unroll[axis]);
  }
  /// Those of a row that one workgroup may have to hold.
  int64_t mostVectors() const {
    return ceilDiv(p.extents[Inner].most / s.lanes(Inner), s.cluster);
  }
  /// Whether each point has many loads, as of a reduction that is written out,
  /// and there are far more threads than points.
  bool hasFewLongPoints() const {
    constexpr int64_t manyLoads = 32;
    return target.isGpu() && reduces(Inner) && !reduces(Rows) && !p.inOrder &&
           !p.ordered && p.loads >= manyLoads &&
           p.extents[Inner].typical <=
               target.computeUnits * usualThreads /
                   std::max<int64_t>(p.extents[Rows].typical, 1);
  }
  bool hasCostlyScan() const { return p.scanInstructions > longCombiner; }
  /// Each thread of a scan has code to combine the totals of all waves.
  int64_t mostRowThreads() const {
    return hasCostlyScan() ? usualThreads : target.maxThreads;
  }
  bool mayHaveCluster() const {
    return features.hasClusters && !p.inOrder && !p.ordered && !reduces(Rows);
  }
  bool mayLookBack() const {
    return features.letsWorkgroupsWait && p.onlyScans &&
           s.vectorAxis == Inner && alwaysHasVector();
  }
  /// A forced vector may be longer than a segment, and then counts as one.
  int64_t vectorBytes() const {
    return std::min(s.width * p.elementBytes, rowSegmentBytes);
  }
  /// An idle thread of a held row repeats its last vector, so there must be
  /// one.
  bool alwaysHasVector() const {
    int64_t lanes = s.lanes(Inner);
    int64_t needed = s.peel                       ? 2 * lanes - 1
                     : p.divisors[Inner] >= lanes ? 1
                                                  : lanes;
    return p.extents[Inner].least >= needed;
  }
  int64_t exchangeBytes() const;
  int64_t heldRowBytes() const {
    return s.heldTiles * s.tile(Inner) * s.tile(Rows) * p.heldBytes;
  }

  const KernelProfile &p;
  const Target &target;
  CodeGenFeatures features = getCodeGenFeatures(target);
  llvm::StringRef forced;
  Schedule s;
};

void Chooser::chooseVector() {
  s.vectorAxis = p.ordered ? Rows : p.vectorAxis;
  s.width = s.vectorAxis == p.vectorAxis ? p.alignedWidth : 1;
  // Lanes that lie apart would each scatter alone.
  if (p.takesTurns && p.vectorAxis != Rows)
    return;
  if (!target.isGpu()) {
    // A short contiguous axis gives way to a long one, read lane by lane.
    unsigned other = 1 - s.vectorAxis;
    if (std::max(p.run, p.alignedWidth) < p.fullWidth &&
        p.extents[other].typical >= 4 * p.fullWidth && !p.ordered &&
        !reduces(Rows))
      s.vectorAxis = other;
    s.width =
        std::min(p.fullWidth, roundDown2(p.extents[s.vectorAxis].typical));
    return;
  }
  if (hasFewLongPoints()) {
    s.width = 1;
    return;
  }
  if (s.vectorAxis == Rows && hasCostlyScan())
    s.width = 1;
  // Every lane of a column has accumulators of its own.
  while (s.vectorAxis == Rows && s.width > 1 &&
         s.width * p.stateWords[Inner] > usualHeldWords)
    s.width /= 2;
  // Many operands keep enough bytes in flight with fewer lanes, and registers.
  while (!reduces(Inner) && s.width > 1 && vectorBytes() > 4 &&
         p.readBytes / p.elementBytes * s.width > mostLoadedLanes)
    s.width /= 2;
  // Peeling costs an edge, and makes every other access of the row narrow.
  if (p.canPeel && s.vectorAxis == Inner && !reduces(Rows) &&
      vectorBytes() < target.vectorBytes / 2 &&
      p.extents[Inner].typical >= 16 * p.fullWidth) {
    s.width = p.fullWidth;
    s.peel = 1;
  }
}

void Chooser::chooseForMap() {
  unsigned along = s.vectorAxis, across = 1 - along;
  if (p.transposes) {
    // Each thread turns a square of vectors in its registers.
    if (!isForced("width"))
      s.width = std::min<int64_t>(s.width, p.elementBytes >= 4   ? 2
                                           : p.instructions > 16 ? 4
                                                                 : 8);
    bool square = s.width > 1 && p.divisors[Rows] >= s.width;
    s.unroll[Rows] = square ? s.width : std::min(loadsInFlight, vectors(Rows));
    // Small squares of little work allow a tile that is twice as wide.
    int64_t side = square && vectorBytes() == 8 && s.width == 2 &&
                           p.instructions <= 16 &&
                           tiles(Rows) * tiles(Inner) >
                               target.computeUnits * target.threadsPerUnit * 8
                       ? 32
                       : 16;
    s.threads[Rows] =
        std::min(side, roundUp2(ceilDiv(vectors(Rows), s.unroll[Rows])));
    s.threads[Inner] =
        std::min(side * side / s.threads[Rows], roundUp2(vectors(Inner)));
    s.threads[Rows] = side * side / s.threads[Inner];
    s.unroll[Inner] = s.width == 1 && tiles(Inner) > 1 ? 2 : 1;
  } else {
    // One full load for each thread saturates memory; more only cost time.
    int64_t loads =
        p.readBytes ? ceilDiv(target.vectorBytes, p.readBytes * s.width) : 1;
    // Small workgroups waste less of a unit whose registers run out.
    int64_t threads = std::max(mapThreads, 4 * target.waveSize);
    s.threads[along] = p.extents[across].most == 1
                           ? threads
                           : std::min(threads, roundUp2(vectors(along)));
    s.threads[across] = threads / s.threads[along];
    // A thread takes enough tiles to make its set-up a small part of its work.
    s.rowTiles = clamp(
        roundDown2(8 * p.setUpInstructions / (s.width * (p.instructions + 1))),
        1,
        std::min<int64_t>(
            8, roundDown2(tiles(Rows) * threads /
                          (target.computeUnits * target.threadsPerUnit))));
    // With so little to keep, all threads fit and none spills.
    if (p.instructions + p.setUpInstructions < 24 &&
        p.readBytes * s.width <= 5 * target.vectorBytes && p.elementBytes <= 4)
      s.resident = target.threadsPerUnit / threads;
    s.unroll[s.threads[across] > 1 ? across : along] =
        std::min(roundUp2(loads), loadsInFlight);
  }
  s.split = 1;
}

/// Enough threads that a row of `count` vectors is read in long segments.
int64_t Chooser::leastThreadsFor(int64_t count) const {
  // Caches put narrow loads together, but not narrow stores.
  if (vectorBytes() * count <= rowSegmentBytes / (p.writesPoints ? 4 : 2))
    return 1;
  int64_t threads = std::min(roundUp2(count), rowSegmentBytes / vectorBytes());
  while (threads > 2 && idles(count, threads))
    threads /= 2;
  return std::min(threads, std::max<int64_t>(roundDown2(count), 1));
}

/// Tries to keep rows in registers, or else in workgroup memory.
bool Chooser::holdRows() {
  if (p.extents[Inner].most == ExtentRange::unbounded || !alwaysHasVector())
    return false;
  int64_t words = std::max<int64_t>(p.heldWords, 1) * s.width;
  int64_t usual = std::max<int64_t>(usualHeldWords / words, 1);
  int64_t most = std::max<int64_t>(maxHeldWords / words, 1);
  int64_t count = mostVectors();
  int64_t threads = roundUp2(ceilDiv(count, usual));
  if (threads > 1 && idles(count, threads) &&
      ceilDiv(count, threads / 2) <= most)
    threads /= 2;
  if (s.vectorAxis == Inner)
    threads = std::max(threads, leastThreadsFor(count));
  // A second workgroup must fit beside this one, to load while it computes.
  int64_t limit = s.vectorAxis == Rows ? target.maxThreads / s.threads[Rows]
                  : p.streamedSweeps > 1
                      ? std::min(target.maxThreads / 2, mostRowThreads())
                      : usualThreads;
  threads = std::min(threads, limit);
  // Still, one alone is faster than reading the row twice.
  if (s.vectorAxis == Inner && p.streamedSweeps > 1 &&
      ceilDiv(count, threads) > most)
    threads = mostRowThreads();
  if (ceilDiv(count, threads) <= most) {
    s.threads[Inner] = threads;
    s.unroll[Inner] = ceilDiv(count, threads);
    s.hold = Schedule::InRegisters;
    return true;
  }
  if (s.vectorAxis == Rows || p.streamedSweeps == 1 || !p.heldBytes ||
      p.extents[Inner].most * p.heldBytes > target.workgroupBytes * 7 / 8)
    return false;
  s.threads[Inner] = limit;
  s.unroll[Inner] = 2;
  s.hold = Schedule::InWorkgroupMemory;
  return true;
}

/// A row that would else be read twice is shared by a cluster. Its workgroups
/// wait for one another, so three must fit a unit, with all its registers.
bool Chooser::holdRowsInCluster() {
  constexpr int64_t mostWords = 4 * maxHeldWords, resident = 3,
                    mostVectorsHeld = 32;
  if (!mayHaveCluster() || p.streamedSweeps == 1 || !alwaysHasVector() ||
      p.extents[Inner].most == ExtentRange::unbounded)
    return false;
  int64_t most =
      std::min(mostWords / (std::max<int64_t>(p.heldWords, 1) * s.width),
               mostVectorsHeld);
  int64_t cluster =
      roundUp2(ceilDiv(mostVectors(), mapThreads * std::max<int64_t>(most, 1)));
  if (cluster > largestCluster || most < 1)
    return false;
  s.cluster = cluster;
  s.threads[Inner] = mapThreads;
  s.unroll[Inner] = ceilDiv(mostVectors(), mapThreads);
  s.hold = Schedule::InRegisters;
  s.resident = resident;
  return true;
}

/// Long rows that are too few to fill the chip are scanned in tiles. A simple
/// scan takes large ones, and leaves room for others to load while it waits.
bool Chooser::chooseLookBack() {
  constexpr int64_t simpleInstructions = 16, leastTiles = 3;
  bool isSimple = p.instructions < simpleInstructions &&
                  p.stateWords[Inner] == 1 &&
                  vectorBytes() >= target.vectorBytes;
  int64_t threads = isSimple ? mapThreads : usualThreads;
  int64_t unroll =
      clamp(maxHeldWords * (1 + isSimple) / (p.stateWords[Inner] * s.width), 1,
            (2 + 2 * isSimple) * loadsInFlight);
  if (!mayLookBack() || vectors(Inner) < leastTiles * threads * unroll ||
      p.extents[Rows].typical * usualThreads >=
          target.computeUnits * target.threadsPerUnit)
    return false;
  s.lookBack = 1;
  s.hold = Schedule::InRegisters;
  s.threads[Inner] = threads;
  s.unroll[Inner] = unroll;
  s.resident = isSimple ? loadsInFlight : 0;
  return true;
}

/// Rows share the vector that they are multiplied by, and its conversions, if
/// that is more than they load themselves.
bool Chooser::shareAlongRows() {
  constexpr int64_t rows = 4, threads = 64, loads = 2;
  if (p.sweeps > 1 || p.inOrder || p.sharedBytes <= p.elementBytes ||
      vectors(Inner) < threads * loads ||
      p.extents[Rows].typical < 8 * rows * target.computeUnits)
    return false;
  s.threads = {mapThreads / threads, threads};
  s.unroll = {rows, loads};
  return true;
}

void Chooser::splitIfFewRows() {
  // A second launch pays once there is too little work in flight, or so few
  // rounds of workgroups that the last leaves units idle. A row that is read
  // again stays whole while it can, to be found in the cache.
  int64_t full = target.computeUnits * target.threadsPerUnit;
  int64_t wanted = p.streamedSweeps > 1 || p.inOrder ? full / 4 : full * 3 / 2;
  int64_t threads = tiles(Rows) * s.workgroupSize();
  if (!p.ordered && threads < wanted && tiles(Inner) > 2 * splitTiles)
    s.split = clamp(tiles(Inner) * threads / full, 1, splitTiles);
}

void Chooser::chooseForRows() {
  if ((!isForced("split") && chooseLookBack()) || shareAlongRows())
    return;
  if (p.sweeps == 1 || !(holdRows() || holdRowsInCluster())) {
    // Lengths that are not known exactly share a kernel more widely.
    int64_t count = vectors(Inner);
    if (!p.extents[Inner].isExact() &&
        llvm::countr_zero<uint64_t>(roundUp2(count)) % 2)
      count = std::max<int64_t>(count / 2, 1);
    int64_t loads = std::min<int64_t>(
        loadsInFlight * target.vectorBytes / vectorBytes(), 8);
    int64_t limit = p.streamedSweeps > 1 ? mostRowThreads() : usualThreads;
    s.threads[Inner] =
        clamp(roundDown2(count / loads), leastThreadsFor(count), limit);
    s.unroll[Inner] = std::min(ceilDiv(count, s.threads[Inner]), loads);
    if (p.sweeps == 1 && p.extents[Inner].isExact() && alwaysHasVector() &&
        ceilDiv(count, s.threads[Inner]) <= 2 * loads) {
      s.unroll[Inner] = ceilDiv(count, s.threads[Inner]);
      s.hold = Schedule::InRegisters;
    }
    s.streaming = p.streamedSweeps > 1;
  }
  if (s.cluster > 1)
    return;
  s.threads[Rows] = std::max<int64_t>(usualThreads / s.threads[Inner], 1);
  int64_t bytes = std::max<int64_t>(s.unroll[Inner] * vectorBytes(), 1);
  s.unroll[Rows] = clamp(
      roundDown2(2 * target.vectorBytes / bytes), 1,
      std::min(loadsInFlight, roundDown2(tiles(Rows) / target.computeUnits)));
  if (s.hold == Schedule::Nowhere)
    splitIfFewRows();
}

/// A thread takes one point at a time, so that the code has it only once.
void Chooser::chooseForLongPoints() {
  s.threads[Inner] = std::min(roundUp2(vectors(Inner)), usualThreads);
  s.threads[Rows] =
      std::min(roundUp2(vectors(Rows)), usualThreads / s.threads[Inner]);
  if (p.sweeps > 1 && p.extents[Inner].most <= s.tile(Inner))
    s.hold = Schedule::InRegisters;
}

void Chooser::chooseForColumns() {
  int64_t run = roundUp2(ceilDiv(p.run, s.width));
  int64_t segment = std::min(run, columnSegmentBytes / vectorBytes());
  s.threads[Rows] = std::min(
      segment, std::max<int64_t>(target.waveSize / 4,
                                 columnSegmentBytes / 2 / vectorBytes()));
  if (p.sweeps == 1 || p.ordered || !holdRows()) {
    s.threads[Rows] = std::min(segment, target.waveSize);
    int64_t loads = std::min<int64_t>(
        loadsInFlight * target.vectorBytes / vectorBytes(), 8);
    s.unroll[Inner] = std::min(loads, vectors(Inner));
    // Much arithmetic takes registers, and small workgroups waste fewer.
    int64_t threads = p.instructions > 32 ? usualThreads : 2 * usualThreads;
    s.threads[Inner] = p.ordered
                           ? 1
                           : clamp(roundDown2(vectors(Inner) / (4 * loads)), 1,
                                   threads / s.threads[Rows]);
    // Little work is bound by latency, and narrow, deep workgroups end soonest.
    if (!p.ordered && tiles(Rows) < target.computeUnits &&
        p.extents[Inner].typical <=
            littleBytes / p.elementBytes /
                std::max<int64_t>(p.extents[Rows].typical, 1)) {
      s.threads[Rows] =
          std::min(s.threads[Rows],
                   std::max<int64_t>(rowSegmentBytes / vectorBytes(), 1));
      s.threads[Inner] = clamp(roundUp2(vectors(Inner) / loads), 1,
                               2 * usualThreads / s.threads[Rows]);
    }
    while (s.threads[Inner] > 1 && exchangeBytes() > target.workgroupBytes / 2)
      s.threads[Inner] /= 2;
  }
  s.threads[Rows] = std::max(
      s.threads[Rows], std::min(usualThreads / s.threads[Inner],
                                roundUp2(vectors(Rows) / target.computeUnits)));
  if (s.hold == Schedule::Nowhere)
    splitIfFewRows();
}

/// Each thread walks down its own columns, so that waves exchange nothing.
void Chooser::chooseForColumnScan() {
  s.threads[Rows] = std::min(roundUp2(vectors(Rows)), mapThreads);
  s.threads[Inner] = std::max<int64_t>(s.wave / s.threads[Rows], 1);
  s.unroll[Inner] =
      clamp(vectors(Inner) / s.threads[Inner], 1, 2 * loadsInFlight);
  // Each split adds two kernels, so a part is long.
  constexpr int64_t partTiles = 4 * splitTiles;
  splitIfFewRows();
  s.split = s.split && tiles(Inner) > 2 * partTiles ? partTiles : 0;
  // Parts are read twice. Threads that nearly suffice rather load more each.
  constexpr int64_t deepWords = 48;
  if (s.split && 8 * tiles(Rows) * s.workgroupSize() >=
                     target.computeUnits * target.threadsPerUnit) {
    s.split = 0;
    s.unroll[Inner] =
        std::max(s.unroll[Inner], deepWords / (s.width * p.stateWords[Inner]));
  }
}

/// A thread has one item of the network's work in each pass, or two if there
/// is no other work along the row. Alone on a row it would load with a stride.
void Chooser::chooseForSort() {
  bool onlySorts = 4 * p.stateWords[Inner] <= p.itemBytes;
  s.threads[Inner] =
      clamp(p.sortCapacity / (sortRadix << onlySorts), 2, 2 * usualThreads);
  s.unroll[Inner] = loadsInFlight;
  s.threads[Rows] = std::max<int64_t>(mapThreads / s.threads[Inner], 1);
}

/// A sorted row is streamed as scalars, in tiles that divide its capacity.
void Chooser::fitSort() {
  s.width = s.unroll[Rows] = 1;
  s.split = s.hold = 0;
  int64_t rowBytes = p.sortCapacity * p.itemBytes;
  s.threads[Rows] = std::min(s.threads[Rows], roundDown2(sortBytes / rowBytes));
  s.threads[Inner] = std::min(
      std::max(s.threads[Inner], s.wave / s.threads[Rows]), p.sortCapacity);
  s.unroll[Inner] =
      std::min(roundDown2(s.unroll[Inner]), p.sortCapacity / s.threads[Inner]);
}

/// Workgroups stay, take row after row, and keep the columns' sums.
void Chooser::chooseForBoth() {
  int64_t count = mostVectors();
  int64_t wordsOfVector = s.width * (p.stateWords[Rows] + p.heldWords);
  int64_t mostWords = 5 * maxHeldWords / 2;
  s.threads[Inner] = std::min(roundUp2(count), usualThreads);
  if (ceilDiv(count, s.threads[Inner]) > mostWords / wordsOfVector)
    s.threads[Inner] = std::min(roundUp2(count), 2 * usualThreads);
  s.unroll[Inner] = clamp(ceilDiv(count, s.threads[Inner]), 1, 64);
  s.threads[Rows] = std::max<int64_t>(usualThreads / s.threads[Inner], 1);
  int64_t words = s.unroll[Inner] * wordsOfVector;
  if (words > mostWords)
    return;
  s.hold = Schedule::InRegisters;
  s.prefetch = 1;
  // All of them must fit at once. A full unit leaves a thread 32 registers.
  int64_t registers = std::max<int64_t>(48 + words, 64);
  s.resident = std::max<int64_t>(
      target.threadsPerUnit * 32 / registers / s.workgroupSize(), 1);
  s.groups = std::min(target.computeUnits * s.resident, tiles(Rows));
}

void Chooser::chooseForCpu() {
  unsigned along = s.vectorAxis;
  // Rows that take turns apart from each other would only share the cache.
  bool unrolls = reduces(Inner) && p.indexAtoms <= cpuMostUnrolledAtoms &&
                 !(p.takesTurns && p.vectorAxis != Rows);
  if (p.transposes && p.divisors[Rows] >= s.width)
    s.unroll[Rows] = s.width;
  else if (unrolls)
    s.unroll[along] =
        std::min(p.instructions > 32 ? 2 : loadsInFlight, vectors(along));
  if (unrolls && along == Rows && p.sweeps > 1)
    s.unroll[Inner] = std::min(loadsInFlight, vectors(Inner));

  int64_t inner = p.extents[Inner].typical;
  int64_t pieceTiles =
      std::max<int64_t>(cpuPiecePoints / (s.tile(Rows) * s.tile(Inner)), 1);
  // Prefetchers follow only so many rows at once.
  constexpr int64_t streams = 32;
  bool strides = along == Rows && p.run > 4 * s.tile(Rows) &&
                 p.streamedSweeps == 1 && !p.inOrder;
  if (!reduces(Inner))
    s.split =
        p.transposes ? std::max<int64_t>(streams / s.width, 1) * 2 : pieceTiles;
  else if (strides && inner > 2 * streams)
    s.split = streams / s.unroll[Inner];
  else if (tiles(Rows) < cpuLeastPieces && tiles(Inner) > 4 * pieceTiles)
    s.split = pieceTiles;
  else if (p.sweeps > 1 && p.heldBytes && p.streamedSweeps > 1 &&
           p.extents[Inner].most <=
               target.workgroupBytes / (s.tile(Rows) * p.heldBytes))
    s.hold = Schedule::InWorkgroupMemory;
  s.rowTiles = roundDown2(
      pieceTiles / (s.split ? std::min(s.split, tiles(Inner)) : tiles(Inner)));
  // Such a sort is work enough, and only a lone row is sorted by counting.
  constexpr int64_t longSort = 256;
  if (p.sortCapacity >= longSort)
    s.rowTiles = 1;
}

void Chooser::vary(int64_t alternative) {
  unsigned axis = reduces(Inner) ? Inner : s.vectorAxis;
  int64_t &threads = target.isGpu() ? s.threads[axis] : s.rowTiles;
  std::array<int64_t *, 3> knobs = {&threads, &s.unroll[axis],
                                    s.groups ? &s.groups
                                    : s.split && reduces(Inner)
                                        ? &s.split
                                        : &s.unroll[1 - axis]};
  int64_t &knob = *knobs[(alternative - 1) / 2];
  knob = alternative % 2 ? 2 * knob : std::max<int64_t>(knob / 2, 1);
}

/// The workgroup memory through which waves combine their reductions.
int64_t Chooser::exchangeBytes() const {
  int64_t bytes = 0;
  for (unsigned axis : {Rows, Inner}) {
    unsigned other = 1 - axis;
    int64_t stride = axis == s.vectorAxis ? 1 : s.threads[other];
    int64_t waves =
        s.threads[axis] / clamp(s.wave / stride, 1, s.threads[axis]);
    int64_t senders = (waves > 1 ? waves : 0) + (s.cluster > 1 ? s.cluster : 0);
    bytes += 4 * p.stateWords[axis] * senders * s.tile(other);
  }
  return bytes;
}

llvm::Error Chooser::makeLegal() {
  auto illegal = [&](const llvm::Twine &why) {
    return llvm::createStringError("illegal schedule '" + s.str() +
                                   "': " + why);
  };
  s.wave = target.waveSize;
  if (p.extents[Inner].most == 1 && !reduces(Inner)) {
    s.vectorAxis = Rows;
    s.threads[Inner] = s.unroll[Inner] = 1;
  }
  if (p.ordered) {
    s.vectorAxis = Rows;
    s.threads[Inner] = 1;
    s.split = 0;
  }
  if (p.takesTurns) {
    s.unroll[Inner] = 1;
    s.hold = Schedule::Nowhere;
  }
  s.peel &= p.canPeel && s.vectorAxis == Inner && s.width > 1 && reduces(Inner);
  // Each row has edges of its own.
  if (s.peel)
    s.unroll[Rows] = 1;
  if (!target.isGpu())
    s.threads = {1, 1};
  s.lookBack &= mayLookBack();
  if (s.lookBack) {
    s.threads = {1, std::max(s.threads[Inner], s.wave)};
    s.unroll[Rows] = s.rowTiles = 1;
    s.hold = Schedule::InRegisters;
    s.split = 0;
  }
  if (!mayHaveCluster())
    s.cluster = 1;
  if (p.sortCapacity)
    fitSort();
  else if (p.inOrder && s.vectorAxis == Rows)
    s.threads[Inner] = clamp(s.wave / s.threads[Rows], 1, s.threads[Inner]);
  unsigned flexible =
      isForced("row_threads") && !isForced("inner_threads") ? Inner : Rows;
  while (s.workgroupSize() > target.maxThreads && s.threads[flexible] > 1 &&
         !(isForced("row_threads") && isForced("inner_threads")))
    s.threads[flexible] /= 2;
  if (s.workgroupSize() > target.maxThreads)
    return illegal("a workgroup has at most " + llvm::Twine(target.maxThreads) +
                   " threads");
  s.threads[Rows] = std::max(s.threads[Rows], s.wave / s.threads[Inner]);

  // Fewer waves exchange less, and one alone nothing.
  for (unsigned axis : {Rows, Inner})
    while (exchangeBytes() > target.workgroupBytes && s.threads[axis] > 1 &&
           !isForced(axis == Rows ? "row_threads" : "inner_threads") &&
           s.workgroupSize() > s.wave)
      s.threads[axis] /= 2;

  s.cluster = std::min(s.cluster, s.threads[Inner]);
  if (isForced("split") && s.split && reduces(Inner))
    s.hold = Schedule::Nowhere;
  if (!reduces(Inner) ||
      (p.extents[Inner].most == ExtentRange::unbounded && !s.lookBack) ||
      (s.hold == Schedule::InWorkgroupMemory &&
       (p.sweeps == 1 || !p.heldBytes)))
    s.hold = Schedule::Nowhere;
  if (s.hold == Schedule::InRegisters && !s.lookBack) {
    int64_t needed = ceilDiv(mostVectors(), s.threads[Inner]);
    if (!isForced("inner_unroll") && needed * s.width <= 2 * maxHeldWords)
      s.unroll[Inner] = std::max<int64_t>(needed, 1);
    if (s.unroll[Inner] < needed && isForced("hold"))
      return illegal("a row held in registers must fit one tile");
    if (s.unroll[Inner] < needed || !alwaysHasVector())
      s.hold = Schedule::Nowhere;
  }
  s.heldTiles =
      s.hold == Schedule::InWorkgroupMemory
          ? std::max<int64_t>(
                ceilDiv(p.extents[Inner].most, s.cluster * s.tile(Inner)), 1)
          : 0;
  while (s.heldTiles && s.threads[Rows] * s.threads[Inner] > s.wave &&
         s.threads[Rows] > 1 && !isForced("row_threads") &&
         heldRowBytes() + exchangeBytes() > target.workgroupBytes)
    s.threads[Rows] /= 2;
  if (heldRowBytes() + exchangeBytes() > target.workgroupBytes &&
      !isForced("hold") && s.heldTiles)
    s.heldTiles = s.hold = Schedule::Nowhere;
  if (s.hold != Schedule::Nowhere)
    s.split = s.streaming = 0;
  else
    s.cluster = 1;
  if (s.cluster > 1)
    s.rowTiles = 1;

  if (!reduces(Rows) || s.hold != Schedule::InRegisters ||
      s.vectorAxis != Inner || s.peel || p.divisors[Inner] < s.width ||
      p.ordered)
    s.groups = 0;
  if (reduces(Rows) && !s.groups)
    return llvm::Error::success();
  if (heldRowBytes() + exchangeBytes() > target.workgroupBytes)
    return illegal("it needs " + llvm::Twine(heldRowBytes() + exchangeBytes()) +
                   " bytes of workgroup memory, of " +
                   llvm::Twine(target.workgroupBytes));
  s.prefetch &=
      s.groups ? p.extents[Rows].least > 0 : s.hold == Schedule::InRegisters;
  if (s.groups)
    s.rowTiles = 1;
  s.resident = std::min(s.resident, target.threadsPerUnit / s.workgroupSize());
  int64_t trips = s.split ? s.split : p.extents[Inner].most / s.tile(Inner);
  if (!isForced("chunk"))
    s.chunk = trips > 4 * chunkTiles ? chunkTiles : 0;
  if (p.ordered || p.inOrder || !reduces(Inner) ||
      s.hold == Schedule::InRegisters)
    s.chunk = 0;
  return llvm::Error::success();
}

llvm::Expected<Schedule> Chooser::run() {
  s.wave = target.waveSize;
  chooseVector();
  // The rest of the choice adapts to a forced vector.
  Schedule wish = s;
  if (llvm::Error error = wish.update(forced))
    return error;
  s.vectorAxis = wish.vectorAxis;
  s.width = wish.width;
  s.peel = wish.peel;

  if (!target.isGpu())
    chooseForCpu();
  else if (reduces(Rows))
    chooseForBoth();
  else if (!reduces(Inner))
    chooseForMap();
  else if (p.sortCapacity)
    chooseForSort();
  else if (hasFewLongPoints())
    chooseForLongPoints();
  else if (s.vectorAxis == Inner)
    chooseForRows();
  else if (p.inOrder && !p.ordered)
    chooseForColumnScan();
  else
    chooseForColumns();
  // More loads in flight would only lengthen its code.
  if (target.isGpu() && hasCostlyScan() && !p.sortCapacity &&
      s.hold == Schedule::Nowhere)
    s.unroll = {1, std::min<int64_t>(s.unroll[Inner], 2)};
  // A masked tile costs registers, which a long column does not win back.
  s.maskedTail = target.isGpu() && s.unroll[Inner] > 1 &&
                 s.hold != Schedule::InRegisters &&
                 (s.vectorAxis == Inner || tiles(Inner) < splitTiles ||
                  s.unroll[Inner] > 2 * loadsInFlight);
  // AMD is short of arithmetic, and a tail of one vector takes one trip anyway.
  int64_t tail =
      vectors(Inner) % std::max<int64_t>(s.threads[Inner] * s.unroll[Inner], 1);
  if (target.kind == Target::Kind::Amd && p.extents[Inner].isExact() &&
      tail > 0 && tail <= s.threads[Inner])
    s.maskedTail = 0;
  // AMD has the registers to load for all sweeps at once, in one trip.
  if (target.kind == Target::Kind::Amd && p.sweeps > 1 && !reduces(Rows))
    s.prefetch = p.readBytes * s.width * s.unroll[Rows] * s.unroll[Inner] <=
                 4 * mostPrefetchedWords;
  llvm::cantFail(s.update(forced));
  if (int64_t alternative = std::exchange(s.alternative, 0)) {
    Schedule usual = s;
    vary(alternative);
    if (!llvm::errorToBool(makeLegal()))
      return s;
    s = usual;
  }
  if (llvm::Error error = makeLegal())
    return error;
  return s;
}

} // namespace

llvm::Expected<Schedule> chooseSchedule(const KernelProfile &profile,
                                        const Target &target,
                                        llvm::StringRef forced) {
  Schedule wish;
  if (llvm::Error error = wish.update(forced))
    return error;
  if (!wish.batchInvariant || !profile.stateWords[Inner])
    return Chooser(profile, target, forced).run();
  // A row is summed as if there were many, and wherever it starts.
  KernelProfile any = profile;
  any.extents[Rows] = {0, 1 << 16, ExtentRange::unbounded};
  any.divisors[Rows] = 1;
  any.canPeel = false;
  return Chooser(any, target, forced).run();
}

} // namespace mlir::fuse
