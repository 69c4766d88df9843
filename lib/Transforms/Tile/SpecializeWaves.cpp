// Warp specialization. Four more waves, the producer, run a copy of the loops
// that does nothing but fill buffers. The others, the consumers, do the rest.
//
// The buffers of one `acquire` become a ring of stages, with two signals for
// each: `full`, at which the producer's threads arrive, and `empty`, at which
// the consumers' waves do. No wave waits for another in any other way, so one
// can run its epilogue or its softmax while another multiplies. Two groups of
// four waves that alternate between those take turns, or they would fall into
// step and leave the matrix unit idle together.

#include "Transforms/Kernel/IndexedKernel.h"
#include "Transforms/KernelPasses.h"
#include "Transforms/Tile/Fills.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_SPECIALIZEWAVESPASS
#include "Transforms/KernelPasses.h.inc"

namespace {

struct Ring {
  AcquireOp acquire;
  ReleaseOp release;
  SmallVector<Operation *> writes;
  int64_t stages;
  /// A row of signals for `full`, and one for `empty`.
  Value signals;
  /// Points to a thread's count of the stages that it is done with, modulo two
  /// rounds.
  Value counter;
  /// Whether all its writes are bulk copies.
  bool isBulk = false;
};

constexpr int64_t groupWaves = 4;

enum Signal : int64_t { Full, Empty };

class Specializer {
public:
  explicit Specializer(KernelOp kernel)
      : kernel(kernel), schedule(*kernel.getSchedule()),
        b(ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(),
                                             kernel.getBody())) {}

  LogicalResult run(const Target &target);

private:
  LogicalResult findRings();
  void setUp(Number thread);
  Number number(int64_t value) { return createNumber(b, 32, value); }
  Number loadCount(const Ring &ring) {
    return {&b, LLVM::LoadOp::create(b, b.getI32Type(), ring.counter)};
  }
  /// The stage of a count, and the parity of its round.
  std::pair<Number, Number> split(const Ring &ring, Number count);
  void advance(const Ring &ring, Number count);
  Value addressOf(const Ring &ring, Signal signal, Number stage) {
    return SharedAddressOp::create(b, pointerType, ring.signals,
                                   ((stage + signal * ring.stages) * 8).value);
  }
  Value selectStage(Value buffer, Number stage);
  void fill(const Ring &ring, IRMapping &mapping);
  void produce(Block &block, IRMapping &mapping);
  void arriveAsWave(Value signal);
  Operation *deferRelease(Ring &ring, scf::ForOp loop);
  void consume(Ring &ring);
  void takeTurns(scf::ForOp loop);

  KernelOp kernel;
  Schedule schedule;
  ImplicitLocOpBuilder b;
  Type pointerType;
  SmallVector<Ring> rings;
  /// A signal for each group of consumers, whose phases are its turns.
  Ring turns = {{}, {}, {}, /*stages=*/1};
  DenseSet<Operation *> produced;
};

} // namespace

LogicalResult Specializer::findRings() {
  SmallVector<Operation *> writes;
  WalkResult walk = kernel.walk([&](AcquireOp acquire) -> WalkResult {
    auto releases = acquire->getBlock()->getOps<ReleaseOp>();
    auto release = llvm::find_if(releases, [&](ReleaseOp op) {
      return op.getBuffers() == acquire.getBuffers();
    });
    if (release == releases.end() ||
        llvm::any_of(acquire.getBuffers(), [&](Value buffer) {
          return !isa_and_present<AllocOp>(buffer.getDefiningOp()) ||
                 buffer.getParentBlock() != kernel.getBody();
        }))
      return acquire.emitOpError(
          "expected buffers of the whole kernel, and their release");
    // What a loop shares among its trips has long enough to arrive.
    bool isShared = llvm::any_of(
        llvm::make_range(acquire->getIterator(), (*release)->getIterator()),
        llvm::IsaPred<scf::ForOp>);
    bool isRepeated = isa<scf::ForOp>(acquire->getParentOp());
    rings.push_back({acquire, *release, findWrites(acquire),
                     !isRepeated ? 1
                     : isShared  ? 2
                                 : schedule.tiling.stages});
    rings.back().isBulk =
        llvm::all_of(rings.back().writes, llvm::IsaPred<BulkCopyOp>);
    writes.append(rings.back().writes);
    return success();
  });
  if (walk.wasInterrupted())
    return failure();
  std::optional<DenseSet<Operation *>> sources = findSources(writes, kernel);
  bool hasBarrier =
      kernel.walk([](gpu::BarrierOp) { return WalkResult::interrupt(); })
          .wasInterrupted();
  if (!sources || hasBarrier)
    return kernel.emitOpError(
        "cannot have a producer: its waves depend on one another");
  produced = std::move(*sources);
  return success();
}

std::pair<Number, Number> Specializer::split(const Ring &ring, Number count) {
  Value isFirst = count.isBelow(number(ring.stages));
  return {count.where(isFirst, count - ring.stages),
          number(0).where(isFirst, number(1))};
}

void Specializer::advance(const Ring &ring, Number count) {
  Number next =
      (count + 1).where(count.isBelow(number(2 * ring.stages - 1)), number(0));
  LLVM::StoreOp::create(b, next.value, ring.counter);
}

Value Specializer::selectStage(Value buffer, Number stage) {
  return SelectStageOp::create(
      b, cast<SharedType>(buffer.getType()).withStages(1), buffer, stage.value);
}

void Specializer::setUp(Number thread) {
  for (Ring &ring : rings) {
    for (Value buffer : ring.acquire.getBuffers())
      buffer.setType(
          cast<SharedType>(buffer.getType()).withStages(ring.stages));
  }
  for (Ring &ring : llvm::concat<Ring>(rings, MutableArrayRef(turns))) {
    ring.signals = AllocOp::create(
        b, SharedType::getPlain(b.getI64Type(), 2, 0, ring.stages, 1));
    ring.counter = LLVM::AllocaOp::create(b, b.getType<LLVM::LLVMPointerType>(),
                                          b.getI32Type(), number(1).value);
    LLVM::StoreOp::create(b, number(0).value, ring.counter);
  }
  emitIf(b, thread.isZero(), [&] {
    for (const Ring &ring : rings) {
      // A thread arrives once for its copies, and once for its stores.
      int64_t kinds = llvm::any_of(ring.writes, llvm::IsaPred<AsyncCopyOp>) +
                      llvm::any_of(ring.writes, llvm::IsaPred<StoreSharedOp>);
      int64_t bulk = llvm::count_if(ring.writes, llvm::IsaPred<BulkCopyOp>);
      for (int64_t stage : llvm::seq(ring.stages)) {
        InitSignalOp::create(b, addressOf(ring, Full, number(stage)),
                             kinds * schedule.producerThreads() + bulk);
        InitSignalOp::create(b, addressOf(ring, Empty, number(stage)),
                             schedule.workgroupSize() / schedule.wave);
      }
    }
    for (Signal group : {Full, Empty})
      InitSignalOp::create(b, addressOf(turns, group, number(0)), groupWaves);
  });
  gpu::BarrierOp::create(b);
}

void Specializer::fill(const Ring &ring, IRMapping &mapping) {
  Number count = loadCount(ring);
  auto [stage, parity] = split(ring, count);
  // In the first round, every stage is empty. Only a thread that fills it may
  // wait for that, since any other could fall a whole round behind.
  auto awaitEmpty = [&] {
    AwaitSignalOp::create(b, addressOf(ring, Empty, stage), (parity ^ 1).value);
  };
  if (!ring.isBulk)
    awaitEmpty();
  for (Value buffer : AcquireOp(ring.acquire).getBuffers())
    mapping.map(buffer, selectStage(buffer, stage));
  for (Operation *write : ring.writes) {
    auto bulk = dyn_cast<BulkCopyOp>(write);
    if (!bulk) {
      b.clone(*write, mapping);
      continue;
    }
    auto wave = static_cast<int64_t>(
        bulk.getMap().getDefiningOp<TensorMapOp>().getWave());
    emitIf(b, (createThreadId(b, schedule) ^ wave * schedule.wave).isZero(),
           [&] {
             if (ring.isBulk)
               awaitEmpty();
             Value full = addressOf(ring, Full, stage);
             cast<BulkCopyOp>(b.clone(*write, mapping))
                 .getSignalMutable()
                 .assign(full);
           });
  }
  if (llvm::any_of(ring.writes, llvm::IsaPred<AsyncCopyOp>))
    ArriveOp::create(b, addressOf(ring, Full, stage), /*after_copies=*/true);
  if (llvm::any_of(ring.writes, llvm::IsaPred<StoreSharedOp>))
    ArriveOp::create(b, addressOf(ring, Full, stage));
  advance(ring, count);
}

/// Copies what fills buffers, and the loops around that.
void Specializer::produce(Block &block, IRMapping &mapping) {
  for (Operation &op : block) {
    if (auto loop = dyn_cast<scf::ForOp>(op); loop && produced.contains(&op)) {
      auto mapped = [&](Value value) {
        return Number{&b, mapping.lookupOrDefault(value)};
      };
      emitLoop(mapped(loop.getLowerBound()), mapped(loop.getUpperBound()),
               mapped(loop.getStep()), {}, [&](Number position, ValueRange) {
                 mapping.map(loop.getInductionVar(), position.value);
                 produce(*loop.getBody(), mapping);
                 return Values();
               });
    } else if (produced.contains(&op) &&
               !isa<AsyncCopyOp, BulkCopyOp, StoreSharedOp>(op)) {
      b.clone(op, mapping);
    }
    for (const Ring &ring : rings)
      if (ring.acquire == &op)
        fill(ring, mapping);
  }
}

void Specializer::arriveAsWave(Value signal) {
  emitIf(b, (createThreadId(b, schedule) % schedule.wave).isZero(),
         [&] { ArriveOp::create(b, signal); });
}

/// Lets the last products of a trip go on into the next, if the ring has stages
/// to spare. Returns the op after which they are done there, or null.
Operation *Specializer::deferRelease(Ring &ring, scf::ForOp loop) {
  AwaitProductsOp last = findLastAwait(loop);
  if (!last || last->getNextNode() != ring.release)
    return nullptr;
  AwaitProductsOp first = *loop.getOps<AwaitProductsOp>().begin();
  Values carried, results;
  for (Value sums : last.getResults()) {
    unsigned place = sums.use_begin()->getOperandNumber();
    carried.push_back(loop.getRegionIterArg(place));
    results.push_back(loop.getResult(place));
  }
  // Until the first wait, only other products may touch those sums.
  auto isSafe = [&](Operation *user) {
    return first == last ? isa<ContractOp>(user)
                         : first->isBeforeInBlock(
                               loop.getBody()->findAncestorOpInBlock(*user));
  };
  if (ring.stages < (first == last ? 3 : 2) ||
      !llvm::all_of(
          carried,
          [&](Value sums) { return llvm::all_of(sums.getUsers(), isSafe); }))
    return nullptr;

  auto await = [&](ValueRange sums) {
    auto op = AwaitProductsOp::create(b, 0, sums);
    for (auto [own, result] : llvm::zip(sums, op.getResults()))
      own.replaceAllUsesExcept(result, op);
    return op;
  };
  b.setInsertionPointAfter(loop);
  await(results);
  b.setInsertionPointAfter(first);
  Operation *done =
      first == last ? AwaitProductsOp::create(b, 1) : await(carried);
  last.replaceAllUsesWith(last.getSums());
  last.erase();
  return done;
}

void Specializer::consume(Ring &ring) {
  for (Operation *write : ring.writes)
    write->erase();
  auto loop = dyn_cast<scf::ForOp>(ring.acquire->getParentOp());
  Operation *done = loop ? deferRelease(ring, loop) : nullptr;
  // While the first products of a trip run, there is time to wait for the rest.
  Operation *place = ring.acquire;
  for (Operation *op = place; op; op = op->getPrevNode())
    place = isa<AwaitProductsOp>(op) && loop ? op : place;
  b.setInsertionPoint(place);
  Number count = loadCount(ring);
  auto [stage, parity] = split(ring, count);
  AwaitSignalOp::create(b, addressOf(ring, Full, stage), parity.value,
                        /*copies=*/!ring.isBulk);
  for (Value buffer : Values(ring.acquire.getBuffers())) {
    Value selected = selectStage(buffer, stage);
    buffer.replaceUsesWithIf(selected, [](OpOperand &use) {
      return isa<ContractOp, LoadSharedOp>(use.getOwner());
    });
  }
  b.setInsertionPoint(ring.release);
  advance(ring, count);
  // The stage before the current one, if the loop has made a trip before `end`.
  auto releasePrevious = [&](Operation *after, Value end) {
    b.setInsertionPointAfter(after);
    emitIf(b, Number{&b, loop.getLowerBound()}.isBelow({&b, end}), [&] {
      Number current = split(ring, loadCount(ring)).first;
      arriveAsWave(addressOf(
          ring, Empty,
          number(ring.stages - 1).where(current.isZero(), current - 1)));
    });
  };
  if (done) {
    releasePrevious(done, loop.getInductionVar());
    releasePrevious(loop->getNextNode(), loop.getUpperBound());
  } else {
    arriveAsWave(addressOf(ring, Empty, stage));
  }
  ring.acquire.erase();
  ring.release.erase();
}

/// A turn covers the products between two stretches of other work: the last of
/// one trip, and the first of the next.
void Specializer::takeTurns(scf::ForOp loop) {
  auto products = llvm::to_vector(loop.getOps<ContractOp>());
  if (products.empty() || !loop.getOps<scf::ForOp>().empty())
    return;
  AwaitProductsOp firstAwait = *loop.getOps<AwaitProductsOp>().begin();
  if (firstAwait == findLastAwait(loop))
    return;
  auto addressOfTurn = [&](bool isOwn) {
    Number thread = createThreadId(b, schedule);
    Value isFirst = thread.isBelow(thread.constant(groupWaves * schedule.wave));
    return std::pair(
        addressOf(turns, Full, number(!isOwn).where(isFirst, number(isOwn))),
        number(1).where(isFirst, number(0)));
  };
  // The first group has the first turn.
  auto take = [&] {
    auto [address, isFirst] = addressOfTurn(/*isOwn=*/true);
    Number count = loadCount(turns);
    AwaitSignalOp::create(b, address, (count ^ isFirst).value);
    advance(turns, count);
  };
  auto pass = [&] { arriveAsWave(addressOfTurn(/*isOwn=*/false).first); };
  auto *chained = llvm::find_if(products, std::mem_fn(&ContractOp::getChained));
  ContractOp first = chained != products.end() ? *chained : products.front();
  b.setInsertionPoint(first);
  // A turn is too short for any work but the products.
  llvm::SetVector<Value> ready;
  for (Operation *user : llvm::concat<Operation *>(
           SmallVector<Operation *>(chained, products.end()),
           SmallVector{loop.getBody()->getTerminator()}))
    for (Value operand : user->getOperands())
      if (Operation *source = operand.getDefiningOp();
          isTile(operand.getType()) && source &&
          source->getParentOp() == loop && source->isBeforeInBlock(first))
        ready.insert(operand);
  ValueRange values(ready.getArrayRef());
  auto pin = PinOp::create(b, values.getTypes(), values);
  for (auto [value, result] : llvm::zip(values, pin.getResults()))
    value.replaceUsesWithIf(result, [&](OpOperand &use) {
      return use.getOwner()->getBlock() == pin->getBlock() &&
             pin->isBeforeInBlock(use.getOwner());
    });
  take();
  b.setInsertionPoint(firstAwait);
  pass();
  if (chained == products.end())
    return;
  b.setInsertionPoint(loop);
  take();
  b.setInsertionPointAfter(loop);
  pass();
}

LogicalResult Specializer::run(const Target &target) {
  if (failed(findRings()))
    return failure();
  if (rings.empty())
    return success();
  pointerType = getWorkgroupPointerType(b, target);
  // Buffers now live as long as the kernel.
  Block &body = *kernel.getBody();
  SmallVector<Operation *> allocations, work;
  for (Operation &op : llvm::make_early_inc_range(body))
    if (isa<DeallocOp>(op))
      op.erase();
    else
      (isa<AllocOp>(op) ? allocations : work).push_back(&op);
  for (Operation *op : allocations) {
    op->moveBefore(work.front());
    produced.erase(op);
  }
  b.setInsertionPoint(work.front());
  Number thread{&b, arith::IndexCastOp::create(
                        b, b.getI32Type(),
                        gpu::ThreadIdOp::create(b, gpu::Dimension::x))};
  setUp(thread);
  // The assembler then knows that no wave diverges here.
  Number first{&b, gpu::ShuffleOp::create(b, thread.value, 0,
                                          static_cast<int32_t>(schedule.wave),
                                          gpu::ShuffleMode::IDX)
                       .getShuffleResult()};
  auto roles =
      scf::IfOp::create(b, first.isBelow(number(schedule.workgroupSize())),
                        /*withElseRegion=*/true);
  for (Operation *op : work)
    op->moveBefore(roles.thenYield());

  // Three groups of four waves would have 168 registers for each thread.
  // A producer that pads keeps a position for each of its rows, besides an
  // address, and gets what the sums leave.
  constexpr int64_t allRegisters = 3 * 168, fewSums = 64;
  const Tiling &tiling = schedule.tiling;
  int64_t sums = tiling.tile[matmul::M] * tiling.tile[matmul::N] /
                 schedule.workgroupSize();
  int64_t consumerRegisters =
      llvm::none_of(produced, llvm::IsaPred<WithinOp>) ||
              tiling.tile[matmul::L] > 1
          ? 224
      : sums <= fewSums ? 192
                        : 208;
  int64_t producerRegisters = allRegisters - 2 * consumerRegisters;
  bool isCrowded = schedule.workgroupSize() == 2 * schedule.producerThreads();
  b.setInsertionPointToStart(roles.elseBlock());
  if (isCrowded)
    SetRegistersOp::create(b, producerRegisters);
  IRMapping mapping;
  produce(*roles.thenBlock(), mapping);
  // A thread must not end while its copies are in flight.
  CommitCopiesOp::create(b);
  AwaitCopiesOp::create(b, 0);
  b.setInsertionPointToStart(roles.thenBlock());
  if (isCrowded)
    SetRegistersOp::create(b, consumerRegisters, /*more=*/true);
  if (isCrowded)
    for (const Ring &ring : rings)
      if (auto loop = dyn_cast<scf::ForOp>(ring.acquire->getParentOp());
          loop && *loop.getOps<AcquireOp>().begin() == ring.acquire)
        takeTurns(loop);
  for (Ring &ring : rings)
    consume(ring);
  eraseDeadOps(kernel);
  return success();
}

namespace {
struct SpecializeWavesPass final
    : impl::SpecializeWavesPassBase<SpecializeWavesPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(forEachKernelAt(getOperation(), Level::Loops,
                               [](KernelOp kernel, const Target &target) {
                                 return kernel.getSchedule()->tiling.producer
                                            ? Specializer(kernel).run(target)
                                            : success();
                               })))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
