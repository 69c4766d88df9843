// Chooses the granularity and the order of tiles for one group.

#ifndef MLIR_FUSE_LIB_TILING_TUNER_H
#define MLIR_FUSE_LIB_TILING_TUNER_H

#include "TileModel/Tiling/Simulator.h"
#include "TileModel/Tiling/Support.h"

#include <mutex>
#include <unordered_map>

namespace mlir_fuse::tiling {

struct Tuning {
  double latency = kNever; ///< kNever if the group cannot run.
  Granularity granularity;
  Walk walk;
  TileOrder order; ///< If set, an irregular order that replaces the walk.
};

enum class Effort {
  Quick,   ///< Even tiles and the likeliest depths and walks.
  Thorough ///< Tiles of every size, and every walk; never worse than Quick.
};

Tuning tune(const Group &group, Effort effort);

/// Remembers tunings by the structure of their group. Safe across threads.
class TuningCache {
public:
  /// Returns nothing if the tuning is unknown and `mayTune` is false.
  std::optional<Tuning> get(const Group &group, Effort effort,
                            bool mayTune = true);

private:
  struct Hash {
    size_t operator()(const std::vector<int64_t> &key) const;
  };

  std::mutex mutex;
  std::unordered_map<std::vector<int64_t>, Tuning, Hash> tunings;
  size_t bytes = 0;
};

} // namespace mlir_fuse::tiling

#endif // MLIR_FUSE_LIB_TILING_TUNER_H
