// The ops that compute: checks each call, and finds its type and shape.

#include "Stream/Engine.h"
#include "Stream/Rules.h"

#include <bit>

namespace mlir_fuse {

using namespace detail;

static Status checkFamily(OpKind kind, OpFamily family, const char *function) {
  if (getOpInfo(kind).family == family)
    return {};
  return refuse(function,
                "it does not take the op " + std::string(getOpInfo(kind).name));
}

static DType getResultType(const OpInfo &info, DType operands) {
  return info.result == OpResultRule::Bool    ? DType::I1
         : info.result == OpResultRule::Index ? DType::I64
                                              : operands;
}

static Error refuseShapes(OpKind kind, std::span<const Operand> operands) {
  std::string types;
  for (const Operand &operand : operands)
    if (operand.tensor)
      types += (types.empty() ? "" : " and ") + describe(*operand.tensor);
  return refuse(getOpInfo(kind).name,
                "the shapes of " + types + " do not go together");
}

namespace {
/// An op of the table whose operands are brought to one type.
class NamedOp : public Operation {
public:
  explicit NamedOp(OpKind kind) : Operation(kind), info(getOpInfo(kind)) {}

  /// Adds operands, after the casts that promotion asks for.
  Status addPromoted(std::span<const Operand> list) {
    for (const Operand &operand : list)
      if (operand.tensor)
        FUSE_TRY(*operand.tensor);
    FUSE_TRY_VALUE(promoted, getOperandType(info, list));
    dtype = promoted;
    for (const Operand &operand : list)
      FUSE_TRY(add(operand, dtype));
    return {};
  }

  Status add(const Operand &operand, DType wanted) {
    const Tensor *tensor = operand.tensor;
    if (!tensor) {
      FUSE_TRY_VALUE(scalar, convertScalar(operand.scalar, wanted));
      operands.push_back(scalar);
      return {};
    }
    if (tensor->getDType() != wanted)
      tensor = &(casts[operands.size()] = cast(*tensor, wanted));
    FUSE_TRY(*tensor);
    operands.push_back(Value::of(*tensor));
    return {};
  }

  Status setAxes(const Tensor &x, Integers axes) {
    FUSE_TRY_VALUE(resolved, resolveAxes(info.name, x, axes));
    std::ranges::sort(resolved);
    literals = resolved;
    return {};
  }

  Tensor record(const Dims &shape) {
    return detail::record(*this, getResultType(info, dtype), shape);
  }

  Tensor recordBroadcasting(std::span<const Operand> list) {
    Dims shape;
    for (const Value &operand : operands)
      if (operand.node && !broadcastWith(shape, operand.node->shape))
        return refuseShapes(kind, list);
    return record(shape);
  }

  const OpInfo &info;

private:
  DType dtype = DType::I1;
  Tensor casts[4];
};
} // namespace

static Status checkArity(const OpInfo &info, size_t fewest, size_t count) {
  if (count >= fewest && count <= info.arity)
    return {};
  return refuse(info.name, "expected " + std::to_string(info.arity) +
                               " operands, got " + std::to_string(count));
}

Tensor full(const Device &device, DType dtype, Integers shape, Operand value) {
  FUSE_TRY(checkShape(dtype, shape));
  if (value.tensor)
    return broadcast(copyIfBorrowed(cast(*value.tensor, dtype)), shape);
  FUSE_TRY_VALUE(scalar, convertScalar(value.scalar, dtype));
  Operation op(Operation::Form::Full);
  op.operands = {scalar};
  return record(Engine::get(device), op, dtype, Dims(shape));
}

Tensor iota(const Device &device, int64_t count) {
  Operation op(Operation::Form::Iota);
  return record(Engine::get(device), op, DType::I64, {count});
}

static bool isTwo(const Operand &operand) {
  return !operand.tensor &&
         (operand.scalar == Scalar(int64_t{2}) || operand.scalar == Scalar(2.));
}

Tensor apply(OpKind kind, std::span<const Operand> operands) {
  NamedOp op(kind);
  FUSE_TRY(checkFamily(kind, OpFamily::Elementwise, "apply"));
  if (op.info.result == OpResultRule::Chosen)
    return refuse(op.info.name, "it needs a type, and has its own function");
  FUSE_TRY(checkArity(op.info, op.info.arity, operands.size()));
  // A kernel never sees a scalar's value, so it could not spare itself the pow.
  if (kind == OpKind::Pow && isTwo(operands[1]) && operands[0].tensor &&
      isFloat(operands[0].tensor->getDType()))
    return apply(OpKind::Square, operands.first(1));
  bool selects = kind == OpKind::Select;
  if (selects)
    FUSE_TRY(op.add(operands[0], DType::I1));
  FUSE_TRY(op.addPromoted(operands.subspan(selects)));
  return op.recordBroadcasting(operands);
}

Tensor divide(Operand x, Operand y) {
  auto holdsFloats = [](const Operand &operand) {
    return operand.tensor && isFloat(operand.tensor->getDType());
  };
  if (holdsFloats(x) || holdsFloats(y) || (!x.tensor && !y.tensor))
    return apply(OpKind::Div, x, y);
  return x.tensor ? apply(OpKind::Div, cast(*x.tensor, kDefaultFloat), y)
                  : apply(OpKind::Div, x, cast(*y.tensor, kDefaultFloat));
}

static Tensor convert(OpKind kind, const Tensor &x, DType dtype) {
  if (x.failed() || x.getDType() == dtype)
    return x;
  Operation op(kind);
  op.operands = {Value::of(x)};
  return record(op, dtype, x.getNode().shape);
}

Tensor cast(const Tensor &x, DType dtype) {
  return convert(OpKind::Cast, x, dtype);
}

Tensor bitcast(const Tensor &x, DType dtype) {
  FUSE_TRY(x);
  if (getBitWidth(x.getDType()) != getBitWidth(dtype) ||
      (x.getDType() == DType::I1) != (dtype == DType::I1))
    return refuse("bitcast", std::string(getName(dtype)) +
                                 " is not as wide as the elements of " +
                                 describe(x));
  return convert(OpKind::Bitcast, x, dtype);
}

// The compiler would return the very argument for an op that it can fold.
Tensor copy(const Tensor &x) { return apply(OpKind::Select, true, x, false); }

Tensor copyIfBorrowed(const Tensor &x) {
  const Node &node = x.getNode();
  return node.is(Node::State::Ready) && node.memory.borrowed ? copy(x) : x;
}

static Tensor widenIntegers(const Tensor &x) {
  DType dtype = x.getDType();
  return isFloat(dtype)
             ? x
             : cast(x, isUnsigned(dtype) ? DType::U64 : kDefaultInteger);
}

Tensor reduce(OpKind kind, const Tensor &x, Integers axes, bool keepDims,
              double correction) {
  NamedOp op(kind);
  if (op.info.family == OpFamily::Moment)
    op.parameter = correction;
  else
    FUSE_TRY(checkFamily(kind, OpFamily::Reduction, "reduce"));
  FUSE_TRY(op.setAxes(x, axes));
  Tensor wide =
      kind == OpKind::Sum || kind == OpKind::Prod ? widenIntegers(x) : x;
  FUSE_TRY(op.addPromoted({{wide}}));
  op.keepDims = keepDims;

  bool needsElements = kind == OpKind::Min || kind == OpKind::Max ||
                       op.info.result == OpResultRule::Index;
  Dims shape;
  for (int64_t axis = 0; int64_t extent : x.getShape()) {
    if (!std::ranges::count(op.literals, axis++))
      shape.push_back(extent);
    else if (extent == 0 && needsElements)
      return refuse(op.info.name, "no elements along axis " +
                                      std::to_string(axis - 1) + " of " +
                                      describe(x));
    else if (keepDims)
      shape.push_back(1);
  }
  return op.record(shape);
}

Tensor softmax(OpKind kind, const Tensor &x, int64_t axis) {
  NamedOp op(kind);
  FUSE_TRY(checkFamily(kind, OpFamily::Softmax, "softmax"));
  FUSE_TRY(op.setAxes(x, {axis}));
  FUSE_TRY(op.addPromoted({{x}}));
  return op.record(x.getShape());
}

Tensor normalize(OpKind kind, std::span<const Operand> operands, Integers axes,
                 double epsilon) {
  NamedOp op(kind);
  FUSE_TRY(checkFamily(kind, OpFamily::Norm, "normalize"));
  FUSE_TRY(checkArity(op.info, 1, operands.size()));
  if (!operands[0].tensor)
    return refuse(op.info.name, "expected a tensor, got a scalar");
  FUSE_TRY(op.setAxes(*operands[0].tensor, axes));
  FUSE_TRY(op.addPromoted(operands));
  op.parameter = epsilon;
  return op.recordBroadcasting(operands);
}

Tensor take(OpKind kind, const Tensor &x, const Tensor &indices, int64_t axis) {
  NamedOp op(kind);
  FUSE_TRY(checkFamily(kind, OpFamily::Take, "take"));
  FUSE_TRY(op.setAxes(x, {axis}));
  FUSE_TRY(op.addPromoted({{x}}));
  FUSE_TRY(op.add(indices, indices.getDType()));
  if (!isInteger(indices.getDType()))
    return refuse(op.info.name,
                  "expected integer indices, got " + describe(indices));
  axis = op.literals[0];
  std::span<const int64_t> own = x.getShape(), chosen = indices.getShape();
  Dims shape;
  if (kind == OpKind::Take) {
    if (own.size() - 1 + chosen.size() > kMaxRank)
      return refuseShapes(kind, {{x, indices}});
    shape.append(own.first(axis));
    shape.append(chosen);
    shape.append(own.subspan(axis + 1));
  } else {
    shape = own;
    shape[axis] = 1;
    if (own.size() != chosen.size() || !broadcastWith(shape, chosen))
      return refuseShapes(kind, {{x, indices}});
  }
  if (own[axis] == 0 && !std::ranges::count(shape, 0))
    return refuse(op.info.name, "nothing to take from " + describe(x));
  return op.record(shape);
}

Tensor scan(OpKind kind, const Tensor &x, int64_t axis, bool reverse) {
  NamedOp op(kind);
  FUSE_TRY(checkFamily(kind, OpFamily::Scan, "scan"));
  FUSE_TRY(op.setAxes(x, {axis}));
  Tensor wide =
      kind == OpKind::CumSum || kind == OpKind::CumProd ? widenIntegers(x) : x;
  FUSE_TRY(op.addPromoted({{wide}}));
  op.literals.push_back(reverse);
  return op.record(x.getShape());
}

Tensor sort(OpKind kind, const Tensor &x, int64_t axis, bool descending,
            int64_t first) {
  NamedOp op(kind);
  FUSE_TRY(checkFamily(kind, OpFamily::Sort, "sort"));
  FUSE_TRY(op.setAxes(x, {axis}));
  FUSE_TRY(op.addPromoted({{x}}));
  Dims shape = x.getShape();
  int64_t &length = shape[op.literals[0]];
  if (first > length || length > INT32_MAX)
    return refuse(op.info.name,
                  "expected " + std::to_string(std::max<int64_t>(first, 0)) +
                      " to 2^31 - 1 elements along axis " +
                      std::to_string(axis) + " of " + describe(x));
  // Rows up to the same power of two share a plan, and so do all long ones.
  constexpr uint64_t longRow = 4096;
  uint64_t bound = std::bit_ceil(static_cast<uint64_t>(length));
  op.literals.push_back(descending);
  op.literals.push_back(std::max<int64_t>(first, -1));
  op.literals.push_back(bound > longRow ? INT32_MAX
                                        : static_cast<int64_t>(bound));
  length = first < 0 ? length : first;
  return op.record(shape);
}

Tensor scatter(OpKind kind, const Tensor &x, const Tensor &indices,
               const Tensor &updates, int64_t axis) {
  NamedOp op(kind);
  FUSE_TRY(checkFamily(kind, OpFamily::Scatter, "scatter"));
  FUSE_TRY(op.setAxes(x, {axis}));
  FUSE_TRY(op.addPromoted({{x}}));
  FUSE_TRY(indices);
  FUSE_TRY(op.add(indices, indices.getDType()));
  FUSE_TRY(updates);
  FUSE_TRY(op.add(updates, x.getDType()));
  if (!isInteger(indices.getDType()))
    return refuse(op.info.name,
                  "expected integer indices, got " + describe(indices));
  std::span<const int64_t> own = x.getShape(), chosen = indices.getShape(),
                           given = updates.getShape();
  bool fits = chosen.size() == own.size() && given.size() == own.size();
  for (int64_t i = 0; fits && i < std::ssize(own); ++i)
    fits = i == op.literals[0]
               ? chosen[i] == given[i]
               : given[i] == own[i] && (chosen[i] == own[i] || chosen[i] == 1);
  if (!fits)
    return refuseShapes(kind, {{x, indices, updates}});
  if (own[op.literals[0]] == 0 && countElements(given) > 0)
    return refuse(op.info.name, "nothing to update in " + describe(x));
  return op.record(own);
}

Tensor matmul(const Tensor &x, const Tensor &y) {
  NamedOp op(OpKind::Matmul);
  FUSE_TRY(op.addPromoted({{x, y}}));
  auto batchOf = [](std::span<const int64_t> shape) {
    return shape.first(std::max<size_t>(shape.size(), 2) - 2);
  };
  std::span<const int64_t> left = x.getShape(), right = y.getShape();
  Dims shape = batchOf(left);
  if (left.empty() || right.empty() ||
      left.back() != right[batchOf(right).size()] ||
      !broadcastWith(shape, batchOf(right)))
    return refuseShapes(op.kind, {{x, y}});
  if (left.size() > 1)
    shape.push_back(left[left.size() - 2]);
  if (right.size() > 1)
    shape.push_back(right.back());
  return op.record(shape);
}

/// The type in which a random op takes operand `index`. A negative seed or
/// offset stands for its bits.
static Expected<DType> getRandomOperandType(const OpInfo &info, size_t index,
                                            const Operand &operand,
                                            DType result) {
  const Scalar &scalar = operand.scalar;
  DType own = operand.tensor ? operand.tensor->getDType()
              : std::holds_alternative<double>(scalar)   ? DType::F64
              : std::holds_alternative<uint64_t>(scalar) ? DType::U64
                                                         : DType::I64;
  if (index >= 2 && info.kind == OpKind::RandomBernoulli)
    return isFloat(own) ? own : kDefaultFloat;
  if (!isInteger(own))
    return refuse(info.name, "expected an integer as operand " +
                                 std::to_string(index) + ", got " +
                                 std::string(getName(own)));
  return index >= 2 ? result : isUnsigned(own) ? DType::U64 : DType::I64;
}

Tensor drawRandom(OpKind kind, const Device &device, DType dtype,
                  Integers shape, std::span<const Operand> operands) {
  NamedOp op(kind);
  FUSE_TRY(checkFamily(kind, OpFamily::Random, "drawRandom"));
  FUSE_TRY(checkArity(op.info, op.info.arity, operands.size()));
  FUSE_TRY(checkShape(dtype, shape));
  auto [fits, wanted] = op.info.result == OpResultRule::Bool
                            ? std::pair(dtype == DType::I1, "booleans")
                        : op.info.domain == OpDomain::Float
                            ? std::pair(isFloat(dtype), "floats")
                            : std::pair(isInteger(dtype), "integers");
  if (!fits)
    return refuse(op.info.name, std::string("it makes ") + wanted + ", not " +
                                    std::string(getName(dtype)));
  for (size_t index = 0; const Operand &operand : operands) {
    if (operand.tensor) {
      FUSE_TRY(*operand.tensor);
      if (Dims both(shape); !broadcastWith(both, operand.tensor->getShape()) ||
                            !std::ranges::equal(both, shape))
        return refuse(op.info.name, "cannot broadcast " +
                                        describe(*operand.tensor) + " to " +
                                        formatList(shape));
    }
    FUSE_TRY_VALUE(type,
                   getRandomOperandType(op.info, index++, operand, dtype));
    FUSE_TRY(op.add(operand, type));
  }
  return record(Engine::get(device), op, dtype, Dims(shape));
}

} // namespace mlir_fuse
