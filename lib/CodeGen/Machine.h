// LLVM's optimizer and back end, set up for one target.

#ifndef MLIR_FUSE_CODEGEN_MACHINE_H
#define MLIR_FUSE_CODEGEN_MACHINE_H

#include "CodeGen/Backend.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace mlir_fuse::codegen {

/// For use by one thread.
class Machine {
public:
  Machine(const Backend &backend, llvm::StringRef processor,
          llvm::StringRef features);

  /// Gives `module` the target's triple and data layout.
  void adopt(llvm::Module &module) const;

  /// Cleans up code that is already unrolled and vectorized.
  void optimize(llvm::Module &module);

  /// Uses `module` up to make a loadable code object and, if asked, a listing.
  llvm::Error emit(llvm::Module &module, std::string &code,
                   std::string *assembly);

private:
  llvm::Error runBackEnd(llvm::Module &module, llvm::CodeGenFileType type,
                         std::string &output);

  const Backend &backend;
  const Target &target;
  std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace mlir_fuse::codegen

#endif // MLIR_FUSE_CODEGEN_MACHINE_H
