// The ops that one thread has recorded for one device, and when they run.

#include "Stream/Queue.h"
#include "Runtime/CompilerClient.h"
#include "Stream/Cut.h"
#include "Stream/Engine.h"
#include "mlir-fuse/Stream/Control.h"

#include <ranges>

namespace mlir_fuse::detail {

/// A window that ran this often in a row is taken to be a loop's whole body.
constexpr size_t kRepeatsOfAHabit = 3;
/// A queue runs once it alone keeps this many inputs alive, and they are this
/// large together. A few may be, or an update in place could not fuse.
constexpr size_t kMaxPinnedInputs = 8, kMaxPinnedBytes = size_t{128} << 20;
/// Each step of a loop that appends to a tensor has sizes of its own, and so
/// kernels of its own. Windows of this many steps repeat, and share a plan.
constexpr int kMaxGrowths = 2;

/// Giving memory back to Python takes its lock, and a thread that holds that
/// may be waiting for the queue's.
class Queue::Lock {
public:
  explicit Lock(Queue &queue) : queue(queue) { queue.mutex.lock(); }
  Lock(const Lock &) = delete;
  ~Lock() {
    std::vector<std::shared_ptr<void>> owners = std::move(queue.returned);
    queue.mutex.unlock();
  }

private:
  Queue &queue;
};

void Queue::open() {
  Lock lock(*this);
  stream = engine.makeStream();
  unreported = nullptr;
  habit = {};
}

//===- When to run --------------------------------------------------------===//

/// Whether the queue is the habitual window, and `next` begins it again with
/// nothing from it. The window is then complete.
bool Queue::startsOver(const Operation &next) {
  auto isPending = [](const Value &value) {
    return value.node && value.node->isPending();
  };
  if (ops.empty() || habit.repeats < kRepeatsOfAHabit ||
      ops.size() != habit.length ||
      next.getSignature() != ops.front().getSignature() ||
      std::ranges::any_of(next.operands, isPending))
    return false;
  findOutputs(ops.size());
  window.build(ops, outputs, /*mayDonate=*/true, isFusionEnabled());
  return window.key == habit.key;
}

bool Queue::pinsTooMuch(const Operation &next) {
  size_t added = 0;
  for (const Value &operand : next.operands)
    if (operand.node && !operand.node->isPending())
      added += operand.node->getBytes();
  inputBytes += added;
  if (added == 0 || inputBytes < kMaxPinnedBytes)
    return false;
  std::vector<const Node *> pinned;
  size_t bytes = 0;
  for (const Operation &op : ops)
    for (const auto &[node, dtype, bits] : op.operands)
      if (node && !node->isPending() && !node->isHeld() &&
          (node->memory.buffer.isUnique() ||
           node->memory.borrowed.use_count() == 1) &&
          !std::ranges::count(pinned, node)) {
        pinned.push_back(node);
        bytes += node->getBytes();
      }
  return pinned.size() >= kMaxPinnedInputs && bytes >= kMaxPinnedBytes;
}

/// Counts the concats that have lengthened the result along one axis, also
/// through ops that keep the shape.
static void countGrowths(const Operation &op) {
  Node &result = *op.result;
  bool grows = op.form == Operation::Form::Concat;
  result.growths = grows;
  result.grownAxis = grows ? op.literals[0] : 0;
  for (const auto &[node, dtype, bits] : op.operands)
    if (node && node->growths + grows > result.growths && node->isPending() &&
        (grows ? node->grownAxis == result.grownAxis
               : node->shape == result.shape)) {
      result.growths = node->growths + grows;
      result.grownAxis = node->grownAxis;
    }
}

void Queue::push(const Operation &op) {
  Lock lock(*this);
  countGrowths(op);
  // After an interrupt the ops stay, and the next one tries again.
  if (startsOver(op) || pinsTooMuch(op) || op.result->growths > kMaxGrowths) {
    (void)run(ops.size());
    countGrowths(op);
  } else if (ops.size() >= kMaxQueuedOps) {
    dropDeadOps();
    if (ops.size() > kLongestCut)
      (void)run(chooseCut(ops));
  }
  for (const Value &operand : op.operands)
    if (operand.node)
      operand.node->retain(Node::kUse);
  // No other thread has seen the result yet.
  op.result->references.store(Node::kHandle + Node::kUse,
                              std::memory_order_relaxed);
  op.result->queue = this;
  op.result->position = ops.size();
  ops.push_back(op);
}

Status Queue::flush() {
  Lock lock(*this);
  return ops.empty() ? Status() : run(ops.size());
}

bool Queue::prune() {
  Lock lock(*this);
  dropDeadOps();
  return !ops.empty();
}

Status Queue::takeFailure() {
  Lock lock(*this);
  std::shared_ptr<Failure> failure = std::move(unreported);
  if (failure && !failure->reported.exchange(true))
    return failure->error;
  return {};
}

size_t Queue::size() {
  Lock lock(*this);
  return ops.size();
}

void Queue::inspect(std::span<Node *const> wanted,
                    const std::function<void(const Window &)> &use) {
  Lock lock(*this);
  window.build(ops, wanted, /*mayDonate=*/false, isFusionEnabled());
  use(window);
}

//===- Removing ops -------------------------------------------------------===//

void Queue::release(const Operation &op) {
  auto drop = [&](Node *node) {
    if (node->memory.borrowed)
      returned.push_back(node->memory.borrowed);
    node->release(Node::kUse);
  };
  for (const Value &operand : op.operands)
    if (operand.node)
      drop(operand.node);
  drop(op.result);
}

void Queue::renumber() {
  for (size_t i = 0; i < ops.size(); ++i)
    ops[i].result->position = i;
  if (ops.empty())
    inputBytes = 0;
}

void Queue::dropDeadOps() {
  for (Operation &op : ops | std::views::reverse)
    if (op.result->hasOnly(1)) {
      release(op);
      op.result = nullptr;
    }
  if (std::erase_if(ops, [](const Operation &op) { return !op.result; }))
    renumber();
}

//===- Running ------------------------------------------------------------===//

/// Of the first `count` results, those that are held or that later ops read.
/// A broadcast is not written: its operand is, and it becomes a view of that.
void Queue::findOutputs(size_t count) {
  findLastUses(ops, lastUses);
  outputs.clear();
  broadcasts.clear();
  for (size_t i = count; i-- > 0;) {
    const Operation &op = ops[i];
    if (!op.result->isHeld() && lastUses[i] < count)
      continue;
    if (!op.is(OpKind::Broadcast)) {
      outputs.push_back(op.result);
      continue;
    }
    broadcasts.push_back(i);
    if (const Node &source = *op.operands[0].node; source.isPending())
      lastUses[source.position] = count;
  }
  std::ranges::reverse(outputs);
}

void Queue::fail(Node &node, const std::shared_ptr<Failure> &failure) {
  node.fail(failure);
  if (!unreported || unreported->reported)
    unreported = failure;
}

/// Replaces a result that is an input of the window by a copy of that input.
Status Queue::copyInput(Node &input, Result &result) {
  Node copied(&engine, input.dtype, input.shape), *output = &copied;
  // The op that `copy` records.
  Operation op(OpKind::Select);
  op.operands = {{nullptr, DType::I1, 1},
                 {&input, input.dtype, 0},
                 {nullptr, input.dtype, 0}};
  op.result = output;
  Window alone;
  alone.build({&op, 1}, {&output, 1}, /*mayDonate=*/false, window.fusion);
  FUSE_TRY_VALUE(plan, engine.plans.obtain(alone));
  return plan.run(stream, alone.arguments, {&result, 1});
}

/// Runs the window. Its outputs become ready, unless it returns a failure.
std::shared_ptr<Failure> Queue::launch() {
  for (const Window::Input &input : window.inputs)
    if (input.node->failure)
      return input.node->failure;
  Expected<Program> plan = engine.plans.obtain(window);
  if (plan.failed())
    return std::make_shared<Failure>(plan.getError());
  if (results.size() < window.outputs.size())
    results.resize(window.outputs.size());
  std::span given(results.data(), window.outputs.size());
  if (Status status = plan->run(stream, window.arguments, given);
      status.failed())
    return std::make_shared<Failure>(status.getError());
  // The compiler returns the input itself for an op such as `maximum(x, x)`.
  for (Result &result : given) {
    if (result.argument < 0)
      continue;
    Node &input = *window.inputs[result.argument].node;
    if (!input.memory.borrowed)
      continue;
    if (Status status = copyInput(input, result); status.failed())
      return std::make_shared<Failure>(
          Error{status.getError().code,
                "cannot copy borrowed memory: " + status.getError().message});
  }
  for (size_t i = 0; i < given.size(); ++i) {
    int argument = given[i].argument;
    window.outputs[i]->adopt(
        given[i], argument < 0 ? nullptr : window.inputs[argument].node,
        stream);
  }
  return nullptr;
}

/// One result that does not fit must not take the others with it, so after a
/// failure each gets a window of its own. That needs the inputs unharmed.
Status Queue::runOutputs(std::span<const Operation> queued) {
  window.build(queued, outputs, /*mayDonate=*/true, isFusionEnabled());
  if (window.key != habit.key) {
    habit.key = window.key;
    habit.repeats = 0;
  }
  ++habit.repeats;
  habit.length = queued.size();

  bool atRisk = outputs.size() > 1 &&
                std::ranges::any_of(window.inputs, &Window::Input::donated);
  int64_t launches = atRisk ? engine.device.getCounters().launches : 0;
  std::shared_ptr<Failure> failure = launch();
  if (!failure)
    return {};
  if (isInterrupt(failure->error))
    return failure->error;
  if (outputs.size() == 1 ||
      (atRisk && engine.device.getCounters().launches != launches)) {
    for (Node *output : outputs)
      fail(*output, failure);
    return {};
  }
  ++engine.retries;
  for (Node *&output : outputs) {
    window.build(queued, {&output, 1}, /*mayDonate=*/false, window.fusion);
    std::shared_ptr<Failure> own = launch();
    // Some results are ready, so it is too late to leave the ops queued.
    if (own)
      fail(*output, isInterrupt(own->error) ? failure : own);
  }
  return {};
}

/// Runs the first `count` ops, and removes them.
Status Queue::run(size_t count) {
  std::span<const Operation> queued(ops.data(), count);
  findOutputs(count);
  if (!outputs.empty())
    FUSE_TRY(runOutputs(queued));
  for (size_t position : broadcasts | std::views::reverse) {
    const Operation &op = ops[position];
    if (const auto &failure = op.operands[0].node->failure)
      op.result->fail(failure);
    else
      makeView(op, *op.result);
  }
  for (const Operation &op : queued)
    release(op);
  ops.erase(ops.begin(), ops.begin() + std::ssize(queued));
  renumber();
  return {};
}

} // namespace mlir_fuse::detail
