// Fuzzes the text of --schedule, and the choice that must make it legal. What
// the reader accepts must survive a round trip.

#include "Transforms/Schedule/ScheduleChoice.h"

#include <fuzzer/FuzzedDataProvider.h>

using namespace mlir::fuse;

static KernelProfile consumeProfile(FuzzedDataProvider &input) {
  auto number = [&](int64_t most) {
    return input.ConsumeIntegralInRange<int64_t>(0, most);
  };
  KernelProfile profile;
  for (ExtentRange &extent : profile.extents) {
    extent.typical = 1 + number(int64_t{1} << number(28));
    if (input.ConsumeBool())
      extent.least = extent.most = extent.typical;
  }
  profile.vectorAxis = number(1);
  profile.run = profile.extents[profile.vectorAxis].typical;
  profile.readBytes = profile.elementBytes = int64_t{1} << number(3);
  profile.fullWidth = profile.alignedWidth = 16 / profile.elementBytes;
  profile.stateWords[Inner] = number(4);
  if (!profile.stateWords[Inner]) {
    profile.transposes = input.ConsumeBool();
    return profile;
  }
  profile.stateWords[Rows] = number(1);
  profile.canPeel = input.ConsumeBool();
  profile.sweeps = profile.streamedSweeps = 1 + number(2);
  profile.heldWords = profile.sweeps - 1;
  profile.heldBytes = profile.heldWords * profile.elementBytes;
  return profile;
}

static void require(bool holds) {
  if (!holds)
    std::abort();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  FuzzedDataProvider input(data, size);
  Target target = llvm::cantFail(Target::get(
      input.PickValueInArray({"cpu", "sm_90", "gfx942", "gfx1100"})));
  KernelProfile profile = consumeProfile(input);
  std::string text = input.ConsumeRemainingBytesAsString();

  Schedule read, again;
  if (llvm::errorToBool(read.update(text)))
    return 0;
  require(!llvm::errorToBool(again.update(read.str())) && again == read);
  if (std::optional<Schedule> chosen =
          llvm::expectedToOptional(chooseSchedule(profile, target, text)))
    require(chosen->workgroupSize() <= target.maxThreads);
  return 0;
}
