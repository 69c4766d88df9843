// The matrix units of each chip.

#include "Target/MatrixFeatures.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/MathExtras.h"

namespace mlir::fuse {

MatrixFeatures getMatrixFeatures(const Target &target) {
  MatrixFeatures features;
  features.unit = llvm::StringSwitch<MatrixUnit>(target.chip)
                      .StartsWith("sm_7", MatrixUnit::None)
                      .StartsWith("sm_", MatrixUnit::TensorCore)
                      .Case("gfx90a", MatrixUnit::Cdna2)
                      .Case("gfx942", MatrixUnit::Cdna3)
                      .Case("gfx950", MatrixUnit::Cdna4)
                      .StartsWith("gfx11", MatrixUnit::Rdna3)
                      .StartsWith("gfx120", MatrixUnit::Rdna4)
                      .Default(MatrixUnit::None);
  // An MI300X has eight dies of 38 units, an MI300A six, and a partition may
  // have one. Those of an MI355X have 32 units.
  if (features.unit == MatrixUnit::Cdna3 || features.unit == MatrixUnit::Cdna4)
    features.dies = llvm::divideCeilSigned(
        target.computeUnits, features.unit == MatrixUnit::Cdna3 ? 38 : 32);
  CodeGenFeatures chip = getCodeGenFeatures(target);
  if (target.kind == Target::Kind::Amd) {
    features.float8 = chip.float8;
    features.unitBytes = target.workgroupBytes * 4 / chip.simdsPerUnit;
  }
  features.hasWgmma = !chip.wgmmaProcessor.empty();
  // Only `wgmma`'s tiles are tuned to want more. They need room to be aligned.
  constexpr int64_t alignmentBytes = 1024;
  features.workgroupBytes = features.hasWgmma
                                ? chip.dynamicWorkgroupBytes - alignmentBytes
                                : target.workgroupBytes;
  return features;
}

} // namespace mlir::fuse
