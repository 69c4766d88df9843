// Calls the compiler's library, which is loaded when it is first needed.

#ifndef MLIR_FUSE_LIB_RUNTIME_COMPILERCLIENT_H
#define MLIR_FUSE_LIB_RUNTIME_COMPILERCLIENT_H

#include "Runtime/Cache.h"
#include "mlir-fuse/Executable/CompileOptions.h"

#include <functional>

namespace mlir_fuse {

struct CompilerOutput {
  std::string bytes, explanation;
  int64_t kernelsCompiled = 0, cacheHits = 0;
};

/// Changes whenever the compiler is rebuilt or the host CPU is another, and is
/// found without loading the compiler. Every cache key includes it.
const std::string &getCompilerIdentity();

/// The bytes are a signature's JSON.
Expected<CompilerOutput> describeSource(std::string_view source,
                                        const CompileOptions &options);

/// The bytes are a .fuse file. `cache` may be null.
Expected<CompilerOutput> compileSource(std::string_view source,
                                       const CompileOptions &options,
                                       const std::shared_ptr<Cache> &cache);

/// Runs `job` on any thread and waits for it, or gives up and returns false.
/// The job owns all that it uses, so it may go on after that.
using CompilerRunner = bool (*)(std::function<void()> job);
/// Lets a host that has Ctrl-C of its own, as Python has, decide how long the
/// two calls above wait.
void setCompilerRunner(CompilerRunner runner);
/// Whether the runner gave up. The same call may then be made again.
bool isInterrupt(const Error &error);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_COMPILERCLIENT_H
