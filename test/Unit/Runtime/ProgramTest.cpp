// When a source program compiles, and when it does not.

#include "Support/Testing.h"
#include "mlir-fuse/c/Runtime.h"

#include <thread>

namespace mlir_fuse::testing {
namespace {

struct Source : DeviceTest {
  Program open(const char *source, CompileOptions options = {}) {
    return must(Program::create(device, source, std::move(options)));
  }

  void runSizes(const Program &program, int64_t count) {
    for (int64_t size = 1; size <= count; ++size)
      EXPECT_EQ(must(Call(x, size, size).get(program, stream)),
                iota(size, size));
  }

  /// The fake compiler describes a kernel by the options that it got.
  CompileOptions getRequest(const Program &program, Call call) {
    return must(readCompileOptions(
        must(program.getLaunches(call.getArguments())).at(0).description));
  }

  int64_t countExecutables() {
    return device.getCounters().executablesCompiled;
  }

  Buffer x = must(upload(stream, iota(200)));
};

TEST_F(Source, CompilesOnceForEachShapeClass) {
  runSizes(open("scale 4"), 100);
  EXPECT_EQ(countExecutables(), 4);
  EXPECT_EQ(device.getCounters().compilations, 4);
}

TEST_F(Source, FindsEachClassOnDiskInAnyOrder) {
  runSizes(open("scale 4"), 4);
  // Another limit opens the cache again, with nothing in memory.
  setenv("FUSE_CACHE_MIB", "99", 1);
  Program again = open("scale 4");
  for (int64_t size : {11, 8, 10, 9})
    EXPECT_EQ(must(Call(x, size, 2).get(again, stream)), iota(size, 2));
  EXPECT_EQ(countExecutables(), 4);
  EXPECT_EQ(device.getCounters().cacheHits, 4);
}

TEST_F(Source, SharesKernelsButNotExecutablesBetweenSourcesAndOptions) {
  runSizes(open("scale 1"), 1);
  runSizes(open("scale 1 // edited"), 1);
  runSizes(open("scale 1", {.fastMath = true}), 1);
  EXPECT_EQ(countExecutables(), 3);
  EXPECT_EQ(device.getCounters().compilations, 1);
}

TEST_F(Source, CompilesForAViewAndDoesNotCopyIt) {
  Program program = open("scale 1");
  EXPECT_EQ(must(Call(x, 2, 2, 7, -2).get(program, stream)), (Floats{14, 10}));
  EXPECT_EQ(device.getCounters().argumentCopies, 0);
  ArgumentOptions view = getRequest(program, {x, 2, 2, 7, -2}).arguments[0];
  EXPECT_TRUE(view.strided);
  EXPECT_EQ(view.example, std::vector<int64_t>{2});
  EXPECT_EQ(view.exampleStrides, std::vector<int64_t>{-2});
  EXPECT_EQ(view.exampleMisalignment, 3);
  EXPECT_FALSE(getRequest(program, {x, 2, 2}).arguments[0].strided);
}

TEST_F(Source, StopsSpecializingAfter64Classes) {
  Program program = open("scale 1000");
  runSizes(program, 200);
  EXPECT_EQ(must(Call(x, 2, 2, 1, 5).get(program, stream)), (Floats{2, 12}));
  EXPECT_EQ(countExecutables(), 65);
  EXPECT_EQ(device.getCounters().argumentCopies, 0);
}

TEST_F(Source, CompilesOnceIfToldNotToSpecialize) {
  runSizes(open("scale 4", {.specialize = false}), 9);
  EXPECT_EQ(countExecutables(), 1);
}

TEST_F(Source, CompilesOnceWhenThreadsMissTogether) {
  Program program = open("scale 3");
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 4; ++i)
      threads.emplace_back([&] { runSizes(program, 30); });
  }
  EXPECT_EQ(countExecutables(), 3);
}

TEST_F(Source, AutotuningKeepsTheFastestThatRuns) {
  for (int process = 0; process < 2; ++process) {
    Program program = open("scale 1", {.autotune = true});
    runSizes(program, 2);
    EXPECT_EQ(getRequest(program, {x, 2, 2}).schedule, "alternative=5");
  }
  Counters counters = device.getCounters();
  EXPECT_EQ(counters.executablesCompiled, 6);
  EXPECT_EQ(counters.schedulesTimed, 4);
  EXPECT_EQ(counters.traces, 4);
  EXPECT_EQ(counters.launches, 8);
}

TEST_F(Source, AutotuningWritesOnlyCopiesOfArguments) {
  Program program =
      open("scale 1", {.arguments = {{.donated = true}}, .autotune = true});
  must(Call(x, 2, -1, 1).run(program, stream));
  EXPECT_EQ(must(download(stream, x.getData(), 5)), (Floats{0, -1, -2, 3, 4}));
  EXPECT_EQ(device.getCounters().schedulesTimed, 4);
}

TEST_F(Source, SkipsAByteOrderMarkAndPassesDiagnosticsOn) {
  runSizes(open("\xEF\xBB\xBFscale 1"), 1);
  EXPECT_TRUE(fails(Program::create(device, "shift 1"),
                    ErrorCode::CompileFailed, "1:1: error: expected 'scale'"));
}

TEST_F(Source, RunsAndWarnsWhenTheCacheCannotBeMade) {
  must(writeFileAtomically(scratch / "cache", "a file"));
  Program program = open("scale 2");
  runSizes(program, 4);
  runSizes(open("scale 2"), 4);
  EXPECT_EQ(countExecutables(), 2);
  EXPECT_NE(program.getCacheWarning().find("is not used"), std::string::npos);
}

TEST_F(RuntimeTest, CInterfaceRunsAndReportsErrors) {
  FuseDevice *device;
  FuseProgram *program;
  ASSERT_FALSE(fuseDeviceOpen("cpu", &device));
  ASSERT_FALSE(fuseProgramCreate(device, "scale 2", 7, nullptr, &program));
  EXPECT_EQ(must(readSignature(fuseProgramGetSignature(program))).name, "main");

  float data[] = {1, 2, 3, 4}, factor = 10, values[2];
  int64_t size = 2, stride = 2;
  FuseArgument arguments[] = {{data, FuseF32, 1, &size, &stride},
                              {&factor, FuseF32, FuseScalarRank}};
  FuseResult result;
  ASSERT_FALSE(
      fuseProgramRun(program, nullptr, arguments, 2, &result, 1, nullptr));
  ASSERT_FALSE(fuseCopy(device, nullptr, values,
                        fuseBufferGetData(result.buffer), sizeof(values),
                        FuseCopyToHost));
  EXPECT_EQ((Floats{values[0], values[1]}), (Floats{10, 30}));
  fuseBufferRelease(result.buffer);

  alignas(16) float own[2];
  FuseAllocator allocator{
      own, [](void *context, size_t, const FuseResult *layout, size_t) {
        return layout->shape[0] == 2 ? context : nullptr;
      }};
  ASSERT_FALSE(
      fuseProgramRun(program, nullptr, arguments, 2, &result, 1, &allocator));
  EXPECT_EQ(own[1], 30);
  EXPECT_EQ(result.buffer, nullptr);

  arguments[0].dtype = 99;
  FuseError *error =
      fuseProgramRun(program, nullptr, arguments, 2, &result, 1, nullptr);
  ASSERT_TRUE(error);
  EXPECT_EQ(fuseErrorGetCode(error), FuseInvalidArgument);
  fuseErrorRelease(error);

  FuseCounters counters;
  fuseDeviceGetCounters(device, &counters);
  EXPECT_EQ(counters.launches, 2);
  EXPECT_EQ(counters.bytesInUse, 0);
  fuseProgramRelease(program);
  fuseDeviceRelease(device);
}

} // namespace
} // namespace mlir_fuse::testing
