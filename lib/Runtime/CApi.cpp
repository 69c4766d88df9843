// The C interface.

#include "Runtime/LaunchJson.h"
#include "Runtime/Scratch.h"
#include "mlir-fuse/Runtime/Program.h"
#include "mlir-fuse/c/Runtime.h"

#include <cstring>
#include <map>
#include <mutex>

using namespace mlir_fuse;

static_assert(FuseKernelFault == static_cast<int>(ErrorCode::KernelFault) &&
              FuseU4 == static_cast<int>(DType::U4) &&
              FuseCopyOnDevice == static_cast<int>(CopyKind::OnDevice) &&
              FuseMaxRank == kMaxRank);

struct FuseError {
  Error error;
};

struct FuseDevice {
  /// The result lives until fuseStreamForget.
  Expected<const Stream *> getStream(void *native) {
    if (!native)
      return &defaultStream;
    std::lock_guard lock(mutex);
    auto found = streams.find(native);
    if (found == streams.end()) {
      FUSE_TRY_VALUE(stream, Stream::wrap(device, native));
      found = streams.emplace(native, stream).first;
    }
    return &found->second;
  }

  Device device;
  Stream defaultStream;
  std::string info;
  std::mutex mutex;
  std::map<void *, Stream> streams;
};

struct FuseProgram {
  FuseDevice *device;
  Program program;
  std::string signature;
};

/// Runs `body`, and lets no exception reach the caller.
template <typename Body>
static FuseError *guard(Body body) {
  try {
    Status status = body();
    return status.failed() ? new FuseError{status.getError()} : nullptr;
  } catch (const std::exception &exception) {
    return new FuseError{
        {ErrorCode::OutOfMemory,
         std::string("the host is out of resources: ") + exception.what()}};
  }
}

static FuseBuffer *wrap(Buffer buffer) {
  return reinterpret_cast<FuseBuffer *>(buffer.detach());
}

static Buffer unwrap(FuseBuffer *buffer) {
  return Buffer(reinterpret_cast<detail::Block *>(buffer));
}

static Status convertArguments(const FuseArgument *from,
                               std::span<Argument> to) {
  for (size_t i = 0; i < to.size(); ++i) {
    const auto &[data, dtype, rank, shape, strides] = from[i];
    if (dtype < FuseI1 || dtype >= kDTypeCount || rank < FuseScalarRank ||
        (rank > 0 && !shape))
      return Error{ErrorCode::InvalidArgument,
                   "argument " + std::to_string(i) +
                       ": its dtype or rank is invalid, or it has no shape"};
    size_t axes = std::max(rank, 0);
    to[i] = {static_cast<DType>(dtype),
             data,
             {shape, axes},
             {strides, strides ? axes : 0},
             rank == FuseScalarRank};
  }
  return {};
}

/// All but the ownership of its buffer.
static void convertResult(const Result &from, FuseResult &to) {
  to.data = from.data;
  to.buffer = nullptr;
  to.dtype = static_cast<int32_t>(from.dtype);
  to.rank = static_cast<int32_t>(from.rank);
  to.argument = from.argument;
  std::ranges::copy(from.getShape(), to.shape);
  std::ranges::copy(from.getStrides(), to.strides);
}

FuseErrorCode fuseErrorGetCode(const FuseError *error) {
  return static_cast<FuseErrorCode>(error->error.code);
}

const char *fuseErrorGetMessage(const FuseError *error) {
  return error->error.message.c_str();
}

void fuseErrorRelease(FuseError *error) { delete error; }

FuseError *fuseDeviceOpen(const char *name, FuseDevice **result) {
  return guard([&]() -> Status {
    FUSE_TRY_VALUE(device, Device::open(name ? name : "auto"));
    FUSE_TRY_VALUE(stream, Stream::wrap(device));
    const DeviceInfo &info = device.getInfo();
    *result = new FuseDevice{device, stream,
                             dumpJson({{"id", info.id},
                                       {"name", info.name},
                                       {"target", info.target},
                                       {"wave_size", info.waveSize},
                                       {"compute_units", info.computeUnits}})};
    return {};
  });
}

void fuseDeviceRelease(FuseDevice *device) { delete device; }

const char *fuseDeviceGetInfo(const FuseDevice *device) {
  return device->info.c_str();
}

void fuseDeviceGetCounters(const FuseDevice *device, FuseCounters *counters) {
  static_assert(sizeof(FuseCounters) == offsetof(Counters, hostOps));
  Counters all = device->device.getCounters();
  std::memcpy(counters, &all, sizeof(FuseCounters));
}

void fuseDeviceGetHostCounters(const FuseDevice *device,
                               FuseHostCounters *counters) {
  Counters all = device->device.getCounters();
  *counters = {all.hostOps, all.externalCalls, all.readbacks};
}

void fuseDeviceSetMemoryLimit(FuseDevice *device, size_t bytes) {
  device->device.setMemoryLimit(bytes);
}

FuseError *fuseDeviceTrim(FuseDevice *device) {
  return guard([&] { return device->device.trim(); });
}

FuseError *fuseStreamSynchronize(FuseDevice *device, void *native) {
  return guard([&]() -> Status {
    FUSE_TRY_VALUE(stream, device->getStream(native));
    return stream->synchronize();
  });
}

void fuseStreamForget(FuseDevice *device, void *native) {
  std::lock_guard lock(device->mutex);
  device->streams.erase(native);
}

FuseError *fuseBufferAllocate(FuseDevice *device, void *native, size_t bytes,
                              FuseBuffer **result) {
  return guard([&]() -> Status {
    FUSE_TRY_VALUE(stream, device->getStream(native));
    FUSE_TRY_VALUE(buffer, stream->allocate(bytes));
    *result = wrap(std::move(buffer));
    return {};
  });
}

void *fuseBufferGetData(FuseBuffer *buffer) {
  Buffer borrowed = unwrap(buffer);
  void *data = borrowed.getData();
  borrowed.detach();
  return data;
}

void fuseBufferRelease(FuseBuffer *buffer) { unwrap(buffer); }

FuseError *fuseCopy(FuseDevice *device, void *native, void *to,
                    const void *from, size_t bytes, FuseCopyKind kind) {
  return guard([&]() -> Status {
    FUSE_TRY_VALUE(stream, device->getStream(native));
    return stream->copy(to, from, bytes, static_cast<CopyKind>(kind));
  });
}

FuseError *fuseProgramCreate(FuseDevice *device, const void *bytes, size_t size,
                             const char *json, FuseProgram **result) {
  return guard([&]() -> Status {
    FUSE_TRY_VALUE(options, readCompileOptions(json ? json : "{}"));
    FUSE_TRY_VALUE(program,
                   Program::create(device->device,
                                   {static_cast<const char *>(bytes), size},
                                   std::move(options)));
    *result = new FuseProgram{device, program,
                              writeSignature(program.getSignature())};
    return {};
  });
}

void fuseProgramRelease(FuseProgram *program) { delete program; }

const char *fuseProgramGetSignature(const FuseProgram *program) {
  return program->signature.c_str();
}

static FuseArgument toC(const Argument &argument) {
  return {argument.data, static_cast<int32_t>(argument.dtype),
          argument.scalar ? FuseScalarRank
                          : static_cast<int32_t>(argument.shape.size()),
          argument.shape.data()};
}

namespace {
struct CallFromC : FuseCall {
  explicit CallFromC(const ExternalCall &call) : call(call) {
    for (std::span<const Argument> list : {call.arguments, call.results})
      std::ranges::transform(list, std::back_inserter(views), toC);
    stream = call.stream.getNative();
    arguments = views.data();
    argumentCount = call.arguments.size();
    results = arguments + argumentCount;
    resultCount = call.results.size();
  }

  const ExternalCall &call;
  /// The arguments, and then the results.
  std::vector<FuseArgument> views;
};
} // namespace

FuseError *fuseProgramRegisterFunction(FuseProgram *program, const char *name,
                                       FuseFunction function, void *context) {
  return guard([&]() -> Status {
    if (!name || !function)
      return Error{ErrorCode::InvalidArgument,
                   "expected a name and a function, got null"};
    program->program.registerFunction(
        name, [=](const ExternalCall &call) -> Status {
          CallFromC converted(call);
          if (const char *message = function(context, &converted))
            return Error{ErrorCode::KernelFault, message};
          return {};
        });
    return {};
  });
}

FuseError *fuseCallAllocateResult(FuseCall *handle, size_t index,
                                  const int64_t *shape) {
  return guard([&]() -> Status {
    auto *converted = static_cast<CallFromC *>(handle);
    const ExternalCall &call = converted->call;
    bool hasShape = shape && index < call.results.size();
    FUSE_TRY(call.allocate(
        index, {shape, hasShape ? call.results[index].shape.size() : 0}));
    converted->views[call.arguments.size() + index] = toC(call.results[index]);
    return {};
  });
}

FuseError *fuseProgramRun(FuseProgram *program, void *native,
                          const FuseArgument *cArguments, size_t argumentCount,
                          FuseResult *cResults, size_t resultCount,
                          const FuseAllocator *cAllocator) {
  return guard([&]() -> Status {
    FUSE_TRY_VALUE(stream, program->device->getStream(native));
    Scratch<Argument, 32> arguments(argumentCount);
    FUSE_TRY(convertArguments(cArguments, arguments.get()));
    ResultAllocator allocator;
    if (cAllocator)
      allocator = [=](size_t index, const Result &result, size_t bytes) {
        convertResult(result, cResults[index]);
        return cAllocator->allocate(cAllocator->context, index,
                                    &cResults[index], bytes);
      };
    Scratch<Result, 8> results(resultCount);
    FUSE_TRY(program->program.run(*stream, arguments.get(), results.get(),
                                  allocator));
    for (size_t i = 0; i < resultCount; ++i) {
      convertResult(results[i], cResults[i]);
      cResults[i].buffer = wrap(std::move(results[i].buffer));
    }
    return {};
  });
}

FuseError *fuseProgramExplain(FuseProgram *program,
                              const FuseArgument *cArguments,
                              size_t argumentCount, char **json) {
  return guard([&]() -> Status {
    std::vector<Argument> arguments(argumentCount);
    FUSE_TRY(convertArguments(cArguments, arguments));
    FUSE_TRY_VALUE(launches, program->program.getLaunches(arguments));
    *json =
        strdup(dumpJson({{"launches", toJson(launches)},
                         {"explanation", program->program.getExplanation()},
                         {"cache_warning", program->program.getCacheWarning()}})
                   .c_str());
    return {};
  });
}
