// Merging against a plain search for paths.

#include "Analysis/MergeGraph.h"

#include "llvm/ADT/STLExtras.h"

#include <gtest/gtest.h>

#include <random>

using mlir::fuse::MergeGraph;
using Node = MergeGraph::Node;

namespace {

bool reaches(const MergeGraph &graph, Node from, Node to) {
  return from == to || llvm::any_of(graph.successors(from), [&](Node next) {
           return reaches(graph, next, to);
         });
}

bool hasDetour(const MergeGraph &graph, Node from, Node to) {
  return llvm::any_of(graph.successors(from), [&](Node next) {
    return next != to && reaches(graph, next, to);
  });
}

TEST(MergeGraph, RefusesExactlyTheMergesThatMakeACycle) {
  constexpr Node count = 24;
  int refused = 0, merged = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    MergeGraph graph;
    std::vector<Node> live = {graph.addNode()};
    for (Node node = 1; node < count; ++node) {
      live.push_back(graph.addNode());
      for (unsigned edges = random() % 3; edges > 0; --edges)
        graph.addEdge(random() % node, node);
    }
    for (Node step = 0; step < count; ++step) {
      Node a = live[random() % live.size()], b = live[random() % live.size()];
      if (a == b)
        continue;
      bool cycle = hasDetour(graph, a, b) || hasDetour(graph, b, a);
      ASSERT_EQ(graph.obstacle(a, b) != nullptr, cycle) << "seed " << seed;
      ++(cycle ? refused : merged);
      if (!cycle)
        std::erase(live, graph.merge(a, b) == a ? b : a);
      for (Node node : live)
        for (Node next : graph.successors(node))
          ASSERT_LT(graph.rankOf(node), graph.rankOf(next)) << "seed " << seed;
    }
    EXPECT_EQ(graph.sort([](Node node) { return node; }).size(), live.size());
  }
  EXPECT_GT(refused, 100);
  EXPECT_GT(merged, 100);
}

} // namespace
