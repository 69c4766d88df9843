// A schedule for a tile-scheduling problem, and what it costs.

#ifndef MLIR_FUSE_TILING_SCHEDULE_H
#define MLIR_FUSE_TILING_SCHEDULE_H

#include "mlir-fuse/Tiling/Problem.h"

#include <optional>

namespace mlir_fuse::tiling {

/// The tile's width and height, and the reduction terms in one step.
struct Granularity {
  int64_t width = 1, height = 1, depth = 1;
};

/// Tile indices in the order of their visits. None means ascending.
using TileOrder = std::optional<std::vector<int64_t>>;

/// Ops that run together on one grid of tiles.
struct Subgraph {
  std::vector<int> ops;
  Granularity granularity;
  std::vector<int> retained; ///< Tensors left in fast memory for the next.
  TileOrder order;
  double latency = 0; ///< The scheduler's claim; evaluation ignores it.
};

using Schedule = std::vector<Subgraph>;

Expected<Schedule> parseSchedule(std::string_view json);
std::string printSchedule(const Schedule &schedule);

/// Sums over steps. The counts are doubles because they can pass 2^63.
struct Cost {
  double latency = 0;
  double computeLimited = 0; ///< The latency of the steps that compute limits.
  double compute = 0;        ///< The time that the compute array is busy.
  double moved = 0;          ///< Elements loaded and stored.
  double steps = 0;
  int64_t peak = 0; ///< The largest working set, in elements.

  /// Adds `times` repetitions of `other`.
  void add(const Cost &other, double times = 1);
};

struct Evaluation {
  Cost total;
  std::vector<Cost> subgraphs;
};

enum class Evaluator {
  Fast,     ///< Multiplies out the steps, tiles and rows that repeat.
  Reference ///< Runs every step, as the model words it.
};

/// The cost of a schedule, or the rule that it breaks and where.
Expected<Evaluation> evaluate(const Problem &problem, const Schedule &schedule,
                              Evaluator evaluator = Evaluator::Fast);

/// Shows what limits each subgraph and how full the fast memory gets.
std::string explainAsTable(const Problem &problem, const Schedule &schedule,
                           const Evaluation &evaluation);
std::string explainAsSvg(const Problem &problem, const Schedule &schedule,
                         const Evaluation &evaluation);

} // namespace mlir_fuse::tiling

#endif // MLIR_FUSE_TILING_SCHEDULE_H
