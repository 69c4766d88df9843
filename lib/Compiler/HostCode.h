// Code for the host's CPU, for ops that no kernel can stand for.

#ifndef MLIR_FUSE_COMPILER_HOSTCODE_H
#define MLIR_FUSE_COMPILER_HOSTCODE_H

#include "mlir-fuse/Executable/Executable.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::fuse {

struct HostCode {
  mlir_fuse::Kernel kernel;
  std::map<uint32_t, std::string> faults;
  int64_t traces = 0;
};

/// Fuses `function` and lowers it with upstream's passes, until it is scalar
/// code with the interface of `Entry::wholeProgram`. Fills in all of `code` but
/// its kernel.
LogicalResult lowerToHostCode(func::FuncOp function, bool fusion,
                              HostCode &code);

/// Gives a function on memrefs with no nested regions that interface.
void adoptHostCodeInterface(func::FuncOp function, HostCode &code);

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_HOSTCODE_H
