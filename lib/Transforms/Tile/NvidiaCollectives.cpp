// `mma.sync` and `wgmma`, and the copies that feed them, as `nvvm` ops.

#include "Analysis/Cost.h"
#include "Transforms/Tile/Collectives.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::fuse::kernel {

void insertNvvmDialect(DialectRegistry &registry) {
  registry.insert<NVVM::NVVMDialect>();
}

static Type structOf(ImplicitLocOpBuilder &b, TypeRange fields) {
  return LLVM::LLVMStructType::getLiteral(b.getContext(),
                                          llvm::to_vector(fields));
}

static Values fieldsOf(ImplicitLocOpBuilder &b, Value packed) {
  auto type = cast<LLVM::LLVMStructType>(packed.getType());
  return llvm::map_to_vector(
      llvm::seq(std::ssize(type.getBody())), [&](int64_t number) -> Value {
        return LLVM::ExtractValueOp::create(b, packed, number);
      });
}

Values createNvvmLoadMatrices(ImplicitLocOpBuilder &b, LoadMatricesOp op) {
  return fieldsOf(
      b, NVVM::LdMatrixOp::create(
             b, structOf(b, op->getResultTypes()), op.getAddress(),
             op->getNumResults(),
             op.getTransposed() ? NVVM::MMALayout::col : NVVM::MMALayout::row,
             NVVM::LdStMatrixShapeAttr::get(b.getContext(), 8, 8),
             NVVM::LdStMatrixEltType::B16));
}

static Values createMmaSync(ImplicitLocOpBuilder &b, MmaOp op) {
  using NVVM::MMATypes;
  Type element = op.getOperandType();
  MMATypes type = element.isF16()    ? MMATypes::f16
                  : element.isBF16() ? MMATypes::bf16
                  : element.isF32()  ? MMATypes::tf32
                                     : MMATypes::s8;
  auto words = [&](ValueRange fragments) {
    return llvm::map_to_vector(fragments, [&](Value fragment) -> Value {
      return element.isF16()
                 ? fragment
                 : b.createOrFold<LLVM::BitcastOp>(b.getI32Type(), fragment);
    });
  };
  // The instruction numbers the registers of A with M fastest.
  Values lhs = words(op.getLhs()), rhs = words(op.getRhs());
  std::swap(lhs[1], lhs[2]);
  constexpr int64_t depthBits = 256;
  return fieldsOf(
      b, NVVM::MmaOp::create(
             b, structOf(b, op.getResultTypes()), lhs, rhs, op.getInits(),
             {16, 8, depthBits / element.getIntOrFloatBitWidth()}, std::nullopt,
             element.isInteger() ? std::optional(NVVM::MMAIntOverflow::wrapped)
                                 : std::nullopt,
             std::array{type, type},
             std::array{NVVM::MMALayout::row, NVVM::MMALayout::col}));
}

/// Gives the words among `values` back through an instruction that does
/// nothing. LLVM can then move neither their makers below it, nor their users
/// above.
static Values pin(ImplicitLocOpBuilder &b, ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) -> Value {
    Type type = value.getType();
    if (bytesOf(type) * lanesOf(value) != 4)
      return value;
    if (!type.isF32())
      value = b.createOrFold<LLVM::BitcastOp>(b.getI32Type(), value);
    value = LLVM::InlineAsmOp::create(
                b, value.getType(), value, "", type.isF32() ? "=f,0" : "=r,0",
                /*has_side_effects=*/true, /*is_align_stack=*/false,
                LLVM::tailcallkind::TailCallKind::None, nullptr, nullptr)
                .getRes();
    return b.createOrFold<LLVM::BitcastOp>(type, value);
  });
}

/// The `nvvm` op takes no `lhs` in registers.
static Value createChainedWgmma(ImplicitLocOpBuilder &b, MmaOp op,
                                ValueRange sums) {
  int64_t count = op.getNumResults();
  auto list = [](int64_t first, int64_t size) {
    return llvm::join(llvm::map_range(llvm::seq(first, first + size),
                                      [](int64_t number) {
                                        return "$" + std::to_string(number);
                                      }),
                      ", ");
  };
  Values operands(sums);
  // The instruction numbers the registers of A with M fastest.
  for (unsigned reg : {0, 2, 1, 3})
    operands.push_back(
        LLVM::BitcastOp::create(b, b.getI32Type(), op.getLhs()[reg]));
  operands.push_back(op.getRhs().front());
  std::string constraints;
  for (int64_t field : llvm::seq(2 * count))
    constraints += field < count ? "=f," : std::to_string(field - count) + ",";
  std::string text = llvm::formatv(
      "wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {{{2}}, {{{3}}, "
      "${4}, 1, 1, 1, {5};",
      2 * count, op.getOperandType(), list(0, count), list(2 * count, 4),
      2 * count + 4, int{!(*op.getKMajor())[1]});
  return LLVM::InlineAsmOp::create(
             b, structOf(b, op.getResultTypes()), operands, text,
             constraints + "r,r,r,r,l", /*has_side_effects=*/true,
             /*is_align_stack=*/false, LLVM::tailcallkind::TailCallKind::None,
             nullptr, nullptr)
      .getRes();
}

/// Whether `op` stands right after another such instruction.
static bool followsWgmma(Operation *op) {
  Operation *before = op->getPrevNode();
  while (before && isMemoryEffectFree(before))
    before = before->getPrevNode();
  return isa_and_present<NVVM::WgmmaMmaAsyncOp, LLVM::InlineAsmOp>(before) &&
         isa<LLVM::LLVMStructType>(before->getResultTypes().front());
}

/// The instructions that follow `op` with no other effect between, and `op`.
static SmallVector<MmaOp> findGroup(MmaOp op) {
  SmallVector<MmaOp> group;
  for (Operation *next = op;
       next && (isa<MmaOp>(next) || isMemoryEffectFree(next));
       next = next->getNextNode())
    if (auto mma = dyn_cast<MmaOp>(next))
      group.push_back(mma);
  return group;
}

/// What writes the registers of a group's instructions must come before its
/// fence, or the assembler makes each instruction wait for the last.
static void fenceGroup(ImplicitLocOpBuilder &b, ArrayRef<MmaOp> group) {
  auto isBetween = [&](Operation *op) {
    return op && op->getBlock() == group.front()->getBlock() &&
           group.front()->isBeforeInBlock(op) && !isa<MmaOp>(op);
  };
  for (Operation &op : llvm::make_early_inc_range(llvm::make_range(
           group.front()->getIterator(), group.back()->getIterator())))
    if (isBetween(&op) && llvm::none_of(op.getOperands(), [&](Value operand) {
          Operation *source = operand.getDefiningOp();
          return isBetween(source) || llvm::is_contained(group, source);
        }))
      op.moveBefore(group.front());
  for (MmaOp mma : group)
    for (OpOperand &operand : mma->getOpOperands()) {
      Value value = operand.get();
      Operation *source = value.getDefiningOp();
      if (source && !isa<MmaOp, arith::ConstantOp>(source) &&
          !isBetween(source))
        operand.set(pin(b, value).front());
    }
  NVVM::WgmmaFenceAlignedOp::create(b);
}

/// Those that stand side by side are fenced and committed as one group.
static Values createWgmma(ImplicitLocOpBuilder &b, MmaOp op) {
  // The layout has M slowest. The instruction numbers its registers by blocks
  // of 8 columns, each with a pair in the upper row and a pair in the lower.
  int64_t count = op.getNumResults();
  auto registerOf = [&](int64_t field) {
    return field / 2 % 2 * count / 2 + field / 4 * 2 + field % 2;
  };
  SmallVector<MmaOp> group = findGroup(op);
  if (!followsWgmma(op))
    fenceGroup(b, group);
  Values sums = llvm::map_to_vector(llvm::seq(count), [&](int64_t field) {
    return op.getInits()[registerOf(field)];
  });

  Value packed;
  if (op.getChained()) {
    packed = createChainedWgmma(b, op, sums);
  } else {
    Type type = structOf(b, op.getResultTypes());
    packed = LLVM::PoisonOp::create(b, type);
    // The instruction can start from zero by itself.
    bool adds = !llvm::all_of(
        sums, [](Value sum) { return matchPattern(sum, m_PosZeroFloat()); });
    if (adds)
      for (auto [field, sum] : llvm::enumerate(sums))
        packed = LLVM::InsertValueOp::create(b, packed, sum,
                                             static_cast<int64_t>(field));
    auto operands = op.getOperandType().isF16() ? NVVM::WGMMATypes::f16
                                                : NVVM::WGMMATypes::bf16;
    ArrayRef<bool> kMajor = *op.getKMajor();
    packed = NVVM::WgmmaMmaAsyncOp::create(
        b, type, packed, op.getLhs().front(), op.getRhs().front(),
        NVVM::MMAShapeAttr::get(b.getContext(), 64, 2 * count, 16), operands,
        operands, NVVM::WGMMATypes::f32,
        adds ? NVVM::WGMMAScaleOut::one : NVVM::WGMMAScaleOut::zero,
        NVVM::WGMMAScaleIn::one, NVVM::WGMMAScaleIn::one,
        kMajor[0] ? NVVM::MMALayout::row : NVVM::MMALayout::col,
        kMajor[1] ? NVVM::MMALayout::col : NVVM::MMALayout::row,
        /*satfinite=*/nullptr);
  }
  Values fields = fieldsOf(b, packed);
  if (group.size() == 1)
    NVVM::WgmmaGroupSyncAlignedOp::create(b);
  Values results(count);
  for (int64_t field : llvm::seq(count))
    results[registerOf(field)] = fields[field];
  return results;
}

Values createNvvmMma(ImplicitLocOpBuilder &b, MmaOp op) {
  return op.getIntrinsic() == Intrinsic::Wgmma ? createWgmma(b, op)
                                               : createMmaSync(b, op);
}

Value createNvvmBallot(ImplicitLocOpBuilder &b, BallotOp op) {
  return NVVM::VoteSyncOp::create(
      b, op.getType(), createNumber(b, 32, -1).value, op.getCondition(),
      NVVM::VoteSyncKind::ballot);
}

static void createCopy(ImplicitLocOpBuilder &b, CopyOp op) {
  constexpr unsigned globalAddressSpace = 1;
  auto bytes = static_cast<int32_t>(op.getBytes());
  Value source = LLVM::AddrSpaceCastOp::create(
      b, b.getType<LLVM::LLVMPointerType>(globalAddressSpace), op.getSource());
  Value taken;
  if (op.getMask())
    taken = createNumber(b, 32, bytes)
                .where(op.getMask(), createNumber(b, 32, 0))
                .value;
  // Only whole pieces can go past the first-level cache.
  NVVM::CpAsyncOp::create(b, op.getDestination(), source, bytes,
                          bytes == pieceBytes ? NVVM::LoadCacheModifierKind::CG
                                              : NVVM::LoadCacheModifierKind::CA,
                          taken);
}

static void createSignalling(ImplicitLocOpBuilder &b, Operation *op) {
  if (auto init = dyn_cast<InitSignalOp>(op))
    NVVM::MBarrierInitOp::create(
        b, init.getSignal(),
        createNumber(b, 32, static_cast<int64_t>(init.getCount())).value,
        /*predicate=*/Value());
  if (auto arrive = dyn_cast<ArriveOp>(op); arrive && arrive.getAfterCopies())
    NVVM::CpAsyncMBarrierArriveOp::create(b, arrive.getSignal(),
                                          /*noinc=*/true);
  else if (arrive)
    NVVM::MBarrierArriveOp::create(b, b.getI64Type(), arrive.getSignal(),
                                   /*count=*/Value(), NVVM::MemScopeKind::CTA,
                                   /*relaxed=*/false);
  // It sleeps for at most this many nanoseconds before it looks again.
  constexpr int64_t patience = 10'000'000;
  if (auto await = dyn_cast<AwaitSignalOp>(op))
    NVVM::MBarrierTryWaitParityOp::create(b, await.getSignal(),
                                          await.getParity(),
                                          createNumber(b, 32, patience).value);
  if (auto set = dyn_cast<SetRegistersOp>(op))
    NVVM::SetMaxRegisterOp::create(b, set.getCount(),
                                   set.getMore()
                                       ? NVVM::SetMaxRegisterAction::increase
                                       : NVVM::SetMaxRegisterAction::decrease);
}

Values createNvvmAsync(ImplicitLocOpBuilder &b, Operation *op, bool hasCopies,
                       bool hasWgmma) {
  if (isa<UnitCountOp>(op))
    return {convertScalarToDtype(b, b.getLoc(),
                                 NVVM::SmDimOp::create(b, b.getI32Type()),
                                 op->getResult(0).getType(), true)};
  if (isa<PinOp>(op))
    return pin(b, op->getOperands());
  createSignalling(b, op);
  if (isa<WaveBarrierOp>(op))
    NVVM::SyncWarpOp::create(b, createNumber(b, 32, -1).value);
  if (auto copy = dyn_cast<CopyOp>(op))
    createCopy(b, copy);
  if (isa<CommitCopiesOp>(op) && hasCopies)
    NVVM::CpAsyncCommitGroupOp::create(b);
  if (auto await = dyn_cast<AwaitCopiesOp>(op); await && hasCopies)
    NVVM::CpAsyncWaitGroupOp::create(b, await.getPending());
  // `wgmma` reads workgroup memory by another path than threads write it.
  auto signal = dyn_cast<AwaitSignalOp>(op);
  if (hasWgmma && (signal ? signal.getCopies() : isa<AwaitCopiesOp>(op)))
    NVVM::FenceProxyOp::create(
        b, NVVM::ProxyKind::async_shared,
        NVVM::SharedSpaceAttr::get(b.getContext(),
                                   NVVM::SharedSpace::shared_cta));
  auto await = dyn_cast<AwaitProductsOp>(op);
  if (!await || !hasWgmma)
    return await ? Values(await.getSums()) : Values();
  NVVM::WgmmaWaitGroupSyncOp::create(b, await.getPending());
  return pin(b, await.getSums());
}

} // namespace mlir::fuse::kernel
