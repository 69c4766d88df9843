// The bounds of indices, and the simplifications of division that need them.

#include "Analysis/Index.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Support/MathExtras.h"

#include <array>
#include <cmath>
#include <numeric>

namespace mlir::fuse {
namespace {

/// dividend = quotient * divisor + rest.
struct Division {
  Index quotient, rest;
};

bool isOlder(const Atom *a, const Atom *b) { return a->age < b->age; }

std::optional<Term> divideTerm(const Term &term, const Term &divisor) {
  if (term.factor % divisor.factor != 0 ||
      !std::ranges::includes(term.atoms, divisor.atoms, isOlder))
    return std::nullopt;
  Term quotient{term.factor / divisor.factor, {}};
  std::ranges::set_difference(term.atoms, divisor.atoms,
                              std::back_inserter(quotient.atoms), isOlder);
  return quotient;
}

/// Takes out of `dividend` the multiples of `divisor` that stand whole in it.
Division takeMultiples(Index dividend, Index divisor) {
  IndexSpace &space = dividend.getSpace();
  Division division{space.constant(0), dividend};
  if (dividend.overflows() || divisor.overflows())
    return division;
  for (const Term &term : dividend.getTerms()) {
    std::optional<Term> times = divideTerm(term, divisor.getTerms().front());
    if (!times)
      continue;
    Index quotient = space.sum({*times});
    Index multiple = quotient * divisor;
    if (llvm::all_of(multiple.getTerms(), [&](const Term &part) {
          return llvm::is_contained(division.rest.getTerms(), part);
        }))
      division = {division.quotient + quotient, division.rest - multiple};
  }
  return division;
}

/// As above, and leaves a constant term between 0 and a constant divisor.
Division divide(Index dividend, Index divisor) {
  Division division = takeMultiples(dividend, divisor);
  ArrayRef<Term> terms = division.rest.getTerms();
  std::optional<int64_t> constant = divisor.getConstant();
  if (!constant || terms.empty() || !terms.back().atoms.empty())
    return division;
  int64_t times = llvm::divideFloorSigned(terms.back().factor, *constant);
  return {division.quotient + times, division.rest - divisor * times};
}

bool hasOnlyNonNegativeTerms(Index index) {
  return llvm::all_of(index.getTerms(), [](const Term &term) {
    return term.factor > 0 &&
           llvm::none_of(term.atoms, std::mem_fn(&Atom::mayBeNegative));
  });
}

Index bound(Index index, bool upper) {
  return upper ? index.getUpperBound() : index.getLowerBound();
}

Index boundAtom(const Atom &atom, bool upper) {
  if (atom.limit.varies())
    return {};
  if (atom.kind != Atom::Kind::Quotient)
    return upper ? atom.limit - 1 : atom.self.getSpace().constant(0);
  Index dividend = bound(atom.dividend, upper);
  return dividend ? dividend.floorDiv(atom.limit) : Index();
}

Index boundTerm(IndexSpace &space, const Term &term, bool upper) {
  if (!term.varies())
    return space.sum({term});
  Index product = space.constant(term.factor);
  bool alone = llvm::count_if(term.atoms, std::mem_fn(&Atom::varies)) == 1;
  for (const Atom *atom : term.atoms) {
    if (atom->mayBeNegative && !(atom->varies && alone))
      return {};
    Index factor = atom->varies ? boundAtom(*atom, upper == (term.factor > 0))
                                : atom->self;
    if (!factor)
      return {};
    product = product * factor;
  }
  return product;
}

Index boundSum(Index index, bool upper) {
  if (index.overflows())
    return {};
  if (!index.varies())
    return index;
  Index total = index.getSpace().constant(0);
  for (const Term &term : index.withRemainders().getTerms()) {
    Index part = boundTerm(index.getSpace(), term, upper);
    if (!part)
      return {};
    total = total + part;
  }
  return total.overflows() ? Index() : total;
}

/// Whether `index` is at least 0, given that `positive` is at least 1.
bool isNonNegativeGiven(Index index, Index positive) {
  Index lowest = index.getLowerBound();
  if (!lowest || hasOnlyNonNegativeTerms(lowest))
    return static_cast<bool>(lowest);
  if (hasOnlyNonNegativeTerms(lowest - (positive - 1)))
    return true;
  if (positive.getTerms().size() != 1)
    return false;
  // Each factor of a positive product of sizes is at least 1.
  Substitution shift;
  for (const Atom *atom : positive.getTerms().front().atoms)
    if (!atom->mayBeNegative)
      shift.set(atom->self, atom->self + 1);
  return hasOnlyNonNegativeTerms(shift(lowest));
}

/// The quotient, if the ranges leave the rest no say in it.
Index divideByRange(Index dividend, Index divisor) {
  auto [quotient, rest] = divide(dividend, divisor);
  if (rest.is(0))
    return quotient;
  // The second try serves reversed axes, whose rest is negative.
  for (int64_t borrow : {0, 1}) {
    Index shifted = rest + divisor * borrow;
    if (isNonNegativeGiven(shifted, divisor) &&
        isNonNegativeGiven(divisor - 1 - shifted, divisor))
      return quotient - borrow;
  }
  return {};
}

/// The greatest positive monomial that divides both `term` and `divisor`.
Index commonFactor(const Term &term, Index divisor) {
  Term common{std::gcd(term.factor, divisor.getKnownDivisor()), {}};
  if (divisor.getTerms().size() == 1)
    std::ranges::set_intersection(term.atoms, divisor.getTerms().front().atoms,
                                  std::back_inserter(common.atoms), isOlder);
  llvm::erase_if(common.atoms, std::mem_fn(&Atom::mayBeNegative));
  return divisor.getSpace().sum({common});
}

/// `index` with each dividend written as its quotient and a remainder.
Index toDigits(Index index) {
  llvm::SmallSetVector<const Atom *, 4> quotients;
  for (const Term &term : index.getTerms())
    for (const Atom *atom : term.atoms)
      if (atom->kind == Atom::Kind::Quotient)
        quotients.insert(atom);

  // Quotients of one dividend are the digits of a mixed radix. Peel the digits
  // off from the lowest, each out of the quotient before it.
  auto isFiner = [](const Atom *fine, const Atom *coarse) {
    return fine != coarse && fine->dividend == coarse->dividend &&
           takeMultiples(coarse->limit, fine->limit).rest.is(0);
  };
  auto countFiner = [&](const Atom *atom) {
    return llvm::count_if(
        quotients, [&](const Atom *other) { return isFiner(other, atom); });
  };
  SmallVector<const Atom *> order(quotients.getArrayRef());
  llvm::sort(order, [&](const Atom *a, const Atom *b) {
    return std::pair(countFiner(a), a->age) < std::pair(countFiner(b), b->age);
  });

  Index result = index;
  for (auto [i, atom] : llvm::enumerate(order)) {
    Index whole = atom->dividend, radix = atom->limit;
    for (const Atom *finer : ArrayRef(order).take_front(i))
      if (isFiner(finer, atom)) {
        whole = finer->self;
        radix = takeMultiples(atom->limit, finer->limit).quotient;
      }
    if (whole.getConstant())
      continue;
    // A constant in the dividend may have merged with another.
    const Term &last = whole.getTerms().back();
    Index variable = last.atoms.empty() ? whole - last.factor : whole;
    Index times = takeMultiples(result, variable).quotient;
    if (times.is(0) || times.varies())
      continue;
    Index digit = index.getSpace().atom(Atom::Kind::Remainder, 0, whole, radix);
    result = result + times * (digit + radix * atom->self - whole);
  }
  return result;
}

Index withoutRemainders(Index index) {
  Index total = index * 0;
  for (const Term &term : index.getTerms()) {
    Index product = index.getSpace().constant(term.factor);
    for (const Atom *atom : term.atoms)
      product = product * (atom->kind == Atom::Kind::Remainder
                               ? atom->dividend.mod(atom->limit)
                               : atom->self);
    total = total + product;
  }
  return total;
}

Index simplifyQuotient(Index dividend, Index divisor, bool merged);

/// The quotient, if the divisor or a factor of it goes by the ranges alone:
/// (8 * i + lane) / 64 is i / 8.
Index divideByFactors(Index dividend, Index divisor, bool merged) {
  if (Index quotient = divideByRange(dividend, divisor))
    return withoutRemainders(quotient);
  auto [quotient, rest] = divide(dividend, divisor);
  if (rest.overflows())
    return {};
  for (const Term &term : rest.getTerms()) {
    Index common = commonFactor(term, divisor);
    if (common.is(1) || common == divisor)
      continue;
    if (Index coarse = divideByRange(rest, common))
      return withoutRemainders(quotient) +
             simplifyQuotient(withoutRemainders(coarse),
                              takeMultiples(divisor, common).quotient, merged);
  }
  return {};
}

Index simplifyQuotient(Index dividend, Index divisor, bool merged) {
  IndexSpace &space = dividend.getSpace();
  if (dividend.overflows() || divisor.overflows())
    return space.atom(Atom::Kind::Quotient, 0, dividend, divisor);
  if (Index quotient = divideByFactors(dividend, divisor, merged))
    return quotient;
  // Digits that were put together in another order show only as remainders.
  // They would also take apart again what a merge below has put together.
  if (Index digits = merged ? dividend : toDigits(dividend); digits != dividend)
    if (Index quotient = divideByFactors(digits, divisor, merged))
      return quotient;

  auto [quotient, rest] = divide(dividend, divisor);
  // (a / b + c) / d is (a + b * c) / (b * d).
  for (const Term &term : rest.getTerms()) {
    const Atom *inner = space.sum({term}).getAtom();
    if (inner && inner->kind == Atom::Kind::Quotient && inner->varies)
      return quotient +
             simplifyQuotient(inner->dividend +
                                  (rest - inner->self) * inner->limit,
                              inner->limit * divisor, /*merged=*/true);
  }
  return quotient + space.atom(Atom::Kind::Quotient, 0, rest, divisor);
}

/// The value of a bound when the symbol `huge` is so, and all others are large.
double probe(Index index, const Atom *huge) {
  double total = 0;
  for (const Term &term : index.getTerms()) {
    auto product = static_cast<double>(term.factor);
    for (const Atom *atom : term.atoms)
      if (atom->kind == Atom::Kind::Symbol)
        product *= atom == huge ? 0x1p31 : 0x1p12;
      else if (atom->kind == Atom::Kind::Quotient)
        product *= probe(atom->dividend, huge) /
                   std::max(std::abs(probe(atom->limit, huge)), 1.0);
      else
        product *= probe(atom->limit, huge);
    total += product;
  }
  return total;
}

/// Whether `rewritten` can be far larger than `original` and all that is
/// divided within it, which are known to fit a kernel's integers. A sum may
/// wrap on the way to its value, but a dividend may not.
bool outgrows(Index rewritten, Index original) {
  Indices limits = {original.getLowerBound(), original.getUpperBound()};
  if (!limits[0] || !limits[1])
    return false;
  llvm::SmallSetVector<const Atom *, 4> inner;
  original.walk([&](const Atom &atom) { inner.insert(&atom); });
  for (const Atom *atom : inner)
    if (atom->dividend)
      for (bool upper : {false, true})
        if (Index limit = bound(atom->dividend, upper))
          limits.push_back(limit);

  return llvm::any_of(std::array{false, true}, [&](bool upper) {
    Index end = bound(rewritten, upper);
    if (!end)
      return true;
    llvm::SmallSetVector<const Atom *, 4> symbols;
    symbols.insert(nullptr);
    end.walk([&](const Atom &atom) {
      if (atom.kind == Atom::Kind::Symbol)
        symbols.insert(&atom);
    });
    return llvm::any_of(symbols, [&](const Atom *huge) {
      double size = std::abs(probe(end, huge));
      return size > 0x1p30 && llvm::all_of(limits, [&](Index limit) {
               return size > 2 * std::abs(probe(limit, huge));
             });
    });
  });
}

/// The simplest form of the quotient that fits a kernel's integers.
Index findQuotient(Index dividend, Index divisor) {
  Index quotient = simplifyQuotient(dividend, divisor, /*merged=*/false);
  auto hasGrown = [&](const Atom *atom) {
    return atom->dividend && atom->varies && atom->dividend != dividend &&
           !dividend.dependsOn(atom->self) &&
           outgrows(atom->dividend, dividend);
  };
  if (quotient.overflows() ||
      llvm::any_of(quotient.getTerms(), [&](const Term &term) {
        return llvm::any_of(term.atoms, hasGrown);
      }))
    return dividend.getSpace().atom(Atom::Kind::Quotient, 0, dividend, divisor);
  return quotient;
}

/// The entry of `known` for `key`. `compute` may add others on the way.
template <typename Key>
Index remember(DenseMap<Key, Index> &known, Key key,
               function_ref<Index()> compute) {
  if (auto found = known.find(key); found != known.end())
    return found->second;
  Index value = compute();
  return known[key] = value;
}

} // namespace

Index Index::getLowerBound() const {
  return remember(getSpace().lowerBounds, *this,
                  [&] { return boundSum(*this, /*upper=*/false); });
}

Index Index::getUpperBound() const {
  return remember(getSpace().upperBounds, *this,
                  [&] { return boundSum(*this, /*upper=*/true); });
}

bool Index::isNonNegative() const {
  return hasOnlyNonNegativeTerms(*this) ||
         isNonNegativeGiven(*this, getSpace().constant(1));
}

Index Index::floorDiv(int64_t divisor) const {
  return floorDiv(getSpace().constant(divisor));
}

Index Index::floorDiv(Index divisor) const {
  // Only an empty tensor divides by 0, and then no element is read.
  if (divisor.is(0) || divisor.is(1))
    return *this;
  if (divisor.getConstant().value_or(0) < 0)
    return (*this * -1).floorDiv(divisor * -1);
  return remember(getSpace().quotients, {*this, divisor},
                  [&] { return findQuotient(*this, divisor); });
}

Index Index::withRemainders() const {
  bool adds = false, subtracts = false;
  for (const Term &term : getTerms())
    if (!term.atoms.empty())
      (term.factor < 0 ? subtracts : adds) = true;
  return adds && subtracts ? toDigits(*this) : *this;
}

} // namespace mlir::fuse
