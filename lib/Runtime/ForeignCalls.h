// Calls of code that is no kernel of the device: the embedder's functions, and
// ops that were compiled for the host.

#ifndef MLIR_FUSE_LIB_RUNTIME_FOREIGNCALLS_H
#define MLIR_FUSE_LIB_RUNTIME_FOREIGNCALLS_H

#include "Runtime/Driver.h"
#include "mlir-fuse/Runtime/Program.h"

#include <mutex>

namespace mlir_fuse {

/// What a caller gives to the function that it calls.
struct CallSite {
  const Stream &stream;
  /// Tensors are dense.
  std::span<const Argument> arguments;
  /// Each has its type and its rank. One that has `data` already is a scalar on
  /// the host.
  std::span<Result> results;
  /// Gives device memory to a result whose shape and strides are set.
  std::function<Status(size_t index, size_t bytes)> allocate;
};

/// The functions that are registered with one program. It is thread-safe.
class ExternalFunctions {
public:
  void add(const std::string &name, ExternalFunction function);
  Expected<std::shared_ptr<ExternalFunction>>
  find(const std::string &name) const;

  Status call(const Signature &signature, const CallSite &site) const;

private:
  mutable std::mutex mutex;
  std::map<std::string, std::shared_ptr<ExternalFunction>> functions;
};

/// Runs `function`, which has the interface of `Entry::wholeProgram`. A GPU's
/// tensors are copied to the memory of `host`, and back.
Status callOnHost(Handle function, const Stream &host, const CallSite &site);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_FOREIGNCALLS_H
