// The fast evaluator. It runs a job graph one step at a time, but once a step,
// a tile or a line of tiles leaves the state as it found it, the like ones that
// follow are a multiplication. So its time does not grow with the grid.

#ifndef MLIR_FUSE_LIB_TILING_SIMULATOR_H
#define MLIR_FUSE_LIB_TILING_SIMULATOR_H

#include "TileModel/Tiling/JobGraph.h"

#include <array>

namespace mlir_fuse::tiling {

/// A regular order of tiles: one line, a row or a column, after another.
struct Walk {
  enum Turn {
    Restart,   ///< Every line runs forwards.
    AtEdge,    ///< Every other line runs backwards.
    BeforeEdge ///< The same, but the last tile, which may be clipped, comes
               ///< second: the turns then reuse slices of full size.
  };

  bool byColumns = false;
  Turn turn = Restart;
};

/// The order of a walk, spelled out.
TileOrder getTileOrder(const Group &group, Granularity granularity, Walk walk);

class Simulator {
public:
  explicit Simulator(const JobGraph &graph);

  Outcome run(Granularity granularity, Walk walk);
  Outcome run(Granularity granularity, const std::vector<int64_t> &order);

private:
  /// The tiles of a line from `begin` up to `end`.
  struct Run {
    int64_t begin, end;
  };
  struct Tile {
    int64_t row, column;
    int64_t written = 0; ///< Its size, over all written tensors.
    int64_t steps = 0;
  };
  enum Level { kSteps, kTiles, kLines };

  void reset(Granularity granularity);
  template <typename Body>
  Cost repeat(Level level, int64_t count, Body body);
  Cost visitLine(Walk walk, int64_t line);
  Cost visitTile(Tile tile, uint8_t changed);
  Cost visitStep(const Tile &tile, int64_t step, uint8_t changed);

  const JobGraph &graph;
  std::vector<const Node *> rootJobs;
  std::vector<int64_t> heights, widths, depths; ///< Of the root jobs.

  Granularity size;
  /// The indices at which tiles or steps stop being alike, ascending.
  std::vector<int64_t> rowCuts, columnCuts, stepCuts;
  std::vector<Run> runs;
  int64_t lastTileInLine = -1;
  std::vector<uint8_t> present; ///< By node: it was in the previous step.
  std::vector<uint8_t> isWanted;
  std::array<std::vector<uint8_t>, 3> saved; ///< `present`, by level.
  std::optional<Overflow> overflow;
};

} // namespace mlir_fuse::tiling

#endif // MLIR_FUSE_LIB_TILING_SIMULATOR_H
