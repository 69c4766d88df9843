// `mma.sync` and `wgmma`, fed by `cp.async`, as inline PTX.
//
// Both leave sums in tiles of 16 by 8. Lane l has columns 2 (l mod 4) and the
// next, of rows l / 4 and l / 4 + 8.

#include "Transforms/Kernel/Lanes.h"
#include "Transforms/Matmul/Unit.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::fuse::matmul {
namespace {

/// `{$first, ...}`: a list of `count` operands.
std::string listOf(int64_t first, int64_t count) {
  auto name = [](int64_t number) { return "$" + std::to_string(number); };
  return "{" +
         llvm::join(llvm::map_range(llvm::seq(first, first + count), name),
                    ", ") +
         "}";
}

std::string constraintOf(Type type) {
  return type.isF32() ? "f" : type.isInteger(32) ? "r" : "l";
}

class NvidiaUnit : public Unit {
public:
  explicit NvidiaUnit(Workgroup &group) : Unit(group) {
    firstSum = {lane / 4, lane % 4 * 2};
    sumTypes.assign(step[N] / 2, group.sumType);
  }

  void copy(Value read, Number offset, Value valid) override;
  int64_t leastCopyBytes() const override { return 4; }
  void commitCopies() override { emit("cp.async.commit_group;"); }
  void awaitCopies(int64_t pending) override {
    emit("cp.async.wait_group " + Twine(pending) + ";");
  }

protected:
  /// In `text` the results come first, then `inputs`. The results start as
  /// `initial`, if that is given.
  Values emit(const Twine &text, ValueRange inputs = {}, TypeRange results = {},
              ValueRange initial = {});
  StringRef factorName() const {
    Type type = group.factorType;
    return type.isF16()    ? "f16"
           : type.isBF16() ? "bf16"
           : type.isF32()  ? "tf32"
                           : "s8";
  }

private:
  SmallVector<Run> runsOfBlock(ValueRange sums) override;
};

Values NvidiaUnit::emit(const Twine &text, ValueRange inputs, TypeRange results,
                        ValueRange initial) {
  SmallVector<std::string> constraints;
  for (Type type : results)
    constraints.push_back("=" + constraintOf(type));
  for (Type type : inputs.getTypes())
    constraints.push_back(constraintOf(type));
  for (size_t tied : llvm::seq(initial.size()))
    constraints.push_back(std::to_string(tied));
  constraints.push_back("~{memory}");
  Values operands(inputs);
  llvm::append_range(operands, initial);
  Type type = results.empty() ? Type()
                              : LLVM::LLVMStructType::getLiteral(
                                    b.getContext(), llvm::to_vector(results));
  auto op = LLVM::InlineAsmOp::create(
      b, type, operands, text.str(), llvm::join(constraints, ","),
      /*has_side_effects=*/true, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr());
  return llvm::map_to_vector(
      llvm::seq<int64_t>(results.size()), [&](int64_t number) -> Value {
        return LLVM::ExtractValueOp::create(b, op.getRes(), number);
      });
}

void NvidiaUnit::copy(Value read, Number offset, Value valid) {
  constexpr unsigned globalAddressSpace = 1;
  int64_t bytes = lanesOf(read) * group.factorBytes;
  Value source = LLVM::AddrSpaceCastOp::create(
      b, b.getType<LLVM::LLVMPointerType>(globalAddressSpace),
      SourceOp::create(b, b.getType<LLVM::LLVMPointerType>(), read));
  Number taken{&b, arith::ConstantIntOp::create(b, bytes, 32)};
  // Only whole pieces can go past the first-level cache.
  emit(llvm::formatv("cp.async.{0}.shared.global [$0], [$1], {1}, $2;",
                     bytes == 16 ? "cg" : "ca", bytes),
       {group.addressOf(offset), source, taken.onlyIf(valid).value});
}

SmallVector<Unit::Run> NvidiaUnit::runsOfBlock(ValueRange sums) {
  return llvm::map_to_vector(
      llvm::seq<int64_t>(sums.size() / 2), [&](int64_t pair) {
        return Run{
            pair % 2 * 8, pair / 2 * 8,
            vector::FromElementsOp::create(b, VectorType::get(2, group.sumType),
                                           sums.slice(2 * pair, 2))};
      });
}

/// A block's factor is four matrices of 8 lines by 16 bytes. They are loaded in
/// the order in which the instruction wants its registers, which saves moves.
class MmaSyncUnit final : public NvidiaUnit {
  using NvidiaUnit::NvidiaUnit;

  /// Each lane names one row of memory, of matrix `lane / 8`.
  Values loadFactor(unsigned side, Number slot, Place<Number> own,
                    Place<int64_t> fixed) override {
    const Panels &panels = group.panels[side];
    Place<Number> half = {lane / 8 % 2, lane / 16};
    if (side == N)
      std::swap(half.line, half.k);
    own = {own.line + half.line * 8, own.k + half.k * (step[K] / 2)};
    Number &row = panels.alongK ? own.line : own.k;
    row = row + lane % 8;
    return emit(
        llvm::formatv("ldmatrix.sync.aligned.m8n8.x4{0}.shared.b16 {1}, [$4];",
                      panels.alongK ? "" : ".trans", listOf(0, 4)),
        group.addressOf(slot + panels.offset(own, fixed)),
        SmallVector<Type>(4, b.getI32Type()));
  }

  Values multiplyBlock(ValueRange lhs, ValueRange rhs,
                       ValueRange sums) override {
    std::string text =
        llvm::formatv("mma.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{2}.{1} {3}, "
                      "{4}, {5}, {3};",
                      step[K], group.sumType.isF32() ? "f32" : "s32",
                      factorName(), listOf(0, 4), listOf(4, 4), listOf(8, 2));
    Values next;
    for (int64_t half : {0, 1}) {
      Values factors(lhs);
      llvm::append_range(factors, rhs.slice(2 * half, 2));
      ValueRange own = sums.slice(4 * half, 4);
      next.append(emit(text, factors, own.getTypes(), own));
    }
    return next;
  }
};

/// Four waves multiply 64 rows together, straight from workgroup memory.
class WgmmaUnit final : public NvidiaUnit {
  using NvidiaUnit::NvidiaUnit;

  bool isAsynchronous() const override { return true; }
  void beginProducts() override { emit("wgmma.fence.sync.aligned;"); }
  void commitProducts() override { emit("wgmma.commit_group.sync.aligned;"); }
  void awaitProducts(int64_t pending) override {
    emit("wgmma.wait_group.sync.aligned " + Twine(pending) + ";");
  }
  void awaitCopies(int64_t pending) override {
    NvidiaUnit::awaitCopies(pending);
    emit("fence.proxy.async.shared::cta;");
  }

  /// A descriptor: the address, the distances from one panel to the next and
  /// from eight rows to the next, all in pieces, and the kind of swizzle.
  Values loadFactor(unsigned side, Number slot, Place<Number> own,
                    Place<int64_t> fixed) override {
    constexpr int64_t piece = 16, line = 128, groupRows = 64, lineSwizzle = 1;
    const Panels &panels = group.panels[side];
    own.line = own.line / groupRows * groupRows;
    Number start{&b, group.addressOf(slot + panels.offset(own, {0, 0}))};
    Number pieces = start / piece + panels.distanceTo(fixed) / piece;
    int64_t panelPieces = panels.alongK ? 1 : panels.rows * line / piece;
    int64_t form =
        panelPieces << 16 | (8 * line / piece) << 32 | lineSwizzle << 62;
    return {arith::OrIOp::create(
        b, arith::ExtUIOp::create(b, b.getI64Type(), pieces.value),
        arith::ConstantIntOp::create(b, form, 64))};
  }

  Values multiplyBlock(ValueRange lhs, ValueRange rhs,
                       ValueRange sums) override {
    return emit(llvm::formatv(
                    "wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} "
                    "{2}, ${3}, ${4}, 1, 1, 1, {5}, {6};",
                    step[N], factorName(), listOf(0, sums.size()), sums.size(),
                    sums.size() + 1, group.panels[M].alongK ? 0 : 1,
                    group.panels[N].alongK ? 0 : 1),
                {lhs.front(), rhs.front()}, sums.getTypes(), sums);
  }
};

} // namespace

std::unique_ptr<Unit> createNvidiaUnit(Workgroup &group) {
  if (group.tiling.unit == Tiling::Wgmma)
    return std::make_unique<WgmmaUnit>(group);
  return std::make_unique<MmaSyncUnit>(group);
}

} // namespace mlir::fuse::matmul
