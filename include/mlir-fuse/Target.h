// What the passes need to know about the machine that they compile for.

#ifndef MLIR_FUSE_TARGET_H
#define MLIR_FUSE_TARGET_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <string>
#include <vector>

namespace mlir::fuse {

/// A chip. Fusion and loop passes read the figures and never the vendor.
struct Target {
  enum class Kind { Cpu, Amd, Nvidia };

  /// Looks up "cpu", "gfx942", "sm_90" and the like. An unknown name is an
  /// error that says which names are known. A GPU's name may end in the compute
  /// units of a part that is not the usual one, as in "gfx942:units=228".
  static llvm::Expected<Target> get(llvm::StringRef name);

  bool isGpu() const { return kind != Kind::Cpu; }

  std::string name;
  /// What LLVM calls the processor: "gfx942", "sm_90", "x86-64-v3".
  std::string chip;
  /// The instruction set extensions that CPU code may use.
  std::vector<std::string> cpuFeatures;
  Kind kind = Kind::Cpu;
  /// Threads that run in lockstep; 1 on the CPU.
  int64_t waveSize = 1;
  /// The largest workgroup; 1 on the CPU.
  int64_t maxThreads = 1;
  /// Multiprocessors or compute units of the usual part with this chip.
  int64_t computeUnits = 1;
  /// Threads that one compute unit holds at full occupancy.
  int64_t threadsPerUnit = 1;
  /// Workgroup memory that a kernel may declare.
  int64_t workgroupBytes = 0;
  /// The widest load of one thread.
  int64_t vectorBytes = 16;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_TARGET_H
