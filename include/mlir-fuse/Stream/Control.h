// Running, inspecting and counting what was recorded.

#ifndef MLIR_FUSE_STREAM_CONTROL_H
#define MLIR_FUSE_STREAM_CONTROL_H

#include "mlir-fuse/Runtime/Program.h"
#include "mlir-fuse/Stream/Ops.h"

namespace mlir_fuse {

/// Launches all that this thread has recorded, and does not wait for a GPU.
void flush();
/// The same, and says if the host interrupted a compilation, as Python does at
/// Ctrl-C. The ops then stay recorded.
Status tryFlush();
/// Also waits, and reports a failure that no read has reported.
Status synchronize();

/// With fusion off, each primitive is a kernel. It holds for all threads.
void setFusion(bool enabled);
bool isFusionEnabled();

/// Forgets the plans, unloads their kernels and gives pooled memory back.
Status releaseCaches();

/// Totals of the process, but for the last two. A device has the other counts.
struct StreamCounters {
  /// Windows of ops whose plan was in memory, and those whose plan was not.
  int64_t planHits = 0;
  int64_t planMisses = 0;
  /// Windows that failed, and were run again one result at a time.
  int64_t retries = 0;
  int64_t plans = 0;
  /// Ops that wait in this thread's stream.
  int64_t queuedOps = 0;
};
StreamCounters getStreamCounters();

/// A function in the `fuse` dialect, with this call's sizes and scalars in it.
struct Trace {
  std::string source;
  std::vector<Tensor> arguments;
};
/// What is still to do for `results`. It stays to do.
Expected<Trace> getTrace(std::span<const Tensor> results);
/// How that would be fused and launched, and why. It runs the compiler.
Expected<std::string> explain(std::span<const Tensor> results);

/// Runs a program that was made for `device`, in this thread's stream.
Expected<std::vector<Tensor>> call(const Device &device, const Program &program,
                                   std::span<const Operand> arguments);

/// Like `call`, but the program may overwrite its donated arguments themselves,
/// so nothing else may read their memory. For each result, `homes` gets the
/// donated argument whose memory and layout it has, or -1.
Expected<std::vector<Tensor>> callInPlace(const Device &device,
                                          const Program &program,
                                          std::span<const Operand> arguments,
                                          std::vector<int> &homes);

} // namespace mlir_fuse

#endif // MLIR_FUSE_STREAM_CONTROL_H
