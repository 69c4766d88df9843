// The limits on a launch.

#include "Machine/Launch.h"
#include "Machine/Violation.h"

#include "llvm/Support/MathExtras.h"

namespace hip_sim {

static constexpr uint32_t maxThreads = 1024;
static constexpr uint32_t maxWorkgroupsInYOrZ = 65535;
static constexpr uint32_t maxArgumentBytes = 1024;

static std::string show(const Dim3 &sizes) {
  return llvm::formatv("{0}x{1}x{2}", sizes[0], sizes[1], sizes[2]);
}

static void checkArguments(const Kernel &kernel, size_t given) {
  uint32_t needed = 0;
  for (const Argument &argument : kernel.arguments)
    if (!argument.isHidden())
      needed = std::max(needed, argument.offset + argument.size);
  // A caller may pass a structure, with its padding.
  if (given < needed || given > llvm::alignTo(needed, 8))
    throw Violation("expected {0} bytes of arguments, got {1}", needed, given);
  if (needed > maxArgumentBytes)
    throw Violation("expected at most {0} bytes of arguments, got {1}",
                    maxArgumentBytes, needed);
}

void Launch::check() const {
  for (unsigned axis = 0; axis < 3; ++axis) {
    uint64_t threads = uint64_t(grid[axis]) * block[axis];
    if (threads == 0 || threads > UINT32_MAX || block[axis] > maxThreads ||
        (axis > 0 && grid[axis] > maxWorkgroupsInYOrZ))
      throw Violation("a grid of {0} workgroups of {1} is beyond HIP's limits",
                      show(grid), show(block));
  }
  uint32_t limit = std::min(maxThreads, kernel->maxWorkgroupSize);
  if (getThreads() > limit)
    throw Violation("expected at most {0} threads in a workgroup, got {1}",
                    limit, getThreads());
  if (kernel->requiredWorkgroupSize.value_or(block) != block)
    throw Violation("expected workgroups of {0}, got {1}",
                    show(*kernel->requiredWorkgroupSize), show(block));
  if (getLdsBytes() > getChip().ldsBytesPerWorkgroup)
    throw Violation("expected at most {0} bytes of workgroup memory, got {1}",
                    getChip().ldsBytesPerWorkgroup, getLdsBytes());
  if (getOccupancy() == 0)
    throw Violation("{0} threads of {1} registers do not fit a compute unit",
                    getThreads(), kernel->context.vgprs);
  checkArguments(*kernel, arguments.size());
}

double Launch::getOccupancy() const {
  constexpr unsigned simdsPerUnit = 4;
  const Chip &chip = getChip();
  unsigned vgprs = llvm::alignTo(kernel->context.vgprs, chip.vgprGranule);
  unsigned wavesPerSimd =
      std::min(chip.wavesPerSimd, chip.vgprsPerSimd / vgprs);
  uint64_t workgroups = wavesPerSimd * simdsPerUnit / getWaves();
  if (getLdsBytes() > 0)
    workgroups = std::min(workgroups, chip.ldsBytesPerUnit / getLdsBytes());
  return double(workgroups * getWaves()) / (chip.wavesPerSimd * simdsPerUnit);
}

} // namespace hip_sim
