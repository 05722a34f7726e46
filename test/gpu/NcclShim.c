/* libccc under NCCL's names, so that the comparison in gpu-targets runs where
 * there is no NCCL and no GPU. */

#include <ccc.h>

cccResult_t ncclGetVersion(int *version) {
  *version = 23000;
  return cccSuccess;
}

const char *ncclGetErrorString(cccResult_t result) {
  return cccGetErrorString(result);
}

cccResult_t ncclGetUniqueId(cccUniqueId *id) { return cccGetUniqueId(id); }

cccResult_t ncclCommInitRank(cccComm_t *comm, int ranks, cccUniqueId id,
                             int rank) {
  return cccCommInitRank(comm, ranks, id, rank);
}

cccResult_t ncclCommAbort(cccComm_t comm) { return cccCommAbort(comm); }

cccResult_t ncclCommGetAsyncError(cccComm_t comm, cccResult_t *error) {
  return cccCommGetAsyncError(comm, error);
}

cccResult_t ncclAllReduce(const void *input, void *output, size_t count,
                          cccDataType_t type, cccRedOp_t op, cccComm_t comm,
                          cccStream_t stream) {
  return cccAllReduce(input, output, count, type, op, comm, stream);
}
