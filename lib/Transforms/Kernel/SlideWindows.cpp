// Makes a stencil of a reduction over a small window, and lets each point of a
// stencil take a few neighbours, which share most of what they load and
// compute.

#include "Transforms/Kernel/Accesses.h"
#include "Transforms/Kernel/Contractions.h"
#include "Transforms/Kernel/Reductions.h"
#include "Transforms/Kernel/Unrolling.h"
#include "Transforms/KernelPasses.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_SLIDEWINDOWSPASS
#include "Transforms/KernelPasses.h.inc"

/// Compile time grows with the ops of a point.
constexpr int64_t mostOps = 640;

static int64_t countOps(const IndexedKernel &kernel) {
  return llvm::count_if(kernel.getBody(), [](Operation &op) {
    return !op.hasTrait<OpTrait::ConstantLike>();
  });
}

/// Drops the conditions that always hold, and then all that is done twice.
static void simplify(IndexedKernel &kernel) {
  for (WithinOp within : kernel.getBody().getOps<WithinOp>()) {
    Indices open = kernel.indicesOf(within);
    llvm::erase_if(open, std::mem_fn(&Index::isNonNegative));
    if (!open.empty()) {
      IndexedOp::get(within)->setMap(kernel.toMap(open));
      continue;
    }
    for (Operation *user : llvm::to_vector(within->getUsers())) {
      if (auto load = dyn_cast<LoadOp>(user); load && load.getMask() == within)
        load.getMaskMutable().clear();
      if (auto select = dyn_cast<arith::SelectOp>(user);
          select && select.getCondition() == within)
        select.replaceAllUsesWith(select.getTrueValue());
    }
  }
  kernel.eraseDeadOps();
  // Upstream's CSE would also share constants with the host.
  DenseMap<llvm::hash_code, SmallVector<Operation *, 1>> known;
  for (Operation &op : kernel.getBody()) {
    if (!op.getNumResults())
      continue;
    auto &candidates = known[OperationEquivalence::computeHash(
        &op, OperationEquivalence::directHashValue,
        OperationEquivalence::ignoreHashValue,
        OperationEquivalence::IgnoreLocations)];
    auto *same = llvm::find_if(candidates, [&](Operation *other) {
      return OperationEquivalence::isEquivalentTo(
          &op, other, OperationEquivalence::IgnoreLocations);
    });
    if (same == candidates.end())
      candidates.push_back(&op);
    else
      op.replaceAllUsesWith(*same);
  }
  kernel.eraseDeadOps();
}

/// Whether `index` cuts memory into runs of `axis` that do not overlap, and are
/// long enough for vectors. Those are rows, as the heads of a token are.
static bool cutsIntoRows(const IndexedKernel &kernel, Index index,
                         int64_t axis) {
  constexpr int64_t shortestRow = 16;
  int64_t extent = kernel.getExtents()[axis].getConstant().value_or(0);
  Index start = index - kernel.axis(axis);
  return extent >= shortestRow && start.varies() &&
         !start.dependsOn(kernel.axis(axis)) &&
         start.getKnownDivisor() % extent == 0;
}

/// The axes of the kernel's reductions, if they have static extents, and some
/// load adds one of them to another axis.
static AxisSet findWindow(const IndexedKernel &kernel) {
  auto reductions = kernel.getBody().getOps<ReduceOp>();
  if (reductions.empty())
    return 0;
  AxisSet window = toAxisSet((*reductions.begin()).getOver());
  auto axesOf = [&](Index index) {
    AxisSet axes = 0;
    for (unsigned axis : llvm::seq(kernel->getNumAxes()))
      axes |= index.dependsOn(kernel.axis(axis)) ? axisBit(axis) : 0;
    return axes;
  };
  bool slides = false;
  Variation variation = kernel.getVariation();
  int64_t ops = 0;
  for (Operation &op : kernel.getBody()) {
    auto reduce = dyn_cast<ReduceOp>(op);
    auto store = dyn_cast<StoreOp>(op);
    if ((reduce && (reduce.isOrdered() || !reduce.getInits().empty() ||
                    toAxisSet(reduce.getOver()) != window)) ||
        (store && toAxisSet(store.getOver()) & window))
      return 0;
    if (reduce || variation.lookup(&op) & window)
      ops += reduce ? std::ssize(reduce.getBody()->getOperations()) - 1 : 1;
    if (!isa<LoadOp>(op))
      continue;
    Indices indices = kernel.indicesOf(&op);
    for (int64_t axis : toAxisList(window))
      if (!indices.empty() && cutsIntoRows(kernel, indices.back(), axis))
        return 0;
    slides |= llvm::any_of(indices, [&](Index index) {
      return axesOf(index) & window && axesOf(index) & ~window;
    });
  }
  for (int64_t axis : toAxisList(window)) {
    int64_t extent = kernel.getExtents()[axis].getConstant().value_or(0);
    if (extent < 1 || extent > mostOps / std::max<int64_t>(ops, 1))
      return 0;
    ops *= extent;
  }
  return slides ? window : 0;
}

static void unrollWindow(IndexedKernel &kernel) {
  AxisSet window = findWindow(kernel);
  if (!window)
    return;
  if (std::optional<Product> product = findProduct(kernel, "");
      product && !findObjection(kernel, *product, ""))
    return;
  llvm::for_each(kernel.getBody().getOps<ReduceOp>(), allowFusedMultiplyAdds);
  for (int64_t axis : toAxisList(window))
    unroll(kernel, axis, *kernel.getExtents()[axis].getConstant());
  simplify(kernel);
}

/// The distinct loads of `count` neighbours along `axis`, for each of them.
static double countLoads(const IndexedKernel &kernel, ArrayRef<Access> accesses,
                         unsigned axis, int64_t count) {
  Index own = kernel.axis(axis);
  Index first =
      kernel.getSpace().axis(axis, kernel.getExtents()[axis].floorDiv(count)) *
      count;
  DenseSet<std::pair<Value, Index>> loads;
  int64_t gathers = 0;
  for (const Access &access : accesses) {
    auto load = dyn_cast<LoadOp>(access.op);
    if (!load || access.weight < heavyShare * accesses.front().weight)
      continue;
    if (!load.getWith().empty()) {
      ++gathers;
      continue;
    }
    // What all the neighbours read is not a window, and stays in the cache.
    if (access.offset.dependsOn(own))
      for (int64_t number : llvm::seq(count))
        loads.insert(
            {load.getBuffer(), substitute(access.offset, own, first + number)});
  }
  return static_cast<double>(loads.size()) / static_cast<double>(count) +
         static_cast<double>(gathers);
}

/// Whether each store runs along `axis`, so that copies write apart.
static bool isStoredAlong(const IndexedKernel &kernel, unsigned axis) {
  return llvm::all_of(kernel.getBody().getOps<StoreOp>(), [&](StoreOp store) {
    return kernel.offsetOf(store).dependsOn(kernel.axis(axis));
  });
}

/// A load may interleave a few channels that the store keeps apart. A point
/// then takes all of them, so that its vectors use every byte of what they
/// load.
static void jamChannels(IndexedKernel &kernel, ArrayRef<Access> accesses,
                        ArrayRef<int64_t> axes) {
  constexpr int64_t mostChannels = 4;
  for (const Access &access : accesses) {
    int64_t axis = fastestAxis(kernel, access.offset, axes);
    int64_t count = kernel.getExtents()[axis].getConstant().value_or(0);
    if (isa<LoadOp>(access.op) && axis != axes.back() &&
        access.weight >= heavyShare * accesses.front().weight && count > 1 &&
        count <= mostChannels && count * countOps(kernel) <= mostOps &&
        std::cmp_equal(strideOf(kernel, access.offset, axes.back()), count) &&
        isStoredAlong(kernel, axis))
      return unroll(kernel, axis, count);
  }
}

/// Lanes take the fastest axis, and share their loads when those are lowered.
static void jamNeighbours(IndexedKernel &kernel, const Target &target) {
  // Fewer points must still fill a chip, and rows be whole vectors.
  constexpr int64_t lanes = 8;
  int64_t leastPoints = target.computeUnits * target.threadsPerUnit * lanes / 2;
  constexpr double mostShare = 0.7;
  if (kernel.hasReductions() || kernel.getBody().getOps<StoreOp>().empty() ||
      kernel.host.estimate(kernel.getSpace().product(kernel.getExtents())) <
          leastPoints)
    return;
  SmallVector<Access> accesses = accessesOf(kernel);
  AxisList axes = inMemoryOrder(kernel, accesses.front().offset);
  if (axes.size() < 2 ||
      kernel.getExtents()[axes.back()].getKnownDivisor() % lanes != 0)
    return;
  double least = mostShare;
  std::optional<std::pair<int64_t, int64_t>> best;
  for (int64_t count : {2, 4})
    for (int64_t axis : llvm::reverse(ArrayRef(axes).drop_back())) {
      if (count * countOps(kernel) > mostOps ||
          kernel.getExtents()[axis].getKnownDivisor() % count != 0 ||
          !isStoredAlong(kernel, axis))
        continue;
      if (double share = countLoads(kernel, accesses, axis, count) /
                         countLoads(kernel, accesses, axis, 1);
          share < least) {
        least = share;
        best = {axis, count};
      }
    }
  if (!best)
    return jamChannels(kernel, accesses, axes);
  unroll(kernel, best->first, best->second);
  simplify(kernel);
}

namespace {
struct SlideWindowsPass final : impl::SlideWindowsPassBase<SlideWindowsPass> {
  using Base::Base;
  void runOnOperation() override {
    auto isOpen = [](KernelOp kernel) {
      return !kernel.getCollapsed() && !kernel.getRoles() &&
             !goesInOrder(kernel);
    };
    if (failed(forEachKernel(getOperation(), isOpen,
                             [](IndexedKernel &kernel, const Target &target) {
                               unrollWindow(kernel);
                               jamNeighbours(kernel, target);
                               return success();
                             })))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
