// Turns the tiles of a kernel into the registers of one thread. Reductions,
// contractions and workgroup memory have files of their own.

#include "Transforms/Kernel/IndexedKernel.h"
#include "Transforms/KernelPasses.h"
#include "Transforms/Tile/Distributor.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_DISTRIBUTEPASS
#include "Transforms/KernelPasses.h.inc"

Distributor::Distributor(KernelOp kernel, const Target &target)
    : schedule(kernel.getScheduleAttr().getValue()), target(target),
      b(ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), kernel.getBody())),
      kernel(kernel) {}

//===- Registers ----------------------------------------------------------===//

Value Distributor::read(Value tile, int64_t reg) {
  if (!isTile(tile.getType()))
    return tile;
  if (!registers.at(tile)[reg])
    materialize(tile.getDefiningOp(), reg);
  return registers.at(tile)[reg];
}

Values Distributor::readAll(ValueRange tiles) {
  Values all;
  for (Value tile : tiles)
    for (int64_t reg : llvm::seq(layoutOf(tile).getNumRegisters()))
      all.push_back(read(tile, reg));
  return all;
}

void Distributor::define(Value tile, ValueRange own) {
  if (isTile(tile.getType()))
    registers[tile] = own;
  else
    tile.replaceAllUsesWith(own.front());
}

void Distributor::defineAll(ValueRange tiles, ValueRange all) {
  for (Value tile : tiles) {
    int64_t count = layoutOf(tile).getNumRegisters();
    define(tile, all.take_front(count));
    all = all.drop_front(count);
  }
}

static SmallVector<Slot> findSlots(const Layout &source, const Layout &target,
                                   int64_t reg, Offsets shift) {
  return llvm::map_to_vector(
      llvm::seq(target.getNumLanes()), [&](int64_t lane) {
        Offsets offsets = target.getOffsets({reg, lane});
        for (auto [offset, more] : llvm::zip(offsets, shift))
          offset += more;
        return source.locate(offsets);
      });
}

Value Distributor::gather(Value source, const Layout &target, int64_t reg,
                          Offsets shift) {
  if (!isTile(source.getType()))
    return source;
  SmallVector<Slot> slots = findSlots(layoutOf(source), target, reg, shift);
  auto allLieIn = [&](int64_t step) {
    return llvm::all_of(llvm::enumerate(slots), [&](auto slot) {
      return slot.value().reg == slots[0].reg &&
             slot.value().lane == slots[0].lane + step * int64_t(slot.index());
    });
  };
  auto element = [&](int64_t lane) {
    return laneOf(b, read(source, slots[lane].reg), slots[lane].lane);
  };
  if (allLieIn(0))
    return element(0);
  if (allLieIn(1) && std::ssize(slots) == layoutOf(source).getNumLanes())
    return read(source, slots[0].reg);
  return fromLanes(b, std::ssize(slots), element);
}

Value Distributor::gatherMask(Value mask, const Layout &target, int64_t reg) {
  Value own = mask ? gather(mask, target, reg) : Value();
  return own && !matchPattern(own, m_One()) ? own : Value();
}

//===- Positions ----------------------------------------------------------===//

Number Distributor::threadOffset(const Layout &layout, unsigned axis,
                                 int64_t leastStride) {
  Number total = getThreadId().constant(0);
  for (WeightedDigit digit : layout.getDigits(Digit::Thread)) {
    if (digit.axis != axis || digit.stride < leastStride)
      continue;
    Value &offset =
        digitOffsets[{digit.size, digit.stride, digit.swizzle, digit.weight}];
    if (!offset) {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointAfterValue(threadId);
      Number number = getThreadId() / digit.stride;
      if (digit.swizzle)
        number = number ^ (getThreadId() / digit.swizzle % digit.size);
      if (digit.size * digit.stride < schedule.workgroupSize())
        number = number % digit.size;
      offset = (number * digit.weight).value;
    }
    total = Number{&b, offset} + total;
  }
  return total;
}

Number Distributor::waveOffset(const Layout &layout, unsigned axis) {
  if (!waveId) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointAfterValue(threadId);
    Value own = convertScalarToDtype(b, b.getLoc(),
                                     (getThreadId() / schedule.wave).value,
                                     b.getI32Type(), true);
    Value first =
        gpu::ShuffleOp::create(b, own, 0, static_cast<int32_t>(schedule.wave),
                               gpu::ShuffleMode::IDX)
            .getShuffleResult();
    waveId =
        convertScalarToDtype(b, b.getLoc(), first, threadId.getType(), true);
  }
  Number total = getThreadId().constant(0);
  for (WeightedDigit digit : layout.getDigits(Digit::Thread))
    if (digit.axis == axis && digit.stride >= schedule.wave)
      total = total + Number{&b, waveId} / (digit.stride / schedule.wave) %
                          digit.size * digit.weight;
  return total;
}

std::pair<Number, int64_t> Distributor::place(Value at, const Layout &layout,
                                              unsigned axis, int64_t offset) {
  if (!isTile(at.getType()))
    return {layout.getThreadBits() ? threadOffset(layout, axis) + Number{&b, at}
                                   : Number{&b, at},
            offset};
  Offsets offsets = {};
  offsets[axis] = offset;
  Slot slot = layoutOf(at).locate(offsets);
  return {{&b, read(at, slot.reg)},
          offset - layoutOf(at).getOffsets(slot)[axis]};
}

//===- Ops that are emitted when they are needed --------------------------===//

static bool isLazy(Operation *op) {
  return isa<BroadcastOp, ConvertLayoutOp, SliceOp, PositionsOp, InsideOp,
             arith::ConstantOp>(op) ||
         op->hasTrait<OpTrait::Elementwise>();
}

/// Transposes a square of vectors by perfect shuffles.
static void transpose(ImplicitLocOpBuilder &b, Values &square) {
  int64_t size = square.size();
  for (int64_t done = 1; done < size; done *= 2) {
    Values next;
    for (int64_t i : llvm::seq(size)) {
      SmallVector<int64_t> mask;
      for (int64_t lane : llvm::seq(size / 2))
        mask.append({i % 2 * size / 2 + lane, i % 2 * size / 2 + lane + size});
      next.push_back(vector::ShuffleOp::create(b, square[i / 2],
                                               square[i / 2 + size / 2], mask));
    }
    square = next;
  }
}

/// One register of a broadcast, a conversion or a slice.
Value Distributor::rearrange(Operation *op, int64_t reg) {
  Value source = op->getOperand(0);
  const Layout &from = layoutOf(source), &to = layoutOf(op->getResult(0));
  int64_t lanes = to.getNumLanes();
  Offsets shift = {};
  if (auto slice = dyn_cast<SliceOp>(op))
    shift[slice.getAxis()] = static_cast<int64_t>(slice.getOffset());

  bool isSquare = lanes > 1 && from.getNumLanes() == lanes &&
                  from.getLaneDigit()->axis != to.getLaneDigit()->axis;
  if (isSquare) {
    SmallVector<Slot> slots = findSlots(from, to, reg, shift);
    Values square = llvm::map_to_vector(
        slots, [&](Slot slot) { return read(source, slot.reg); });
    // Equal vectors may start different squares, so the whole is the key.
    Values &known = rearranged[{op, square.front()}];
    if (!llvm::equal(ArrayRef(known).take_front(lanes), square)) {
      known = square;
      transpose(b, square);
      known.append(square);
    }
    return known[lanes + slots.front().lane];
  }
  Value value = gather(source, to, reg, shift);
  if (lanesOf(value) == lanes)
    return value;
  Values &wide = rearranged[{op, value}];
  if (wide.empty())
    wide = {widen(b, value, lanes)};
  return wide.front();
}

void Distributor::materializeElementwise(Operation *op, int64_t reg) {
  // A mask that is known to be true leaves nothing to choose or to test.
  if (isa<arith::SelectOp, arith::AndIOp>(op) &&
      getElementTypeOrSelf(op->getOperand(0)).isInteger(1) &&
      matchPattern(read(op->getOperand(0), reg), m_One())) {
    Value chosen = read(op->getOperand(1), reg);
    registers[op->getResult(0)][reg] = chosen;
    return;
  }
  Values operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return read(operand, reg); });
  Operation *copy = b.clone(*op);
  copy->setOperands(operands);
  for (auto [tile, own] : llvm::zip(op->getResults(), copy->getResults())) {
    own.setType(withLanes(tile.getType(), layoutOf(tile).getNumLanes()));
    registers[tile][reg] = own;
  }
}

void Distributor::materialize(Operation *op, int64_t reg) {
  if (op->hasTrait<OpTrait::Elementwise>())
    return materializeElementwise(op, reg);
  Value tile = op->getResult(0), value;
  const Layout &layout = layoutOf(tile);
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    auto splat = cast<SplatElementsAttr>(constant.getValue());
    value =
        widen(b, arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>()),
              layout.getNumLanes());
  } else if (auto positions = dyn_cast<PositionsOp>(op)) {
    int64_t offset = *llvm::max_element(layout.getOffsets({reg}));
    value = (Number{&b, positions.getFirst()} + offset).value;
  } else if (auto inside = dyn_cast<InsideOp>(op)) {
    value = reg < static_cast<int64_t>(inside.getKnown())
                ? arith::ConstantIntOp::create(b, 1, 1)
                : Number{&b, read(inside.getPositions(), reg)}.isBelow(
                      {&b, inside.getEnd()});
  } else {
    value = rearrange(op, reg);
  }
  registers[tile][reg] = value;
}

//===- Ops that are emitted where they stand ------------------------------===//

Operation *Distributor::instantiateIndexed(Operation *op, int64_t reg) {
  IndexedOp indexed = *IndexedOp::get(op);
  const Layout &layout = layoutOf(indexed.getElements());
  Offsets offsets = layout.getOffsets({reg});
  Values operands;
  for (Value operand : op->getOperands().drop_back(indexed.at.size()))
    operands.push_back(gather(operand, layout, reg));
  for (auto [axis, at] : llvm::enumerate(OperandRange(indexed.at))) {
    if (axis >= maxTileAxes || layout[axis].empty()) {
      operands.push_back(at);
      continue;
    }
    auto [position, more] = place(at, layout, axis, offsets[axis]);
    operands.push_back((more ? position + more : position).value);
  }
  Operation *copy = b.clone(*op);
  copy->setOperands(operands);
  for (Value result : copy->getResults())
    result.setType(withLanes(result.getType(), layout.getNumLanes()));
  if (std::optional<WeightedDigit> lanes = layout.getLaneDigit())
    IndexedOp::get(copy)->setLaneAxis(lanes->axis);
  return copy;
}

/// Stores and checks that stand side by side go vector by vector, since they
/// often share their operands.
void Distributor::distributeSinks(ArrayRef<Operation *> sinks) {
  auto countOf = [](Operation *sink) {
    return layoutOf(sink->getOperand(0)).getNumRegisters();
  };
  for (int64_t reg :
       llvm::seq(*llvm::max_element(llvm::map_range(sinks, countOf))))
    for (Operation *sink : sinks) {
      if (reg >= countOf(sink))
        continue;
      if (auto require = dyn_cast<RequireOp>(sink)) {
        RequireOp::create(b, require.getLoc(),
                          read(require.getCondition(), reg),
                          require.getMessage());
        continue;
      }
      auto store = cast<StoreOp>(instantiateIndexed(sink, reg));
      Value mask = store.getMask();
      if (mask && lanesOf(mask) > 1)
        continue;
      store.getMaskMutable().clear();
      if (mask && !matchPattern(mask, m_One()))
        emitIf(b, mask,
               [&] { store->moveBefore(b.getBlock(), b.getInsertionPoint()); });
    }
}

/// A tile that a loop or a branch passes on becomes all of its registers.
LogicalResult Distributor::distributeControlFlow(Operation *op) {
  OperationState state(op->getLoc(), op->getName(), readAll(op->getOperands()),
                       TypeRange(), op->getAttrs());
  auto registerTypes = [](TypeRange tiles) {
    SmallVector<Type> types;
    for (Type tile : tiles)
      types.append(layoutOf(tile).getNumRegisters(),
                   isTile(tile) ? withLanes(tile, layoutOf(tile).getNumLanes())
                                : tile);
    return types;
  };
  state.addTypes(registerTypes(op->getResultTypes()));
  for (Region &region : op->getRegions()) {
    Region *own = state.addRegion();
    if (region.empty())
      continue;
    Block &block = own->emplaceBlock();
    for (Type type : registerTypes(region.getArgumentTypes()))
      block.addArgument(type, op->getLoc());
    block.getOperations().splice(block.end(), region.front().getOperations());
    defineAll(region.getArguments(), block.getArguments());
  }
  Operation *copy = static_cast<OpBuilder &>(b).create(state);
  defineAll(op->getResults(), copy->getResults());
  return success(llvm::all_of(copy->getRegions(), [&](Region &region) {
    return region.empty() || succeeded(distribute(region.front()));
  }));
}

/// Why `op` cannot be distributed; null if it can.
static const char *findObstacle(Operation *op, const Schedule &schedule) {
  auto conversion = dyn_cast<ConvertLayoutOp>(op);
  auto contraction = dyn_cast<ContractOp>(op);
  auto constant = dyn_cast<arith::ConstantOp>(op);
  if (isa<AcquireOp, ReleaseOp>(op))
    return "needs --fuse-pipeline first";
  if ((contraction && !contraction.getIntrinsic()) ||
      (conversion && !layoutOf(conversion.getSource())
                          .hasSameThreads(layoutOf(conversion.getType()))))
    return "has to be staged first";
  if (llvm::any_of(op->getResultTypes(), [&](Type type) {
        return layoutOf(type).getThreadBits() >= schedule.workgroupSize();
      }))
    return "has a layout for more threads than the workgroup has";
  bool isKnown =
      constant ? isa<SplatElementsAttr>(constant.getValue())
               : isLazy(op) || isa<scf::ForOp, scf::IfOp, scf::YieldOp>(op) ||
                     isa_and_present<KernelDialect>(op->getDialect());
  bool hasTiles = llvm::any_of(op->getOperandTypes(), isTile) ||
                  llvm::any_of(op->getResultTypes(), isTile);
  if (hasTiles ? !isKnown
               : op->getNumRegions() &&
                     !isa<scf::ForOp, scf::IfOp, ReduceOp, ScanOp>(op))
    return "cannot be distributed over threads";
  return nullptr;
}

LogicalResult Distributor::distribute(Block &block) {
  SmallVector<Operation *> lazy, sinks;
  auto flushSinks = [&] {
    if (!sinks.empty())
      distributeSinks(std::exchange(sinks, {}));
  };
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (const char *obstacle = findObstacle(op, schedule))
      return op->emitOpError(obstacle);
    b.setInsertionPoint(op);
    if (isa<StoreOp, RequireOp>(op)) {
      sinks.push_back(op);
      replaced.push_back(op);
      continue;
    }
    flushSinks();
    bool givesTiles = llvm::any_of(op->getResultTypes(), isTile);
    bool isOwn = isa_and_present<KernelDialect>(op->getDialect());
    if (isLazy(op) && (givesTiles || isOwn)) {
      for (Value result : op->getResults())
        registers[result].resize(layoutOf(result).getNumRegisters());
      lazy.push_back(op);
      if (!givesTiles) {
        materialize(op, 0);
        define(op->getResult(0), registers.at(op->getResult(0)));
      }
    } else if (isa<scf::ForOp, scf::IfOp>(op)) {
      // What a region would emit first could not be used after it.
      for (Operation *pending : std::exchange(lazy, {}))
        readAll(pending->getResults());
      if (failed(distributeControlFlow(op)))
        return failure();
    } else if (isa<scf::YieldOp>(op)) {
      op->setOperands(readAll(op->getOperands()));
      continue;
    } else if (IndexedOp::get(op) && givesTiles) {
      define(op->getResult(0),
             llvm::map_to_vector(
                 llvm::seq(layoutOf(op->getResult(0)).getNumRegisters()),
                 [&](int64_t reg) -> Value {
                   return instantiateIndexed(op, reg)->getResult(0);
                 }));
    } else if (auto offset = dyn_cast<ThreadOffsetOp>(op)) {
      Layout layout = offset.getLayout();
      define(offset,
             threadOffset(layout, llvm::countr_zero(layout.getAxes())).value);
    } else if (isa<AnyOp>(op)) {
      Value any;
      for (Value own : readAll(op->getOperands()))
        any = any ? arith::OrIOp::create(b, any, own) : own;
      define(op->getResult(0), any);
    } else if (auto reduce = dyn_cast<ReduceOp>(op)) {
      distributeReduce(*this, reduce);
    } else if (auto scan = dyn_cast<ScanOp>(op)) {
      distributeScan(*this, scan);
    } else if (auto contraction = dyn_cast<ContractOp>(op)) {
      distributeContract(*this, contraction);
    } else if (isa<AwaitProductsOp, PinOp>(op) && givesTiles) {
      Values sums = readAll(op->getOperands());
      OperationState state(op->getLoc(), op->getName(), sums,
                           ValueRange(sums).getTypes(), op->getAttrs());
      defineAll(op->getResults(),
                static_cast<OpBuilder &>(b).create(state)->getResults());
    } else if (auto load = dyn_cast<LoadSharedOp>(op)) {
      distributeLoadShared(*this, load);
    } else if (auto store = dyn_cast<StoreSharedOp>(op)) {
      distributeStoreShared(*this, store);
    } else if (auto copy = dyn_cast<AsyncCopyOp>(op)) {
      distributeAsyncCopy(*this, copy);
    } else {
      continue;
    }
    replaced.push_back(op);
  }
  b.setInsertionPointToEnd(&block);
  flushSinks();
  return success();
}

LogicalResult Distributor::run() {
  threadId = createThreadId(b, schedule).value;
  if (failed(distribute(*kernel.getBody())))
    return failure();
  for (Operation *op : replaced)
    op->dropAllReferences();
  for (Operation *op : replaced)
    op->erase();
  kernel.setLevel(Level::Threads);
  return success();
}

namespace {
struct DistributePass final : impl::DistributePassBase<DistributePass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(forEachKernelAt(getOperation(), Level::Loops,
                               [](KernelOp kernel, const Target &target) {
                                 return Distributor(kernel, target).run();
                               })))
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::fuse::kernel
