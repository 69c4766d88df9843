// A directed acyclic graph whose nodes can be merged without making a cycle.

#ifndef MLIR_FUSE_ANALYSIS_MERGEGRAPH_H
#define MLIR_FUSE_ANALYSIS_MERGEGRAPH_H

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <vector>

namespace mlir::fuse {

/// Keeps a topological order, as Pearce and Kelly do, so that a search for a
/// path looks only at the nodes ranked between its ends.
class MergeGraph {
public:
  using Node = unsigned;

  /// The new node ranks last.
  Node addNode();
  /// `from` must rank before `to`.
  void addEdge(Node from, Node to);
  unsigned rankOf(Node node) const { return nodes[node].rank; }
  /// The neighbours of a node, the nearest in rank first.
  llvm::SmallVector<Node> predecessors(Node node) const;
  llvm::SmallVector<Node> successors(Node node) const;

  /// Why the two cannot be merged, or null.
  const char *obstacle(Node a, Node b) const;
  /// Returns the one that lives on.
  Node merge(Node a, Node b);
  /// The live nodes in an order that puts low priorities first where it can.
  std::vector<Node> sort(llvm::function_ref<unsigned(Node)> priority) const;

private:
  using Edges = llvm::SmallDenseSet<Node, 4>;
  struct Entry {
    unsigned rank;
    Edges in, out;
    bool live = true;
  };

  const char *search(Node start, Node end, Edges Entry::*direction,
                     size_t budget, llvm::SmallVectorImpl<Node> &found) const;

  std::vector<Entry> nodes;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_ANALYSIS_MERGEGRAPH_H
