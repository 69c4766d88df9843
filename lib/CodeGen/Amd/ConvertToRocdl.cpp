// Takes a kernel to the LLVM and ROCDL dialects.

#include "CodeGen/CodeGen.h"
#include "CodeGen/Lowering.h"
#include "CodeGen/Passes.h"
#include "mlir/Conversion/AMDGPUToROCDL/AMDGPUToROCDL.h"
#include "mlir/Conversion/GPUToROCDL/GPUToROCDLPass.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/AMDGPU/Utils/Chipset.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"

namespace mlir::fuse {

#define GEN_PASS_DEF_CONVERTTOROCDLPASS
#include "mlir-fuse/CodeGen/Passes.h.inc"

void insertAmdDialects(DialectRegistry &registry) {
  registry.insert<amdgpu::AMDGPUDialect>();
  registerROCDLDialectTranslation(registry);
}

LogicalResult convertToRocdl(gpu::GPUFuncOp kernel, const Target &target) {
  lowerAmdShuffles(kernel, target);
  adaptGpuKernel(kernel);
  amdgpu::Chipset chipset = *amdgpu::Chipset::parse(target.chip);
  auto populate = [&](LLVMTypeConverter &converter, RewritePatternSet &patterns,
                      ConversionTarget &legal) {
    amdgpu::populateCommonGPUTypeAndAttributeConversions(converter);
    populateAMDGPUToROCDLConversionPatterns(converter, patterns, chipset);
    populateGpuToROCDLConversionPatterns(converter, patterns,
                                         gpu::amd::Runtime::Unknown, chipset);
    legal.addLegalDialect<ROCDL::ROCDLDialect>();
  };
  return lowerToLLVMDialect(kernel->getParentOp(), populate);
}

namespace {
struct ConvertToRocdlPass final
    : impl::ConvertToRocdlPassBase<ConvertToRocdlPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    insertCodeGenDialects(registry, Target::Kind::Amd);
  }

  void runOnOperation() override {
    if (failed(convertKernels(getOperation(), target, Target::Kind::Amd)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse
