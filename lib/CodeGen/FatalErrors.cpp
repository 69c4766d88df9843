// Turns an error on which LLVM would end the process into a value.

#include "CodeGen/FatalErrors.h"

#include "llvm/Support/PrettyStackTrace.h"

#include <csetjmp>
#include <mutex>

namespace mlir_fuse::codegen {

// LLVM has no exceptions, and its own CrashRecoveryContext works only after it
// has taken over the signal handlers of the process.
static thread_local std::jmp_buf *wayOut = nullptr;
static thread_local std::string cause;

static void leave(void *, const char *reason, bool) {
  if (!wayOut) {
    llvm::errs() << "LLVM ERROR: " << reason << '\n';
    return;
  }
  // Further lines list LLVM's own nodes.
  cause = llvm::StringRef(reason).split('\n').first;
  std::longjmp(*wayOut, 1);
}

void installFatalErrorHandler() {
  static std::once_flag installed;
  std::call_once(installed, [] { llvm::install_fatal_error_handler(leave); });
}

llvm::Error runUntilFatalError(llvm::function_ref<void()> work) {
  const void *frames = llvm::SavePrettyStackState();
  std::jmp_buf here;
  if (setjmp(here)) {
    wayOut = nullptr;
    llvm::RestorePrettyStackState(frames);
    return llvm::createStringError("LLVM cannot compile this: " + cause);
  }
  wayOut = &here;
  work();
  wayOut = nullptr;
  return llvm::Error::success();
}

} // namespace mlir_fuse::codegen
