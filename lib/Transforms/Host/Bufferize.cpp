// The one buffer planner. Tensors become memrefs that are allocated just before
// their first kernel and freed after their last; launches become the gpu
// dialect's. The manifest is a translation of what this leaves.

#include "Analysis/Cost.h"
#include "Dialect/Fuse/Attributes.h"
#include "Transforms/Host/Deallocate.h"
#include "Transforms/KernelPasses.h"
#include "Transforms/Tile/Builders.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::fuse::kernel {
#define GEN_PASS_DEF_BUFFERIZEPASS
#include "Transforms/KernelPasses.h.inc"

namespace {

MemRefType denseType(Type tensor) {
  auto shaped = cast<ShapedType>(tensor);
  return MemRefType::get(shaped.getShape(), shaped.getElementType());
}

Type bufferTypeOf(Type type) {
  return isa<RankedTensorType>(type) ? denseType(type) : type;
}

void makeBuffers(ValueRange values) {
  for (Value value : values)
    value.setType(bufferTypeOf(value.getType()));
}

MemRefType stridedType(Type tensor, int64_t offset) {
  auto shaped = cast<ShapedType>(tensor);
  SmallVector<int64_t> strides(shaped.getRank(), ShapedType::kDynamic);
  return MemRefType::get(
      shaped.getShape(), shaped.getElementType(),
      StridedLayoutAttr::get(tensor.getContext(), offset, strides));
}

/// The module's constants and its fault word.
class Globals {
public:
  explicit Globals(ModuleOp module) : module(module), symbols(module) {}

  Value constant(ImplicitLocOpBuilder &b, ElementsAttr value) {
    return get(b, constants[value], "constant", value, /*isConstant=*/true);
  }
  Value faultWord(ImplicitLocOpBuilder &b) {
    auto type = RankedTensorType::get({}, b.getI32Type());
    return get(b, fault, "fuse_fault", cast<ElementsAttr>(b.getZeroAttr(type)),
               false);
  }

private:
  Value get(ImplicitLocOpBuilder &b, memref::GlobalOp &global, StringRef name,
            ElementsAttr value, bool isConstant) {
    if (!global) {
      OpBuilder detached(b.getContext());
      global = memref::GlobalOp::create(
          detached, b.getLoc(), name, b.getStringAttr("private"),
          denseType(value.getType()), value, isConstant,
          b.getI64IntegerAttr(bufferAlignment));
      symbols.insert(global, module.getBody()->begin());
    }
    return memref::GetGlobalOp::create(b, global.getType(), global.getName());
  }

  ModuleOp module;
  SymbolTable symbols;
  DenseMap<Attribute, memref::GlobalOp> constants;
  memref::GlobalOp fault;
};

class Planner {
public:
  Planner(func::FuncOp function, Globals &globals)
      : function(function), globals(globals),
        b(function.getLoc(), function.getContext()) {}

  LogicalResult run();

private:
  LogicalResult convert(Operation *op);
  void convertLaunch(LaunchOp launch);
  void convertStrides(StridesOp layout);
  void convertChoice(scf::IfOp choice);
  void convertExtract(tensor::ExtractOp extract);
  void convertCall(func::CallOp call);
  void convertReturn(func::ReturnOp exit);
  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  }
  Value addressOf(Value buffer);
  Value pointerTo(Value buffer);
  Value inOrder(Value buffer, ArrayRef<int64_t> order);
  void replace(Operation *op, ValueRange values);
  void noteUses(Operation *op) {
    for (Value operand : op->getOperands())
      users[operand].push_back(op);
  }

  func::FuncOp function;
  Globals &globals;
  ImplicitLocOpBuilder b;
  MemoryUsers users;
  NamedAttrList faults;
};

/// Users take memrefs where they had tensors; each is converted in its turn.
void Planner::replace(Operation *op, ValueRange values) {
  op->replaceAllUsesWith(values);
  op->erase();
}

Value Planner::addressOf(Value buffer) {
  Value address = memref::ExtractAlignedPointerAsIndexOp::create(b, buffer);
  if (cast<MemRefType>(buffer.getType()).getLayout().isIdentity())
    return address;
  Value offset =
      memref::ExtractStridedMetadataOp::create(b, buffer).getOffset();
  return arith::AddIOp::create(
      b, address,
      arith::MulIOp::create(b, offset, constant(bytesOf(buffer.getType()))));
}

/// Kernels count elements from the aligned address at or below the first. It is
/// whole elements away, so it is off by as many bytes as the first element is.
Value Planner::pointerTo(Value buffer) {
  Value address = addressOf(buffer);
  if (!cast<MemRefType>(buffer.getType()).getLayout().isIdentity())
    address = arith::SubIOp::create(
        b, address,
        arith::AndIOp::create(
            b, address, constant(bufferAlignment - bytesOf(buffer.getType()))));
  return LLVM::IntToPtrOp::create(
      b, LLVM::LLVMPointerType::get(b.getContext()),
      arith::IndexCastOp::create(b, b.getI64Type(), address).getResult());
}

void Planner::convertStrides(StridesOp layout) {
  Value buffer = layout->getOperand(0);
  Value misalignment = arith::AndIOp::create(b, addressOf(buffer),
                                             constant(bufferAlignment - 1));
  Value lead = arith::DivUIOp::create(b, misalignment,
                                      constant(bytesOf(buffer.getType())));
  auto metadata = memref::ExtractStridedMetadataOp::create(b, buffer);
  Value zero = constant(0), span = zero;
  for (auto [size, stride] :
       llvm::zip(metadata.getSizes(), metadata.getStrides())) {
    Value steps = arith::MaxSIOp::create(
        b, arith::SubIOp::create(b, size, constant(1)), zero);
    Value distance = arith::MaxSIOp::create(
        b, stride, arith::SubIOp::create(b, zero, stride));
    span = arith::AddIOp::create(b, span,
                                 arith::MulIOp::create(b, steps, distance));
  }
  SmallVector<Value> results = {lead, span};
  llvm::append_range(results, metadata.getStrides());
  replace(layout, results);
}

void Planner::convertLaunch(LaunchOp launch) {
  SmallVector<Value> arguments;
  for (Value argument : launch.getArguments())
    arguments.push_back(
        isa<MemRefType>(argument.getType()) ? pointerTo(argument) : argument);
  if (!launch.getFaults().empty())
    arguments.push_back(pointerTo(globals.faultWord(b)));
  for (NamedAttribute fault : launch.getFaults())
    faults.set(fault.getName(), fault.getValue());

  Value one = constant(1), grid = launch.getGrid();
  Value hasWork = b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::sgt, grid,
                                                constant(0));
  std::optional<int64_t> known = getConstantIntValue(grid);
  if (known != 0)
    emitIf(b, known ? Value() : hasWork, [&] {
      gpu::LaunchFuncOp::create(
          b, launch.getKernel(), gpu::KernelDim3{grid, one, one},
          gpu::KernelDim3{constant(launch.getThreads()), one, one}, Value(),
          arguments);
    });
  for (Value argument : launch.getArguments())
    users[argument].push_back(launch->getPrevNode());
  replace(launch, llvm::map_to_vector(launch.getWrites(), [&](int64_t number) {
            return launch.getArguments()[number];
          }));
}

/// Where both branches give the same buffer, as the variants of a kernel do, it
/// need not pass through the op.
void Planner::convertChoice(scf::IfOp choice) {
  Operation *first = choice.thenYield(), *second = choice.elseYield();
  SmallVector<Value> results(first->getOperands());
  BitVector isSame(results.size());
  for (auto [number, value] : llvm::enumerate(second->getOperands()))
    isSame[number] = value == results[number];
  for (Operation *yield : {first, second}) {
    yield->eraseOperands(isSame);
    noteUses(yield);
  }
  auto plain = scf::IfOp::create(b, first->getOperandTypes(),
                                 choice.getCondition(), /*addThenBlock=*/false,
                                 /*addElseBlock=*/false);
  for (auto [from, to] : llvm::zip(choice->getRegions(), plain->getRegions()))
    to.takeBody(from);
  isSame.flip();
  for (auto [number, result] : llvm::zip(isSame.set_bits(), plain.getResults()))
    results[number] = result;
  replace(choice, results);
}

/// The host waits for the device here.
void Planner::convertExtract(tensor::ExtractOp extract) {
  Value buffer = extract->getOperand(0);
  for (auto [axis, index] : llvm::enumerate(extract.getIndices()))
    cf::AssertOp::create(
        b,
        arith::CmpIOp::create(b, arith::CmpIPredicate::ult, index,
                              b.createOrFold<memref::DimOp>(buffer, axis)),
        ("an element lies outside its tensor along axis " + Twine(axis)).str());
  auto load = memref::LoadOp::create(b, buffer, extract.getIndices());
  noteUses(load);
  replace(extract, load.getResult());
}

/// A function that has a body gets its type when its own turn comes.
void Planner::convertCall(func::CallOp call) {
  makeBuffers(call.getResults());
  noteUses(call);
  auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
      call, call.getCalleeAttr());
  if (callee.isExternal())
    callee.setType(call.getCalleeType());
}

Value Planner::inOrder(Value buffer, ArrayRef<int64_t> order) {
  SmallVector<OpFoldResult> sizes =
      memref::getMixedSizes(b, b.getLoc(), buffer);
  SmallVector<OpFoldResult> strides(sizes.size());
  Value stride = constant(1);
  for (int64_t axis : llvm::reverse(order)) {
    strides[axis] = stride;
    stride = arith::MulIOp::create(b, stride,
                                   b.createOrFold<memref::DimOp>(buffer, axis));
  }
  return memref::ReinterpretCastOp::create(b, stridedType(buffer.getType(), 0),
                                           buffer, b.getIndexAttr(0), sizes,
                                           strides);
}

void Planner::convertReturn(func::ReturnOp exit) {
  for (OpOperand &returned : exit->getOpOperands()) {
    users[returned.get()].push_back(exit);
    unsigned number = returned.getOperandNumber();
    auto order = function.getResultAttrOfType<DenseI64ArrayAttr>(
        number, signature::order);
    if (order && !function.getResultAttr(number, signature::into))
      returned.set(inOrder(returned.get(), order.asArrayRef()));
  }
  function.setType(b.getFunctionType(function.front().getArgumentTypes(),
                                     exit.getOperandTypes()));
}

LogicalResult Planner::convert(Operation *op) {
  b.setInsertionPoint(op);
  b.setLoc(op->getLoc());
  auto isBuffer = llvm::IsaPred<TensorType, MemRefType>;
  if (!isa<func::ReturnOp>(op) &&
      llvm::none_of(op->getOperandTypes(), isBuffer) &&
      llvm::none_of(op->getResultTypes(), isBuffer))
    return success();
  auto literal = dyn_cast<arith::ConstantOp>(op);
  if (auto launch = dyn_cast<LaunchOp>(op)) {
    convertLaunch(launch);
  } else if (auto layout = dyn_cast<StridesOp>(op)) {
    convertStrides(layout);
  } else if (auto exit = dyn_cast<func::ReturnOp>(op)) {
    convertReturn(exit);
  } else if (isa<tensor::EmptyOp>(op)) {
    replace(op, gpu::AllocOp::create(b, denseType(op->getResult(0).getType()),
                                     Type(), ValueRange(), op->getOperands(),
                                     ValueRange())
                    .getMemref());
  } else if (isa<tensor::DimOp>(op)) {
    replace(op, b.createOrFold<memref::DimOp>(op->getOperand(0),
                                              op->getOperand(1)));
  } else if (literal && isa<ElementsAttr>(literal.getValue())) {
    replace(op, globals.constant(b, cast<ElementsAttr>(literal.getValue())));
  } else if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    convertExtract(extract);
  } else if (auto call = dyn_cast<func::CallOp>(op)) {
    convertCall(call);
  } else if (auto choice = dyn_cast<scf::IfOp>(op)) {
    convertChoice(choice);
  } else if (isa<scf::ForOp, scf::WhileOp>(op)) {
    makeBuffers(op->getResults());
    noteUses(op);
  } else if (isa<scf::YieldOp, scf::ConditionOp>(op)) {
    if (!isa<scf::IfOp>(op->getParentOp()))
      noteUses(op);
  } else {
    return emitError(op->getLoc())
           << "'" << op->getName()
           << "' is in no trace, and cannot be launched";
  }
  return success();
}

LogicalResult Planner::run() {
  if (!function.getBody().hasOneBlock())
    return function.emitError("a function with branches cannot be launched");
  for (BlockArgument argument : function.getArguments()) {
    if (isa<UnrankedTensorType>(argument.getType()))
      return function.emitError()
             << "argument " << argument.getArgNumber() << " has no rank";
    if (isa<TensorType>(argument.getType()))
      argument.setType(
          getSignatureAttr(argument, signature::strided)
              ? stridedType(argument.getType(), ShapedType::kDynamic)
              : denseType(argument.getType()));
  }
  SmallVector<Operation *> ops;
  function.getBody().walk([&](Operation *op) {
    ops.push_back(op);
    if (isa<scf::ForOp, scf::WhileOp>(op))
      for (Region &region : op->getRegions())
        makeBuffers(region.getArguments());
  });
  if (llvm::any_of(ops, [&](Operation *op) { return failed(convert(op)); }) ||
      failed(deallocate(function.front(), users)))
    return failure();
  if (!faults.empty())
    function->setAttr(faultsAttrName, faults.getDictionary(b.getContext()));
  return success();
}

} // namespace

static bool hasTensors(func::FuncOp function) {
  auto isTensor = llvm::IsaPred<TensorType>;
  auto find = [&](Operation *op) {
    return llvm::any_of(op->getResultTypes(), isTensor)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return !function.isExternal() &&
         (llvm::any_of(function.getArgumentTypes(), isTensor) ||
          function.walk(find).wasInterrupted());
}

static LogicalResult planBuffers(ModuleOp module) {
  Globals globals(module);
  for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
    if (hasTensors(function) && failed(Planner(function, globals).run()))
      return failure();
  }
  return success();
}

namespace {
struct BufferizePass final : impl::BufferizePassBase<BufferizePass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(planBuffers(getOperation())))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
