// Decides the range of each extent that a variant serves, and whether its
// indices fit 32 bits.

#include "Transforms/KernelPasses.h"
#include "Transforms/Schedule/Profile.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_CLASSIFYEXTENTSPASS
#include "Transforms/KernelPasses.h.inc"

using Ranges = std::array<ExtentRange, 2>;

/// Leaves room for a tile's overshoot past the end of an axis.
constexpr int64_t largestNarrowIndex = INT32_MAX - (1 << 27);
/// Extents above this are one class.
constexpr int64_t largestBucket = 1 << 26;

/// The class of `value`: the numbers up to the same power of two.
static ExtentRange bucketOf(int64_t value) {
  if (value > largestBucket)
    return {largestBucket + 1, 2 * largestBucket, ExtentRange::unbounded};
  auto most = static_cast<int64_t>(llvm::bit_ceil<uint64_t>(value));
  return {most / 2 + 1, most, most};
}

static void assumeInRange(IndexedKernel &kernel, unsigned axis,
                          ExtentRange range) {
  Index extent = kernel.getExtents()[axis];
  kernel.assumeNonNegative(extent - range.least);
  if (range.most != ExtentRange::unbounded)
    kernel.assumeNonNegative(extent * -1 + range.most);
}

static void classifyRows(IndexedKernel &kernel, const Target &target,
                         StringRef forced) {
  ShapeClass shapeClass = kernel.getShapeClass();
  Ranges ranges;
  for (unsigned axis : {Rows, Inner}) {
    Index extent = kernel.getExtents()[axis];
    int64_t typical = kernel->getTypical() ? (*kernel->getTypical())[axis]
                                           : kernel.host.estimate(extent);
    if (std::optional<int64_t> known = extent.getConstant())
      ranges[axis] = {*known, *known, *known};
    else if (shapeClass == ShapeClass::General)
      ranges[axis].typical = typical;
    else
      ranges[axis] = bucketOf(typical);
  }
  auto open =
      llvm::filter_to_vector(std::array{Inner, Rows}, [&](unsigned axis) {
        return shapeClass != ShapeClass::General &&
               !kernel.getExtents()[axis].getConstant();
      });
  if (open.empty())
    return kernel->setRanges(ranges);

  KernelProfile profile = profileOf(kernel, target);
  auto choose = [&](const Ranges &tried) {
    profile.extents = tried;
    return llvm::expectedToOptional(chooseSchedule(profile, target, forced));
  };
  std::optional<Schedule> chosen = choose(ranges);
  for (unsigned axis : open) {
    ExtentRange &range = ranges[axis];
    // The class takes in the buckets next to it that would get its schedule. A
    // variant, tried after those for shorter rows, takes all that it can run.
    auto grow = [&](int64_t value) {
      ExtentRange next = bucketOf(value);
      Ranges tried = ranges;
      tried[axis] = {std::min(range.least, next.least),
                     shapeClass == ShapeClass::Probe && next.most < range.most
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
    assumeInRange(kernel, axis, range);
  }
  kernel->setRanges(ranges);
}

/// A dynamic extent of a contraction falls into a class that ends at a power of
/// four. All large ones are alike.
static ExtentRange classifyTiled(IndexedKernel &kernel, unsigned axis) {
  constexpr int64_t smallest = 16, large = 4096;
  Index extent = kernel.getExtents()[axis];
  if (std::optional<int64_t> known = extent.getConstant())
    return {*known, *known, *known};
  std::optional<int64_t> example = kernel.host.exampleOf(extent);
  if (!example || kernel.getShapeClass() == ShapeClass::General)
    return {0, large, ExtentRange::unbounded};
  // The tile of a sweep holds a short K or L whole, so it matters how short.
  int64_t growth = axis >= matmul::K && isSwept(kernel.getOp()) ? 2 : 4;
  int64_t most = smallest;
  while (most < *example && most < large)
    most *= growth;
  // A schedule may force a product of any size to be tiled.
  int64_t least = std::min(most > smallest ? most / growth + 1 : 2, *example);
  ExtentRange range = {least, most,
                       most < large ? most : ExtentRange::unbounded};
  assumeInRange(kernel, axis, range);
  return range;
}

/// The extent that `subscript` has been checked against, in the form that
/// `--fuse-form-kernels` gives the check. Without one, the largest there is.
static Index findLimit(const IndexedKernel &kernel, Value subscript) {
  auto select = subscript.getDefiningOp<arith::SelectOp>();
  auto check =
      select ? select.getCondition().getDefiningOp<arith::CmpIOp>() : nullptr;
  auto limit = check ? check.getRhs().getDefiningOp<PositionOp>() : nullptr;
  if (limit && check.getPredicate() == arith::CmpIPredicate::ult &&
      check.getLhs() == select.getTrueValue() &&
      matchPattern(select.getFalseValue(), m_Zero()) &&
      !kernel.indicesOf(limit).front().varies())
    return kernel.indicesOf(limit).front();
  return kernel.getSpace().constant(int64_t{INT32_MAX} + 1);
}

/// All that must fit the kernel's integers: its bounds, and the operands of its
/// divisions. Those may be far larger than any tensor.
static Indices findLargestIndices(const IndexedKernel &kernel) {
  Indices largest = kernel.fromMap(kernel->getBounds());
  auto add = [&](Index value) {
    if (value && llvm::none_of(largest, [&](Index known) {
          return (known - value).isNonNegative();
        }))
      largest.push_back(value);
  };
  llvm::DenseSet<Index> seen;
  for (Operation &op : kernel.getBody()) {
    std::optional<IndexedOp> indexed = IndexedOp::get(&op);
    if (!indexed)
      continue;
    Substitution limited;
    for (auto [number, with] : llvm::enumerate(indexed->with)) {
      Index unlimited = kernel.subscript(number);
      limited.set(unlimited, kernel.getSpace().axis(unlimited.getAtom()->number,
                                                    findLimit(kernel, with)));
    }
    for (Index expr : indexed->buffer ? Indices{kernel.offsetOf(&op)}
                                      : kernel.indicesOf(&op))
      expr.walk([&](const Atom &atom) {
        if (!atom.dividend || !atom.varies)
          return;
        Index dividend =
            indexed->with.empty() ? atom.dividend : limited(atom.dividend);
        add(atom.limit);
        if (!seen.insert(dividend).second)
          return;
        if (dividend.overflows())
          add(kernel.getSpace().constant(INT64_MAX));
        add(dividend.getUpperBound());
        add((dividend * -1).getUpperBound());
      });
  }
  return largest;
}

static void chooseIndexWidth(IndexedKernel &kernel) {
  Indices largest = findLargestIndices(kernel);
  kernel->setWideIndices(llvm::any_of(largest, [&](Index index) {
    return (kernel.getShapeClass() == ShapeClass::General &&
            !index.getConstant()) ||
           kernel.host.exampleOf(index).value_or(0) > largestNarrowIndex;
  }));
  if (!kernel->getWideIndices())
    for (Index index : largest)
      kernel.assumeNonNegative(index * -1 + largestNarrowIndex);
}

static void classifyExtents(IndexedKernel &kernel, const Target &target,
                            StringRef forced) {
  using namespace matmul;
  chooseIndexWidth(kernel);
  if (findContraction(kernel.getOp()))
    kernel->setRanges({classifyTiled(kernel, M), classifyTiled(kernel, N),
                       classifyTiled(kernel, K), classifyTiled(kernel, L)});
  else
    classifyRows(kernel, target, forced);
}

namespace {
struct ClassifyExtentsPass final
    : impl::ClassifyExtentsPassBase<ClassifyExtentsPass> {
  using Base::Base;
  void runOnOperation() override {
    auto lacksRanges = [](KernelOp kernel) {
      return kernel.getCollapsed() && !kernel.getRanges() &&
             !kernel.getSchedule();
    };
    if (failed(forEachKernel(getOperation(), lacksRanges,
                             [&](IndexedKernel &kernel, const Target &target) {
                               classifyExtents(kernel, target, schedule);
                               return success();
                             })))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
