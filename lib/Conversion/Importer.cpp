// The walk that replaces ops by primitives, and tidies up after them.

#include "Conversion/Importer.h"

#include "Conversion/HostAttributes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::fuse {

bool hasPrimitiveTensors(Operation *op) {
  auto fits = [](Type type) {
    return !isa<ShapedType>(type) || isPrimitiveTensor(type);
  };
  return llvm::all_of(op->getOperandTypes(), fits) &&
         llvm::all_of(op->getResultTypes(), fits);
}

SmallVector<Operation *> collectTensorLevelOps(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isOpaque(op))
      return WalkResult::skip();
    if (op == root)
      return WalkResult::advance();
    ops.push_back(op);
    bool closed = isa<TraceOp, PrimitiveOpInterface, tensor::GenerateOp,
                      tensor::PadOp, linalg::LinalgOp>(op);
    return closed ? WalkResult::skip() : WalkResult::advance();
  });
  return ops;
}

bool eraseDeadOps(Operation *root) {
  bool erased = false;
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op == root || !isOpTriviallyDead(op) || isWithinOpaque(op))
      return;
    op->erase();
    erased = true;
  });
  return erased;
}

/// `tensor.dim` is answered at once, so that it keeps no tensor alive.
static Replacement importDim(PrimitiveBuilder &b, Operation *op) {
  auto dim = cast<tensor::DimOp>(op);
  std::optional<int64_t> axis = getMeasuredAxis(dim);
  if (!axis)
    return std::nullopt;
  Value extent = b.valueOf(b.extentOf(dim, *axis));
  return extent == dim.getResult() ? std::nullopt : replaceWith(extent);
}

static Replacement importOne(PrimitiveBuilder &b, Operation *op,
                             Importer importer) {
  b.setInsertionPoint(op);
  b.setLoc(op->getLoc());
  Operation *before = op->getPrevNode();
  Replacement values = importer(b, op);
  if (!values)
    return values;
  inheritAttributes(op, before, *values);
  for (auto [value, type] : llvm::zip_equal(*values, op->getResultTypes()))
    if (auto tensor = dyn_cast<RankedTensorType>(type); tensor && value)
      value = b.conform(value, tensor);
  return values;
}

/// The primitive for a tensor that is written out rather than computed, or
/// null.
static Value importLiteral(PrimitiveBuilder &b, Operation *op) {
  if (!isa<tensor::EmptyOp, tensor::SplatOp, tensor::FromElementsOp>(op) &&
      !op->hasTrait<OpTrait::ConstantLike>())
    return {};
  Value tensor = op->getResult(0);
  if (!isPrimitiveTensor(tensor.getType()))
    return {};
  Type element = elementOf(tensor);
  if (TypedAttr splat = getSplatConstant(tensor))
    return b.full(b.constant(splat), element, b.shapeOf(tensor));
  if (op->hasTrait<OpTrait::ConstantLike>())
    return {};
  if (isa<tensor::EmptyOp>(op) || op->getNumOperands() == 0)
    return b.zeros(element, b.shapeOf(tensor));
  if (element != getBodyType(element))
    return {};
  if (isa<tensor::SplatOp>(op) || op->getNumOperands() == 1)
    return b.full(op->getOperand(0), element, b.shapeOf(tensor));
  SmallVector<Value> pieces;
  for (Value scalar : op->getOperands())
    pieces.push_back(b.full(scalar, element, {b.getIndexAttr(1)}));
  return b.reshape(b.make<ConcatOp>(ValueRange(pieces), int64_t{0}),
                   b.shapeOf(tensor));
}

/// A foreign op keeps its literals: it may need a constant, or a destination.
static void importLiterals(Operation *root) {
  auto wantsPrimitive = [](OpOperand &use) {
    Operation *user = use.getOwner();
    return (isPrimitive(user) && !isa<TraceOp>(user->getParentOp())) ||
           (user->hasTrait<OpTrait::ReturnLike>() &&
            isa<FunctionOpInterface>(user->getParentOp()));
  };
  PrimitiveBuilder b(root->getLoc(), OpBuilder(root->getContext()));
  for (Operation *op : collectTensorLevelOps(root)) {
    if (isPrimitive(op) || !llvm::any_of(op->getUses(), wantsPrimitive))
      continue;
    b.setInsertionPointAfter(op);
    b.setLoc(op->getLoc());
    if (Value value = importLiteral(b, op))
      op->getResult(0).replaceUsesWithIf(
          b.conform(value, typeOf(op->getResult(0))), wantsPrimitive);
  }
}

void importAll(Operation *root, Importer importer) {
  eraseDeadOps(root);
  PrimitiveBuilder b(root->getLoc(), OpBuilder(root->getContext()));
  // The builder remembers values, so none is freed while it is in use.
  SmallVector<Operation *> replaced;
  for (Operation *op : collectTensorLevelOps(root)) {
    if (Replacement values =
            importOne(b, op, isa<tensor::DimOp>(op) ? importDim : importer)) {
      for (auto [result, value] : llvm::zip_equal(op->getResults(), *values))
        if (value)
          result.replaceAllUsesWith(value);
      replaced.push_back(op);
    }
  }
  for (Operation *op : replaced)
    op->erase();
  importLiterals(root);
  liftScalars(root);
  eraseDeadOps(root);
}

namespace {
struct ImportPattern final : RewritePattern {
  ImportPattern(MLIRContext *context, Importer importer)
      : RewritePattern(MatchAnyOpTypeTag(), 1, context), importer(importer) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (isWithinOpaque(op))
      return rewriter.notifyMatchFailure(op, "the host keeps this op");
    PrimitiveBuilder b(op->getLoc(), rewriter);
    Replacement values = importOne(b, op, importer);
    if (!values)
      return rewriter.notifyMatchFailure(op, "no primitives for this op");
    rewriter.replaceOp(op, *values);
    return success();
  }

  Importer importer;
};
} // namespace

void addImportPattern(RewritePatternSet &patterns, Importer importer) {
  patterns.add<ImportPattern>(patterns.getContext(), importer);
}

} // namespace mlir::fuse
