// Whether a communicator spans nodes, found out through MPI alone: a user who
// leaves the network to MPI may have no ports open for libccc.

#ifndef CCC_INTEGRATIONS_MPI_NODES_H
#define CCC_INTEGRATIONS_MPI_NODES_H

#include <mpi.h>

namespace ccc::mpi {

/// Collective. Whether CCC_TRANSPORTS is `shm` on all ranks, though they are
/// not one node. `comm` must return its errors.
bool needsForbiddenNetwork(MPI_Comm comm);

} // namespace ccc::mpi

#endif // CCC_INTEGRATIONS_MPI_NODES_H
