// Turns the outcome of a call into HIP's return code and error text.

#include "Hip/Driver.h"

namespace hip_sim {

static thread_local hipError_t lastError = hipSuccess;

/// The latest failure of this thread. It has no destructor, because a program
/// may still call HIP after its thread-local objects are gone.
static thread_local struct {
  hipError_t code;
  char text[1024];
} latest;

static hipError_t fail(hipError_t code, const char *text) {
  std::snprintf(latest.text, sizeof latest.text, "%s", text);
  return lastError = latest.code = code;
}

hipError_t call(const char *name, llvm::function_ref<void(Driver &)> body,
                WhenFailed whenFailed) {
  Driver &driver = Driver::get();
  std::lock_guard lock(driver.mutex);
  bool isFailed = ++driver.calls == driver.failingCall;
  try {
    if (!isFailed || whenFailed == WhenFailed::Done)
      body(driver);
    if (isFailed)
      throw Failure(hipErrorUnknown, Violation("{0} was made to fail", name));
    return hipSuccess;
  } catch (const Failure &failure) {
    return fail(failure.code, failure.what());
  } catch (const Violation &violation) {
    return fail(hipErrorInvalidValue, violation.what());
  } catch (const std::bad_alloc &) {
    return fail(hipErrorOutOfMemory, "out of memory");
  }
}

} // namespace hip_sim

using namespace hip_sim;

hipError_t hipGetLastError() { return std::exchange(lastError, hipSuccess); }

const char *hipGetErrorName(hipError_t code) {
  switch (code) {
#define NAME(CODE)                                                             \
  case CODE:                                                                   \
    return #CODE
    NAME(hipSuccess);
    NAME(hipErrorInvalidValue);
    NAME(hipErrorOutOfMemory);
    NAME(hipErrorInvalidConfiguration);
    NAME(hipErrorNoDevice);
    NAME(hipErrorInvalidDevice);
    NAME(hipErrorInvalidImage);
    NAME(hipErrorInvalidHandle);
    NAME(hipErrorIllegalState);
    NAME(hipErrorNotFound);
    NAME(hipErrorNotReady);
    NAME(hipErrorLaunchFailure);
    NAME(hipErrorNotSupported);
    NAME(hipErrorStreamCaptureUnsupported);
    NAME(hipErrorStreamCaptureInvalidated);
#undef NAME
  default:
    return "hipErrorUnknown";
  }
}

/// Unlike HIP's, says what exactly went wrong in the latest call that failed.
const char *hipGetErrorString(hipError_t code) {
  return code != hipSuccess && code == latest.code ? latest.text
                                                   : hipGetErrorName(code);
}
