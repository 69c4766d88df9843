// Random problems and subgraphs for the tests.

#ifndef MLIR_FUSE_TEST_UNIT_TILING_GENERATE_H
#define MLIR_FUSE_TEST_UNIT_TILING_GENERATE_H

#include "TileModel/Tiling/Window.h"

#include <numeric>

namespace mlir_fuse::tiling {

template <typename T>
T pick(Random &random, const std::vector<T> &choices) {
  return choices[random.below(choices.size())];
}

template <typename T = int>
std::vector<T> getPermutation(Random &random, size_t size) {
  std::vector<T> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (size_t index = size; index > 1; --index)
    std::swap(numbers[index - 1], numbers[random.below(index)]);
  return numbers;
}

struct Recipe {
  size_t ops;
  std::vector<int64_t> heights, widths;
  Machine machine;
  size_t maxCost;
};

/// A connected graph whose ops are listed producers first. It has shared and
/// repeated operands, and outputs of several shapes.
inline Problem generateProblem(Random &random, const Recipe &recipe) {
  constexpr size_t kLookBack = 6;
  Problem problem = {.machine = recipe.machine};
  auto add = [&](Shape shape) -> int {
    problem.tensors.push_back(shape);
    return problem.tensors.size() - 1;
  };
  auto getRecent = [&]() -> int {
    size_t count = problem.tensors.size();
    return count - 1 - random.below(std::min(count, kLookBack));
  };
  auto findOrAdd = [&](Shape shape) {
    for (size_t attempt = 0; attempt < kLookBack / 2; ++attempt)
      if (int tensor = getRecent(); problem.tensors[tensor] == shape)
        return tensor;
    return add(shape);
  };

  add({pick(random, recipe.heights), pick(random, recipe.widths)});
  while (problem.ops.size() < recipe.ops) {
    int first = random.oneIn(2) ? problem.tensors.size() - 1 : getRecent();
    Shape shape = problem.tensors[first];
    Op op = {OpKind::MatMul, {first}};
    size_t form = random.below(5);
    if (form < 2 && contains(recipe.heights, shape.width)) {
      int64_t depth = std::exchange(shape.width, pick(random, recipe.widths));
      op.inputs = {first, findOrAdd({depth, shape.width})};
    } else if (form == 2 && contains(recipe.widths, shape.height)) {
      int64_t depth = std::exchange(shape.height, pick(random, recipe.heights));
      op.inputs = {findOrAdd({shape.height, depth}), first};
    } else {
      op.kind = OpKind::Pointwise;
      if (random.oneIn(2))
        op.inputs.push_back(findOrAdd(shape));
    }
    op.output = add(shape);
    op.baseCost = random.below(recipe.maxCost + 1);
    problem.ops.push_back(op);
  }
  return problem;
}

/// All ops of a problem as one group, with some inputs resident and some
/// outputs retained.
inline Group generateGroup(Random &random, const Recipe &recipe) {
  Problem problem = generateProblem(random, recipe);
  Graph graph(problem);
  Subgraph subgraph = {.ops = std::vector<int>(problem.ops.size())};
  std::iota(subgraph.ops.begin(), subgraph.ops.end(), 0);
  std::vector<int> resident;
  for (size_t tensor = 0; tensor < problem.tensors.size(); ++tensor)
    if (random.oneIn(7))
      (graph.isInput(tensor) ? resident : subgraph.retained).push_back(tensor);
  return {problem, subgraph, resident};
}

inline const std::vector<Walk> kAllWalks = {
    {false, Walk::Restart}, {false, Walk::AtEdge}, {false, Walk::BeforeEdge},
    {true, Walk::Restart},  {true, Walk::AtEdge},  {true, Walk::BeforeEdge}};

} // namespace mlir_fuse::tiling

#endif // MLIR_FUSE_TEST_UNIT_TILING_GENERATE_H
