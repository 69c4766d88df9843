// Reads and edits a kernel with its affine maps seen as indices.

#include "Transforms/Kernel/IndexedKernel.h"

#include "Dialect/Fuse/Attributes.h"
#include "mlir-fuse/Transforms/Passes.h"

namespace mlir::fuse::kernel {

// Variables that are not axes are told apart by their numbers. Their extent is
// a symbol that no host value has.
constexpr unsigned firstCoordinate = 1 << 16, firstSubscript = 2 << 16;
constexpr unsigned unknownExtent = ~0U;

IndexedKernel::IndexedKernel(KernelOp op, Extents &host)
    : host(host), op(op), sizes(host.valuesOf(op.getSizes())),
      extents(getSpace().fromAffine(op.getExtents(), {}, sizes)),
      sizesBefore(std::make_shared<Operation *>(
          isa<VariantsOp>(op->getParentOp()) ? op->getParentOp() : op)) {}

IndexedKernel IndexedKernel::create(OpBuilder &builder, Location loc,
                                    Extents &host, ValueRange outputs) {
  auto none = AffineMapAttr::get(AffineMap::get(builder.getContext()));
  KernelOp::Properties properties;
  properties.extents = properties.bounds = none;
  properties.offsets = builder.getArrayAttr({});
  auto op = KernelOp::create(builder, loc, {}, outputs, {}, {}, properties);
  Block &body = op.getRegion().emplaceBlock();
  IndexedKernel kernel(op, host);
  for (auto [number, output] : llvm::enumerate(outputs)) {
    body.addArgument(output.getType(), loc);
    kernel.insertOffset(number, kernel.denseOffset(host.shapeOf(output)));
  }
  return kernel;
}

void IndexedKernel::setSchedule(const Schedule &schedule) {
  op.setScheduleAttr(ScheduleAttr::get(op.getContext(), schedule));
}

OpBuilder IndexedKernel::atEnd() const {
  return OpBuilder::atBlockEnd(&getBody());
}

//===- Indices ------------------------------------------------------------===//

Index IndexedKernel::axis(unsigned number) const {
  return getSpace().axis(number, extents[number]);
}

Index IndexedKernel::coordinate(unsigned number) const {
  return getSpace().axis(firstCoordinate + number,
                         getSpace().symbol(unknownExtent));
}

Index IndexedKernel::subscript(unsigned number) const {
  return coordinate(firstSubscript - firstCoordinate + number);
}

std::optional<unsigned> IndexedKernel::subscriptNumber(const Atom &atom) {
  if (atom.kind != Atom::Kind::Axis || atom.number < firstSubscript)
    return std::nullopt;
  return atom.number - firstSubscript;
}

Index IndexedKernel::denseOffset(ArrayRef<Index> shape,
                                 ArrayRef<int64_t> order) const {
  Index offset = getSpace().constant(0);
  for (size_t i : llvm::seq(shape.size())) {
    size_t axis = order.empty() ? i : order[i];
    offset = offset * shape[axis] + coordinate(axis);
  }
  return offset;
}

Indices IndexedKernel::fromMap(std::optional<AffineMap> map) const {
  if (!map)
    return {};
  auto [known, isNew] = parsedMaps.try_emplace(*map);
  if (isNew) {
    Indices dims;
    for (unsigned dim : llvm::seq(map->getNumDims()))
      dims.push_back(dim < extents.size() ? axis(dim)
                                          : subscript(dim - extents.size()));
    known->second = getSpace().fromAffine(*map, dims, sizes);
  }
  return known->second;
}

/// A quotient of sizes stays in the map, where later passes can see through it.
/// One by 1 hides a factor that would overflow there, so the host computes it.
AffineExpr IndexedKernel::toExpr(const Atom &atom) {
  MLIRContext *context = op.getContext();
  if (atom.kind == Atom::Kind::Axis) {
    std::optional<unsigned> with = subscriptNumber(atom);
    return getAffineDimExpr(
        with ? extents.size() + *with : atom.number % firstCoordinate, context);
  }
  if (atom.dividend && !atom.limit.is(1)) {
    auto convert = [&](Index index) {
      return index.toAffine(context,
                            [&](const Atom &inner) { return toExpr(inner); });
    };
    AffineExpr dividend = convert(atom.dividend), divisor = convert(atom.limit);
    return atom.kind == Atom::Kind::Quotient ? dividend.floorDiv(divisor)
                                             : dividend % divisor;
  }
  size_t number = llvm::find(sizes, atom.self) - sizes.begin();
  if (number == sizes.size()) {
    sizes.push_back(atom.self);
    op.getSizesMutable().append(buildOnHost(atom.self));
  }
  return getAffineSymbolExpr(number, context);
}

AffineMap IndexedKernel::toMap(ArrayRef<Index> exprs) {
  return makeExprList(
      op.getContext(), llvm::map_to_vector(exprs, [&](Index index) {
        return index.toAffine(op.getContext(),
                              [&](const Atom &atom) { return toExpr(atom); });
      }));
}

void IndexedKernel::setExtents(ArrayRef<Index> replacements) {
  extents = Indices(replacements);
  op.setExtents(toMap(extents));
  parsedMaps.clear();
  accessOffsets.clear();
}

void IndexedKernel::setExtent(unsigned axis, Index extent) {
  Indices replacements = extents;
  replacements[axis] = extent;
  setExtents(replacements);
}

Indices IndexedKernel::indicesOf(Operation *inner) const {
  std::optional<IndexedOp> indexed = IndexedOp::get(inner);
  return indexed ? fromMap(indexed->map) : Indices();
}

static AffineMap offsetMapOf(KernelOp op, unsigned buffer) {
  return cast<AffineMapAttr>(op.getOffsets()[buffer]).getValue();
}

Index IndexedKernel::bufferOffset(unsigned buffer) const {
  AffineMap map = offsetMapOf(op, buffer);
  Indices dims;
  for (unsigned dim : llvm::seq(map.getNumDims()))
    dims.push_back(coordinate(dim));
  return getSpace().fromAffine(map, dims, sizes).front();
}

Index IndexedKernel::offsetOf(Operation *access) const {
  IndexedOp indexed = *IndexedOp::get(access);
  AffineMap map = offsetMapOf(op, indexed.buffer.getArgNumber());
  Index &offset = accessOffsets[{map, indexed.map}];
  if (!offset) {
    Substitution substitution;
    for (auto [number, index] : llvm::enumerate(fromMap(indexed.map)))
      substitution.set(coordinate(number), index);
    offset = substitution(bufferOffset(indexed.buffer.getArgNumber()));
  }
  return offset;
}

Variation IndexedKernel::getVariation() const {
  return computeVariation(getBody(), [&](Operation *inner) {
    AxisSet axes = 0;
    for (Index index : indicesOf(inner))
      index.walk([&](const Atom &atom) {
        if (atom.kind == Atom::Kind::Axis && atom.number < extents.size())
          axes |= axisBit(atom.number);
      });
    return axes;
  });
}

Index IndexedKernel::getRowStart() const {
  return op.getRowStart() ? fromMap(op.getRowStart()).front() : Index();
}

/// Of the constants, only the largest is kept.
void IndexedKernel::addBound(Index bound) {
  Indices bounds = fromMap(op.getBounds());
  auto *constant = llvm::find_if(
      bounds, [](Index known) { return known.getConstant().has_value(); });
  bool bothAreConstant = bound.getConstant() && constant != bounds.end();
  if (bothAreConstant ? bound.getConstant() <= constant->getConstant()
                      : llvm::is_contained(bounds, bound))
    return;
  (bothAreConstant ? *constant : bounds.emplace_back()) = bound;
  op.setBounds(toMap(bounds));
}

void IndexedKernel::substitute(Substitution &substitution,
                               ArrayRef<Index> newExtents) {
  SmallVector<std::pair<IndexedOp, Indices>> replacements;
  getBody().walk([&](Operation *inner) {
    if (std::optional<IndexedOp> indexed = IndexedOp::get(inner))
      replacements.emplace_back(*indexed, substitution(fromMap(indexed->map)));
  });
  setExtents(newExtents.empty() ? substitution(extents) : Indices(newExtents));
  for (auto &[indexed, exprs] : replacements)
    indexed.setMap(toMap(exprs));
  op.setBounds(toMap(substitution(fromMap(op.getBounds()))));
  op.setOffsetsAttr(Builder(op).getAffineMapArrayAttr(
      llvm::map_to_vector(llvm::seq(op.getNumBuffers()), [&](unsigned buffer) {
        return toMap(substitution(bufferOffset(buffer)));
      })));
}

//===- Facts --------------------------------------------------------------===//

void IndexedKernel::assumeZero(Index index) {
  Indices facts = fromMap(op.getAssumeZero());
  if (index.is(0) || llvm::is_contained(facts, index))
    return;
  facts.push_back(index);
  op.setAssumeZeroAttr(AffineMapAttr::get(toMap(facts)));
}

void IndexedKernel::assumeNonNegative(Index index) {
  Indices facts = fromMap(op.getAssumeNonnegative());
  if (index.isNonNegative() || llvm::is_contained(facts, index))
    return;
  facts.push_back(index);
  op.setAssumeNonnegativeAttr(AffineMapAttr::get(toMap(facts)));
}

void IndexedKernel::assumeEqual(Index symbol, Index value) {
  assumeZero(symbol - value);
  Substitution substitution;
  substitution.set(symbol, value);
  substitute(substitution);
}

//===- Operands -----------------------------------------------------------===//

void IndexedKernel::insertOffset(unsigned buffer, Index offset) {
  SmallVector<Attribute> offsets(op.getOffsets().getValue());
  offsets.insert(offsets.begin() + buffer, AffineMapAttr::get(toMap(offset)));
  op.setOffsetsAttr(ArrayAttr::get(op.getContext(), offsets));
}

void IndexedKernel::setOffset(unsigned buffer, Index offset) {
  SmallVector<Attribute> offsets(op.getOffsets().getValue());
  offsets[buffer] = AffineMapAttr::get(toMap(offset));
  op.setOffsetsAttr(ArrayAttr::get(op.getContext(), offsets));
}

BlockArgument IndexedKernel::addInput(Value tensor, Index offset) {
  unsigned number = op.getInputs().size();
  op.getInputsMutable().append(tensor);
  insertOffset(number, offset);
  return getBody().insertArgument(number, tensor.getType(), getLoc());
}

/// `newNumbers` has the place of each old output among the new; -1 for none.
void IndexedKernel::replaceOutputs(ValueRange outputs,
                                   ArrayRef<int64_t> newNumbers) {
  OpBuilder builder(op);
  auto replacement =
      KernelOp::create(builder, getLoc(), op.getInputs(), outputs,
                       op.getScalars(), op.getSizes(), op.getProperties());
  replacement.getRegion().takeBody(op.getRegion());
  for (auto [result, output, number] :
       llvm::zip(op.getResults(), op.getOutputs(), newNumbers))
    result.replaceAllUsesWith(number < 0 ? output
                                         : replacement.getResult(number));
  if (*sizesBefore == op)
    *sizesBefore = replacement;
  erase();
  op = replacement;
}

BlockArgument IndexedKernel::addOutput(Value tensor, Index offset) {
  unsigned number = op.getNumBuffers();
  SmallVector<Value> outputs(op.getOutputs());
  outputs.push_back(tensor);
  replaceOutputs(outputs,
                 llvm::to_vector(llvm::seq<int64_t>(op.getNumResults())));
  insertOffset(number, offset);
  return getBody().insertArgument(number, tensor.getType(), getLoc());
}

BlockArgument IndexedKernel::addScalar(Value outer) {
  op.getScalarsMutable().append(outer);
  return getBody().addArgument(outer.getType(), getLoc());
}

Value IndexedKernel::outerOf(Value argument) const {
  return op.getOperand(cast<BlockArgument>(argument).getArgNumber());
}

Value IndexedKernel::buildOnHost(Index index) {
  OpBuilder builder(*sizesBefore);
  return host.build(builder, getLoc(), index);
}

//===- The body -----------------------------------------------------------===//

Value IndexedKernel::load(OpBuilder &builder, Value buffer,
                          ArrayRef<Index> position, ValueRange with,
                          Value mask) {
  return LoadOp::create(builder, getLoc(), getBodyType(buffer.getType()),
                        buffer, mask, /*wide=*/nullptr, /*reversed=*/false,
                        /*nontemporal=*/false, /*axis=*/nullptr,
                        toMap(position), with,
                        /*at=*/ValueRange(), /*lane_axis=*/nullptr);
}

void IndexedKernel::store(OpBuilder &builder, Value value, Value buffer,
                          ArrayRef<Index> position, AxisSet over) {
  StoreOp::create(builder, getLoc(), value, buffer, /*mask=*/Value(),
                  toAxisList(over), /*wide=*/nullptr, /*nontemporal=*/false,
                  /*axis=*/nullptr, toMap(position), /*with=*/ValueRange(),
                  /*at=*/ValueRange(),
                  /*lane_axis=*/nullptr);
}

void IndexedKernel::eraseDeadOps() {
  for (Operation &inner : llvm::make_early_inc_range(llvm::reverse(getBody())))
    if (isOpTriviallyDead(&inner))
      inner.erase();
}

void IndexedKernel::prune() {
  eraseDeadOps();
  std::array<SmallVector<Value>, 3> kept;
  SmallVector<Attribute> offsets;
  SmallVector<int64_t> newNumbers;
  for (BlockArgument argument : getBody().getArguments()) {
    unsigned number = argument.getArgNumber();
    unsigned group =
        (number >= op.getInputs().size()) + (number >= op.getNumBuffers());
    if (group == 1)
      newNumbers.push_back(argument.use_empty() ? -1 : std::ssize(kept[group]));
    if (argument.use_empty())
      continue;
    kept[group].push_back(op.getOperand(number));
    if (number < op.getNumBuffers())
      offsets.push_back(op.getOffsets()[number]);
  }
  getBody().eraseArguments(std::mem_fn(&BlockArgument::use_empty));
  op.getInputsMutable().assign(kept[0]);
  op.getScalarsMutable().assign(kept[2]);
  op.setOffsetsAttr(ArrayAttr::get(op.getContext(), offsets));
  if (kept[1].size() != op.getNumResults())
    replaceOutputs(kept[1], newNumbers);
}

IndexedKernel IndexedKernel::withOp(KernelOp copy) const {
  IndexedKernel view = *this;
  view.op = copy;
  return view;
}

IndexedKernel IndexedKernel::cloneAfter(IRMapping &mapping) {
  OpBuilder builder(op.getContext());
  builder.setInsertionPointAfter(op);
  auto copy = cast<KernelOp>(builder.clone(*op, mapping));
  op.replaceAllUsesWith(copy);
  copy.getOutputsMutable().assign(op.getResults());
  return withOp(copy);
}

IndexedKernel IndexedKernel::createBefore(Value output) const {
  OpBuilder builder(op);
  IndexedKernel first = create(builder, getLoc(), host, output);
  first.sizesBefore = sizesBefore;
  first->setShapeClassAttr(op.getShapeClassAttr());
  return first;
}

void IndexedKernel::erase() {
  host.forget(op);
  op.erase();
}

TrialKernel::TrialKernel(const IndexedKernel &original)
    : IndexedKernel(original.withOp(original.getOp().clone())) {}

//===- Walks --------------------------------------------------------------===//

LogicalResult forEachWithExtents(
    Operation *root, function_ref<bool(Operation *)> wanted,
    function_ref<LogicalResult(Operation *, Extents &)> rewrite) {
  SmallVector<Block *> blocks;
  root->walk<WalkOrder::PreOrder>([&](Block *block) {
    if (isa<KernelOp, VariantsOp, TraceOp>(block->getParentOp()))
      return WalkResult::skip();
    if (llvm::any_of(llvm::make_pointer_range(*block), wanted))
      blocks.push_back(block);
    return WalkResult::advance();
  });
  for (Block *block : blocks) {
    Extents extents;
    for (Operation &op : llvm::make_early_inc_range(*block))
      if (!wanted(&op))
        extents.visit(&op);
      else if (failed(rewrite(&op, extents)))
        return failure();
  }
  return success();
}

FailureOr<Target> getTarget(ModuleOp module) {
  auto recorded = module->getAttrOfType<StringAttr>(targetAttrName);
  llvm::Expected<Target> target =
      Target::get(recorded ? recorded.str() : KernelPipelineOptions().target);
  if (!target)
    return emitError(module.getLoc(), llvm::toString(target.takeError()));
  return *target;
}

LogicalResult forEachKernel(
    ModuleOp module, function_ref<bool(KernelOp)> wanted,
    function_ref<LogicalResult(IndexedKernel &, const Target &)> rewrite) {
  auto kernelsOf = [&](Operation *op) {
    SmallVector<KernelOp> kernels;
    if (isa<VariantsOp>(op))
      for (Region &variant : op->getRegions())
        llvm::copy_if(variant.getOps<KernelOp>(), std::back_inserter(kernels),
                      wanted);
    else if (auto kernel = dyn_cast<KernelOp>(op); kernel && wanted(kernel))
      kernels.push_back(kernel);
    return kernels;
  };
  FailureOr<Target> target = failure();
  return forEachWithExtents(
      module, [&](Operation *op) { return !kernelsOf(op).empty(); },
      [&](Operation *op, Extents &host) {
        if (failed(target))
          target = getTarget(module);
        return success(succeeded(target) &&
                       llvm::all_of(kernelsOf(op), [&](KernelOp each) {
                         IndexedKernel kernel(each, host);
                         return succeeded(rewrite(kernel, *target));
                       }));
      });
}

LogicalResult
forEachKernelAt(ModuleOp module, Level level,
                function_ref<LogicalResult(KernelOp, const Target &)> rewrite) {
  FailureOr<Target> target = getTarget(module);
  if (failed(target))
    return failure();
  WalkResult walk = module.walk<WalkOrder::PreOrder>([&](KernelOp kernel) {
    return kernel.getLevel() == level && failed(rewrite(kernel, *target))
               ? WalkResult::interrupt()
               : WalkResult::skip();
  });
  return failure(walk.wasInterrupted());
}

} // namespace mlir::fuse::kernel
