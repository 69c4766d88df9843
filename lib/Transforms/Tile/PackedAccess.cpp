// Loads and stores of 4-bit integers, which lie two to a byte.

#include "Transforms/Tile/PackedAccess.h"

#include "Dialect/Fuse/Attributes.h"
#include "Transforms/Tile/Builders.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::fuse::kernel {

constexpr int64_t nibbleBits = 4;

namespace {
/// Where an element lies, in a buffer that is seen as integers of `type`.
struct Place {
  Place(const PackedAccess &access, int64_t lane, IntegerType type) {
    ImplicitLocOpBuilder &b = access.b;
    Number offset = Number{&b, access.offset} + lane;
    int64_t count = type.getWidth() / nibbleBits;
    address = LLVM::GEPOp::create(b, access.buffer.getType(), type,
                                  access.buffer, (offset / count).value,
                                  LLVM::GEPNoWrapFlags::inbounds);
    shift = convertScalarToDtype(b, b.getLoc(),
                                 (offset % count * nibbleBits).value, type,
                                 /*isUnsignedCast=*/true);
  }

  Value address, shift;
};
} // namespace

static unsigned getAlignment(const PackedAccess &access, int64_t bytes) {
  return access.target.isGpu() ? std::min(bytes, bufferAlignment / 2) : 1;
}

Value PackedAccess::load(int64_t lanes) const {
  int64_t count = llvm::divideCeil(lanes, 2);
  auto loadBytes = [&](const Place &place) -> Value {
    return LLVM::LoadOp::create(b, withLanes(b.getI8Type(), count),
                                place.address, getAlignment(*this, count));
  };
  auto extract = [&](Value bytes, Value shift) -> Value {
    return arith::TruncIOp::create(
        b, withLanes(b.getI4Type(), count),
        arith::ShRUIOp::create(b, bytes, widen(b, shift, count)));
  };
  // Every other element is in the same half of its byte.
  Value halves[2];
  if (target.isGpu() && lanes > 1) {
    Value bytes = loadBytes(Place(*this, 0, b.getI8Type()));
    for (int64_t half : {0, 1})
      halves[half] =
          extract(bytes, createNumber(b, 8, half * nibbleBits).value);
  } else {
    for (int64_t half : llvm::seq(std::min<int64_t>(lanes, 2))) {
      Place place(*this, half, b.getI8Type());
      halves[half] = extract(loadBytes(place), place.shift);
    }
  }
  return fromLanes(b, lanes, [&](int64_t lane) {
    return laneOf(b, halves[lane % 2], lane / 2);
  });
}

/// Stores `count` pairs of lanes, of which lane `first` begins a byte.
static void storePairs(const PackedAccess &access, Value value, int64_t first,
                       int64_t count) {
  if (count == 0)
    return;
  ImplicitLocOpBuilder &b = access.b;
  auto everyOther = [&](int64_t start) -> Value {
    return arith::ExtUIOp::create(b, withLanes(b.getI8Type(), count),
                                  fromLanes(b, count, [&](int64_t pair) {
                                    return laneOf(b, value, start + 2 * pair);
                                  }));
  };
  Value low = everyOther(first), high = everyOther(first + 1);
  high = arith::ShLIOp::create(
      b, high, widen(b, createNumber(b, 8, nibbleBits).value, count));
  LLVM::StoreOp::create(b, arith::OrIOp::create(b, low, high),
                        Place(access, first, b.getI8Type()).address,
                        getAlignment(access, count));
}

/// LLVM's name for all the threads of one device.
static StringRef getDeviceScope(const Target &target) {
  return target.kind == Target::Kind::Amd      ? "agent"
         : target.kind == Target::Kind::Nvidia ? "device"
                                               : "";
}

/// Clears the bits that the element lacks, and sets those that it has. Threads
/// that store the same element may then take these steps in any order.
static void storeAtomically(const PackedAccess &access, Value value,
                            int64_t lane) {
  ImplicitLocOpBuilder &b = access.b;
  Place place(access, lane, b.getI32Type());
  Number ones{
      &b, arith::ExtUIOp::create(b, b.getI32Type(), laneOf(b, value, lane))};
  auto placed = [&](Number bits) {
    return Number{&b, arith::ShLIOp::create(b, bits.value, place.shift)};
  };
  auto update = [&](LLVM::AtomicBinOp kind, Number bits) {
    auto atomic = LLVM::AtomicRMWOp::create(b, kind, place.address, bits.value,
                                            LLVM::AtomicOrdering::monotonic,
                                            getDeviceScope(access.target));
    // For memory that might be the host's, LLVM would make a loop of it.
    if (access.target.kind == Target::Kind::Amd)
      atomic->setAttr("rocdl.no_fine_grained_memory", b.getUnitAttr());
  };
  update(LLVM::AtomicBinOp::_and, placed(ones ^ 0xf) ^ -1);
  update(LLVM::AtomicBinOp::_or, placed(ones));
}

void PackedAccess::store(Value value) const {
  int64_t lanes = lanesOf(value);
  if (lanes == 1)
    return storeAtomically(*this, value, 0);
  if (target.isGpu())
    return storePairs(*this, value, 0, lanes / 2);
  Number parity = Number{&b, offset} & 1;
  emitIf(b, parity.isZero(), [&] { storePairs(*this, value, 0, lanes / 2); });
  emitIf(b, (parity ^ 1).isZero(), [&] {
    storeAtomically(*this, value, 0);
    storePairs(*this, value, 1, lanes / 2 - 1);
    storeAtomically(*this, value, lanes - 1);
  });
}

} // namespace mlir::fuse::kernel
