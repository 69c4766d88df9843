// The launch path: runs an entry's steps. Unless it fails, copies an argument,
// loops or calls, it makes no string and, for an entry of ordinary length, does
// not use the heap.

#include "Executable/Verify.h"
#include "Runtime/Arguments.h"
#include "Runtime/Evaluate.h"
#include "Runtime/Layout.h"
#include "Runtime/Memory.h"
#include "Runtime/Scratch.h"
#include "Runtime/Variant.h"

#include <cstring>

namespace mlir_fuse {
namespace {

/// Each level of calls takes a few KB of the thread's stack.
constexpr int kMaxCallDepth = 1000;

class Invocation {
public:
  Invocation(const Variant &variant, const Routine &routine,
             std::span<int64_t> values, const Stream &stream,
             std::span<const Argument> arguments, std::span<Result> results,
             const ResultAllocator &allocator,
             const TemporaryAllocator &temporaries, int callDepth)
      : variant(variant), routine(routine), entry(routine.entry),
        values(values), stream(stream), device(*stream.state->device.state),
        arguments(arguments), results(results), allocator(allocator),
        temporaries(temporaries), callDepth(callDepth),
        argumentMemory(arguments.size()), allocations(entry.allocationCount) {}

  Status run() {
    FUSE_TRY(bindArguments());
    Status status =
        entry.wholeProgram || entry.external ? callForeignCode() : runBody();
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
    stream.state->count(counter, amount);
  }

  static size_t getBytes(const Argument &argument) {
    return *getDenseBytes(argument.shape, argument.dtype);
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

  void describeResult(size_t index) {
    Result &result = results[index];
    const TensorType &type = entry.signature.results[index];
    result.dtype = type.dtype;
    result.rank = type.shape.size();
    result.argument = -1;
    for (size_t axis = 0; axis < result.rank && !entry.results.empty();
         ++axis) {
      result.shape[axis] = values[entry.results[index].shape[axis]];
      result.strides[axis] = values[entry.results[index].strides[axis]];
    }
  }

  Status runBody() {
    FUSE_TRY(runSteps(0, entry.steps.size()));
    for (size_t i = 0; i < arguments.size(); ++i)
      if (isCopiedBack(i))
        FUSE_TRY(unpackArgument(stream, arguments[i], argumentMemory[i].data));
    for (size_t i = 0; i < results.size(); ++i)
      FUSE_TRY(returnResult(i));
    return {};
  }

  Status runSteps(size_t begin, size_t end) {
    for (size_t index = begin; index < end; ++index) {
      const Step &step = entry.steps[index];
      if (step.kind == Step::Kind::Loop) {
        FUSE_TRY(runLoop(step, index + 1));
        index += step.length;
      } else if (!step.condition || values[*step.condition]) {
        FUSE_TRY(runStep(step));
        if (!step.targets.empty())
          evaluateAgain(entry, routine.outdatedBy[index], values);
      }
    }
    return {};
  }

  Status runLoop(const Step &loop, size_t body) {
    ++loopDepth;
    while (loop.condition && values[*loop.condition]) {
      FUSE_TRY(runSteps(body, body + loop.length));
      spares.endIteration();
    }
    if (--loopDepth == 0)
      spares.clear();
    return {};
  }

  Status runStep(const Step &step) {
    switch (step.kind) {
    case Step::Kind::Launch:
      return launch(step);
    case Step::Kind::Allocate:
      return allocate(step);
    case Step::Kind::Free:
      if (loopDepth)
        spares.add(std::move(allocations[step.allocation]));
      allocations[step.allocation] = {};
      break;
    case Step::Kind::Assign:
      assign(step);
      break;
    case Step::Kind::Read:
      return read(step);
    case Step::Kind::Check:
      if (!values[step.check.condition])
        return makeFailure(step.check, values, arguments);
      break;
    case Step::Kind::Call:
      return call(step);
    case Step::Kind::Loop:
      break;
    }
    return {};
  }

  //===- Memory -----------------------------------------------------------===//

  bool isCopiedBack(size_t argument) const {
    const Parameter &parameter = entry.signature.arguments[argument];
    return argumentMemory[argument].buffer && parameter.written &&
           !parameter.donated;
  }

  Status allocateFromPool(Memory &memory, size_t bytes) {
    FUSE_TRY_VALUE(buffer, stream.allocate(bytes));
    memory = {buffer.getData(), bytes, std::move(buffer)};
    return {};
  }

  Status allocateResult(Memory &memory, size_t index, size_t bytes) {
    if (!allocator)
      return allocateFromPool(memory, bytes);
    memory = {allocator(index, results[index], bytes), bytes};
    memory.isResult = true;
    return checkGiven(memory, bytes, index);
  }

  Status allocateTemporary(Memory &memory, size_t bytes) {
    if (spares.take(bytes, memory))
      return {};
    if (!temporaries)
      return allocateFromPool(memory, bytes);
    memory = {.bytes = bytes, .loan = temporaries(bytes)};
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
    if (std::optional<size_t> result = routine.returnedAs[step.allocation]) {
      describeResult(*result);
      return allocateResult(memory, *result, *bytes);
    }
    return allocateTemporary(memory, *bytes);
  }

  void *getData(BufferRef buffer) const {
    return buffer.kind == BufferRef::Kind::Allocation
               ? allocations[buffer.index].data
           : buffer.kind == BufferRef::Kind::Argument
               ? argumentMemory[buffer.index].data
               : variant.constants[buffer.index].data;
  }

  uintptr_t getAddress(BufferRef buffer) const {
    return reinterpret_cast<uintptr_t>(getData(buffer));
  }

  /// An allocation is left empty.
  Memory takeMemory(BufferRef buffer) {
    auto [kind, index] = buffer;
    if (kind == BufferRef::Kind::Allocation)
      return std::exchange(allocations[index], {});
    if (kind == BufferRef::Kind::Constant)
      return {getData(buffer), variant.constants[index].bytes};
    return {.data = getData(buffer),
            .bytes = getBytes(arguments[index]),
            .argument = static_cast<int>(index)};
  }

  //===- Steps ------------------------------------------------------------===//

  /// Its frame is large, and must not be part of each level of calls.
  [[gnu::noinline]] Status launch(const Step &step) {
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
        FUSE_TRY_VALUE(words, stream.state->getFaultWords());
        bits = reinterpret_cast<uintptr_t>(
            words + routine.faultWords[&step - entry.steps.data()]);
      }
      size_t bytes = getPackedBytes(argument, entry.signature);
      size = alignUp(size, bytes);
      std::memcpy(packed + size, &bits, sizeof(bits));
      size += bytes;
    }
    FUSE_TRY_VALUE(function, variant.getFunction(step.kernel, stream));
    FUSE_TRY(device.driver->launch(function, blocks,
                                   variant.kernels[step.kernel], {packed, size},
                                   stream.state->native));
    ++launches;
    return {};
  }

  /// The variables of a target, and the expressions that a source has for them.
  static std::span<const ExprId> getNumbers(const ResultRef &value) {
    return value.scalar ? std::span(&*value.scalar, 1) : std::span(value.shape);
  }

  void setVariable(ExprId id, int64_t value) {
    if (const Expr &expr = entry.expressions[id]; expr.op == ExprOp::Variable)
      values[id] = signExtend(value, expr.bits);
  }

  /// A target may be another's source, so all are read before any is written.
  void assign(const Step &step) {
    movedNumbers.clear();
    movedMemory.clear();
    for (const ResultRef &source : step.sources) {
      for (ExprId id : getNumbers(source))
        movedNumbers.push_back(values[id]);
      if (!source.scalar)
        movedMemory.push_back(takeMemory(source.buffer));
    }
    auto number = movedNumbers.begin();
    auto memory = movedMemory.begin();
    for (const ResultRef &target : step.targets) {
      for (ExprId id : getNumbers(target))
        setVariable(id, *number++);
      if (!target.scalar)
        allocations[target.buffer.index] = std::move(*memory++);
    }
  }

  Status read(const Step &step) {
    ExprId variable = getNumbers(step.targets[0])[0];
    uintptr_t address =
        getAddress(step.sources[0].buffer) + values[step.offset];
    int64_t bits = 0;
    count(device.readbacks, 1);
    FUSE_TRY(stream.copy(&bits, reinterpret_cast<void *>(address),
                         (entry.expressions[variable].bits + 7) / 8,
                         CopyKind::ToHost));
    setVariable(variable, bits);
    return {};
  }

  //===- Calls ------------------------------------------------------------===//

  Status call(const Step &step) {
    const Routine &callee = variant.functions[step.function];
    const Signature &signature = callee.entry.signature;
    if (callDepth == kMaxCallDepth)
      return Error{ErrorCode::InvalidArgument,
                   "calls of @" + signature.name + " nest more than " +
                       std::to_string(kMaxCallDepth) + " deep"};
    std::vector<std::vector<int64_t>> numbers(step.sources.size());
    std::vector<Argument> passed;
    for (size_t i = 0; i < step.sources.size(); ++i) {
      const ResultRef &source = step.sources[i];
      DType dtype = signature.arguments[i].type.dtype;
      for (ExprId id : getNumbers(source))
        numbers[i].push_back(values[id]);
      if (source.scalar && dtype == DType::I1)
        numbers[i][0] &= 1;
      passed.push_back(
          source.scalar ? Argument{.dtype = dtype,
                                   .data = numbers[i].data(),
                                   .scalar = true}
                        : Argument{dtype, getData(source.buffer), numbers[i]});
    }
    FUSE_TRY(checkArguments(signature, passed, /*readsUnaligned=*/true));
    std::vector<int64_t> calleeValues(callee.entry.expressions.size());
    evaluate(callee.entry, passed, calleeValues);
    FUSE_TRY(callee.checkAssertions(calleeValues, passed));

    std::vector<int64_t> scalars(step.targets.size());
    std::vector<Result> returned(step.targets.size());
    for (size_t i = 0; i < returned.size(); ++i)
      if (step.targets[i].scalar)
        returned[i].data = &scalars[i];
    const ResultAllocator none;
    FUSE_TRY(std::make_unique<Invocation>(variant, callee, calleeValues, stream,
                                          passed, returned, none, temporaries,
                                          callDepth + 1)
                 ->run());
    for (size_t i = 0; i < returned.size(); ++i) {
      const ResultRef &target = step.targets[i];
      Result &result = returned[i];
      if (target.scalar) {
        setVariable(*target.scalar, scalars[i]);
        continue;
      }
      for (size_t axis = 0; axis < result.rank; ++axis)
        setVariable(target.shape[axis], result.shape[axis]);
      allocations[target.buffer.index] = {
          result.data,
          getDenseBytes(result.getShape(), result.dtype).value_or(0),
          std::move(result.buffer)};
    }
    return {};
  }

  Status callForeignCode() {
    std::vector<Argument> dense(arguments.begin(), arguments.end());
    for (size_t i = 0; i < dense.size(); ++i) {
      dense[i].data = argumentMemory[i].data;
      dense[i].strides = {};
    }
    for (size_t i = 0; i < results.size(); ++i) {
      if (callDepth == 0)
        results[i].data = nullptr;
      describeResult(i);
    }
    CallSite site{stream, dense, results,
                  std::bind_front(&Invocation::renewResult, this)};
    if (!entry.wholeProgram)
      return variant.externals->call(entry.signature, site);
    FUSE_TRY_VALUE(function,
                   variant.getFunction(*entry.wholeProgram, variant.host));
    return callOnHost(function, variant.host, site);
  }

  //===- Results ----------------------------------------------------------===//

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

  /// A step that calls has given it room on the host. An entry returns a 0-d
  /// tensor.
  Status returnScalar(size_t index, int64_t bits) {
    Result &result = results[index];
    size_t bytes = getByteWidth(result.dtype);
    if (result.dtype == DType::I1)
      bits &= 1;
    if (callDepth > 0) {
      std::memcpy(result.data, &bits, bytes);
      return {};
    }
    FUSE_TRY(renewResult(index, bytes));
    return stream.copy(result.data, &bits, bytes, CopyKind::ToDevice);
  }

  /// What a loop, a branch or a call gave was allocated before anyone knew that
  /// it would be a result, so it may have to move.
  Status returnAllocation(size_t index, Memory &memory) {
    if (memory.argument >= 0)
      return returnArgument(index, memory.argument);
    if (!memory.isResult && (allocator || !memory.buffer)) {
      Memory moved;
      FUSE_TRY(allocateResult(moved, index, memory.bytes));
      FUSE_TRY(stream.copy(moved.data, memory.data, memory.bytes,
                           CopyKind::OnDevice));
      memory = std::move(moved);
    }
    results[index].data = memory.data;
    results[index].buffer = memory.buffer;
    return {};
  }

  Status returnResult(size_t index) {
    describeResult(index);
    const ResultRef &result = entry.results[index];
    if (result.scalar)
      return returnScalar(index, values[*result.scalar]);
    auto [kind, source] = result.buffer;
    if (kind == BufferRef::Kind::Allocation)
      return returnAllocation(index, allocations[source]);
    // The caller may write a result, so it cannot be the constant itself.
    if (kind == BufferRef::Kind::Constant)
      return returnCopy(index, variant.constants[source].data,
                        variant.constants[source].bytes);
    return returnArgument(index, source);
  }

  Status returnArgument(size_t index, size_t source) {
    Result &result = results[index];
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

  const Variant &variant;
  const Routine &routine;
  const Entry &entry;
  std::span<int64_t> values;
  const Stream &stream;
  detail::DeviceState &device;
  std::span<const Argument> arguments;
  std::span<Result> results;
  const ResultAllocator &allocator;
  const TemporaryAllocator &temporaries;
  /// How many calls and loops are around the step that is running.
  int callDepth, loopDepth = 0;

  /// An argument has a buffer here if it was copied.
  Scratch<Memory, 64> argumentMemory, allocations;
  SpareMemory spares;
  std::vector<int64_t> movedNumbers;
  std::vector<Memory> movedMemory;
  int64_t launches = 0;
};
} // namespace

Status invoke(const Variant &variant, std::span<int64_t> values,
              const Stream &stream, std::span<const Argument> arguments,
              std::span<Result> results, const ResultAllocator &allocator,
              const TemporaryAllocator &temporaries) {
  for (const std::string &name : variant.externalNames)
    FUSE_TRY(variant.externals->find(name));
  return Invocation(variant, variant, values, stream, arguments, results,
                    allocator, temporaries, /*callDepth=*/0)
      .run();
}

} // namespace mlir_fuse
