// The lowerings of the ops that threads carry out together.

#ifndef MLIR_FUSE_TRANSFORMS_TILE_COLLECTIVES_H
#define MLIR_FUSE_TRANSFORMS_TILE_COLLECTIVES_H

#include "Transforms/Tile/Builders.h"

namespace mlir::fuse::kernel {

/// Each scalar as one i32, or as two; and the way back, to the types of `like`.
Values toWords(ImplicitLocOpBuilder &b, ValueRange state);
Values fromWords(ImplicitLocOpBuilder &b, ArrayRef<Value> words,
                 ValueRange like);
/// The `state` of the thread of this wave whose ID differs in `bits`.
Values shuffleXor(ImplicitLocOpBuilder &b, ValueRange state, int64_t bits,
                  int64_t wave);

/// Lowers ops that do not need one another, so that they share one barrier. The
/// code stands at the last of them.
void lowerAllReduces(ArrayRef<AllReduceOp> ops, const Schedule &schedule,
                     const Target &target);

/// The results of a matrix instruction, or of a load of matrices, in `nvvm`
/// ops.
Values createNvvmMma(ImplicitLocOpBuilder &b, MmaOp op);
Values createNvvmLoadMatrices(ImplicitLocOpBuilder &b, LoadMatricesOp op);
/// Likewise for an op that copies, waits or signals. `hasCopies` tells whether
/// the kernel has any copy.
Values createNvvmAsync(ImplicitLocOpBuilder &b, Operation *op, bool hasCopies,
                       bool hasWgmma);
Value createNvvmBallot(ImplicitLocOpBuilder &b, BallotOp op);
Value createNvvmTensorMap(ImplicitLocOpBuilder &b, TensorMapOp op,
                          const Schedule &schedule);
void createNvvmBulkCopy(ImplicitLocOpBuilder &b, BulkCopyOp op);

/// NVIDIA's, for the workgroup memory of a whole cluster.
constexpr unsigned clusterAddressSpace = 7;
/// This workgroup's number in its cluster, in the type of `like`.
Number createNvvmClusterRank(ImplicitLocOpBuilder &b, Number like);
/// Waits until all workgroups of the cluster run, and so have their memory.
void createNvvmAwaitClusterStart(ImplicitLocOpBuilder &b);
/// The same `address` of workgroup memory, in the workgroup `rank`.
Value createNvvmPeerAddress(ImplicitLocOpBuilder &b, Value address,
                            Number rank);
void createNvvmClusterBarrier(ImplicitLocOpBuilder &b);

/// The result of a matrix instruction, as an `amdgpu` op.
Value createAmdgpuMma(ImplicitLocOpBuilder &b, MmaOp op);
Value createAmdgpuBallot(ImplicitLocOpBuilder &b, BallotOp op);

/// A copy as a direct load to workgroup memory, and the wait for all of those.
void createAmdgpuCopy(ImplicitLocOpBuilder &b, CopyOp op, int64_t wave);
void createAmdgpuAwaitCopies(ImplicitLocOpBuilder &b);

/// Keeps LLVM from moving instructions across it. To save registers, it would
/// wait for each load before it issues the next, and before it multiplies.
void createAmdgpuSchedulingBarrier(ImplicitLocOpBuilder &b);

void insertNvvmDialect(DialectRegistry &registry);
void insertAmdgpuDialect(DialectRegistry &registry);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_TILE_COLLECTIVES_H
