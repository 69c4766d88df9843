// Takes a kernel apart where its folds span several workgroups.

#include "Transforms/Kernel/SplitFolds.h"

#include "Transforms/Kernel/FoldRewrites.h"
#include "Transforms/Kernel/Phases.h"
#include "Transforms/Kernel/Shaping.h"

namespace mlir::fuse {
namespace {

/// Ops are named by their place in the body, which copies of a draft share.
using Places = SmallVector<unsigned>;

SmallVector<Operation *> opsOf(const Draft &draft) {
  return llvm::to_vector(llvm::make_pointer_range(draft.getBody()));
}

Places placesOf(const Draft &draft, ArrayRef<Operation *> wanted) {
  Places places;
  for (auto [place, op] : llvm::enumerate(draft.getBody()))
    if (llvm::is_contained(wanted, &op))
      places.push_back(place);
  return places;
}

/// Erases those of the original writes and checks, `ops`, whose place is not
/// among `kept`, or is.
void filterSinks(Draft &draft, ArrayRef<Operation *> ops, const Places &places,
                 bool keep) {
  for (auto [place, op] : llvm::enumerate(ops))
    if (isa<WriteOp, RequireOp>(op) &&
        llvm::is_contained(places, place) != keep)
      draft.erase(op);
  draft.prune();
}

/// Carries the results of folds from the draft that makes them to others.
class Handover {
public:
  /// The results of `op` are stored at `position`, for each point of `over`.
  Handover(Draft &from, Operation *op, ArrayRef<Index> shape,
           const Indices &position, AxisSet over, Sequence &sequence) {
    OpBuilder builder = from.atEnd();
    for (Value result : op->getResults()) {
      Type type = result.getType();
      buffers.push_back({sequence.addScratch(from.loc, shape, type),
                         from.denseLayout(shape), true});
      from.write(builder, result, from.addBuffer(buffers.back()), position,
                 over);
    }
    count = from.getSpace().product(shape);
    from.reach.push_back(count);
  }

  SmallVector<Value> read(Draft &to, Operation *before,
                          const Indices &position) const {
    OpBuilder builder(before);
    to.reach.push_back(count);
    return llvm::map_to_vector(buffers, [&](Draft::Buffer buffer) {
      buffer.isOutput = false;
      return to.read(builder, to.addBuffer(buffer), position);
    });
  }

private:
  SmallVector<Draft::Buffer> buffers;
  Index count;
};

/// Stores the results of `op` for each point of `over`, and reads them in
/// `to`.
SmallVector<Value> handOver(Draft &from, Operation *op, AxisSet over, Draft &to,
                            Operation *before, Sequence &sequence) {
  Indices shape, position;
  for (int64_t axis : toAxisList(over)) {
    shape.push_back(from.extents[axis]);
    position.push_back(from.axis(axis));
  }
  return Handover(from, op, shape, position, over, sequence)
      .read(to, before, position);
}

/// The writes and checks that a row has once `folds` are done. They must not be
/// left to a kernel of points, which does not run if the rows are empty.
SmallVector<Operation *> sinksOfRow(const Draft &draft,
                                    ArrayRef<Operation *> folds, AxisSet over) {
  DenseMap<Operation *, AxisSet> variation = draft.getVariation();
  DenseSet<Operation *> late = downstreamOf(draft.getBody(), [&](FoldOp fold) {
    return !llvm::is_contained(folds, fold);
  });
  return llvm::filter_to_vector(opsOf(draft), [&](Operation *op) {
    auto write = dyn_cast<WriteOp>(op);
    AxisSet axes = write ? toAxisSet(write.getOver()) : variation.lookup(op);
    return isa<WriteOp, RequireOp>(op) && !(axes & over) && !late.contains(op);
  });
}

/// What follows from `folds` once for each row, and is then used by its points.
/// A kernel without rows would compute it again at every point.
SmallVector<Operation *> lastOfRow(const Draft &draft,
                                   ArrayRef<Operation *> folds, AxisSet over) {
  DenseMap<Operation *, AxisSet> variation = draft.getVariation();
  DenseSet<Operation *> early = downstreamOf(draft.getBody(), [&](FoldOp fold) {
    return llvm::is_contained(folds, fold);
  });
  DenseSet<Operation *> late = downstreamOf(draft.getBody(), [&](FoldOp fold) {
    return !llvm::is_contained(folds, fold);
  });
  SmallVector<Operation *> sinks = sinksOfRow(draft, folds, over);
  auto isOfRow = [&](Operation *op) {
    return early.contains(op) && !late.contains(op) &&
           !(variation.lookup(op) & over) && op->getNumResults();
  };
  return llvm::filter_to_vector(opsOf(draft), [&](Operation *op) {
    return isOfRow(op) && llvm::all_of(op->getResultTypes(), isElementType) &&
           llvm::any_of(op->getUsers(), [&](Operation *user) {
             return !llvm::is_contained(sinks, user) &&
                    (!isOfRow(user) ||
                     !llvm::all_of(user->getResultTypes(), isElementType));
           });
  });
}

} // namespace

std::vector<Draft> splitFolds(Draft &first, unsigned axis, Index parts,
                              Sequence &sequence) {
  Phases phases(first);
  SmallVector<Operation *> folds, staying;
  for (ArrayRef<Operation *> sinks :
       ArrayRef(phases.passes).take_front(axis == Inner ? 1 : SIZE_MAX))
    for (Operation *op : sinks)
      (isa<FoldOp>(op) && axisOf(cast<FoldOp>(op)) == axis ? folds : staying)
          .push_back(op);
  if (axis == Rows)
    llvm::append_range(staying, phases.rowSinks);
  bool pointsWait = axis == Inner && phases.passes.size() > 1;
  Places foldPlaces = placesOf(first, folds),
         stayingPlaces = placesOf(first, staying),
         rowPlaces = placesOf(first, sinksOfRow(first, folds, innerBit));

  std::vector<Draft> later(pointsWait ? 2 : 1, first);
  Draft &finish = later.front();
  SmallVector<Operation *> firstOps = opsOf(first), finishOps = opsOf(finish),
                           restOps = opsOf(later.back());
  unsigned kept = 1 - axis;
  first.extents[Parts] = finish.extents[axis] = parts;
  // Partial results lie so that both kernels touch them in the order of memory.
  bool partsFirst = first.schedule->vectorAxis == kept;
  auto inOrder = [&](Index part, Index point) {
    return partsFirst ? Indices{part, point} : Indices{point, part};
  };
  for (unsigned place : foldPlaces) {
    auto partial = cast<FoldOp>(firstOps[place]);
    auto total = cast<FoldOp>(finishOps[place]);
    partial.setPartial(true);
    Handover partials(first, partial, inOrder(parts, first.extents[kept]),
                      inOrder(first.axis(Parts), first.axis(kept)),
                      axisBit(kept) | axisBit(Parts), sequence);
    total.getInputsMutable().assign(partials.read(
        finish, total, inOrder(finish.axis(axis), finish.axis(kept))));
    total.removeFormAttr();
    if (pointsWait)
      restOps[place]->replaceAllUsesWith(handOver(
          finish, total, rowsBit, later.back(), restOps[place], sequence));
  }

  filterSinks(first, firstOps, stayingPlaces, /*keep=*/true);
  if (pointsWait) {
    filterSinks(finish, finishOps, rowPlaces, /*keep=*/true);
    llvm::append_range(stayingPlaces, rowPlaces);
  }
  filterSinks(later.back(), restOps, stayingPlaces, /*keep=*/false);
  for (Draft &draft : later) {
    draft.description =
        (&draft == &finish ? "finish of " : "rest of ") + draft.description;
    draft.schedule.reset();
    draft.rowStart = {};
  }
  if (axis == Rows)
    swapAxes(finish);
  return later;
}

std::vector<Draft> foldAxisLast(Draft &first, unsigned last,
                                Sequence &sequence) {
  foldInOnePass(first);
  DenseSet<Operation *> late =
      downstreamOf(first.getBody(), [](FoldOp) { return true; });
  SmallVector<Operation *> firstOps = opsOf(first);
  SmallVector<Operation *> folds =
      llvm::filter_to_vector(firstOps, [&](Operation *op) {
        return isa<FoldOp>(op) &&
               llvm::none_of(op->getOperands(), [&](Value operand) {
                 return late.contains(operand.getDefiningOp());
               });
      });
  AxisSet over = toAxisSet(cast<FoldOp>(folds.front()).getOver());
  AxisSet kept = (axisBit(first.extents.size()) - 1) & ~over;
  Places rowPlaces = placesOf(first, sinksOfRow(first, folds, over));
  bool pointsWait =
      llvm::count_if(firstOps, llvm::IsaPred<WriteOp, RequireOp>) >
      std::ssize(rowPlaces);
  Places rowResults = placesOf(first, lastOfRow(first, folds, over));

  std::vector<Draft> later(pointsWait ? 2 : 1, first);
  Draft &finish = later.front();
  SmallVector<Operation *> finishOps = opsOf(finish),
                           restOps = opsOf(later.back());
  for (unsigned place : placesOf(first, folds)) {
    auto partial = cast<FoldOp>(firstOps[place]);
    auto total = cast<FoldOp>(finishOps[place]);
    partial.setOver(toAxisList(over & ~axisBit(last)));
    total.setOver(toAxisList(axisBit(last)));
    total.getInputsMutable().assign(handOver(
        first, partial, kept | axisBit(last), finish, total, sequence));
    total.removeFormAttr();
  }
  for (unsigned place : pointsWait ? rowResults : Places())
    restOps[place]->replaceAllUsesWith(handOver(finish, finishOps[place], kept,
                                                later.back(), restOps[place],
                                                sequence));
  filterSinks(first, firstOps, {}, /*keep=*/true);
  if (pointsWait) {
    filterSinks(finish, finishOps, rowPlaces, /*keep=*/true);
    filterSinks(later.back(), restOps, rowPlaces, /*keep=*/false);
  }
  for (int64_t axis : toAxisList(over & ~axisBit(last)))
    finish.extents[axis] = first.getSpace().constant(1);
  return later;
}

Draft separateWrites(Draft &first, ArrayRef<Operation *> writes) {
  Places places = placesOf(first, writes);
  Draft second(first);
  filterSinks(first, opsOf(first), places, /*keep=*/false);
  filterSinks(second, opsOf(second), places, /*keep=*/true);
  return second;
}

Draft separateColumns(Draft &first, Sequence &sequence) {
  Places columnPlaces = placesOf(first, Phases(first).columnSinks);
  Draft second(first);
  SmallVector<Operation *> firstOps = opsOf(first), secondOps = opsOf(second);

  // The columns may need the results of rows, through no other fold of rows.
  SmallVector<Operation *> columnFolds;
  for (FoldOp fold : second.getBody().getOps<FoldOp>())
    if (axisOf(fold) == Rows)
      columnFolds.push_back(fold);
  SmallVector<Operation *> needs = Phases(second).needsOf(columnFolds);
  llvm::append_range(needs, columnFolds);
  for (auto [own, stale] : llvm::zip(firstOps, secondOps))
    if (isa<FoldOp>(stale) &&
        llvm::any_of(stale->getUsers(), [&](Operation *user) {
          return axisOf(cast<FoldOp>(stale)) == Inner &&
                 llvm::is_contained(needs, user);
        }))
      stale->replaceAllUsesWith(
          handOver(first, cast<FoldOp>(own), rowsBit, second, stale, sequence));

  filterSinks(first, firstOps, columnPlaces, /*keep=*/false);
  filterSinks(second, secondOps, columnPlaces, /*keep=*/true);
  swapAxes(second);
  return second;
}

} // namespace mlir::fuse
