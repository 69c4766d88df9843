// Picks a schedule: a pure function of a kernel's profile and the target.

#ifndef MLIR_FUSE_TRANSFORMS_SCHEDULE_SCHEDULECHOICE_H
#define MLIR_FUSE_TRANSFORMS_SCHEDULE_SCHEDULECHOICE_H

#include "Dialect/Kernel/Schedule.h"
#include "mlir-fuse/Target.h"

namespace mlir::fuse {

/// What matters to a schedule about a kernel and its shape class.
struct KernelProfile {
  std::array<ExtentRange, 2> extents;

  /// The axis along which the heaviest access is contiguous, the length of
  /// that run, and the size of its elements.
  unsigned vectorAxis = Rows;
  int64_t run = 1, elementBytes = 4;
  /// The widest vector that the types suggest, and the widest for which that
  /// access is contiguous and, on a GPU, aligned.
  int64_t fullWidth = 1, alignedWidth = 1;
  bool canPeel = false;
  /// Whether another heavy access is contiguous along the other axis, and the
  /// largest power of two known to divide each extent.
  bool transposes = false;
  std::array<int64_t, 2> divisors = {1, 1};

  /// For one point: the bytes read that no other point shares, and the work.
  int64_t readBytes = 0, instructions = 0;
  /// All the loads of one point.
  int64_t loads = 0;
  /// The widest element that it loads alike in all rows.
  int64_t sharedBytes = 0;
  /// The work that is the same for all points, which each thread does once.
  int64_t setUpInstructions = 0;
  /// The length of the indices and conditions of one full vector of points.
  int64_t indexAtoms = 0;
  /// The 32-bit words of all reductions along each axis.
  std::array<int64_t, 2> stateWords = {0, 0};
  bool ordered = false, writesPoints = false;
  /// Whether it has a scan or a sort, and whether scans and nothing else take
  /// in rows. Of a sort, the items that a row has room for, and their size.
  bool inOrder = false, onlyScans = false;
  /// The work of one step of its scans.
  int64_t scanInstructions = 0;
  /// Whether each point of a row needs what the one before has stored.
  bool takesTurns = false;
  int64_t sortCapacity = 0, itemBytes = 0;
  /// Sweeps over a row if it is held, and if reductions are made to need just
  /// one.
  int64_t sweeps = 1, streamedSweeps = 1;
  /// What a point keeps between sweeps, in registers or in workgroup memory.
  int64_t heldWords = 0, heldBytes = 0;
};

/// `forced` overrides fields, as `Schedule::update` reads it; those that do not
/// apply to the kernel are ignored. A kernel that reduces both axes gets no
/// `groups` if it must be taken apart. The index width is left to the caller.
llvm::Expected<Schedule> chooseSchedule(const KernelProfile &profile,
                                        const Target &target,
                                        llvm::StringRef forced);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_SCHEDULE_SCHEDULECHOICE_H
