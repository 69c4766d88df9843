// A kernel taken out of the IR to be worked on, its index maps as indices.

#include "Transforms/Kernel/Draft.h"

#include "Dialect/Fuse/Attributes.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::fuse {

// Variables that are not axes are told apart by their numbers. Their extent is
// a symbol that no host value has.
constexpr unsigned firstCoordinate = 1 << 16, firstSubscript = 2 << 16;
constexpr unsigned unknownExtent = ~0U;

Draft::Draft(Location loc, Extents &host)
    : loc(loc), host(host), region(std::make_unique<Region>()) {
  region->emplaceBlock();
}

/// Clones `from` into the empty `to`, and says what became of each op.
static IRMapping cloneBody(Block &from, Block &to, OpBuilder builder) {
  IRMapping mapping;
  for (BlockArgument argument : from.getArguments())
    mapping.map(argument,
                to.addArgument(argument.getType(), argument.getLoc()));
  for (Operation &op : from)
    builder.clone(op, mapping);
  return mapping;
}

Draft::Draft(KernelOp kernel, Extents &host) : Draft(kernel.getLoc(), host) {
  region->takeBody(kernel.getRegion());
  IndexSpace &space = getSpace();
  Indices sizes = host.valuesOf(kernel.getSizes());
  extents = space.fromAffine(kernel.getExtents(), {}, sizes);
  reach = space.fromAffine(kernel.getReach(), {}, sizes);
  auto load = [&](AffineMap map, auto variable) {
    Indices dims;
    for (unsigned number : llvm::seq(map.getNumDims()))
      dims.push_back(variable(number));
    return space.fromAffine(map, dims, sizes);
  };
  auto loadInBody = [&](AffineMap map) {
    return load(map, [&](unsigned number) {
      return number < extents.size() ? axis(number)
                                     : subscript(number - extents.size());
    });
  };

  for (BlockArgument inside : getBody().getArguments()) {
    unsigned number = inside.getArgNumber();
    if (number >= kernel.getNumBuffers()) {
      scalars[inside] = kernel.getOperand(number);
      continue;
    }
    AffineMap layout =
        cast<AffineMapAttr>(kernel.getLayouts()[number]).getValue();
    buffers[inside] = {
        kernel.getOperand(number),
        load(layout, [&](unsigned axis) { return coordinate(axis); }).front(),
        number >= kernel.getInputs().size()};
  }
  getBody().walk([&](Operation *op) {
    if (std::optional<IndexedOp> indexed = IndexedOp::get(op))
      indices[op] = loadInBody(indexed->map);
  });
  if (ScheduleAttr attribute = kernel.getScheduleAttr())
    schedule = attribute.getValue();
  if (std::optional<AffineMap> map = kernel.getRowStart())
    rowStart = loadInBody(*map).front();
  if (std::optional<AffineMap> map = kernel.getGrid())
    grid = loadInBody(*map).front();
  vectorized = kernel.getVectorized();
  if (auto text = kernel->getAttrOfType<StringAttr>(descriptionAttrName))
    description = text.str();
}

Draft::Draft(const Draft &other) : Draft(other.loc, other.host) {
  IRMapping mapping = cloneBody(other.getBody(), getBody(), atEnd());
  for (auto &[op, exprs] : other.indices)
    indices[mapping.lookup(op)] = exprs;
  for (auto [inside, buffer] : other.buffers)
    buffers[mapping.lookup(inside)] = buffer;
  for (auto [inside, outer] : other.scalars)
    scalars[mapping.lookup(inside)] = outer;
  extents = other.extents;
  reach = other.reach;
  schedule = other.schedule;
  rowStart = other.rowStart;
  grid = other.grid;
  vectorized = other.vectorized;
  description = other.description;
}

OpBuilder Draft::atEnd() const {
  OpBuilder builder(loc.getContext());
  builder.setInsertionPointToEnd(&getBody());
  return builder;
}

Index Draft::axis(unsigned number) const {
  return getSpace().axis(number, extents[number]);
}

Index Draft::coordinate(unsigned number) const {
  return getSpace().axis(firstCoordinate + number,
                         getSpace().symbol(unknownExtent));
}

Index Draft::subscript(unsigned number) const {
  return coordinate(firstSubscript - firstCoordinate + number);
}

std::optional<unsigned> Draft::subscriptNumber(const Atom &atom) {
  if (atom.kind != Atom::Kind::Axis || atom.number < firstSubscript)
    return std::nullopt;
  return atom.number - firstSubscript;
}

Index Draft::denseLayout(ArrayRef<Index> shape, ArrayRef<int64_t> order) const {
  Index offset = getSpace().constant(0);
  for (size_t i : llvm::seq(shape.size())) {
    size_t axis = order.empty() ? i : order[i];
    offset = offset * shape[axis] + coordinate(axis);
  }
  return offset;
}

Value Draft::addBuffer(const Buffer &buffer) {
  Value inside = getBody().addArgument(buffer.tensor.getType(), loc);
  buffers[inside] = buffer;
  return inside;
}

Value Draft::addScalar(Value outer) {
  Value inside = getBody().addArgument(outer.getType(), loc);
  scalars[inside] = outer;
  return inside;
}

Value Draft::outerOf(BlockArgument inside) const {
  return buffers.contains(inside) ? bufferOf(inside).tensor
                                  : scalars.at(inside);
}

Value Draft::read(OpBuilder &builder, Value buffer, Indices position,
                  ValueRange with, Value mask) {
  auto op = ReadOp::create(builder, loc, getBodyType(buffer.getType()), buffer,
                           mask, /*wide=*/nullptr, false, false, false,
                           noExprs(), with, ValueRange(), nullptr);
  indices[op] = std::move(position);
  return op;
}

void Draft::write(OpBuilder &builder, Value value, Value buffer,
                  Indices position, AxisSet over) {
  auto op = WriteOp::create(builder, loc, value, buffer, toAxisList(over),
                            /*wide=*/nullptr, noExprs(), ValueRange(),
                            ValueRange(), nullptr);
  indices[op] = std::move(position);
}

Index Draft::offsetOf(Operation *access) const {
  Substitution substitution;
  for (auto [number, index] : llvm::enumerate(indices.at(access)))
    substitution.set(coordinate(number), index);
  return substitution(bufferOf(IndexedOp::get(access)->buffer).layout);
}

DenseMap<Operation *, AxisSet> Draft::getVariation() const {
  return computeVariation(getBody(), [&](Operation *op) {
    AxisSet axes = 0;
    for (Index index : indices.lookup(op))
      index.walk([&](const Atom &atom) {
        if (atom.kind == Atom::Kind::Axis && atom.number < extents.size())
          axes |= axisBit(atom.number);
      });
    return axes;
  });
}

void Draft::substitute(Substitution &substitution) {
  extents = substitution(extents);
  reach = substitution(reach);
  getBody().walk([&](Operation *op) {
    if (auto found = indices.find(op); found != indices.end())
      found->second = substitution(found->second);
  });
  for (BlockArgument inside : getBody().getArguments())
    if (auto found = buffers.find(inside); found != buffers.end())
      found->second.layout = substitution(found->second.layout);
}

void Draft::erase(Operation *op) {
  op->walk([&](Operation *inner) { indices.erase(inner); });
  op->erase();
}

void Draft::prune() {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(getBody())))
    if (isOpTriviallyDead(&op))
      erase(&op);
  getBody().eraseArguments([&](BlockArgument inside) {
    return inside.use_empty() &&
           (buffers.erase(inside) || scalars.erase(inside));
  });
}

KernelOp Draft::emit(OpBuilder &builder) {
  prune();
  MLIRContext *context = loc.getContext();
  llvm::SmallSetVector<Index, 8> sizes;
  auto store = [&](ArrayRef<Index> exprs) {
    auto variable = [&](const Atom &atom) {
      if (atom.kind != Atom::Kind::Axis) {
        sizes.insert(atom.self);
        return getAffineSymbolExpr(llvm::find(sizes, atom.self) - sizes.begin(),
                                   context);
      }
      std::optional<unsigned> with = subscriptNumber(atom);
      return getAffineDimExpr(with ? extents.size() + *with
                                   : atom.number % firstCoordinate,
                              context);
    };
    return makeExprList(context, llvm::map_to_vector(exprs, [&](Index index) {
                          return index.toAffine(context, variable);
                        }));
  };
  auto storeIfSet = [&](Index index) {
    return index ? AffineMapAttr::get(store(index)) : AffineMapAttr();
  };
  AffineMap extentsMap = store(extents);
  getBody().walk([&](Operation *op) {
    if (std::optional<IndexedOp> indexed = IndexedOp::get(op))
      indexed->setMap(store(indices.at(op)));
  });

  // The op wants inputs, then outputs, then scalars.
  std::array<SmallVector<Value>, 3> operands;
  SmallVector<AffineMap> layouts;
  SmallVector<BlockArgument> arguments(getBody().getArguments());
  for (auto [kind, list] : llvm::enumerate(operands))
    for (BlockArgument inside : arguments) {
      bool isBuffer = buffers.contains(inside);
      if (kind != (isBuffer ? size_t{bufferOf(inside).isOutput} : 2))
        continue;
      list.push_back(outerOf(inside));
      if (isBuffer)
        layouts.push_back(store(bufferOf(inside).layout));
      inside.replaceAllUsesWith(getBody().addArgument(inside.getType(), loc));
    }
  getBody().eraseArguments(0, arguments.size());

  AffineMap reachMap = store(reach);
  AffineMapAttr rowStartMap = storeIfSet(rowStart), gridMap = storeIfSet(grid);
  auto sizeValues = llvm::map_to_vector(
      sizes, [&](Index size) { return host.build(builder, loc, size); });
  auto kernel = KernelOp::create(
      builder, loc, ValueRange(operands[1]).getTypes(), operands[0],
      operands[1], operands[2], sizeValues, extentsMap,
      builder.getAffineMapArrayAttr(layouts), reachMap,
      schedule ? ScheduleAttr::get(context, *schedule) : ScheduleAttr(),
      rowStartMap, vectorized, gridMap);
  kernel->setAttr(descriptionAttrName, builder.getStringAttr(description));
  kernel.getRegion().takeBody(*region);
  return kernel;
}

void replaceKernel(KernelOp kernel, Draft &draft) {
  OpBuilder builder(kernel);
  kernel.replaceAllUsesWith(draft.emit(builder).getResults());
  draft.host.forget(kernel);
  kernel.erase();
}

LogicalResult forEachWithExtents(
    Operation *root, TypeID kind,
    function_ref<LogicalResult(Operation *, Extents &)> rewrite) {
  auto isWanted = [&](Operation &op) {
    return op.getName().getTypeID() == kind;
  };
  SmallVector<Block *> blocks;
  root->walk([&](Block *block) {
    if (llvm::any_of(*block, isWanted))
      blocks.push_back(block);
  });
  for (Block *block : blocks) {
    Extents extents;
    for (Operation &op : llvm::make_early_inc_range(*block))
      if (!isWanted(op))
        extents.visit(&op);
      else if (failed(rewrite(&op, extents)))
        return failure();
  }
  return success();
}

} // namespace mlir::fuse
