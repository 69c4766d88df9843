// Computes in narrower types where the schedule allows it.

#include "Analysis/Cost.h"
#include "Target/MatrixFeatures.h"
#include "Transforms/Kernel/Contractions.h"
#include "Transforms/Kernel/Reductions.h"
#include "Transforms/KernelPasses.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_NARROWTYPESPASS
#include "Transforms/KernelPasses.h.inc"

/// The values of a reduction's body that hold its result `number`, if the body
/// only compares them and chooses among them.
static SmallVector<Value> findCarriers(ReduceOp reduce, unsigned number) {
  Block &body = *reduce.getBody();
  llvm::SmallSetVector<Value, 8> carriers;
  carriers.insert(body.getArgument(number));
  carriers.insert(body.getArgument(number + reduce.getNumResults()));
  auto carries = [&](Value value) { return carriers.contains(value); };
  for (Operation &op : body.without_terminator()) {
    if (llvm::none_of(op.getOperands(), carries))
      continue;
    if (!isa<arith::CmpIOp, arith::SelectOp, arith::MinSIOp, arith::MaxSIOp>(
            op) ||
        !llvm::all_of(op.getOperands().take_back(2), carries))
      return {};
    if (!isa<arith::CmpIOp>(op))
      carriers.insert(op.getResult(0));
  }
  for (OpOperand &yielded : body.getTerminator()->getOpOperands())
    if (carries(yielded.get()) != (yielded.getOperandNumber() == number))
      return {};
  return SmallVector<Value>(carriers.getArrayRef());
}

/// Carries positions through reductions, as an argmax does, in 32 bits.
static void narrowPositions(IndexedKernel &kernel) {
  constexpr int64_t largest = INT32_MAX;
  for (ReduceOp reduce : kernel.getBody().getOps<ReduceOp>()) {
    if (reduce.isOrdered())
      continue;
    SmallVector<Attribute> identity(reduce.getIdentityAttr().getValue());
    for (OpOperand &input : reduce.getInputsMutable()) {
      unsigned number = input.getOperandNumber();
      auto position = input.get().getDefiningOp<PositionOp>();
      if (!position || !position.getType().isInteger(64))
        continue;
      int64_t start = cast<IntegerAttr>(identity[number]).getInt();
      SmallVector<Value> carriers = findCarriers(reduce, number);
      if (carriers.empty() || start < INT32_MIN || start == largest)
        continue;

      // No position reaches the largest i32, which stands for a larger start.
      ImplicitLocOpBuilder b(reduce.getLoc(), reduce);
      Type narrow = b.getI32Type();
      input.set(arith::TruncIOp::create(b, narrow, position));
      identity[number] = b.getI32IntegerAttr(std::min(start, largest));
      for (Value carrier : carriers)
        carrier.setType(narrow);
      Value result = reduce.getResult(number);
      auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
      result.setType(narrow);
      b.setInsertionPointAfter(reduce);
      Value wide = arith::ExtSIOp::create(b, b.getI64Type(), result);
      Value isStart =
          arith::CmpIOp::create(b, arith::CmpIPredicate::eq, result,
                                arith::ConstantIntOp::create(b, largest, 32));
      wide = arith::SelectOp::create(
          b, isStart, arith::ConstantIntOp::create(b, start, 64), wide);
      for (OpOperand *use : uses)
        use->set(wide);
    }
    reduce.setIdentityAttr(ArrayAttr::get(reduce.getContext(), identity));
  }
}

/// The 16-bit value of which `x` is the extension, perhaps under masks that
/// give minus infinity. Null if there is none.
static Value findNarrowSource(ImplicitLocOpBuilder &b, Value x) {
  auto select = x.getDefiningOp<arith::SelectOp>();
  if (!select || !matchPattern(select.getFalseValue(), m_NegInfFloat()))
    return bytesOf(narrowed(x).getType()) == 2 ? narrowed(x) : Value();
  Value kept = findNarrowSource(b, select.getTrueValue());
  return kept ? arith::SelectOp::create(b, select.getCondition(), kept,
                                        floatLike(b, kept, -INFINITY))
              : kept;
}

/// Takes a weight's maximum before its source is extended, two values at a
/// time.
static void narrowMaximum(WeightOp weight) {
  ReduceOp wide = findMaximum(weight);
  ImplicitLocOpBuilder b(weight.getLoc(), wide);
  Value source =
      weight.getType().isF32() && weight.getSource().getType().isF32()
          ? findNarrowSource(b, weight.getSource())
          : Value();
  if (!source)
    return;
  Value maximum = createMaximum(b, source, wide.getOver()).getResult(0);
  weight->setOperands({source, maximum});
  wide.getResult(0).replaceAllUsesWith(
      arith::ExtFOp::create(b, weight.getType(), maximum));
}

/// A matrix instruction extends its operands by itself. All contractions take
/// the same one, so they are narrowed only if all can be.
static void narrowOperands(IndexedKernel &kernel, const Target &target) {
  auto contractions = kernel.getBody().getOps<ContractOp>();
  CodeGenFeatures::Float8 float8 = findFloat8Operands(kernel);
  bool takesFloat8 = float8 != CodeGenFeatures::Float8::None &&
                     float8 == getMatrixFeatures(target).float8;
  if (llvm::any_of(contractions, [](ContractOp op) {
        return op.getLhs().getType() != op.getType() ||
               (op.getType().isF32() ? !findHalfType(op)
                                     : op.getType().isF64() ||
                                           narrowed(op.getLhs()).getType() !=
                                               narrowed(op.getRhs()).getType());
      }))
    return;
  DenseMap<std::pair<Value, Type>, Value> halves;
  for (ContractOp op : contractions) {
    Type half = op.getType().isF32() ? findHalfType(op) : Type();
    for (OpOperand &operand : op->getOpOperands()) {
      Value wide = operand.get();
      Value narrow = takesFloat8 ? findFloat8Source(wide) : narrowed(wide);
      if (half && !takesFloat8 && narrow.getType() != half) {
        ImplicitLocOpBuilder b(op.getLoc(), wide.getDefiningOp());
        Value &known = halves[{wide, half}];
        if (!known)
          known = arith::ExtFOp::create(b, half, findFloat8Source(wide));
        narrow = known;
      }
      operand.set(narrow);
    }
  }
}

static LogicalResult narrowTypes(IndexedKernel &kernel, const Target &target) {
  const Schedule &schedule = kernel.getSchedule();
  if (getCodeGenFeatures(target).hasBFloat16Pairs) {
    for (WeightOp weight : kernel.getBody().getOps<WeightOp>())
      narrowMaximum(weight);
    kernel.eraseDeadOps();
  }
  // As in a tiled product, those of 16-bit floats need no rounding.
  for (ReduceOp reduce : kernel.getBody().getOps<ReduceOp>())
    if (auto product =
            reduce.getInputs().front().getDefiningOp<arith::MulFOp>();
        product && product.getLhs() != product.getRhs() &&
        llvm::all_of(product->getOperands(),
                     [](Value factor) { return narrowed(factor) != factor; }))
      allowFusedMultiplyAdds(reduce);
  if (schedule.indexBits == 32)
    narrowPositions(kernel);
  if (schedule.tiling.enabled && schedule.tiling.intrinsic != Tiling::Fma &&
      !schedule.tiling.tf32)
    narrowOperands(kernel, target);
  kernel.eraseDeadOps();
  return success();
}

namespace {
struct NarrowTypesPass final : impl::NarrowTypesPassBase<NarrowTypesPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(forEachKernel(
            getOperation(),
            [](KernelOp kernel) {
              return kernel.getLevel() == Level::Points && kernel.getSchedule();
            },
            narrowTypes)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
