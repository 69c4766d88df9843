// Finds uses of a loaded value before the wait for it.

#include "Machine/Scoreboard.h"
#include "Machine/Violation.h"

namespace hip_sim {

/// No counter goes higher: the hardware stalls instead.
constexpr size_t mostPending = 63;

void Scoreboard::checkRegisters(Registers registers,
                                std::optional<Queue> except) const {
  for (unsigned index = registers.begin; index < registers.end; ++index)
    for (Queue queue : {VectorQueue, LdsQueue, ScalarQueue})
      if (writers[queue][index] && queue != except) {
        bool isVector = index >= firstVectorRegister;
        throw Violation("uses {0}{1} before the wait for its load",
                        isVector ? "v" : "s",
                        isVector ? index - firstVectorRegister : index);
      }
}

void Scoreboard::check(const Issue &issue) const {
  if (!loadsInFlight)
    return;
  for (Registers registers : issue.operands)
    checkRegisters(registers, std::nullopt);
  // Loads of one queue may follow each other into a register.
  checkRegisters(issue.destination, issue.queue);
}

void Scoreboard::push(const Issue &issue, uint64_t bytes,
                      std::function<void()> complete) {
  Queue queue = *issue.queue;
  auto [begin, end] = issue.destination;
  queues[queue].push_back({issue.destination, bytes, std::move(complete)});
  for (unsigned index = begin; index < end; ++index)
    ++writers[queue][index];
  loadsInFlight += begin != end;
  bytesInFlight += bytes;
  wait(queue, mostPending);
}

void Scoreboard::wait(Queue queue, unsigned left) {
  // Scalar loads complete in any order, so only a wait for all tells of any.
  if (queue == ScalarQueue && left != 0 && left != mostPending)
    return;
  for (auto &pending = queues[queue]; pending.size() > left;
       pending.pop_front()) {
    auto [begin, end] = pending.front().destination;
    for (unsigned index = begin; index < end; ++index)
      --writers[queue][index];
    loadsInFlight -= begin != end;
    bytesInFlight -= pending.front().bytes;
    if (pending.front().complete)
      pending.front().complete();
  }
}

void Scoreboard::clear() {
  for (Pending &pending : queues[VectorQueue])
    pending.complete = nullptr;
  for (Queue queue : {VectorQueue, LdsQueue, ScalarQueue})
    wait(queue, 0);
}

} // namespace hip_sim
