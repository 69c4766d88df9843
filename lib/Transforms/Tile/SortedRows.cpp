// Batcher's bitonic network. Level k merges runs of 2^k items, every second one
// descending, in a stage for each bit below k. A thread loads eight items and
// takes them through three stages in its registers, so a pass over workgroup
// memory does three stages. Levels and passes are loops, which keeps the code
// short for any length.

#include "Transforms/Tile/SortedRows.h"

#include "Analysis/Cost.h"
#include "Transforms/Tile/CountingSort.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::fuse::kernel {

constexpr int64_t stagesInPass = 3;

SortedRows::SortedRows(LoopBuilder &loops, TileEmitter &emitter, SortOp op,
                       const Layout &rows, const Layout &inner)
    : loops(loops), b(loops.b), emitter(emitter), op(op), rows(rows),
      inner(inner), capacity(op.getCapacityAttr().getInt()),
      groupBits(std::min<int64_t>(stagesInPass, llvm::Log2_64(capacity))),
      counts(sortsByCounting(op, loops.schedule)) {
  for (Type type : op.getResultTypes())
    buffers.push_back(AllocOp::create(
        b, SharedType::getPlain(getBodyType(type), rows.getExtent(Rows), Rows,
                                capacity, Inner)));
}

/// Spreads the threads of each pass over all banks. It is linear over `^`, and
/// keeps an item in its row.
Number SortedRows::swizzle(Number place) const {
  constexpr int64_t banks = 16;
  if (!loops.target.isGpu() || counts)
    return place;
  return place ^
         (place / (1 << stagesInPass) & (std::min(banks, capacity) - 1));
}

Values SortedRows::slotsOf(Number positions) {
  Number row = loops.threadOffset(rows) * capacity;
  return {loops.constant(0).value,
          (swizzle(positions + row) & (capacity - 1)).value};
}

Value SortedRows::paddingOf(unsigned field, const Layout &layout) {
  return conform(
      b, arith::ConstantOp::create(b, cast<TypedAttr>(op.getPadding()[field])),
      layout);
}

void SortedRows::waitForAll() {
  if (loops.schedule.workgroupSize() > 1)
    gpu::BarrierOp::create(b);
}

void SortedRows::store(Tile &tile) {
  Layout layout = tile.getLayout();
  const Span &span = *tile.spans[Inner];
  Values items = llvm::map_to_vector(op.getInputs(), [&](Value input) {
    return emitter.get(input, tile, layout);
  });
  // The rows before these may still be read.
  if (loops.schedule.rowTiles > 1)
    waitForAll();
  Values slots = slotsOf(loops.createSpan(inner, span.first).positions);
  for (auto [field, item] : llvm::enumerate(items)) {
    if (span.active)
      item = arith::SelectOp::create(b, conform(b, span.active, layout), item,
                                     paddingOf(field, layout));
    StoreSharedOp::create(b, item, buffers[field], slots);
  }
}

Values SortedRows::load(Tile &tile) {
  Values slots = slotsOf(tile.spans[Inner]->positions);
  Values items;
  for (Value buffer : buffers) {
    Type element = cast<SharedType>(buffer.getType()).getElementType();
    items.push_back(LoadSharedOp::create(
        b, getTileType(element, tile.getLayout()), buffer, slots));
    // Counting has moved only the keys, which say where the rest lies.
    if (!counts || items.size() > 1)
      continue;
    Value source = (Number{&b, items.front()} & (capacity - 1)).value;
    Type type = slots.back().getType();
    slots.back() = source.getType() == type
                       ? source
                       : arith::ExtUIOp::create(b, type, source);
  }
  return items;
}

void SortedRows::runPass(
    Number low, function_ref<void(MutableArrayRef<Item>, Number)> order) {
  int64_t size = int64_t{1} << groupBits;
  auto shift = [&](Number number) {
    return Number{&b, arith::ShLIOp::create(b, number.value, low.value)};
  };
  Number below = shift(loops.constant(1)) - 1;
  auto offsets = llvm::map_to_vector(llvm::seq(size), [&](int64_t number) {
    return swizzle(shift(loops.constant(number)));
  });
  Type pointer = getWorkgroupPointerType(b, loops.target);
  emitLoop(
      createThreadId(b, loops.schedule),
      loops.constant(rows.getExtent(Rows) * capacity / size),
      loops.schedule.workgroupSize(), [&](Number number) {
        Number rest = number & below;
        Number first = (number - rest) * size + rest, own = swizzle(first);
        SmallVector<Item> group(size), addresses(size);
        for (auto [item, address, offset] :
             llvm::zip(group, addresses, offsets))
          for (Value buffer : buffers) {
            Type type = cast<SharedType>(buffer.getType()).getElementType();
            address.push_back(SharedAddressOp::create(
                b, pointer, buffer, ((own ^ offset) * bytesOf(type)).value));
            item.push_back(LLVM::LoadOp::create(b, type, address.back()));
          }
        order(group, first & (capacity - 1));
        for (auto [item, address] : llvm::zip(group, addresses))
          for (auto [value, place] : llvm::zip(item, address))
            LLVM::StoreOp::create(b, value, place);
      });
  waitForAll();
}

void SortedRows::mergeGroup(MutableArrayRef<Item> group, int64_t bits,
                            function_ref<Value(size_t)> descends) {
  for (size_t distance = size_t{1} << (bits - 1); distance; distance /= 2)
    for (size_t number : llvm::seq(group.size())) {
      if (number & distance)
        continue;
      Item &low = group[number], &high = group[number + distance];
      Value isOutOfOrder = applyCombiner(
          b, *less, llvm::to_vector(llvm::concat<Value>(high, low)))[0];
      Value swaps = arith::XOrIOp::create(b, isOutOfOrder, descends(number));
      for (auto [x, y] : llvm::zip(low, high)) {
        Value first = arith::SelectOp::create(b, swaps, y, x);
        y = arith::SelectOp::create(b, swaps, x, y);
        x = first;
      }
    }
}

void SortedRows::sort() {
  Layout layout = rows.with(Inner, inner[Inner]);
  int64_t step = inner.getExtent(Inner);
  Index length = loops.kernel.getExtents()[Inner];
  emitLoop(
      loops.evaluate(length.ceilDiv(step) * step), loops.constant(capacity),
      step, [&](Number start) {
        Values slots =
            slotsOf(loops.createSpan(inner, start + loops.threadOffset(inner))
                        .positions);
        for (auto [field, buffer] : llvm::enumerate(buffers))
          StoreSharedOp::create(b, paddingOf(field, layout), buffer, slots);
      });
  if (counts) {
    buffers.front() = sortByCounting(loops, op, buffers.front());
    return;
  }
  waitForAll();
  if (capacity == 1)
    return;

  Operation *comparator = emitter.copyWithBody(op);
  less = &comparator->getRegion(0).front();
  auto hasBit = [&](Number position, Number bit) {
    Value one = loops.constant(1).value;
    return loops.constant(0).isBelow(
        position & Number{&b, arith::ShLIOp::create(b, one, bit.value)});
  };
  int64_t levels = llvm::Log2_64(capacity);
  bool onlyMerges = op.getBitonic() && levels > groupBits;
  // The first levels lie within a group.
  if (!onlyMerges)
    runPass(loops.constant(0), [&](MutableArrayRef<Item> group, Number first) {
      for (int64_t level = 1; level <= groupBits; ++level)
        mergeGroup(group, level, [&](size_t number) -> Value {
          if (level < groupBits)
            return arith::ConstantIntOp::create(b, number >> level & 1, 1);
          return hasBit(first, loops.constant(level));
        });
    });
  // The last pass of a level may repeat stages, which then change nothing.
  emitLoop(loops.constant(onlyMerges ? levels : groupBits + 1),
           loops.constant(levels + 1), 1, [&](Number level) {
             emitLoop(loops.constant(0), level, groupBits, [&](Number done) {
               runPass((level - done - groupBits).max(loops.constant(0)),
                       [&](MutableArrayRef<Item> group, Number first) {
                         Value descends = hasBit(first, level);
                         mergeGroup(group, groupBits,
                                    [&](size_t) { return descends; });
                       });
             });
           });
  comparator->erase();
}

} // namespace mlir::fuse::kernel
