// The libccc communicator behind an MPI one.
//
// MPI lets one thread at a time run collectives on a communicator, and this
// class relies on that.

#ifndef CCC_INTEGRATIONS_MPI_COMMUNICATOR_H
#define CCC_INTEGRATIONS_MPI_COMMUNICATOR_H

#include "runtime/include/ccc.h"

#include <mpi.h>

#include <cstdint>
#include <string>

namespace ccc::mpi {

class Communicator {
public:
  /// Collective over an intracommunicator: all its ranks reach the same
  /// `forwards()`.
  explicit Communicator(MPI_Comm user);
  ~Communicator();
  Communicator(const Communicator &) = delete;
  Communicator &operator=(const Communicator &) = delete;

  /// Whether the MPI underneath gets every call.
  bool forwards() const { return forwarding; }
  int rank() const { return ownRank; }
  int size() const { return ranks; }
  uint64_t callsRun() const { return calls; }
  /// The same ranks in the same order, out of the application's reach. Errors
  /// on it are returned.
  MPI_Comm twin() const { return twinComm; }
  /// For when MPI is shutting down, and frees the twin itself.
  void disownTwin() { twinComm = MPI_COMM_NULL; }

  /// Runs `call(cccComm_t)` and returns an MPI error code.
  template <typename Call>
  int run(Call call) {
    if (!comm) [[unlikely]]
      return raise(MPI_ERR_OTHER, failure.c_str());
    cccResult_t result = call(comm);
    if (result != cccSuccess) [[unlikely]]
      return raise(result == cccInvalidArgument ? MPI_ERR_ARG : MPI_ERR_OTHER,
                   cccGetLastError(comm));
    ++calls;
    return MPI_SUCCESS;
  }

  /// This rank cannot take part in a call that the others have begun. Fails it
  /// and all later ones on every rank, and returns `code`.
  int abandon(int code, const char *reason);

private:
  bool makeTwin();
  bool leavesNetworkToMpi() const;
  cccResult_t join();
  void settle(cccResult_t joined);
  /// Prints the message, calls the error handler and returns `code`.
  [[gnu::cold]] int raise(int code, const char *message) const;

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
