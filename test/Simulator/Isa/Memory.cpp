// Loads and stores. An opcode is read word by word, as in `global` `load`
// `d16` `hi` `u8`, so the names of all generations need no list.

#include "Isa/Numbers.h"
#include "Isa/Operand.h"
#include "Machine/Violation.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <cstring>

using llvm::StringRef;

namespace hip_sim {
namespace {

/// `Buffer` is private memory on gfx90a, the only use that LLVM makes of it.
enum class Space { Scalar, Global, Flat, Lds, Scratch, Buffer };

struct Opcode {
  Space space;
  bool isStore = false;
  unsigned bytes = 0;
  bool isSigned = false;
  /// Whether it moves just one half of a register (`d16`), and which.
  bool isHalf = false, isUpper = false;
  /// Two elements of workgroup memory, at offsets that count `stride` of them.
  bool isPair = false;
  unsigned stride = 1;
};

/// One element that each lane moves.
struct Element {
  unsigned firstRegister;
  i64 offset;
};

/// Reads a word that gives the size of an element.
bool parseFormat(StringRef word, Opcode &opcode) {
  opcode.isSigned =
      word.starts_with("i") || word == "sbyte" || word == "sshort";
  opcode.bytes = llvm::StringSwitch<unsigned>(word)
                     .Cases({"b8", "u8", "i8", "byte", "ubyte", "sbyte"}, 1)
                     .Cases({"b16", "u16", "i16"}, 2)
                     .Cases({"short", "ushort", "sshort"}, 2)
                     .Cases({"b32", "dword"}, 4)
                     .Cases({"b64", "dwordx2"}, 8)
                     .Cases({"b96", "dwordx3"}, 12)
                     .Cases({"b128", "dwordx4"}, 16)
                     .Cases({"b256", "dwordx8"}, 32)
                     .Cases({"b512", "dwordx16"}, 64)
                     .Default(0);
  return opcode.bytes != 0;
}

std::optional<Opcode> parseOpcode(StringRef name) {
  auto [prefix, rest] = name.split('_');
  auto space = llvm::StringSwitch<std::optional<Space>>(prefix)
                   .Case("s", Space::Scalar)
                   .Case("global", Space::Global)
                   .Case("flat", Space::Flat)
                   .Case("ds", Space::Lds)
                   .Case("scratch", Space::Scratch)
                   .Case("buffer", Space::Buffer)
                   .Default(std::nullopt);
  bool isLoad = rest.consume_front("load") || rest.consume_front("read");
  bool isStore = rest.consume_front("store") || rest.consume_front("write");
  if (!space || isLoad == isStore || (isStore && space == Space::Scalar))
    return std::nullopt;
  Opcode opcode = {*space, isStore};
  for (StringRef word : llvm::split(rest.ltrim('_'), '_')) {
    opcode.isPair |= word.starts_with("2");
    if (word == "2st64" || word == "stride64")
      opcode.stride = 64;
    else if (word == "d16")
      opcode.isHalf = true;
    else if (word == "hi")
      opcode.isUpper = true;
    else if (word != "2" && word != "2addr" && !parseFormat(word, opcode))
      return std::nullopt;
  }
  return opcode;
}

/// A byte or a short, extended to a register.
u32 loadNarrow(const u8 *bytes, const Opcode &opcode) {
  u32 value = opcode.bytes == 1 ? bytes[0] : bytes[0] | bytes[1] << 8;
  return opcode.isSigned ? lowBits<i32>(value, opcode.bytes * 8) : value;
}

/// The address is the sum of its terms, whichever of them an encoding has.
class Access {
public:
  Access(const Opcode &opcode, Syntax &syntax) : opcode(opcode) {
    // With ECC on, as in every CDNA product, half a load clears the other half.
    keepsOtherHalf = !syntax.context.chip->isCdna();
    bool dataComesFirst = !opcode.isStore || opcode.space == Space::Buffer;
    if (!dataComesFirst)
      takeTerm(syntax);
    takeElements(syntax);
    if (opcode.space == Space::Buffer) {
      takeTerm(syntax);
      syntax.takeOperand(); // The descriptor of the wave's private memory.
      syntax.take("offen");
    }
    while (syntax.countOperands() > 0)
      takeTerm(syntax);
    for (StringRef cachePolicy :
         {"glc", "slc", "dlc", "sc0", "sc1", "nt", "th", "scope"})
      syntax.take(cachePolicy);
  }

  void operator()(Wave &wave) const {
    if (opcode.space == Space::Scalar)
      return loadScalar(wave, getBase(wave) + elements[0].offset);
    forEachElement(wave, [&](u8 *bytes, Row *registers, unsigned lane) {
      if (opcode.isStore)
        store(bytes, registers, lane);
      else
        load(bytes, registers, lane);
    });
  }

  /// Calls `visit` with the memory and the registers of each active lane.
  template <typename Visit>
  void forEachElement(Wave &wave, Visit visit) const {
    u64 base = getBase(wave);
    for (u64 left = wave.exec(); left; left &= left - 1) {
      unsigned lane = std::countr_zero(left);
      u64 address = base + getLaneTerm(wave, lane);
      for (auto [index, element] : llvm::enumerate(elements))
        visit(locate(wave, lane, index, address + element.offset),
              &wave.vgprs[element.firstRegister], lane);
    }
  }

private:
  void takeTerm(Syntax &syntax) {
    Operand term = takeOperand(syntax);
    if (term.registers == 2)
      term.type = typeOf<u64>;
    if (term.kind == Operand::Vector)
      laneTerm = term;
    else
      scalarTerms.push_back(term);
  }

  void takeElements(Syntax &syntax) {
    Operand data = takeOperand(syntax);
    opcode.isUpper |= data.shift != 0;
    if (!opcode.isPair) {
      elements.push_back({data.index, syntax.takeInteger("offset")});
      return;
    }
    unsigned second = opcode.isStore ? takeOperand(syntax).index
                                     : data.index + opcode.bytes / 4;
    i64 unit = i64(opcode.bytes) * opcode.stride;
    elements.push_back({data.index, syntax.takeInteger("offset0") * unit});
    elements.push_back({second, syntax.takeInteger("offset1") * unit});
  }

  u64 getBase(const Wave &wave) const {
    u64 base = 0;
    for (const Operand &term : scalarTerms)
      base += readScalar(wave, term);
    // A buffer's scalar offset counts the bytes of all lanes.
    return opcode.space == Space::Buffer ? base / wave.lanes : base;
  }

  u64 getLaneTerm(const Wave &wave, unsigned lane) const {
    if (!laneTerm)
      return 0;
    const Row *rows = &wave.vgprs[laneTerm->index];
    return rows[0][lane] |
           (laneTerm->registers == 2 ? u64(rows[1][lane]) << 32 : 0);
  }

  u8 *locate(Wave &wave, unsigned lane, unsigned element, u64 address) const {
    Space space = opcode.space;
    if (space == Space::Flat)
      space = address >> 32 == sharedAperture    ? Space::Lds
              : address >> 32 == privateAperture ? Space::Scratch
                                                 : Space::Global;
    if (wave.profile && space == Space::Global)
      wave.profile->accessGlobal(address, opcode.bytes, opcode.isStore);
    if (wave.profile && space == Space::Lds)
      wave.profile->accessLds(lane, element, address, opcode.bytes,
                              opcode.isStore);
    if (space == Space::Global)
      return wave.global->access(address, opcode.bytes, opcode.isStore);
    if (space == Space::Lds)
      return wave.lds->access(address, opcode.bytes, opcode.isStore);
    u64 size = wave.scratch.size() / wave.lanes, offset = u32(address);
    if (offset + opcode.bytes > size)
      throw Violation("access outside private memory: {0} bytes at offset {1} "
                      "of {2}",
                      opcode.bytes, offset, size);
    return &wave.scratch[lane * size + offset];
  }

  void loadScalar(Wave &wave, u64 address) const {
    const u8 *bytes = wave.global->scalarLoad(address, opcode.bytes);
    u32 *registers = &wave.sgprs[elements[0].firstRegister];
    if (opcode.bytes < 4)
      *registers = loadNarrow(bytes, opcode);
    else
      std::memcpy(registers, bytes, opcode.bytes);
  }

  void load(const u8 *bytes, Row *registers, unsigned lane) const {
    for (size_t i = 0; i < opcode.bytes / 4; ++i)
      std::memcpy(&registers[i][lane], bytes + i * 4, 4);
    if (opcode.bytes >= 4)
      return;
    u32 value = loadNarrow(bytes, opcode), &target = registers[0][lane];
    u32 old = keepsOtherHalf ? target : 0;
    target = !opcode.isHalf   ? value
             : opcode.isUpper ? pack<u16>(old, value)
                              : pack<u16>(value, old >> 16);
  }

  void store(u8 *bytes, const Row *registers, unsigned lane) const {
    for (size_t i = 0; i < opcode.bytes / 4; ++i)
      std::memcpy(bytes + i * 4, &registers[i][lane], 4);
    u32 value = registers[0][lane] >> (opcode.isUpper ? 16 : 0);
    for (unsigned i = 0; i < opcode.bytes % 4; ++i)
      bytes[i] = value >> i * 8;
  }

  Opcode opcode;
  bool keepsOtherHalf;
  llvm::SmallVector<Element, 2> elements;
  llvm::SmallVector<Operand, 2> scalarTerms;
  std::optional<Operand> laneTerm;
};

/// Lanes take their turns in order.
template <typename Combine>
Action decodeAtomic(Syntax &syntax) {
  std::optional<unsigned> old;
  if (syntax.countOperands() == 4)
    old = takeOperand(syntax).index;
  Access access({Space::Global, /*isStore=*/true, 4}, syntax);
  return [=](Wave &wave) {
    access.forEachElement(wave, [&](u8 *bytes, Row *data, unsigned lane) {
      u32 before;
      std::memcpy(&before, bytes, 4);
      u32 after = Combine()(before, data[0][lane]);
      std::memcpy(bytes, &after, 4);
      if (old)
        wave.vgprs[*old][lane] = before;
    });
  };
}

/// A load straight to workgroup memory, at M0 plus the lane's place in the
/// wave. Its bytes are poison from its issue until the wait that covers it.
Action decodeDirectLoad(Syntax &syntax, unsigned size) {
  Operand laneTerm = takeOperand(syntax), base = takeOperand(syntax);
  if (base.registers == 2)
    base.type = typeOf<u64>;
  i64 offset = syntax.takeInteger("offset");
  return [=](Wave &wave) {
    std::vector<std::pair<u32, std::vector<u8>>> pieces;
    for (u64 left = wave.exec(); left; left &= left - 1) {
      unsigned lane = std::countr_zero(left);
      const Row *rows = &wave.vgprs[laneTerm.index];
      u64 source = readScalar(wave, base) + offset + rows[0][lane] +
                   (laneTerm.registers == 2 ? u64(rows[1][lane]) << 32 : 0);
      u32 destination = wave.sgprs[sreg::m0] + offset + lane * size;
      if (wave.profile) {
        wave.profile->accessGlobal(source, size, /*isStore=*/false);
        wave.profile->accessLds(lane, 0, destination, size, /*isStore=*/true);
      }
      const u8 *bytes = wave.global->access(source, size, /*isStore=*/false);
      pieces.emplace_back(destination, std::vector(bytes, bytes + size));
      std::memset(wave.lds->access(destination, size, true), 0xff, size);
    }
    wave.completion = [lds = wave.lds, pieces = std::move(pieces)] {
      for (const auto &[destination, bytes] : pieces)
        llvm::copy(bytes, lds->access(destination, bytes.size(), true));
    };
  };
}

} // namespace

Action decodeMemory(Syntax &syntax) {
  if (syntax.name == "global_load_lds_dwordx4")
    return decodeDirectLoad(syntax, 16);
  if (syntax.name == "global_atomic_add" ||
      syntax.name == "global_atomic_add_u32")
    return decodeAtomic<std::plus<u32>>(syntax);
  if (syntax.name == "global_atomic_and" ||
      syntax.name == "global_atomic_and_b32")
    return decodeAtomic<std::bit_and<u32>>(syntax);
  if (syntax.name == "global_atomic_or" ||
      syntax.name == "global_atomic_or_b32")
    return decodeAtomic<std::bit_or<u32>>(syntax);
  std::optional<Opcode> opcode = parseOpcode(syntax.name);
  return opcode ? Access(*opcode, syntax) : Action();
}

} // namespace hip_sim
