// Left to itself, the choice of a schedule never fails.

#include "Transforms/Schedule/ScheduleChoice.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

using namespace mlir::fuse;

namespace {

KernelProfile drawProfile(std::mt19937_64 &random, const Target &target) {
  auto upTo = [&](int64_t most) {
    return static_cast<int64_t>(random() % (most + 1));
  };
  // As often small as large.
  auto anyOf = [&](int64_t bits) { return upTo(int64_t{1} << upTo(bits)); };
  KernelProfile p;
  for (unsigned axis : {Rows, Inner}) {
    int64_t extent = anyOf(upTo(1) ? 13 : 28);
    const ExtentRange kinds[] = {{extent, extent, extent},
                                 {extent / 2, extent, extent},
                                 {0, extent, ExtentRange::unbounded}};
    p.extents[axis] = kinds[upTo(2)];
    p.divisors[axis] =
        p.extents[axis].isExact() ? std::gcd(extent, 64) : 1 << upTo(4);
  }
  p.vectorAxis = upTo(1);
  p.run = 1 + anyOf(20);
  p.elementBytes = 1 << upTo(3);
  p.fullWidth =
      std::max<int64_t>(target.vectorBytes / p.elementBytes * 2 >> upTo(2), 1);
  p.alignedWidth = std::max<int64_t>(p.fullWidth >> anyOf(2), 1);
  p.readBytes = p.elementBytes * anyOf(7);
  p.instructions = anyOf(11);
  p.setUpInstructions = anyOf(9);
  p.writesPoints = upTo(1);
  if (!upTo(2)) {
    p.transposes = p.vectorAxis == Inner && upTo(1);
    return p;
  }
  p.stateWords = {upTo(2) ? 0 : 1 + anyOf(4), 1 + anyOf(5)};
  p.canPeel = upTo(1);
  p.ordered = !upTo(7);
  p.sweeps = 1 + upTo(3);
  p.streamedSweeps = 1 + upTo(p.sweeps - 1);
  if (p.sweeps > 1) {
    p.heldWords = anyOf(5);
    p.heldBytes = anyOf(6);
  }
  return p;
}

TEST(ScheduleChoice, EveryProfileGetsOne) {
  std::mt19937_64 random(0);
  for (const char *name : {"sm_90", "gfx942", "gfx1100", "cpu"}) {
    Target target = llvm::cantFail(Target::get(name));
    for (int trial = 0; trial < 100'000; ++trial) {
      llvm::Expected<Schedule> schedule =
          chooseSchedule(drawProfile(random, target), target, "");
      ASSERT_TRUE(static_cast<bool>(schedule))
          << name << ": " << llvm::toString(schedule.takeError());
      ASSERT_GE(std::min(schedule->tile(Rows), schedule->tile(Inner)), 1)
          << name << ": " << schedule->str();
      ASSERT_LE(schedule->workgroupSize(),
                std::max<int64_t>(target.maxThreads, 1));
    }
  }
}

} // namespace
