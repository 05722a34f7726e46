#include "emulator/driver/State.h"

#include <algorithm>
#include <climits>
#include <utility>

namespace ccc::emulator {

namespace {

struct Callbacks {
  std::mutex mutex;
  Queue queue;
};

/// Never destroyed, as the rest of the driver.
Callbacks &callbacks() {
  static auto *all = new Callbacks;
  return *all;
}

} // namespace

struct UserObject {
  void *pointer;
  void (*destroy)(void *);
  /// Released by each holder as it lets go.
  std::shared_ptr<Order> order = std::make_shared<Order>();

  UserObject(void *pointer, void (*destroy)(void *))
      : pointer(pointer), destroy(destroy) {}
  UserObject(const UserObject &) = delete;

  /// The last holder may be a stream's thread, without the driver's lock.
  ~UserObject() {
    std::lock_guard lock(callbacks().mutex);
    callbacks().queue.push(
        [pointer = pointer, destroy = destroy, order = order](Engine &) {
          thisThread().inCallback = true;
          order->acquire();
          Seen seen;
          destroy(pointer);
        });
  }
};

namespace {

// Both vendors' values.
constexpr unsigned kNoDestructorSync = 1;
constexpr unsigned kMoveReferences = 1;

Result<CaptureMode> toMode(unsigned mode) {
  if (mode > static_cast<unsigned>(CaptureMode::Relaxed))
    return brokenRule(Error::InvalidValue, "there is no such capture mode");
  return static_cast<CaptureMode>(mode);
}

/// Whether the first stream comes after every node.
bool isJoined(const Capture &capture) {
  const std::vector<Node> &nodes = state().graphs[capture.graph].nodes;
  std::set<size_t> reached = capture.streams.front()->frontier;
  for (size_t index = nodes.size(); index-- > 0;) {
    if (!reached.contains(index))
      return false;
    reached.insert(nodes[index].after.begin(), nodes[index].after.end());
  }
  return true;
}

void letGoOfObjects(const Graph &graph) {
  for (const std::shared_ptr<UserObject> &object : graph.objects)
    object->order->release();
}

Result<Graph *> findGraph(Handle handle) {
  return find(state().graphs, handle, "graph", Error::InvalidValue);
}

Result<Graph *> findFinishedGraph(Handle handle) {
  for (const std::shared_ptr<Capture> &capture : state().captures)
    if (capture->graph == handle)
      return brokenRule(Error::IllegalState, "the graph is being captured");
  return findGraph(handle);
}

Result<Executable *> findExecutable(Handle handle) {
  return find(state().executables, handle, "executable graph",
              Error::InvalidValue);
}

} // namespace

Failure invalidate(Capture &capture, Error error, std::string_view rule) {
  capture.invalidated = true;
  return brokenRule(error, rule);
}

Status checkUnsafeCall() {
  const Thread &thread = thisThread();
  if (thread.mode == CaptureMode::Relaxed)
    return {};
  Status status;
  for (const std::shared_ptr<Capture> &capture : state().captures) {
    bool forbids = capture->thread == thread.id
                       ? capture->mode != CaptureMode::Relaxed
                       : capture->mode == CaptureMode::Global &&
                             thread.mode == CaptureMode::Global;
    if (forbids)
      status = invalidate(*capture, Error::CaptureUnsupported,
                          "a capture that is under way forbids this call");
  }
  return status;
}

Capture *blockingCapture(const Context &context) {
  for (const std::shared_ptr<Capture> &capture : state().captures)
    for (const Stream *stream : capture->streams)
      if (stream->context == &context && stream->blocking)
        return capture.get();
  return nullptr;
}

void finishCapture(Capture &capture) {
  capture.ended = true;
  for (Stream *stream : std::exchange(capture.streams, {})) {
    stream->capture = nullptr;
    stream->branch = 0;
    stream->frontier.clear();
  }
  std::erase_if(state().captures, [](const auto &any) { return any->ended; });
}

Result<CaptureMode> exchangeCaptureMode(unsigned number) {
  CCC_TAKE(mode, toMode(number));
  return std::exchange(thisThread().mode, mode);
}

Status beginCapture(Handle handle, unsigned modeNumber) {
  CCC_TAKE(stream, findStream(handle));
  CCC_TAKE(mode, toMode(modeNumber));
  if (stream->legacy)
    return brokenRule(Error::CaptureUnsupported,
                      "the legacy stream cannot capture");
  if (stream->capture)
    return brokenRule(Error::IllegalState, "the stream is already capturing");
  Handle graph = state().nextNumber++;
  state().graphs[graph] = {};
  stream->capture = std::make_shared<Capture>(
      Capture{state().nextNumber++, graph, mode, thisThread().id, {stream}});
  state().captures.push_back(stream->capture);
  return {};
}

Result<Handle> endCapture(Handle handle) {
  CCC_TAKE(stream, findStream(handle));
  std::shared_ptr<Capture> capture = stream->capture;
  if (!capture)
    return brokenRule(Error::IllegalState, "the stream is not capturing");
  if (capture->streams.front() != stream)
    return invalidate(*capture, Error::CaptureUnmatched,
                      "the capture began on another stream");
  Result<Handle> graph = capture->graph;
  if (capture->mode != CaptureMode::Relaxed &&
      capture->thread != thisThread().id)
    graph = brokenRule(Error::CaptureWrongThread,
                       "the capture began on another thread");
  else if (capture->invalidated)
    graph = Failure(Error::CaptureInvalidated);
  else if (!isJoined(*capture))
    graph = brokenRule(Error::CaptureUnjoined,
                       "a stream that the capture forked was not joined");
  finishCapture(*capture);
  if (!graph)
    CCC_TRY(destroyGraph(capture->graph));
  return graph;
}

Result<CaptureInfo> captureInfo(Handle handle) {
  CCC_TAKE(stream, findStream(handle));
  if (stream->legacy && blockingCapture(*stream->context))
    return Failure(Error::CaptureImplicit);
  if (!stream->capture)
    return CaptureInfo{};
  if (stream->capture->invalidated)
    return CaptureInfo{CaptureStatus::Invalidated};
  return CaptureInfo{CaptureStatus::Active, stream->capture->id,
                     stream->capture->graph};
}

Status destroyGraph(Handle handle) {
  CCC_TAKE(graph, findFinishedGraph(handle));
  letGoOfObjects(*graph);
  state().graphs.erase(handle);
  return {};
}

Result<Handle> instantiate(Handle graphHandle, uint64_t flags) {
  CCC_TRY(currentContext());
  CCC_TAKE(graph, findFinishedGraph(graphHandle));
  if (flags != 0)
    return brokenRule(Error::InvalidValue, "flags that are not emulated");
  Handle handle = state().nextNumber++;
  state().executables[handle] = {
      std::make_shared<Graph>(*graph),
      std::make_unique<Queue[]>(graph->branches - 1)};
  return handle;
}

Status destroyExecutable(Handle handle) {
  CCC_TAKE(executable, findExecutable(handle));
  letGoOfObjects(*executable->graph);
  state().executables.erase(handle);
  return {};
}

Status launchGraph(Handle executableHandle, Handle streamHandle) {
  CCC_TAKE(stream, streamForWork(streamHandle));
  CCC_TAKE(executable, findExecutable(executableHandle));
  if (stream->capture)
    return invalidate(*stream->capture, Error::CaptureUnsupported,
                      "a graph's launch cannot be captured");
  CCC_TRY(submit(*stream, nullptr, {executable->lastLaunch}));
  ++state().counters.graphLaunches;

  Tasks tasks;
  for (const Node &node : executable->graph->nodes) {
    Tasks after{stream->last};
    for (size_t earlier : node.after)
      after.push_back(tasks[earlier]);
    Queue &queue =
        node.branch ? executable->queues[node.branch - 1] : stream->queue;
    tasks.push_back(queue.push(node.action, std::move(after)));
  }
  executable->lastLaunch = stream->last = stream->queue.push(
      [graph = executable->graph](Engine &) { letGoOfObjects(*graph); },
      std::move(tasks));
  return {};
}

Result<Handle> createUserObject(void *pointer, void (*destroy)(void *),
                                unsigned references, unsigned flags) {
  if (!destroy || references == 0 || references > INT_MAX ||
      flags != kNoDestructorSync)
    return brokenRule(Error::InvalidValue,
                      "it needs a destructor, a reference and the only flag");
  Handle handle = state().nextNumber++;
  state().objects[handle] = {std::make_shared<UserObject>(pointer, destroy),
                             references};
  return handle;
}

Status releaseUserObject(Handle handle, unsigned references) {
  CCC_TAKE(held,
           find(state().objects, handle, "user object", Error::InvalidValue));
  auto &[object, count] = *held;
  if (references == 0 || references > count)
    return brokenRule(Error::InvalidValue,
                      "the caller does not hold that many references");
  object->order->release();
  count -= references;
  if (count == 0)
    state().objects.erase(handle);
  return {};
}

Status retainInGraph(Handle graphHandle, Handle objectHandle,
                     unsigned references, unsigned flags) {
  CCC_TAKE(graph, findGraph(graphHandle));
  CCC_TAKE(held, find(state().objects, objectHandle, "user object",
                      Error::InvalidValue));
  if (references == 0 || flags & ~kMoveReferences)
    return brokenRule(Error::InvalidValue, "no references, or unknown flags");
  std::shared_ptr<UserObject> object = held->first;
  if (flags & kMoveReferences)
    CCC_TRY(releaseUserObject(objectHandle, references));
  graph->objects.push_back(std::move(object));
  return {};
}

} // namespace ccc::emulator
