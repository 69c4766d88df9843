// Finds the executable for a call: among those so far, in the cache, or by
// compiling one more.

#include "Runtime/Arguments.h"
#include "Runtime/CompilerClient.h"
#include "Runtime/Evaluate.h"
#include "Runtime/Layout.h"
#include "Runtime/Scratch.h"
#include "Runtime/Trial.h"
#include "Runtime/Wording.h"

#include <set>

namespace mlir_fuse {

/// After this many, a program compiles one executable that takes anything.
constexpr size_t kMaxSpecializations = 64;
/// The most executables in the cache for one source and layout.
constexpr size_t kMaxCachedSpecializations = 256;
/// Autotuning tries the schedules "alternative=1" to this.
constexpr int kAlternatives = 6;
/// Another schedule wins only below this share of the best time so far, so that
/// noise does not choose.
constexpr double kWinningRatio = 0.98;

using Arguments = std::span<const Argument>;
using Values = Scratch<int64_t, 512>;

namespace {
/// For each argument, whether it is strided or misaligned. Guards cannot tell,
/// since a kernel for dense tensors never sees strides.
using Layout = std::string;
constexpr char kPlain = 'p', kStrided = 's';

struct Candidate {
  std::unique_ptr<Variant> variant;
  /// None if it takes any.
  std::optional<Layout> layout;
};

/// A variant, and the .fuse file that it is from.
struct Compiled {
  std::string bytes;
  std::unique_ptr<Variant> variant;
};
} // namespace

static char getLayout(const Argument &argument) {
  return isPlain(argument) ? kPlain : kStrided;
}

static std::string joinKernelIds(const Variant &variant) {
  std::string ids;
  for (const Kernel &kernel : variant.kernels)
    ids += kernel.id + " ";
  return ids;
}

static void setExample(ArgumentOptions &options, const Argument &argument) {
  int64_t width = getByteWidth(argument.dtype);
  if (argument.scalar) {
    if (!isFloat(argument.dtype))
      options.example = {
          {signExtend(getScalarBits(argument), getBitWidth(argument.dtype))}};
    return;
  }
  options.example.emplace(argument.shape.begin(), argument.shape.end());
  if (!options.strided)
    return;
  options.exampleStrides = getStrides(argument);
  options.exampleMisalignment = static_cast<int64_t>(
      reinterpret_cast<uintptr_t>(argument.data) % kDenseAlignment / width);
}

struct detail::ProgramState {
  ProgramState(const Device &device, CompileOptions options)
      : device(device), options(std::move(options)), constants(device) {}

  Status openExecutable(std::string_view bytes) {
    FUSE_TRY_VALUE(variant, readVariant(bytes));
    signature = variant->entry.signature;
    return add({std::move(variant), std::nullopt});
  }

  Status openSource(std::string text) {
    // Editors on Windows put a byte order mark first.
    source = std::move(text.erase(0, text.starts_with("\xEF\xBB\xBF") ? 3 : 0));
    const DeviceInfo &info = device.getInfo();
    options.targets = {info.target};
    if (info.kind != DeviceKind::Cpu)
      options.targets[0] += ":units=" + std::to_string(info.computeUnits);
    if (device.state->driver->lacksBulkCopies)
      options.schedule.insert(0, "bulk=0,");
    cache = Cache::get();
    sourceKey =
        digest({getCompilerIdentity(), writeCompileOptions(options), source});
    std::string key = digest({"signature", sourceKey});
    std::optional<std::string> json = cache->lookup(key);
    if (!json) {
      FUSE_TRY_VALUE(output, describeSource(source, options));
      cache->store(key, json.emplace(std::move(output.bytes)));
    }
    FUSE_TRY_VALUE(described, readSignature(*json));
    signature = std::move(described);
    if (options.arguments.size() > signature.arguments.size())
      return Error{ErrorCode::InvalidArgument,
                   "there are options for more arguments than @" +
                       signature.name + " takes"};
    options.arguments.resize(signature.arguments.size());
    return {};
  }

  /// Calls `use(variant, values)` with the first variant that takes these
  /// arguments. Only a miss takes a lock, or needs the stream `native`.
  template <typename Use>
  Status dispatch(Arguments arguments, Handle native, Use use) {
    // Only the CPU's kernels can, and those from a file may be too old.
    bool readsUnaligned =
        device.getInfo().kind == DeviceKind::Cpu && !source.empty();
    FUSE_TRY(checkArguments(signature, arguments, readsUnaligned));
    for (size_t index = 0;; ++index) {
      if (index == count.load(std::memory_order_acquire))
        FUSE_TRY(extend(index, arguments, native));
      const auto &[variant, layout] = candidates[index];
      if (layout && !std::ranges::equal(*layout, arguments, {}, {}, getLayout))
        continue;
      Values values(variant->entry.expressions.size());
      evaluate(variant->entry, arguments, values.get());
      if (layout && variant->findFailure(values.get(), /*guard=*/true))
        continue;
      if (variant->entry.wholeProgram)
        FUSE_TRY(checkArguments(signature, arguments));
      FUSE_TRY(variant->checkAssertions(values.get(), arguments));
      return use(*variant, values.get());
    }
  }

  const Device device;
  Signature signature;
  std::shared_ptr<Cache> cache;
  std::mutex mutex;
  std::string explanation;
  ExternalFunctions externals;

private:
  Expected<std::unique_ptr<Variant>> readVariant(std::string_view bytes) {
    FUSE_TRY_VALUE(executable, readExecutable(bytes));
    return Variant::select(device, std::move(executable), options.entry);
  }

  Status add(Candidate candidate) {
    FUSE_TRY(candidate.variant->prepare(constants, externals));
    candidates[count] = std::move(candidate);
    ++count;
    return {};
  }

  /// Makes sure that there is a candidate at `index`.
  Status extend(size_t index, Arguments arguments, Handle native) {
    std::lock_guard lock(mutex);
    if (index < count)
      return {};
    bool specializes = options.specialize && index < kMaxSpecializations;
    CompileOptions request = options;
    Layout layout;
    for (size_t i = 0; i < arguments.size(); ++i) {
      ArgumentOptions &argument = request.arguments[i];
      if (options.specialize && !arguments[i].scalar &&
          !isPacked(arguments[i].dtype))
        argument.strided |= !specializes || !isPlain(arguments[i]) ||
                            signature.arguments[i].strided;
      if (specializes) {
        setExample(argument, arguments[i]);
        layout += getLayout(arguments[i]);
      }
    }
    FUSE_TRY_VALUE(variant, obtain(request, specializes ? layout : "any",
                                   arguments, native));
    return add({std::move(variant),
                specializes ? std::optional(layout) : std::nullopt});
  }

  /// The cache holds the executables of one source and layout in numbered
  /// slots, since only their guards know which calls each takes.
  Expected<std::unique_ptr<Variant>> obtain(const CompileOptions &request,
                                            const Layout &layout,
                                            Arguments arguments,
                                            Handle native) {
    // An explanation or a dump comes only from the compiler.
    bool mustCompile = options.explain || !options.explainGraph.empty() ||
                       !options.dumpDir.empty();
    std::string key;
    for (size_t slot = 0; slot < kMaxCachedSpecializations; ++slot) {
      key = digest({"executable", sourceKey, layout, std::to_string(slot)});
      std::optional<std::string> bytes =
          mustCompile ? std::nullopt : cache->lookup(key);
      if (!bytes)
        break;
      Expected<std::unique_ptr<Variant>> cached = readVariant(*bytes);
      if (cached.failed() || !fitsSignature(**cached))
        break;
      Values values((*cached)->entry.expressions.size());
      evaluate((*cached)->entry, arguments, values.get());
      if (!(*cached)->findFailure(values.get(), /*guard=*/true)) {
        device.state->cacheHits.add(std::ssize((*cached)->kernels));
        return cached;
      }
    }
    FUSE_TRY_VALUE(compiled, compile(request, arguments));
    // What could not be tuned now may be tuned by a later process.
    bool isFinal = !options.autotune ||
                   !tune(compiled, request, arguments, native).failed();
    if (isFinal && !mustCompile)
      cache->store(key, compiled.bytes);
    return std::move(compiled.variant);
  }

  Expected<Compiled> compile(const CompileOptions &request,
                             Arguments arguments) {
    auto kernels = request.dumpDir.empty() ? cache : nullptr;
    FUSE_TRY_VALUE(output, compileSource(source, request, kernels));
    device.state->executablesCompiled.add(1);
    device.state->compilations.add(output.kernelsCompiled);
    device.state->cacheHits.add(output.cacheHits);
    explanation += output.explanation;
    FUSE_TRY_VALUE(variant, readVariant(output.bytes));
    if (!fitsSignature(*variant))
      return Error{ErrorCode::CompileFailed,
                   "the compiler changed the signature of @" + signature.name};
    // What refuses the very call that it was made for is not worth keeping.
    Values values(variant->entry.expressions.size());
    evaluate(variant->entry, arguments, values.get());
    FUSE_TRY(variant->checkAssertions(values.get(), arguments));
    return Compiled{std::move(output.bytes), std::move(variant)};
  }

  /// Replaces `best` by the fastest alternative, and passes over one that does
  /// not compile or run. It fails if `best` itself cannot be timed.
  Status tune(Compiled &best, const CompileOptions &usual, Arguments arguments,
              Handle native) {
    if (device.state->pool.captures)
      return Error{ErrorCode::InvalidArgument, "a stream captures"};
    // A trial would repeat whatever else the embedder's functions do.
    FUSE_TRY(best.variant->prepare(constants, externals));
    if (!best.variant->externalNames.empty())
      return {};
    FUSE_TRY_VALUE(trial,
                   Trial::create(device, native, best.variant->entry.signature,
                                 arguments));
    auto measure = [&](Variant &variant) -> Expected<double> {
      FUSE_TRY(variant.prepare(constants, externals));
      FUSE_TRY_VALUE(seconds, trial.measure(variant));
      device.state->schedulesTimed.add(1);
      return seconds;
    };
    FUSE_TRY_VALUE(bestSeconds, measure(*best.variant));

    std::set<std::string> seen = {joinKernelIds(*best.variant)};
    CompileOptions request = usual;
    request.explain = false;
    request.explainGraph.clear();
    request.dumpDir.clear();
    for (int alternative = 1; alternative <= kAlternatives; ++alternative) {
      request.schedule = usual.schedule + (usual.schedule.empty() ? "" : ",") +
                         "alternative=" + std::to_string(alternative);
      Expected<Compiled> other = compile(request, arguments);
      if (other.failed() || !seen.insert(joinKernelIds(*other->variant)).second)
        continue;
      Expected<double> seconds = measure(*other->variant);
      if (!seconds.failed() && *seconds < bestSeconds * kWinningRatio) {
        bestSeconds = *seconds;
        best = std::move(*other);
      }
    }
    return {};
  }

  /// Calls are checked against `signature` alone, so a variant must agree with
  /// it in all that indexes an argument or a result.
  bool fitsSignature(const Variant &variant) const {
    const Signature &other = variant.entry.signature;
    return other.results.size() == signature.results.size() &&
           std::ranges::equal(other.arguments, signature.arguments,
                              [](const Parameter &a, const Parameter &b) {
                                return a.scalar == b.scalar &&
                                       a.type.shape.size() ==
                                           b.type.shape.size();
                              });
  }

  CompileOptions options;
  std::string source, sourceKey;
  ConstantTable constants;
  /// The first `count` never change.
  std::array<Candidate, kMaxSpecializations + 1> candidates;
  std::atomic<size_t> count{0};
};

Expected<Program> Program::create(const Device &device, std::string bytes,
                                  CompileOptions options) {
  Program program;
  program.state =
      std::make_shared<detail::ProgramState>(device, std::move(options));
  FUSE_TRY(isExecutable(bytes) ? program.state->openExecutable(bytes)
                               : program.state->openSource(std::move(bytes)));
  return program;
}

const Signature &Program::getSignature() const { return state->signature; }

void Program::registerFunction(const std::string &name,
                               ExternalFunction function) const {
  state->externals.add(name, std::move(function));
}

Status Program::run(const Stream &stream, Arguments arguments,
                    std::span<Result> results, const ResultAllocator &allocator,
                    const TemporaryAllocator &temporaries) const {
  if (stream.state->device != state->device)
    return Error{ErrorCode::InvalidArgument,
                 "the stream is of another device than the program"};
  if (results.size() != state->signature.results.size())
    return Error{ErrorCode::InvalidArgument,
                 "@" + state->signature.name + " has " +
                     countOf(state->signature.results.size(), "result") +
                     ", got room for " + std::to_string(results.size())};
  stream.state->keepIfCapturing(state);
  return state->dispatch(
      arguments, stream.state->native,
      [&](const Variant &variant, std::span<int64_t> values) {
        return invoke(variant, values, stream, arguments, results, allocator,
                      temporaries);
      });
}

Expected<std::vector<LaunchInfo>>
Program::getLaunches(Arguments arguments) const {
  std::vector<LaunchInfo> launches;
  auto list = [&](const Variant &variant, std::span<const int64_t> values) {
    launches = variant.listLaunches(values);
    return Status();
  };
  FUSE_TRY(state->dispatch(arguments, /*native=*/nullptr, list));
  return launches;
}

std::string Program::getExplanation() const {
  std::lock_guard lock(state->mutex);
  return state->explanation;
}

std::string Program::getCacheWarning() const {
  return state->cache ? state->cache->getWarning() : "";
}

} // namespace mlir_fuse
