// What a back end and a launch must know about a kernel, besides its body.

#ifndef MLIR_FUSE_CODEGEN_KERNELPROPERTIES_H
#define MLIR_FUSE_CODEGEN_KERNELPROPERTIES_H

#include <cstdint>
#include <string>

namespace mlir_fuse::codegen {

struct KernelProperties {
  /// Its name in the code object.
  std::string symbol;
  /// What LLVM compiles for: the target's chip, or a variant such as "sm_90a".
  std::string processor;
  /// What it needs beyond the features of the back end, in LLVM's words.
  std::string features;
  /// The size of the workgroups that it is launched in.
  int64_t threads = 1;
  /// How many of its workgroups a compute unit must fit, or 0 for any number.
  int64_t residentWorkgroups = 0;
  /// The workgroup memory that its launches must ask for.
  int64_t dynamicWorkgroupBytes = 0;
  /// Whether it may start before the previous kernel of its stream has ended.
  bool startsEarly = false;
};

} // namespace mlir_fuse::codegen

#endif // MLIR_FUSE_CODEGEN_KERNELPROPERTIES_H
