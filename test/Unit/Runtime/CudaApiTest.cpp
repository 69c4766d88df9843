// The runtime's declarations of CUDA against the real header. It is built only
// where the toolkit or Triton is installed.

#include "Runtime/GpuApi.h"
#include "Support/SameAbi.h"

#include <cuda.h>

#include <string_view>

namespace mlir_fuse::testing {
namespace {

static_assert(CUDA_SUCCESS == 0 &&
              gpu::kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(gpu::kStreamNonBlocking == CU_STREAM_NON_BLOCKING);
static_assert(gpu::kPinnedFlags ==
              (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
static_assert(gpu::kCaptureRelaxed == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(gpu::kLaunchBuffer == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT);
static_assert(gpu::kLaunchBufferSize == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT);
static_assert(cuda::kLaunchEnd == CU_LAUNCH_PARAM_END_AS_INT);
static_assert(cuda::kWaveSize == CU_DEVICE_ATTRIBUTE_WARP_SIZE);
static_assert(cuda::kComputeUnitCount ==
              CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(cuda::kCapabilityMajor ==
              CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(cuda::kCapabilityMinor ==
              CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(gpu::kNoDevice == CUDA_ERROR_NO_DEVICE);
static_assert(cuda::kStubLibrary == CUDA_ERROR_STUB_LIBRARY);
static_assert(cuda::kDynamicWorkgroupLimit ==
              CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
static_assert(cuda::kDynamicWorkgroupBytes ==
              CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
static_assert(cuda::kJitErrorLog == CU_JIT_ERROR_LOG_BUFFER);
static_assert(cuda::kJitErrorLogBytes == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
static_assert(cuda::kDependentLaunch ==
              CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
static_assert(sizeof(cuda::LaunchAttribute) == sizeof(CUlaunchAttribute) &&
              offsetof(cuda::LaunchAttribute, value) ==
                  offsetof(CUlaunchAttribute, value));
static_assert(sizeof(cuda::LaunchConfig) == sizeof(CUlaunchConfig) &&
              offsetof(cuda::LaunchConfig, attributes) ==
                  offsetof(CUlaunchConfig, attrs));

/// The header renames a function whose first version is obsolete. The runtime
/// keeps one such, which has the same parameters and which older drivers have.
constexpr bool isCurrent(std::string_view ours, std::string_view theirs) {
  return ours == theirs || ours == "cuEventElapsedTime";
}

#define QUOTE(name) #name
#define CHECK(spelling, symbol, type)                                          \
  static_assert(Declared<type>::matches(&symbol) &&                            \
                isCurrent(spelling, QUOTE(symbol)));
#define CHECK_OWN(symbol, type) CHECK(#symbol, symbol, type)
#define CHECK_COMMON(member, hip, cuda, type) CHECK(#cuda, cuda, type)
FUSE_GPU_FUNCTIONS(CHECK_COMMON)
FUSE_CUDA_FUNCTIONS(CHECK_OWN)

} // namespace
} // namespace mlir_fuse::testing
