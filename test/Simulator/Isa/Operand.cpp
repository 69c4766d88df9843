// Parses registers, constants and the modifiers that are written around them.

#include "Isa/Operand.h"
#include "Machine/Violation.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace hip_sim {

/// Strips `open` and `close` from around `text`, if they are there.
static bool unwrap(StringRef &text, StringRef open, StringRef close) {
  return text.consume_front(open) && text.consume_back(close);
}

static bool parseNamed(StringRef text, Operand &operand) {
  struct Name {
    StringRef text;
    unsigned index, registers;
  };
  static constexpr Name names[] = {
      {"vcc", sreg::vcc, 2},
      {"vcc_lo", sreg::vcc, 1},
      {"vcc_hi", sreg::vcc + 1, 1},
      {"exec", sreg::exec, 2},
      {"exec_lo", sreg::exec, 1},
      {"exec_hi", sreg::exec + 1, 1},
      {"flat_scratch_lo", sreg::flatScratch, 1},
      {"flat_scratch_hi", sreg::flatScratch + 1, 1},
      {"m0", sreg::m0, 1},
      {"src_scc", sreg::scc, 1},
  };
  for (const Name &name : names) {
    if (name.text != text)
      continue;
    operand.kind = Operand::Scalar;
    operand.index = name.index;
    operand.registers = name.registers;
    return true;
  }
  if (text == "src_shared_base" || text == "src_private_base") {
    u64 aperture = text == "src_shared_base" ? sharedAperture : privateAperture;
    operand.constant = aperture << 32;
    return true;
  }
  // Reads as 0, and what is written to it is lost.
  operand.index = sreg::discard;
  return text == "null" || text == "off";
}

static bool parseRegister(StringRef text, Operand &operand,
                          const DecodeContext &context) {
  StringRef file = text.take_while(llvm::isAlpha);
  text = text.drop_front(file.size());
  if (file != "v" && file != "a" && file != "s" && file != "ttmp")
    return false;
  if (text.ends_with(".l") || text.ends_with(".h")) {
    operand.selectHalf(text.back() == 'h');
    text = text.drop_back(2);
  }
  auto [first, last] = text.trim("[]").split(':');
  operand.index = parseInteger(first);
  operand.registers = last.empty() ? 1 : parseInteger(last) - operand.index + 1;
  operand.kind = file == "v" || file == "a" ? Operand::Vector : Operand::Scalar;
  if (file == "a")
    operand.index += context.firstAccumulator;
  if (file == "ttmp")
    operand.index += sreg::ttmp;
  if (operand.kind == Operand::Vector &&
      operand.index + operand.registers > context.vgprs)
    throw Violation("the kernel descriptor asks for only {0} vector registers",
                    context.vgprs);
  return true;
}

/// The disassembler prints an inline constant in decimal, and a literal, which
/// has 32 bits, in hexadecimal.
static u64 parseConstant(StringRef text, Type type) {
  if (text.contains('.')) {
    f64 value;
    if (text.getAsDouble(value))
      throw Violation("unknown operand '{0}'", text);
    if (type.bits == 64)
      return bitsOf(value);
    bool isHalf = type.kind == Type::Float && type.bits == 16;
    return isHalf ? bitsOf(f16(value)) : bitsOf(f32(value));
  }
  unwrap(text, "lit(", ")");
  i64 value = parseInteger(text);
  if (!text.starts_with("0x") || type.bits < 64)
    return value;
  return type.kind == Type::Float    ? u64(value) << 32
         : type.kind == Type::Signed ? u64(i32(value))
                                     : u32(value);
}

Operand parseOperand(StringRef text, Type type, const DecodeContext &context) {
  Operand operand;
  operand.type = type;
  operand.extendsSign = unwrap(text, "sext(", ")");
  bool isNegativeNumber = text.size() > 1 && llvm::isDigit(text[1]);
  operand.negated = unwrap(text, "neg(", ")") ||
                    (!isNegativeNumber && text.consume_front("-"));
  operand.absolute = unwrap(text, "|", "|");
  if (!parseRegister(text, operand, context) && !parseNamed(text, operand))
    operand.constant = parseConstant(text, type);
  return operand;
}

} // namespace hip_sim
