// Reads and edits a kernel with its affine maps seen as indices.

#ifndef MLIR_FUSE_TRANSFORMS_KERNEL_INDEXEDKERNEL_H
#define MLIR_FUSE_TRANSFORMS_KERNEL_INDEXEDKERNEL_H

#include "Analysis/Extents.h"
#include "Dialect/Kernel/KernelOps.h"
#include "mlir-fuse/Target.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::fuse::kernel {

/// A view of a `fuse_kernel.kernel`. It keeps nothing that the op does not say:
/// every edit goes into the IR at once. Symbols are those of the host's
/// `Extents`, and a size that the op lacks becomes a new operand.
class IndexedKernel {
public:
  IndexedKernel(KernelOp op, Extents &host);
  /// A kernel with no axes, inputs or ops. Its outputs are row-major.
  static IndexedKernel create(OpBuilder &builder, Location loc, Extents &host,
                              ValueRange outputs);

  /// Adding or dropping an output replaces the op, so do not keep it.
  KernelOp getOp() const { return op; }
  KernelOp *operator->() const { return &op; }
  Location getLoc() const { return op.getLoc(); }
  Block &getBody() const { return *op.getBody(); }
  IndexSpace &getSpace() const { return host.getSpace(); }
  const Schedule &getSchedule() const {
    return op.getScheduleAttr().getValue();
  }
  void setSchedule(const Schedule &schedule);
  /// Scans and sorts count, since they too take in a whole row.
  bool hasReductions() const {
    return !op.getOps<ReduceOp>().empty() || goesInOrder(op);
  }
  /// A builder that appends to the body.
  OpBuilder atEnd() const;

  //===- Indices ----------------------------------------------------------===//

  Index axis(unsigned number) const;
  /// The variable for an axis of a buffer, and for an op's `with` operand.
  Index coordinate(unsigned number) const;
  Index subscript(unsigned number) const;
  /// Which `with` operand `atom` is, if it is one.
  static std::optional<unsigned> subscriptNumber(const Atom &atom);
  /// The offset in a dense buffer with these axes from outermost to innermost.
  Index denseOffset(ArrayRef<Index> shape, ArrayRef<int64_t> order = {}) const;

  /// The expressions of a map of this kernel, and the way back.
  Indices fromMap(std::optional<AffineMap> map) const;
  AffineMap toMap(ArrayRef<Index> exprs);

  const Indices &getExtents() const { return extents; }
  /// These change no index. To renumber axes, use `substitute`.
  void setExtents(ArrayRef<Index> replacements);
  void setExtent(unsigned axis, Index extent);
  /// The expressions of `inner`; none unless it is an indexed op.
  Indices indicesOf(Operation *inner) const;
  /// The element offset in a buffer, in coordinates.
  Index bufferOffset(unsigned buffer) const;
  /// The element offset of a load or a store.
  Index offsetOf(Operation *access) const;
  Variation getVariation() const;
  /// Null if the schedule does not peel.
  Index getRowStart() const;
  void addBound(Index bound);
  /// Applies `substitution` to every index. With `newExtents`, its values are
  /// in terms of axes of those extents, which replace the kernel's.
  void substitute(Substitution &substitution, ArrayRef<Index> newExtents = {});

  //===- Facts that a guard will check ------------------------------------===//

  ShapeClass getShapeClass() const {
    return op.getShapeClass().value_or(ShapeClass::General);
  }
  void assumeZero(Index index);
  void assumeNonNegative(Index index);
  /// Also puts `value` in the place of `symbol`.
  void assumeEqual(Index symbol, Index value);

  //===- Operands ---------------------------------------------------------===//

  /// Each returns the new argument of the body. `offset` is in coordinates.
  BlockArgument addInput(Value tensor, Index offset);
  BlockArgument addOutput(Value tensor, Index offset);
  BlockArgument addScalar(Value outer);
  void setOffset(unsigned buffer, Index offset);
  /// The host's value behind an argument of the body.
  Value outerOf(Value argument) const;
  /// Computes `index` on the host, where it serves all copies of this kernel.
  Value buildOnHost(Index index);

  //===- The body ---------------------------------------------------------===//

  Value load(OpBuilder &builder, Value buffer, ArrayRef<Index> position,
             ValueRange with = {}, Value mask = {});
  void store(OpBuilder &builder, Value value, Value buffer,
             ArrayRef<Index> position, AxisSet over);
  /// A `PositionOp` or a `WithinOp`.
  template <typename Op>
  Value evaluate(OpBuilder &builder, Type type, ArrayRef<Index> exprs,
                 ValueRange with = {}, ValueRange at = {}) {
    return Op::create(builder, getLoc(), type, toMap(exprs), with, at, nullptr);
  }
  /// Erases the ops that no store or check needs.
  void eraseDeadOps();
  /// Also drops the inputs, outputs and scalars that are then unused.
  void prune();
  /// Adds a copy that runs next, and writes over this kernel's results.
  IndexedKernel cloneAfter(IRMapping &mapping);
  /// Adds a kernel that runs first, as `create` makes it.
  IndexedKernel createBefore(Value output) const;
  /// Erases the op, whose results must be unused.
  void erase();

  Extents &host;

private:
  friend class TrialKernel;
  IndexedKernel withOp(KernelOp copy) const;
  void insertOffset(unsigned buffer, Index offset);
  void replaceOutputs(ValueRange outputs, ArrayRef<int64_t> newNumbers);
  AffineExpr toExpr(const Atom &atom);

  mutable KernelOp op;
  Indices sizes, extents;
  /// The op before which sizes are computed: the first of a kernel's copies,
  /// or the variants that hold them.
  std::shared_ptr<Operation *> sizesBefore;
  mutable DenseMap<AffineMap, Indices> parsedMaps;
  mutable DenseMap<std::pair<AffineMap, AffineMap>, Index> accessOffsets;
};

/// A copy outside the IR, on which to try an edit and measure what it gains.
class TrialKernel : public IndexedKernel {
public:
  explicit TrialKernel(const IndexedKernel &original);
  TrialKernel(const TrialKernel &) = delete;
  ~TrialKernel() { getOp().erase(); }
};

/// Calls `rewrite` on the ops below `root` that are `wanted`, in order, with
/// what is known of the sizes at that place. It may replace the op.
LogicalResult
forEachWithExtents(Operation *root, function_ref<bool(Operation *)> wanted,
                   function_ref<LogicalResult(Operation *, Extents &)> rewrite);

/// The chip that the module's `fuse.target` names, or else the default one.
FailureOr<Target> getTarget(ModuleOp module);

/// Calls `rewrite` on each kernel that is `wanted`, those of variants too.
LogicalResult forEachKernel(
    ModuleOp module, function_ref<bool(KernelOp)> wanted,
    function_ref<LogicalResult(IndexedKernel &, const Target &)> rewrite);

/// Calls `rewrite` on each kernel of one level, for a pass that reads no index.
LogicalResult
forEachKernelAt(ModuleOp module, Level level,
                function_ref<LogicalResult(KernelOp, const Target &)> rewrite);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_KERNEL_INDEXEDKERNEL_H
