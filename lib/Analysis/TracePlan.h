// The work of one point of a trace. Making it is the legality test of fusion,
// its size is what the cost model weighs, and outlining only writes it down.

#ifndef MLIR_FUSE_ANALYSIS_TRACEPLAN_H
#define MLIR_FUSE_ANALYSIS_TRACEPLAN_H

#include "Analysis/Nest.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/Allocator.h"

namespace mlir::fuse {

/// One result of a step.
struct StepResult {
  unsigned step = 0, number = 0;
};

/// The scalars that one op gives at one position.
struct Step {
  enum class Kind {
    /// `tensor` at `indices`. For the put `op` this is the element that
    /// changes, and its operand says whether it does.
    Read,
    /// The body of the map or the put `op`, or the value of the full `op`.
    Compute,
    /// The reduction `op` along the axes `over`: inputs first, then inits.
    Reduce,
    /// The scan or the sort `op`, along the inner axis. If that row has one
    /// element, its operands as they are.
    Row,
    /// `indices[0]` as an element of `tensor`.
    Position,
    /// The first operand if all `indices` are at least 0, else the second.
    Choose,
    /// Checks an element of `tensor` against the extent of the variable
    /// `indices[0]`, which then stands for it. A put does not report a
    /// failure, and has the outcome as a second result.
    Subscript,
  };
  Kind kind;
  Operation *op = nullptr;
  Value tensor;
  ArrayRef<Index> indices;
  /// The step matters only where all of these are at least 0.
  ArrayRef<Index> guard;
  SmallVector<StepResult, 2> operands;
  AxisSet over = 0, varies = 0;
  /// Whether it needs a reduction along the rows, which ends after the kernel.
  bool needsAllRows = false;
  /// The axis of a `Row` step, or of the read of a put in order, if it has more
  /// than one element.
  AxisSet along = 0;
};

struct TracePlan {
  /// Visits the steps that `step` needs: its operands, and its subscripts.
  void forEachSource(const Step &step,
                     function_ref<void(unsigned)> visit) const;
  /// About how many points some axes have.
  double countPoints(AxisSet axes, Extents &extents) const;

  IterationSpace domain;
  /// Operands come before their users.
  std::vector<Step> steps;
  /// The value of each output.
  SmallVector<StepResult> results;
  /// The step behind each subscript variable, which are numbered from maxAxes.
  SmallVector<unsigned> subscripts;
  /// No index that it computes exceeds the largest of these.
  llvm::SmallSetVector<Index, 8> bounds;
  /// How it runs as tiled products, if it does.
  std::optional<matmul::Nest> nest;
  /// Or, if it is nested without them, the axes of its inner reductions.
  AxisSet innerAxes = 0;
  /// Why it is not tiled, if it has a product that would be worth tiles.
  std::string untiled;
  llvm::BumpPtrAllocator storage;
};

/// The plan, or the reason why the candidate cannot be one kernel.
llvm::Expected<TracePlan> planTrace(const Candidate &candidate,
                                    Extents &extents);
llvm::Expected<TracePlan> planTrace(TraceOp trace, Extents &extents);

} // namespace mlir::fuse

#endif // MLIR_FUSE_ANALYSIS_TRACEPLAN_H
