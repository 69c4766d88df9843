// The memory behind the buffers of one call.

#ifndef MLIR_FUSE_LIB_RUNTIME_MEMORY_H
#define MLIR_FUSE_LIB_RUNTIME_MEMORY_H

#include "mlir-fuse/Runtime/Device.h"

#include <algorithm>
#include <vector>

namespace mlir_fuse {

struct Memory {
  void *data = nullptr;
  size_t bytes = 0;
  /// Set if it is from the pool.
  Buffer buffer;
  /// Set if it is a temporary from the caller.
  std::shared_ptr<void> loan;
  /// The argument whose memory this is, or -1.
  int argument = -1;
  /// It is where a result must be: from the caller's allocator if there is one.
  bool isResult = false;
};

/// What the iterations of a loop have freed, for the next ones to use again.
/// The pool cannot be left to do that: the memory may be the caller's, and a
/// graph that is being captured keeps all that it is given.
class SpareMemory {
public:
  void add(Memory memory) {
    if (memory.buffer || memory.loan)
      spares.push_back({std::move(memory), iteration});
  }

  /// Moves memory of exactly this size into `memory`, if there is any.
  bool take(size_t bytes, Memory &memory) {
    auto found = std::find_if(spares.rbegin(), spares.rend(), [&](Spare &x) {
      return x.memory.bytes == bytes;
    });
    if (found == spares.rend())
      return false;
    memory = std::move(found->memory);
    spares.erase(std::prev(found.base()));
    return true;
  }

  /// Drops what a whole iteration had no use for, as sizes may keep changing.
  void endIteration() {
    std::erase_if(spares, [&](Spare &x) { return x.freedIn < iteration; });
    ++iteration;
  }

  void clear() { spares.clear(); }

private:
  struct Spare {
    Memory memory;
    int64_t freedIn;
  };

  std::vector<Spare> spares;
  int64_t iteration = 0;
};

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_MEMORY_H
