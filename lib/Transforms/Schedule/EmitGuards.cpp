// Turns variants into branches on their facts. The facts of the last become a
// guard, which tells the runtime to compile again for other sizes.

#include "Transforms/Kernel/IndexedKernel.h"
#include "Transforms/KernelPasses.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "llvm/ADT/SetOperations.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_EMITGUARDSPASS
#include "Transforms/KernelPasses.h.inc"

namespace {
struct Variant {
  /// Whether whatever satisfies `other` satisfies this.
  bool covers(const Variant &other) const {
    return llvm::set_is_subset(zero, other.zero) &&
           llvm::set_is_subset(nonNegative, other.nonNegative);
  }

  Block *body;
  llvm::SmallSetVector<Index, 4> zero, nonNegative;
  /// Null if there are no facts.
  Value condition;
};
} // namespace

/// Collects the facts of the kernels of `body`, and takes them off those.
static Variant takeFacts(Block &body, Extents &host) {
  Variant variant{&body};
  for (KernelOp op : body.getOps<KernelOp>()) {
    IndexedKernel kernel(op, host);
    variant.zero.insert_range(kernel.fromMap(op.getAssumeZero()));
    variant.nonNegative.insert_range(kernel.fromMap(op.getAssumeNonnegative()));
    op.removeAssumeZeroAttr();
    op.removeAssumeNonnegativeAttr();
    op.removeShapeClassAttr();
    op.removeTypicalAttr();
  }
  return variant;
}

static void buildCondition(ImplicitLocOpBuilder &b, Variant &variant,
                           Extents &host) {
  auto add = [&](ArrayRef<Index> facts, arith::CmpIPredicate predicate) {
    for (Index fact : facts) {
      Value value = host.build(b, b.getLoc(), fact);
      Value holds = arith::CmpIOp::create(b, predicate, value,
                                          host.build(b, b.getLoc(), fact * 0));
      variant.condition =
          variant.condition ? arith::AndIOp::create(b, variant.condition, holds)
                            : holds;
    }
  };
  add(variant.zero.getArrayRef(), arith::CmpIPredicate::eq);
  add(variant.nonNegative.getArrayRef(), arith::CmpIPredicate::sge);
}

/// Moves the variants to where `b` stands, and returns their results.
static SmallVector<Value> emitBranches(ImplicitLocOpBuilder b,
                                       ArrayRef<Variant> variants) {
  Block &body = *variants.front().body;
  if (variants.size() == 1) {
    b.getBlock()->getOperations().splice(b.getInsertionPoint(),
                                         body.getOperations(), body.begin(),
                                         std::prev(body.end()));
    return body.back().getOperands();
  }
  auto choice = scf::IfOp::create(b, body.back().getOperandTypes(),
                                  variants.front().condition,
                                  /*withElseRegion=*/true);
  b.setInsertionPointToStart(choice.thenBlock());
  scf::YieldOp::create(b, emitBranches(b, variants.take_front()));
  b.setInsertionPointToStart(choice.elseBlock());
  scf::YieldOp::create(b, emitBranches(b, variants.drop_front()));
  return choice.getResults();
}

static void emitGuards(VariantsOp op, Extents &host, const Target *explainFor) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Variant> variants;
  for (Region &region : op.getVariants()) {
    Variant variant = takeFacts(region.front(), host);
    if (llvm::any_of(variants, [&](const Variant &earlier) {
          return earlier.covers(variant);
        }))
      continue;
    buildCondition(b, variant, host);
    variants.push_back(std::move(variant));
    for (KernelOp kernel : region.getOps<KernelOp>())
      if (explainFor && kernel.getSchedule())
        emitRemark(kernel.getLoc()) << "kernel for " << explainFor->name << ": "
                                    << kernel.getSchedule()->str();
  }
  if (Value last = variants.back().condition)
    cf::AssertOp::create(b, last, "the arguments are of another shape class")
        ->setAttr(guardAttrName, b.getUnitAttr());
  op.replaceAllUsesWith(emitBranches(b, variants));
  host.forget(op);
  op.erase();
}

namespace {
struct EmitGuardsPass final : impl::EmitGuardsPassBase<EmitGuardsPass> {
  using Base::Base;
  void runOnOperation() override {
    FailureOr<Target> target = getTarget(getOperation());
    if (failed(target) ||
        failed(forEachWithExtents(getOperation(), llvm::IsaPred<VariantsOp>,
                                  [&](Operation *op, Extents &host) {
                                    emitGuards(cast<VariantsOp>(op), host,
                                               explain ? &*target : nullptr);
                                    return success();
                                  })))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
