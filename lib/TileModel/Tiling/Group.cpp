// Cuts a subgraph out of its problem and classifies its tensors.

#include "TileModel/Tiling/Group.h"

#include "TileModel/Tiling/Support.h"

#include <unordered_map>

namespace mlir_fuse::tiling {

Group::Group(const Problem &problem, const Subgraph &subgraph,
             const std::vector<int> &resident) {
  machine = problem.machine;
  std::unordered_map<int, int> numbers;
  std::vector<bool> isFromPointwise;
  auto number = [&](int tensor, Role role) {
    auto [entry, isNew] = numbers.try_emplace(tensor, tensors.size());
    if (isNew) {
      tensors.push_back(problem.tensors[tensor]);
      roles.push_back(role);
      originals.push_back(tensor);
      isFromPointwise.push_back(false);
    }
    return entry->second;
  };

  for (int index : subgraph.ops) {
    Op &op = ops.emplace_back(problem.ops[index]);
    for (int &input : op.inputs) {
      input = number(input,
                     contains(resident, input) ? Role::Resident : Role::Loaded);
      if (roles[input] == Role::Written)
        roles[input] = Role::Ephemeral;
    }
    bool isRetained = contains(subgraph.retained, op.output);
    op.output = number(op.output, isRetained ? Role::Retained : Role::Written);
    isFromPointwise[op.output] = !op.isMatMul();
    if (!op.isMatMul())
      continue;
    int64_t depth = getDepth(op);
    leastDepth = leastDepth ? std::min(leastDepth, depth) : depth;
    if (isFromPointwise[op.inputs[0]])
      leastTile.width = std::max(leastTile.width, depth);
    if (isFromPointwise[op.inputs[1]])
      leastTile.height = std::max(leastTile.height, depth);
  }

  for (const Op &op : ops)
    if (isResult(op.output) && !contains(resultShapes, tensors[op.output]))
      resultShapes.push_back(tensors[op.output]);

  std::vector<int> kept = resident;
  kept.insert(kept.end(), subgraph.retained.begin(), subgraph.retained.end());
  sortUnique(kept);
  for (int tensor : kept)
    reserved += problem.tensors[tensor].getSize();
}

Shape Group::getGrid(Granularity granularity) const {
  Shape grid;
  for (auto [height, width] : resultShapes) {
    grid.height = std::max(grid.height, ceilDiv(height, granularity.height));
    grid.width = std::max(grid.width, ceilDiv(width, granularity.width));
  }
  return grid;
}

std::vector<int64_t> Group::getKey() const {
  std::vector<int64_t> key = {reserved, int64_t(ops.size())};
  for (const Op &op : ops) {
    key.push_back(op.isMatMul() ? -1 : -2);
    key.push_back(op.baseCost);
    key.insert(key.end(), op.inputs.begin(), op.inputs.end());
  }
  for (size_t tensor = 0; tensor < tensors.size(); ++tensor)
    key.insert(key.end(), {-3 - int64_t(roles[tensor]), tensors[tensor].height,
                           tensors[tensor].width});
  return key;
}

} // namespace mlir_fuse::tiling
