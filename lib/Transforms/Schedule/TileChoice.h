// Picks the tiling of a matrix product: a pure function of its profile and the
// target.

#ifndef MLIR_FUSE_TRANSFORMS_SCHEDULE_TILECHOICE_H
#define MLIR_FUSE_TRANSFORMS_SCHEDULE_TILECHOICE_H

#include "Dialect/Kernel/Schedule.h"
#include "mlir-fuse/Target.h"

namespace mlir::fuse::matmul {

/// What matters to a tiling about a product and its shape class.
struct Profile {
  enum class Operands { Half, Byte, Single, Other };

  /// Typical values of M, N, K and the batch.
  std::array<int64_t, 4> extents;
  /// The largest power of two known to divide M, N and K.
  std::array<int64_t, 3> divisors;
  /// The narrowest type that holds both operands: f16 or bf16, i8, f32 or
  /// other.
  Operands operands;
  int64_t sumBytes;
  /// The size of the narrowest element that the kernel stores.
  int64_t writeBytes;
  /// For each operand: whether memory runs along K, and whether it is only
  /// read.
  std::array<bool, 2> alongK, isPlain;
};

/// The bytes after each row of sums in workgroup memory. They spread a column
/// over the banks, or over the sets of a cache.
int64_t getSumPadding(const Target &target);

/// `forced` overrides fields, as `Schedule::update` reads it. The index width
/// is left to the caller.
llvm::Expected<Schedule> chooseTiling(const Profile &profile,
                                      const Target &target,
                                      llvm::StringRef forced);

} // namespace mlir::fuse::matmul

#endif // MLIR_FUSE_TRANSFORMS_SCHEDULE_TILECHOICE_H
