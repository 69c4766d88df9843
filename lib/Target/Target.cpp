// The table of chips.

#include "mlir-fuse/Target.h"

#include "Target/CodeGenFeatures.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/TargetParser.h"

namespace mlir::fuse {
namespace {

constexpr int64_t kKiB = 1024;

/// A level of the x86-64 psABI. Code is built for a level and never for one
/// model, so an executable runs on every processor that has the features.
struct CpuLevel {
  llvm::StringLiteral chip;
  int64_t vectorBytes;
  /// Features beyond those of the level below, separated by spaces.
  llvm::StringLiteral addedFeatures;
};

constexpr CpuLevel kCpuLevels[] = {
    {"x86-64", 16, "sse2"},
    {"x86-64-v2", 16, "sse3 ssse3 sse4.1 sse4.2 popcnt"},
    {"x86-64-v3", 32, "avx avx2 bmi bmi2 f16c fma lzcnt movbe"},
    {"x86-64-v4", 64, "avx512f avx512bw avx512cd avx512dq avx512vl"},
};

/// Schedules split work by this figure instead of the real number of cores, so
/// that a reduction gives the same bits on every machine.
constexpr int64_t kNominalCpuCores = 16;

struct NvidiaChip {
  /// The compute capability times ten: 90 for "sm_90".
  unsigned capability;
  int64_t multiprocessors;
  int64_t threadsPerMultiprocessor;
  int64_t dynamicWorkgroupKiB;
  llvm::StringLiteral wgmmaProcessor = "";
};

constexpr NvidiaChip kNvidiaChips[] = {
    {70, 80, 2048, 96},    {72, 8, 2048, 96},    {75, 40, 1024, 64},
    {80, 108, 2048, 163},  {86, 84, 1536, 99},   {87, 16, 1536, 163},
    {88, 12, 1536, 99},    {89, 128, 1536, 99},  {90, 132, 2048, 227, "sm_90a"},
    {100, 148, 2048, 227}, {101, 20, 1536, 227}, {103, 148, 2048, 227},
    {110, 20, 1536, 227},  {120, 170, 1536, 99}, {121, 48, 1536, 99},
};

} // namespace

static llvm::Error unknownTarget(llvm::StringRef name) {
  return llvm::createStringError(
      "unknown target '" + name +
      "': expected cpu, cpu:x86-64 or cpu:x86-64-v2 to v4, an AMD chip from "
      "gfx900 to gfx1251, or an NVIDIA chip from sm_70 on");
}

/// `chip` names a level, or is empty for the highest one that this host has.
static llvm::Expected<Target> getCpuTarget(llvm::StringRef name,
                                           llvm::StringRef chip) {
  static const llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
  Target target;
  target.name = name;
  target.computeUnits = kNominalCpuCores;
  target.workgroupBytes = 256 * kKiB;
  for (const CpuLevel &level : kCpuLevels) {
    auto added = llvm::split(level.addedFeatures, ' ');
    if (chip.empty() && !llvm::all_of(added, [](llvm::StringRef feature) {
          return host.lookup(feature);
        }))
      break;
    target.chip = level.chip;
    target.vectorBytes = level.vectorBytes;
    for (llvm::StringRef feature : added)
      target.cpuFeatures.emplace_back(feature);
    if (chip == level.chip)
      return target;
  }
  if (!chip.empty())
    return unknownTarget(name);
  if (target.chip.empty())
    return llvm::createStringError("the cpu target needs an x86-64 processor");
  return target;
}

/// Of the largest part with each chip.
static int64_t getAmdComputeUnits(llvm::StringRef chip) {
  return llvm::StringSwitch<int64_t>(chip)
      .Case("gfx906", 60)
      .Case("gfx908", 120)
      .Case("gfx90a", 110)
      .Case("gfx942", 304)
      .Cases({"gfx950", "gfx1250", "gfx1251"}, 256)
      .Case("gfx1030", 80)
      .Cases({"gfx1010", "gfx1011", "gfx1031", "gfx1151"}, 40)
      .Cases({"gfx1032", "gfx1102", "gfx1200"}, 32)
      .Case("gfx1012", 24)
      .Cases({"gfx1034", "gfx1150"}, 16)
      .Cases({"gfx1035", "gfx1103"}, 12)
      .Cases({"gfx1033", "gfx1152"}, 8)
      .Case("gfx1153", 4)
      .Case("gfx1036", 2)
      .Case("gfx1100", 96)
      .Case("gfx1101", 60)
      .Default(64);
}

/// Code objects leave xnack and sramecc unspecified and so load under either
/// setting; the features that HIP appends to a name are checked and dropped.
static llvm::Expected<Target> getAmdTarget(llvm::StringRef name) {
  auto [chip, features] = name.split(':');
  llvm::AMDGPU::GPUKind kind = llvm::AMDGPU::parseArchAMDGCN(chip);
  if (kind < llvm::AMDGPU::GK_GFX900 || kind > llvm::AMDGPU::GK_AMDGCN_LAST)
    return unknownTarget(name);
  if (name.contains(':'))
    for (llvm::StringRef feature : llvm::split(features, ':'))
      if (!llvm::is_contained({"sramecc+", "sramecc-", "xnack+", "xnack-"},
                              feature))
        return unknownTarget(name);

  bool wave32 =
      llvm::AMDGPU::getArchAttrAMDGCN(kind) & llvm::AMDGPU::FEATURE_WAVE32;
  Target target;
  target.name = target.chip = chip;
  target.kind = Target::Kind::Amd;
  target.waveSize = wave32 ? 32 : 64;
  target.maxThreads = 1024;
  target.computeUnits = getAmdComputeUnits(chip);
  target.threadsPerUnit = wave32 ? 1024 : 2048;
  target.workgroupBytes = (chip == "gfx950" ? 160 : 64) * kKiB;
  return target;
}

/// The driver compiles PTX for any later chip. So a chip that the table lacks
/// gets the first chip of the newest generation whose PTX it can load.
static const NvidiaChip *findNvidiaChip(llvm::StringRef name) {
  unsigned capability = 0;
  if (llvm::StringRef digits = name;
      !digits.consume_front("sm_") || digits.getAsInteger(10, capability))
    capability = 0;
  const NvidiaChip *older = nullptr;
  for (const NvidiaChip &chip : kNvidiaChips) {
    bool hasWgmma = !chip.wgmmaProcessor.empty();
    if (chip.capability == capability ||
        (hasWgmma && chip.wgmmaProcessor == name))
      return &chip;
    if (chip.capability < capability && chip.capability % 10 == 0 && !hasWgmma)
      older = &chip;
  }
  return older;
}

static llvm::Expected<Target> getNvidiaTarget(llvm::StringRef name) {
  const NvidiaChip *chip = findNvidiaChip(name);
  if (!chip)
    return unknownTarget(name);
  Target target;
  target.name = target.chip = "sm_" + std::to_string(chip->capability);
  target.kind = Target::Kind::Nvidia;
  target.waveSize = 32;
  target.maxThreads = 1024;
  target.computeUnits = chip->multiprocessors;
  target.threadsPerUnit = chip->threadsPerMultiprocessor;
  target.workgroupBytes = 48 * kKiB;
  return target;
}

llvm::Expected<Target> Target::get(llvm::StringRef name) {
  if (name == "cpu")
    return getCpuTarget(name, "");
  if (name.starts_with("cpu:x"))
    return getCpuTarget(name, name.split(':').second);
  auto [chip, count] = name.split(":units=");
  llvm::Expected<Target> target =
      name.starts_with("gfx") ? getAmdTarget(chip) : getNvidiaTarget(chip);
  if (!target || chip == name)
    return target;
  constexpr int64_t mostUnits = 4096;
  int64_t units = 0;
  if (count.getAsInteger(10, units) || units < 1 || units > mostUnits)
    return llvm::createStringError("expected 1 to " + llvm::Twine(mostUnits) +
                                   " compute units in the target '" + name +
                                   "'");
  if (std::exchange(target->computeUnits, units) != units)
    target->name += ":units=" + std::to_string(units);
  return target;
}

CodeGenFeatures getCodeGenFeatures(const Target &target) {
  using Float8 = CodeGenFeatures::Float8;
  CodeGenFeatures features;
  if (target.kind == Target::Kind::Amd) {
    bool isRdna = target.waveSize == 32;
    features.simdsPerUnit = isRdna ? 2 : 4;
    features.hasRowXorMask = isRdna;
    features.hasLaneSwaps = target.chip == "gfx950";
    features.hasPackedFloats = llvm::is_contained(
        {"gfx90a", "gfx942", "gfx950"}, llvm::StringRef(target.chip));
    features.hasMaximum =
        target.chip == "gfx950" || target.chip.starts_with("gfx12");
    features.roundsToBFloat16 =
        target.chip == "gfx950" || target.chip.starts_with("gfx125");
    features.float8 = llvm::StringSwitch<Float8>(target.chip)
                          .Case("gfx942", Float8::Fnuz)
                          .Cases({"gfx950", "gfx1200", "gfx1201"}, Float8::Ocp)
                          .Default(Float8::None);
  } else if (const NvidiaChip *chip = findNvidiaChip(target.chip)) {
    features.letsWorkgroupsWait = true;
    features.hasClusters = chip->capability >= 90;
    features.hasDependentLaunch = chip->capability >= 90;
    features.hasTanh = chip->capability >= 75;
    features.float8 = chip->capability >= 89 ? Float8::Ocp : Float8::None;
    // Turing's `tanh` and `ldmatrix`, and Ada's 8-bit floats, came to PTX after
    // the chip did.
    features.ptxVersion = chip->capability == 75   ? 70
                          : chip->capability == 89 ? 81
                                                   : 0;
    features.hasBFloat16Pairs = chip->capability >= 90;
    features.wgmmaProcessor = chip->wgmmaProcessor;
    features.dynamicWorkgroupBytes = chip->dynamicWorkgroupKiB * kKiB;
  }
  return features;
}

} // namespace mlir::fuse
