// The functions of ccc.h that query communicators, register buffers, and end
// communicators at once.

#include "runtime/base/Defaults.h"
#include "runtime/base/Settings.h"
#include "runtime/comm/Boundary.h"
#include "runtime/comm/Group.h"

#include <algorithm>
#include <cstddef>
#include <initializer_list>

using namespace ccc;

namespace {

struct NamedPointer {
  std::string_view name;
  const void *pointer;
};

/// As `atBoundary`, once no pointer is null.
template <typename Body>
cccResult_t withPointers(std::string_view function,
                         std::initializer_list<NamedPointer> pointers,
                         Body &&body) {
  return atBoundary([&]() -> Status {
    for (const NamedPointer &argument : pointers)
      if (!argument.pointer)
        return tl::unexpected(nullArgument(function, argument.name));
    return body();
  });
}

/// The structure of version 0.1 ended before this field.
constexpr size_t kFirstCallInfoBytes = offsetof(cccCallInfo_t, kernel);

/// `make` takes the Communicator, and returns a Result<Registration>.
template <typename Make>
cccResult_t changeRegistration(std::string_view function, cccComm_t comm,
                               Make &&make) {
  return atSubmission([&]() -> Status {
    if (!comm)
      return tl::unexpected(nullArgument(function, "comm"));
    cccComm::Visit visit(*comm);
    if (!visit.get())
      return tl::unexpected(visit.refusal());
    Result<Registration> registration =
        visit.get()->checkJob().and_then([&] { return make(*visit.get()); });
    if (!registration)
      return tl::unexpected(registration.error());
    if (Group *group = Group::ifOpen())
      return group->hold(comm, *registration);
    for (int step = 0; step < Registration::kSteps; ++step)
      if (Status status = registration->takeStep(step); !status)
        return status;
    return {};
  });
}

} // namespace

cccResult_t cccGetVersion(int *version) {
  return withPointers(__func__, {{"version", version}}, [&] {
    *version = CCC_VERSION_CODE;
    return Status();
  });
}

const char *cccGetErrorString(cccResult_t result) {
  switch (bitsOf(result)) {
  case cccSuccess:
    return "no error";
  case cccDeviceError:
    return "the GPU's driver is missing or refused a request";
  case cccSystemError:
    return "the operating system refused a request";
  case cccInternalError:
    return "internal error";
  case cccInvalidArgument:
    return "invalid argument";
  case cccInvalidUsage:
    return "invalid usage";
  case cccRemoteError:
    return "a rank died, left or aborted";
  case cccInProgress:
    return "still in progress";
  case cccTimeout:
    return "timed out";
  default:
    return "unknown result code";
  }
}

const char *cccGetLastError(cccComm_t comm) {
  if (comm)
    atBoundary([comm] { return comm->health(); });
  return lastErrorMessage().c_str();
}

cccResult_t cccSetDefaults(const cccDefault_t *defaults, int count) {
  return atBoundary([&]() -> Status {
    if (count < 0)
      return invalidArgument("cccSetDefaults", "count is ", count);
    if (count && !defaults)
      return tl::unexpected(nullArgument("cccSetDefaults", "defaults"));
    return setting::setDefaults({defaults, static_cast<size_t>(count)});
  });
}

cccResult_t cccGetUniqueId(cccUniqueId *id) {
  return withPointers(__func__, {{"id", id}}, [&] {
    return makeUniqueId().map([id](const cccUniqueId &made) { *id = made; });
  });
}

cccResult_t cccCommDestroy(cccComm_t comm) {
  return withPointers(__func__, {{"comm", comm}}, [comm]() -> Status {
    if (Group *group = Group::ifOpen();
        group && (group->holdsCallsOf(comm) || group->changes().concern(comm)))
      return makeError(cccInvalidUsage,
                       "cccCommDestroy: an open group holds calls of this "
                       "communicator; call cccGroupEnd first");
    return cccComm::destroy(comm);
  });
}

cccResult_t cccCommAbort(cccComm_t comm) {
  return withPointers(__func__, {{"comm", comm}}, [comm] {
    comm->abort();
    return Status();
  });
}

cccResult_t cccCommRevoke(cccComm_t comm) {
  return withPointers(__func__, {{"comm", comm}}, [comm] {
    comm->revoke();
    return Status();
  });
}

cccResult_t cccCommGetAsyncError(cccComm_t comm, cccResult_t *error) {
  return withPointers(__func__, {{"comm", comm}, {"error", error}}, [&] {
    Status health = comm->health();
    *error = health ? cccSuccess : health.error().code;
    return Status();
  });
}

cccResult_t cccCommSetTimeout(cccComm_t comm, double seconds) {
  std::string_view function = __func__;
  return withPointers(function, {{"comm", comm}}, [&]() -> Status {
    std::optional<std::chrono::nanoseconds> timeout = toTimeout(seconds);
    if (!timeout)
      return makeError(cccInvalidArgument, function, ": seconds is ",
                       std::to_string(seconds), ", but must be positive");
    cccComm::Visit visit(*comm);
    if (!visit.get())
      return tl::unexpected(visit.refusal());
    visit.get()->setTimeout(*timeout);
    return {};
  });
}

cccResult_t cccCommCount(cccComm_t comm, int *count) {
  return withPointers(__func__, {{"comm", comm}, {"count", count}}, [&] {
    return comm->identity().map([count](const cccComm::Identity &own) {
      *count = static_cast<int>(own.ranks);
    });
  });
}

cccResult_t cccCommUserRank(cccComm_t comm, int *rank) {
  return withPointers(__func__, {{"comm", comm}, {"rank", rank}}, [&] {
    return comm->identity().map([rank](const cccComm::Identity &own) {
      *rank = static_cast<int>(own.rank);
    });
  });
}

cccResult_t cccCommDevice(cccComm_t comm, int *device) {
  return withPointers(__func__, {{"comm", comm}, {"device", device}}, [&] {
    return comm->identity().map(
        [device](const cccComm::Identity &own) { *device = own.ordinal; });
  });
}

cccResult_t cccCommGetNodeInfo(cccComm_t comm, cccNodeInfo_t *info) {
  std::string_view function = __func__;
  return withPointers(
      function, {{"comm", comm}, {"info", info}}, [&]() -> Status {
        if (Status size = checkSize(function, "info", info->size, sizeof *info,
                                    sizeof *info);
            !size)
          return size;
        cccComm::Visit visit(*comm);
        if (!visit.get())
          return tl::unexpected(visit.refusal());
        const Job &job = visit.get()->membership();
        const std::vector<uint32_t> &nodeOf = job.nodeOf();
        auto own = nodeOf.begin() + job.rank();
        info->nodes = static_cast<int>(job.nodes());
        info->node = static_cast<int>(*own);
        info->localRanks = static_cast<int>(std::ranges::count(nodeOf, *own));
        info->localRank =
            static_cast<int>(std::count(nodeOf.begin(), own, *own));
        info->transport = visit.get()->transportName();
        return {};
      });
}

cccResult_t cccCommRegister(cccComm_t comm, void *buff, size_t size,
                            void **handle) {
  std::string_view function = __func__;
  return changeRegistration(
      function, comm, [&](Communicator &communicator) -> Result<Registration> {
        if (!handle || (size && !buff))
          return tl::unexpected(
              nullArgument(function, handle ? "buff" : "handle"));
        *handle = nullptr;
        return Registration::of(communicator, buff, size, handle);
      });
}

cccResult_t cccCommDeregister(cccComm_t comm, void *handle) {
  return changeRegistration(__func__, comm, [&](Communicator &communicator) {
    return Registration::ending(communicator, handle);
  });
}

cccResult_t cccCommGetLastCall(cccComm_t comm, cccCallInfo_t *info) {
  std::string_view function = __func__;
  return withPointers(
      function, {{"comm", comm}, {"info", info}}, [&]() -> Status {
        if (Status size = checkSize(function, "info", info->size,
                                    kFirstCallInfoBytes, sizeof *info);
            !size)
          return size;
        cccComm::Visit visit(*comm);
        if (!visit.get())
          return tl::unexpected(visit.refusal());
        const Selection *plan = visit.get()->lastPlan();
        if (!plan)
          return makeError(cccInvalidUsage, function,
                           ": no collective has run yet");
        info->schedule = plan->candidate->program().name.c_str();
        info->protocol = visit.get()->lastProtocol();
        info->slices = static_cast<int>(plan->tuning.slices);
        info->channels = static_cast<int>(plan->tuning.channels);
        if (info->size >= sizeof *info)
          info->kernel = visit.get()->lastKernel();
        return {};
      });
}
