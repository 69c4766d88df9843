// Streams, which put off their work for as long as HIP's rules allow. A caller
// that forgets to wait therefore always sees stale data, not just sometimes.

#ifndef FUSE_SIM_HIP_STREAM_H
#define FUSE_SIM_HIP_STREAM_H

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace hip_sim {

using Work = std::function<void()>;

/// What one stream captured, in order.
struct Graph {
  std::vector<Work> nodes;
  bool isInvalidated = false;
};

class Stream : public std::enable_shared_from_this<Stream> {
public:
  Stream(int device, bool isBlocking)
      : device(device), isBlocking(isBlocking) {}

  const int device;
  /// Whether it is ordered with its device's null stream.
  const bool isBlocking;
  /// While there is one, work goes here and does not run.
  std::shared_ptr<Graph> capture;

  void push(Work work) { pending.push_back(std::move(work)); }
  bool isIdle() const { return pending.empty(); }
  void drain() { runUntil(started + pending.size()); }

  /// Work that waits for all that has been pushed to this stream so far.
  Work makeWait() {
    return [self = shared_from_this(), count = started + pending.size()] {
      self->runUntil(count);
    };
  }

private:
  void runUntil(uint64_t count) {
    while (started < count) {
      Work work = std::move(pending.front());
      pending.pop_front();
      ++started;
      work();
    }
  }

  std::deque<Work> pending;
  uint64_t started = 0;
};

struct Event {
  using Time = std::optional<std::chrono::steady_clock::time_point>;

  int device;
  bool hasTiming;
  /// Both are empty until the event is recorded, and belong to that recording.
  Work wait;
  std::shared_ptr<Time> time;
};

} // namespace hip_sim

#endif // FUSE_SIM_HIP_STREAM_H
