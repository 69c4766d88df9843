// Running an executable, on every kind of device.

#include "Support/Testing.h"

#include <cmath>
#include <thread>

namespace mlir_fuse::testing {
namespace {

struct Launch : ::testing::WithParamInterface<const char *>, DeviceTest {
  Launch() : DeviceTest(GetParam()) {}

  Buffer x = must(upload(stream, iota(200)));
};

INSTANTIATE_TEST_SUITE_P(Devices, Launch,
                         ::testing::Values("cpu", "hip", "hip:1", "cuda:1"));

TEST_P(Launch, RunsItsStepsAndCountsThem) {
  builder.returnMore();
  std::vector<Result> results = must(Call(x, 200, 3).run(load(), stream));
  EXPECT_EQ(must(download(stream, results[0])), iota(200, 9));
  EXPECT_EQ(must(download(stream, results[1])), (Floats{7, 8, 9}));
  Counters counters = device.getCounters();
  EXPECT_EQ(counters.traces, 1);
  EXPECT_EQ(counters.launches, 2);
  EXPECT_EQ(counters.argumentCopies, 0);
}

TEST_P(Launch, SkipsAnEmptyGridAndAFalseCondition) {
  builder.returnScaled();
  builder.entry.steps[1].condition = builder.apply(ExprOp::Ne, builder.size, 5);
  Program program = load();
  EXPECT_EQ(must(Call(x, 0, 2).get(program, stream)), Floats{});
  must(Call(x, 5, 2).run(program, stream));
  EXPECT_EQ(device.getCounters().launches, 0);
  EXPECT_TRUE(must(program.getLaunches(Call(x, 5, 2).getArguments())).empty());
  EXPECT_EQ(must(program.getLaunches(Call(x, 65, 2).getArguments()))[0].blocks,
            2);
}

TEST_P(Launch, CopiesWhatIsMisalignedOrStridedForADenseKernel) {
  builder.returnScaled();
  Program program = load();
  EXPECT_EQ(must(Call(x, 3, 2, 1).get(program, stream)), (Floats{2, 4, 6}));
  EXPECT_EQ(must(Call(x, 3, 2, 8, -3).get(program, stream)),
            (Floats{16, 10, 4}));
  EXPECT_EQ(must(Call(x, 2, 2, 4, 0).get(program, stream)), (Floats{8, 8}));
  EXPECT_EQ(device.getCounters().argumentCopies, 3);
}

TEST_P(Launch, PassesStridesToAStridedKernel) {
  builder.entry.signature.arguments[0].strided = true;
  builder.returnScaled();
  EXPECT_EQ(must(Call(x, 3, 2, 7, -3).get(load(), stream)), (Floats{14, 8, 2}));
  EXPECT_EQ(device.getCounters().argumentCopies, 0);
}

TEST_P(Launch, CopiesBackAnArgumentThatItWrote) {
  builder.entry.signature.arguments[0].written = true;
  builder.addResult(builder.scale(Builder::x, Builder::x));
  Call call(x, 2, 10, 1, 2);
  Result result = must(call.run(load(), stream))[0];
  EXPECT_EQ(result.argument, 0);
  EXPECT_EQ(result.data, call.data);
  EXPECT_EQ(result.strides[0], 2);
  EXPECT_EQ(must(download(stream, x.getData(), 5)), (Floats{0, 10, 2, 30, 4}));
}

TEST_P(Launch, ComputesInADonatedArgumentWithNoAllocation) {
  builder.entry.signature.arguments[0].written = true;
  builder.entry.signature.arguments[0].donated = true;
  builder.addResult(builder.scale(Builder::x, Builder::x));
  Program program = load();
  int64_t before = device.getCounters().allocations;
  EXPECT_EQ(must(Call(x, 200, 2).get(program, stream)), iota(200, 2));
  EXPECT_EQ(device.getCounters().allocations, before);
  EXPECT_EQ(must(Call(x, 2, 2, 1).get(program, stream)), (Floats{4, 8}));
}

TEST_P(Launch, SharesABufferThatIsReturnedTwice) {
  builder.returnScaled().addResult({BufferRef::Kind::Allocation, 0});
  std::vector<Result> results = must(Call(x, 4, 2).run(load(), stream));
  EXPECT_EQ(results[0].data, results[1].data);
  EXPECT_FALSE(results[0].buffer.isUnique());
  results.pop_back();
  EXPECT_TRUE(results[0].buffer.isUnique());
}

TEST_P(Launch, TakesResultsFromTheCallersAllocator) {
  builder.returnMore();
  Program program = load();
  std::vector<Buffer> given;
  auto allocate = [&](size_t index, const Result &result, size_t bytes) {
    EXPECT_EQ(index, given.size());
    EXPECT_EQ(bytes, result.shape[0] * sizeof(float));
    return given.emplace_back(must(stream.allocate(bytes))).getData();
  };
  std::vector<Result> results =
      must(Call(x, 9, 2).run(program, stream, allocate));
  EXPECT_FALSE(results[0].buffer || results[1].buffer);
  EXPECT_EQ(must(download(stream, given.at(0).getData(), 9)), iota(9, 4));
  EXPECT_EQ(results[1].data, given.at(1).getData());
  EXPECT_TRUE(fails(
      Call(x, 9, 2).run(program, stream, [](auto &&...) { return nullptr; }),
      ErrorCode::OutOfMemory, "has no 36 bytes for result 0"));
}

TEST_P(Launch, ReportsAFaultOnceOnItsOwnStream) {
  builder.returnScaled();
  Program program = load();
  Buffer bad = must(upload(stream, {1, NAN}));
  must(Call(bad, 2, 2).run(program, stream));
  must(must(Stream::create(device)).synchronize());
  EXPECT_TRUE(fails(stream.synchronize(), ErrorCode::KernelFault, "met a NaN"));
  EXPECT_EQ(must(Call(x, 2, 2).get(program, stream)), (Floats{0, 2}));
}

TEST_P(Launch, ReportsASiblingsFault) {
  builder.returnScaled();
  Stream sibling = must(stream.wrapSibling(stream.getNative()));
  Buffer bad = must(upload(stream, {1, NAN}));
  must(Call(bad, 2, 2).run(load(), sibling));
  EXPECT_TRUE(fails(stream.synchronize(), ErrorCode::KernelFault, "met a NaN"));
  must(sibling.takeFault());
}

TEST_P(Launch, AllocatesNothingNewInALoop) {
  builder.returnMore();
  Program program = load();
  must(Call(x, 200, 2).run(program, stream));
  Counters before = device.getCounters();
  for (int i = 0; i < 20; ++i)
    must(Call(x, 200, 2).run(program, stream));
  EXPECT_EQ(device.getCounters().driverAllocations, before.driverAllocations);
  EXPECT_EQ(device.getCounters().bytesInUse, before.bytesInUse);
}

TEST_P(Launch, GoesOnAfterRunningOutOfMemory) {
  builder.returnMore();
  Program program = load();
  int64_t inUse = device.getCounters().bytesInUse;
  device.setMemoryLimit(inUse + 1000);
  EXPECT_TRUE(fails(Call(x, 200, 2).run(program, stream),
                    ErrorCode::OutOfMemory, "cannot allocate 800 bytes"));
  EXPECT_EQ(device.getCounters().bytesInUse, inUse);
  EXPECT_EQ(must(Call(x, 10, 2).get(program, stream)), iota(10, 4));
}

TEST_P(Launch, RunsOnManyThreadsAtOnce) {
  builder.returnMore();
  Program program = load();
  std::vector<std::jthread> threads;
  for (float factor : {1, 2, 3, 4})
    threads.emplace_back([&, factor] {
      Stream own = must(Stream::create(device));
      for (int i = 0; i < 20; ++i)
        EXPECT_EQ(must(Call(x, 200, factor).get(program, own)),
                  iota(200, factor * factor));
    });
}

struct Refusal : DeviceTest {
  Buffer x = must(upload(stream, iota(8)));
};

TEST_F(Refusal, NamesTheArgumentThatIsWrong) {
  builder.returnScaled();
  Program program = load();
  Call call(x, 8, 2);
  Result result;
  auto refuses = [&](auto change, const char *text) {
    std::array<Argument, 2> arguments = call.getArguments();
    change(arguments[0]);
    return fails(program.run(stream, arguments, {&result, 1}),
                 ErrorCode::InvalidArgument, text);
  };
  const int64_t matrix[] = {2, 4}, huge[] = {INT64_MAX};
  EXPECT_TRUE(refuses([](Argument &a) { a.dtype = DType::F16; },
                      "argument 0: expected f32[?], got f16[8]"));
  EXPECT_TRUE(refuses([&](Argument &a) { a.shape = matrix; }, "got f32[2, 4]"));
  EXPECT_TRUE(refuses([&](Argument &a) { a.shape = huge; }, "64 bits"));
  EXPECT_TRUE(refuses([&](Argument &a) { a.strides = matrix; }, "one stride"));
  EXPECT_TRUE(refuses([](Argument &a) { a.data = nullptr; }, "null"));
  EXPECT_TRUE(fails(program.run(stream, {}, {&result, 1}),
                    ErrorCode::InvalidArgument, "takes 2 arguments, got 0"));
}

TEST_F(Refusal, TriesEveryAssertionBeforeAnyLaunch) {
  builder.returnScaled().entry.assertions = {
      {builder.apply(ExprOp::LtS, builder.size, 4), "short rows",
       /*guard=*/true},
      {builder.apply(ExprOp::Ne, builder.size, 7), "sizes must agree"}};
  Program program = load();
  EXPECT_TRUE(
      fails(Call(x, 7, 2).run(program, stream), ErrorCode::InvalidArgument,
            "sizes must agree; the arguments are (f32[7], scalar f32)"));
  EXPECT_TRUE(fails(Call(x, 6, 2).run(program, stream),
                    ErrorCode::InvalidArgument,
                    "is for other arguments: short rows"));
  EXPECT_EQ(device.getCounters().launches, 0);
}

TEST_F(Refusal, NamesWhatAnExecutableLacks) {
  builder.returnScaled();
  EXPECT_TRUE(fails(Program::create(device, Builder("sm_90").write()),
                    ErrorCode::InvalidArgument,
                    "has code for sm_90, and device cpu needs cpu"));
  EXPECT_TRUE(fails(Program::create(device, builder.write(), {.entry = "f"}),
                    ErrorCode::InvalidArgument, "no entry 'f'; it has main"));
  builder.program.kernels[0].symbol = "absent";
  EXPECT_TRUE(fails(Call(x, 8, 2).run(load(), stream), ErrorCode::InvalidFile,
                    "no symbol 'absent'"));
  builder.program.kernels[0].code.resize(200);
  EXPECT_TRUE(fails(Call(x, 8, 2).run(load(), stream), ErrorCode::InvalidFile,
                    "not a complete 64-bit ELF"));
}

using Cpu = DeviceTest;

TEST_F(Cpu, RunsEveryBlockOnceAtAnyLength) {
  // In place, so a block that ran twice would show.
  builder.entry.signature.arguments[0].written = true;
  builder.addResult(builder.scale(Builder::x, Builder::x));
  Program program = load();
  for (int64_t size : {65, 130, 1 << 20, 200, 200, 1000003, 64, 5000}) {
    Buffer x = must(upload(stream, iota(size)));
    EXPECT_EQ(must(Call(x, size, 2).get(program, stream)), iota(size, 2));
  }
}

TEST_F(Cpu, TellsApartKernelsOfOneNameAndId) {
  Buffer x = must(upload(stream, iota(3)));
  Program program = (builder.returnScaled(), load());
  EXPECT_EQ(must(Call(x, 3, 2).get(program, stream)), iota(3, 2));
  std::string &code = builder.program.kernels[0].code;
  for (size_t at; (at = code.find("scale")) != std::string::npos;)
    code[at] = 'z';
  EXPECT_TRUE(fails(Call(x, 3, 2).run(load(), stream), ErrorCode::InvalidFile,
                    "no symbol 'scale'"));
}

TEST_F(Cpu, CallsAWholeProgram) {
  builder.program.kernels[0].symbol = "scaleWhole";
  builder.entry.signature.results = {{DType::F32, {kDynamic}}};
  builder.entry.wholeProgram = 0;
  Program program = load();
  Buffer x = must(upload(stream, iota(9)));
  EXPECT_EQ(must(Call(x, 4, 3, 0, 2).get(program, stream)), iota(4, 6));
  EXPECT_TRUE(
      fails(Call(x, 0, 3).run(program, stream), ErrorCode::KernelFault, "NaN"));
}

} // namespace
} // namespace mlir_fuse::testing
