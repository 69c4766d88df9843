// The algebra of indices: interning, sums, products and conversions.

#include "Analysis/Index.h"

#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

namespace mlir::fuse {

/// A factor must also have a negative, which the least integer has not.
static bool isFactor(std::optional<int64_t> value) {
  return value && *value != INT64_MIN;
}

static bool isOlder(const Atom *a, const Atom *b) { return a->age < b->age; }

bool Term::varies() const {
  return llvm::any_of(atoms, [](const Atom *atom) { return atom->varies; });
}

//===- IndexSpace ---------------------------------------------------------===//

Term IndexSpace::scaleByAtom(Term term, int64_t factor) {
  const Atom *hidden =
      atom(Atom::Kind::Quotient, 0, constant(factor), constant(1)).getAtom();
  term.atoms.insert(llvm::upper_bound(term.atoms, hidden, isOlder), hidden);
  return term;
}

Term IndexSpace::scale(Term term, int64_t factor) {
  std::optional<int64_t> product = llvm::checkedMul(term.factor, factor);
  if (!isFactor(product))
    return scaleByAtom(std::move(term), factor);
  term.factor = *product;
  return term;
}

/// Fills in what `polynomial` records about its terms.
static void measure(Polynomial &polynomial) {
  auto include = [&](uint64_t numAtoms, uint64_t factor, bool overflows) {
    polynomial.numAtoms = llvm::SaturatingAdd(polynomial.numAtoms, numAtoms);
    polynomial.largestFactor = std::max(polynomial.largestFactor, factor);
    polynomial.overflows |= overflows;
  };
  for (const Term &term : polynomial.terms) {
    include(term.atoms.size(), llvm::AbsoluteValue(term.factor),
            !isFactor(term.factor));
    for (const Atom *atom : term.atoms)
      if (atom->dividend)
        for (Index part : {atom->dividend, atom->limit})
          include(part.getPolynomial()->numAtoms,
                  part.getPolynomial()->largestFactor,
                  part.overflows() || (atom->kind == Atom::Kind::Quotient &&
                                       atom->limit.is(1)));
  }
}

Index IndexSpace::sum(SmallVector<Term> terms) {
  // The constant comes last.
  llvm::sort(terms, [](const Term &a, const Term &b) {
    if (a.atoms.empty() || b.atoms.empty())
      return b.atoms.empty() && !a.atoms.empty();
    return std::ranges::lexicographical_compare(a.atoms, b.atoms, isOlder);
  });
  SmallVector<Term, 1> merged;
  SmallVector<Term, 0> unmerged;
  for (Term &term : terms) {
    if (merged.empty() || merged.back().atoms != term.atoms)
      merged.push_back(std::move(term));
    else if (auto total = llvm::checkedAdd(merged.back().factor, term.factor);
             isFactor(total))
      merged.back().factor = *total;
    else
      unmerged.push_back(scaleByAtom({1, term.atoms}, term.factor));
    if (merged.back().factor == 0)
      merged.pop_back();
  }
  if (!unmerged.empty())
    return sum(llvm::to_vector(llvm::concat<Term>(merged, unmerged)));

  llvm::hash_code hash = 0;
  for (const Term &term : merged)
    hash = llvm::hash_combine(hash, term.factor,
                              llvm::hash_combine_range(term.atoms));
  for (auto [_, known] : llvm::make_range(polynomialsByHash.equal_range(hash)))
    if (known->terms == merged)
      return Index(known);
  polynomials.push_back({this, std::move(merged)});
  measure(polynomials.back());
  polynomialsByHash.emplace(hash, &polynomials.back());
  return Index(&polynomials.back());
}

Index IndexSpace::atom(Atom::Kind kind, unsigned number, Index dividend,
                       Index limit) {
  const Atom *&known =
      atomsByKey[{static_cast<unsigned>(kind), number, dividend, limit}];
  if (known)
    return known->self;
  Atom &atom = atoms.emplace_back(
      Atom{kind, static_cast<unsigned>(atoms.size()), number, dividend, limit});
  known = &atom;
  atom.self = sum({Term{1, {&atom}}});
  atom.varies = kind == Atom::Kind::Axis ||
                (dividend && (dividend.varies() || limit.varies()));
  atom.mayBeNegative =
      kind == Atom::Kind::Quotient && !dividend.isNonNegative();
  return atom.self;
}

Index IndexSpace::constant(int64_t value) {
  Index &known = constants[value];
  if (!known)
    known = sum({Term{value, {}}});
  return known;
}

Index IndexSpace::symbol(unsigned number, bool mayBeNegative) {
  Index symbol = atom(Atom::Kind::Symbol, number, {}, {});
  symbol.getAtom()->mayBeNegative = mayBeNegative;
  return symbol;
}

void IndexSpace::assumeNonNegative(const Atom &atom) {
  if (!std::exchange(atom.mayBeNegative, false))
    return;
  quotients.clear();
  lowerBounds.clear();
  upperBounds.clear();
}

Index IndexSpace::axis(unsigned number, Index extent) {
  return extent.is(1) ? constant(0)
                      : atom(Atom::Kind::Axis, number, {}, extent);
}

Index IndexSpace::fromAffine(AffineExpr expr, ArrayRef<Index> dims,
                             ArrayRef<Index> symbols) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  if (auto value = dyn_cast<AffineConstantExpr>(expr))
    return constant(value.getValue());
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Index lhs = fromAffine(binary.getLHS(), dims, symbols);
  Index rhs = fromAffine(binary.getRHS(), dims, symbols);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return lhs + rhs;
  case AffineExprKind::Mul:
    return lhs * rhs;
  case AffineExprKind::Mod:
    return lhs.mod(rhs);
  case AffineExprKind::CeilDiv:
    return lhs.ceilDiv(rhs);
  default:
    return lhs.floorDiv(rhs);
  }
}

Indices IndexSpace::fromAffine(AffineMap map, ArrayRef<Index> dims,
                               ArrayRef<Index> symbols) {
  return llvm::map_to_vector<4>(map.getResults(), [&](AffineExpr expr) {
    return fromAffine(expr, dims, symbols);
  });
}

Index IndexSpace::product(ArrayRef<Index> factors) {
  return std::accumulate(factors.begin(), factors.end(), constant(1),
                         std::multiplies<>());
}

Index IndexSpace::linearize(ArrayRef<Index> position, ArrayRef<Index> shape) {
  Index linear = constant(0);
  for (auto [index, extent] : llvm::zip_equal(position, shape))
    linear = linear * extent + index;
  return linear;
}

Indices IndexSpace::delinearize(Index linear, ArrayRef<Index> shape) {
  Indices position;
  Index outer = constant(0);
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    if (extent.is(1)) {
      position.push_back(constant(0));
      continue;
    }
    Index prefix = linear.floorDiv(product(shape.drop_front(axis + 1)));
    position.push_back(prefix - outer * extent);
    outer = prefix;
  }
  return position;
}

//===- Index --------------------------------------------------------------===//

std::optional<int64_t> Index::getConstant() const {
  if (getTerms().empty())
    return 0;
  if (getTerms().front().atoms.empty())
    return getTerms().front().factor;
  return std::nullopt;
}

const Atom *Index::getAtom() const {
  ArrayRef<Term> terms = getTerms();
  if (terms.size() != 1 || terms[0].factor != 1 || terms[0].atoms.size() != 1)
    return nullptr;
  return terms[0].atoms[0];
}

bool Index::varies() const {
  return llvm::any_of(getTerms(), std::mem_fn(&Term::varies));
}

void Index::walk(function_ref<void(const Atom &)> visit) const {
  for (const Term &term : getTerms())
    for (const Atom *atom : term.atoms) {
      visit(*atom);
      if (atom->dividend) {
        atom->dividend.walk(visit);
        atom->limit.walk(visit);
      }
    }
}

bool Index::dependsOn(Index variable) const {
  bool found = false;
  walk([&](const Atom &atom) { found |= atom.self == variable; });
  return found;
}

Index Index::operator+(Index other) const {
  if (getTerms().empty() || other.getTerms().empty())
    return getTerms().empty() ? other : *this;
  if (Index known = getSpace().sums.lookup({*this, other}))
    return known;
  SmallVector<Term> terms(getTerms());
  llvm::append_range(terms, other.getTerms());
  Index total = getSpace().sum(std::move(terms));
  return getSpace().sums[{*this, other}] = total;
}

Index Index::operator*(Index other) const {
  if (is(1) || other.is(1))
    return is(1) ? other : *this;
  if (Index known = getSpace().products.lookup({*this, other}))
    return known;
  SmallVector<Term> terms;
  for (const Term &a : getTerms())
    for (const Term &b : other.getTerms()) {
      Term term{a.factor, {}};
      std::ranges::merge(a.atoms, b.atoms, std::back_inserter(term.atoms),
                         isOlder);
      terms.push_back(getSpace().scale(std::move(term), b.factor));
    }
  Index product = getSpace().sum(std::move(terms));
  return getSpace().products[{*this, other}] = product;
}

Index Index::operator+(int64_t other) const {
  return *this + getSpace().constant(other);
}

Index Index::operator-(int64_t other) const {
  return *this - getSpace().constant(other);
}

Index Index::operator*(int64_t other) const {
  return *this * getSpace().constant(other);
}

int64_t Index::getKnownDivisor() const {
  int64_t divisor = 0;
  for (const Term &term : getTerms())
    divisor = std::gcd(divisor, isFactor(term.factor) ? term.factor : 1);
  return divisor;
}

std::optional<int64_t> Index::evaluate(
    function_ref<std::optional<int64_t>(const Atom &)> valueOf) const {
  auto evaluateAtom = [&](const Atom &atom) -> std::optional<int64_t> {
    if (!atom.dividend)
      return valueOf(atom);
    std::optional<int64_t> dividend = atom.dividend.evaluate(valueOf);
    std::optional<int64_t> divisor = atom.limit.evaluate(valueOf);
    if (!dividend || !divisor)
      return std::nullopt;
    int64_t positive = std::max<int64_t>(*divisor, 1);
    return atom.kind == Atom::Kind::Quotient
               ? llvm::divideFloorSigned(*dividend, positive)
               : llvm::mod(*dividend, positive);
  };
  int64_t total = 0;
  for (const Term &term : getTerms()) {
    int64_t product = term.factor;
    for (const Atom *atom : term.atoms) {
      std::optional<int64_t> value = evaluateAtom(*atom);
      if (!value || llvm::MulOverflow(product, *value, product))
        return std::nullopt;
    }
    if (llvm::AddOverflow(total, product, total))
      return std::nullopt;
  }
  return total;
}

AffineExpr
Index::toAffine(MLIRContext *context,
                function_ref<AffineExpr(const Atom &)> variable) const {
  auto convertAtom = [&](const Atom &atom) {
    if (!atom.dividend || !atom.varies)
      return variable(atom);
    AffineExpr dividend = atom.dividend.toAffine(context, variable);
    AffineExpr divisor = atom.limit.toAffine(context, variable);
    return atom.kind == Atom::Kind::Quotient ? dividend.floorDiv(divisor)
                                             : dividend % divisor;
  };
  AffineExpr total = getAffineConstantExpr(0, context);
  for (const Term &term : withRemainders().getTerms()) {
    AffineExpr product = getAffineConstantExpr(1, context);
    for (const Atom *atom : term.atoms)
      product = product * convertAtom(*atom);
    total = total + product * term.factor;
  }
  return total;
}

//===- Substitution -------------------------------------------------------===//

void Substitution::set(Index variable, Index value) {
  // An axis of extent 1 is already the constant 0.
  if (const Atom *atom = variable.getAtom())
    values[atom] = value;
  done.clear();
}

Index Substitution::replace(const Atom &atom) {
  if (Index value = values.lookup(&atom))
    return value;
  switch (atom.kind) {
  case Atom::Kind::Symbol:
    return atom.self;
  case Atom::Kind::Axis:
    return atom.self.getSpace().axis(atom.number, (*this)(atom.limit));
  case Atom::Kind::Quotient:
    return (*this)(atom.dividend).floorDiv((*this)(atom.limit));
  case Atom::Kind::Remainder:
    return (*this)(atom.dividend).mod((*this)(atom.limit));
  }
  llvm_unreachable("every kind is handled");
}

Index Substitution::operator()(Index index) {
  if (values.empty() || index.getConstant())
    return index;
  if (Index known = done.lookup(index))
    return known;
  Index total = index.getSpace().constant(0);
  for (const Term &term : index.getTerms()) {
    Index product = index.getSpace().constant(term.factor);
    for (const Atom *atom : term.atoms)
      product = product * replace(*atom);
    total = total + product;
  }
  return done[index] = total;
}

Indices Substitution::operator()(ArrayRef<Index> indices) {
  return llvm::map_to_vector<4>(indices,
                                [&](Index index) { return (*this)(index); });
}

Index substitute(Index index, Index variable, Index value) {
  Substitution substitution;
  substitution.set(variable, value);
  return substitution(index);
}

} // namespace mlir::fuse
