// The matrix units of each chip.

#include "Target/MatrixFeatures.h"

#include "Target/CodeGenFeatures.h"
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
  features.dies = features.unit == MatrixUnit::Cdna3 ? 8 : 1;
  CodeGenFeatures chip = getCodeGenFeatures(target);
  features.hasWgmma = !chip.wgmmaProcessor.empty();
  // Only `wgmma`'s tiles are tuned to want more. They need room to be aligned.
  constexpr int64_t alignmentBytes = 1024;
  features.workgroupBytes = features.hasWgmma
                                ? chip.dynamicWorkgroupBytes - alignmentBytes
                                : target.workgroupBytes;
  return features;
}

} // namespace mlir::fuse
