// All that a test driver knows, shared by the files behind Driver.h. It is
// guarded by the lock that an Entry holds.

#ifndef CCC_EMULATOR_DRIVER_STATE_H
#define CCC_EMULATOR_DRIVER_STATE_H

#include "emulator/driver/Driver.h"

#include <bitset>
#include <map>
#include <set>
#include <string>

namespace ccc::emulator {

/// What running kernels use. They may outlive their context.
struct Chip {
  explicit Chip(uint32_t count) : multiprocessors(count) {}

  Multiprocessors multiprocessors;
  /// For good, as a failed launch is. It carries no data, so it is relaxed.
  std::atomic<bool> failed = false;
};

struct Capture;
struct Context;

/// A node of a graph. Those of one branch were captured from one stream.
struct Node {
  Action action;
  uint32_t branch = 0;
  std::set<size_t> after;
};

struct Stream {
  Context *context = nullptr;
  /// Whether it takes turns with the legacy stream.
  bool blocking = true;
  bool legacy = false;
  Queue queue;
  std::shared_ptr<Task> last;
  uint64_t waits = 0;
  /// While it captures: its branch, and what its next node comes after.
  std::shared_ptr<Capture> capture;
  uint32_t branch = 0;
  std::set<size_t> frontier;
};

struct Event {
  Context *context = nullptr;
  bool timed = true;
  /// As the application named it.
  Handle stream = 0;
  /// What it was last recorded after: a task, or nodes of a capture.
  std::shared_ptr<Task> task;
  std::shared_ptr<Capture> capture;
  std::set<size_t> frontier;
};

/// Its destructor has the application's run, on the driver's own thread.
struct UserObject;

struct Graph {
  std::vector<Node> nodes;
  uint32_t branches = 1;
  std::vector<std::shared_ptr<UserObject>> objects;
};

struct Capture {
  uint64_t id = 0;
  Handle graph = 0;
  CaptureMode mode = CaptureMode::Global;
  uint64_t thread = 0;
  /// The first began it.
  std::vector<Stream *> streams;
  bool invalidated = false;
  bool ended = false;
};

struct Executable {
  std::shared_ptr<const Graph> graph;
  /// For all branches but the first, which runs on the launch's stream.
  std::unique_ptr<Queue[]> queues;
  std::shared_ptr<Task> lastLaunch;
};

struct Allocation : Range {
  Context *context = nullptr;
  /// Unmaps it or, if it is registered, any alias.
  std::shared_ptr<void> mapping;
  /// Device or Imported: its place in its owner's file of device memory.
  int owner = 0;
  uint64_t offset = 0;
  uint32_t references = 1;
};

class Code;

struct Module {
  Context *context = nullptr;
  std::shared_ptr<const Code> code;
};

struct Function {
  Handle module = 0;
  /// Null in code for hardware.
  kernel::EmulatedKernel kernel = nullptr;
  uint32_t parameterBytes = 0;
};

/// A device's primary context.
struct Context {
  int device = 0;
  uint32_t references = 0;
  uint64_t id = 0;
  std::shared_ptr<Chip> chip;
  std::bitset<kMostDevices> peers;
  uint64_t allocatedBytes = 0;
  bool hasAllocated = false;
  Handle legacyStream = 0;
  /// By Thread::id.
  std::map<uint64_t, Handle> perThreadStreams;
  /// The last tasks of destroyed streams.
  Tasks orphans;
};

struct Thread {
  uint64_t id = 0;
  /// Of devices. It is an array, so that exit handlers can still use it.
  std::array<int, 32> contexts{};
  size_t depth = 0;
  CaptureMode mode = CaptureMode::Global;
  bool inCallback = false;
  const char *call = "";
};

struct State {
  std::mutex mutex;
  Knobs knobs;
  bool knobsAreValid = knobs.readEnvironment();
  bool initialized = false;
  bool forked = false;
  /// Only those that grow, and lastImage.
  Counters counters;
  /// For handles and ids. It starts past the contexts' handles.
  uint64_t nextNumber = 0x1000;

  std::array<Context, kMostDevices> contexts;
  std::map<Address, Allocation> allocations;
  std::map<Handle, Module> modules;
  std::map<Handle, Function> functions;
  std::map<Handle, Stream> streams;
  std::map<Handle, Event> events;
  std::vector<std::shared_ptr<Capture>> captures;
  std::map<Handle, Graph> graphs;
  std::map<Handle, Executable> executables;
  /// With the number of references that the application holds.
  std::map<Handle, std::pair<std::shared_ptr<UserObject>, uint64_t>> objects;
};

/// Never destroyed, so that exit handlers may call the driver.
State &state();
Thread &thisThread();

template <typename T>
Result<T *> find(std::map<Handle, T> &objects, Handle handle,
                 std::string_view what, Error error = Error::InvalidHandle) {
  auto found = objects.find(handle);
  if (found == objects.end())
    return brokenRule(error, "there is no such " + std::string(what));
  return &found->second;
}

/// Fails if there is none, or once a launch in it has failed.
Result<Context *> currentContext();
Status checkHealth(const Context &context);
/// The same, for a call that a capture may forbid.
Result<Context *> contextForUnsafeCall();
/// The same, for a call that waits for the device if SLOW_ALLOCATION is set.
Result<Context *> contextForAllocation();

/// Both let go of the lock meanwhile.
void waitFor(const Tasks &tasks);
Status waitForDevice(Context &context);

Result<Stream *> findStream(Handle handle);
/// It must be of the current context.
Result<Stream *> streamForWork(Handle handle);
/// Runs `action` in the stream's order, or captures it.
Status submit(Stream &stream, Action action, Tasks after = {});

/// Fails, and invalidates them, if captures forbid this thread unsafe calls.
Status checkUnsafeCall();
Failure invalidate(Capture &capture, Error error, std::string_view rule);
void finishCapture(Capture &capture);
/// The capture of a stream that the legacy stream would wait for, or null.
Capture *blockingCapture(const Context &context);

} // namespace ccc::emulator

#endif // CCC_EMULATOR_DRIVER_STATE_H
