// Assigns the ops of a trace to stages, from the last op to the first, so that
// all uses of a value are known when its turn comes.

#include "Conversion/ToLinalg/Stages.h"

#include "Analysis/IterationSpace.h"
#include "Analysis/Products.h"
#include "Conversion/HostAttributes.h"
#include "Conversion/PrimitiveBuilder.h"

namespace mlir::fuse {

Access identityAccess(Value tensor) {
  return llvm::to_vector(llvm::seq(rankOf(tensor)));
}

Access ViewForm::compose(const Access &access) const {
  Access composed;
  for (int64_t axis : axes)
    if (axis != noLoop)
      composed.push_back(access[axis]);
    else if (kind != Kind::Slice)
      composed.push_back(noLoop);
  return composed;
}

Indices ViewForm::getSliceShape() const {
  Indices shape;
  for (auto [axis, size] : llvm::zip_equal(axes, sizes))
    if (axis != noLoop)
      shape.push_back(size);
  return shape;
}

//===- Views --------------------------------------------------------------===//

/// Whether `access` reaches each point of `shape` by an element of its own.
static bool covers(const Access &access, ArrayRef<Index> shape) {
  return llvm::all_of(llvm::enumerate(shape), [&](auto axis) {
    return axis.value().is(1) || llvm::is_contained(access, axis.index());
  });
}

/// Adds `index` to a slice, if it is `offset + step * axis` for a new axis.
static bool addSliceAxis(ViewForm &form, Index index, ArrayRef<Index> axes,
                         ArrayRef<Index> shape) {
  IndexSpace &space = index.getSpace();
  const auto *axis = llvm::find_if(
      axes, [&](Index variable) { return index.dependsOn(variable); });
  int64_t number = noLoop, step = 1;
  Index offset = index;
  if (axis != axes.end()) {
    number = axis - axes.begin();
    offset = substitute(index, *axis, space.constant(0));
    step = (substitute(index, *axis, space.constant(1)) - offset)
               .getConstant()
               .value_or(0);
    if (step < 1 || offset.varies() || index != offset + *axis * step ||
        llvm::is_contained(form.axes, number))
      return false;
  }
  form.axes.push_back(number);
  form.offsets.push_back(offset);
  form.sizes.push_back(number == noLoop ? space.constant(1) : shape[number]);
  form.steps.push_back(step);
  return true;
}

/// Whether `view` only adds and scales its axes, so that linalg can tile it.
static bool isWindow(ViewOp view) {
  bool ascends = view.getSymbols().empty();
  for (AffineExpr index : view.getMap().getResults())
    index.walk([&](AffineExpr part) {
      auto constant = dyn_cast<AffineConstantExpr>(part);
      ascends &= constant ? constant.getValue() >= 0
                          : isa<AffineDimExpr>(part) ||
                                part.getKind() == AffineExprKind::Add ||
                                part.getKind() == AffineExprKind::Mul;
    });
  return ascends;
}

static bool addsTwoAxes(AffineExpr index) {
  int axes = 0;
  index.walk([&](AffineExpr part) { axes += isa<AffineDimExpr>(part); });
  return axes > 1;
}

static ViewForm classify(Operation *op, Extents &extents) {
  using Kind = ViewForm::Kind;
  Indices shape = extents.shapeOf(op->getResult(0)), axes;
  for (auto [number, extent] : llvm::enumerate(shape))
    axes.push_back(extents.getSpace().axis(number, extent));
  if (auto view = dyn_cast<ViewOp>(op);
      view && isWindow(view) &&
      llvm::any_of(view.getMap().getResults(), addsTwoAxes))
    return {Kind::Window};
  ViewForm form{Kind::Slice};
  bool isSlice =
      llvm::all_of(sourcePosition(op, axes, extents), [&](Index index) {
        return addSliceAxis(form, index, axes, shape);
      });
  if (isSlice && form.sizes == extents.shapeOf(op->getOperand(0)))
    form.kind = Kind::Projection;
  else if (isa<ReshapeOp>(op))
    return {.kind = Kind::Reshape, .keepsOrder = true};
  else if (!isSlice)
    return {Kind::Computed};

  // Algebra takes an axis of extent 1 for the index 0, but a product of one row
  // is still a matrix product.
  if (auto view = dyn_cast<ViewOp>(op))
    for (auto [axis, index] : llvm::zip(form.axes, view.getMap().getResults()))
      if (auto dim = dyn_cast<AffineDimExpr>(index);
          dim && !llvm::is_contained(form.axes, dim.getPosition()))
        axis = dim.getPosition();
  form.keepsOrder =
      covers(form.axes, shape) &&
      llvm::is_sorted(llvm::filter_to_vector(form.axes, [&](int64_t axis) {
        return axis != noLoop && !shape[axis].is(1);
      }));
  return form;
}

//===- Stages -------------------------------------------------------------===//

namespace {

/// A stage that reads `value`, or with no stage, an op that needs its tensor.
struct Use {
  Value value;
  unsigned position;
  Stage *stage = nullptr;
  Access access;
};

class StagePlanner {
public:
  StagePlanner(TraceOp trace, Extents &extents)
      : body(trace.getBody()), extents(extents) {}

  StagePlan run();

private:
  void store(Value value, unsigned at);
  void read(Stage &stage, Value value, const Access &access);
  void add(Stage &stage, Operation *op, const Access &access);
  void write(Stage &stage, Value value);
  Stage &findOrAddStage(Operation *op, ArrayRef<Use> uses);
  bool isBroadcast(Value value);
  bool isCheap(Operation *op);
  bool isContraction(ReduceOp reduce);
  bool joinFirstReader(Operation *op, ArrayRef<Use> uses);
  void visitFree(Operation *op, ArrayRef<Use> uses);
  void visit(Operation *op, ArrayRef<Use> uses);

  Block *body;
  Extents &extents;
  StagePlan plan;
  DenseMap<Operation *, SmallVector<Use>> usesOf;
  /// Of the op that is being visited.
  unsigned position = 0;
};

} // namespace

void StagePlanner::store(Value value, unsigned at) {
  plan.stored.insert(value);
  usesOf[value.getDefiningOp()].push_back({value, at});
}

void StagePlanner::read(Stage &stage, Value value, const Access &access) {
  SmallVector<Use> &uses = usesOf[value.getDefiningOp()];
  if (value.getParentBlock() == body && value.getDefiningOp() &&
      llvm::none_of(uses, [&](const Use &use) {
        return use.value == value && use.stage == &stage &&
               use.access == access;
      }))
    uses.push_back({value, stage.position, &stage, access});
}

/// Makes `op` a member of `stage`, which reads its result through `access`.
void StagePlanner::add(Stage &stage, Operation *op, const Access &access) {
  stage.members.insert(op);
  for (NamedAttribute attribute : getHostAttributes(op))
    stage.attributes.set(attribute.getName(), attribute.getValue());
  // A table may be a view that is far larger than its source.
  auto storeSource = [&](Value tensor) {
    while (tensor.getParentBlock() == body && tensor.getDefiningOp<ViewOp>())
      tensor = tensor.getDefiningOp()->getOperand(0);
    store(tensor, stage.position);
  };
  if (auto form = plan.views.find(op); form != plan.views.end()) {
    if (form->second.kind == ViewForm::Kind::Projection)
      read(stage, op->getOperand(0), form->second.compose(access));
    else if (form->second.kind != ViewForm::Kind::Computed)
      store(op->getOperand(0), stage.position);
    else
      storeSource(op->getResult(0));
  } else if (auto gather = dyn_cast<GatherOp>(op)) {
    storeSource(gather.getTable());
    for (Value indices : gather.getIndices())
      read(stage, indices, access);
  } else if (auto reduce = dyn_cast<ReduceOp>(op)) {
    for (Value input : reduce.getInputs())
      read(stage, input, access);
    for (Value init : reduce.getInits())
      store(init, stage.position);
  } else if (isa<MapOp>(op)) {
    for (Value input : op->getOperands())
      read(stage, input, access);
  }
}

void StagePlanner::write(Stage &stage, Value value) {
  stage.results.insert(value);
  plan.writers[value] = &stage;
  plan.stored.insert(value);
}

/// Whether `value` repeats what little it reads from memory.
bool StagePlanner::isBroadcast(Value value) {
  for (Operation *op = value.getDefiningOp();
       isa_and_present<ViewOp, ReshapeOp>(op) && op->getBlock() == body;
       op = value.getDefiningOp()) {
    if (auto view = dyn_cast<ViewOp>(op))
      for (auto [axis, extent] : llvm::enumerate(extents.shapeOf(value)))
        if (!extent.is(1) && !view.getMap().isFunctionOfDim(axis))
          return true;
    value = op->getOperand(0);
  }
  return isa_and_present<FullOp, IotaOp>(value.getDefiningOp());
}

/// Whether computing `op` again in each stage beats storing it: it reads no
/// more than its readers would, and is a few fast instructions.
bool StagePlanner::isCheap(Operation *op) {
  constexpr int64_t maxInstructions = 4;
  if (!isa<MapOp>(op) || !getHostAttributes(op).empty())
    return false;
  auto work = op->getRegion(0).front().without_terminator();
  auto isFast = [](Operation &scalar) {
    return isa<arith::ArithDialect>(scalar.getDialect()) &&
           !isa<arith::DivFOp, arith::RemFOp>(scalar) && isPure(&scalar);
  };
  unsigned bitsRead = 0;
  for (Value input : op->getOperands())
    if (!isBroadcast(input))
      bitsRead += typeOf(input).getElementTypeBitWidth();
  return bitsRead <= typeOf(op->getResult(0)).getElementTypeBitWidth() &&
         llvm::all_of(work, isFast) &&
         std::ranges::distance(work.begin(), work.end()) <= maxInstructions;
}

bool StagePlanner::isContraction(ReduceOp reduce) {
  auto product = reduce.getOperand(0).getDefiningOp<MapOp>();
  if (!product || product->getBlock() != body ||
      product.getNumOperands() != 2 || !matmul::isSum(reduce.getRegion()) ||
      !matmul::isProduct(
          product.getBody()->back().getOperand(0).getDefiningOp()))
    return false;
  // Each factor runs along the summed axes, and one lacks another axis.
  llvm::SmallBitVector lacking(rankOf(product.getResult(0)));
  for (Value factor : product.getInputs())
    if (auto view = factor.getDefiningOp<ViewOp>())
      lacking |= getUnusedDimsBitVector(view.getMap());
  return lacking.any() && llvm::none_of(reduce.getAxes(), [&](int64_t axis) {
           return lacking[axis];
         });
}

static unsigned firstPosition(ArrayRef<Use> uses) {
  return llvm::min_element(
             uses,
             [](const Use &a, const Use &b) { return a.position < b.position; })
      ->position;
}

/// Horizontal fusion: a stage with the same loops that reads an input of `op`,
/// and runs before `op` is needed, computes `op` too.
Stage &StagePlanner::findOrAddStage(Operation *op, ArrayRef<Use> uses) {
  auto reduce = dyn_cast<ReduceOp>(op);
  Stage own{reduce ? op->getOperand(0) : op->getResult(0)};
  own.position = position;
  if (reduce) {
    own.reduced = llvm::to_vector(reduce.getAxes());
    own.isContraction = isContraction(reduce);
  }
  // A reader that is content with the running value shares the loop.
  if (op->hasAttr(runningAttrName))
    for (const Use &use : uses)
      if (use.stage && use.position == firstPosition(uses) &&
          use.stage->reduced == own.reduced &&
          use.access == otherAxes(rankOf(own.domain), own.reduced) &&
          extents.shapeOf(use.stage->domain) == extents.shapeOf(own.domain))
        return *use.stage;
  auto isSibling = [&](Stage &stage) {
    return !stage.isContraction && stage.attributes.empty() &&
           stage.position < firstPosition(uses) &&
           stage.reduced == own.reduced &&
           extents.shapeOf(stage.domain) == extents.shapeOf(own.domain) &&
           llvm::any_of(
               op->getOperands(),
               [&](Value input) {
                 return isa<TensorType>(input.getType()) &&
                        !isBroadcast(input) &&
                        llvm::any_of(input.getUsers(), [&](Operation *user) {
                          return stage.members.contains(user);
                        });
               });
  };
  // Hosts move a lone scalar's work into its readers, one result at a time.
  if (!own.isContraction && !extents.countOf(own.domain).is(1) &&
      getHostAttributes(op).empty())
    if (auto found = llvm::find_if(plan.stages, isSibling);
        found != plan.stages.end())
      return *found;
  return plan.stages.emplace_back(std::move(own));
}

/// Producer fusion: the first stage that reads `op` computes it, if it reads
/// each element once. That stage also stores it for any later use.
bool StagePlanner::joinFirstReader(Operation *op, ArrayRef<Use> uses) {
  unsigned at = firstPosition(uses);
  const Use &first =
      *llvm::find_if(uses, [&](const Use &use) { return use.position == at; });
  Stage *stage = first.stage;
  if (!stage || stage->isContraction ||
      !covers(first.access, extents.shapeOf(stage->domain)))
    return false;
  auto later = llvm::filter_to_vector(uses, [&](const Use &use) {
    return use.stage != stage || use.access != first.access;
  });
  if (!later.empty() && firstPosition(later) == at)
    return false;
  // A result, or an attribute about loops, needs the loops of `op` itself.
  SmallVector<NamedAttribute> attributes = getHostAttributes(op);
  if ((!later.empty() || !attributes.empty()) &&
      (!stage->reduced.empty() ||
       first.access != identityAccess(stage->domain)))
    return false;
  for (NamedAttribute attribute : attributes)
    if (Attribute other = stage->attributes.get(attribute.getName());
        other && other != attribute.getValue())
      return false;
  add(*stage, op, first.access);
  for (const Use &use : later)
    write(*stage, use.value);
  return true;
}

/// Each stage looks through views, fills and iotas for itself.
void StagePlanner::visitFree(Operation *op, ArrayRef<Use> uses) {
  Value result = op->getResult(0);
  bool isStored = !getHostAttributes(op).empty(), keepsOrder = false;
  if (isa<ViewOp, ReshapeOp>(op)) {
    ViewForm &form = plan.views[op] = classify(op, extents);
    keepsOrder = form.keepsOrder;
    isStored |= form.kind == ViewForm::Kind::Reshape;
  }
  bool isSeenThrough = !isStored;
  for (const Use &use : uses) {
    if (use.stage && isSeenThrough)
      add(*use.stage, op, use.access);
    else
      isStored = true;
  }
  if (!isStored)
    return;
  plan.stored.insert(result);
  if (keepsOrder) {
    store(op->getOperand(0), position);
  } else if (!isa<FullOp>(op)) {
    Stage &stage = plan.stages.emplace_back(Stage{result});
    stage.position = position;
    add(stage, op, identityAccess(result));
    write(stage, result);
  }
}

void StagePlanner::visit(Operation *op, ArrayRef<Use> uses) {
  if (costsNothing(op))
    return visitFree(op, uses);
  if (!isa<MapOp, GatherOp, ReduceOp>(op)) {
    plan.stored.insert_range(op->getResults());
    for (Value operand : op->getOperands())
      if (isa<TensorType>(operand.getType()))
        store(operand, position);
    return;
  }

  // A product is never stored for its sum: it is as large as all the loops.
  SmallVector<Use> rest;
  for (const Use &use : uses) {
    if (use.stage && use.stage->isContraction && use.stage->domain == use.value)
      add(*use.stage, op, use.access);
    else
      rest.push_back(use);
  }
  if (rest.empty() || (!isa<ReduceOp>(op) && joinFirstReader(op, rest)))
    return;
  if (isCheap(op) && llvm::all_of(rest, [&](const Use &use) {
        return use.stage && !use.stage->isContraction &&
               covers(use.access, extents.shapeOf(use.stage->domain));
      })) {
    for (const Use &use : rest)
      add(*use.stage, op, use.access);
    return;
  }
  Stage &stage = findOrAddStage(op, rest);
  add(stage, op, identityAccess(stage.domain));
  for (Value result : op->getResults())
    if (isa<ReduceOp>(op) ||
        llvm::any_of(rest, [&](const Use &use) { return use.value == result; }))
      write(stage, result);
}

StagePlan StagePlanner::run() {
  position = body->getOperations().size() - 1;
  for (Value output : body->back().getOperands())
    store(output, position);
  for (Operation &op : llvm::reverse(body->without_terminator())) {
    --position;
    if (SmallVector<Use> uses = std::move(usesOf[&op]); !uses.empty())
      visit(&op, uses);
  }
  return std::move(plan);
}

StagePlan planStages(TraceOp trace, Extents &extents) {
  return StagePlanner(trace, extents).run();
}

} // namespace mlir::fuse
