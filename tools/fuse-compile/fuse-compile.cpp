// Compiles a program into a .fuse file (docs/fuse-compile.md).

#include "CommandLine.h"
#include "Executable/Files.h"
#include "Runtime/CompilerClient.h"
#include "mlir-fuse/Executable/Executable.h"

#include <sstream>

using namespace mlir_fuse;

namespace {
struct Settings {
  CompileOptions options;
  std::string output;

  void addTargets(const std::string &list) {
    std::istringstream names(list);
    for (std::string name; std::getline(names, name, ',');)
      if (!std::ranges::count(options.targets, name))
        options.targets.push_back(name);
  }
};
} // namespace

constexpr Flag<Settings> kFlags[] = {
    {"--target", "CHIPS", "such as gfx942,sm_90,cpu (default: gfx942)",
     FUSE_SET(addTargets(value))},
    {"-o", "OUT.fuse", "where to write the executable; - is standard output",
     FUSE_SET(output = value)},
    {"--entry", "NAME",
     "the one function to compile (default: all public ones)",
     FUSE_SET(options.entry = value)},
    {"--no-fusion", "", "make each op a kernel of its own",
     FUSE_SET(options.fusion = false)},
    {"--fast-math", "", "use the hardware's approximate math functions",
     FUSE_SET(options.fastMath = true)},
    {"--schedule", "TEXT", "force schedule fields on every kernel",
     FUSE_SET(options.schedule = value)},
    {"--explain", "", "say what was fused, what was not, and why",
     FUSE_SET(options.explain = true)},
    {"--graph", "G.dot", "write the same as a Graphviz picture",
     FUSE_SET(options.explainGraph = value)},
    {"--stats", "", "print each kernel's registers, memory and access widths",
     FUSE_SET(options.stats = true)},
    {"--dump-dir", "DIR", "write each code object, its IR and its assembly",
     FUSE_SET(options.dumpDir = value)},
};

static Status compile(const std::string &program, Settings &settings) {
  CompileOptions &options = settings.options;
  if (settings.output.empty() && options.dumpDir.empty() && !options.stats &&
      !options.explain && options.explainGraph.empty())
    return misuse("expected -o and a file to write");
  if (options.targets.empty())
    options.targets = {"gfx942"};
  options.allEntries = options.entry.empty();
  options.sourceName = program == "-" ? "<stdin>" : program;

  FUSE_TRY_VALUE(source, readFile(program));
  if (isExecutable(source))
    return Error{ErrorCode::InvalidArgument,
                 "'" + program + "' is already compiled"};
  std::shared_ptr<Cache> cache = Cache::get();
  DeferredOutput graph(options.explainGraph);
  FUSE_TRY_VALUE(compiled, compileSource(source, options, cache));
  if (std::string warning = cache->getWarning(); !warning.empty())
    std::cerr << "fuse-compile: warning: " << warning << "\n";
  FUSE_TRY_VALUE(picture, graph.take());
  std::vector<Output> outputs = {{settings.output, compiled.bytes}, picture};
  outputs.push_back({getSummaryPath(outputs),
                     compiled.explanation + "kernels: " +
                         std::to_string(compiled.kernelsCompiled) +
                         " compiled, " + std::to_string(compiled.cacheHits) +
                         " from the cache\n"});
  return writeOutputs(outputs);
}

int main(int argc, char **argv) {
  return Tool<Settings>{
      "fuse-compile",
      "PROGRAM -o OUT.fuse [OPTION]...\n\n"
      "PROGRAM is MLIR text or bytecode. - is standard input.",
      kFlags, compile}
      .main(argc, argv);
}
