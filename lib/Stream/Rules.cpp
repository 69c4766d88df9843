// The rules for types, scalars, shapes and axes that ops share.

#include "Stream/Rules.h"
#include "Executable/NarrowTypes.h"

#include <bit>
#include <cmath>
#include <utility>

namespace mlir_fuse {

using namespace detail;

/// As in the compiler: offsets in bytes and their products must fit 64 bits.
constexpr int64_t kMaxElements = int64_t{1} << 56;

static std::string nameOf(DType dtype) { return std::string(getName(dtype)); }

Error detail::refuse(std::string_view op, const std::string &why) {
  return {ErrorCode::InvalidArgument, std::string(op) + ": " + why};
}

std::string detail::describe(const Tensor &tensor) {
  return formatType(tensor.getDType(), tensor.getShape());
}

std::string detail::formatList(std::span<const int64_t> values) {
  std::string text;
  for (int64_t value : values)
    text += (text.empty() ? "" : ", ") + std::to_string(value);
  return "[" + text + "]";
}

//===- Types --------------------------------------------------------------===//

Expected<DType> promote(DType a, DType b) {
  auto rank = [](DType dtype) {
    return std::tuple(isFloat(dtype), isInteger(dtype), getBitWidth(dtype),
                      isUnsigned(dtype));
  };
  auto [low, high] = std::ranges::minmax(a, b, {}, rank);
  if (a != b && rank(a) == rank(b)) {
    // As in PyTorch and JAX, two kinds of 8-bit float do not mix.
    if (getBitWidth(a) == 16)
      return DType::F32;
  } else if (low == DType::I1 || isUnsigned(low) || !isUnsigned(high)) {
    return high;
  } else {
    for (DType wide : {DType::I8, DType::I16, DType::I32, DType::I64})
      if (getBitWidth(wide) > getBitWidth(high))
        return wide;
  }
  return Error{ErrorCode::InvalidArgument,
               "no type holds both " + nameOf(a) + " and " + nameOf(b)};
}

static const char *findMismatch(OpDomain domain, DType dtype) {
  if (domain == OpDomain::Number && dtype == DType::I1)
    return "numbers";
  if (domain == OpDomain::Integer && !isInteger(dtype))
    return "integers";
  if (domain == OpDomain::Bits && isFloat(dtype))
    return "integers or booleans";
  return nullptr;
}

Expected<DType> detail::getOperandType(const OpInfo &info,
                                       std::span<const Operand> operands) {
  DType dtype = DType::I1;
  bool needsFloat = info.domain == OpDomain::Float, needsNumber = false;
  for (const Operand &operand : operands) {
    if (operand.tensor) {
      Expected<DType> promoted = promote(dtype, operand.tensor->getDType());
      if (promoted.failed())
        return refuse(info.name, promoted.getError().message);
      dtype = *promoted;
    } else {
      needsFloat |= std::holds_alternative<double>(operand.scalar);
      needsNumber |= !std::holds_alternative<bool>(operand.scalar);
    }
  }
  // The result of a comparison would not show that its integers were rounded.
  bool compares = info.result == OpResultRule::Bool && operands.size() == 2;
  if (needsFloat && !isFloat(dtype))
    dtype = compares ? DType::F64 : kDefaultFloat;
  else if (needsNumber && dtype == DType::I1)
    dtype = kDefaultInteger;
  if (const char *wanted = findMismatch(info.domain, dtype))
    return refuse(info.name,
                  std::string("expected ") + wanted + ", got " + nameOf(dtype));
  return dtype;
}

//===- Scalars ------------------------------------------------------------===//

template <typename T>
static uint64_t toFloatBits(T value, DType dtype) {
  if (dtype == DType::F32)
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  if (dtype == DType::F64)
    return std::bit_cast<uint64_t>(static_cast<double>(value));
  return getFloatFormat(dtype).encode(static_cast<double>(value));
}

template <typename T>
static Expected<Value> convert(T value, DType dtype) {
  if (isFloat(dtype))
    return Value{nullptr, dtype, toFloatBits(value, dtype)};
  if (dtype == DType::I1)
    return Value{nullptr, dtype, value != 0};
  uint64_t largest =
      UINT64_MAX >> (64 - getBitWidth(dtype) + !isUnsigned(dtype));
  int64_t smallest = isUnsigned(dtype) ? 0 : static_cast<int64_t>(~largest);
  if constexpr (std::is_floating_point_v<T>) {
    if (value >= 0 && value < 0x1p64)
      return convert(static_cast<uint64_t>(value), dtype);
    if (value < 0 && value >= -0x1p63)
      return convert(static_cast<int64_t>(value), dtype);
  } else if (std::cmp_greater_equal(+value, smallest) &&
             std::cmp_less_equal(+value, largest)) {
    return Value{nullptr, dtype, static_cast<uint64_t>(value)};
  }
  return Error{ErrorCode::InvalidArgument,
               "the scalar " + std::to_string(value) + " does not fit " +
                   nameOf(dtype)};
}

Expected<Value> detail::convertScalar(const Scalar &scalar, DType dtype) {
  return std::visit([&](auto value) { return convert(value, dtype); }, scalar);
}

//===- Shapes -------------------------------------------------------------===//

Status detail::checkShape(DType dtype, std::span<const int64_t> shape) {
  const char *flaw = shape.size() > kMaxRank ? "over 16 axes" : nullptr;
  int64_t count = 1;
  for (int64_t extent : shape)
    if (extent < 0)
      flaw = "a negative extent";
    else if (__builtin_mul_overflow(count, std::max<int64_t>(extent, 1),
                                    &count) ||
             count > kMaxElements)
      flaw = "over 2^56 elements";
  if (!flaw)
    return {};
  return Error{ErrorCode::InvalidArgument,
               "a tensor cannot have " + std::string(flaw) + ", got " +
                   nameOf(dtype) + formatList(shape)};
}

int64_t detail::countElements(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (int64_t extent : shape)
    count *= extent;
  return count;
}

Dims detail::getRowMajorStrides(const Dims &shape) {
  Dims strides = shape;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis])
    strides[axis] = stride;
  return strides;
}

bool detail::broadcastWith(Dims &shape, std::span<const int64_t> other) {
  std::span<const int64_t> longer = shape, shorter = other;
  if (longer.size() < shorter.size())
    std::swap(longer, shorter);
  Dims both = longer;
  int64_t *extent = both.end() - shorter.size();
  for (int64_t own : shorter) {
    if (*extent == 1)
      *extent = own;
    else if (own != 1 && own != *extent)
      return false;
    ++extent;
  }
  shape = both;
  return true;
}

Expected<Dims> detail::resolveAxes(std::string_view op, const Tensor &x,
                                   Integers axes) {
  FUSE_TRY(x);
  int64_t rank = std::ssize(x.getShape());
  Dims resolved;
  for (int64_t axis : axes) {
    if (axis < -rank || axis >= rank)
      return refuse(op,
                    "no axis " + std::to_string(axis) + " in " + describe(x));
    axis += axis < 0 ? rank : 0;
    if (std::ranges::count(resolved, axis))
      return refuse(op, "an axis is twice in " + formatList(axes));
    resolved.push_back(axis);
  }
  return resolved;
}

} // namespace mlir_fuse
