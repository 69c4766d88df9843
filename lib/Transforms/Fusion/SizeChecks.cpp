// Assertions whose messages show shapes.

#include "Transforms/Fusion/SizeChecks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

namespace mlir::fuse {

cf::AssertOp createSizeCheck(OpBuilder &builder, Location loc,
                             const SizeCheck &check) {
  Value holds = check.condition, zero;
  for (Value extent : check.extents) {
    zero = zero ? zero : arith::ConstantIndexOp::create(builder, loc, 0);
    holds = arith::AndIOp::create(
        builder, loc, holds,
        arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::sge, extent,
                              zero));
  }
  return cf::AssertOp::create(builder, loc, holds, check.message);
}

SizeCheck parseSizeCheck(cf::AssertOp assertion) {
  SizeCheck plain{assertion.getArg(), assertion.getMsg().str()}, check = plain;
  bool isInShape = false;
  for (size_t place = check.message.size(); place-- > 0;) {
    char letter = check.message[place];
    isInShape = letter == ']' || (isInShape && letter != '[');
    if (!isInShape || letter != '?')
      continue;
    auto both = check.condition.getDefiningOp<arith::AndIOp>();
    auto test = both ? both.getRhs().getDefiningOp<arith::CmpIOp>() : nullptr;
    if (!test || test.getPredicate() != arith::CmpIPredicate::sge ||
        !matchPattern(test.getRhs(), m_Zero()))
      return plain;
    check.condition = both.getLhs();
    check.message.replace(place, 1, "{}");
    check.extents.insert(check.extents.begin(), test.getLhs());
  }
  return check;
}

} // namespace mlir::fuse
