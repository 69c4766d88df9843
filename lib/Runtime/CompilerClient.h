// Calls the compiler's library, which is loaded when it is first needed.

#ifndef MLIR_FUSE_LIB_RUNTIME_COMPILERCLIENT_H
#define MLIR_FUSE_LIB_RUNTIME_COMPILERCLIENT_H

#include "Runtime/Cache.h"
#include "mlir-fuse/Executable/CompileOptions.h"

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
                                       Cache *cache);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_COMPILERCLIENT_H
