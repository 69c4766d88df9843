// Tensor maps, and the copies that read them, as `nvvm` ops.

#include "Transforms/Tile/Collectives.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::fuse::kernel {

constexpr int64_t mapBytes = 128;

static Value addressIn(ImplicitLocOpBuilder &b, Value buffer, Number bytes) {
  constexpr unsigned sharedAddressSpace = 3;
  return SharedAddressOp::create(
      b, b.getType<LLVM::LLVMPointerType>(sharedAddressSpace), buffer,
      bytes.value);
}

/// `nvvm` has no ops that write a tensor map.
static void createAssembly(ImplicitLocOpBuilder &b, StringRef text,
                           StringRef constraints, ValueRange operands) {
  LLVM::InlineAsmOp::create(
      b, TypeRange(), operands, text, (constraints + ",~{memory}").str(),
      /*has_side_effects=*/true, /*is_align_stack=*/false,
      LLVM::tailcallkind::TailCallKind::None, nullptr, nullptr);
}

/// The map has three axes: columns, rows, and a shift by pieces of 16 bytes.
static void writeFields(ImplicitLocOpBuilder &b, TensorMapOp op, Value draft) {
  // A field's own operand is `$1`.
  auto set = [&](StringRef field, StringRef text, Value value = {}) {
    bool isWide = value && !value.getType().isInteger(32);
    createAssembly(
        b,
        llvm::formatv(
            "tensormap.replace.tile.{0}.shared::cta.b1024.b{1} [$0], {2};",
            field, isWide ? 64 : 32, text)
            .str(),
        !value   ? "l"
        : isWide ? "l,l"
                 : "l,r",
        value ? Values{draft, value} : Values{draft});
  };
  SharedType type = op.getBuffer().getType();
  Number pitch{&b, arith::ExtSIOp::create(b, b.getI64Type(), op.getPitch())};
  set("global_address", "$1", op.getBase());
  set("rank", "2");
  std::array<int64_t, 3> box = {type.getRun(), type.getRows(), 1};
  Values extents = {op.getColumns(), op.getRows(),
                    createNumber(b, 32, INT32_MAX).value};
  Values strides = {(pitch * type.getElementBytes()).value,
                    pitch.constant(pieceBytes).value};
  for (auto [axis, size, extent] : llvm::enumerate(box, extents)) {
    std::string text = std::to_string(axis) + ", $1";
    set("box_dim", text, createNumber(b, 32, size).value);
    set("global_dim", text, extent);
    set("element_stride", text, createNumber(b, 32, 1).value);
    if (axis < strides.size())
      set("global_stride", text, strides[axis]);
  }
  // Words of 16 bits, swizzled within lines of 128 bytes, and zeros outside.
  set("elemtype", "1");
  set("interleave_layout", "0");
  set("swizzle_mode", "3");
  set("fill_mode", "0");
}

Value createNvvmTensorMap(ImplicitLocOpBuilder &b, TensorMapOp op,
                          const Schedule &schedule) {
  Number table{&b, LLVM::PtrToIntOp::create(b, b.getI64Type(), op.getTable())};
  Number entry{&b, arith::ExtSIOp::create(b, b.getI64Type(), op.getEntry())};
  Value home = LLVM::IntToPtrOp::create(
      b, op.getType(),
      (((table + (mapBytes - 1)) & -mapBytes) + entry * mapBytes).value);
  Number thread = createThreadId(b, schedule);
  Number place = thread ^ static_cast<int64_t>(op.getWave()) * schedule.wave;
  emitIf(b, place.isBelow(place.constant(schedule.wave)), [&] {
    Value draft = addressIn(b, op.getBuffer(), place.constant(0));
    LLVM::StoreOp::create(b, place.constant(0).value,
                          addressIn(b, op.getBuffer(), place * 4));
    Value everyThread = place.constant(-1).value;
    NVVM::SyncWarpOp::create(b, everyThread);
    emitIf(b, place.isZero(), [&] { writeFields(b, op, draft); });
    NVVM::SyncWarpOp::create(b, everyThread);
    createAssembly(b,
                   "tensormap.cp_fenceproxy.global.shared::cta.tensormap::"
                   "generic.release.gpu.sync.aligned [$0], [$1], 128;",
                   "l,l", {home, draft});
    NVVM::FenceProxyAcquireOp::create(b, NVVM::MemScopeKind::GPU, home,
                                      place.constant(mapBytes).value);
    // Some versions of the assembler do not wait for that fence without these.
    NVVM::CpAsyncBulkCommitGroupOp::create(b);
    NVVM::CpAsyncBulkWaitGroupOp::create(b, b.getI32IntegerAttr(0),
                                         b.getUnitAttr());
    // The first copy will overwrite the draft.
    NVVM::FenceProxyOp::create(
        b, NVVM::ProxyKind::async_shared,
        NVVM::SharedSpaceAttr::get(b.getContext(),
                                   NVVM::SharedSpace::shared_cta));
    NVVM::SyncWarpOp::create(b, everyThread);
  });
  return home;
}

void createNvvmBulkCopy(ImplicitLocOpBuilder &b, BulkCopyOp op) {
  SharedType type = op.getBuffer().getType();
  NVVM::MBarrierArriveExpectTxOp::create(
      b, b.getI64Type(), op.getSignal(),
      createNumber(b, 32, type.getStageBytes()).value, NVVM::MemScopeKind::CTA,
      /*relaxed=*/false, /*predicate=*/Value());
  for (int64_t column = 0; column < type.getColumns();
       column += type.getRun()) {
    Value panel = addressIn(
        b, op.getBuffer(),
        createNumber(b, 32, column * type.getRows() * type.getElementBytes()));
    Values coordinates = {(Number{&b, op.getColumn()} + column).value,
                          op.getRow(), op.getPieces()};
    NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
        b,
        LLVM::AddrSpaceCastOp::create(
            b, b.getType<LLVM::LLVMPointerType>(clusterAddressSpace), panel),
        op.getMap(), coordinates, op.getSignal(),
        /*im2colOffsets=*/ValueRange(),
        /*multicastMask=*/Value(), /*l2CacheHint=*/Value(),
        NVVM::TMALoadMode::TILE, /*isCTAOnly=*/false, /*group=*/nullptr,
        /*predicate=*/Value());
  }
}

} // namespace mlir::fuse::kernel
