// What index facts say about whole tiles of a sweep.

#include "Transforms/Kernel/Masks.h"

#include "Dialect/Kernel/TileOps.h"
#include "Transforms/Kernel/Reductions.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

namespace mlir::fuse::kernel {

using namespace matmul;

std::optional<HalfPlanes> findHalfPlanes(const IndexedKernel &kernel,
                                         Value mask) {
  auto within = skipBroadcast(mask).getDefiningOp<WithinOp>();
  if (!within || !within.getWith().empty())
    return std::nullopt;
  HalfPlanes planes;
  for (Index rest : kernel.indicesOf(within)) {
    std::array<int64_t, 2> slopes = {0, 0};
    for (unsigned side : {M, N}) {
      Index axis = kernel.axis(side);
      if (!axis.varies())
        continue;
      slopes[side] =
          (substitute(rest, axis, axis + 1) - rest).getConstant().value_or(0);
      rest = rest - axis * slopes[side];
      if (rest.dependsOn(axis))
        return std::nullopt;
    }
    planes.push_back({slopes[M], slopes[N], rest});
  }
  return planes;
}

/// Whether each line along `along` is sure to have a point inside all `planes`.
static bool meetsEveryLine(const IndexedKernel &kernel,
                           const HalfPlanes &planes, unsigned along) {
  Index last = kernel.getExtents()[along] - 1;
  auto slopeOf = [&](const HalfPlane &plane) {
    return along == M ? plane.m : plane.n;
  };
  auto startOf = [&](const HalfPlane &plane) {
    return plane.rest +
           (along == M ? kernel.axis(N) * plane.n : kernel.axis(M) * plane.m);
  };
  Indices points = {kernel.getSpace().constant(0), last};
  for (const HalfPlane &plane : planes)
    if (Index edge = startOf(plane) * -slopeOf(plane);
        std::abs(slopeOf(plane)) == 1 && edge.isNonNegative() &&
        (last - edge).isNonNegative())
      points.push_back(edge);
  return llvm::any_of(points, [&](Index point) {
    return llvm::all_of(planes, [&](const HalfPlane &plane) {
      return (startOf(plane) + point * slopeOf(plane)).isNonNegative();
    });
  });
}

namespace {

/// What is known of a value where a mask is false. A `Low` one has an
/// exponential of 0, and is the maximum of no row that has other values.
enum class Known { Nothing, Zero, Low };

/// Follows the fill of one mask through a sweep.
class MaskedSweep {
public:
  /// With `takesFinite`, a huge finite fill is as good as minus infinity.
  MaskedSweep(const Slice &sweep, Operation *mask, bool takesFinite)
      : mask(mask), takesFinite(takesFinite) {
    for (Operation *op : sweep.ops)
      values[op] = derive(op);
  }

  bool addsNothingTo(Operation *sink) const {
    auto reduce = dyn_cast<ReduceOp>(sink);
    if (reduce && isPlainReduction<arith::MaximumFOp>(reduce))
      return of(sink, 0) == Known::Low;
    return (reduce ? isPlainReduction<arith::AddFOp>(reduce)
                   : isa<ContractOp>(sink)) &&
           of(sink, 0) == Known::Zero;
  }

private:
  Known of(Operation *user, unsigned number) const {
    return values.lookup(user->getOperand(number).getDefiningOp());
  }
  Known derive(Operation *op) const;

  Operation *mask;
  bool takesFinite;
  DenseMap<Operation *, Known> values;
};

} // namespace

static std::optional<double> getConstant(Value value) {
  APFloat constant(0.0);
  if (!matchPattern(skipBroadcast(value), m_ConstantFloat(&constant)))
    return std::nullopt;
  return constant.convertToDouble();
}

Known MaskedSweep::derive(Operation *op) const {
  constexpr double hugeFill = -1e29, leastScale = 1e-6;
  auto given = [](bool holds, Known known) {
    return holds ? known : Known::Nothing;
  };
  if (isa<arith::ConstantOp>(op)) {
    double value = getConstant(op->getResult(0)).value_or(1);
    return value == 0 ? Known::Zero
                      : given(value <= (takesFinite ? hugeFill : -INFINITY),
                              Known::Low);
  }
  if (isa<BroadcastOp, arith::ExtFOp, arith::TruncFOp>(op))
    return of(op, 0);
  if (isa<arith::SelectOp>(op))
    return given(skipBroadcast(op->getOperand(0)).getDefiningOp() == mask ||
                     of(op, 1) == of(op, 2),
                 of(op, 2));
  if (isa<math::ExpOp, math::Exp2Op, WeightOp>(op))
    return given(of(op, 0) == Known::Low, Known::Zero);
  if (isa<arith::AddFOp, arith::SubFOp>(op))
    return given(of(op, 0) == Known::Low ||
                     (isa<arith::AddFOp>(op) && of(op, 1) == Known::Low),
                 Known::Low);
  if (!isa<arith::MulFOp, arith::DivFOp>(op))
    return Known::Nothing;
  if (of(op, 0) == Known::Low) {
    double scale = getConstant(op->getOperand(1)).value_or(0);
    return given(scale > leastScale && scale < 1 / leastScale, Known::Low);
  }
  return given(of(op, 0) == Known::Zero ||
                   (isa<arith::MulFOp>(op) && of(op, 1) == Known::Zero),
               Known::Zero);
}

HalfPlanes findSweepLimits(const IndexedKernel &kernel, const Slices &slices,
                           const Slice &sweep) {
  // A finite fill counts in a line that has nothing else. Data may mask more.
  bool hasOneMask = llvm::count_if(sweep.ops, [&](Operation *op) {
                      AxisSet scope = slices.scopes.lookup(op);
                      return isa<arith::SelectOp>(op) && scope & nBit;
                    }) == 1;
  bool isNormalized = llvm::any_of(sweep.ops, llvm::IsaPred<WeightOp>);
  bool addsData = llvm::any_of(sweep.ops, [&](Operation *op) {
    return isa<arith::AddFOp>(op) && slices.scopes.lookup(op) & nBit &&
           llvm::any_of(findNeeds(kernel.getBody(), op), llvm::IsaPred<LoadOp>);
  });
  HalfPlanes limits;
  for (Operation *op : sweep.ops) {
    std::optional<HalfPlanes> planes =
        isa<WithinOp>(op) ? findHalfPlanes(kernel, op->getResult(0))
                          : std::nullopt;
    if (!planes)
      continue;
    MaskedSweep masked(
        sweep, op,
        hasOneMask && !addsData && meetsEveryLine(kernel, *planes, N) &&
            (isNormalized || meetsEveryLine(kernel, *planes, M)));
    if (llvm::all_of(sweep.sinks, [&](Operation *sink) {
          return masked.addsNothingTo(sink);
        }))
      llvm::copy_if(*planes, std::back_inserter(limits),
                    [](const HalfPlane &plane) { return plane.n != 0; });
  }
  return limits;
}

} // namespace mlir::fuse::kernel
