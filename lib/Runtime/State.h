// What the handles of Device.h point to.

#ifndef MLIR_FUSE_LIB_RUNTIME_STATE_H
#define MLIR_FUSE_LIB_RUNTIME_STATE_H

#include "Runtime/KernelTable.h"
#include "Runtime/Pool.h"

namespace mlir_fuse::detail {

class Counter {
public:
  void add(int64_t amount) {
    value.fetch_add(amount, std::memory_order_relaxed);
  }
  int64_t get() const { return value.load(std::memory_order_relaxed); }

private:
  std::atomic<int64_t> value{0};
};

using FaultMessages = std::map<uint32_t, std::string>;

/// A kernel knows nothing of the source, so that programs can share it. Which
/// of a stream's words it is given tells where it was launched from. The first
/// word is for launches with no place, and for those that find none left.
constexpr uint32_t kFaultWords = 1024;

struct DeviceState {
  explicit DeviceState(std::unique_ptr<Driver> opened)
      : driver(std::move(opened)), pool(*driver), kernels(*driver) {}

  bool isCpu() const { return driver->info.kind == DeviceKind::Cpu; }

  void addFaultMessages(const FaultMessages &messages);
  /// The number of the word for launches that have these messages.
  uint32_t assignFaultWord(const FaultMessages &messages);
  Error makeFaultError(uint32_t code, uint32_t word = 0);

  const std::unique_ptr<Driver> driver;
  Pool pool;
  KernelTable kernels;
  Counter traces, launches, compilations, cacheHits, executablesCompiled,
      argumentCopies, schedulesTimed, hostOps, externalCalls, readbacks;
  /// `auto` chose this CPU for want of a library for the machine's GPU.
  std::atomic<bool> passedOverGpu{false};
  std::atomic<uint32_t> faultWordsInUse{1};

private:
  std::mutex faultMutex;
  /// For each word in use.
  std::vector<FaultMessages> faultMessages{1};
};

struct StreamState {
  StreamState(Device device, Handle native, bool owned)
      : device(std::move(device)), driver(*this->device.state->driver),
        native(native), owned(owned) {}
  ~StreamState();

  /// On the CPU no work is ever pending, so all streams share their lists.
  FreeLists &getFreeLists() {
    return device.state->isCpu() ? device.state->pool.getIdleLists()
                                 : freeLists;
  }

  /// Where kernels store a fault's code. It is pinned host memory, so reading
  /// it takes no copy, and is made on first use, since that is slow.
  Expected<uint32_t *> getFaultWords();
  /// Reports one of the codes that finished work stored, and clears them all.
  Status takeFault();

  void count(Counter &counter, int64_t amount) const {
    if (!isTrial)
      counter.add(amount);
  }

  /// Gives `resource` to the graph that is being captured, if there is one.
  template <typename T>
  void keepIfCapturing(const T &resource) {
    if (!capturing.load(std::memory_order_relaxed))
      return;
    std::lock_guard lock(mutex);
    captured.push_back(std::make_shared<T>(resource));
  }

  const Device device;
  Driver &driver;
  const Handle native;
  const bool owned;
  /// Its work is autotuning's, and is not counted.
  bool isTrial = false;
  /// If set, the stream whose fault words this one uses.
  std::shared_ptr<StreamState> sibling;

  std::mutex mutex;
  std::atomic<bool> capturing{false};
  std::vector<std::shared_ptr<void>> captured;

private:
  FreeLists freeLists;
  std::atomic<uint32_t *> faultWords{nullptr};
};

} // namespace mlir_fuse::detail

#endif // MLIR_FUSE_LIB_RUNTIME_STATE_H
