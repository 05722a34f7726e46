// The waits of one rank's start-up. They run the idle hook, and take up the
// root's work when that falls to this rank.

#ifndef CCC_RUNTIME_BOOTSTRAP_PACER_H
#define CCC_RUNTIME_BOOTSTRAP_PACER_H

#include "runtime/bootstrap/Job.h"
#include "runtime/bootstrap/LocalSocket.h"
#include "runtime/bootstrap/Roots.h"

namespace ccc {

class Pacer {
public:
  /// Both must outlive this.
  Pacer(const JoinRequest &request, const JobKey &key);

  bool isAborted() const { return request.stop.stop_requested(); }
  /// An abort puts it in the past, which ends every wait.
  Clock::time_point deadline() const {
    return isAborted() ? Clock::time_point() : end;
  }
  /// Before the timeout, aborted or not.
  Clock::duration timeLeft() const { return end - Clock::now(); }
  /// Until then the job is assumed to be one node, which needs no network.
  Clock::time_point networkTime() const { return beginNetwork; }

  /// Call it before each wait. Returns how long that may last, at most.
  Clock::time_point attend(Clock::time_point until);
  void wait(std::span<pollfd> events, Clock::time_point until) {
    waitForEvents(events, attend(until));
  }

  /// Call it when the rank turns out to be the first on its node.
  void becomeHost() { isHost = true; }
  /// Empty unless this rank should be the root, and cannot.
  const std::string &rootProblem() const { return problem; }
  /// After a failure, a rank that is the root stays to tell the others.
  void finish(const Status &outcome);

private:
  bool isRoot() const;
  void serveAsRoot();

  const JoinRequest &request;
  const JobKey &key;
  Clock::time_point end;
  Clock::time_point beginNetwork;
  Clock::time_point nextLease;
  RootLease lease;
  std::string problem;
  bool isHost = false;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_PACER_H
