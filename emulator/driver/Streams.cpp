#include "emulator/driver/State.h"

namespace ccc::emulator {
namespace {

// Both vendors' values.
constexpr unsigned kNonBlocking = 1;
constexpr unsigned kBlockingSync = 1;
constexpr unsigned kDisableTiming = 2;

Handle addStream(Context &context, bool blocking) {
  Handle handle = state().nextNumber++;
  Stream &stream = state().streams[handle];
  stream.context = &context;
  stream.blocking = blocking;
  return handle;
}

/// What work in `stream` waits for, although nobody said so.
Result<Tasks> implicitlyBefore(const Stream &stream) {
  const Context &context = *stream.context;
  Tasks tasks;
  if (!stream.legacy) {
    if (stream.blocking)
      tasks.push_back(state().streams[context.legacyStream].last);
    return tasks;
  }
  if (Capture *capture = blockingCapture(context))
    return invalidate(*capture, Error::CaptureImplicit,
                      "the legacy stream would wait for one that captures");
  for (const auto &[handle, other] : state().streams)
    if (other.context == &context && other.blocking)
      tasks.push_back(other.last);
  return tasks;
}

Result<Event *> findEvent(Handle handle) {
  return find(state().events, handle, "event");
}

/// ROCm takes an event for captured while the stream that it was recorded on
/// captures, even if it was recorded before.
Capture *laterCaptureOf(const Event &event) {
  auto stream = state().streams.find(event.stream);
  if (kVendor != Vendor::Amd || stream == state().streams.end())
    return nullptr;
  return stream->second.capture.get();
}

/// For a call that looks at an event from the host.
Result<Event *> findUncapturedEvent(Handle handle) {
  CCC_TAKE(event, findEvent(handle));
  CCC_TRY(checkHealth(*event->context));
  if (event->capture)
    return invalidate(*event->capture, Error::CapturedEvent,
                      "the event was last recorded in a capture");
  if (Capture *capture = laterCaptureOf(*event))
    return invalidate(*capture, Error::CapturedEvent,
                      "the event's stream has begun to capture");
  CCC_TRY(checkUnsafeCall());
  return event;
}

Status waitForCapturedEvent(Stream &stream, const Event &event) {
  Capture &capture = *event.capture;
  if (capture.ended)
    return brokenRule(Error::CapturedEvent,
                      "the event was last recorded in a capture that is over");
  if (stream.legacy)
    return invalidate(capture, Error::CaptureImplicit,
                      "the legacy stream cannot join a capture");
  if (stream.capture && stream.capture != event.capture) {
    capture.invalidated = true;
    return invalidate(*stream.capture, Error::CaptureMerge,
                      "the event belongs to another capture");
  }
  if (capture.invalidated)
    return Failure(Error::CaptureInvalidated);
  if (!stream.capture) {
    stream.capture = event.capture;
    stream.branch = state().graphs[capture.graph].branches++;
    capture.streams.push_back(&stream);
  }
  stream.frontier.insert(event.frontier.begin(), event.frontier.end());
  return {};
}

} // namespace

Result<Stream *> findStream(Handle handle) {
  if (handle <= kPerThreadStream) {
    CCC_TAKE(context, currentContext());
    if (handle == kPerThreadStream) {
      Handle &own = context->perThreadStreams[thisThread().id];
      handle = own = own ? own : addStream(*context, /*blocking=*/true);
    } else {
      handle = context->legacyStream;
    }
  }
  return find(state().streams, handle, "stream");
}

Result<Stream *> streamForWork(Handle handle) {
  CCC_TAKE(context, currentContext());
  CCC_TAKE(stream, findStream(handle));
  if (stream->context != context)
    return brokenRule(Error::InvalidHandle,
                      "the stream is not of the current context or device");
  return stream;
}

Status submit(Stream &stream, Action action, Tasks after) {
  if (stream.capture) {
    if (stream.capture->invalidated)
      return Failure(Error::CaptureInvalidated);
    std::vector<Node> &nodes = state().graphs[stream.capture->graph].nodes;
    nodes.push_back({std::move(action), stream.branch, stream.frontier});
    stream.frontier = {nodes.size() - 1};
    return {};
  }
  CCC_TAKE(implicit, implicitlyBefore(stream));
  after.insert(after.end(), implicit.begin(), implicit.end());
  stream.last = stream.queue.push(std::move(action), std::move(after));
  return {};
}

Result<Handle> createStream(unsigned flags) {
  CCC_TAKE(context, currentContext());
  if (flags & ~kNonBlocking)
    return brokenRule(Error::InvalidValue, "unknown flags");
  return addStream(*context, !(flags & kNonBlocking));
}

Status destroyStream(Handle handle) {
  CCC_TAKE(stream, find(state().streams, handle, "stream"));
  if (stream->capture)
    return invalidate(*stream->capture, Error::CaptureUnsupported,
                      "the stream is capturing");
  stream->context->orphans.push_back(stream->last);
  state().streams.erase(handle);
  return {};
}

Status synchronizeStream(Handle handle) {
  CCC_TAKE(stream, findStream(handle));
  if (stream->capture)
    return invalidate(*stream->capture, Error::CaptureUnsupported,
                      "the stream is capturing");
  CCC_TRY(checkUnsafeCall());
  Tasks tasks{stream->last};
  if (stream->legacy) {
    CCC_TAKE(implicit, implicitlyBefore(*stream));
    tasks = implicit;
  }
  ++stream->waits;
  ++state().counters.streamWaits;
  const Context &context = *stream->context;
  waitFor(tasks);
  return checkHealth(context);
}

Status callOnHost(Handle handle, void (*function)(void *), void *argument) {
  CCC_TAKE(stream, streamForWork(handle));
  if (!function)
    return brokenRule(Error::InvalidValue, "there is no function");
  return submit(*stream, [=](Engine &) {
    thisThread().inCallback = true;
    Seen seen;
    function(argument);
  });
}

Result<Handle> createEvent(unsigned flags) {
  CCC_TAKE(context, currentContext());
  if (flags & ~(kBlockingSync | kDisableTiming))
    return brokenRule(Error::InvalidValue, "flags that are not emulated");
  Handle handle = state().nextNumber++;
  state().events[handle] = {context, !(flags & kDisableTiming)};
  return handle;
}

Status destroyEvent(Handle handle) {
  CCC_TRY(findEvent(handle));
  state().events.erase(handle);
  return {};
}

Status recordEvent(Handle eventHandle, Handle streamHandle) {
  CCC_TAKE(stream, streamForWork(streamHandle));
  CCC_TAKE(event, findEvent(eventHandle));
  if (event->context != stream->context)
    return brokenRule(Error::InvalidHandle,
                      "the event and the stream are of different contexts");
  if (!stream->capture)
    CCC_TRY(submit(*stream, nullptr));
  else if (stream->capture->invalidated)
    return Failure(Error::CaptureInvalidated);
  event->stream = streamHandle;
  event->task = stream->capture ? nullptr : stream->last;
  event->capture = stream->capture;
  event->frontier = stream->frontier;
  return {};
}

Status waitForEvent(Handle streamHandle, Handle eventHandle, unsigned flags) {
  CCC_TAKE(stream, findStream(streamHandle));
  CCC_TAKE(event, findEvent(eventHandle));
  CCC_TRY(checkHealth(*stream->context));
  if (flags != 0)
    return brokenRule(Error::InvalidValue, "flags that are not emulated");
  if (event->capture)
    return waitForCapturedEvent(*stream, *event);
  if (!event->task)
    return {};
  if (stream->capture)
    return invalidate(*stream->capture, Error::CaptureIsolation,
                      "a capture cannot wait for work outside it");
  if (laterCaptureOf(*event))
    return brokenRule(Error::CaptureIsolation,
                      "the event's stream has begun to capture");
  if (kVendor == Vendor::Amd && event->stream == kLegacyStream)
    return brokenRule(Error::InvalidHandle,
                      "ROCm crashes on an event recorded on hipStreamLegacy");
  return submit(*stream, nullptr, {event->task});
}

Status queryEvent(Handle handle) {
  CCC_TAKE(event, findUncapturedEvent(handle));
  if (event->task && !event->task->isDone())
    return Failure(Error::NotReady);
  return checkHealth(*event->context);
}

Result<float> millisecondsBetween(Handle firstHandle, Handle secondHandle) {
  CCC_TAKE(first, findUncapturedEvent(firstHandle));
  CCC_TAKE(second, findUncapturedEvent(secondHandle));
  if (!first->task || !second->task || !first->timed || !second->timed ||
      first->context != second->context)
    return brokenRule(Error::InvalidHandle,
                      "both events must be timed, recorded and of one context");
  if (!first->task->isDone() || !second->task->isDone())
    return Failure(Error::NotReady);
  return std::chrono::duration<float, std::milli>(second->task->finishedAt() -
                                                  first->task->finishedAt())
      .count();
}

} // namespace ccc::emulator
