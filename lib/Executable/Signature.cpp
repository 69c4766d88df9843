// Names of element types, and signatures as text and as JSON.

#include "Executable/Json.h"
#include "Executable/Verify.h"

namespace mlir_fuse {

static constexpr std::string_view kDTypeNames[kDTypeCount] = {
    "i1",     "i8",         "i16",        "i32",  "i64", "ui8", "ui16",
    "ui32",   "ui64",       "f16",        "bf16", "f32", "f64", "f8E4M3FN",
    "f8E5M2", "f8E4M3FNUZ", "f8E5M2FNUZ", "i4",   "ui4"};

std::span<const std::string_view> getJsonNames(DType) { return kDTypeNames; }

std::string_view getName(DType dtype) {
  return kDTypeNames[static_cast<size_t>(dtype)];
}

std::optional<DType> parseDType(std::string_view name) {
  if (name == "index")
    return DType::I64;
  if (name.starts_with("si"))
    name.remove_prefix(1);
  const auto *found = std::ranges::find(kDTypeNames, name);
  if (found == std::end(kDTypeNames))
    return std::nullopt;
  return static_cast<DType>(found - kDTypeNames);
}

std::string formatType(DType dtype, std::span<const int64_t> shape) {
  std::string text = std::string(getName(dtype)) + "[";
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    text += axis ? ", " : "";
    text += shape[axis] == kDynamic ? "?" : std::to_string(shape[axis]);
  }
  return text + "]";
}

std::string writeSignature(const Signature &signature) {
  return JsonWriter().write(signature);
}

Expected<Signature> readSignature(std::string_view json) {
  FUSE_TRY_VALUE(signature, JsonReader().read<Signature>(
                                json, ErrorCode::InvalidFile, "signature"));
  FUSE_TRY(verifySignature(signature));
  return std::move(signature);
}

} // namespace mlir_fuse
