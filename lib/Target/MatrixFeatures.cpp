// The matrix units of each chip.

#include "Target/MatrixFeatures.h"

#include "llvm/ADT/StringSwitch.h"

namespace mlir::fuse {

MatrixFeatures getMatrixFeatures(const Target &target) {
  MatrixFeatures features;
  features.unit = llvm::StringSwitch<MatrixUnit>(target.chip)
                      .StartsWith("sm_7", MatrixUnit::None)
                      .StartsWith("sm_", MatrixUnit::TensorCore)
                      .Case("gfx90a", MatrixUnit::Cdna2)
                      .Cases({"gfx942", "gfx950"}, MatrixUnit::Cdna3)
                      .StartsWith("gfx11", MatrixUnit::Rdna3)
                      .StartsWith("gfx120", MatrixUnit::Rdna4)
                      .Default(MatrixUnit::None);
  features.hasWgmma = target.chip == "sm_90";
  // What a launch may ask for, less room for aligning it.
  constexpr int64_t hopperBytes = int64_t{226} * 1024;
  features.workgroupBytes =
      features.hasWgmma ? hopperBytes : target.workgroupBytes;
  return features;
}

} // namespace mlir::fuse
