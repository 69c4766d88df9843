// Describes a collapsed kernel for the choice of a schedule.

#ifndef MLIR_FUSE_TRANSFORMS_SCHEDULE_PROFILE_H
#define MLIR_FUSE_TRANSFORMS_SCHEDULE_PROFILE_H

#include "Transforms/Kernel/Slices.h"
#include "Transforms/Schedule/ScheduleChoice.h"
#include "Transforms/Schedule/TileChoice.h"

namespace mlir::fuse::kernel {

/// The profile of a kernel of rows, with the ranges that it has.
KernelProfile profileOf(const IndexedKernel &kernel, const Target &target);

/// The offset of a row's first element in the heaviest access, if the rows are
/// reduced and that access runs along them; else null.
Index findRowStart(const IndexedKernel &kernel);

/// The profile of a kernel with a contraction, with the ranges that it has.
matmul::Profile profileOfContraction(const IndexedKernel &kernel);

/// The axis along which the heaviest access of an operand's slice runs.
unsigned findVectorAxis(const IndexedKernel &kernel,
                        const OperandSlice &operand);

/// The most lanes that a vector of a contraction can have along `axis`.
int64_t divisorOf(const IndexedKernel &kernel, unsigned axis);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_SCHEDULE_PROFILE_H
