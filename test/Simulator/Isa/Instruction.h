// An instruction, decoded once into a function that carries it out.

#ifndef FUSE_SIM_ISA_INSTRUCTION_H
#define FUSE_SIM_ISA_INSTRUCTION_H

#include "Isa/Issue.h"
#include "Machine/Chip.h"

#include "llvm/ADT/ArrayRef.h"

#include <functional>
#include <string>

namespace hip_sim {

struct Wave;

/// What an instruction does to a wave whose `pc` is already past it.
using Action = std::function<void(Wave &)>;

struct Instruction {
  Action execute;
  unsigned size;
  std::string text;
  Issue issue;
};

struct DecodeContext {
  const Chip *chip;
  /// How many vector registers the kernel descriptor asks for.
  unsigned vgprs;
  /// On CDNA, the register that is called a0.
  unsigned firstAccumulator;
};

/// Decodes the start of `bytes`. An opcode, operand or modifier that is not
/// simulated is a `Violation`: nothing is ever guessed or skipped.
Instruction decode(llvm::ArrayRef<uint8_t> bytes, const DecodeContext &context);

} // namespace hip_sim

#endif // FUSE_SIM_ISA_INSTRUCTION_H
