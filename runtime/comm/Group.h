// The calls that one thread holds back between cccGroupStart and cccGroupEnd.
//
// Each is checked when it is made. At the end, every communicator's sends and
// receives run together, its collectives run in order beside them, and the
// calling thread advances all communicators in turn. Before that come
// creations, registrations, and one launch for each GPU. A group no larger than
// an earlier one allocates nothing.

#ifndef CCC_RUNTIME_COMM_GROUP_H
#define CCC_RUNTIME_COMM_GROUP_H

#include "runtime/comm/Handle.h"
#include "runtime/comm/Registration.h"

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace ccc {

/// A checked call on a communicator that has a GPU.
struct RoutedCall {
  RoutedCall(const CallKey &key, CallBuffers buffers, const CountTables *tables,
             Stream stream, const Route &route)
      : key(key), buffers(buffers), tables(tables), stream(stream),
        route(route) {}
  RoutedCall(const TransferArguments &transfer, Stream stream,
             const Route &route)
      : transfer(transfer), stream(stream), route(route) {}

  /// If set, the next three are not.
  std::optional<TransferArguments> transfer;
  CallKey key;
  CallBuffers buffers;
  const CountTables *tables = nullptr;
  Stream stream;
  Route route;
};

class Group {
public:
  static Group &ofThisThread();
  /// This thread's group, if it is open. Thread-local storage is slow in a
  /// library that may be loaded with dlopen, so a count is asked first.
  static Group *ifOpen() {
    // Relaxed: only this thread's own increment matters.
    if (openGroups.load(std::memory_order_relaxed) == 0) [[likely]]
      return nullptr;
    Group &group = ofThisThread();
    return group.depth ? &group : nullptr;
  }

  Group();
  ~Group();

  void start();
  /// The outermost one runs the calls. An error then breaks each communicator
  /// whose calls have started and not finished.
  Status end();

  /// Makes the outermost `end` return the first such error, and run nothing.
  void spoil(const Error &error);
  bool holdsCallsOf(cccComm_t handle) const;

  // The caller is visiting `handle`, and `communicator` is what it found.
  Status hold(cccComm_t handle, Communicator &communicator, const CallKey &key,
              CallBuffers buffers);
  Status hold(cccComm_t handle, Communicator &communicator, const CallKey &key,
              CallBuffers buffers, const CountTables &tables);
  Status hold(cccComm_t handle, Communicator &communicator,
              const TransferArguments &arguments);
  Status hold(cccComm_t handle, const Registration &registration);
  /// The only way for the calls of a communicator that has a GPU. One whose
  /// route is open waits for a call that touches bytes, or for the end.
  Status hold(cccComm_t handle, Communicator &communicator, RoutedCall call);

  void holdCreation(const LaunchSettings &place, Settings settings,
                    DeviceChoice device, cccComm_t *result);

private:
  class Member;
  struct Creation {
    LaunchSettings place;
    Settings settings;
    DeviceChoice device;
    cccComm_t *result;
    Status status;
  };

  Member &memberFor(cccComm_t handle);
  std::span<const std::unique_ptr<Member>> members() const {
    return {pool.data(), memberCount};
  }
  Status place(Member &member, Communicator &communicator,
               const RoutedCall &call, Route::Kind kind);
  Status placeWaiting(Member &member, Communicator &communicator,
                      Route::Kind kind);
  Status enter(Member &member);
  Status createAll();
  Status runAll();
  Status registerAll();
  Status launchAll();
  Status advanceAllUntilFinished(const Member &awaited);
  void clear();

  static inline std::atomic<uint32_t> openGroups{0};

  uint64_t depth = 0;
  std::optional<Error> spoiledBy;
  std::vector<Creation> creations;
  /// The first `memberCount` are in use; the rest keep their memory.
  std::vector<std::unique_ptr<Member>> pool;
  size_t memberCount = 0;
  /// That of the last call that touched bytes, on any communicator with a GPU.
  std::optional<Route::Kind> lastKind;
  std::vector<Queue *> queues;
  Launcher launcher;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_GROUP_H
