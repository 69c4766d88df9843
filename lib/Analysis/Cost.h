// The one cost model: bytes moved, arithmetic and launches, as time.

#ifndef MLIR_FUSE_ANALYSIS_COST_H
#define MLIR_FUSE_ANALYSIS_COST_H

#include "Analysis/TracePlan.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::fuse {

struct Cost {
  /// The bytes read from each input.
  llvm::SmallMapVector<Value, double, 4> reads;
  double bytesRead = 0, bytesWritten = 0, instructions = 0;
  /// Those of the bytes that a CPU finds in its core's cache. Zero unless the
  /// module is only for the CPU.
  double bytesCached = 0;
  /// Which limit on a kernel's size it breaks, if any.
  std::string excess;
  /// Whether it has nested reductions, or more than one matrix product.
  bool isNest = false;
  /// How much longer the work takes on a GPU for want of workgroups.
  double slowdown = 1;

  double bytes() const { return bytesRead + bytesWritten; }
  /// The time of the work and of the launch, on a GPU.
  double nanoseconds() const;
  /// The same with a launch as cheap as a CPU's. Fusion does not know the
  /// device, so this is what it must not make longer.
  double portableNanoseconds() const;
  /// Whether the launch takes longer than the work.
  bool isLaunchBound() const;

private:
  double workNanoseconds() const;
};

Cost estimateCost(const TracePlan &plan, ArrayRef<Value> outputs,
                  Extents &extents);

double nanosecondsToMove(double bytes);

/// The limit that any kernel over this many tensors breaks, if there is one.
const char *findEvidentExcess(size_t tensors);

/// Names what some primitives compute, each kind of op once.
std::string describeWork(ArrayRef<Operation *> primitives);

/// About how many machine instructions a scalar op takes.
int64_t instructionsOf(Operation *op);

/// The bytes that an element of `type` takes in memory.
int64_t bytesOf(Type type);
/// Those of a whole tensor, as far as its size can be told.
double bytesOf(Value tensor, Extents &extents);

} // namespace mlir::fuse

#endif // MLIR_FUSE_ANALYSIS_COST_H
