// Where the elements of a strided tensor are.

#include "Runtime/Layout.h"

#include <algorithm>
#include <cstring>

namespace mlir_fuse {

static bool isEmpty(Extents shape) {
  return std::ranges::find(shape, 0) != shape.end();
}

std::optional<size_t> getDenseBytes(Extents shape, int64_t elementBytes) {
  int64_t bytes = elementBytes;
  bool overflows = false;
  for (int64_t size : shape) {
    if (size < 0)
      return std::nullopt;
    overflows |= __builtin_mul_overflow(bytes, size, &bytes);
  }
  if (overflows && !isEmpty(shape))
    return std::nullopt;
  return bytes;
}

std::optional<size_t> getDenseBytes(Extents shape, DType dtype) {
  std::optional<size_t> bytes = getDenseBytes(shape, getByteWidth(dtype));
  return bytes && isPacked(dtype) ? (*bytes + 1) / 2 : bytes;
}

int64_t getDenseStride(Extents shape, size_t axis) {
  // Only the strides of an empty tensor can wrap.
  uint64_t stride = 1;
  for (int64_t size : shape.subspan(axis + 1))
    stride *= size;
  return static_cast<int64_t>(stride);
}

std::vector<int64_t> getDenseStrides(Extents shape) {
  std::vector<int64_t> strides(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis)
    strides[axis] = getDenseStride(shape, axis);
  return strides;
}

std::vector<int64_t> getStrides(const Argument &argument) {
  if (argument.strides.empty())
    return getDenseStrides(argument.shape);
  return {argument.strides.begin(), argument.strides.end()};
}

bool isRowMajor(Extents shape, Extents strides) {
  uint64_t dense = 1;
  for (size_t axis = strides.size(); axis-- > 0; dense *= shape[axis])
    if (shape[axis] != 1 && static_cast<uint64_t>(strides[axis]) != dense)
      return isEmpty(shape);
  return true;
}

bool isPlain(const Argument &argument) {
  bool aligned =
      reinterpret_cast<uintptr_t>(argument.data) % kDenseAlignment == 0;
  return argument.scalar || ((aligned || isEmpty(argument.shape)) &&
                             isRowMajor(argument.shape, argument.strides));
}

Footprint getFootprint(Extents shape, Extents strides) {
  if (isEmpty(shape))
    return {};
  Footprint footprint{0, 1};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t reach = (shape[axis] - 1) * strides[axis];
    footprint.first += std::min<int64_t>(reach, 0);
    footprint.count += std::abs(reach);
  }
  return footprint;
}

template <typename Element>
static void copyElements(char *to, Extents toStrides, const char *from,
                         Extents fromStrides, Extents shape) {
  constexpr int64_t kBytes = sizeof(Element);
  if (shape.empty()) {
    std::memcpy(to, from, kBytes);
    return;
  }
  for (int64_t i = 0; i < shape[0]; ++i) {
    char *toRow = to + i * toStrides[0] * kBytes;
    const char *fromRow = from + i * fromStrides[0] * kBytes;
    if (shape.size() == 1)
      std::memcpy(toRow, fromRow, kBytes);
    else
      copyElements<Element>(toRow, toStrides.subspan(1), fromRow,
                            fromStrides.subspan(1), shape.subspan(1));
  }
}

void copyStrided(char *to, Extents toStrides, const char *from,
                 Extents fromStrides, Extents shape, int64_t elementBytes) {
  if (isEmpty(shape))
    return;
  auto *copy = elementBytes == 1   ? copyElements<uint8_t>
               : elementBytes == 2 ? copyElements<uint16_t>
               : elementBytes == 4 ? copyElements<uint32_t>
                                   : copyElements<uint64_t>;
  copy(to, toStrides, from, fromStrides, shape);
}

} // namespace mlir_fuse
