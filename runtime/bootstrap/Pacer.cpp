#include "runtime/bootstrap/Pacer.h"

#include "runtime/base/Errands.h"
#include "runtime/base/Log.h"

#include <algorithm>

namespace ccc {

using namespace std::chrono_literals;

/// Longer than ranks that start together on one node take to gather.
static constexpr auto kTimeAlone = 20ms;
static constexpr auto kLeaseRetry = 200ms;
static constexpr auto kIdlePeriod = 500us;
static constexpr auto kAbortPeriod = 50ms;
/// For this node's first rank to tell the root of a failure.
static constexpr auto kTimeToReport = 200ms;

static bool expectsNodes(const JoinRequest &request) {
  return !request.sharedMemory || !request.node.empty();
}

Pacer::Pacer(const JoinRequest &request, const JobKey &key)
    : request(request), key(key), end(Clock::now() + request.timeout),
      beginNetwork(Clock::now() + (expectsNodes(request) ? 0ms : kTimeAlone)),
      nextLease(beginNetwork), lease(key) {}

bool Pacer::isRoot() const {
  switch (key.rootKind) {
  case RootKind::Local:
    return isHost && expectsNodes(request);
  case RootKind::Maker:
    return key.maker == processTag();
  default:
    return request.rank == 0;
  }
}

void Pacer::serveAsRoot() {
  nextLease = Clock::now() + kLeaseRetry;
  Status taken = lease.take(request.interfaces);
  // It is no error, since a job of one node needs no root.
  if (!taken && problem.empty() && key.rootKind == RootKind::FirstRank)
    log(LogLevel::Warn, "other nodes cannot join, since rank 0 ",
        taken.error().message);
  problem = taken ? "" : taken.error().message;
}

Clock::time_point Pacer::attend(Clock::time_point until) {
  if (!lease.isTaken() && isRoot()) {
    if (Clock::now() >= nextLease)
      serveAsRoot();
    until = std::min(until, nextLease);
  }
  if (request.stop.stop_possible())
    until = std::min(until, Clock::now() + kAbortPeriod);
  if (Errands::State errands = Errands::runThisThreads();
      errands != Errands::kNoneLeft)
    until = std::min(until,
                     Clock::now() +
                         (errands == Errands::kAdvanced ? 0us : kIdlePeriod));
  if (!request.onIdle.function)
    return until;
  request.onIdle.function(request.onIdle.context);
  return std::min(until, Clock::now() + kIdlePeriod);
}

void Pacer::finish(const Status &outcome) {
  if (!outcome && outcome.error().code != cccTimeout && isRoot()) {
    auto reported = Clock::now() + (isHost ? 0ms : kTimeToReport);
    while (Clock::now() < reported ||
           (Clock::now() < deadline() && lease.isRootBusy()))
      wait({}, Clock::now() + 5ms);
  }
  lease.end(outcome.has_value());
}

} // namespace ccc
