// Integer division that cannot trap.

#include "Transforms/SafeDivision.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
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
  auto constant = [&](int64_t value) {
    return createScalarOrSplatConstant(b, b.getLoc(), divisor.getType(), value);
  };
  Value zero = constant(0), one = constant(1);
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
