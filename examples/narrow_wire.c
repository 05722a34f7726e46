/* Reduces floats twice: as they are, and with half the bytes on the wire.
 *
 *   ccc run -n 3 --nodes 2 -- build/examples/narrow_wire
 */

#include <ccc.h>

#include <stdio.h>

static int fail(void) {
  fprintf(stderr, "narrow_wire: %s\n", cccGetLastError(NULL));
  return 1;
}

int main(void) {
  cccComm_t comm;
  int rank;
  if (cccCommInitFromEnv(&comm, NULL) || cccCommUserRank(comm, &rank))
    return fail();

  float own = 3.14159F / (float)(rank + 1), exact, rounded;
  if (cccAllReduce(&own, &exact, 1, cccFloat32, cccMax, comm, NULL) ||
      cccAllReduce(&own, &rounded, 1, cccFloat32AsBfloat16, cccMax, comm, NULL))
    return fail();
  if (rank == 0)
    printf("the greatest is %g when sent as f32, and %g as bf16\n", exact,
           rounded);
  return cccCommDestroy(comm) ? fail() : 0;
}
