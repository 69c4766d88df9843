// Worker threads that spin briefly after a launch, and then sleep.

#include "Runtime/ThreadPool.h"
#include "Runtime/HostCpu.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <system_error>
#include <thread>

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace mlir_fuse {

/// Long enough to bridge the host's work between the launches of a loop.
constexpr std::chrono::microseconds kSpinTime{100};
/// A thread takes this share of what is left for each thread, so that ranges
/// start long, for the prefetcher, and end short, for balance.
constexpr int64_t kRangesPerThread = 2;

/// Spins until `done()` or for kSpinTime, and says which.
template <typename Predicate>
static bool spinUntil(Predicate done) {
  auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline)
      return false;
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
  return true;
}

namespace {
/// A number that threads can sleep on. Unlike a condition variable, it costs a
/// waker one load when nobody sleeps.
class Signal {
public:
  template <typename Predicate>
  uint32_t waitUntil(Predicate holds) {
    uint32_t seen = value;
    if (holds(seen) || spinUntil([&] { return holds(seen = value); }))
      return seen;
    ++sleepers;
    while (!holds(seen = value))
      syscall(SYS_futex, &value, FUTEX_WAIT_PRIVATE, seen, nullptr);
    --sleepers;
    return seen;
  }

  void add(int32_t amount) {
    value += amount;
    if (sleepers)
      syscall(SYS_futex, &value, FUTEX_WAKE_PRIVATE, INT32_MAX);
  }

private:
  std::atomic<uint32_t> value{0}, sleepers{0};
};

/// The caller never waits for a worker to wake: only for those that joined
/// while the job was open.
class ThreadPool {
public:
  void run(HostKernel newKernel, const void *newArguments, int64_t begin,
           int64_t newEnd) {
    if (busy.exchange(true, std::memory_order_acquire))
      return newKernel(newArguments, begin, newEnd);
    if (threads == 0)
      startWorkers();
    kernel = newKernel;
    arguments = newArguments;
    next = begin;
    end = newEnd;
    open = true;
    jobs.add(1);
    takeRanges();
    open = false;
    joined.waitUntil([](uint32_t count) { return count == 0; });
    busy.store(false, std::memory_order_release);
  }

private:
  void startWorkers() {
    int wanted = getHostThreadCount();
    cpu_set_t cores = getHostCores();
    try {
      for (threads = 1; threads < wanted; ++threads)
        std::thread([this, cores] { work(cores); }).detach();
    } catch (const std::system_error &) {
      // A limit on threads: those that did start are enough.
    }
  }

  /// A new thread inherits the affinity and the float mode of its creator.
  [[noreturn]] void work(const cpu_set_t &cores) {
    sched_setaffinity(0, sizeof(cores), &cores);
    DefaultFloatMode mode;
    for (uint32_t seen = 0;;) {
      seen = jobs.waitUntil([&](uint32_t job) { return job != seen; });
      joined.add(1);
      if (open)
        takeRanges();
      joined.add(-1);
    }
  }

  void takeRanges() {
    for (int64_t begin = next; begin < end;) {
      int64_t stop =
          begin +
          std::max<int64_t>(1, (end - begin) / (threads * kRangesPerThread));
      if (next.compare_exchange_weak(begin, stop)) {
        kernel(arguments, begin, stop);
        begin = next;
      }
    }
  }

  std::atomic<bool> busy{false}, open{false};
  int64_t threads = 0;
  HostKernel kernel = nullptr;
  const void *arguments = nullptr;
  int64_t end = 0;
  alignas(64) Signal jobs;
  alignas(64) Signal joined;
  alignas(64) std::atomic<int64_t> next{0};
};
} // namespace

void runInParallel(HostKernel kernel, const void *arguments, int64_t begin,
                   int64_t end) {
  // It has no destructor, so its workers may outlive main. A forked child has
  // none of them, and starts afresh.
  static constinit ThreadPool pool;
  [[maybe_unused]] static int registered =
      pthread_atfork(nullptr, nullptr, [] { new (&pool) ThreadPool; });
  pool.run(kernel, arguments, begin, end);
}

} // namespace mlir_fuse
