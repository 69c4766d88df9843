// Gives linalg ops the destinations under which they bufferize in place. A
// destination that is not read changes no value, as long as its shape is right.

#include "Conversion/ToLinalg/InPlace.h"

#include "Analysis/Extents.h"
#include "Conversion/Importer.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"

namespace mlir::fuse {
namespace {

class InPlaceWriter {
public:
  explicit InPlaceWriter(const DenseSet<Operation *> &written)
      : written(written) {}

  void carry(OpOperand &yielded, Value argument);
  template <typename InsertOp>
  void insert(InsertOp op);
  void hint(Value value, Value argument);

private:
  OpOperand *findEmptyInit(Value value);
  bool haveOneShape(Value a, Value b, Block *block);

  const DenseSet<Operation *> &written;
  DominanceInfo dominance;
  DenseMap<Block *, std::unique_ptr<Extents>> extents;
};

} // namespace

/// The operand in whose buffer `value` is computed, or null.
static OpOperand *getTiedOperand(Value value) {
  Operation *op = value.getDefiningOp();
  if (auto writer = dyn_cast_if_present<DestinationStyleOpInterface>(op))
    return writer.getTiedOpOperand(cast<OpResult>(value));
  if (auto loop = dyn_cast_if_present<LoopLikeOpInterface>(op))
    return loop.getTiedLoopInit(cast<OpResult>(value));
  return nullptr;
}

/// The value whose buffer `value` ends up in, under any shape.
static Value findBuffer(Value value) {
  while (true) {
    if (OpOperand *tied = getTiedOperand(value))
      value = tied->get();
    else if (isa_and_present<tensor::CastOp, tensor::CollapseShapeOp,
                             tensor::ExpandShapeOp>(value.getDefiningOp()))
      value = value.getDefiningOp()->getOperand(0);
    else
      return value;
  }
}

/// The use of a `tensor.empty` that starts the chain of writes to `value`.
OpOperand *InPlaceWriter::findEmptyInit(Value value) {
  OpOperand *init = getTiedOperand(value);
  while (init && getTiedOperand(init->get()))
    init = getTiedOperand(init->get());
  return init && init->get().getDefiningOp<tensor::EmptyOp>() &&
                 written.contains(init->getOwner())
             ? init
             : nullptr;
}

/// Whether the assertions of `block` prove it.
bool InPlaceWriter::haveOneShape(Value a, Value b, Block *block) {
  if (a.getType() != b.getType() || !isa<RankedTensorType>(a.getType()))
    return false;
  if (typeOf(a).hasStaticShape())
    return true;
  std::unique_ptr<Extents> &known = extents[block];
  if (!known) {
    known = std::make_unique<Extents>();
    for (Operation &op : *block)
      known->visit(&op);
  }
  return known->shapeOf(a) == known->shapeOf(b);
}

static bool runsBefore(Operation *first, Operation *second) {
  for (; second; second = second->getParentOp())
    if (Block *block = second->getBlock())
      if (Operation *peer = block->findAncestorOpInBlock(*first))
        return peer != second && peer->isBeforeInBlock(second);
  return false;
}

/// Whether writing `tensor` through `init` would overwrite an element that is
/// still to be read. Fusion moves reads, so it may where the source did not.
static bool isReadLater(Value tensor, OpOperand &init, bool isAlias = false) {
  auto writer = dyn_cast<linalg::LinalgOp>(init.getOwner());
  return llvm::any_of(tensor.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isa<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
            tensor::ExtractSliceOp>(user))
      return isReadLater(user->getResult(0), init, /*isAlias=*/true);
    if (user == writer)
      return isAlias || writer.getNumReductionLoops() > 0 ||
             writer.getMatchingIndexingMap(&use) !=
                 writer.getMatchingIndexingMap(&init);
    return !isa<tensor::DimOp>(user) && !runsBefore(user, init.getOwner()) &&
           !insideMutuallyExclusiveRegions(user, init.getOwner());
  });
}

void InPlaceWriter::carry(OpOperand &yielded, Value argument) {
  Value value = yielded.get(), buffer = findBuffer(value);
  Operation *yield = yielded.getOwner(), *source = buffer.getDefiningOp();
  if (auto branch = value.getDefiningOp<scf::IfOp>();
      branch && branch->getBlock() == yield->getBlock()) {
    for (scf::YieldOp side : {branch.thenYield(), branch.elseYield()})
      carry(side->getOpOperand(cast<OpResult>(value).getResultNumber()),
            argument);
    return;
  }
  // Where the host's own ops put a value is the host's business.
  if (buffer == argument || (source && !written.contains(source)) ||
      !haveOneShape(value, argument, yield->getBlock()))
    return;
  OpOperand *init = findEmptyInit(value);
  if (init && dominance.properlyDominates(argument, init->getOwner()) &&
      !isReadLater(argument, *init))
    return init->set(argument);
  OpBuilder builder(yield);
  yielded.set(linalg::CopyOp::create(builder, value.getLoc(), value, argument)
                  ->getResult(0));
}

template <typename InsertOp>
void InPlaceWriter::insert(InsertOp op) {
  OpOperand *init = findEmptyInit(op.getSource());
  if (!init || llvm::any_of(op.getSource().getUsers(), [&](Operation *user) {
        return user != op && !isOpTriviallyDead(user);
      }))
    return;
  Operation *writer = init->getOwner();
  auto isReady = [&](Value value) {
    return dominance.properlyDominates(value, writer);
  };
  if (writer->getParentOfType<LoopLikeOpInterface>() !=
          op->template getParentOfType<LoopLikeOpInterface>() ||
      !llvm::all_of(op->getOperands().drop_front(), isReady))
    return;
  // An op that updates a tile reads and writes one slice.
  for (Operation *user : op.getDest().getUsers())
    if (auto slice = dyn_cast<tensor::ExtractSliceOp>(user);
        slice && slice.getType() == op.getSourceType() && isReady(slice) &&
        mlir::detail::sameOffsetsSizesAndStrides(slice, op,
                                                 isEqualConstantIntOrValue))
      return init->set(slice);
  OpBuilder builder(writer);
  init->set(tensor::ExtractSliceOp::create(
      builder, op.getLoc(), op.getSourceType(), op.getDest(),
      op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides()));
}

void InPlaceWriter::hint(Value value, Value argument) {
  if (OpOperand *init = findEmptyInit(value);
      init && haveOneShape(value, argument, init->getOwner()->getBlock()))
    init->set(argument);
}

void writeInPlace(Operation *root, const DenseSet<Operation *> &written,
                  ArrayRef<std::pair<Value, Value>> hints) {
  InPlaceWriter writer(written);
  auto carryAll = [&](MutableArrayRef<OpOperand> yielded,
                      ValueRange arguments) {
    for (auto [value, argument] : llvm::zip(yielded, arguments))
      writer.carry(value, argument);
  };
  // Inner loops come first, so that outer ones can see through them.
  SmallVector<Operation *> ops = collectTensorLevelOps(root);
  for (Operation *op : llvm::reverse(ops)) {
    if (auto loop = dyn_cast<scf::WhileOp>(op)) {
      carryAll(loop.getConditionOp()->getOpOperands().drop_front(),
               loop.getBeforeArguments());
      carryAll(loop.getYieldOp()->getOpOperands(), loop.getAfterArguments());
    } else if (auto loop = dyn_cast<LoopLikeOpInterface>(op)) {
      if (auto yielded = loop.getYieldedValuesMutable())
        carryAll(*yielded, loop.getRegionIterArgs());
    } else if (auto insert = dyn_cast<tensor::InsertSliceOp>(op)) {
      writer.insert(insert);
    } else if (auto insert = dyn_cast<tensor::ParallelInsertSliceOp>(op)) {
      writer.insert(insert);
    }
  }
  for (auto [value, argument] : llvm::reverse(hints))
    writer.hint(value, argument);
}

} // namespace mlir::fuse
