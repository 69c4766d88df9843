// NumPy's .npy format.

#include "Runner/Npy.h"
#include "Executable/NarrowTypes.h"
#include "Executable/Verify.h"
#include "Runtime/Layout.h"
#include "Runtime/System.h"

#include <algorithm>
#include <cstring>

namespace mlir_fuse {

constexpr std::string_view kMagic = "\223NUMPY";
/// The magic, then a major and a minor version.
constexpr size_t kLengthOffset = kMagic.size() + 2;
constexpr size_t kDataAlignment = 64;
/// In the order of DType.
constexpr std::string_view kTypeCodes[kDTypeCount] = {
    "b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2",
    "V2", "f4", "f8", "V1", "V1", "V1", "V1", "V1", "V1"};
/// What ml_dtypes writes for f8E5M2, and NumPy cannot read.
constexpr std::string_view kE5M2Code = "f1";

static Error refuse(const std::string &why) {
  return {ErrorCode::InvalidFile, why};
}

namespace {
struct Header {
  DType dtype = DType::F32;
  bool bigEndian = false, fortranOrder = false;
  std::vector<int64_t> shape;
};

/// Reads the Python dictionary at the head of a file.
class HeaderParser {
public:
  HeaderParser(std::string_view text, DType expected)
      : rest(text), expected(expected) {}

  Expected<Header> parse() {
    std::vector<std::string_view> missing = {"descr", "fortran_order", "shape"};
    if (!accept("{"))
      return malformed();
    while (!accept("}")) {
      std::optional<std::string_view> key = parseString();
      if (!key || !std::erase(missing, *key) || !accept(":"))
        return malformed();
      FUSE_TRY(key == "descr"   ? parseType()
               : key == "shape" ? parseShape()
                                : parseOrder());
      if (!accept(",") && !rest.starts_with('}'))
        return malformed();
    }
    if (!missing.empty())
      return refuse("the .npy header has no '" + std::string(missing[0]) + "'");
    return header;
  }

private:
  static Error malformed() { return refuse("the .npy header is malformed"); }

  std::string_view take(size_t count) {
    std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(taken.size());
    return taken;
  }

  bool accept(std::string_view token) {
    take(rest.find_first_not_of(" \t\r\n"));
    if (!rest.starts_with(token))
      return false;
    take(token.size());
    return true;
  }

  std::optional<std::string_view> parseString() {
    for (std::string_view quote : {"'", "\""}) {
      if (!accept(quote))
        continue;
      std::string_view text = take(rest.find(quote));
      return accept(quote) ? std::optional(text) : std::nullopt;
    }
    return std::nullopt;
  }

  Status parseType() {
    std::optional<std::string_view> descr = parseString();
    if (!descr)
      return refuse("expected an array of numbers, got one of records");
    std::string_view code = *descr;
    header.bigEndian = code.starts_with('>');
    code.remove_prefix(code.find_first_of("<>|=") == 0 ? 1 : 0);
    if (code == kE5M2Code) {
      header.dtype = DType::F8E5M2;
      return {};
    }
    if (code == kTypeCodes[static_cast<size_t>(expected)]) {
      header.dtype = expected;
      return {};
    }
    if (code == "V1")
      return refuse("expected " + std::string(getName(expected)) +
                    ", got 8-bit floats or 4-bit integers");
    const auto *found = std::ranges::find(kTypeCodes, code);
    if (found == std::end(kTypeCodes))
      return refuse("expected booleans, integers or floats of up to 64 bits, "
                    "got the type '" +
                    std::string(descr->substr(0, 16)) + "'");
    header.dtype = static_cast<DType>(found - kTypeCodes);
    return {};
  }

  Status parseOrder() {
    header.fortranOrder = accept("True");
    if (!header.fortranOrder && !accept("False"))
      return malformed();
    return {};
  }

  Status parseShape() {
    if (!accept("("))
      return malformed();
    while (!accept(")")) {
      std::optional<int64_t> size =
          parseCount(take(rest.find_first_not_of("0123456789")));
      // Python 2 wrote long integers so.
      accept("L");
      if (!size || (!accept(",") && !rest.starts_with(')')))
        return malformed();
      if (header.shape.size() == kMaxRank)
        return refuse("expected a rank of at most " + std::to_string(kMaxRank));
      header.shape.push_back(*size);
    }
    return {};
  }

  std::string_view rest;
  DType expected;
  Header header;
};
} // namespace

/// The header's text, which the data follows.
static Expected<std::string_view> findHeader(std::string_view file) {
  if (file.starts_with("PK"))
    return refuse("expected a .npy file, got a zip archive such as .npz");
  if (!file.starts_with(kMagic))
    return refuse("not a .npy file");
  Error truncated = refuse("the .npy file is truncated inside its header");
  if (file.size() < kLengthOffset + sizeof(uint32_t))
    return truncated;
  auto version = static_cast<unsigned char>(file[kMagic.size()]);
  if (version < 1 || version > 3)
    return refuse("expected .npy version 1, 2 or 3, got " +
                  std::to_string(version));
  size_t lengthBytes = version == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &file[kLengthOffset], lengthBytes);
  std::string_view text = file.substr(kLengthOffset + lengthBytes, length);
  if (text.size() != length)
    return truncated;
  return text;
}

Expected<HostTensor> readNpy(std::string bytes, DType expected) {
  FUSE_TRY_VALUE(text, findHeader(bytes));
  FUSE_TRY_VALUE(header, HeaderParser(text, expected).parse());
  bytes.erase(0, text.data() + text.size() - bytes.data());
  int64_t width = getByteWidth(header.dtype);
  std::optional<size_t> size = getDenseBytes(header.shape, width);
  if (size != bytes.size())
    return refuse(std::string("the .npy file is ") +
                  (size && *size < bytes.size() ? "too long" : "truncated") +
                  ": " + formatType(header.dtype, header.shape) + " takes " +
                  (size ? std::to_string(*size) : "over 2^63") +
                  " bytes, and it has " + std::to_string(bytes.size()));

  if (header.bigEndian)
    for (auto element = bytes.begin(); element != bytes.end(); element += width)
      std::reverse(element, element + width);
  if (header.dtype == DType::I1)
    for (char &byte : bytes)
      byte = byte != 0;
  if (header.fortranOrder) {
    std::vector<int64_t> strides = getDenseStrides(
        std::vector<int64_t>(header.shape.rbegin(), header.shape.rend()));
    std::ranges::reverse(strides);
    std::string dense(bytes.size(), 0);
    copyStrided(dense.data(), getDenseStrides(header.shape), bytes.data(),
                strides, header.shape, width);
    bytes = std::move(dense);
  }
  if (isPacked(header.dtype))
    bytes = packNibbles(bytes);
  return HostTensor{header.dtype, std::move(header.shape), std::move(bytes)};
}

std::string writeNpy(const HostTensor &tensor) {
  std::string text = "{'descr': '";
  text += getByteWidth(tensor.dtype) == 1 ? '|' : '<';
  text += kTypeCodes[static_cast<size_t>(tensor.dtype)];
  text += "', 'fortran_order': False, 'shape': (";
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis)
    text += (axis ? ", " : "") + std::to_string(tensor.shape[axis]);
  text += tensor.shape.size() == 1 ? ",), }" : "), }";

  constexpr size_t kTextOffset = kLengthOffset + 2;
  size_t length =
      alignUp(kTextOffset + text.size() + 1, kDataAlignment) - kTextOffset;
  text.resize(length - 1, ' ');
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(length), static_cast<char>(length >> 8)};
  file.append(text).append("\n");
  if (isPacked(tensor.dtype))
    return file.append(unpackNibbles(tensor.bytes, tensor.countElements()));
  return file.append(tensor.bytes);
}

} // namespace mlir_fuse
