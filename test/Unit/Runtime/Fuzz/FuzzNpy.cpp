// Fuzzes the .npy reader. What it accepts must survive a round trip.

#include "Runner/Npy.h"

using namespace mlir_fuse;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  Expected<HostTensor> tensor =
      readNpy({data, size}, static_cast<DType>(size % kDTypeCount));
  if (tensor.failed())
    return 0;
  summarize(*tensor);
  Expected<HostTensor> again = readNpy(writeNpy(*tensor), tensor->dtype);
  if (again.failed() || again->dtype != tensor->dtype ||
      again->shape != tensor->shape || again->bytes != tensor->bytes)
    std::abort();
  return 0;
}
