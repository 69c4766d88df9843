// A kernel taken out of the IR to be worked on, its index maps as indices.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_DRAFT_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_DRAFT_H

#include "Analysis/Extents.h"
#include "Dialect/Kernel/KernelOps.h"

namespace mlir::fuse {

/// Symbols are those of the host's `Extents`. Buffers, scalars and axes may be
/// added and changed freely; `emit` keeps what the body still uses.
class Draft {
public:
  struct Buffer {
    Value tensor;
    /// The element offset, in terms of `coordinate(0)`, `coordinate(1)`, ...
    Index layout;
    bool isOutput = false;
  };

  Draft(Location loc, Extents &host);
  Draft(KernelOp kernel, Extents &host);
  Draft(const Draft &other);
  Draft(Draft &&) = default;

  Block &getBody() const { return region->front(); }
  bool hasFolds() const { return !getBody().getOps<FoldOp>().empty(); }
  /// A builder that appends to the body.
  OpBuilder atEnd() const;
  IndexSpace &getSpace() const { return host.getSpace(); }

  Index axis(unsigned number) const;
  /// The variable for an axis of a buffer, and for an op's `with` operand.
  Index coordinate(unsigned number) const;
  Index subscript(unsigned number) const;
  /// Which `with` operand `atom` is, if it is one.
  static std::optional<unsigned> subscriptNumber(const Atom &atom);
  /// The layout of a dense buffer with these axes from outermost to innermost.
  Index denseLayout(ArrayRef<Index> shape, ArrayRef<int64_t> order = {}) const;

  Value addBuffer(const Buffer &buffer);
  Value addScalar(Value outer);
  const Buffer &bufferOf(Value inside) const { return buffers.at(inside); }
  /// The host's value behind an argument of the body.
  Value outerOf(BlockArgument inside) const;

  Value read(OpBuilder &builder, Value buffer, Indices position,
             ValueRange with = {}, Value mask = {});
  void write(OpBuilder &builder, Value value, Value buffer, Indices position,
             AxisSet over);
  /// A `PositionOp` or a `WithinOp`.
  template <typename Op>
  Value evaluate(OpBuilder &builder, Type type, Indices exprs,
                 ValueRange with = {}, ValueRange at = {}) {
    auto op = Op::create(builder, loc, type, noExprs(), with, at, nullptr);
    indices[op] = std::move(exprs);
    return op;
  }

  /// The element offset of a read or a write.
  Index offsetOf(Operation *access) const;
  DenseMap<Operation *, AxisSet> getVariation() const;
  /// Applies `substitution` to every index.
  void substitute(Substitution &substitution);
  /// Erases one op, and then all that no write or check needs.
  void erase(Operation *op);
  void prune();
  /// Makes the op, and leaves the draft empty.
  KernelOp emit(OpBuilder &builder);

  Location loc;
  Extents &host;
  Indices extents, reach;
  DenseMap<Operation *, Indices> indices;
  std::optional<Schedule> schedule;
  Index rowStart, grid;
  bool vectorized = false;
  /// What it computes, for people.
  std::string description;

private:
  AffineMap noExprs() const { return AffineMap::get(loc.getContext()); }

  std::unique_ptr<Region> region;
  DenseMap<Value, Buffer> buffers;
  DenseMap<Value, Value> scalars;
};

/// Calls `rewrite` on each op of type `Op` below `root`, in order, with what is
/// known of the sizes at that place. It may replace the op.
LogicalResult
forEachWithExtents(Operation *root, TypeID kind,
                   function_ref<LogicalResult(Operation *, Extents &)> rewrite);

template <typename Op, typename Rewrite>
LogicalResult forEachWithExtents(Operation *root, Rewrite rewrite) {
  return forEachWithExtents(root, TypeID::get<Op>(),
                            [&](Operation *op, Extents &extents) {
                              return rewrite(cast<Op>(op), extents);
                            });
}

/// Replaces `kernel` by `draft`, which must write the same outputs.
void replaceKernel(KernelOp kernel, Draft &draft);

} // namespace mlir::fuse

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_DRAFT_H
