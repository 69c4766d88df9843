// Computes indices inside a kernel. What is the same for all its threads is
// left to the host, and becomes an argument.

#ifndef MLIR_FUSE_TRANSFORMS_TILE_ADDRESSES_H
#define MLIR_FUSE_TRANSFORMS_TILE_ADDRESSES_H

#include "Analysis/Extents.h"

namespace mlir::fuse::kernel {

class AddressBuilder {
public:
  /// Takes a value of the host, and gives the kernel's new argument for it.
  using Pass = std::function<Value(Value)>;
  using Variables = function_ref<Value(const Atom &)>;

  AddressBuilder(Extents &extents, OpBuilder &host, IntegerType type, Pass pass)
      : extents(extents), host(host), type(type), pass(std::move(pass)) {}

  Value build(ImplicitLocOpBuilder &b, Index index, Variables variables);

private:
  /// n / d is (mulhi(n, multiplier) + n) >> shift, for n below 2^31.
  struct Reciprocal {
    Value multiplier, shift;
  };

  Value fixed(ImplicitLocOpBuilder &b, Index index);
  Value buildAtom(ImplicitLocOpBuilder &b, const Atom &atom,
                  Variables variables);
  Value divide(ImplicitLocOpBuilder &b, Value dividend, const Atom &atom);
  Reciprocal reciprocalOf(Location loc, Index divisor);
  Value narrowAndPass(Location loc, Value value);

  Extents &extents;
  OpBuilder &host;
  IntegerType type;
  Pass pass;
  DenseMap<Index, Value> arguments;
  DenseMap<Index, Reciprocal> reciprocals;
};

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_TILE_ADDRESSES_H
