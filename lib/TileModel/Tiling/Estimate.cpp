// Counts how often each node of a job graph must run, and what a step must
// hold.

#include "TileModel/Tiling/Estimate.h"

#include "TileModel/Tiling/Support.h"

namespace mlir_fuse::tiling {

Estimate::Estimate(const JobGraph &graph) : graph(graph) {
  const std::vector<Node> &nodes = graph.nodes;
  for (const Node &node : nodes) {
    longestSplit = std::max(longestSplit, node.stepAxis);
    orderMatters |= node.varies == kRow || node.varies == kColumn;
    if (node.isRoot && graph.group.roles[node.tensor] == Role::Written)
      written.push_back(node.shape);
  }

  // Nothing is carried into the very first step, so all that it wants runs.
  std::vector<bool> isInFirst(nodes.size()), isInLast(nodes.size());
  for (int index = nodes.size() - 1; index >= 0; --index) {
    const Node &node = nodes[index];
    bool isFed = isInFirst[index] || (node.isRoot && node.kind == Node::MatMul);
    bool isEpilogue = node.kind == Node::Pointwise && !node.isFeeder;
    for (int input : node.inputs) {
      if (input >= 0 && isFed)
        isInFirst[input] = true;
      if (input >= 0 && isEpilogue)
        isInLast[input] = true;
    }
    if (node.isJob())
      continue;
    if (isInFirst[index] || (!longestSplit && isInLast[index]))
      firstLoads.push_back(&node);
    if (isInLast[index] || node.kind == Node::Pinned ||
        (longestSplit && node.stepAxis == longestSplit))
      lastLoads.push_back(&node);
  }
}

double Estimate::getLeastLatency(Shape tile, bool byColumns) const {
  double compute = 0, moved = 0;
  for (Shape shape : written)
    moved += shape.getSize();
  for (const Node &node : graph.nodes) {
    double rows = ceilDiv(node.reach.height, tile.height);
    double columns = ceilDiv(node.reach.width, tile.width);
    bool hasRow = node.varies & kRow, hasColumn = node.varies & kColumn;
    // What it costs to go once through all of the node's different pieces.
    double pass = node.shape.getSize();
    if (node.isJob())
      pass = node.time * std::max<int64_t>(node.stepAxis, 1) *
             (hasRow ? rows : 1) * (hasColumn ? columns : 1);

    double total = pass;
    if (node.varies & kStep) {
      total *= (hasRow ? 1 : rows) * (hasColumn ? 1 : columns);
    } else if (node.varies == (byColumns ? kRow : kColumn)) {
      // Every line goes through all pieces, but a turn may keep one.
      double piece = byColumns ? tile.height * node.shape.width
                               : tile.width * node.shape.height;
      total += ((byColumns ? columns : rows) - 1) *
               (pass - (node.isJob() ? node.time : piece));
    }
    (node.isJob() ? compute : moved) += total;
  }
  return std::max(compute, moved / graph.group.machine.bandwidth);
}

Estimate::Room Estimate::getRoom(Shape tile) const {
  int64_t free = graph.group.machine.capacity - graph.group.reserved;
  for (auto [height, width] : written)
    free -= std::min(height, tile.height) * std::min(width, tile.width);

  auto countTerms = [&](const std::vector<const Node *> &loads) -> int64_t {
    auto getLength = [](Span span, int64_t tileLength, int64_t axis) {
      return span == Span::Tile ? tileLength : span == Span::Step ? 1 : axis;
    };
    int64_t fixed = 0, perTerm = 0;
    for (const Node *load : loads)
      (load->stepAxis ? perTerm : fixed) +=
          getLength(load->spans.rows, tile.height, load->shape.height) *
          getLength(load->spans.columns, tile.width, load->shape.width);
    if (fixed > free)
      return 0;
    return perTerm ? (free - fixed) / perTerm
                   : std::numeric_limits<int64_t>::max();
  };
  return {countTerms(firstLoads), countTerms(lastLoads)};
}

} // namespace mlir_fuse::tiling
