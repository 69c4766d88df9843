// The state behind the HIP functions, and what every call goes through.

#ifndef FUSE_SIM_HIP_DRIVER_H
#define FUSE_SIM_HIP_DRIVER_H

#include "Hip/Stream.h"
#include "Machine/Launch.h"
#include "Machine/Violation.h"

#include "llvm/ADT/STLFunctionalExtras.h"

// HIP's own header, so that the compiler checks every exported signature.
#include <hip/hip_runtime_api.h>

#include <mutex>

namespace hip_sim {

/// What makes a HIP call fail. A plain `Violation` is `hipErrorInvalidValue`.
struct Failure : Violation {
  Failure(hipError_t code, const Violation &violation)
      : Violation(violation), code(code) {}
  Failure(hipError_t code, const char *message)
      : Failure(code, Violation(message)) {}

  hipError_t code;
};

/// The live objects of one kind. No handle is used twice, so a stale one fails.
template <typename Handle, typename T>
class Registry {
public:
  explicit Registry(const char *kind) : kind(kind) {}

  Handle add(std::shared_ptr<T> object) {
    auto handle = reinterpret_cast<Handle>(next += 0x100);
    objects[handle] = std::move(object);
    return handle;
  }
  const std::shared_ptr<T> &get(Handle handle) const {
    auto it = objects.find(handle);
    if (it == objects.end())
      throw Failure(hipErrorInvalidHandle, Violation("no such {0}", kind));
    return it->second;
  }
  void remove(Handle handle) {
    get(handle);
    objects.erase(handle);
  }

  const char *const kind;
  std::map<Handle, std::shared_ptr<T>> objects;

private:
  uintptr_t next = 0;
};

struct Device {
  const Chip &chip;
  std::shared_ptr<Stream> nullStream;
  /// The first violation by queued work that no call has reported yet.
  std::optional<Failure> fault;
};

struct Module {
  int device;
  std::unique_ptr<CodeObject> code;
};

/// Not an object of its own: it goes when its module does.
struct Function {
  std::weak_ptr<Module> module;
  Kernel *kernel;
};

class Driver {
public:
  /// Made from the environment on first use, and never destroyed.
  static Driver &get();

  std::mutex mutex;
  AddressSpace memory;
  std::vector<Device> devices;
  Registry<hipStream_t, Stream> streams{"stream"};
  Registry<hipEvent_t, Event> events{"event"};
  Registry<hipModule_t, Module> modules{"module"};
  Registry<hipFunction_t, Function> functions{"function"};
  Registry<hipGraph_t, Graph> graphs{"graph"};
  Registry<hipGraphExec_t, Graph> executableGraphs{"executable graph"};

  uint64_t calls = 0, failingCall = 0;
  /// JSON lines, until a test takes them.
  std::string launches;

  Device &getDevice(int index);
  /// A null handle is the null stream of the calling thread's device.
  Stream &getStream(hipStream_t handle);

  /// Queues or captures `work`.
  void submit(Stream &stream, Work work);
  void drain(int device);
  /// A wait for a whole device fails, and spoils each capture on it.
  void refuseDuringCapture(int device);
  /// Waits for `stream`, and reports a violation on its device.
  void synchronize(Stream &stream);
  void reportFault(int device);

private:
  Driver();

  std::vector<Stream *> getStreams(int device);
  void waitForImplicitOrder(Stream &stream);

  std::string unknownChip;
};

extern thread_local int currentDevice;

/// Whether a call that a test makes fail is carried out all the same.
enum class WhenFailed { Skipped, Done };

/// Runs the body of the HIP function `name`: under the lock, counted, and with
/// a `Violation` turned into a return code and a text for `hipGetErrorString`.
hipError_t call(const char *name, llvm::function_ref<void(Driver &)> body,
                WhenFailed whenFailed = WhenFailed::Skipped);

void recordLaunch(Driver &driver, const Launch &launch, const Outcome &outcome);

} // namespace hip_sim

#endif // FUSE_SIM_HIP_DRIVER_H
