// Makes contractions of the sums of products that are worth tiling.

#include "Analysis/Cost.h"
#include "Analysis/Products.h"
#include "Transforms/Kernel/Accesses.h"
#include "Transforms/Kernel/CollapseAxes.h"
#include "Transforms/Kernel/Contractions.h"
#include "Transforms/Kernel/Reductions.h"
#include "Transforms/Kernel/Splitting.h"
#include "Transforms/KernelPasses.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_FORMCONTRACTIONSPASS
#include "Transforms/KernelPasses.h.inc"

using namespace matmul;

/// The kernel's axes that make up M, N, K, L and the batch.
using Roles = std::array<AxisSet, Batch + 1>;

static void replaceByContraction(ReduceOp sum, std::array<Value, 2> operands,
                                 bool isChained) {
  IRRewriter(sum).replaceOpWithNewOp<ContractOp>(
      sum, sum.getType(0), operands[0], operands[1], /*init=*/Value(),
      /*intrinsic=*/nullptr, isChained);
}

//===- One product --------------------------------------------------------===//

static void formContraction(IndexedKernel &kernel, StringRef forced,
                            bool explain) {
  std::optional<Product> product = findProduct(kernel, forced);
  if (!product)
    return;
  if (std::optional<Objection> objection =
          findObjection(kernel, *product, forced)) {
    if (objection->shortfall && kernel.getShapeClass() != ShapeClass::General)
      kernel.assumeNonNegative(objection->shortfall);
    if (explain && kernel.getShapeClass() != ShapeClass::Probe)
      emitRemark(kernel.getLoc())
          << "matrix product not tiled: " << objection->reason;
    return;
  }
  mergeAxes(kernel, product->groups);
  for (StoreOp store : kernel.getBody().getOps<StoreOp>())
    store.setOver({M, N, Batch});
  replaceByContraction(product->reduce, product->operands, /*isChained=*/false);
  kernel.eraseDeadOps();
}

//===- A nest -------------------------------------------------------------===//

/// The factors of `sum`, if it can be a contraction: first one that lacks the
/// axes `columns`, then one that lacks `rows`.
static std::optional<std::array<Value, 2>>
findFactors(ReduceOp sum, const Variation &variation, AxisSet rows,
            AxisSet columns) {
  Operation *multiply = sum.getOperand(0).getDefiningOp();
  if (!isSum(sum.getRegion()) || !isProduct(multiply) ||
      bytesOf(sum.getType(0)) < 4)
    return std::nullopt;
  for (unsigned lhs : {0, 1}) {
    std::array factors = {multiply->getOperand(lhs),
                          multiply->getOperand(1 - lhs)};
    if (!(variation.lookup(factors[0].getDefiningOp()) & columns) &&
        !(variation.lookup(factors[1].getDefiningOp()) & rows))
      return factors;
  }
  return std::nullopt;
}

/// The reductions along K that are no contractions. Each belongs to one
/// operand, as a norm does.
static Operations findOperandReductions(const IndexedKernel &kernel,
                                        const Roles &roles) {
  Variation variation = kernel.getVariation();
  Operations all, products;
  for (ReduceOp reduce : kernel.getBody().getOps<ReduceOp>()) {
    if (!(toAxisSet(reduce.getOver()) & roles[K]))
      continue;
    all.push_back(reduce);
    bool feedsOperand = llvm::any_of(
        downstreamOf(kernel.getBody(),
                     [&](ReduceOp other) { return other == reduce; }),
        [&](Operation *op) {
          AxisSet axes = variation.lookup(op);
          return axes & roles[K] ||
                 (axes & roles[N] && axes & roles[L] && !isProduct(op));
        });
    if (!feedsOperand && findFactors(reduce, variation, roles[M], roles[N]))
      products.push_back(reduce);
  }
  // A side may have vanished, since its extent is 1 in this variant.
  auto countSides = [&](Operation *op) {
    AxisSet axes = variation.lookup(op);
    return ((axes & roles[M]) != 0) + ((axes & roles[N]) != 0);
  };
  int most = 0;
  for (Operation *op : products)
    most = std::max(most, countSides(op));
  llvm::erase_if(products,
                 [&](Operation *op) { return countSides(op) < most; });
  return except(all, products);
}

/// A mask is linear along M only if it sees all of M's axes. If those that it
/// sees fill tiles, the others become part of the batch.
static void keepMasksLinear(const IndexedKernel &kernel, Roles &roles) {
  constexpr int64_t tileRows = 128;
  Variation variation = kernel.getVariation();
  AxisSet seen = 0;
  for (WithinOp mask : kernel.getBody().getOps<WithinOp>())
    if (variation.lookup(mask) & roles[N])
      seen |= variation.lookup(mask) & roles[M];
  int64_t rows = 1;
  for (int64_t axis : toAxisList(seen))
    rows *= kernel.host.estimate(kernel.getExtents()[axis]);
  if (rows >= tileRows)
    roles[Batch] |= std::exchange(roles[M], seen) & ~seen;
}

/// The axes of `role`, in the order of the heaviest store or else load that
/// runs along them.
static AxisList orderAxes(const IndexedKernel &kernel, AxisSet role) {
  Variation variation = kernel.getVariation();
  Index lead = leadingOffset(kernel, [&](Operation *op) {
    return isa<StoreOp>(op) && toAxisSet(cast<StoreOp>(op).getOver()) & role;
  });
  if (lead.is(0))
    lead = leadingOffset(
        kernel, [&](Operation *op) { return variation.lookup(op) & role; });
  return llvm::filter_to_vector(inMemoryOrder(kernel, lead), [&](int64_t axis) {
    return role & axisBit(axis);
  });
}

static void formNest(IndexedKernel &kernel) {
  Roles roles = {};
  for (auto [axis, role] : llvm::enumerate(*kernel->getRoles()))
    roles[role] |= axisBit(axis);
  Variation variation = kernel.getVariation();
  if (Operations reductions = findOperandReductions(kernel, roles);
      !reductions.empty()) {
    AxisSet kept = variation.lookup(reductions.front());
    llvm::erase_if(reductions,
                   [&](Operation *op) { return variation.lookup(op) != kept; });
    IndexedKernel rest = separateReductions(kernel, reductions, kept);
    return formNest(rest);
  }

  auto sums = llvm::to_vector(kernel.getBody().getOps<ReduceOp>());
  auto isFirst = [&](ReduceOp sum) {
    return toAxisSet(sum.getOver()) & roles[K];
  };
  auto isChained = [&](ReduceOp sum) {
    return !isFirst(sum) && variation.lookup(sum) & roles[L];
  };
  if (llvm::none_of(sums, isChained))
    roles[Batch] |= std::exchange(roles[L], 0);
  // Unless it is reduced, N is the side along which the result is contiguous.
  if (AxisList order = orderAxes(kernel, roles[M] | roles[N]);
      llvm::all_of(sums, isFirst) && !order.empty() &&
      roles[M] & axisBit(order.back()))
    std::swap(roles[M], roles[N]);
  keepMasksLinear(kernel, roles);

  std::array<AxisList, Batch + 1> groups;
  for (auto [group, role] : llvm::zip(groups, roles))
    group = orderAxes(kernel, role);
  bool reducesN = !llvm::all_of(sums, isFirst);
  for (ReduceOp sum : sums) {
    bool chained = isChained(sum);
    if (chained || isFirst(sum))
      replaceByContraction(
          sum, *findFactors(sum, variation, roles[M], roles[chained ? L : N]),
          chained);
    else
      sum.setOver({N});
  }
  kernel.eraseDeadOps();
  for (StoreOp store : kernel.getBody().getOps<StoreOp>()) {
    AxisSet over = toAxisSet(store.getOver());
    store.setOver(toAxisList(mBit | axisBit(Batch) |
                             (!reducesN || over & roles[N] ? nBit : 0) |
                             (over & roles[L] ? lBit : 0)));
  }
  kernel->removeRolesAttr();
  mergeAxes(kernel, groups);
  for (Index extent : Indices(kernel.getExtents()))
    kernel.addBound(extent);
}

namespace {
struct FormContractionsPass final
    : impl::FormContractionsPassBase<FormContractionsPass> {
  using Base::Base;
  void runOnOperation() override {
    auto mayBeProduct = [](KernelOp kernel) {
      return kernel.getRoles() ||
             (!kernel.getCollapsed() &&
              llvm::hasSingleElement(kernel.getOps<ReduceOp>()));
    };
    if (failed(forEachKernel(getOperation(), mayBeProduct,
                             [&](IndexedKernel &kernel, const Target &) {
                               if (kernel->getRoles())
                                 formNest(kernel);
                               else
                                 formContraction(kernel, schedule, explain);
                               return success();
                             })))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
