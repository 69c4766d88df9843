// Instructions and modifiers that move values between the lanes of a wave.

#include "Isa/Step.h"
#include "Machine/Violation.h"

#include "llvm/ADT/StringSwitch.h"

using llvm::StringRef;

namespace hip_sim {

/// A DPP *row* is 16 lanes, and a *bank* is four lanes of each row.
static constexpr int rowLanes = 16;

/// The lane `by` after `lane`, if it lies in the same group of `size` lanes.
static int shifted(int lane, int by, int size) {
  int position = lane % size + by;
  return position >= 0 && position < size ? lane + by : Dpp::noLane;
}

static int rotated(int lane, int by, int size) {
  return lane - lane % size + (lane + size + by) % size;
}

/// Which lane each lane reads; empty if the instruction has no DPP control.
static std::function<int(int)> takeDppControl(Syntax &syntax) {
  for (StringRef name : {"quad_perm", "dpp8"})
    if (auto order = syntax.takeList(name); !order.empty())
      return [=](int lane) {
        int position = lane % order.size();
        return lane - position + int(order[position]);
      };

  static constexpr std::pair<StringRef, int (*)(int, int)> controls[] = {
      {"row_shl", [](int lane, int n) { return shifted(lane, n, rowLanes); }},
      {"row_shr", [](int lane, int n) { return shifted(lane, -n, rowLanes); }},
      {"row_ror", [](int lane, int n) { return rotated(lane, -n, rowLanes); }},
      {"wave_shl", [](int lane, int n) { return shifted(lane, n, maxLanes); }},
      {"wave_shr", [](int lane, int n) { return shifted(lane, -n, maxLanes); }},
      {"wave_rol", [](int lane, int n) { return rotated(lane, n, maxLanes); }},
      {"wave_ror", [](int lane, int n) { return rotated(lane, -n, maxLanes); }},
      {"row_mirror", [](int lane, int) { return lane ^ 15; }},
      {"row_half_mirror", [](int lane, int) { return lane ^ 7; }},
      {"row_xmask", [](int lane, int n) { return lane ^ n; }},
      {"row_share", [](int lane, int n) { return (lane & -rowLanes) + n; }},
      {"row_newbcast", [](int lane, int n) { return (lane & -rowLanes) + n; }},
      // The last lane of the previous 16 or 32; the first have no source.
      {"row_bcast", [](int lane, int n) { return (lane & ~n) - 1; }},
  };
  for (auto control : controls)
    if (std::optional<StringRef> value = syntax.take(control.first)) {
      int n = value->empty() ? 0 : parseInteger(*value);
      return [=](int lane) { return control.second(lane, n); };
    }
  return {};
}

std::optional<Dpp> takeDpp(Syntax &syntax) {
  std::function<int(int)> sourceOf = takeDppControl(syntax);
  if (!sourceOf)
    return std::nullopt;
  // Only `dpp8` has no masks, and it reads 0 from an inactive lane.
  i64 rows = syntax.takeInteger("row_mask", -1);
  i64 banks = syntax.takeInteger("bank_mask", -1);
  Dpp dpp = {};
  dpp.readsZero = syntax.take("bound_ctrl") || rows == -1;
  dpp.readsInactive = syntax.takeInteger("fi");
  for (unsigned lane = 0; lane < maxLanes; ++lane) {
    dpp.sourceLane[lane] = sourceOf(lane);
    dpp.enabled |= u64(rows >> lane / rowLanes & banks >> lane / 4 % 4 & 1)
                   << lane;
  }
  return dpp;
}

/// Each active lane reads the lane that `sourceOf` names, or 0 from an inactive
/// one. That is how the instructions that use the LDS crossbar behave.
template <typename Function>
static void gather(Wave &wave, unsigned to, unsigned from, Function sourceOf) {
  u64 exec = wave.exec();
  Row result = wave.vgprs[to];
  for (unsigned lane = 0; lane < wave.lanes; ++lane) {
    unsigned source = sourceOf(lane) % wave.lanes;
    if (hasLane(exec, lane))
      result[lane] = hasLane(exec, source) ? wave.vgprs[from][source] : 0;
  }
  wave.vgprs[to] = result;
}

static Action decodeBackwardPermute(Syntax &syntax) {
  unsigned to = takeOperand(syntax).index, address = takeOperand(syntax).index;
  unsigned from = takeOperand(syntax).index;
  unsigned offset = syntax.takeInteger("offset");
  return [=](Wave &wave) {
    gather(wave, to, from, [&](unsigned lane) {
      return (wave.vgprs[address][lane] + offset) / 4;
    });
  };
}

static Action decodeSwizzle(Syntax &syntax) {
  unsigned to = takeOperand(syntax).index, from = takeOperand(syntax).index;
  // The text spells the pattern in many ways; the encoding has just two.
  syntax.take("offset");
  unsigned pattern = syntax.firstDword & 0xffff;
  if (pattern >= 0xc000)
    throw Violation("unknown swizzle");
  return [=](Wave &wave) {
    gather(wave, to, from, [&](unsigned lane) {
      if (pattern & 0x8000)
        return (lane & ~3) | (pattern >> lane % 4 * 2 & 3);
      unsigned keep = pattern & 31, set = pattern >> 5 & 31,
               flip = pattern >> 10;
      return ((lane & (keep | 32)) | set) ^ flip;
    });
  };
}

/// Each lane picks a lane of its own row, or of the other (`permlanex16`).
static Action decodePermuteRow(Syntax &syntax) {
  Operand to = takeOperand(syntax), from = takeOperand(syntax);
  Operand low = takeOperand(syntax), high = takeOperand(syntax);
  unsigned otherRow = syntax.name == "v_permlanex16_b32" ? rowLanes : 0;
  unsigned options = syntax.takeBits("op_sel");
  Step step = {findOperation("v_mov_b32"), /*isScalar=*/false, {from}, to};
  step.dpp = {.enabled = ~u64(0),
              .readsZero = bool(options & 2),
              .readsInactive = bool(options & 1)};
  return [=](Wave &wave) mutable {
    u64 picks = u32(readScalar(wave, low)) | readScalar(wave, high) << 32;
    for (unsigned lane = 0; lane < wave.lanes; ++lane)
      step.dpp->sourceLane[lane] =
          ((lane & -rowLanes) ^ otherRow) | (picks >> lane % rowLanes * 4 & 15);
    execute(wave, step);
  };
}

/// Swaps the odd groups of lanes of one register with the even of another.
static Action decodePermuteSwap(Syntax &syntax) {
  unsigned a = takeOperand(syntax).index, b = takeOperand(syntax).index;
  unsigned group = syntax.name == "v_permlane16_swap_b32" ? 16 : 32;
  syntax.take("bound_ctrl");
  syntax.take("fi");
  return [=](Wave &wave) {
    if (wave.exec() != UINT64_MAX)
      throw Violation("a swap with inactive lanes is not simulated");
    for (unsigned lane = 0; lane < wave.lanes; ++lane)
      if (lane & group)
        std::swap(wave.vgprs[a][lane], wave.vgprs[b][lane - group]);
  };
}

static Action decodeReadFirstLane(Syntax &syntax) {
  unsigned to = takeOperand(syntax).index, from = takeOperand(syntax).index;
  return [=](Wave &wave) {
    u64 exec = wave.exec();
    wave.sgprs[to] = wave.vgprs[from][exec ? std::countr_zero(exec) : 0];
  };
}

static Action decodeReadLane(Syntax &syntax) {
  unsigned to = takeOperand(syntax).index, from = takeOperand(syntax).index;
  return [=, lane = takeOperand(syntax)](Wave &wave) {
    wave.sgprs[to] = wave.vgprs[from][readScalar(wave, lane) % wave.lanes];
  };
}

static Action decodeWriteLane(Syntax &syntax) {
  Operand to = takeOperand(syntax), value = takeOperand(syntax);
  return [=, lane = takeOperand(syntax)](Wave &wave) {
    wave.vgprs[to.index][readScalar(wave, lane) % wave.lanes] =
        readScalar(wave, value);
  };
}

Action decodeCrossLane(Syntax &syntax) {
  auto decoder =
      llvm::StringSwitch<Action (*)(Syntax &)>(syntax.name)
          .Case("ds_bpermute_b32", decodeBackwardPermute)
          .Case("ds_swizzle_b32", decodeSwizzle)
          .Cases({"v_permlane16_b32", "v_permlanex16_b32"}, decodePermuteRow)
          .Cases({"v_permlane16_swap_b32", "v_permlane32_swap_b32"},
                 decodePermuteSwap)
          .Case("v_readfirstlane_b32", decodeReadFirstLane)
          .Case("v_readlane_b32", decodeReadLane)
          .Case("v_writelane_b32", decodeWriteLane)
          .Default(nullptr);
  return decoder ? decoder(syntax) : Action();
}

} // namespace hip_sim
