// Takes a kernel to the LLVM and NVVM dialects.

#include "CodeGen/CodeGen.h"
#include "CodeGen/Lowering.h"
#include "CodeGen/Passes.h"
#include "Target/CodeGenFeatures.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

namespace mlir::fuse {

#define GEN_PASS_DEF_CONVERTTONVVMPASS
#include "mlir-fuse/CodeGen/Passes.h.inc"

/// On a converted kernel, which no longer has attributions to count.
constexpr StringLiteral kDynamicBytesAttrName = "fuse.dynamic_workgroup_bytes";
constexpr unsigned kSharedAddressSpace = 3;
/// The period of `wgmma`'s widest swizzle.
constexpr int64_t kDynamicAlignment = 1024;

void insertNvidiaDialects(DialectRegistry &registry) {
  registerNVVMDialectTranslation(registry);
}

namespace {
/// A kernel's workgroup attributions, one after another in one block of memory.
struct WorkgroupLayout {
  SmallVector<int64_t> offsets;
  int64_t bytes = 0;
  int64_t alignment = kDynamicAlignment;
};
} // namespace

static WorkgroupLayout layOutWorkgroupMemory(gpu::GPUFuncOp kernel) {
  DataLayout sizes;
  WorkgroupLayout layout;
  for (auto [index, memory] :
       llvm::enumerate(kernel.getWorkgroupAttributions())) {
    auto type = cast<MemRefType>(memory.getType());
    int64_t alignment = getWorkgroupAlignment(kernel, index);
    int64_t elementBytes =
        llvm::PowerOf2Ceil(sizes.getTypeSize(type.getElementType()));
    layout.offsets.push_back(llvm::alignTo(layout.bytes, alignment));
    layout.bytes = layout.offsets.back() + type.getNumElements() * elementBytes;
    layout.alignment = std::max(layout.alignment, alignment);
  }
  return layout;
}

/// Whether `op` exists only in the PTX target that has `wgmma`.
static bool needsWgmmaProcessor(Operation *op) {
  // Stored kernels may spell the instruction out.
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op))
    return assembly.getAsmString().contains("wgmma.");
  return isa<NVVM::WgmmaMmaAsyncOp, NVVM::WgmmaFenceAlignedOp,
             NVVM::WgmmaGroupSyncAlignedOp, NVVM::WgmmaWaitGroupSyncOp,
             NVVM::SetMaxRegisterOp>(op);
}

LogicalResult addNvidiaProperties(FunctionOpInterface kernel,
                                  const Target &target,
                                  KernelProperties &properties) {
  CodeGenFeatures features = getCodeGenFeatures(target);
  WalkResult checked = kernel.walk([&](Operation *op) -> WalkResult {
    // Before PTX 8.5, a kernel cannot give a tensor map its strides in bytes.
    if (isa<NVVM::FenceProxyAcquireOp>(op))
      properties.features = "+ptx85";
    if (!needsWgmmaProcessor(op))
      return WalkResult::advance();
    if (features.wgmmaProcessor.empty())
      return op->emitOpError() << "does not exist on " << target.chip;
    properties.processor = features.wgmmaProcessor;
    return WalkResult::advance();
  });
  if (checked.wasInterrupted())
    return failure();

  properties.startsEarly = features.hasDependentLaunch;
  int64_t &bytes = properties.dynamicWorkgroupBytes;
  if (auto source = dyn_cast<gpu::GPUFuncOp>(*kernel)) {
    int64_t total = layOutWorkgroupMemory(source).bytes;
    bytes = total > target.workgroupBytes ? total : 0;
  } else if (auto total =
                 kernel->getAttrOfType<IntegerAttr>(kDynamicBytesAttrName)) {
    bytes = total.getValue().getLimitedValue(INT64_MAX);
  }
  if (bytes > features.dynamicWorkgroupBytes)
    return kernel.emitError()
           << "expected at most " << features.dynamicWorkgroupBytes
           << " bytes of workgroup memory on " << target.chip << ", got "
           << bytes;
  return success();
}

/// CUDA 12's assembler takes at most 48 KB of static shared memory. More must
/// be one external array, whose size the launch gives.
///
///   llvm.mlir.global internal @a     llvm.mlir.global external @memory
///   llvm.mlir.global internal @b     %memory = llvm.mlir.addressof @memory
///   %b = llvm.mlir.addressof @b  =>  %b = llvm.getelementptr %memory[offset]
static void makeWorkgroupMemoryDynamic(gpu::GPUModuleOp module,
                                       const WorkgroupLayout &layout) {
  // The conversion made one global for each attribution, in their order.
  auto globals = llvm::to_vector(module.getOps<LLVM::GlobalOp>());
  llvm::erase_if(globals, [](LLVM::GlobalOp global) {
    return global.getAddrSpace() != kSharedAddressSpace;
  });
  IRRewriter rewriter(globals.front());
  Type byte = rewriter.getI8Type();
  auto memory = LLVM::GlobalOp::create(
      rewriter, module.getLoc(), LLVM::LLVMArrayType::get(byte, 0),
      /*isConstant=*/false, LLVM::Linkage::External, "workgroup_memory",
      /*value=*/nullptr, layout.alignment, kSharedAddressSpace);
  DenseMap<StringRef, int32_t> offsets;
  for (auto [global, offset] : llvm::zip(globals, layout.offsets)) {
    offsets[global.getName()] = offset;
    rewriter.eraseOp(global);
  }
  module.walk([&](LLVM::AddressOfOp op) {
    auto offset = offsets.find(op.getGlobalName());
    if (offset == offsets.end())
      return;
    rewriter.setInsertionPoint(op);
    Value base = LLVM::AddressOfOp::create(rewriter, op.getLoc(), memory);
    rewriter.replaceOpWithNewOp<LLVM::GEPOp>(op, op.getType(), byte, base,
                                             LLVM::GEPArg(offset->second));
  });
}

static bool isOne(Value value) {
  auto splat = value.getDefiningOp<vector::BroadcastOp>();
  return matchPattern(splat ? splat.getSource() : value, m_OneFloat());
}

/// Whether `value` is `exp(-|x|) + 1`, which is in [1, 2] unless it is NaN.
static bool isLogisticDivisor(Value value) {
  auto sum = value.getDefiningOp<arith::AddFOp>();
  return sum && isOne(sum.getRhs()) &&
         matchPattern(sum.getLhs(),
                      m_Op<math::ExpOp>(m_Op<arith::NegFOp>(
                          m_Op<math::AbsFOp>(matchers::m_Any()))));
}

/// An exact reciprocal tests for a divisor near the ends of the range, and
/// branches. One that cannot be there takes the same three steps without that.
static void shortenReciprocals(gpu::GPUFuncOp kernel) {
  kernel.walk([](arith::DivFOp op) {
    if (!getElementTypeOrSelf(op).isF32() || !isOne(op.getLhs()) ||
        !isLogisticDivisor(op.getRhs()))
      return;
    ImplicitLocOpBuilder b(op.getLoc(), op);
    auto estimate = [&](Value x) -> Value {
      return NVVM::RcpApproxFtzF32Op::create(b, x.getType(), x);
    };
    Value divisor = op.getRhs();
    Value guess =
        isa<VectorType>(op.getType())
            ? vector::FromElementsOp::create(
                  b, op.getType(),
                  llvm::map_to_vector(
                      vector::ToElementsOp::create(b, divisor).getElements(),
                      estimate))
            : estimate(divisor);
    Value error = math::FmaOp::create(b, arith::NegFOp::create(b, divisor),
                                      guess, op.getLhs());
    IRRewriter(b).replaceOpWithNewOp<math::FmaOp>(op, guess, error, guess);
  });
}

LogicalResult convertToNvvm(gpu::GPUFuncOp kernel, const Target &target) {
  auto module = cast<gpu::GPUModuleOp>(kernel->getParentOp());
  WorkgroupLayout layout = layOutWorkgroupMemory(kernel);
  bool isDynamic = layout.bytes > target.workgroupBytes;
  if (isDynamic)
    kernel->setAttr(kDynamicBytesAttrName,
                    Builder(kernel).getI64IntegerAttr(layout.bytes));
  shortenReciprocals(kernel);
  adaptGpuKernel(kernel);
  auto populate = [](LLVMTypeConverter &converter, RewritePatternSet &patterns,
                     ConversionTarget &legal) {
    configureGpuToNVVMTypeConverter(converter);
    populateGpuToNVVMConversionPatterns(converter, patterns);
    // An op for which LLVM has no intrinsic becomes inline PTX.
    populateNVVMToLLVMConversionPatterns(patterns);
    legal.addDynamicallyLegalDialect<NVVM::NVVMDialect>([](Operation *op) {
      auto ptx = dyn_cast<NVVM::BasicPtxBuilderInterface>(op);
      return !ptx || ptx.hasIntrinsic();
    });
  };
  if (failed(lowerToLLVMDialect(module, populate)))
    return failure();
  if (isDynamic)
    makeWorkgroupMemoryDynamic(module, layout);
  return success();
}

namespace {
struct ConvertToNvvmPass final
    : impl::ConvertToNvvmPassBase<ConvertToNvvmPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    insertCodeGenDialects(registry, Target::Kind::Nvidia);
  }

  void runOnOperation() override {
    if (failed(convertKernels(getOperation(), target, Target::Kind::Nvidia)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse
