// A libFuzzer target for the readers of problems and schedules, and for all
// that trusts them. An input is a problem, a zero byte, and a schedule.

#include "mlir-fuse/Tiling/Search.h"

#include <cstdlib>

using namespace mlir_fuse::tiling;

static void require(bool holds) {
  if (!holds)
    std::abort();
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  std::string_view text(data, size);
  size_t end = std::min(text.find('\0'), size);
  auto problem = parseProblem(text.substr(0, end));
  auto schedule = parseSchedule(text.substr(std::min(end + 1, size)));
  if (!schedule.failed())
    require(!parseSchedule(printSchedule(*schedule)).failed());
  if (problem.failed())
    return 0;
  require(!parseProblem(printProblem(*problem)).failed());

  if (auto found = solve(*problem, {.steps = 0, .threads = 1}); !found.failed())
    require(!evaluate(*problem, *found).failed());
  if (schedule.failed())
    return 0;
  if (auto evaluation = evaluate(*problem, *schedule); !evaluation.failed()) {
    require(getLowerBound(*problem) <= evaluation->total.latency * (1 + 1e-9));
    explainAsTable(*problem, *schedule, *evaluation);
    explainAsSvg(*problem, *schedule, *evaluation);
  }
  return 0;
}
