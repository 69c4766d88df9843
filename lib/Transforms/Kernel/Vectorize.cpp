// Widens the values that change along the vector axis, and finds out which
// accesses are contiguous. It sees one point's work: no loop, bound or stride.

#include "Transforms/Kernel/Lanes.h"
#include "Transforms/Kernel/Phases.h"
#include "Transforms/Kernel/Steps.h"
#include "Transforms/Matmul/Matmul.h"

namespace mlir::fuse {
namespace {

class Vectorizer {
public:
  Vectorizer(Draft &draft, unsigned along, int64_t width)
      : draft(draft), schedule(*draft.schedule), width(width), along(along),
        lanes(draft.axis(along), width, draft.rowStart) {}

  void run(ArrayRef<Operation *> ops);

private:
  bool vectorizeIndexed(const IndexedOp &indexed);
  bool vectorizeRead(ReadOp read, LanePattern pattern);
  /// On the CPU any address will do.
  int64_t alignmentOf(LanePattern pattern) const {
    return schedule.wave == 1 ? width : pattern.alignment;
  }
  void widenOperands(MutableArrayRef<OpOperand> operands);

  Draft &draft;
  Schedule schedule;
  int64_t width;
  unsigned along;
  Lanes lanes;
  DenseMap<Value, Value> broadcasts;
};

bool isVector(Value value) { return lanesOf(value) > 1; }

void Vectorizer::widenOperands(MutableArrayRef<OpOperand> operands) {
  for (OpOperand &operand : operands) {
    OpBuilder builder(operand.getOwner());
    Value &wide = broadcasts[operand.get()];
    if (!wide)
      wide = widen(builder, draft.loc, operand.get(), width);
    operand.set(wide);
  }
}

bool Vectorizer::vectorizeRead(ReadOp read, LanePattern pattern) {
  if (read.getMask() && isVector(read.getMask()))
    return true;
  if (pattern.isContiguous()) {
    read.setWide(alignmentOf(pattern));
    read.setReversed(pattern.kind == LanePattern::Descending);
  }
  // A thread that has as many rows as lanes can read the square sideways.
  if (pattern.kind == LanePattern::Scattered && along == Inner &&
      schedule.unroll[Rows] == width && !read.getMask() &&
      read.getWith().empty() &&
      draft.extents[Rows].getKnownDivisor() % width == 0) {
    LanePattern sideways =
        Lanes(draft.axis(Rows), width).classify(draft.offsetOf(read));
    if (sideways.kind == LanePattern::Ascending) {
      read.setWide(alignmentOf(sideways));
      read.setAcross(true);
    }
  }
  return pattern.kind != LanePattern::Uniform;
}

/// Says whether the op has lanes.
bool Vectorizer::vectorizeIndexed(const IndexedOp &indexed) {
  Operation *op = indexed.op;
  bool gathers = llvm::any_of(indexed.with, isVector);
  const Indices &exprs = draft.indices.at(op);
  if (isa<WithinOp>(op))
    return gathers || !llvm::all_of(exprs, [&](Index condition) {
             return lanes.agreeOn(condition);
           });
  LanePattern pattern;
  if (!gathers)
    pattern =
        lanes.classify(indexed.buffer ? draft.offsetOf(op) : exprs.front());
  if (auto read = dyn_cast<ReadOp>(op))
    return vectorizeRead(read, pattern);
  auto write = dyn_cast<WriteOp>(op);
  if (!write)
    return pattern.kind != LanePattern::Uniform;
  if (!(toAxisSet(write.getOver()) & axisBit(along)))
    return false;
  widenOperands(write.getValueMutable());
  if (pattern.kind == LanePattern::Ascending)
    write.setWide(alignmentOf(pattern));
  return true;
}

void Vectorizer::run(ArrayRef<Operation *> ops) {
  for (Operation &op : llvm::make_pointee_range(ops)) {
    bool hasLanes = llvm::any_of(op.getOperands(), isVector);
    if (std::optional<IndexedOp> indexed = IndexedOp::get(&op)) {
      hasLanes = vectorizeIndexed(*indexed);
      if (hasLanes)
        indexed->setLaneAxis(along);
    } else if (auto fold = dyn_cast<FoldOp>(op)) {
      widenOperands(op.getOpOperands());
      hasLanes = axisOf(fold) != along;
    } else if (hasLanes) {
      widenOperands(op.getOpOperands());
    }
    if (hasLanes)
      for (Value result : op.getResults())
        result.setType(withLanes(result.getType(), width));
  }
}

void vectorize(Draft &draft) {
  auto run = [&](ArrayRef<Operation *> ops, unsigned along, int64_t width) {
    if (width > 1)
      Vectorizer(draft, along, width).run(ops);
  };
  if (draft.schedule->tiling.enabled)
    matmul::vectorizeSlices(draft, run);
  else
    run(llvm::to_vector(llvm::make_pointer_range(draft.getBody())),
        draft.schedule->vectorAxis, draft.schedule->width);
}

} // namespace

LogicalResult vectorizeKernels(ModuleOp module) {
  WalkResult walk = module.walk([](Operation *op) -> WalkResult {
    auto kernel = dyn_cast<KernelOp>(op);
    const char *late = kernel && kernel.getGrid()      ? "loops"
                       : op->hasAttr(scheduleAttrName) ? "metadata"
                                                       : nullptr;
    if (!late)
      return success();
    return emitError(op->getLoc())
           << "cannot vectorize a kernel that already has " << late
           << "; run --fuse-vectorize before --fuse-generate-" << late;
  });
  if (walk.wasInterrupted())
    return failure();
  return forEachWithExtents<KernelOp>(module,
                                      [](KernelOp kernel, Extents &host) {
                                        if (kernel.getVectorized())
                                          return success();
                                        Draft draft(kernel, host);
                                        vectorize(draft);
                                        draft.vectorized = true;
                                        replaceKernel(kernel, draft);
                                        return success();
                                      });
}

} // namespace mlir::fuse
