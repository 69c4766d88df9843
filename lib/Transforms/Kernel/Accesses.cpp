// How a kernel's loads and stores run through memory.

#include "Transforms/Kernel/Accesses.h"

#include "Analysis/Cost.h"
#include "llvm/ADT/SetVector.h"

#include <numeric>

namespace mlir::fuse::kernel {

bool isScattered(const IndexedKernel &kernel, const Access &access) {
  auto store = dyn_cast<StoreOp>(access.op);
  return store && !store.getWith().empty() &&
         llvm::none_of(llvm::seq(kernel->getNumAxes()), [&](unsigned axis) {
           return strideOf(kernel, access.offset, axis) == 1;
         });
}

SmallVector<Access> accessesOf(const IndexedKernel &kernel) {
  Variation variation = kernel.getVariation();
  SmallVector<Access> accesses;
  for (Operation &op : kernel.getBody()) {
    if (!isa<LoadOp, StoreOp>(op))
      continue;
    Value buffer = IndexedOp::get(&op)->buffer;
    auto store = dyn_cast<StoreOp>(op);
    double points = 1;
    for (int64_t axis :
         toAxisList(store ? toAxisSet(store.getOver()) : variation.lookup(&op)))
      points *= kernel.host.estimate(kernel.getExtents()[axis]);
    points = std::min<double>(points, kernel.host.estimate(kernel.host.countOf(
                                          kernel.outerOf(buffer))));
    int64_t bytes = bytesOf(buffer.getType());
    accesses.push_back({&op, kernel.offsetOf(&op), bytes, points * bytes});
  }
  auto rankOf = [&](const Access &access) {
    bool leads = isa<StoreOp>(access.op) && !kernel.hasReductions();
    return std::pair(isScattered(kernel, access) ? -1 : leads, access.weight);
  };
  llvm::sort(accesses, [&](const Access &a, const Access &b) {
    return rankOf(a) != rankOf(b) ? rankOf(a) > rankOf(b)
                                  : a.op->isBeforeInBlock(b.op);
  });
  return accesses;
}

Index leadingOffset(const IndexedKernel &kernel,
                    function_ref<bool(Operation *)> matches) {
  for (const Access &access : accessesOf(kernel))
    if (matches(access.op))
      return access.offset;
  return kernel.getSpace().constant(0);
}

/// `offset` where `axis` is `value` and the other variables are 0.
static int64_t offsetAt(const IndexedKernel &kernel, Index offset,
                        unsigned axis, int64_t value) {
  return offset
      .evaluate([&](const Atom &atom) -> std::optional<int64_t> {
        if (atom.kind == Atom::Kind::Symbol)
          return kernel.host.estimate(atom.self);
        return atom.number == axis ? value : 0;
      })
      .value_or(0);
}

uint64_t strideOf(const IndexedKernel &kernel, Index offset, unsigned axis) {
  auto distanceAfter = [&](int64_t steps) {
    return std::abs(offsetAt(kernel, offset, axis, steps) -
                    offsetAt(kernel, offset, axis, 0));
  };
  if (uint64_t stride = distanceAfter(1))
    return stride;
  // Neighbours that share an element, as packed ones do, still follow memory.
  constexpr int64_t mostSharing = 8;
  for (int64_t steps = 2; steps <= mostSharing; ++steps)
    if (uint64_t stride = distanceAfter(steps))
      return stride == 1 ? stride : UINT64_MAX;
  return UINT64_MAX;
}

int64_t fastestAxis(const IndexedKernel &kernel, Index offset,
                    ArrayRef<int64_t> axes) {
  return *llvm::min_element(axes, [&](int64_t a, int64_t b) {
    return std::pair(strideOf(kernel, offset, a), b) <
           std::pair(strideOf(kernel, offset, b), a);
  });
}

AxisList inMemoryOrder(const IndexedKernel &kernel, Index lead) {
  AxisList axes;
  for (auto [axis, extent] : llvm::enumerate(kernel.getExtents()))
    if (!extent.is(1))
      axes.push_back(axis);
  llvm::sort(axes, [&](int64_t a, int64_t b) {
    return std::pair(strideOf(kernel, lead, a), b) >
           std::pair(strideOf(kernel, lead, b), a);
  });
  return axes;
}

int64_t findMostPieceLanes(const IndexedKernel &kernel, LoadOp load,
                           int64_t vectorBytes) {
  auto buffer = cast<BlockArgument>(load.getBuffer());
  Index offset = kernel.bufferOffset(buffer.getArgNumber());
  Index count = kernel.host.countOf(kernel.outerOf(buffer));
  Substitution first, last;
  for (auto [axis, extent] :
       llvm::enumerate(kernel.host.shapeOf(kernel.outerOf(buffer)))) {
    first.set(kernel.coordinate(axis), kernel.getSpace().constant(0));
    last.set(kernel.coordinate(axis), extent - 1);
  }
  if (isPacked(buffer.getType()) || !first(offset).is(0) ||
      last(offset) + 1 != count)
    return 1;
  return std::gcd(
      count.getKnownDivisor(),
      std::max<int64_t>(vectorBytes / bytesOf(buffer.getType()), 1));
}

Indices exprsOf(const IndexedKernel &kernel) {
  Indices exprs;
  for (Operation &op : kernel.getBody())
    if (isa<LoadOp, StoreOp>(op))
      exprs.push_back(kernel.offsetOf(&op));
    else
      llvm::append_range(exprs, kernel.indicesOf(&op));
  return exprs;
}

Indices symbolsOf(const IndexedKernel &kernel) {
  llvm::SmallSetVector<Index, 4> symbols;
  Indices exprs = exprsOf(kernel), bounds = kernel.fromMap(kernel->getBounds());
  for (Index index :
       llvm::concat<const Index>(kernel.getExtents(), exprs, bounds))
    index.walk([&](const Atom &atom) {
      if (atom.kind == Atom::Kind::Symbol)
        symbols.insert(atom.self);
    });
  return symbols.takeVector();
}

} // namespace mlir::fuse::kernel
