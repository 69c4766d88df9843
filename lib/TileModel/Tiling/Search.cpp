// The rounds of the search. Each cuts the best schedule into windows, rewrites
// those in parallel, and joins the best rewrite of each. All chance comes from
// seeds that are dealt out beforehand, so threads do not affect the result.

#include "mlir-fuse/Tiling/Search.h"

#include "TileModel/Tiling/Window.h"

#include <chrono>
#include <numeric>
#include <set>
#include <thread>

namespace mlir_fuse::tiling {

// A round has at least this many tasks, however few threads there are.
constexpr size_t kLeastTasks = 8;
constexpr unsigned kMaxThreads = 256;
// Annealing steps per op of a window. They double from round to round, so that
// an early stop finds the whole graph improved.
constexpr int64_t kFirstStepsPerOp = 16, kMostStepsPerOp = 2048;
// The longest stage that segmentation forms. Annealing merges beyond it.
constexpr int kMaxSegmentOps = 12;
constexpr size_t kSmallestWindowOps = 12;

static double getLatency(const Schedule &schedule) {
  double latency = 0;
  for (const Subgraph &subgraph : schedule)
    latency += subgraph.latency;
  return latency;
}

/// The window's ops in the order in which its stages first run them.
static std::vector<int> getPresentOrder(const Window &window) {
  std::vector<int> order;
  OpSet left = window.runnable;
  for (Stage stage : window.original.stages) {
    for (OpSet ops = stage.ops; ops; ops &= ops - 1)
      if (left & only(getFirst(ops)))
        order.push_back(getFirst(ops));
    left &= ~stage.ops;
  }
  // A recomputation can put a producer after a reader of its stored output.
  OpSet seen = 0;
  for (int op : order) {
    if (window.getReaders(only(op)) & seen) {
      std::sort(order.begin(), order.end());
      break;
    }
    seen |= only(op);
  }
  return order;
}

/// An order that mostly goes on with a reader of the last op, or else mostly
/// with an op that shares an input with it.
static std::vector<int> getRandomOrder(const Window &window, Random &random) {
  std::vector<int> order;
  size_t siblingOdds = 1 + random.below(4);
  OpSet last = 0;
  for (OpSet left = window.runnable; left; left &= ~last) {
    OpSet ready = left & ~window.getReaders(left);
    OpSet readers = ready & window.getReaders(last);
    OpSet siblings = ready & window.getNeighbors(last) & ~readers;
    if (siblings && (!readers || random.oneIn(siblingOdds)))
      ready = siblings;
    else if (readers)
      ready = readers;
    order.push_back(random.oneIn(2) ? getFirst(ready) : random.pick(ready));
    last = only(order.back());
  }
  return order;
}

namespace {
/// One attempt at one window.
struct Task {
  size_t begin, end;
  int64_t steps;
  uint64_t seed;
  bool keepsOrder;
  Schedule result; ///< Empty unless it is as good as the window was.
};

class Search {
public:
  Search(const Problem &problem, const SearchOptions &options)
      : options(options), random(options.seed),
        context{problem, Graph(problem), [this] { return mustStop(); }},
        threads(std::clamp(options.threads
                               ? options.threads
                               : std::thread::hardware_concurrency(),
                           1u, kMaxThreads)) {
    seconds = options.seconds.value_or(
        options.steps ? kNever : std::clamp(problem.ops.size() / 5.0, 1., 60.));
  }

  /// Gives each op a subgraph. Returns one that does not fit, if any.
  std::optional<int> startUnfused();
  Schedule run();

private:
  double getSeconds() const {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }
  bool mustStop() const {
    return (options.interrupt && *options.interrupt) || getSeconds() >= seconds;
  }
  Group getGroup(size_t index) const {
    return {context.problem, plan[index],
            index > 0 ? plan[index - 1].retained : std::vector<int>()};
  }

  void runInParallel(size_t count, const std::function<void(size_t)> &body);
  size_t findWindowEnd(size_t begin, size_t maxOps) const;
  std::vector<Task> makeTasks(int64_t stepsPerOp);
  void runTask(Task &task);
  void joinResults(const std::vector<Task> &tasks);
  void publish(Effort effort);

  using Clock = std::chrono::steady_clock;
  const SearchOptions &options;
  Clock::time_point start = Clock::now();
  double seconds;
  int64_t steps = 0;
  Random random;
  SearchContext context;
  unsigned threads;
  Schedule plan; ///< Has the latencies of quick tunings, but not their sizes.
  Schedule best; ///< Complete and valid.
};
} // namespace

void Search::runInParallel(size_t count,
                           const std::function<void(size_t)> &body) {
  std::atomic<size_t> next = 0;
  auto work = [&] {
    for (size_t index = next++; index < count; index = next++)
      body(index);
  };
  std::vector<std::jthread> workers;
  for (size_t index = 1; index < std::min<size_t>(threads, count); ++index)
    workers.emplace_back(work);
  work();
}

std::optional<int> Search::startUnfused() {
  for (size_t op = 0; op < context.problem.ops.size(); ++op) {
    plan.push_back({.ops = {int(op)}});
    plan[op].latency =
        context.tunings.get(getGroup(op), Effort::Quick)->latency;
    if (plan[op].latency == kNever)
      return op;
  }
  publish(Effort::Quick);
  return std::nullopt;
}

/// Completes the plan, and makes it the best schedule if it is.
void Search::publish(Effort effort) {
  Schedule schedule = plan;
  runInParallel(schedule.size(), [&](size_t index) {
    Group group = getGroup(index);
    std::optional<Tuning> tuning =
        context.tunings.get(group, effort, !mustStop());
    if (!tuning)
      tuning = context.tunings.get(group, Effort::Quick);
    Subgraph &subgraph = schedule[index];
    subgraph.granularity = tuning->granularity;
    subgraph.latency = tuning->latency;
    subgraph.order =
        tuning->order ? tuning->order
                      : getTileOrder(group, tuning->granularity, tuning->walk);
  });
  if (best.empty() || isFaster(getLatency(schedule), getLatency(best)))
    best = std::move(schedule);
  if (options.onProgress)
    options.onProgress({getLatency(best), steps, getSeconds()});
}

/// The end of the longest window from `begin` with up to `maxOps` ops.
size_t Search::findWindowEnd(size_t begin, size_t maxOps) const {
  std::set<int> ops;
  if (begin > 0)
    for (int tensor : plan[begin - 1].retained)
      ops.insert(context.graph.producers[tensor]);
  size_t end = begin;
  for (; end < plan.size(); ++end) {
    ops.insert(plan[end].ops.begin(), plan[end].ops.end());
    if (ops.size() > maxOps)
      break;
  }
  return end;
}

std::vector<Task> Search::makeTasks(int64_t stepsPerOp) {
  // Half of the rounds take windows as large as they come. The first window is
  // of any size, so that cuts fall in new places.
  bool takesLargest = steps == 0 || random.oneIn(2);
  std::vector<Task> windows;
  for (size_t begin = 0; begin < plan.size();) {
    size_t end = findWindowEnd(begin, kMaxWindowOps);
    if (!takesLargest || (begin == 0 && end < plan.size()))
      end = findWindowEnd(begin,
                          kSmallestWindowOps +
                              random.below(kMaxWindowOps - kSmallestWindowOps));
    int64_t ops = 0;
    for (size_t index = begin; index < end; ++index)
      ops += plan[index].ops.size();
    if (end > begin)
      windows.push_back({begin, end, ops * stepsPerOp});
    begin = std::max(end, begin + 1);
  }

  size_t count =
      options.steps ? kLeastTasks : std::max<size_t>(kLeastTasks, threads);
  std::vector<Task> tasks;
  for (size_t copy = 0; !windows.empty() && tasks.size() < count; ++copy) {
    for (Task task : windows) {
      if (options.steps)
        task.steps = std::min(task.steps, *options.steps - steps);
      steps += task.steps;
      task.seed = random.next();
      task.keepsOrder = copy == 0;
      tasks.push_back(task);
    }
  }
  return tasks;
}

void Search::runTask(Task &task) {
  if (task.steps == 0 || mustStop())
    return;
  Window window(context, plan, task.begin, task.end);
  Random chance(task.seed);
  Rewrite rewrite = window.original;
  if (task.keepsOrder || chance.oneIn(2)) {
    Rewrite segmented =
        segment(window,
                task.keepsOrder ? getPresentOrder(window)
                                : getRandomOrder(window, chance),
                kMaxSegmentOps);
    // Another order is a fresh start, so it may be worse at first.
    if (segmented.latency < (task.keepsOrder ? rewrite.latency : kNever))
      rewrite = std::move(segmented);
  }
  rewrite = anneal(window, std::move(rewrite), task.steps, chance);
  if (!isFaster(window.original.latency, window.getLatency(rewrite.stages)))
    task.result = window.getSubgraphs(rewrite.stages);
}

void Search::joinResults(const std::vector<Task> &tasks) {
  std::vector<const Task *> winners(plan.size());
  for (const Task &task : tasks) {
    const Task *&winner = winners[task.begin];
    if (!task.result.empty() &&
        (!winner ||
         !isFaster(getLatency(winner->result), getLatency(task.result))))
      winner = &task;
  }
  Schedule joined;
  for (size_t index = 0; index < plan.size();) {
    if (const Task *winner = winners[index]) {
      joined.insert(joined.end(), winner->result.begin(), winner->result.end());
      index = winner->end;
    } else {
      joined.push_back(plan[index++]);
    }
  }
  plan = std::move(joined);
}

Schedule Search::run() {
  double bound = getLowerBound(context.problem);
  publish(options.steps == 0 ? Effort::Thorough : Effort::Quick);
  for (int64_t stepsPerOp = kFirstStepsPerOp;
       isFaster(bound, getLatency(best)) && steps != options.steps &&
       !mustStop();
       stepsPerOp = std::min(2 * stepsPerOp, kMostStepsPerOp)) {
    std::vector<Task> tasks = makeTasks(stepsPerOp);
    runInParallel(tasks.size(), [&](size_t index) { runTask(tasks[index]); });
    joinResults(tasks);
    publish(Effort::Thorough);
    // A round without a window counts too, so that a step limit always ends.
    steps += tasks.empty();
  }
  return std::move(best);
}

Expected<Schedule> solve(const Problem &problem, const SearchOptions &options) {
  FUSE_TRY_VALUE(order, sortOps(problem));
  Problem sorted = problem;
  for (size_t index = 0; index < order.size(); ++index)
    sorted.ops[index] = problem.ops[order[index]];

  Search search(sorted, options);
  if (std::optional<int> op = search.startUnfused())
    return makeError("op ", order[*op],
                     " cannot fit: even its smallest tile needs more than the ",
                     problem.machine.capacity, " elements of fast memory");
  Schedule schedule = search.run();
  for (Subgraph &subgraph : schedule)
    for (int &op : subgraph.ops)
      op = order[op];
  return schedule;
}

} // namespace mlir_fuse::tiling
