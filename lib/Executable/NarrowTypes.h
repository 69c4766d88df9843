// The host's view of the element types that C++ lacks.

#ifndef MLIR_FUSE_LIB_EXECUTABLE_NARROWTYPES_H
#define MLIR_FUSE_LIB_EXECUTABLE_NARROWTYPES_H

#include "mlir-fuse/Executable/Signature.h"

namespace mlir_fuse {

/// How a float of 8 or 16 bits is encoded.
struct FloatFormat {
  int fractionBits, bias;
  uint32_t signBit;
  /// The bits that follow those of the largest number: infinity's, or NaN's.
  uint32_t overflow;
  uint32_t nan;

  bool hasInfinity() const { return overflow != nan; }
  /// The fnuz types have their one NaN where the others have -0.
  bool hasNegativeZero() const { return nan != signBit; }

  /// Rounds once, to nearest even.
  uint32_t encode(double value) const;
  double decode(uint32_t bits) const;
};

/// `dtype` is a float of 8 or 16 bits.
const FloatFormat &getFloatFormat(DType dtype);

/// Puts the low halves of each two bytes into one, and the way back.
std::string packNibbles(std::string_view elements);
std::string unpackNibbles(std::string_view packed, size_t count);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_EXECUTABLE_NARROWTYPES_H
