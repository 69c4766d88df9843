// Native work beside the interpreter: its lock, Ctrl-C, and its exit.

#include "Interpreter.h"

#include <atomic>
#include <csignal>
#include <future>
#include <thread>

#include <sys/syscall.h>
#include <unistd.h>

namespace mlir_fuse::python {

/// Threads that run native code, and that Python does not wait for at its exit.
static std::atomic<int> busyThreads;

//===- Arrays that wait for the GIL ---------------------------------------===//

namespace {
struct HeldArray {
  nb::ndarray<nb::ro> array;
  HeldArray *next = nullptr;
};
} // namespace

static std::atomic<HeldArray *> droppedArrays;

std::shared_ptr<void> holdArray(const nb::ndarray<nb::ro> &array) {
  auto drop = [](HeldArray *held) {
    if (Py_IsInitialized() && PyGILState_Check()) {
      delete held;
      return;
    }
    while (!droppedArrays.compare_exchange_weak(held->next, held)) {
    }
  };
  return {new HeldArray{array}, drop};
}

static void freeDroppedArrays() {
  for (HeldArray *held = droppedArrays.exchange(nullptr); held;)
    delete std::exchange(held, held->next);
}

//===- The GIL ------------------------------------------------------------===//

template <typename Take>
static void takeGilOrSleep(Take take) {
  try {
    take();
  } catch (...) {
    while (true)
      pause();
  }
}

ReleasedGil::ReleasedGil() {
  ++busyThreads;
  state = PyEval_SaveThread();
}

ReleasedGil::~ReleasedGil() {
  --busyThreads;
  takeGilOrSleep([&] {
    PyEval_RestoreThread(state);
    freeDroppedArrays();
  });
}

AcquiredGil::AcquiredGil() {
  takeGilOrSleep([&] { state = PyGILState_Ensure(); });
}

//===- Ctrl-C -------------------------------------------------------------===//

static std::atomic<bool> isInterrupted;
static struct sigaction pythonAction;

/// LLVM cannot be stopped, so it runs in a thread that is left to end by
/// itself. The caller holds locks under which no Python code may run. So this
/// only notes the signal, and Python's handler runs once the call has returned.
static bool runUntilInterrupt(std::function<void()> job) {
  constexpr std::chrono::milliseconds kPollPeriod(20);
  // Python handles signals in the main thread only. glibc 2.28 has no gettid.
  if (syscall(SYS_gettid) != getpid() ||
      sigaction(SIGINT, nullptr, &pythonAction) != 0 ||
      pythonAction.sa_flags & SA_SIGINFO ||
      pythonAction.sa_handler == SIG_DFL ||
      pythonAction.sa_handler == SIG_IGN) {
    job();
    return true;
  }
  ++busyThreads;
  std::packaged_task<void()> task([job = std::move(job)] {
    job();
    --busyThreads;
  });
  std::future<void> done = task.get_future();
  std::thread(std::move(task)).detach();

  isInterrupted = false;
  struct sigaction action = pythonAction;
  action.sa_handler = [](int signal) {
    pythonAction.sa_handler(signal);
    isInterrupted = true;
  };
  sigaction(SIGINT, &action, nullptr);
  while (!isInterrupted &&
         done.wait_for(kPollPeriod) != std::future_status::ready) {
  }
  sigaction(SIGINT, &pythonAction, nullptr);
  return !isInterrupted;
}

//===- The exit -----------------------------------------------------------===//

/// The destructors of LLVM's and the drivers' globals must not run under a busy
/// thread. The exit handler that is registered last runs first, and skips them.
static void protectBusyThreads() {
  auto leave = [](int status, void *) {
    std::fflush(nullptr);
    _exit(status);
  };
  if (busyThreads > 0)
    on_exit(leave, nullptr);
}

void joinInterpreter() {
  setCompilerRunner(runUntilInterrupt);
  Py_AtExit(protectBusyThreads);
  pthread_atfork(nullptr, nullptr, [] { busyThreads = 0; });
}

} // namespace mlir_fuse::python
