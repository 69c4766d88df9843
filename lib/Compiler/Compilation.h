// One call of the compiler, from a source to an executable.

#ifndef MLIR_FUSE_COMPILER_COMPILATION_H
#define MLIR_FUSE_COMPILER_COMPILATION_H

#include "CodeGen/Binaries.h"
#include "Compiler/ForeignOps.h"
#include "Compiler/HostCode.h"
#include "mlir-fuse/Executable/CompileOptions.h"
#include "mlir-fuse/Target.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::fuse {

/// Failures are diagnostics of the source's context.
class Compilation {
public:
  Compilation(const mlir_fuse::CompileOptions &options,
              const FuseKernelCache *cache)
      : options(options),
        binaryOptions{options.fastMath, cache, options.dumpDir, options.stats} {
  }

  /// May be called once, and may change `source`.
  FailureOr<mlir_fuse::Executable> compile(ModuleOp source);

  /// The signature of the entry, with the options applied.
  FailureOr<mlir_fuse::Signature> describe(ModuleOp source) const;

  const BinaryReport &getReport() const { return report; }

private:
  FailureOr<SmallVector<func::FuncOp>> selectEntries(ModuleOp source) const;
  LogicalResult compileLaunchForm(ModuleOp source,
                                  ArrayRef<func::FuncOp> entries);
  LogicalResult compileEntry(func::FuncOp entry, ArrayRef<Target> targets,
                             bool isRequired);
  FailureOr<HostCode> compileForHost(const ForeignFunction &foreign,
                                     const Target &host);
  LogicalResult generateCode(ModuleOp module, const Target &target);

  const mlir_fuse::CompileOptions &options;
  BinaryOptions binaryOptions;
  BinaryReport report;
  mlir_fuse::Executable executable;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_COMPILATION_H
