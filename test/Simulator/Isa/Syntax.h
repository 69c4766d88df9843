// The parts of an instruction's text, and the decoders that read them.

#ifndef FUSE_SIM_ISA_SYNTAX_H
#define FUSE_SIM_ISA_SYNTAX_H

#include "Isa/Instruction.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <optional>

namespace hip_sim {

/// `name operand, operand modifier modifier:value`. Decoders *take* the parts
/// that they understand, and a part that is left over fails the instruction.
class Syntax {
public:
  Syntax(llvm::StringRef text, uint32_t firstDword,
         const DecodeContext &context);

  /// Without a suffix that only names the encoding, such as `_e64` or `_dpp`.
  llvm::StringRef name;
  uint32_t firstDword;
  const DecodeContext &context;

  size_t countOperands() const { return operands.size(); }
  llvm::StringRef takeOperand();

  /// The modifier's value, which is empty for a plain word.
  std::optional<llvm::StringRef> take(llvm::StringRef modifier);
  int64_t takeInteger(llvm::StringRef modifier, int64_t absent = 0);
  /// The items of `modifier:[a,b]`.
  llvm::SmallVector<unsigned, 8> takeList(llvm::StringRef modifier);
  /// The items of `modifier:[0,1]` as bits, with the first as bit 0.
  unsigned takeBits(llvm::StringRef modifier, unsigned absent = 0);
  void takeAll();

  void checkAllTaken() const;

private:
  llvm::SmallVector<llvm::StringRef, 6> operands, modifiers;
};

int64_t parseInteger(llvm::StringRef text);

/// Each returns an empty action if the instruction is not of its family.
Action decodeAlu(Syntax &syntax);
Action decodeControl(Syntax &syntax);
Action decodeCrossLane(Syntax &syntax);
Action decodeMatrix(Syntax &syntax);
Action decodeMemory(Syntax &syntax);
/// Two vector operations that are issued as one instruction (VOPD).
Action decodeDual(Syntax &first, Syntax &second);

} // namespace hip_sim

#endif // FUSE_SIM_ISA_SYNTAX_H
