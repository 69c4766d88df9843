// fuse-schedule: solves, scores and explains tile-scheduling problems.

#include "Executable/Files.h"
#include "mlir-fuse/Tiling/Search.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <map>
#include <span>
#include <unistd.h>

using namespace mlir_fuse;
using namespace mlir_fuse::tiling;

constexpr const char *kUsage = R"(usage:
  fuse-schedule solve PROBLEM.json -o SOLUTION.json [options]
  fuse-schedule PROBLEM.json SOLUTION.json [options]    the same as solve
      --seconds S    end within S seconds (default: 0.2 per op, from 1 to 60)
      --steps N      end after N steps; the same seed gives the same result
      --seed N       (default: 0)
      --threads N    (default: one per core)
  fuse-schedule score PROBLEM.json SOLUTION.json        prints the latency last
      --evaluator fast|reference
  fuse-schedule explain PROBLEM.json SOLUTION.json      prints a table
      --svg FILE     also draw it

All take --matmul-cost whole-depth|native-depth: whether the base cost of a
MatMul pays for all its reduction terms (default) or for the native number.
)";

// Of --seconds, the search gets this share; the rest is for writing the result.
constexpr double kSearchShare = 0.95;

static Error reject(std::string message) {
  return {ErrorCode::InvalidArgument, std::move(message)};
}

namespace {
struct Arguments {
  std::vector<std::string> files;
  std::map<std::string, std::string> options;

  /// Leaves `value` alone if the option is absent.
  template <typename Number, typename Target>
  Status getNumber(const std::string &name, Target &value) const {
    if (!options.contains(name))
      return {};
    const std::string &text = options.at(name);
    const char *end = text.data() + text.size();
    Number number{};
    auto [stop, error] = std::from_chars(text.data(), end, number);
    if (error != std::errc() || stop != end || !(number >= 0))
      return reject(name + " takes a number of 0 or more, got '" + text + "'");
    value = number;
    return {};
  }

  /// Whether the option names its second choice rather than the default one.
  Expected<bool> choose(const std::string &name, const std::string &usual,
                        const std::string &other) const {
    std::string text = options.contains(name) ? options.at(name) : usual;
    if (text != usual && text != other)
      return reject(name + " takes " + usual + " or " + other + ", got '" +
                    text + "'");
    return text == other;
  }
};

/// A schedule with all that is known about it.
struct Scored {
  Problem problem;
  Schedule schedule;
  Evaluation evaluation;
};
} // namespace

static Expected<Arguments> parseArguments(std::span<char *> words,
                                          std::vector<std::string> known) {
  known.emplace_back("--matmul-cost");
  Arguments arguments;
  for (size_t index = 0; index < words.size(); ++index) {
    std::string word = words[index];
    if (word.size() < 2 || word[0] != '-') {
      arguments.files.push_back(word);
      continue;
    }
    std::string name = word.substr(0, word.find('='));
    if (std::ranges::find(known, name) == known.end())
      return reject("unknown option '" + name + "'; see --help");
    if (name == word && index + 1 == words.size())
      return reject(name + " needs a value");
    arguments.options[name] =
        name == word ? words[++index] : word.substr(name.size() + 1);
  }
  if (auto output = arguments.options.extract("-o"))
    arguments.files.push_back(output.mapped());
  if (arguments.files.size() != 2)
    return reject("expected a problem file and a solution file; see --help");
  return arguments;
}

template <typename T>
static Expected<T> load(const std::string &path,
                        Expected<T> (*parse)(std::string_view)) {
  FUSE_TRY_VALUE(text, readFile(path));
  Expected<T> parsed = parse(text);
  if (parsed.failed())
    return reject(path + ": " + parsed.getError().message);
  return parsed;
}

static Expected<Problem> loadProblem(const Arguments &arguments) {
  FUSE_TRY_VALUE(isNative, arguments.choose("--matmul-cost", "whole-depth",
                                            "native-depth"));
  FUSE_TRY_VALUE(problem, load(arguments.files[0], parseProblem));
  if (isNative)
    problem.machine.matMulCost = MatMulCost::NativeDepth;
  return problem;
}

static Expected<Scored> loadAndEvaluate(const Arguments &arguments) {
  FUSE_TRY_VALUE(isPlain, arguments.choose("--evaluator", "fast", "reference"));
  FUSE_TRY_VALUE(problem, loadProblem(arguments));
  FUSE_TRY_VALUE(schedule, load(arguments.files[1], parseSchedule));
  FUSE_TRY_VALUE(evaluation,
                 evaluate(problem, schedule,
                          isPlain ? Evaluator::Reference : Evaluator::Fast));
  return Scored{problem, schedule, evaluation};
}

static double getPercentAbove(double latency, double bound) {
  return std::max(0.0, bound > 0 ? 100 * (latency / bound - 1) : 0);
}

static void printSummary(std::FILE *file, const Problem &problem,
                         const Cost &total) {
  double bound = getLowerBound(problem);
  std::fprintf(file,
               "peak working set %lld of %lld\n"
               "elements moved %.0f\n"
               "lower bound %.15g, exceeded by %.2f%%\n"
               "latency %.15g\n",
               static_cast<long long>(total.peak),
               static_cast<long long>(problem.machine.capacity), total.moved,
               bound, getPercentAbove(total.latency, bound), total.latency);
}

static std::atomic<bool> isInterrupted = false;

static Status runSolve(std::span<char *> words) {
  FUSE_TRY_VALUE(arguments, parseArguments(words, {"-o", "--seconds", "--steps",
                                                   "--seed", "--threads"}));
  SearchOptions options = {.interrupt = &isInterrupted};
  FUSE_TRY(arguments.getNumber<double>("--seconds", options.seconds));
  FUSE_TRY(arguments.getNumber<int64_t>("--steps", options.steps));
  FUSE_TRY(arguments.getNumber<uint64_t>("--seed", options.seed));
  FUSE_TRY(arguments.getNumber<uint8_t>("--threads", options.threads));
  if (options.seconds)
    *options.seconds *= kSearchShare;
  FUSE_TRY_VALUE(problem, loadProblem(arguments));
  for (int signal : {SIGINT, SIGTERM})
    std::signal(signal, [](int) { isInterrupted = true; });

  bool showsProgress = isatty(STDERR_FILENO);
  if (showsProgress)
    options.onProgress = [bound = getLowerBound(problem)](SearchProgress now) {
      std::fprintf(stderr,
                   "\r\033[K%.1f s, %lld steps: latency %.1f, %.2f%% above the "
                   "lower bound",
                   now.seconds, static_cast<long long>(now.steps), now.latency,
                   getPercentAbove(now.latency, bound));
    };
  FUSE_TRY_VALUE(schedule, solve(problem, options));
  if (showsProgress)
    std::fputs("\r\033[K", stderr);

  FUSE_TRY_VALUE(evaluation, evaluate(problem, schedule));
  const std::string &path = arguments.files[1];
  FUSE_TRY(writeFileAtomically(path, printSchedule(schedule)));
  printSummary(path == "-" ? stderr : stdout, problem, evaluation.total);
  return {};
}

static Status runScore(std::span<char *> words) {
  constexpr double kTolerance = 1e-6;
  FUSE_TRY_VALUE(arguments, parseArguments(words, {"--evaluator"}));
  FUSE_TRY_VALUE(scored, loadAndEvaluate(arguments));
  for (size_t index = 0; index < scored.schedule.size(); ++index) {
    double claim = scored.schedule[index].latency;
    double latency = scored.evaluation.subgraphs[index].latency;
    if (std::abs(claim - latency) > kTolerance * latency)
      std::fprintf(stderr,
                   "fuse-schedule: warning: subgraph %zu claims a latency of "
                   "%.15g, but takes %.15g\n",
                   index, claim, latency);
  }
  printSummary(stdout, scored.problem, scored.evaluation.total);
  return {};
}

static Status runExplain(std::span<char *> words) {
  FUSE_TRY_VALUE(arguments, parseArguments(words, {"--svg"}));
  FUSE_TRY_VALUE(scored, loadAndEvaluate(arguments));
  const auto &[problem, schedule, evaluation] = scored;
  if (arguments.options.contains("--svg"))
    FUSE_TRY(writeFileAtomically(arguments.options["--svg"],
                                 explainAsSvg(problem, schedule, evaluation)));
  return writeFileAtomically("-",
                             explainAsTable(problem, schedule, evaluation));
}

static Status run(std::span<char *> words) {
  for (std::string_view word : words)
    if (word == "--help" || word == "-h")
      return writeFileAtomically("-", kUsage);
  std::string_view command = words.empty() ? "" : words[0];
  if (command == "score")
    return runScore(words.subspan(1));
  if (command == "explain")
    return runExplain(words.subspan(1));
  return runSolve(words.subspan(command == "solve"));
}

int main(int argc, char **argv) {
  std::signal(SIGPIPE, SIG_IGN);
  Status status = run({argv + 1, argv + argc});
  if (status.failed())
    std::fprintf(stderr, "fuse-schedule: error: %s\n",
                 status.getError().message.c_str());
  return status.failed();
}
