// One view of all named ops, whose rules come from their row of the table.

#ifndef MLIR_FUSE_DIALECT_FUSE_ANYNAMEDOP_H
#define MLIR_FUSE_DIALECT_FUSE_ANYNAMEDOP_H

#include "mlir-fuse/Dialect/OpTable.h"
#include "mlir/IR/Builders.h"

namespace mlir::fuse {

using mlir_fuse::OpFamily;
using mlir_fuse::OpInfo;
using mlir_fuse::OpKind;

/// What `domain` asks for if `element` is not in it, and otherwise nothing.
StringRef findMismatch(mlir_fuse::OpDomain domain, Type element);

class AnyNamedOp {
public:
  /// The view is false unless `op` is a named op.
  explicit AnyNamedOp(Operation *op);
  explicit operator bool() const { return info; }
  const OpInfo *operator->() const { return info; }

  /// The operands that are not sizes.
  ValueRange getInputs() const;
  /// The shape that an op with `sizes` is told.
  SmallVector<OpFoldResult> getSizes() const;
  /// The element type that the op works on.
  Type getOperandElement() const;
  /// Its `axes`, or its one `axis`.
  SmallVector<int64_t> getAxes() const;
  bool hasFlag(StringRef name) const;
  bool keepsDims() const { return hasFlag("keepdims"); }
  /// An optional integer attribute, such as a sort's `first`.
  std::optional<int64_t> getNumber(StringRef name) const;
  /// A moment's `correction`, or a norm's `eps`.
  double getParameter() const;

  LogicalResult verify() const;
  OpFoldResult fold() const;
  SmallVector<OpFoldResult> reifyShape(OpBuilder &builder) const;

private:
  LogicalResult verifyArity() const;
  LogicalResult verifyElements() const;
  LogicalResult verifyAxes() const;

  Operation *op;
  const OpInfo *info = nullptr;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_DIALECT_FUSE_ANYNAMEDOP_H
