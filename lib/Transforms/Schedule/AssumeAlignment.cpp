// Takes sizes to be multiples of the vector width, where an access gains by it.

#include "Analysis/Cost.h"
#include "Transforms/Kernel/Accesses.h"
#include "Transforms/Kernel/Contractions.h"
#include "Transforms/Kernel/Lanes.h"
#include "Transforms/KernelPasses.h"
#include "Transforms/Schedule/Profile.h"
#include <numeric>

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_ASSUMEALIGNMENTPASS
#include "Transforms/KernelPasses.h.inc"

/// Each symbol, and the same written as a multiple of something.
using Facts = SmallVector<std::pair<Index, Index>>;

/// For each symbol, the largest divisor of `width` that its example allows, if
/// that is at least `least`.
static Facts proposeFacts(const IndexedKernel &kernel, int64_t width,
                          int64_t least) {
  Facts facts;
  for (Index symbol : symbolsOf(kernel))
    if (int64_t factor =
            std::gcd(kernel.host.exampleOf(symbol).value_or(0), width);
        factor >= std::max<int64_t>(least, 2))
      facts.emplace_back(symbol, symbol.floorDiv(factor) * factor);
  return facts;
}

/// Keeps a fact only if what `measure` finds is different without it.
template <typename Measure>
static void dropIdleFacts(Facts &facts, Measure measure) {
  if (facts.empty())
    return;
  auto best = measure(facts);
  for (size_t i = facts.size(); i-- > 0;) {
    Facts fewer = facts;
    fewer.erase(fewer.begin() + i);
    if (measure(fewer) == best)
      facts = fewer;
  }
}

static void assume(IndexedKernel &kernel, const Facts &facts) {
  for (auto [symbol, value] : facts)
    kernel.assumeEqual(symbol, value);
}

static void alignRows(IndexedKernel &kernel, const Target &target) {
  KernelProfile profile = profileOf(kernel, target);
  unsigned along = profile.vectorAxis;
  bool peels = profile.canPeel && along == Inner;
  // Without an example, a variant that peels serves aligned rows too.
  if (kernel.getShapeClass() == ShapeClass::Probe && peels &&
      !profile.stateWords[Rows])
    return;

  // Rows that can be peeled have two classes only: aligned, and not.
  Facts facts =
      proposeFacts(kernel, profile.fullWidth, peels ? profile.fullWidth : 2);
  Indices exprs = exprsOf(kernel);
  dropIdleFacts(facts, [&](const Facts &some) {
    Substitution substitution;
    for (auto [symbol, value] : some)
      substitution.set(symbol, value);
    SmallVector<LanePattern> patterns;
    for (unsigned axis : {Rows, Inner}) {
      if (axis != along && !profile.transposes)
        continue;
      for (int64_t width = profile.fullWidth; width > 1; width /= 2) {
        Lanes lanes(substitution(kernel.axis(axis)), width);
        for (Index expr : exprs) {
          patterns.push_back(lanes.classify(substitution(expr)));
          if (!target.isGpu())
            patterns.back().alignment = 1;
        }
        if (target.isGpu() && (axis == Inner || profile.transposes))
          patterns.push_back(
              {LanePattern::Uniform,
               std::gcd(
                   substitution(kernel.getExtents()[axis]).getKnownDivisor(),
                   width)});
      }
    }
    return patterns;
  });
  // If the leading access is peeled even so, no fact is worth a kernel.
  if (peels && target.isGpu() && !facts.empty()) {
    TrialKernel aligned(kernel);
    assume(aligned, facts);
    if (profileOf(aligned, target).alignedWidth < profile.fullWidth)
      return;
  }
  assume(kernel, facts);
}

/// The lanes that each slice can have, and that each access can move at once.
static SmallVector<int64_t> measureLanes(const IndexedKernel &kernel,
                                         int64_t most, const Target &target) {
  SmallVector<int64_t> lanes;
  auto measure = [&](const Slice &slice, unsigned axis) {
    int64_t width = std::min(divisorOf(kernel, axis), most);
    lanes.push_back(width);
    for (Operation *op : slice.ops)
      if (isa<LoadOp, StoreOp>(op) && target.isGpu())
        lanes.push_back(Lanes(kernel.axis(axis), width)
                            .classify(kernel.offsetOf(op))
                            .alignment);
  };
  Slices slices(kernel);
  for (const OperandSlice &operand : slices.operands)
    measure(operand, findVectorAxis(kernel, operand));
  for (const Slice &sweep : slices.sweeps)
    if (needsWholeVectors(slices, sweep))
      measure(sweep, matmul::N);
  measure(slices.epilogue, slices.getLastAxis());
  return lanes;
}

static void alignContraction(IndexedKernel &kernel, const Target &target) {
  matmul::Profile profile = profileOfContraction(kernel);
  int64_t leastBytes = profile.sumBytes;
  if (target.isGpu())
    for (Value operand : findContraction(kernel.getOp()).getOperands())
      leastBytes = std::min({leastBytes, profile.writeBytes,
                             findFloat8Source(operand)
                                 ? 1
                                 : bytesOf(narrowed(operand).getType())});
  int64_t most = target.vectorBytes / leastBytes;
  Facts facts = proposeFacts(kernel, most, 2);
  dropIdleFacts(facts, [&](const Facts &some) {
    TrialKernel aligned(kernel);
    assume(aligned, some);
    return measureLanes(aligned, most, target);
  });
  assume(kernel, facts);
}

static LogicalResult assumeAlignment(IndexedKernel &kernel,
                                     const Target &target) {
  (findContraction(kernel.getOp()) ? alignContraction : alignRows)(kernel,
                                                                   target);
  return success();
}

namespace {
struct AssumeAlignmentPass final
    : impl::AssumeAlignmentPassBase<AssumeAlignmentPass> {
  using Base::Base;
  void runOnOperation() override {
    auto mayAssume = [](KernelOp kernel) {
      return kernel.getCollapsed() && !kernel.getRanges() &&
             !kernel.getSchedule() && !kernel.getSizes().empty() &&
             kernel.getShapeClass().value_or(ShapeClass::General) !=
                 ShapeClass::General;
    };
    if (failed(forEachKernel(getOperation(), mayAssume, assumeAlignment)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
