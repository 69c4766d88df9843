// What the back ends need to know about a chip.

#ifndef MLIR_FUSE_TARGET_CODEGENFEATURES_H
#define MLIR_FUSE_TARGET_CODEGENFEATURES_H

#include "mlir-fuse/Target.h"

namespace mlir::fuse {

struct CodeGenFeatures {
  /// The pair of 8-bit floats that the chip converts to and from f32.
  enum class Float8 : uint8_t { None, Ocp, Fnuz };
  Float8 float8 = Float8::None;

  /// AMD: the SIMDs among which a compute unit's waves are divided.
  int64_t simdsPerUnit = 1;
  /// AMD: DPP's `row_xmask`, and `v_permlanex16`.
  bool hasRowXorMask = false;
  /// AMD: `v_permlane16_swap` and `v_permlane32_swap`.
  bool hasLaneSwaps = false;
  /// AMD: additions and multiplications of two f32 at once.
  bool hasPackedFloats = false;
  /// AMD: a maximum and a minimum that let NaN through.
  bool hasMaximum = false;
  /// AMD: a conversion from f32 to bf16.
  bool roundsToBFloat16 = false;

  /// NVIDIA: a workgroup that has started makes progress while others wait.
  bool letsWorkgroupsWait = false;
  /// NVIDIA: workgroups that start together, and see one another's memory.
  bool hasClusters = false;
  /// NVIDIA: a kernel may start while the one before it still runs.
  bool hasDependentLaunch = false;
  /// NVIDIA: `tanh.approx`.
  bool hasTanh = false;
  /// NVIDIA: arithmetic and comparisons on pairs of bf16, as all have of f16.
  bool hasBFloat16Pairs = false;
  /// NVIDIA: the PTX version times ten, where the chip's instructions need a
  /// later one than the first that knows the chip; or 0.
  int ptxVersion = 0;
  /// NVIDIA: the PTX target that has `wgmma`, which no later chip loads; or "".
  llvm::StringRef wgmmaProcessor;
  /// NVIDIA: the workgroup memory that a launch may ask for. A kernel that
  /// needs more than `Target::workgroupBytes` gets it that way.
  int64_t dynamicWorkgroupBytes = 0;
};

CodeGenFeatures getCodeGenFeatures(const Target &target);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TARGET_CODEGENFEATURES_H
