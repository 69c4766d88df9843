// Streams, and the buffers, events and graphs that belong to them.

#include "Runtime/State.h"

#include <algorithm>

namespace mlir_fuse {

using detail::StreamState;

struct detail::EventState {
  ~EventState() { device.state->driver->destroyEvent(native); }

  Device device;
  Handle native;
};

struct detail::GraphState {
  ~GraphState() {
    (void)stream.state->driver.synchronize(stream.state->native);
    stream.state->driver.destroyGraph(native);
  }

  Stream stream;
  Handle native;
  std::vector<std::shared_ptr<void>> resources;
};

static Error misuse(const char *message) {
  return {ErrorCode::InvalidArgument, message};
}

StreamState::~StreamState() {
  // Only finished work leaves its blocks and its fault words free.
  if (!freeLists.empty() || faultWords || sibling)
    (void)driver.synchronize(native);
  device.state->pool.adopt(freeLists);
  if (faultWords)
    driver.freePinned(faultWords);
  if (owned)
    driver.destroyStream(native);
}

Expected<uint32_t *> StreamState::getFaultWords() {
  if (sibling)
    return sibling->getFaultWords();
  if (uint32_t *words = faultWords)
    return words;
  std::lock_guard lock(mutex);
  if (!faultWords) {
    FUSE_TRY_VALUE(
        data, driver.allocatePinned(sizeof(uint32_t[detail::kFaultWords])));
    faultWords = new (data) uint32_t[detail::kFaultWords]();
  }
  return faultWords.load();
}

Status StreamState::takeFault() {
  if (sibling)
    return sibling->takeFault();
  uint32_t *words = faultWords;
  Status status;
  // The lowest word is reported, since a program's launches take theirs in
  // order and one fault may cause others.
  for (uint32_t i = words ? device.state->faultWordsInUse.load() : 0; i-- > 0;)
    if (std::atomic_ref word(words[i]); word.load(std::memory_order_relaxed))
      if (uint32_t code = word.exchange(0))
        status = device.state->makeFaultError(code, i);
  return status;
}

Buffer::Buffer(const Buffer &other) : block(other.block) {
  if (block)
    block->references.fetch_add(1, std::memory_order_relaxed);
}

void *Buffer::getData() const { return block ? block->data : nullptr; }

bool Buffer::isUnique() const {
  return block && block->references.load(std::memory_order_acquire) == 1;
}

void Buffer::recordUse(const Stream &stream) const {
  if (!block || stream.state == block->stream ||
      block->stream->device.state->isCpu())
    return;
  std::lock_guard lock(block->stream->mutex);
  if (std::ranges::count(block->otherStreams, stream.state) == 0)
    block->otherStreams.push_back(stream.state);
}

/// Makes later work on `waiter` follow all work that is queued on `other`.
static void orderAfter(const Stream &waiter, const Stream &other) {
  Expected<Event> event = other.record();
  if (event.failed() || waiter.wait(*event).failed())
    (void)other.state->driver.synchronize(other.state->native);
}

void Buffer::release() {
  if (!isUnique() &&
      block->references.fetch_sub(1, std::memory_order_acq_rel) != 1)
    return;
  Stream stream{std::move(block->stream)};
  for (std::shared_ptr<StreamState> &other : block->otherStreams)
    orderAfter(stream, Stream{std::move(other)});
  block->otherStreams.clear();
  stream.getDevice().state->pool.release(block, stream.state->getFreeLists());
}

Expected<double> Event::getSecondsSince(const Event &start) const {
  return state->device.state->driver->getSeconds(start.state->native,
                                                 state->native);
}

Expected<Stream> Stream::create(const Device &device) {
  FUSE_TRY_VALUE(native, device.state->driver->createStream());
  return Stream{std::make_shared<StreamState>(device, native, /*owned=*/true)};
}

Expected<Stream> Stream::wrap(const Device &device, void *native) {
  if (native && device.state->isCpu())
    return misuse("the CPU has no native streams");
  return Stream{std::make_shared<StreamState>(device, native, /*owned=*/false)};
}

Expected<Stream> Stream::wrapSibling(void *native) const {
  FUSE_TRY_VALUE(stream, wrap(state->device, native));
  stream.state->sibling = state;
  return stream;
}

const Device &Stream::getDevice() const { return state->device; }
void *Stream::getNative() const { return state->native; }

Expected<Buffer> Stream::allocate(size_t bytes) const {
  FUSE_TRY_VALUE(
      block, state->device.state->pool.allocate(bytes, state->getFreeLists()));
  block->references.store(1, std::memory_order_relaxed);
  block->stream = state;
  Buffer buffer(block);
  state->keepIfCapturing(buffer);
  return buffer;
}

Status Stream::copyAsync(void *to, const void *from, size_t bytes,
                         CopyKind kind) const {
  if (bytes == 0)
    return {};
  return state->driver.copy(to, from, bytes, kind, state->native);
}

Status Stream::copy(void *to, const void *from, size_t bytes,
                    CopyKind kind) const {
  if (kind == CopyKind::OnDevice)
    return copyAsync(to, from, bytes, kind);
  if (state->capturing)
    return misuse("cannot wait for a copy while the stream captures");
  FUSE_TRY(copyAsync(to, from, bytes, kind));
  Status status = state->driver.synchronize(state->native);
  if (status.failed()) {
    // The copy may still be queued, and the caller may now free its memory.
    (void)state->driver.synchronizeDevice();
    return status;
  }
  return kind == CopyKind::ToHost ? state->takeFault() : Status();
}

Status Stream::synchronize() const {
  if (state->capturing)
    return misuse("cannot wait for a stream while it captures");
  FUSE_TRY(state->driver.synchronize(state->native));
  return state->takeFault();
}

Status Stream::takeFault() const { return state->takeFault(); }

Expected<Event> Stream::record() const {
  FUSE_TRY_VALUE(native, state->driver.recordEvent(state->native));
  return Event{std::shared_ptr<detail::EventState>(
      new detail::EventState{state->device, native})};
}

Status Stream::wait(const Event &event) const {
  if (event.state->device.getInfo().kind != state->driver.info.kind)
    return misuse("cannot wait for an event of another kind of device");
  return state->driver.waitEvent(state->native, event.state->native);
}

Status Stream::beginCapture() const {
  std::lock_guard lock(state->mutex);
  if (state->capturing)
    return misuse("the stream captures already");
  FUSE_TRY(state->driver.beginCapture(state->native));
  state->capturing = true;
  ++state->device.state->pool.captures;
  return {};
}

Expected<Graph> Stream::endCapture() const {
  // Declared first: dropping a buffer must not happen under the lock.
  std::vector<std::shared_ptr<void>> resources;
  std::lock_guard lock(state->mutex);
  if (!state->capturing.exchange(false))
    return misuse("the stream does not capture");
  resources.swap(state->captured);
  Expected<Handle> native = state->driver.endCapture(state->native);
  --state->device.state->pool.captures;
  FUSE_TRY(native);
  return Graph{std::shared_ptr<detail::GraphState>(
      new detail::GraphState{*this, *native, std::move(resources)})};
}

Status Stream::replay(const Graph &graph) const {
  // Its buffers and its fault words are that stream's.
  if (graph.state->stream != *this)
    return misuse("a graph replays only on the stream that captured it");
  return state->driver.launchGraph(graph.state->native, state->native);
}

} // namespace mlir_fuse
