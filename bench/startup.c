// The time to create a communicator of processes that have none yet, and to
// make its first allreduce: startup [RANKS [BYTES]]. It runs from the moment
// that all are released until the last has its result.

#define _GNU_SOURCE
#include "method.h"

#include <ccc.h>

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kMostRanks = 256 };

typedef struct {
  double created, called;
} Moments;

static int runRank(cccUniqueId id, int ranks, int rank, size_t count, int gate,
                   Moments *moments) {
  float *data = malloc(count * sizeof *data);
  for (size_t i = 0; data && i < count; ++i)
    data[i] = 1;
  char nothing = 0;
  cccComm_t comm = NULL;
  bool works = data && read(gate, &nothing, 1) == 0 &&
               cccCommInitRank(&comm, ranks, id, rank) == cccSuccess;
  moments->created = now();
  works = works && cccAllReduce(data, data, count, cccFloat, cccSum, comm,
                                NULL) == cccSuccess;
  moments->called = now();
  works = works && data[count - 1] == (float)ranks &&
          cccBarrier(comm, NULL) == cccSuccess;
  if (!works)
    fprintf(stderr, "rank %d failed: %s\n", rank, cccGetLastError(comm));
  free(data);
  return !works;
}

/// Gives the slowest rank's times, in microseconds.
static bool runJob(int ranks, size_t count, Moments *shared, Moments *slowest) {
  int gate[2];
  cccUniqueId id;
  if (pipe(gate) != 0 || cccGetUniqueId(&id) != cccSuccess)
    return false;
  for (int rank = 0; rank < ranks; ++rank)
    if (fork() == 0) {
      close(gate[1]);
      exit(runRank(id, ranks, rank, count, gate[0], &shared[rank]));
    }
  usleep(200000);
  double start = now();
  close(gate[1]);
  close(gate[0]);
  int succeeded = 0;
  for (int status = 0; wait(&status) > 0;)
    succeeded += status == 0;
  *slowest = (Moments){0, 0};
  for (const Moments *each = shared; each < shared + ranks; ++each) {
    if (each->created - start > slowest->created)
      slowest->created = each->created - start;
    if (each->called - start > slowest->called)
      slowest->called = each->called - start;
  }
  return succeeded == ranks;
}

int main(int argc, char **argv) {
  long ranks = argc > 1 ? strtol(argv[1], NULL, 10) : 8;
  long bytes = argc > 2 ? strtol(argv[2], NULL, 10) : 8;
  if (argc > 3 || ranks < 1 || ranks > kMostRanks || bytes < 4 ||
      bytes > kMostBytes) {
    fprintf(stderr, "usage: %s [RANKS [BYTES]], from 1 to %d and 4 to %d\n",
            argv[0], kMostRanks, kMostBytes);
    return 2;
  }
  Moments *shared =
      mmap(NULL, kMostRanks * sizeof *shared, PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  double created[kBatches], called[kBatches];
  for (int job = 0; job < kBatches; ++job) {
    Moments slowest;
    if (shared == MAP_FAILED ||
        !runJob((int)ranks, bytes / sizeof(float), shared, &slowest))
      return 1;
    created[job] = slowest.created;
    called[job] = slowest.called;
  }
  printf("%ld ranks: created after %.1f ms, first allreduce after %.1f ms\n",
         ranks, median(created) / 1e3, median(called) / 1e3);
}
