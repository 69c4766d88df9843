// Syntax and verifiers of the kernel-level ops.

#include "Dialect/Kernel/KernelOps.h"

#include "Dialect/Fuse/Bodies.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::fuse {

//===- Syntax -------------------------------------------------------------===//

AffineMap makeExprList(MLIRContext *context, ArrayRef<AffineExpr> exprs) {
  return AffineMap::inferFromExprList({exprs}, context).front();
}

static void printExprs(OpAsmPrinter &printer, Operation *, AffineMapAttr map) {
  printer << '[';
  llvm::interleaveComma(map.getValue().getResults(), printer.getStream());
  printer << ']';
}

static ParseResult parseExprs(OpAsmParser &parser, AffineMapAttr &map) {
  constexpr unsigned namesOfEachKind = 256;
  MLIRContext *context = parser.getContext();
  SmallVector<std::pair<StringRef, AffineExpr>> names;
  auto name = [&](const char *letter, unsigned number) {
    return StringAttr::get(context, letter + Twine(number)).getValue();
  };
  for (unsigned i : llvm::seq(namesOfEachKind)) {
    names.emplace_back(name("d", i), getAffineDimExpr(i, context));
    names.emplace_back(name("s", i), getAffineSymbolExpr(i, context));
  }
  SmallVector<AffineExpr> exprs;
  if (parser.parseCommaSeparatedList(OpAsmParser::Delimiter::Square, [&] {
        return parser.parseAffineExpr(names, exprs.emplace_back());
      }))
    return failure();
  map = AffineMapAttr::get(makeExprList(context, exprs));
  return success();
}

static void printExprLists(OpAsmPrinter &printer, Operation *op,
                           ArrayAttr maps) {
  printer << '(';
  llvm::interleaveComma(
      maps.getAsRange<AffineMapAttr>(), printer,
      [&](AffineMapAttr map) { printExprs(printer, op, map); });
  printer << ')';
}

static ParseResult parseExprLists(OpAsmParser &parser, ArrayAttr &maps) {
  SmallVector<Attribute> list;
  if (parser.parseCommaSeparatedList(OpAsmParser::Delimiter::Paren, [&] {
        AffineMapAttr map;
        ParseResult result = parseExprs(parser, map);
        list.push_back(map);
        return result;
      }))
    return failure();
  maps = ArrayAttr::get(parser.getContext(), list);
  return success();
}

void ScheduleAttr::print(AsmPrinter &printer) const {
  printer << "<\"" << getValue().str() << "\">";
}

Attribute ScheduleAttr::parse(AsmParser &parser, Type) {
  std::string text;
  SMLoc where = parser.getCurrentLocation();
  if (parser.parseLess() || parser.parseString(&text) || parser.parseGreater())
    return {};
  Schedule schedule;
  if (llvm::Error error = schedule.update(text)) {
    parser.emitError(where, llvm::toString(std::move(error)));
    return {};
  }
  return get(parser.getContext(), schedule);
}

} // namespace mlir::fuse

#define GET_ATTRDEF_CLASSES
#include "mlir-fuse/Dialect/KernelAttrs.cpp.inc"

#define GET_OP_CLASSES
#include "mlir-fuse/Dialect/KernelOps.cpp.inc"

namespace mlir::fuse {

void FuseDialect::addKernelOps() {
  addAttributes<ScheduleAttr>();
  addOperations<
#define GET_OP_LIST
#include "mlir-fuse/Dialect/KernelOps.cpp.inc"
      >();
}

Attribute FuseDialect::parseAttribute(DialectAsmParser &parser,
                                      Type type) const {
  StringRef mnemonic;
  Attribute attribute;
  if (!generatedAttributeParser(parser, &mnemonic, type, attribute).has_value())
    parser.emitError(parser.getNameLoc(), "unknown fuse attribute: ")
        << mnemonic;
  return attribute;
}

void FuseDialect::printAttribute(Attribute attribute,
                                 DialectAsmPrinter &printer) const {
  (void)generatedAttributePrinter(attribute, printer);
}

//===- Axes ---------------------------------------------------------------===//

AxisSet toAxisSet(ArrayRef<int64_t> axes) {
  AxisSet set = 0;
  for (int64_t axis : axes)
    set |= axisBit(axis);
  return set;
}

SmallVector<int64_t> toAxisList(AxisSet axes) {
  SmallVector<int64_t> list;
  for (; axes; axes &= axes - 1)
    list.push_back(llvm::countr_zero(axes));
  return list;
}

std::optional<IndexedOp> IndexedOp::get(Operation *op) {
  return TypeSwitch<Operation *, std::optional<IndexedOp>>(op)
      .Case<ReadOp, WriteOp, PositionOp, WithinOp>([](auto op) {
        BlockArgument buffer;
        if constexpr (requires { op.getBuffer(); })
          buffer = dyn_cast<BlockArgument>(op.getBuffer());
        return IndexedOp{op,
                         op.getMap(),
                         op.getWith(),
                         op.getAtMutable(),
                         op.getLaneAxis(),
                         buffer};
      })
      .Default(std::nullopt);
}

void IndexedOp::setMap(AffineMap replacement) const {
  op->setAttr("map", AffineMapAttr::get(replacement));
}

void IndexedOp::setLaneAxis(std::optional<int64_t> axis) const {
  TypeSwitch<Operation *>(op).Case<ReadOp, WriteOp, PositionOp, WithinOp>(
      [&](auto op) { op.setLaneAxis(axis); });
}

DenseMap<Operation *, AxisSet>
computeVariation(Block &body, function_ref<AxisSet(Operation *)> ownAxes) {
  DenseMap<Operation *, AxisSet> variation;
  for (Operation &op : body) {
    AxisSet axes = ownAxes(&op);
    for (Value operand : op.getOperands())
      axes |= variation.lookup(operand.getDefiningOp());
    if (auto fold = dyn_cast<FoldOp>(op))
      axes &= ~toAxisSet(fold.getOver());
    if (isa<ContractOp>(op))
      axes &= ~axisBit(matmul::K);
    variation[&op] = axes;
  }
  return variation;
}

//===- Verifiers ----------------------------------------------------------===//

static LogicalResult verifyNames(Operation *op, AffineMap map, size_t dims,
                                 size_t symbols) {
  if (map.getNumDims() > dims || map.getNumSymbols() > symbols)
    return op->emitOpError()
           << "expected at most " << dims << " dimensions and " << symbols
           << " sizes, got " << AffineMapAttr::get(map);
  return success();
}

LogicalResult KernelOp::verify() {
  size_t symbols = getSizes().size();
  if (getNumAxes() > maxAxes)
    return emitOpError() << "expected at most " << maxAxes << " axes";
  bool tiled = getSchedule() && getScheduleAttr().getValue().tiling.enabled;
  if (tiled && getNumAxes() != matmul::Shares + 1)
    return emitOpError("expected five axes, since it is tiled");
  if (!getGrid() && llvm::range_size(getOps<ContractOp>()) != size_t{tiled})
    return emitOpError("expected one contraction if it is tiled, else none");
  if (getSchedule() && !tiled && getNumAxes() != Parts + 1)
    return emitOpError("expected three axes, since it has a schedule");
  if (!getSchedule() && (getVectorized() || getGrid()))
    return emitOpError("expected a schedule");
  if (getLayouts().size() != getNumBuffers())
    return emitOpError() << "expected " << getNumBuffers() << " layouts, got "
                         << getLayouts().size();
  for (auto [layout, buffer] : llvm::zip(
           getLayouts().getAsValueRange<AffineMapAttr>(), getOperands())) {
    if (layout.getNumResults() != 1)
      return emitOpError("expected one offset in each layout");
    if (failed(verifyNames(*this, layout,
                           cast<ShapedType>(buffer.getType()).getRank(),
                           symbols)))
      return failure();
  }
  return success(succeeded(verifyNames(*this, getExtents(), 0, symbols)) &&
                 succeeded(verifyNames(*this, getReach(), 0, symbols)));
}

static LogicalResult verifyIndexed(KernelOp kernel, const IndexedOp &indexed) {
  Operation *op = indexed.op;
  if (failed(verifyNames(op, indexed.map,
                         kernel.getNumAxes() + indexed.with.size(),
                         kernel.getSizes().size())))
    return failure();
  if (isa<PositionOp, WithinOp>(op))
    return success();

  bool writes = isa<WriteOp>(op);
  if (!indexed.buffer ||
      writes != (indexed.buffer.getArgNumber() >= kernel.getInputs().size()))
    return op->emitOpError() << "expected an " << (writes ? "output" : "input")
                             << " of the kernel";
  auto type = cast<ShapedType>(indexed.buffer.getType());
  if (indexed.map.getNumResults() != type.getRank())
    return op->emitOpError() << "expected " << type.getRank()
                             << " indices, got " << indexed.map.getNumResults();
  Value element = writes ? op->getOperand(0) : op->getResult(0);
  if (getElementTypeOrSelf(element) != getBodyType(type))
    return op->emitOpError() << "expected elements of " << getBodyType(type)
                             << ", got " << element.getType();
  return success();
}

static LogicalResult verifyOver(KernelOp kernel, Operation *op,
                                ArrayRef<int64_t> axes) {
  for (int64_t axis : axes)
    if (axis < 0 || axis >= kernel.getNumAxes())
      return op->emitOpError() << "expected axis below " << kernel.getNumAxes()
                               << ", got " << axis;
  return success();
}

LogicalResult KernelOp::verifyRegions() {
  TypeRange arguments = getOperands().drop_back(getSizes().size()).getTypes();
  if (!llvm::equal(getBody()->getArgumentTypes(), arguments))
    return emitOpError() << "expected the body to take (" << arguments << ")";

  WalkResult walk = getBody()->walk([&](Operation *op) -> WalkResult {
    if (auto write = dyn_cast<WriteOp>(op);
        write && failed(verifyOver(*this, op, write.getOver())))
      return failure();
    if (auto fold = dyn_cast<FoldOp>(op))
      return verifyOver(*this, op, fold.getOver());
    std::optional<IndexedOp> indexed = IndexedOp::get(op);
    return indexed ? verifyIndexed(*this, *indexed) : success();
  });
  if (walk.wasInterrupted() || getGrid())
    return failure(walk.wasInterrupted());

  DenseMap<Operation *, AxisSet> variation =
      computeVariation(*getBody(), [&](Operation *op) {
        AxisSet axes = 0;
        if (std::optional<IndexedOp> indexed = IndexedOp::get(op))
          for (unsigned axis : llvm::seq(getNumAxes()))
            axes |= indexed->map.isFunctionOfDim(axis) ? axisBit(axis) : 0;
        return axes;
      });
  for (Operation &op : *getBody()) {
    if (op.getNumRegions() && !isa<FoldOp>(op))
      return op.emitOpError("cannot stand in a loop-free kernel");
    auto write = dyn_cast<WriteOp>(op);
    if (AxisSet extra =
            write ? variation[&op] & ~toAxisSet(write.getOver()) : 0)
      return write.emitOpError()
             << "varies over axis " << llvm::countr_zero(extra)
             << ", which it is not written over";
  }
  return success();
}

bool SourceOp::isOneLoad(Value value) {
  auto read = value.getDefiningOp<ReadOp>();
  auto vector = dyn_cast<VectorType>(value.getType());
  return read && !read.getMask() && !read.getReversed() && !read.getAcross() &&
         !getElementTypeOrSelf(value).isInteger(1) &&
         (!vector || read.getWide() == vector.getNumElements());
}

LogicalResult SourceOp::verify() {
  if (!isOneLoad(getRead()))
    return emitOpError("expected a read that is one unconditional load");
  return success();
}

LogicalResult FoldOp::verifyRegions() {
  SmallVector<Type> state = getBodyTypes(getResultTypes());
  SmallVector<Type> elements = getBodyTypes(getInputs().getTypes());
  if (std::optional<StringRef> form = getForm()) {
    size_t size = form == expSum ? 2 : form == moments ? 3 : 0;
    if (isOrdered() || elements.size() != 1 || !isa<FloatType>(elements[0]) ||
        state != SmallVector<Type>(size, elements[0]))
      return emitOpError() << "does not have the form '" << *form << "'";
    elements = state;
  }
  if (isOrdered() ? getBodyTypes(getInits().getTypes()) != state
                  : !getInits().empty() || elements != state)
    return emitOpError("expected either inits of the results' types, or an "
                       "identity and inputs of them");
  if (!isOrdered() && failed(verifyIdentity(*this, getIdentityAttr(), state)))
    return failure();
  SmallVector<Type> arguments = state;
  llvm::append_range(arguments, elements);
  return verifyBody(*this, arguments, state);
}

} // namespace mlir::fuse
