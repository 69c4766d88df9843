// What all threads share for one device, and how an op reaches a queue.

#include "Stream/Engine.h"
#include "Runtime/State.h"
#include "Stream/Rules.h"

namespace mlir_fuse::detail {

/// Beyond either, giving memory back is worth a wait for the device.
constexpr size_t kMaxRetired = 64, kMaxRetiredBytes = size_t{256} << 20;

namespace {
struct Registry {
  std::mutex mutex;
  std::vector<Engine *> engines;
};

struct ThreadQueues {
  ~ThreadQueues() {
    for (Queue *queue : queues)
      queue->engine.closeQueue(*queue);
  }

  std::vector<Queue *> queues;
};
} // namespace

static thread_local ThreadQueues threadQueues;

static Registry &getRegistry() {
  static auto *registry = new Registry;
  return *registry;
}

Engine &Engine::get(const Device &device) {
  Registry &registry = getRegistry();
  std::lock_guard lock(registry.mutex);
  for (Engine *engine : registry.engines)
    if (engine->device == device)
      return *engine;
  return *registry.engines.emplace_back(new Engine(device));
}

std::vector<Engine *> Engine::getAll() {
  Registry &registry = getRegistry();
  std::lock_guard lock(registry.mutex);
  return registry.engines;
}

//===- Queues -------------------------------------------------------------===//

const std::vector<Queue *> &Engine::getThreadQueues() {
  return threadQueues.queues;
}

Queue &Engine::getQueue() {
  std::vector<Queue *> &own = threadQueues.queues;
  for (Queue *queue : own)
    if (&queue->engine == this)
      return *queue;
  Queue &queue = openQueue();
  queue.open();
  own.push_back(&queue);
  return queue;
}

Queue &Engine::openQueue() {
  // What an interrupt leaves stays abandoned.
  (void)flushAbandoned();
  std::lock_guard lock(mutex);
  if (idle.empty())
    return queues.emplace_back(*this);
  Queue *queue = idle.back();
  idle.pop_back();
  return *queue;
}

// A thread that is ending must not compile: the process may be ending too.
void Engine::closeQueue(Queue &queue) {
  bool hasWork = queue.prune();
  std::lock_guard lock(mutex);
  (hasWork ? abandoned : idle).push_back(&queue);
}

Status Engine::flushAbandoned() {
  std::unique_lock lock(mutex);
  while (!abandoned.empty()) {
    Queue *queue = abandoned.back();
    abandoned.pop_back();
    lock.unlock();
    Status status = queue->flush();
    lock.lock();
    (status.failed() ? abandoned : idle).push_back(queue);
    FUSE_TRY(status);
  }
  return {};
}

//===- The device ---------------------------------------------------------===//

Stream Engine::makeStream() const { return *Stream::wrap(device); }

void Engine::retire(std::shared_ptr<void> owner, size_t bytes,
                    Readers readers) {
  if (device.getInfo().kind == DeviceKind::Cpu)
    return;
  std::unique_lock lock(mutex);
  retired.push_back(std::move(owner));
  retiredBytes += bytes;
  retiredInAnyStream |= readers == Readers::AnyStream;
  if (retired.size() <= kMaxRetired && retiredBytes <= kMaxRetiredBytes)
    return;
  lock.unlock();
  // A device that has failed says so again at the next read.
  (void)waitWith([&] { return makeStream().synchronize(); });
}

Status Engine::waitWith(const std::function<Status()> &wait) {
  std::unique_lock lock(mutex);
  std::vector<std::shared_ptr<void>> owners = std::move(retired);
  retiredBytes = 0;
  bool inAnyStream = std::exchange(retiredInAnyStream, false);
  lock.unlock();
  Status status =
      inAnyStream ? device.state->driver->synchronizeDevice() : Status();
  if (!status.failed())
    return wait();
  // Nothing is known to have finished.
  lock.lock();
  std::ranges::move(owners, std::back_inserter(retired));
  retiredInAnyStream = true;
  return status;
}

//===- Recording ----------------------------------------------------------===//

Tensor record(Engine &engine, Operation &op, DType dtype, const Dims &shape) {
  FUSE_TRY(checkShape(dtype, shape));
  Queue &queue = engine.getQueue();
  for (const Value &operand : op.operands) {
    Node *node = operand.node;
    if (node && node->engine != &engine)
      return Error{ErrorCode::InvalidArgument,
                   "the operands are on two devices, " +
                       engine.device.getInfo().id + " and " +
                       node->engine->device.getInfo().id};
    if (node && node->isPending() && node->queue != &queue)
      FUSE_TRY(node->queue->flush());
  }
  op.result = new Node(&engine, dtype, shape);
  if (countElements(shape) != 0) {
    queue.push(op);
  } else {
    op.result->memory = {.strides = getRowMajorStrides(shape),
                         .stream = queue.getStream()};
    op.result->markReady();
  }
  return Tensor(op.result);
}

Tensor record(Operation &op, DType dtype, const Dims &shape) {
  for (const Value &operand : op.operands)
    if (operand.node)
      return record(*operand.node->engine, op, dtype, shape);
  return refuse(getOpInfo(op.kind).name, "expected a tensor, got only scalars");
}

Status materialize(const Tensor &tensor) {
  if (Node &node = tensor.getNode(); node.isPending())
    FUSE_TRY(node.queue->flush());
  FUSE_TRY(tensor);
  return {};
}

} // namespace mlir_fuse::detail
