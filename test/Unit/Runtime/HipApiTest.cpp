// The runtime's declarations of HIP against the real headers, and its behaviour
// against the real library.

#include "Runtime/GpuApi.h"
#include "Support/SameAbi.h"
#include "Support/Testing.h"

// Its C++ overloads would make the functions' names ambiguous.
#define __HIP_DISABLE_CPP_FUNCTIONS__
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

#include <fcntl.h>
#include <unistd.h>

static bool fakesDeviceNode = false;

/// Lets the runtime believe in a GPU that HIP then cannot reach.
extern "C" int access(const char *name, int type) noexcept {
  if (fakesDeviceNode && std::string_view(name) == "/dev/kfd")
    return 0;
  return faccessat(AT_FDCWD, name, type, 0);
}

namespace mlir_fuse::testing {
namespace {

#define CHECK(symbol, type) static_assert(Declared<type>::matches(&symbol));
#define CHECK_COMMON(member, hip, cuda, type) CHECK(hip, type)
FUSE_GPU_FUNCTIONS(CHECK_COMMON)
FUSE_HIP_FUNCTIONS(CHECK)
CHECK(hipGetDeviceProperties, hip::GetProperties)

static_assert(hipSuccess == 0 && gpu::kOutOfMemory == hipErrorOutOfMemory);
static_assert(gpu::kNoDevice == hipErrorNoDevice);
static_assert(HIP_VERSION == HIP_VERSION_MAJOR * hip::kMajorVersion +
                                 HIP_VERSION_MINOR * hip::kMinorVersion +
                                 HIP_VERSION_PATCH);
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

TEST(HipApi, GpuThatTheRealLibraryCannotReachIsAnErrorUnlessHidden) {
  if (access("/dev/kfd", F_OK) == 0)
    GTEST_SKIP() << "this machine's GPU would answer";
  for (const char *name : {"FUSE_HIP_LIBRARY", "HIP_VISIBLE_DEVICES",
                           "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"})
    unsetenv(name);
  fakesDeviceNode = true;
  EXPECT_TRUE(
      fails(Device::open("hip"), ErrorCode::DeviceFailed, "/dev/kfd exists"));
  setenv("HIP_VISIBLE_DEVICES", "", 1);
  EXPECT_TRUE(fails(Device::open("hip"), ErrorCode::NoDevice, "code 100"));
  fakesDeviceNode = false;
}

} // namespace
} // namespace mlir_fuse::testing
