// Syntax and verifiers of a kernel, the ops that say what it computes, and its
// launch.

#include "Dialect/Kernel/KernelOps.h"

#include "Dialect/Fuse/Bodies.h"
#include "Dialect/Kernel/MatrixInstructions.h"
#include "Dialect/Kernel/TileOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::fuse::kernel {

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

} // namespace mlir::fuse::kernel

#define GET_OP_CLASSES
#include "Dialect/Kernel/KernelOps.cpp.inc"

namespace mlir::fuse::kernel {

void KernelDialect::initialize() {
  addAttributesAndTypes();
  addTileOps();
  addOperations<
#define GET_OP_LIST
#include "Dialect/Kernel/KernelOps.cpp.inc"
      >();
}

//===- Queries ------------------------------------------------------------===//

void KernelOp::build(OpBuilder &, OperationState &state, ValueRange inputs,
                     ValueRange outputs, ValueRange scalars, ValueRange sizes,
                     const Properties &others) {
  auto &properties = state.getOrAddProperties<Properties>() = others;
  for (auto [size, operands] :
       llvm::zip(properties.operandSegmentSizes,
                 std::array{inputs, outputs, scalars, sizes})) {
    state.addOperands(operands);
    size = static_cast<int32_t>(operands.size());
  }
  state.addTypes(outputs.getTypes());
  state.addRegion();
}

ExtentRange KernelOp::getRange(unsigned axis) {
  ArrayRef<int64_t> numbers = getRanges().value_or(ArrayRef<int64_t>());
  size_t first = size_t{3} * axis;
  if (numbers.size() < first + 3)
    return {};
  return {numbers[first], numbers[first + 1], numbers[first + 2]};
}

void KernelOp::setRanges(ArrayRef<ExtentRange> ranges) {
  SmallVector<int64_t> numbers;
  for (ExtentRange range : ranges)
    numbers.append({range.least, range.typical, range.most});
  setRangesAttr(DenseI64ArrayAttr::get(getContext(), numbers));
}

std::optional<IndexedOp> IndexedOp::get(Operation *op) {
  return TypeSwitch<Operation *, std::optional<IndexedOp>>(op)
      .Case<LoadOp, StoreOp, AddressOp, PositionOp, WithinOp>([](auto op) {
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
  TypeSwitch<Operation *>(op)
      .Case<LoadOp, StoreOp, AddressOp, PositionOp, WithinOp>(
          [&](auto op) { op.setMap(replacement); });
}

void IndexedOp::setLaneAxis(std::optional<int64_t> axis) const {
  TypeSwitch<Operation *>(op)
      .Case<LoadOp, StoreOp, AddressOp, PositionOp, WithinOp>(
          [&](auto op) { op.setLaneAxis(axis); });
}

Value IndexedOp::getElements() const {
  return isa<StoreOp>(op) ? op->getOperand(0) : op->getResult(0);
}

std::optional<unsigned> getRowAxis(Operation *op) {
  return TypeSwitch<Operation *, std::optional<unsigned>>(op)
      .Case<ScanOp, SortOp, LoadOp, StoreOp>(
          [](auto op) { return op.getAxis(); })
      .Default(std::nullopt);
}

bool goesInOrder(KernelOp kernel) {
  return llvm::any_of(*kernel.getBody(),
                      [](Operation &op) { return getRowAxis(&op); });
}

bool takesTurns(KernelOp kernel) {
  return llvm::any_of(*kernel.getBody(), [](Operation &op) {
    return isa<LoadOp, StoreOp>(op) && getRowAxis(&op);
  });
}

Variation computeVariation(Block &body,
                           function_ref<AxisSet(Operation *)> ownAxes) {
  Variation variation;
  for (Operation &op : body) {
    AxisSet axes = ownAxes(&op);
    for (Value operand : op.getOperands())
      axes |= variation.lookup(operand.getDefiningOp());
    if (auto reduce = dyn_cast<ReduceOp>(op))
      axes &= ~toAxisSet(reduce.getOver());
    if (auto contraction = dyn_cast<ContractOp>(op))
      axes &= ~axisBit(contraction.getDepth());
    if (std::optional<unsigned> axis = getRowAxis(&op))
      axes |= axisBit(*axis);
    // The position in a row tells which part it lies in.
    if (auto scan = dyn_cast<ScanOp>(op); scan && scan.getPartial())
      axes &= ~axisBit(Parts);
    variation[&op] = axes;
  }
  return variation;
}

Variation computeTileScopes(Block &body, Variation variation) {
  using namespace matmul;
  for (Operation &op : body) {
    AxisSet scope = variation.lookup(&op) & tileBits;
    for (Value operand : op.getOperands())
      scope |= variation.lookup(operand.getDefiningOp());
    if (auto contraction = dyn_cast<ContractOp>(op))
      scope = mBit | axisBit(contraction.getSide(1));
    if (isa<ConvertLayoutOp>(op))
      scope |= layoutOf(op.getResult(0)).getAxes();
    if (auto store = dyn_cast<StoreOp>(op))
      scope = toAxisSet(store.getOver()) & tileBits;
    variation[&op] = isa<ReduceOp>(op) ? mBit : scope;
  }
  return variation;
}

bool isSwept(KernelOp kernel) {
  return !kernel.getOps<ReduceOp>().empty() ||
         llvm::any_of(kernel.getOps<ContractOp>(),
                      std::mem_fn(&ContractOp::getChained));
}

Value skipBroadcast(Value value) {
  auto broadcast = value.getDefiningOp<BroadcastOp>();
  return broadcast ? broadcast.getSource() : value;
}

ReduceOp findMaximum(WeightOp weight) {
  return skipBroadcast(weight.getMaximum()).getDefiningOp<ReduceOp>();
}

ContractOp findContraction(KernelOp kernel) {
  auto contractions = kernel.getOps<ContractOp>();
  return contractions.empty() ? ContractOp() : *contractions.begin();
}

//===- The kernel ---------------------------------------------------------===//

static KernelOp kernelOf(Operation *op) {
  return op->getParentOfType<KernelOp>();
}

LogicalResult verifyInKernel(Operation *op) {
  if (!kernelOf(op))
    return op->emitOpError("expected to stand in a fuse_kernel.kernel");
  return success();
}

static LogicalResult verifyNames(Operation *op, AffineMap map, size_t dims,
                                 size_t symbols) {
  if (map.getNumDims() > dims || map.getNumSymbols() > symbols)
    return op->emitOpError()
           << "expected at most " << dims << " dimensions and " << symbols
           << " sizes, got " << AffineMapAttr::get(map);
  return success();
}

static LogicalResult verifyMaps(KernelOp kernel) {
  size_t symbols = kernel.getSizes().size();
  if (kernel.getOffsets().size() != kernel.getNumBuffers())
    return kernel.emitOpError()
           << "expected " << kernel.getNumBuffers() << " offsets, got "
           << kernel.getOffsets().size();
  auto verifyOne = [&](std::optional<AffineMap> map,
                       size_t dims) -> LogicalResult {
    if (map && map->getNumResults() != 1)
      return kernel.emitOpError()
             << "expected one expression, got " << AffineMapAttr::get(*map);
    return map ? verifyNames(kernel, *map, dims, symbols) : success();
  };
  for (auto [offset, buffer] :
       llvm::zip(kernel.getOffsets().getAsValueRange<AffineMapAttr>(),
                 kernel.getOperands()))
    if (failed(verifyOne(offset, cast<ShapedType>(buffer.getType()).getRank())))
      return failure();
  for (std::optional<AffineMap> map :
       {std::optional(kernel.getExtents()), std::optional(kernel.getBounds()),
        kernel.getAssumeZero(), kernel.getAssumeNonnegative()})
    if (map && failed(verifyNames(kernel, *map, 0, symbols)))
      return failure();
  return success(succeeded(verifyOne(kernel.getGrid(), 0)) &&
                 succeeded(verifyOne(kernel.getRowStart(), 1)));
}

LogicalResult KernelOp::verify() {
  if (getNumAxes() > maxAxes)
    return emitOpError() << "expected at most " << maxAxes << " axes";
  if (!llvm::all_of(getScalars().getTypes(),
                    std::mem_fn(&Type::isIntOrIndexOrFloat)))
    return emitOpError("expected scalars that are integers or floats");
  if (!getSchedule() && getLevel() != Level::Points)
    return emitOpError("expected a schedule");
  if (!getCollapsed() && (getSchedule() || getRanges()))
    return emitOpError("expected collapsed axes");
  if (getRoles() && (getCollapsed() || getRoles()->size() != getNumAxes() ||
                     llvm::any_of(*getRoles(), [](int64_t role) {
                       return role < 0 || role > matmul::Batch;
                     })))
    return emitOpError("expected a role from 0 to 4 for each axis, until they "
                       "are collapsed");
  if (getGrid().has_value() != (getLevel() >= Level::Loops))
    return emitOpError("expected a grid if it has loops, and else none");
  if (getTypical() && getTypical()->size() != 2)
    return emitOpError("expected a typical extent of the rows and of a row");
  if (getRanges() && llvm::any_of(*getRanges(), [](int64_t number) {
        return number < 0 || number > ExtentRange::unbounded;
      }))
    return emitOpError("expected ranges from 0 to 2^60");
  for (AffineExpr extent : getExtents().getResults())
    if (auto known = dyn_cast<AffineConstantExpr>(extent);
        known && known.getValue() < 0)
      return emitOpError() << "expected no negative extent, got "
                           << known.getValue();
  TypeRange arguments = getOperands().drop_back(getSizes().size()).getTypes();
  // Canonicalization may make an operand's shape more static than the body's.
  auto fits = [](Type inside, Type outer) {
    return getElementTypeOrSelf(inside) == getElementTypeOrSelf(outer) &&
           isa<RankedTensorType>(inside) == isa<RankedTensorType>(outer) &&
           succeeded(verifyCompatibleShape(inside, outer));
  };
  if (!llvm::equal(getBody()->getArgumentTypes(), arguments, fits))
    return emitOpError() << "expected the body to take (" << arguments << ")";
  return verifyMaps(*this);
}

static bool isArithmetic(Operation *op) {
  return isa_and_present<arith::ArithDialect, math::MathDialect>(
      op->getDialect());
}

/// Checks that `op` takes and gives only what a kernel of `level` has.
static LogicalResult verifyLevel(Operation *op, Level level) {
  bool isLoopFree = level <= Level::Tiles;
  bool isOfPoints = isArithmetic(op) ||
                    isa<LoadOp, StoreOp, PositionOp, WithinOp, RequireOp,
                        ReduceOp, ScanOp, SortOp, ContractOp, WeightOp>(op);
  bool isMailbox =
      isa<AddressOp>(op) && llvm::all_of(op->getUsers(), llvm::IsaPred<ScanOp>);
  if (isLoopFree && !isOfPoints && !isMailbox &&
      (level == Level::Points || !isa<BroadcastOp, ConvertLayoutOp>(op)))
    return op->emitOpError("cannot stand in a loop-free kernel");
  if (!isLoopFree && isa<WeightOp, SortOp>(op))
    return op->emitOpError("cannot stand in a kernel with loops");
  if (level == Level::Threads
          ? isa<ReduceOp, ScanOp, ContractOp, BroadcastOp, ConvertLayoutOp,
                SliceOp, ThreadOffsetOp, PositionsOp, InsideOp, AnyOp,
                LoadSharedOp, StoreSharedOp, AsyncCopyOp, AcquireOp, ReleaseOp>(
                op)
          : isa<AllReduceOp, MmaOp, CopyOp, LoadMatricesOp>(op))
    return op->emitOpError()
           << "cannot stand in a kernel of " << stringifyLevel(level);
  for (Type type : op->getResultTypes())
    if (isTile(type) ? level == Level::Points || level == Level::Threads
                     : level != Level::Threads && isa<ShapedType>(type))
      return op->emitOpError() << "cannot give " << type << " in a kernel of "
                               << stringifyLevel(level);
  return success();
}

static LogicalResult verifyVariation(KernelOp kernel,
                                     const Variation &variation) {
  for (Operation &op : *kernel.getBody()) {
    auto store = dyn_cast<StoreOp>(op);
    if (AxisSet extra =
            store ? variation.lookup(&op) & ~toAxisSet(store.getOver()) : 0)
      return store.emitOpError()
             << "varies over axis " << llvm::countr_zero(extra)
             << ", which it is not stored over";
    WalkResult walk = op.walk([&](Operation *inner) {
      return inner != &op && llvm::any_of(inner->getOperands(),
                                          [&](Value operand) {
                                            return variation.lookup(
                                                operand.getDefiningOp());
                                          })
                 ? WalkResult::interrupt()
                 : WalkResult::advance();
    });
    if (walk.wasInterrupted())
      return op.emitOpError("expected a body that is the same at every point");
  }
  return success();
}

LogicalResult KernelOp::verifyRegions() {
  WalkResult walk = getBody()->walk([&](Operation *op) -> WalkResult {
    if (isa<ReduceOp, ScanOp, SortOp, AllReduceOp>(op->getParentOp()))
      return success();
    return verifyLevel(op, getLevel());
  });
  if (walk.wasInterrupted())
    return failure();
  bool isTiled = getSchedule() ? getSchedule()->tiling.enabled != 0
                               : findContraction(*this) != nullptr;
  unsigned axes = isTiled ? matmul::SplitK + 1 : Parts + 1;
  if ((getCollapsed() || isTiled) && (!getCollapsed() || getNumAxes() != axes))
    return emitOpError() << "expected " << axes << " collapsed axes";
  if (getLevel() >= Level::Loops)
    return success();

  if (getOps<ContractOp>().empty() == isTiled)
    return emitOpError("expected a contraction if it is tiled, else none");
  Variation variation = computeVariation(*getBody(), [&](Operation *op) {
    AxisSet axes = 0;
    if (std::optional<IndexedOp> indexed = IndexedOp::get(op))
      for (unsigned axis : llvm::seq(getNumAxes()))
        axes |= indexed->map.isFunctionOfDim(axis) ? axisBit(axis) : 0;
    return axes;
  });
  return success(
      succeeded(verifyVariation(*this, variation)) &&
      (!getCollapsed() || succeeded(verifySchedule(*this, variation))));
}

LogicalResult VariantsOp::verifyRegions() {
  if (getVariants().empty())
    return emitOpError("expected at least one variant");
  for (Region &variant : getVariants()) {
    auto yield = dyn_cast<YieldOp>(variant.front().back());
    if (!yield || yield.getOperandTypes() != getResultTypes())
      return emitOpError("expected each variant to yield its results");
  }
  return success();
}

//===- Indexed ops --------------------------------------------------------===//

/// Whether a thread can read `part` at each of its elements of `whole`.
static bool isAvailableIn(const Layout &part, const Layout &whole) {
  return part.hasSameThreads(whole.only(part.getAxes()));
}

static LogicalResult verifyPlacement(KernelOp kernel,
                                     const IndexedOp &indexed) {
  Operation *op = indexed.op;
  size_t count = kernel.getLevel() >= Level::Loops ? kernel.getNumAxes() : 0;
  if (indexed.at.size() != count && (!indexed.at.empty() || count == 0))
    return op->emitOpError()
           << "expected " << count << " positions, got " << indexed.at.size();
  for (unsigned axis : llvm::seq<unsigned>(indexed.at.size(), count))
    if (indexed.map.isFunctionOfDim(axis))
      return op->emitOpError() << "expected a position along axis " << axis;
  const Layout &layout = layoutOf(indexed.getElements());
  for (auto [axis, at] : llvm::enumerate(OperandRange(indexed.at))) {
    const Layout &own = layoutOf(at);
    if (!getElementTypeOrSelf(at).isInteger(kernel.getSchedule()->indexBits) ||
        isa<VectorType>(at.getType()) || own.getAxes() & ~axisBit(axis) ||
        own.getNumLanes() > 1 || !isAvailableIn(own, layout))
      return op->emitOpError() << "cannot be placed at " << at.getType()
                               << " along axis " << axis;
  }
  if (std::optional<WeightedDigit> lanes = layout.getLaneDigit();
      lanes && lanes->weight != 1)
    return op->emitOpError("expected lanes that are neighbours");
  for (Value subscript : indexed.with)
    if (!getElementTypeOrSelf(subscript).isSignlessInteger() ||
        !isAvailableIn(layoutOf(subscript), layout))
      return op->emitOpError()
             << "cannot take subscripts of " << subscript.getType();
  if (indexed.laneAxis && (*indexed.laneAxis < 0 ||
                           *indexed.laneAxis >= int64_t{indexed.at.size()}))
    return op->emitOpError("expected a lane axis that has a position");
  return success();
}

static LogicalResult verifyIndexed(Operation *op) {
  KernelOp kernel = kernelOf(op);
  IndexedOp indexed = *IndexedOp::get(op);
  if (failed(verifyNames(op, indexed.map,
                         kernel.getNumAxes() + indexed.with.size(),
                         kernel.getSizes().size())) ||
      failed(verifyPlacement(kernel, indexed)))
    return failure();
  if (isa<PositionOp, WithinOp>(op))
    return success();

  bool isOfOutput = isa<StoreOp>(op) || getRowAxis(op);
  if (!indexed.buffer || indexed.buffer.getOwner() != kernel.getBody() ||
      (!isa<AddressOp>(op) && isOfOutput != (indexed.buffer.getArgNumber() >=
                                             kernel.getInputs().size())))
    return op->emitOpError()
           << "expected an " << (isOfOutput ? "output" : "input")
           << " of the kernel";
  auto type = cast<ShapedType>(indexed.buffer.getType());
  if (indexed.map.getNumResults() != type.getRank())
    return op->emitOpError() << "expected " << type.getRank()
                             << " indices, got " << indexed.map.getNumResults();
  Type element = getElementTypeOrSelf(indexed.getElements());
  if (isa<AddressOp>(op) ? !isa<LLVM::LLVMPointerType>(element)
                         : element != getBodyType(type))
    return op->emitOpError() << "expected elements of " << getBodyType(type)
                             << ", got " << indexed.getElements().getType();
  return success();
}

static LogicalResult verifyMask(Operation *op, Value mask, Value elements) {
  if (mask && (!getElementTypeOrSelf(mask).isInteger(1) ||
               (isa<ReduceOp>(op) && (kernelOf(op).getLevel() != Level::Loops ||
                                      layoutOf(mask).getNumLanes() > 1)) ||
               !isAvailableIn(layoutOf(mask), layoutOf(elements))))
    return op->emitOpError() << "cannot take a mask of " << mask.getType();
  return success();
}

static LogicalResult verifyOver(Operation *op, ArrayRef<int64_t> axes) {
  unsigned count = kernelOf(op).getNumAxes();
  for (int64_t axis : axes)
    if (axis < 0 || axis >= count)
      return op->emitOpError()
             << "expected axis below " << count << ", got " << axis;
  return success();
}

LogicalResult LoadOp::verify() {
  if (IntegerAttr axis = getAxisAttr();
      axis && failed(verifyOver(*this, axis.getInt())))
    return failure();
  return success(succeeded(verifyIndexed(*this)) &&
                 succeeded(verifyMask(*this, getMask(), getResult())));
}

LogicalResult StoreOp::verify() {
  if (IntegerAttr axis = getAxisAttr();
      axis && !llvm::is_contained(getOver(), axis.getInt()))
    return emitOpError("expected to be in order along an axis that it is over");
  return success(succeeded(verifyIndexed(*this)) &&
                 succeeded(verifyOver(*this, getOver())) &&
                 succeeded(verifyMask(*this, getMask(), getValue())));
}

LogicalResult AddressOp::verify() { return verifyIndexed(*this); }

LogicalResult PositionOp::verify() {
  if (getMap().getNumResults() != 1 ||
      !getElementTypeOrSelf(getType()).isSignlessInteger())
    return emitOpError("expected one expression, and an integer result");
  return verifyIndexed(*this);
}

LogicalResult WithinOp::verify() {
  if (!getElementTypeOrSelf(getType()).isInteger(1))
    return emitOpError() << "expected a result of i1, got " << getType();
  return verifyIndexed(*this);
}

LogicalResult RequireOp::verify() {
  if (!getElementTypeOrSelf(getCondition()).isInteger(1))
    return emitOpError("expected a condition of i1");
  return success();
}

//===- Reductions and contractions ----------------------------------------===//

static LogicalResult verifyLayouts(ReduceOp reduce) {
  const Layout &from = layoutOf(reduce.getInputs().front());
  const Layout &to = layoutOf(reduce.getResult(0));
  auto allHave = [](ValueRange values, const Layout &layout) {
    return llvm::all_of(values,
                        [&](Value value) { return layoutOf(value) == layout; });
  };
  if (!allHave(reduce.getInputs(), from) || !allHave(reduce.getResults(), to) ||
      !allHave(reduce.getInits(), to))
    return reduce.emitOpError(
        "expected one layout for the inputs, and one for inits and results");
  if (!from.getAxes() && !to.getAxes())
    return success();
  unsigned axis = reduce.getAxis();
  if (reduce.getOver().size() != 1 || axis >= maxTileAxes ||
      !from.getDigits(Digit::Splat).empty())
    return reduce.emitOpError("expected one axis of a tile that has no splat");
  Layout withLanes = from.without(axis, Digit::Register);
  Layout withThreads = withLanes.without(axis, Digit::Lane);
  if (to != withLanes && to != withThreads && to != from.with(axis, {}))
    return reduce.emitOpError(
        "expected a result without the axis's registers, lanes or all digits");
  if (reduce.isOrdered() && !withLanes[axis].empty())
    return reduce.emitOpError(
        "expected an ordered axis to lie in one thread's registers");
  if (to != withLanes && to != withThreads && !reduce.getInits().empty())
    return reduce.emitOpError("expected no init, since it combines threads");
  return success();
}

LogicalResult ReduceOp::verifyRegions() {
  if (getInputs().empty() || getResults().empty() || getOver().empty())
    return emitOpError("expected inputs, results and axes");
  SmallVector<Type> state = getBodyTypes(getResultTypes());
  SmallVector<Type> elements = getBodyTypes(getInputs().getTypes());
  if (std::optional<OnlineForm> form = getForm()) {
    size_t size = form == OnlineForm::ExpSum ? 2 : 3;
    if (isOrdered() || elements.size() != 1 || !isa<FloatType>(elements[0]) ||
        state != SmallVector<Type>(size, elements[0]))
      return emitOpError() << "does not have the form '"
                           << stringifyOnlineForm(*form) << "'";
    elements = state;
  }
  bool hasInits = !getInits().empty();
  bool isInLoops = kernelOf(*this).getLevel() == Level::Loops;
  if ((hasInits && getBodyTypes(getInits().getTypes()) != state) ||
      (isOrdered() ? !hasInits : (hasInits && !isInLoops) || elements != state))
    return emitOpError("expected either inits of the results' types, or an "
                       "identity and inputs of them");
  if ((!isOrdered() &&
       failed(verifyIdentity(*this, getIdentityAttr(), state))) ||
      failed(verifyOver(*this, getOver())) || failed(verifyLayouts(*this)) ||
      failed(verifyMask(*this, getMask(), getInputs().front())))
    return failure();
  SmallVector<Type> arguments = state;
  llvm::append_range(arguments, elements);
  return verifyBody(*this, arguments, state);
}

/// What a scan and a sort share. `neutral` is the identity, or the padding.
static LogicalResult verifyRow(Operation *op, ValueRange inputs, int64_t axis,
                               ArrayAttr neutral, TypeRange yielded) {
  if (inputs.empty() ||
      !llvm::all_equal(llvm::map_range(
          inputs, [](Value input) { return layoutOf(input); })) ||
      !layoutOf(inputs.front()).getDigits(Digit::Splat).empty())
    return op->emitOpError("expected inputs of one layout, with no splat");
  SmallVector<Type> state = getBodyTypes(inputs.getTypes()), pair = state;
  pair.append(state);
  return success(succeeded(verifyOver(op, axis)) &&
                 succeeded(verifyIdentity(op, neutral, state)) &&
                 succeeded(verifyBody(op, pair, yielded)));
}

int64_t ScanOp::getTotalWords() {
  int64_t words = 0;
  for (Type type : getBodyTypes(getInputs().getTypes()))
    words += type.isIndex() || type.getIntOrFloatBitWidth() > 32 ? 2 : 1;
  return words;
}

/// Whole cache lines, so that waiting for one record does not delay another.
int64_t ScanOp::getRecordSize() {
  constexpr int64_t levels = 32 / kLevelBits + 1, line = 16;
  return llvm::divideCeilSigned(1 + levels * getTotalWords(), line) * line;
}

LogicalResult ScanOp::verifyRegions() {
  if (failed(verifyRow(*this, getInputs(), getAxisAttr().getInt(),
                       getIdentity(), getBodyTypes(getInputs().getTypes()))))
    return failure();
  KernelOp kernel = kernelOf(*this);
  bool isInLoops = kernel.getLevel() == Level::Loops;
  if (isInLoops ? getAxis() != Inner : getPartial() && !kernel.getSchedule())
    return emitOpError("expected the inner axis of a scheduled kernel");
  if ((getMailbox() || getPart()) &&
      !(kernel.getSchedule() && kernel.getSchedule()->lookBack &&
        isa_and_present<AddressOp>(getMailbox() ? getMailbox().getDefiningOp()
                                                : nullptr) &&
        getPart() && getPart().getType().isInteger(32)))
    return emitOpError("expected an address and an i32 as its mailbox, and a "
                       "schedule that looks back");
  SmallVector<Type> results(getInputs().getTypes());
  SmallVector<Type> totals = llvm::map_to_vector(results, [](Type type) {
    return getTileType(type, layoutOf(type).only(rowsBit));
  });
  if ((isInLoops || !getInits().empty()) &&
      (!llvm::equal(getInits().getTypes(), totals) ||
       !(isInLoops || getPartial())))
    return emitOpError() << "expected inits of (" << totals
                         << "), in loops or if it is partial";
  if (isInLoops)
    results.append(totals);
  if (!llvm::equal(getResultTypes(), results))
    return emitOpError() << "expected results of (" << results << ")";
  ArrayRef<Digit> digits = layoutOf(results.front())[Inner];
  if (std::ranges::adjacent_find(digits, std::greater_equal(), &Digit::kind) !=
      digits.end())
    return emitOpError("expected registers, threads and lanes, in this order");
  return success();
}

LogicalResult SortOp::verifyRegions() {
  if (getInputs().getTypes() != getResultTypes())
    return emitOpError("expected results of the inputs' types");
  return success(
      succeeded(verifyRow(*this, getInputs(), getAxisAttr().getInt(),
                          getPadding(), IntegerType::get(getContext(), 1))) &&
      succeeded(verifySortedItems(*this, getBodyTypes(getResultTypes()),
                                  getCapacityAttr().getInt())));
}

/// Checks that the operands of `op` lie where its intrinsic wants them.
static LogicalResult verifyFragments(ContractOp op, Type element) {
  Schedule schedule = *kernelOf(op).getSchedule();
  schedule.tiling.intrinsic = static_cast<int64_t>(*op.getIntrinsic());
  int64_t bytes = element.getIntOrFloatBitWidth() / 8;
  unsigned depth = op.getDepth();
  if (const char *fault = findTilingFault(schedule, bytes, depth))
    return op.emitOpError("has a schedule that ") << fault;
  if (layoutOf(op.getType()) != getAccumulatorLayout(schedule, bytes, depth))
    return op.emitOpError("expected the layout of its intrinsic's accumulator");
  bool isWgmma = op.getIntrinsic() == Intrinsic::Wgmma;
  for (unsigned number : {0, 1}) {
    Type type = op.getOperand(number).getType();
    auto shared = dyn_cast<SharedType>(type);
    unsigned side = op.getSide(number);
    bool isRight =
        !isWgmma ? layoutOf(type) ==
                           getOperandLayout(schedule, bytes, side, depth) &&
                       !shared
        : op.getChained() && side == matmul::M
            ? layoutOf(type) == getWholeLhsLayout(schedule, bytes, depth)
            : shared && shared.getSwizzle() == lineBytes / pieceBytes &&
                  shared.getStages() == 1;
    if (!isRight)
      return op.emitOpError() << "expected operand " << number
                              << " to lie as its intrinsic wants, got " << type;
  }
  return success();
}

LogicalResult ContractOp::verify() {
  auto elementOf = [](Value value) {
    auto shared = dyn_cast<SharedType>(value.getType());
    return shared ? shared.getElementType() : getElementTypeOrSelf(value);
  };
  Type operand = elementOf(getLhs()), sum = elementOf(getResult());
  bool isWidened = (sum.isF32() && (operand.isF16() || operand.isBF16() ||
                                    isFloat8(operand))) ||
                   (sum.isInteger(32) && operand.isInteger(8));
  if (operand != elementOf(getRhs()) || !isElementType(sum) ||
      sum.getIntOrFloatBitWidth() < 32 || (operand != sum && !isWidened))
    return emitOpError() << "cannot sum products of " << operand << " and "
                         << elementOf(getRhs()) << " as " << sum;
  bool isInLoops = kernelOf(*this).getLevel() == Level::Loops;
  if (isInLoops ? !getInit() || getInit().getType() != getType()
                : getInit() || getIntrinsic())
    return emitOpError("expected an init of its own type in loops, else none");
  std::optional<Schedule> schedule = kernelOf(*this).getSchedule();
  if (schedule && schedule->tiling.intrinsic == Tiling::Fma && isWidened)
    return emitOpError("expected a matrix instruction for narrow operands");
  return getIntrinsic() ? verifyFragments(*this, operand) : success();
}

LogicalResult WeightOp::verify() {
  ReduceOp maximum = findMaximum(*this);
  Type from = getElementTypeOrSelf(getSource()),
       to = getElementTypeOrSelf(getType());
  if (!isa<FloatType>(from) ||
      !(from == to || (to.isF32() && from.getIntOrFloatBitWidth() == 16)) ||
      to.getIntOrFloatBitWidth() < 32 ||
      layoutOf(getSource()) != layoutOf(getType()) ||
      !(getScale().convertToDouble() > 0) || !findContraction(kernelOf(*this)))
    return emitOpError(
        "expected floats and a positive scale, beside a contraction");
  if (!maximum || maximum.getNumResults() != 1 ||
      skipBroadcast(maximum.getInputs().front()) !=
          skipBroadcast(getSource()) ||
      !isa<arith::MaximumFOp>(maximum.getBody()->front()))
    return emitOpError("expected the maximum of its source");
  return success();
}

//===- On the host --------------------------------------------------------===//

LogicalResult StridesOp::verify() {
  if (std::ssize(getStrides()) != getSource().getType().getRank())
    return emitOpError("expected a stride for each axis");
  return success();
}

LogicalResult LaunchOp::verify() {
  auto isWritten = [&](int64_t number, Type type) {
    return number >= 0 && number < std::ssize(getArguments()) &&
           getArguments()[number].getType() == type;
  };
  if (!llvm::equal(getWrites(), getResultTypes(), isWritten))
    return emitOpError("expected a result for each argument that it writes");
  if (!llvm::all_of(getFaults(), [](NamedAttribute fault) {
        return isa<StringAttr>(fault.getValue());
      }))
    return emitOpError("expected a message for each fault");
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto function =
      symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(*this, getKernel());
  if (!function || !function.isKernel())
    return emitOpError() << "expected a gpu.func kernel named " << getKernel();
  SmallVector<Type> types;
  auto pointer = [&] { return LLVM::LLVMPointerType::get(getContext()); };
  for (Type type : getArguments().getTypes())
    types.push_back(isa<TensorType>(type) ? pointer() : type);
  if (!getFaults().empty())
    types.push_back(pointer());
  if (function.getArgumentTypes() != ArrayRef(types))
    return emitOpError() << "expected " << getKernel() << " to take (" << types
                         << ")";
  return success();
}

} // namespace mlir::fuse::kernel
