// What differs between AMD, NVIDIA and the CPU once a kernel is LLVM IR.

#ifndef MLIR_FUSE_CODEGEN_BACKEND_H
#define MLIR_FUSE_CODEGEN_BACKEND_H

#include "CodeGen/KernelProperties.h"
#include "CodeGen/Steps.h"

namespace mlir_fuse::codegen {

class Backend {
public:
  explicit Backend(const Target &target) : target(target) {}
  virtual ~Backend() = default;

  virtual llvm::StringRef getTriple() const = 0;
  /// The subtarget features to turn on or off, as `llc -mattr` takes them.
  virtual std::string getFeatures() const = 0;

  /// Makes `kernel` a function that the driver or the runtime can launch.
  virtual void createEntry(llvm::Function &kernel,
                           const KernelProperties &properties) const = 0;

  /// Rewrites that go before and after the optimizer.
  virtual void prepare(llvm::Function &function) const {}
  virtual void finish(llvm::Function &function) const = 0;

  /// Those that go right before `getFunctionPasses`.
  virtual void rewriteVectors(llvm::Function &function) const {}

  /// What the optimizer runs last on each function, and then on the module, as
  /// `opt -passes` takes them; or "".
  virtual llvm::StringRef getFunctionPasses() const { return ""; }
  virtual llvm::StringRef getModulePasses() const { return ""; }

  /// One line on what the code in `assembly` takes from the chip: registers,
  /// workgroup memory, scratch, occupancy and the widths of its accesses.
  virtual std::string
  describeResources(llvm::StringRef assembly,
                    const KernelProperties &properties) const = 0;

  const Target &target;
};

std::unique_ptr<Backend> createAmdBackend(const Target &target);
std::unique_ptr<Backend> createNvidiaBackend(const Target &target);
std::unique_ptr<Backend> createCpuBackend(const Target &target);

} // namespace mlir_fuse::codegen

#endif // MLIR_FUSE_CODEGEN_BACKEND_H
