// `mma.sync` and `wgmma`, and the copies that feed them, as `nvvm` ops.

#include "Transforms/Tile/Collectives.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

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

/// A chain of these, each adding to the last, is fenced and committed as one
/// group.
static Values createWgmma(ImplicitLocOpBuilder &b, MmaOp op) {
  // The layout has M slowest. The instruction numbers its registers by blocks
  // of 8 columns, each with a pair in the upper row and a pair in the lower.
  int64_t count = op.getNumResults();
  auto registerOf = [&](int64_t field) {
    return field / 2 % 2 * count / 2 + field / 4 * 2 + field % 2;
  };
  Type type = structOf(b, op.getResultTypes());
  auto previous = op.getInits().front().getDefiningOp<LLVM::ExtractValueOp>();
  if (!previous ||
      !previous.getContainer().getDefiningOp<NVVM::WgmmaMmaAsyncOp>() ||
      previous->getBlock() != op->getBlock())
    NVVM::WgmmaFenceAlignedOp::create(b);
  Value packed = LLVM::PoisonOp::create(b, type);
  for (int64_t field : llvm::seq(count))
    packed = LLVM::InsertValueOp::create(
        b, packed, op.getInits()[registerOf(field)], field);

  auto operands = op.getOperandType().isF16() ? NVVM::WGMMATypes::f16
                                              : NVVM::WGMMATypes::bf16;
  ArrayRef<bool> kMajor = *op.getKMajor();
  Values fields = fieldsOf(
      b,
      NVVM::WgmmaMmaAsyncOp::create(
          b, type, packed, op.getLhs().front(), op.getRhs().front(),
          NVVM::MMAShapeAttr::get(b.getContext(), 64, 2 * count, 16), operands,
          operands, NVVM::WGMMATypes::f32, NVVM::WGMMAScaleOut::one,
          NVVM::WGMMAScaleIn::one, NVVM::WGMMAScaleIn::one,
          kMajor[0] ? NVVM::MMALayout::row : NVVM::MMALayout::col,
          kMajor[1] ? NVVM::MMALayout::col : NVVM::MMALayout::row,
          /*satfinite=*/nullptr));
  if (llvm::none_of(op->getUsers(), [&](Operation *user) {
        return isa<MmaOp>(user) && user->getBlock() == op->getBlock();
      }))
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

void createNvvmAsync(ImplicitLocOpBuilder &b, Operation *op, bool hasCopies,
                     bool hasWgmma) {
  if (auto copy = dyn_cast<CopyOp>(op))
    createCopy(b, copy);
  if (isa<CommitCopiesOp>(op) && hasCopies)
    NVVM::CpAsyncCommitGroupOp::create(b);
  if (auto await = dyn_cast<AwaitCopiesOp>(op); await && hasCopies)
    NVVM::CpAsyncWaitGroupOp::create(b, await.getPending());
  // `wgmma` reads workgroup memory by another path than threads write it.
  if (isa<AwaitCopiesOp>(op) && hasWgmma)
    NVVM::FenceProxyOp::create(
        b, NVVM::ProxyKind::async_shared,
        NVVM::SharedSpaceAttr::get(b.getContext(),
                                   NVVM::SharedSpace::shared_cta));
  if (auto await = dyn_cast<AwaitProductsOp>(op); await && hasWgmma)
    NVVM::WgmmaWaitGroupSyncOp::create(b, await.getPending());
}

} // namespace mlir::fuse::kernel
