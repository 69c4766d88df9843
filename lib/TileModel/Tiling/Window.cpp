// Translates between a stretch of a schedule and sets of bits.

#include "TileModel/Tiling/Window.h"

namespace mlir_fuse::tiling {

Window::Window(SearchContext &context, const Schedule &schedule, size_t begin,
               size_t end)
    : context(context) {
  const Problem &problem = context.problem;
  std::vector<int> resident;
  if (begin > 0)
    resident = schedule[begin - 1].retained;
  for (int tensor : resident)
    ops.push_back(context.graph.producers[tensor]);
  for (size_t index = begin; index < end; ++index)
    ops.insert(ops.end(), schedule[index].ops.begin(),
               schedule[index].ops.end());
  sortUnique(ops);
  relateOps();

  OpSet written = 0;
  residentAtEnd = residentAtStart = findTensors(resident);
  original.latency = 0;
  for (size_t index = begin; index < end; ++index) {
    Stage stage = {0, findTensors(schedule[index].retained)};
    for (int op : schedule[index].ops)
      stage.ops |= findOp(op);
    storedAtStart |= getOutside(stage.ops) & ~residentAtEnd & ~written;
    written |= stage.ops & ~getReads(stage.ops) & ~stage.retained;
    runnable |= stage.ops;
    residentAtEnd = stage.retained;
    original.stages.push_back(stage);
    original.latency += schedule[index].latency;
  }

  for (size_t bit = 0; bit < ops.size(); ++bit)
    if (context.graph.isOutput(problem.ops[ops[bit]].output))
      storedAtEnd |= only(bit);
  for (size_t index = end; index < schedule.size(); ++index) {
    OpSet read = 0, produced = 0;
    for (int op : schedule[index].ops) {
      read |= findTensors(problem.ops[op].inputs);
      produced |= findOp(op);
    }
    storedAtEnd |=
        read & ~produced & ~findTensors(schedule[index - 1].retained);
  }
  storedAtEnd &= written;
}

void Window::relateOps() {
  const Problem &problem = context.problem;
  for (size_t bit = 0; bit < ops.size(); ++bit) {
    const Op &op = problem.ops[ops[bit]];
    if (problem.tensors[op.output].getSize() <= problem.machine.capacity)
      retainable |= only(bit);
    for (size_t earlier = 0; earlier < bit; ++earlier) {
      const Op &other = problem.ops[ops[earlier]];
      bool reads = contains(op.inputs, other.output);
      if (reads) {
        producers[bit] |= only(earlier);
        consumers[earlier] |= only(bit);
      }
      if (reads || std::ranges::find_first_of(op.inputs, other.inputs) !=
                       op.inputs.end()) {
        neighbors[bit] |= only(earlier);
        neighbors[earlier] |= only(bit);
      }
      if (!reads || !op.isMatMul() || other.isMatMul())
        continue;
      Shape native = problem.machine.native;
      if (problem.getDepth(op) >
          (op.inputs[0] == other.output ? native.width : native.height))
        conflicts[bit] |= only(earlier);
    }
  }
}

OpSet Window::findOp(int op) const {
  auto found = std::lower_bound(ops.begin(), ops.end(), op);
  return found != ops.end() && *found == op ? only(found - ops.begin()) : 0;
}

OpSet Window::findTensors(const std::vector<int> &tensors) const {
  OpSet set = 0;
  for (int tensor : tensors)
    set |= findOp(context.graph.producers[tensor]);
  return set;
}

std::vector<int> Window::listTensors(OpSet set) const {
  std::vector<int> tensors;
  for (; set; set &= set - 1)
    tensors.push_back(context.problem.ops[ops[getFirst(set)]].output);
  return tensors;
}

Subgraph Window::getSubgraph(Stage stage) const {
  Subgraph subgraph = {.retained = listTensors(stage.retained)};
  for (OpSet set = stage.ops; set; set &= set - 1)
    subgraph.ops.push_back(ops[getFirst(set)]);
  return subgraph;
}

Schedule Window::getSubgraphs(const std::vector<Stage> &stages) {
  Schedule subgraphs;
  OpSet resident = residentAtStart;
  for (Stage stage : stages) {
    subgraphs.push_back(getSubgraph(stage));
    subgraphs.back().latency =
        getLatency(stage, std::exchange(resident, stage.retained));
  }
  return subgraphs;
}

size_t Window::Hash::operator()(const Key &key) const {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char *>(key.data()), sizeof(key)});
}

double Window::getLatency(Stage stage, OpSet resident) {
  auto [entry, isNew] =
      latencies.try_emplace({stage.ops, stage.retained, resident}, kNever);
  if (isNew && !hasConflict(stage.ops) && !mustStop()) {
    Group group(context.problem, getSubgraph(stage), listTensors(resident));
    entry->second = context.tunings.get(group, Effort::Quick)->latency;
  }
  return entry->second;
}

double Window::getLatency(const std::vector<Stage> &stages) {
  double latency = 0;
  OpSet resident = residentAtStart;
  for (Stage stage : stages)
    latency += getLatency(stage, std::exchange(resident, stage.retained));
  return latency;
}

double Window::getLeastLatency(Stage stage, OpSet resident) const {
  auto entry = latencies.find({stage.ops, stage.retained, resident});
  if (entry != latencies.end())
    return entry->second;

  const Problem &problem = context.problem;
  auto getSize = [&](OpSet set) {
    double size = 0;
    for (; set; set &= set - 1)
      size += problem.tensors[problem.ops[ops[getFirst(set)]].output].getSize();
    return size;
  };
  if (hasConflict(stage.ops) ||
      getSize(resident | stage.retained) > problem.machine.capacity)
    return kNever;
  double compute = 0;
  for (OpSet set = stage.ops; set; set &= set - 1)
    compute += problem.getTileTime(problem.ops[ops[getFirst(set)]]) *
               getSize(only(getFirst(set)));
  OpSet moved = (getOutside(stage.ops) & ~resident) |
                (stage.ops & ~getReads(stage.ops) & ~stage.retained);
  return std::max(compute / problem.machine.native.getSize(),
                  getSize(moved) / problem.machine.bandwidth);
}

} // namespace mlir_fuse::tiling
