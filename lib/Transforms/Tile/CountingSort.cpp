// Each wave goes through its own stretch of the row, and counts each digit. An
// item's rank is the count so far, plus the earlier threads that have the same
// digit, which votes find. A prefix sum over digits and waves then tells where
// the items of each begin.

#include "Transforms/Tile/CountingSort.h"

#include "Transforms/Tile/Collectives.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::fuse::kernel {

bool sortsByCounting(SortOp op, const Schedule &schedule) {
  constexpr int64_t mostThreads = 256, mostItems = 2048;
  return op.getDigitBits() &&
         getBodyType(op.getResult(0).getType()).isInteger(32) &&
         schedule.tile(Rows) == 1 && schedule.rowTiles == 1 &&
         schedule.workgroupSize() <= mostThreads &&
         op.getCapacity() <= mostItems &&
         1 << *op.getDigitBits() >= schedule.wave;
}

namespace {

class CountingSort {
public:
  CountingSort(LoopBuilder &loops, SortOp op)
      : loops(loops), b(loops.b), capacity(op.getCapacityAttr().getInt()),
        bits(op.getDigitBitsAttr().getInt()), digits(int64_t{1} << bits),
        threads(loops.schedule.workgroupSize()), waveSize(loops.schedule.wave),
        waves(threads / waveSize),
        thread(convert(createThreadId(b, loops.schedule), 32)),
        wave(thread / waveSize), lane(thread % waveSize),
        counters(allocate(waves * digits, 16)) {}

  Value run(Value keys);

private:
  Number convert(Number number, int64_t width) {
    return {&b, convertScalarToDtype(b, b.getLoc(), number.value,
                                     b.getIntegerType(width), true)};
  }
  Value allocate(int64_t count, int64_t width) {
    return AllocOp::create(
        b, SharedType::getPlain(b.getIntegerType(width), 1, 0, count, 1));
  }
  Value addressOf(Value buffer, Number index);
  Number load(Value buffer, Number index);
  void store(Number value, Value buffer, Number index);
  void waitForAll();
  /// Visits the places of this thread's items, in order.
  void forEachItem(function_ref<void(Number)> visit);
  /// The threads of this wave with the same digit: those before this one, and
  /// all.
  std::pair<Number, Number> countPeers(Number digit);
  /// The sum of `own` over the threads before this one.
  Number sumEarlier(Number own);
  void turnCountsIntoStarts();

  LoopBuilder &loops;
  ImplicitLocOpBuilder &b;
  int64_t capacity, bits, digits, threads, waveSize, waves;
  Number thread, wave, lane;
  /// By wave, and then by digit.
  Value counters;
};

} // namespace

static SharedType typeOf(Value buffer) {
  return cast<SharedType>(buffer.getType());
}

Value CountingSort::addressOf(Value buffer, Number index) {
  return SharedAddressOp::create(
      b, getWorkgroupPointerType(b, loops.target), buffer,
      (index * typeOf(buffer).getElementBytes()).value);
}

Number CountingSort::load(Value buffer, Number index) {
  return convert({&b, LLVM::LoadOp::create(b, typeOf(buffer).getElementType(),
                                           addressOf(buffer, index))},
                 32);
}

void CountingSort::store(Number value, Value buffer, Number index) {
  LLVM::StoreOp::create(
      b, convert(value, 8 * typeOf(buffer).getElementBytes()).value,
      addressOf(buffer, index));
}

void CountingSort::waitForAll() {
  if (threads > 1)
    gpu::BarrierOp::create(b);
}

void CountingSort::forEachItem(function_ref<void(Number)> visit) {
  int64_t stretch = capacity / waves;
  Number first = wave * stretch + lane;
  emitLoop(thread.constant(0), thread.constant(stretch), waveSize,
           [&](Number offset) { visit(first + offset); });
}

std::pair<Number, Number> CountingSort::countPeers(Number digit) {
  if (waveSize == 1)
    return {digit.constant(0), digit.constant(1)};
  Number none = createNumber(b, waveSize, 0), peers = none.constant(-1);
  for (int64_t bit : llvm::seq(bits)) {
    Value isClear = (digit & int64_t{1} << bit).isZero();
    Number votes{&b, BallotOp::create(b, none.value.getType(), isClear)};
    peers = peers & (votes ^ none.where(isClear, none.constant(-1)));
  }
  Number fromHere{&b, arith::ShLIOp::create(b, none.constant(-1).value,
                                            convert(lane, waveSize).value)};
  auto count = [&](Number set) {
    return convert({&b, math::CtPopOp::create(b, set.value)}, 32);
  };
  return {count(peers & (fromHere ^ -1)), count(peers)};
}

Number CountingSort::sumEarlier(Number own) {
  Number earlier = own.constant(0), total = own;
  for (int64_t distance = 1; distance < waveSize; distance *= 2) {
    Number other{&b, shuffleXor(b, total.value, distance, waveSize).front()};
    earlier = earlier.where((lane & distance).isZero(), earlier + other);
    total = total + other;
  }
  if (waves == 1)
    return earlier;
  Value totals = allocate(waves, 32);
  emitIf(b, lane.isZero(), [&] { store(total, totals, wave); });
  waitForAll();
  for (int64_t other : llvm::seq(waves - 1))
    earlier = (earlier + load(totals, own.constant(other)))
                  .where(own.constant(other).isBelow(wave), earlier);
  return earlier;
}

/// The sum runs over the waves of one digit, and then of the next.
void CountingSort::turnCountsIntoStarts() {
  int64_t share = waves * digits / threads;
  auto addUp = [&](Number start, bool replaces) {
    auto add = [&](Number offset, ValueRange carried) {
      Number number = thread * share + offset, sum{&b, carried.front()};
      Number index = number % waves * digits + number / waves;
      Number count = load(counters, index);
      if (replaces)
        store(sum, counters, index);
      return Values{(sum + count).value};
    };
    return Number{&b, emitLoop(start.constant(0), start.constant(share), 1,
                               start.value, add)
                          .front()};
  };
  addUp(sumEarlier(addUp(thread.constant(0), /*replaces=*/false)),
        /*replaces=*/true);
}

Value CountingSort::run(Value keys) {
  emitLoop(thread, thread.constant(waves * digits), threads,
           [&](Number index) { store(index.constant(0), counters, index); });
  waitForAll();
  // Each key's position gives way to its rank.
  forEachItem([&](Number place) {
    Number digit = load(keys, place) / capacity & (digits - 1);
    auto [earlier, all] = countPeers(digit);
    Number counter = wave * digits + digit, seen = load(counters, counter);
    WaveBarrierOp::create(b);
    emitIf(b, earlier.isZero(), [&] { store(seen + all, counters, counter); });
    WaveBarrierOp::create(b);
    store(digit * capacity + seen + earlier, keys, place);
  });
  waitForAll();
  turnCountsIntoStarts();
  waitForAll();
  Value sorted = allocate(capacity, 32);
  forEachItem([&](Number place) {
    Number key = load(keys, place), digit = key / capacity;
    store(digit * capacity + place, sorted,
          load(counters, wave * digits + digit) + key % capacity);
  });
  waitForAll();
  return sorted;
}

Value sortByCounting(LoopBuilder &loops, SortOp op, Value keys) {
  return CountingSort(loops, op).run(keys);
}

} // namespace mlir::fuse::kernel
