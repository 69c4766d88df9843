// Integer expressions over axes and sizes, simplified with their ranges.
//
// An index is a polynomial whose factors are symbols, axes and quotients. There
// is no remainder in it: `a mod b` is `a - b * (a floordiv b)`, so that taking
// an index apart and putting it together again cancels by plain algebra.
// Indices are interned, and equal ones compare equal as pointers.
//
// The arithmetic is exact. A factor that would overflow 64 bits is left as a
// product of constants, one of them hidden in the atom `c floordiv 1`.

#ifndef MLIR_FUSE_ANALYSIS_INDEX_H
#define MLIR_FUSE_ANALYSIS_INDEX_H

#include "mlir/IR/AffineMap.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVector.h"

#include <deque>
#include <optional>
#include <unordered_map>

namespace mlir::fuse {

class IndexSpace;
struct Atom;

/// A constant times a product of atoms, which are sorted by age.
struct Term {
  int64_t factor;
  SmallVector<const Atom *, 2> atoms;
  bool varies() const;
  bool operator==(const Term &) const = default;
};

struct Polynomial {
  IndexSpace *space;
  SmallVector<Term, 1> terms;
  /// These three cover the dividends and divisors within it too.
  uint64_t numAtoms = 0, largestFactor = 0;
  bool overflows = false;
};

class Index {
public:
  Index() = default;
  explicit Index(const Polynomial *polynomial) : polynomial(polynomial) {}
  explicit operator bool() const { return polynomial; }
  bool operator==(const Index &) const = default;

  IndexSpace &getSpace() const { return *polynomial->space; }
  const Polynomial *getPolynomial() const { return polynomial; }
  ArrayRef<Term> getTerms() const { return polynomial->terms; }
  std::optional<int64_t> getConstant() const;
  bool is(int64_t value) const { return getConstant() == value; }
  /// The atom that this is, if it is exactly one.
  const Atom *getAtom() const;

  /// Whether a factor in it did not fit 64 bits. It still has the right value,
  /// but no bounds, and division does not simplify it.
  bool overflows() const { return polynomial->overflows; }
  /// Whether an axis occurs in it.
  bool varies() const;
  bool dependsOn(Index variable) const;
  /// Calls `visit` on every atom, those inside quotients included.
  void walk(function_ref<void(const Atom &)> visit) const;

  Index operator+(Index other) const;
  Index operator*(Index other) const;
  Index operator-(Index other) const { return *this + other * -1; }
  Index operator+(int64_t other) const;
  Index operator*(int64_t other) const;
  Index operator-(int64_t other) const;
  /// Divisors are taken to be positive.
  Index floorDiv(Index divisor) const;
  Index floorDiv(int64_t divisor) const;
  template <typename Divisor>
  Index ceilDiv(Divisor divisor) const {
    return (*this + divisor - 1).floorDiv(divisor);
  }
  template <typename Divisor>
  Index mod(Divisor divisor) const {
    return *this - floorDiv(divisor) * divisor;
  }

  /// The largest constant known to divide it; 0 for 0.
  int64_t getKnownDivisor() const;
  /// Bounds over all values of the axes, in symbols alone. Null if unknown.
  Index getLowerBound() const;
  Index getUpperBound() const;
  bool isNonNegative() const;
  /// The same value with remainder atoms put back. Its terms do not cancel one
  /// another, so it is the form to bound, print and compute.
  Index withRemainders() const;

  /// The value, given those of the symbols and axes.
  std::optional<int64_t>
  evaluate(function_ref<std::optional<int64_t>(const Atom &)> valueOf) const;
  /// `variable` names the axes, and the atoms in which no axis occurs.
  AffineExpr toAffine(MLIRContext *context,
                      function_ref<AffineExpr(const Atom &)> variable) const;

private:
  const Polynomial *polynomial = nullptr;
};

struct Atom {
  enum class Kind { Symbol, Axis, Quotient, Remainder };
  Kind kind;
  unsigned age;
  /// The caller's number for a symbol or an axis.
  unsigned number = 0;
  /// The dividend of a quotient or a remainder.
  Index dividend;
  /// The divisor, or the extent of an axis.
  Index limit;
  /// The atom as an index.
  Index self;
  bool varies = false;
  mutable bool mayBeNegative = false;
};

} // namespace mlir::fuse

template <>
struct llvm::DenseMapInfo<mlir::fuse::Index> {
  using Index = mlir::fuse::Index;
  using Pointer = DenseMapInfo<const mlir::fuse::Polynomial *>;
  static Index getEmptyKey() { return Index(Pointer::getEmptyKey()); }
  static Index getTombstoneKey() { return Index(Pointer::getTombstoneKey()); }
  static unsigned getHashValue(Index index) {
    return Pointer::getHashValue(index.getPolynomial());
  }
  static bool isEqual(Index a, Index b) { return a == b; }
};

namespace mlir::fuse {

using Indices = SmallVector<Index, 4>;

/// Owns indices. Those of different spaces never meet.
class IndexSpace {
public:
  IndexSpace() = default;
  IndexSpace(const IndexSpace &) = delete;

  Index constant(int64_t value);
  /// A value that is fixed while a kernel runs.
  Index symbol(unsigned number, bool mayBeNegative = false);
  /// Records that `atom` has turned out never to be negative.
  void assumeNonNegative(const Atom &atom);
  /// A variable that runs over [0, extent).
  Index axis(unsigned number, Index extent);
  Index fromAffine(AffineExpr expr, ArrayRef<Index> dims,
                   ArrayRef<Index> symbols);
  Indices fromAffine(AffineMap map, ArrayRef<Index> dims,
                     ArrayRef<Index> symbols);

  Index product(ArrayRef<Index> factors);
  /// The row-major number of `position` in `shape`, and the way back.
  Index linearize(ArrayRef<Index> position, ArrayRef<Index> shape);
  Indices delinearize(Index linear, ArrayRef<Index> shape);

  /// Interns a sum of terms in any order.
  Index sum(SmallVector<Term> terms);
  /// Interns an atom as it is given, with no simplification.
  Index atom(Atom::Kind kind, unsigned number, Index dividend, Index limit);

private:
  friend class Index;

  /// `term` times `factor`, which is multiplied in only if that fits.
  Term scale(Term term, int64_t factor);
  /// `term` times `factor`, which becomes one more atom.
  Term scaleByAtom(Term term, int64_t factor);

  std::deque<Polynomial> polynomials;
  std::deque<Atom> atoms;
  /// Static extents ask for these all the time.
  std::unordered_map<int64_t, Index> constants;
  /// Fusion asks for the same few again and again.
  DenseMap<std::pair<Index, Index>, Index> sums, products;
  /// Division asks for bounds, and a quotient's bounds divide in turn. Working
  /// either out anew would take time exponential in the depth of an index.
  DenseMap<std::pair<Index, Index>, Index> quotients;
  DenseMap<Index, Index> lowerBounds, upperBounds;
  std::unordered_multimap<size_t, const Polynomial *> polynomialsByHash;
  DenseMap<std::tuple<unsigned, unsigned, Index, Index>, const Atom *>
      atomsByKey;
};

/// Replaces symbols and axes, and simplifies what results.
class Substitution {
public:
  void set(Index variable, Index value);
  Index operator()(Index index);
  Indices operator()(ArrayRef<Index> indices);

private:
  Index replace(const Atom &atom);
  DenseMap<const Atom *, Index> values;
  DenseMap<Index, Index> done;
};

/// `index` with one variable replaced.
Index substitute(Index index, Index variable, Index value);

} // namespace mlir::fuse

#endif // MLIR_FUSE_ANALYSIS_INDEX_H
