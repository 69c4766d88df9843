// From one `gpu.module` to one code object.

#ifndef MLIR_FUSE_CODEGEN_CODEGEN_H
#define MLIR_FUSE_CODEGEN_CODEGEN_H

#include "mlir-fuse/Target.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/BuiltinOps.h"

#include <string>

namespace mlir::fuse {

struct CodeGenOptions {
  Target target;
  /// Allows contraction and the hardware's approximations in every op.
  bool fastMath = false;
  /// Also produce the code as text, for people.
  bool listings = false;
};

struct CodeObject {
  /// A linked HSA code object, PTX text or an ELF shared object.
  std::string bytes;
  /// The listings, if asked for.
  std::string llvmIR;
  std::string assembly;
};

/// Adds the dialects that `generateCode` needs for a `kind`. They must be
/// loaded before it runs on several threads.
void insertCodeGenDialects(DialectRegistry &registry, Target::Kind kind);

/// The one kernel that `module` must consist of.
FailureOr<gpu::GPUFuncOp> getKernel(gpu::GPUModuleOp module);

/// The size of the workgroups that `kernel` is launched in.
int64_t getThreadCount(gpu::GPUFuncOp kernel);

/// Compiles the one kernel of `module`, and leaves `module` as it was. Several
/// modules may be compiled at once.
FailureOr<CodeObject> generateCode(gpu::GPUModuleOp module,
                                   const CodeGenOptions &options);

/// Compiles a module of LLVM-dialect functions into an ELF shared object. Math
/// ops that are still in it get the same code as in a kernel. Changes `module`.
FailureOr<CodeObject> generateHostLibrary(ModuleOp module,
                                          const CodeGenOptions &options);

/// One line on what the code in `assembly` takes from the chip: registers,
/// workgroup memory, scratch, occupancy and the widths of its memory accesses.
std::string describeResources(StringRef assembly, const Target &target);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CODEGEN_CODEGEN_H
