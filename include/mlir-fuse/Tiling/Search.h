// The search for a fast schedule.

#ifndef MLIR_FUSE_TILING_SEARCH_H
#define MLIR_FUSE_TILING_SEARCH_H

#include "mlir-fuse/Tiling/Schedule.h"

#include <atomic>
#include <functional>

namespace mlir_fuse::tiling {

struct SearchProgress {
  double latency; ///< Of the best schedule so far.
  int64_t steps;  ///< Changes to the schedule tried so far.
  double seconds;
};

struct SearchOptions {
  /// The search ends at the first limit that it meets, or at the lower bound.
  /// With neither limit it takes a fifth of a second per op, from 1 to 60 s.
  std::optional<double> seconds;
  /// When this limit ends the search, the seed alone decides the result,
  /// whatever the number of threads. Zero gives the unfused schedule.
  std::optional<int64_t> steps;
  uint64_t seed = 0;
  unsigned threads = 0; ///< Zero means one per core.
  /// Once this is set, the search returns its best schedule so far.
  const std::atomic<bool> *interrupt = nullptr;
  /// Called on the caller's thread after each round.
  std::function<void(const SearchProgress &)> onProgress;
};

/// Fails only if some op does not fit in fast memory on its own.
Expected<Schedule> solve(const Problem &problem, const SearchOptions &options);

} // namespace mlir_fuse::tiling

#endif // MLIR_FUSE_TILING_SEARCH_H
