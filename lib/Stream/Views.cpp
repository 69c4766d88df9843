// The ops that only move elements, and the strides that stand in for them.

#include "Runtime/Layout.h"
#include "Stream/Rules.h"

#include <bit>

namespace mlir_fuse {

using namespace detail;
using Form = Operation::Form;

//===- Strides ------------------------------------------------------------===//

/// A group's axes can be cut anew only if they are dense within each other.
static bool regroupStrides(const Operation &op, const Node &source,
                           const Dims &shape, Dims &strides) {
  ReshapeGroup start{0, 0};
  for (int64_t literal : op.literals) {
    auto group = std::bit_cast<ReshapeGroup>(literal);
    std::optional<int64_t> innermost;
    int64_t inside = 1;
    for (int axis = group.sourceEnd; axis-- > start.sourceEnd;) {
      if (source.shape[axis] == 1)
        continue;
      if (!innermost)
        innermost = source.memory.strides[axis];
      if (source.memory.strides[axis] != *innermost * inside)
        return false;
      inside *= source.shape[axis];
    }
    int64_t stride = innermost.value_or(1);
    for (int axis = group.resultEnd; axis-- > start.resultEnd;
         stride *= shape[axis])
      strides[axis] = stride;
    start = group;
  }
  return true;
}

bool detail::makeView(const Operation &op, Node &result) {
  const Node &source = *op.operands[0].node;
  const Dims &old = source.memory.strides;
  Dims strides = getRowMajorStrides(result.shape);
  int64_t offset = 0;
  if (op.form == Form::Reshape) {
    if (!regroupStrides(op, source, result.shape, strides))
      return false;
  } else if (op.kind == OpKind::Transpose) {
    for (size_t axis = 0; axis < old.size(); ++axis)
      strides[axis] = old[op.literals[axis]];
  } else if (op.kind == OpKind::Flip) {
    strides = old;
    for (int64_t axis : op.literals) {
      offset += (source.shape[axis] - 1) * old[axis];
      strides[axis] = -old[axis];
    }
  } else if (op.kind == OpKind::Slice) {
    for (size_t axis = 0; axis < old.size(); ++axis) {
      offset += op.offsets[axis] * old[axis];
      strides[axis] = op.literals[axis] * old[axis];
    }
  } else {
    size_t added = strides.size() - old.size();
    for (size_t axis = 0; axis < strides.size(); ++axis)
      strides[axis] = axis < added || source.shape[axis - added] == 1
                          ? 0
                          : old[axis - added];
  }
  if (isPacked(source.dtype) &&
      (offset % 2 != 0 || !isRowMajor(result.shape, strides)))
    return false;
  result.memory = source.memory;
  result.memory.strides = strides;
  result.memory.data = static_cast<char *>(source.memory.data) +
                       offset * getBitWidth(source.dtype) / 8;
  result.markReady();
  return true;
}

static Tensor recordView(Operation &op, const Tensor &x, const Dims &shape) {
  op.operands = {Value::of(x)};
  if (x.getNode().is(Node::State::Ready) && !std::ranges::count(shape, 0)) {
    Tensor view(new Node(x.getNode().engine, x.getDType(), shape));
    if (makeView(op, view.getNode()))
      return view;
  }
  return record(op, x.getDType(), shape);
}

//===- Views --------------------------------------------------------------===//

Tensor transpose(const Tensor &x, Integers axes) {
  FUSE_TRY_VALUE(order, resolveAxes("transpose", x, axes));
  if (order.size() != x.getShape().size())
    return refuse("transpose", "expected each axis of " + describe(x) +
                                   ", got " + formatList(axes));
  if (std::ranges::is_sorted(order))
    return x;
  Operation op(OpKind::Transpose);
  op.literals = order;
  Dims shape;
  for (int64_t axis : order)
    shape.push_back(x.getShape()[axis]);
  return recordView(op, x, shape);
}

Tensor flip(const Tensor &x, Integers axes) {
  FUSE_TRY_VALUE(flipped, resolveAxes("flip", x, axes));
  if (flipped.empty())
    return x;
  Operation op(OpKind::Flip);
  op.literals = flipped;
  std::ranges::sort(op.literals);
  return recordView(op, x, x.getShape());
}

Tensor broadcast(const Tensor &x, Integers shape) {
  FUSE_TRY(x);
  FUSE_TRY(checkShape(x.getDType(), shape));
  if (std::ranges::equal(x.getShape(), shape))
    return x;
  Dims both = x.getShape();
  if (!broadcastWith(both, shape) || !std::ranges::equal(both, shape))
    return refuse("broadcast",
                  describe(x) + " does not fill " + formatList(shape));
  Operation op(OpKind::Broadcast);
  return recordView(op, x, both);
}

/// The finest groups, of shapes that hold equally many elements and not none.
static Dims findGroups(const Dims &source, const Dims &result) {
  Dims groups;
  ReshapeGroup end{0, 0};
  while (end.sourceEnd < std::ssize(source) &&
         end.resultEnd < std::ssize(result)) {
    int64_t before = source[end.sourceEnd++], after = result[end.resultEnd++];
    while (before != after)
      if (before < after)
        before *= source[end.sourceEnd++];
      else
        after *= result[end.resultEnd++];
    groups.push_back(std::bit_cast<int64_t>(end));
  }
  return groups;
}

Tensor reshape(const Tensor &x, Integers shape) {
  FUSE_TRY(x);
  if (shape.size() > kMaxRank)
    return checkShape(x.getDType(), shape).getError();
  Dims extents(shape);
  int64_t *open = std::ranges::find(extents, -1);
  if (open != extents.end())
    *open = 1;
  FUSE_TRY(checkShape(x.getDType(), extents));
  int64_t count = countElements(x.getShape()), given = countElements(extents);
  if (open != extents.end() && given != 0)
    *open = count / given;
  if (countElements(extents) != count || (open != extents.end() && given == 0))
    return refuse("reshape",
                  describe(x) + " does not fit " + formatList(shape));
  if (extents == x.getNode().shape)
    return x;
  Operation op(Form::Reshape);
  if (count != 0)
    op.literals = findGroups(x.getShape(), extents);
  return recordView(op, x, extents);
}

/// Sets the offsets and steps of `op`, if the slice lies within `x`.
static Status setSlice(Operation &op, const Tensor &x, Integers offsets,
                       Integers shape, Integers steps) {
  FUSE_TRY(x);
  size_t rank = x.getShape().size();
  bool fits =
      offsets.size() == rank && shape.size() == rank && steps.size() == rank;
  for (size_t axis = 0; fits && axis < rank; ++axis) {
    int64_t first = offsets[axis], last = 0;
    fits = steps[axis] != 0 && shape[axis] >= 0 &&
           (shape[axis] == 0 ||
            (!__builtin_mul_overflow(shape[axis] - 1, steps[axis], &last) &&
             !__builtin_add_overflow(first, last, &last) &&
             std::min(first, last) >= 0 &&
             std::max(first, last) < x.getShape()[axis]));
    op.offsets.push_back(first);
    op.literals.push_back(shape[axis] > 1 ? steps[axis] : 1);
  }
  if (fits)
    return {};
  return refuse("slice", describe(x) + " has no slice at " +
                             formatList(offsets) + " of shape " +
                             formatList(shape) + " and steps " +
                             formatList(steps));
}

static bool isWhole(const Operation &op, const Tensor &x, Integers shape) {
  return std::ranges::equal(shape, x.getShape()) &&
         std::ranges::count(op.literals, 1) == std::ssize(shape);
}

Tensor slice(const Tensor &x, Integers offsets, Integers shape,
             Integers steps) {
  Operation op(OpKind::Slice);
  FUSE_TRY(setSlice(op, x, offsets, shape, steps));
  return isWhole(op, x, shape) ? x : recordView(op, x, Dims(shape));
}

//===- Joins --------------------------------------------------------------===//

Tensor updateSlice(const Tensor &x, const Tensor &update, Integers offsets,
                   Integers steps) {
  FUSE_TRY(update);
  std::span<const int64_t> shape = update.getShape();
  Operation op(Form::UpdateSlice);
  FUSE_TRY(setSlice(op, x, offsets, shape, steps));
  if (countElements(shape) == 0)
    return x;
  // The primitive only steps forward.
  Dims backward;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (int64_t &step = op.literals[axis]; step < 0) {
      backward.push_back(static_cast<int64_t>(axis));
      op.offsets[axis] += (shape[axis] - 1) * step;
      step = -step;
    }
  Tensor forward = flip(cast(update, x.getDType()), backward);
  if (forward.failed() ||
      (isWhole(op, x, shape) && forward.getDevice() == x.getDevice()))
    return copyIfBorrowed(forward);
  op.operands = {Value::of(forward), Value::of(x)};
  return record(op, x.getDType(), x.getShape());
}

/// Joins parts that have been checked, and are of one type.
static Tensor join(std::span<const Tensor> parts, int64_t axis) {
  if (parts.size() == 1)
    return parts[0];
  if (parts.size() > kMaxOperands) {
    std::vector<Tensor> joined;
    for (size_t i = 0; i < parts.size(); i += kMaxOperands)
      joined.push_back(join(
          parts.subspan(i, std::min(kMaxOperands, parts.size() - i)), axis));
    return join(joined, axis);
  }
  Operation op(Form::Concat);
  op.literals = {axis};
  int64_t total = 0;
  for (const Tensor &part : parts) {
    FUSE_TRY(part);
    op.operands.push_back(Value::of(part));
    total += part.getShape()[axis];
  }
  Dims shape = parts[0].getShape();
  shape[axis] = total;
  return record(op, parts[0].getDType(), shape);
}

Tensor concat(std::span<const Tensor> parts, int64_t axis) {
  if (parts.empty())
    return refuse("concat", "expected at least one tensor");
  FUSE_TRY_VALUE(axes, resolveAxes("concat", parts[0], {axis}));
  axis = axes[0];
  DType dtype = parts[0].getDType();
  for (const Tensor &part : parts) {
    FUSE_TRY(part);
    Dims shape = part.getShape();
    if (axis < std::ssize(shape))
      shape[axis] = parts[0].getShape()[axis];
    if (shape != parts[0].getNode().shape)
      return refuse("concat", describe(parts[0]) + " and " + describe(part) +
                                  " differ outside axis " +
                                  std::to_string(axis));
    FUSE_TRY_VALUE(promoted, promote(dtype, part.getDType()));
    dtype = promoted;
  }
  std::vector<Tensor> filled;
  for (const Tensor &part : parts)
    if (part.getShape()[axis] != 0)
      filled.push_back(cast(part, dtype));
  return copyIfBorrowed(filled.empty() ? cast(parts[0], dtype)
                                       : join(filled, axis));
}

} // namespace mlir_fuse
