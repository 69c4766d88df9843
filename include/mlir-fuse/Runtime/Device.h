// Devices, their streams and their memory. Everything here is thread-safe.

#ifndef MLIR_FUSE_RUNTIME_DEVICE_H
#define MLIR_FUSE_RUNTIME_DEVICE_H

#include "mlir-fuse/Executable/Error.h"

#include <cstdint>
#include <span>
#include <string_view>

namespace mlir_fuse {
namespace detail {
struct Block;
struct DeviceState;
struct EventState;
struct GraphState;
struct StreamState;
} // namespace detail

enum class DeviceKind { Cpu, Hip, Cuda };

struct DeviceInfo {
  DeviceKind kind = DeviceKind::Cpu;
  int ordinal = 0;
  /// "cpu", "hip:0", "cuda:1".
  std::string id;
  /// The product's name.
  std::string name;
  /// "cpu", "gfx942", "sm_90".
  std::string target;
  int waveSize = 1;
  /// Compute units, multiprocessors or threads.
  int computeUnits = 1;
};

/// Totals since the device was opened, but for the bytes.
struct Counters {
  int64_t traces = 0;
  int64_t launches = 0;
  /// Kernels that were compiled, and that came from the cache instead.
  int64_t compilations = 0;
  int64_t cacheHits = 0;
  /// Calls of the compiler, each of which makes one executable.
  int64_t executablesCompiled = 0;
  /// Buffers handed out, and those of them that the pool had to get anew.
  int64_t allocations = 0;
  int64_t driverAllocations = 0;
  /// Arguments copied because a kernel needed them dense and aligned.
  int64_t argumentCopies = 0;
  int64_t bytesInUse = 0;
  int64_t bytesCached = 0;
  /// Executables that autotuning timed. Their launches are not counted.
  int64_t schedulesTimed = 0;
  /// Ops that ran on the host for want of a kernel. Each is also a launch.
  int64_t hostOps = 0;
  /// Calls of registered functions.
  int64_t externalCalls = 0;
  /// Elements that a program waited for, to choose a branch or a size.
  int64_t readbacks = 0;
};

/// A shared handle. Opening a device that is open gives the same one.
class Device {
public:
  /// "cpu", "hip", "cuda", either of those with ":N", or "auto": $FUSE_DEVICE
  /// if set, else the first of HIP, CUDA and the CPU that is there. A broken
  /// GPU driver is an error, and no reason to take the CPU.
  static Expected<Device> open(std::string_view name = "auto");
  /// The same, with folders in which to look for HIP's library first.
  static Expected<Device> open(std::string_view name,
                               std::span<const std::string> hipFolders);

  const DeviceInfo &getInfo() const;
  /// Why "auto" took this CPU though the machine has a GPU; or "".
  std::string getWarning() const;
  Counters getCounters() const;

  /// Caps the bytes in use plus those cached.
  void setMemoryLimit(size_t bytes) const;
  /// Gives back cached memory, and unloads kernels that no program uses.
  Status trim() const;

  /// Host memory that copies reach without staging, and that kernels can use.
  Expected<std::shared_ptr<void>> allocatePinned(size_t bytes) const;

  bool operator==(const Device &) const = default;

  std::shared_ptr<detail::DeviceState> state;
};

class Stream;

/// Shared ownership of device memory from the pool. It may be dropped while
/// work that uses it is still queued on the stream that allocated it.
class Buffer {
public:
  Buffer() = default;
  /// Takes over one reference.
  explicit Buffer(detail::Block *block) : block(block) {}
  Buffer(const Buffer &other);
  Buffer(Buffer &&other) noexcept : block(other.detach()) {}
  Buffer &operator=(Buffer other) noexcept {
    std::swap(block, other.block);
    return *this;
  }
  ~Buffer() {
    if (block)
      release();
  }

  explicit operator bool() const { return block != nullptr; }
  void *getData() const;
  bool isUnique() const;
  /// Declares that another stream uses it too, so that its reuse waits.
  void recordUse(const Stream &stream) const;
  /// Gives up the reference without dropping it.
  detail::Block *detach() { return std::exchange(block, nullptr); }

private:
  void release();
  detail::Block *block = nullptr;
};

/// A point in a stream's queue.
class Event {
public:
  /// Waits for both events.
  Expected<double> getSecondsSince(const Event &start) const;

  std::shared_ptr<detail::EventState> state;
};

/// Captured work. It keeps the memory and kernels that it uses.
class Graph {
public:
  std::shared_ptr<detail::GraphState> state;
};

enum class CopyKind { ToDevice, ToHost, OnDevice };

/// A shared handle to a queue of work. On the CPU, work runs in the call.
class Stream {
public:
  static Expected<Stream> create(const Device &device);
  /// The caller's hipStream_t or CUstream, which must outlive the result and
  /// its buffers. Null is the default stream.
  static Expected<Stream> wrap(const Device &device, void *native = nullptr);

  /// Like `wrap`, but the faults of both streams are reported by either. A
  /// stream that is first met while the caller captures it needs this, since
  /// no room for a fault can be made then.
  Expected<Stream> wrapSibling(void *native) const;

  const Device &getDevice() const;
  void *getNative() const;

  Expected<Buffer> allocate(size_t bytes) const;
  /// Returns once the host memory involved may be used again. The two ranges
  /// must not overlap. A copy to the host reports a fault as `synchronize`
  /// does.
  Status copy(void *to, const void *from, size_t bytes, CopyKind kind) const;
  /// Only queues the copy. Host memory should be pinned.
  Status copyAsync(void *to, const void *from, size_t bytes,
                   CopyKind kind) const;
  /// Waits for all queued work, and reports a kernel's fault once.
  Status synchronize() const;
  /// Reports, once, a fault of the work that has run so far. It does not wait.
  Status takeFault() const;

  Expected<Event> record() const;
  /// Makes later work on this stream wait for `event`.
  Status wait(const Event &event) const;

  /// Work between these two is recorded and not run. GPUs only.
  Status beginCapture() const;
  Expected<Graph> endCapture() const;
  Status replay(const Graph &graph) const;

  bool operator==(const Stream &) const = default;

  std::shared_ptr<detail::StreamState> state;
};

} // namespace mlir_fuse

#endif // MLIR_FUSE_RUNTIME_DEVICE_H
