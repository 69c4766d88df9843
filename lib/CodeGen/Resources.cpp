// Reads what a kernel takes from its chip out of the final assembly.

#include "CodeGen/CodeGen.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"

#include <map>

namespace mlir::fuse {

static int64_t toNumber(StringRef digits, int64_t otherwise) {
  int64_t number;
  return digits.getAsInteger(10, number) ? otherwise : number;
}

/// The number that the one group of `pattern` first matches, or 0.
static int64_t findNumber(StringRef text, StringRef pattern) {
  SmallVector<StringRef> groups;
  return llvm::Regex(pattern).match(text, &groups) ? toNumber(groups[1], 0) : 0;
}

/// "loads 4x16 B 1x4 B": counts the lines that match `pattern`, by width.
static std::string
describeAccesses(StringRef assembly, StringRef what, const Twine &pattern,
                 function_ref<int64_t(ArrayRef<StringRef>)> getBytes) {
  llvm::Regex regex(pattern.str());
  std::map<int64_t, int64_t, std::greater<>> counts;
  SmallVector<StringRef> groups;
  for (StringRef line : llvm::split(assembly, '\n'))
    if (regex.match(line, &groups))
      ++counts[getBytes(groups)];
  std::string text = (what + (counts.empty() ? " none" : "")).str();
  for (auto [bytes, count] : counts)
    text += llvm::formatv(" {0}x{1}B", count, bytes);
  return text;
}

static std::string describeAmd(StringRef assembly) {
  auto accesses = [&](StringRef verb) {
    return describeAccesses(
        assembly, (verb + "s").str(),
        "global_" + verb +
            "_(d16_)?(hi_)?[usib]?(byte|short|dword|[0-9]+)x?([0-9])?",
        [](ArrayRef<StringRef> groups) {
          int64_t named = groups[3] == "byte"    ? 8
                          : groups[3] == "short" ? 16
                                                 : 32;
          return toNumber(groups[3], named) / 8 * toNumber(groups[4], 1);
        });
  };
  return llvm::formatv(
      "{0} vector and {1} scalar registers, {2} B workgroup memory, {3} B "
      "scratch, occupancy {4} waves a SIMD, {5}, {6}",
      findNumber(assembly, "\\.vgpr_count: +([0-9]+)"),
      findNumber(assembly, "\\.sgpr_count: +([0-9]+)"),
      findNumber(assembly, "\\.group_segment_fixed_size: +([0-9]+)"),
      findNumber(assembly, "\\.private_segment_fixed_size: +([0-9]+)"),
      findNumber(assembly, "; Occupancy: ([0-9]+)"), accesses("load"),
      accesses("store"));
}

/// What `ptxas -v` says of `ptx`, or nothing if it is not on the PATH.
static std::string runPtxAssembler(StringRef ptx, const Target &target) {
  llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName("ptxas");
  SmallString<128> input, log;
  if (!program || llvm::sys::fs::createTemporaryFile("kernel", "ptx", input))
    return "";
  llvm::FileRemover removeInput(input);
  if (llvm::sys::fs::createTemporaryFile("kernel", "log", log))
    return "";
  llvm::FileRemover removeLog(log);
  if (llvm::errorToBool(llvm::writeToOutput(input, [&](raw_ostream &os) {
        os << ptx;
        return llvm::Error::success();
      })))
    return "";
  std::string chip = target.chip + (ptx.contains("sm_90a") ? "a" : "");
  int status = llvm::sys::ExecuteAndWait(
      *program, {*program, "-v", "-arch", chip, input, "-o", "/dev/null"},
      std::nullopt, {std::nullopt, log.str(), log.str()});
  auto report = llvm::MemoryBuffer::getFile(log);
  return status == 0 && report ? (*report)->getBuffer().str() : "";
}

/// PTX has no real registers: they are assigned when it is assembled.
static std::string describeNvidia(StringRef ptx, const Target &target) {
  auto accesses = [&](StringRef what, StringRef verb) {
    return describeAccesses(
        ptx, what,
        verb + "\\.global(\\.[a-zL][a-zA-Z0-9_:]+)*\\.[busf]([0-9]+)",
        [](ArrayRef<StringRef> groups) {
          return toNumber(groups[1].drop_front(2), 1) * toNumber(groups[2], 8) /
                 8;
        });
  };
  std::string widths =
      accesses("loads", "ld") + ", " + accesses("stores", "st");
  std::string report = runPtxAssembler(ptx, target);
  int64_t registers = findNumber(report, "Used ([0-9]+) registers");
  if (!registers)
    return widths + "; ptxas on the PATH would give the registers";

  constexpr int64_t kRegistersPerUnit = 65536, kRegisterGranule = 8;
  int64_t threads = findNumber(ptx, "\\.reqntid ([0-9]+)");
  int64_t fitting =
      kRegistersPerUnit / llvm::alignTo(registers, kRegisterGranule);
  int64_t resident =
      std::min(fitting, target.threadsPerUnit) / threads * threads;
  return llvm::formatv("{0} registers, {1} B workgroup memory, {2} B scratch, "
                       "occupancy {3}% by registers, {4}",
                       registers, findNumber(report, "([0-9]+) bytes smem"),
                       findNumber(report, "([0-9]+) bytes stack frame"),
                       100 * resident / target.threadsPerUnit, widths);
}

static std::string describeCpu(StringRef assembly) {
  int64_t widest = assembly.contains("%zmm")   ? 64
                   : assembly.contains("%ymm") ? 32
                                               : 16;
  return llvm::formatv("{0} B stack, {1} B vector registers",
                       findNumber(assembly, "subq\t\\$([0-9]+), %rsp"), widest);
}

std::string describeResources(StringRef assembly, const Target &target) {
  if (target.kind == Target::Kind::Amd)
    return describeAmd(assembly);
  return target.isGpu() ? describeNvidia(assembly, target)
                        : describeCpu(assembly);
}

} // namespace mlir::fuse
