// Makes, fetches and prints tensors in host memory.

#include "Runner/HostTensor.h"
#include "Executable/Files.h"
#include "Executable/NarrowTypes.h"
#include "Runtime/Evaluate.h"
#include "Runtime/Layout.h"

#include <bit>
#include <cstring>
#include <random>
#include <sstream>

namespace mlir_fuse {

constexpr size_t kElementsShown = 6;

size_t HostTensor::countElements() const { return *getDenseBytes(shape, 1); }

static uint64_t makeRandomBits(DType dtype, uint64_t random,
                               uint64_t integerBound) {
  float fraction = static_cast<float>(random >> 40) * 0x1p-24f;
  switch (dtype) {
  case DType::F64:
    return std::bit_cast<uint64_t>(static_cast<double>(random >> 11) * 0x1p-53);
  case DType::F32:
    return std::bit_cast<uint32_t>(fraction);
  case DType::I1:
    return random >> 63;
  default:
    break;
  }
  if (!isFloat(dtype))
    return (random >> 32) * integerBound >> 32;
  // Rounding down keeps it below 1.
  const FloatFormat &format = getFloatFormat(dtype);
  uint32_t bits = format.encode(fraction);
  return bits - (format.decode(bits) > fraction);
}

Expected<HostTensor> makeRandomTensor(DType dtype, std::vector<int64_t> shape,
                                      uint64_t seed, int64_t integerBound) {
  int64_t width = getByteWidth(dtype);
  std::optional<size_t> bytes = getDenseBytes(shape, width);
  if (!bytes || *bytes > getHostMemoryBytes() / 2)
    return Error{ErrorCode::OutOfMemory,
                 "out of memory: the host cannot hold " +
                     formatType(dtype, shape)};
  HostTensor tensor{dtype, std::move(shape), std::string(*bytes, 0)};
  std::mt19937_64 generator(seed);
  for (size_t offset = 0; offset < *bytes; offset += width) {
    uint64_t bits = makeRandomBits(dtype, generator(), integerBound);
    std::memcpy(&tensor.bytes[offset], &bits, width);
  }
  if (isPacked(dtype))
    tensor.bytes = packNibbles(tensor.bytes);
  return tensor;
}

Expected<HostTensor> download(const Stream &stream, const Result &result) {
  Extents shape = result.getShape(), strides = result.getStrides();
  int64_t width = getByteWidth(result.dtype);
  Footprint footprint = getFootprint(shape, strides);
  std::string bytes(*getDenseBytes({&footprint.count, 1}, result.dtype), 0);
  FUSE_TRY(stream.copy(
      bytes.data(), static_cast<char *>(result.data) + footprint.first * width,
      bytes.size(), CopyKind::ToHost));
  if (!isRowMajor(shape, strides)) {
    std::string dense(*getDenseBytes(shape, width), 0);
    copyStrided(dense.data(), getDenseStrides(shape),
                bytes.data() - footprint.first * width, strides, shape, width);
    bytes = std::move(dense);
  }
  return HostTensor{
      result.dtype, {shape.begin(), shape.end()}, std::move(bytes)};
}

static void printElement(std::ostream &out, DType dtype, uint64_t bits) {
  auto low = static_cast<uint32_t>(bits);
  if (dtype == DType::F64)
    out << std::bit_cast<double>(bits);
  else if (dtype == DType::F32)
    out << std::bit_cast<float>(low);
  else if (isFloat(dtype))
    out << getFloatFormat(dtype).decode(low);
  else if (dtype == DType::I1)
    out << (bits ? "true" : "false");
  else if (isUnsigned(dtype))
    out << bits;
  else
    out << signExtend(bits, getBitWidth(dtype));
}

std::string summarize(const HostTensor &tensor) {
  std::ostringstream out;
  out << formatType(tensor.dtype, tensor.shape);
  size_t width = getByteWidth(tensor.dtype), count = tensor.countElements();
  size_t shown = std::min(count, kElementsShown);
  std::string first = isPacked(tensor.dtype)
                          ? unpackNibbles(tensor.bytes, shown)
                          : tensor.bytes.substr(0, shown * width);
  for (size_t i = 0; i < shown; ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, &first[i * width], width);
    printElement(out << (i ? ", " : " = "), tensor.dtype, bits);
  }
  if (count > kElementsShown)
    out << ", ...";
  return out.str();
}

} // namespace mlir_fuse
