// Leaves to NVIDIA's tensor memory accelerator the asynchronous copies that
// take a box out of a matrix.
//
// Each workgroup writes its own tensor maps, into a table that is one more
// output of the kernel. So a launch needs nothing from the driver, and any host
// can make it.

#include "Transforms/Kernel/Splitting.h"
#include "Transforms/KernelPasses.h"
#include "Transforms/Tile/Fills.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_COPYINBULKPASS
#include "Transforms/KernelPasses.h.inc"

namespace {
struct Box {
  AsyncCopyOp copy;
  /// The tile's first row and column. Null stands for 0.
  std::array<Value, 2> origin;
  /// The elements between rows, and those that the other axes add.
  Index pitch, shift;
};
} // namespace

/// The first of a tile's `positions`, before those past the end were moved.
static FailureOr<Value> findOrigin(Value positions) {
  if (auto clamp = positions.getDefiningOp<arith::MinSIOp>())
    positions = clamp.getLhs();
  if (auto select = positions.getDefiningOp<arith::SelectOp>())
    positions = select.getTrueValue();
  auto op = positions.getDefiningOp<PositionsOp>();
  if (!op)
    return failure();
  Value first = op->getOperand(0);
  if (first.getDefiningOp<ThreadOffsetOp>())
    return Value();
  auto sum = first.getDefiningOp<arith::AddIOp>();
  if (!sum || !sum.getRhs().getDefiningOp<ThreadOffsetOp>())
    return failure();
  return sum.getLhs();
}

/// Whether `mask` removes just those of `positions` that lie past `extent`.
static bool masksEnd(const IndexedKernel &kernel, Value mask, Value positions,
                     Index extent) {
  auto inside = mask.getDefiningOp<InsideOp>();
  auto select = positions.getDefiningOp<arith::SelectOp>();
  if (!inside || !select || select.getTrueValue() != inside.getPositions())
    return false;
  if (APInt end; matchPattern(inside.getEnd(), m_ConstantInt(&end)))
    return extent.is(end.getSExtValue());
  auto end = inside.getEnd().getDefiningOp<PositionOp>();
  return end && kernel.indicesOf(end).front() == extent;
}

/// `index` where the axes of `axes` are 0.
static Index atStart(const IndexedKernel &kernel, Index index, AxisSet axes) {
  Substitution start;
  for (int64_t axis : toAxisList(axes))
    start.set(kernel.axis(axis), kernel.getSpace().constant(0));
  return start(index);
}

static std::optional<Box> findBox(const IndexedKernel &kernel,
                                  AsyncCopyOp copy) {
  auto address = copy.getAddresses().getDefiningOp<AddressOp>();
  SharedType type = copy.getBuffer().getType();
  int64_t piece = pieceBytes / type.getElementBytes();
  if (!address || !address.getWith().empty() || !takesBulkCopies(type) ||
      layoutOf(address).replacing(Digit::Splat, Digit::Lane).getNumLanes() !=
          piece)
    return std::nullopt;
  Box box{copy};
  unsigned slow = type.getSlow(), fast = type.getFast();
  bool isMaskKnown = !copy.getMask();
  for (auto [axis, origin] : llvm::zip(std::array{slow, fast}, box.origin)) {
    FailureOr<Value> found = findOrigin(address.getAt()[axis]);
    if (failed(found))
      return std::nullopt;
    origin = *found;
    isMaskKnown =
        isMaskKnown || masksEnd(kernel, copy.getMask(), address.getAt()[axis],
                                kernel.getExtents()[axis]);
  }

  Index offset = kernel.offsetOf(address);
  Index start = atStart(kernel, offset, axisBit(slow) | axisBit(fast));
  Substitution nextRow;
  nextRow.set(kernel.axis(slow), kernel.getSpace().constant(1));
  box.pitch = nextRow(atStart(kernel, offset, axisBit(fast))) - start;
  box.shift = start - atStart(kernel, start, axisBit(kernel->getNumAxes()) - 1);
  auto isWholePieces = [&](Index count) {
    return count.isNonNegative() && count.getKnownDivisor() % piece == 0;
  };
  if (!isMaskKnown || box.pitch.varies() || !isWholePieces(box.pitch) ||
      !isWholePieces(box.shift) ||
      offset != start + box.pitch * kernel.axis(slow) + kernel.axis(fast))
    return std::nullopt;
  return box;
}

static void copyInBulk(IndexedKernel &kernel, ArrayRef<Box> boxes) {
  constexpr int64_t mapBytes = 128, producerWaves = 4;
  Index tableBytes =
      (kernel.fromMap(kernel->getGrid()).front() * std::ssize(boxes) + 1) *
      mapBytes;
  Value table = kernel.addOutput(
      createScratch(kernel, tableBytes, Builder(kernel.getOp()).getI8Type()),
      kernel.denseOffset(tableBytes));

  for (auto [number, box] : llvm::enumerate(boxes)) {
    AsyncCopyOp copy = box.copy;
    auto address = copy.getAddresses().getDefiningOp<AddressOp>();
    SharedType type = copy.getBuffer().getType();
    ImplicitLocOpBuilder b(copy.getLoc(), copy.getContext());
    b.setInsertionPointAfterValue(copy.getBuffer());
    Value zero = createNumber(b, 32, 0).value;
    Values at(kernel->getNumAxes(), zero);
    auto evaluate = [&](Index index) {
      return kernel.evaluate<PositionOp>(b, b.getI32Type(), index, {}, at);
    };
    auto startOf = [&](Value buffer, AffineMap map) -> Value {
      return AddressOp::create(b, b.getType<LLVM::LLVMPointerType>(), buffer,
                               map, ValueRange(), at, nullptr);
    };
    Value base = startOf(address.getBuffer(), address.getMap());
    Value entries = startOf(table, kernel.toMap(kernel.getSpace().constant(0)));
    Values shape = llvm::map_to_vector(
        std::array{kernel.getExtents()[type.getSlow()],
                   kernel.getExtents()[type.getFast()], box.pitch},
        evaluate);
    Number workgroup{&b, arith::IndexCastOp::create(
                             b, b.getI32Type(),
                             gpu::BlockIdOp::create(b, gpu::Dimension::x))};
    Number entry = workgroup * std::ssize(boxes) + static_cast<int64_t>(number);
    Value map = TensorMapOp::create(b, base.getType(), base, shape[0], shape[1],
                                    shape[2], copy.getBuffer(), entries,
                                    entry.value, number % producerWaves);

    b.setInsertionPoint(copy);
    for (auto [own, position] : llvm::zip(at, address.getAt()))
      own = isTile(position.getType()) ? zero : position;
    Value pieces =
        evaluate(box.shift.floorDiv(pieceBytes / type.getElementBytes()));
    BulkCopyOp::create(b, map, box.origin[0] ? box.origin[0] : zero,
                       box.origin[1] ? box.origin[1] : zero, pieces,
                       copy.getBuffer(), /*signal=*/Value());
    copy.erase();
  }
  eraseDeadOps(kernel.getOp());
}

namespace {
struct CopyInBulkPass final : impl::CopyInBulkPassBase<CopyInBulkPass> {
  using Base::Base;
  void runOnOperation() override {
    auto isWanted = [](KernelOp kernel) {
      return kernel.getLevel() == Level::Loops &&
             kernel.getSchedule()->tiling.bulk &&
             kernel.getSchedule()->indexBits == 32;
    };
    auto rewrite = [](IndexedKernel &kernel, const Target &) {
      SmallVector<Box> boxes;
      kernel->walk([&](AsyncCopyOp copy) {
        if (std::optional<Box> box = findBox(kernel, copy);
            box && copy.getBuffer().getParentBlock() == &kernel.getBody())
          boxes.push_back(*box);
      });
      if (!boxes.empty())
        copyInBulk(kernel, boxes);
      return success();
    };
    if (failed(forEachKernel(getOperation(), isWanted, rewrite)))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
