// The parts of a row are the leaves of a tree in which each node has 32
// children. A node's total is posted by its last leaf, in that leaf's record.
// A part adds up the earlier siblings of each of its ancestors, so the order of
// the additions does not depend on which workgroup ends first.
//
// Each 32 bits of a total travel in one i64 with a flag, and need no fence.

#include "Transforms/Tile/LookBack.h"

#include "Transforms/Tile/Collectives.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::fuse::kernel {

constexpr auto relaxed = LLVM::AtomicOrdering::monotonic;
constexpr StringLiteral deviceScope = "device";
constexpr int64_t flag = int64_t{1} << 32, wordBytes = 8;

/// Gives every thread the scalars of the first.
static Values shareFirst(ImplicitLocOpBuilder &b, Number thread,
                         const Target &target, ValueRange state) {
  Values words = toWords(b, state);
  Value buffer = AllocOp::create(
      b, SharedType::getPlain(b.getI32Type(), 1, 0, std::ssize(words), 1));
  auto addressOf = [&](size_t word) {
    return SharedAddressOp::create(
        b, getWorkgroupPointerType(b, target), buffer,
        thread.constant(4 * static_cast<int64_t>(word)).value);
  };
  emitIf(b, thread.isZero(), [&] {
    for (auto [number, word] : llvm::enumerate(words))
      LLVM::StoreOp::create(b, word, addressOf(number));
  });
  gpu::BarrierOp::create(b);
  for (auto [number, word] : llvm::enumerate(words))
    word = LLVM::LoadOp::create(b, b.getI32Type(), addressOf(number));
  return fromWords(b, words, state);
}

Number drawTicket(LoopBuilder &loops) {
  ImplicitLocOpBuilder &b = loops.b;
  auto mailbox = (*loops.kernel.getBody().getOps<ScanOp>().begin())
                     .getMailbox()
                     .getDefiningOp<AddressOp>();
  Number zero = loops.constant(0), thread = createThreadId(b, loops.schedule);
  Value counter = AddressOp::create(
      b, mailbox.getType(), mailbox.getBuffer(), mailbox.getMap(), ValueRange(),
      Values(loops.kernel->getNumAxes(), zero.value), nullptr);
  Values ticket = emitIf(b, thread.isZero(), zero.value, [&] {
    return Values{LLVM::AtomicRMWOp::create(b, LLVM::AtomicBinOp::add, counter,
                                            zero.constant(1).value, relaxed,
                                            deviceScope)};
  });
  return {&b, shareFirst(b, thread, loops.target, ticket).front()};
}

namespace {
/// The records of one row.
class Mailbox {
public:
  Mailbox(ImplicitLocOpBuilder &b, ScanOp op) : b(b), op(op) {}

  void post(Number part, Number level, ValueRange total) const;
  /// Waits for a total, of the types of `like`.
  Values collect(Number part, Number level, ValueRange like) const;

private:
  Value addressOf(Number part, Number level, int64_t word) const;

  ImplicitLocOpBuilder &b;
  mutable ScanOp op;
};
} // namespace

Value Mailbox::addressOf(Number part, Number level, int64_t word) const {
  auto wide = [&](Number number) {
    return Number{&b, arith::ExtUIOp::create(b, b.getI64Type(), number.value)};
  };
  Number offset = wide(part) * op.getRecordSize() +
                  wide(level) * op.getTotalWords() + (1 + word);
  return LLVM::GEPOp::create(b, op.getMailbox().getType(), b.getI64Type(),
                             op.getMailbox(), ValueRange(offset.value));
}

void Mailbox::post(Number part, Number level, ValueRange total) const {
  for (auto [number, word] : llvm::enumerate(toWords(b, total))) {
    Number wide{&b, arith::ExtUIOp::create(b, b.getI64Type(), word)};
    auto store = LLVM::StoreOp::create(
        b, (wide + flag).value,
        addressOf(part, level, static_cast<int64_t>(number)), wordBytes);
    store.setOrdering(relaxed);
    store.setSyncscope(deviceScope);
  }
}

Values Mailbox::collect(Number part, Number level, ValueRange like) const {
  auto poll = [&](OpBuilder &inside, Location, ValueRange) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(inside.getBlock());
    Values words;
    Number flags = createNumber(b, 64, flag);
    for (int64_t word : llvm::seq(op.getTotalWords())) {
      auto load = LLVM::LoadOp::create(b, b.getI64Type(),
                                       addressOf(part, level, word), wordBytes);
      load.setOrdering(relaxed);
      load.setSyncscope(deviceScope);
      flags = flags & Number{&b, load};
      words.push_back(arith::TruncIOp::create(b, b.getI32Type(), load));
    }
    scf::ConditionOp::create(b, flags.isZero(), words);
  };
  auto loop = scf::WhileOp::create(
      b, SmallVector<Type>(op.getTotalWords(), b.getI32Type()), ValueRange(),
      poll, [](OpBuilder &inside, Location loc, ValueRange) {
        scf::YieldOp::create(inside, loc);
      });
  return fromWords(b, Values(loop.getResults()), like);
}

Values lookBack(Distributor &threads, ScanOp op, ValueRange total,
                function_ref<Values(ValueRange)> sumWave) {
  constexpr int64_t bits = ScanOp::kLevelBits, children = 1 << bits;
  ImplicitLocOpBuilder &b = threads.b;
  Mailbox mailbox(b, op);
  Values identity;
  for (TypedAttr value : op.getIdentity().getAsRange<TypedAttr>())
    identity.push_back(arith::ConstantOp::create(b, value));
  auto join = [&](ValueRange earlier, ValueRange later) {
    return applyCombiner(b, *op.getBody(),
                         llvm::to_vector(llvm::concat<Value>(earlier, later)));
  };
  Number part{&b, op.getPart()}, zero = part.constant(0);
  Number thread{&b,
                convertScalarToDtype(b, b.getLoc(), threads.getThreadId().value,
                                     b.getI32Type(), true)};
  size_t count = identity.size();

  // It carries the total before the part, and that of its node so far.
  auto climb = [&](Number shift, ValueRange carried) {
    Number level = shift / bits;
    Number leaves{
        &b, arith::ShLIOp::create(b, zero.constant(1).value, shift.value)};
    Number node{&b, arith::ShRUIOp::create(b, part.value, shift.value)};
    Number earlier = node % children;
    Values siblings = sumWave(emitIf(b, thread.isBelow(earlier), identity, [&] {
      return mailbox.collect((node - earlier + thread + 1) * leaves - 1, level,
                             identity);
    }));
    Values next = join(siblings, carried.take_front(count));
    next.append(join(siblings, carried.drop_front(count)));
    Value endsParent = both(b, (earlier ^ (children - 1)).isZero(),
                            ((part + 1) & (leaves - 1)).isZero());
    emitIf(b, both(b, endsParent, thread.isZero()), [&] {
      mailbox.post(part, level + 1, ArrayRef(next).drop_front(count));
    });
    return next;
  };
  Values before = emitIf(b, thread.isBelow(zero + children), identity, [&] {
    emitIf(b, thread.isZero(), [&] { mailbox.post(part, zero, total); });
    Number length =
        zero + 32 -
        Number{&b, math::CountLeadingZerosOp::create(b, part.value)};
    Values carried = identity;
    llvm::append_range(carried, total);
    carried = emitLoop(zero, length, bits, carried, climb);
    carried.truncate(count);
    return carried;
  });
  return shareFirst(b, thread, threads.target, before);
}

} // namespace mlir::fuse::kernel
