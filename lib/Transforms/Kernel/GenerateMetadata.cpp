// Gives a kernel with loops its sizes, strides and pointers as arguments, turns
// its index maps into addresses, and moves it into a `gpu.func`.

#include "Analysis/Cost.h"
#include "Transforms/Kernel/Addresses.h"
#include "Transforms/Kernel/Lanes.h"
#include "Transforms/Kernel/Points.h"
#include "Transforms/Kernel/Steps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/xxhash.h"

namespace mlir::fuse {
namespace {

class Lowering {
public:
  Lowering(KernelOp kernel, Extents &extents)
      : kernel(kernel), draft(kernel, extents), schedule(*draft.schedule),
        host(kernel), b(draft.loc, kernel.getContext()),
        indexType(b.getIntegerType(schedule.indexBits)),
        pointerType(LLVM::LLVMPointerType::get(b.getContext())),
        addresses(extents, host, indexType,
                  [this](Value value) { return pass(value); }) {}

  void run(gpu::GPUModuleOp module);

private:
  Value pass(Value outer);
  void passOperands();
  Value evaluate(const IndexedOp &indexed, Index index, int64_t lane);
  /// Joins what `make` gives for each lane of `type`.
  Value perLane(Type type, function_ref<Value(int64_t)> make);
  Value addressOf(const IndexedOp &indexed, Index offset, int64_t lane);
  Type storedType(Type type) const;
  unsigned alignmentOf(Type type) const;
  /// On x86 a hinted store needs a fence, and a narrow hinted load crashes
  /// LLVM.
  bool takesCacheHints() const { return schedule.wave > 1; }
  Value lowerRead(ReadOp read);
  void lowerWrite(WriteOp write);
  Value lowerWithin(WithinOp within);
  void lowerRequire(RequireOp require);

  KernelOp kernel;
  Draft draft;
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
  Value faultWord;
  NamedAttrList faults;
};

Value Lowering::pass(Value outer) {
  Type type = isa<TensorType>(outer.getType()) ? pointerType : outer.getType();
  arguments.push_back(outer);
  return entry->insertArgument(arguments.size() - 1, type, draft.loc);
}

void Lowering::passOperands() {
  b.setInsertionPointToStart(entry);
  for (BlockArgument inside : draft.getBody().getArguments()) {
    Value outer = draft.outerOf(inside);
    Type type = outer.getType();
    if (isa<TensorType>(type)) {
      // A buffer that is updated in place is one argument.
      size_t number = llvm::find(arguments, outer) - arguments.begin();
      pointers[inside] =
          number < arguments.size() ? entry->getArgument(number) : pass(outer);
      if (draft.bufferOf(inside).isOutput)
        writes.push_back(number);
      continue;
    }
    Type passed = type.isIndex() ? b.getI64Type() : storedType(type);
    Value argument =
        pass(convertScalarToDtype(host, draft.loc, outer, passed, true));
    inside.replaceAllUsesWith(
        type.isIndex()
            ? arith::IndexCastOp::create(b, type, argument)
            : convertScalarToDtype(b, draft.loc, argument, type, true));
  }
}

Value Lowering::evaluate(const IndexedOp &indexed, Index index, int64_t lane) {
  return addresses.build(b, index, [&](const Atom &atom) -> Value {
    if (std::optional<unsigned> number = Draft::subscriptNumber(atom))
      return convertScalarToDtype(
          b, draft.loc, laneOf(b, draft.loc, indexed.with[*number], lane),
          indexType, false);
    Value position = indexed.at[atom.number].get();
    if (!lane || indexed.laneAxis != atom.number)
      return position;
    return arith::AddIOp::create(
        b, position, arith::ConstantIntOp::create(b, indexType, lane),
        arith::IntegerOverflowFlags::nsw);
  });
}

Value Lowering::perLane(Type type, function_ref<Value(int64_t)> make) {
  auto vector = dyn_cast<VectorType>(type);
  if (!vector)
    return make(0);
  return vector::FromElementsOp::create(
      b, vector, llvm::map_to_vector(llvm::seq(vector.getNumElements()), make));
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
  int64_t lanes = vector && schedule.wave > 1 ? vector.getNumElements() : 1;
  return std::min(bufferAlignment, lanes * bytesOf(type));
}

Value Lowering::addressOf(const IndexedOp &indexed, Index offset,
                          int64_t lane) {
  return LLVM::GEPOp::create(
      b, pointerType, storedType(getBodyType(indexed.buffer.getType())),
      pointers.at(indexed.buffer), ValueRange(evaluate(indexed, offset, lane)),
      LLVM::GEPNoWrapFlags::inbounds);
}

Value Lowering::lowerRead(ReadOp read) {
  IndexedOp indexed = *IndexedOp::get(read);
  Index offset = draft.offsetOf(read);
  Type stored = storedType(read.getType());
  int64_t lanes = lanesOf(read);
  int64_t piece = read.getAcross()
                      ? 1
                      : std::min<int64_t>(read.getWide().value_or(1), lanes);
  bool reversed = read.getReversed();
  auto loadIf = [&](Value mask, Type type, function_ref<Value()> load) {
    Value zero =
        mask ? arith::ConstantOp::create(b, b.getZeroAttr(type)) : Value();
    return mask ? emitIf(b, mask, zero,
                         [&] { return SmallVector<Value>{load()}; })
                      .front()
                : load();
  };
  Value mask = read.getMask();
  bool maskedByLane = mask && lanesOf(mask) > 1;
  Value value = loadIf(maskedByLane ? Value() : mask, stored, [&] {
    Type type = withLanes(stored, piece);
    SmallVector<Value> pieces;
    for (int64_t lane = 0; lane < lanes; lane += piece)
      pieces.push_back(loadIf(
          maskedByLane ? laneOf(b, draft.loc, mask, lane) : Value(), type, [&] {
            return LLVM::LoadOp::create(
                b, type,
                addressOf(indexed, offset, reversed ? lane + piece - 1 : lane),
                alignmentOf(type), false,
                takesCacheHints() && read.getLastUse());
          }));
    if (pieces.size() == 1 && !reversed)
      return pieces.front();
    return perLane(stored, [&](int64_t lane) {
      return laneOf(b, draft.loc, pieces[lane / piece],
                    reversed ? piece - 1 - lane % piece : lane % piece);
    });
  });
  if (stored == read.getType())
    return value;
  return arith::CmpIOp::create(
      b, arith::CmpIPredicate::ne, value,
      arith::ConstantOp::create(b, b.getZeroAttr(stored)));
}

void Lowering::lowerWrite(WriteOp write) {
  IndexedOp indexed = *IndexedOp::get(write);
  Index offset = draft.offsetOf(write);
  Value value = write.getValue();
  if (Type stored = storedType(value.getType()); stored != value.getType())
    value = arith::ExtUIOp::create(b, stored, value);
  int64_t lanes = lanesOf(value);
  int64_t piece = std::min<int64_t>(write.getWide().value_or(1), lanes);
  Type type = withLanes(value.getType(), piece);
  for (int64_t first = 0; first < lanes; first += piece) {
    Value part = piece == lanes ? value : perLane(type, [&](int64_t lane) {
      return laneOf(b, draft.loc, value, first + lane);
    });
    LLVM::StoreOp::create(b, part, addressOf(indexed, offset, first),
                          alignmentOf(type), false,
                          takesCacheHints() && schedule.streaming && lanes > 1);
  }
}

Value Lowering::lowerWithin(WithinOp within) {
  IndexedOp indexed = *IndexedOp::get(within);
  return perLane(within.getType(), [&](int64_t lane) {
    Value all = arith::ConstantIntOp::create(b, 1, 1);
    for (Index condition : draft.indices.at(within)) {
      Value value = evaluate(indexed, condition, lane);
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
    faultWord = entry->addArgument(pointerType, draft.loc);
  // A code that comes from the message lets programs share the kernel.
  int64_t code = llvm::xxh3_64bits(require.getMessage()) % INT32_MAX + 1;
  faults.set(std::to_string(code), require.getMessageAttr());
  Value all;
  for (int64_t lane : llvm::seq(lanesOf(require.getCondition())))
    all = both(b, all, laneOf(b, draft.loc, require.getCondition(), lane));
  emitIf(b,
         arith::XOrIOp::create(b, all, arith::ConstantIntOp::create(b, 1, 1)),
         [&] {
           LLVM::StoreOp::create(b, arith::ConstantIntOp::create(b, code, 32),
                                 faultWord, 4);
         });
}

void Lowering::run(gpu::GPUModuleOp module) {
  b.setInsertionPointToStart(module.getBody());
  auto function =
      gpu::GPUFuncOp::create(b, "kernel", b.getFunctionType({}, {}));
  entry = &function.getBody().front();
  passOperands();
  entry->getOperations().splice(entry->end(), draft.getBody().getOperations());
  b.setInsertionPointToEnd(entry);
  gpu::ReturnOp::create(b);

  SmallVector<Operation *> pending;
  function.walk([&](Operation *op) {
    if (isa<FuseDialect>(op->getDialect()))
      pending.push_back(op);
  });
  for (Operation *op : pending) {
    b.setInsertionPoint(op);
    TypeSwitch<Operation *>(op)
        .Case([&](ReadOp read) { read.replaceAllUsesWith(lowerRead(read)); })
        .Case([&](WriteOp write) { lowerWrite(write); })
        .Case([&](WithinOp within) {
          within.replaceAllUsesWith(lowerWithin(within));
        })
        .Case([&](RequireOp require) { lowerRequire(require); })
        .Case([&](SourceOp source) {
          source.replaceAllUsesWith(
              source.getRead().getDefiningOp<LLVM::LoadOp>().getAddr());
        })
        .Case([&](PositionOp position) {
          if (position.use_empty())
            return;
          position.replaceAllUsesWith(
              perLane(position.getType(), [&](int64_t lane) {
                Value value = evaluate(*IndexedOp::get(op),
                                       draft.indices.at(op).front(), lane);
                return convertScalarToDtype(
                    b, draft.loc, value, getElementTypeOrSelf(position), false);
              }));
        });
    draft.erase(op);
  }

  function.setFunctionType(b.getFunctionType(entry->getArgumentTypes(), {}));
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
  for (auto memory :
       llvm::make_early_inc_range(entry->getOps<memref::AllocaOp>())) {
    memory.replaceAllUsesWith(
        function.addWorkgroupAttribution(memory.getType(), draft.loc));
    function.setWorkgroupAttributionAttr(
        function.getNumWorkgroupAttributions() - 1,
        b.getStringAttr(LLVM::LLVMDialect::getAlignAttrName()),
        b.getI64IntegerAttr(bufferAlignment));
    memory.erase();
  }
  auto threads = static_cast<int32_t>(schedule.workgroupSize());
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
  function.setKnownBlockSize(ArrayRef<int32_t>{threads, 1, 1});
  function->setAttr(descriptionAttrName, b.getStringAttr(draft.description));
  function->setAttr(scheduleAttrName, b.getStringAttr(schedule.str()));
  if (schedule.resident)
    function->setAttr(residentAttrName, b.getI32IntegerAttr(schedule.resident));

  auto symbol = SymbolRefAttr::get(module.getNameAttr(),
                                   SymbolRefAttr::get(function.getNameAttr()));
  kernel.replaceAllUsesWith(
      LaunchOp::create(host, draft.loc, kernel.getResultTypes(), symbol,
                       draft.host.build(host, draft.loc, draft.grid), threads,
                       arguments, writes, faults.getDictionary(b.getContext()))
          .getResults());
  draft.host.forget(kernel);
  kernel.erase();
}

} // namespace

LogicalResult generateMetadata(ModuleOp module) {
  SymbolTable symbols(module);
  unsigned count = 0;
  return forEachWithExtents<KernelOp>(module, [&](KernelOp kernel,
                                                  Extents &extents) {
    OpBuilder builder(module.getContext());
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                    builder.getUnitAttr());
    auto container = gpu::GPUModuleOp::create(builder, kernel.getLoc(),
                                              "k" + std::to_string(count++));
    symbols.insert(
        container,
        module.getBody()->findAncestorOpInBlock(*kernel)->getIterator());
    Lowering(kernel, extents).run(container);
    return success();
  });
}

} // namespace mlir::fuse
