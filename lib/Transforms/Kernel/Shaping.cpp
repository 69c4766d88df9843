// Brings a kernel to two axes.

#include "Transforms/Kernel/Shaping.h"

#include "Analysis/Cost.h"
#include "Transforms/Kernel/FoldRewrites.h"
#include "Transforms/Kernel/Phases.h"

namespace mlir::fuse {

/// Caches bring together the lines of an axis with fewer elements than this,
/// and of an access with fewer bytes, in whatever order they are touched.
constexpr int64_t longAxis = 16, largeBytes = 1 << 20;

SmallVector<Access> accessesOf(const Draft &draft) {
  DenseMap<Operation *, AxisSet> variation = draft.getVariation();
  SmallVector<Access> accesses;
  for (Operation &op : draft.getBody()) {
    if (!isa<ReadOp, WriteOp>(op))
      continue;
    Value buffer = IndexedOp::get(&op)->buffer;
    auto write = dyn_cast<WriteOp>(op);
    double points = 1;
    for (int64_t axis :
         toAxisList(write ? toAxisSet(write.getOver()) : variation.lookup(&op)))
      points *= draft.host.estimate(draft.extents[axis]);
    points = std::min<double>(points, draft.host.estimate(draft.host.countOf(
                                          draft.bufferOf(buffer).tensor)));
    int64_t bytes = bytesOf(buffer.getType());
    accesses.push_back({&op, draft.offsetOf(&op), bytes, points * bytes});
  }
  bool writesLead = !draft.hasFolds();
  llvm::sort(accesses, [&](const Access &a, const Access &b) {
    bool aLeads = writesLead && isa<WriteOp>(a.op);
    bool bLeads = writesLead && isa<WriteOp>(b.op);
    if (aLeads != bLeads || a.weight != b.weight)
      return std::pair(aLeads, a.weight) > std::pair(bLeads, b.weight);
    return a.op->isBeforeInBlock(b.op);
  });
  return accesses;
}

/// `offset` where `axis` is `value` and the other variables are 0.
static int64_t offsetAt(const Draft &draft, Index offset, unsigned axis,
                        int64_t value) {
  return offset
      .evaluate([&](const Atom &atom) -> std::optional<int64_t> {
        if (atom.kind == Atom::Kind::Symbol)
          return draft.host.estimate(atom.self);
        return atom.number == axis ? value : 0;
      })
      .value_or(0);
}

uint64_t strideOf(const Draft &draft, Index offset, unsigned axis) {
  uint64_t stride = std::abs(offsetAt(draft, offset, axis, 1) -
                             offsetAt(draft, offset, axis, 0));
  return stride ? stride : UINT64_MAX;
}

int64_t fastestAxis(const Draft &draft, Index offset, ArrayRef<int64_t> axes) {
  return *llvm::min_element(axes, [&](int64_t a, int64_t b) {
    return std::pair(strideOf(draft, offset, a), b) <
           std::pair(strideOf(draft, offset, b), a);
  });
}

void mergeGroups(Draft &draft, ArrayRef<AxisList> groups) {
  IndexSpace &space = draft.getSpace();
  Substitution substitution;
  Indices extents;
  for (auto [number, group] : llvm::enumerate(groups)) {
    Indices shape = llvm::map_to_vector<4>(
        group, [&](int64_t axis) { return draft.extents[axis]; });
    extents.push_back(space.product(shape));
    for (auto [axis, index] :
         llvm::zip(group, space.delinearize(space.axis(number, extents.back()),
                                            shape)))
      substitution.set(draft.axis(axis), index);
  }
  draft.substitute(substitution);
  extents.push_back(space.constant(1));
  draft.extents = extents;
}

/// Makes rows and inner of two groups of axes.
static void regroup(Draft &draft, const std::array<AxisList, 2> &groups) {
  mergeGroups(draft, groups);
  AxisSet rows = toAxisSet(groups[Rows]), inner = toAxisSet(groups[Inner]);
  for (Operation &op : draft.getBody()) {
    if (auto fold = dyn_cast<FoldOp>(op))
      fold.setOver(
          toAxisList(toAxisSet(fold.getOver()) & inner ? innerBit : rowsBit));
    if (auto write = dyn_cast<WriteOp>(op)) {
      AxisSet over = toAxisSet(write.getOver());
      write.setOver(toAxisList((over & rows || !rows ? rowsBit : 0) |
                               (over & inner ? innerBit : 0)));
    }
  }
}

void swapAxes(Draft &draft) { regroup(draft, {{{Inner}, {Rows}}}); }

/// How many of the last `axes` every index sees as one.
static size_t countMergeable(const Draft &draft, ArrayRef<Access> accesses,
                             ArrayRef<int64_t> axes) {
  Indices exprs =
      llvm::map_to_vector<4>(accesses, std::mem_fn(&Access::offset));
  for (Operation &op : draft.getBody())
    if (isa<PositionOp, WithinOp>(op))
      llvm::append_range(exprs, draft.indices.at(&op));
  size_t count = 1;
  for (; count < axes.size(); ++count) {
    int64_t outer = axes[axes.size() - count - 1],
            inner = axes[axes.size() - count];
    auto step = [&](Index expr, int64_t axis) {
      return substitute(expr, draft.axis(axis), draft.axis(axis) + 1) - expr;
    };
    if (llvm::any_of(exprs, [&](Index expr) {
          return step(expr, outer) != step(expr, inner) * draft.extents[inner];
        }))
      break;
  }
  return count;
}

/// How many of the last `axes` a kernel without folds keeps as its inner axis.
static size_t countInner(const Draft &draft, ArrayRef<Access> accesses,
                         ArrayRef<int64_t> axes, const Target &target) {
  auto extentOfLast = [&](size_t count) {
    int64_t product = 1;
    for (int64_t axis : axes.take_back(count))
      product *= draft.host.estimate(draft.extents[axis]);
    return product;
  };
  for (const Access &access : accesses.drop_front()) {
    int64_t fastest = fastestAxis(draft, access.offset, axes);
    size_t count = axes.end() - llvm::find(axes, fastest) - 1;
    if (access.weight >= heavyShare * accesses.front().weight && count &&
        strideOf(draft, access.offset, fastest) == 1 &&
        access.offset.dependsOn(draft.axis(axes.back())) &&
        extentOfLast(count) >= longAxis)
      return count;
  }
  if (target.isGpu())
    return 0;
  size_t count = countMergeable(draft, accesses, axes);
  return count < axes.size() && extentOfLast(count) >= longAxis ? count : 0;
}

AxisList inMemoryOrder(const Draft &draft, Index lead) {
  AxisList axes;
  for (auto [axis, extent] : llvm::enumerate(draft.extents))
    if (!extent.is(1))
      axes.push_back(axis);
  llvm::sort(axes, [&](int64_t a, int64_t b) {
    return std::pair(strideOf(draft, lead, a), b) >
           std::pair(strideOf(draft, lead, b), a);
  });
  return axes;
}

std::optional<unsigned> findShortFoldedAxis(const Draft &draft) {
  constexpr int64_t shortBytes = 128, manyTerms = 64;
  auto folds = draft.getBody().getOps<FoldOp>();
  ArrayRef<int64_t> over = (*folds.begin()).getOver();
  Access lead = accessesOf(draft).front();
  AxisList axes = inMemoryOrder(draft, lead.offset);
  if (over.size() < 2 || axes.size() < 3 || lead.weight < largeBytes ||
      !llvm::is_contained(over, axes.back()) ||
      llvm::is_contained(over, axes[axes.size() - 2]) ||
      llvm::any_of(
          folds,
          [&](FoldOp fold) {
            return fold.isOrdered() || fold.getOver() != over;
          }))
    return std::nullopt;
  int64_t terms = 1;
  for (int64_t axis : over)
    terms *= axis == axes.back() ? 1 : draft.host.estimate(draft.extents[axis]);
  if (draft.host.estimate(draft.extents[axes.back()]) * lead.elementBytes >=
          shortBytes ||
      terms < manyTerms)
    return std::nullopt;
  return axes.back();
}

SmallVector<Operation *> findTransposedWrites(const Draft &draft) {
  SmallVector<Access> accesses = accessesOf(draft);
  auto *read = llvm::find_if(
      accesses, [](const Access &access) { return isa<ReadOp>(access.op); });
  if (read == accesses.end() || read->weight < largeBytes)
    return {};
  AxisList axes = inMemoryOrder(draft, read->offset);
  auto isLong = [&](int64_t axis) {
    return draft.host.estimate(draft.extents[axis]) >= longAxis;
  };
  DenseSet<Operation *> late =
      downstreamOf(draft.getBody(), [](FoldOp) { return true; });
  SmallVector<Operation *> writes;
  for (const Access &access : accesses) {
    if (!isa<WriteOp>(access.op) || late.contains(access.op) ||
        access.weight < heavyShare * read->weight)
      continue;
    int64_t fastest = fastestAxis(draft, access.offset, axes);
    if (fastest != axes.back() && isLong(fastest) && isLong(axes.back()))
      writes.push_back(access.op);
  }
  return writes;
}

void mergeAxes(Draft &draft, const Target &target) {
  SmallVector<Access> accesses = accessesOf(draft);
  AxisList axes = inMemoryOrder(draft, accesses.front().offset);

  std::array<AxisList, 2> groups;
  if (!draft.hasFolds()) {
    size_t count = axes.empty() ? 0 : countInner(draft, accesses, axes, target);
    groups = {AxisList(ArrayRef(axes).drop_back(count)),
              AxisList(ArrayRef(axes).take_back(count))};
    return regroup(draft, groups);
  }

  // Of folds along both axes, those that other points wait for run along the
  // inner one, and else those along memory.
  auto folds = llvm::to_vector(draft.getBody().getOps<FoldOp>());
  auto isAwaited = [&](FoldOp fold) {
    AxisSet over = toAxisSet(fold.getOver());
    llvm::SetVector<Operation *> users(llvm::from_range, fold->getUsers());
    for (size_t i = 0; i < users.size(); ++i)
      users.insert_range(users[i]->getUsers());
    return llvm::any_of(users, [&](Operation *user) {
      auto write = dyn_cast<WriteOp>(user);
      return isa<FoldOp>(user) || (write && toAxisSet(write.getOver()) & over);
    });
  };
  FoldOp along = *llvm::max_element(folds, [&](FoldOp a, FoldOp b) {
    auto rank = [&](FoldOp fold) {
      return std::pair(fold.isOrdered() || isAwaited(fold),
                       !axes.empty() &&
                           llvm::is_contained(fold.getOver(), axes.back()));
    };
    return rank(a) < rank(b);
  });
  AxisList over(along.getOver());
  for (int64_t axis : llvm::seq<int64_t>(draft.extents.size()))
    if (!llvm::is_contained(axes, axis))
      axes.insert(axes.begin(), axis);
  for (int64_t axis : axes)
    groups[llvm::is_contained(over, axis) ? Inner : Rows].push_back(axis);
  if (llvm::any_of(folds, std::mem_fn(&FoldOp::isOrdered)))
    groups[Inner] = over;
  regroup(draft, groups);
}

} // namespace mlir::fuse
