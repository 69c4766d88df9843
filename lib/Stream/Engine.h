// What all threads share for one device: its plans and its queues.

#ifndef MLIR_FUSE_LIB_STREAM_ENGINE_H
#define MLIR_FUSE_LIB_STREAM_ENGINE_H

#include "Stream/PlanStore.h"
#include "Stream/Queue.h"

namespace mlir_fuse::detail {

/// Engines and queues are never destroyed, so a tensor may outlive any thread,
/// and `main` too.
class Engine {
public:
  static Engine &get(const Device &device);
  static std::vector<Engine *> getAll();

  /// The calling thread's queue, and all that it has on any device.
  Queue &getQueue();
  static const std::vector<Queue *> &getThreadQueues();
  /// Takes back the queue of a thread that ends.
  void closeQueue(Queue &queue);
  /// Runs what ended threads left to do.
  Status flushAbandoned();

  /// A handle on the device's default stream, with its own faults. As all work
  /// is launched there, tensors pass between threads with no event.
  Stream makeStream() const;

  enum class Readers { DefaultStream, AnyStream };
  /// Keeps memory that is shared with another library until no queued kernel
  /// can read it.
  void retire(std::shared_ptr<void> owner, size_t bytes, Readers readers);
  /// Waits for the default stream with `wait`, and then gives such memory back.
  Status waitWith(const std::function<Status()> &wait);

  const Device device;
  PlanStore plans;
  std::atomic<int64_t> retries{0};

private:
  explicit Engine(const Device &device) : device(device), plans(device) {}
  Queue &openQueue();

  std::mutex mutex;
  std::list<Queue> queues;
  /// Queues of no thread: the empty ones, and those with ops left.
  std::vector<Queue *> idle, abandoned;
  std::vector<std::shared_ptr<void>> retired;
  size_t retiredBytes = 0;
  bool retiredInAnyStream = false;
};

} // namespace mlir_fuse::detail

#endif // MLIR_FUSE_LIB_STREAM_ENGINE_H
