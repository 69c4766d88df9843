// Builds the table of expressions of a manifest's entry.

#ifndef MLIR_FUSE_COMPILER_EXPRESSIONS_H
#define MLIR_FUSE_COMPILER_EXPRESSIONS_H

#include "mlir-fuse/Executable/Expression.h"
#include "mlir/IR/Operation.h"

#include <map>
#include <vector>

namespace mlir::fuse {

/// The width of a scalar type.
uint8_t getBitWidth(Type type);

/// Every launch evaluates the whole table, so equal expressions are shared.
class Expressions {
public:
  using ExprId = mlir_fuse::ExprId;
  using ExprOp = mlir_fuse::ExprOp;

  explicit Expressions(std::vector<mlir_fuse::Expr> &table) : table(table) {}

  ExprId constant(int64_t value, uint8_t bits = 64);
  /// A Dim, Stride, Address or Scalar.
  ExprId read(ExprOp op, uint32_t argument, int64_t axis = 0,
              uint8_t bits = 64);
  /// An operation whose result is as wide as its operands.
  ExprId apply(ExprOp op, ExprId lhs, ExprId rhs);
  std::optional<int64_t> getConstant(ExprId id) const;
  /// A new one, which steps assign.
  ExprId variable(uint8_t bits = 64);
  /// Whether it is or depends on a variable.
  bool varies(ExprId id) const { return varying[id]; }
  ExprId make(ExprOp op, uint8_t bits, ArrayRef<ExprId> operands);

  /// Whether the table has the arithmetic of `op`.
  static bool canTranslate(Operation *op);
  /// The results of `op`, or none if the table has no such arithmetic.
  SmallVector<ExprId> translate(Operation *op, ArrayRef<ExprId> operands);

private:
  ExprId intern(const mlir_fuse::Expr &expr);
  /// A bit for each outcome, as in LLVM's predicates: 1 for equal, 2 for
  /// greater, 4 for less and 8 for a NaN.
  ExprId compareFloats(unsigned outcomes, ExprId lhs, ExprId rhs);
  /// The float ops that the table spells with several others.
  std::optional<ExprId> compose(Operation *op, ArrayRef<ExprId> operands);

  std::vector<mlir_fuse::Expr> &table;
  std::map<mlir_fuse::Expr, ExprId> ids;
  std::vector<bool> varying;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_EXPRESSIONS_H
