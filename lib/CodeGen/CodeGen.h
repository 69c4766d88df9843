// From one `gpu.module` to one code object.

#ifndef MLIR_FUSE_CODEGEN_CODEGEN_H
#define MLIR_FUSE_CODEGEN_CODEGEN_H

#include "CodeGen/KernelProperties.h"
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

/// The chip that `module`, which is in launch form, names.
FailureOr<Target> getModuleTarget(ModuleOp module);

/// The kernel of a `gpu.module`.
struct KernelInfo : mlir_fuse::codegen::KernelProperties {
  bool isConverted() const { return !isa<gpu::GPUFuncOp>(*function); }

  /// A `gpu.func` or, once it is converted, an `llvm.func`.
  FunctionOpInterface function;
};

/// Fails unless `module` holds one kernel, and `target` has room for it.
FailureOr<KernelInfo> getKernel(gpu::GPUModuleOp module, const Target &target);

/// Takes each kernel of `module` to the LLVM dialect, for a chip of that
/// `kind`. If `targetName` is empty, the chip is the module's own.
LogicalResult convertKernels(ModuleOp module, StringRef targetName,
                             Target::Kind kind);

/// Compiles `kernel`, converted or not, and leaves it as it was. Several
/// kernels may be compiled at once.
FailureOr<CodeObject> generateCode(const KernelInfo &kernel,
                                   const CodeGenOptions &options);

/// Compiles a module of LLVM-dialect functions into an ELF shared object. Math
/// ops that are still in it get the same code as in a kernel. Changes `module`.
FailureOr<CodeObject> generateHostLibrary(ModuleOp module,
                                          const CodeGenOptions &options);

/// One line on what the code in `assembly` takes from the chip: registers,
/// workgroup memory, scratch, occupancy and the widths of its memory accesses.
std::string describeResources(const KernelInfo &kernel, StringRef assembly,
                              const Target &target);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CODEGEN_CODEGEN_H
