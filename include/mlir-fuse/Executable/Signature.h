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
/// one byte.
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
  F64
};

constexpr int64_t getByteWidth(DType dtype) {
  constexpr int8_t widths[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
  return widths[static_cast<int>(dtype)];
}
constexpr bool isFloat(DType dtype) { return dtype >= DType::F16; }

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
