// The jobs and loads that the steps of a group can contain.
//
// A job or slice is known by its tensor and the kinds of its spans; the current
// tile and step supply the rest. So a small fixed graph describes every step,
// and a step's state is one bit per node. The fast evaluator and the generated
// loops both run this graph.

#ifndef MLIR_FUSE_LIB_TILING_JOBGRAPH_H
#define MLIR_FUSE_LIB_TILING_JOBGRAPH_H

#include "TileModel/Tiling/Group.h"

namespace mlir_fuse::tiling {

enum class Span : uint8_t { Tile, Step, Whole };

struct Spans {
  Span rows, columns;
};

/// What can change from one step to the next, as bits.
enum Position : uint8_t { kRow = 1, kColumn = 2, kStep = 4 };

struct Node {
  enum Kind : uint8_t { Load, Pinned, MatMul, Pointwise };

  bool isJob() const { return kind >= MatMul; }
  /// What a job reads of its input number `index`.
  Spans getInputSpans(size_t index) const;

  Kind kind;
  Spans spans;
  Span depth = Span::Whole;
  uint8_t varies = 0;    ///< The positions that its contents depend on.
  bool isRoot = false;   ///< It runs because its op is active on the tile.
  bool isFeeder = false; ///< It runs because another job wants its piece.
  int tensor;
  int op = -1;
  Shape shape;           ///< Of the whole tensor.
  int64_t reduction = 0; ///< The depth of a matmul.
  int64_t stepAxis = 0;  ///< The length that its step span walks, or 0.
  double time = 0; ///< Of a job; per reduction term if it has a step span.
  Shape reach;     ///< The largest result whose tiles want this node.
  std::vector<int> inputs; ///< The load or feeder for each input, or -1.
};

/// It holds for all granularities that cover the same axes whole.
struct JobGraph {
  JobGraph(const Group &group, Granularity granularity);

  const Group &group;
  std::vector<Node> nodes; ///< Loads, then jobs with producers first.
  std::vector<int> roots;  ///< By tensor: its root job, or -1.
};

} // namespace mlir_fuse::tiling

#endif // MLIR_FUSE_LIB_TILING_JOBGRAPH_H
