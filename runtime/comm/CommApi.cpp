// The functions of ccc.h that create, query and end communicators.

#include "format/Limits.h"
#include "runtime/base/Log.h"
#include "runtime/comm/Boundary.h"
#include "runtime/comm/Group.h"
#include "runtime/launch/Place.h"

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

/// The structures of version 0.1 ended before these fields.
constexpr size_t kFirstConfigBytes = offsetof(cccConfig_t, device);
constexpr size_t kFirstCallInfoBytes = offsetof(cccCallInfo_t, kernel);

/// A larger structure is a later version's, whose other fields are ignored.
Status checkSize(std::string_view function, std::string_view argument,
                 size_t size, size_t first, size_t expected) {
  if (size >= first)
    return {};
  return makeError(cccInvalidArgument, function, ": ", argument, "->size is ",
                   size, ", but the structure has ", expected, " bytes");
}

Result<Settings> settingsFor(std::string_view function,
                             const cccConfig_t *config) {
  Result<Settings> settings = readSettings();
  if (!settings)
    return settings;
  setLogLevel(settings->log);
  if (!config)
    return settings;
  if (Status size = checkSize(function, "config", config->size,
                              kFirstConfigBytes, sizeof *config);
      !size)
    return tl::unexpected(size.error());
  if (config->bundles) {
    std::vector<std::string> first = splitPaths(config->bundles);
    settings->bundles.insert(settings->bundles.begin(), first.begin(),
                             first.end());
  }
  if (config->schedule)
    settings->schedule = config->schedule;
  if (config->timeoutSeconds != 0) {
    auto timeout = toTimeout(config->timeoutSeconds);
    if (!timeout)
      return makeError(
          cccInvalidArgument, function, ": config->timeoutSeconds is ",
          std::to_string(config->timeoutSeconds), ", but must be positive");
    settings->timeout = *timeout;
  }
  if (config->size >= offsetof(cccConfig_t, node) && config->device &&
      *config->device) {
    auto device = toDeviceName(config->device);
    if (!device)
      return makeError(cccInvalidArgument, function,
                       ": config->device must be ", device.error(), ", not '",
                       config->device, '\'');
    settings->device = *device;
  }
  if (config->size >= offsetof(cccConfig_t, nonBlocking) && config->node &&
      *config->node)
    settings->network.node = config->node;
  if (config->size >= sizeof *config && config->reproducible)
    settings->reproducible = true;
  settings->onIdle = {config->onIdle, config->onIdleContext};
  return settings;
}

Result<LaunchSettings> checkPlace(std::string_view function, int nranks,
                                  const cccUniqueId &id, int rank) {
  if (nranks < 1 || static_cast<uint32_t>(nranks) > limits::kRanks)
    return makeError(cccInvalidArgument, function, ": nranks is ", nranks,
                     ", but must be from 1 to ", limits::kRanks);
  if (rank < 0 || rank >= nranks)
    return makeError(cccInvalidArgument, function, ": rank is ", rank,
                     ", but must be from 0 to ", nranks - 1);
  return LaunchSettings{static_cast<uint32_t>(rank),
                        static_cast<uint32_t>(nranks), id};
}

/// `getPlace` returns a Result<LaunchSettings>.
template <typename GetPlace>
cccResult_t initialize(std::string_view function, cccComm_t *comm,
                       const cccConfig_t *config, GetPlace &&getPlace) {
  return atSubmission([&]() -> Status {
    if (!comm)
      return tl::unexpected(nullArgument(function, "comm"));
    *comm = nullptr;
    Result<LaunchSettings> place = getPlace();
    if (!place)
      return tl::unexpected(place.error());
    Result<Settings> settings = settingsFor(function, config);
    if (!settings)
      return tl::unexpected(settings.error());
    DeviceChoice device = chooseDevice(*settings);
    Group *group = Group::ifOpen();
    if (!group)
      return cccComm::create(*place, *settings, device, comm);
    group->holdCreation(*place, std::move(*settings), std::move(device), comm);
    return {};
  });
}

Status initializeAll(std::string_view function, cccComm_t *comms, int ndev,
                     const int *devlist) {
  if (!comms)
    return tl::unexpected(nullArgument(function, "comms"));
  if (ndev < 1 || static_cast<uint32_t>(ndev) > limits::kRanks)
    return makeError(cccInvalidArgument, function, ": ndev is ", ndev,
                     ", but must be from 1 to ", limits::kRanks);
  std::fill_n(comms, ndev, nullptr);
  Result<Settings> settings = settingsFor(function, nullptr);
  if (!settings)
    return tl::unexpected(settings.error());
  std::vector<DeviceChoice> devices;
  for (int rank = 0; rank < ndev; ++rank) {
    int ordinal = devlist ? devlist[rank] : rank;
    if (ordinal < 0)
      return makeError(cccInvalidArgument, function, ": devlist[", rank,
                       "] is ", ordinal);
    devices.push_back(chooseDevice(*settings, ordinal));
    if (const auto &device = devices.back().device; !device)
      return makeError(device.error().code, function, ": ",
                       device.error().message);
  }
  return makeLocalId().and_then([&](const cccUniqueId &id) {
    Group &group = Group::ofThisThread();
    group.start();
    for (uint32_t rank = 0; rank < devices.size(); ++rank)
      group.holdCreation({rank, sizeOf(devices), id}, *settings, devices[rank],
                         comms + rank);
    return group.end();
  });
}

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

cccResult_t cccGetUniqueId(cccUniqueId *id) {
  return withPointers(__func__, {{"id", id}}, [&] {
    return makeUniqueId().map([id](const cccUniqueId &made) { *id = made; });
  });
}

cccResult_t cccCommInitRank(cccComm_t *comm, int nranks, cccUniqueId id,
                            int rank) {
  std::string_view function = __func__;
  return initialize(function, comm, nullptr,
                    [&] { return checkPlace(function, nranks, id, rank); });
}

cccResult_t cccCommInitRankConfig(cccComm_t *comm, int nranks, cccUniqueId id,
                                  int rank, const cccConfig_t *config) {
  std::string_view function = __func__;
  return initialize(function, comm, config,
                    [&] { return checkPlace(function, nranks, id, rank); });
}

cccResult_t cccCommInitFromEnv(cccComm_t *comm, const cccConfig_t *config) {
  std::string_view function = __func__;
  return initialize(function, comm, config, [&] {
    return settingsFor(function, config).and_then([](const Settings &settings) {
      return findPlace(settings.timeout);
    });
  });
}

cccResult_t cccCommInitAll(cccComm_t *comms, int ndev, const int *devlist) {
  std::string_view function = __func__;
  return atSubmission(
      [&] { return initializeAll(function, comms, ndev, devlist); });
}

cccResult_t cccCommDestroy(cccComm_t comm) {
  return withPointers(__func__, {{"comm", comm}}, [comm]() -> Status {
    if (Group *group = Group::ifOpen(); group && group->holdsCallsOf(comm))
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

cccResult_t cccCommGetAsyncError(cccComm_t comm, cccResult_t *error) {
  return withPointers(__func__, {{"comm", comm}, {"error", error}}, [&] {
    Status health = comm->health();
    *error = health ? cccSuccess : health.error().code;
    return Status();
  });
}

cccResult_t cccCommCount(cccComm_t comm, int *count) {
  return withPointers(__func__, {{"comm", comm}, {"count", count}}, [&] {
    *count = static_cast<int>(comm->ranks());
    return Status();
  });
}

cccResult_t cccCommUserRank(cccComm_t comm, int *rank) {
  return withPointers(__func__, {{"comm", comm}, {"rank", rank}}, [&] {
    *rank = static_cast<int>(comm->rank());
    return Status();
  });
}

cccResult_t cccCommDevice(cccComm_t comm, int *device) {
  return withPointers(__func__, {{"comm", comm}, {"device", device}}, [&] {
    *device = comm->ordinal();
    return Status();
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
        info->protocol = plan->protocolName.c_str();
        info->slices = static_cast<int>(plan->tuning.slices);
        info->channels = static_cast<int>(plan->tuning.channels);
        if (info->size >= sizeof *info)
          info->kernel = visit.get()->lastKernel();
        return {};
      });
}
