// Element types, and what an entry takes and returns.

#ifndef MLIR_FUSE_EXECUTABLE_SIGNATURE_H
#define MLIR_FUSE_EXECUTABLE_SIGNATURE_H

#include "mlir-fuse/Executable/Error.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace mlir_fuse {

/// Signless and signed integers are both I*, and `index` is I64. An I1 takes
/// one byte. I4 and U4 are packed: a tensor of them is dense and row-major,
/// with each even element in the low half of a byte and the next in the high
/// half.
enum class DType : uint8_t {
  I1,
  I8,
  I16,
  I32,
  I64,
  U8,
  U16,
  U32,
  U64,
  F16,
  BF16,
  F32,
  F64,
  F8E4M3FN,
  F8E5M2,
  F8E4M3FNUZ,
  F8E5M2FNUZ,
  I4,
  U4
};
constexpr int kDTypeCount = static_cast<int>(DType::U4) + 1;

/// The bits that an element of a tensor takes in memory.
constexpr int64_t getBitWidth(DType dtype) {
  constexpr int8_t widths[kDTypeCount] = {8,  8,  16, 32, 64, 8, 16, 32, 64, 16,
                                          16, 32, 64, 8,  8,  8, 8,  4,  4};
  return widths[static_cast<int>(dtype)];
}
/// The bytes of one element by itself, such as a scalar.
constexpr int64_t getByteWidth(DType dtype) {
  return (getBitWidth(dtype) + 7) / 8;
}
constexpr bool isPacked(DType dtype) { return getBitWidth(dtype) < 8; }
constexpr bool isFloat(DType dtype) {
  return dtype >= DType::F16 && dtype <= DType::F8E5M2FNUZ;
}
constexpr bool isUnsigned(DType dtype) {
  return (dtype >= DType::U8 && dtype <= DType::U64) || dtype == DType::U4;
}
constexpr bool isInteger(DType dtype) {
  return dtype != DType::I1 && !isFloat(dtype);
}

/// MLIR's spelling: "i1", "i8", "ui8", "bf16".
std::string_view getName(DType dtype);
/// Also takes "si8" and the like, and "index".
std::optional<DType> parseDType(std::string_view name);

constexpr int64_t kDynamic = -1;
constexpr size_t kMaxRank = 16;

struct TensorType {
  DType dtype = DType::F32;
  /// Extents, or kDynamic.
  std::vector<int64_t> shape;

  bool operator==(const TensorType &) const = default;
};

/// "f32[8, ?]".
std::string formatType(DType dtype, std::span<const int64_t> shape);

struct Parameter {
  TensorType type;
  /// Passed by value; its shape is empty.
  bool scalar = false;
  /// Any strides and alignment. Otherwise dense, row-major and 16-byte aligned.
  bool strided = false;
  /// The caller gives its contents up.
  bool donated = false;
  /// Some kernel stores into it.
  bool written = false;
};

struct Signature {
  std::string name;
  std::vector<Parameter> arguments;
  /// A scalar result is a 0-d tensor.
  std::vector<TensorType> results;
};

/// To and from JSON.
std::string writeSignature(const Signature &signature);
Expected<Signature> readSignature(std::string_view json);

} // namespace mlir_fuse

#endif // MLIR_FUSE_EXECUTABLE_SIGNATURE_H
