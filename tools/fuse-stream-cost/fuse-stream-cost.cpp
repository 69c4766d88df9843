// Prints the microseconds that C++ takes for one op of a known pattern, its
// share of the lookup and launch included. tools/benchmark-streams runs it.

#include "mlir-fuse/Stream/Control.h"

#include <algorithm>
#include <chrono>
#include <cstdio>

using namespace mlir_fuse;

constexpr int kOpsPerCall = 5, kCalls = 1000, kBatches = 100;

static Expected<double> measure() {
  // A GPU's launch would be most of the time.
  FUSE_TRY_VALUE(device, Device::open("cpu"));
  Tensor x = full(device, DType::F32, {2, 4}, 1), y;
  FUSE_TRY(synchronize());
  std::vector<double> times;
  for (int batch = 0; batch < kBatches; ++batch) {
    auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < kCalls; ++call) {
      y = reduce(OpKind::Sum,
                 apply(OpKind::Tanh, apply(OpKind::Log, x + call)) * 3, {1});
      flush();
    }
    std::chrono::duration<double, std::micro> time =
        std::chrono::steady_clock::now() - start;
    times.push_back(time.count() / kCalls / kOpsPerCall);
    FUSE_TRY(y);
  }
  std::ranges::sort(times);
  return times[kBatches / 2];
}

int main() {
  Expected<double> microseconds = measure();
  if (microseconds.failed()) {
    std::fprintf(stderr, "fuse-stream-cost: %s\n",
                 microseconds.getError().message.c_str());
    return 1;
  }
  std::printf("%.3f\n", *microseconds);
}
