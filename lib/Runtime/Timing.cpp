// Times work on a stream.

#include "Runtime/Timing.h"

#include <algorithm>
#include <array>
#include <chrono>

namespace mlir_fuse {

static Expected<double> timeBatch(const Stream &stream, int64_t calls,
                                  const std::function<Status()> &call) {
  auto start = std::chrono::steady_clock::now();
  for (int64_t i = 0; i < calls; ++i)
    FUSE_TRY(call());
  FUSE_TRY(stream.synchronize());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

Expected<double> measureSeconds(const Stream &stream, double batchSeconds,
                                const std::function<Status()> &call) {
  // The first call touches its memory for the first time.
  FUSE_TRY(timeBatch(stream, 1, call));
  int64_t calls = 1;
  for (;; calls *= 2) {
    FUSE_TRY_VALUE(seconds, timeBatch(stream, calls, call));
    if (seconds >= batchSeconds)
      break;
  }
  std::array<double, 5> times;
  for (double &time : times) {
    FUSE_TRY_VALUE(seconds, timeBatch(stream, calls, call));
    time = seconds / static_cast<double>(calls);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

} // namespace mlir_fuse
