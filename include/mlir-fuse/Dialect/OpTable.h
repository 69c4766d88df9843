// The table of named ops as plain C++, for code that does not link LLVM.

#ifndef MLIR_FUSE_DIALECT_OPTABLE_H
#define MLIR_FUSE_DIALECT_OPTABLE_H

#include <cstdint>
#include <string_view>

namespace mlir_fuse {

/// Ops of one family share their syntax and their rule for shapes.
enum class OpFamily : uint8_t {
  Elementwise, ///< The operands broadcast.
  Reduction,   ///< Removes `axes`, or with `keepdims` makes them 1.
  Moment,      ///< A reduction with a `correction`.
  Softmax,     ///< Keeps the shape, and works along `axis`.
  Norm,        ///< Has `axes` and `eps`; all but one operand are optional.
  Permutation, ///< Moves elements as `axes` say.
  Take,        ///< Has integer indices along `axis`.
  Matmul,
  Layout,  ///< Has run-time sizes, and a syntax of its own.
  Random,  ///< Has a seed, an offset and run-time sizes.
  Scan,    ///< Keeps the shape, and runs along `axis`, maybe in `reverse`.
  Sort,    ///< Orders `axis`, maybe `descending`, and may keep the `first` few.
  Scatter, ///< Has integer indices along `axis`, and updates.
};

/// The element types that an op takes. Its operands all have the same one,
/// except for a select's condition and any indices. Of a random op, it is
/// the result that is meant, or else the probability.
enum class OpDomain : uint8_t {
  Any,
  Number,  ///< All but i1.
  Float,   ///< 8 to 64 bits.
  Integer, ///< 4 to 64 bits.
  Bits,    ///< Integers and i1.
};

/// The element type that an op gives.
enum class OpResultRule : uint8_t {
  Same,
  Bool,   ///< i1.
  Index,  ///< i64.
  Chosen, ///< The writer of the op says which.
};

enum class OpKind : uint8_t {
#define MLIR_FUSE_OP(ID, ...) ID,
#include "mlir-fuse/Dialect/OpTable.inc"
#undef MLIR_FUSE_OP
};

struct OpInfo {
  OpKind kind;
  /// Without the "fuse." in front.
  std::string_view name;
  OpFamily family;
  /// The number of operands that are not sizes.
  unsigned arity;
  OpDomain domain;
  OpResultRule result;
};

inline constexpr OpInfo opTable[] = {
#define MLIR_FUSE_OP(ID, NAME, FAMILY, ARITY, DOMAIN, RESULT)                  \
  {OpKind::ID,          NAME, OpFamily::FAMILY, ARITY, OpDomain::DOMAIN,       \
   OpResultRule::RESULT},
#include "mlir-fuse/Dialect/OpTable.inc"
#undef MLIR_FUSE_OP
};

constexpr const OpInfo &getOpInfo(OpKind kind) {
  return opTable[static_cast<unsigned>(kind)];
}

/// Null if no op has that name.
constexpr const OpInfo *findOpInfo(std::string_view name) {
  for (const OpInfo &info : opTable)
    if (info.name == name)
      return &info;
  return nullptr;
}

} // namespace mlir_fuse

#endif // MLIR_FUSE_DIALECT_OPTABLE_H
