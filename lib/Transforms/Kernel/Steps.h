// The steps from traces to launches. Each leaves alone what has had it already.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_STEPS_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_STEPS_H

#include "Dialect/Fuse/Attributes.h"
#include "mlir-fuse/Target.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::fuse {

struct ScheduleOptions {
  Target target;
  /// Fields that override the choice, as `Schedule::update` reads them.
  std::string forced;
  bool explain = false;
};

LogicalResult outlineTraces(ModuleOp module);
LogicalResult scheduleKernels(ModuleOp module, const ScheduleOptions &options);
LogicalResult vectorizeKernels(ModuleOp module);
LogicalResult generateLoops(ModuleOp module);
LogicalResult generateMetadata(ModuleOp module);
void shareLaunches(ModuleOp module);
LogicalResult planBuffers(ModuleOp module);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_STEPS_H
