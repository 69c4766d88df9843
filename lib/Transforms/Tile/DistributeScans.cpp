// A scan follows the digits of its axis from fast to slow: lanes, the threads
// of a wave, waves, and then registers. Each gives the total of all that comes
// before, so the order of the additions is fixed by the layout.

#include "Transforms/Tile/Collectives.h"
#include "Transforms/Tile/LookBack.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::fuse::kernel {

namespace {

using State = Values;

/// One register of each input.
struct Piece {
  /// Scanned along their own lanes.
  State elements;
  /// The total of the same register in the threads before this one, which is
  /// empty if there are none, and that in all threads.
  State before, total;
};

class ThreadScanner {
public:
  ThreadScanner(Distributor &threads, ScanOp op)
      : threads(threads), b(threads.b), op(op),
        layout(layoutOf(op.getInputs().front())) {}

  void run();

private:
  State identity(int64_t lanes);
  /// An empty state stands for the identity.
  State join(ValueRange earlier, ValueRange later);
  State select(Value condition, ValueRange chosen, ValueRange otherwise);
  Piece scanLanes(State elements);
  void scanWave(Piece &piece, int64_t count, int64_t stride);
  void scanWaves(MutableArrayRef<Piece> pieces, Digit digit, int64_t inWave);
  State lookBackFrom(MutableArrayRef<Piece> pieces);

  Distributor &threads;
  ImplicitLocOpBuilder &b;
  ScanOp op;
  const Layout &layout;
};

State ThreadScanner::identity(int64_t lanes) {
  State state;
  for (TypedAttr value : op.getIdentity().getAsRange<TypedAttr>())
    state.push_back(widen(b, arith::ConstantOp::create(b, value), lanes));
  return state;
}

State ThreadScanner::join(ValueRange earlier, ValueRange later) {
  if (earlier.empty() || later.empty())
    return earlier.empty() ? later : earlier;
  State arguments;
  for (Value value : earlier)
    arguments.push_back(widen(b, value, lanesOf(later.front())));
  llvm::append_range(arguments, later);
  return applyCombiner(b, *op.getBody(), arguments);
}

State ThreadScanner::select(Value condition, ValueRange chosen,
                            ValueRange otherwise) {
  State state =
      otherwise.empty() ? identity(lanesOf(chosen.front())) : State(otherwise);
  for (auto [value, own] : llvm::zip_equal(state, chosen))
    value = arith::SelectOp::create(b, condition, own, value);
  return state;
}

/// Each step doubles how far back a lane sees.
Piece ThreadScanner::scanLanes(State elements) {
  std::optional<WeightedDigit> digit = layout.getLaneDigit();
  if (!digit || digit->axis != Inner)
    return {elements, {}, elements};
  int64_t lanes = digit->size;
  for (int64_t distance = 1; distance < lanes; distance *= 2) {
    State shifted = identity(lanes);
    for (auto [value, own] : llvm::zip_equal(shifted, elements))
      value = vector::ShuffleOp::create(
          b, value, own,
          llvm::to_vector(llvm::seq(lanes - distance, 2 * lanes - distance)));
    elements = join(shifted, elements);
  }
  return {elements, {}, llvm::map_to_vector(elements, [&](Value vector) {
            return laneOf(b, vector, lanes - 1);
          })};
}

/// A butterfly: each step swaps totals with the neighbouring run of threads.
void ThreadScanner::scanWave(Piece &piece, int64_t count, int64_t stride) {
  for (int64_t distance = stride; distance < count * stride; distance *= 2) {
    State other = shuffleXor(b, piece.total, distance, threads.schedule.wave);
    Number bit = threads.getThreadId() & distance;
    Value isLater = bit.constant(0).isBelow(bit);
    piece.before = select(isLater, join(other, piece.before), piece.before);
    State earlier = select(isLater, other, piece.total);
    piece.total = join(earlier, select(isLater, piece.total, other));
  }
}

/// Each wave stores its totals, and after a barrier each thread adds them up.
void ThreadScanner::scanWaves(MutableArrayRef<Piece> pieces, Digit digit,
                              int64_t inWave) {
  State totals;
  for (const Piece &piece : pieces)
    totals.append(piece.total);
  SharedType type =
      AllReduceOp::getScratchType(ValueRange(totals).getTypes(), digit.size,
                                  digit.stride, threads.schedule);
  Value scratch = AllocOp::create(b, type);
  int64_t waves = digit.size / inWave;
  Number id = threads.getThreadId();
  Number number = id / digit.stride % digit.size, wave = number / inWave;
  Number group =
      id / (digit.stride * digit.size) * digit.stride + id % digit.stride;
  Values words = toWords(b, totals);
  auto addressOf = [&](Number from, int64_t word) {
    Number place = (group * waves + from) * std::ssize(words) + word;
    return SharedAddressOp::create(
        b, getWorkgroupPointerType(b, threads.target), scratch,
        (place * type.getElementBytes()).value);
  };
  emitIf(b, (number % inWave).isZero(), [&] {
    for (auto [word, value] : llvm::enumerate(words))
      LLVM::StoreOp::create(b, value, addressOf(wave, word));
  });
  gpu::BarrierOp::create(b);

  SmallVector<Piece> across(pieces.size());
  for (int64_t other : llvm::seq(waves)) {
    for (auto [word, value] : llvm::enumerate(words))
      value = LLVM::LoadOp::create(b, b.getI32Type(),
                                   addressOf(id.constant(other), word));
    State loaded = fromWords(b, words, totals);
    ArrayRef<Value> rest = loaded;
    Value isBefore = id.constant(other).isBelow(wave);
    for (Piece &sum : across) {
      sum.total = join(sum.total, rest.take_front(op.getInputs().size()));
      rest = rest.drop_front(sum.total.size());
      sum.before = select(isBefore, sum.total, sum.before);
    }
  }
  for (auto [piece, sum] : llvm::zip(pieces, across)) {
    piece.before = join(sum.before, piece.before);
    piece.total = sum.total;
  }
  // The next trip must not overwrite what a slower wave has yet to read.
  if (op->getParentOfType<scf::ForOp>())
    gpu::BarrierOp::create(b);
}

/// The total of the tiles before this one.
State ThreadScanner::lookBackFrom(MutableArrayRef<Piece> pieces) {
  State total;
  for (Piece &piece : pieces) {
    // Else all waves' totals would stay in registers during the wait.
    piece.before =
        PinOp::create(b, ValueRange(piece.before).getTypes(), piece.before)
            .getResults();
    total = join(total, piece.total);
  }
  return lookBack(threads, op, total, [&](ValueRange state) {
    Piece piece{{}, {}, state};
    scanWave(piece, threads.schedule.wave, 1);
    return piece.total;
  });
}

void ThreadScanner::run() {
  auto readEach = [&](ValueRange tiles, int64_t reg) {
    return llvm::map_to_vector(
        tiles, [&](Value tile) { return threads.read(tile, reg); });
  };
  SmallVector<Piece> pieces;
  for (int64_t reg : llvm::seq(layout.getNumRegisters()))
    pieces.push_back(scanLanes(readEach(op.getInputs(), reg)));
  for (WeightedDigit digit : layout.getDigits(Digit::Thread)) {
    if (digit.axis != Inner)
      continue;
    int64_t inWave = std::clamp<int64_t>(threads.schedule.wave / digit.stride,
                                         1, digit.size);
    for (Piece &piece : pieces)
      scanWave(piece, inWave, digit.stride);
    if (inWave < digit.size)
      scanWaves(pieces, digit, inWave);
  }

  // The registers of one row are numbered in its order.
  const Layout &rows = layoutOf(op.getInits().front());
  SmallVector<State> carries, results;
  for (int64_t reg : llvm::seq(rows.getNumRegisters()))
    carries.push_back(readEach(op.getInits(), reg));
  if (op.getMailbox())
    carries = {lookBackFrom(pieces)};
  for (auto [reg, piece] : llvm::enumerate(pieces)) {
    State &carry =
        carries[rows.locate(layout.getOffsets({static_cast<int64_t>(reg)}))
                    .reg];
    results.push_back(join(join(carry, piece.before), piece.elements));
    carry = join(carry, piece.total);
  }
  size_t count = op.getInputs().size();
  for (OpResult result : op.getResults()) {
    size_t number = result.getResultNumber();
    threads.define(result,
                   llvm::map_to_vector(number < count ? results : carries,
                                       [&](const State &state) {
                                         return state[number % count];
                                       }));
  }
}

} // namespace

void distributeScan(Distributor &threads, ScanOp op) {
  ThreadScanner(threads, op).run();
}

} // namespace mlir::fuse::kernel
