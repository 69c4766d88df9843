// Short ways to build the arithmetic and control flow inside a kernel.

#ifndef MLIR_FUSE_TRANSFORMS_TILE_BUILDERS_H
#define MLIR_FUSE_TRANSFORMS_TILE_BUILDERS_H

#include "Dialect/Kernel/TileOps.h"
#include "mlir-fuse/Target.h"
#include "mlir/IR/Builders.h"

namespace mlir::fuse::kernel {

using Values = SmallVector<Value>;

/// An integer of the kernel, or a tile of them; its operators emit code. A
/// scalar is broadcast to meet a tile. Dividends are not negative, and nothing
/// overflows.
struct Number {
  Number constant(int64_t other) const;
  Number operator+(Number other) const;
  Number operator-(Number other) const;
  Number operator*(Number other) const;
  Number operator/(Number other) const;
  Number operator%(Number other) const;
  Number operator^(Number other) const;
  Number operator&(Number other) const;
  Number operator+(int64_t other) const { return *this + constant(other); }
  Number operator-(int64_t other) const { return *this + -other; }
  Number operator*(int64_t other) const { return *this * constant(other); }
  Number operator/(int64_t other) const { return *this / constant(other); }
  Number operator%(int64_t other) const { return *this % constant(other); }
  Number operator^(int64_t other) const { return *this ^ constant(other); }
  Number operator&(int64_t other) const { return *this & constant(other); }
  Number min(Number other) const;
  Number max(Number other) const;
  /// `end` is a scalar. The first `known` registers need no test.
  Value isBelow(Number end, int64_t known = 0) const;
  Value isZero() const { return isBelow(constant(1)); }
  /// This where `condition` holds or is null, and elsewhere `other`.
  Number where(Value condition, Number other) const;

  ImplicitLocOpBuilder *b = nullptr;
  Value value;
};

Number createNumber(ImplicitLocOpBuilder &b, int64_t bits, int64_t value);
/// The ID of this thread in its workgroup. A producer's threads count from 0
/// again.
Number createThreadId(ImplicitLocOpBuilder &b, const Schedule &schedule);

/// The type of a pointer into workgroup memory.
Type getWorkgroupPointerType(Builder &b, const Target &target);

/// `type`, with i8 for an 8-bit float, which the LLVM dialect lacks.
Type getMemoryType(Type type);
Value emitLoad(ImplicitLocOpBuilder &b, Type type, Value address,
               unsigned alignment, bool isNontemporal = false);
void emitStore(ImplicitLocOpBuilder &b, Value value, Value address,
               unsigned alignment, bool isNontemporal = false);

/// `value` in `layout`, by a broadcast or a conversion if it needs one.
Value conform(ImplicitLocOpBuilder &b, Value value, const Layout &layout);
/// Both conditions, which may be tiles over different axes. Null means true.
Value both(ImplicitLocOpBuilder &b, Value first, Value second);

/// Runs `body` under `condition`, or at once if that is null.
void emitIf(ImplicitLocOpBuilder &b, Value condition,
            function_ref<void()> body);
/// The same with results, which are `otherwise` if the condition fails.
Values emitIf(ImplicitLocOpBuilder &b, Value condition, ValueRange otherwise,
              function_ref<Values()> body);
/// A loop whose body takes the position and the carried values.
Values emitLoop(Number begin, Number end, int64_t step, ValueRange carried,
                function_ref<Values(Number, ValueRange)> body);
Values emitLoop(Number begin, Number end, Number step, ValueRange carried,
                function_ref<Values(Number, ValueRange)> body);
void emitLoop(Number begin, Number end, int64_t step,
              function_ref<void(Number)> body);

/// `type`, or its element type, with `width` lanes; a scalar for 1.
Type withLanes(Type type, int64_t width);
int64_t lanesOf(Value value);
/// Broadcasts a scalar to `width` lanes.
Value widen(ImplicitLocOpBuilder &b, Value value, int64_t width);
/// One lane of a vector; a scalar is the same in all.
Value laneOf(ImplicitLocOpBuilder &b, Value value, int64_t lane);
/// A vector of what `make` gives for each lane; a scalar for 1.
Value fromLanes(ImplicitLocOpBuilder &b, int64_t width,
                function_ref<Value(int64_t)> make);

/// Applies the body of a reduction to `arguments`, with as many lanes as they
/// have. An assertion in it becomes a check.
Values applyCombiner(ImplicitLocOpBuilder &b, Block &body,
                     ValueRange arguments);

} // namespace mlir::fuse::kernel

#endif // MLIR_FUSE_TRANSFORMS_TILE_BUILDERS_H
