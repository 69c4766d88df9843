// The entry points that upstream's GPU host code calls, over the driver library
// named by DRIVER. Debian does not ship upstream's own. Streams are left out:
// each call waits for the device.

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef CUDA
#define NAME(cuda, hip) #cuda
#else
#define NAME(cuda, hip) #hip
#endif

/// Calls the driver's function with the `types` of arguments, and checks it.
#define CALL(cuda, hip, types, ...)                                            \
  check(NAME(cuda, hip),                                                       \
        ((int(*) types)dlsym(driver(), NAME(cuda, hip)))(__VA_ARGS__))

enum { maxBuffers = 256 };
static void *buffers[maxBuffers];

static void check(const char *name, int status) {
  if (status != 0) {
    fprintf(stderr, "%s failed with %d\n", name, status);
    exit(1);
  }
}

static void *driver(void) {
  static void *library;
  if (library)
    return library;
  // A failed assertion prints its message and then aborts.
  setvbuf(stdout, NULL, _IONBF, 0);
  library = dlopen(DRIVER, RTLD_NOW);
  check("dlopen", library == NULL);
#ifdef CUDA
  void *context = NULL;
  CALL(cuInit, , (unsigned), 0);
  CALL(cuDevicePrimaryCtxRetain, , (void **, int), &context, 0);
  CALL(cuCtxSetCurrent, , (void *), context);
#endif
  return library;
}

/// The slot that holds `buffer`, or a free one for null.
static void **findSlot(void *buffer) {
  for (int i = 0; i < maxBuffers; ++i)
    if (buffers[i] == buffer)
      return &buffers[i];
  return NULL;
}

int countDeviceBuffers(void) {
  int count = 0;
  for (int i = 0; i < maxBuffers; ++i)
    count += buffers[i] != NULL;
  return count;
}

void *mgpuStreamCreate(void) { return NULL; }
void mgpuStreamDestroy(void *stream) {}
void mgpuStreamSynchronize(void *stream) {
  CALL(cuCtxSynchronize, hipDeviceSynchronize, (void));
}

void *mgpuMemAlloc(uint64_t bytes, void *stream, bool isShared) {
  void **slot = findSlot(NULL);
  CALL(cuMemAlloc_v2, hipMalloc, (void **, size_t), slot, bytes ? bytes : 1);
  return *slot;
}

void mgpuMemFree(void *buffer, void *stream) {
  mgpuStreamSynchronize(stream);
  CALL(cuMemFree_v2, hipFree, (void *), buffer);
  *findSlot(buffer) = NULL;
}

void mgpuMemcpy(void *to, void *from, size_t bytes, void *stream) {
  if (findSlot(to))
    CALL(cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync,
         (void *, void *, size_t, void *), to, from, bytes, stream);
  else
    CALL(cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync,
         (void *, void *, size_t, void *), to, from, bytes, stream);
  mgpuStreamSynchronize(stream);
}

void *mgpuModuleLoad(void *code, size_t bytes) {
  void *module = NULL;
  CALL(cuModuleLoadData, hipModuleLoadData, (void **, void *), &module, code);
  return module;
}
void *mgpuModuleLoadJIT(void *code, int level) {
  return mgpuModuleLoad(code, 0);
}
void mgpuModuleUnload(void *module) {}

void *mgpuModuleGetFunction(void *module, const char *name) {
  void *function = NULL;
  CALL(cuModuleGetFunction, hipModuleGetFunction,
       (void **, void *, const char *), &function, module, name);
  return function;
}

void mgpuLaunchKernel(void *function, intptr_t gridX, intptr_t gridY,
                      intptr_t gridZ, intptr_t blockX, intptr_t blockY,
                      intptr_t blockZ, int32_t sharedBytes, void *stream,
                      void **arguments, void **extra, size_t count) {
  CALL(cuLaunchKernel, hipModuleLaunchKernel,
       (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
        unsigned, void *, void **, void **),
       function, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes,
       stream, arguments, extra);
}
