// What the service thread does with a rank's calls. It finds mismatches that no
// wait and no message meets, such as two roots of a broadcast, and lists the
// last calls for a checkup.

#ifndef CCC_RUNTIME_COMM_CALLWATCH_H
#define CCC_RUNTIME_COMM_CALLWATCH_H

#include "runtime/bootstrap/Job.h"
#include "runtime/comm/CallBoard.h"

namespace ccc {

class CallWatch {
public:
  CallWatch(Job &job, CallBoard &board);
  CallWatch(const CallWatch &) = delete;
  ~CallWatch();

private:
  void watch();
  std::vector<checkup::Call> listCalls() const;

  Job &job;
  CallBoard &board;
  /// The numbers of the last call at the last tick, and of the last tally told.
  uint64_t seen, told;
  std::optional<Error> dissent;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_CALLWATCH_H
