// The addresses at which each thread loads and stores its part of a tile in
// workgroup memory.

#include "Transforms/Tile/Distributor.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

namespace mlir::fuse::kernel {

/// The byte at which an element of a buffer lies.
template <typename T>
static T offsetIn(SharedType type, T row, T column) {
  int64_t run = type.getRun(), bytes = type.getElementBytes();
  if (run < type.getColumns()) {
    row = column / run * type.getRows() + row;
    column = column % run;
  }
  T plain = row * (run * bytes + type.getPadding()) + column * bytes;
  if (type.getSwizzle() == 1)
    return plain;
  return plain ^ (plain / lineBytes % type.getSwizzle() * pieceBytes);
}

namespace {

/// One op's accesses to a buffer.
class SharedAccess {
public:
  SharedAccess(Distributor &threads, Value buffer, const Layout &layout,
               ValueRange at)
      : threads(threads), b(threads.b), buffer(buffer),
        type(cast<SharedType>(buffer.getType())), layout(layout), at(at),
        axes{type.getSlow(), type.getFast()} {
    if (at.empty())
      this->at.assign(2, threads.getThreadId().constant(0).value);
  }

  /// The address of a slot of the tile.
  Value addressOf(Slot slot);
  /// That of the element `fixed` past the one at the byte `own`. The swizzle is
  /// linear in the bits of a position, so most of the fixed part can be added
  /// last, where it becomes the offset field of an instruction.
  Value addressOf(Number own, std::array<int64_t, 2> fixed);
  /// The lanes that one load or store moves.
  int64_t getPieceLanes() const;
  Value load(Type piece, Slot slot);
  void store(Value piece, Slot slot);
  /// Of the threads that hold the same elements, one stores them. Null if each
  /// thread has its own.
  Value isFirstCopy();

  Distributor &threads;
  ImplicitLocOpBuilder &b;
  Value buffer;
  SharedType type;
  const Layout &layout;
  Values at;
  std::array<unsigned, 2> axes;

private:
  unsigned getAlignment() const {
    int64_t lanes = threads.target.isGpu() ? getPieceLanes() : 1;
    return std::min(pieceBytes, lanes * type.getElementBytes());
  }
  /// Each element has a byte of its own, where LLVM would pack a vector's.
  bool isWidened() const {
    return type.getElementType().getIntOrFloatBitWidth() < 8;
  }

  /// The byte of this thread's first element, if that is all that `at` gives.
  Number first;
};

Value SharedAccess::addressOf(Number own, std::array<int64_t, 2> fixed) {
  int64_t known = offsetIn(type, fixed[0], fixed[1]);
  int64_t mixed = known & (type.getSwizzle() - 1) * pieceBytes;
  Number offset = (mixed ? own ^ mixed : own) + (known - mixed);
  return SharedAddressOp::create(b, getWorkgroupPointerType(b, threads.target),
                                 buffer, offset.value);
}

Value SharedAccess::addressOf(Slot slot) {
  Offsets offsets = layout.getOffsets(slot);
  std::array<int64_t, 2> fixed = {offsets[axes[0]], offsets[axes[1]]};
  if (first.value)
    return addressOf(first, fixed);
  std::array<Number, 2> position;
  for (unsigned i : {0, 1})
    std::tie(position[i], fixed[i]) =
        threads.place(at[i], layout, axes[i], fixed[i]);
  Number own = offsetIn(type, position[0], position[1]);
  if (llvm::none_of(ValueRange(at).getTypes(), isTile))
    first = own;
  return addressOf(own, fixed);
}

int64_t SharedAccess::getPieceLanes() const {
  std::optional<WeightedDigit> lanes = layout.getLaneDigit();
  if (!lanes || lanes->axis != type.getFast() || lanes->weight != 1)
    return 1;
  if (type.getSwizzle() == 1 && type.getPadding() % pieceBytes == 0)
    return std::min(lanes->size, type.getRun());
  return std::min(lanes->size, std::gcd(type.getPadding(), pieceBytes) /
                                   type.getElementBytes());
}

Value SharedAccess::load(Type piece, Slot slot) {
  if (!isWidened())
    return emitLoad(b, piece, addressOf(slot), getAlignment());
  Type bytes = withLanes(b.getI8Type(), getPieceLanes());
  return arith::TruncIOp::create(
      b, piece, emitLoad(b, bytes, addressOf(slot), getAlignment()));
}

void SharedAccess::store(Value piece, Slot slot) {
  if (isWidened())
    piece = arith::ExtUIOp::create(b, withLanes(b.getI8Type(), lanesOf(piece)),
                                   piece);
  emitStore(b, piece, addressOf(slot), getAlignment());
}

Value SharedAccess::isFirstCopy() {
  int64_t spare =
      (threads.schedule.workgroupSize() - 1) & ~layout.getThreadBits();
  return spare ? (threads.getThreadId() & spare).isZero() : Value();
}

} // namespace

/// Each thread names one row of memory, of matrix `lane / 8`. The four matrices
/// of a block come in the order of the instruction's registers, which saves
/// moves.
static Values loadMatrices(SharedAccess &access) {
  using matmul::M;
  constexpr int64_t rows = 8;
  Distributor &threads = access.threads;
  ImplicitLocOpBuilder &b = access.b;
  const Layout &layout = access.layout;
  auto [side, depth] = getOperandAxes(access.type);
  bool isAlongK = access.axes[1] == depth;
  auto matrixAt = [&]<typename T>(T number) {
    T low = number % 2, high = number / 2;
    return std::array<T, 2>{(side == M ? low : high) * rows,
                            (side == M ? high : low) *
                                (layout.getExtent(depth) / 2)};
  };
  auto inOrder = [&](auto lineAndK) {
    if (!isAlongK)
      std::swap(lineAndK[0], lineAndK[1]);
    return lineAndK;
  };
  Number lane = threads.getThreadId() % threads.schedule.wave;
  std::array<Number, 2> own = matrixAt(lane / rows);
  own[0] = own[0] + threads.threadOffset(layout, side, threads.schedule.wave);
  own = inOrder(own);
  Number start = offsetIn(access.type, own[0] + lane % rows, own[1]);

  Values fragments(layout.getNumRegisters());
  Type type = withLanes(access.type.getElementType(), layout.getNumLanes());
  for (int64_t reg : llvm::seq(layout.getNumRegisters())) {
    Offsets corner = layout.getOffsets({reg});
    if (corner[depth] || corner[side] % (2 * rows))
      continue;
    std::array<int64_t, 2> fixed =
        inOrder(std::array<int64_t, 2>{corner[side], 0});
    for (unsigned i : {0, 1})
      fixed[i] += *getConstantIntValue(access.at[i]);
    auto load =
        LoadMatricesOp::create(b, SmallVector<Type>(4, b.getI32Type()),
                               access.addressOf(start, fixed), !isAlongK);
    for (auto [number, word] : llvm::enumerate(load.getResults())) {
      auto [line, k] = matrixAt(static_cast<int64_t>(number));
      Offsets offsets = corner;
      offsets[side] += line;
      offsets[depth] += k;
      fragments[layout.locate(offsets).reg] =
          LLVM::BitcastOp::create(b, type, word);
    }
  }
  return fragments;
}

void distributeLoadShared(Distributor &threads, LoadSharedOp op) {
  ImplicitLocOpBuilder &b = threads.b;
  const Layout &layout = layoutOf(op.getType());
  SharedAccess access(threads, op.getBuffer(), layout, op.getAt());
  if (op.getMatrices())
    return threads.define(op.getResult(), loadMatrices(access));
  int64_t lanes = layout.getNumLanes(), piece = access.getPieceLanes();
  auto load = [&](int64_t reg) {
    Values pieces;
    for (int64_t lane = 0; lane < lanes; lane += piece)
      pieces.push_back(
          access.load(withLanes(op.getType(), piece), {reg, lane}));
    return piece == lanes
               ? pieces.front()
               : fromLanes(b, lanes, [&](int64_t lane) {
                   return laneOf(b, pieces[lane / piece], lane % piece);
                 });
  };
  threads.define(
      op.getResult(),
      llvm::map_to_vector(llvm::seq(layout.getNumRegisters()), load));
}

void distributeStoreShared(Distributor &threads, StoreSharedOp op) {
  ImplicitLocOpBuilder &b = threads.b;
  const Layout &layout = layoutOf(op.getValue());
  SharedAccess access(threads, op.getBuffer(), layout, op.getAt());
  int64_t lanes = layout.getNumLanes(), piece = access.getPieceLanes();
  // Nothing may be emitted in the branch that is needed after it.
  Values vectors = threads.readAll(op.getValue());
  threads.readAll(op.getAt());
  emitIf(b, access.isFirstCopy(), [&] {
    for (auto [reg, vector] : llvm::enumerate(vectors))
      for (int64_t first = 0; first < lanes; first += piece) {
        Value part =
            piece == lanes ? vector : fromLanes(b, piece, [&](int64_t lane) {
              return laneOf(b, vector, first + lane);
            });
        access.store(part, {static_cast<int64_t>(reg), first});
      }
  });
}

void distributeAsyncCopy(Distributor &threads, AsyncCopyOp op) {
  const Layout &layout = layoutOf(op.getAddresses());
  SharedAccess access(threads, op.getBuffer(), layout, {});
  int64_t bytes = layout.replacing(Digit::Splat, Digit::Lane).getNumLanes() *
                  access.type.getElementBytes();
  Values sources = threads.readAll(op.getAddresses());
  Values masks = llvm::map_to_vector(
      llvm::seq(layout.getNumRegisters()), [&](int64_t reg) {
        return threads.gatherMask(op.getMask(), layout, reg);
      });
  emitIf(threads.b, access.isFirstCopy(), [&] {
    for (int64_t reg : llvm::seq(layout.getNumRegisters()))
      CopyOp::create(threads.b, sources[reg], access.addressOf({reg}), bytes,
                     masks[reg]);
  });
}

/// It holds the address, the distances from one panel to the next and from
/// eight rows to the next, all in pieces, and the kind of swizzle.
Value createMatrixDescriptor(Distributor &threads, Value buffer, Number line,
                             int64_t k) {
  constexpr int64_t lineSwizzle = 1;
  ImplicitLocOpBuilder &b = threads.b;
  Layout none;
  SharedAccess access(threads, buffer, none, {});
  SharedType type = access.type;
  bool isAlongK = type.getFast() == getOperandAxes(type).second;
  Number zero = line.constant(0);
  Value address = access.addressOf(isAlongK ? offsetIn(type, line, zero)
                                            : offsetIn(type, zero, line),
                                   {0, 0});
  Number start{&b, LLVM::PtrToIntOp::create(b, b.getI32Type(), address)};
  int64_t distance =
      offsetIn<int64_t>(type, isAlongK ? 0 : k, isAlongK ? k : 0);
  Number pieces = start / pieceBytes + distance / pieceBytes;
  int64_t panelPieces = isAlongK ? 1 : type.getRows() * lineBytes / pieceBytes;
  // Only the low word changes, and an addition can set its fixed bits too.
  Number low = pieces + (panelPieces << 16);
  return arith::OrIOp::create(
      b, arith::ExtUIOp::create(b, b.getI64Type(), low.value),
      arith::ConstantIntOp::create(
          b, (8 * lineBytes / pieceBytes) << 32 | lineSwizzle << 62, 64));
}

} // namespace mlir::fuse::kernel
