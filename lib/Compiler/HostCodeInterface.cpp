// Turns a function on memrefs into `int32_t f(const int64_t *in, int64_t
// *out)`, which returns a fault code where the function would have aborted.

#include "Compiler/HostCode.h"

#include "Compiler/Source.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/xxhash.h"

namespace mlir::fuse {
namespace {

/// Walks along the array `in` or `out`.
class Words {
public:
  Words(ImplicitLocOpBuilder &builder, Value array)
      : b(builder), array(array), converter(builder.getContext()) {}

  Value readArgument(Type type);
  void writeResult(Value memref);

private:
  Value next() {
    return LLVM::GEPOp::create(b, array.getType(), b.getI64Type(), array,
                               ArrayRef<LLVM::GEPArg>{position++});
  }
  Value read(Type type) { return LLVM::LoadOp::create(b, type, next()); }
  void write(Value word) { LLVM::StoreOp::create(b, word, next()); }
  Value castTo(Type type, Value value) {
    return UnrealizedConversionCastOp::create(b, type, value).getResult(0);
  }

  ImplicitLocOpBuilder &b;
  Value array;
  LLVMTypeConverter converter;
  int32_t position = 0;
};

} // namespace

Value Words::readArgument(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref) {
    Type stored = converter.convertType(type);
    return stored == type ? read(type) : castTo(type, read(stored));
  }
  Location loc = b.getLoc();
  auto descriptor =
      MemRefDescriptor::poison(b, loc, converter.convertType(memref));
  Value address = read(array.getType());
  descriptor.setAllocatedPtr(b, loc, address);
  descriptor.setAlignedPtr(b, loc, address);
  descriptor.setConstantOffset(b, loc, 0);
  for (int64_t axis = 0; axis < memref.getRank(); ++axis)
    descriptor.setSize(b, loc, axis, read(b.getI64Type()));
  Value stride = arith::ConstantIntOp::create(b, 1, 64);
  for (int64_t axis = memref.getRank() - 1; axis >= 0; --axis) {
    descriptor.setStride(b, loc, axis, stride);
    stride = arith::MulIOp::create(b, stride, descriptor.size(b, loc, axis));
  }
  return castTo(memref, descriptor);
}

/// Deallocation has made each result an allocation that the caller owns.
void Words::writeResult(Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  Location loc = b.getLoc();
  MemRefDescriptor descriptor(castTo(converter.convertType(type), memref));
  write(descriptor.allocatedPtr(b, loc));
  write(descriptor.bufferPtr(b, loc, converter, type));
  for (int64_t axis = 0; axis < type.getRank(); ++axis)
    write(descriptor.size(b, loc, axis));
  for (int64_t axis = 0; axis < type.getRank(); ++axis)
    write(descriptor.stride(b, loc, axis));
}

static void checkAllocation(memref::AllocOp allocation) {
  ImplicitLocOpBuilder b(allocation.getLoc(), allocation->getNextNode());
  Value address = memref::ExtractAlignedPointerAsIndexOp::create(b, allocation);
  Value null = arith::ConstantIndexOp::create(b, 0);
  cf::AssertOp::create(
      b, arith::CmpIOp::create(b, arith::CmpIPredicate::ne, address, null),
      "out of memory");
}

static void returnFault(cf::AssertOp assertion, HostCode &host) {
  std::string message = withPlace(assertion.getLoc(), assertion.getMsg());
  // Codes are shared by all programs on a device, so the message decides.
  auto code = static_cast<uint32_t>(llvm::xxh3_64bits(message) >> 33 | 1);
  host.faults[code] = message;
  Block *before = assertion->getBlock();
  Block *after = before->splitBlock(assertion->getNextNode());
  ImplicitLocOpBuilder b(assertion.getLoc(), assertion.getContext());
  Block *failed =
      b.createBlock(before->getParent(), before->getParent()->end());
  func::ReturnOp::create(b, Value(arith::ConstantIntOp::create(b, code, 32)));
  b.setInsertionPoint(assertion);
  cf::CondBranchOp::create(b, assertion.getArg(), after, failed);
  assertion.erase();
}

void adoptHostCodeInterface(func::FuncOp function, HostCode &code) {
  Block &start = function.front();
  auto b = ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &start);
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  unsigned count = start.getNumArguments();
  Words in(b, start.addArgument(pointer, b.getLoc()));
  Value out = start.addArgument(pointer, b.getLoc());
  for (BlockArgument argument : start.getArguments().take_front(count))
    argument.replaceAllUsesWith(in.readArgument(argument.getType()));
  start.eraseArguments(0, count);
  function.removeArgAttrsAttr();
  function.setFunctionType(
      b.getFunctionType({pointer, pointer}, b.getI32Type()));

  for (auto exit : function.getOps<func::ReturnOp>()) {
    b.setInsertionPoint(exit);
    Words results(b, out);
    for (Value result : exit.getOperands())
      results.writeResult(result);
    exit->setOperands(Value(arith::ConstantIntOp::create(b, 0, 32)));
  }
  function.walk(checkAllocation);
  for (cf::AssertOp assertion :
       llvm::to_vector(function.getOps<cf::AssertOp>()))
    returnFault(assertion, code);
}

} // namespace mlir::fuse
