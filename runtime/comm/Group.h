// The calls that one thread holds back between cccGroupStart and cccGroupEnd.
//
// Each is checked when it is made, and kept in a request. At the end, the
// changes (Changes.h) run first, and the request then does the rest. A group no
// larger than an earlier one allocates nothing.

#ifndef CCC_RUNTIME_COMM_GROUP_H
#define CCC_RUNTIME_COMM_GROUP_H

#include "runtime/comm/Request.h"

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

namespace ccc {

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

  ~Group();

  void start();
  /// The outermost one runs the calls.
  Status end() {
    return end("cccGroupEnd", cccRequest::Kind::Blocking, nullptr);
  }
  /// For any other kind it must be the outermost, and sets `result`.
  Status end(const char *function, cccRequest::Kind kind, cccRequest_t *result);
  /// Keeps a request that has ended, for its memory.
  void recycle(std::unique_ptr<cccRequest> ended);

  /// Makes the outermost `end` return the first such error, and run nothing.
  void spoil(const Error &error);
  bool holdsCallsOf(cccComm_t handle) const;

  // The caller is visiting `handle`, and `communicator` is what it found.
  /// `buffers` is a reference since a copy, whose loads are wider than the
  /// caller's stores, stalls for longer than the rest takes.
  Status hold(cccComm_t handle, Communicator &communicator, const CallKey &key,
              const CallBuffers &buffers);
  Status hold(cccComm_t handle, Communicator &communicator, const CallKey &key,
              CallBuffers buffers, const CountTables &tables);
  Status hold(cccComm_t handle, Communicator &communicator,
              const TransferArguments &arguments);
  Status hold(cccComm_t handle, const TaggedMessage &message);
  Status hold(cccComm_t handle, const Registration &registration);
  /// The only way for the calls of a communicator that has a GPU. One whose
  /// route is open waits for a call that touches bytes, or for the end.
  Status hold(cccComm_t handle, Communicator &communicator, RoutedCall call);

  Changes &changes() { return heldChanges; }

private:
  cccRequest &request();
  Status place(GroupPart &part, Communicator &communicator,
               const RoutedCall &call, Route::Kind kind);
  Status placeWaiting(GroupPart &part, Communicator &communicator,
                      Route::Kind kind);
  Status placeAllWaiting();
  Status close(const char *function, cccRequest::Kind kind);
  void clear();

  static inline std::atomic<uint32_t> openGroups{0};

  uint64_t depth = 0;
  std::optional<Error> spoiledBy;
  Changes heldChanges;
  /// Null until it is needed.
  std::unique_ptr<cccRequest> current;
  std::vector<std::unique_ptr<cccRequest>> spare;
  /// That of the last call that touched bytes, on any communicator with a GPU.
  std::optional<Route::Kind> lastKind;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_GROUP_H
