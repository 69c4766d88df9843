// The global view of a stream: real tensors, and the ops between them.

#ifndef MLIR_FUSE_LIB_STREAM_NODE_H
#define MLIR_FUSE_LIB_STREAM_NODE_H

#include "Stream/Bounded.h"
#include "mlir-fuse/Runtime/Program.h"
#include "mlir-fuse/Stream/Ops.h"

#include <atomic>

namespace mlir_fuse::detail {

class Engine;
class Queue;

using Dims = Bounded<int64_t, kMaxRank>;

/// One cause, shared by all the tensors that it left without a value.
struct Failure {
  explicit Failure(Error error) : error(std::move(error)) {}

  const Error error;
  std::atomic<bool> reported{false};
};

struct Memory {
  void *data = nullptr;
  Dims strides;
  /// The pool's memory, or another library's.
  Buffer buffer;
  std::shared_ptr<void> borrowed;
  bool readOnly = false;
  /// Where a fault in computing it is reported.
  Stream stream;
};

/// What a Tensor points to. Its address is its global ID. Under the lock of its
/// queue it leaves `Pending` once, and after that it never changes.
struct Node {
  enum class State : uint8_t { Pending, Ready, Failed };

  /// A Tensor holds a handle. A queued op holds a use of each of its tensors.
  static constexpr uint64_t kHandle = 1, kUse = uint64_t{1} << 32;

  /// It starts with one handle.
  Node(Engine *engine, DType dtype, const Dims &shape)
      : dtype(dtype), engine(engine), shape(shape) {}

  void retain(uint64_t unit) {
    references.fetch_add(unit, std::memory_order_relaxed);
  }
  void release(uint64_t unit) {
    if (references.load(std::memory_order_acquire) == unit ||
        references.fetch_sub(unit, std::memory_order_acq_rel) == unit)
      delete this;
  }
  bool isHeld() const {
    return references.load(std::memory_order_acquire) % kUse != 0;
  }
  /// Whether these uses are all that is left of it.
  bool hasOnly(uint64_t uses) const {
    return references.load(std::memory_order_acquire) == uses * kUse;
  }

  bool is(State wanted) const {
    return state.load(std::memory_order_acquire) == wanted;
  }
  bool isPending() const { return is(State::Pending); }
  void markReady() { state.store(State::Ready, std::memory_order_release); }
  void fail(std::shared_ptr<Failure> cause) {
    failure = std::move(cause);
    state.store(State::Failed, std::memory_order_release);
  }
  /// Makes it ready with a program's result. `argument` is the one that the
  /// result names, if it names one.
  void adopt(Result &result, const Node *argument, const Stream &stream);

  size_t getBytes() const;
  Argument asArgument() const {
    return {dtype, memory.data, shape, memory.strides};
  }

  std::atomic<uint64_t> references{kHandle};
  std::atomic<State> state{State::Pending};
  const DType dtype;
  /// How often its queued ops have lengthened one axis in a row, and that axis.
  uint8_t growths = 0, grownAxis = 0;
  Engine *const engine;
  /// Who recorded it, and while it is pending, the index of its op there.
  Queue *queue = nullptr;
  size_t position = 0;
  const Dims shape;
  Memory memory;
  std::shared_ptr<Failure> failure;
};

/// A tensor, or without one a scalar.
struct Value {
  Node *node;
  DType dtype;
  uint64_t bits;

  static Value of(const Tensor &tensor) {
    return {&tensor.getNode(), tensor.getDType(), 0};
  }
};

constexpr size_t kMaxOperands = 16;

/// One op of the `fuse` dialect.
struct Operation {
  /// An op of the table, or a primitive.
  enum class Form : uint8_t { Named, Full, Iota, Reshape, Concat, UpdateSlice };

  Operation(OpKind kind) : form(Form::Named), kind(kind) {}
  Operation(Form form) : form(form), kind() {}

  bool is(OpKind wanted) const { return form == Form::Named && kind == wanted; }
  /// What it does and to which type, whatever its operands are.
  uint32_t getSignature() const {
    return static_cast<uint32_t>(form) | static_cast<uint32_t>(kind) << 4 |
           static_cast<uint32_t>(result->dtype) << 12 | keepDims << 16 |
           result->shape.size() << 17 | operands.size() << 22 |
           literals.size() << 27;
  }

  Form form;
  OpKind kind;
  bool keepDims = false;
  /// A moment's correction, or a norm's epsilon.
  double parameter = 0;
  Node *result = nullptr;
  /// Axes, or steps, or a reshape's ReshapeGroups. A scan's or a sort's other
  /// attributes follow its axis. A plan is for their values.
  Dims literals;
  /// Of a slice or an update. A plan takes any.
  Dims offsets;
  Bounded<Value, kMaxOperands> operands;
};

/// Runs of axes before and after a reshape that hold equally many elements,
/// given by where they end.
struct ReshapeGroup {
  int32_t sourceEnd, resultEnd;
};

/// Records `op` in this thread's stream, unless it takes no work.
Tensor record(Engine &engine, Operation &op, DType dtype, const Dims &shape);
/// The same, on the device of its first tensor.
Tensor record(Operation &op, DType dtype, const Dims &shape);

/// Makes `result` ready as a view of the ready operand of `op`, if strides can
/// say what `op` does.
bool makeView(const Operation &op, Node &result);

/// Queues the work for a tensor of any thread, and gives its error if it has
/// one.
Status materialize(const Tensor &tensor);

} // namespace mlir_fuse::detail

#endif // MLIR_FUSE_LIB_STREAM_NODE_H
