// Handles, and the ways that a value enters and leaves a stream.

#include "Executable/Verify.h"
#include "Runtime/Layout.h"
#include "Stream/Engine.h"
#include "Stream/Rules.h"

namespace mlir_fuse {

using namespace detail;

size_t Node::getBytes() const { return *getDenseBytes(shape, dtype); }

void Node::adopt(Result &result, const Node *argument, const Stream &stream) {
  memory.data = result.data;
  memory.strides = result.getStrides();
  memory.stream = stream;
  memory.buffer = std::move(result.buffer);
  if (argument) {
    memory.buffer = argument->memory.buffer;
    memory.borrowed = argument->memory.borrowed;
    memory.readOnly = argument->memory.readOnly;
  }
  markReady();
}

//===- Handles ------------------------------------------------------------===//

Tensor::Tensor(Error error) : node(new Node(nullptr, kDefaultFloat, {})) {
  node->fail(std::make_shared<Failure>(std::move(error)));
}

Tensor::Tensor(const Tensor &other) : node(other.node) {
  if (node)
    node->retain(Node::kHandle);
}

Tensor::~Tensor() {
  if (node)
    node->release(Node::kHandle);
}

Node &Tensor::getNode() const {
  if (node)
    return *node;
  static const Tensor *none =
      new Tensor(Error{ErrorCode::InvalidArgument, "the tensor has no value"});
  return *none->node;
}

bool Tensor::failed() const { return getNode().is(Node::State::Failed); }

const Error &Tensor::getError() const {
  Failure &failure = *getNode().failure;
  failure.reported = true;
  return failure.error;
}

DType Tensor::getDType() const { return getNode().dtype; }
std::span<const int64_t> Tensor::getShape() const { return getNode().shape; }
const Device &Tensor::getDevice() const { return node->engine->device; }

//===- In -----------------------------------------------------------------===//

/// A dense tensor with no memory yet.
static Tensor makeBare(const Device &device, DType dtype, Integers shape) {
  FUSE_TRY(checkShape(dtype, shape));
  Engine &engine = Engine::get(device);
  auto *node = new Node(&engine, dtype, Dims(shape));
  node->memory = {.strides = getRowMajorStrides(node->shape),
                  .stream = engine.getQueue().getStream()};
  node->markReady();
  return Tensor(node);
}

Tensor Tensor::fromHost(const Device &device, DType dtype, Integers shape,
                        const void *elements) {
  Tensor tensor = makeBare(device, dtype, shape);
  FUSE_TRY(tensor);
  Memory &memory = tensor.node->memory;
  size_t bytes = tensor.node->getBytes();
  // A kernel may update packed elements by whole words.
  FUSE_TRY_VALUE(buffer, memory.stream.allocate(
                             isPacked(dtype) ? alignUp(bytes, 4) : bytes));
  memory.data = buffer.getData();
  memory.buffer = std::move(buffer);
  FUSE_TRY(
      memory.stream.copy(memory.data, elements, bytes, CopyKind::ToDevice));
  return tensor;
}

Tensor Tensor::borrow(const Device &device, DType dtype, Integers shape,
                      SharedMemory memory) {
  Tensor tensor = makeBare(device, dtype, shape);
  FUSE_TRY(tensor);
  Node &node = *tensor.node;
  if (!memory.strides.empty() && memory.strides.size() != shape.size())
    return refuse("borrow", "expected one stride for each extent");
  if (node.getBytes() != 0 &&
      (!memory.data ||
       reinterpret_cast<uintptr_t>(memory.data) % getByteWidth(dtype)))
    return refuse("borrow", "the address is null, or is not a multiple of the "
                            "element's size");
  if (isPacked(dtype) && !isRowMajor(shape, memory.strides))
    return refuse("borrow", "4-bit integers must be dense and row-major");
  node.memory.data = memory.data;
  node.memory.readOnly = memory.readOnly;
  if (!memory.strides.empty())
    node.memory.strides = Dims(memory.strides);
  node.memory.borrowed = std::shared_ptr<void>(
      node.engine, [owner = std::move(memory.owner),
                    bytes = node.getBytes()](Engine *engine) mutable {
        engine->retire(std::move(owner), bytes, Engine::Readers::DefaultStream);
      });
  return tensor;
}

//===- Out ----------------------------------------------------------------===//

Status Tensor::read(void *elements) const {
  FUSE_TRY(materialize(*this));
  const Memory &memory = node->memory;
  if (!isRowMajor(node->shape, memory.strides)) {
    FUSE_TRY(copy(*this).read(elements));
    return memory.stream.synchronize();
  }
  return node->engine->waitWith([&] {
    return memory.stream.copy(elements, memory.data, node->getBytes(),
                              CopyKind::ToHost);
  });
}

Expected<SharedMemory> Tensor::share(void *consumer) const {
  FUSE_TRY(materialize(*this));
  // The consumer may write, so ops that were recorded before must read first.
  FUSE_TRY(node->engine->getQueue().flush());
  const Memory &memory = node->memory;
  SharedMemory shared{.data = memory.data,
                      .strides = {memory.strides.begin(), memory.strides.end()},
                      .owner = std::make_shared<Tensor>(*this),
                      .readOnly = memory.readOnly};
  if (getDevice().getInfo().kind == DeviceKind::Cpu)
    FUSE_TRY(memory.stream.synchronize());
  if (!consumer)
    return shared;
  FUSE_TRY_VALUE(other, Stream::wrap(getDevice(), consumer));
  FUSE_TRY_VALUE(ready, memory.stream.record());
  FUSE_TRY(other.wait(ready));
  // The consumer may let go while its kernels are still queued. By then its
  // stream may be destroyed too, so only a wait for the whole device is safe.
  shared.owner = std::shared_ptr<void>(
      node->engine, [held = std::move(shared.owner),
                     bytes = node->getBytes()](Engine *engine) mutable {
        engine->retire(std::move(held), bytes, Engine::Readers::AnyStream);
      });
  return shared;
}

} // namespace mlir_fuse
