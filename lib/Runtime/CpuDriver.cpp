// The CPU as a device. All work runs in the call that asks for it.

#include "Executable/Files.h"
#include "Executable/Verify.h"
#include "Runtime/Driver.h"
#include "Runtime/HostCpu.h"
#include "Runtime/System.h"
#include "Runtime/ThreadPool.h"

#include <atomic>
#include <chrono>
#include <cstring>
#include <list>

#include <dlfcn.h>
#include <sys/mman.h>

namespace mlir_fuse {
namespace {

using Clock = std::chrono::steady_clock;

/// A launch that takes less is not worth waking a thread for.
constexpr std::chrono::microseconds kShortLaunch{10};
constexpr size_t kCacheLineBytes = 64;
constexpr size_t kHugePageBytes = 2 << 20;

struct CpuFunction {
  explicit CpuFunction(void *address) : address(address) {}

  void *address;
  /// Whether its last launch was short, as a guess at the next.
  std::atomic<bool> wasShort{false};
};

struct CpuModule {
  ~CpuModule() { dlclose(library); }

  void *library;
  std::list<CpuFunction> functions;
};

/// A long copy, as a kernel: one core cannot fill a machine's memory channels.
struct Copy {
  static void run(const void *arguments, int64_t beginBlock, int64_t endBlock) {
    const auto &[to, from, bytes] = *static_cast<const Copy *>(arguments);
    size_t begin = beginBlock * kBlockBytes;
    size_t end = std::min(bytes, endBlock * kBlockBytes);
    std::memcpy(to + begin, from + begin, end - begin);
  }

  static constexpr size_t kBlockBytes = 1 << 20;
  char *to;
  const char *from;
  size_t bytes;
};

/// A path to an open file that no earlier call returned. The loader takes an
/// equal path for the same library, and descriptors are reused.
std::string makeUniquePath(const FileDescriptor &file) {
  static std::atomic<uint64_t> counter;
  std::string path = "/proc/self/fd/";
  for (uint64_t bits = counter++; bits; bits >>= 1)
    path += bits & 1 ? "./" : "/";
  return path + std::to_string(file.get());
}

class CpuDriver final : public Driver {
public:
  CpuDriver() {
    info.id = info.target = "cpu";
    info.name = getHostCpuName();
    info.computeUnits = getHostThreadCount();
    // Kernels call into these, which the program may have loaded privately.
    for (const char *library : {"libm.so.6", "libgcc_s.so.1"})
      dlopen(library, RTLD_LAZY | RTLD_GLOBAL);
  }

  Expected<void *> allocate(size_t bytes) override {
    void *data = nullptr;
    if (posix_memalign(&data, kCacheLineBytes, bytes))
      return Error{ErrorCode::OutOfMemory, "the system has no more memory"};
    if (bytes >= 2 * kHugePageBytes) {
      auto address = reinterpret_cast<uintptr_t>(data);
      size_t skipped = alignUp(address, kHugePageBytes) - address;
      madvise(static_cast<char *>(data) + skipped, bytes - skipped,
              MADV_HUGEPAGE);
    }
    return data;
  }
  void free(void *data) override { std::free(data); }
  Expected<void *> allocatePinned(size_t bytes) override {
    return allocate(bytes);
  }
  void freePinned(void *data) override { free(data); }
  Status copy(void *to, const void *from, size_t bytes, CopyKind,
              Handle) override {
    Copy job{static_cast<char *>(to), static_cast<const char *>(from), bytes};
    auto blocks = static_cast<int64_t>(bytes / Copy::kBlockBytes);
    if (blocks > 1)
      runInParallel(Copy::run, &job, 0, blocks + 1);
    else
      std::memcpy(to, from, bytes);
    return {};
  }

  Expected<Handle> createStream() override { return Handle{}; }
  void destroyStream(Handle) override {}
  Status synchronize(Handle) override { return {}; }
  Status synchronizeDevice() override { return {}; }

  Expected<Handle> recordEvent(Handle) override {
    return new Clock::time_point(Clock::now());
  }
  void destroyEvent(Handle event) override {
    delete static_cast<Clock::time_point *>(event);
  }
  Status waitEvent(Handle, Handle) override { return {}; }
  Expected<double> getSeconds(Handle start, Handle end) override {
    return std::chrono::duration<double>(
               *static_cast<Clock::time_point *>(end) -
               *static_cast<Clock::time_point *>(start))
        .count();
  }

  Expected<Handle> loadModule(const std::string &code) override {
    FUSE_TRY(checkElf(code));
    FileDescriptor file(memfd_create("mlir-fuse-kernel", MFD_CLOEXEC));
    if (!file || !file.writeAll(code))
      return makeIoError("make a file in memory for", "a kernel");
    void *library = dlopen(makeUniquePath(file).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library)
      return Error{ErrorCode::DeviceFailed,
                   "cannot load a CPU kernel: " + getLoaderError()};
    return new CpuModule{library};
  }
  void unloadModule(Handle module) override {
    delete static_cast<CpuModule *>(module);
  }
  Expected<Handle> getFunction(Handle handle, const Kernel &kernel) override {
    auto *module = static_cast<CpuModule *>(handle);
    void *address = dlsym(module->library, kernel.symbol.c_str());
    if (!address)
      return Error{ErrorCode::InvalidFile,
                   "a code object has no symbol '" + kernel.symbol + "'"};
    return &module->functions.emplace_back(address);
  }

  Status launch(Handle handle, int64_t blocks, const Kernel &,
                std::span<char> arguments, Handle) override {
    auto *function = static_cast<CpuFunction *>(handle);
    auto kernel = reinterpret_cast<HostKernel>(function->address);
    DefaultFloatMode mode;
    if (blocks == 1 || info.computeUnits == 1) {
      kernel(arguments.data(), 0, blocks);
      return {};
    }
    // Only the clock knows what a block costs. A launch that is likely to be
    // short starts here, in growing ranges, and leaves if it proves long.
    Clock::time_point deadline = Clock::now() + kShortLaunch;
    bool isShort = function->wasShort.load(std::memory_order_relaxed);
    int64_t done = 0;
    while (isShort && done < blocks) {
      int64_t end = std::min(blocks, 4 * done + 1);
      kernel(arguments.data(), std::exchange(done, end), end);
      isShort = Clock::now() < deadline;
    }
    if (done < blocks) {
      runInParallel(kernel, arguments.data(), done, blocks);
      isShort = Clock::now() < deadline;
    }
    function->wasShort.store(isShort, std::memory_order_relaxed);
    return {};
  }

  Status beginCapture(Handle) override { return refuseGraphs(); }
  Expected<Handle> endCapture(Handle) override { return refuseGraphs(); }
  Status launchGraph(Handle, Handle) override { return refuseGraphs(); }
  void destroyGraph(Handle) override {}

private:
  static Error refuseGraphs() {
    return {ErrorCode::InvalidArgument, "only a GPU can capture a graph"};
  }
};
} // namespace

std::unique_ptr<Driver> openCpuDriver() {
  return std::make_unique<CpuDriver>();
}

void *getHostAddress(Handle function) {
  return static_cast<CpuFunction *>(function)->address;
}

} // namespace mlir_fuse
