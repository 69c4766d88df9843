// What the HIP and CUDA drivers have in common.

#ifndef MLIR_FUSE_LIB_RUNTIME_GPUDRIVER_H
#define MLIR_FUSE_LIB_RUNTIME_GPUDRIVER_H

#include "Runtime/Driver.h"
#include "Runtime/GpuApi.h"

#include <dlfcn.h>

namespace mlir_fuse {

/// A function of a vendor's library, with its name for messages.
template <typename Type>
struct GpuFunction {
  Type *pointer = nullptr;
  const char *name = nullptr;

  Status bind(void *library, const char *symbol) {
    name = symbol;
    pointer = reinterpret_cast<Type *>(dlsym(library, symbol));
    if (pointer)
      return {};
    return Error{ErrorCode::DeviceFailed,
                 std::string("the driver's library has no ") + symbol};
  }
};

#define FUSE_DECLARE_FUNCTION(symbol, type) GpuFunction<type> symbol;
#define FUSE_BIND_FUNCTION(symbol, type)                                       \
  FUSE_TRY(symbol.bind(library, #symbol));

class GpuDriver : public Driver {
public:
  Expected<void *> allocate(size_t bytes) final;
  void free(void *data) final { release(api.free, data); }
  Expected<void *> allocatePinned(size_t bytes) final;
  void freePinned(void *data) final { release(api.freePinned, data); }
  Status copy(void *to, const void *from, size_t bytes, CopyKind kind,
              Handle stream) final;

  Expected<Handle> createStream() final;
  void destroyStream(Handle stream) final {
    release(api.destroyStream, stream);
  }
  Status synchronize(Handle stream) final;
  Status synchronizeDevice() final;

  Expected<Handle> recordEvent(Handle stream) final;
  void destroyEvent(Handle event) final { release(api.destroyEvent, event); }
  Status waitEvent(Handle stream, Handle event) final;
  Expected<double> getSeconds(Handle start, Handle end) final;

  void unloadModule(Handle module) override {
    release(api.unloadModule, module);
  }
  Expected<Handle> getFunction(Handle module, const Kernel &kernel) override;
  Status launch(Handle function, int64_t blocks, const Kernel &kernel,
                std::span<char> arguments, Handle stream) final;

  Status beginCapture(Handle stream) final;
  Expected<Handle> endCapture(Handle stream) final;
  Status launchGraph(Handle graph, Handle stream) final;
  void destroyGraph(Handle graph) final { release(api.destroyGraph, graph); }

protected:
  GpuDriver(DeviceKind kind, int ordinal);

  /// Binds the functions that both vendors have.
  Status bindCommon(void *library);
  /// Fails with NoDevice unless this ordinal is there.
  Status checkOrdinal();
  Expected<int> getAttribute(int attribute, int device);

  /// The last step of `launch`. `extra` holds the arguments, or is null.
  virtual Status start(Handle function, unsigned blocks, const Kernel &kernel,
                       void **extra, Handle stream);

  /// The name and the explanation of a return code.
  virtual std::string explain(int code) = 0;
  /// Whether a return code says that there is no GPU, and not that it failed.
  virtual bool meansNoDevice(int code) const = 0;
  /// The thread's current HIP device or CUDA context.
  virtual Expected<intptr_t> getCurrent() = 0;
  virtual Status setCurrent(intptr_t context) = 0;
  virtual Expected<Handle> instantiate(Handle recording) = 0;

  /// Calls a function that does not depend on the current device.
  template <typename Type, typename... Arguments>
  Status callDirectly(const GpuFunction<Type> &function,
                      Arguments... arguments) {
    if (int code = function.pointer(arguments...))
      return makeError(code, function.name);
    return {};
  }

  /// Calls a function with this device current, and leaves the thread's current
  /// device as it was: the caller's own framework depends on it.
  template <typename Type, typename... Arguments>
  Status call(const GpuFunction<Type> &function, Arguments... arguments) {
    Activation activation(*this);
    FUSE_TRY(activation.status);
    return callDirectly(function, arguments...);
  }

  /// Calls a function that gives a handle through its first parameter.
  template <typename Type, typename... Arguments>
  Expected<Handle> create(const GpuFunction<Type> &function,
                          Arguments... arguments) {
    Handle handle = nullptr;
    FUSE_TRY(call(function, &handle, arguments...));
    return handle;
  }

  /// What `getCurrent` gives when this device is current.
  intptr_t context = 0;

private:
  struct Activation {
    explicit Activation(GpuDriver &driver);
    ~Activation();

    GpuDriver &driver;
    std::optional<intptr_t> previous;
    Status status;
  };

  Error makeError(int code, const char *function);
  void release(const GpuFunction<int(void *)> &function, Handle handle);

  struct {
#define DECLARE(member, hip, cuda, type) GpuFunction<type> member;
    FUSE_GPU_FUNCTIONS(DECLARE)
#undef DECLARE
  } api;
};

/// Loads the library that the environment's `variable` names; without one, a
/// copy of `names` that is loaded already, or else the first that exists.
/// The error is NoDevice only if none does.
Expected<void *> loadGpuLibrary(const char *variable,
                                std::span<const std::string> names);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_GPUDRIVER_H
