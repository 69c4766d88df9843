// What only GPUs have, against the simulated AMD GPU and the mock of CUDA.

#include "Simulator/Inspect.h"
#include "Support/Testing.h"

#include <dlfcn.h>

namespace mlir_fuse::testing {
namespace {

template <typename Type>
Type *findFunction(const char *library, const char *name) {
  return reinterpret_cast<Type *>(dlsym(dlopen(library, RTLD_NOW), name));
}

#define SIMULATOR(name) findFunction<decltype(name)>(HIP_SIMULATOR, #name)

using Gpu = RuntimeTest;

TEST_F(Gpu, HipDescribesEachChip) {
  DeviceInfo first = must(Device::open("hip")).getInfo();
  DeviceInfo second = must(Device::open("hip:1")).getInfo();
  EXPECT_EQ(
      std::tie(first.id, first.target, first.waveSize, first.computeUnits),
      std::tuple("hip:0", "gfx942", 64, 304));
  EXPECT_EQ(std::tie(second.id, second.target, second.waveSize),
            std::tuple("hip:1", "gfx1100", 32));
  EXPECT_TRUE(fails(Device::open("hip:2"), ErrorCode::NoDevice,
                    "no device 'hip:2': the driver has 2 GPUs"));
}

TEST_F(Gpu, IsChosenByNameOrEnvironment) {
  EXPECT_EQ(must(Device::open()), must(Device::open("hip:0")));
  setenv("FUSE_DEVICE", "cuda:1", 1);
  EXPECT_EQ(must(Device::open()).getInfo().name, "Mock GPU 1");
  unsetenv("FUSE_DEVICE");
  for (const char *name : {"tpu", "hip:", "hip:-1", "cpu:1"})
    EXPECT_TRUE(fails(Device::open(name), ErrorCode::InvalidArgument, name));
}

TEST_F(Gpu, BrokenDriverIsNoReasonToTakeTheCpu) {
  setenv("FUSE_HIP_LIBRARY", (scratch / "absent.so").c_str(), 1);
  EXPECT_EQ(must(Device::open()).getInfo().id, "cuda:0");
  setenv("FUSE_CUDA_LIBRARY", FAKE_COMPILER, 1);
  EXPECT_TRUE(
      fails(Device::open("cuda"), ErrorCode::DeviceFailed, "no cuInit"));
  EXPECT_TRUE(fails(Device::open(), ErrorCode::DeviceFailed,
                    "cannot load $FUSE_HIP_LIBRARY"));
  EXPECT_EQ(must(Device::open("cpu")).getInfo().id, "cpu");
}

TEST_F(Gpu, CudaWithNoGpuDiffersFromABrokenOne) {
  // No device, the stub library, a driver of another version, and no cause.
  for (auto [code, kind] : {std::pair("100", ErrorCode::NoDevice),
                            {"34", ErrorCode::NoDevice},
                            {"803", ErrorCode::DeviceFailed},
                            {"999", ErrorCode::DeviceFailed}}) {
    setenv("MOCK_CUDA_INIT", code, 1);
    EXPECT_TRUE(fails(Device::open("cuda"), kind, code));
  }
  unsetenv("MOCK_CUDA_INIT");
}

TEST_F(Gpu, WarnsOfACudaDriverThatIsTooOldForBulkCopies) {
  EXPECT_EQ(must(Device::open("cuda")).getWarning(), "");
  setenv("MOCK_CUDA_VERSION", "12040", 1);
  EXPECT_NE(must(Device::open("cuda")).getWarning().find("CUDA 12.5"),
            std::string::npos);
  unsetenv("MOCK_CUDA_VERSION");
}

TEST_F(Gpu, HipMustBeNewEnoughForTheCodeObjects) {
  setenv("FUSE_SIM_HIP_VERSION", "50631062", 1);
  EXPECT_TRUE(fails(Device::open("hip"), ErrorCode::DeviceFailed,
                    "expected HIP 5.7 or later, got 5.6"));
  setenv("FUSE_SIM_HIP_VERSION", "50731921", 1);
  must(Device::open("hip"));
  unsetenv("FUSE_SIM_HIP_VERSION");
}

TEST_F(Gpu, LaterChipPassesOverCodeThatItCannotRun) {
  Device later = must(Device::open("cuda:1"));
  Builder hopper("sm_90a"), large("sm_100"), plain("sm_80");
  large.program.kernels[0].dynamicWorkgroupBytes = 100 * 1024;
  EXPECT_TRUE(fails(Program::create(later, hopper.write()),
                    ErrorCode::InvalidArgument, "has code for sm_90a"));
  EXPECT_TRUE(fails(Program::create(later, large.write()),
                    ErrorCode::InvalidArgument, "needs 102400 bytes"));

  Executable all;
  for (Builder *builder : {&hopper, &large, &plain})
    all.targets.push_back(builder->returnScaled().build().targets[0]);
  for (auto [name, id] :
       {std::pair("cuda:0", "scale-sm_90a"), {"cuda:1", "scale-sm_80"}}) {
    Device device = must(Device::open(name));
    Buffer x = must(must(Stream::create(device)).allocate(4));
    Call call(x, 1, 2);
    Program program = must(Program::create(device, writeExecutable(all)));
    EXPECT_EQ(must(program.getLaunches(call.getArguments()))[0].kernelId, id);
  }
}

TEST_F(Gpu, LeavesTheCallersDeviceAndContextCurrent) {
  for (const char *name : {"hip:1", "cuda:1"})
    must(upload(must(Stream::create(must(Device::open(name)))), iota(4)));
  int device = -1;
  void *context = &device;
  findFunction<int(int *)>(HIP_SIMULATOR, "hipGetDevice")(&device);
  findFunction<int(void **)>(MOCK_CUDA, "cuCtxGetCurrent")(&context);
  EXPECT_EQ(device, 0);
  EXPECT_EQ(context, nullptr);
}

struct Cuda : DeviceTest {
  Cuda() : DeviceTest("cuda") {}
};

TEST_F(Cuda, TakesTheNewestPtxThatIsNotTooNew) {
  Executable executable;
  for (const char *target : {"sm_70", "sm_80", "sm_100", "sm_75"})
    executable.targets.push_back(
        Builder(target).returnScaled().build().targets[0]);
  Program program = must(Program::create(device, writeExecutable(executable)));
  Call call(must(stream.allocate(4)), 1, 2);
  EXPECT_EQ(must(program.getLaunches(call.getArguments()))[0].kernelId,
            "scale-sm_80");
}

TEST_F(Cuda, AsksForDynamicWorkgroupMemory) {
  builder.returnScaled().program.kernels[0].dynamicWorkgroupBytes = 200 * 1024;
  Buffer x = must(upload(stream, iota(4)));
  EXPECT_EQ(must(Call(x, 4, 2).get(load(), stream)), iota(4, 2));
}

TEST_F(Cuda, StartsEarlyOnlyKernelsThatWaitByThemselves) {
  const int &count = *findFunction<int>(MOCK_CUDA, "mockEarlyLaunches");
  Buffer x = must(upload(stream, iota(4)));
  builder.returnScaled();
  for (bool startsEarly : {false, true}) {
    builder.program.kernels[0].startsEarly = startsEarly;
    int before = count;
    EXPECT_EQ(must(Call(x, 4, 2).get(load(), stream)), iota(4, 2));
    EXPECT_EQ(count - before, startsEarly);
  }
}

TEST_F(Cuda, ReportsTheLogOfPtxThatDoesNotCompile) {
  builder.returnScaled().program.kernels[0].code = "nonsense";
  Buffer x = must(upload(stream, iota(4)));
  EXPECT_TRUE(fails(Call(x, 4, 2).run(load(), stream), ErrorCode::DeviceFailed,
                    "cuModuleLoadDataEx failed with code 218 "
                    "(CUDA_ERROR_INVALID_PTX: as the mock says): line 1"));
}

struct Hip : DeviceTest {
  Hip() : DeviceTest("hip") {}

  Buffer x = must(upload(stream, iota(70)));
};

TEST_F(Hip, RefusesAGridOf2To32Threads) {
  builder.returnScaled().entry.steps[1].blocks = builder.constant(1 << 26);
  EXPECT_TRUE(fails(Call(x, 70, 2).run(load(), stream),
                    ErrorCode::InvalidArgument,
                    "hip:0 takes at most 67108863"));
}

TEST_F(Hip, ReplaysAGraphThatOutlivesItsProgram) {
  builder.returnMore();
  Program program = load();
  must(stream.beginCapture());
  std::vector<Result> results = must(Call(x, 70, 2).run(program, stream));
  EXPECT_TRUE(
      fails(stream.synchronize(), ErrorCode::InvalidArgument, "captures"));
  Graph graph = must(stream.endCapture());
  program = {};
  must(device.trim());
  for (float step : {1, 5}) {
    must(stream.copy(x.getData(), iota(70, step).data(), 280,
                     CopyKind::ToDevice));
    Buffer bystander = must(upload(stream, Floats(70, -1)));
    must(stream.replay(graph));
    EXPECT_EQ(must(download(stream, results[0])), iota(70, 4 * step));
    EXPECT_EQ(must(download(stream, bystander.getData(), 70)), Floats(70, -1));
  }
}

TEST_F(Hip, DroppingAProgramLeavesACaptureAndQueuedWorkAlone) {
  Program kept =
      must(Program::create(device, Builder(builder).returnScaled().write()));
  builder.addResult(
      builder.scale(builder.addConstant(iota(70)), builder.allocate()));
  Program dropped = load();
  std::vector<Result> queued = must(Call(x, 70, 3).run(dropped, stream));

  Stream other = must(Stream::create(device));
  must(other.beginCapture());
  must(Call(x, 70, 2).run(kept, other));
  dropped = {};
  must(other.endCapture());
  // It would overwrite the constant, if it were given that block.
  Buffer bystander = must(upload(other, Floats(70, -1)));
  EXPECT_EQ(must(download(stream, queued[0])), iota(70, 3));
}

TEST_F(Hip, SimulatorRefusesAWaitForTheDeviceDuringACapture) {
  must(stream.beginCapture());
  findFunction<int(int)>(HIP_SIMULATOR, "hipSetDevice")(0);
  EXPECT_NE(findFunction<int()>(HIP_SIMULATOR, "hipDeviceSynchronize")(), 0);
  EXPECT_TRUE(fails(stream.endCapture(), ErrorCode::DeviceFailed, "spoiled"));
}

/// Uses every HIP function that the runtime calls, on a GPU that is not the
/// current one.
Status useEverything() {
  FUSE_TRY_VALUE(device, Device::open("hip:1"));
  FUSE_TRY_VALUE(pinned, device.allocatePinned(70 * sizeof(float)));
  FUSE_TRY_VALUE(stream, Stream::create(device));
  FUSE_TRY_VALUE(other, Stream::wrap(device));
  FUSE_TRY_VALUE(program, Program::create(
                              device, Builder("gfx1100").returnMore().write()));
  FUSE_TRY_VALUE(x, upload(stream, iota(140)));
  FUSE_TRY_VALUE(start, stream.record());
  FUSE_TRY_VALUE(strided, Call(x, 70, 2, 0, 2).get(program, stream));
  EXPECT_EQ(strided, iota(70, 8));

  FUSE_TRY(stream.beginCapture());
  Expected<std::vector<Result>> results = Call(x, 70, 3).run(program, stream);
  Expected<Graph> graph = stream.endCapture();
  FUSE_TRY(results);
  FUSE_TRY(graph);
  FUSE_TRY(stream.replay(*graph));
  FUSE_TRY_VALUE(end, stream.record());
  FUSE_TRY(other.wait(end));
  Result &result = results->front();
  result.buffer.recordUse(other);
  FUSE_TRY(other.copyAsync(pinned.get(), result.data, 70 * sizeof(float),
                           CopyKind::ToHost));
  FUSE_TRY(other.synchronize());
  auto *values = static_cast<float *>(pinned.get());
  EXPECT_EQ(Floats(values, values + 70), iota(70, 9));
  FUSE_TRY_VALUE(seconds, end.getSecondsSince(start));
  EXPECT_GE(seconds, 0);
  return device.trim();
}

TEST_F(Gpu, EveryHipCallMayFailWithNoLeakAndAClearError) {
  uint64_t before = SIMULATOR(fuseSimCallCount)();
  must(useEverything());
  uint64_t calls = SIMULATOR(fuseSimCallCount)() - before, reported = 0;
  for (uint64_t call = 1; call <= calls; ++call) {
    SCOPED_TRACE("call " + std::to_string(call));
    findFunction<int(int)>(HIP_SIMULATOR, "hipSetDevice")(0);
    SIMULATOR(fuseSimFailCall)(call);
    Status status = useEverything();
    SIMULATOR(fuseSimFailCall)(0);
    // The rest are releases, and allocations that succeed at a second try.
    if (status.failed()) {
      ++reported;
      EXPECT_TRUE(fails(status, status.getError().code, " failed with code "));
    }
    ASSERT_STREQ(SIMULATOR(fuseSimLeaks)(), "");
  }
  EXPECT_GT(reported, calls / 3);
  must(useEverything());
}

} // namespace
} // namespace mlir_fuse::testing
