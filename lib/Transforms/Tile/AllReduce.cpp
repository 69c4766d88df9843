// Combines values across threads: by shuffles within a wave, and through
// workgroup memory between waves and between the workgroups of a cluster.

#include "Transforms/Tile/Collectives.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse::kernel {

constexpr int64_t wordBits = 32;

static int64_t bitsOf(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

static Value reinterpret(ImplicitLocOpBuilder &b, Type type, Value scalar) {
  if (type.isIndex() || scalar.getType().isIndex())
    return arith::IndexCastOp::create(b, type, scalar);
  return b.createOrFold<arith::BitcastOp>(type, scalar);
}

Values toWords(ImplicitLocOpBuilder &b, ValueRange state) {
  Values words;
  Type word = b.getI32Type();
  for (Value vector : state)
    for (int64_t lane : llvm::seq(lanesOf(vector))) {
      Value scalar = laneOf(b, vector, lane);
      int64_t bits = bitsOf(scalar.getType());
      scalar = reinterpret(b, b.getIntegerType(bits), scalar);
      if (bits <= wordBits) {
        words.push_back(bits == wordBits
                            ? scalar
                            : arith::ExtUIOp::create(b, word, scalar));
        continue;
      }
      Value high = arith::ShRUIOp::create(
          b, scalar,
          arith::ConstantIntOp::create(b, scalar.getType(), wordBits));
      words.push_back(arith::TruncIOp::create(b, word, scalar));
      words.push_back(arith::TruncIOp::create(b, word, high));
    }
  return words;
}

Values fromWords(ImplicitLocOpBuilder &b, ArrayRef<Value> words,
                 ValueRange like) {
  return llvm::map_to_vector(like, [&](Value vector) {
    Type element = getElementTypeOrSelf(vector);
    int64_t bits = bitsOf(element);
    Type integer = b.getIntegerType(bits);
    return fromLanes(b, lanesOf(vector), [&](int64_t) {
      Value scalar = words.consume_front();
      if (bits < wordBits)
        scalar = arith::TruncIOp::create(b, integer, scalar);
      if (bits > wordBits) {
        Value low = arith::ExtUIOp::create(b, integer, scalar);
        Value high = arith::ExtUIOp::create(b, integer, words.consume_front());
        scalar = arith::OrIOp::create(
            b, low,
            arith::ShLIOp::create(
                b, high, arith::ConstantIntOp::create(b, integer, wordBits)));
      }
      return reinterpret(b, element, scalar);
    });
  });
}

Values shuffleXor(ImplicitLocOpBuilder &b, ValueRange state, int64_t bits,
                  int64_t wave) {
  Values words = toWords(b, state);
  for (Value &word : words)
    word = gpu::ShuffleOp::create(b, word, bits, wave, gpu::ShuffleMode::XOR)
               .getShuffleResult();
  return fromWords(b, words, state);
}

static Values merge(ImplicitLocOpBuilder &b, AllReduceOp op, ValueRange first,
                    ValueRange second) {
  if (first.empty())
    return second;
  return applyCombiner(b, *op.getBody(),
                       llvm::to_vector(llvm::concat<Value>(first, second)));
}

/// Combines `state` over `threads` neighbours of one wave, which all get the
/// total.
static Values butterfly(ImplicitLocOpBuilder &b, AllReduceOp op, Values state,
                        int64_t threads, int64_t wave) {
  for (int64_t distance = 1; distance < threads; distance *= 2)
    state = merge(b, op, state,
                  shuffleXor(b, state, distance * op.getStride(), wave));
  return state;
}

/// The first thread of each wave stores that wave's state. After a barrier, the
/// threads of a wave share out those states, and combine them again.
///
/// With `inCluster` the senders are not waves but workgroups, each of which
/// stores its state in the memory of all.
static void exchange(ImplicitLocOpBuilder &b, ArrayRef<AllReduceOp> ops,
                     MutableArrayRef<Values> states, int64_t inWave,
                     bool inCluster, const Schedule &schedule,
                     const Target &target) {
  AllReduceOp first = ops.front();
  auto threads = static_cast<int64_t>(first.getThreads()),
       stride = static_cast<int64_t>(first.getStride());
  int64_t waves = threads > inWave ? threads / inWave : 0;
  int64_t slots = waves + (schedule.cluster > 1 ? schedule.cluster : 0);
  int64_t senders = inCluster ? schedule.cluster : waves;
  int64_t groups = schedule.workgroupSize() / threads;
  Number id = createThreadId(b, schedule);
  Number number = id / stride, group = id % stride;
  if (stride < groups) {
    group = number / threads * stride + group;
    number = number % threads;
  }
  auto addressOf = [&](AllReduceOp op, int64_t word, Number sender,
                       int64_t sendersOn) -> Value {
    int64_t slot = word * slots + (inCluster ? waves : 0) + sendersOn;
    Number place = sender * groups + group + slot * groups;
    return SharedAddressOp::create(b, getWorkgroupPointerType(b, target),
                                   op.getScratch(),
                                   (place * (wordBits / 8)).value);
  };
  Number own = inCluster ? createNvvmClusterRank(b, id) : number / inWave;
  auto words = llvm::map_to_vector(
      states, [&](const Values &state) { return toWords(b, state); });
  if (inCluster)
    createNvvmAwaitClusterStart(b);
  emitIf(b,
         inCluster ? number.isBelow(id.constant(senders))
                   : (number % inWave).isZero(),
         [&] {
           for (auto [op, some] : llvm::zip(ops, words))
             for (auto [word, value] : llvm::enumerate(some)) {
               Value address = addressOf(op, word, own, 0);
               LLVM::StoreOp::create(
                   b, value,
                   inCluster ? createNvvmPeerAddress(b, address, number)
                             : address);
             }
         });
  if (inCluster)
    createNvvmClusterBarrier(b);
  else
    gpu::BarrierOp::create(b);

  int64_t readers = std::min(inWave, senders);
  bool isFirstOnly = first.getFirstOnly() && schedule.cluster == 1;
  Values before;
  for (const Values &state : states)
    before.append(state);
  Values after = emitIf(b, isFirstOnly ? own.isZero() : Value(), before, [&] {
    Number reader = number % readers;
    Values totals;
    for (auto [op, state, some] : llvm::zip(ops, states, words)) {
      Values total;
      for (int64_t on = 0; on < senders; on += readers) {
        Values loaded;
        for (int64_t word : llvm::seq(std::ssize(some)))
          loaded.push_back(LLVM::LoadOp::create(
              b, b.getI32Type(), addressOf(op, word, reader, on)));
        total = merge(b, op, total, fromWords(b, loaded, state));
      }
      totals.append(butterfly(b, op, total, readers, schedule.wave));
    }
    return totals;
  });
  ArrayRef<Value> rest = after;
  for (Values &state : states)
    for (Value &value : state)
      value = rest.consume_front();
}

void lowerAllReduces(ArrayRef<AllReduceOp> ops, const Schedule &schedule,
                     const Target &target) {
  AllReduceOp last = ops.back();
  ImplicitLocOpBuilder b(last.getLoc(), last);
  int64_t inWave = std::clamp<int64_t>(schedule.wave / last.getStride(), 1,
                                       last.getThreads());
  auto states = llvm::map_to_vector(ops, [&](AllReduceOp op) {
    return butterfly(b, op, op.getInputs(), inWave, schedule.wave);
  });
  if (last.getScratch()) {
    if (std::cmp_less(inWave, last.getThreads()))
      exchange(b, ops, states, inWave, /*inCluster=*/false, schedule, target);
    if (schedule.cluster > 1)
      exchange(b, ops, states, inWave, /*inCluster=*/true, schedule, target);
    // The next trip must not overwrite what a slower wave has yet to read.
    if (auto loop = last->getParentOfType<scf::ForOp>()) {
      b.setInsertionPoint(loop.getBody()->getTerminator());
      if (!isa<gpu::BarrierOp>(b.getInsertionPoint()->getPrevNode()))
        gpu::BarrierOp::create(b);
    }
  }
  for (auto [each, state] : llvm::zip(ops, states)) {
    each->replaceAllUsesWith(state);
    each->erase();
  }
}

} // namespace mlir::fuse::kernel
