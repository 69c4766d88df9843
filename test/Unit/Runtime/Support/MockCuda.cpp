// A stand-in for libcuda with two GPUs, an sm_90 and an sm_120, which runs the
// test kernel on the host. $MOCK_CUDA_INIT is a code for cuInit to return.
// It holds the runtime to what is CUDA's own: initialization, the current
// context, the launch's `extra` list and the error log. Its numbers are written
// out from cuda.h, and not taken from the runtime's table.

#include "Executables.h"

#include <atomic>
#include <cstring>

constexpr int kInvalidValue = 1, kNotInitialized = 3, kInvalidContext = 201,
              kInvalidPtx = 218, kNotFound = 500, kNotSupported = 801;

/// A context is the count of its owners.
using Context = std::atomic<int>;
static Context contexts[2];
static thread_local Context *current;
static std::atomic<bool> initialized;

static int checkContext() { return current && *current ? 0 : kInvalidContext; }

/// Memory and handles come from malloc, so that a sanitizer sees leaks.
static int create(void **handle, size_t bytes = 1) {
  *handle = checkContext() ? nullptr : std::malloc(bytes);
  return checkContext();
}

static int destroy(void *handle) {
  if (!checkContext())
    std::free(handle);
  return checkContext();
}

static int copy(void *to, const void *from, size_t bytes) {
  std::memcpy(to, from, bytes);
  return checkContext();
}

extern "C" {
void scale(const void *arguments, int64_t beginBlock, int64_t endBlock);

int cuInit(unsigned flags) {
  if (const char *code = std::getenv("MOCK_CUDA_INIT"))
    return std::atoi(code);
  initialized = true;
  return flags ? kInvalidValue : 0;
}
int cuDriverGetVersion(int *version) {
  const char *text = std::getenv("MOCK_CUDA_VERSION");
  *version = text ? std::atoi(text) : 12080;
  return 0;
}
int cuDeviceGetCount(int *count) {
  *count = 2;
  return initialized ? 0 : kNotInitialized;
}
// A CUdevice is not its ordinal.
int cuDeviceGet(int *device, int ordinal) {
  *device = 100 + ordinal;
  return 0;
}
int cuDeviceGetName(char *name, int size, int device) {
  std::snprintf(name, size, "Mock GPU %d", device - 100);
  return 0;
}
int cuDeviceGetAttribute(int *value, int attribute, int device) {
  bool isFirst = device == 100;
  const std::map<int, int> values = {{10, 32},
                                     {16, 132},
                                     {75, isFirst ? 9 : 12},
                                     {76, 0},
                                     {97, (isFirst ? 227 : 99) * 1024}};
  if (device < 100 || !values.contains(attribute))
    return kInvalidValue;
  *value = values.at(attribute);
  return 0;
}
int cuDevicePrimaryCtxRetain(Context **context, int device) {
  ++*(*context = &contexts[device - 100]);
  return 0;
}
int cuDevicePrimaryCtxRelease_v2(int device) {
  return contexts[device - 100]-- > 0 ? 0 : kInvalidContext;
}
int cuCtxGetCurrent(Context **context) {
  *context = current;
  return 0;
}
int cuCtxSetCurrent(Context *context) {
  current = context;
  return 0;
}
int cuGetErrorName(int code, const char **name) {
  *name = code == kInvalidPtx ? "CUDA_ERROR_INVALID_PTX" : "CUDA_ERROR_OTHER";
  return 0;
}
int cuGetErrorString(int, const char **text) {
  *text = "as the mock says";
  return 0;
}

int cuModuleLoadDataEx(void **module, const char *ptx, unsigned count,
                       const int *options, void **values) {
  if (std::strcmp(ptx, mlir_fuse::testing::kMockPtx) == 0) {
    int code = create(module, sizeof(unsigned));
    if (!code)
      *static_cast<unsigned *>(*module) = 0;
    return code;
  }
  if (count == 2 && options[0] == 5 && options[1] == 6)
    std::snprintf(static_cast<char *>(values[0]),
                  reinterpret_cast<size_t>(values[1]), "line 1; syntax error");
  return kInvalidPtx;
}
// A library is its one module.
int cuLibraryLoadData(void **library, const char *ptx, int *, void **, unsigned,
                      int *, void **, unsigned) {
  return cuModuleLoadDataEx(library, ptx, 0, nullptr, nullptr);
}
int cuLibraryGetModule(void **module, void *library) {
  *module = library;
  return checkContext();
}
int cuModuleGetFunction(void **function, void *module, const char *name) {
  *function = module;
  return std::strcmp(name, "scale") ? kNotFound : checkContext();
}
// A function holds the dynamic shared memory that its launches must ask for.
int cuFuncSetAttribute(unsigned *function, int attribute, int value) {
  *function = value;
  return attribute == 8 ? checkContext() : kInvalidValue;
}
int cuLaunchKernel(const unsigned *function, unsigned gridX, unsigned gridY,
                   unsigned gridZ, unsigned blockX, unsigned blockY,
                   unsigned blockZ, unsigned sharedBytes, void *,
                   void **parameters, const uintptr_t *extra) {
  // The buffer ends where the kernel's last parameter does.
  constexpr size_t kBytes = offsetof(ScaleArguments, scale) + sizeof(float);
  if (!gridX || gridY * gridZ * blockY * blockZ != 1 ||
      blockX != kBlockElements || sharedBytes != *function || parameters ||
      extra[0] != 1 || extra[2] != 2 || extra[4] != 0 ||
      *reinterpret_cast<size_t *>(extra[3]) != kBytes)
    return kInvalidValue;
  scale(reinterpret_cast<void *>(extra[1]), 0, gridX);
  return checkContext();
}
struct LaunchConfig {
  unsigned grid[3], block[3], sharedBytes;
  void *stream;
  /// Each is an ID, padding, and a value.
  const int *attributes;
  unsigned attributeCount;
};
/// Counts the launches that may start early.
int mockEarlyLaunches = 0;
int cuLaunchKernelEx(const LaunchConfig *config, const unsigned *function,
                     void **parameters, const uintptr_t *extra) {
  if (config->attributeCount != 1 || config->attributes[0] != 6 ||
      config->attributes[2] != 1)
    return kInvalidValue;
  ++mockEarlyLaunches;
  return cuLaunchKernel(function, config->grid[0], config->grid[1],
                        config->grid[2], config->block[0], config->block[1],
                        config->block[2], config->sharedBytes, config->stream,
                        parameters, extra);
}
int cuEventElapsedTime(float *milliseconds, void *, void *) {
  *milliseconds = 2;
  return checkContext();
}

int cuMemAlloc_v2(void **data, size_t bytes) {
  return bytes ? create(data, bytes) : kInvalidValue;
}
int cuMemHostAlloc(void **data, size_t bytes, unsigned) {
  return cuMemAlloc_v2(data, bytes);
}

#define CREATES(name)                                                          \
  int name(void **handle, unsigned) { return create(handle); }
#define DESTROYS(name)                                                         \
  int name(void *handle) { return destroy(handle); }
#define COPIES(name)                                                           \
  int name(void *to, const void *from, size_t bytes, void *) {                 \
    return copy(to, from, bytes);                                              \
  }
#define RETURNS(code, name, ...)                                               \
  int name(__VA_ARGS__) { return code; }
// clang-format off
CREATES(cuStreamCreate) CREATES(cuEventCreate)
DESTROYS(cuMemFree_v2) DESTROYS(cuMemFreeHost) DESTROYS(cuModuleUnload)
DESTROYS(cuStreamDestroy_v2) DESTROYS(cuEventDestroy_v2)
DESTROYS(cuLibraryUnload)
COPIES(cuMemcpyHtoDAsync_v2) COPIES(cuMemcpyDtoHAsync_v2)
COPIES(cuMemcpyDtoDAsync_v2)
RETURNS(checkContext(), cuCtxSynchronize)
RETURNS(checkContext(), cuStreamSynchronize, void *)
RETURNS(checkContext(), cuStreamWaitEvent, void *, void *, unsigned)
RETURNS(checkContext(), cuEventRecord, void *, void *)
RETURNS(checkContext(), cuEventSynchronize, void *)
RETURNS(kNotSupported, cuStreamBeginCapture_v2, void *, int)
RETURNS(kNotSupported, cuStreamEndCapture, void *, void **)
RETURNS(kNotSupported, cuGraphInstantiateWithFlags, void **, void *, uint64_t)
RETURNS(kNotSupported, cuGraphLaunch, void *, void *)
RETURNS(kNotSupported, cuGraphDestroy, void *)
RETURNS(kNotSupported, cuGraphExecDestroy, void *)
// clang-format on
}
