// Turns bytes into text with LLVM's disassembler, and text into an action.
// The AMDGPU target's opcode tables are private to LLVM; its text is public.

#include "Isa/Syntax.h"
#include "Machine/Violation.h"

#include "llvm-c/Disassembler.h"
#include "llvm-c/Target.h"

#include <cstring>

using llvm::StringRef;

namespace hip_sim {

static LLVMDisasmContextRef getDisassembler(const Chip &chip) {
  static LLVMDisasmContextRef disassemblers[std::size(chips)];
  LLVMDisasmContextRef &disassembler = disassemblers[&chip - chips];
  if (!disassembler) {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    // Without true16, the upper half of v1 would be printed as v129.
    disassembler = LLVMCreateDisasmCPUFeatures(
        "amdgcn-amd-amdhsa", chip.name, chip.isCdna() ? "" : "+real-true16",
        nullptr, 0, nullptr, nullptr);
  }
  return disassembler;
}

static Action decodeText(StringRef text, uint32_t firstDword,
                         const DecodeContext &context) {
  auto [firstText, secondText] = text.split(" :: ");
  Syntax syntax(firstText, firstDword, context);
  Action action;
  if (!secondText.empty()) {
    Syntax second(secondText, firstDword, context);
    action = decodeDual(syntax, second);
    second.checkAllTaken();
  }
  for (auto family :
       {decodeAlu, decodeMemory, decodeControl, decodeCrossLane, decodeMatrix})
    if (!action)
      action = family(syntax);
  if (!action)
    throw Violation("unknown opcode");
  syntax.checkAllTaken();
  return action;
}

Instruction decode(llvm::ArrayRef<uint8_t> bytes,
                   const DecodeContext &context) {
  uint32_t firstDword;
  std::memcpy(&firstDword, bytes.data(), sizeof firstDword);
  char buffer[256];
  unsigned size = LLVMDisasmInstruction(getDisassembler(*context.chip),
                                        const_cast<uint8_t *>(bytes.data()),
                                        bytes.size(), 0, buffer, sizeof buffer);
  if (size == 0)
    throw Violation("unknown instruction {0:x8}", firstDword);
  StringRef text = StringRef(buffer).trim();
  try {
    return {decodeText(text, firstDword, context), size, text.str(),
            decodeIssue(text, context)};
  } catch (const Violation &violation) {
    throw Violation("unknown instruction `{0}`: {1}", text, violation.what());
  }
}

} // namespace hip_sim
