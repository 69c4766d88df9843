// Gives each kernel its variants. With examples there is one, for sizes like
// them. Without, there are a few, the last of which takes anything.

#include "Transforms/Kernel/Accesses.h"
#include "Transforms/KernelPasses.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_SPECIALIZEPASS
#include "Transforms/KernelPasses.h.inc"

/// The rows and row lengths that variants are made for: short, middling and
/// long rows, then few and very long ones. The last stands for the rest.
using Probe = std::array<int64_t, 2>;
constexpr Probe probes[] = {{1 << 16, 8},
                            {1 << 16, 256},
                            {1 << 16, 4096},
                            {16, 1 << 22},
                            {1 << 16, 1 << 16}};

static void assumeStrides(IndexedKernel &kernel, StridesOp strided) {
  Extents &host = kernel.host;
  IndexSpace &space = kernel.getSpace();
  Index lead = host.valueOf(strided.getLead());
  if (host.exampleOf(lead).value_or(0) == 0)
    kernel.assumeEqual(lead, space.constant(0));

  // Without examples, take the last axis to be contiguous.
  Indices strides = host.valuesOf(strided.getStrides());
  if (!strides.empty() && !host.exampleOf(strides.back()))
    return kernel.assumeEqual(strides.back(), space.constant(1));
  Indices shape = host.shapeOf(strided.getSource());
  auto axes = llvm::to_vector(llvm::seq(strides.size()));
  llvm::sort(axes, [&](size_t a, size_t b) {
    return std::pair(std::abs(host.estimate(strides[a])), b) <
           std::pair(std::abs(host.estimate(strides[b])), a);
  });
  // The stride that an axis has if it continues the one before it.
  Index next = space.constant(1);
  for (size_t axis : axes) {
    int64_t example = host.estimate(strides[axis]);
    if (host.estimate(shape[axis]) <= 1 || !strides[axis].getAtom())
      continue;
    Index stride = strides[axis];
    for (Index guess : {space.constant(0), next, next * -1})
      if (stride == strides[axis] && host.estimate(guess) == example)
        stride = guess;
    if (stride != strides[axis])
      kernel.assumeEqual(strides[axis], stride);
    if (example != 0)
      next = stride * shape[axis];
  }
}

/// Assumes which extents are 1, which operands broadcast, and how strided
/// arguments lie. A symbol with an example is taken to be like it; one without,
/// to be like most.
static void assumeLayout(IndexedKernel &kernel) {
  Extents &host = kernel.host;
  llvm::SmallSetVector<StridesOp, 4> arguments;
  for (Index symbol : symbolsOf(kernel))
    if (Value source = host.sourceOf(*symbol.getAtom()))
      if (auto strided = source.getDefiningOp<StridesOp>())
        arguments.insert(strided);
  for (StridesOp strided : arguments)
    assumeStrides(kernel, strided);

  for (size_t axis : llvm::seq(kernel.getExtents().size())) {
    Index extent = kernel.getExtents()[axis];
    if (extent.getAtom() && !extent.getAtom()->dividend &&
        host.exampleOf(extent) == 1)
      kernel.assumeEqual(extent, kernel.getSpace().constant(1));
  }

  // An operand that may broadcast is read modulo its own extent.
  llvm::SmallMapVector<Index, Index, 4> moduli;
  for (Index expr : exprsOf(kernel))
    expr.walk([&](const Atom &atom) {
      const Atom *axis = atom.dividend ? atom.dividend.getAtom() : nullptr;
      const Atom *own = atom.dividend ? atom.limit.getAtom() : nullptr;
      if (axis && own && axis->kind == Atom::Kind::Axis &&
          axis->number < kernel.getExtents().size() &&
          own->kind == Atom::Kind::Symbol &&
          host.estimate(own->self) == host.estimate(axis->limit) &&
          !axis->limit.dependsOn(own->self))
        moduli.try_emplace(own->self, axis->limit);
    });
  for (auto [own, extent] : moduli)
    kernel.assumeEqual(own, extent);
}

static LogicalResult specialize(IndexedKernel &original, const Target &) {
  Extents &host = original.host;
  Index points = host.getSpace().product(original.getExtents());
  bool hasExamples = llvm::all_of(symbolsOf(original), [&](Index symbol) {
    return host.exampleOf(symbol).has_value();
  });
  bool isEmpty = hasExamples && !host.estimate(points);
  ArrayRef<Probe> wanted =
      ArrayRef(probes).take_back(hasExamples ? 1 : SIZE_MAX);

  ImplicitLocOpBuilder b(original.getLoc(), original.getOp());
  auto variants = VariantsOp::create(b, original->getResultTypes(),
                                     original->getOutputs(), wanted.size());
  for (auto [probe, region] : llvm::zip(wanted, variants.getVariants())) {
    b.createBlock(&region);
    IndexedKernel kernel(cast<KernelOp>(b.clone(*original.getOp())), host);
    YieldOp::create(b, kernel->getResults());
    kernel->setShapeClass(&probe != &wanted.back()  ? ShapeClass::Probe
                          : hasExamples && !isEmpty ? ShapeClass::Example
                                                    : ShapeClass::General);
    if (kernel.getShapeClass() != ShapeClass::Example)
      kernel->setTypical(ArrayRef<int64_t>(probe));
    if (kernel.getShapeClass() != ShapeClass::General)
      assumeLayout(kernel);
    // Code made for empty tensors is slow, so others should not find it.
    if (isEmpty)
      kernel.assumeZero(points);
  }
  original.getOp().replaceAllUsesWith(variants);
  original.erase();
  return success();
}

namespace {
struct SpecializePass final : impl::SpecializePassBase<SpecializePass> {
  using Base::Base;
  void runOnOperation() override {
    auto isWhole = [](KernelOp kernel) {
      return !kernel.getSchedule() && !isa<VariantsOp>(kernel->getParentOp());
    };
    if (failed(forEachKernel(getOperation(), isWhole, specialize)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
