// Specializes each kernel on a shape class and gives it a schedule. With
// examples there is one class, whose facts become guards. Without, there are a
// few variants, the last of which takes anything.

#include "Transforms/Kernel/Assumptions.h"
#include "Transforms/Kernel/FoldRewrites.h"
#include "Transforms/Kernel/Phases.h"
#include "Transforms/Kernel/Shaping.h"
#include "Transforms/Kernel/SplitFolds.h"
#include "Transforms/Kernel/Steps.h"
#include "Transforms/Matmul/Matmul.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::fuse {
namespace {

using Ranges = std::array<ExtentRange, 2>;
using Probe = std::array<int64_t, 2>;

/// Leaves room for a tile's overshoot past the end of an axis.
constexpr int64_t largestNarrowIndex = INT32_MAX - (1 << 27);
/// Extents above this are one class.
constexpr int64_t largestBucket = 1 << 26;
/// The rows and row lengths that variants are made for: short, middling and
/// long rows, then few and very long ones. The last stands for the rest.
constexpr Probe probes[] = {{1 << 16, 8},
                            {1 << 16, 256},
                            {1 << 16, 4096},
                            {16, 1 << 22},
                            {1 << 16, 1 << 16}};

/// The class of `value`: the numbers up to the same power of two.
ExtentRange bucketOf(int64_t value) {
  if (value > largestBucket)
    return {largestBucket + 1, 2 * largestBucket, ExtentRange::unbounded};
  auto most = static_cast<int64_t>(llvm::bit_ceil<uint64_t>(value));
  return {most / 2 + 1, most, most};
}

/// The kernels that do the work of one, for one shape class.
struct Variant : Sequence {
  using Sequence::Sequence;
  Assumptions assumptions;
};

class Scheduler {
public:
  Scheduler(KernelOp kernel, Extents &host, const ScheduleOptions &options)
      : kernel(kernel), host(host), options(options), builder(kernel),
        original(kernel, host) {}

  LogicalResult run();

private:
  enum class Mode { Example, Probe, General };

  llvm::Expected<Variant> makeVariant(Mode mode, Probe probe);
  Ranges chooseRanges(Draft &draft, Mode mode, Probe probe,
                      Assumptions &assumptions);
  int64_t chooseIndexBits(const Draft &draft, Mode mode,
                          Assumptions &assumptions);
  llvm::Error schedule(Draft draft, Ranges ranges, int64_t indexBits,
                       StringRef forced, Variant &variant);
  SmallVector<Value> emit(Variant &variant, OpBuilder &where);
  SmallVector<Value> emitChoice(MutableArrayRef<Variant> variants,
                                ArrayRef<Value> conditions, OpBuilder where);

  KernelOp kernel;
  Extents &host;
  const ScheduleOptions &options;
  OpBuilder builder;
  Draft original;
};

Ranges Scheduler::chooseRanges(Draft &draft, Mode mode, Probe probe,
                               Assumptions &assumptions) {
  KernelProfile profile = profileOf(draft, options.target);
  Ranges &ranges = profile.extents;
  for (unsigned axis : {Rows, Inner}) {
    Index extent = draft.extents[axis];
    if (std::optional<int64_t> known = extent.getConstant())
      ranges[axis] = {*known, *known, *known};
    else if (mode == Mode::General)
      ranges[axis].typical = probe[axis];
    else
      ranges[axis] =
          bucketOf(mode == Mode::Example ? host.estimate(extent) : probe[axis]);
  }
  auto choose = [&](const Ranges &tried) {
    KernelProfile other = profile;
    other.extents = tried;
    return llvm::expectedToOptional(
        chooseSchedule(other, options.target, options.forced));
  };
  std::optional<Schedule> chosen = choose(ranges);

  for (unsigned axis : {Inner, Rows}) {
    Index extent = draft.extents[axis];
    ExtentRange &range = ranges[axis];
    if (mode == Mode::General || extent.getConstant())
      continue;
    // The class takes in the buckets next to it that would get its schedule. A
    // variant, tried after those for shorter rows, takes all that it can run.
    auto grow = [&](int64_t value) {
      ExtentRange next = bucketOf(value);
      Ranges tried = ranges;
      tried[axis] = {std::min(range.least, next.least),
                     mode == Mode::Probe && next.most < range.most
                         ? range.typical
                         : next.typical,
                     std::max(range.most, next.most)};
      if (value == 0)
        tried[axis].least = 0;
      if (choose(tried) != chosen)
        return false;
      range.least = tried[axis].least;
      range.most = tried[axis].most;
      return true;
    };
    while (range.most != ExtentRange::unbounded && grow(range.most + 1))
      ;
    while (range.least > 0 && grow(range.least - 1))
      ;
    assumptions.assumeNonNegative(extent - range.least);
    if (range.most != ExtentRange::unbounded)
      assumptions.assumeNonNegative(extent * -1 + range.most);
  }
  return ranges;
}

int64_t Scheduler::chooseIndexBits(const Draft &draft, Mode mode,
                                   Assumptions &assumptions) {
  Indices all = reachOf(draft);
  if (llvm::any_of(all, [&](Index reach) {
        return (mode == Mode::General && !reach.getConstant()) ||
               (host.exampleOf(reach).value_or(0) > largestNarrowIndex);
      }))
    return 64;
  for (Index reach : all)
    assumptions.assumeNonNegative(reach * -1 + largestNarrowIndex);
  return 32;
}

llvm::Error Scheduler::schedule(Draft draft, Ranges ranges, int64_t indexBits,
                                StringRef forced, Variant &variant) {
  KernelProfile profile = profileOf(draft, options.target);
  profile.extents = ranges;
  llvm::Expected<Schedule> chosen =
      chooseSchedule(profile, options.target, forced);
  if (!chosen)
    return chosen.takeError();
  bool foldsRows = profile.stateWords[Rows] > 0;
  if (foldsRows && !chosen->groups) {
    Draft columns = separateColumns(draft, variant);
    if (llvm::Error error =
            schedule(std::move(draft), ranges, indexBits, forced, variant))
      return error;
    return schedule(std::move(columns), {ranges[Inner], ranges[Rows]},
                    indexBits, "", variant);
  }

  chosen->indexBits = std::max(chosen->indexBits, indexBits);
  chosen->tiling = {};
  draft.schedule = *chosen;
  if (!chosen->peel)
    draft.rowStart = {};
  if (chosen->hold == Schedule::Nowhere)
    foldInOnePass(draft);

  std::vector<Draft> later;
  Ranges finishRanges = ranges;
  if (foldsRows) {
    int64_t groups = chosen->groups;
    later = splitFolds(draft, Rows, draft.getSpace().constant(groups), variant);
    finishRanges = {ranges[Inner], ExtentRange{groups, groups, groups}};
  } else if (chosen->split && profile.stateWords[Inner]) {
    int64_t span = chosen->split * chosen->tile(Inner);
    later =
        splitFolds(draft, Inner, draft.extents[Inner].ceilDiv(span), variant);
    ExtentRange &parts = finishRanges[Inner];
    for (int64_t *end : {&parts.least, &parts.typical, &parts.most})
      if (*end != ExtentRange::unbounded)
        *end = llvm::divideCeil(*end, span);
    draft.schedule->streaming = 0;
  }
  if (chosen->indexBits == 32)
    narrowPositions(draft);
  variant.kernels.push_back(std::move(draft));
  for (auto [number, next] : llvm::enumerate(later))
    if (llvm::Error error =
            schedule(std::move(next), number ? ranges : finishRanges, indexBits,
                     number ? forced : "", variant))
      return error;
  return llvm::Error::success();
}

llvm::Expected<Variant> Scheduler::makeVariant(Mode mode, Probe probe) {
  Variant variant(builder, host);
  Draft whole(original);
  if (mode != Mode::General)
    variant.assumptions.assumeLayout(whole);
  ScheduleOptions own = options;
  own.explain &= mode != Mode::Probe;
  llvm::Expected<std::optional<Draft>> rest = matmul::tile(
      std::move(whole), own,
      mode == Mode::General ? nullptr : &variant.assumptions, variant);
  if (!rest)
    return rest.takeError();
  for (Draft &tiled : variant.kernels)
    tiled.schedule->indexBits =
        std::max(tiled.schedule->indexBits,
                 chooseIndexBits(tiled, mode, variant.assumptions));
  if (!*rest)
    return variant;

  Draft &draft = **rest;
  mergeAxes(draft, options.target);
  int64_t indexBits = chooseIndexBits(draft, mode, variant.assumptions);
  if (mode != Mode::General)
    variant.assumptions.assumeAlignment(draft, options.target,
                                        mode == Mode::Probe);
  Ranges ranges = chooseRanges(draft, mode, probe, variant.assumptions);
  if (llvm::Error error = schedule(std::move(draft), ranges, indexBits,
                                   options.forced, variant))
    return error;
  return variant;
}

SmallVector<Value> Scheduler::emit(Variant &variant, OpBuilder &where) {
  if (options.explain)
    for (const Draft &draft : variant.kernels)
      emitRemark(draft.loc) << "kernel for " << options.target.name << ": "
                            << draft.schedule->str();
  return variant.emit(where, kernel.getOutputs());
}

SmallVector<Value> Scheduler::emitChoice(MutableArrayRef<Variant> variants,
                                         ArrayRef<Value> conditions,
                                         OpBuilder where) {
  if (variants.size() == 1)
    return emit(variants.front(), where);
  Location loc = kernel.getLoc();
  auto choice = scf::IfOp::create(where, loc, kernel.getResultTypes(),
                                  conditions.front(), /*withElseRegion=*/true);
  if (where.getBlock() == kernel->getBlock())
    builder.setInsertionPoint(choice);
  OpBuilder then = choice.getThenBodyBuilder(),
            otherwise = choice.getElseBodyBuilder();
  scf::YieldOp::create(then, loc, emit(variants.front(), then));
  scf::YieldOp::create(
      otherwise, loc,
      emitChoice(variants.drop_front(), conditions.drop_front(), otherwise));
  return choice.getResults();
}

LogicalResult Scheduler::run() {
  Location loc = kernel.getLoc();
  Index points = host.getSpace().product(original.extents);
  bool hasExamples = llvm::all_of(symbolsOf(original), [&](Index symbol) {
    return host.exampleOf(symbol).has_value();
  });
  SmallVector<std::pair<Mode, Probe>> attempts;
  if (!hasExamples)
    for (Probe probe : ArrayRef(probes).drop_back())
      attempts.emplace_back(Mode::Probe, probe);
  attempts.emplace_back(hasExamples && host.estimate(points) ? Mode::Example
                                                             : Mode::General,
                        ArrayRef(probes).back());

  std::vector<Variant> variants;
  for (auto [mode, probe] : attempts) {
    llvm::Expected<Variant> variant = makeVariant(mode, probe);
    if (!variant)
      return emitError(loc, llvm::toString(variant.takeError()));
    if (llvm::none_of(variants, [&](const Variant &earlier) {
          return earlier.assumptions.areAmong(variant->assumptions);
        }))
      variants.push_back(std::move(*variant));
    else
      variant->discard();
  }
  // Code made for empty tensors is slow, so others should not find it.
  if (hasExamples && !host.estimate(points))
    variants.back().assumptions.assumeZero(points);

  SmallVector<Value> conditions;
  for (Variant &variant : variants) {
    SmallVector<Value> facts = variant.assumptions.build(builder, loc, host);
    Value all = facts.empty() ? Value() : facts.front();
    for (Value fact : ArrayRef(facts).drop_front(!facts.empty()))
      all = arith::AndIOp::create(builder, loc, all, fact);
    conditions.push_back(all);
  }
  if (conditions.back())
    cf::AssertOp::create(builder, loc, conditions.back(),
                         "the arguments are of another shape class")
        ->setAttr(guardAttrName, builder.getUnitAttr());
  kernel.replaceAllUsesWith(emitChoice(variants, conditions, builder));
  host.forget(kernel);
  kernel.erase();
  return success();
}

/// Takes apart a kernel whose folds no one schedule suits. Only a kernel
/// without folds can transpose, and rows that interleave are summed as columns
/// first.
LogicalResult separateLayouts(KernelOp kernel, Extents &host) {
  if (kernel.getSchedule() || kernel.getOps<FoldOp>().empty())
    return success();
  Draft draft(kernel, host);
  OpBuilder builder(kernel);
  Sequence sequence(builder, host);
  std::vector<Draft> later;
  if (!matmul::isWorthTiling(draft)) {
    if (auto writes = findTransposedWrites(draft); !writes.empty())
      sequence.kernels.push_back(separateWrites(draft, writes));
    if (std::optional<unsigned> axis = findShortFoldedAxis(draft))
      later = foldAxisLast(draft, *axis, sequence);
  }
  sequence.kernels.push_back(std::move(draft));
  llvm::move(later, std::back_inserter(sequence.kernels));
  kernel.replaceAllUsesWith(sequence.emit(builder, kernel.getOutputs()));
  host.forget(kernel);
  kernel.erase();
  return success();
}

} // namespace

LogicalResult scheduleKernels(ModuleOp module, const ScheduleOptions &options) {
  if (llvm::Error error = Schedule().update(options.forced))
    return emitError(module.getLoc(), llvm::toString(std::move(error)));
  if (failed(forEachWithExtents<KernelOp>(module, separateLayouts)))
    return failure();
  return forEachWithExtents<KernelOp>(
      module, [&](KernelOp kernel, Extents &host) {
        return kernel.getSchedule() ? success()
                                    : Scheduler(kernel, host, options).run();
      });
}

} // namespace mlir::fuse
