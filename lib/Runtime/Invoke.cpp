// The launch path: allocates, packs arguments and launches. Unless it fails or
// has to copy an argument, it makes no string and, for a call of ordinary
// length, does not use the heap.

#include "Executable/Verify.h"
#include "Runtime/Arguments.h"
#include "Runtime/Evaluate.h"
#include "Runtime/HostCpu.h"
#include "Runtime/Layout.h"
#include "Runtime/Scratch.h"
#include "Runtime/Variant.h"

#include <cstring>
#include <set>

namespace mlir_fuse {
namespace {

struct Memory {
  void *data = nullptr;
  /// Empty if the caller owns it.
  Buffer buffer;
  /// Set if it is a temporary from the caller.
  std::shared_ptr<void> loan;
};

class Invocation {
public:
  Invocation(const Variant &variant, std::span<const int64_t> values,
             const Stream &stream, std::span<const Argument> arguments,
             std::span<Result> results, const ResultAllocator &allocator,
             const TemporaryAllocator &temporaries)
      : variant(variant), entry(variant.entry), values(values), stream(stream),
        device(*stream.state->device.state), arguments(arguments),
        results(results), allocator(allocator), temporaries(temporaries),
        argumentMemory(arguments.size()), allocations(entry.allocationCount) {}

  Status run() {
    FUSE_TRY(bindArguments());
    describeResults();
    Status status = entry.wholeProgram ? callWholeProgram() : runSteps();
    count(device.launches, launches);
    if (status.failed())
      for (Result &result : results)
        result = Result();
    else
      count(device.traces, entry.traces);
    return status;
  }

private:
  void count(detail::Counter &counter, int64_t amount) const {
    if (!stream.state->isTrial)
      counter.add(amount);
  }

  static size_t getBytes(const Argument &argument) {
    return *getDenseBytes(argument.shape, getByteWidth(argument.dtype));
  }

  Status bindArguments() {
    for (size_t i = 0; i < arguments.size(); ++i) {
      Memory &memory = argumentMemory[i];
      memory.data = arguments[i].data;
      if (entry.signature.arguments[i].strided || isPlain(arguments[i]))
        continue;
      FUSE_TRY(allocateFromPool(memory, getBytes(arguments[i])));
      FUSE_TRY(packArgument(stream, arguments[i], memory.data));
      count(device.argumentCopies, 1);
    }
    return {};
  }

  void describeResults() {
    for (size_t i = 0; i < results.size(); ++i) {
      Result &result = results[i];
      const TensorType &type = entry.signature.results[i];
      result.dtype = type.dtype;
      result.rank = type.shape.size();
      result.argument = -1;
      for (size_t axis = 0; axis < result.rank && !entry.wholeProgram; ++axis) {
        result.shape[axis] = values[entry.results[i].shape[axis]];
        result.strides[axis] = values[entry.results[i].strides[axis]];
      }
    }
  }

  Status runSteps() {
    for (const Step &step : entry.steps) {
      if (step.condition && !values[*step.condition])
        continue;
      if (step.kind == Step::Kind::Launch)
        FUSE_TRY(launch(step));
      else if (step.kind == Step::Kind::Allocate)
        FUSE_TRY(allocate(step));
      else
        allocations[step.allocation] = {};
    }
    for (size_t i = 0; i < arguments.size(); ++i)
      if (isCopiedBack(i))
        FUSE_TRY(unpackArgument(stream, arguments[i], argumentMemory[i].data));
    for (size_t i = 0; i < results.size(); ++i)
      FUSE_TRY(returnResult(i));
    return {};
  }

  bool isCopiedBack(size_t argument) const {
    const Parameter &parameter = entry.signature.arguments[argument];
    return argumentMemory[argument].buffer && parameter.written &&
           !parameter.donated;
  }

  Status allocateFromPool(Memory &memory, size_t bytes) {
    FUSE_TRY_VALUE(buffer, stream.allocate(bytes));
    memory = {buffer.getData(), std::move(buffer)};
    return {};
  }

  Status allocateResult(Memory &memory, size_t index, size_t bytes) {
    if (!allocator)
      return allocateFromPool(memory, bytes);
    memory.data = allocator(index, results[index], bytes);
    return checkGiven(memory, bytes, index);
  }

  Status allocateTemporary(Memory &memory, size_t bytes) {
    if (!temporaries)
      return allocateFromPool(memory, bytes);
    memory.loan = temporaries(bytes);
    memory.data = memory.loan.get();
    return checkGiven(memory, bytes, std::nullopt);
  }

  static Status checkGiven(const Memory &memory, size_t bytes,
                           std::optional<size_t> result) {
    if (!memory.data && bytes)
      return Error{
          ErrorCode::OutOfMemory,
          "out of memory: the caller's allocator has no " +
              std::to_string(bytes) + " bytes for " +
              (result ? "result " + std::to_string(*result) : "a temporary")};
    if (reinterpret_cast<uintptr_t>(memory.data) % kDenseAlignment && bytes)
      return Error{ErrorCode::InvalidArgument,
                   "the caller's allocator gave memory that is not aligned to "
                   "16 bytes"};
    return {};
  }

  Status allocate(const Step &step) {
    Scratch<int64_t, kMaxRank> shape(step.extents.size());
    for (size_t axis = 0; axis < step.extents.size(); ++axis)
      shape[axis] = values[step.extents[axis]];
    std::optional<size_t> bytes = getDenseBytes(shape.get(), step.elementBytes);
    if (!bytes)
      return Error{ErrorCode::InvalidArgument,
                   "a tensor has a negative extent, or a size that does not "
                   "fit in 64 bits, for arguments " +
                       formatArguments(arguments)};
    Memory &memory = allocations[step.allocation];
    if (std::optional<size_t> result = variant.returnedAs[step.allocation])
      return allocateResult(memory, *result, *bytes);
    return allocateTemporary(memory, *bytes);
  }

  uintptr_t getAddress(BufferRef buffer) const {
    return reinterpret_cast<uintptr_t>(
        buffer.kind == BufferRef::Kind::Allocation
            ? allocations[buffer.index].data
        : buffer.kind == BufferRef::Kind::Argument
            ? argumentMemory[buffer.index].data
            : variant.constants[buffer.index].data);
  }

  Status launch(const Step &step) {
    int64_t blocks = values[step.blocks];
    if (blocks <= 0)
      return {};
    // Every argument is stored as 8 bytes, and the next overwrites the excess.
    alignas(16) char packed[kMaxLaunchArgumentBytes + sizeof(uint64_t)];
    size_t size = 0;
    for (const LaunchArgument &argument : step.arguments) {
      uint64_t bits;
      if (argument.kind == LaunchArgument::Kind::Pointer) {
        bits = getAddress(argument.buffer) + values[argument.value];
      } else if (argument.kind == LaunchArgument::Kind::Integer) {
        bits = values[argument.value];
      } else if (argument.kind == LaunchArgument::Kind::Scalar) {
        bits = getScalarBits(arguments[argument.buffer.index]);
      } else {
        FUSE_TRY_VALUE(word, stream.state->getFaultWord());
        bits = reinterpret_cast<uintptr_t>(word);
      }
      size_t bytes = getPackedBytes(argument, entry.signature);
      size = alignUp(size, bytes);
      std::memcpy(packed + size, &bits, sizeof(bits));
      size += bytes;
    }
    FUSE_TRY_VALUE(function, variant.getFunction(step.kernel));
    FUSE_TRY(device.driver->launch(function, blocks,
                                   variant.kernels[step.kernel], {packed, size},
                                   stream.state->native));
    ++launches;
    return {};
  }

  /// Gives result `index` new memory, which the caller fills.
  Status renewResult(size_t index, size_t bytes) {
    Memory memory;
    FUSE_TRY(allocateResult(memory, index, bytes));
    results[index].data = memory.data;
    results[index].buffer = std::move(memory.buffer);
    return {};
  }

  Status returnCopy(size_t index, const void *data, size_t bytes) {
    FUSE_TRY(renewResult(index, bytes));
    return stream.copy(results[index].data, data, bytes, CopyKind::OnDevice);
  }

  Status returnResult(size_t index) {
    Result &result = results[index];
    auto [kind, source] = entry.results[index].buffer;
    if (kind == BufferRef::Kind::Allocation) {
      result.data = allocations[source].data;
      result.buffer = allocations[source].buffer;
      return {};
    }
    // The caller may write a result, so it cannot be the constant itself.
    if (kind == BufferRef::Kind::Constant)
      return returnCopy(index, variant.constants[source].data,
                        variant.constants[source].bytes);

    const Argument &argument = arguments[source];
    if (argumentMemory[source].buffer) {
      if (!isCopiedBack(source) ||
          !std::ranges::equal(result.getShape(), argument.shape))
        return returnCopy(index, argumentMemory[source].data,
                          getBytes(argument));
      std::ranges::copy(getStrides(argument), result.strides.begin());
    }
    result.data = argument.data;
    result.buffer = {};
    result.argument = static_cast<int>(source);
    return {};
  }

  Status callWholeProgram() {
    std::vector<int64_t> in, out;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Argument &argument = arguments[i];
      in.push_back(static_cast<int64_t>(
          argument.scalar
              ? getScalarBits(argument)
              : reinterpret_cast<uintptr_t>(argumentMemory[i].data)));
      in.insert(in.end(), argument.shape.begin(), argument.shape.end());
    }
    for (const Result &result : results)
      out.resize(out.size() + 2 + 2 * result.rank);
    FUSE_TRY_VALUE(function, variant.getFunction(*entry.wholeProgram));
    auto *program = reinterpret_cast<int32_t (*)(const int64_t *, int64_t *)>(
        getHostAddress(function));
    ++launches;
    DefaultFloatMode mode;
    if (int32_t fault = program(in.data(), out.data()))
      return device.makeFaultError(fault);
    return takeWholeProgramResults(out);
  }

  Status takeWholeProgramResults(std::span<const int64_t> out) {
    Status status;
    std::set<int64_t> allocated;
    for (size_t i = 0; i < results.size(); ++i) {
      Result &result = results[i];
      Argument view{result.dtype, reinterpret_cast<void *>(out[1]),
                    out.subspan(2, result.rank),
                    out.subspan(2 + result.rank, result.rank)};
      allocated.insert(out[0]);
      out = out.subspan(2 + 2 * result.rank);
      std::ranges::copy(view.shape, result.shape.begin());
      std::ranges::copy(getDenseStrides(view.shape), result.strides.begin());
      if (!status.failed())
        status = renewResult(i, getBytes(view));
      if (!status.failed())
        status = packArgument(stream, view, result.data);
    }
    for (int64_t address : allocated)
      std::free(reinterpret_cast<void *>(address));
    return status;
  }

  const Variant &variant;
  const Entry &entry;
  std::span<const int64_t> values;
  const Stream &stream;
  detail::DeviceState &device;
  std::span<const Argument> arguments;
  std::span<Result> results;
  const ResultAllocator &allocator;
  const TemporaryAllocator &temporaries;

  /// An argument has a buffer here if it was copied.
  Scratch<Memory, 64> argumentMemory, allocations;
  int64_t launches = 0;
};
} // namespace

Status invoke(const Variant &variant, std::span<const int64_t> values,
              const Stream &stream, std::span<const Argument> arguments,
              std::span<Result> results, const ResultAllocator &allocator,
              const TemporaryAllocator &temporaries) {
  return Invocation(variant, values, stream, arguments, results, allocator,
                    temporaries)
      .run();
}

} // namespace mlir_fuse
