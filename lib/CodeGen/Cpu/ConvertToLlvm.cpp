// Takes a kernel to a function in the LLVM dialect that runs one block.

#include "CodeGen/CodeGen.h"
#include "CodeGen/Lowering.h"
#include "CodeGen/Passes.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/GPUCommon/GPUCommonPass.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::fuse {

#define GEN_PASS_DEF_CONVERTTOLLVMPASS
#include "mlir-fuse/CodeGen/Passes.h.inc"

/// A cache line, which is also the widest CPU vector.
constexpr int64_t kStackAlignment = 64;

/// Turns the kernel into a plain function of one more parameter, the index of
/// its block, whose single thread keeps workgroup memory on its stack.
static void makeBlockFunction(gpu::GPUFuncOp kernel) {
  ImplicitLocOpBuilder builder(kernel.getLoc(), kernel);
  SmallVector<Type> types(kernel.getArgumentTypes());
  unsigned count = types.size();
  types.push_back(builder.getIndexType());
  auto function = func::FuncOp::create(builder, kernel.getName(),
                                       builder.getFunctionType(types, {}));
  for (unsigned index = 0; index < count; ++index)
    function.setArgAttrs(index, kernel.getArgAttrDict(index));
  // Those of a dialect, such as `gpu.kernel`. The rest describe attributions.
  function->setDiscardableAttrs(llvm::filter_to_vector(
      kernel->getDiscardableAttrs(), [](NamedAttribute attribute) {
        return attribute.getName().getValue().contains('.');
      }));
  if (DenseI32ArrayAttr threads = kernel.getKnownBlockSizeAttr())
    function->setAttr(gpu::GPUDialect::KnownBlockSizeAttrHelper::getNameStr(),
                      threads);
  function.getBody().takeBody(kernel.getBody());
  kernel.erase();

  Block &entry = function.front();
  builder.setInsertionPointToStart(&entry);
  for (BlockArgument memory : entry.getArguments().drop_front(count))
    memory.replaceAllUsesWith(
        memref::AllocaOp::create(builder, cast<MemRefType>(memory.getType()),
                                 builder.getI64IntegerAttr(kStackAlignment)));
  entry.eraseArguments(count, entry.getNumArguments() - count);
  Value block = entry.addArgument(builder.getIndexType(), builder.getLoc());
  Value zero = arith::ConstantIndexOp::create(builder, 0);

  IRRewriter rewriter(builder);
  function.walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    if (auto id = dyn_cast<gpu::BlockIdOp>(op))
      rewriter.replaceOp(op,
                         id.getDimension() == gpu::Dimension::x ? block : zero);
    else if (isa<gpu::ThreadIdOp>(op))
      rewriter.replaceOp(op, zero);
    else if (isa<gpu::BarrierOp>(op))
      rewriter.eraseOp(op);
    else if (isa<gpu::ReturnOp>(op))
      rewriter.replaceOpWithNewOp<func::ReturnOp>(op);
  });
}

LogicalResult convertFunctionsToLlvm(Operation *module) {
  auto populate = [](LLVMTypeConverter &converter, RewritePatternSet &patterns,
                     ConversionTarget &legal) {
    populateGpuMemorySpaceAttributeConversions(
        converter, [](gpu::AddressSpace) { return 0u; });
    populateFuncToLLVMConversionPatterns(converter, patterns);
  };
  return lowerToLLVMDialect(module, populate);
}

LogicalResult convertToLlvm(gpu::GPUFuncOp kernel) {
  Operation *module = kernel->getParentOp();
  makeBlockFunction(kernel);
  return convertFunctionsToLlvm(module);
}

namespace {
struct ConvertToLlvmPass final
    : impl::ConvertToLlvmPassBase<ConvertToLlvmPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    insertCodeGenDialects(registry, Target::Kind::Cpu);
  }

  void runOnOperation() override {
    if (failed(convertKernels(getOperation(), target, Target::Kind::Cpu)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse
