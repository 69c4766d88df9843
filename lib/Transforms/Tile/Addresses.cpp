// Computes indices inside a kernel.

#include "Transforms/Tile/Addresses.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::fuse::kernel {

Value AddressBuilder::narrowAndPass(Location loc, Value value) {
  return pass(arith::IndexCastOp::create(host, loc, type, value));
}

Value AddressBuilder::fixed(ImplicitLocOpBuilder &b, Index index) {
  if (std::optional<int64_t> constant = index.getConstant())
    return arith::ConstantOp::create(
        b, b.getIntegerAttr(type, APInt(64, *constant).trunc(type.getWidth())));
  Value &argument = arguments[index];
  if (!argument)
    argument =
        narrowAndPass(b.getLoc(), extents.build(host, b.getLoc(), index));
  return argument;
}

/// The round-up method of Granlund and Montgomery.
AddressBuilder::Reciprocal AddressBuilder::reciprocalOf(Location loc,
                                                        Index divisor) {
  if (auto known = reciprocals.find(divisor); known != reciprocals.end())
    return known->second;
  ImplicitLocOpBuilder b(loc, host);
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(b, value);
  };
  Value one = constant(1);
  Value d = arith::MaxSIOp::create(b, extents.build(b, loc, divisor), one);
  Value below = arith::IndexCastOp::create(b, b.getI64Type(),
                                           arith::SubIOp::create(b, d, one));
  Value zeros = arith::IndexCastOp::create(
      b, b.getIndexType(), math::CountLeadingZerosOp::create(b, below));
  Value shift = arith::SubIOp::create(b, constant(64), zeros);
  Value excess =
      arith::SubIOp::create(b, arith::ShLIOp::create(b, one, shift), d);
  Value multiplier = arith::AddIOp::create(
      b,
      arith::DivUIOp::create(b, arith::ShLIOp::create(b, excess, constant(32)),
                             d),
      one);
  return reciprocals[divisor] = {narrowAndPass(loc, multiplier),
                                 narrowAndPass(loc, shift)};
}

Value AddressBuilder::divide(ImplicitLocOpBuilder &b, Value dividend,
                             const Atom &atom) {
  bool isUnsigned = atom.dividend.isNonNegative();
  if (isUnsigned && type.getWidth() == 32 && !atom.limit.getConstant()) {
    auto [multiplier, shift] = reciprocalOf(b.getLoc(), atom.limit);
    Value high =
        arith::MulUIExtendedOp::create(b, dividend, multiplier).getHigh();
    return arith::ShRUIOp::create(b, arith::AddIOp::create(b, high, dividend),
                                  shift);
  }
  // A divisor is 0 only where nothing is read, but the division may still run.
  Value divisor = b.createOrFold<arith::MaxSIOp>(
      fixed(b, atom.limit), fixed(b, extents.getSpace().constant(1)));
  if (isUnsigned)
    return arith::DivUIOp::create(b, dividend, divisor);
  return arith::FloorDivSIOp::create(b, dividend, divisor);
}

Value AddressBuilder::buildAtom(ImplicitLocOpBuilder &b, const Atom &atom,
                                Variables variables) {
  if (!atom.dividend)
    return variables(atom);
  Value dividend = build(b, atom.dividend, variables);
  if (atom.kind == Atom::Kind::Quotient)
    return divide(b, dividend, atom);
  std::optional<int64_t> divisor = atom.limit.getConstant();
  if (divisor && llvm::isPowerOf2_64(*divisor))
    return arith::AndIOp::create(b, dividend, fixed(b, atom.limit - 1));
  return arith::SubIOp::create(b, dividend,
                               arith::MulIOp::create(b,
                                                     divide(b, dividend, atom),
                                                     fixed(b, atom.limit)));
}

Value AddressBuilder::build(ImplicitLocOpBuilder &b, Index index,
                            Variables variables) {
  if (!index.varies())
    return fixed(b, index);
  // Gather the terms by their varying factors, so the host multiplies the rest.
  IndexSpace &space = extents.getSpace();
  llvm::SmallMapVector<Index, Index, 4> coefficients;
  bool onlyAdds = true;
  for (const Term &term : index.withRemainders().getTerms()) {
    Term varying{1, {}}, rest{term.factor, {}};
    for (const Atom *atom : term.atoms)
      (atom->varies ? varying : rest).atoms.push_back(atom);
    Index &sum = coefficients[space.sum({varying})];
    sum = sum ? sum + space.sum({rest}) : space.sum({rest});
    onlyAdds &= term.factor > 0 &&
                llvm::none_of(term.atoms, std::mem_fn(&Atom::mayBeNegative));
  }
  // A sum that only grows stays below its total, which is known to fit.
  auto flags = onlyAdds ? arith::IntegerOverflowFlags::nsw
                        : arith::IntegerOverflowFlags::none;
  Value total;
  for (auto [varying, coefficient] : coefficients) {
    Value product = fixed(b, coefficient);
    for (const Atom *atom : varying.getTerms().front().atoms)
      product = b.createOrFold<arith::MulIOp>(buildAtom(b, *atom, variables),
                                              product, flags);
    total = total ? arith::AddIOp::create(b, total, product, flags) : product;
  }
  return total;
}

} // namespace mlir::fuse::kernel
