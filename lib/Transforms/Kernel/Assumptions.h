// The facts about sizes and strides that a kernel is specialized on.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_ASSUMPTIONS_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_ASSUMPTIONS_H

#include "Transforms/Kernel/Draft.h"
#include "mlir-fuse/Target.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::fuse {

/// The host's symbols that occur in the draft's indices.
Indices symbolsOf(const Draft &draft);
/// All that must fit its integers: its reach, and the operands of its
/// divisions.
Indices reachOf(const Draft &draft);

/// Substitutes facts into a draft, and remembers to check them. A symbol with
/// an example is taken to be like it; one without, to be like most.
class Assumptions {
public:
  /// Which extents are 1 and which operands broadcast, and how strided
  /// arguments lie.
  void assumeLayout(Draft &draft);
  /// That sizes are multiples of the vector width, where an access gains by it.
  /// Unless `sparingly`, also where peeling would do.
  void assumeAlignment(Draft &draft, const Target &target, bool sparingly);
  /// That `symbol` is `value`.
  void replace(Draft &draft, Index symbol, Index value);
  void assumeZero(Index index);
  void assumeNonNegative(Index index);

  bool empty() const { return zero.empty() && nonNegative.empty(); }
  /// Whether whatever satisfies `other` satisfies these.
  bool areAmong(const Assumptions &other) const;
  /// One condition for each fact.
  SmallVector<Value> build(OpBuilder &builder, Location loc,
                           Extents &host) const;

private:
  void assumeStrides(Draft &draft, LayoutOp layout);

  llvm::SmallSetVector<Index, 4> zero, nonNegative;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_ASSUMPTIONS_H
