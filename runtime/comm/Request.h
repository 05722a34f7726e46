// What a cccRequest_t points to: the calls of one group, on any number of
// communicators, and how they start and end. A blocking group is one too.
//
// Starting makes one launch for each GPU, and then posts each communicator's
// host calls to its backlog. An error breaks each communicator whose calls have
// started and not finished, so no backlog refers to a request that has ended.

#ifndef CCC_RUNTIME_COMM_REQUEST_H
#define CCC_RUNTIME_COMM_REQUEST_H

#include "runtime/comm/Batch.h"
#include "runtime/comm/Handle.h"
#include "runtime/comm/Registration.h"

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

/// One communicator's part of a group.
struct GroupPart : Batch {
  cccComm_t handle = nullptr;
  std::vector<Registration> registrations;
  DeviceWork work;
  /// That of its last call that touched bytes. Until there is one, the others
  /// wait, to keep their order.
  std::optional<Route::Kind> lastKind;
  std::vector<RoutedCall> waiting;

  // The request's.
  /// If it outlives its group: expires when the handle is freed.
  std::weak_ptr<void> handleLife;
  std::optional<cccComm::Visit> visit;
  /// The count of the board that the numbers in `work` start from.
  uint64_t numberedAfter = 0;
  /// Peers have been told of calls that have not started.
  bool owesCalls = false;

  Communicator &communicator() const { return *visit->get(); }
  void clear();
};

} // namespace ccc

struct cccRequest {
public:
  enum class Kind : uint8_t { Blocking, Async, Persistent };

  ccc::GroupPart &partFor(cccComm_t handle) {
    for (const auto &part : parts())
      if (part->handle == handle)
        return *part;
    return addPart(handle);
  }
  std::span<const std::unique_ptr<ccc::GroupPart>> parts() const {
    return {pool.data(), partCount};
  }
  /// Once it holds all its calls, and none is waiting for a route. It makes the
  /// last checks and, as the kind says, runs the calls or starts them.
  ccc::Status close(const char *function, Kind chosen);

  /// `event` may be null.
  ccc::Status start(const char *function, ccc::Event event);
  bool running() const { return isRunning; }
  /// Whether it has ended.
  ccc::Result<bool> test();
  ccc::Status wait();
  /// As of the last test.
  ccc::Clock::duration idleTime() const {
    return isRunning && seenProgress ? lastTest - stalledSince
                                     : ccc::Clock::duration::zero();
  }

  /// For one that has ended. It keeps its memory.
  void clear();

private:
  ccc::GroupPart &addPart(cccComm_t handle);
  /// Visits the communicators for `body`, and ends the request if that fails.
  template <typename Body>
  ccc::Status visiting(Body &&body);
  ccc::Status enter(ccc::GroupPart &part);
  ccc::Status seal();
  ccc::Status registerAll();
  ccc::Status prepareLaunches();
  ccc::Status orderAfter(const char *function, ccc::Event event);
  void publish(ccc::GroupPart &part) const;
  ccc::Status begin(const char *function, ccc::Event event);
  ccc::Status advance();
  ccc::Status checkStall();
  bool isFinished() const;
  void abandon(const ccc::Error &cause);

  /// The first `partCount` are in use; the rest keep their memory.
  std::vector<std::unique_ptr<ccc::GroupPart>> pool;
  size_t partCount = 0;
  Kind kind = Kind::Blocking;
  /// It has host calls whose end no test or wait has reported.
  bool isRunning = false;
  ccc::Status outcome;

  /// The parts that are being visited.
  std::vector<ccc::Batch *> entered;
  std::vector<ccc::Queue *> queues;
  ccc::Launcher launcher;

  /// What the last test saw of the backlogs' progress, and since when.
  std::optional<uint64_t> seenProgress;
  ccc::Clock::time_point stalledSince, lastCheck, lastTest;
};

#endif // CCC_RUNTIME_COMM_REQUEST_H
