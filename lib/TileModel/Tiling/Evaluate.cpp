// Checks a schedule against the rules of the model, and adds up its cost. The
// rules carry the numbers that lib/TileModel/README.md gives them.

#include "TileModel/Tiling/Graph.h"
#include "TileModel/Tiling/Reference.h"
#include "TileModel/Tiling/Simulator.h"
#include "TileModel/Tiling/Support.h"

#include <numeric>
#include <set>

namespace mlir_fuse::tiling {

template <typename... Parts>
static Error breaks(int rule, const Parts &...parts) {
  return makeError("breaks rule ", rule, ": ", parts...);
}

static Status checkOps(const Problem &problem, const Graph &graph,
                       const Subgraph &subgraph) {
  if (subgraph.ops.empty())
    return breaks(1, "it is empty");
  std::set<int> pending;
  for (int op : subgraph.ops) {
    if (size_t(op) >= problem.ops.size())
      return breaks(1, "op ", op, " is out of range: there are ",
                    problem.ops.size(), " ops");
    if (!pending.insert(op).second)
      return breaks(1, "op ", op, " is listed twice");
  }
  for (int tensor : subgraph.retained)
    if (size_t(tensor) >= problem.tensors.size() ||
        !pending.contains(graph.producers[tensor]))
      return breaks(5, "it retains tensor ", tensor,
                    ", which it does not produce");
  for (int op : subgraph.ops) {
    for (int input : problem.ops[op].inputs)
      if (pending.contains(graph.producers[input]))
        return breaks(2, "op ", op, " is listed before its producer, op ",
                      graph.producers[input]);
    pending.erase(op);
  }
  return {};
}

static Status checkConnected(const Group &group, const Subgraph &subgraph) {
  std::vector<int> parents(group.tensors.size());
  std::iota(parents.begin(), parents.end(), 0);
  auto find = [&](int tensor) {
    while (parents[tensor] != tensor)
      tensor = parents[tensor] = parents[parents[tensor]];
    return tensor;
  };
  for (const Op &op : group.ops)
    for (int input : op.inputs)
      parents[find(input)] = find(op.output);
  for (size_t index = 1; index < group.ops.size(); ++index)
    if (find(group.ops[index].output) != find(group.ops[0].output))
      return breaks(3, "op ", subgraph.ops[index], " is not connected to op ",
                    subgraph.ops[0]);
  return {};
}

static Status checkGranularity(const Group &group, Granularity granularity) {
  auto [width, height, depth] = granularity;
  Shape native = group.machine.native;
  if (width < 1 || height < 1 || depth < 1)
    return breaks(7, "expected a positive granularity, got [", width, ", ",
                  height, ", ", depth, "]");
  if (width > native.width || height > native.height)
    return breaks(7, "the tile ", Shape{height, width},
                  " exceeds the native granularity ", native);
  if (group.leastDepth && depth > native.width)
    return breaks(8, "k = ", depth, " exceeds the native depth ", native.width);
  if (group.leastDepth && depth > group.leastDepth)
    return breaks(8, "k = ", depth, " exceeds the depth ", group.leastDepth,
                  " of a MatMul");
  if (width < group.leastTile.width)
    return breaks(9, "a Pointwise op gives a MatMul its left operand, so w = ",
                  width, " must be at least K = ", group.leastTile.width);
  if (height < group.leastTile.height)
    return breaks(9, "a Pointwise op gives a MatMul its right operand, so h = ",
                  height, " must be at least K = ", group.leastTile.height);
  return {};
}

static Status checkOrder(std::vector<int64_t> order, Shape grid) {
  int64_t count = order.size();
  sortUnique(order);
  if (count != grid.getSize() || std::ssize(order) != count ||
      order.front() != 0 || order.back() != count - 1)
    return breaks(10, "the traversal order is not a permutation of the ", grid,
                  " tiles");
  return {};
}

static Outcome run(const Group &group, const Subgraph &subgraph,
                   Evaluator evaluator) {
  if (evaluator == Evaluator::Reference)
    return runEveryStep(group, subgraph.granularity, subgraph.order);
  JobGraph graph(group, subgraph.granularity);
  Simulator simulator(graph);
  return subgraph.order ? simulator.run(subgraph.granularity, *subgraph.order)
                        : simulator.run(subgraph.granularity, Walk());
}

namespace {
/// What the subgraphs so far have left in the two memories.
struct Memories {
  std::vector<bool> isWritten;
  std::vector<int> resident;
};
} // namespace

static Expected<Cost> evaluateNext(const Problem &problem, const Graph &graph,
                                   const Subgraph &subgraph, Memories &memories,
                                   Evaluator evaluator) {
  FUSE_TRY(checkOps(problem, graph, subgraph));
  Group group(problem, subgraph, memories.resident);
  FUSE_TRY(checkConnected(group, subgraph));
  for (size_t local = 0; local < group.tensors.size(); ++local) {
    int tensor = group.originals[local];
    if (group.roles[local] == Role::Written)
      memories.isWritten[tensor] = true;
    if (group.roles[local] == Role::Loaded && !graph.isInput(tensor) &&
        !memories.isWritten[tensor])
      return breaks(4, "it reads tensor ", tensor,
                    ", which is neither in slow memory nor resident");
  }
  memories.resident = subgraph.retained;
  FUSE_TRY(checkGranularity(group, subgraph.granularity));
  if (subgraph.order)
    FUSE_TRY(checkOrder(*subgraph.order, group.getGrid(subgraph.granularity)));

  auto [cost, overflow] = run(group, subgraph, evaluator);
  if (overflow)
    return breaks(11, "out of memory in step ", overflow->step, " of tile ",
                  overflow->tile, ": the working set is ", overflow->workingSet,
                  " elements, and the capacity ", problem.machine.capacity);
  return cost;
}

Expected<Evaluation> evaluate(const Problem &problem, const Schedule &schedule,
                              Evaluator evaluator) {
  Graph graph(problem);
  Memories memories = {std::vector<bool>(problem.tensors.size())};
  std::vector<bool> isScheduled(problem.ops.size());
  Evaluation evaluation;
  for (const Subgraph &subgraph : schedule) {
    Expected<Cost> cost =
        evaluateNext(problem, graph, subgraph, memories, evaluator);
    if (cost.failed())
      return makeError("subgraph ", evaluation.subgraphs.size(), " ",
                       cost.getError().message);
    evaluation.subgraphs.push_back(*cost);
    evaluation.total.add(*cost);
    for (int op : subgraph.ops)
      isScheduled[op] = true;
  }

  for (size_t op = 0; op < problem.ops.size(); ++op)
    if (!isScheduled[op])
      return makeError("the schedule breaks rule 1: op ", op,
                       " is never scheduled");
  for (const Op &op : problem.ops)
    if (graph.isOutput(op.output) && !memories.isWritten[op.output])
      return makeError("the schedule breaks rule 6: tensor ", op.output,
                       ", a graph output, is never written");
  return evaluation;
}

} // namespace mlir_fuse::tiling
