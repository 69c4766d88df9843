// Decodes arithmetic instructions, in all their encodings, into steps.

#include "Isa/Step.h"
#include "Machine/Violation.h"

#include "llvm/ADT/Twine.h"

using llvm::StringRef;

namespace hip_sim {

static Action run(Step step) {
  return [step = std::move(step)](Wave &wave) { execute(wave, step); };
}

static Action run(Step first, Step second) {
  return [first = std::move(first), second = std::move(second)](Wave &wave) {
    execute(wave, first, second);
  };
}

static const Operation &getOperation(const llvm::Twine &name) {
  if (const Operation *operation = findOperation(name.str()))
    return *operation;
  throw Violation("unknown opcode");
}

static Step makeStep(const llvm::Twine &name, const Operand &destination,
                     std::initializer_list<Operand> sources) {
  return {&getOperation(name), destination.kind != Operand::Vector, sources,
          destination, scalarRegister(sreg::scc, typeOf<bool>)};
}

/// Reads the operands of `operation`. The text leaves out those that have no
/// field in the encoding: SCC, often VCC, and a destination that is also read.
/// `halves` marks f32 sources that are given as f16.
static Step takeStep(Syntax &syntax, const Operation &operation,
                     std::optional<u32> parameter = {}, unsigned halves = 0) {
  bool onScalarUnit = syntax.name.starts_with("s_");
  Step step = {&operation, onScalarUnit || syntax.name.starts_with("v_s_")};
  Operand flag =
      scalarRegister(onScalarUnit ? sreg::scc : sreg::vcc, typeOf<bool>);
  if (operation.result)
    step.destination = takeOperand(syntax, *operation.result);
  if (syntax.name.starts_with("v_cmpx_"))
    step.flagDestination = scalarRegister(sreg::exec, typeOf<bool>);
  else if (operation.setsFlag)
    step.flagDestination = onScalarUnit ? flag : takeOperand(syntax, flag.type);

  if (!parameter)
    parameter = operation.parameter;
  for (auto [index, type] : llvm::enumerate(operation.sources)) {
    Operand source = {Operand::Constant, type};
    if (parameter && index + 1 == operation.sources.size())
      source.constant = *parameter;
    else if (syntax.countOperands() > 0)
      source = takeOperand(syntax, halves >> index & 1 ? typeOf<f16> : type);
    else if (type.kind != Type::Lane)
      source = type.kind == Type::Flag ? flag : step.destination;
    source.type = type;
    step.sources.push_back(source);
  }
  return step;
}

static void takeClamp(Syntax &syntax, Step &step) {
  const std::optional<Type> &result = step.operation->result;
  if (result && result->kind == Type::Float)
    step.clamps = syntax.take("clamp").has_value();
}

/// An integer operation with `clamp` saturates, and has an entry of its own. So
/// has one on 8-bit floats, for the chip where those are of the fnuz kind.
static const Operation *findVariant(Syntax &syntax, const std::string &name) {
  if (const Operation *fnuz = findOperation(name + "+fnuz");
      fnuz && syntax.context.chip->hasFnuzFloats())
    return fnuz;
  const Operation *saturating = findOperation(name + "+clamp");
  return saturating && syntax.take("clamp") ? saturating : findOperation(name);
}

/// RDNA keeps the other half of a register that gets a 16-bit result. CDNA does
/// so only in the newer three-source instructions, which have `op_sel`.
static void takeHalves(Syntax &syntax, Step &step, unsigned namedSources) {
  unsigned upper = syntax.takeBits("op_sel");
  for (unsigned index = 0; index < namedSources; ++index)
    if (upper >> index & 1)
      step.sources[index].selectHalf(true);
  Operand &destination = step.destination;
  if (step.isScalar || destination.type.bits != 16)
    return;
  StringRef name = syntax.name;
  bool hasOpSel = name == "v_add_i16" || name == "v_sub_i16" ||
                  (namedSources == 3 && !name.contains("legacy") &&
                   !name.contains("ak_") && !name.contains("mk_"));
  destination.keepsRest = hasOpSel || !syntax.context.chip->isCdna();
  if (destination.keepsRest)
    destination.selectHalf(destination.shift || upper >> namedSources & 1);
}

/// Sub-dword addressing: a byte or a word of each operand.
static void takeSdwa(Syntax &syntax, Step &step) {
  auto select = [&](StringRef modifier, Operand &operand) {
    StringRef part = syntax.take(modifier).value_or("DWORD");
    if (part == "DWORD")
      return;
    operand.width = part.starts_with("BYTE_") ? 8 : 16;
    operand.shift = operand.width * parseInteger(part.take_back());
  };
  select("dst_sel", step.destination);
  select("src0_sel", step.sources[0]);
  if (step.sources.size() > 1)
    select("src1_sel", step.sources[1]);
  if (std::optional<StringRef> unused = syntax.take("dst_unused")) {
    step.destination.keepsRest = *unused == "UNUSED_PRESERVE";
    step.destination.extendsSign = *unused == "UNUSED_SEXT";
  }
}

static Step takePlain(Syntax &syntax, const Operation &operation) {
  std::optional<u32> truths;
  if (syntax.name.starts_with("v_bitop3_"))
    truths = syntax.takeInteger("bitop3");
  unsigned namedSources = syntax.countOperands() - 1;
  Step step = takeStep(syntax, operation, truths);
  takeClamp(syntax, step);
  takeHalves(syntax, step, std::min<size_t>(namedSources, step.sources.size()));
  takeSdwa(syntax, step);
  step.dpp = takeDpp(syntax);
  if (step.dpp && step.sources[0].type.bits == 64)
    throw Violation("DPP on 64 bits");
  return step;
}

/// `v_fma_mix*`: `op_sel_hi` says which sources are f16, `op_sel` which half.
static Action decodeMix(Syntax &syntax) {
  unsigned halves = syntax.takeBits("op_sel_hi");
  unsigned upper = syntax.takeBits("op_sel");
  Step step = takeStep(syntax, getOperation(syntax.name), {}, halves);
  takeClamp(syntax, step);
  for (auto [index, source] : llvm::enumerate(step.sources)) {
    source.widens = halves >> index & 1;
    if (source.widens)
      source.selectHalf(upper >> index & 1);
  }
  if (step.destination.type.bits == 16) {
    step.destination.selectHalf(syntax.name.contains("mixhi"));
    step.destination.keepsRest = true;
  }
  return run(step);
}

/// One element of a packed operand: half a register, or one of a pair.
static void selectElement(Operand &operand, bool isUpper) {
  if (operand.type.bits == 16)
    operand.selectHalf(isUpper);
  else if (operand.kind == Operand::Constant)
    operand.constant >>= isUpper ? 32 : 0;
  else
    operand.index += isUpper;
}

/// `v_pk_<op>` is `v_<op>` twice, with its own selection for each element.
static Action decodePacked(Syntax &syntax, StringRef stem) {
  const Operation *operation = findVariant(syntax, ("v_" + stem).str());
  if (!operation)
    return {};
  Step whole = takeStep(syntax, *operation);
  takeClamp(syntax, whole);
  auto element = [&](bool isUpper, StringRef select, StringRef negate) {
    unsigned upper = syntax.takeBits(select, isUpper ? ~0u : 0);
    unsigned negated = syntax.takeBits(negate);
    Step step = whole;
    for (auto [index, source] : llvm::enumerate(step.sources)) {
      selectElement(source, upper >> index & 1);
      source.negated = negated >> index & 1;
    }
    selectElement(step.destination, isUpper);
    step.destination.keepsRest = true;
    return step;
  };
  return run(element(false, "op_sel", "neg_lo"),
             element(true, "op_sel_hi", "neg_hi"));
}

/// Each element of the result comes from a source of its own.
static Action decodePackedMove(Syntax &syntax) {
  Operand destination = takeOperand(syntax);
  unsigned upper = syntax.takeBits("op_sel");
  auto element = [&](unsigned index) {
    Step step = makeStep("v_mov_b32", destination, {takeOperand(syntax)});
    selectElement(step.destination, index);
    selectElement(step.sources[0], upper >> index & 1);
    return step;
  };
  Step lower = element(0);
  return run(lower, element(1));
}

static Action decodeSwap(Syntax &syntax) {
  Operand a = takeOperand(syntax), b = takeOperand(syntax);
  a.keepsRest = b.keepsRest = true;
  return run(makeStep("v_mov_b32", a, {b}), makeStep("v_mov_b32", b, {a}));
}

/// `s_<op>_saveexec`: saves EXEC, and sets it to `source <op> EXEC`.
static Action decodeSaveExec(Syntax &syntax) {
  auto [stem, width] = syntax.name.split("_saveexec");
  Type type = width == "_b64" ? typeOf<u64> : typeOf<u32>;
  Operand saved = takeOperand(syntax, type), source = takeOperand(syntax, type);
  Operand exec = scalarRegister(sreg::exec, type);
  return run(makeStep("s_mov" + width, saved, {exec}),
             makeStep(stem + width, exec, {source, exec}));
}

/// A move whose register numbers are offset at run time: by M0 in `v_movrel*`,
/// and on CDNA by the index that `s_set_gpr_idx_on` turned on.
static void moveIndexed(Wave &wave, Step step, unsigned from, unsigned to) {
  for (auto [operand, offset] :
       {std::pair(&step.sources[0], from), std::pair(&step.destination, to)}) {
    if (operand->kind != Operand::Vector)
      continue;
    // Hardware lets an index be out of range; it then means v0 or nothing.
    if (offset >= wave.vgprs.size() - operand->index)
      throw Violation("register index {0} is out of range", offset);
    operand->index += offset;
  }
  execute(wave, step);
}

static Action decodeMove(Syntax &syntax) {
  Step step = takePlain(syntax, getOperation("v_mov_b32"));
  if (syntax.name == "v_movrels_b32")
    return
        [=](Wave &wave) { moveIndexed(wave, step, wave.sgprs[sreg::m0], 0); };
  if (syntax.name == "v_movreld_b32")
    return
        [=](Wave &wave) { moveIndexed(wave, step, 0, wave.sgprs[sreg::m0]); };
  return [=](Wave &wave) {
    if (wave.sourceIndex || wave.destinationIndex)
      moveIndexed(wave, step, wave.sourceIndex, wave.destinationIndex);
    else
      execute(wave, step);
  };
}

Action decodeAlu(Syntax &syntax) {
  StringRef name = syntax.name;
  if (name == "v_mov_b32" || name == "v_movrels_b32" || name == "v_movreld_b32")
    return decodeMove(syntax);
  if (name == "v_pk_mov_b32")
    return decodePackedMove(syntax);
  if (name.consume_front("v_pk_"))
    return decodePacked(syntax, name);
  if (name.starts_with("v_fma_mix"))
    return decodeMix(syntax);
  if (name.starts_with("v_swap_"))
    return decodeSwap(syntax);
  if (name.contains("_saveexec_"))
    return decodeSaveExec(syntax);
  // RDNA's one opcode for bytes of either sign takes the signs as a modifier.
  if (name == "v_dot4_i32_iu8" && syntax.takeBits("neg_lo") == 0b11)
    name = "v_dot4_i32_i8";
  const Operation *operation = findVariant(syntax, name.str());
  return operation ? run(takePlain(syntax, *operation)) : Action();
}

Action decodeDual(Syntax &first, Syntax &second) {
  auto take = [](Syntax &syntax) {
    return takeStep(syntax,
                    getOperation("v_" + syntax.name.split("v_dual_").second));
  };
  return run(take(first), take(second));
}

} // namespace hip_sim
