// The functions of ccc.h that create, split and finalise communicators. Each
// checks its arguments and becomes a Change.

#include "format/Limits.h"
#include "runtime/base/Log.h"
#include "runtime/comm/Boundary.h"
#include "runtime/comm/Group.h"
#include "runtime/launch/Place.h"

#include <algorithm>
#include <cstddef>

using namespace ccc;

namespace {

/// The structure of version 0.1 ended before this field.
constexpr size_t kFirstConfigBytes = offsetof(cccConfig_t, device);

Status applyConfig(std::string_view function, const cccConfig_t &given,
                   Settings &settings) {
  if (Status size = checkSize(function, "config", given.size, kFirstConfigBytes,
                              sizeof given);
      !size)
    return size;
  // An older structure lacks the later fields.
  cccConfig_t config = CCC_CONFIG_INITIALIZER;
  std::memcpy(&config, &given, std::min(given.size, sizeof config));
  if (config.bundles) {
    std::vector<std::string> first = splitPaths(config.bundles);
    settings.bundles.insert(settings.bundles.begin(), first.begin(),
                            first.end());
  }
  if (config.schedule)
    settings.schedule = config.schedule;
  if (config.timeoutSeconds != 0) {
    auto timeout = toTimeout(config.timeoutSeconds);
    if (!timeout)
      return makeError(
          cccInvalidArgument, function, ": config->timeoutSeconds is ",
          std::to_string(config.timeoutSeconds), ", but must be positive");
    settings.timeout = *timeout;
  }
  if (config.device && *config.device) {
    auto device = toDeviceName(config.device);
    if (!device)
      return makeError(cccInvalidArgument, function,
                       ": config->device must be ", device.error(), ", not '",
                       config.device, '\'');
    settings.device = *device;
  }
  if (config.node && *config.node)
    settings.network.node = config.node;
  settings.reproducible |= config.reproducible != 0;
  settings.onIdle = {config.onIdle, config.onIdleContext};
  settings.nonBlocking = config.nonBlocking != 0;
  return {};
}

/// From the environment. It has no GPU yet.
Blueprint readBlueprint() {
  Blueprint blueprint;
  if (Status status = readUsableSettings(blueprint.settings); !status)
    blueprint.refusal = status.error();
  setLogLevel(blueprint.settings.log);
  return blueprint;
}

/// A child keeps the node and the GPU of its `parent`, unless `config` names
/// others.
Result<Blueprint> blueprintFor(std::string_view function,
                               const cccConfig_t *config,
                               const Blueprint *parent = nullptr) {
  if (parent && !config)
    return *parent;
  Blueprint blueprint = readBlueprint();
  Settings &settings = blueprint.settings;
  if (parent) {
    settings.device = parent->settings.device;
    settings.network.node = parent->settings.network.node;
  }
  if (config)
    if (Status status = applyConfig(function, *config, settings); !status)
      return tl::unexpected(status.error());
  if (parent && settings.device == parent->settings.device)
    blueprint.device = parent->device;
  else if (!blueprint.refusal)
    blueprint.device = chooseDevice(settings);
  return blueprint;
}

/// Runs it, or has the open group hold it.
Status submitChange(Change change) {
  Group *group = Group::ifOpen();
  Changes lone;
  (group ? group->changes() : lone).hold(std::move(change));
  return lone.run(/*mayReturnEarly=*/true);
}

Change creationOf(cccComm_t *comm, const LaunchSettings &place,
                  const Blueprint &blueprint) {
  return {.result = comm,
          .nonBlocking = blueprint.settings.nonBlocking,
          .work = [place, blueprint](Content &, const Waiting &waiting) {
            return Communicator::create(place, blueprint, waiting);
          }};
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

/// `getPlace` takes the Blueprint, and returns a Result<LaunchSettings>.
template <typename GetPlace>
cccResult_t initialize(std::string_view function, cccComm_t *comm,
                       const cccConfig_t *config, GetPlace &&getPlace) {
  return atSubmission([&]() -> Status {
    if (!comm)
      return tl::unexpected(nullArgument(function, "comm"));
    *comm = nullptr;
    return blueprintFor(function, config).and_then([&](const Blueprint &own) {
      return getPlace(own).and_then([&](const LaunchSettings &place) {
        return submitChange(creationOf(comm, place, own));
      });
    });
  });
}

Result<LaunchSettings> placeFromLauncher(const Blueprint &blueprint) {
  if (!blueprint.refusal)
    return findPlace(blueprint.settings.timeout);
  return findPlace(timeToRefuse(blueprint.settings))
      .map_error([&](const Error &) { return *blueprint.refusal; });
}

Status initializeAll(std::string_view function, cccComm_t *comms, int ndev,
                     const int *devlist) {
  if (!comms)
    return tl::unexpected(nullArgument(function, "comms"));
  if (ndev < 1 || static_cast<uint32_t>(ndev) > limits::kRanks)
    return makeError(cccInvalidArgument, function, ": ndev is ", ndev,
                     ", but must be from 1 to ", limits::kRanks);
  std::fill_n(comms, ndev, nullptr);
  std::vector<Blueprint> blueprints(ndev, readBlueprint());
  if (blueprints.front().refusal)
    return tl::unexpected(*blueprints.front().refusal);
  for (int rank = 0; rank < ndev; ++rank) {
    int ordinal = devlist ? devlist[rank] : rank;
    if (ordinal < 0)
      return makeError(cccInvalidArgument, function, ": devlist[", rank,
                       "] is ", ordinal);
    Blueprint &blueprint = blueprints[rank];
    blueprint.device = chooseDevice(blueprint.settings, ordinal);
    if (const auto &device = blueprint.device.device; !device)
      return makeError(device.error().code, function, ": ",
                       device.error().message);
  }
  return makeLocalId().and_then([&](const cccUniqueId &id) {
    Group &group = Group::ofThisThread();
    group.start();
    for (uint32_t rank = 0; rank < blueprints.size(); ++rank)
      group.changes().hold(creationOf(
          comms + rank, {rank, sizeOf(blueprints), id}, blueprints[rank]));
    return group.end();
  });
}

/// `describe` takes the Communicator, and returns a Result<Change>.
template <typename Describe>
cccResult_t changeExisting(std::string_view function, cccComm_t comm,
                           Describe &&describe) {
  return atSubmission([&]() -> Status {
    if (!comm)
      return tl::unexpected(nullArgument(function, "comm"));
    Result<Change> change;
    // The visit ends before the change runs.
    if (cccComm::Visit visit(*comm); visit.get()) {
      change = describe(*visit.get());
      // Nobody could drive them meanwhile.
      if (change && change->nonBlocking)
        if (Status idle = visit.get()->checkNoRequests(function); !idle)
          return idle;
    } else {
      change = tl::unexpected(visit.refusal());
    }
    if (!change)
      return tl::unexpected(change.error());
    change->subject = comm;
    return submitChange(std::move(*change));
  });
}

/// For the child of a split or a subset.
Result<Blueprint> childBlueprint(std::string_view function,
                                 Communicator &parent, const cccComm_t *newcomm,
                                 const cccConfig_t *config) {
  if (!newcomm)
    return tl::unexpected(nullArgument(function, "newcomm"));
  return parent.checkJob().and_then([&] {
    return blueprintFor(function, config, &parent.splitter().heritage());
  });
}

/// The error of a list that names a rank that does not exist, or one twice.
Status checkRanks(std::string_view function, std::string_view name,
                  const Communicator &parent, std::span<const int> ranks) {
  std::vector<int> positions(parent.ranks(), -1);
  for (int i = 0; i < std::ssize(ranks); ++i) {
    if (ranks[i] < 0 || static_cast<uint32_t>(ranks[i]) >= parent.ranks())
      return makeError(cccInvalidArgument, function, ": ", name, '[', i,
                       "] is ", ranks[i], ", but must be from 0 to ",
                       parent.ranks() - 1);
    if (int earlier = std::exchange(positions[ranks[i]], i); earlier >= 0)
      return makeError(cccInvalidArgument, function, ": ", name, '[', earlier,
                       "] and ", name, '[', i, "] are both ", ranks[i]);
  }
  return {};
}

Result<std::vector<uint32_t>> checkMembers(std::string_view function,
                                           const Communicator &parent,
                                           int nranks, const int *ranks) {
  if (nranks < 1 || static_cast<uint32_t>(nranks) > parent.ranks())
    return makeError(cccInvalidArgument, function, ": nranks is ", nranks,
                     ", but must be from 1 to ", parent.ranks());
  if (!ranks)
    return tl::unexpected(nullArgument(function, "ranks"));
  std::span list(ranks, nranks);
  if (Status status = checkRanks(function, "ranks", parent, list); !status)
    return tl::unexpected(status.error());
  if (!std::ranges::count(list, static_cast<int>(parent.rank())))
    return makeError(cccInvalidArgument, function,
                     ": ranks does not list the caller, rank ", parent.rank(),
                     "; only the members call it");
  return std::vector<uint32_t>(ranks, ranks + nranks);
}

Result<ShrinkRequest> checkShrink(std::string_view function,
                                  const Communicator &parent, int nexcluded,
                                  const int *excluded, int flags) {
  if (flags != 0 && flags != CCC_SHRINK_GONE)
    return makeError(cccInvalidArgument, function, ": flags is ", flags,
                     ", but must be 0 or CCC_SHRINK_GONE");
  if (nexcluded < 0 || static_cast<uint32_t>(nexcluded) >= parent.ranks())
    return makeError(cccInvalidArgument, function, ": nexcluded is ", nexcluded,
                     ", but must be from 0 to ", parent.ranks() - 1);
  if (nexcluded != 0 && !excluded)
    return tl::unexpected(nullArgument(function, "excluded"));
  std::span list(excluded, nexcluded);
  if (Status status = checkRanks(function, "excluded", parent, list); !status)
    return tl::unexpected(status.error());
  if (std::ranges::count(list, static_cast<int>(parent.rank())))
    return makeError(cccInvalidArgument, function,
                     ": excluded lists the caller, rank ", parent.rank(),
                     "; only the ranks that stay call it");
  ShrinkRequest request{{list.begin(), list.end()}, flags == CCC_SHRINK_GONE};
  std::ranges::sort(request.excluded);
  return request;
}

Content finalize(Content &subject, const Waiting &waiting) {
  Status health;
  {
    Communicator &communicator = **subject;
    std::stop_callback onAbort(waiting.stop, [&] { communicator.abort(); });
    communicator.finishCalls();
    health = communicator.health();
  }
  auto nothing = [] { return std::unique_ptr<Communicator>(); };
  subject = health.map(nothing);
  return health.map(nothing);
}

} // namespace

cccResult_t cccCommInitRank(cccComm_t *comm, int nranks, cccUniqueId id,
                            int rank) {
  std::string_view function = __func__;
  return initialize(function, comm, nullptr, [&](const Blueprint &) {
    return checkPlace(function, nranks, id, rank);
  });
}

cccResult_t cccCommInitRankConfig(cccComm_t *comm, int nranks, cccUniqueId id,
                                  int rank, const cccConfig_t *config) {
  std::string_view function = __func__;
  return initialize(function, comm, config, [&](const Blueprint &) {
    return checkPlace(function, nranks, id, rank);
  });
}

cccResult_t cccCommInitFromEnv(cccComm_t *comm, const cccConfig_t *config) {
  return initialize(__func__, comm, config, placeFromLauncher);
}

cccResult_t cccCommInitAll(cccComm_t *comms, int ndev, const int *devlist) {
  std::string_view function = __func__;
  return atSubmission(
      [&] { return initializeAll(function, comms, ndev, devlist); });
}

cccResult_t cccCommSplit(cccComm_t comm, int color, int key, cccComm_t *newcomm,
                         const cccConfig_t *config) {
  std::string_view function = __func__;
  if (newcomm)
    *newcomm = nullptr;
  auto changeFor = [&](const Blueprint &child) -> Change {
    return {.result = color == CCC_SPLIT_NOCOLOR ? nullptr : newcomm,
            .nonBlocking = child.settings.nonBlocking,
            .work = [=](Content &parent, const Waiting &waiting) {
              return (*parent)->splitter().split(color, key, child, waiting);
            }};
  };
  return changeExisting(function, comm, [&](Communicator &parent) {
    return childBlueprint(function, parent, newcomm, config).map(changeFor);
  });
}

cccResult_t cccCommSubset(cccComm_t comm, int nranks, const int *ranks,
                          cccComm_t *newcomm, const cccConfig_t *config) {
  std::string_view function = __func__;
  if (newcomm)
    *newcomm = nullptr;
  return changeExisting(
      function, comm, [&](Communicator &parent) -> Result<Change> {
        auto members = checkMembers(function, parent, nranks, ranks);
        if (!members)
          return tl::unexpected(members.error());
        auto child = childBlueprint(function, parent, newcomm, config);
        if (!child)
          return tl::unexpected(child.error());
        return Change{.result = newcomm,
                      .nonBlocking = child->settings.nonBlocking,
                      .work = [=](Content &subject, const Waiting &waiting) {
                        return (*subject)->splitter().subset(*members, *child,
                                                             waiting);
                      }};
      });
}

cccResult_t cccCommShrink(cccComm_t comm, int nexcluded, const int *excluded,
                          int flags, cccComm_t *newcomm,
                          const cccConfig_t *config) {
  std::string_view function = __func__;
  if (newcomm)
    *newcomm = nullptr;
  return changeExisting(
      function, comm, [&](Communicator &parent) -> Result<Change> {
        auto request =
            checkShrink(function, parent, nexcluded, excluded, flags);
        if (!request)
          return tl::unexpected(request.error());
        if (!newcomm)
          return tl::unexpected(nullArgument(function, "newcomm"));
        auto child =
            blueprintFor(function, config, &parent.splitter().heritage());
        if (!child)
          return tl::unexpected(child.error());
        return Change{.result = newcomm,
                      .nonBlocking = child->settings.nonBlocking,
                      .work = [=](Content &subject, const Waiting &waiting) {
                        return (*subject)->splitter().shrink(*request, *child,
                                                             waiting);
                      }};
      });
}

cccResult_t cccCommFinalize(cccComm_t comm) {
  std::string_view function = __func__;
  return changeExisting(
      function, comm, [&](const Communicator &communicator) -> Result<Change> {
        if (Group *group = Group::ifOpen(); group && group->holdsCallsOf(comm))
          return makeError(cccInvalidUsage, function,
                           ": an open group holds calls of this communicator; "
                           "call cccGroupEnd first");
        return communicator.checkNoRequests(function).map([&] {
          return Change{.nonBlocking = communicator.settings().nonBlocking,
                        .work = finalize};
        });
      });
}
