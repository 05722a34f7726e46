// The functions of MPI 3's C binding that an adapter takes.

#include "integrations/mpi/Collectives.h"
#include "integrations/mpi/Registry.h"
#include "integrations/mpi/Report.h"

using namespace ccc::mpi;

namespace {

template <auto Ours, typename... Arguments>
int runOrForward(const char *function, int (*theirs)(Arguments...),
                 Arguments... arguments) {
  if (Verdict verdict = Ours(arguments...)) [[likely]]
    return *verdict;
  countForwardedCall(function);
  return theirs(arguments...);
}

} // namespace

extern "C" {

CCC_API int MPI_Barrier(MPI_Comm comm) {
  return runOrForward<barrier>(__func__, PMPI_Barrier, comm);
}

CCC_API int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root,
                      MPI_Comm comm) {
  return runOrForward<bcast>(__func__, PMPI_Bcast, buffer, count, datatype,
                             root, comm);
}

CCC_API int MPI_Gather(const void *sendbuf, int sendcount,
                       MPI_Datatype sendtype, void *recvbuf, int recvcount,
                       MPI_Datatype recvtype, int root, MPI_Comm comm) {
  return runOrForward<gather>(__func__, PMPI_Gather, sendbuf, sendcount,
                              sendtype, recvbuf, recvcount, recvtype, root,
                              comm);
}

CCC_API int MPI_Gatherv(const void *sendbuf, int sendcount,
                        MPI_Datatype sendtype, void *recvbuf,
                        const int recvcounts[], const int displs[],
                        MPI_Datatype recvtype, int root, MPI_Comm comm) {
  return runOrForward<gatherv>(__func__, PMPI_Gatherv, sendbuf, sendcount,
                               sendtype, recvbuf, recvcounts, displs, recvtype,
                               root, comm);
}

CCC_API int MPI_Scatter(const void *sendbuf, int sendcount,
                        MPI_Datatype sendtype, void *recvbuf, int recvcount,
                        MPI_Datatype recvtype, int root, MPI_Comm comm) {
  return runOrForward<scatter>(__func__, PMPI_Scatter, sendbuf, sendcount,
                               sendtype, recvbuf, recvcount, recvtype, root,
                               comm);
}

CCC_API int MPI_Scatterv(const void *sendbuf, const int sendcounts[],
                         const int displs[], MPI_Datatype sendtype,
                         void *recvbuf, int recvcount, MPI_Datatype recvtype,
                         int root, MPI_Comm comm) {
  return runOrForward<scatterv>(__func__, PMPI_Scatterv, sendbuf, sendcounts,
                                displs, sendtype, recvbuf, recvcount, recvtype,
                                root, comm);
}

CCC_API int MPI_Allgather(const void *sendbuf, int sendcount,
                          MPI_Datatype sendtype, void *recvbuf, int recvcount,
                          MPI_Datatype recvtype, MPI_Comm comm) {
  return runOrForward<allgather>(__func__, PMPI_Allgather, sendbuf, sendcount,
                                 sendtype, recvbuf, recvcount, recvtype, comm);
}

CCC_API int MPI_Allgatherv(const void *sendbuf, int sendcount,
                           MPI_Datatype sendtype, void *recvbuf,
                           const int recvcounts[], const int displs[],
                           MPI_Datatype recvtype, MPI_Comm comm) {
  return runOrForward<allgatherv>(__func__, PMPI_Allgatherv, sendbuf, sendcount,
                                  sendtype, recvbuf, recvcounts, displs,
                                  recvtype, comm);
}

CCC_API int MPI_Alltoall(const void *sendbuf, int sendcount,
                         MPI_Datatype sendtype, void *recvbuf, int recvcount,
                         MPI_Datatype recvtype, MPI_Comm comm) {
  return runOrForward<alltoall>(__func__, PMPI_Alltoall, sendbuf, sendcount,
                                sendtype, recvbuf, recvcount, recvtype, comm);
}

CCC_API int MPI_Alltoallv(const void *sendbuf, const int sendcounts[],
                          const int sdispls[], MPI_Datatype sendtype,
                          void *recvbuf, const int recvcounts[],
                          const int rdispls[], MPI_Datatype recvtype,
                          MPI_Comm comm) {
  return runOrForward<alltoallv>(__func__, PMPI_Alltoallv, sendbuf, sendcounts,
                                 sdispls, sendtype, recvbuf, recvcounts,
                                 rdispls, recvtype, comm);
}

CCC_API int MPI_Reduce(const void *sendbuf, void *recvbuf, int count,
                       MPI_Datatype datatype, MPI_Op op, int root,
                       MPI_Comm comm) {
  return runOrForward<reduce>(__func__, PMPI_Reduce, sendbuf, recvbuf, count,
                              datatype, op, root, comm);
}

CCC_API int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count,
                          MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  return runOrForward<allreduce>(__func__, PMPI_Allreduce, sendbuf, recvbuf,
                                 count, datatype, op, comm);
}

CCC_API int MPI_Reduce_scatter(const void *sendbuf, void *recvbuf,
                               const int recvcounts[], MPI_Datatype datatype,
                               MPI_Op op, MPI_Comm comm) {
  return runOrForward<reduceScatter>(__func__, PMPI_Reduce_scatter, sendbuf,
                                     recvbuf, recvcounts, datatype, op, comm);
}

CCC_API int MPI_Reduce_scatter_block(const void *sendbuf, void *recvbuf,
                                     int recvcount, MPI_Datatype datatype,
                                     MPI_Op op, MPI_Comm comm) {
  return runOrForward<reduceScatterBlock>(__func__, PMPI_Reduce_scatter_block,
                                          sendbuf, recvbuf, recvcount, datatype,
                                          op, comm);
}

CCC_API int MPI_Comm_free(MPI_Comm *comm) {
  return freeCommunicator(comm, PMPI_Comm_free);
}

CCC_API int MPI_Comm_disconnect(MPI_Comm *comm) {
  return freeCommunicator(comm, PMPI_Comm_disconnect);
}

CCC_API int MPI_Finalize() { return finalize(); }

} // extern "C"
