// A loaded HSA code object. All that is known of a kernel comes from its ELF.

#ifndef FUSE_SIM_MACHINE_CODEOBJECT_H
#define FUSE_SIM_MACHINE_CODEOBJECT_H

#include "Isa/Instruction.h"
#include "Machine/AddressSpace.h"

#include "llvm/Support/AMDHSAKernelDescriptor.h"

#include <list>
#include <optional>

namespace hip_sim {

using Dim3 = std::array<uint32_t, 3>;

struct Argument {
  uint32_t offset, size;
  /// The metadata's `.value_kind`.
  std::string kind;

  bool isHidden() const { return kind.starts_with("hidden_"); }
};

class CodeObject;

struct Kernel {
  CodeObject *owner;
  std::string name;
  llvm::amdhsa::kernel_descriptor_t descriptor;
  uint64_t entry;
  std::vector<Argument> arguments;
  uint32_t maxWorkgroupSize;
  std::optional<Dim3> requiredWorkgroupSize;
  DecodeContext context;
  /// By dword of the text. Callees are decoded for each kernel anew, because
  /// which registers exist is up to the kernel.
  std::vector<std::unique_ptr<Instruction>> instructions;
};

class CodeObject {
public:
  /// Like HIP, takes no length and trusts the ELF header to give it.
  CodeObject(const void *elf, const Chip &chip, AddressSpace &space,
             int device);

  Kernel *findKernel(llvm::StringRef name);

  /// The instruction at `pc`, which is decoded when it is first reached.
  const Instruction &fetch(Kernel &kernel, uint64_t pc) const {
    uint64_t index = (pc - textBegin) / 4;
    if (index < kernel.instructions.size() && kernel.instructions[index])
      return *kernel.instructions[index];
    return decodeAt(kernel, pc);
  }

  /// The address that `llvm-objdump` shows for `pc`.
  uint64_t getFileAddress(uint64_t pc) const { return pc - (*image)->address; }

private:
  friend class Loader;

  const Instruction &decodeAt(Kernel &kernel, uint64_t pc) const;

  std::optional<ConstantMemory> image;
  uint64_t textBegin = 0, textEnd = 0;
  std::list<Kernel> kernels;
};

} // namespace hip_sim

#endif // FUSE_SIM_MACHINE_CODEOBJECT_H
