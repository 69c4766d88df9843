// --fuse-to-launches: kernels for the traces of a module, and host code that
// upstream's GPU pipelines take as it is.

#include "Conversion/HostAttributes.h"
#include "Conversion/ToLaunches/DeviceMemory.h"
#include "Conversion/ToLaunches/Segments.h"
#include "mlir-fuse/Conversion/Passes.h"
#include "mlir-fuse/Dialect/Primitives.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_TOLAUNCHESPASS
#include "mlir-fuse/Conversion/Passes.h.inc"

/// Whether `function` takes or returns tensors, and only traces work on them.
static bool isOnlyTraces(func::FuncOp function) {
  auto hasTensor = [](TypeRange types) {
    return llvm::any_of(types, llvm::IsaPred<ShapedType>);
  };
  auto isOurs = [&](Operation &op) {
    return isa<TraceOp, func::ReturnOp, arith::ConstantOp, tensor::DimOp>(op) ||
           (!op.getNumRegions() && !isa<CallOpInterface>(op) &&
            !hasTensor(op.getOperandTypes()) &&
            !hasTensor(op.getResultTypes()));
  };
  auto isTensor = llvm::IsaPred<TensorType>;
  return function.getBody().hasOneBlock() && !isOpaque(function) &&
         (llvm::any_of(function.getArgumentTypes(), isTensor) ||
          llvm::any_of(function.getResultTypes(), isTensor)) &&
         llvm::all_of(function.getOps(), isOurs);
}

/// Kernels pack 4-bit integers, and upstream's buffers give each a byte.
static LogicalResult checkWholeBytes(func::FuncOp function) {
  WalkResult walk = function.walk([](Operation *op) -> WalkResult {
    for (Type type : llvm::concat<Type>(TypeRange(op->getOperands()),
                                        TypeRange(op->getResults())))
      if (isa<MemRefType>(type) && isPacked(type))
        return op->emitError() << "a host's buffers are not packed, so a "
                                  "kernel cannot use "
                               << type;
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

namespace {
struct ToLaunchesPass final : impl::ToLaunchesPassBase<ToLaunchesPass> {
  using Base::Base;
  ToLaunchesPass(ToLaunchesPassOptions options, FusionVeto veto)
      : Base(std::move(options)), veto(std::move(veto)) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    OpPassManager pm(ModuleOp::getOperationName());
    buildKernelPipeline(pm, {.target = target});
    pm.addNestedPass<func::FuncOp>(createGpuAsyncRegionPass());
    pm.getDependentDialects(registry);
    registry.insert<bufferization::BufferizationDialect, func::FuncDialect>();
  }

  void runOnOperation() override {
    if (failed(convert(getOperation())))
      signalPassFailure();
  }

  LogicalResult convert(ModuleOp module);
  LogicalResult launch(ModuleOp ours, ArrayRef<func::FuncOp> segments);

  FusionVeto veto;
};
} // namespace

LogicalResult ToLaunchesPass::launch(ModuleOp ours,
                                     ArrayRef<func::FuncOp> segments) {
  OpPassManager fuseAgain(func::FuncOp::getOperationName());
  buildFusionPipeline(fuseAgain, {.fusion = fusion, .veto = veto});
  OpPassManager kernels(ModuleOp::getOperationName());
  buildKernelPipeline(kernels, {.target = target, .explain = explain});
  OpPassManager streams(ModuleOp::getOperationName());
  streams.addNestedPass<func::FuncOp>(createGpuAsyncRegionPass());

  for (func::FuncOp segment : segments)
    if (failed(runPipeline(fuseAgain, segment)))
      return failure();
  if (failed(runPipeline(kernels, ours)))
    return failure();
  for (auto function : ours.getOps<func::FuncOp>())
    if (failed(checkWholeBytes(function)))
      return failure();
  for (func::FuncOp segment : segments) {
    stageSignature(segment);
    segment.setPrivate();
  }
  llvm::for_each(ours.getOps<func::FuncOp>(), stageGlobals);
  return runPipeline(streams, ours);
}

/// The kernel passes take a whole module, so our functions visit one of their
/// own.
LogicalResult ToLaunchesPass::convert(ModuleOp module) {
  SymbolTable symbols(module);
  SymbolTableCollection tables;
  SymbolUserMap users(tables, module);
  SmallVector<func::FuncOp> functions, segments;
  for (auto function : llvm::to_vector(module.getOps<FunctionOpInterface>())) {
    // A function that is called keeps its signature.
    if (auto plain = dyn_cast<func::FuncOp>(*function);
        plain && isOnlyTraces(plain) && users.useEmpty(plain))
      functions.push_back(plain);
    else
      llvm::append_range(segments, outlineSegments(function, symbols));
  }
  llvm::append_range(functions, segments);
  segmentCount += segments.size();

  OpBuilder builder = OpBuilder::atBlockEnd(module.getBody());
  auto ours = ModuleOp::create(builder, module.getLoc());
  ours->setDiscardableAttrs(module->getDiscardableAttrDictionary());
  for (func::FuncOp function : functions) {
    symbols.remove(function);
    function->moveBefore(ours.getBody(), ours.getBody()->end());
  }
  if (failed(launch(ours, segments)))
    return failure();
  SymbolTable own(ours);
  for (auto symbol : ours.getOps<SymbolOpInterface>())
    if (symbols.lookup(symbol.getName()) &&
        failed(own.renameToUnique(symbol, {&symbols})))
      return failure();
  module->setDiscardableAttrs(ours->getDiscardableAttrDictionary());
  module.getBody()->getOperations().splice(ours->getIterator(),
                                           ours.getBody()->getOperations());
  ours.erase();
  return success();
}

void buildLaunchPipeline(OpPassManager &pm, const FusionPipelineOptions &fusion,
                         StringRef target) {
  buildFusionPipeline(pm, fusion);
  pm.addPass(std::make_unique<ToLaunchesPass>(
      ToLaunchesPassOptions{target.str(), fusion.fusion, fusion.explain},
      fusion.veto));
}

} // namespace mlir::fuse
