// Describes a collapsed kernel for the choice of a schedule.

#include "Transforms/Schedule/Profile.h"

#include "Analysis/Cost.h"
#include "Dialect/Kernel/TileOps.h"
#include "Transforms/Kernel/Accesses.h"
#include "Transforms/Kernel/Contractions.h"
#include "Transforms/Kernel/Lanes.h"
#include "Transforms/Kernel/MakeOnline.h"
#include "Transforms/Kernel/Sweeps.h"
#include <numeric>

namespace mlir::fuse::kernel {

/// The widest vector that suits the types that the kernel moves.
static int64_t fullWidthOf(const IndexedKernel &kernel, const Target &target) {
  SmallVector<Access> accesses = accessesOf(kernel);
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

static void profileWork(const IndexedKernel &kernel, const Target &target,
                        KernelProfile &profile) {
  Sweeps sweeps(kernel);
  for (Operation &op : kernel.getBody()) {
    (sweeps.scopeOf(&op) ? profile.instructions : profile.setUpInstructions) +=
        instructionsOf(&op);
    profile.loads += isa<LoadOp>(op) && sweeps.scopeOf(&op) & innerBit;
    if (isa<LoadOp>(op) && sweeps.scopeOf(&op) == innerBit)
      profile.sharedBytes =
          std::max(profile.sharedBytes, bytesOf(op.getResult(0).getType()));
    if (auto store = dyn_cast<StoreOp>(op))
      profile.writesPoints |= store.getOver().size() > 1;
    if (getRowAxis(&op)) {
      profile.inOrder = true;
      for (Value result : op.getResults())
        profile.stateWords[Inner] += wordsOf(result);
    }
    if (auto scan = dyn_cast<ScanOp>(op))
      for (Operation &step : *scan.getBody())
        profile.scanInstructions += instructionsOf(&step);
    if (auto sort = dyn_cast<SortOp>(op)) {
      profile.sortCapacity = sort.getCapacityAttr().getInt();
      for (Type type : sort.getResultTypes())
        profile.itemBytes += bytesOf(type);
    }
    if (auto reduce = dyn_cast<ReduceOp>(op)) {
      profile.ordered |= reduce.isOrdered();
      for (Value result : reduce.getResults())
        profile.stateWords[reduce.getAxis()] += wordsOf(result);
    }
  }
  profile.takesTurns = takesTurns(kernel.getOp());
  if (profile.takesTurns) {
    profile.ordered = true;
    profile.stateWords[Inner] = 1;
  }
  profile.onlyScans = profile.inOrder && !profile.sortCapacity &&
                      !profile.takesTurns &&
                      llvm::none_of(kernel.getBody().getOps<ScanOp>(),
                                    std::mem_fn(&ScanOp::getPartial)) &&
                      kernel.getBody().getOps<ReduceOp>().empty();
  profile.sweeps = profile.streamedSweeps =
      std::max<size_t>(sweeps.sinks.size(), 1);
  if (profile.sweeps == 1)
    return;
  // Each sweep hands on values of its own, and frees those that it took.
  for (Operation *op : sweeps.carriedValues())
    profile.heldWords += wordsOf(op->getResult(0));
  profile.heldWords = llvm::divideCeil(profile.heldWords, profile.sweeps - 1);
  for (Operation *op : sweeps.heldValues(target))
    profile.heldBytes +=
        profile.inOrder ? 0 : bytesOf(op->getResult(0).getType());

  TrialKernel streamed(kernel);
  makeOnline(streamed);
  profile.streamedSweeps = Sweeps(streamed).sinks.size();
  int64_t words = 0;
  for (ReduceOp reduce : streamed.getBody().getOps<ReduceOp>())
    for (Value result : reduce.getResults())
      words += reduce.getAxis() == Inner ? wordsOf(result) : 0;
  profile.stateWords[Inner] = std::max(profile.stateWords[Inner], words);
}

/// How many neighbours along `axis` keep the distance of the first two.
static int64_t runOf(const IndexedKernel &kernel, Index offset, unsigned axis) {
  int64_t run = kernel.host.estimate(kernel.getExtents()[axis]);
  offset.walk([&](const Atom &atom) {
    if (atom.kind == Atom::Kind::Quotient && atom.dividend == kernel.axis(axis))
      run = std::min(run, kernel.host.estimate(atom.limit));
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

static IndexCode measureIndices(const IndexedKernel &kernel, unsigned along,
                                int64_t width) {
  Lanes lanes(kernel.axis(along), width);
  IndexCode code;
  for (Operation &op : kernel.getBody())
    for (Index index : isa<LoadOp, StoreOp>(op) ? Indices{kernel.offsetOf(&op)}
                                                : kernel.indicesOf(&op)) {
      int64_t atoms = 0;
      bool isPlain = IndexedOp::get(&op)->with.empty();
      index.walk([&](const Atom &) { ++atoms; });
      // Lanes at constant distances share the code of the first.
      if (isa<WithinOp>(op)
              ? lanes.agreeOn(index) || (isPlain && lanes.cover(index, 1))
              : lanes.classify(index).kind != LanePattern::Scattered ||
                    (isPlain && isa<LoadOp>(op) && lanes.cover(index, 1)))
        code.shared += atoms;
      else
        code.ofAllLanes += atoms * width;
    }
  return code;
}

static Index findRowStart(const IndexedKernel &kernel, const Access &lead) {
  Index start = lead.offset - kernel.axis(Inner);
  bool reducesRows =
      llvm::any_of(kernel.getBody().getOps<ReduceOp>(),
                   [](ReduceOp reduce) { return reduce.getAxis() == Inner; });
  return reducesRows && kernel.axis(Inner).varies() &&
                 !start.dependsOn(kernel.axis(Inner)) &&
                 IndexedOp::get(lead.op)->with.empty()
             ? start
             : Index();
}

Index findRowStart(const IndexedKernel &kernel) {
  return findRowStart(kernel, accessesOf(kernel).front());
}

/// Whether lanes that are not adjacent still come from one piece of memory.
static bool isCovered(const IndexedKernel &kernel, const Access &access,
                      unsigned along, int64_t width, const Target &target) {
  auto load = dyn_cast<LoadOp>(access.op);
  if (!load || !load.getWith().empty())
    return false;
  std::optional<Cover> cover =
      Lanes(kernel.axis(along), width)
          .cover(access.offset,
                 findMostPieceLanes(kernel, load, target.vectorBytes));
  return cover && cover->countPieces() == 1 &&
         !llvm::all_equal(cover->distances);
}

/// Whether `load` is one of a window of loads or lies beside another, and is
/// not the first of them. Those read what neighbouring points do.
static bool repeatsWindow(ArrayRef<Access> accesses, const Access &load) {
  constexpr int64_t leastWindow = 5, nearby = 4;
  int64_t count = 0;
  bool isFirst = true, hasNeighbour = false;
  for (const Access &other : accesses) {
    if (!isa<LoadOp>(other.op) ||
        other.op->getOperand(0) != load.op->getOperand(0))
      continue;
    if (std::optional<int64_t> distance =
            (other.offset - load.offset).getConstant()) {
      isFirst &= count++ > 0 || other.op == load.op;
      hasNeighbour |= *distance != 0 && std::abs(*distance) < nearby;
    }
  }
  return !isFirst && (count >= leastWindow || hasNeighbour);
}

KernelProfile profileOf(const IndexedKernel &kernel, const Target &target) {
  KernelProfile profile;
  profile.extents = {kernel->getRange(Rows), kernel->getRange(Inner)};
  profileWork(kernel, target, profile);
  SmallVector<Access> accesses = accessesOf(kernel);
  const Access &lead = accesses.front();
  unsigned along =
      kernel.getExtents()[Rows].is(1) && !kernel.getExtents()[Inner].is(1)
          ? Inner
      : kernel.getExtents()[Inner].is(1)
          ? Rows
          : fastestAxis(kernel, lead.offset, {Rows, Inner});
  profile.vectorAxis = along;
  profile.run = runOf(kernel, lead.offset, along);
  profile.elementBytes = lead.elementBytes;
  profile.fullWidth = fullWidthOf(kernel, target);
  // Lanes that each need code of their own gain little, and slow the compiler.
  constexpr int64_t mostLaneCode = 512;
  IndexCode code = measureIndices(kernel, along, profile.fullWidth);
  while (profile.fullWidth > 1 && code.ofAllLanes > mostLaneCode)
    code = measureIndices(kernel, along, profile.fullWidth /= 2);
  profile.indexAtoms = code.shared + code.ofAllLanes;
  for (unsigned axis : {Rows, Inner})
    profile.divisors[axis] =
        std::gcd(kernel.getExtents()[axis].getKnownDivisor(), int64_t{64});

  for (int64_t width = 2; width <= profile.fullWidth; width *= 2) {
    LanePattern pattern =
        Lanes(kernel.axis(along), width).classify(lead.offset);
    if (((pattern.isContiguous() && pattern.alignment == width) ||
         isCovered(kernel, lead, along, width, target)) &&
        (along == Rows || profile.divisors[Inner] >= width))
      profile.alignedWidth = width;
  }
  // Neighbouring threads then store to the same line as often as can be.
  if (!kernel.hasReductions() && isScattered(kernel, accesses.back()))
    profile.alignedWidth = 1;
  profile.canPeel = !profile.inOrder && findRowStart(kernel, lead);

  for (const Access &access : accesses) {
    if (!isa<LoadOp>(access.op) ||
        access.weight / access.elementBytes <
            heavyShare * lead.weight / lead.elementBytes)
      continue;
    profile.readBytes +=
        repeatsWindow(accesses, access) ? 0 : access.elementBytes;
    // A masked read cannot be turned, and a square of them is much code.
    profile.transposes |=
        !cast<LoadOp>(access.op).getMask() && !kernel.hasReductions() &&
        along == Inner && access.offset.dependsOn(kernel.axis(Inner)) &&
        fastestAxis(kernel, access.offset, {Rows, Inner}) == Rows;
  }
  return profile;
}

//===- Contractions -------------------------------------------------------===//

using matmul::K, matmul::L, matmul::M, matmul::N;

unsigned findVectorAxis(const IndexedKernel &kernel,
                        const OperandSlice &operand) {
  Index lead = leadingOffset(kernel, [&](Operation *op) {
    return llvm::is_contained(operand.ops, op);
  });
  unsigned depth = matmul::depthOf(operand.side);
  return strideOf(kernel, lead, operand.side) < strideOf(kernel, lead, depth)
             ? operand.side
             : depth;
}

int64_t divisorOf(const IndexedKernel &kernel, unsigned axis) {
  constexpr int64_t mostLanes = 16;
  return std::gcd(kernel.getExtents()[axis].getKnownDivisor(), mostLanes);
}

static matmul::Profile::Operands kindOf(ContractOp contraction) {
  using Operands = matmul::Profile::Operands;
  Type sum = contraction.getType();
  Type narrow = narrowed(contraction.getLhs()).getType();
  bool agree = narrow == narrowed(contraction.getRhs()).getType();
  if (sum.isF32())
    return findHalfType(contraction) ? Operands::Half : Operands::Single;
  if (sum.isF64())
    return Operands::Double;
  return agree && sum.isInteger(32) && narrow.isInteger(8) ? Operands::Byte
                                                           : Operands::Other;
}

static void profileOperand(const IndexedKernel &kernel,
                           const OperandSlice &operand,
                           matmul::Profile::Side &side) {
  unsigned axis = findVectorAxis(kernel, operand);
  if (!side.count++)
    side.isAlongDepth = axis != operand.side;
  SmallVector<Value> masks;
  LoadOp load = findPaddedLoad(narrowed(operand.value), masks);
  side.hasPlain |= load != nullptr;
  side.isCopied &= load && operand.sinks.empty() &&
                   side.isAlongDepth == (axis != operand.side);
  if (!side.isCopied)
    return;
  int64_t lanes = pieceBytes / bytesOf(load.getType());
  Lanes pieces(kernel.axis(axis), lanes);
  side.isCopied =
      divisorOf(kernel, axis) >= lanes &&
      pieces.classify(kernel.offsetOf(load)) ==
          LanePattern{LanePattern::Ascending, lanes} &&
      llvm::all_of(masks, [&](Value mask) {
        auto within = mask.getDefiningOp<WithinOp>();
        return within &&
               llvm::all_of(kernel.indicesOf(within), [&](Index condition) {
                 return pieces.agreeOn(condition);
               });
      });
}

matmul::Profile profileOfContraction(const IndexedKernel &kernel) {
  using Operands = matmul::Profile::Operands;
  constexpr int64_t expInstructions = 8;
  Slices slices(kernel);
  matmul::Profile profile;
  // All contractions take one kind of instruction.
  profile.operands = kindOf(slices.first.front());
  profile.writeBytes = profile.sumBytes =
      bytesOf(slices.first.front().getType());
  for (ContractOp contraction : kernel.getBody().getOps<ContractOp>())
    if (kindOf(contraction) != profile.operands)
      profile.operands =
          contraction.getType().isF32() ? Operands::Single : Operands::Other;
  profile.float8 = findFloat8Operands(kernel);
  profile.first = std::ssize(slices.first);
  profile.chained = std::ssize(slices.chained);
  profile.sweeps = std::ssize(slices.sweeps);
  for (const OperandSlice &operand : slices.operands)
    profileOperand(kernel, operand, profile.sides[operand.side]);

  for (Operation *op : slices.epilogue.ops) {
    if (!isa<LoadOp, StoreOp>(op) || llvm::popcount(slices.scopes.at(op)) < 2)
      continue;
    int64_t bytes = bytesOf(IndexedOp::get(op)->getElements().getType());
    profile.accessBytes = std::max(profile.accessBytes, bytes);
    if (isa<StoreOp>(op))
      profile.writeBytes = std::min(profile.writeBytes, bytes);
  }
  for (Operation *op : slices.getSumOps()) {
    if (llvm::popcount(slices.scopes.at(op)) > 1)
      profile.instructions +=
          isa<WeightOp>(op) ? expInstructions : instructionsOf(op);
    if (isa<ReduceOp, WeightOp>(op))
      for (Type type : op->getResultTypes())
        profile.stateBytes += bytesOf(type);
  }
  for (unsigned axis : {M, N, K, L}) {
    profile.divisors[axis] = divisorOf(kernel, axis);
    profile.ranges[axis] = kernel->getRange(axis);
  }
  profile.batch = kernel.host.estimate(kernel.getExtents()[matmul::Batch]);
  return profile;
}

} // namespace mlir::fuse::kernel
