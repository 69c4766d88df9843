// Recognises a matrix product in a kernel, and schedules it as one.

#include "Analysis/Cost.h"
#include "Analysis/Products.h"
#include "Analysis/TileChoice.h"
#include "Transforms/Kernel/Lanes.h"
#include "Transforms/Kernel/Shaping.h"
#include "Transforms/Matmul/Matmul.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numeric>

namespace mlir::fuse::matmul {
namespace {

/// No vector has more lanes.
constexpr int64_t mostLanes = 16;
constexpr AxisSet resultAxes = axisBit(M) | axisBit(N) | axisBit(Batch);

/// A sum of products, and the kernel's axes by their part in it.
struct Product {
  FoldOp fold;
  std::array<Value, 2> factors;
  std::array<AxisList, 4> groups;
};

/// The offset of the heaviest access that `matches`; 0 if there is none.
Index leadingOffset(const Draft &draft,
                    function_ref<bool(Operation *)> matches) {
  for (const Access &access : accessesOf(draft))
    if (matches(access.op))
      return access.offset;
  return draft.getSpace().constant(0);
}

std::optional<Product> findProduct(const Draft &draft) {
  auto folds = draft.getBody().getOps<FoldOp>();
  if (!llvm::hasSingleElement(folds))
    return std::nullopt;
  FoldOp fold = *folds.begin();
  Operation *multiply = fold.getOperand(0).getDefiningOp();
  if (fold.isOrdered() || !isSum(fold.getRegion()) || !isProduct(multiply) ||
      !multiply->hasOneUse() || fold->use_empty())
    return std::nullopt;

  Product product{fold, {multiply->getOperand(0), multiply->getOperand(1)}};
  DenseMap<Operation *, AxisSet> variation = draft.getVariation();
  AxisSet lhs = variation.lookup(product.factors[M].getDefiningOp());
  AxisSet rhs = variation.lookup(product.factors[N].getDefiningOp());
  AxisSet over = toAxisSet(fold.getOver());
  AxisList order =
      inMemoryOrder(draft, leadingOffset(draft, llvm::IsaPred<WriteOp>));
  llvm::erase_if(order, [&](int64_t axis) { return over & axisBit(axis); });
  // N is the side along which the result is contiguous.
  if (!order.empty() && lhs & ~rhs & axisBit(order.back())) {
    std::swap(lhs, rhs);
    std::swap(product.factors[M], product.factors[N]);
  }
  for (int64_t axis : order)
    product
        .groups[lhs & ~rhs & axisBit(axis)   ? M
                : rhs & ~lhs & axisBit(axis) ? N
                                             : Batch]
        .push_back(axis);
  for (int64_t axis :
       inMemoryOrder(draft, leadingOffset(draft, [&](Operation *op) {
                       return variation.lookup(op) & over;
                     })))
    if (over & axisBit(axis))
      product.groups[K].push_back(axis);
  return product;
}

/// Whether all that the kernel does belongs to one factor or to the sums.
bool hasOnlySlices(const Draft &draft, const Product &product) {
  std::array<AxisSet, 4> axes;
  llvm::transform(product.groups, axes.begin(), toAxisSet);
  AxisSet all = axes[M] | axes[N] | axes[K] | axes[Batch];
  DenseMap<Operation *, AxisSet> variation = draft.getVariation();
  Operation *multiply = product.fold->getOperand(0).getDefiningOp();
  DenseSet<Operation *> late = {product.fold};
  for (Operation &op : draft.getBody()) {
    if (llvm::any_of(op.getOperands(), [&](Value operand) {
          return late.contains(operand.getDefiningOp());
        }))
      late.insert(&op);
    AxisSet own = variation.lookup(&op);
    if (&op != multiply && own & axes[K] &&
        (late.contains(&op) || (own & axes[M] && own & axes[N])))
      return false;
    if (auto write = dyn_cast<WriteOp>(op);
        write && (toAxisSet(write.getOver()) & all) != (all & ~axes[K]))
      return false;
  }
  return true;
}

/// A condition `>= 0` that holds and makes the product too small, if any.
Index findShortfall(const Draft &draft, const Product &product) {
  Indices extents;
  for (const AxisList &group : product.groups)
    extents.push_back(draft.getSpace().product(llvm::map_to_vector(
        group, [&](int64_t axis) { return draft.extents[axis]; })));
  Indices excesses = {extents[M] * extents[N] - leastArea};
  for (unsigned axis : {M, N, K})
    excesses.push_back(extents[axis] - leastExtents[axis]);
  llvm::erase_if(
      excesses, [&](Index excess) { return draft.host.estimate(excess) >= 0; });
  if (excesses.empty())
    return {};
  auto *fixed = llvm::find_if(excesses, std::mem_fn(&Index::getConstant));
  return (fixed == excesses.end() ? excesses.back() : *fixed) * -1 - 1;
}

/// What `factor` was before it was extended without loss.
Value narrowed(Value factor) {
  Operation *op = factor.getDefiningOp();
  return isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp>(op) ? op->getOperand(0)
                                                            : factor;
}

Profile::Factors kindOf(const Product &product) {
  Type sum = product.factors[M].getType();
  Type narrow = narrowed(product.factors[M]).getType();
  bool agree = narrow == narrowed(product.factors[N]).getType();
  if (sum.isF32())
    return agree && bytesOf(narrow) == 2 ? Profile::Factors::Half
                                         : Profile::Factors::Single;
  return agree && sum.isInteger(32) && narrow.isInteger(8)
             ? Profile::Factors::Byte
             : Profile::Factors::Other;
}

/// Brings the draft to the five axes. The contraction takes the place of the
/// fold, which is kept, unused, for a finish.
void reshape(Draft &draft, Product &product) {
  mergeGroups(draft, product.groups);
  product.fold.setOver(toAxisList(axisBit(K)));
  for (WriteOp write : draft.getBody().getOps<WriteOp>())
    write.setOver(toAxisList(resultAxes));
  OpBuilder builder(product.fold);
  Value sum = product.fold.getResult(0);
  sum.replaceAllUsesWith(ContractOp::create(builder, draft.loc, sum.getType(),
                                            product.factors[M],
                                            product.factors[N]));
}

/// For each slice, the axis along which its heaviest access runs.
std::array<unsigned, 3> findVectorAxes(const Draft &draft) {
  std::array<Slice, 3> slices = slicesOf(draft);
  std::array<unsigned, 3> axes = {K, K, N};
  for (unsigned side : {M, N}) {
    Index lead = leadingOffset(draft, [&](Operation *op) {
      return llvm::is_contained(slices[side].ops, op);
    });
    if (strideOf(draft, lead, side) < strideOf(draft, lead, K))
      axes[side] = side;
  }
  return axes;
}

int64_t divisorOf(const Draft &draft, unsigned axis) {
  return std::gcd(draft.extents[axis].getKnownDivisor(), mostLanes);
}

/// The lanes that each slice can have, and that each access can move at once.
SmallVector<int64_t> measureLanes(const Draft &draft, ArrayRef<unsigned> axes,
                                  int64_t most, const Target &target) {
  SmallVector<int64_t> lanes;
  for (auto [slice, axis] : llvm::zip(slicesOf(draft), axes)) {
    int64_t width = std::min(divisorOf(draft, axis), most);
    lanes.push_back(width);
    for (Operation *op : slice.ops)
      if (isa<ReadOp, WriteOp>(op) && target.isGpu())
        lanes.push_back(Lanes(draft.axis(axis), width)
                            .classify(draft.offsetOf(op))
                            .alignment);
  }
  return lanes;
}

/// Takes sizes to be multiples of the vector width, where an access gains.
void assumeAlignment(Draft &draft, ArrayRef<unsigned> axes, int64_t most,
                     const Target &target, Assumptions &assumptions) {
  SmallVector<std::pair<Index, Index>> facts;
  for (Index symbol : symbolsOf(draft))
    if (int64_t factor =
            std::gcd(draft.host.exampleOf(symbol).value_or(0), most);
        factor > 1)
      facts.emplace_back(symbol, symbol.floorDiv(factor) * factor);
  auto measureWithout = [&](size_t dropped) {
    Draft copy(draft);
    Assumptions ignored;
    for (auto [number, fact] : llvm::enumerate(facts))
      if (number != dropped)
        ignored.replace(copy, fact.first, fact.second);
    return measureLanes(copy, axes, most, target);
  };
  SmallVector<int64_t> best = measureWithout(facts.size());
  for (size_t i = facts.size(); i-- > 0;)
    if (measureWithout(i) == best)
      facts.erase(facts.begin() + i);
  for (auto [symbol, value] : facts)
    assumptions.replace(draft, symbol, value);
}

/// The value that a tiling is made for. Dynamic extents fall into classes that
/// end at powers of four; all large ones are alike.
int64_t classify(Index extent, Extents &host, Assumptions *assumptions) {
  constexpr int64_t smallest = 16, large = 4096;
  std::optional<int64_t> example = host.exampleOf(extent);
  if (extent.getConstant())
    return *extent.getConstant();
  if (!example || !assumptions)
    return large;
  int64_t most = smallest;
  while (most < *example && most < large)
    most *= 4;
  assumptions->assumeNonNegative(extent - (most > smallest ? most / 4 + 1 : 2));
  if (most < large)
    assumptions->assumeNonNegative(extent * -1 + most);
  return most;
}

Profile specialize(Draft &draft, const Product &product, const Target &target,
                   Assumptions *assumptions) {
  Profile profile;
  profile.factors = kindOf(product);
  profile.sumBytes = bytesOf(product.factors[M].getType());
  profile.writeBytes = profile.sumBytes;
  for (WriteOp write : draft.getBody().getOps<WriteOp>())
    profile.writeBytes =
        std::min(profile.writeBytes, bytesOf(write.getValue().getType()));
  std::array<unsigned, 3> axes = findVectorAxes(draft);
  int64_t least = profile.sumBytes;
  for (unsigned side : {M, N}) {
    Value narrow = narrowed(product.factors[side]);
    profile.alongK[side] = axes[side] == K;
    profile.isPlain[side] = narrow.getDefiningOp<ReadOp>();
    if (target.isGpu())
      least = std::min({least, profile.writeBytes, bytesOf(narrow.getType())});
  }
  if (assumptions)
    assumeAlignment(draft, axes, target.vectorBytes / least, target,
                    *assumptions);
  for (unsigned axis : {M, N, K}) {
    profile.divisors[axis] = divisorOf(draft, axis);
    profile.extents[axis] =
        classify(draft.extents[axis], draft.host, assumptions);
  }
  profile.extents[Batch] = draft.host.estimate(draft.extents[Batch]);
  return profile;
}

/// Makes `first` store each share's sums, and returns the kernel that adds them
/// in order and runs the epilogue.
Draft splitShares(Draft &first, Sequence &sequence) {
  Index shares = first.getSpace().constant(first.schedule->tiling.shares);
  Draft finish(first);
  finish.schedule.reset();
  finish.description = "finish of " + finish.description;
  first.extents[Shares] = finish.extents[K] = shares;
  Indices shape = {shares, first.extents[Batch], first.extents[M],
                   first.extents[N]};
  auto placeIn = [](Draft &draft, unsigned axis) -> Indices {
    return {draft.axis(axis), draft.axis(Batch), draft.axis(M), draft.axis(N)};
  };
  Value sum = contractionOf(first);
  Draft::Buffer partials{sequence.addScratch(first.loc, shape, sum.getType()),
                         first.denseLayout(shape), true};
  std::array<Slice, 3> slices = slicesOf(first);
  for (Operation *sink : slices[epilogue].sinks)
    first.erase(sink);
  OpBuilder builder = first.atEnd();
  first.write(builder, sum, first.addBuffer(partials), placeIn(first, Shares),
              resultAxes | axisBit(Shares));

  slices = slicesOf(finish);
  for (unsigned side : {M, N})
    for (Operation *sink : slices[side].sinks)
      finish.erase(sink);
  FoldOp fold = *finish.getBody().getOps<FoldOp>().begin();
  ContractOp contraction = contractionOf(finish);
  contraction.replaceAllUsesWith(fold.getResult(0));
  builder.setInsertionPoint(fold);
  partials.isOutput = false;
  fold->setOperand(
      0, finish.read(builder, finish.addBuffer(partials), placeIn(finish, K)));
  for (Draft *draft : {&first, &finish}) {
    draft->reach.push_back(draft->getSpace().product(shape));
    draft->prune();
  }
  return finish;
}

/// Why the product is better, or only right, as a reduction; null if it is not.
const char *findObjection(const Draft &draft, const Product &product,
                          StringRef forced, Assumptions *assumptions) {
  Type type = product.factors[M].getType();
  if (type.isIndex() || bytesOf(type) < 4)
    return "its sum is of a narrow type";
  if (!hasOnlySlices(draft, product))
    return "the kernel does more than a product and its epilogue";
  Index shortfall = findShortfall(draft, product);
  Schedule wish;
  wish.tiling.enabled = !shortfall;
  llvm::cantFail(wish.update(forced));
  if (wish.tiling.enabled &&
      llvm::none_of(draft.extents, [](Index extent) { return extent.is(0); }))
    return nullptr;
  if (shortfall && assumptions)
    assumptions->assumeNonNegative(shortfall);
  return shortfall ? "it is too small" : "the schedule says so";
}

} // namespace

bool isWorthTiling(const Draft &draft) {
  std::optional<Product> product = findProduct(draft);
  return product && !findObjection(draft, *product, "", nullptr);
}

llvm::Expected<std::optional<Draft>> tile(Draft draft,
                                          const ScheduleOptions &options,
                                          Assumptions *assumptions,
                                          Sequence &sequence) {
  std::optional<Product> product = findProduct(draft);
  if (!product || product->groups[M].empty() || product->groups[N].empty())
    return std::optional(std::move(draft));
  if (const char *objection =
          findObjection(draft, *product, options.forced, assumptions)) {
    if (options.explain)
      emitRemark(draft.loc) << "matrix product not tiled: " << objection;
    return std::optional(std::move(draft));
  }

  reshape(draft, *product);
  llvm::Expected<Schedule> schedule =
      chooseTiling(specialize(draft, *product, options.target, assumptions),
                   options.target, options.forced);
  if (!schedule)
    return schedule.takeError();
  draft.schedule = *schedule;
  if (schedule->tiling.unit != Tiling::Fma && !schedule->tiling.tf32)
    for (unsigned side : {M, N})
      contractionOf(draft).setOperand(side, narrowed(product->factors[side]));
  std::optional<Draft> finish;
  if (schedule->tiling.shares > 1)
    finish.emplace(splitShares(draft, sequence));
  draft.prune();
  sequence.kernels.push_back(std::move(draft));
  return finish;
}

} // namespace mlir::fuse::matmul
