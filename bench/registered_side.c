// ccc's own interface on registered buffers, as a side of mpi_latency.c.

#include "method.h"
#include "sides.h"

#include <ccc.h>
#include <mpi.h>

static cccComm_t comm;
static void *buffers[2];

static void require(cccResult_t result) {
  if (result == cccSuccess)
    return;
  fprintf(stderr, "%s\n", cccGetLastError(comm));
  PMPI_Abort(MPI_COMM_WORLD, 1);
}

static cccResult_t issue(Call call, float *in, float *out) {
  switch (call.kind) {
  case AllReduce:
    return cccAllReduce(in, out, call.count, cccFloat, cccSum, comm, NULL);
  case AllGather:
    return cccAllGather(in, out, call.part, cccFloat, comm, NULL);
  case ReduceScatter:
    return cccReduceScatter(in, out, call.part, cccFloat, cccSum, comm, NULL);
  case AllToAll:
    return cccAlltoAll(in, out, call.part, cccFloat, comm, NULL);
  case Broadcast:
    return cccBroadcast(in, in, call.count, cccFloat, call.root, comm, NULL);
  default:
    return cccReduce(in, out, call.count, cccFloat, cccSum, call.root, comm,
                     NULL);
  }
}

static void run(Call call, float *in, float *out) {
  require(issue(call, in, out));
}

void replaceSide(Side *first, Side *peer) {
  (void)peer;
  int rank = 0, ranks = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
  cccUniqueId id;
  if (rank == 0)
    require(cccGetUniqueId(&id));
  PMPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
  require(cccCommInitRank(&comm, ranks, id, rank));
  for (int i = 0; i < 2; ++i) {
    void *handle = NULL;
    require(cccHostAlloc(&buffers[i], kMostBytes));
    require(cccCommRegister(comm, buffers[i], kMostBytes, &handle));
  }
  *first = (Side){run, buffers[0], buffers[1]};
}

void closeSide(void) {
  cccComm_t ending = comm;
  comm = NULL;
  require(cccCommDestroy(ending));
  for (int i = 0; i < 2; ++i)
    require(cccHostFree(buffers[i]));
}
