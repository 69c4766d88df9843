// --fuse-normalize-host: leaves only `arith` for scalars and constants, and
// only `scf.for`, `while` and `if` for control flow. A host compiler that
// embeds the fusion passes does not run it, and keeps its own forms.

#include "Compiler/NormalizeHost.h"

#include "Conversion/HostAttributes.h"
#include "Conversion/Importer.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/TosaToSCF/TosaToSCF.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::fuse {

/// Ops of the index dialect, and those of arith with the same operands.
constexpr std::pair<StringLiteral, StringLiteral> kArithTwins[] = {
    {"add", "addi"},
    {"sub", "subi"},
    {"mul", "muli"},
    {"divs", "divsi"},
    {"divu", "divui"},
    {"ceildivs", "ceildivsi"},
    {"ceildivu", "ceildivui"},
    {"floordivs", "floordivsi"},
    {"rems", "remsi"},
    {"remu", "remui"},
    {"maxs", "maxsi"},
    {"maxu", "maxui"},
    {"mins", "minsi"},
    {"minu", "minui"},
    {"shl", "shli"},
    {"shrs", "shrsi"},
    {"shru", "shrui"},
    {"and", "andi"},
    {"or", "ori"},
    {"xor", "xori"},
    {"casts", "index_cast"},
    {"castu", "index_castui"}};

static void convertIndexOp(IRRewriter &rewriter, Operation *op) {
  if (TypedAttr value; matchPattern(op, m_Constant(&value))) {
    rewriter.replaceOpWithNewOp<arith::ConstantOp>(op, value);
    return;
  }
  if (auto test = dyn_cast<index::CmpOp>(op)) {
    if (auto predicate =
            arith::symbolizeCmpIPredicate(stringifyEnum(test.getPred())))
      rewriter.replaceOpWithNewOp<arith::CmpIOp>(op, *predicate, test.getLhs(),
                                                 test.getRhs());
    return;
  }
  auto isSignless = [](Type type) { return type.isSignlessIntOrIndex(); };
  for (auto [name, twin] : kArithTwins) {
    if (name != op->getName().stripDialect() ||
        !llvm::all_of(op->getOperandTypes(), isSignless) ||
        !llvm::all_of(op->getResultTypes(), isSignless))
      continue;
    return rewriter.replaceOp(
        op,
        rewriter.create(op->getLoc(), rewriter.getStringAttr("arith." + twin),
                        op->getOperands(), op->getResultTypes()));
  }
}

/// A global that nothing can change is a constant.
static void inlineGlobal(IRRewriter &rewriter, Operation *load,
                         SymbolTableCollection &symbols) {
  auto global = symbols.lookupNearestSymbolFrom<ml_program::GlobalOp>(
      load, cast<SymbolRefAttr>(*load->getInherentAttr("global")));
  if (global && !global.getIsMutable() && global.getValue() &&
      arith::ConstantOp::isBuildableWith(global.getValueAttr(),
                                         load->getResultTypes()[0]))
    rewriter.replaceOpWithNewOp<arith::ConstantOp>(
        load, cast<TypedAttr>(global.getValueAttr()));
}

/// A switch is a chain of branches, with the default at its end.
static void convertSwitch(IRRewriter &rewriter, scf::IndexSwitchOp choice) {
  Location loc = choice.getLoc();
  Block *rest = &choice.getDefaultBlock();
  for (auto [value, region] :
       llvm::reverse(llvm::zip(choice.getCases(), choice.getCaseRegions()))) {
    Block *outer = rewriter.createBlock(&choice.getDefaultRegion());
    Value isTaken = arith::CmpIOp::create(
        rewriter, loc, arith::CmpIPredicate::eq, choice.getArg(),
        arith::ConstantIndexOp::create(rewriter, loc, value));
    auto branch =
        scf::IfOp::create(rewriter, loc, choice.getResultTypes(), isTaken,
                          /*addThenBlock=*/false, /*addElseBlock=*/false);
    scf::YieldOp::create(rewriter, loc, branch.getResults());
    branch.getThenRegion().takeBody(region);
    rest->moveBefore(&branch.getElseRegion(), branch.getElseRegion().end());
    rest = outer;
  }
  Operation *yield = rest->getTerminator();
  rewriter.inlineBlockBefore(rest, choice);
  rewriter.replaceOp(choice, yield->getOperands());
  rewriter.eraseOp(yield);
}

/// Whether `scalar` is computed from an element of a tensor.
static bool comesFromTensor(Value scalar) {
  SetVector<Value> sources;
  sources.insert(scalar);
  for (size_t next = 0; next < sources.size(); ++next) {
    Operation *op = sources[next].getDefiningOp();
    if (isa_and_present<tensor::ExtractOp>(op))
      return true;
    if (op && isBodyOp(op))
      sources.insert_range(op->getOperands());
  }
  return false;
}

/// Whether `loop` does more with tensors than to read and write single
/// elements. If it does not, the host runs all of it.
static bool hasTensorOps(Operation *loop) {
  auto find = [](Operation *op) {
    return !isa<tensor::InsertOp, RegionBranchOpInterface>(op) &&
                   llvm::any_of(op->getResultTypes(), isPrimitiveTensor)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return loop->walk(find).wasInterrupted();
}

/// Outside a scalar loop, writing one element is an update like any other.
static void convertInsert(IRRewriter &rewriter, tensor::InsertOp insert) {
  auto loop = insert->getParentOfType<LoopLikeOpInterface>();
  Type element = insert.getScalar().getType();
  if (!isPrimitiveTensor(insert.getType()) || !element.isSignlessIntOrFloat() ||
      (loop && !hasTensorOps(loop)))
    return;
  ImplicitLocOpBuilder b(insert.getLoc(), rewriter);
  for (auto [axis, index] : llvm::enumerate(insert.getIndices())) {
    Value extent = b.createOrFold<tensor::DimOp>(insert.getDest(), axis);
    cf::AssertOp::create(
        b, arith::CmpIOp::create(b, arith::CmpIPredicate::ult, index, extent),
        ("an element lies outside its tensor along axis " + Twine(axis)).str());
  }
  Shape ones(insert.getIndices().size(), b.getIndexAttr(1));
  rewriter.replaceOpWithNewOp<tensor::InsertSliceOp>(
      insert,
      FullOp::create(b, RankedTensorType::get({}, element), insert.getScalar(),
                     ValueRange()),
      insert.getDest(), getAsOpFoldResult(insert.getIndices()), ones, ones);
}

/// Has a loop of tensor ops carry a scalar that comes from a tensor, such as a
/// running loss, as a 0-d tensor. The importers then keep it on the device.
static void carryOnDevice(IRRewriter &rewriter, scf::ForOp loop) {
  if (!hasTensorOps(loop))
    return;
  for (OpOperand &init : loop.getInitArgsMutable()) {
    BlockArgument carried = loop.getTiedLoopRegionIterArg(&init);
    OpOperand *next = loop.getTiedLoopYieldedValue(carried);
    Type element = carried.getType();
    if (!isElementType(element) || !element.isSignlessIntOrFloat() ||
        !(comesFromTensor(init.get()) || comesFromTensor(next->get())))
      continue;
    auto type = RankedTensorType::get({}, element);
    for (OpOperand *use : {&init, next}) {
      rewriter.setInsertionPoint(use->getOwner());
      use->set(FullOp::create(rewriter, loop.getLoc(), type, use->get(),
                              ValueRange()));
    }
    for (Value tensor :
         {Value(carried), Value(loop.getTiedLoopResult(&init))}) {
      tensor.setType(type);
      rewriter.setInsertionPointAfterValue(tensor);
      auto read = tensor::ExtractOp::create(rewriter, loop.getLoc(), tensor,
                                            ValueRange());
      tensor.replaceAllUsesExcept(read, read);
    }
  }
}

/// Upstream's patterns lower the control flow of TOSA and affine, and take from
/// a loop the values that it never changes or never uses. Those for `scf.if`
/// are left out: they make a select of tensors whose shapes may differ.
static void simplifyControlFlow(ModuleOp module) {
  SmallVector<Operation *> ops =
      llvm::filter_to_vector(collectTensorLevelOps(module), [](Operation *op) {
        return isa<scf::ForOp, scf::WhileOp, tosa::IfOp, tosa::WhileOp>(op) ||
               isa_and_present<affine::AffineDialect>(op->getDialect());
      });
  if (ops.empty())
    return;
  MLIRContext *context = module.getContext();
  RewritePatternSet patterns(context);
  scf::ForOp::getCanonicalizationPatterns(patterns, context);
  scf::WhileOp::getCanonicalizationPatterns(patterns, context);
  tosa::populateTosaToSCFConversionPatterns(&patterns);
  populateAffineToStdConversionPatterns(patterns);
  (void)applyOpPatternsGreedily(
      ops, std::move(patterns),
      GreedyRewriteConfig()
          .setStrictness(GreedyRewriteStrictness::ExistingAndNewOps)
          .enableFolding(false));
}

/// The calls that inlining has left go to private functions that promise their
/// callers nothing about layouts, sizes or destinations.
static void separateCallees(ModuleOp module) {
  SymbolTable symbols(module);
  SetVector<Operation *> callees;
  module.walk([&](func::CallOp call) {
    if (auto callee = symbols.lookup<func::FuncOp>(call.getCallee()))
      callees.insert(callee);
  });
  for (Operation *op : callees) {
    auto callee = cast<func::FuncOp>(op);
    if (callee.isPublic() && !callee.isExternal()) {
      StringAttr name = callee.getNameAttr();
      callee = callee.clone();
      callee.setPrivate();
      symbols.insert(callee);
      module.walk([&](func::CallOp call) {
        if (call.getCallee() == name)
          call.setCallee(callee.getName());
      });
    }
    callee.removeArgAttrsAttr();
    callee.removeResAttrsAttr();
  }
}

namespace {
struct NormalizeHostPass final
    : PassWrapper<NormalizeHostPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(NormalizeHostPass)

  StringRef getArgument() const override { return "fuse-normalize-host"; }
  StringRef getDescription() const override {
    return "Spell scalars, constants and control flow as an executable has "
           "them";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<FuseDialect, arith::ArithDialect, cf::ControlFlowDialect,
                    memref::MemRefDialect, scf::SCFDialect,
                    tensor::TensorDialect>();
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    separateCallees(module);
    simplifyControlFlow(module);
    IRRewriter rewriter(module);
    SymbolTableCollection symbols;
    module.walk([&](Operation *op) {
      if (isWithinOpaque(op))
        return;
      rewriter.setInsertionPoint(op);
      if (isa_and_present<index::IndexDialect>(op->getDialect()))
        convertIndexOp(rewriter, op);
      else if (isa<ml_program::GlobalLoadConstOp, ml_program::GlobalLoadOp>(op))
        inlineGlobal(rewriter, op, symbols);
      else if (auto choice = dyn_cast<scf::IndexSwitchOp>(op))
        convertSwitch(rewriter, choice);
      else if (auto insert = dyn_cast<tensor::InsertOp>(op))
        convertInsert(rewriter, insert);
      else if (auto loop = dyn_cast<scf::ForOp>(op))
        carryOnDevice(rewriter, loop);
    });
  }
};
} // namespace

std::unique_ptr<Pass> createNormalizeHostPass() {
  return std::make_unique<NormalizeHostPass>();
}

} // namespace mlir::fuse
