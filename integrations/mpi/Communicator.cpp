#include "integrations/mpi/Communicator.h"

#include "integrations/mpi/Nodes.h"

#include <array>
#include <cstdio>
#include <utility>

namespace ccc::mpi {
namespace {

/// How one rank's set-up went. The worst decides for all.
enum Outcome : int { kJoined, kPeerFailed, kUnavailable, kMisconfigured };

Outcome outcomeOf(cccResult_t result) {
  switch (result) {
  case cccSuccess:
    return kJoined;
  case cccRemoteError:
  case cccTimeout:
    return kPeerFailed;
  case cccInvalidUsage:
    return kMisconfigured;
  default:
    return kUnavailable;
  }
}

/// A peer may be in a large MPI_Send to this rank, which ends only if this
/// rank's MPI runs. Nothing is ever waiting on the twin, so a probe of it
/// always runs MPI's progress engine.
void progressMpi(void *communicator) {
  int found = 0;
  PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG,
              static_cast<Communicator *>(communicator)->twin(), &found,
              MPI_STATUS_IGNORE);
}

} // namespace

Communicator::Communicator(MPI_Comm user, bool isInter) : user(user) {
  PMPI_Comm_rank(user, &ownRank);
  PMPI_Comm_size(user, &ranks);
  if (isInter || !makeTwin())
    return;
  sent.prepare(twinComm, ranks);
  received.prepare(twinComm, ranks);
  if (!leavesNetworkToMpi())
    settle(join());
  if (forwarding)
    freeTwin(PMPI_Comm_free);
}

Communicator::~Communicator() {
  if (comm)
    cccCommDestroy(comm);
}

void Communicator::freeTwin(int (*free)(MPI_Comm *)) {
  if (twinComm != MPI_COMM_NULL)
    free(&twinComm);
}

bool Communicator::makeTwin() {
  // Running out of communicators is a reason to forward, not to end the job.
  MPI_Errhandler usersHandler = MPI_ERRHANDLER_NULL;
  PMPI_Comm_get_errhandler(user, &usersHandler);
  PMPI_Comm_set_errhandler(user, MPI_ERRORS_RETURN);
  // A duplicate would run the copy callbacks of the application's attributes.
  int split = PMPI_Comm_split(user, 0, ownRank, &twinComm);
  PMPI_Comm_set_errhandler(user, usersHandler);
  PMPI_Errhandler_free(&usersHandler);
  if (split != MPI_SUCCESS) {
    twinComm = MPI_COMM_NULL;
    return false;
  }
  PMPI_Comm_set_errhandler(twinComm, MPI_ERRORS_RETURN);
  return true;
}

bool Communicator::leavesNetworkToMpi() const {
  if (!needsForbiddenNetwork(twinComm))
    return false;
  if (ownRank == 0)
    std::fputs("ccc-mpi: warning: MPI runs this communicator's collectives, "
               "since it spans nodes and CCC_TRANSPORTS allows only shm\n",
               stderr);
  return true;
}

cccResult_t Communicator::join() {
  struct {
    cccUniqueId id;
    cccResult_t made;
  } invitation{};
  if (ownRank == 0)
    invitation.made = cccGetUniqueId(&invitation.id);
  PMPI_Bcast(&invitation, sizeof invitation, MPI_BYTE, 0, twinComm);
  if (invitation.made != cccSuccess)
    return ownRank == 0 ? invitation.made : cccRemoteError;

  cccConfig_t config = CCC_CONFIG_INITIALIZER;
  config.onIdle = progressMpi;
  config.onIdleContext = this;
  // An MPI call must be complete when it returns.
  config.device = "host";
  return cccCommInitRankConfig(&comm, ranks, invitation.id, ownRank, &config);
}

void Communicator::settle(cccResult_t joined) {
  struct {
    int outcome;
    int rank;
  } worst{outcomeOf(joined), ownRank};
  std::array<char, 2048> reason{};
  if (joined != cccSuccess)
    std::snprintf(reason.data(), reason.size(), "%s", cccGetLastError(nullptr));
  PMPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_2INT, MPI_MAXLOC, twinComm);
  forwarding = worst.outcome != kJoined && worst.outcome != kMisconfigured;
  if (worst.outcome == kJoined)
    return;

  if (comm)
    cccCommDestroy(std::exchange(comm, nullptr));
  PMPI_Bcast(reason.data(), reason.size(), MPI_CHAR, worst.rank, twinComm);
  failure = reason.data();
  if (forwarding && ownRank == worst.rank)
    std::fprintf(stderr,
                 "ccc-mpi: warning: MPI runs this communicator's collectives, "
                 "since rank %d cannot use libccc: %s\n",
                 ownRank, reason.data());
}

int Communicator::abandon(int code, const char *reason) {
  if (comm) {
    cccCommAbort(std::exchange(comm, nullptr));
    failure = reason;
  }
  return raise(code, reason);
}

int Communicator::raise(int code, const char *message) const {
  std::fprintf(stderr, "ccc-mpi: error on rank %d: %s\n", ownRank, message);
  PMPI_Comm_call_errhandler(user, code);
  return code;
}

} // namespace ccc::mpi
