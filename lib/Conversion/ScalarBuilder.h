// Scalar arithmetic that picks the float, signed or unsigned op by itself.

#ifndef MLIR_FUSE_CONVERSION_SCALARBUILDER_H
#define MLIR_FUSE_CONVERSION_SCALARBUILDER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace mlir::fuse {

enum class Relation : uint8_t { Eq, Ne, Lt, Le, Gt, Ge };

/// Whether elements of `type` compare and widen as unsigned numbers.
bool isUnsignedElement(Type type);

/// f32 for a narrower float, and otherwise `type`.
Type getComputeType(Type type);

class ScalarBuilder : public ImplicitLocOpBuilder {
public:
  ScalarBuilder(Location loc, const OpBuilder &builder)
      : ImplicitLocOpBuilder(loc, builder) {}

  template <typename Op, typename... Args>
  Value make(Args &&...args) {
    return Op::create(*this, getLoc(), std::forward<Args>(args)...);
  }
  template <typename FloatOp, typename IntegerOp>
  Value makeFor(Value lhs, Value rhs) {
    return isFloat(lhs) ? make<FloatOp>(lhs, rhs) : make<IntegerOp>(lhs, rhs);
  }
  static bool isFloat(Value value) { return isa<FloatType>(value.getType()); }

  Value constant(TypedAttr value) { return make<arith::ConstantOp>(value); }
  /// A float or an integer that an element of `type` can hold.
  Value constant(Type type, double value);
  Value like(Value other, double value) {
    return constant(other.getType(), value);
  }

  Value add(Value lhs, Value rhs);
  Value sub(Value lhs, Value rhs);
  Value mul(Value lhs, Value rhs);
  Value both(Value lhs, Value rhs);
  Value either(Value lhs, Value rhs);
  Value invert(Value bits);
  Value select(Value condition, Value ifTrue, Value ifFalse);
  /// Only `Ne` holds for a NaN.
  Value compare(Value lhs, Relation relation, Value rhs,
                bool isUnsigned = false);
  Value compare(Value lhs, Relation relation, double rhs) {
    return compare(lhs, relation, like(lhs, rhs));
  }
  Value isNan(Value value);
  /// A float to a small constant power, by multiplication; null for any other.
  Value multiplyOut(Value base, Value exponent);

  /// Converts the value of an element of type `from` as NumPy's `astype` does.
  /// Either type may be `index`.
  Value convert(Value value, Type from, Type to);
  Value convert(Value value, Type to) {
    return convert(value, value.getType(), to);
  }
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_CONVERSION_SCALARBUILDER_H
