// Lowers foreign ops to loops on buffers, with upstream's passes.

#include "Compiler/HostCode.h"

#include "Conversion/HostAttributes.h"
#include "Transforms/SafeDivision.h"
#include "mlir-fuse/Conversion/Passes.h"
#include "mlir-fuse/Dialect/Primitives.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/TosaToArith/TosaToArith.h"
#include "mlir/Conversion/TosaToLinalg/TosaToLinalg.h"
#include "mlir/Conversion/TosaToSCF/TosaToSCF.h"
#include "mlir/Conversion/TosaToTensor/TosaToTensor.h"
#include "mlir/Dialect/Affine/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/Arith/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/Arith/Transforms/BufferDeallocationOpInterfaceImpl.h"
#include "mlir/Dialect/Arith/Transforms/BufferViewFlowOpInterfaceImpl.h"
#include "mlir/Dialect/Arith/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Pipelines/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/FuncBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/Transforms/BufferDeallocationOpInterfaceImpl.h"
#include "mlir/Dialect/ControlFlow/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Linalg/Transforms/AllInterfaces.h"
#include "mlir/Dialect/Linalg/Transforms/RuntimeOpVerification.h"
#include "mlir/Dialect/MLProgram/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/MemRef/Transforms/AllocationOpInterfaceImpl.h"
#include "mlir/Dialect/MemRef/Transforms/BufferViewFlowOpInterfaceImpl.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/RuntimeOpVerification.h"
#include "mlir/Dialect/SCF/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/SCF/Transforms/BufferDeallocationOpInterfaceImpl.h"
#include "mlir/Dialect/SCF/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/RuntimeOpVerification.h"
#include "mlir/Dialect/Tensor/Transforms/SubsetInsertionOpInterfaceImpl.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Interfaces/RuntimeVerifiableOpInterface.h"

namespace mlir::fuse {

/// Most compilations need none of these, so they are added late.
static void addUpstreamInterfaces(MLIRContext *context) {
  DialectRegistry registry;
  affine::registerValueBoundsOpInterfaceExternalModels(registry);
  arith::registerBufferDeallocationOpInterfaceExternalModels(registry);
  arith::registerBufferViewFlowOpInterfaceExternalModels(registry);
  arith::registerBufferizableOpInterfaceExternalModels(registry);
  arith::registerValueBoundsOpInterfaceExternalModels(registry);
  bufferization::func_ext::registerBufferizableOpInterfaceExternalModels(
      registry);
  cf::registerBufferDeallocationOpInterfaceExternalModels(registry);
  cf::registerBufferizableOpInterfaceExternalModels(registry);
  linalg::registerAllDialectInterfaceImplementations(registry);
  linalg::registerRuntimeVerifiableOpInterfaceExternalModels(registry);
  memref::registerAllocationOpInterfaceExternalModels(registry);
  memref::registerBufferViewFlowOpInterfaceExternalModels(registry);
  memref::registerRuntimeVerifiableOpInterfaceExternalModels(registry);
  memref::registerValueBoundsOpInterfaceExternalModels(registry);
  ml_program::registerBufferizableOpInterfaceExternalModels(registry);
  scf::registerBufferDeallocationOpInterfaceExternalModels(registry);
  scf::registerBufferizableOpInterfaceExternalModels(registry);
  scf::registerValueBoundsOpInterfaceExternalModels(registry);
  tensor::registerBufferizableOpInterfaceExternalModels(registry);
  tensor::registerRuntimeVerifiableOpInterfaceExternalModels(registry);
  tensor::registerSubsetOpInterfaceExternalModels(registry);
  tensor::registerValueBoundsOpInterfaceExternalModels(registry);
  context->appendDialectRegistry(registry);
  context->loadDialect<bufferization::BufferizationDialect, FuseDialect,
                       LLVM::LLVMDialect>();
}

/// The one function takes any size, only reads its arguments, and returns
/// scalars as 0-d tensors.
static void prepareSignature(func::FuncOp function) {
  ImplicitLocOpBuilder b(function.getLoc(), function.getContext());
  NamedAttribute readOnly(
      bufferization::BufferizationDialect::kWritableAttrName,
      b.getBoolAttr(false));
  function.setAllArgAttrs(SmallVector<DictionaryAttr>(
      function.getNumArguments(), b.getDictionaryAttr(readOnly)));
  for (auto exit : function.getOps<func::ReturnOp>()) {
    b.setInsertionPoint(exit);
    for (OpOperand &result : exit->getOpOperands()) {
      Value value = result.get();
      if (value.getType().isIndex())
        value = arith::IndexCastOp::create(b, b.getI64Type(), value);
      if (!isa<ShapedType>(value.getType()))
        result.set(tensor::FromElementsOp::create(
            b, RankedTensorType::get({}, value.getType()), value));
    }
    function.setType(
        b.getFunctionType(function.getArgumentTypes(), exit.getOperandTypes()));
  }
}

/// Has each op of these kinds check its operands when it runs.
template <typename... Kinds>
static void addChecks(func::FuncOp function) {
  SmallVector<RuntimeVerifiableOpInterface> ops;
  function.walk([&](RuntimeVerifiableOpInterface op) {
    if (isa<Kinds...>(*op))
      ops.push_back(op);
  });
  for (RuntimeVerifiableOpInterface op : ops) {
    OpBuilder builder(op);
    op.generateRuntimeVerification(
        builder, op.getLoc(), [](Operation *failing, StringRef problem) {
          return (failing->getName().getStringRef() + ": " + problem).str();
        });
  }
}

/// Fusion makes operands constant, and upstream's passes would then evaluate
/// the math with the host's library, which gives other bits. Only LLVM sees
/// through a freeze.
static void hideMathOperands(func::FuncOp function) {
  function.walk([](Operation *op) {
    if (!isa_and_present<math::MathDialect>(op->getDialect()))
      return;
    OpBuilder builder(op);
    if (Value x = op->getOperand(0);
        LLVM::isCompatibleFloatingPointType(x.getType()))
      op->setOperand(0, LLVM::FreezeOp::create(builder, op->getLoc(), x));
  });
}

/// Upstream's bufferization gives a structured op that does not use its init a
/// buffer that is not initialized, even if the op writes only part of it.
static void copyPartlyWrittenInits(func::FuncOp function) {
  function.walk([](linalg::LinalgOp op) {
    OpBuilder builder(op);
    for (OpOperand &init : op.getDpsInitsMutable())
      if (auto type = dyn_cast<RankedTensorType>(init.get().getType());
          type && !op.payloadUsesValueFromOperand(&init) &&
          !op.getMatchingIndexingMap(&init).isPermutation())
        init.set(bufferization::AllocTensorOp::create(
            builder, op.getLoc(), type, ValueRange(), /*copy=*/init.get()));
  });
}

/// A strided `memref.copy` would call into upstream's runtime library.
static void expandCopies(func::FuncOp function) {
  function.walk([](memref::CopyOp copy) {
    OpBuilder builder(copy);
    linalg::CopyOp::create(builder, copy.getLoc(), copy.getSource(),
                           copy.getTarget());
    copy.erase();
  });
}

static void addTosaLowering(PassManager &pm) {
  OpPassManager &functions = pm.nest<func::FuncOp>();
  functions.addPass(createTosaToSCFPass());
  functions.addPass(tosa::createTosaToLinalgNamed());
  functions.addPass(tosa::createTosaToLinalg());
  functions.addPass(createTosaToTensorPass());
  functions.addPass(createTosaToArithPass({.includeApplyRescale = true}));
}

static void addBufferization(PassManager &pm) {
  using namespace bufferization;
  pm.addPass(createToLinalgPass({.signless = true, .nests = true}));
  pm.addPass(createConvertElementwiseToLinalgPass());
  OneShotBufferizePassOptions options;
  options.allowReturnAllocsFromLoops = true;
  options.bufferizeFunctionBoundaries = true;
  options.functionBoundaryTypeConversion = LayoutMapOption::IdentityLayoutMap;
  pm.addPass(createOneShotBufferizePass(options));
  buildBufferDeallocationPipeline(pm, {});
  pm.addPass(createConvertBufferizationToMemRefPass());
}

static void addLoops(PassManager &pm) {
  pm.addPass(createConvertLinalgToLoopsPass());
  pm.addPass(memref::createExpandStridedMetadataPass());
  pm.addPass(createLowerAffinePass());
  pm.addPass(createSCFToControlFlowPass());
  pm.addPass(createConvertIndexToLLVMPass());
}

LogicalResult lowerToHostCode(func::FuncOp function, bool fusion,
                              HostCode &code) {
  auto module = function->getParentOfType<ModuleOp>();
  auto run = [&](function_ref<void(PassManager &)> build) {
    PassManager pm(module.getContext());
    build(pm);
    return pm.run(module);
  };
  WalkResult calls = function.walk([](CallOpInterface call) -> WalkResult {
    return call.emitError(
        "cannot call a recursive or an external function from "
        "code that runs on the host");
  });
  if (calls.wasInterrupted())
    return failure();
  addUpstreamInterfaces(module.getContext());
  prepareSignature(function);
  // Here we are the host, and no one else could lower an op of our dialect.
  function.walk([](Operation *op) {
    if (isa_and_present<FuseDialect>(op->getDialect()))
      for (; op; op = op->getParentOp())
        op->removeAttr(opaqueAttrName);
  });
  if (failed(run([&](PassManager &pm) {
        pm.addPass(createFromTosaPass());
        addTosaLowering(pm);
        buildFusionPipeline(pm, {.fusion = fusion});
      })))
    return failure();
  function.walk([&](TraceOp) { ++code.traces; });
  // Traces check their own sizes and indices. Foreign ops trust theirs, so a
  // bad input would crash the process.
  addChecks<RuntimeVerifiableOpInterface>(function);
  function.walk(makeDivisionSafe);
  hideMathOperands(function);
  copyPartlyWrittenInits(function);
  if (failed(run(addBufferization)))
    return failure();
  // Inserts, pads, joins and reshapes have checks only once they are on
  // buffers.
  addChecks<memref::SubViewOp, memref::CopyOp, memref::ExpandShapeOp>(function);
  expandCopies(function);
  if (failed(run(addLoops)))
    return failure();
  adoptHostCodeInterface(function, code);
  return success();
}

} // namespace mlir::fuse
