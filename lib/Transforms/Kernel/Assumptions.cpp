// The facts about sizes and strides that a kernel is specialized on.

#include "Transforms/Kernel/Assumptions.h"

#include "Transforms/Kernel/Lanes.h"
#include "Transforms/Kernel/Shaping.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numeric>

namespace mlir::fuse {

/// The offsets, positions and conditions of the body.
static Indices exprsOf(const Draft &draft) {
  Indices exprs;
  for (Operation &op : draft.getBody())
    if (isa<ReadOp, WriteOp>(op))
      exprs.push_back(draft.offsetOf(&op));
    else
      llvm::append_range(exprs, draft.indices.lookup(&op));
  return exprs;
}

Indices symbolsOf(const Draft &draft) {
  llvm::SmallSetVector<Index, 4> symbols;
  Indices exprs = exprsOf(draft);
  for (Index index :
       llvm::concat<const Index>(draft.extents, exprs, draft.reach))
    index.walk([&](const Atom &atom) {
      if (atom.kind == Atom::Kind::Symbol)
        symbols.insert(atom.self);
    });
  return symbols.takeVector();
}

Indices reachOf(const Draft &draft) {
  llvm::SmallSetVector<const Atom *, 8> divisions;
  for (Index expr : exprsOf(draft))
    expr.walk([&](const Atom &atom) {
      if (atom.dividend && atom.varies)
        divisions.insert(&atom);
    });
  Indices reach = draft.reach;
  // Subscripts have no bound here, but the tensors that they index are in it.
  Index unknown = draft.subscript(0).getAtom()->limit;
  auto add = [&](Index value) {
    if (value && !value.dependsOn(unknown) &&
        llvm::none_of(reach, [&](Index known) {
          return (known - value).isNonNegative();
        }))
      reach.push_back(value);
  };
  for (const Atom *atom : divisions) {
    add(atom->limit);
    add(atom->dividend.getUpperBound());
    add((atom->dividend * -1).getUpperBound());
  }
  return reach;
}

void Assumptions::assumeZero(Index index) {
  if (!index.is(0))
    zero.insert(index);
}

void Assumptions::assumeNonNegative(Index index) {
  if (!index.isNonNegative())
    nonNegative.insert(index);
}

bool Assumptions::areAmong(const Assumptions &other) const {
  return llvm::all_of(zero, [&](Index i) { return other.zero.contains(i); }) &&
         llvm::all_of(nonNegative,
                      [&](Index i) { return other.nonNegative.contains(i); });
}

void Assumptions::replace(Draft &draft, Index symbol, Index value) {
  assumeZero(symbol - value);
  Substitution substitution;
  substitution.set(symbol, value);
  draft.substitute(substitution);
}

void Assumptions::assumeStrides(Draft &draft, LayoutOp layout) {
  Extents &host = draft.host;
  IndexSpace &space = draft.getSpace();
  Index lead = host.valueOf(layout.getLead());
  if (host.exampleOf(lead).value_or(0) == 0)
    replace(draft, lead, space.constant(0));

  // Without examples, take the last axis to be contiguous.
  Indices strides = host.valuesOf(layout.getStrides());
  if (!strides.empty() && !host.exampleOf(strides.back()))
    return replace(draft, strides.back(), space.constant(1));
  Indices shape = host.shapeOf(layout.getSource());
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
      replace(draft, strides[axis], stride);
    if (example != 0)
      next = stride * shape[axis];
  }
}

void Assumptions::assumeLayout(Draft &draft) {
  Extents &host = draft.host;
  llvm::SmallSetVector<LayoutOp, 4> layouts;
  for (Index symbol : symbolsOf(draft))
    if (Value source = host.sourceOf(*symbol.getAtom()))
      if (auto layout = source.getDefiningOp<LayoutOp>())
        layouts.insert(layout);
  for (LayoutOp layout : layouts)
    assumeStrides(draft, layout);

  for (size_t axis : llvm::seq(draft.extents.size())) {
    Index extent = draft.extents[axis];
    if (extent.getAtom() && !extent.getAtom()->dividend &&
        host.exampleOf(extent) == 1)
      replace(draft, extent, draft.getSpace().constant(1));
  }

  // An operand that may broadcast is read modulo its own extent.
  llvm::SmallMapVector<Index, Index, 4> moduli;
  for (Index expr : exprsOf(draft))
    expr.walk([&](const Atom &atom) {
      const Atom *axis = atom.dividend ? atom.dividend.getAtom() : nullptr;
      const Atom *own = atom.dividend ? atom.limit.getAtom() : nullptr;
      if (axis && own && axis->kind == Atom::Kind::Axis &&
          axis->number < draft.extents.size() &&
          own->kind == Atom::Kind::Symbol &&
          host.estimate(own->self) == host.estimate(axis->limit) &&
          !axis->limit.dependsOn(own->self))
        moduli.try_emplace(own->self, axis->limit);
    });
  for (auto [own, extent] : moduli)
    replace(draft, own, extent);
}

void Assumptions::assumeAlignment(Draft &draft, const Target &target,
                                  bool sparingly) {
  KernelProfile profile = profileOf(draft, target);
  unsigned along = profile.vectorAxis;
  bool peels = profile.canPeel && along == Inner;
  if (sparingly && peels && !profile.stateWords[Rows])
    return;

  // Rows that can be peeled have two classes only: aligned, and not.
  SmallVector<std::pair<Index, Index>> facts;
  for (Index symbol : symbolsOf(draft)) {
    int64_t factor =
        std::gcd(draft.host.exampleOf(symbol).value_or(0), profile.fullWidth);
    if (factor == profile.fullWidth || (factor > 1 && !peels))
      facts.emplace_back(symbol, symbol.floorDiv(factor) * factor);
  }
  Indices exprs = exprsOf(draft);
  auto patternsUnder = [&](ArrayRef<std::pair<Index, Index>> some) {
    Substitution substitution;
    for (auto [symbol, value] : some)
      substitution.set(symbol, value);
    SmallVector<LanePattern> patterns;
    for (unsigned axis : {Rows, Inner}) {
      if (axis != along && !profile.transposes)
        continue;
      for (int64_t width = profile.fullWidth; width > 1; width /= 2) {
        Lanes lanes(substitution(draft.axis(axis)), width);
        for (Index expr : exprs) {
          patterns.push_back(lanes.classify(substitution(expr)));
          if (!target.isGpu())
            patterns.back().alignment = 1;
        }
        if (target.isGpu() && (axis == Inner || profile.transposes))
          patterns.push_back(
              {LanePattern::Uniform,
               std::gcd(substitution(draft.extents[axis]).getKnownDivisor(),
                        width)});
      }
    }
    return patterns;
  };
  // Keep a fact only if some access is worse without it. If the leading one is
  // peeled even with all of them, none is worth a kernel of its own.
  SmallVector<LanePattern> best = patternsUnder(facts);
  for (size_t i = facts.size(); i-- > 0;) {
    auto fewer = facts;
    fewer.erase(fewer.begin() + i);
    if (patternsUnder(fewer) == best)
      facts = fewer;
  }
  Draft aligned(draft);
  Assumptions all = *this;
  for (auto [symbol, value] : facts)
    all.replace(aligned, symbol, value);
  if (peels && target.isGpu() &&
      profileOf(aligned, target).alignedWidth < profile.fullWidth)
    return;
  for (auto [symbol, value] : facts)
    replace(draft, symbol, value);
}

SmallVector<Value> Assumptions::build(OpBuilder &builder, Location loc,
                                      Extents &host) const {
  SmallVector<Value> conditions;
  auto add = [&](ArrayRef<Index> indices, arith::CmpIPredicate predicate) {
    for (Index index : indices) {
      Value value = host.build(builder, loc, index);
      conditions.push_back(arith::CmpIOp::create(
          builder, loc, predicate, value, host.build(builder, loc, index * 0)));
    }
  };
  add(zero.getArrayRef(), arith::CmpIPredicate::eq);
  add(nonNegative.getArrayRef(), arith::CmpIPredicate::sge);
  return conditions;
}

} // namespace mlir::fuse
