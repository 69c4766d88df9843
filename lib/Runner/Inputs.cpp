// The inputs of one run: from .npy files, or made up.

#include "Runner/Inputs.h"
#include "Executable/Files.h"
#include "Runner/Npy.h"
#include "Runtime/System.h"
#include "Runtime/Wording.h"

#include <algorithm>

namespace mlir_fuse {

/// Of a dynamic extent, where there is no --shape.
constexpr int64_t kDefaultExtent = 32;
constexpr int64_t kMaxIntegerBound = 8;

Expected<std::vector<HostTensor>>
readInputs(const Signature &signature, std::span<const std::string> paths) {
  if (paths.size() != signature.arguments.size())
    return Error{ErrorCode::InvalidArgument,
                 "@" + signature.name + " takes " +
                     countOf(signature.arguments.size(), "input") + ", got " +
                     std::to_string(paths.size())};
  std::vector<HostTensor> inputs;
  for (const std::string &path : paths) {
    FUSE_TRY_VALUE(bytes, readFile(path));
    Expected<HostTensor> tensor = readNpy(
        std::move(bytes), signature.arguments[inputs.size()].type.dtype);
    if (tensor.failed())
      return Error{ErrorCode::InvalidFile,
                   path + ": " + tensor.getError().message};
    inputs.push_back(std::move(*tensor));
  }
  return inputs;
}

static Expected<std::vector<int64_t>> parseShape(const std::string &text) {
  std::vector<int64_t> shape;
  for (size_t begin = 0, end = 0; end != std::string::npos; begin = end + 1) {
    end = text.find_first_of("x,", begin);
    std::optional<int64_t> size = parseCount(text.substr(begin, end - begin));
    if (!size)
      return Error{ErrorCode::InvalidArgument,
                   "expected a shape such as 7x33, got '" + text + "'"};
    shape.push_back(*size);
  }
  return shape;
}

/// Lines `text` up with the last axes of `type`, as broadcasting does; or, if
/// it is shorter than the rank, with the dynamic ones.
static Expected<std::vector<int64_t>> fillShape(const TensorType &type,
                                                const std::string &text) {
  FUSE_TRY_VALUE(given, parseShape(text));
  std::vector<int64_t> shape = type.shape;
  bool coversAll = given.size() >= shape.size();
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != kDynamic && !coversAll)
      continue;
    if (given.empty())
      return Error{ErrorCode::InvalidArgument,
                   "--shape " + text + " has too few extents for " +
                       formatType(type.dtype, type.shape)};
    if (shape[axis] == kDynamic)
      shape[axis] = given.back();
    given.pop_back();
  }
  return shape;
}

/// Random integers may be indices, so they stay below every extent but 0 and 1.
static int64_t getIntegerBound(std::span<const TensorType> types) {
  int64_t bound = kMaxIntegerBound;
  for (const TensorType &type : types)
    for (int64_t size : type.shape)
      bound = size > 1 ? std::min(bound, size) : bound;
  return bound;
}

static bool isDynamic(const Parameter &parameter) {
  return std::ranges::count(parameter.type.shape, kDynamic) > 0;
}

Expected<std::vector<HostTensor>>
makeRandomInputs(const Signature &signature,
                 std::span<const std::string> shapes, uint64_t seed) {
  for (const std::string &shape : shapes)
    FUSE_TRY(parseShape(shape));
  size_t dynamic = std::ranges::count_if(signature.arguments, isDynamic);
  if (shapes.size() > 1 && shapes.size() != dynamic)
    return Error{ErrorCode::InvalidArgument,
                 "expected one --shape, or one for each of the " +
                     std::to_string(dynamic) + " dynamic arguments, got " +
                     std::to_string(shapes.size())};

  std::vector<TensorType> types;
  for (const Parameter &parameter : signature.arguments) {
    TensorType &type = types.emplace_back(parameter.type);
    if (isDynamic(parameter) && !shapes.empty()) {
      FUSE_TRY_VALUE(filled, fillShape(type, shapes.front()));
      type.shape = filled;
      shapes = shapes.subspan(shapes.size() > 1 ? 1 : 0);
    }
    std::ranges::replace(type.shape, kDynamic, kDefaultExtent);
  }

  int64_t bound =
      std::min(getIntegerBound(types), getIntegerBound(signature.results));
  std::vector<HostTensor> inputs;
  for (const auto &[dtype, shape] : types) {
    FUSE_TRY_VALUE(tensor, makeRandomTensor(dtype, shape,
                                            seed * types.size() + inputs.size(),
                                            bound));
    inputs.push_back(std::move(tensor));
  }
  return inputs;
}

} // namespace mlir_fuse
