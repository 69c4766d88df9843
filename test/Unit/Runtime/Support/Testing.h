// What the runtime's tests share.

#ifndef MLIR_FUSE_TEST_RUNTIME_TESTING_H
#define MLIR_FUSE_TEST_RUNTIME_TESTING_H

#include "Executables.h"
#include "mlir-fuse/Runtime/Program.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

namespace mlir_fuse::testing {

using Floats = std::vector<float>;

/// The value. An error fails the test, by an exception.
template <typename T>
T must(Expected<T> outcome) {
  if (outcome.failed())
    throw std::runtime_error(outcome.getError().message);
  return std::move(*outcome);
}

inline void must(Status status) {
  if (status.failed())
    throw std::runtime_error(status.getError().message);
}

template <typename Outcome>
::testing::AssertionResult fails(const Outcome &outcome, ErrorCode code,
                                 std::string_view text) {
  if (!outcome.failed())
    return ::testing::AssertionFailure() << "it succeeded";
  const Error &error = outcome.getError();
  if (error.code == code && error.message.find(text) != std::string::npos)
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << "code " << static_cast<int>(error.code) << ": " << error.message;
}

/// 0, step, 2 * step, ...
inline Floats iota(size_t count, float step = 1) {
  Floats values(count);
  for (size_t i = 0; i < count; ++i)
    values[i] = static_cast<float>(i) * step;
  return values;
}

inline Expected<Buffer> upload(const Stream &stream, const Floats &values) {
  size_t bytes = values.size() * sizeof(float);
  FUSE_TRY_VALUE(buffer, stream.allocate(bytes));
  FUSE_TRY(
      stream.copy(buffer.getData(), values.data(), bytes, CopyKind::ToDevice));
  return buffer;
}

inline Expected<Floats> download(const Stream &stream, const void *data,
                                 size_t count) {
  Floats values(count);
  FUSE_TRY(stream.copy(values.data(), data, count * sizeof(float),
                       CopyKind::ToHost));
  return values;
}

inline Expected<Floats> download(const Stream &stream, const Result &result) {
  return download(stream, result.data, result.shape[0]);
}

/// The arguments of Builder's `main`: a view of a buffer, and a factor.
struct Call {
  Call(const Buffer &buffer, int64_t size, float factor, int64_t offset = 0,
       int64_t stride = 1)
      : data(static_cast<float *>(buffer.getData()) + offset), size(size),
        stride(stride), factor(factor) {}

  std::array<Argument, 2> getArguments() {
    return {{{DType::F32, data, {&size, 1}, {&stride, 1}},
             {.data = &factor, .scalar = true}}};
  }

  Expected<std::vector<Result>>
  run(const Program &program, const Stream &stream,
      const ResultAllocator &allocator = nullptr) {
    std::vector<Result> results(program.getSignature().results.size());
    FUSE_TRY(program.run(stream, getArguments(), results, allocator));
    return results;
  }

  /// The values of the first result.
  Expected<Floats> get(const Program &program, const Stream &stream) {
    FUSE_TRY_VALUE(results, run(program, stream));
    return download(stream, results[0]);
  }

  float *data;
  int64_t size, stride;
  float factor;
};

/// Gives each test an empty cache, and the stand-ins for compiler and drivers.
class RuntimeTest : public ::testing::Test {
protected:
  RuntimeTest() {
    std::string path = ::testing::TempDir() + "mlir-fuse-XXXXXX";
    scratch = mkdtemp(path.data());
    setenv("FUSE_CACHE_DIR", (scratch / "cache").c_str(), 1);
    setenv("FUSE_COMPILER_LIBRARY", FAKE_COMPILER, 1);
    setenv("FUSE_CUDA_LIBRARY", MOCK_CUDA, 1);
    setenv("FUSE_HIP_LIBRARY", HIP_SIMULATOR, 1);
    setenv("FUSE_SIM_ARCH", "gfx942,gfx1100", 1);
    setenv("FUSE_NUM_THREADS", "4", 1);
    for (const char *name : {"FUSE_DEVICE", "FUSE_POOL", "FUSE_CACHE_MIB"})
      unsetenv(name);
  }
  ~RuntimeTest() override { std::filesystem::remove_all(scratch); }

  std::filesystem::path scratch;
};

/// A test with a device open.
class DeviceTest : public RuntimeTest {
protected:
  explicit DeviceTest(const std::string &name = "cpu")
      : device(must(Device::open(name))), stream(must(Stream::create(device))),
        builder(device.getInfo().target) {}

  Program load() { return must(Program::create(device, builder.write())); }

  Device device;
  Stream stream;
  Builder builder;
};

} // namespace mlir_fuse::testing

#endif // MLIR_FUSE_TEST_RUNTIME_TESTING_H
