// The collectives that libccc runs, behind MPI's int and large-count forms
// alike.
//
// All ranks must make the same choice between libccc and the MPI underneath, so
// a valid call's choice depends only on what MPI requires to be equal: the
// communicator and, in a reduction, the operator and the datatype. A call that
// the MPI refuses is forwarded, for it to report.

#ifndef CCC_INTEGRATIONS_MPI_COLLECTIVES_H
#define CCC_INTEGRATIONS_MPI_COLLECTIVES_H

#include "integrations/mpi/Buffer.h"

#include <optional>

namespace ccc::mpi {

/// An MPI error code, or nothing if the call is to be forwarded.
using Verdict = std::optional<int>;

Verdict barrier(MPI_Comm comm);
Verdict bcast(void *buffer, MPI_Count count, MPI_Datatype datatype, int root,
              MPI_Comm comm);
Verdict gather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
               void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
               int root, MPI_Comm comm);
Verdict scatter(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                int root, MPI_Comm comm);
Verdict allgather(const void *sendbuf, MPI_Count sendcount,
                  MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                  MPI_Datatype recvtype, MPI_Comm comm);
Verdict alltoall(const void *sendbuf, MPI_Count sendcount,
                 MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                 MPI_Datatype recvtype, MPI_Comm comm);

Verdict gatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                void *recvbuf, Integers recvcounts, Integers displs,
                MPI_Datatype recvtype, int root, MPI_Comm comm);
Verdict scatterv(const void *sendbuf, Integers sendcounts, Integers displs,
                 MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                 MPI_Datatype recvtype, int root, MPI_Comm comm);
Verdict allgatherv(const void *sendbuf, MPI_Count sendcount,
                   MPI_Datatype sendtype, void *recvbuf, Integers recvcounts,
                   Integers displs, MPI_Datatype recvtype, MPI_Comm comm);
Verdict alltoallv(const void *sendbuf, Integers sendcounts, Integers sdispls,
                  MPI_Datatype sendtype, void *recvbuf, Integers recvcounts,
                  Integers rdispls, MPI_Datatype recvtype, MPI_Comm comm);

Verdict reduce(const void *sendbuf, void *recvbuf, MPI_Count count,
               MPI_Datatype datatype, MPI_Op op, int root, MPI_Comm comm);
Verdict allreduce(const void *sendbuf, void *recvbuf, MPI_Count count,
                  MPI_Datatype datatype, MPI_Op op, MPI_Comm comm);
Verdict reduceScatterBlock(const void *sendbuf, void *recvbuf,
                           MPI_Count recvcount, MPI_Datatype datatype,
                           MPI_Op op, MPI_Comm comm);
Verdict reduceScatter(const void *sendbuf, void *recvbuf, Integers recvcounts,
                      MPI_Datatype datatype, MPI_Op op, MPI_Comm comm);

} // namespace ccc::mpi

#endif // CCC_INTEGRATIONS_MPI_COLLECTIVES_H
