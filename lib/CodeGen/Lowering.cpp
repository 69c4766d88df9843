// Takes a kernel to the LLVM dialect, with upstream's patterns for all but math
// and the way the kernel is entered.

#include "CodeGen/Lowering.h"

#include "CodeGen/CodeGen.h"
#include "CodeGen/Steps.h"
#include "mlir/Conversion/AMDGPUToROCDL/AMDGPUToROCDL.h"
#include "mlir/Conversion/ArithCommon/AttrToLLVMConverter.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/GPUCommon/GPUCommonPass.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/GPUToROCDL/GPUToROCDLPass.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/AMDGPU/Utils/Chipset.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir_fuse::codegen;

namespace mlir::fuse {

/// The same number on AMD and on NVIDIA.
constexpr unsigned kGlobalAddressSpace = 1;
/// A cache line, which is also the widest CPU vector.
constexpr int64_t kStackAlignment = 64;
constexpr int64_t kWorkgroupAlignment = 16;

void insertCodeGenDialects(DialectRegistry &registry, Target::Kind kind) {
  registry.insert<arith::ArithDialect, cf::ControlFlowDialect,
                  func::FuncDialect, math::MathDialect, memref::MemRefDialect,
                  ub::UBDialect, vector::VectorDialect>();
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  if (kind == Target::Kind::Amd) {
    registry.insert<amdgpu::AMDGPUDialect>();
    registerROCDLDialectTranslation(registry);
  } else if (kind == Target::Kind::Nvidia) {
    registerNVVMDialectTranslation(registry);
  }
}

/// LLVM stops the process on a type that it cannot select instructions for.
static LogicalResult checkTypes(Operation *module) {
  WalkResult result = module->walk([](Operation *op) -> WalkResult {
    for (Type type : op->getResultTypes()) {
      type = getElementTypeOrSelf(type);
      bool isOddFloat =
          isa<FloatType>(type) &&
          !isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type);
      if (isOddFloat || (type.isInteger() && type.getIntOrFloatBitWidth() > 64))
        return op->emitError() << "a kernel cannot compute on " << type;
    }
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

static void splitSinCos(Operation *module) {
  module->walk([](math::SincosOp op) {
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    Value sin = math::SinOp::create(builder, op.getOperand(), op.getFastmath());
    Value cos = math::CosOp::create(builder, op.getOperand(), op.getFastmath());
    op->replaceAllUsesWith(ValueRange{sin, cos});
    op.erase();
  });
}

/// A schedule's pointers are all to device memory, whose accesses are quicker
/// than those through a generic address.
static void makePointersGlobal(gpu::GPUFuncOp kernel) {
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
  auto generic = builder.getType<LLVM::LLVMPointerType>();
  auto global = builder.getType<LLVM::LLVMPointerType>(kGlobalAddressSpace);
  SmallVector<Type> types(kernel.getArgumentTypes());
  for (auto [argument, type] : llvm::zip(kernel.getArguments(), types)) {
    if (type != generic)
      continue;
    argument.setType(type = global);
    auto cast = LLVM::AddrSpaceCastOp::create(builder, generic, argument);
    argument.replaceAllUsesExcept(cast, cast);
  }
  kernel.setFunctionType(builder.getFunctionType(types, {}));
}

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

void adaptKernel(gpu::GPUFuncOp kernel, const Target &target) {
  if (!target.isGpu())
    return makeBlockFunction(kernel);
  if (target.kind == Target::Kind::Amd)
    lowerAmdShuffles(kernel, target);
  makePointersGlobal(kernel);
  for (unsigned index = 0; index < kernel.getNumWorkgroupAttributions();
       ++index)
    kernel.setWorkgroupAttributionAttr(
        index, LLVM::LLVMDialect::getAlignAttrName(),
        Builder(kernel).getI64IntegerAttr(kWorkgroupAlignment));
}

namespace {

/// Upstream's patterns would call vendors' libraries.
class MathToPlaceholder final : public ConversionPattern {
public:
  MathToPlaceholder(const LLVMTypeConverter &converter, Operation *module)
      : ConversionPattern(converter, MatchAnyOpTypeTag(), /*benefit=*/1,
                          module->getContext()),
        module(module) {}

  LogicalResult
  matchAndRewrite(Operation *op, ArrayRef<Value> operands,
                  ConversionPatternRewriter &rewriter) const override {
    SmallVector<Type> types(ValueRange(operands).getTypes());
    std::string name;
    llvm::raw_string_ostream os(name);
    os << op->getName() << kPlaceholderSeparator;
    llvm::interleaveComma(types, os);

    auto callee = cast_or_null<LLVM::LLVMFuncOp>(
        SymbolTable::lookupSymbolIn(module, name));
    if (!callee) {
      OpBuilder::InsertionGuard guard(rewriter);
      rewriter.setInsertionPointToStart(&module->getRegion(0).front());
      Type result = getTypeConverter()->convertType(op->getResultTypes()[0]);
      callee =
          LLVM::LLVMFuncOp::create(rewriter, op->getLoc(), name,
                                   LLVM::LLVMFunctionType::get(result, types));
    }
    auto call = LLVM::CallOp::create(rewriter, op->getLoc(), callee, operands);
    auto flagged = dyn_cast<arith::ArithFastMathInterface>(op);
    if (flagged && flagged.getFastMathFlagsAttr())
      call.setFastmathFlagsAttr(arith::convertArithFastMathAttrToLLVM(
          flagged.getFastMathFlagsAttr()));
    rewriter.replaceOp(op, call);
    return success();
  }

private:
  Operation *module;
};

} // namespace

/// A conversion of its own, which does not fold: MLIR evaluates the math of a
/// constant with the host's library, and so with other bits.
static LogicalResult replaceMath(Operation *module,
                                 const LLVMTypeConverter &converter) {
  ConversionTarget legal(*module->getContext());
  legal.markUnknownOpDynamicallyLegal([](Operation *op) {
    return !isMathFunction(op->getName().getStringRef());
  });
  RewritePatternSet patterns(module->getContext());
  patterns.add<MathToPlaceholder>(converter, module);
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyFullConversion(module, legal, std::move(patterns), config);
}

static void populateTargetPatterns(const Target &target,
                                   LLVMTypeConverter &converter,
                                   RewritePatternSet &patterns,
                                   ConversionTarget &legal) {
  switch (target.kind) {
  case Target::Kind::Cpu:
    populateGpuMemorySpaceAttributeConversions(
        converter, [](gpu::AddressSpace) { return 0u; });
    populateFuncToLLVMConversionPatterns(converter, patterns);
    return;
  case Target::Kind::Amd: {
    amdgpu::Chipset chipset = *amdgpu::Chipset::parse(target.chip);
    amdgpu::populateCommonGPUTypeAndAttributeConversions(converter);
    populateAMDGPUToROCDLConversionPatterns(converter, patterns, chipset);
    populateGpuToROCDLConversionPatterns(converter, patterns,
                                         gpu::amd::Runtime::Unknown, chipset);
    legal.addLegalDialect<ROCDL::ROCDLDialect>();
    return;
  }
  case Target::Kind::Nvidia:
    configureGpuToNVVMTypeConverter(converter);
    populateGpuToNVVMConversionPatterns(converter, patterns);
    legal.addLegalDialect<NVVM::NVVMDialect>();
    return;
  }
}

LogicalResult lowerToLLVMDialect(Operation *module, const Target &target) {
  if (failed(checkTypes(module)))
    return failure();
  splitSinCos(module);

  MLIRContext *context = module->getContext();
  LLVMTypeConverter converter(context);
  LLVMConversionTarget legal(*context);
  legal.addLegalOp<ModuleOp, gpu::GPUModuleOp>();
  RewritePatternSet patterns(context);
  populateTargetPatterns(target, converter, patterns, legal);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  populateSCFToControlFlowConversionPatterns(patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  vector::populateVectorBroadcastLoweringPatterns(patterns);
  vector::populateVectorStepLoweringPatterns(patterns);
  vector::populateVectorInsertExtractStridedSliceTransforms(patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  if (failed(replaceMath(module, converter)) ||
      failed(applyFullConversion(module, legal, std::move(patterns))))
    return failure();

  SmallVector<UnrealizedConversionCastOp> casts;
  module->walk([&](UnrealizedConversionCastOp op) { casts.push_back(op); });
  reconcileUnrealizedCasts(casts);
  return success();
}

} // namespace mlir::fuse
