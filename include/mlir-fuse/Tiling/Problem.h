// A tile-scheduling problem: a graph of matmuls and pointwise ops, and the
// machine that runs it. docs/tile-scheduling.md defines the model.

#ifndef MLIR_FUSE_TILING_PROBLEM_H
#define MLIR_FUSE_TILING_PROBLEM_H

#include "mlir-fuse/Executable/Error.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mlir_fuse::tiling {

struct Shape {
  int64_t height = 0, width = 0;

  int64_t getSize() const { return height * width; }
  bool operator==(const Shape &) const = default;
};

enum class OpKind { MatMul, Pointwise };

struct Op {
  OpKind kind;
  std::vector<int> inputs;
  int output;
  int64_t baseCost; ///< The time for one output tile of the native size.

  bool isMatMul() const { return kind == OpKind::MatMul; }
};

/// How many reduction terms the base cost of a matmul pays for.
enum class MatMulCost { WholeDepth, NativeDepth };

struct Machine {
  int64_t capacity;  ///< Of the fast memory, in elements.
  int64_t bandwidth; ///< Of the slow memory, in elements per time unit.
  Shape native;      ///< The native depth equals the native width.
  MatMulCost matMulCost = MatMulCost::WholeDepth;
};

struct Problem {
  std::vector<Shape> tensors;
  std::vector<Op> ops;
  Machine machine;

  /// The length of a matmul's reduction.
  int64_t getDepth(const Op &op) const { return tensors[op.inputs[0]].width; }
  /// The time for one native output tile, over the whole depth.
  double getTileTime(const Op &op) const;
};

/// Checks that a problem is well formed. Every other function assumes so.
Status verify(const Problem &problem);

/// Reads and verifies a problem.
Expected<Problem> parseProblem(std::string_view json);
std::string printProblem(const Problem &problem);

/// A latency that no valid schedule beats.
double getLowerBound(const Problem &problem);

} // namespace mlir_fuse::tiling

#endif // MLIR_FUSE_TILING_PROBLEM_H
