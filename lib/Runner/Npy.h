// NumPy's .npy format. bf16 is the 2-byte void type that ml_dtypes writes.

#ifndef MLIR_FUSE_LIB_RUNNER_NPY_H
#define MLIR_FUSE_LIB_RUNNER_NPY_H

#include "Runner/HostTensor.h"

namespace mlir_fuse {

/// Takes versions 1 to 3, either byte order, and C or Fortran order.
Expected<HostTensor> readNpy(std::string bytes);

std::string writeNpy(const HostTensor &tensor);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNNER_NPY_H
