// Times work on a stream.

#ifndef MLIR_FUSE_LIB_RUNTIME_TIMING_H
#define MLIR_FUSE_LIB_RUNTIME_TIMING_H

#include "mlir-fuse/Runtime/Device.h"

#include <functional>

namespace mlir_fuse {

/// The seconds that one of many back-to-back calls takes, by the host's clock:
/// the median of five batches, each at least `batchSeconds` long.
Expected<double> measureSeconds(const Stream &stream, double batchSeconds,
                                const std::function<Status()> &call);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_TIMING_H
