// Replaces kernels by `gpu.binary` ops, and reads those back.

#ifndef MLIR_FUSE_CODEGEN_BINARIES_H
#define MLIR_FUSE_CODEGEN_BINARIES_H

#include "mlir-fuse/Compiler/CompilerApi.h"
#include "mlir-fuse/Executable/Executable.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::fuse {

struct BinaryOptions {
  bool fastMath = false;
  const FuseKernelCache *cache = nullptr;
  /// Where to write each code object with its listings, unless empty.
  std::string dumpDir;
  /// Report the resources of each kernel.
  bool stats = false;
};

struct BinaryReport {
  int64_t kernelsCompiled = 0;
  int64_t cacheHits = 0;
  std::string stats;
};

/// Compiles the `gpu.module`s of `module`, converted or not, in parallel, and
/// equal ones once.
LogicalResult generateBinaries(ModuleOp module, const BinaryOptions &options,
                               BinaryReport &report);

struct Binary {
  mlir_fuse::Kernel kernel;
  /// What its code needs of a CPU.
  std::vector<std::string> cpuFeatures;
  /// What its PTX is for, such as "sm_90a". Empty for other code.
  StringRef ptxTarget;
  /// The indices of the parameters that it may store through.
  ArrayRef<int32_t> written;
};

/// Fails on a `gpu.binary` that `generateBinaries` did not make.
FailureOr<Binary> readBinary(gpu::BinaryOp op);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CODEGEN_BINARIES_H
