// Runs a source program or a .fuse file (docs/fuse-run.md).

#include "CommandLine.h"
#include "Runner/Runner.h"
#include "Runtime/System.h"

using namespace mlir_fuse;

namespace {
struct Settings : RunRequest {
  std::string seedText = "0";
};
} // namespace

constexpr std::string_view kUsage =
    "PROGRAM [OPTION]...\n\n"
    "PROGRAM is MLIR text or bytecode, a .fuse file, or what "
    "--fuse-gpu-pipeline\nprinted. - is standard input.";

constexpr Flag<Settings> kFlags[] = {
    {"--entry", "NAME", "the function to run (main, or the only public one)",
     FUSE_SET(options.entry = value)},
    {"--device", "DEVICE", "auto, cpu, hip, cuda, hip:N or cuda:N",
     FUSE_SET(device = value)},
    {"--input", "A.npy", "once for each argument; without any, random ones",
     FUSE_SET(inputs.push_back(value))},
    {"--output", "B.npy", "once for each result",
     FUSE_SET(outputs.push_back(value))},
    {"--shape", "7x33", "dynamic extents of random inputs; once, or for each",
     FUSE_SET(shapes.push_back(value))},
    {"--seed", "N", "of random inputs", FUSE_SET(seedText = value)},
    {"--report", "R.json", "write what ran and what was compiled",
     FUSE_SET(report = value)},
    {"--bench", "", "time it against the device's copy rate",
     FUSE_SET(bench = true)},
    {"--no-fusion", "", "run each op as a kernel of its own",
     FUSE_SET(options.fusion = false)},
    {"--fast-math", "", "use the hardware's approximate math functions",
     FUSE_SET(options.fastMath = true)},
    {"--schedule", "TEXT", "force schedule fields on every kernel",
     FUSE_SET(options.schedule = value)},
    {"--autotune", "",
     "time a few schedules, and keep the fastest in the cache",
     FUSE_SET(options.autotune = true)},
    {"--explain", "", "say what was fused, what was not, and why",
     FUSE_SET(options.explain = true)},
    {"--graph", "G.dot", "write the same as a Graphviz picture",
     FUSE_SET(options.explainGraph = value)},
    {"--dump-dir", "DIR", "write each code object and its assembly",
     FUSE_SET(options.dumpDir = value)},
};

static Status run(const std::string &program, Settings &settings) {
  std::optional<int64_t> seed = parseCount(settings.seedText);
  if (!seed)
    return misuse("expected a number for --seed, got '" + settings.seedText +
                  "'");
  settings.seed = *seed;
  settings.program = program;
  DeferredOutput graph(settings.options.explainGraph);
  FUSE_TRY_VALUE(summary, runFile(settings));
  if (!summary.warning.empty())
    std::cerr << "fuse-run: warning: " << summary.warning << "\n";
  FUSE_TRY_VALUE(picture, graph.take());
  summary.outputs.push_back(picture);
  summary.outputs.push_back({getSummaryPath(summary.outputs), summary.text});
  return writeOutputs(summary.outputs);
}

int main(int argc, char **argv) {
  return Tool<Settings>{"fuse-run", kUsage, kFlags, run}.main(argc, argv);
}
