// The functions, constants and offsets of HIP and of CUDA's driver API that the
// runtime uses. Neither is needed to build it; tests check every line here
// against the vendors' headers.

#ifndef MLIR_FUSE_LIB_RUNTIME_GPUAPI_H
#define MLIR_FUSE_LIB_RUNTIME_GPUAPI_H

#include <cstddef>

// clang-format off
/// X(member, HIP's symbol, CUDA's symbol, type): where the two agree.
#define FUSE_GPU_FUNCTIONS(X)                                                  \
  X(getDeviceCount, hipGetDeviceCount, cuDeviceGetCount, int(int *))           \
  X(getAttribute, hipDeviceGetAttribute, cuDeviceGetAttribute,                 \
    int(int *, int, int))                                                      \
  X(synchronizeDevice, hipDeviceSynchronize, cuCtxSynchronize, int())          \
  X(allocate, hipMalloc, cuMemAlloc_v2, int(void **, size_t))                  \
  X(free, hipFree, cuMemFree_v2, int(void *))                                  \
  X(allocatePinned, hipHostMalloc, cuMemHostAlloc,                             \
    int(void **, size_t, unsigned))                                            \
  X(freePinned, hipHostFree, cuMemFreeHost, int(void *))                       \
  X(copyToDevice, hipMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2,                    \
    int(void *, const void *, size_t, void *))                                 \
  X(copyToHost, hipMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2,                      \
    int(void *, const void *, size_t, void *))                                 \
  X(copyOnDevice, hipMemcpyDtoDAsync, cuMemcpyDtoDAsync_v2,                    \
    int(void *, const void *, size_t, void *))                                 \
  X(createStream, hipStreamCreateWithFlags, cuStreamCreate,                    \
    int(void **, unsigned))                                                    \
  X(destroyStream, hipStreamDestroy, cuStreamDestroy_v2, int(void *))          \
  X(synchronizeStream, hipStreamSynchronize, cuStreamSynchronize, int(void *)) \
  X(waitEvent, hipStreamWaitEvent, cuStreamWaitEvent,                          \
    int(void *, void *, unsigned))                                             \
  X(createEvent, hipEventCreateWithFlags, cuEventCreate,                       \
    int(void **, unsigned))                                                    \
  X(destroyEvent, hipEventDestroy, cuEventDestroy_v2, int(void *))             \
  X(recordEvent, hipEventRecord, cuEventRecord, int(void *, void *))           \
  X(synchronizeEvent, hipEventSynchronize, cuEventSynchronize, int(void *))    \
  X(getMilliseconds, hipEventElapsedTime, cuEventElapsedTime,                  \
    int(float *, void *, void *))                                              \
  X(unloadModule, hipModuleUnload, cuModuleUnload, int(void *))                \
  X(getFunction, hipModuleGetFunction, cuModuleGetFunction,                    \
    int(void **, void *, const char *))                                        \
  X(launch, hipModuleLaunchKernel, cuLaunchKernel,                             \
    int(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,    \
        unsigned, void *, void **, void **))                                   \
  X(beginCapture, hipStreamBeginCapture, cuStreamBeginCapture_v2,              \
    int(void *, int))                                                          \
  X(endCapture, hipStreamEndCapture, cuStreamEndCapture, int(void *, void **)) \
  X(destroyRecording, hipGraphDestroy, cuGraphDestroy, int(void *))            \
  X(launchGraph, hipGraphLaunch, cuGraphLaunch, int(void *, void *))           \
  X(destroyGraph, hipGraphExecDestroy, cuGraphExecDestroy, int(void *))

/// X(symbol, type).
#define FUSE_HIP_FUNCTIONS(X)                                                  \
  X(hipRuntimeGetVersion, int(int *))                                          \
  X(hipGetDevice, int(int *))                                                  \
  X(hipSetDevice, int(int))                                                    \
  X(hipGetErrorName, const char *(int))                                        \
  X(hipGetErrorString, const char *(int))                                      \
  X(hipGetLastError, int())                                                    \
  X(hipModuleLoadData, int(void **, const void *))                             \
  X(hipGraphInstantiate, int(void **, void *, void **, char *, size_t))

#define FUSE_CUDA_FUNCTIONS(X)                                                 \
  X(cuInit, int(unsigned))                                                     \
  X(cuDriverGetVersion, int(int *))                                            \
  X(cuDeviceGet, int(int *, int))                                              \
  X(cuDeviceGetName, int(char *, int, int))                                    \
  X(cuDevicePrimaryCtxRetain, int(void **, int))                               \
  X(cuDevicePrimaryCtxRelease_v2, int(int))                                    \
  X(cuCtxGetCurrent, int(void **))                                             \
  X(cuCtxSetCurrent, int(void *))                                              \
  X(cuGetErrorName, int(int, const char **))                                   \
  X(cuGetErrorString, int(int, const char **))                                 \
  X(cuModuleLoadDataEx, int(void **, const void *, unsigned, int *, void **))  \
  X(cuFuncSetAttribute, int(void *, int, int))                                 \
  X(cuGraphInstantiateWithFlags, int(void **, void *, unsigned long long))

/// Those that came with CUDA 12.
#define FUSE_CUDA_LIBRARY_FUNCTIONS(X)                                         \
  X(cuLibraryLoadData, int(void **, const void *, int *, void **, unsigned,    \
                           int *, void **, unsigned))                          \
  X(cuLibraryGetModule, int(void **, void *))                                  \
  X(cuLibraryUnload, int(void *))                                              \
  X(cuLaunchKernelEx, int(const cuda::LaunchConfig *, void *, void **, void **))
// clang-format on

namespace mlir_fuse {

namespace gpu {
constexpr int kOutOfMemory = 2, kNoDevice = 100;
constexpr unsigned kStreamNonBlocking = 1;
/// Portable, and mapped into the device's address space.
constexpr unsigned kPinnedFlags = 1 | 2;
/// Lets the pool allocate while a stream captures.
constexpr int kCaptureRelaxed = 2;
/// Keys of a launch's `extra` list.
constexpr size_t kLaunchBuffer = 1, kLaunchBufferSize = 2;
} // namespace gpu

namespace hip {
/// A version is major * kMajorVersion + minor * kMinorVersion + patch.
constexpr int kMajorVersion = 10'000'000, kMinorVersion = 100'000;
constexpr size_t kLaunchEnd = 3;
constexpr int kComputeUnitCount = 63, kWaveSize = 87;

/// ROCm 6 changed hipDeviceProp_t and gave the function that fills it a new
/// symbol. The old symbol keeps the old layout. Both begin with the name.
using GetProperties = int(void *, int);
struct PropertiesLayout {
  const char *symbol;
  size_t chipOffset;
};
constexpr PropertiesLayout kPropertiesLayouts[] = {
    {"hipGetDevicePropertiesR0600", 1160}, {"hipGetDeviceProperties", 396}};
constexpr size_t kMaxPropertiesBytes = 4096;
} // namespace hip

namespace cuda {
/// From the toolkit's stand-in for libcuda, which is only for linking.
constexpr int kStubLibrary = 34;
constexpr size_t kLaunchEnd = 0;
constexpr int kWaveSize = 10, kComputeUnitCount = 16;
constexpr int kCapabilityMajor = 75, kCapabilityMinor = 76;
/// Of a device, and of a function.
constexpr int kDynamicWorkgroupLimit = 97, kDynamicWorkgroupBytes = 8;
constexpr int kJitErrorLog = 5, kJitErrorLogBytes = 6;

/// CUlaunchAttribute, with a value that is an integer.
struct LaunchAttribute {
  int id = 0;
  alignas(8) int value[16] = {};
};
/// The ID that lets a kernel start before the previous one has ended.
constexpr int kDependentLaunch = 6;
/// CUlaunchConfig.
struct LaunchConfig {
  unsigned grid[3], block[3], dynamicWorkgroupBytes;
  void *stream;
  const LaunchAttribute *attributes;
  unsigned attributeCount;
};
} // namespace cuda

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_GPUAPI_H
