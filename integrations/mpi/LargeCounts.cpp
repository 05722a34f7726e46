// MPI 4's large-count forms of the collectives.
//
// libccc-mpi.so exports them before it knows the MPI, and a program may take
// that to mean that they exist. So they work under MPI 3 too, where a call is
// forwarded with int counts.

#include "integrations/mpi/Collectives.h"
#include "integrations/mpi/Report.h"

#include <cstdio>
#include <new>
#include <utility>
#include <vector>

using namespace ccc::mpi;

namespace {

/// MPI then refuses a count that does not fit, unless it ignores that count.
int narrow(MPI_Count count) {
  return std::in_range<int>(count) ? static_cast<int>(count) : -1;
}

template <typename T>
T narrow(T other) {
  return other;
}

/// The first `size` counts and displacements of a v-form, as ints. A null table
/// stays null.
class NarrowTable {
public:
  NarrowTable(int size, const MPI_Count *wideCounts,
              const MPI_Aint *wideDisplacements = nullptr)
      : counts(wideCounts ? size : 0),
        displacements(wideDisplacements ? size : 0) {
    for (size_t peer = 0; peer < counts.size(); ++peer) {
      counts[peer] = narrow(wideCounts[peer]);
      if (!wideDisplacements || counts[peer] == 0)
        continue;
      displacements[peer] = static_cast<int>(wideDisplacements[peer]);
      if (displacements[peer] != wideDisplacements[peer])
        counts[peer] = -1;
    }
  }

  std::vector<int> counts, displacements;
};

struct Ranks {
  explicit Ranks(MPI_Comm comm) {
    if (comm == MPI_COMM_NULL ||
        PMPI_Comm_test_inter(comm, &isInter) != MPI_SUCCESS)
      return;
    PMPI_Comm_rank(comm, &own);
    PMPI_Comm_size(comm, &local);
    peers = local;
    if (isInter)
      PMPI_Comm_remote_size(comm, &peers);
  }

  /// The length of a table that only the root has.
  int peersAt(int root) const {
    return root == (isInter ? MPI_ROOT : own) ? peers : 0;
  }

  int isInter = 0, own = 0, local = 0, peers = 0;
};

/// `profiled` is the name of the MPI's large-count form. If it has none,
/// `narrowed` is called with the arguments as they are.
template <auto Ours, typename Narrowed, typename... Arguments>
int runOrForwardLarge(const char *profiled, Narrowed narrowed,
                      Arguments... arguments) {
  if (Verdict verdict = Ours(arguments...)) [[likely]]
    return *verdict;
  countForwardedCall(profiled + 1);
  static const auto theirs = findInMpi<Arguments...>(profiled);
  if (theirs)
    return theirs(arguments...);
  try {
    return narrowed(arguments...);
  } catch (const std::bad_alloc &) {
    std::fprintf(stderr, "ccc-mpi: error: no memory for the counts of %s\n",
                 profiled + 1);
    return MPI_ERR_NO_MEM;
  }
}

/// For a function without tables.
template <auto Function>
constexpr auto kNarrowed =
    [](auto... arguments) { return Function(narrow(arguments)...); };

} // namespace

extern "C" {

CCC_API int MPI_Bcast_c(void *buffer, MPI_Count count, MPI_Datatype datatype,
                        int root, MPI_Comm comm) {
  return runOrForwardLarge<bcast>("PMPI_Bcast_c", kNarrowed<PMPI_Bcast>, buffer,
                                  count, datatype, root, comm);
}

CCC_API int MPI_Gather_c(const void *sendbuf, MPI_Count sendcount,
                         MPI_Datatype sendtype, void *recvbuf,
                         MPI_Count recvcount, MPI_Datatype recvtype, int root,
                         MPI_Comm comm) {
  return runOrForwardLarge<gather>("PMPI_Gather_c", kNarrowed<PMPI_Gather>,
                                   sendbuf, sendcount, sendtype, recvbuf,
                                   recvcount, recvtype, root, comm);
}

CCC_API int MPI_Gatherv_c(const void *sendbuf, MPI_Count sendcount,
                          MPI_Datatype sendtype, void *recvbuf,
                          const MPI_Count recvcounts[], const MPI_Aint displs[],
                          MPI_Datatype recvtype, int root, MPI_Comm comm) {
  auto narrowed = [&](auto...) {
    NarrowTable table(Ranks(comm).peersAt(root), recvcounts, displs);
    return PMPI_Gatherv(sendbuf, narrow(sendcount), sendtype, recvbuf,
                        table.counts.data(), table.displacements.data(),
                        recvtype, root, comm);
  };
  return runOrForwardLarge<gatherv>("PMPI_Gatherv_c", narrowed, sendbuf,
                                    sendcount, sendtype, recvbuf, recvcounts,
                                    displs, recvtype, root, comm);
}

CCC_API int MPI_Scatter_c(const void *sendbuf, MPI_Count sendcount,
                          MPI_Datatype sendtype, void *recvbuf,
                          MPI_Count recvcount, MPI_Datatype recvtype, int root,
                          MPI_Comm comm) {
  return runOrForwardLarge<scatter>("PMPI_Scatter_c", kNarrowed<PMPI_Scatter>,
                                    sendbuf, sendcount, sendtype, recvbuf,
                                    recvcount, recvtype, root, comm);
}

CCC_API int MPI_Scatterv_c(const void *sendbuf, const MPI_Count sendcounts[],
                           const MPI_Aint displs[], MPI_Datatype sendtype,
                           void *recvbuf, MPI_Count recvcount,
                           MPI_Datatype recvtype, int root, MPI_Comm comm) {
  auto narrowed = [&](auto...) {
    NarrowTable table(Ranks(comm).peersAt(root), sendcounts, displs);
    return PMPI_Scatterv(sendbuf, table.counts.data(),
                         table.displacements.data(), sendtype, recvbuf,
                         narrow(recvcount), recvtype, root, comm);
  };
  return runOrForwardLarge<scatterv>("PMPI_Scatterv_c", narrowed, sendbuf,
                                     sendcounts, displs, sendtype, recvbuf,
                                     recvcount, recvtype, root, comm);
}

CCC_API int MPI_Allgather_c(const void *sendbuf, MPI_Count sendcount,
                            MPI_Datatype sendtype, void *recvbuf,
                            MPI_Count recvcount, MPI_Datatype recvtype,
                            MPI_Comm comm) {
  return runOrForwardLarge<allgather>(
      "PMPI_Allgather_c", kNarrowed<PMPI_Allgather>, sendbuf, sendcount,
      sendtype, recvbuf, recvcount, recvtype, comm);
}

CCC_API int MPI_Allgatherv_c(const void *sendbuf, MPI_Count sendcount,
                             MPI_Datatype sendtype, void *recvbuf,
                             const MPI_Count recvcounts[],
                             const MPI_Aint displs[], MPI_Datatype recvtype,
                             MPI_Comm comm) {
  auto narrowed = [&](auto...) {
    NarrowTable table(Ranks(comm).peers, recvcounts, displs);
    return PMPI_Allgatherv(sendbuf, narrow(sendcount), sendtype, recvbuf,
                           table.counts.data(), table.displacements.data(),
                           recvtype, comm);
  };
  return runOrForwardLarge<allgatherv>("PMPI_Allgatherv_c", narrowed, sendbuf,
                                       sendcount, sendtype, recvbuf, recvcounts,
                                       displs, recvtype, comm);
}

CCC_API int MPI_Alltoall_c(const void *sendbuf, MPI_Count sendcount,
                           MPI_Datatype sendtype, void *recvbuf,
                           MPI_Count recvcount, MPI_Datatype recvtype,
                           MPI_Comm comm) {
  return runOrForwardLarge<alltoall>(
      "PMPI_Alltoall_c", kNarrowed<PMPI_Alltoall>, sendbuf, sendcount, sendtype,
      recvbuf, recvcount, recvtype, comm);
}

CCC_API int MPI_Alltoallv_c(const void *sendbuf, const MPI_Count sendcounts[],
                            const MPI_Aint sdispls[], MPI_Datatype sendtype,
                            void *recvbuf, const MPI_Count recvcounts[],
                            const MPI_Aint rdispls[], MPI_Datatype recvtype,
                            MPI_Comm comm) {
  auto narrowed = [&](auto...) {
    int peers = Ranks(comm).peers;
    NarrowTable sent(sendbuf == MPI_IN_PLACE ? 0 : peers, sendcounts, sdispls);
    NarrowTable received(peers, recvcounts, rdispls);
    return PMPI_Alltoallv(sendbuf, sent.counts.data(),
                          sent.displacements.data(), sendtype, recvbuf,
                          received.counts.data(), received.displacements.data(),
                          recvtype, comm);
  };
  return runOrForwardLarge<alltoallv>("PMPI_Alltoallv_c", narrowed, sendbuf,
                                      sendcounts, sdispls, sendtype, recvbuf,
                                      recvcounts, rdispls, recvtype, comm);
}

CCC_API int MPI_Reduce_c(const void *sendbuf, void *recvbuf, MPI_Count count,
                         MPI_Datatype datatype, MPI_Op op, int root,
                         MPI_Comm comm) {
  return runOrForwardLarge<reduce>("PMPI_Reduce_c", kNarrowed<PMPI_Reduce>,
                                   sendbuf, recvbuf, count, datatype, op, root,
                                   comm);
}

CCC_API int MPI_Allreduce_c(const void *sendbuf, void *recvbuf, MPI_Count count,
                            MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  return runOrForwardLarge<allreduce>("PMPI_Allreduce_c",
                                      kNarrowed<PMPI_Allreduce>, sendbuf,
                                      recvbuf, count, datatype, op, comm);
}

CCC_API int MPI_Reduce_scatter_c(const void *sendbuf, void *recvbuf,
                                 const MPI_Count recvcounts[],
                                 MPI_Datatype datatype, MPI_Op op,
                                 MPI_Comm comm) {
  auto narrowed = [&](auto...) {
    NarrowTable table(Ranks(comm).local, recvcounts);
    return PMPI_Reduce_scatter(sendbuf, recvbuf, table.counts.data(), datatype,
                               op, comm);
  };
  return runOrForwardLarge<reduceScatter>("PMPI_Reduce_scatter_c", narrowed,
                                          sendbuf, recvbuf, recvcounts,
                                          datatype, op, comm);
}

CCC_API int MPI_Reduce_scatter_block_c(const void *sendbuf, void *recvbuf,
                                       MPI_Count recvcount,
                                       MPI_Datatype datatype, MPI_Op op,
                                       MPI_Comm comm) {
  return runOrForwardLarge<reduceScatterBlock>(
      "PMPI_Reduce_scatter_block_c", kNarrowed<PMPI_Reduce_scatter_block>,
      sendbuf, recvbuf, recvcount, datatype, op, comm);
}

} // extern "C"
