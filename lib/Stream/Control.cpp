// Running, inspecting and counting what was recorded.

#include "mlir-fuse/Stream/Control.h"
#include "Runtime/System.h"
#include "Runtime/Wording.h"
#include "Stream/Engine.h"
#include "Stream/Rules.h"

namespace mlir_fuse {

using namespace detail;

static std::atomic<bool> fusionEnabled{getEnvironment("FUSE_FUSION") != "0"};

Status tryFlush() {
  for (Queue *queue : Engine::getThreadQueues())
    FUSE_TRY(queue->flush());
  return {};
}

void flush() { (void)tryFlush(); }

Status synchronize() {
  FUSE_TRY(tryFlush());
  for (Queue *queue : Engine::getThreadQueues()) {
    Engine &engine = queue->engine;
    FUSE_TRY(engine.flushAbandoned());
    FUSE_TRY(engine.waitWith([&] { return queue->getStream().synchronize(); }));
    FUSE_TRY(queue->takeFailure());
  }
  return {};
}

void setFusion(bool enabled) {
  flush();
  fusionEnabled = enabled;
}

bool isFusionEnabled() { return fusionEnabled.load(std::memory_order_relaxed); }

Status releaseCaches() {
  FUSE_TRY(tryFlush());
  for (Engine *engine : Engine::getAll()) {
    FUSE_TRY(engine->flushAbandoned());
    FUSE_TRY(
        engine->waitWith([&] { return engine->makeStream().synchronize(); }));
    engine->plans.clear();
    FUSE_TRY(engine->device.trim());
  }
  return {};
}

StreamCounters getStreamCounters() {
  StreamCounters counters;
  for (Engine *engine : Engine::getAll()) {
    counters.planHits += engine->plans.hits;
    counters.planMisses += engine->plans.misses;
    counters.retries += engine->retries;
    counters.plans += static_cast<int64_t>(engine->plans.size());
  }
  for (Queue *queue : Engine::getThreadQueues())
    counters.queuedOps += static_cast<int64_t>(queue->size());
  return counters;
}

//===- Traces -------------------------------------------------------------===//

/// Gives `use` the window behind `results`, in the queue of the first that is
/// pending. Those that wait in other queues are computed.
static Status inspect(std::span<const Tensor> results,
                      const std::function<Status(const Window &)> &use) {
  if (results.empty())
    return Error{ErrorCode::InvalidArgument, "expected at least one tensor"};
  Queue *queue = nullptr;
  std::vector<Node *> nodes;
  for (const Tensor &result : results) {
    Node *node = nodes.emplace_back(&result.getNode());
    if (!queue && node->isPending())
      queue = node->queue;
    if (node->queue != queue || !node->isPending())
      FUSE_TRY(materialize(result));
    if (node->engine != nodes[0]->engine)
      return Error{ErrorCode::InvalidArgument,
                   "the tensors are on two devices"};
  }
  Status status;
  (queue ? *queue : nodes[0]->engine->getQueue())
      .inspect(nodes, [&](const Window &window) { status = use(window); });
  return status;
}

Expected<Trace> getTrace(std::span<const Tensor> results) {
  Trace trace;
  FUSE_TRY(inspect(results, [&](const Window &window) {
    trace.source = print(window, Sizes::Global);
    for (const Window::Input &input : window.inputs) {
      input.node->retain(Node::kHandle);
      trace.arguments.emplace_back(input.node);
    }
    return Status();
  }));
  return trace;
}

Expected<std::string> explain(std::span<const Tensor> results) {
  std::string text;
  FUSE_TRY(inspect(results, [&](const Window &window) -> Status {
    FUSE_TRY_VALUE(program, Program::create(results[0].getDevice(),
                                            print(window, Sizes::Relative),
                                            {.fusion = window.fusion,
                                             .explain = true,
                                             .sourceName = "<stream>"}));
    FUSE_TRY_VALUE(launches, program.getLaunches(window.arguments));
    text = countOf(window.ops.size(), "op") + " in " +
           countOf(launches.size(), "launch") + "\n";
    for (const LaunchInfo &launch : launches)
      text += "  " + countOf(launch.blocks, "block") + " of " +
              countOf(launch.threads, "thread") + ": " + launch.description +
              "\n";
    text += program.getExplanation();
    return {};
  }));
  return text;
}

//===- Programs -----------------------------------------------------------===//

/// Without `homes`, no argument changes.
static Expected<std::vector<Tensor>>
runProgram(const Device &device, const Program &program,
           std::span<const Operand> arguments, std::vector<int> *homes) {
  const Signature &signature = program.getSignature();
  std::string name = "@" + signature.name;
  if (arguments.size() != signature.arguments.size())
    return refuse(name, "expected " +
                            countOf(signature.arguments.size(), "argument") +
                            ", got " + std::to_string(arguments.size()));
  Engine &engine = Engine::get(device);
  std::vector<Tensor> tensors(arguments.size());
  std::vector<uint64_t> scalars(arguments.size());
  std::vector<Argument> views;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter &parameter = signature.arguments[i];
    const Tensor *tensor = arguments[i].tensor;
    if (!tensor) {
      FUSE_TRY_VALUE(scalar,
                     convertScalar(arguments[i].scalar, parameter.type.dtype));
      scalars[i] = scalar.bits;
      views.push_back(
          {.dtype = scalar.dtype, .data = &scalars[i], .scalar = true});
      continue;
    }
    // A tensor never changes, so the program may write only a copy.
    tensors[i] = (parameter.donated ? !homes : parameter.written)
                     ? copy(*tensor)
                     : *tensor;
    FUSE_TRY(materialize(tensors[i]));
    if (tensor->getDevice() != device)
      return refuse(name, "argument " + std::to_string(i) + " is not on " +
                              device.getInfo().id);
    views.push_back(tensors[i].getNode().asArgument());
  }

  const Stream &stream = engine.getQueue().getStream();
  std::vector<Result> results(signature.results.size());
  FUSE_TRY(program.run(stream, views, results));
  std::vector<Tensor> values;
  for (Result &result : results) {
    values.emplace_back(new Node(&engine, result.dtype, result.getShape()));
    values.back().getNode().adopt(
        result,
        result.argument < 0 ? nullptr : &tensors[result.argument].getNode(),
        stream);
    int home = result.argument;
    bool isHome = homes && home >= 0 && signature.arguments[home].donated &&
                  std::ranges::equal(result.getShape(), views[home].shape) &&
                  std::ranges::equal(result.getStrides(), views[home].strides);
    if (homes)
      homes->push_back(isHome ? home : -1);
    if (!isHome)
      values.back() = copyIfBorrowed(values.back());
  }
  return values;
}

Expected<std::vector<Tensor>> call(const Device &device, const Program &program,
                                   std::span<const Operand> arguments) {
  return runProgram(device, program, arguments, nullptr);
}

Expected<std::vector<Tensor>> callInPlace(const Device &device,
                                          const Program &program,
                                          std::span<const Operand> arguments,
                                          std::vector<int> &homes) {
  homes.clear();
  return runProgram(device, program, arguments, &homes);
}

} // namespace mlir_fuse
