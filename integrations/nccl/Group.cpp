#include "integrations/nccl/Group.h"

#include "runtime/base/PerThread.h"

namespace ccc::nccl {

Group &Group::ofThisThread() { return perThread<Group>(); }

void Group::start() {
  if (depth++ == 0)
    cccGroupStart();
}

void Group::spoil(const Error &error) {
  if (isOpen() && spoiled)
    spoiled = tl::unexpected(error);
}

Result<cccComm_t> Group::use(Comm *comm, Status (Comm::*enter)()) {
  if (!comm)
    return isNull("comm");
  if (std::ranges::find(used, comm) != used.end())
    return comm->handle();
  used.push_back(comm);
  if (Status status = (comm->*enter)(); !status) {
    used.pop_back();
    return tl::unexpected(status.error());
  }
  return comm->handle();
}

void Group::then(std::function<Status()> calls) {
  secondCalls.push_back(std::move(calls));
}

void Group::finally(std::function<Status(const Status &)> step) {
  lastSteps.push_back(std::move(step));
}

Status Group::runUnless(const Status &earlier) {
  // ccc drops a group in which it has refused a call.
  if (!earlier)
    cccBarrier(nullptr, nullptr);
  cccResult_t result = cccGroupEnd();
  return catchExceptions([&] { return earlier ? check(result) : earlier; });
}

Status Group::end() {
  if (!isOpen())
    return makeError(cccInvalidUsage, "this thread has no open group");
  if (--depth != 0)
    return {};
  Status outcome = runUnless(std::exchange(spoiled, {}));
  if (outcome && !secondCalls.empty()) {
    cccGroupStart();
    for (const auto &calls : secondCalls)
      if (outcome)
        outcome = catchExceptions(calls);
    outcome = runUnless(outcome);
  }
  secondCalls.clear();
  for (Comm *comm : used)
    comm->leave();
  used.clear();
  for (const auto &step : lastSteps)
    outcome = catchExceptions([&] { return step(outcome); });
  lastSteps.clear();
  return outcome;
}

CCC_NCCL_API(ncclGroupStart) {
  Group::ofThisThread().start();
  return cccSuccess;
}

CCC_NCCL_API(ncclGroupEnd) {
  return atBoundary(__func__, [] { return Group::ofThisThread().end(); });
}

/// The group ends all the same, so that the caller can go on.
CCC_NCCL_API(ncclGroupSimulateEnd, void *) {
  return atBoundary(__func__, [] {
    Group &group = Group::ofThisThread();
    Status refusal = notOffered("estimates of a group's time");
    group.spoil(refusal.error());
    return group.end().and_then([&] { return refusal; });
  });
}

} // namespace ccc::nccl
