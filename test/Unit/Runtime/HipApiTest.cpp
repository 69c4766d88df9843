// The runtime's declarations of HIP against the real headers, and its behaviour
// against the real library.

#include "Runtime/GpuApi.h"
#include "Support/SameAbi.h"
#include "Support/Testing.h"

// Its C++ overloads would make the functions' names ambiguous.
#define __HIP_DISABLE_CPP_FUNCTIONS__
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

#include <unistd.h>

namespace mlir_fuse::testing {
namespace {

#define CHECK(symbol, type) static_assert(Declared<type>::matches(&symbol));
#define CHECK_COMMON(member, hip, cuda, type) CHECK(hip, type)
FUSE_GPU_FUNCTIONS(CHECK_COMMON)
FUSE_HIP_FUNCTIONS(CHECK)
CHECK(hipGetDeviceProperties, hip::GetProperties)

static_assert(hipSuccess == 0 && gpu::kOutOfMemory == hipErrorOutOfMemory);
static_assert(gpu::kStreamNonBlocking == hipStreamNonBlocking);
static_assert(gpu::kPinnedFlags ==
              (hipHostMallocPortable | hipHostMallocMapped));
static_assert(gpu::kCaptureRelaxed == hipStreamCaptureModeRelaxed);
static_assert(hip::kWaveSize == hipDeviceAttributeWarpSize);
static_assert(hip::kComputeUnitCount == hipDeviceAttributeMultiprocessorCount);
static_assert(offsetof(hipDeviceProp_t, name) == 0);
static_assert(
    offsetof(hipDeviceProp_t, gcnArchName) ==
    hip::kPropertiesLayouts[HIP_VERSION_MAJOR >= 6 ? 0 : 1].chipOffset);
static_assert(sizeof(hipDeviceProp_t) <= hip::kMaxPropertiesBytes);

TEST(HipApi, LaunchKeysAreTheHeaders) {
  EXPECT_EQ(gpu::kLaunchBuffer, size_t(HIP_LAUNCH_PARAM_BUFFER_POINTER));
  EXPECT_EQ(gpu::kLaunchBufferSize, size_t(HIP_LAUNCH_PARAM_BUFFER_SIZE));
  EXPECT_EQ(hip::kLaunchEnd, size_t(HIP_LAUNCH_PARAM_END));
}

TEST(HipApi, RealLibraryHasEverySymbolAndSaysWhenThereIsNoGpu) {
  unsetenv("FUSE_HIP_LIBRARY");
  // Where there is a GPU, an ordinal that no machine has takes its place.
  bool hasDriver = access("/dev/kfd", F_OK) == 0;
  EXPECT_TRUE(fails(Device::open("hip:999"), ErrorCode::NoDevice,
                    hasDriver ? "the driver has"
                              : "hipGetDeviceCount failed with code 100 "
                                "(hipErrorNoDevice"));
}

} // namespace
} // namespace mlir_fuse::testing
