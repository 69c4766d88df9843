// The copies between host and device that our own runtime makes by itself, as
// ops for upstream's.

#include "Conversion/ToLaunches/DeviceMemory.h"

#include "Dialect/Fuse/Attributes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::fuse {

static SmallVector<Value> getDynamicSizes(ImplicitLocOpBuilder &b,
                                          Value buffer) {
  SmallVector<Value> sizes;
  auto type = cast<MemRefType>(buffer.getType());
  for (int64_t axis = 0; axis < type.getRank(); ++axis)
    if (type.isDynamicDim(axis))
      sizes.push_back(memref::DimOp::create(b, buffer, axis));
  return sizes;
}

static void copy(ImplicitLocOpBuilder &b, Value from, Value to) {
  gpu::MemcpyOp::create(b, Type(), ValueRange(), to, from);
}

static void release(ImplicitLocOpBuilder &b, Value buffer) {
  gpu::DeallocOp::create(b, Type(), ValueRange(), buffer);
}

/// Gives the users of `buffer` a copy of it on the device, made at `b`.
static Value moveToDevice(ImplicitLocOpBuilder &b, Value buffer) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(buffer.getUses()));
  Value onDevice =
      gpu::AllocOp::create(b, buffer.getType(), Type(), ValueRange(),
                           getDynamicSizes(b, buffer), ValueRange())
          .getMemref();
  copy(b, buffer, onDevice);
  for (OpOperand *use : uses)
    use->set(onDevice);
  return onDevice;
}

void stageGlobals(func::FuncOp function) {
  ImplicitLocOpBuilder b(function.getLoc(), function.getContext());
  b.setInsertionPointToStart(&function.front());
  llvm::MapVector<Attribute, SmallVector<memref::GetGlobalOp>> readers;
  function.walk(
      [&](memref::GetGlobalOp op) { readers[op.getNameAttr()].push_back(op); });
  SmallVector<Value> copies;
  Value faultWord;
  for (auto &[name, ops] : readers) {
    Value global = b.clone(*ops.front())->getResult(0);
    for (memref::GetGlobalOp op : ops)
      op.replaceAllUsesWith(global);
    copies.push_back(moveToDevice(b, global));
    // The fault word is the one that is not constant. It stays 0 on the host.
    if (!SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
             function, ops.front().getNameAttr())
             .getConstant())
      faultWord = copies.back();
  }
  for (auto &[name, ops] : readers)
    for (memref::GetGlobalOp op : ops)
      op.erase();

  Operation *exit = function.front().getTerminator();
  b.setInsertionPoint(exit);
  Value word;
  if (faultWord) {
    word = memref::AllocaOp::create(b, cast<MemRefType>(faultWord.getType()));
    copy(b, faultWord, word);
  }
  for (Value buffer : copies)
    if (!llvm::is_contained(exit->getOperands(), buffer))
      release(b, buffer);
  if (!word)
    return;
  Value code = memref::LoadOp::create(b, word, ValueRange());
  for (NamedAttribute fault :
       function->getAttrOfType<DictionaryAttr>(faultsAttrName)) {
    APInt number(32, fault.getName().getValue(), /*radix=*/10);
    Value known = arith::ConstantIntOp::create(b, code.getType(), number);
    cf::AssertOp::create(
        b, arith::CmpIOp::create(b, arith::CmpIPredicate::ne, code, known),
        cast<StringAttr>(fault.getValue()));
  }
}

void stageSignature(func::FuncOp function) {
  ImplicitLocOpBuilder b(function.getLoc(), function.getContext());
  b.setInsertionPointToStart(&function.front());
  SetVector<Value> buffers;
  for (Value argument : function.getArguments())
    if (isa<MemRefType>(argument.getType()))
      buffers.insert(moveToDevice(b, argument));
  Operation *exit = function.front().getTerminator();
  b.setInsertionPoint(exit);
  for (OpOperand &result : exit->getOpOperands()) {
    Value onDevice = result.get();
    result.set(memref::AllocOp::create(b, cast<MemRefType>(onDevice.getType()),
                                       getDynamicSizes(b, onDevice)));
    copy(b, onDevice, result.get());
    buffers.insert(onDevice);
  }
  for (Value buffer : buffers)
    release(b, buffer);
}

static void eraseWithUsers(Operation *op) {
  while (!op->use_empty())
    eraseWithUsers(*op->user_begin());
  op->erase();
}

void unstageGlobals(func::FuncOp function) {
  function.walk([](gpu::AsyncOpInterface op) {
    auto tokens = op.getAsyncDependencies();
    TypeSwitch<Operation *>(op)
        .Case<gpu::AllocOp, gpu::DeallocOp, gpu::LaunchFuncOp, gpu::MemcpyOp,
              gpu::WaitOp>([&](auto known) {
          if (!tokens.empty())
            known.getAsyncDependenciesMutable().clear();
        });
  });
  function.walk([](gpu::WaitOp wait) {
    if (wait->use_empty())
      wait.erase();
  });
  for (auto copy : llvm::to_vector(function.getOps<gpu::MemcpyOp>())) {
    Value from = copy.getSrc(), to = copy.getDst();
    if (auto word = to.getDefiningOp<memref::AllocaOp>()) {
      eraseWithUsers(word);
    } else if (from.getDefiningOp<memref::GetGlobalOp>() &&
               to.getDefiningOp<gpu::AllocOp>()) {
      to.replaceUsesWithIf(from, [&](OpOperand &use) {
        return use.getOwner() != copy && !isa<gpu::DeallocOp>(use.getOwner());
      });
      eraseWithUsers(to.getDefiningOp());
    }
  }
}

} // namespace mlir::fuse
