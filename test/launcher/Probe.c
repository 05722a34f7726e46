// Joins a launcher's job twice, with both communicators alive, and says what it
// found. With WITH_MPI, its argument says when MPI runs: "before", "around" or
// "after" that. Otherwise any argument makes it join in one group.

#include <ccc.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef WITH_MPI
#include <mpi.h>
#endif

static void check(cccResult_t result) {
  if (result == cccSuccess)
    return;
  fprintf(stderr, "probe: error %d: %s\n", result, cccGetLastError(NULL));
  exit(1);
}

static void useCcc(int inGroup) {
  cccComm_t comms[2];
  int rank = 0, ranks = 0, sum = 0;
  cccNodeInfo_t place = {.size = sizeof place};
  if (inGroup)
    check(cccGroupStart());
  for (int i = 0; i < 2; ++i)
    check(cccCommInitFromEnv(&comms[i], NULL));
  if (inGroup)
    check(cccGroupEnd());
  for (int i = 0; i < 2; ++i) {
    check(cccCommUserRank(comms[i], &rank));
    check(cccAllReduce(&rank, &sum, 1, cccInt32, cccSum, comms[i], NULL));
  }
  check(cccCommCount(comms[1], &ranks));
  check(cccCommGetNodeInfo(comms[1], &place));
  printf("rank %d/%d node %d/%d local %d/%d sum %d\n", rank, ranks, place.node,
         place.nodes, place.localRank, place.localRanks, sum);
  for (int i = 0; i < 2; ++i)
    check(cccCommDestroy(comms[i]));
}

int main(int argc, char **argv) {
#ifdef WITH_MPI
  const char *when = argc > 1 ? argv[1] : "";
  if (strcmp(when, "after") == 0)
    useCcc(0);
  MPI_Init(&argc, &argv);
  if (strcmp(when, "around") == 0)
    useCcc(0);
  int count = 1;
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("MPI counts %d\n", count);
  MPI_Finalize();
  if (strcmp(when, "before") == 0) {
    // PMIx's fences miscount until all ranks have hung up.
    sleep(1);
    useCcc(0);
  }
#else
  (void)argv;
  useCcc(argc > 1);
#endif
  return 0;
}
