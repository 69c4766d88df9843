// NumPy's .npy format. The types that NumPy lacks are stored as ml_dtypes
// stores them: as void types, with a whole byte for a 4-bit integer.

#ifndef MLIR_FUSE_LIB_RUNNER_NPY_H
#define MLIR_FUSE_LIB_RUNNER_NPY_H

#include "Runner/HostTensor.h"

namespace mlir_fuse {

/// Takes versions 1 to 3, either byte order, and C or Fortran order. A file
/// of single void bytes does not say what they are, so it must be `expected`.
Expected<HostTensor> readNpy(std::string bytes,
                             DType expected = DType::F8E4M3FN);

std::string writeNpy(const HostTensor &tensor);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNNER_NPY_H
