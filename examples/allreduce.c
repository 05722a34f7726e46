/* Sums an array across the ranks of a job.
 *
 *   ccc run -n 4 -- build/examples/allreduce
 */

#include <ccc.h>

#include <stdio.h>
#include <stdlib.h>

#define COUNT 1000

static void check(cccResult_t result) {
  if (result == cccSuccess)
    return;
  fprintf(stderr, "allreduce: %s\n", cccGetLastError(NULL));
  exit(1);
}

int main(void) {
  cccComm_t comm;
  int rank, ranks;
  check(cccCommInitFromEnv(&comm, NULL));
  check(cccCommUserRank(comm, &rank));
  check(cccCommCount(comm, &ranks));

  float values[COUNT];
  for (int i = 0; i < COUNT; ++i)
    values[i] = (float)(rank + i);
  check(cccAllReduce(values, values, COUNT, cccFloat32, cccSum, comm, NULL));

  cccCallInfo_t call = {.size = sizeof call};
  check(cccCommGetLastCall(comm, &call));
  if (rank == 0)
    printf("%d ranks ran %s: the sums go from %g to %g\n", ranks, call.schedule,
           values[0], values[COUNT - 1]);

  check(cccCommDestroy(comm));
  return 0;
}
