// A thread's group: ccc's, and what NCCL's must do beyond it.

#ifndef CCC_INTEGRATIONS_NCCL_GROUP_H
#define CCC_INTEGRATIONS_NCCL_GROUP_H

#include "integrations/nccl/Comm.h"

#include <functional>

namespace ccc::nccl {

class Group {
public:
  static Group &ofThisThread();

  bool isOpen() const { return depth != 0; }
  void start();
  Status end();
  /// If the group is open, it will run nothing, and return this.
  void spoil(const Error &error);

  /// `comm` stays in use until the group has ended.
  Result<cccComm_t> use(Comm *comm, Status (Comm::*enter)() = &Comm::enter);
  /// Once the calls that it holds have succeeded, the group makes these calls
  /// of ccc in a second one.
  void then(std::function<Status()> calls);
  /// Runs last, with the outcome so far, and returns the new one.
  void finally(std::function<Status(const Status &)> step);

private:
  /// Ends ccc's group. After an error it runs nothing.
  static Status runUnless(const Status &earlier);

  int depth = 0;
  Status spoiled;
  std::vector<Comm *> used;
  std::vector<std::function<Status()>> secondCalls;
  std::vector<std::function<Status(const Status &)>> lastSteps;
};

/// Runs `body`, which takes the Group and returns a Status, in a group: the
/// caller's, or one of its own.
template <typename Body>
Status inGroup(Body &&body) {
  Group &group = Group::ofThisThread();
  group.start();
  Status status = catchExceptions([&] { return body(group); });
  if (!status)
    group.spoil(status.error());
  Status ended = group.end();
  return status ? ended : status;
}

/// The whole of an exported function that a group can hold back.
template <typename Body>
cccResult_t atSubmission(const char *function, Body &&body) {
  return atBoundary(function, [&] {
    Status status = catchExceptions(body);
    if (!status) [[unlikely]]
      Group::ofThisThread().spoil(status.error());
    return status;
  });
}

} // namespace ccc::nccl

#endif // CCC_INTEGRATIONS_NCCL_GROUP_H
