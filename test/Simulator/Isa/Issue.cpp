// Reads an instruction's unit, registers and waits from its text.

#include "Isa/Issue.h"

#include "Isa/Operand.h"

#include "llvm/Support/Regex.h"

using llvm::StringRef;

namespace hip_sim {

static llvm::SmallVector<Registers, 4>
findRegisters(StringRef text, const DecodeContext &context) {
  static const llvm::Regex pattern("[ (|-]([vas]([0-9]+|\\[[0-9:]+\\]))");
  llvm::SmallVector<Registers, 4> found;
  for (llvm::SmallVector<StringRef> groups; pattern.match(text, &groups);) {
    Operand operand = parseOperand(groups[1], typeOf<u32>, context);
    unsigned begin =
        operand.index +
        (operand.kind == Operand::Vector ? firstVectorRegister : 0);
    found.push_back({begin, begin + operand.registers});
    text = text.drop_front(groups[0].end() - text.begin());
  }
  return found;
}

static void decodeWaits(StringRef name, StringRef rest, Issue &issue) {
  // `s_waitcnt vmcnt(1) lgkmcnt(0)`
  auto named = [&](StringRef counter, Queue queue) {
    if (StringRef count = rest.split(counter).second; !count.empty())
      issue.waits.emplace_back(queue, parseInteger(count.split(')').first));
  };
  if (name == "s_waitcnt") {
    named("vmcnt(", VectorQueue);
    named("lgkmcnt(", LdsQueue);
    named("lgkmcnt(", ScalarQueue);
    return;
  }
  // `s_wait_loadcnt 0x1`, or `s_wait_loadcnt_dscnt 0x100` with a byte for each.
  if (name.starts_with("s_wait_loadcnt"))
    issue.waits.emplace_back(
        VectorQueue, parseInteger(rest) >> (name.ends_with("dscnt") ? 8 : 0));
  if (name.ends_with("dscnt"))
    issue.waits.emplace_back(LdsQueue, parseInteger(rest) & 0xff);
  if (name.ends_with("kmcnt"))
    issue.waits.emplace_back(ScalarQueue, parseInteger(rest));
}

static bool isTranscendental(StringRef name) {
  return llvm::is_contained({"exp", "log", "rcp", "rsq", "sqrt", "sin", "cos"},
                            name.drop_front(2).split('_').first);
}

Issue decodeIssue(StringRef text, const DecodeContext &context) {
  auto [name, rest] = text.split(' ');
  StringRef family = name.split('_').first;
  Issue issue;
  if (name.starts_with("s_wait")) {
    decodeWaits(name, rest, issue);
    return issue;
  }
  issue.operands = findRegisters(text, context);
  issue.isMatrix = name.starts_with("v_mfma") || name.starts_with("v_wmma");
  if (family == "v" && !issue.isMatrix)
    issue.vectorCost = isTranscendental(name) ? 4 : 1;

  bool isStore = name.contains("_store") || name.contains("_write");
  bool isLoad = name.contains("_load");
  // After gfx9, stores have a counter of their own, and no register waits on
  // it. A flat access joins two queues, and is followed in this one only.
  if (family == "ds")
    issue.queue = LdsQueue;
  else if (family == "s" && isLoad)
    issue.queue = ScalarQueue;
  else if (llvm::is_contained({"global", "flat", "scratch", "buffer"},
                              family) &&
           (isLoad ||
            (context.chip->isCdna() && (isStore || name.contains("_atomic")))))
    issue.queue = VectorQueue;

  // A load of half a register leaves the other half free to use, so it is not
  // followed. Nor is one into a register with a name, such as `vcc`.
  bool hasResult = issue.queue && !name.contains("_lds") &&
                   (isLoad || (family == "ds" && !isStore));
  if (hasResult && !rest.starts_with("vcc")) {
    if (!name.contains("_d16"))
      issue.destination = issue.operands.front();
    issue.operands.erase(issue.operands.begin());
  }
  return issue;
}

} // namespace hip_sim
