// Runs a program from a file once, with files for its inputs and outputs.

#include "Runner/Runner.h"

#include "Runner/Inputs.h"
#include "Runner/Npy.h"
#include "Runtime/LaunchJson.h"
#include "Runtime/Timing.h"
#include "Runtime/Wording.h"
#include "mlir-fuse/Executable/Executable.h"

#include <iomanip>
#include <sstream>

namespace mlir_fuse {

/// Without --explain, only so many launches are listed.
constexpr size_t kLaunchesShown = 8;
constexpr double kBatchSeconds = 0.05;
/// Too long for any cache.
constexpr size_t kCopyBytes = 512 << 20;

/// Bytes read plus bytes written a second.
static Expected<double> measureCopyRate(const Stream &stream) {
  FUSE_TRY_VALUE(from, stream.allocate(kCopyBytes));
  FUSE_TRY_VALUE(to, stream.allocate(kCopyBytes));
  // Pages that nobody wrote are all one page, which the cache would hold.
  FUSE_TRY(stream.copy(from.getData(), std::string(kCopyBytes, 1).data(),
                       kCopyBytes, CopyKind::ToDevice));
  auto copy = [&] {
    return stream.copy(to.getData(), from.getData(), kCopyBytes,
                       CopyKind::OnDevice);
  };
  FUSE_TRY_VALUE(seconds, measureSeconds(stream, kBatchSeconds, copy));
  return 2 * kCopyBytes / seconds;
}

static Expected<Program> openProgram(const Device &device,
                                     const RunRequest &request) {
  FUSE_TRY_VALUE(bytes, readFile(request.program));
  CompileOptions options = request.options;
  options.sourceName = request.program == "-" ? "<stdin>" : request.program;
  // A .fuse file with a damaged start would get a parser's message about MLIR.
  bool isCompiled = isExecutable(bytes) || request.program.ends_with(".fuse");
  if (isCompiled && (!options.fusion || options.fastMath || options.autotune ||
                     !options.schedule.empty()))
    return Error{ErrorCode::InvalidArgument,
                 options.sourceName +
                     " is compiled already, and --no-fusion, --fast-math, "
                     "--schedule and --autotune need a source"};
  Expected<Program> program =
      isCompiled && !isExecutable(bytes)
          ? Error{ErrorCode::InvalidFile, "not a .fuse file"}
          : Program::create(device, std::move(bytes), options);
  if (!program.failed() || !isCompiled)
    return program;
  return Error{program.getError().code,
               options.sourceName + ": " + program.getError().message};
}

namespace {
class Run {
public:
  Run(const RunRequest &request, Stream stream, Program program)
      : request(request), stream(std::move(stream)),
        program(std::move(program)), signature(this->program.getSignature()) {}

  Expected<RunSummary> run() {
    if (!request.outputs.empty() &&
        request.outputs.size() != signature.results.size())
      return Error{ErrorCode::InvalidArgument,
                   "@" + signature.name + " has " +
                       countOf(signature.results.size(), "result") + ", got " +
                       std::to_string(request.outputs.size()) + " --output"};
    FUSE_TRY(prepareArguments());
    FUSE_TRY(callOnce());
    FUSE_TRY(describeCall());
    if (request.bench)
      FUSE_TRY(bench());
    std::vector<Output> files;
    for (size_t i = 0; i < request.outputs.size(); ++i) {
      files.push_back({request.outputs[i], writeNpy(outputs[i])});
      std::string().swap(outputs[i].bytes);
    }
    files.push_back({request.report, dumpJson(report) + "\n"});
    std::string warning = stream.getDevice().getWarning();
    return RunSummary{std::move(files), text.str(),
                      warning.empty() ? program.getCacheWarning() : warning};
  }

private:
  Status prepareArguments() {
    FUSE_TRY_VALUE(
        tensors, request.inputs.empty()
                     ? makeRandomInputs(signature, request.shapes, request.seed)
                     : readInputs(signature, request.inputs));
    inputs = std::move(tensors);
    for (size_t i = 0; i < inputs.size(); ++i) {
      HostTensor &input = inputs[i];
      Argument &argument = arguments.emplace_back(
          Argument{input.dtype, input.bytes.data(), input.shape});
      bytesMoved += input.bytes.size();
      argument.scalar = signature.arguments[i].scalar && input.shape.empty();
      if (argument.scalar)
        continue;
      FUSE_TRY_VALUE(buffer, stream.allocate(input.bytes.size()));
      argument.data = buffers.emplace_back(buffer).getData();
      FUSE_TRY(stream.copy(argument.data, input.bytes.data(),
                           input.bytes.size(), CopyKind::ToDevice));
      std::string().swap(input.bytes);
    }
    return {};
  }

  Status callOnce() {
    std::vector<Result> results(signature.results.size());
    FUSE_TRY(program.run(stream, arguments, results));
    FUSE_TRY(stream.synchronize());
    for (const Result &result : results) {
      FUSE_TRY_VALUE(output, download(stream, result));
      bytesMoved += output.bytes.size();
      outputs.push_back(std::move(output));
    }
    return {};
  }

  Status describeCall() {
    const DeviceInfo &device = stream.getDevice().getInfo();
    Counters counters = stream.getDevice().getCounters();
    FUSE_TRY_VALUE(launches, program.getLaunches(arguments));
    report = {{"version", 1},
              {"entry", signature.name},
              {"device", device.id.substr(0, device.id.find(':'))},
              {"device_ordinal", device.ordinal},
              {"device_name", device.name},
              {"target", device.target},
              {"traces", counters.traces},
              {"launches", counters.launches},
              {"compilations", counters.compilations},
              {"cache_hits", counters.cacheHits},
              {"schedules_timed", counters.schedulesTimed},
              {"host_ops", counters.hostOps},
              {"readbacks", counters.readbacks},
              {"kernels", toJson(launches)},
              {"cache_warning", program.getCacheWarning()}};

    text << program.getExplanation() << "device: " << device.id << " ("
         << (device.kind == DeviceKind::Cpu
                 ? countOf(device.computeUnits, "thread")
                 : device.target)
         << ", " << device.name << ")\n@" << signature.name << ": "
         << countOf(counters.traces, "trace") << " in "
         << countOf(counters.launches, "launch") << "; "
         << countOf(counters.compilations, "kernel") << " compiled, "
         << counters.cacheHits << " from the cache";
    if (counters.schedulesTimed)
      text << "; " << countOf(counters.schedulesTimed, "schedule") << " timed";
    if (counters.hostOps)
      text << "; " << countOf(counters.hostOps, "op") << " on the host";
    if (counters.readbacks)
      text << "; " << countOf(counters.readbacks, "element") << " read back";
    text << "\n";
    size_t shown = request.options.explain
                       ? launches.size()
                       : std::min(launches.size(), kLaunchesShown);
    for (const LaunchInfo &launch : std::span(launches).first(shown))
      text << "  " << launch.description << " ["
           << countOf(launch.blocks, "block") << "]\n";
    if (shown < launches.size())
      text << "  and " << launches.size() - shown << " more\n";
    for (size_t i = 0; i < outputs.size(); ++i)
      text << "result " << i << ": " << summarize(outputs[i]) << "\n";
    return {};
  }

  Status bench() {
    std::vector<Result> results(signature.results.size());
    auto call = [&] {
      for (Result &result : results)
        result.buffer = {};
      return program.run(stream, arguments, results);
    };
    FUSE_TRY_VALUE(seconds, measureSeconds(stream, kBatchSeconds, call));
    FUSE_TRY_VALUE(copyRate, measureCopyRate(stream));
    double rate = static_cast<double>(bytesMoved) / seconds;
    report["bench"] = {{"microseconds", seconds * 1e6},
                       {"bytes", bytesMoved},
                       {"gb_per_s", rate * 1e-9},
                       {"copy_gb_per_s", copyRate * 1e-9}};
    text << std::fixed << std::setprecision(2) << "time: " << seconds * 1e6
         << " us a call, " << rate * 1e-9 << " GB/s, " << std::setprecision(1)
         << 100 * rate / copyRate << "% of the device's copy rate ("
         << std::setprecision(2) << copyRate * 1e-9 << " GB/s)\n";
    return {};
  }

  const RunRequest &request;
  Stream stream;
  Program program;
  const Signature &signature;

  std::vector<HostTensor> inputs, outputs;
  std::vector<Buffer> buffers;
  std::vector<Argument> arguments;
  /// Each input and each output once: the least that any kernel could move.
  size_t bytesMoved = 0;
  nlohmann::json report;
  std::ostringstream text;
};
} // namespace

Expected<RunSummary> runFile(const RunRequest &request) {
  if (!request.inputs.empty() && !request.shapes.empty())
    return Error{ErrorCode::InvalidArgument,
                 "--shape sizes random inputs, and cannot go with --input"};
  FUSE_TRY_VALUE(device, Device::open(request.device));
  FUSE_TRY_VALUE(program, openProgram(device, request));
  FUSE_TRY_VALUE(stream, Stream::wrap(device));
  return Run(request, stream, program).run();
}

} // namespace mlir_fuse
