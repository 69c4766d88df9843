// A latency that no schedule beats: the larger of the compute that every op
// needs and the traffic that no grouping avoids.

#include "TileModel/Tiling/Graph.h"
#include "TileModel/Tiling/Support.h"

#include <array>

namespace mlir_fuse::tiling {

/// A matmul this deep always splits its reduction, and never shares a subgraph
/// with a pointwise op that feeds it.
static bool isDeepMatMul(const Problem &problem, const Op &op) {
  Shape native = problem.machine.native;
  return op.isMatMul() &&
         problem.getDepth(op) > std::max(native.width, native.height);
}

static bool isPointwise(const Problem &problem, int op) {
  return op >= 0 && !problem.ops[op].isMatMul();
}

/// By tensor: whether its producer can run as a feeder of some matmul.
static std::vector<bool> findFeeders(const Problem &problem,
                                     const Graph &graph) {
  std::vector<bool> canFeed(problem.tensors.size());
  std::vector<int> order = *sortOps(problem);
  std::reverse(order.begin(), order.end());
  for (int index : order) {
    const Op &op = problem.ops[index];
    for (int input : op.inputs)
      if (op.isMatMul() ? !isDeepMatMul(problem, op) ||
                              !isPointwise(problem, graph.producers[input])
                        : canFeed[op.output])
        canFeed[input] = true;
  }
  return canFeed;
}

static double getLeastTraffic(const Problem &problem) {
  Graph graph(problem);
  std::vector<bool> canFeed = findFeeders(problem, graph);
  // Only a feeder reads the whole of a deep matmul's operand, and so pins it.
  std::vector<bool> canPin(problem.tensors.size());
  for (const Op &op : problem.ops)
    for (int input : op.inputs)
      canPin[input] = canPin[input] || canFeed[op.output];

  // How often a tensor is loaded as a left operand and as a right one. Matmuls
  // that run together share those loads, so only the largest count is sure.
  std::vector<std::array<int64_t, 2>> passes(problem.tensors.size());
  for (const Op &op : problem.ops) {
    if (!isDeepMatMul(problem, op) || canFeed[op.output])
      continue;
    Shape shape = problem.tensors[op.output], native = problem.machine.native;
    for (int side : {0, 1}) {
      int input = op.inputs[side];
      bool fits = problem.tensors[input].getSize() <= problem.machine.capacity;
      bool isStreamed =
          graph.isInput(input)
              ? !fits || !canPin[input]
              : !fits && isPointwise(problem, graph.producers[input]);
      if (isStreamed)
        passes[input][side] =
            std::max(passes[input][side],
                     side == 0 ? ceilDiv(shape.width, native.width)
                               : ceilDiv(shape.height, native.height));
    }
  }

  double moved = 0;
  for (size_t tensor = 0; tensor < passes.size(); ++tensor) {
    int64_t loads = std::max<int64_t>(passes[tensor][0] + passes[tensor][1],
                                      graph.isInput(tensor));
    bool isStored = graph.isOutput(tensor) || (loads && !graph.isInput(tensor));
    moved += double(loads + isStored) * problem.tensors[tensor].getSize();
  }
  return moved;
}

double getLowerBound(const Problem &problem) {
  double compute = 0;
  for (const Op &op : problem.ops)
    compute += problem.getTileTime(op) * problem.tensors[op.output].getSize();
  return std::max(compute / problem.machine.native.getSize(),
                  getLeastTraffic(problem) / problem.machine.bandwidth);
}

} // namespace mlir_fuse::tiling
