// Native work beside the interpreter: its lock, Ctrl-C, and its exit.

#ifndef MLIR_FUSE_PYTHON_NATIVE_INTERPRETER_H
#define MLIR_FUSE_PYTHON_NATIVE_INTERPRETER_H

#include "Binding.h"
#include "Runtime/CompilerClient.h"

#include <nanobind/ndarray.h>

namespace mlir_fuse::python {

// Once Python exits, it ends a daemon thread that asks for the GIL by unwinding
// its stack, which aborts the process if that crosses a destructor. These two
// put such a thread to sleep instead, as Python itself does from 3.14 on.

class ReleasedGil {
public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil &) = delete;
  ~ReleasedGil();

private:
  PyThreadState *state;
};

class AcquiredGil {
public:
  AcquiredGil();
  AcquiredGil(const AcquiredGil &) = delete;
  ~AcquiredGil() { PyGILState_Release(state); }

private:
  PyGILState_STATE state = PyGILState_LOCKED;
};

/// Other threads run while this one compiles or waits. They may rebind the
/// Python tensors, so `work` must have handles of its own. If Ctrl-C interrupts
/// it and Python's handler raises nothing, it is called again.
template <typename Work>
auto withoutGil(Work work) {
  while (true) {
    auto outcome = [&] {
      ReleasedGil released;
      return work();
    }();
    if (!outcome.failed() || !isInterrupt(outcome.getError()))
      return outcome;
    if (PyErr_CheckSignals() != 0)
      throw nb::python_error();
  }
}

/// An owner of `array` that any thread may drop at any time. Without the GIL,
/// it leaves that to the next thread that comes back from native work.
std::shared_ptr<void> holdArray(const nb::ndarray<nb::ro> &array);

/// Makes Ctrl-C end a wait for the compiler, and the exit safe.
void joinInterpreter();

} // namespace mlir_fuse::python

#endif // MLIR_FUSE_PYTHON_NATIVE_INTERPRETER_H
