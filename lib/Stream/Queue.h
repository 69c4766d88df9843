// The ops that one thread has recorded for one device, and when they run.

#ifndef MLIR_FUSE_LIB_STREAM_QUEUE_H
#define MLIR_FUSE_LIB_STREAM_QUEUE_H

#include "Stream/Window.h"

#include <functional>
#include <mutex>

namespace mlir_fuse::detail {

/// Only its thread records, but any thread that needs one of its tensors
/// flushes it. No thread holds the locks of two queues. Pending operands are
/// always of the same queue as their op.
class Queue {
public:
  explicit Queue(Engine &engine) : engine(engine) {}

  /// Starts over for a new thread, which is not to see the last one's faults.
  void open();
  /// The calling thread's own, so it takes no lock.
  const Stream &getStream() const { return stream; }

  /// Takes a use of the op's tensors.
  void push(const Operation &op);
  /// It fails only if a compilation is interrupted, and the ops then stay. Any
  /// other failure goes to the tensors that it leaves without a value.
  Status flush();
  /// Drops the ops whose results nobody can read, and says if any are left.
  bool prune();
  /// The first failure that has not been reported, once.
  Status takeFailure();
  size_t size();

  /// Calls `use` with the window behind `results`, and runs nothing.
  void inspect(std::span<Node *const> results,
               const std::function<void(const Window &)> &use);

  Engine &engine;

private:
  class Lock;

  bool startsOver(const Operation &next);
  bool pinsTooMuch(const Operation &next);
  void release(const Operation &op);
  void renumber();
  void dropDeadOps();
  void findOutputs(size_t count);
  Status run(size_t count);
  Status runOutputs(std::span<const Operation> queued);
  std::shared_ptr<Failure> launch();
  Status copyInput(Node &input, Result &result);
  void fail(Node &node, const std::shared_ptr<Failure> &failure);

  std::mutex mutex;
  Stream stream;
  std::vector<Operation> ops;
  std::shared_ptr<Failure> unreported;
  /// Other libraries' memory, to be given back once the lock is free.
  std::vector<std::shared_ptr<void>> returned;
  /// An upper bound on the memory that queued ops keep alive.
  size_t inputBytes = 0;

  /// The last window, how long the queue was then, and how often in a row.
  struct Habit {
    Window::Key key;
    size_t length = 0, repeats = 0;
  } habit;

  // These are kept only for their capacity.
  Window window;
  std::vector<Node *> outputs;
  std::vector<size_t> lastUses, broadcasts;
  std::vector<Result> results;
};

} // namespace mlir_fuse::detail

#endif // MLIR_FUSE_LIB_STREAM_QUEUE_H
