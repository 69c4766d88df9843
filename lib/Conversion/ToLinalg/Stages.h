// Splits a trace into stages, each of which linalg can say in one op.

#ifndef MLIR_FUSE_CONVERSION_TOLINALG_STAGES_H
#define MLIR_FUSE_CONVERSION_TOLINALG_STAGES_H

#include "Analysis/Extents.h"
#include "mlir-fuse/Dialect/Primitives.h"
#include "llvm/ADT/SetVector.h"

#include <deque>

namespace mlir::fuse {

/// For each axis of a tensor, the loop that indexes it, or `noLoop` where its
/// index is 0.
using Access = SmallVector<int64_t>;
inline constexpr int64_t noLoop = -1;

Access identityAccess(Value tensor);

/// How upstream's ops can say a view or a reshape.
struct ViewForm {
  enum class Kind {
    /// An indexing map: a broadcast, a transpose, or a change of unit axes.
    Projection,
    /// An indexing map on a `tensor.extract_slice`.
    Slice,
    /// An indexing map with sums of loops, as a convolution has.
    Window,
    /// `tensor.extract` at computed indices: a flip, a roll, a tiling.
    Computed,
    /// `tensor.collapse_shape` and `tensor.expand_shape`.
    Reshape,
  };
  Kind kind;
  /// Of a projection or a slice: the result's axis behind each of the source's.
  Access axes;
  /// Of a slice, which drops the axes that have no axis of the result.
  Indices offsets, sizes;
  SmallVector<int64_t> steps;
  /// Whether the result holds the elements of the source, or of the slice, in
  /// the same order, so that making it moves no data.
  bool keepsOrder = false;

  /// The access to the source or the slice, given that to the result.
  Access compose(const Access &access) const;
  Indices getSliceShape() const;
};

/// One structured op.
struct Stage {
  /// The loops run over the axes of this tensor.
  Value domain;
  SmallVector<int64_t> reduced;
  /// A sum of products of two tensors. It takes in no other work, since hosts
  /// find their matrix instructions by its exact form.
  bool isContraction = false;
  /// The primitives that its body computes. It reads all else from tensors.
  SetVector<Operation *> members;
  SetVector<Value> results;
  /// The host's attributes, from its members.
  NamedAttrList attributes;
  /// The place in the trace of its last member. All that uses its results comes
  /// later.
  unsigned position = 0;
};

struct StagePlan {
  std::deque<Stage> stages;
  DenseMap<Value, Stage *> writers;
  DenseMap<Operation *, ViewForm> views;
  /// The values that must exist as tensors.
  DenseSet<Value> stored;
};

/// Fuses a map into the stage that reads each of its elements once, and stages
/// that share an input and their loops with one another:
///
///   %m = reduce max %x           stage 0
///   %d = map sub %x, view(%m)    stage 1
///   %e = map exp %d              stage 1, stored: two stages read it
///   %s = reduce add %e           stage 2
///   %y = map div %e, view(%s)    stage 3
StagePlan planStages(TraceOp trace, Extents &extents);

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_TOLINALG_STAGES_H
