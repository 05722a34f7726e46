// The functions of nccl.h and nccl_device.h that ask about communicators and
// errors, and those that end communicators.

#include "integrations/nccl/Group.h"

#include <thread>

namespace ccc::nccl {
namespace {

cccResult_t answer(const char *function, Comm *comm,
                   cccResult_t (*question)(cccComm_t, int *), int *result) {
  return atBoundary(function, [&]() -> Status {
    if (!result)
      return isNull("the pointer to the result");
    return ask(comm, question).map([&](int number) { *result = number; });
  });
}

/// A blocking child of a parent that does not block is non-blocking to ccc.
Status awaitFinalisation(Comm &comm, const Status &outcome) {
  auto goesOn = [](const Status &status) {
    return !status && status.error().code == cccInProgress;
  };
  Status health;
  while (goesOn(health = comm.health()))
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return outcome || goesOn(outcome) ? health : outcome;
}

Result<Properties> describe(Comm *comm, Head head) {
  return ask(comm, cccCommCount).map([&](int ranks) {
    return Properties{.head = head,
                      .rank = ask(comm, cccCommUserRank).value(),
                      .ranks = ranks,
                      .cudaDevice = ask(comm, cccCommDevice).value(),
                      .nvmlDevice = -1,
                      .lsaTeams = ranks,
                      .commHash = comm->identity.hash};
  });
}

/// All zero after an error, which only ncclGetLastError can tell.
Team worldOf(const char *function, Comm *comm) {
  Team world{};
  atBoundary(function, [&] {
    return describe(comm, {}).map([&](const Properties &properties) {
      world = {properties.ranks, properties.rank, 1};
    });
  });
  return world;
}

/// The application's kernels can reach no other rank's memory.
constexpr Team kAlone{1, 0, 1};

} // namespace

CCC_NCCL_API(ncclGetVersion, int *version) {
  return atBoundary(__func__, [&]() -> Status {
    if (!version)
      return isNull("version");
    *version = kVendor.version;
    return {};
  });
}

/// Many programs print only this.
CCC_NCCL_EXPORT(const char *, ncclGetErrorString, int result) {
#define CCC_WITH_HINT(text) text " (run with NCCL_DEBUG=WARN for details)"
  switch (result) {
  case cccSuccess:
    return "no error";
  case cccDeviceError:
    return CCC_WITH_HINT("the GPU's driver refused a request");
  case cccSystemError:
    return CCC_WITH_HINT("the operating system refused a request");
  case cccInternalError:
    return CCC_WITH_HINT("internal error of ccc");
  case cccInvalidArgument:
    return CCC_WITH_HINT("invalid argument");
  case cccInvalidUsage:
    return CCC_WITH_HINT("invalid usage, or something that ccc does not offer");
  case cccRemoteError:
    return CCC_WITH_HINT("a remote rank died, left or aborted");
  case cccInProgress:
    return "operation in progress";
  case cccTimeout:
    return CCC_WITH_HINT("timeout");
  default:
    return "unknown result code";
  }
#undef CCC_WITH_HINT
}

/// As in NCCL, `comm` is not used: it may already have been destroyed.
CCC_NCCL_EXPORT(const char *, ncclGetLastError, Comm *) {
  return lastMessage();
}

CCC_NCCL_API(ncclCommGetAsyncError, Comm *comm, cccResult_t *asyncError) {
  const char *function = __func__;
  return atBoundary(function, [&]() -> Status {
    if (!comm || !asyncError)
      return isNull(comm ? "asyncError" : "comm");
    Status health = comm->health();
    *asyncError = health ? cccSuccess : report(function, health.error());
    return {};
  });
}

CCC_NCCL_API(ncclCommCount, Comm *comm, int *count) {
  return answer(__func__, comm, cccCommCount, count);
}

CCC_NCCL_API(ncclCommUserRank, Comm *comm, int *rank) {
  return answer(__func__, comm, cccCommUserRank, rank);
}

CCC_NCCL_API(ncclCommCuDevice, Comm *comm, int *device) {
  return answer(__func__, comm, cccCommDevice, device);
}

CCC_NCCL_API(ncclCommQueryProperties, Comm *comm, Properties *props) {
  return atBoundary(__func__, [&]() -> Status {
    if (!props)
      return isNull("props");
    return readStructure(props, "NCCL_COMM_PROPERTIES_INITIALIZER")
        .and_then(
            [&](const Properties &given) { return describe(comm, given.head); })
        .map([&](const Properties &own) {
          void *room = props;
          std::memset(room, 0, own.head.size);
          std::memcpy(room, &own, std::min(own.head.size, sizeof own));
        });
  });
}

CCC_NCCL_EXPORT(Team, ncclTeamWorld, Comm *comm) {
  return worldOf(__func__, comm);
}
CCC_NCCL_EXPORT(Team, ncclTeamRail, Comm *comm) {
  return worldOf(__func__, comm);
}
CCC_NCCL_EXPORT(Team, ncclTeamLsa, Comm *) { return kAlone; }
CCC_NCCL_EXPORT(Team, ncclTeamCft, Comm *, int) { return kAlone; }
CCC_NCCL_EXPORT(Team, ncclTeamCftMultimem, Comm *) { return kAlone; }

CCC_NCCL_EXPORT(int, ncclTeamRankToWorld, Comm *comm, Team team, int rank) {
  return worldOf(__func__, comm).rank + (rank - team.rank) * team.stride;
}

CCC_NCCL_EXPORT(int, ncclTeamRankToLsa, Comm *, Team team, int rank) {
  return (rank - team.rank) * team.stride;
}

// NCCL lets all that follow take a null communicator.

CCC_NCCL_API(ncclCommFinalize, Comm *comm) {
  auto finalize = [comm](Group &group) {
    return group.use(comm).and_then([&](cccComm_t handle) {
      if (comm->identity.options.blocking)
        group.finally([kept = comm->shared_from_this()](const Status &outcome) {
          return awaitFinalisation(*kept, outcome);
        });
      return check(cccCommFinalize(handle));
    });
  };
  return atBoundary(__func__,
                    [&] { return comm ? inGroup(finalize) : Status(); });
}

CCC_NCCL_API(ncclCommDestroy, Comm *comm) {
  auto destroyAtEnd = [comm](Group &group) {
    group.finally([kept = comm->shared_from_this()](const Status &outcome) {
      Status own = kept->destroy();
      return outcome ? own : outcome;
    });
    return Status();
  };
  return atBoundary(__func__,
                    [&] { return comm ? inGroup(destroyAtEnd) : Status(); });
}

CCC_NCCL_API(ncclCommAbort, Comm *comm) {
  return atBoundary(__func__, [&] {
    if (comm)
      comm->abort();
    return Status();
  });
}

CCC_NCCL_API(ncclCommRevoke, Comm *comm, int revokeFlags) {
  return atBoundary(__func__, [&]() -> Status {
    if (revokeFlags != 0)
      return makeError(cccInvalidArgument, "revokeFlags is ", revokeFlags,
                       ", but must be 0");
    if (comm)
      comm->revoke();
    return {};
  });
}

} // namespace ccc::nccl
