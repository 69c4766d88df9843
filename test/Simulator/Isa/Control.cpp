// Branches, calls, barriers, modes, and what only matters to timing.

#include "Isa/Operand.h"
#include "Machine/Violation.h"

#include "llvm/ADT/StringSwitch.h"

using llvm::StringRef;

namespace hip_sim {

/// Here each instruction completes before the next starts and there is no
/// cache, so hints and cache control have nothing to do, and waits only matter
/// to the `Scoreboard`. A barrier that is split in two (gfx12) takes effect at
/// its wait.
static bool hasNoEffect(StringRef name) {
  static constexpr StringRef names[] = {"s_nop",
                                        "v_nop",
                                        "s_clause",
                                        "s_delay_alu",
                                        "s_setprio",
                                        "s_set_inst_prefetch_distance",
                                        "s_barrier_signal",
                                        "buffer_gl0_inv",
                                        "buffer_gl1_inv",
                                        "buffer_inv",
                                        "buffer_wbl2",
                                        "buffer_wbinvl1_vol",
                                        "global_inv",
                                        "global_wb"};
  return name.starts_with("s_wait") || llvm::is_contained(names, name);
}

static Action decodeBranch(Syntax &syntax) {
  using Condition = bool (*)(const Wave &);
  static constexpr std::pair<StringRef, Condition> branches[] = {
      {"s_branch", [](const Wave &) { return true; }},
      {"s_cbranch_scc0", [](const Wave &w) { return !w.sgprs[sreg::scc]; }},
      {"s_cbranch_scc1", [](const Wave &w) { return !!w.sgprs[sreg::scc]; }},
      {"s_cbranch_vccz", [](const Wave &w) { return !w.getMask(sreg::vcc); }},
      {"s_cbranch_vccnz", [](const Wave &w) { return !!w.getMask(sreg::vcc); }},
      {"s_cbranch_execz", [](const Wave &w) { return !w.exec(); }},
      {"s_cbranch_execnz", [](const Wave &w) { return !!w.exec(); }},
  };
  for (auto branch : branches) {
    if (branch.first != syntax.name)
      continue;
    i64 distance = i16(parseInteger(syntax.takeOperand())) * i64(4);
    return [distance, isTaken = branch.second](Wave &wave) {
      if (isTaken(wave))
        wave.pc += distance;
    };
  }
  return {};
}

/// `s_getpc` saves the address of the next instruction, `s_setpc` jumps, and
/// `s_swappc` does both.
static Action decodeJump(Syntax &syntax) {
  bool saves = syntax.name != "s_setpc_b64",
       jumps = syntax.name != "s_getpc_b64";
  unsigned link = saves ? takeOperand(syntax).index : sreg::discard;
  unsigned target = jumps ? takeOperand(syntax).index : 0;
  return [=](Wave &wave) {
    u64 next = wave.pc;
    if (jumps)
      wave.pc = wave.getPair(target);
    wave.setPair(link, next);
  };
}

template <Wave::State state>
static Action decodeStop(Syntax &syntax) {
  syntax.takeAll();
  return [](Wave &wave) { wave.state = state; };
}

static Action decodeTrap(Syntax &syntax) {
  syntax.takeAll();
  return [](Wave &) { throw Violation("the kernel trapped"); };
}

/// A wave may give up its registers once only its stores are left.
static Action decodeMessage(Syntax &syntax) {
  if (syntax.takeOperand() != "sendmsg(MSG_DEALLOC_VGPRS)")
    throw Violation("unknown message");
  return [](Wave &) {};
}

static Action decodeDenormalMode(Syntax &syntax) {
  unsigned mode = parseInteger(syntax.takeOperand());
  return [=](Wave &wave) { wave.denormalMode = mode; };
}

/// IEEE division turns f32 denormals on around its iteration.
static Action decodeSetRegister(Syntax &syntax) {
  if (syntax.takeOperand() != "hwreg(HW_REG_MODE, 4, 2)")
    throw Violation("unknown hardware register");
  return [value = takeOperand(syntax)](Wave &wave) {
    wave.denormalMode =
        (wave.denormalMode & ~3) | (readScalar(wave, value) & 3);
  };
}

static Action decodeIndexOn(Syntax &syntax) {
  Operand index = takeOperand(syntax);
  StringRef mode = syntax.takeOperand();
  bool isSource = mode == "gpr_idx(SRC0)";
  if (!isSource && mode != "gpr_idx(DST)")
    throw Violation("unknown indexing mode");
  return [=](Wave &wave) {
    u8 offset = readScalar(wave, index);
    wave.sourceIndex = isSource ? offset : 0;
    wave.destinationIndex = isSource ? 0 : offset;
  };
}

static Action decodeIndexOff(Syntax &) {
  return [](Wave &wave) { wave.sourceIndex = wave.destinationIndex = 0; };
}

Action decodeControl(Syntax &syntax) {
  if (hasNoEffect(syntax.name)) {
    syntax.takeAll();
    return [](Wave &) {};
  }
  auto decoder =
      llvm::StringSwitch<Action (*)(Syntax &)>(syntax.name)
          .Case("s_endpgm", decodeStop<Wave::State::Ended>)
          .Cases({"s_barrier", "s_barrier_wait"},
                 decodeStop<Wave::State::AtBarrier>)
          .Cases({"s_getpc_b64", "s_setpc_b64", "s_swappc_b64"}, decodeJump)
          .Case("s_trap", decodeTrap)
          .Case("s_sendmsg", decodeMessage)
          .Case("s_denorm_mode", decodeDenormalMode)
          .Cases({"s_setreg_b32", "s_setreg_imm32_b32"}, decodeSetRegister)
          .Case("s_set_gpr_idx_on", decodeIndexOn)
          .Case("s_set_gpr_idx_off", decodeIndexOff)
          .Default(decodeBranch);
  return decoder(syntax);
}

} // namespace hip_sim
