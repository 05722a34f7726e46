// The libccc communicator behind an MPI one.
//
// MPI lets one thread at a time run collectives on a communicator, and this
// class relies on that.

#ifndef CCC_INTEGRATIONS_MPI_COMMUNICATOR_H
#define CCC_INTEGRATIONS_MPI_COMMUNICATOR_H

#include "integrations/mpi/Buffer.h"
#include "runtime/include/ccc.h"

#include <cstdint>
#include <string>

namespace ccc::mpi {

class Communicator {
public:
  /// Collective over an intracommunicator: all its ranks reach the same
  /// `forwards()`.
  Communicator(MPI_Comm user, bool isInter);
  ~Communicator();
  Communicator(const Communicator &) = delete;
  Communicator &operator=(const Communicator &) = delete;

  /// Whether the MPI underneath gets every call.
  bool forwards() const { return forwarding; }
  int rank() const { return ownRank; }
  int size() const { return ranks; }
  bool hasRank(int rank) const { return rank >= 0 && rank < ranks; }
  uint64_t callsRun() const { return calls; }
  /// The same ranks in the same order, out of the application's reach. Errors
  /// on it are returned.
  MPI_Comm twin() const { return twinComm; }
  /// The destructor leaves the twin alone, since MPI may be gone by then.
  void freeTwin(int (*free)(MPI_Comm *));

  /// Null after a failure, which `repeatFailure` then reports.
  cccComm_t handle() const { return comm; }
  int repeatFailure() const { return raise(MPI_ERR_OTHER, failure.c_str()); }

  /// Turns the result of a call on `handle()` into an MPI error code.
  int conclude(cccResult_t result) {
    if (result != cccSuccess) [[unlikely]]
      return raise(result == cccInvalidArgument ? MPI_ERR_ARG : MPI_ERR_OTHER,
                   cccGetLastError(comm));
    ++calls;
    return MPI_SUCCESS;
  }

  /// This rank cannot take part in a call that the others have begun. Fails it
  /// and all later ones on every rank, and returns `code`.
  int abandon(int code, const char *reason);
  /// Prints the message, calls the error handler and returns `code`.
  [[gnu::cold]] int raise(int code, const char *message) const;

  Side sent, received;

private:
  bool makeTwin();
  bool leavesNetworkToMpi() const;
  cccResult_t join();
  void settle(cccResult_t joined);

  MPI_Comm user;
  MPI_Comm twinComm = MPI_COMM_NULL;
  cccComm_t comm = nullptr;
  int ownRank = 0;
  int ranks = 0;
  bool forwarding = true;
  uint64_t calls = 0;
  /// Why `comm` is null.
  std::string failure;
};

} // namespace ccc::mpi

#endif // CCC_INTEGRATIONS_MPI_COMMUNICATOR_H
