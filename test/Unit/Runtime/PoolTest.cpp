// The caching allocator.

#include "Support/Testing.h"

namespace mlir_fuse::testing {
namespace {

struct Pool : DeviceTest {
  Pool() : DeviceTest("hip") {}

  void *allocateAndDrop(const Stream &on, size_t bytes) {
    return must(on.allocate(bytes)).getData();
  }
};

TEST_F(Pool, ReusesABlockOnlyOnItsOwnStream) {
  Stream other = must(Stream::create(device));
  void *first = allocateAndDrop(stream, 1000);
  EXPECT_NE(allocateAndDrop(other, 1000), first);
  EXPECT_EQ(allocateAndDrop(stream, 990), first);
}

TEST_F(Pool, StaysFlatAsStreamsComeAndGo) {
  for (int i = 0; i < 50; ++i)
    allocateAndDrop(must(Stream::create(device)), 1 << 16);
  EXPECT_EQ(device.getCounters().driverAllocations, 1);
}

TEST_F(Pool, WastesAtMostAnEighth) {
  for (int64_t bytes = 256; bytes < 1 << 22; bytes += bytes / 7) {
    Buffer buffer = must(stream.allocate(bytes));
    EXPECT_GE(device.getCounters().bytesInUse, bytes);
    EXPECT_LE(device.getCounters().bytesInUse, bytes + bytes / 8);
  }
}

TEST_F(Pool, MakesReuseWaitForAnotherStreamsRead) {
  builder.returnScaled();
  Program program = load();
  Stream other = must(Stream::create(device));
  Buffer x = must(upload(stream, iota(64)));
  void *address = x.getData();
  x.recordUse(other);
  std::vector<Result> results = must(Call(x, 64, 2).run(program, other));
  x = {};
  EXPECT_EQ(must(upload(stream, Floats(64, 99))).getData(), address);
  EXPECT_EQ(must(download(other, results[0])), iota(64, 2));
}

TEST_F(Pool, FillsItsLimitExactlyByEmptyingItsCache) {
  device.setMemoryLimit(10000);
  allocateAndDrop(stream, 6000);
  Buffer all = must(stream.allocate(10000));
  EXPECT_EQ(device.getCounters().bytesCached, 0);
  EXPECT_TRUE(fails(stream.allocate(1), ErrorCode::OutOfMemory,
                    "the limit is 10000 bytes"));
  EXPECT_TRUE(
      fails(stream.allocate(SIZE_MAX), ErrorCode::OutOfMemory, "hip:0"));
}

using CpuPool = DeviceTest;

TEST_F(CpuPool, IsBoundedByItsPeakUseAndCanBeEmptied) {
  constexpr int64_t kLargest = 64 << 20;
  for (int64_t bytes = 8 << 20; bytes <= kLargest; bytes += 1 << 20)
    must(stream.allocate(bytes));
  EXPECT_GE(device.getCounters().bytesCached, kLargest);
  EXPECT_LE(device.getCounters().bytesCached, 3 * kLargest);
  must(device.trim());
  EXPECT_EQ(device.getCounters().bytesCached, 0);
}

TEST_F(RuntimeTest, PoolCanBeTurnedOff) {
  setenv("FUSE_POOL", "0", 1);
  Device device = must(Device::open("cpu"));
  Buffer buffer = must(must(Stream::wrap(device)).allocate(13));
  EXPECT_EQ(device.getCounters().bytesInUse, 13);
  buffer = {};
  EXPECT_EQ(device.getCounters().bytesCached, 0);
}

} // namespace
} // namespace mlir_fuse::testing
