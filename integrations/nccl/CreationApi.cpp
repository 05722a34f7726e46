// The functions of nccl.h that make communicators.

#include "format/Limits.h"
#include "integrations/nccl/Group.h"
#include "integrations/nccl/Variables.h"
#include "runtime/base/Log.h"

#include <set>
#include <span>

namespace ccc::nccl {
namespace {

using SharedComm = std::shared_ptr<Comm>;

/// FNV-1a, going on from `hash`.
template <typename T>
uint64_t mix(uint64_t hash, const T &value) {
  for (std::byte byte : std::as_bytes(std::span(&value, 1)))
    hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

void announceOnce() {
  static std::once_flag once;
  std::call_once(once, [] {
    int own = 0, theirs = kVendor.version;
    cccGetVersion(&own);
    auto spell = [](int code) {
      return concat(code / 10000, '.', code / 100 % 100, '.', code % 100);
    };
    if (readVerbosity() >= Verbosity::Version)
      writeLogLine(concat("version ", spell(own), " stands in for ",
                          kVendor.name, ' ', spell(theirs)));
    if (!readVariable("NCCL_COMM_ID").empty())
      writeLogLine("NCCL_COMM_ID is ignored, so one rank must hand the id of "
                   "ncclGetUniqueId to the others");
  });
}

cccConfig_t configFor(bool blocking, const char *device = nullptr) {
  cccConfig_t config = CCC_CONFIG_INITIALIZER;
  config.nonBlocking = !blocking;
  config.device = device;
  return config;
}

/// A communicator that the group is about to create.
SharedComm expect(Group &group, Identity identity) {
  auto comm = std::make_shared<Comm>(std::move(identity));
  group.finally([comm](const Status &outcome) {
    comm->publish(outcome);
    return outcome;
  });
  return comm;
}

/// `body` takes the Group, and returns a Result<SharedComm>. The caller gets
/// the handle at once, even in a group: it may copy it, and drop `newcomm`.
template <typename Body>
Status create(Comm **newcomm, Body &&body) {
  SharedComm comm;
  Status status = inGroup([&](Group &group) {
    return body(group).map([&](SharedComm made) { comm = std::move(made); });
  });
  if (comm && (status || status.error().code == cccInProgress))
    *newcomm = comm->handOver();
  return status;
}

/// The whole of a function that makes one communicator. `body` takes the
/// Options, which a null `config` inherits from `parent`.
template <typename Body>
cccResult_t atCreation(const char *function, Comm **newcomm, const Comm *parent,
                       const Config *config, Body &&body) {
  return atSubmission(function, [&]() -> Status {
    if (!newcomm)
      return isNull("the pointer to the new communicator");
    *newcomm = nullptr;
    announceOnce();
    Result<Options> options =
        parent && !config ? parent->identity.options : Options::read(config);
    return options.and_then(body);
  });
}

Status join(Comm **newcomm, int nranks, const cccUniqueId &id, int rank,
            const Options &options) {
  Defaults defaults(options);
  return create(newcomm, [&](Group &group) {
    SharedComm comm =
        expect(group, {options, defaults.chooseGpu(), mix(0, id)});
    cccConfig_t config = configFor(options.blocking);
    return check(cccCommInitRankConfig(comm->slot(), nranks, id, rank, &config))
        .map([&] { return comm; });
  });
}

cccResult_t initRank(const char *function, Comm **newcomm, int nranks,
                     const cccUniqueId &id, int rank, const Config *config) {
  return atCreation(function, newcomm, nullptr, config,
                    [&](const Options &options) {
                      return join(newcomm, nranks, id, rank, options);
                    });
}

Status initAll(Comm **comms, int ndev, const int *devlist) {
  constexpr int kMostRanks = limits::kRanks;
  if (!comms)
    return isNull("comm");
  if (ndev < 1 || ndev > kMostRanks)
    return makeError(cccInvalidArgument, "ndev is ", ndev,
                     ", but must be from 1 to ", kMostRanks);
  std::fill_n(comms, ndev, nullptr);
  announceOnce();
  auto ordinalOf = [&](int rank) { return devlist ? devlist[rank] : rank; };
  Defaults defaults;
  Gpu gpu = defaults.chooseGpu(std::max(ordinalOf(0), 0));
  std::string driver = gpu.name.substr(0, gpu.name.find(':'));
  auto handles = std::make_shared<std::vector<cccComm_t>>(ndev);
  uint64_t hash = mix(0, std::chrono::steady_clock::now());
  std::vector<SharedComm> made;
  for (int rank = 0; rank < ndev; ++rank) {
    if (gpu.exists())
      gpu.name = concat(driver, ':', ordinalOf(rank));
    made.push_back(std::make_shared<Comm>(Identity{{}, gpu, hash}));
  }
  Status status = inGroup([&](Group &group) {
    group.finally([handles, made](const Status &outcome) {
      for (size_t rank = 0; rank < made.size(); ++rank) {
        *made[rank]->slot() = (*handles)[rank];
        made[rank]->publish(outcome);
      }
      return outcome;
    });
    return check(cccCommInitAll(handles->data(), ndev, devlist));
  });
  return status.map(
      [&] { std::ranges::transform(made, comms, &Comm::handOver); });
}

/// Ends the parent's calls, and splits the ranks that are not excluded. Setting
/// up a GPU may wait for the parent's kernels, and ending those fails the calls
/// of ranks that are behind. So the ranks first meet in a communicator without
/// GPUs.
Status splitAfterRevoking(Group &group, Comm &parent,
                          const std::vector<int> &excluded, int color, int key,
                          const SharedComm &child) {
  parent.evictOtherThreads();
  auto bridge = std::make_shared<cccComm_t>();
  group.then([&parent, bridge, color, key, child] {
    parent.revoke();
    Defaults defaults(child->identity.options);
    cccConfig_t config = configFor(true, child->identity.gpu.name.c_str());
    return check(cccCommSplit(*bridge, color, key, child->slot(), &config));
  });
  group.finally([bridge](const Status &outcome) {
    if (*bridge)
      cccCommDestroy(*bridge);
    return outcome;
  });
  cccConfig_t config = configFor(true, "host");
  return check(cccCommShrink(parent.handle(), static_cast<int>(excluded.size()),
                             excluded.data(), 0, bridge.get(), &config));
}

/// As in NCCL, it is the parent that says whether this blocks.
Result<SharedComm> split(Group &group, Comm *parent, int color, int key,
                         const Options &options) {
  return group.use(parent, &Comm::enterAsParent)
      .and_then([&](cccComm_t handle) {
        const Identity &old = parent->identity;
        uint64_t hash = mix(mix(old.hash, ++parent->children), color);
        SharedComm child = expect(group, {options, old.gpu, hash});
        cccConfig_t config = configFor(old.options.blocking);
        Status status =
            parent->isRevoked()
                ? splitAfterRevoking(group, *parent, {}, color, key, child)
                : check(
                      cccCommSplit(handle, color, key, child->slot(), &config));
        return status.map(
            [&] { return color == CCC_SPLIT_NOCOLOR ? nullptr : child; });
      });
}

/// Ascending, and each once.
Result<std::vector<int>> listExcluded(Comm *parent, const int *given,
                                      int count) {
  if (count < 1)
    return makeError(cccInvalidArgument, "excludeRanksCount is ", count,
                     ", but must be positive");
  if (!given)
    return isNull("excludeRanksList");
  Result<int> ranks = ask(parent, cccCommCount);
  if (!ranks)
    return tl::unexpected(ranks.error());
  int own = ask(parent, cccCommUserRank).value();
  std::set<int> excluded(given, given + count);
  for (int rank : excluded)
    if (rank < 0 || rank >= *ranks || rank == own)
      return makeError(cccInvalidArgument, "excludeRanksList has ", rank,
                       ", but may have only ranks from 0 to ", *ranks - 1,
                       " other than the caller, rank ", own);
  return std::vector(excluded.begin(), excluded.end());
}

Result<SharedComm> shrink(Group &group, Comm &parent,
                          const std::vector<int> &excluded,
                          const Options &options, bool aborts) {
  return group.use(&parent, &Comm::enterAsParent)
      .and_then([&](cccComm_t handle) {
        const Identity &old = parent.identity;
        uint64_t hash = old.hash;
        for (int rank : excluded)
          hash = mix(hash, rank);
        SharedComm child = expect(group, {options, old.gpu, hash});
        cccConfig_t config = configFor(old.options.blocking);
        Status status =
            aborts || parent.isRevoked()
                ? splitAfterRevoking(group, parent, excluded, 0, 0, child)
                : check(cccCommShrink(handle, static_cast<int>(excluded.size()),
                                      excluded.data(), 0, child->slot(),
                                      &config));
        return status.map([&] { return child; });
      });
}

/// For a rank of `parent`. Only one of them need have the id.
Result<SharedComm> grow(Group &group, Comm &parent, int nranks,
                        const cccUniqueId *given, const Options &options) {
  Result<int> ranks = ask(&parent, cccCommCount);
  if (!ranks)
    return tl::unexpected(ranks.error());
  if (nranks <= *ranks)
    return makeError(cccInvalidArgument, "nRanks is ", nranks,
                     ", but the communicator already has ", *ranks);
  int rank = ask(&parent, cccCommUserRank).value();
  auto id = std::make_shared<cccUniqueId>(given ? *given : cccUniqueId{});
  SharedComm child = expect(group, {options, parent.identity.gpu});
  group.then([=] {
    child->identity.hash = mix(0, *id);
    Defaults defaults(options);
    cccConfig_t config =
        configFor(options.blocking, child->identity.gpu.name.c_str());
    return check(
        cccCommInitRankConfig(child->slot(), nranks, *id, rank, &config));
  });
  return group.use(&parent).and_then([&](cccComm_t handle) {
    return check(cccAllReduce(id.get(), id.get(), sizeof *id, cccUint8, cccMax,
                              handle, nullptr))
        .map([&] { return child; });
  });
}

Status makeId(cccUniqueId *id) {
  announceOnce();
  Defaults defaults;
  return check(cccGetUniqueId(id));
}

} // namespace

CCC_NCCL_API(ncclGetUniqueId, cccUniqueId *uniqueId) {
  return atBoundary(__func__, [&] { return makeId(uniqueId); });
}

CCC_NCCL_API(ncclCommGetUniqueId, Comm *comm, cccUniqueId *uniqueId) {
  return atBoundary(__func__,
                    [&] { return comm ? makeId(uniqueId) : isNull("comm"); });
}

CCC_NCCL_API(ncclCommInitRank, Comm **comm, int nranks, cccUniqueId commId,
             int rank) {
  return initRank(__func__, comm, nranks, commId, rank, nullptr);
}

CCC_NCCL_API(ncclCommInitRankConfig, Comm **comm, int nranks,
             cccUniqueId commId, int rank, const Config *config) {
  return initRank(__func__, comm, nranks, commId, rank, config);
}

/// All ranks pass the same ids, and one root is enough for ccc.
CCC_NCCL_API(ncclCommInitRankScalable, Comm **newcomm, int nranks, int myrank,
             int nId, const cccUniqueId *commIds, const Config *config) {
  return atCreation(__func__, newcomm, nullptr, config,
                    [&](const Options &options) -> Status {
                      if (!commIds)
                        return isNull("commIds");
                      if (nId < 1 || nId > nranks)
                        return makeError(cccInvalidArgument, "nId is ", nId,
                                         ", but must be from 1 to nranks, ",
                                         nranks);
                      return join(newcomm, nranks, commIds[0], myrank, options);
                    });
}

CCC_NCCL_API(ncclCommInitAll, Comm **comm, int ndev, const int *devlist) {
  return atSubmission(__func__, [&] { return initAll(comm, ndev, devlist); });
}

CCC_NCCL_API(ncclCommSplit, Comm *comm, int color, int key, Comm **newcomm,
             const Config *config) {
  return atCreation(__func__, newcomm, comm, config,
                    [&](const Options &options) {
                      Defaults defaults(options);
                      return create(newcomm, [&](Group &group) {
                        return split(group, comm, color, key, options);
                      });
                    });
}

CCC_NCCL_API(ncclCommShrink, Comm *comm, const int *excludeRanksList,
             int excludeRanksCount, Comm **newcomm, const Config *config,
             int shrinkFlags) {
  return atCreation(
      __func__, newcomm, comm, config, [&](const Options &options) {
        Defaults defaults(options);
        return create(newcomm, [&](Group &group) {
          return listExcluded(comm, excludeRanksList, excludeRanksCount)
              .and_then([&](const std::vector<int> &excluded) {
                return shrink(group, *comm, excluded, options,
                              shrinkFlags & kShrinkAbort);
              });
        });
      });
}

CCC_NCCL_API(ncclCommGrow, Comm *comm, int nRanks, const cccUniqueId *uniqueId,
             int rank, Comm **newcomm, const Config *config) {
  return atCreation(
      __func__, newcomm, comm, config, [&](const Options &options) -> Status {
        if (!comm)
          return uniqueId ? join(newcomm, nRanks, *uniqueId, rank, options)
                          : isNull("a new rank's uniqueId");
        return create(newcomm, [&](Group &group) {
          return grow(group, *comm, nRanks, uniqueId, options);
        });
      });
}

} // namespace ccc::nccl
