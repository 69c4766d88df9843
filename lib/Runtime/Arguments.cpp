// Checks a call's arguments, and copies those that kernels cannot take.

#include "Runtime/Arguments.h"
#include "Runtime/Layout.h"
#include "Runtime/Wording.h"

#include <algorithm>

namespace mlir_fuse {

static std::string format(DType dtype, Extents shape, bool scalar) {
  return scalar ? "scalar " + std::string(getName(dtype))
                : formatType(dtype, shape);
}

std::string formatArguments(std::span<const Argument> arguments) {
  std::string text;
  for (const Argument &argument : arguments)
    text += (text.empty() ? "" : ", ") +
            format(argument.dtype, argument.shape, argument.scalar);
  return "(" + text + ")";
}

/// A signless integer type also takes unsigned data of its width.
static bool accepts(DType expected, DType given) {
  return expected == given || (isInteger(expected) && isUnsigned(given) &&
                               getBitWidth(expected) == getBitWidth(given));
}

static bool hasType(const Argument &argument, const Parameter &parameter) {
  return argument.scalar == parameter.scalar &&
         accepts(parameter.type.dtype, argument.dtype) &&
         std::ranges::equal(argument.shape, parameter.type.shape,
                            [](int64_t given, int64_t expected) {
                              return given == expected || expected == kDynamic;
                            });
}

/// What is wrong with an argument of the right type, or null.
static const char *findFlaw(const Argument &argument, bool mayBeUnaligned) {
  int64_t width = getByteWidth(argument.dtype);
  std::optional<size_t> bytes = getDenseBytes(argument.shape, argument.dtype);
  if (!bytes)
    return "an extent is negative, or the size does not fit in 64 bits";
  if (!argument.strides.empty() &&
      argument.strides.size() != argument.shape.size())
    return "expected one stride for each extent";
  if (*bytes == 0)
    return nullptr;
  if (isPacked(argument.dtype) && !isRowMajor(argument.shape, argument.strides))
    return "a tensor of 4-bit integers must be dense and row-major";
  if (!argument.data)
    return "its address is null";
  if (!argument.scalar && !mayBeUnaligned &&
      reinterpret_cast<uintptr_t>(argument.data) & (width - 1))
    return "its address is not a multiple of its element's size";
  return nullptr;
}

Status checkArguments(const Signature &signature,
                      std::span<const Argument> arguments,
                      bool readsUnaligned) {
  if (arguments.size() != signature.arguments.size())
    return Error{ErrorCode::InvalidArgument,
                 "@" + signature.name + " takes " +
                     countOf(signature.arguments.size(), "argument") +
                     ", got " + std::to_string(arguments.size())};
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Argument &argument = arguments[i];
    const Parameter &parameter = signature.arguments[i];
    auto refuse = [&](const std::string &why) {
      return Error{ErrorCode::InvalidArgument,
                   "argument " + std::to_string(i) + ": " + why};
    };
    if (!hasType(argument, parameter))
      return refuse(
          "expected " +
          format(parameter.type.dtype, parameter.type.shape, parameter.scalar) +
          ", got " + format(argument.dtype, argument.shape, argument.scalar));
    if (const char *flaw =
            findFlaw(argument, readsUnaligned && !parameter.written))
      return refuse(flaw);
  }
  return {};
}

enum class Direction { Pack, Unpack };

static void copyOnHost(const Argument &argument, char *strided, char *dense,
                       Direction direction) {
  std::vector<int64_t> denseStrides = getDenseStrides(argument.shape);
  int64_t width = getByteWidth(argument.dtype);
  if (direction == Direction::Pack)
    copyStrided(dense, denseStrides, strided, argument.strides, argument.shape,
                width);
  else
    copyStrided(strided, argument.strides, dense, denseStrides, argument.shape,
                width);
}

static Status copyArgument(const Stream &stream, const Argument &argument,
                           char *dense, Direction direction) {
  bool packs = direction == Direction::Pack;
  auto *strided = static_cast<char *>(argument.data);
  int64_t width = getByteWidth(argument.dtype);
  size_t bytes = *getDenseBytes(argument.shape, argument.dtype);
  if (isRowMajor(argument.shape, argument.strides))
    return stream.copy(packs ? dense : strided, packs ? strided : dense, bytes,
                       CopyKind::OnDevice);
  if (stream.getDevice().getInfo().kind == DeviceKind::Cpu) {
    copyOnHost(argument, strided, dense, direction);
    return {};
  }

  Footprint footprint = getFootprint(argument.shape, argument.strides);
  char *lowest = strided + footprint.first * width;
  std::vector<char> hostStrided(footprint.count * width), hostDense(bytes);
  FUSE_TRY(stream.copy(hostStrided.data(), lowest, hostStrided.size(),
                       CopyKind::ToHost));
  if (!packs)
    FUSE_TRY(stream.copy(hostDense.data(), dense, bytes, CopyKind::ToHost));
  copyOnHost(argument, hostStrided.data() - footprint.first * width,
             hostDense.data(), direction);
  const std::vector<char> &changed = packs ? hostDense : hostStrided;
  return stream.copy(packs ? dense : lowest, changed.data(), changed.size(),
                     CopyKind::ToDevice);
}

Status packArgument(const Stream &stream, const Argument &argument,
                    void *dense) {
  return copyArgument(stream, argument, static_cast<char *>(dense),
                      Direction::Pack);
}

Status unpackArgument(const Stream &stream, const Argument &argument,
                      void *dense) {
  return copyArgument(stream, argument, static_cast<char *>(dense),
                      Direction::Unpack);
}

} // namespace mlir_fuse
