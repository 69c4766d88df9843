// Checked access to a StableHLO op, which no verifier may have seen.

#ifndef MLIR_FUSE_CONVERSION_FROMSTABLEHLO_HLOOP_H
#define MLIR_FUSE_CONVERSION_FROMSTABLEHLO_HLOOP_H

#include "Conversion/Importer.h"

namespace mlir::fuse::hlo {

using Integers = SmallVector<int64_t>;

/// Whether `op` is of StableHLO, or of a dialect that JAX emits beside it.
bool isHloOp(Operation *op);

/// Whether `op`, which may be null, has this full name.
bool isNamed(Operation *op, StringRef name);

/// Whether `axes` are distinct, and each is an axis of a tensor of `rank`.
bool areAxes(ArrayRef<int64_t> axes, int64_t rank);

template <typename... Lists>
Integers join(const Lists &...lists) {
  Integers all;
  (llvm::append_range(all, lists), ...);
  return all;
}

/// The first rule that the op breaks is remembered, and each later `require`
/// fails. An accessor that finds a problem still returns something harmless, so
/// an importer can read all that it needs and then test once.
class HloOp {
public:
  explicit HloOp(Operation *op) : op(op) {}

  Operation *getOperation() const { return op; }
  Operation *operator->() const { return op; }
  /// The op's name; for a custom call, its target.
  StringRef getName() const;
  bool is(StringRef name) const { return getName() == name; }
  Value operand(unsigned index) const { return op->getOperand(index); }
  RankedTensorType getType() const { return typeOf(op->getResult(0)); }

  bool require(bool holds, const Twine &expected);
  std::nullopt_t refuse(const Twine &reason);
  bool ok() const { return problem.empty(); }
  StringRef getProblem() const { return problem; }

  /// An inherent or a discardable attribute, or null.
  Attribute get(StringRef name) const;
  /// An attribute as it is printed, without spaces. That works for the real
  /// dialect's attributes as for opaque ones.
  std::string getText(StringRef name) const;
  /// `LT` for `#stablehlo<comparison_direction LT>`; empty if it is absent.
  std::string getEnum(StringRef name) const;
  int64_t getInteger(StringRef name, std::optional<int64_t> absent = {});
  Integers getList(StringRef name);
  /// A list of `count` integers, which are `absent` if the op has no such list.
  Integers getList(StringRef name, size_t count,
                   std::optional<int64_t> absent = {});
  /// What follows `key =` in a struct attribute. Empty lists are not printed,
  /// and neither is an `index_vector_dim` of 0.
  Integers getField(StringRef name, StringRef key);

  /// The block of a region, if it takes and returns so many tensors.
  Block *getBody(Region &region, size_t arguments, size_t results);
  /// Of the op's only region, or of the function that a custom call names.
  Block *getBody(size_t arguments, size_t results);

private:
  Operation *op;
  std::string problem;
};

} // namespace mlir::fuse::hlo

#endif // MLIR_FUSE_CONVERSION_FROMSTABLEHLO_HLOOP_H
