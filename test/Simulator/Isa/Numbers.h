// Facts about number formats that several tables of operations need.

#ifndef FUSE_SIM_ISA_NUMBERS_H
#define FUSE_SIM_ISA_NUMBERS_H

#include "Isa/Operation.h"

#include <algorithm>
#include <limits>

namespace hip_sim {

template <typename T>
struct Format {
  static constexpr int mantissaBits = sizeof(T) == 2   ? 10
                                      : sizeof(T) == 4 ? 23
                                                       : 52;
  static constexpr Bits<T> sign = Bits<T>(1) << (sizeof(T) * 8 - 1);
  static constexpr Bits<T> leastNormal = Bits<T>(1) << mantissaBits;
  static constexpr Bits<T> infinity = sign - leastNormal;
  static constexpr Bits<T> quiet = leastNormal / 2;
  static constexpr int bias = infinity >> (mantissaBits + 1);
};

template <typename T>
T fromBits(Bits<T> bits) {
  return std::bit_cast<T>(bits);
}

template <typename T>
Bits<T> magnitudeOf(T x) {
  return bitsOf(x) & ~Format<T>::sign;
}

/// The exponent field, with its bias.
template <typename T>
int exponentOf(T x) {
  return magnitudeOf(x) >> Format<T>::mantissaBits;
}

template <typename T>
bool isNegative(T x) {
  return bitsOf(x) & Format<T>::sign;
}

template <typename T>
bool isNan(T x) {
  return magnitudeOf(x) > Format<T>::infinity;
}

template <typename T>
bool isSignaling(T x) {
  return isNan(x) && !(bitsOf(x) & Format<T>::quiet);
}

template <typename T>
bool isInfinite(T x) {
  return magnitudeOf(x) == Format<T>::infinity;
}

template <typename T>
bool isFinite(T x) {
  return magnitudeOf(x) < Format<T>::infinity;
}

template <typename T>
bool isDenormal(T x) {
  return exponentOf(x) == 0 && magnitudeOf(x) != 0;
}

template <typename T>
T flushDenormal(T x) {
  return exponentOf(x) == 0 ? fromBits<T>(bitsOf(x) & Format<T>::sign) : x;
}

template <typename T>
T quieted(T nan) {
  return fromBits<T>(bitsOf(nan) | Format<T>::quiet);
}

/// `value`, or the nearest that the integer type `T` holds.
template <typename T>
T saturate(i64 value) {
  using Limits = std::numeric_limits<T>;
  return std::clamp<i64>(value, Limits::min(), Limits::max());
}

/// The lowest `width` bits of `value`, extended as `T` is.
template <typename T>
T lowBits(T value, unsigned width) {
  unsigned unused = sizeof(T) * 8 - width;
  return width == 0 ? 0 : T(bitsOf(value) << unused) >> unused;
}

template <typename T>
u32 pack(T low, T high) {
  return bitsOf(low) | u32(bitsOf(high)) << 16;
}

} // namespace hip_sim

#endif // FUSE_SIM_ISA_NUMBERS_H
