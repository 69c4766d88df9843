// The one cost model: bytes moved, arithmetic and launches, as time.

#include "Analysis/Cost.h"

#include "Analysis/NestCost.h"
#include "Analysis/Products.h"
#include "Dialect/Fuse/Attributes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::fuse {

// An H100's figures. Only their ratios matter, and other GPUs and CPUs have
// much the same: about eight instructions for each byte moved.
constexpr double launchNanoseconds = 2500;
constexpr double bytesPerNanosecond = 3000;
constexpr double instructionsPerNanosecond = 25000;
/// A CPU's launch is worth only this many instructions, where a GPU's is worth
/// 60 million. So a launch saved pays for little work that is done twice.
constexpr double instructionsPerCpuLaunch = 250000;

/// A tensor of this size stays in a core's cache, whose bytes cost this share.
constexpr double coreCacheBytes = 1 << 20, cacheCost = 0.25;

/// HIP reports 1,024 bytes; the rest is kept for sizes.
constexpr int64_t maxArgumentBytes = 768;
constexpr const char *tooManyArguments =
    "the kernel would take too many arguments";
/// Instructions for one point. Compile time grows with it.
constexpr int64_t maxLength = 1536;
/// Each accumulator takes registers in every thread.
constexpr int64_t maxAccumulators = 16;

int64_t bytesOf(Type type) {
  type = getElementTypeOrSelf(type);
  return type.isIndex() ? 8 : llvm::divideCeil(type.getIntOrFloatBitWidth(), 8);
}

double bytesOf(Value tensor, Extents &extents) {
  auto type = cast<RankedTensorType>(tensor.getType());
  int64_t count = type.hasStaticShape()
                      ? type.getNumElements()
                      : extents.estimate(extents.countOf(tensor));
  return static_cast<double>(count) * bytesOf(type.getElementType());
}

int64_t instructionsOf(Operation *op) {
  if (op->hasTrait<OpTrait::ConstantLike>() || isa<YieldOp>(op))
    return 0;
  if (isa<arith::DivFOp, math::SqrtOp, math::RsqrtOp, math::ExpOp,
          math::Exp2Op>(op))
    return 8;
  if (isa<math::LogOp, math::TanhOp, math::ErfOp, arith::DivSIOp,
          arith::DivUIOp, arith::RemSIOp, arith::RemUIOp, arith::FloorDivSIOp>(
          op))
    return 16;
  if (isa<math::AbsFOp, math::AbsIOp, math::CeilOp, math::FloorOp, math::FmaOp,
          math::CopySignOp, math::IsNaNOp, math::IsInfOp, math::IsFiniteOp,
          math::RoundEvenOp, math::TruncOp>(op))
    return 1;
  return isa<arith::RemFOp>(op) || isa<math::MathDialect>(op->getDialect()) ? 48
                                                                            : 1;
}

std::string describeWork(ArrayRef<Operation *> primitives) {
  constexpr size_t mostNames = 12;
  llvm::SmallSetVector<StringRef, mostNames> names;
  for (Operation *primitive : primitives)
    primitive->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!isa<MapOp, YieldOp>(op) && !costsNothing(op) &&
          !op->hasTrait<OpTrait::ConstantLike>())
        names.insert(op->getName().stripDialect());
    });
  if (names.empty())
    return "copy";
  return llvm::join(names.getArrayRef().take_front(mostNames), ", ") +
         (names.size() > mostNames ? ", ..." : "");
}

double nanosecondsToMove(double bytes) { return bytes / bytesPerNanosecond; }

double Cost::workNanoseconds() const {
  return std::max(nanosecondsToMove(bytes() - bytesCached * (1 - cacheCost)),
                  instructions / instructionsPerNanosecond);
}

double Cost::nanoseconds() const {
  return launchNanoseconds + workNanoseconds() * slowdown;
}

double Cost::portableNanoseconds() const {
  return workNanoseconds() +
         instructionsPerCpuLaunch / instructionsPerNanosecond;
}

bool Cost::isLaunchBound() const {
  return nanoseconds() < 2 * launchNanoseconds;
}

const char *findEvidentExcess(size_t tensors) {
  return 8 * tensors > maxArgumentBytes ? tooManyArguments : nullptr;
}

static int64_t argumentBytesOf(Value tensor) {
  if (getSignatureAttr(tensor, signature::strided))
    return 8 * (2 + cast<ShapedType>(tensor.getType()).getRank());
  return 8;
}

/// Whether a masked read can take whole vectors, and drop some of their lanes.
/// A product's tiles are filled by vectors that are kept or dropped whole.
static bool isReadInPieces(const Step &read, const TracePlan &plan) {
  constexpr int64_t lanes = 8;
  if (plan.nest && matmul::isMaskedByLane(read))
    return false;
  auto type = cast<ShapedType>(read.tensor.getType());
  return type.hasStaticShape() && type.getNumElements() % lanes == 0 &&
         !getSignatureAttr(read.tensor, signature::strided);
}

/// The instructions of one step, with its run-time scalars added to `scalars`.
static int64_t lengthOf(const Step &step, const TracePlan &plan,
                        DenseSet<Value> &scalars) {
  // Most conditions hold alike for all lanes of a vector. With sizes that are
  // not known, a masked read may need its mask for each lane: on an EPYC, ten
  // of them take as long as moving 40 bytes or more.
  if (step.kind == Step::Kind::Choose)
    return llvm::divideCeilSigned(std::ssize(step.indices), 2);
  // A check, and then an address and a load for each lane.
  if (step.kind == Step::Kind::Subscript)
    return 12;
  if (step.kind == Step::Kind::Read && !step.guard.empty() &&
      !isReadInPieces(step, plan))
    return 16 + 4 * std::ssize(step.guard);
  if (step.kind != Step::Kind::Compute && step.kind != Step::Kind::Reduce &&
      step.kind != Step::Kind::Row)
    return 2;
  auto noteScalar = [&](Value operand) {
    if (!matchPattern(operand, m_Constant()))
      scalars.insert(operand);
  };
  if (auto full = dyn_cast<FullOp>(step.op)) {
    llvm::for_each(full->getOperands(), noteScalar);
    return 0;
  }
  int64_t length = 0;
  Block &body = step.op->getRegion(0).front();
  for (Operation &op : body) {
    length += instructionsOf(&op);
    for (Value operand : op.getOperands())
      if (operand.getParentBlock() != &body)
        noteScalar(operand);
  }
  return length;
}

/// Whether `step` is a position divided by a constant, and so the same for
/// neighbouring lanes, as the block of a random number is.
static bool isCoarsePosition(const Step &step) {
  if (step.kind != Step::Kind::Position)
    return false;
  bool hasQuotient = false, hasRemainder = false;
  step.indices.front().withRemainders().walk([&](const Atom &atom) {
    hasQuotient |= atom.varies && atom.kind == Atom::Kind::Quotient &&
                   atom.limit.getConstant();
    hasRemainder |= atom.varies && atom.kind == Atom::Kind::Remainder;
  });
  return hasQuotient && !hasRemainder;
}

/// The instructions of a map that each point does not have to run. Lanes share
/// what follows from coarse positions alone: four of a vector, or the two that
/// lie side by side in a matrix unit's result. Widening a 16-bit float mostly
/// merges with its load, or with the rounding before it.
static double countSavedInstructions(const Step &step, const TracePlan &plan) {
  if (step.kind != Step::Kind::Compute || !isa<MapOp>(step.op))
    return 0;
  double sharers = plan.nest ? 2 : 4, saved = 0;
  Block &body = step.op->getRegion(0).front();
  SmallPtrSet<Value, 16> ofLane;
  bool hasCoarse = false;
  for (auto [argument, operand] :
       llvm::zip(body.getArguments(), step.operands)) {
    const Step &source = plan.steps[operand.step];
    if (isCoarsePosition(source))
      hasCoarse = true;
    else if (source.varies)
      ofLane.insert(argument);
  }
  for (Operation &op : body) {
    if (isa<arith::ExtFOp>(op) && bytesOf(op.getOperand(0).getType()) == 2)
      ++saved;
    if (!hasCoarse)
      continue;
    if (llvm::any_of(op.getOperands(),
                     [&](Value operand) { return ofLane.contains(operand); }))
      ofLane.insert_range(op.getResults());
    else if (!isa<arith::ExtFOp>(op))
      saved += static_cast<double>(instructionsOf(&op)) * (1 - 1 / sharers);
  }
  return saved;
}

/// How many times its usual cost each step has on the CPU. Beside a sort all is
/// scalar. Beside a scan no row is held, so each sweep starts from memory.
static SmallVector<double> findCpuSlowdowns(const TracePlan &plan) {
  constexpr double scalarSlowdown = 8;
  SmallVector<double> slowdowns(plan.steps.size(), 1);
  const auto row = llvm::find_if(plan.steps, [](const Step &step) {
    return step.kind == Step::Kind::Row && step.along;
  });
  if (row == plan.steps.end())
    return slowdowns;
  if (isa<SortByOp>(row->op)) {
    for (auto [step, slowdown] : llvm::zip(plan.steps, slowdowns))
      slowdown = step.kind == Step::Kind::Compute ? scalarSlowdown : 1;
    return slowdowns;
  }
  // Each step is in the sweep after its last reduction, and in those of its
  // users.
  SmallVector<unsigned> depths, sweeps(plan.steps.size());
  for (const Step &step : plan.steps) {
    unsigned depth = 0;
    plan.forEachSource(step, [&](unsigned source) {
      depth = std::max(depth, depths[source] + (plan.steps[source].over != 0));
    });
    depths.push_back(std::min(depth, 31U));
  }
  for (StepResult result : plan.results)
    sweeps[result.step] = 1U << depths[result.step];
  for (size_t number : llvm::reverse(llvm::seq(plan.steps.size()))) {
    const Step &step = plan.steps[number];
    if (step.over)
      sweeps[number] = 1U << depths[number];
    plan.forEachSource(
        step, [&](unsigned source) { sweeps[source] |= sweeps[number]; });
    slowdowns[number] = std::max(llvm::popcount(sweeps[number]), 1);
  }
  return slowdowns;
}

Cost estimateCost(const TracePlan &plan, ArrayRef<Value> outputs,
                  Extents &extents) {
  const IterationSpace &domain = plan.domain;
  SmallVector<double> sizes;
  for (Index extent : domain.extents(domain.all()))
    sizes.push_back(extents.estimate(extent));
  auto points = [&](AxisSet axes) {
    double count = 1;
    for (auto [axis, size] : llvm::enumerate(sizes))
      count *= axes & axisBit(axis) ? size : 1;
    return count;
  };
  // The axes of the vectors before a product. What follows them alone gets a
  // kernel of its own later, unless repeating it is faster on the chip.
  AxisSet ofVectors = 0;
  if (plan.innerAxes && matmul::findVectorDepth(plan))
    for (const Step &step : plan.steps)
      if (step.over && (step.varies | step.over) != domain.all())
        ofVectors |= step.varies | step.over;
  // A value that does not vary along the last axis is shared by a vector, and
  // one that does not vary along a row is computed once for it.
  auto evaluations = [&](AxisSet varies) {
    if (ofVectors && !(varies & ~ofVectors))
      return points(varies);
    if (plan.innerAxes && !(varies & plan.innerAxes))
      return points(domain.all() & ~plan.innerAxes);
    if (domain.inner && !(varies & domain.inner))
      return points(domain.rows());
    return points(domain.all()) / (varies > domain.all() / 2 ? 1 : 4);
  };

  Cost cost;
  cost.isNest = plan.innerAxes;
  std::optional<matmul::NestCost> nest;
  if (plan.nest) {
    nest.emplace(plan, extents);
    cost.isNest = !plan.nest->isSimple;
    cost.slowdown = nest->getSlowdown();
  }
  bool isCpu = !outputs.empty() && isOnlyForCpu(outputs[0].getDefiningOp());
  SmallVector<double> slowdowns;
  if (isCpu)
    slowdowns = findCpuSlowdowns(plan);
  auto noteCached = [&](Value tensor, double bytes) {
    if (isCpu && bytesOf(tensor, extents) <= coreCacheBytes)
      cost.bytesCached += bytes;
  };
  DenseSet<Value> scalars;
  int64_t length = 0, accumulators = 0;
  for (auto [number, step] : llvm::enumerate(plan.steps)) {
    int64_t own = lengthOf(step, plan, scalars);
    length += own;
    double each = static_cast<double>(own) - countSavedInstructions(step, plan);
    each *= isCpu ? slowdowns[number] : 1;
    cost.instructions += nest ? nest->countInstructions(number, each)
                              : each * evaluations(step.varies | step.over);
    if (step.over || step.along)
      accumulators += step.op->getNumResults();
    if (step.kind == Step::Kind::Read)
      cost.reads[step.tensor] +=
          points(step.varies) * bytesOf(step.tensor.getType());
  }
  int64_t argumentBytes = 8 * (outputs.size() + scalars.size());
  for (auto &[tensor, bytes] : cost.reads) {
    bytes = std::min(bytes, bytesOf(tensor, extents));
    bytes *= nest ? nest->countPasses(bytes) : 1;
    cost.bytesRead += bytes;
    noteCached(tensor, bytes);
    argumentBytes += argumentBytesOf(tensor);
  }
  for (Value output : outputs) {
    double bytes = bytesOf(output, extents);
    if (output.getDefiningOp<PutOp>())
      bytes = std::min(bytes, points(domain.all()) * bytesOf(output.getType()));
    cost.bytesWritten += bytes;
    noteCached(output, bytes);
  }

  if (argumentBytes > maxArgumentBytes)
    cost.excess = tooManyArguments;
  else if (length > maxLength)
    cost.excess = "the kernel would be too long";
  else if (accumulators > maxAccumulators)
    cost.excess = "the reductions would take too many registers";
  else
    cost.excess = plan.untiled;
  return cost;
}

} // namespace mlir::fuse
