// The Fortran procedures that an adapter takes: those that the MPI's own
// bindings pass to PMPI_, where the C functions would not see them. In Open MPI
// that is all of them, and in MPICH those of mpi_f08 that have no buffer.

#include "integrations/mpi/Abi.h"
#include "integrations/mpi/front/Adapter.h"
#include "integrations/mpi/front/Symbols.h"

#include <algorithm>
#include <array>

bool cccMpiTakesFortran() {
  // An MPI can be built for a wider INTEGER without a change to its C ABI.
  int bytes = 0;
  return ccc::mpi::mpiIsRunning() &&
         PMPI_Type_size(MPI_INTEGER, &bytes) == MPI_SUCCESS &&
         bytes == sizeof(int);
}

#if defined(OPEN_MPI) || defined(MPICH)

namespace {

/// In mpi_f08 the argument is optional.
void setError(int *error, int code) {
  if (error)
    *error = code;
}

int freeFromFortran(int *handle, int (*free)(MPI_Comm *)) {
  MPI_Comm comm = MPI_Comm_f2c(*handle);
  int code = free(&comm);
  if (code == MPI_SUCCESS)
    *handle = MPI_Comm_c2f(comm);
  return code;
}

} // namespace

// A handle of mpi_f08 is a record of one INTEGER, so one body serves that
// module, the older one and mpif.h.
#ifdef OPEN_MPI
#define PROCEDURE(name, ...)                                                   \
  extern "C" CCC_API void mpi_##name##_(__VA_ARGS__)                           \
      __attribute__((alias("mpi_" #name "_f08_")));                            \
  extern "C" CCC_API void mpi_##name##_f08_(__VA_ARGS__)
#else
#define PROCEDURE(name, ...)                                                   \
  extern "C" CCC_API void mpi_##name##_f08_(__VA_ARGS__)
#endif

PROCEDURE(barrier, const int *comm, int *error) {
  setError(error, MPI_Barrier(MPI_Comm_f2c(*comm)));
}

PROCEDURE(comm_free, int *comm, int *error) {
  setError(error, freeFromFortran(comm, MPI_Comm_free));
}

PROCEDURE(comm_disconnect, int *comm, int *error) {
  setError(error, freeFromFortran(comm, MPI_Comm_disconnect));
}

PROCEDURE(finalize, int *error) { setError(error, MPI_Finalize()); }

#endif

#ifdef OPEN_MPI

namespace {

/// A common block whose address stands for a constant. Each library that was
/// opened with RTLD_LOCAL before the adapter was may have its own.
class Sentinel {
public:
  explicit Sentinel(const char *name) {
    count = findDefinitions(name, addresses.data(), addresses.size() - 1);
    if (void *global = dlsym(RTLD_DEFAULT, name))
      addresses[count++] = global;
  }

  bool isAt(const void *address) const {
    return std::count(addresses.begin(), addresses.begin() + count, address);
  }

private:
  std::array<void *, 256> addresses{};
  size_t count;
};

/// An argument by reference, which becomes whatever the C function takes.
struct Argument {
  operator int() const { return *static_cast<int *>(reference); }
  operator const int *() const { return static_cast<int *>(reference); }
  operator MPI_Comm() const { return MPI_Comm_f2c(*this); }
  operator MPI_Datatype() const { return MPI_Type_f2c(*this); }
  operator MPI_Op() const { return MPI_Op_f2c(*this); }
  operator const void *() const { return operator void *(); }
  operator void *() const {
    static const Sentinel inPlace("mpi_fortran_in_place_");
    static const Sentinel bottom("mpi_fortran_bottom_");
    if (inPlace.isAt(reference))
      return MPI_IN_PLACE;
    return bottom.isAt(reference) ? MPI_BOTTOM : reference;
  }

  void *reference;
};

} // namespace

PROCEDURE(bcast, Argument buffer, Argument count, Argument datatype,
          Argument root, Argument comm, int *error) {
  setError(error, MPI_Bcast(buffer, count, datatype, root, comm));
}

PROCEDURE(gather, Argument sendbuf, Argument sendcount, Argument sendtype,
          Argument recvbuf, Argument recvcount, Argument recvtype,
          Argument root, Argument comm, int *error) {
  setError(error, MPI_Gather(sendbuf, sendcount, sendtype, recvbuf, recvcount,
                             recvtype, root, comm));
}

PROCEDURE(gatherv, Argument sendbuf, Argument sendcount, Argument sendtype,
          Argument recvbuf, Argument recvcounts, Argument displs,
          Argument recvtype, Argument root, Argument comm, int *error) {
  setError(error, MPI_Gatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts,
                              displs, recvtype, root, comm));
}

PROCEDURE(scatter, Argument sendbuf, Argument sendcount, Argument sendtype,
          Argument recvbuf, Argument recvcount, Argument recvtype,
          Argument root, Argument comm, int *error) {
  setError(error, MPI_Scatter(sendbuf, sendcount, sendtype, recvbuf, recvcount,
                              recvtype, root, comm));
}

PROCEDURE(scatterv, Argument sendbuf, Argument sendcounts, Argument displs,
          Argument sendtype, Argument recvbuf, Argument recvcount,
          Argument recvtype, Argument root, Argument comm, int *error) {
  setError(error, MPI_Scatterv(sendbuf, sendcounts, displs, sendtype, recvbuf,
                               recvcount, recvtype, root, comm));
}

PROCEDURE(allgather, Argument sendbuf, Argument sendcount, Argument sendtype,
          Argument recvbuf, Argument recvcount, Argument recvtype,
          Argument comm, int *error) {
  setError(error, MPI_Allgather(sendbuf, sendcount, sendtype, recvbuf,
                                recvcount, recvtype, comm));
}

PROCEDURE(allgatherv, Argument sendbuf, Argument sendcount, Argument sendtype,
          Argument recvbuf, Argument recvcounts, Argument displs,
          Argument recvtype, Argument comm, int *error) {
  setError(error, MPI_Allgatherv(sendbuf, sendcount, sendtype, recvbuf,
                                 recvcounts, displs, recvtype, comm));
}

PROCEDURE(alltoall, Argument sendbuf, Argument sendcount, Argument sendtype,
          Argument recvbuf, Argument recvcount, Argument recvtype,
          Argument comm, int *error) {
  setError(error, MPI_Alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount,
                               recvtype, comm));
}

PROCEDURE(alltoallv, Argument sendbuf, Argument sendcounts, Argument sdispls,
          Argument sendtype, Argument recvbuf, Argument recvcounts,
          Argument rdispls, Argument recvtype, Argument comm, int *error) {
  setError(error, MPI_Alltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf,
                                recvcounts, rdispls, recvtype, comm));
}

PROCEDURE(reduce, Argument sendbuf, Argument recvbuf, Argument count,
          Argument datatype, Argument op, Argument root, Argument comm,
          int *error) {
  setError(error,
           MPI_Reduce(sendbuf, recvbuf, count, datatype, op, root, comm));
}

PROCEDURE(allreduce, Argument sendbuf, Argument recvbuf, Argument count,
          Argument datatype, Argument op, Argument comm, int *error) {
  setError(error, MPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm));
}

PROCEDURE(reduce_scatter, Argument sendbuf, Argument recvbuf,
          Argument recvcounts, Argument datatype, Argument op, Argument comm,
          int *error) {
  setError(error, MPI_Reduce_scatter(sendbuf, recvbuf, recvcounts, datatype, op,
                                     comm));
}

PROCEDURE(reduce_scatter_block, Argument sendbuf, Argument recvbuf,
          Argument recvcount, Argument datatype, Argument op, Argument comm,
          int *error) {
  setError(error, MPI_Reduce_scatter_block(sendbuf, recvbuf, recvcount,
                                           datatype, op, comm));
}

#endif
