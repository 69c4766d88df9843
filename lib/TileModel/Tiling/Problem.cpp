// The structure of a problem: its graph and its well-formedness.

#include "TileModel/Tiling/Graph.h"
#include "TileModel/Tiling/Support.h"

namespace mlir_fuse::tiling {

// A step holds at most nine slices of a tensor, so with these limits a working
// set stays below 2^63, and so does the number of tiles in a grid.
constexpr int64_t kMaxTensorLength = int64_t(1) << 31;
constexpr int64_t kMaxTensorSize = int64_t(1) << 40;
constexpr size_t kMaxTensors = size_t(1) << 19;
// The search enumerates tile sizes up to the native one.
constexpr int64_t kMaxNativeSize = 4096;

double Problem::getTileTime(const Op &op) const {
  if (op.isMatMul() && machine.matMulCost == MatMulCost::NativeDepth)
    return double(op.baseCost) * getDepth(op) / machine.native.width;
  return op.baseCost;
}

Graph::Graph(const Problem &problem)
    : producers(problem.tensors.size(), -1), isRead(problem.tensors.size()) {
  for (size_t index = 0; index < problem.ops.size(); ++index) {
    producers[problem.ops[index].output] = index;
    for (int input : problem.ops[index].inputs)
      isRead[input] = true;
  }
}

Expected<std::vector<int>> sortOps(const Problem &problem) {
  Graph graph(problem);
  // The other ops are starts too, since a cycle may lead to no output.
  std::vector<int> starts, order;
  for (bool isOutput : {true, false})
    for (size_t op = 0; op < problem.ops.size(); ++op)
      if (graph.isOutput(problem.ops[op].output) == isOutput)
        starts.push_back(op);

  enum class Mark { New, Open, Done };
  std::vector<Mark> marks(problem.ops.size());
  std::vector<size_t> nextInput(problem.ops.size());
  for (int start : starts) {
    std::vector<int> path;
    if (marks[start] == Mark::New)
      path.push_back(start);
    while (!path.empty()) {
      int op = path.back();
      marks[op] = Mark::Open;
      if (nextInput[op] == problem.ops[op].inputs.size()) {
        marks[op] = Mark::Done;
        order.push_back(op);
        path.pop_back();
        continue;
      }
      int input = problem.ops[op].inputs[nextInput[op]++];
      int producer = graph.producers[input];
      if (producer < 0 || marks[producer] == Mark::Done)
        continue;
      if (marks[producer] == Mark::Open)
        return makeError("the graph has a cycle: op ", op, " reads tensor ",
                         input, ", which depends on its own output");
      path.push_back(producer);
    }
  }
  return order;
}

static Status verifyMachine(const Machine &machine) {
  if (machine.capacity < 1)
    return makeError("expected a positive fast_memory_capacity, got ",
                     machine.capacity);
  if (machine.bandwidth < 1)
    return makeError("expected a positive slow_memory_bandwidth, got ",
                     machine.bandwidth);
  for (int64_t size : {machine.native.width, machine.native.height})
    if (size < 1 || size > kMaxNativeSize)
      return makeError("expected a native_granularity from 1 to ",
                       kMaxNativeSize, ", got ", size);
  return {};
}

static Status verifyTensors(const std::vector<Shape> &tensors) {
  if (tensors.size() > kMaxTensors)
    return makeError("expected at most ", kMaxTensors, " tensors, got ",
                     tensors.size());
  for (size_t index = 0; index < tensors.size(); ++index) {
    Shape shape = tensors[index];
    if (shape.height < 1 || shape.width < 1)
      return makeError("tensor ", index, ": expected positive sizes, got ",
                       shape);
    if (std::max(shape.height, shape.width) > kMaxTensorLength ||
        shape.getSize() > kMaxTensorSize)
      return makeError("tensor ", index, ": the size ", shape,
                       " overflows the limits of 2^31 a side and 2^40 in all");
  }
  return {};
}

static Status verifyOp(const Problem &problem, const Op &op) {
  std::vector<int> mentioned = op.inputs;
  mentioned.push_back(op.output);
  for (int tensor : mentioned)
    if (size_t(tensor) >= problem.tensors.size())
      return makeError("tensor ", tensor, " is out of range: there are ",
                       problem.tensors.size(), " tensors");
  if (op.baseCost < 0)
    return makeError("expected a base cost of 0 or more, got ", op.baseCost);

  Shape output = problem.tensors[op.output];
  if (op.isMatMul()) {
    if (op.inputs.size() != 2)
      return makeError("a MatMul takes 2 inputs, got ", op.inputs.size());
    Shape left = problem.tensors[op.inputs[0]];
    Shape right = problem.tensors[op.inputs[1]];
    if (left.width != right.height || output != Shape{left.height, right.width})
      return makeError("mismatched shapes: a MatMul of ", left, " and ", right,
                       " cannot give ", output);
    return {};
  }
  if (op.inputs.empty())
    return makeError("a Pointwise op takes at least 1 input, got 0");
  for (int input : op.inputs)
    if (problem.tensors[input] != output)
      return makeError("mismatched shapes: input tensor ", input, " is ",
                       problem.tensors[input], ", but the output is ", output);
  return {};
}

Status verify(const Problem &problem) {
  FUSE_TRY(verifyMachine(problem.machine));
  FUSE_TRY(verifyTensors(problem.tensors));
  std::vector<int> producers(problem.tensors.size(), -1);
  for (size_t index = 0; index < problem.ops.size(); ++index) {
    const Op &op = problem.ops[index];
    if (Status status = verifyOp(problem, op); status.failed())
      return makeError("op ", index, ": ", status.getError().message);
    if (int other = std::exchange(producers[op.output], index); other >= 0)
      return makeError("tensor ", op.output, " has two producers: ops ", other,
                       " and ", index);
  }
  FUSE_TRY(sortOps(problem));
  return {};
}

} // namespace mlir_fuse::tiling
