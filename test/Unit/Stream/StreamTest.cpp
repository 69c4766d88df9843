// The C++ tensor API, and streams under threads.

#include "Unit/Runtime/Support/Testing.h"
#include "mlir-fuse/Stream/Control.h"

#include <barrier>
#include <mutex>
#include <thread>

// The compiler's libraries are not instrumented, so their locks are invisible.
extern "C" const char *__tsan_default_options() {
  return "ignore_noninstrumented_modules=1";
}

namespace mlir_fuse::testing {
namespace {

constexpr int kThreads = 4;

class StreamTest : public RuntimeTest {
protected:
  StreamTest() { setenv("FUSE_COMPILER_LIBRARY", COMPILER, 1); }

  Tensor make(const Floats &values) const {
    return Tensor::fromHost(device, DType::F32, {std::ssize(values)},
                            values.data());
  }

  static Floats read(const Tensor &x) {
    Floats values(x.getShape().empty() ? 1 : x.getShape()[0]);
    must(x.read(values.data()));
    return values;
  }

  template <typename Work>
  static void inThreads(Work work) {
    std::vector<std::jthread> threads;
    for (int own = 0; own < kThreads; ++own)
      threads.emplace_back(work, own);
  }

  Device device = must(Device::open("cpu"));
};

TEST_F(StreamTest, AnExpressionIsOneLaunch) {
  Tensor x = reshape(make({1, -2, 3, 4, 5, -6}), {2, -1});
  int64_t before = device.getCounters().launches;
  Tensor y = reduce(OpKind::Sum, apply(OpKind::Relu, x) * 2 + 0.5, {-1}) / 2;
  EXPECT_EQ(getStreamCounters().queuedOps, 5);
  EXPECT_EQ(read(y), (Floats{4.75, 9.75}));
  EXPECT_EQ(device.getCounters().launches - before, 1);
}

TEST_F(StreamTest, ASeedMayBeATensor) {
  Tensor zero = full(device, DType::I64, {}, 0);
  Tensor u =
      drawRandom(OpKind::RandomUniform, device, DType::F32, {2}, {{zero, 0}});
  // The first words that Random123 publishes for a key and a counter of 0.
  EXPECT_EQ(read(u), (Floats{0x0.6627e8p0, 0x0.e169c5p0}));
}

TEST_F(StreamTest, AnErrorTravelsToTheRead) {
  Tensor bad = reduce(OpKind::Sum, -(make({1, 2}) + make({1, 2, 3})), {0});
  float value;
  EXPECT_TRUE(fails(bad.read(&value), ErrorCode::InvalidArgument,
                    "add: the shapes of f32[2] and f32[3]"));
  EXPECT_TRUE(fails(Tensor() + 1, ErrorCode::InvalidArgument, "has no value"));
  EXPECT_TRUE(fails(apply(OpKind::Sum, make({1})), ErrorCode::InvalidArgument,
                    "does not take the op sum"));
  EXPECT_TRUE(fails(slice(make({1, 2}), {1}, {2}, {1}),
                    ErrorCode::InvalidArgument, "has no slice"));
  must(synchronize());
}

TEST_F(StreamTest, BorrowedMemoryIsKeptUntilItIsRead) {
  auto values = std::make_shared<Floats>(Floats{1, 2, 3});
  std::weak_ptr<Floats> owner = values;
  float *last = &values->back();
  Tensor y =
      Tensor::borrow(device, DType::F32, {3}, {last, {-1}, std::move(values)});
  y = y + 1;
  EXPECT_FALSE(owner.expired());
  EXPECT_EQ(read(y), (Floats{4, 3, 2}));
  EXPECT_TRUE(owner.expired());
}

TEST_F(StreamTest, ThreadsPassPendingTensorsAround) {
  std::vector<Tensor> shared(kThreads, make({0, 1}));
  std::barrier barrier(kThreads);
  inThreads([&](int own) {
    for (int step = 0; step < 200; ++step) {
      Tensor next = shared[(own + 1) % kThreads] + 1;
      barrier.arrive_and_wait();
      shared[own] = next;
      barrier.arrive_and_wait();
    }
  });
  for (const Tensor &x : shared)
    EXPECT_EQ(read(x), (Floats{200, 201}));
}

// Whoever drops the last handle lets the next flush overwrite the memory, while
// other threads read, flush and drop in no order.
TEST_F(StreamTest, ThreadsRaceToUpdateAndDropOneTensor) {
  must(synchronize());
  int64_t before = device.getCounters().bytesInUse;
  std::mutex mutex;
  Tensor latest = make({0, 1});
  inThreads([&](int own) {
    for (int step = 0; step < 500; ++step) {
      std::unique_lock lock(mutex);
      Tensor x = latest;
      lock.unlock();
      Floats values = read(x);
      EXPECT_EQ(values[1] - values[0], 1);
      x = x + 1;
      lock.lock();
      std::swap(latest, x);
      lock.unlock();
      if (step % 100 == own)
        must(releaseCaches());
    }
  });
  EXPECT_GE(read(latest)[0], 1);
  latest = {};
  must(synchronize());
  EXPECT_EQ(device.getCounters().bytesInUse, before);
}

} // namespace
} // namespace mlir_fuse::testing
