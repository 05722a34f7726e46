/* Finds the best score and its owner, with an operator of operators.mlir.
 *
 *   ccc compile examples/operators.mlir -o operators.cccb
 *   CCC_BUNDLES=operators.cccb ccc run -n 3 -- build/examples/operators
 */

#include <ccc.h>

#include <stdint.h>
#include <stdio.h>

int main(void) {
  cccComm_t comm;
  cccRedOp_t argmax;
  struct {
    float score;
    int32_t rank;
  } best;
  if (cccCommInitFromEnv(&comm, NULL) || cccCommUserRank(comm, &best.rank) ||
      cccRedOpFind(&argmax, "argmax", comm))
    goto failed;

  int rank = best.rank;
  best.score = (float)(rank * 7 % 10);
  if (cccAllReduce(&best, &best, 1, cccRecord, argmax, comm, NULL) ||
      cccCommDestroy(comm))
    goto failed;
  if (rank == 0)
    printf("rank %d has the best score, %g\n", best.rank, best.score);
  return 0;

failed:
  fprintf(stderr, "operators: %s\n", cccGetLastError(NULL));
  return 1;
}
