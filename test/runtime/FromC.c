/* Calls that only C can make. It also shows that ccc.h is C. */

#include <ccc.h>

cccResult_t allReduceWithIntegers(void *buffer, int type, int op,
                                  cccComm_t comm) {
  return cccAllReduce(buffer, buffer, 4, type, op, comm, NULL);
}

cccResult_t sendWithInteger(void *buffer, int type, cccComm_t comm) {
  return cccSend(buffer, 4, type, 0, comm, NULL);
}

const char *errorStringOfInteger(int result) {
  return cccGetErrorString(result);
}
