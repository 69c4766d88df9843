// A directed acyclic graph whose nodes can be merged without making a cycle.

#include "Analysis/MergeGraph.h"

#include "llvm/ADT/STLExtras.h"

#include <queue>

namespace mlir::fuse {

using llvm::SmallVector;
using Node = MergeGraph::Node;

/// The edges that one test for a cycle may look at, which keeps fusion linear.
constexpr size_t searchBudget = 4096;

Node MergeGraph::addNode() {
  nodes.push_back({static_cast<unsigned>(nodes.size())});
  return nodes.size() - 1;
}

void MergeGraph::addEdge(Node from, Node to) {
  nodes[from].out.insert(to);
  nodes[to].in.insert(from);
}

SmallVector<Node> MergeGraph::predecessors(Node node) const {
  auto list = llvm::to_vector(nodes[node].in);
  llvm::sort(list, [&](Node a, Node b) { return rankOf(a) > rankOf(b); });
  return list;
}

SmallVector<Node> MergeGraph::successors(Node node) const {
  auto list = llvm::to_vector(nodes[node].out);
  llvm::sort(list, [&](Node a, Node b) { return rankOf(a) < rankOf(b); });
  return list;
}

/// Finds the nodes that `start` reaches and that rank between it and `end`.
const char *MergeGraph::search(Node start, Node end, Edges Entry::*direction,
                               size_t budget,
                               llvm::SmallVectorImpl<Node> &found) const {
  unsigned low = std::min(rankOf(start), rankOf(end));
  unsigned high = std::max(rankOf(start), rankOf(end));
  llvm::SmallDenseSet<Node, 16> seen;
  for (SmallVector<Node> pending = {start}; !pending.empty();) {
    Node node = pending.pop_back_val();
    const Edges &edges = nodes[node].*direction;
    if (node != start && edges.contains(end))
      return "another op must run between them";
    if (edges.size() > budget)
      return "they lie too far apart";
    budget -= edges.size();
    for (Node next : edges)
      if (rankOf(next) > low && rankOf(next) < high &&
          seen.insert(next).second) {
        pending.push_back(next);
        found.push_back(next);
      }
  }
  return nullptr;
}

const char *MergeGraph::obstacle(Node a, Node b) const {
  if (rankOf(a) > rankOf(b))
    std::swap(a, b);
  SmallVector<Node> found;
  if (nodes[a].out.size() < nodes[b].in.size())
    return search(a, b, &Entry::out, searchBudget, found);
  return search(b, a, &Entry::in, searchBudget, found);
}

Node MergeGraph::merge(Node a, Node b) {
  if (rankOf(a) > rankOf(b))
    std::swap(a, b);
  // What `b` needs goes before the merged node, and what needs `a` after it.
  SmallVector<Node> before, after;
  search(b, a, &Entry::in, SIZE_MAX, before);
  if (!before.empty())
    search(a, b, &Entry::out, SIZE_MAX, after);
  SmallVector<unsigned> ranks = {rankOf(a), rankOf(b)};
  for (SmallVector<Node> *side : {&before, &after}) {
    llvm::sort(*side, [&](Node x, Node y) { return rankOf(x) < rankOf(y); });
    for (Node node : *side)
      ranks.push_back(rankOf(node));
  }
  llvm::sort(ranks);
  for (auto [node, rank] : llvm::zip(before, ranks))
    nodes[node].rank = rank;
  for (auto [node, rank] :
       llvm::zip(llvm::reverse(after), llvm::reverse(ranks)))
    nodes[node].rank = rank;

  auto degree = [&](Node n) {
    return nodes[n].in.size() + nodes[n].out.size();
  };
  if (degree(a) < degree(b))
    std::swap(a, b);
  nodes[a].rank = ranks[before.size()];
  Entry gone = std::exchange(nodes[b], Entry{0, {}, {}, false});
  for (Node from : gone.in) {
    nodes[from].out.erase(b);
    if (from != a)
      addEdge(from, a);
  }
  for (Node to : gone.out) {
    nodes[to].in.erase(b);
    if (to != a)
      addEdge(a, to);
  }
  return a;
}

std::vector<Node>
MergeGraph::sort(llvm::function_ref<unsigned(Node)> priority) const {
  using Item = std::pair<unsigned, Node>;
  std::priority_queue<Item, std::vector<Item>, std::greater<>> ready;
  std::vector<size_t> waiting;
  for (auto [node, entry] : llvm::enumerate(nodes)) {
    waiting.push_back(entry.in.size());
    if (entry.live && entry.in.empty())
      ready.emplace(priority(node), node);
  }
  std::vector<Node> order;
  while (!ready.empty()) {
    order.push_back(ready.top().second);
    ready.pop();
    for (Node next : nodes[order.back()].out)
      if (--waiting[next] == 0)
        ready.emplace(priority(next), next);
  }
  return order;
}

} // namespace mlir::fuse
