// Derives the jobs and loads of a group from its results.

#include "TileModel/Tiling/JobGraph.h"

#include "TileModel/Tiling/Support.h"

namespace mlir_fuse::tiling {

Spans Node::getInputSpans(size_t index) const {
  if (kind == Pointwise)
    return spans;
  return index == 0 ? Spans{spans.rows, depth} : Spans{depth, spans.columns};
}

static bool operator==(Spans a, Spans b) {
  return a.rows == b.rows && a.columns == b.columns;
}

constexpr Spans kWhole = {Span::Whole, Span::Whole};

/// Finds or adds a node among those of one tensor.
static Node &want(std::vector<Node> &nodes, Spans spans, Span depth,
                  Shape reach) {
  for (Node &node : nodes) {
    if (node.spans != spans || node.depth != depth)
      continue;
    if (reach.getSize() > node.reach.getSize())
      node.reach = reach;
    return node;
  }
  return nodes.emplace_back(
      Node{.spans = spans, .depth = depth, .reach = reach});
}

/// The nodes of each tensor, found by walking from the results to the inputs.
static std::vector<std::vector<Node>> collectNodes(const Group &group,
                                                   Granularity granularity) {
  std::vector<std::vector<Node>> wanted(group.tensors.size());
  std::vector<bool> isAligned(group.tensors.size());
  for (int index = group.ops.size() - 1; index >= 0; --index) {
    const Op &op = group.ops[index];
    if (isAligned[op.output] || group.isResult(op.output)) {
      Shape shape = group.tensors[op.output];
      Spans tile = {granularity.height < shape.height ? Span::Tile
                                                      : Span::Whole,
                    granularity.width < shape.width ? Span::Tile : Span::Whole};
      bool isSplit = op.isMatMul() && granularity.depth < group.getDepth(op);
      want(wanted[op.output], tile, isSplit ? Span::Step : Span::Whole, shape)
          .isRoot = true;
      if (!op.isMatMul())
        for (int input : op.inputs)
          isAligned[input] = true;
    }
    for (Node &job : wanted[op.output]) {
      job.kind = op.isMatMul() ? Node::MatMul : Node::Pointwise;
      job.op = index;
      for (size_t i = 0; i < op.inputs.size(); ++i) {
        int input = op.inputs[i];
        if (group.roles[input] == Role::Loaded ||
            (group.isProduced(input) && (op.isMatMul() || job.isFeeder)))
          want(wanted[input], job.getInputSpans(i), Span::Whole, job.reach)
              .isFeeder = true;
      }
    }
  }
  return wanted;
}

/// Fills in what follows from a node's tensor and spans.
static void measure(Node &node, const Group &group) {
  auto [rows, columns] = node.spans;
  node.shape = group.tensors[node.tensor];
  if (node.kind == Node::MatMul)
    node.reduction = group.getDepth(group.ops[node.op]);
  node.stepAxis = rows == Span::Step         ? node.shape.height
                  : columns == Span::Step    ? node.shape.width
                  : node.depth == Span::Step ? node.reduction
                                             : 0;
  node.varies = (rows == Span::Tile ? kRow : 0) |
                (columns == Span::Tile ? kColumn : 0) |
                (node.stepAxis ? kStep : 0);
  if (!node.isJob())
    return;

  auto charge = [](Span span, int64_t length, int64_t native) -> double {
    if (span == Span::Step)
      return 1.0 / native;
    return span == Span::Tile ? 1 : ceilDiv(length, native);
  };
  node.time = group.getTileTime(group.ops[node.op]) *
              charge(rows, node.shape.height, group.machine.native.height) *
              charge(columns, node.shape.width, group.machine.native.width);
  if (node.depth == Span::Step)
    node.time /= node.reduction;
}

JobGraph::JobGraph(const Group &group, Granularity granularity)
    : group(group), roots(group.tensors.size(), -1) {
  std::vector<std::vector<Node>> wanted = collectNodes(group, granularity);
  std::vector<int> firstNodes(wanted.size());
  auto append = [&](int tensor) {
    firstNodes[tensor] = nodes.size();
    for (const Node &node : wanted[tensor]) {
      if (node.isRoot)
        roots[tensor] = nodes.size();
      nodes.emplace_back(node).tensor = tensor;
      measure(nodes.back(), group);
    }
  };

  for (size_t tensor = 0; tensor < wanted.size(); ++tensor) {
    if (group.roles[tensor] != Role::Loaded)
      continue;
    // A tensor that is read whole serves all its slices from that one copy.
    for (const Node &node : wanted[tensor]) {
      if (node.spans == kWhole) {
        wanted[tensor] = {Node{.kind = Node::Pinned, .spans = kWhole}};
        break;
      }
    }
    append(tensor);
  }
  for (const Op &op : group.ops)
    append(op.output);

  auto find = [&](int tensor, Spans spans) -> int {
    for (size_t i = 0; i < wanted[tensor].size(); ++i) {
      const Node &node = wanted[tensor][i];
      if (node.kind == Node::Pinned || (node.isFeeder && node.spans == spans))
        return firstNodes[tensor] + i;
    }
    return -1;
  };
  for (Node &job : nodes)
    if (job.isJob())
      for (int input : group.ops[job.op].inputs)
        job.inputs.push_back(find(input, job.getInputSpans(job.inputs.size())));
}

} // namespace mlir_fuse::tiling
