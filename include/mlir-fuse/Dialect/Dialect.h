// The fuse dialect, its element types and its signature attributes.

#ifndef MLIR_FUSE_DIALECT_DIALECT_H
#define MLIR_FUSE_DIALECT_DIALECT_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"

#include "mlir-fuse/Dialect/Dialect.h.inc"

namespace mlir::fuse {

/// Whether the tensors of the dialect may hold elements of `type`.
bool isElementType(Type type);
/// Whether `type`, or its element, is one of the dialect's 8-bit floats.
bool isFloat8(Type type);
/// Whether `type`, or its element, is a 4-bit integer. Two share a byte.
bool isPacked(Type type);

/// The type that an element of `type`, or a scalar of it, has inside a body:
/// integers lose their signedness, as `arith` demands.
Type getBodyType(Type type);

/// Attributes of a function's arguments and results; see docs/dialect.md.
namespace signature {
inline constexpr StringLiteral strided = "fuse.strided";
inline constexpr StringLiteral donated = "fuse.donated";
inline constexpr StringLiteral example = "fuse.example";
inline constexpr StringLiteral exampleStrides = "fuse.example_strides";
inline constexpr StringLiteral exampleMisalignment =
    "fuse.example_misalignment";
inline constexpr StringLiteral order = "fuse.order";
inline constexpr StringLiteral into = "fuse.into";
} // namespace signature

/// Marks a `cf.assert` whose failure means that the code was specialized for
/// other arguments, not that the arguments are wrong.
inline constexpr StringLiteral guardAttrName = "fuse.guard";

} // namespace mlir::fuse

#endif // MLIR_FUSE_DIALECT_DIALECT_H
