// Integer division that cannot trap.

#include "Transforms/SafeDivision.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

namespace mlir::fuse {

void makeDivisionSafe(Operation *op) {
  bool isSigned = isa<arith::DivSIOp, arith::RemSIOp, arith::FloorDivSIOp,
                      arith::CeilDivSIOp>(op);
  APInt known;
  if ((!isSigned &&
       !isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(op)) ||
      (matchPattern(op->getOperand(1), m_ConstantInt(&known)) &&
       known.isStrictlyPositive()))
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value dividend = op->getOperand(0), divisor = op->getOperand(1);
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(divisor.getType()));
  Value one = arith::ConstantOp::create(b, b.getOneAttr(divisor.getType()));
  auto replaceWhere = [&](Value special, Value newDividend) {
    Value found =
        arith::CmpIOp::create(b, arith::CmpIPredicate::eq, divisor, special);
    dividend = arith::SelectOp::create(b, found, newDividend, dividend);
    divisor = arith::SelectOp::create(b, found, one, divisor);
  };
  replaceWhere(zero, zero);
  if (isSigned)
    replaceWhere(arith::SubIOp::create(b, zero, one),
                 arith::SubIOp::create(b, zero, dividend));
  op->setOperands({dividend, divisor});
}

} // namespace mlir::fuse
