// Times work on a stream.

#ifndef MLIR_FUSE_LIB_RUNNER_BENCHMARK_H
#define MLIR_FUSE_LIB_RUNNER_BENCHMARK_H

#include "mlir-fuse/Runtime/Device.h"

#include <functional>

namespace mlir_fuse {

/// The seconds that one of many back-to-back calls takes, by the host's clock:
/// the median of five batches.
Expected<double> measureSeconds(const Stream &stream,
                                const std::function<Status()> &call);

/// Bytes read plus bytes written a second, in a copy too long for any cache.
Expected<double> measureCopyRate(const Stream &stream);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNNER_BENCHMARK_H
