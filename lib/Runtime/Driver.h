// What the runtime needs of a device: the CPU, or a GPU through its driver.

#ifndef MLIR_FUSE_LIB_RUNTIME_DRIVER_H
#define MLIR_FUSE_LIB_RUNTIME_DRIVER_H

#include "mlir-fuse/Executable/Executable.h"
#include "mlir-fuse/Runtime/Device.h"

namespace mlir_fuse {

/// A stream, event, module, function or graph of the driver's.
using Handle = void *;

/// Thread-safe. A failure to release something is dropped: nothing can be done
/// about it, and if the device is broken the next call says so.
class Driver {
public:
  virtual ~Driver() = default;

  virtual Expected<void *> allocate(size_t bytes) = 0;
  /// Waits for work that may still use the memory.
  virtual void free(void *data) = 0;
  virtual Expected<void *> allocatePinned(size_t bytes) = 0;
  virtual void freePinned(void *data) = 0;
  virtual Status copy(void *to, const void *from, size_t bytes, CopyKind kind,
                      Handle stream) = 0;

  virtual Expected<Handle> createStream() = 0;
  virtual void destroyStream(Handle stream) = 0;
  virtual Status synchronize(Handle stream) = 0;
  virtual Status synchronizeDevice() = 0;

  virtual Expected<Handle> recordEvent(Handle stream) = 0;
  virtual void destroyEvent(Handle event) = 0;
  virtual Status waitEvent(Handle stream, Handle event) = 0;
  virtual Expected<double> getSeconds(Handle start, Handle end) = 0;

  /// `code` must outlive the module.
  virtual Expected<Handle> loadModule(const std::string &code) = 0;
  virtual void unloadModule(Handle module) = 0;
  virtual Expected<Handle> getFunction(Handle module, const Kernel &kernel) = 0;
  /// The most dynamic workgroup memory that a kernel may have.
  virtual Expected<int> getDynamicWorkgroupLimit() { return 0; }
  /// `blocks` is positive.
  virtual Status launch(Handle function, int64_t blocks, const Kernel &kernel,
                        std::span<char> arguments, Handle stream) = 0;

  virtual Status beginCapture(Handle stream) = 0;
  virtual Expected<Handle> endCapture(Handle stream) = 0;
  virtual Status launchGraph(Handle graph, Handle stream) = 0;
  virtual void destroyGraph(Handle graph) = 0;

  DeviceInfo info;
  /// Whether the chip has a tensor memory accelerator, but its driver is too
  /// old for the kernels that use it.
  bool lacksBulkCopies = false;
};

/// The error is NoDevice if the driver is not installed or has no such GPU, and
/// has another code if the driver is broken.
Expected<std::unique_ptr<Driver>>
openHipDriver(int ordinal, std::span<const std::string> folders);
Expected<std::unique_ptr<Driver>> openCudaDriver(int ordinal);
std::unique_ptr<Driver> openCpuDriver();

/// Whether HIP is worth loading, which is slow even where there is no GPU.
bool mayHaveHipDevice();
/// Whether the kernel knows of a GPU that the user has not hidden from HIP.
bool expectsAmdGpu();

/// The plain function behind a function of the CPU driver.
void *getHostAddress(Handle function);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_DRIVER_H
