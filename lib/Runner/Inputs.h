// The inputs of one run: from .npy files, or made up.

#ifndef MLIR_FUSE_LIB_RUNNER_INPUTS_H
#define MLIR_FUSE_LIB_RUNNER_INPUTS_H

#include "Runner/HostTensor.h"

namespace mlir_fuse {

Expected<std::vector<HostTensor>>
readInputs(const Signature &signature, std::span<const std::string> paths);

/// `shapes` are such as "7x33": one for all arguments that have dynamic
/// extents, or one for each (docs/fuse-run.md).
Expected<std::vector<HostTensor>>
makeRandomInputs(const Signature &signature,
                 std::span<const std::string> shapes, uint64_t seed);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNNER_INPUTS_H
