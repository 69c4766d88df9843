// How a kernel's loads and stores run through memory.

#include "Transforms/Kernel/Accesses.h"

#include "Analysis/Cost.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::fuse::kernel {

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
  bool storesLead = !kernel.hasReductions();
  llvm::sort(accesses, [&](const Access &a, const Access &b) {
    bool aLeads = storesLead && isa<StoreOp>(a.op);
    bool bLeads = storesLead && isa<StoreOp>(b.op);
    if (aLeads != bLeads || a.weight != b.weight)
      return std::pair(aLeads, a.weight) > std::pair(bLeads, b.weight);
    return a.op->isBeforeInBlock(b.op);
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
  uint64_t stride = std::abs(offsetAt(kernel, offset, axis, 1) -
                             offsetAt(kernel, offset, axis, 0));
  return stride ? stride : UINT64_MAX;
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
