// Times work on a stream.

#include "Runner/Benchmark.h"

#include <algorithm>
#include <array>
#include <chrono>

namespace mlir_fuse {

constexpr double kBatchSeconds = 0.05;
constexpr size_t kCopyBytes = 512 << 20;

static Expected<double> timeBatch(const Stream &stream, int64_t calls,
                                  const std::function<Status()> &call) {
  auto start = std::chrono::steady_clock::now();
  for (int64_t i = 0; i < calls; ++i)
    FUSE_TRY(call());
  FUSE_TRY(stream.synchronize());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

Expected<double> measureSeconds(const Stream &stream,
                                const std::function<Status()> &call) {
  // The first call touches its memory for the first time.
  FUSE_TRY(timeBatch(stream, 1, call));
  int64_t calls = 1;
  for (;; calls *= 2) {
    FUSE_TRY_VALUE(seconds, timeBatch(stream, calls, call));
    if (seconds >= kBatchSeconds)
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

Expected<double> measureCopyRate(const Stream &stream) {
  FUSE_TRY_VALUE(from, stream.allocate(kCopyBytes));
  FUSE_TRY_VALUE(to, stream.allocate(kCopyBytes));
  // Pages that nobody wrote are all one page, which the cache would hold.
  FUSE_TRY(stream.copy(from.getData(), std::string(kCopyBytes, 1).data(),
                       kCopyBytes, CopyKind::ToDevice));
  auto copy = [&] {
    return stream.copy(to.getData(), from.getData(), kCopyBytes,
                       CopyKind::OnDevice);
  };
  FUSE_TRY_VALUE(seconds, measureSeconds(stream, copy));
  return 2 * kCopyBytes / seconds;
}

} // namespace mlir_fuse
