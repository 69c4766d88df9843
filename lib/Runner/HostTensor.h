// A dense, row-major tensor in host memory.

#ifndef MLIR_FUSE_LIB_RUNNER_HOSTTENSOR_H
#define MLIR_FUSE_LIB_RUNNER_HOSTTENSOR_H

#include "mlir-fuse/Runtime/Program.h"

namespace mlir_fuse {

struct HostTensor {
  DType dtype = DType::F32;
  std::vector<int64_t> shape;
  /// As on the device, so 4-bit integers are packed.
  std::string bytes;

  size_t countElements() const;
};

/// Floats are uniform in [0, 1), and integers in [0, integerBound).
Expected<HostTensor> makeRandomTensor(DType dtype, std::vector<int64_t> shape,
                                      uint64_t seed, int64_t integerBound);

/// Waits for a result, and makes it dense.
Expected<HostTensor> download(const Stream &stream, const Result &result);

/// Its type and its first few elements.
std::string summarize(const HostTensor &tensor);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNNER_HOSTTENSOR_H
