// Where an operand's value comes from or goes to, with its modifiers.

#ifndef FUSE_SIM_ISA_OPERAND_H
#define FUSE_SIM_ISA_OPERAND_H

#include "Isa/Operation.h"
#include "Isa/Syntax.h"

namespace hip_sim {

struct Operand {
  enum Kind : uint8_t { Constant, Scalar, Vector };

  Kind kind = Constant;
  /// How the instruction reads or writes it.
  Type type = typeOf<u32>;
  /// The first register, and how many the text names.
  unsigned index = 0, registers = 1;
  u64 constant = 0;

  /// The part of a register that is meant. Half-register names, `op_sel` and
  /// SDWA all come down to this.
  unsigned shift = 0, width = 32;
  /// Of a source: whether the part is extended with its sign.
  /// Of a destination: whether the bits above the part take its sign.
  bool extendsSign = false;
  /// Of a destination: whether the bits outside the part stay as they are.
  bool keepsRest = false;

  bool absolute = false, negated = false;
  /// An f16 that is read as the f32 of the same value.
  bool widens = false;

  void selectHalf(bool isUpper) {
    shift = isUpper ? 16 : 0;
    width = 16;
  }
};

Operand parseOperand(llvm::StringRef text, Type type,
                     const DecodeContext &context);

inline Operand takeOperand(Syntax &syntax, Type type = typeOf<u32>) {
  return parseOperand(syntax.takeOperand(), type, syntax.context);
}

inline Operand scalarRegister(unsigned index, Type type) {
  return {Operand::Scalar, type, index};
}

/// The value of a constant or a scalar register, before any modifier.
inline u64 readScalar(const Wave &wave, const Operand &operand) {
  if (operand.kind == Operand::Constant)
    return operand.constant;
  return operand.type.bits == 64 ? wave.getPair(operand.index)
                                 : wave.sgprs[operand.index];
}

} // namespace hip_sim

#endif // FUSE_SIM_ISA_OPERAND_H
