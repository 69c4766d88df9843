// The host's view of the element types that C++ lacks.

#include "Executable/NarrowTypes.h"

#include <algorithm>
#include <cmath>

namespace mlir_fuse {

const FloatFormat &getFloatFormat(DType dtype) {
  static constexpr std::pair<DType, FloatFormat> formats[] = {
      {DType::F16, {10, 15, 0x8000, 0x7c00, 0x7fff}},
      {DType::BF16, {7, 127, 0x8000, 0x7f80, 0x7fff}},
      {DType::F8E4M3FN, {3, 7, 0x80, 0x7f, 0x7f}},
      {DType::F8E5M2, {2, 15, 0x80, 0x7c, 0x7e}},
      {DType::F8E4M3FNUZ, {3, 8, 0x80, 0x80, 0x80}},
      {DType::F8E5M2FNUZ, {2, 16, 0x80, 0x80, 0x80}}};
  return std::ranges::find(formats, dtype,
                           &std::pair<DType, FloatFormat>::first)
      ->second;
}

uint32_t FloatFormat::encode(double value) const {
  uint32_t sign = std::signbit(value) ? signBit : 0;
  if (!std::isfinite(value))
    return sign | (std::isnan(value) ? nan : overflow);
  int exponent = std::max(std::ilogb(value), 1 - bias);
  double digits =
      std::nearbyint(std::ldexp(std::abs(value), fractionBits - exponent));
  // The leading digit, or a carry out of it, adds to the exponent.
  uint32_t bits = (static_cast<uint32_t>(exponent + bias - 1) << fractionBits) +
                  static_cast<uint32_t>(digits);
  return bits || hasNegativeZero() ? sign | std::min(bits, overflow) : 0;
}

double FloatFormat::decode(uint32_t bits) const {
  uint32_t magnitude = bits & ~signBit;
  int exponent = std::max(static_cast<int>(magnitude >> fractionBits), 1);
  double value = std::ldexp(magnitude - ((exponent - 1) << fractionBits),
                            exponent - bias - fractionBits);
  if (magnitude == overflow && hasInfinity())
    value = INFINITY;
  else if (magnitude >= overflow || bits == nan)
    return NAN;
  return bits & signBit ? -value : value;
}

std::string packNibbles(std::string_view elements) {
  std::string packed((elements.size() + 1) / 2, 0);
  for (size_t i = 0; i < elements.size(); ++i)
    packed[i / 2] =
        static_cast<char>(packed[i / 2] | (elements[i] & 0xf) << i % 2 * 4);
  return packed;
}

std::string unpackNibbles(std::string_view packed, size_t count) {
  std::string elements(count, 0);
  for (size_t i = 0; i < count; ++i)
    elements[i] = static_cast<char>(packed[i / 2] >> i % 2 * 4 & 0xf);
  return elements;
}

} // namespace mlir_fuse
