// Copies an operand whose rows start at odd addresses into one whose rows do
// not. Every tile would else load it again, an element at a time.

#include "Analysis/Cost.h"
#include "Dialect/Kernel/TileOps.h"
#include "Target/MatrixFeatures.h"
#include "Transforms/Kernel/Contractions.h"
#include "Transforms/Kernel/Lanes.h"
#include "Transforms/Kernel/Splitting.h"
#include "Transforms/KernelPasses.h"
#include "Transforms/Schedule/Profile.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

#include <deque>

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_PACKOPERANDSPASS
#include "Transforms/KernelPasses.h.inc"

using namespace matmul;

/// Whether `operand` is only read, along memory, and not in aligned runs of
/// `lanes`.
static bool isMisaligned(const IndexedKernel &kernel,
                         const OperandSlice &operand, int64_t lanes) {
  auto load = narrowed(operand.value).getDefiningOp<LoadOp>();
  if (!load)
    return false;
  unsigned axis = findVectorAxis(kernel, operand);
  LanePattern pattern =
      Lanes(kernel.axis(axis), lanes).classify(kernel.offsetOf(load));
  return pattern.kind == LanePattern::Ascending &&
         (pattern.alignment < lanes ||
          divisorOf(kernel, axis) * bytesOf(load.getType()) < pieceBytes);
}

/// Leaves `packer` to store one operand in rows of whole lines, with zeros up
/// to `length` along K. Returns the kernel that follows it and reads those.
static IndexedKernel pack(IndexedKernel &packer, unsigned number,
                          Index length) {
  OperandSlice operand = Slices(packer).operands[number];
  Operations sinks = sinksOf(packer);
  Variation variation = packer.getVariation();
  Index depth = packer.getExtents()[K];
  KernelCopy rest(packer);

  // Only K can grow, so rows along the side must be whole pieces as they are.
  Value value = narrowed(operand.value);
  AxisList axes = {operand.side, K};
  if (findVectorAxis(packer, operand) == operand.side &&
      divisorOf(packer, operand.side) * bytesOf(value.getType()) >= pieceBytes)
    std::swap(axes[0], axes[1]);
  if (variation.lookup(value.getDefiningOp()) & axisBit(Batch))
    axes.insert(axes.begin(), Batch);
  packer.setExtent(K, length);
  ImplicitLocOpBuilder b =
      ImplicitLocOpBuilder::atBlockBegin(packer.getLoc(), &packer.getBody());
  Value isInside =
      packer.evaluate<WithinOp>(b, b.getI1Type(), depth - 1 - packer.axis(K));
  for (Operation *op : operand.ops)
    if (auto load = dyn_cast<LoadOp>(op); load && length != depth) {
      b.setInsertionPoint(load);
      load.getMaskMutable().assign(
          load.getMask() ? arith::AndIOp::create(b, load.getMask(), isInside)
                         : isInside);
    }
  b.setInsertionPointToEnd(&packer.getBody());
  Value padded =
      length == depth
          ? value
          : arith::SelectOp::create(
                b, isInside, value,
                arith::ConstantOp::create(b, b.getZeroAttr(value.getType())));

  // Other users of the value may lie on other tiles.
  Operation *stale = rest[operand.value.getDefiningOp()];
  Index row = packer.getExtents()[axes.back()];
  int64_t line = lineBytes / bytesOf(value.getType());
  packer.setExtent(axes.back(), row.ceilDiv(line) * line);
  Value loaded =
      handOver(packer, padded, axes, rest.kernel, stale, axes).front();
  packer.setExtent(axes.back(), row);
  b.setInsertionPoint(stale);
  if (value != operand.value)
    loaded =
        convertScalarToDtype(b, b.getLoc(), loaded, operand.value.getType(),
                             /*isUnsignedCast=*/false);
  stale->getResult(0).replaceUsesWithIf(
      loaded, [](OpOperand &use) { return isa<ContractOp>(use.getOwner()); });
  rest.kernel.prune();

  eraseSinks(packer, sinks);
  for (unsigned axis : {M, N, L, Batch})
    if (!llvm::is_contained(axes, axis))
      packer.setExtent(axis, packer.getSpace().constant(1));
  packer->setCollapsed(false);
  packer->setDescription(("operand of " + packer->getDescription()).str());
  return rest.kernel;
}

/// NVIDIA's bulk copies ask the cache for each sector by itself if a row starts
/// within one. The cache keeps up with one such operand, and not with both, so
/// the smaller is packed.
static void packSectors(IndexedKernel &kernel, int64_t lanes) {
  constexpr int64_t sectorPieces = 2, leastReuse = 2048;
  Slices slices(kernel);
  auto estimate = [&](const OperandSlice &operand) {
    return kernel.host.estimate(kernel.getExtents()[operand.side]);
  };
  if (slices.operands.size() != 2 || divisorOf(kernel, K) < lanes ||
      !llvm::all_of(slices.operands, [&](const OperandSlice &operand) {
        return operand.sinks.empty() && estimate(operand) >= leastReuse &&
               isMisaligned(kernel, operand, sectorPieces * lanes);
      }))
    return;
  pack(kernel, estimate(slices.operands[1]) < estimate(slices.operands[0]),
       kernel.getExtents()[K]);
}

static void packOperands(IndexedKernel &kernel,
                         const MatrixFeatures &features) {
  // Packing costs a launch, and one more trip through memory.
  constexpr double leastProducts = 1 << 28, leastReuse = 256;
  auto estimate = [&](unsigned axis) {
    return static_cast<double>(kernel.host.estimate(kernel.getExtents()[axis]));
  };
  if (estimate(M) * estimate(N) * estimate(K) * estimate(Batch) < leastProducts)
    return;
  Slices slices(kernel);
  int64_t lanes =
      pieceBytes / bytesOf(narrowed(slices.operands[0].value).getType());
  Variation variation = kernel.getVariation();
  auto isWorthPacking = [&](const OperandSlice &operand) {
    return operand.side != L && operand.sinks.empty() &&
           variation.lookup(operand.value.getDefiningOp()) & kBit &&
           estimate(operand.side == M ? N : M) >= leastReuse;
  };
  if (llvm::none_of(slices.operands, [&](const OperandSlice &operand) {
        return isWorthPacking(operand) && isMisaligned(kernel, operand, lanes);
      })) {
    if (features.hasWgmma)
      packSectors(kernel, lanes);
    return;
  }

  // A K that is no whole number of pieces grows, for all operands alike.
  Index depth = kernel.getExtents()[K];
  bool grows = divisorOf(kernel, K) < lanes;
  Index length = grows ? depth.ceilDiv(lanes) * lanes : depth;
  SmallVector<unsigned> numbers;
  for (auto [number, operand] : llvm::enumerate(slices.operands)) {
    if (operand.side == L || !(grows || isMisaligned(kernel, operand, lanes)))
      continue;
    if (isWorthPacking(operand))
      numbers.push_back(number);
    else if (grows)
      return;
  }
  std::deque<IndexedKernel> kernels = {kernel};
  for (unsigned number : numbers)
    kernels.push_back(pack(kernels.back(), number, length));
  kernels.back().setExtent(K, length);
}

namespace {
struct PackOperandsPass final : impl::PackOperandsPassBase<PackOperandsPass> {
  using Base::Base;
  void runOnOperation() override {
    auto isReady = [](KernelOp kernel) {
      return findContraction(kernel) && !kernel.getRanges() &&
             !kernel.getSchedule();
    };
    if (failed(forEachKernel(getOperation(), isReady,
                             [](IndexedKernel &kernel, const Target &target) {
                               MatrixFeatures features =
                                   getMatrixFeatures(target);
                               if (features.unit != MatrixUnit::None)
                                 packOperands(kernel, features);
                               return success();
                             })))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
