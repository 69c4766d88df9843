// Ordinary tensor code: 300 sizes run from one plan.

#include "mlir-fuse/Stream/Control.h"

#include <cstdio>

using namespace mlir_fuse;

static Status run() {
  FUSE_TRY_VALUE(device, Device::open());
  float total = 0;
  for (int64_t n = 40; n < 340; ++n) {
    std::vector<float> ones(n * n, 1);
    Tensor x = Tensor::fromHost(device, DType::F32, {n, n}, ones.data());
    Tensor y = reduce(OpKind::Mean, apply(OpKind::Relu, x - n) + 2, {0, 1});
    float mean;
    FUSE_TRY(y.read(&mean));
    total += mean;
  }
  std::printf("total %g, plans %lld\n", total,
              static_cast<long long>(getStreamCounters().plans));
  return {};
}

int main() {
  Status status = run();
  if (status.failed())
    std::fprintf(stderr, "%s\n", status.getError().message.c_str());
  return status.failed();
}
