// Brings a kernel to two axes, and describes it for the choice of a schedule.

#include "Transforms/Kernel/Shaping.h"

#include "Analysis/Cost.h"
#include "Transforms/Kernel/FoldRewrites.h"
#include "Transforms/Kernel/Lanes.h"
#include "Transforms/Kernel/Phases.h"

#include <numeric>

namespace mlir::fuse {

/// An access counts as heavy from this share of the leading one's bytes.
constexpr double heavyShare = 1.0 / 8;

static bool hasFolds(const Draft &draft) {
  return !draft.getBody().getOps<FoldOp>().empty();
}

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
  bool writesLead = !hasFolds(draft);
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

static int64_t fastestAxis(const Draft &draft, Index offset,
                           ArrayRef<int64_t> axes) {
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
  // Below this many elements, caches bring a short axis together by themselves.
  constexpr int64_t shortAxis = 16;
  for (const Access &access : accesses.drop_front()) {
    int64_t fastest = fastestAxis(draft, access.offset, axes);
    size_t count = axes.end() - llvm::find(axes, fastest) - 1;
    if (access.weight >= heavyShare * accesses.front().weight && count &&
        strideOf(draft, access.offset, fastest) == 1 &&
        access.offset.dependsOn(draft.axis(axes.back())) &&
        extentOfLast(count) >= shortAxis)
      return count;
  }
  if (target.isGpu())
    return 0;
  size_t count = countMergeable(draft, accesses, axes);
  return count < axes.size() && extentOfLast(count) >= shortAxis ? count : 0;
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
  constexpr int64_t shortBytes = 128, manyTerms = 64, largeBytes = 1 << 20;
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
  // Below these, caches bring the lines together.
  constexpr int64_t longAxis = 16, largeBytes = 1 << 20;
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
  if (!hasFolds(draft)) {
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

int64_t fullWidthOf(const Draft &draft, const Target &target) {
  SmallVector<Access> accesses = accessesOf(draft);
  int64_t least = accesses.front().elementBytes, most = least;
  for (const Access &access : accesses)
    if (access.weight / access.elementBytes >=
        heavyShare * accesses.front().weight / accesses.front().elementBytes) {
      least = std::min(least, access.elementBytes);
      most = std::max(most, access.elementBytes);
    }
  // The CPU computes in 32 bits or more.
  if (!target.isGpu())
    return target.vectorBytes / std::max<int64_t>(most, 4);
  // A GPU's widest type takes two accesses only if the narrowest would else get
  // less than half of one.
  return std::clamp(target.vectorBytes / 2 / least, target.vectorBytes / most,
                    2 * target.vectorBytes / most);
}

static int64_t wordsOf(Value value) {
  return llvm::divideCeil(bytesOf(value.getType()), 4);
}

static void profileWork(const Draft &draft, const Target &target,
                        KernelProfile &profile) {
  Phases phases(draft);
  for (Operation &op : draft.getBody()) {
    (phases.scopeOf(&op) ? profile.instructions : profile.setUpInstructions) +=
        instructionsOf(&op);
    if (auto write = dyn_cast<WriteOp>(op))
      profile.writesPoints |= write.getOver().size() > 1;
    if (auto fold = dyn_cast<FoldOp>(op)) {
      profile.ordered |= fold.isOrdered();
      for (Value result : fold.getResults())
        profile.stateWords[axisOf(fold)] += wordsOf(result);
    }
  }
  profile.passes = profile.streamedPasses =
      std::max<size_t>(phases.passes.size(), 1);
  if (profile.passes == 1)
    return;
  // Each pass hands on values of its own, and frees those that it took.
  for (Operation *op : phases.carriedValues())
    profile.heldWords += wordsOf(op->getResult(0));
  profile.heldWords = llvm::divideCeil(profile.heldWords, profile.passes - 1);
  for (Operation *op : phases.heldValues(target.isGpu()))
    profile.heldBytes += bytesOf(op->getResult(0).getType());

  Draft streamed(draft);
  foldInOnePass(streamed);
  profile.streamedPasses = Phases(streamed).passes.size();
  int64_t words = 0;
  for (FoldOp fold : streamed.getBody().getOps<FoldOp>())
    for (Value result : fold.getResults())
      words += axisOf(fold) == Inner ? wordsOf(result) : 0;
  profile.stateWords[Inner] = std::max(profile.stateWords[Inner], words);
}

/// How many neighbours along `axis` keep the distance of the first two.
static int64_t runOf(const Draft &draft, Index offset, unsigned axis) {
  int64_t run = draft.host.estimate(draft.extents[axis]);
  offset.walk([&](const Atom &atom) {
    if (atom.kind == Atom::Kind::Quotient && atom.dividend == draft.axis(axis))
      run = std::min(run, draft.host.estimate(atom.limit));
  });
  return std::max<int64_t>(run, 1);
}

/// The length of the indices that each lane must compute for itself.
static int64_t codeOfOneLane(const Draft &draft, unsigned along,
                             int64_t width) {
  Lanes lanes(draft.axis(along), width);
  int64_t atoms = 0;
  for (Operation &op : draft.getBody())
    for (Index index : isa<ReadOp, WriteOp>(op) ? Indices{draft.offsetOf(&op)}
                                                : draft.indices.lookup(&op))
      if (isa<WithinOp>(op)
              ? !lanes.agreeOn(index)
              : lanes.classify(index).kind == LanePattern::Scattered)
        index.walk([&](const Atom &) { ++atoms; });
  return atoms;
}

KernelProfile profileOf(Draft &draft, const Target &target) {
  KernelProfile profile;
  profileWork(draft, target, profile);
  SmallVector<Access> accesses = accessesOf(draft);
  const Access &lead = accesses.front();
  unsigned along = draft.extents[Rows].is(1) && !draft.extents[Inner].is(1)
                       ? Inner
                   : draft.extents[Inner].is(1)
                       ? Rows
                       : fastestAxis(draft, lead.offset, {Rows, Inner});
  profile.vectorAxis = along;
  profile.run = runOf(draft, lead.offset, along);
  profile.elementBytes = lead.elementBytes;
  profile.fullWidth = fullWidthOf(draft, target);
  // Lanes that each need code of their own gain little, and slow the compiler.
  constexpr int64_t mostLaneCode = 512;
  while (profile.fullWidth > 1 &&
         profile.fullWidth * codeOfOneLane(draft, along, profile.fullWidth) >
             mostLaneCode)
    profile.fullWidth /= 2;
  for (unsigned axis : {Rows, Inner})
    profile.divisors[axis] =
        std::gcd(draft.extents[axis].getKnownDivisor(), int64_t{64});

  for (int64_t width = 2; width <= profile.fullWidth; width *= 2) {
    LanePattern pattern = Lanes(draft.axis(along), width).classify(lead.offset);
    if (pattern.isContiguous() && pattern.alignment == width &&
        (along == Rows || profile.divisors[Inner] >= width))
      profile.alignedWidth = width;
  }
  Index rowStart = lead.offset - draft.axis(Inner);
  profile.canPeel = profile.stateWords[Inner] && draft.axis(Inner).varies() &&
                    !rowStart.dependsOn(draft.axis(Inner)) &&
                    IndexedOp::get(lead.op)->with.empty();
  draft.rowStart = profile.canPeel ? rowStart : Index();

  for (const Access &access : accesses) {
    if (!isa<ReadOp>(access.op) ||
        access.weight / access.elementBytes <
            heavyShare * lead.weight / lead.elementBytes)
      continue;
    profile.readBytes += access.elementBytes;
    // A masked read cannot be turned, and a square of them is much code.
    profile.transposes |=
        !cast<ReadOp>(access.op).getMask() && !hasFolds(draft) &&
        along == Inner && access.offset.dependsOn(draft.axis(Inner)) &&
        fastestAxis(draft, access.offset, {Rows, Inner}) == Rows;
  }
  return profile;
}

} // namespace mlir::fuse
