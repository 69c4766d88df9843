// Runs a source program or a .fuse file (docs/fuse-run.md).

#include "Runner/Runner.h"
#include "Runtime/System.h"

#include <algorithm>
#include <csignal>
#include <iomanip>
#include <iostream>

using namespace mlir_fuse;

namespace {
struct Settings : RunRequest {
  bool help = false, version = false;
  std::string seedText = "0";
};

struct Flag {
  std::string_view name;
  /// What its value is called; empty if it takes none.
  std::string_view value;
  std::string_view help;
  void (*apply)(Settings &, const std::string &);
};
} // namespace

#define SET(statement)                                                         \
  [](Settings &settings, const std::string &value) { settings.statement; }

constexpr Flag kFlags[] = {
    {"--entry", "NAME", "the function to run (main, or the only public one)",
     SET(options.entry = value)},
    {"--device", "DEVICE", "auto, cpu, hip, cuda, hip:N or cuda:N",
     SET(device = value)},
    {"--input", "A.npy", "once for each argument; without any, random ones",
     SET(inputs.push_back(value))},
    {"--output", "B.npy", "once for each result",
     SET(outputs.push_back(value))},
    {"--shape", "7x33", "dynamic extents of random inputs; once, or for each",
     SET(shapes.push_back(value))},
    {"--seed", "N", "of random inputs", SET(seedText = value)},
    {"--report", "R.json", "write what ran and what was compiled",
     SET(report = value)},
    {"--bench", "", "time it against the device's copy rate",
     SET(bench = true)},
    {"--no-fusion", "", "run each op as a kernel of its own",
     SET(options.fusion = false)},
    {"--fast-math", "", "use the hardware's approximate math functions",
     SET(options.fastMath = true)},
    {"--schedule", "TEXT", "force schedule fields on every kernel",
     SET(options.schedule = value)},
    {"--explain", "", "say what was fused, what was not, and why",
     SET(options.explain = true)},
    {"--dump-dir", "DIR", "write each code object and its assembly",
     SET(options.dumpDir = value)},
    {"--version", "", "print the version", SET(version = true)},
    {"--help", "", "print this", SET(help = true)},
};

static void printHelp() {
  std::cout << "usage: fuse-run PROGRAM [OPTION]...\n\n"
               "PROGRAM is MLIR text or bytecode, a .fuse file, or what "
               "--fuse-gpu-pipeline\nprinted. - is standard input.\n\n";
  for (const Flag &flag : kFlags)
    std::cout << "  " << std::left << std::setw(17)
              << std::string(flag.name) + " " + std::string(flag.value)
              << flag.help << "\n";
}

static Error misuse(const std::string &message) {
  return {ErrorCode::InvalidArgument, message + " (see --help)"};
}

static Expected<Settings> parseFlags(std::span<char *> words) {
  Settings settings;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string word = words[i];
    if (word.size() < 2 || word[0] != '-') {
      if (!settings.program.empty())
        return misuse("expected one program, got '" + settings.program +
                      "' and '" + word + "'");
      settings.program = word;
      continue;
    }
    size_t equals = word.find('=');
    std::string name = word == "-h" ? "--help" : word.substr(0, equals);
    const Flag *flag = std::ranges::find(kFlags, name, &Flag::name);
    if (flag == std::end(kFlags))
      return misuse("unknown option '" + name + "'");
    std::string value;
    if (equals != std::string::npos)
      value = word.substr(equals + 1);
    else if (!flag->value.empty() && i + 1 < words.size())
      value = words[++i];
    if (value.empty() != flag->value.empty())
      return misuse(name + (value.empty() ? " needs a" : " takes no") +
                    " value");
    flag->apply(settings, value);
  }
  std::optional<int64_t> seed = parseCount(settings.seedText);
  if (!seed)
    return misuse("expected a number for --seed, got '" + settings.seedText +
                  "'");
  settings.seed = *seed;
  return settings;
}

static Status run(std::span<char *> words) {
  FUSE_TRY_VALUE(settings, parseFlags(words));
  if (settings.help) {
    printHelp();
    return {};
  }
  if (settings.version) {
    std::cout << "fuse-run " MLIR_FUSE_VERSION "\n";
    return {};
  }
  if (settings.program.empty())
    return misuse("expected a program to run");
  FUSE_TRY_VALUE(summary, runFile(settings));
  if (!summary.warning.empty())
    std::cerr << "fuse-run: warning: " << summary.warning << "\n";
  bool stdoutIsTaken =
      settings.report == "-" || std::ranges::count(settings.outputs, "-");
  (stdoutIsTaken ? std::cerr : std::cout) << summary.text;
  return {};
}

int main(int argc, char **argv) {
  // A closed pipe or a limit on file size is then an error from write().
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::string message;
  try {
    Status status = run({argv + 1, argv + argc});
    if (!status.failed())
      return 0;
    message = status.getError().message;
  } catch (const std::bad_alloc &) {
    message = "out of memory on the host";
  }
  // The compiler's diagnostics say "error" themselves, after their location.
  bool isLabelled = message.find(" error: ") != std::string::npos;
  std::cerr << (isLabelled ? "" : "fuse-run: error: ") << message << "\n";
  return 1;
}
