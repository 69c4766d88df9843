// A function that is ready to be called on a device.

#ifndef MLIR_FUSE_RUNTIME_PROGRAM_H
#define MLIR_FUSE_RUNTIME_PROGRAM_H

#include "mlir-fuse/Executable/CompileOptions.h"
#include "mlir-fuse/Executable/Signature.h"
#include "mlir-fuse/Runtime/Device.h"

#include <array>
#include <functional>

namespace mlir_fuse {
namespace detail {
struct ProgramState;
} // namespace detail

/// A view of the caller's memory.
struct Argument {
  DType dtype = DType::F32;
  /// A tensor's element [0, ..., 0] on the device, or a scalar on the host.
  void *data = nullptr;
  std::span<const int64_t> shape;
  /// In elements, of any sign. Empty means dense and row-major.
  std::span<const int64_t> strides;
  bool scalar = false;
};

struct Result {
  std::span<const int64_t> getShape() const { return {shape.data(), rank}; }
  std::span<const int64_t> getStrides() const { return {strides.data(), rank}; }

  DType dtype = DType::F32;
  size_t rank = 0;
  std::array<int64_t, kMaxRank> shape, strides;
  void *data = nullptr;
  /// Owns `data`, unless an argument or the caller's allocator does. Results
  /// that are one value share their memory.
  Buffer buffer;
  /// The argument whose memory this is, or -1.
  int argument = -1;
};

/// Gives 16-byte aligned device memory for result `index`, whose type and
/// layout are set, or null if there is none.
using ResultAllocator =
    std::function<void *(size_t index, const Result &result, size_t bytes)>;

/// Gives 16-byte aligned device memory for a temporary, or null if there is
/// none. It is dropped while work that uses it is still queued on the stream.
using TemporaryAllocator = std::function<std::shared_ptr<void>(size_t bytes)>;

/// One call of a function that a program declares and does not define. Tensors
/// are dense and on the device, and scalars are on the host.
struct ExternalCall {
  /// The arguments are ready for work that is queued here, and the results must
  /// be by the end of that work.
  const Stream &stream;
  /// They must not be written.
  std::span<const Argument> arguments;
  /// One with an extent of kDynamic has no memory until `allocate` is called.
  std::span<const Argument> results;
  std::function<Status(size_t result, std::span<const int64_t> shape)> allocate;
};

using ExternalFunction = std::function<Status(const ExternalCall &)>;

struct LaunchInfo {
  std::string kernelId, description;
  int64_t blocks = 0, threads = 0;
};

/// A shared handle to a list of guarded executables. It is thread-safe.
class Program {
public:
  /// `bytes` are a .fuse file, of whose options only `entry` counts, or a
  /// source. A source is compiled, or taken from the cache, whenever a call
  /// matches no executable so far.
  static Expected<Program> create(const Device &device, std::string bytes,
                                  CompileOptions options = {});

  const Signature &getSignature() const;

  /// Has calls of the external function `name` run `function`, on the thread
  /// that runs the program. It replaces any earlier one.
  void registerFunction(const std::string &name,
                        ExternalFunction function) const;

  /// Checks the arguments, then queues the work on `stream`. `results` has one
  /// element for each result of the signature. The pool stands in for an
  /// allocator that is null.
  Status run(const Stream &stream, std::span<const Argument> arguments,
             std::span<Result> results,
             const ResultAllocator &allocator = nullptr,
             const TemporaryAllocator &temporaries = nullptr) const;

  /// What `run` may launch: the body of a loop once, and each branch that data
  /// chooses. Blocks that the arguments do not decide are given as 0. It
  /// compiles if `run` would.
  Expected<std::vector<LaunchInfo>>
  getLaunches(std::span<const Argument> arguments) const;

  /// What the compiler said under the `explain` option.
  std::string getExplanation() const;
  /// Why the cache on disk was not, or not fully, used; or "".
  std::string getCacheWarning() const;

private:
  std::shared_ptr<detail::ProgramState> state;
};

} // namespace mlir_fuse

#endif // MLIR_FUSE_RUNTIME_PROGRAM_H
