// The C interface of libMLIRFuseRuntime.so: compile or load a program, and run
// it on the caller's buffers and stream (docs/runtime.md).
//
// A function that can fail returns null, or an error that the caller releases.
// A `stream` is a hipStream_t or a CUstream of the device's primary context;
// null is the default stream, and the only one on the CPU. A stream must
// outlive the device handle, or be given to fuseStreamForget first.

#ifndef MLIR_FUSE_C_RUNTIME_H
#define MLIR_FUSE_C_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct FuseError FuseError;
typedef struct FuseDevice FuseDevice;
typedef struct FuseBuffer FuseBuffer;
typedef struct FuseProgram FuseProgram;

typedef enum FuseErrorCode {
  FuseInvalidArgument = 1,
  FuseInvalidFile,
  FuseIo,
  FuseOutOfMemory,
  FuseNoDevice,
  FuseCompileFailed,
  FuseDeviceFailed,
  FuseKernelFault
} FuseErrorCode;

typedef enum FuseDType {
  FuseI1,
  FuseI8,
  FuseI16,
  FuseI32,
  FuseI64,
  FuseU8,
  FuseU16,
  FuseU32,
  FuseU64,
  FuseF16,
  FuseBF16,
  FuseF32,
  FuseF64,
  FuseF8E4M3FN,
  FuseF8E5M2,
  FuseF8E4M3FNUZ,
  FuseF8E5M2FNUZ,
  /// Two to a byte, the first in its low half; dense and row-major.
  FuseI4,
  FuseU4
} FuseDType;

typedef enum FuseCopyKind {
  FuseCopyToDevice,
  FuseCopyToHost,
  FuseCopyOnDevice
} FuseCopyKind;

enum { FuseMaxRank = 16, FuseScalarRank = -1 };

typedef struct FuseArgument {
  /// A tensor's element [0, ..., 0] on the device, or a scalar on the host.
  void *data;
  /// A FuseDType.
  int32_t dtype;
  /// FuseScalarRank for a scalar.
  int32_t rank;
  const int64_t *shape;
  /// In elements, of any sign. Null means dense and row-major.
  const int64_t *strides;
} FuseArgument;

typedef struct FuseResult {
  void *data;
  /// The caller releases it. Null if an argument or the caller's allocator
  /// owns `data`.
  FuseBuffer *buffer;
  int32_t dtype;
  int32_t rank;
  /// The argument whose memory this is, or -1.
  int64_t argument;
  int64_t shape[FuseMaxRank];
  int64_t strides[FuseMaxRank];
} FuseResult;

/// `allocate` gives 16-byte aligned device memory for result `index`, or null.
typedef struct FuseAllocator {
  void *context;
  void *(*allocate)(void *context, size_t index, const FuseResult *layout,
                    size_t bytes);
} FuseAllocator;

/// One call of a function that a program declares and does not define, as
/// mlir_fuse::ExternalCall. The function queues its work on `stream`.
typedef struct FuseCall {
  void *stream;
  const FuseArgument *arguments;
  size_t argumentCount;
  /// One with an extent of -1 has no memory until fuseCallAllocateResult.
  const FuseArgument *results;
  size_t resultCount;
} FuseCall;

/// Returns null, or a message that the run then fails with.
typedef const char *(*FuseFunction)(void *context, FuseCall *call);

/// These two are the parts of mlir_fuse::Counters.
typedef struct FuseCounters {
  int64_t traces, launches, compilations, cacheHits, executablesCompiled;
  int64_t allocations, driverAllocations, argumentCopies;
  int64_t bytesInUse, bytesCached;
  int64_t schedulesTimed;
} FuseCounters;

typedef struct FuseHostCounters {
  int64_t hostOps, externalCalls, readbacks;
} FuseHostCounters;

FuseErrorCode fuseErrorGetCode(const FuseError *error);
const char *fuseErrorGetMessage(const FuseError *error);
void fuseErrorRelease(FuseError *error);

/// `name` is "auto", "cpu", "hip", "cuda", or such as "hip:1".
FuseError *fuseDeviceOpen(const char *name, FuseDevice **device);
/// Its programs must be released first.
void fuseDeviceRelease(FuseDevice *device);
/// JSON: id, name, target, wave_size, compute_units.
const char *fuseDeviceGetInfo(const FuseDevice *device);
void fuseDeviceGetCounters(const FuseDevice *device, FuseCounters *counters);
void fuseDeviceGetHostCounters(const FuseDevice *device,
                               FuseHostCounters *counters);
void fuseDeviceSetMemoryLimit(FuseDevice *device, size_t bytes);
/// Gives back cached memory.
FuseError *fuseDeviceTrim(FuseDevice *device);

/// Waits for the stream, and reports a kernel's fault once.
FuseError *fuseStreamSynchronize(FuseDevice *device, void *stream);
/// Call this, with its buffers released, before destroying a stream.
void fuseStreamForget(FuseDevice *device, void *stream);

FuseError *fuseBufferAllocate(FuseDevice *device, void *stream, size_t bytes,
                              FuseBuffer **buffer);
void *fuseBufferGetData(FuseBuffer *buffer);
/// Takes null. Work that is queued on the buffer's stream may still use it.
void fuseBufferRelease(FuseBuffer *buffer);
/// Returns once the host memory involved may be used again.
FuseError *fuseCopy(FuseDevice *device, void *stream, void *to,
                    const void *from, size_t bytes, FuseCopyKind kind);

/// `bytes` are a .fuse file or an MLIR source. `options` is null, or JSON as in
/// docs/formats.md: {"fusion": false, "arguments": [{"donated": true}]}.
FuseError *fuseProgramCreate(FuseDevice *device, const void *bytes, size_t size,
                             const char *options, FuseProgram **program);
void fuseProgramRelease(FuseProgram *program);
/// JSON: {"name": "main", "arguments": [{"dtype": "f32", "shape": [8, -1],
/// "scalar": false, ...}], "results": [{"dtype": "f32", "shape": [8]}]}.
const char *fuseProgramGetSignature(const FuseProgram *program);

/// Has calls of the external function `name` run `function`.
FuseError *fuseProgramRegisterFunction(FuseProgram *program, const char *name,
                                       FuseFunction function, void *context);
/// Gives result `index` of a running call this shape, and memory for it.
FuseError *fuseCallAllocateResult(FuseCall *call, size_t index,
                                  const int64_t *shape);

/// Checks the arguments, compiles if it must, and queues the work. With a null
/// `allocator`, results come from the device's pool.
FuseError *fuseProgramRun(FuseProgram *program, void *stream,
                          const FuseArgument *arguments, size_t argumentCount,
                          FuseResult *results, size_t resultCount,
                          const FuseAllocator *allocator);

/// What a run would launch, as JSON that the caller gives to free():
/// {"launches": [{"kernel", "description", "blocks", "threads"}],
///  "explanation": "...", "cache_warning": "..."}.
FuseError *fuseProgramExplain(FuseProgram *program,
                              const FuseArgument *arguments,
                              size_t argumentCount, char **json);

#ifdef __cplusplus
}
#endif

#endif // MLIR_FUSE_C_RUNTIME_H
