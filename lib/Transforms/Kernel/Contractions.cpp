// Finds the matrix product in a kernel that has no other reduction.

#include "Transforms/Kernel/Contractions.h"

#include "Analysis/Cost.h"
#include "Analysis/Products.h"
#include "Dialect/Kernel/TileOps.h"
#include "Transforms/Kernel/Accesses.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

namespace mlir::fuse::kernel {

using namespace matmul;

static bool isBatchInvariant(StringRef forced) {
  Schedule wish;
  llvm::consumeError(wish.update(forced));
  return wish.batchInvariant;
}

std::optional<Product> findProduct(const IndexedKernel &kernel,
                                   StringRef forced) {
  auto reductions = kernel.getBody().getOps<ReduceOp>();
  if (!llvm::hasSingleElement(reductions) || goesInOrder(kernel.getOp()))
    return std::nullopt;
  ReduceOp reduce = *reductions.begin();
  Operation *multiply = reduce.getOperand(0).getDefiningOp();
  if (reduce.isOrdered() || !isSum(reduce.getRegion()) ||
      !isProduct(multiply) || !multiply->hasOneUse() || reduce->use_empty())
    return std::nullopt;

  Product product{reduce, {multiply->getOperand(0), multiply->getOperand(1)}};
  Variation variation = kernel.getVariation();
  AxisSet lhs = variation.lookup(product.operands[M].getDefiningOp());
  AxisSet rhs = variation.lookup(product.operands[N].getDefiningOp());
  AxisSet over = toAxisSet(reduce.getOver());
  AxisList order =
      inMemoryOrder(kernel, leadingOffset(kernel, llvm::IsaPred<StoreOp>));
  llvm::erase_if(order, [&](int64_t axis) { return over & axisBit(axis); });
  // N is the side along which the result is contiguous.
  if (!order.empty() && lhs & ~rhs & axisBit(order.back())) {
    std::swap(lhs, rhs);
    std::swap(product.operands[M], product.operands[N]);
  }
  for (int64_t axis : order)
    product
        .groups[lhs & ~rhs & axisBit(axis)   ? M
                : rhs & ~lhs & axisBit(axis) ? N
                                             : Batch]
        .push_back(axis);
  for (int64_t axis :
       inMemoryOrder(kernel, leadingOffset(kernel, [&](Operation *op) {
                       return variation.lookup(op) & over;
                     })))
    if (over & axisBit(axis))
      product.groups[K].push_back(axis);
  if ((product.groups[M].empty() && !isBatchInvariant(forced)) ||
      product.groups[N].empty())
    return std::nullopt;
  return product;
}

/// Whether all that the kernel does belongs to one operand or to the sums.
static bool hasOnlySlices(const IndexedKernel &kernel, const Product &product) {
  std::array<AxisSet, Batch + 1> axes;
  llvm::transform(product.groups, axes.begin(), toAxisSet);
  AxisSet all = axes[M] | axes[N] | axes[K] | axes[Batch];
  Variation variation = kernel.getVariation();
  Operation *multiply = product.reduce->getOperand(0).getDefiningOp();
  DenseSet<Operation *> late = {product.reduce};
  for (Operation &op : kernel.getBody()) {
    if (llvm::any_of(op.getOperands(), [&](Value operand) {
          return late.contains(operand.getDefiningOp());
        }))
      late.insert(&op);
    AxisSet own = variation.lookup(&op);
    if (&op != multiply && own & axes[K] &&
        (late.contains(&op) || (own & axes[M] && own & axes[N])))
      return false;
    if (auto store = dyn_cast<StoreOp>(op);
        store && (toAxisSet(store.getOver()) & all) != (all & ~axes[K]))
      return false;
  }
  return true;
}

/// A condition `>= 0` that holds and makes the product too small, if any.
static Index findShortfall(const IndexedKernel &kernel,
                           const Product &product) {
  Indices extents;
  for (const AxisList &group : product.groups)
    extents.push_back(kernel.getSpace().product(llvm::map_to_vector(
        group, [&](int64_t axis) { return kernel.getExtents()[axis]; })));
  Indices excesses = {extents[M] * extents[N] - leastArea};
  for (unsigned axis : {M, N, K}) {
    bool isByComputed =
        axis != K &&
        !narrowed(product.operands[1 - axis]).getDefiningOp<LoadOp>();
    excesses.push_back(extents[axis] - (isByComputed ? leastLinesByComputed
                                                     : leastExtents[axis]));
  }
  llvm::erase_if(excesses, [&](Index excess) {
    return kernel.host.estimate(excess) >= 0;
  });
  if (excesses.empty())
    return {};
  auto *fixed = llvm::find_if(excesses, std::mem_fn(&Index::getConstant));
  return (fixed == excesses.end() ? excesses.back() : *fixed) * -1 - 1;
}

std::optional<Objection> findObjection(const IndexedKernel &kernel,
                                       const Product &product,
                                       StringRef forced) {
  Type type = product.operands[M].getType();
  if (type.isIndex() || bytesOf(type) < 4)
    return Objection{"its sum is of a narrow type"};
  if (!hasOnlySlices(kernel, product))
    return Objection{"the kernel does more than a product and its epilogue"};
  Index shortfall =
      isBatchInvariant(forced) ? Index() : findShortfall(kernel, product);
  Schedule wish;
  wish.tiling.enabled = !shortfall;
  llvm::consumeError(wish.update(forced));
  if (wish.tiling.enabled &&
      llvm::none_of(kernel.getExtents(),
                    [](Index extent) { return extent.is(0); }))
    return std::nullopt;
  return Objection{shortfall ? "it is too small" : "the schedule says so",
                   shortfall};
}

Value narrowed(Value operand) {
  Operation *op = operand.getDefiningOp();
  if (!isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp>(op))
    return operand;
  Value source = op->getOperand(0);
  return isFloat8(source.getType()) || isPacked(source.getType()) ? operand
                                                                  : source;
}

LoadOp findPaddedLoad(Value operand, SmallVectorImpl<Value> &masks) {
  auto add = [&](Value mask) {
    if (mask && !llvm::is_contained(masks, skipBroadcast(mask)))
      masks.push_back(skipBroadcast(mask));
  };
  while (auto select = operand.getDefiningOp<arith::SelectOp>()) {
    Value other = skipBroadcast(select.getFalseValue());
    if (!matchPattern(other, m_Zero()) &&
        !matchPattern(other, m_PosZeroFloat()))
      return nullptr;
    add(select.getCondition());
    operand = select.getTrueValue();
  }
  auto load = operand.getDefiningOp<LoadOp>();
  add(load ? load.getMask() : Value());
  return load;
}

Value findFloat8Source(Value operand) {
  while (auto extension = operand.getDefiningOp<arith::ExtFOp>())
    operand = extension.getIn();
  return isFloat8(operand.getType()) ? operand : Value();
}

CodeGenFeatures::Float8 findFloat8Operands(const IndexedKernel &kernel) {
  using Float8 = CodeGenFeatures::Float8;
  Type type;
  for (ContractOp contraction : kernel.getBody().getOps<ContractOp>())
    for (Value operand : {contraction.getLhs(), contraction.getRhs()}) {
      Value source = findFloat8Source(operand);
      if (!source || !contraction.getType().isF32() ||
          (type && type != source.getType()))
        return Float8::None;
      type = source.getType();
    }
  return isa<Float8E4M3FNType, Float8E5M2Type>(type) ? Float8::Ocp
                                                     : Float8::Fnuz;
}

/// Every 8-bit float is an f16, and a bf16 too.
Type findHalfType(ContractOp contraction) {
  Type half;
  for (Value operand : {contraction.getLhs(), contraction.getRhs()}) {
    Type type = narrowed(operand).getType();
    if (bytesOf(type) == 2 && (!half || half == type))
      half = type;
    else if (bytesOf(type) == 2 || !findFloat8Source(operand))
      return {};
  }
  return half ? half : Float16Type::get(contraction.getContext());
}

} // namespace mlir::fuse::kernel
