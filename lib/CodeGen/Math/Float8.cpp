// Casts between 8-bit floats and wider ones. They round to nearest even, and
// what is too large becomes infinity, or NaN in a type that has none.

#include "CodeGen/Math/Formulas.h"
#include "Executable/NarrowTypes.h"
#include "Target/CodeGenFeatures.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

#include <bit>
#include <cmath>

using namespace llvm;

namespace mlir_fuse::codegen {

constexpr int kF32FractionBits = 23, kF32Bias = 127;

/// Zero-extends or truncates integers.
static Lanes resize(Lanes x, unsigned bits) {
  IRBuilderBase &builder = x.getBuilder();
  return x.wrap(builder.CreateZExtOrTrunc(
      x.getValue(), x.getTypeOf(builder.getIntNTy(bits))));
}

//===- With integer arithmetic --------------------------------------------===//

/// What an f32's bits exceed those of `format` by, once the fractions line up.
static int getRebias(const FloatFormat &format) {
  return (kF32Bias - format.bias) << kF32FractionBits;
}

/// No step makes a denormal f32, on which some CPUs are slow.
static Lanes widenInSoftware(Lanes bytes, const FloatFormat &format) {
  Lanes bits = resize(bytes, 32), magnitude = bits & 0x7f;
  Lanes normal = (magnitude << (kF32FractionBits - format.fractionBits)) +
                 getRebias(format);
  Lanes denormal =
      magnitude.convert(bytes.getBuilder().getFloatTy()) * format.decode(1);
  Lanes value =
      normal.asFloat().unless(magnitude < (1 << format.fractionBits), denormal);
  value = value.unless(format.hasNegativeZero() ? magnitude >= format.overflow
                                                : bits == format.nan,
                       NAN);
  if (format.hasInfinity())
    value = value.unless(magnitude == format.overflow, INFINITY);
  return (value.bits() | (bits & 0x80) << 24).asFloat();
}

static Lanes narrowInSoftware(Lanes x, const FloatFormat &format) {
  int dropped = kF32FractionBits - format.fractionBits;
  Lanes size = x.abs(), bits = size.bits();
  Lanes half = ((bits >> dropped) & 1) + ((1 << (dropped - 1)) - 1);
  Lanes normal = (bits - getRebias(format) + half) >> dropped;
  // The f32 numbers from this one on are as far apart as the denormals, so the
  // addition rounds, and leaves their count in the low bits.
  auto base =
      static_cast<float>(std::ldexp(format.decode(1), kF32FractionBits));
  Lanes denormal = (size + base).bits() - std::bit_cast<int32_t>(base);
  Lanes magnitude =
      normal.atMost(format.overflow)
          .unless(size < format.decode(1 << format.fractionBits), denormal);
  if (format.hasInfinity())
    magnitude = magnitude.unless(x.isNaN(), format.nan);
  Lanes result = magnitude | ((x.bits() >> 24) & 0x80);
  if (!format.hasNegativeZero())
    result = result.unless(magnitude == 0, 0);
  return resize(result, 8);
}

//===- With a GPU's instructions, which convert two at once ---------------===//

/// Applies `convert` to each two lanes, as a vector. A last odd lane is paired
/// with itself.
static Lanes mapPairs(Lanes x, Type *element,
                      function_ref<Value *(Lanes)> convert) {
  IRBuilderBase &builder = x.getBuilder();
  auto *vector = dyn_cast<FixedVectorType>(x.getType());
  if (!vector) {
    Value *pair = convert(x.wrap(builder.CreateVectorSplat(2, x.getValue())));
    return x.wrap(builder.CreateExtractElement(pair, uint64_t{0}));
  }
  int count = static_cast<int>(vector->getNumElements());
  Value *result = PoisonValue::get(x.getTypeOf(element));
  for (int first = 0; first < count; first += 2) {
    int last = std::min(first + 1, count - 1);
    Value *pair = convert(
        x.wrap(builder.CreateShuffleVector(x.getValue(), {first, last})));
    for (int lane = first; lane <= last; ++lane)
      result = builder.CreateInsertElement(
          result, builder.CreateExtractElement(pair, lane - first), lane);
  }
  return x.wrap(result);
}

static Value *widenPair(Lanes bytes, const FloatFormat &format, bool isAmd) {
  IRBuilderBase &builder = bytes.getBuilder();
  bool isE4M3 = format.fractionBits == 3;
  Value *bits = builder.CreateBitCast(bytes.getValue(), builder.getInt16Ty());
  if (isAmd)
    return builder.CreateIntrinsic(
        isE4M3 ? Intrinsic::amdgcn_cvt_pk_f32_fp8
               : Intrinsic::amdgcn_cvt_pk_f32_bf8,
        {builder.CreateZExt(bits, builder.getInt32Ty()), builder.getFalse()});
  Value *halves =
      builder.CreateIntrinsic(isE4M3 ? Intrinsic::nvvm_e4m3x2_to_f16x2_rn
                                     : Intrinsic::nvvm_e5m2x2_to_f16x2_rn,
                              {bits});
  return builder.CreateFPExt(halves, bytes.getTypeOf(builder.getFloatTy()));
}

/// NVIDIA's instruction saturates, and what AMD's does with a large number
/// depends on a mode of the wave. So that case is handled around them.
static Value *narrowPair(Lanes x, const FloatFormat &format, bool isAmd) {
  IRBuilderBase &builder = x.getBuilder();
  bool isE4M3 = format.fractionBits == 3;
  uint32_t largest = format.overflow - 1;
  double most = format.decode(largest);
  double tie = most + (most - format.decode(largest - 1)) / 2;
  Lanes overflows = largest % 2 ? x.abs() >= tie : x.abs() > tie;
  if (!format.hasNegativeZero())
    x = x.atMost(most).atLeast(-most).unless(overflows, NAN);
  else if (isAmd)
    x = x.atMost(most).atLeast(-most);

  auto laneOf = [&](Lanes pair, uint64_t lane) {
    return builder.CreateExtractElement(pair.getValue(), lane);
  };
  Lanes bits = x.wrap(
      isAmd ? builder.CreateIntrinsic(isE4M3 ? Intrinsic::amdgcn_cvt_pk_fp8_f32
                                             : Intrinsic::amdgcn_cvt_pk_bf8_f32,
                                      {laneOf(x, 0), laneOf(x, 1),
                                       builder.getInt32(0), builder.getFalse()})
            : builder.CreateIntrinsic(isE4M3 ? Intrinsic::nvvm_ff_to_e4m3x2_rn
                                             : Intrinsic::nvvm_ff_to_e5m2x2_rn,
                                      {laneOf(x, 1), laneOf(x, 0)}));
  // The bits for an overflow follow those of the largest number.
  if (format.hasNegativeZero())
    for (int lane : {0, 1})
      bits = bits.unless(x.wrap(laneOf(overflows, lane)),
                         bits + (1 << (8 * lane)));
  return builder.CreateBitCast(resize(bits, 16).getValue(),
                               x.getTypeOf(builder.getInt8Ty()));
}

static Lanes convertFloat8(Lanes x, Type *element, const FloatFormat &format,
                           const Target &target) {
  using Float8 = mlir::fuse::CodeGenFeatures::Float8;
  bool isNative = getCodeGenFeatures(target).float8 ==
                  (format.hasNegativeZero() ? Float8::Ocp : Float8::Fnuz);
  bool isAmd = target.kind == Target::Kind::Amd;
  Type *f32 = x.getBuilder().getFloatTy();
  if (element->isFloatingPointTy()) {
    auto widen = [&](Lanes pair) { return widenPair(pair, format, isAmd); };
    return (isNative ? mapPairs(x, f32, widen) : widenInSoftware(x, format))
        .convert(element);
  }
  x = x.getElementType()->isDoubleTy() ? roundToOdd(x) : x.convert(f32);
  auto narrow = [&](Lanes pair) { return narrowPair(pair, format, isAmd); };
  return isNative ? mapPairs(x, element, narrow) : narrowInSoftware(x, format);
}

void expandFloat8Casts(Function &kernel, const Target &target) {
  rewriteInstructions(
      kernel, [&](IRBuilderBase &builder, Instruction &instruction) -> Value * {
        auto *call = dyn_cast<CallInst>(&instruction);
        if (!call || !call->getCalledFunction())
          return nullptr;
        auto [name, type] =
            call->getCalledFunction()->getName().split(kPlaceholderSeparator);
        std::optional<DType> dtype = parseDType(name);
        if (!dtype || type.empty())
          return nullptr;
        return convertFloat8({builder, call->getArgOperand(0)},
                             call->getType()->getScalarType(),
                             getFloatFormat(*dtype), target)
            .getValue();
      });
}

} // namespace mlir_fuse::codegen
