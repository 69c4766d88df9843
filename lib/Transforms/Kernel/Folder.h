// Accumulates a fold within a thread, and combines it across threads.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_FOLDER_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_FOLDER_H

#include "Transforms/Kernel/Points.h"

namespace mlir::fuse {

/// The threads of a workgroup along one axis.
struct ThreadAxis {
  /// This thread's number among them.
  Value number;
  int64_t count = 1;
  /// The distance between neighbours, in thread IDs.
  int64_t stride = 1;
};

/// The running value of one fold along one line of points.
struct Accumulator {
  FoldOp fold;
  SmallVector<Value, 3> state;
};

class Folder {
public:
  using State = SmallVector<Value, 3>;

  Folder(PointEmitter &points, ImplicitLocOpBuilder &b, int64_t wave)
      : points(points), b(b), wave(wave) {}

  State identity(FoldOp fold, int64_t lanes);
  State merge(FoldOp fold, ValueRange first, ValueRange second);
  /// Adds the points of `line`. If the state has fewer lanes than they do,
  /// their lanes are folded too. An empty state stands for the identity.
  void accumulate(Accumulator &accumulator, ArrayRef<Point *> line,
                  int64_t lanes);
  void foldLanes(Accumulator &accumulator);

  /// Combines each accumulator over the threads `along`, in a fixed order.
  /// Unless `forAll`, only thread 0 is sure to get the total. Returns how many
  /// words of `memory` it used, from `offset` on.
  int64_t combine(MutableArrayRef<Accumulator> accumulators,
                  const ThreadAxis &along, const ThreadAxis &across,
                  bool forAll, Value memory, int64_t offset);

private:
  /// What one point adds, and whether it counts.
  struct Contribution {
    State elements;
    Value active;
  };

  State tree(SmallVector<State> states,
             function_ref<State(ValueRange, ValueRange)> join);
  State halve(State state, int64_t lanes,
              function_ref<State(ValueRange, ValueRange)> join);
  State select(Value active, State state, ValueRange otherwise);
  /// Joins `term(x)` over all contributions, with `neutral` for an idle one.
  template <typename Op>
  Value total(ArrayRef<Contribution> contributions, int64_t lanes,
              std::optional<double> neutral, function_ref<Value(Value)> term);
  State addExpSum(ValueRange state, ArrayRef<Contribution> contributions,
                  int64_t lanes);
  State momentsOf(ArrayRef<Contribution> contributions, int64_t lanes);
  void butterfly(Accumulator &accumulator, int64_t threads, int64_t stride);
  SmallVector<Value> toWords(ValueRange state);
  State fromWords(ArrayRef<Value> words, TypeRange types);

  PointEmitter &points;
  ImplicitLocOpBuilder &b;
  int64_t wave;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_FOLDER_H
