// Prints the microseconds that C++ takes for one op of a known pattern: to
// record it, and then its share of the lookup and launch.
// tools/benchmark-streams runs it.

#include "mlir-fuse/Stream/Control.h"

#include <algorithm>
#include <chrono>
#include <cstdio>

using namespace mlir_fuse;

using Clock = std::chrono::steady_clock;

constexpr int kOpsPerCall = 5, kCalls = 100'000;

static double getMedianPerOp(std::vector<Clock::duration> &times) {
  std::ranges::sort(times);
  return std::chrono::duration<double, std::micro>(times[kCalls / 2]).count() /
         kOpsPerCall;
}

static Status measure() {
  // A GPU's launch would be most of the time.
  FUSE_TRY_VALUE(device, Device::open("cpu"));
  Tensor x = full(device, DType::F32, {2, 4}, 1), y;
  FUSE_TRY(synchronize());
  std::vector<Clock::duration> recording, running;
  for (int call = 0; call < kCalls; ++call) {
    Clock::time_point start = Clock::now();
    y = reduce(OpKind::Sum,
               apply(OpKind::Tanh, apply(OpKind::Log, x + call)) * 3, {1});
    Clock::time_point recorded = Clock::now();
    flush();
    running.push_back(Clock::now() - recorded);
    recording.push_back(recorded - start);
    FUSE_TRY(y);
  }
  std::printf("%.2f us to record, %.2f to find the plan and run it\n",
              getMedianPerOp(recording), getMedianPerOp(running));
  return {};
}

int main() {
  Status status = measure();
  if (status.failed())
    std::fprintf(stderr, "fuse-stream-cost: %s\n",
                 status.getError().message.c_str());
  return status.failed();
}
