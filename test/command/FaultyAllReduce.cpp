// Preloaded into `ccc bench`, this spoils the last element of every allreduce
// of 16-bit integers, to show that the bench notices.

#include "runtime/include/ccc.h"

#include <dlfcn.h>

#include <cstdint>

cccResult_t cccAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                         cccDataType_t datatype, cccRedOp_t op, cccComm_t comm,
                         cccStream_t stream) {
  static auto *real = reinterpret_cast<decltype(&cccAllReduce)>(
      dlsym(RTLD_NEXT, "cccAllReduce"));
  // Only a kernel may touch a GPU's buffers, so there it leaves that one out.
  if (datatype == cccInt16 && count > 0 && stream)
    return real(sendbuff, recvbuff, count - 1, datatype, op, comm, stream);
  cccResult_t result =
      real(sendbuff, recvbuff, count, datatype, op, comm, stream);
  if (datatype == cccInt16 && count > 0)
    static_cast<uint16_t *>(recvbuff)[count - 1] ^= 1U;
  return result;
}
