// Gives a kernel its sizes, strides and pointers as arguments, turns its index
// maps into addresses, and moves it into a `gpu.func`.

#include "Analysis/Cost.h"
#include "Dialect/Fuse/Attributes.h"
#include "Transforms/Kernel/Accesses.h"
#include "Transforms/Kernel/Lanes.h"
#include "Transforms/KernelPasses.h"
#include "Transforms/Tile/Addresses.h"
#include "Transforms/Tile/Builders.h"
#include "Transforms/Tile/PackedAccess.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/xxhash.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_LOWERADDRESSESPASS
#include "Transforms/KernelPasses.h.inc"

namespace {

class Lowering {
public:
  Lowering(IndexedKernel &kernel, const Target &target)
      : kernel(kernel), target(target), schedule(kernel.getSchedule()),
        host(kernel.getOp()), b(kernel.getLoc(), host.getContext()),
        indexType(b.getIntegerType(schedule.indexBits)),
        pointerType(LLVM::LLVMPointerType::get(b.getContext())),
        addresses(kernel.host, host, indexType,
                  [this](Value value) { return pass(value); }) {}

  void run(gpu::GPUModuleOp module);

private:
  Value pass(Value outer);
  void passOperands();
  Value evaluate(const IndexedOp &indexed, Index index, int64_t lane);
  Value addressAt(const IndexedOp &indexed, Value offset);
  Value addressOf(const IndexedOp &indexed, Index offset, int64_t lane) {
    return addressAt(indexed, evaluate(indexed, offset, lane));
  }
  PackedAccess packedAt(const IndexedOp &indexed, Index offset, int64_t lane);
  Type storedType(Type type) const;
  unsigned alignmentOf(Type type) const;
  std::optional<Lanes> findLanes(const IndexedOp &indexed);
  Value loadIf(Value mask, Type type, function_ref<Value()> emit);
  Value loadCovered(LoadOp load);
  Value loadLanes(LoadOp load);
  Value loadMaskedVector(LoadOp load);
  Value lowerLoad(LoadOp load);
  void lowerStore(StoreOp store);
  Value evaluateAsVector(const IndexedOp &indexed, Index index, int64_t lanes);
  Value lowerWithin(WithinOp within);
  void lowerRequire(RequireOp require);
  void declareWorkgroupMemory(gpu::GPUFuncOp function);
  void lowerShared(Operation *op);

  IndexedKernel &kernel;
  const Target &target;
  Schedule schedule;
  OpBuilder host;
  ImplicitLocOpBuilder b;
  IntegerType indexType;
  Type pointerType;
  AddressBuilder addresses;

  /// The function's block, and the host's value for each of its arguments.
  Block *entry = nullptr;
  SmallVector<Value> arguments;
  SmallVector<int64_t> writes;
  DenseMap<Value, Value> pointers;
  /// The buffers of which some load is masked lane by lane.
  DenseSet<Value> stencils;
  Value faultWord, workgroupMemory;
  NamedAttrList faults;
  /// Each check's location, named by its message. The launch keeps them, since
  /// the kernel's code must not depend on them.
  SetVector<Location> checks;
};

Value Lowering::pass(Value outer) {
  Type type = isa<TensorType>(outer.getType()) ? pointerType : outer.getType();
  arguments.push_back(outer);
  return entry->insertArgument(arguments.size() - 1, type, kernel.getLoc());
}

void Lowering::passOperands() {
  b.setInsertionPointToStart(entry);
  for (BlockArgument inside : kernel.getBody().getArguments()) {
    Value outer = kernel.outerOf(inside);
    Type type = outer.getType();
    if (isa<TensorType>(type)) {
      // A buffer that is updated in place is one argument.
      size_t number = llvm::find(arguments, outer) - arguments.begin();
      pointers[inside] =
          number < arguments.size() ? entry->getArgument(number) : pass(outer);
      if (inside.getArgNumber() >= kernel->getInputs().size())
        writes.push_back(number);
      continue;
    }
    Type passed = type.isIndex()   ? b.getI64Type()
                  : isPacked(type) ? b.getI8Type()
                                   : storedType(type);
    Value argument =
        pass(convertScalarToDtype(host, kernel.getLoc(), outer, passed, true));
    inside.replaceAllUsesWith(
        type.isIndex()
            ? arith::IndexCastOp::create(b, type, argument)
            : convertScalarToDtype(b, kernel.getLoc(), argument, type, true));
  }
}

Value Lowering::evaluate(const IndexedOp &indexed, Index index, int64_t lane) {
  return addresses.build(b, index, [&](const Atom &atom) -> Value {
    if (Lanes::isVectorNumber(atom))
      return (Number{&b, indexed.at[*indexed.laneAxis].get()} /
              lanesOf(indexed.op->getResult(0)))
          .value;
    if (std::optional<unsigned> number = IndexedKernel::subscriptNumber(atom))
      return convertScalarToDtype(b, kernel.getLoc(),
                                  laneOf(b, indexed.with[*number], lane),
                                  indexType, false);
    Value position = indexed.at[atom.number].get();
    if (!lane || indexed.laneAxis != atom.number)
      return position;
    return arith::AddIOp::create(
        b, position, arith::ConstantIntOp::create(b, indexType, lane),
        arith::IntegerOverflowFlags::nsw);
  });
}

/// A boolean is stored as a byte.
Type Lowering::storedType(Type type) const {
  if (!getElementTypeOrSelf(type).isInteger(1))
    return type;
  Type byte = IntegerType::get(type.getContext(), 8);
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(byte) : byte;
}

unsigned Lowering::alignmentOf(Type type) const {
  auto vector = dyn_cast<VectorType>(type);
  int64_t lanes = vector && target.isGpu() ? vector.getNumElements() : 1;
  return std::min(bufferAlignment, lanes * bytesOf(type));
}

Value Lowering::addressAt(const IndexedOp &indexed, Value offset) {
  return LLVM::GEPOp::create(
      b, pointerType,
      getMemoryType(storedType(getBodyType(indexed.buffer.getType()))),
      pointers.at(indexed.buffer), ValueRange(offset),
      LLVM::GEPNoWrapFlags::inbounds);
}

PackedAccess Lowering::packedAt(const IndexedOp &indexed, Index offset,
                                int64_t lane) {
  return {b, pointers.at(indexed.buffer), evaluate(indexed, offset, lane),
          target};
}

/// The CPU's one instruction for ascending lanes that each have a mask. Null
/// for any other load.
Value Lowering::loadMaskedVector(LoadOp load) {
  Value mask = load.getMask();
  Type stored = storedType(load.getType());
  int64_t lanes = lanesOf(load);
  if (target.isGpu() || !mask || lanesOf(mask) == 1 || load.getReversed() ||
      std::cmp_less(load.getWide().value_or(1), lanes) || isPacked(stored))
    return {};
  // A lane that is masked off may lie outside the buffer. If no page is mapped
  // there, x86 takes hundreds of cycles, so a vector of such lanes is skipped.
  Value flags = LLVM::BitcastOp::create(b, b.getIntegerType(lanes), mask);
  Value isNeeded = arith::CmpIOp::create(
      b, arith::CmpIPredicate::ne, flags,
      arith::ConstantIntOp::create(b, flags.getType(), 0));
  // LLVM has such loads for integers of all widths, but not for all floats.
  Type bits = withLanes(b.getIntegerType(8 * bytesOf(stored)), lanes);
  Value value = loadIf(isNeeded, bits, [&]() -> Value {
    auto address = addressOf(*IndexedOp::get(load), kernel.offsetOf(load), 0)
                       .getDefiningOp<LLVM::GEPOp>();
    address.setNoWrapFlags(LLVM::GEPNoWrapFlags::none);
    return LLVM::MaskedLoadOp::create(
        b, bits, address, mask,
        arith::ConstantOp::create(b, b.getZeroAttr(bits)), alignmentOf(stored));
  });
  return b.createOrFold<arith::BitcastOp>(stored, value);
}

/// The lanes of `indexed`, if they start at a multiple of their count, within
/// the extent, and share their subscripts.
std::optional<Lanes> Lowering::findLanes(const IndexedOp &indexed) {
  int64_t count = lanesOf(indexed.op->getResult(0));
  if (count == 1 || !indexed.laneAxis || schedule.peel ||
      (schedule.tiling.enabled && *indexed.laneAxis != matmul::K) ||
      llvm::any_of(indexed.with,
                   [](Value subscript) { return lanesOf(subscript) > 1; }))
    return std::nullopt;
  return Lanes(kernel.axis(*indexed.laneAxis), count);
}

Value Lowering::loadIf(Value mask, Type type, function_ref<Value()> emit) {
  if (!mask)
    return emit();
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(type));
  return emitIf(b, mask, zero, [&] { return Values{emit()}; }).front();
}

/// Loads the aligned pieces that cover the lanes, and picks the lanes out. Null
/// if that saves no loads.
///
/// A stencil's pieces are loaded whatever their masks, from an address that is
/// clamped to the buffer. So its loads have no branches, and share their
/// pieces.
Value Lowering::loadCovered(LoadOp load) {
  IndexedOp indexed = *IndexedOp::get(load);
  std::optional<Lanes> lanes = findLanes(indexed);
  if (!lanes || isPacked(load.getType()))
    return {};
  Value mask = load.getMask();
  int64_t count = lanesOf(load);
  std::optional<Cover> cover =
      lanes->cover(kernel.offsetOf(load),
                   findMostPieceLanes(kernel, load, target.vectorBytes));
  bool isStencil = stencils.contains(load.getBuffer());
  int64_t plainLoads =
      mask && lanesOf(mask) > 1
          ? count
          : count / std::min<int64_t>(load.getWide().value_or(1), count);
  // Where it is a tie, a stencil still gains by sharing.
  if (!cover || cover->countPieces() >= plainLoads + (isStencil && mask))
    return {};
  // A vector that takes a whole row of a matrix would else load the next too.
  auto [least, most] = std::ranges::minmax(cover->distances);
  cover->pieceLanes = std::min<int64_t>(cover->pieceLanes,
                                        llvm::PowerOf2Ceil(most - least + 1));

  Type stored = storedType(load.getType());
  Type type = withLanes(stored, cover->pieceLanes);
  Index last =
      kernel.host.countOf(kernel.outerOf(load.getBuffer())) - cover->pieceLanes;
  bool isClamped = mask && isStencil && last.isNonNegative() &&
                   findMostPieceLanes(kernel, load, target.vectorBytes) > 1;
  DenseMap<int64_t, Value> pieces;
  auto loadPiece = [&](int64_t number) {
    Value offset =
        evaluate(indexed, cover->base + number * cover->pieceLanes, 0);
    if (isClamped)
      offset = arith::MinUIOp::create(b, offset, evaluate(indexed, last, 0));
    Value isNeeded;
    for (int64_t lane : llvm::seq(mask && !isClamped ? count : 0))
      if (cover->pieceOf(lane) == number)
        isNeeded =
            isNeeded
                ? b.createOrFold<arith::OrIOp>(isNeeded, laneOf(b, mask, lane))
                : laneOf(b, mask, lane);
    return loadIf(isNeeded, type, [&] {
      return emitLoad(b, type, addressAt(indexed, offset), alignmentOf(type),
                      load.getNontemporal());
    });
  };
  Value value = fromLanes(b, count, [&](int64_t lane) {
    int64_t number = cover->pieceOf(lane);
    if (!pieces.contains(number))
      pieces[number] = loadPiece(number);
    return laneOf(b, pieces[number],
                  cover->distances[lane] - number * cover->pieceLanes);
  });
  if (!mask)
    return value;
  return arith::SelectOp::create(
      b, mask, value, arith::ConstantOp::create(b, b.getZeroAttr(stored)));
}

Value Lowering::loadLanes(LoadOp load) {
  IndexedOp indexed = *IndexedOp::get(load);
  Index offset = kernel.offsetOf(load);
  Type stored = storedType(load.getType());
  int64_t lanes = lanesOf(load);
  int64_t piece = std::min<int64_t>(load.getWide().value_or(1), lanes);
  bool reversed = load.getReversed();
  Value mask = load.getMask();
  bool maskedByLane = mask && lanesOf(mask) > 1;
  piece = maskedByLane ? 1 : piece;
  return loadIf(maskedByLane ? Value() : mask, stored, [&] {
    Type type = withLanes(stored, piece);
    SmallVector<Value> pieces;
    for (int64_t lane = 0; lane < lanes; lane += piece)
      pieces.push_back(loadIf(
          maskedByLane ? laneOf(b, mask, lane) : Value(), type, [&]() -> Value {
            int64_t lowest = reversed ? lane + piece - 1 : lane;
            if (isPacked(type))
              return packedAt(indexed, offset, lowest).load(piece);
            return emitLoad(b, type, addressOf(indexed, offset, lowest),
                            alignmentOf(type), load.getNontemporal());
          }));
    if (pieces.size() == 1 && !reversed)
      return pieces.front();
    return fromLanes(b, lanes, [&](int64_t lane) {
      return laneOf(b, pieces[lane / piece],
                    reversed ? piece - 1 - lane % piece : lane % piece);
    });
  });
}

Value Lowering::lowerLoad(LoadOp load) {
  Value value = loadMaskedVector(load);
  value = value ? value : loadCovered(load);
  value = value ? value : loadLanes(load);
  Type stored = value.getType();
  if (stored == load.getType())
    return value;
  return arith::CmpIOp::create(
      b, arith::CmpIPredicate::ne, value,
      arith::ConstantOp::create(b, b.getZeroAttr(stored)));
}

void Lowering::lowerStore(StoreOp store) {
  IndexedOp indexed = *IndexedOp::get(store);
  Index offset = kernel.offsetOf(store);
  Value value = store.getValue();
  if (Type stored = storedType(value.getType()); stored != value.getType())
    value = arith::ExtUIOp::create(b, stored, value);
  int64_t lanes = lanesOf(value);
  Value mask = store.getMask();
  int64_t piece =
      mask ? 1 : std::min<int64_t>(store.getWide().value_or(1), lanes);
  Type type = withLanes(value.getType(), piece);
  for (int64_t first = 0; first < lanes; first += piece)
    emitIf(b, mask ? laneOf(b, mask, first) : Value(), [&] {
      Value part =
          piece == lanes ? value : fromLanes(b, piece, [&](int64_t lane) {
            return laneOf(b, value, first + lane);
          });
      if (isPacked(type))
        packedAt(indexed, offset, first).store(part);
      else
        emitStore(b, part, addressOf(indexed, offset, first), alignmentOf(type),
                  store.getNontemporal());
    });
}

/// `index` in all lanes, by one addition if it changes by a constant step.
Value Lowering::evaluateAsVector(const IndexedOp &indexed, Index index,
                                 int64_t lanes) {
  Index axis = kernel.axis(*indexed.laneAxis), zero = axis * 0;
  Index moving = index - substitute(index, axis, zero);
  std::optional<int64_t> step =
      substitute(moving, axis, zero + 1).getConstant();
  if (!step || moving != axis * *step ||
      llvm::any_of(indexed.with, [](Value with) { return lanesOf(with) > 1; }))
    return fromLanes(
        b, lanes, [&](int64_t lane) { return evaluate(indexed, index, lane); });
  auto steps = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
    return APInt(64, *step).trunc(indexType.getWidth()) * lane;
  });
  auto type = VectorType::get(lanes, indexType);
  return arith::AddIOp::create(
      b, widen(b, evaluate(indexed, index, 0), lanes),
      arith::ConstantOp::create(b, DenseElementsAttr::get(type, steps)));
}

Value Lowering::lowerWithin(WithinOp within) {
  IndexedOp indexed = *IndexedOp::get(within);
  // A GPU has no arithmetic on vectors.
  if (int64_t lanes = lanesOf(within);
      lanes > 1 && indexed.laneAxis && !target.isGpu()) {
    Value all = widen(b, arith::ConstantIntOp::create(b, 1, 1), lanes);
    Value zero = widen(b, arith::ConstantIntOp::create(b, indexType, 0), lanes);
    for (Index condition : kernel.indicesOf(within))
      all = arith::AndIOp::create(
          b, all,
          arith::CmpIOp::create(b, arith::CmpIPredicate::sge,
                                evaluateAsVector(indexed, condition, lanes),
                                zero));
    return all;
  }
  std::optional<Lanes> lanes = findLanes(indexed);
  return fromLanes(b, lanesOf(within), [&](int64_t lane) {
    Value all = arith::ConstantIntOp::create(b, 1, 1);
    for (Index condition : kernel.indicesOf(within)) {
      condition = lanes ? lanes->at(condition, lane) : condition;
      if (lanes && condition.isNonNegative())
        continue;
      Value value = evaluate(indexed, condition, lanes ? 0 : lane);
      all = b.createOrFold<arith::AndIOp>(
          arith::CmpIOp::create(b, arith::CmpIPredicate::sge, value,
                                arith::ConstantIntOp::create(b, indexType, 0)),
          all);
    }
    return all;
  });
}

void Lowering::lowerRequire(RequireOp require) {
  if (!faultWord)
    faultWord =
        entry->insertArgument(arguments.size(), pointerType, kernel.getLoc());
  // A code that comes from the message lets programs share the kernel.
  int64_t code = llvm::xxh3_64bits(require.getMessage()) % INT32_MAX + 1;
  faults.set(std::to_string(code), require.getMessageAttr());
  checks.insert(NameLoc::get(require.getMessageAttr(), require.getLoc()));
  Value all;
  for (int64_t lane : llvm::seq(lanesOf(require.getCondition())))
    all = both(b, all, laneOf(b, require.getCondition(), lane));
  emitIf(b,
         arith::XOrIOp::create(b, all, arith::ConstantIntOp::create(b, 1, 1)),
         [&] {
           LLVM::StoreOp::create(b, arith::ConstantIntOp::create(b, code, 32),
                                 faultWord, 4);
         });
}

/// All buffers lie in one attribution of bytes, rounded up to the largest
/// alignment that any of them wants.
void Lowering::declareWorkgroupMemory(gpu::GPUFuncOp function) {
  auto bytes = static_cast<int64_t>(*kernel->getSharedBytes());
  if (!bytes)
    return;
  auto space =
      gpu::AddressSpaceAttr::get(b.getContext(), gpu::AddressSpace::Workgroup);
  // An attribution follows the arguments that the function's type has.
  function.setFunctionType(b.getFunctionType(entry->getArgumentTypes(), {}));
  Value memory = function.addWorkgroupAttribution(
      MemRefType::get({bytes}, b.getI8Type(), MemRefLayoutAttrInterface(),
                      space),
      kernel.getLoc());
  function.setWorkgroupAttributionAttr(
      0, b.getStringAttr(LLVM::LLVMDialect::getAlignAttrName()),
      b.getI64IntegerAttr(bufferAlignment));

  b.setInsertionPointToStart(entry);
  Number address{
      &b, arith::IndexCastOp::create(
              b, b.getI64Type(),
              memref::ExtractAlignedPointerAsIndexOp::create(b, memory))};
  int64_t alignment = 1;
  function.walk([&](AllocOp alloc) {
    alignment = std::max<int64_t>(alignment, alloc.getAlignment());
  });
  if (alignment > bufferAlignment)
    address = (address + (alignment - 1)) & -alignment;
  workgroupMemory = LLVM::IntToPtrOp::create(
      b, getWorkgroupPointerType(b, target), address.value);
}

/// A buffer, a stage of one and a byte of that all become pointers.
void Lowering::lowerShared(Operation *op) {
  Value base = workgroupMemory, offset;
  if (auto alloc = dyn_cast<AllocOp>(op)) {
    offset = createNumber(b, indexType.getWidth(), *alloc.getOffset()).value;
  } else {
    base = pointers.at(op->getOperand(0));
    offset = isa<ReinterpretOp>(op) ? createNumber(b, 32, 0).value
                                    : op->getOperand(1);
  }
  if (auto stage = dyn_cast<SelectStageOp>(op))
    offset = (Number{&b, offset} * stage.getType().getStageBytes()).value;
  Value pointer =
      LLVM::GEPOp::create(b, base.getType(), b.getI8Type(), base,
                          ValueRange(offset), LLVM::GEPNoWrapFlags::inbounds);
  if (isa<SharedAddressOp>(op))
    op->getResult(0).replaceAllUsesWith(pointer);
  else
    pointers[op->getResult(0)] = pointer;
}

void Lowering::run(gpu::GPUModuleOp module) {
  b.setInsertionPointToStart(module.getBody());
  auto function =
      gpu::GPUFuncOp::create(b, "kernel", b.getFunctionType({}, {}));
  entry = &function.getBody().front();
  kernel->walk([&](LoadOp load) {
    if (load.getMask() && lanesOf(load.getMask()) > 1)
      stencils.insert(load.getBuffer());
  });
  passOperands();
  entry->getOperations().splice(entry->end(), kernel.getBody().getOperations());
  b.setInsertionPointToEnd(entry);
  gpu::ReturnOp::create(b);

  declareWorkgroupMemory(function);
  SmallVector<Operation *> pending;
  function.walk([&](Operation *op) {
    if (isa<KernelDialect>(op->getDialect()))
      pending.push_back(op);
  });
  for (Operation *op : pending) {
    b.setInsertionPoint(op);
    TypeSwitch<Operation *>(op)
        .Case([&](LoadOp load) { load.replaceAllUsesWith(lowerLoad(load)); })
        .Case([&](StoreOp store) { lowerStore(store); })
        .Case([&](WithinOp within) {
          within.replaceAllUsesWith(lowerWithin(within));
        })
        .Case([&](RequireOp require) { lowerRequire(require); })
        .Case([&](AddressOp address) {
          address.replaceAllUsesWith(
              addressOf(*IndexedOp::get(op), kernel.offsetOf(op), 0));
        })
        .Case<AllocOp, SelectStageOp, ReinterpretOp, SharedAddressOp>(
            [&](Operation *) { lowerShared(op); })
        .Case([&](PositionOp position) {
          if (position.use_empty())
            return;
          position.replaceAllUsesWith(
              fromLanes(b, lanesOf(position), [&](int64_t lane) {
                Value value = evaluate(*IndexedOp::get(op),
                                       kernel.indicesOf(op).front(), lane);
                return convertScalarToDtype(b, kernel.getLoc(), value,
                                            getElementTypeOrSelf(position),
                                            false);
              }));
        });
  }
  for (Operation *op : llvm::reverse(pending))
    op->erase();

  function.setFunctionType(
      b.getFunctionType(TypeRange(entry->getArguments())
                            .drop_back(function.getNumWorkgroupAttributions()),
                        {}));
  for (auto [number, outer] : llvm::enumerate(arguments)) {
    if (!isa<TensorType>(outer.getType()))
      continue;
    function.setArgAttr(number, LLVM::LLVMDialect::getNoAliasAttrName(),
                        b.getUnitAttr());
    function.setArgAttr(number, LLVM::LLVMDialect::getAlignAttrName(),
                        b.getI64IntegerAttr(bufferAlignment));
    if (!llvm::is_contained(writes, static_cast<int64_t>(number)))
      function.setArgAttr(number, LLVM::LLVMDialect::getReadonlyAttrName(),
                          b.getUnitAttr());
  }
  auto threads = static_cast<int32_t>(schedule.workgroupSize() +
                                      schedule.producerThreads());
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
  function.setKnownBlockSize(ArrayRef<int32_t>{threads, 1, 1});
  function->setAttr(descriptionAttrName,
                    b.getStringAttr(kernel->getDescription()));
  function->setAttr(scheduleAttrName, b.getStringAttr(schedule.str()));
  if (schedule.cluster > 1)
    function.setKnownClusterSize(
        ArrayRef<int32_t>{static_cast<int32_t>(schedule.cluster), 1, 1});
  if (schedule.resident)
    function->setAttr(residentAttrName, b.getI32IntegerAttr(schedule.resident));

  auto symbol = SymbolRefAttr::get(module.getNameAttr(),
                                   SymbolRefAttr::get(function.getNameAttr()));
  Location loc =
      b.getFusedLoc({kernel.getLoc(), b.getFusedLoc(checks.getArrayRef())});
  kernel.getOp().replaceAllUsesWith(
      LaunchOp::create(
          host, loc, kernel->getResultTypes(), symbol,
          kernel.buildOnHost(kernel.fromMap(kernel->getGrid()).front()),
          threads, arguments, writes, faults.getDictionary(b.getContext()))
          .getResults());
  kernel.erase();
}

} // namespace

/// Only indices and addresses may be left to lower.
static LogicalResult checkReady(KernelOp kernel) {
  if (!kernel.getSharedBytes())
    return kernel.emitOpError("needs --fuse-allocate-shared first");
  WalkResult walk = kernel.getBody()->walk([&](Operation *op) -> WalkResult {
    auto alloc = dyn_cast<AllocOp>(op);
    if (alloc &&
        (!alloc.getOffset() || *alloc.getOffset() >= *kernel.getSharedBytes()))
      return op->emitOpError("has no place in the workgroup's memory");
    if (isa_and_present<KernelDialect>(op->getDialect()) &&
        !IndexedOp::get(op) &&
        !isa<RequireOp, AllocOp, SelectStageOp, ReinterpretOp, SharedAddressOp>(
            op))
      return op->emitOpError("needs --fuse-lower-collectives first");
    return success();
  });
  return failure(walk.wasInterrupted());
}

namespace {
struct LowerAddressesPass final
    : impl::LowerAddressesPassBase<LowerAddressesPass> {
  using Base::Base;
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    unsigned count = 0;
    auto lower = [&](IndexedKernel &kernel, const Target &target) {
      if (failed(checkReady(kernel.getOp())))
        return failure();
      OpBuilder builder(module.getContext());
      module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                      builder.getUnitAttr());
      auto container = gpu::GPUModuleOp::create(builder, kernel.getLoc(),
                                                "k" + std::to_string(count++));
      symbols.insert(container, module.getBody()
                                    ->findAncestorOpInBlock(*kernel.getOp())
                                    ->getIterator());
      kernel.prune();
      Lowering(kernel, target).run(container);
      return success();
    };
    if (failed(forEachKernel(
            module,
            [](KernelOp kernel) { return kernel.getLevel() == Level::Threads; },
            lower)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
