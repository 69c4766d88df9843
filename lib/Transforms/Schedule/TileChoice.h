// Picks the tiling of a matrix product: a pure function of its profile and the
// target.

#ifndef MLIR_FUSE_TRANSFORMS_SCHEDULE_TILECHOICE_H
#define MLIR_FUSE_TRANSFORMS_SCHEDULE_TILECHOICE_H

#include "Dialect/Kernel/Schedule.h"
#include "Target/CodeGenFeatures.h"

namespace mlir::fuse::matmul {

/// What matters to a tiling about a product and its shape class.
struct Profile {
  enum class Operands { Half, Byte, Single, Double, Other };

  /// What is known of the operands that run along one axis.
  struct Side {
    /// How many there are.
    int64_t count = 0;
    /// Whether memory runs along the axis that is summed.
    bool isAlongDepth = true;
    /// Whether some are only read, and whether all are, in aligned vectors.
    bool hasPlain = false, isCopied = true;
  };

  /// The ranges of M, N, K and L, and the typical batch.
  std::array<ExtentRange, 4> ranges;
  int64_t batch = 1;
  /// The largest power of two known to divide each of those.
  std::array<int64_t, 4> divisors;
  /// The narrowest type that holds all operands: f16 or bf16, i8, f32, f64 or
  /// other.
  Operands operands;
  /// Whether they are all 8-bit floats of one type, too.
  CodeGenFeatures::Float8 float8 = CodeGenFeatures::Float8::None;
  int64_t sumBytes;
  /// The sizes of the narrowest element that the epilogue stores, and of the
  /// widest that it loads or stores.
  int64_t writeBytes, accessBytes = 1;
  /// By M, N and L.
  std::array<Side, 4> sides;
  /// The contractions along K and along N.
  int64_t first = 1, chained = 0;
  /// The sweeps along N, and the bytes of what they reduce for a row.
  int64_t sweeps = 0, stateBytes = 0;
  /// Those that run for each sum, in all sweeps and the epilogue.
  int64_t instructions = 0;
};

/// The bytes after each row of sums in a CPU's buffer. They spread a column
/// over the sets of a cache.
constexpr int64_t cpuSumPadding = 64;

/// `forced` overrides fields, as `Schedule::update` reads it. The index width
/// is left to the caller.
llvm::Expected<Schedule> chooseTiling(const Profile &profile,
                                      const Target &target,
                                      llvm::StringRef forced);

} // namespace mlir::fuse::matmul

#endif // MLIR_FUSE_TRANSFORMS_SCHEDULE_TILECHOICE_H
