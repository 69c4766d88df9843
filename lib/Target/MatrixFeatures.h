// What the choice of a product's tiling needs to know about a chip.

#ifndef MLIR_FUSE_TARGET_MATRIXFEATURES_H
#define MLIR_FUSE_TARGET_MATRIXFEATURES_H

#include "Target/CodeGenFeatures.h"

namespace mlir::fuse {

/// The generations of matrix instructions.
enum class MatrixUnit { None, TensorCore, Cdna2, Cdna3, Cdna4, Rdna3, Rdna4 };

struct MatrixFeatures {
  MatrixUnit unit = MatrixUnit::None;
  bool hasWgmma = false;
  /// The 8-bit floats that it multiplies as they are.
  CodeGenFeatures::Float8 float8 = CodeGenFeatures::Float8::None;
  /// The dies, each with a cache of its own, to which workgroups go in turn.
  int64_t dies = 1;
  /// The workgroup memory that a kernel with matrix instructions may use.
  int64_t workgroupBytes = 0;
  /// AMD: the workgroup memory of the workgroups that share four SIMDs.
  int64_t unitBytes = 0;
};

MatrixFeatures getMatrixFeatures(const Target &target);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TARGET_MATRIXFEATURES_H
