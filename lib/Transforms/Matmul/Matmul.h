// The tiled path for matrix products, as the steps from traces to launches see
// it.

#ifndef MLIR_FUSE_TRANSFORMS_MATMUL_MATMUL_H
#define MLIR_FUSE_TRANSFORMS_MATMUL_MATMUL_H

#include "Transforms/Kernel/Assumptions.h"
#include "Transforms/Kernel/Sequence.h"
#include "Transforms/Kernel/Steps.h"

namespace mlir::fuse::matmul {

/// Whether the draft is a product that `tile` takes unless told otherwise.
bool isWorthTiling(const Draft &draft);

/// If the draft is a product that is worth tiling, brings it to the five axes,
/// schedules it, and adds it to `sequence`. What is left to be scheduled as a
/// plain kernel is returned: all of any other draft, or the finish of a split
/// sum. Without `assumptions`, the result holds for all sizes.
llvm::Expected<std::optional<Draft>> tile(Draft draft,
                                          const ScheduleOptions &options,
                                          Assumptions *assumptions,
                                          Sequence &sequence);

/// The ops of a tiled kernel that run for each element of one factor, or for
/// each sum. Both lists are in the order of the body.
struct Slice {
  SmallVector<Operation *> ops, sinks;
};

/// The slices of the two factors are numbered by their sides, M and N.
constexpr unsigned epilogue = 2;
std::array<Slice, 3> slicesOf(const Draft &draft);

ContractOp contractionOf(const Draft &draft);

/// Gives each slice its own copy of the ops that it shares, and calls
/// `vectorize` with each one's ops, vector axis and width.
void vectorizeSlices(
    Draft &draft,
    function_ref<void(ArrayRef<Operation *>, unsigned, int64_t)> vectorize);

void generateLoops(Draft &draft);

} // namespace mlir::fuse::matmul

#endif // MLIR_FUSE_TRANSFORMS_MATMUL_MATMUL_H
