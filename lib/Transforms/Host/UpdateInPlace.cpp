// Makes an update cost what it changes. If a kernel's result equals a dead
// tensor outside a few boxes, it is stored over that tensor, and only at those
// boxes.

#include "Analysis/Cost.h"
#include "Dialect/Fuse/Attributes.h"
#include "Transforms/Host/Boxes.h"
#include "Transforms/Host/Destinations.h"
#include "Transforms/Kernel/Splitting.h"
#include "Transforms/KernelPasses.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_UPDATEINPLACEPASS
#include "Transforms/KernelPasses.h.inc"

/// Not writing this many bytes pays for one more launch.
constexpr double bytesWorthALaunch = 1 << 18;

namespace {

/// A store of a value that is `base`, except within some boxes.
struct Update {
  StoreOp store;
  Value base;
  SmallVector<Box> boxes;
};

} // namespace

/// The conditions of `mask`, if it tests positions alone.
static std::optional<Indices> conditionsOf(const IndexedKernel &kernel,
                                           Value mask) {
  auto within = mask.getDefiningOp<WithinOp>();
  if (!within || !within.getWith().empty())
    return std::nullopt;
  return kernel.indicesOf(within);
}

/// Whether `select` chooses by position alone, be it against offsets that are
/// data.
static bool isPositional(const IndexedKernel &kernel, arith::SelectOp select) {
  return conditionsOf(kernel, select.getCondition()) ||
         !findWindows(kernel, select.getCondition()).empty();
}

/// The load in `value` of the element that `store` replaces, if `value` is that
/// load behind selects. Adds a box for each other value that they may choose.
static LoadOp findUnchanged(const IndexedKernel &kernel, StoreOp store,
                            Value value, Indices conditions,
                            SmallVectorImpl<Box> &boxes) {
  if (auto load = value.getDefiningOp<LoadOp>()) {
    std::optional<Indices> guard =
        load.getMask() ? conditionsOf(kernel, load.getMask()) : Indices();
    bool isLoaded = guard && llvm::all_of(*guard, [&](Index condition) {
                      return llvm::is_contained(conditions, condition);
                    });
    return isLoaded && kernel.indicesOf(load) == kernel.indicesOf(store)
               ? load
               : nullptr;
  }
  auto select = value.getDefiningOp<arith::SelectOp>();
  if (!select || !isPositional(kernel, select))
    return nullptr;
  LoadOp unchanged =
      findUnchanged(kernel, store, select.getFalseValue(), conditions, boxes);
  if (!unchanged)
    return nullptr;
  std::optional<Indices> own = conditionsOf(kernel, select.getCondition());
  if (!own) {
    boxes.push_back({conditions, select.getCondition().getDefiningOp()});
    return unchanged;
  }
  // An update through a view is an update within an update.
  conditions.append(*own);
  SmallVector<Box> inner;
  LoadOp same =
      findUnchanged(kernel, store, select.getTrueValue(), conditions, inner);
  if (same && same.getBuffer() == unchanged.getBuffer())
    boxes.append(inner);
  else
    boxes.push_back({conditions});
  return unchanged;
}

/// Whether the elements of `buffer` reach `store` only by being chosen, each
/// for its own place. Storing twice then does no harm, nor does the order of
/// threads.
static bool onlyPassesThrough(const IndexedKernel &kernel, Value buffer,
                              StoreOp store,
                              const DenseSet<Operation *> &needed) {
  DenseSet<Value> copies;
  for (Operation &op : kernel.getBody()) {
    if (!needed.contains(&op) || &op == store)
      continue;
    auto load = dyn_cast<LoadOp>(op);
    auto isCopy = [&](Value operand) { return copies.contains(operand); };
    if (load && load.getBuffer() == buffer) {
      if (kernel.indicesOf(load) != kernel.indicesOf(store))
        return false;
    } else if (llvm::none_of(op.getOperands(), isCopy)) {
      continue;
    } else if (!isa<arith::SelectOp>(op) || isCopy(op.getOperand(0)) ||
               !isPositional(kernel, cast<arith::SelectOp>(op))) {
      return false;
    }
    copies.insert(op.getResult(0));
  }
  return true;
}

static DenseSet<Operation *> findNeeded(Operation *sink) {
  DenseSet<Operation *> needed = {sink};
  for (Operation &op : llvm::reverse(*sink->getBlock()))
    if (needed.contains(&op))
      for (Value operand : op.getOperands())
        needed.insert(operand.getDefiningOp());
  return needed;
}

static std::optional<Update> findUpdate(const IndexedKernel &kernel,
                                        StoreOp store) {
  Update update{store};
  LoadOp unchanged =
      findUnchanged(kernel, store, store.getValue(), {}, update.boxes);
  DenseSet<Operation *> needed = findNeeded(store);
  // A scan or a sort needs all of its row.
  if (!unchanged || update.boxes.empty() ||
      llvm::any_of(needed, llvm::IsaAndPresentPred<ScanOp, SortOp>) ||
      !onlyPassesThrough(kernel, unchanged.getBuffer(), store, needed))
    return std::nullopt;
  update.base = kernel.outerOf(unchanged.getBuffer());
  AxisSet narrowable = toAxisSet(store.getOver());
  for (ReduceOp reduce : kernel.getBody().getOps<ReduceOp>())
    if (needed.contains(reduce))
      narrowable &= ~toAxisSet(reduce.getOver());
  for (Box &box : update.boxes)
    measure(kernel, box, narrowable);
  return update;
}

/// Whether the signature lets `result` take the memory of `base`.
static bool mayReplace(Value base, OpResult result, Extents &host) {
  auto function = result.getOwner()->getParentOfType<func::FuncOp>();
  if (base.getType() != result.getType() ||
      !isDeadAfter(base, result.getOwner()))
    return false;
  Value storage = findStorage(base);
  auto returns = llvm::filter_to_vector(
      llvm::make_pointer_range(result.getUses()),
      [](OpOperand *use) { return isa<func::ReturnOp>(use->getOwner()); });
  for (OpOperand *returned : returns) {
    unsigned number = returned->getOperandNumber();
    if (auto into =
            function.getResultAttrOfType<IntegerAttr>(number, signature::into))
      return returns.size() == 1 && isOnlyReadByKernels(result) &&
             function.getArgument(into.getInt()) == storage &&
             host.shapeOf(base) == host.shapeOf(result);
    if (function.getResultAttr(number, signature::order))
      return false;
  }
  return host.shapeOf(base) == host.shapeOf(result) && isOwned(base);
}

/// Whether `check` sees the position along the windows of `box` only through
/// selects by its mask. It is then on the update's own elements.
static bool isBehindMask(const IndexedKernel &kernel, Operation *check,
                         const Box &box) {
  AxisSet axes = 0;
  for (Window window : findWindows(kernel, box.mask->getResult(0)))
    axes |= axisBit(window.axis);
  Variation variation = kernel.getVariation();
  bool isMasked = false;
  SetVector<Operation *> reached;
  reached.insert(check);
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *op = reached[next];
    if (!(variation.lookup(op) & axes))
      continue;
    if (isa<arith::SelectOp>(op) &&
        op->getOperand(0).getDefiningOp() == box.mask &&
        matchPattern(op->getOperand(2), m_Constant())) {
      isMasked = true;
      continue;
    }
    for (Index index : kernel.indicesOf(op))
      for (int64_t axis : toAxisList(axes))
        if (index.dependsOn(kernel.axis(axis)))
          return false;
    for (Value operand : op->getOperands())
      if (Operation *source = operand.getDefiningOp())
        reached.insert(source);
  }
  return isMasked;
}

/// The box within which alone `check` can fail; null if there is none.
static const Box *findGuardingBox(const IndexedKernel &kernel, Operation *check,
                                  const Update &update) {
  if (!isa<RequireOp>(check))
    return nullptr;
  auto select = check->getOperand(0).getDefiningOp<arith::SelectOp>();
  Indices guard;
  if (select && matchPattern(select.getFalseValue(), m_One()))
    guard = conditionsOf(kernel, select.getCondition()).value_or(Indices());
  DenseSet<Operation *> needed = findNeeded(check);
  // The check must not see elements that the update has already replaced.
  for (LoadOp load : kernel.getBody().getOps<LoadOp>())
    if (needed.contains(load) &&
        kernel.outerOf(load.getBuffer()) == update.base)
      return nullptr;
  if (llvm::any_of(needed, llvm::IsaAndPresentPred<ReduceOp, ScanOp, SortOp>))
    return nullptr;
  const Box *box = llvm::find_if(update.boxes, [&](const Box &each) {
    return (!each.mask || isBehindMask(kernel, check, each)) &&
           llvm::all_of(each.conditions, [&](Index condition) {
             return llvm::is_contained(guard, condition);
           });
  });
  return box == update.boxes.end() ? nullptr : box;
}

/// Gives each box a kernel, after `kernel`, which keeps the rest of its work.
static void tryInPlace(IndexedKernel &kernel, StoreOp store) {
  std::optional<Update> update = findUpdate(kernel, store);
  unsigned buffer = cast<BlockArgument>(store.getBuffer()).getArgNumber();
  unsigned number = buffer - kernel->getInputs().size();
  OpResult result = kernel->getResults()[number];
  auto fresh = kernel->getOutputs()[number].getDefiningOp<tensor::EmptyOp>();
  if (!update || !fresh || !store.getBuffer().hasOneUse() ||
      !mayReplace(update->base, result, kernel.host))
    return;
  Operations sinks = sinksOf(kernel), moved = {store};
  llvm::copy_if(sinks, std::back_inserter(moved), [&](Operation *sink) {
    return findGuardingBox(kernel, sink, *update);
  });

  double whole = bytesOf(result, kernel.host), saved = whole;
  for (const Box &box : update->boxes)
    saved -= estimateShare(kernel, box) * whole;
  size_t moreLaunches = update->boxes.size() - (moved.size() == sinks.size());
  if (saved <= 0 || saved < whole / 4 ||
      saved < moreLaunches * bytesWorthALaunch)
    return;

  kernel->getOutputsMutable()[number].set(update->base);
  auto fitted = llvm::map_to_vector(
      update->boxes, [&](const Box &box) { return fitInside(kernel, box); });
  // Each copy goes right after the original, and so before those made earlier.
  SmallVector<IndexedKernel, 1> parts;
  for (auto [box, inside] : llvm::zip(update->boxes, fitted)) {
    KernelCopy copy(kernel);
    for (Operation *sink : sinks)
      if (sink != store && findGuardingBox(kernel, sink, *update) != &box)
        copy[sink]->erase();
    copy.kernel.eraseDeadOps();
    if (inside.mask)
      inside.mask = copy[inside.mask];
    restrictTo(copy.kernel, inside);
    parts.push_back(copy.kernel);
  }
  eraseSinks(kernel, moved);
  // A later box finds the elements that it leaves alone in the earlier's
  // result.
  for (IndexedKernel &part : parts)
    for (OpOperand &input : part->getInputsMutable())
      if (input.get() == update->base)
        input.set(part->getOutputs().front());
  if (fresh.use_empty()) {
    kernel.host.forget(fresh);
    fresh.erase();
  }
}

static LogicalResult updateInPlace(IndexedKernel &kernel, const Target &) {
  for (StoreOp store : llvm::to_vector(kernel.getBody().getOps<StoreOp>()))
    tryInPlace(kernel, store);
  if (kernel.getBody().empty())
    kernel.erase();
  return success();
}

namespace {
struct UpdateInPlacePass final
    : impl::UpdateInPlacePassBase<UpdateInPlacePass> {
  using Base::Base;
  void runOnOperation() override {
    auto mayUpdate = [](KernelOp kernel) {
      auto function = kernel->getParentOfType<func::FuncOp>();
      return function && function->hasAttr(needsDestinationsAttrName) &&
             !kernel.getCollapsed() && !kernel.getRoles() &&
             llvm::any_of(*kernel.getBody(),
                          llvm::IsaPred<WithinOp, PositionOp>);
    };
    if (failed(forEachKernel(getOperation(), mayUpdate, updateInPlace)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
