// Picks the tiling of a matrix product: a pure function of its profile and the
// target.

#ifndef MLIR_FUSE_ANALYSIS_TILECHOICE_H
#define MLIR_FUSE_ANALYSIS_TILECHOICE_H

#include "Dialect/Kernel/Schedule.h"
#include "mlir-fuse/Target.h"

namespace mlir::fuse::matmul {

/// Smaller products, those with a vector among them, are plain reductions.
constexpr std::array<int64_t, 3> leastExtents = {4, 4, 8};
constexpr int64_t leastArea = 128;

/// What matters to a tiling about a product and its shape class.
struct Profile {
  enum class Factors { Half, Byte, Single, Other };

  /// Typical values of M, N, K and the batch.
  std::array<int64_t, 4> extents;
  /// The largest power of two known to divide M, N and K.
  std::array<int64_t, 3> divisors;
  /// The narrowest type that holds both factors: f16 or bf16, i8, f32 or other.
  Factors factors;
  int64_t sumBytes;
  /// The size of the narrowest element that the kernel writes.
  int64_t writeBytes;
  /// For each factor: whether memory runs along K, and whether it is only read.
  std::array<bool, 2> alongK, isPlain;
};

/// What a wave multiplies in one step, along M, N and K.
std::array<int64_t, 3> stepOf(const Schedule &schedule, int64_t factorBytes);

/// How a workgroup's memory is divided, in bytes. On a GPU the sums take the
/// place of the factors once those are done with.
struct Footprint {
  Footprint(const Schedule &schedule, int64_t factorBytes, int64_t sumBytes);
  std::array<int64_t, 2> factors;
  int64_t stage, sumsStart, sumsPitch, total;
};

/// `forced` overrides fields, as `Schedule::update` reads it. The index width
/// is left to the caller.
llvm::Expected<Schedule> chooseTiling(const Profile &profile,
                                      const Target &target,
                                      llvm::StringRef forced);

} // namespace mlir::fuse::matmul

#endif // MLIR_FUSE_ANALYSIS_TILECHOICE_H
