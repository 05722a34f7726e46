#include "emulator/driver/State.h"

#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <utility>

namespace ccc::emulator {
namespace {

constexpr Handle kFirstContext = 0x100;

Result<Context *> findContext(Handle handle) {
  if (handle < kFirstContext || handle >= kFirstContext + kMostDevices)
    return brokenRule(Error::InvalidContext, "there is no such context");
  return &state().contexts[handle - kFirstContext];
}

template <typename T>
size_t eraseAllOf(const Context &context, std::map<uintptr_t, T> &objects) {
  return std::erase_if(objects, [&](const auto &entry) {
    return entry.second.context == &context;
  });
}

void reset(Context &context) {
  State &driver = state();
  for (const auto &capture : std::vector(driver.captures))
    for (const Stream *stream : capture->streams)
      if (stream->context == &context) {
        driver.graphs.erase(capture->graph);
        finishCapture(*capture);
        break;
      }
  driver.streams.erase(context.legacyStream);
  for (auto [thread, stream] : context.perThreadStreams)
    driver.streams.erase(stream);
  driver.counters.leakedWithContext += eraseAllOf(context, driver.streams) +
                                       eraseAllOf(context, driver.events) +
                                       eraseAllOf(context, driver.modules) +
                                       eraseAllOf(context, driver.allocations);
  for (Context &other : driver.contexts)
    other.peers.reset(context.device);
  context = {};
}

} // namespace

State &state() {
  static State *driver = [] {
    // As with the real drivers, a child cannot use what its parent started.
    pthread_atfork(nullptr, nullptr, [] {
      new (&state().mutex) std::mutex;
      state().forked = state().initialized;
    });
    return new State;
  }();
  return *driver;
}

Thread &thisThread() {
  thread_local Thread thread;
  return thread;
}

Entry::Entry(const char *call) {
  state().mutex.lock();
  Thread &thread = thisThread();
  if (!thread.id)
    thread.id = state().nextNumber++;
  thread.call = call;
}

Entry::~Entry() { state().mutex.unlock(); }

Failure brokenRule(Error error, std::string_view rule) {
  ++state().counters.brokenRules;
  std::fprintf(stderr, "ccc emulator: %s: %.*s\n", thisThread().call,
               static_cast<int>(rule.size()), rule.data());
  return Failure(error);
}

Knobs &knobs() { return state().knobs; }

Status initialize(unsigned flags) {
  if (flags != 0)
    return brokenRule(Error::InvalidValue, "the flags must be 0");
  if (!state().knobsAreValid)
    return Failure(Error::InvalidValue);
  if (knobs().devices == 0)
    return Failure(Error::NoDevice);
  state().initialized = true;
  return checkInitialized();
}

Status checkInitialized() {
  if (thisThread().inCallback)
    return brokenRule(Error::NotPermitted,
                      "a callback must not call the driver");
  // A program may ask, to learn whether another part of it uses the GPU.
  if (!state().initialized || state().forked)
    return Failure(Error::NotInitialized);
  return {};
}

Result<int> checkDevice(int device) {
  if (device < 0 || std::cmp_greater_equal(device, knobs().devices))
    return Failure(Error::InvalidDevice);
  return device;
}

Result<int> boardOf(int device) {
  CCC_TRY(checkDevice(device));
  return static_cast<int>(knobs().firstDevice) + device;
}

Result<bool> canAccessPeer(int device, int peer) {
  CCC_TRY(checkDevice(device));
  CCC_TRY(checkDevice(peer));
  return device != peer && knobs().joins(device, peer);
}

Status enablePeerAccess(Handle peerContext, unsigned flags) {
  CCC_TAKE(context, contextForAllocation());
  CCC_TAKE(peer, findContext(peerContext));
  if (flags != 0)
    return brokenRule(Error::InvalidValue, "the flags must be 0");
  if (peer == context || !peer->references)
    return brokenRule(Error::InvalidContext,
                      "the peer must be another live context");
  if (!knobs().joins(context->device, peer->device))
    return Failure(Error::PeerAccessUnsupported);
  if (context->peers[peer->device])
    return Failure(Error::PeerAccessAlreadyEnabled);
  context->peers.set(peer->device);
  return {};
}

Result<Handle> retainContext(int device) {
  CCC_TRY(checkDevice(device));
  Context &context = state().contexts[device];
  if (context.references++ == 0) {
    context.device = device;
    context.id = state().nextNumber++;
    context.chip = std::make_shared<Chip>(knobs().multiprocessors);
    context.legacyStream = state().nextNumber++;
    Stream &legacy = state().streams[context.legacyStream];
    legacy.context = &context;
    legacy.legacy = true;
  }
  return kFirstContext + device;
}

Status releaseContext(int device) {
  if (device < 0 || device >= kMostDevices)
    return Failure(Error::InvalidDevice);
  Context &context = state().contexts[device];
  // A failed launch does not keep a context from going.
  if (context.references == 1)
    static_cast<void>(waitForDevice(context));
  if (context.references == 0)
    return brokenRule(Error::InvalidContext, "the context is not retained");
  if (--context.references == 0)
    reset(context);
  return {};
}

Result<bool> isContextActive(int device) {
  CCC_TRY(checkDevice(device));
  return state().contexts[device].references != 0;
}

Handle peekContext() {
  const Thread &thread = thisThread();
  return thread.depth ? kFirstContext + thread.contexts[thread.depth - 1] : 0;
}

Status setContext(Handle context) {
  if (context)
    CCC_TRY(findContext(context));
  if (thisThread().depth)
    --thisThread().depth;
  return context ? pushContext(context) : Status();
}

Status pushContext(Handle context) {
  CCC_TRY(findContext(context));
  Thread &thread = thisThread();
  if (thread.depth == thread.contexts.size())
    return brokenRule(Error::OutOfMemory, "contexts are pushed but not popped");
  thread.contexts[thread.depth++] = static_cast<int>(context - kFirstContext);
  return {};
}

Result<Handle> popContext() {
  Handle context = peekContext();
  if (!context)
    return brokenRule(Error::InvalidContext, "no context is current");
  --thisThread().depth;
  return context;
}

Result<int> currentDevice() {
  if (!peekContext())
    return Failure(Error::InvalidContext);
  CCC_TAKE(context, findContext(peekContext()));
  if (!context->references)
    return Failure(Error::ContextIsDestroyed);
  return context->device;
}

Result<uint64_t> idOfContext(Handle handle) {
  CCC_TAKE(context, findContext(handle ? handle : peekContext()));
  if (!context->references)
    return Failure(Error::ContextIsDestroyed);
  return context->id;
}

Status checkHealth(const Context &context) {
  if (!context.references)
    return brokenRule(Error::ContextIsDestroyed, "the context was released");
  if (context.chip->failed.load(std::memory_order_relaxed))
    return Failure(Error::LaunchFailed);
  return {};
}

Result<Context *> currentContext() {
  if (!peekContext())
    return brokenRule(Error::InvalidContext, "no context is current");
  CCC_TAKE(context, findContext(peekContext()));
  CCC_TRY(checkHealth(*context));
  return context;
}

Result<Context *> contextForUnsafeCall() {
  CCC_TAKE(context, currentContext());
  CCC_TRY(checkUnsafeCall());
  return context;
}

Result<Context *> contextForAllocation() {
  CCC_TAKE(context, contextForUnsafeCall());
  if (knobs().slowAllocation)
    CCC_TRY(waitForDevice(*context));
  return context;
}

void waitFor(const Tasks &tasks) {
  state().mutex.unlock();
  for (const std::shared_ptr<Task> &task : tasks)
    if (task)
      task->wait();
  state().mutex.lock();
}

Status waitForDevice(Context &context) {
  ++state().counters.deviceWaits;
  Tasks tasks = context.orphans;
  for (const auto &[handle, stream] : state().streams)
    if (stream.context == &context)
      tasks.push_back(stream.last);
  waitFor(tasks);
  std::erase_if(context.orphans, [&](const std::shared_ptr<Task> &task) {
    return std::ranges::find(tasks, task) != tasks.end();
  });
  return checkHealth(context);
}

} // namespace ccc::emulator
