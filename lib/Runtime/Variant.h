// One entry of one executable, on one device.

#ifndef MLIR_FUSE_LIB_RUNTIME_VARIANT_H
#define MLIR_FUSE_LIB_RUNTIME_VARIANT_H

#include "Runtime/ForeignCalls.h"
#include "Runtime/Routine.h"
#include "Runtime/State.h"

namespace mlir_fuse {

/// The constants of a program's variants on the device, each there once.
class ConstantTable {
public:
  explicit ConstantTable(Device device) : device(std::move(device)) {}
  ~ConstantTable();

  /// Any stream may use it at once.
  Expected<void *> upload(std::string_view bytes);

private:
  Device device;
  std::optional<Stream> stream;
  std::map<std::string, detail::Block *> blocks;
};

class Variant : public Routine {
public:
  using Routine::Routine;

  struct Constant {
    void *data;
    size_t bytes;
  };

  /// Takes the entry called `name` from the target that suits the device. If
  /// `name` is empty: `main`, or else the only entry.
  static Expected<std::unique_ptr<Variant>>
  select(const Device &device, Executable executable, const std::string &name);

  /// Must come before the first call. A second time does nothing.
  Status prepare(ConstantTable &table, const ExternalFunctions &registered);

  /// What a call with these values may launch.
  std::vector<LaunchInfo> listLaunches(std::span<const int64_t> values) const;

  /// Loads a kernel when it is first launched: an executable may have many that
  /// a process never needs, and a driver takes long over each.
  Expected<Handle> getFunction(uint32_t kernel, const Stream &stream) const {
    if (Handle function =
            slots[kernel].function.load(std::memory_order_acquire))
      return function;
    return load(kernel, *stream.getDevice().state);
  }

  std::vector<Kernel> kernels;
  std::vector<Constant> constants;
  std::vector<Routine> functions;
  /// The external functions that the entry may call, and where to find them.
  std::vector<std::string> externalNames;
  const ExternalFunctions *externals = nullptr;
  /// The CPU's stream, if there is code for the host.
  Stream host;

private:
  struct Slot {
    std::atomic<Handle> function{nullptr};
    std::shared_ptr<LoadedKernel> owner;
  };

  Expected<Handle> load(uint32_t kernel, detail::DeviceState &where) const;
  Status fillSlot(uint32_t kernel, detail::DeviceState &where) const;
  /// Loads the kernels that every call launches, on several threads.
  void loadTogether(detail::DeviceState &where) const;
  /// The entry, and then all that it may call.
  std::vector<const Routine *> getReachable() const;

  detail::DeviceState *device = nullptr;
  std::vector<std::string> constantData;
  std::unique_ptr<Slot[]> slots;
  mutable bool hasLoaded = false;
  mutable std::mutex mutex;
};

/// Runs the steps of a variant whose assertions hold for `values`.
Status invoke(const Variant &variant, std::span<int64_t> values,
              const Stream &stream, std::span<const Argument> arguments,
              std::span<Result> results, const ResultAllocator &allocator,
              const TemporaryAllocator &temporaries);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_VARIANT_H
