// fuse-schedule: solves, scores and explains tile-scheduling problems.

#include "CommandLine.h"
#include "Executable/Files.h"
#include "mlir-fuse/Tiling/Search.h"

#include <charconv>
#include <cmath>
#include <cstdio>
#include <unistd.h>

using namespace mlir_fuse;
using namespace mlir_fuse::tiling;

// Of --seconds, the search gets this share; the rest is for writing the result.
constexpr double kSearchShare = 0.95;

namespace {
/// The command line as it was written; an absent value is empty.
struct Settings {
  std::string solution, svg, matMulCost, evaluator;
  std::string seconds, steps, seed, threads;
};

/// A schedule with all that is known about it.
struct Scored {
  Problem problem;
  Schedule schedule;
  Evaluation evaluation;
};
} // namespace

/// Leaves `value` alone if `text` is empty.
template <typename Number, typename Target>
static Status parseNumber(const std::string &flag, const std::string &text,
                          Target &value) {
  if (text.empty())
    return {};
  const char *end = text.data() + text.size();
  Number number{};
  auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end || !(number >= 0))
    return misuse(flag + " takes a number of 0 or more, got '" + text + "'");
  value = number;
  return {};
}

/// Whether `text` names the other choice rather than the usual one.
static Expected<bool> parseChoice(const std::string &flag,
                                  const std::string &text,
                                  const std::string &usual,
                                  const std::string &other) {
  if (!text.empty() && text != usual && text != other)
    return misuse(flag + " takes " + usual + " or " + other + ", got '" + text +
                  "'");
  return text == other;
}

template <typename T>
static Expected<T> load(const std::string &path,
                        Expected<T> (*parse)(std::string_view)) {
  FUSE_TRY_VALUE(text, readFile(path));
  Expected<T> parsed = parse(text);
  if (parsed.failed())
    return Error{ErrorCode::InvalidFile,
                 path + ": " + parsed.getError().message};
  return parsed;
}

static Expected<Problem> loadProblem(const std::string &path,
                                     const Settings &settings) {
  if (settings.solution.empty())
    return misuse("expected a problem file and a solution file");
  FUSE_TRY_VALUE(isNative, parseChoice("--matmul-cost", settings.matMulCost,
                                       "whole-depth", "native-depth"));
  FUSE_TRY_VALUE(problem, load(path, parseProblem));
  if (isNative)
    problem.machine.matMulCost = MatMulCost::NativeDepth;
  return problem;
}

static Expected<Scored> loadAndEvaluate(const std::string &path,
                                        const Settings &settings) {
  FUSE_TRY_VALUE(isPlain, parseChoice("--evaluator", settings.evaluator, "fast",
                                      "reference"));
  FUSE_TRY_VALUE(problem, loadProblem(path, settings));
  FUSE_TRY_VALUE(schedule, load(settings.solution, parseSchedule));
  FUSE_TRY_VALUE(evaluation,
                 evaluate(problem, schedule,
                          isPlain ? Evaluator::Reference : Evaluator::Fast));
  return Scored{problem, schedule, evaluation};
}

static double getPercentAbove(double latency, double bound) {
  return std::max(0.0, bound > 0 ? 100 * (latency / bound - 1) : 0);
}

static std::string summarize(const Problem &problem, const Cost &total) {
  double bound = getLowerBound(problem);
  char text[1024];
  std::snprintf(text, sizeof(text),
                "peak working set %lld of %lld\n"
                "elements moved %.0f\n"
                "lower bound %.15g, exceeded by %.2f%%\n"
                "latency %.15g\n",
                static_cast<long long>(total.peak),
                static_cast<long long>(problem.machine.capacity), total.moved,
                bound, getPercentAbove(total.latency, bound), total.latency);
  return text;
}

static std::atomic<bool> isInterrupted = false;

static Status runSolve(const std::string &path, Settings &settings) {
  SearchOptions options = {.interrupt = &isInterrupted};
  FUSE_TRY(parseNumber<double>("--seconds", settings.seconds, options.seconds));
  FUSE_TRY(parseNumber<int64_t>("--steps", settings.steps, options.steps));
  FUSE_TRY(parseNumber<uint64_t>("--seed", settings.seed, options.seed));
  FUSE_TRY(
      parseNumber<unsigned>("--threads", settings.threads, options.threads));
  if (options.seconds)
    *options.seconds *= kSearchShare;
  FUSE_TRY_VALUE(problem, loadProblem(path, settings));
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
  std::vector<Output> outputs = {{settings.solution, printSchedule(schedule)}};
  outputs.push_back(
      {getSummaryPath(outputs), summarize(problem, evaluation.total)});
  return writeOutputs(outputs);
}

static Status runScore(const std::string &path, Settings &settings) {
  constexpr double kTolerance = 1e-6;
  FUSE_TRY_VALUE(scored, loadAndEvaluate(path, settings));
  for (size_t index = 0; index < scored.schedule.size(); ++index) {
    double claim = scored.schedule[index].latency;
    double latency = scored.evaluation.subgraphs[index].latency;
    if (std::abs(claim - latency) > kTolerance * latency)
      std::fprintf(stderr,
                   "fuse-schedule: warning: subgraph %zu claims a latency of "
                   "%.15g, but takes %.15g\n",
                   index, claim, latency);
  }
  std::cout << summarize(scored.problem, scored.evaluation.total);
  return {};
}

static Status runExplain(const std::string &path, Settings &settings) {
  FUSE_TRY_VALUE(scored, loadAndEvaluate(path, settings));
  const auto &[problem, schedule, evaluation] = scored;
  std::vector<Output> outputs;
  if (!settings.svg.empty())
    outputs.push_back(
        {settings.svg, explainAsSvg(problem, schedule, evaluation)});
  outputs.push_back({"-", explainAsTable(problem, schedule, evaluation)});
  return writeOutputs(outputs);
}

constexpr Flag<Settings> kMatMulCostFlag = {
    "--matmul-cost", "C",
    "a base cost covers whole-depth (default) or native-depth",
    FUSE_SET(matMulCost = value)};

constexpr Flag<Settings> kSolveFlags[] = {
    {"-o", "FILE", "where to write the solution", FUSE_SET(solution = value)},
    {"--seconds", "S", "end within S seconds (default: 0.2 per op, 1 to 60)",
     FUSE_SET(seconds = value)},
    {"--steps", "N", "end after N steps; the seed then decides the result",
     FUSE_SET(steps = value)},
    {"--seed", "N", "the seed of the search (default: 0)",
     FUSE_SET(seed = value)},
    {"--threads", "N", "how many to use (default: one per core)",
     FUSE_SET(threads = value)},
    kMatMulCostFlag};

constexpr Flag<Settings> kScoreFlags[] = {
    {"--evaluator", "E", "fast (default), or reference to run every step",
     FUSE_SET(evaluator = value)},
    kMatMulCostFlag};

constexpr Flag<Settings> kExplainFlags[] = {
    {"--svg", "FILE", "also draw the table", FUSE_SET(svg = value)},
    kMatMulCostFlag};

int main(int argc, char **argv) {
  std::string_view command = argc > 1 ? argv[1] : "";
  auto run = [&](std::string_view usage, std::span<const Flag<Settings>> flags,
                 auto body, bool skipsCommand = true) {
    Tool<Settings> tool = {"fuse-schedule", usage, flags, body,
                           &Settings::solution};
    return tool.main(argc - skipsCommand, argv + skipsCommand);
  };
  if (command == "score")
    return run("score PROBLEM.json SOLUTION.json [options]\n\n"
               "Checks a schedule, and prints its latency last.",
               kScoreFlags, runScore);
  if (command == "explain")
    return run("explain PROBLEM.json SOLUTION.json [options]\n\n"
               "Shows what limits each subgraph, and how full the memory gets.",
               kExplainFlags, runExplain);
  return run(
      "solve PROBLEM.json -o SOLUTION.json [options]\n"
      "       fuse-schedule PROBLEM.json SOLUTION.json [options]\n"
      "       fuse-schedule score|explain --help\n\n"
      "Searches for a fast tile schedule. An interrupt writes the best so far.",
      kSolveFlags, runSolve, command == "solve");
}
