// Decides when one rank asks those on other nodes for their reports
// (Job::setReporter), and knows who has answered. It asks only when something
// seems wrong, and at the end. On one node it does nothing. Any thread may use
// it.

#ifndef CCC_RUNTIME_COMM_INQUIRER_H
#define CCC_RUNTIME_COMM_INQUIRER_H

#include "runtime/base/System.h"

#include <functional>
#include <mutex>

namespace ccc {

class Job;

class Inquirer {
public:
  static constexpr std::chrono::milliseconds kLongWait{500};

  explicit Inquirer(const Job &job) : job(job) {}

  /// Call it now and then during a wait. It asks ever less often.
  void noteWait(std::chrono::nanoseconds waited);
  /// For a look at the job's health outside any wait. The time for which `call`
  /// stays the same counts as one.
  void noteLook(uint64_t call);

  /// Before blaming anyone for `call`. It asks, and says whether all have
  /// answered, or have had their time. It does not block: call it again.
  bool consult(uint64_t call);
  /// Whether `rank` has answered the last `consult`.
  bool hasAnswered(uint32_t rank) const;
  /// After this rank's final report, in a job of several nodes. Blocks until
  /// every other has finished too, has reported afresh, or has had its time.
  void awaitLastWords(const std::function<bool(uint32_t)> &hasFinished) const;

private:
  const Job &job;
  mutable std::mutex mutex;
  uint64_t lookedAt = 0;
  Clock::time_point firstLook;
  uint64_t consultedAbout = 0;
  uint64_t inquiry = 0;
  Clock::time_point asked;
  bool isSettled = false;
  /// All below it have answered, or need not.
  uint32_t firstSilent = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_INQUIRER_H
