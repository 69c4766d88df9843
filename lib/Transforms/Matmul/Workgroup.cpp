// What the parts of a tiled kernel's code share.

#include "Transforms/Matmul/Workgroup.h"

#include "Analysis/Cost.h"
#include "Transforms/Kernel/Lanes.h"
#include "Transforms/Kernel/Points.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse::matmul {

constexpr int64_t pieceBytes = 16, lineBytes = 128;
/// The swizzle repeats after eight lines, and `wgmma` takes it from addresses.
constexpr int64_t periodBytes = 8 * lineBytes;
/// The same number on AMD and on NVIDIA.
constexpr unsigned workgroupAddressSpace = 3;

//===- Numbers ------------------------------------------------------------===//

constexpr auto nsw = arith::IntegerOverflowFlags::nsw;

Number Number::constant(int64_t other) const {
  return {b, arith::ConstantIntOp::create(*b, value.getType(), other)};
}
Number Number::operator+(Number other) const {
  return {b, b->createOrFold<arith::AddIOp>(value, other.value, nsw)};
}
Number Number::operator-(Number other) const {
  return {b, b->createOrFold<arith::SubIOp>(value, other.value, nsw)};
}
Number Number::operator*(Number other) const {
  return {b, b->createOrFold<arith::MulIOp>(value, other.value, nsw)};
}
Number Number::operator/(Number other) const {
  return {b, b->createOrFold<arith::DivUIOp>(value, other.value)};
}
Number Number::operator%(Number other) const {
  return {b, b->createOrFold<arith::RemUIOp>(value, other.value)};
}
Number Number::operator^(Number other) const {
  return {b, b->createOrFold<arith::XOrIOp>(value, other.value)};
}
Number Number::min(Number other) const {
  return {b, b->createOrFold<arith::MinSIOp>(value, other.value)};
}
Value Number::isBelow(Number other) const {
  return arith::CmpIOp::create(*b, arith::CmpIPredicate::slt, value,
                               other.value);
}
Number Number::onlyIf(Value condition) const {
  if (!condition)
    return *this;
  return {b, arith::SelectOp::create(*b, condition, value, constant(0).value)};
}

//===- Memory -------------------------------------------------------------===//

template <typename T>
static T swizzled(const Panels &panels, Place<T> place) {
  T along = panels.alongK ? place.k : place.line;
  T row = panels.alongK ? place.line : place.k;
  T plain = ((along / panels.run * panels.rows + row) * panels.run +
             along % panels.run) *
            panels.elementBytes;
  return plain ^ (plain / lineBytes % panels.swizzle * pieceBytes);
}

int64_t Panels::distanceTo(Place<int64_t> fixed) const {
  return swizzled(*this, fixed);
}

/// The swizzle is linear in the bits of a place, so most of the fixed part can
/// be added last, where it becomes the offset field of an instruction.
Number Panels::offset(Place<Number> own, Place<int64_t> fixed) const {
  int64_t known = distanceTo(fixed);
  int64_t mixed = known & (swizzle - 1) * pieceBytes;
  return (swizzled(*this, own) ^ own.k.constant(mixed)) +
         (known - mixed + start);
}

/// A unit that can read a factor either way takes it as memory has it.
Panels Workgroup::arrange(unsigned side) const {
  bool isFma = tiling.unit == Tiling::Fma, isGpu = schedule.wave > 1;
  bool takesEither =
      isFma ? !isGpu && side == M
            : factorBytes == 2 && (tiling.unit == Tiling::MmaSync ||
                                   tiling.unit == Tiling::Wgmma);
  bool alongK = takesEither ? tiling.alongK[side] : !isFma;
  int64_t run = tiling.tile[alongK ? K : side];
  if (!isGpu && side == N)
    run = waveSize(N);
  else if (!isFma || (!isGpu && !alongK))
    run = std::min(run, lineBytes / factorBytes);
  return {alongK,      tiling.tile[alongK ? side : K],
          run,         isFma ? 1 : run * factorBytes / pieceBytes,
          factorBytes, side == M ? 0 : footprint.factors[M]};
}

void Workgroup::allocate() {
  int64_t slack = tiling.unit == Tiling::Wgmma ? periodBytes : 0;
  auto space =
      gpu::AddressSpaceAttr::get(b.getContext(), gpu::AddressSpace::Workgroup);
  Value bytes = memref::AllocaOp::create(
      b, MemRefType::get({footprint.total + slack}, b.getI8Type(),
                         MemRefLayoutAttrInterface(), space));
  bool isGpu = schedule.wave > 1;
  Number address{&b,
                 arith::IndexCastOp::create(
                     b, b.getIntegerType(isGpu ? 32 : 64),
                     memref::ExtractAlignedPointerAsIndexOp::create(b, bytes))};
  if (slack)
    address = (address + (slack - 1)) / slack * slack;
  memory = address.value;
}

Value Workgroup::pointerTo(Number offset) {
  auto type = b.getType<LLVM::LLVMPointerType>(
      schedule.wave > 1 ? workgroupAddressSpace : 0);
  return LLVM::GEPOp::create(
      b, type, b.getI8Type(), LLVM::IntToPtrOp::create(b, type, memory),
      ValueRange(offset.value), LLVM::GEPNoWrapFlags::inbounds);
}

Value Workgroup::addressOf(Number offset) {
  Value narrow = offset.value;
  if (narrow.getType() != memory.getType())
    narrow = arith::TruncIOp::create(b, memory.getType(), narrow);
  return (Number{&b, memory} + Number{&b, narrow}).value;
}

unsigned Workgroup::alignmentOf(Type type) const {
  auto vector = dyn_cast<VectorType>(type);
  int64_t lanes = vector && schedule.wave > 1 ? vector.getNumElements() : 1;
  return std::min(pieceBytes, lanes * bytesOf(type));
}

Value Workgroup::load(Type type, Number offset) {
  return LLVM::LoadOp::create(b, type, pointerTo(offset), alignmentOf(type));
}

void Workgroup::store(Value value, Number offset) {
  LLVM::StoreOp::create(b, value, pointerTo(offset),
                        alignmentOf(value.getType()));
}

//===- The grid -----------------------------------------------------------===//

Workgroup::Workgroup(Draft &draft)
    : draft(draft), b(draft.loc, draft.atEnd()), schedule(*draft.schedule),
      contraction(contractionOf(draft)), slices(slicesOf(draft)),
      variation(draft.getVariation()),
      factorType(getElementTypeOrSelf(contraction.getLhs())),
      sumType(getElementTypeOrSelf(contraction.getType())),
      factorBytes(bytesOf(factorType)), sumBytes(bytesOf(sumType)),
      footprint(schedule, factorBytes, sumBytes),
      panels{arrange(M), arrange(N)} {
  if (!draft.vectorized) {
    schedule.width = 1;
    schedule.tiling.lanes = {1, 1};
  }
  Type type = b.getIntegerType(schedule.indexBits);
  zero = thread = {&b, arith::ConstantIntOp::create(b, type, 0)};
  if (schedule.wave > 1)
    thread.value = arith::IndexCastOp::create(
        b, type, gpu::ThreadIdOp::create(b, gpu::Dimension::x));
  allocate();
  locate();
}

void Workgroup::locate() {
  std::array<Index, 3> tiles;
  for (unsigned axis : {M, N, K})
    tiles[axis] = draft.extents[axis].ceilDiv(tiling.tile[axis]);
  draft.grid =
      tiles[M] * tiles[N] * draft.extents[Batch] * draft.extents[Shares];
  Number block{&b, arith::IndexCastOp::create(
                       b, zero.value.getType(),
                       gpu::BlockIdOp::create(b, gpu::Dimension::x))};
  Number area = size(tiles[M] * tiles[N]),
         bandArea = size(tiles[N] * tiling.band);
  Number number = block % area, top = number / bandArea * tiling.band;
  Number height = tiling.band == 1
                      ? constant(1)
                      : (size(tiles[M]) - top).min(constant(tiling.band));
  origin[M] = (top + number % bandArea % height) * tiling.tile[M];
  origin[N] = number % bandArea / height * tiling.tile[N];
  origin[Batch] = block / area / tiling.shares;
  origin[Shares] = block / area % tiling.shares;

  Number share = size(tiles[K].ceilDiv(tiling.shares));
  origin[K] = origin[Shares] * share * tiling.tile[K];
  steps = share.min(size(tiles[K]) - origin[Shares] * share);
}

Number Workgroup::size(Index index) {
  if (std::optional<int64_t> known = index.getConstant(); known && *known)
    return constant(*known);
  return {&b, draft.evaluate<PositionOp>(b, zero.value.getType(), {index})};
}

bool Workgroup::isRagged(unsigned axis) const {
  return draft.extents[axis].getKnownDivisor() % tiling.tile[axis] != 0;
}

Number Workgroup::inside(unsigned side) {
  Number whole = constant(tiling.tile[side]);
  return isRagged(side) ? whole.min(size(draft.extents[side]) - origin[side])
                        : whole;
}

Values Workgroup::loop(Number begin, Number end, int64_t step,
                       ValueRange carried,
                       function_ref<Values(Number, ValueRange)> body) {
  return emitLoop(b, begin.value, end.value, step, carried,
                  [&](Value position, ValueRange state) {
                    return body({&b, position}, state);
                  });
}

void Workgroup::loop(Number begin, Number end, int64_t step,
                     function_ref<void(Number)> body) {
  loop(begin, end, step, {}, [&](Number position, ValueRange) {
    body(position);
    return Values();
  });
}

//===- Instances ----------------------------------------------------------===//

Instances::Key Instances::keyOf(Value value, const Point &point) const {
  AxisSet axes = group.variation.lookup(value.getDefiningOp());
  auto along = [&](unsigned axis) {
    return axes & axisBit(axis) ? point[axis].value : Value();
  };
  return {value, along(M), along(N), along(K)};
}

Operation *Instances::instantiate(Operation *op, const Point &point) {
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return get(operand, point); });
  Operation *copy = group.b.clone(*op);
  copy->setOperands(operands);
  if (std::optional<IndexedOp> indexed = IndexedOp::get(copy)) {
    indexed->at.assign({point[M].value, point[N].value, point[K].value,
                        group.origin[Batch].value, group.origin[Shares].value});
    group.draft.indices.insert({copy, group.draft.indices.at(op)});
  }
  return copy;
}

Value Instances::get(Value value, const Point &point) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return value;
  if (!known.contains(keyOf(value, point)))
    for (auto [original, instance] :
         llvm::zip(op->getResults(), instantiate(op, point)->getResults()))
      set(original, point, instance);
  return known.at(keyOf(value, point));
}

void Instances::set(Value value, const Point &point, Value instance) {
  known.try_emplace(keyOf(value, point), instance);
}

void Instances::load(const Slice &slice, ArrayRef<Point> points) {
  for (Operation *op : slice.ops)
    if (auto read = dyn_cast<ReadOp>(op))
      for (const Point &point : points)
        get(read, point);
}

void Instances::finish(const Slice &slice, const Point &point, Value active) {
  ImplicitLocOpBuilder &b = group.b;
  for (Operation *sink : slice.sinks) {
    Operation *instance = instantiate(sink, point);
    if (active)
      emitIf(b, active, [&] {
        instance->moveBefore(b.getBlock(), b.getInsertionPoint());
      });
  }
}

} // namespace mlir::fuse::matmul
