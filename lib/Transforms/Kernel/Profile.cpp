// Describes a kernel for the choice of a schedule.

#include "Analysis/Cost.h"
#include "Transforms/Kernel/FoldRewrites.h"
#include "Transforms/Kernel/Lanes.h"
#include "Transforms/Kernel/Phases.h"
#include "Transforms/Kernel/Shaping.h"

#include <numeric>

namespace mlir::fuse {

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

namespace {
/// The length of the indices that a vector's lanes share, and of those that
/// each must compute for itself.
struct IndexCode {
  int64_t shared = 0, ofAllLanes = 0;
};
} // namespace

static IndexCode measureIndices(const Draft &draft, unsigned along,
                                int64_t width) {
  Lanes lanes(draft.axis(along), width);
  IndexCode code;
  for (Operation &op : draft.getBody())
    for (Index index : isa<ReadOp, WriteOp>(op) ? Indices{draft.offsetOf(&op)}
                                                : draft.indices.lookup(&op)) {
      int64_t atoms = 0;
      index.walk([&](const Atom &) { ++atoms; });
      if (isa<WithinOp>(op)
              ? lanes.agreeOn(index)
              : lanes.classify(index).kind != LanePattern::Scattered)
        code.shared += atoms;
      else
        code.ofAllLanes += atoms * width;
    }
  return code;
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
  IndexCode code = measureIndices(draft, along, profile.fullWidth);
  while (profile.fullWidth > 1 && code.ofAllLanes > mostLaneCode)
    code = measureIndices(draft, along, profile.fullWidth /= 2);
  profile.indexAtoms = code.shared + code.ofAllLanes;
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
        !cast<ReadOp>(access.op).getMask() && !draft.hasFolds() &&
        along == Inner && access.offset.dependsOn(draft.axis(Inner)) &&
        fastestAxis(draft, access.offset, {Rows, Inner}) == Rows;
  }
  return profile;
}

} // namespace mlir::fuse
