// HIP's functions for streams, events and graphs.

#include "Hip/Driver.h"

using namespace hip_sim;

template <typename Registry, typename Handle>
static hipError_t destroy(const char *function, Registry Driver::*registry,
                          Handle handle) {
  return call(
      function, [&](Driver &driver) { (driver.*registry).remove(handle); },
      WhenFailed::Done);
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  return call(__func__, [&](Driver &driver) {
    driver.getDevice(currentDevice);
    bool isBlocking = !(flags & hipStreamNonBlocking);
    *stream =
        driver.streams.add(std::make_shared<Stream>(currentDevice, isBlocking));
  });
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  auto body = [&](Driver &driver) {
    driver.streams.get(stream)->drain();
    driver.streams.remove(stream);
  };
  return call(__func__, body, WhenFailed::Done);
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return call(
      __func__,
      [&](Driver &driver) { driver.synchronize(driver.getStream(stream)); },
      WhenFailed::Done);
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
  return call(__func__, [&](Driver &driver) {
    driver.getDevice(currentDevice);
    bool hasTiming = !(flags & hipEventDisableTiming);
    *event = driver.events.add(
        std::make_shared<Event>(Event{currentDevice, hasTiming}));
  });
}

hipError_t hipEventDestroy(hipEvent_t event) {
  return destroy(__func__, &Driver::events, event);
}

static Stream &getUncapturedStream(Driver &driver, hipStream_t handle) {
  Stream &stream = driver.getStream(handle);
  if (stream.capture)
    throw Failure(hipErrorNotSupported, "events in a graph are not simulated");
  return stream;
}

hipError_t hipEventRecord(hipEvent_t handle, hipStream_t streamHandle) {
  return call(__func__, [&](Driver &driver) {
    Event &event = *driver.events.get(handle);
    Stream &stream = getUncapturedStream(driver, streamHandle);
    if (event.device != stream.device)
      throw Failure(hipErrorInvalidHandle,
                    "the event and the stream are on different devices");
    event.time = std::make_shared<Event::Time>();
    driver.submit(stream, [time = event.time] {
      *time = std::chrono::steady_clock::now();
    });
    event.wait = stream.makeWait();
  });
}

hipError_t hipStreamWaitEvent(hipStream_t streamHandle, hipEvent_t handle,
                              unsigned flags) {
  return call(__func__, [&](Driver &driver) {
    Stream &stream = getUncapturedStream(driver, streamHandle);
    if (const Work &wait = driver.events.get(handle)->wait)
      driver.submit(stream, wait);
  });
}

hipError_t hipEventSynchronize(hipEvent_t handle) {
  auto body = [&](Driver &driver) {
    Event &event = *driver.events.get(handle);
    if (event.wait)
      event.wait();
    driver.reportFault(event.device);
  };
  return call(__func__, body, WhenFailed::Done);
}

/// The time is that of the simulation, and says nothing about a GPU.
hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start,
                               hipEvent_t stop) {
  return call(__func__, [&](Driver &driver) {
    auto getTime = [&](hipEvent_t handle) {
      const Event &event = *driver.events.get(handle);
      if (!event.hasTiming || !event.time)
        throw Failure(hipErrorInvalidHandle, "the event has no time");
      if (!*event.time)
        throw Failure(hipErrorNotReady, "the event has not been waited for");
      return **event.time;
    };
    using Milliseconds = std::chrono::duration<float, std::milli>;
    *milliseconds = Milliseconds(getTime(stop) - getTime(start)).count();
  });
}

hipError_t hipStreamBeginCapture(hipStream_t handle,
                                 hipStreamCaptureMode mode) {
  return call(__func__, [&](Driver &driver) {
    if (!handle)
      throw Failure(hipErrorStreamCaptureUnsupported,
                    "the null stream cannot be captured");
    if (mode != hipStreamCaptureModeRelaxed)
      throw Failure(hipErrorNotSupported, "only relaxed capture is simulated");
    Stream &stream = driver.getStream(handle);
    if (stream.capture)
      throw Failure(hipErrorIllegalState, "the stream is being captured");
    stream.capture = std::make_shared<Graph>();
  });
}

hipError_t hipStreamEndCapture(hipStream_t handle, hipGraph_t *graph) {
  *graph = nullptr;
  auto body = [&](Driver &driver) {
    auto captured = std::exchange(driver.getStream(handle).capture, nullptr);
    if (!captured)
      throw Failure(hipErrorIllegalState, "the stream is not being captured");
    if (captured->isInvalidated)
      throw Failure(hipErrorStreamCaptureInvalidated,
                    "an earlier error spoiled the capture");
    // Even if a test makes it fail, the capture ends, but leaves no graph.
    if (driver.calls != driver.failingCall)
      *graph = driver.graphs.add(captured);
  };
  return call(__func__, body, WhenFailed::Done);
}

hipError_t hipGraphInstantiate(hipGraphExec_t *executable, hipGraph_t graph,
                               hipGraphNode_t *, char *, size_t) {
  return call(__func__, [&](Driver &driver) {
    *executable = driver.executableGraphs.add(driver.graphs.get(graph));
  });
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  return call(__func__, [&](Driver &driver) {
    for (const Work &node : driver.executableGraphs.get(executable)->nodes)
      driver.submit(driver.getStream(stream), node);
  });
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  return destroy(__func__, &Driver::graphs, graph);
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  return destroy(__func__, &Driver::executableGraphs, executable);
}
