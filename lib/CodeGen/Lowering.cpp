// What the conversions of all targets to the LLVM dialect share: upstream's
// patterns, for all but math.

#include "CodeGen/Lowering.h"

#include "CodeGen/Steps.h"
#include "mlir-fuse/Dialect/Dialect.h"
#include "mlir/Conversion/ArithCommon/AttrToLLVMConverter.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/Support/DebugStringHelper.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir_fuse::codegen;

namespace mlir::fuse {

/// The same number on AMD and on NVIDIA.
constexpr unsigned kGlobalAddressSpace = 1;
/// The widest access of one thread.
constexpr int64_t kLeastWorkgroupAlignment = 16;

void insertLoweringDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, cf::ControlFlowDialect,
                  func::FuncDialect, math::MathDialect, memref::MemRefDialect,
                  ub::UBDialect, vector::VectorDialect>();
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
}

/// LLVM stops the process on a type that it cannot select instructions for.
static LogicalResult checkTypes(Operation *module) {
  WalkResult result = module->walk([](Operation *op) -> WalkResult {
    for (Type type : op->getResultTypes()) {
      type = getElementTypeOrSelf(type);
      bool isOddFloat = isa<FloatType>(type) && !isElementType(type);
      if (isOddFloat || (type.isInteger() && type.getIntOrFloatBitWidth() > 64))
        return op->emitError() << "a kernel cannot compute on " << type;
    }
    if (auto cast = dyn_cast<arith::TruncFOp>(op);
        cast && isFloat8(cast.getType()) &&
        cast.getRoundingmode().value_or(arith::RoundingMode::to_nearest_even) !=
            arith::RoundingMode::to_nearest_even)
      return op->emitError()
             << "a kernel rounds to " << getElementTypeOrSelf(cast.getType())
             << " only to nearest even";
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

/// Has arithmetic on 8-bit floats compute in f32 and round its result.
/// Upstream's emulation would let a later fold drop that rounding.
static void widenFloat8Arithmetic(Operation *module) {
  module->walk([](Operation *op) {
    if (!isa_and_present<arith::ArithDialect, math::MathDialect>(
            op->getDialect()) ||
        isa<arith::ConstantOp, arith::SelectOp, arith::BitcastOp, arith::ExtFOp,
            arith::TruncFOp>(op))
      return;
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    auto widen = [&](Type type) -> Type {
      auto vector = dyn_cast<VectorType>(type);
      return vector ? vector.clone(builder.getF32Type())
                    : Type(builder.getF32Type());
    };
    for (OpOperand &operand : op->getOpOperands())
      if (Type type = operand.get().getType(); isFloat8(type))
        operand.set(arith::ExtFOp::create(builder, widen(type), operand.get()));
    builder.setInsertionPointAfter(op);
    for (Value result : op->getResults()) {
      if (Type type = result.getType(); isFloat8(type)) {
        result.setType(widen(type));
        auto rounded = arith::TruncFOp::create(builder, type, result);
        result.replaceAllUsesExcept(rounded, rounded);
      }
    }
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

int64_t getWorkgroupAlignment(gpu::GPUFuncOp kernel, unsigned index) {
  auto declared =
      dyn_cast_or_null<IntegerAttr>(kernel.getWorkgroupAttributionAttr(
          index, LLVM::LLVMDialect::getAlignAttrName()));
  return std::max(declared ? declared.getInt() : 0, kLeastWorkgroupAlignment);
}

void adaptGpuKernel(gpu::GPUFuncOp kernel) {
  makePointersGlobal(kernel);
  for (unsigned index = 0; index < kernel.getNumWorkgroupAttributions();
       ++index)
    kernel.setWorkgroupAttributionAttr(
        index, LLVM::LLVMDialect::getAlignAttrName(),
        Builder(kernel).getI64IntegerAttr(
            getWorkgroupAlignment(kernel, index)));
}

/// What the placeholder for `op` is called; or "", if it needs none.
static std::string getPlaceholderName(Operation *op) {
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    for (Type type : {op->getOperand(0).getType(), op->getResult(0).getType()})
      if (isFloat8(type))
        return debugString(getElementTypeOrSelf(type));
  StringRef name = op->getName().getStringRef();
  return isMathFunction(name) ? name.str() : "";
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
    Type result = getTypeConverter()->convertType(op->getResultTypes()[0]);
    os << getPlaceholderName(op) << kPlaceholderSeparator
       << rewriter.getFunctionType(types, result);

    auto callee = cast_or_null<LLVM::LLVMFuncOp>(
        SymbolTable::lookupSymbolIn(module, name));
    if (!callee) {
      OpBuilder::InsertionGuard guard(rewriter);
      rewriter.setInsertionPointToStart(&module->getRegion(0).front());
      callee =
          LLVM::LLVMFuncOp::create(rewriter, op->getLoc(), name,
                                   LLVM::LLVMFunctionType::get(result, types));
    }
    auto call = LLVM::CallOp::create(rewriter, op->getLoc(), callee, operands);
    auto flagged = dyn_cast<arith::ArithFastMathInterface>(op);
    if (flagged && isa<FloatType>(getElementTypeOrSelf(result)) &&
        flagged.getFastMathFlagsAttr())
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
  legal.markUnknownOpDynamicallyLegal(
      [](Operation *op) { return getPlaceholderName(op).empty(); });
  RewritePatternSet patterns(module->getContext());
  patterns.add<MathToPlaceholder>(converter, module);
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyFullConversion(module, legal, std::move(patterns), config);
}

LogicalResult lowerToLLVMDialect(Operation *module,
                                 PopulatePatterns populateTargetPatterns) {
  if (failed(checkTypes(module)))
    return failure();
  splitSinCos(module);
  widenFloat8Arithmetic(module);

  MLIRContext *context = module->getContext();
  LLVMTypeConverter converter(context);
  LLVMConversionTarget legal(*context);
  legal.addLegalOp<ModuleOp, gpu::GPUModuleOp>();
  RewritePatternSet patterns(context);
  populateTargetPatterns(converter, patterns, legal);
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
