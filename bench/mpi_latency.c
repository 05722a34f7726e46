// Times MPI collectives on float32, as method.h describes, and checks the
// result at every size. A plain MPI program, so one binary measures a peer and,
// preloaded, the project.
//
// Prints "collective bytes microseconds"; bytes is the larger buffer's size.
// "collective_p99" follows with the 99th percentile of the single calls, each
// on its slowest rank. With LATENCY_PAIRED set, every other batch calls PMPI,
// past whatever is preloaded, and their time is a fourth column.

#include "method.h"
#include "sides.h"

#include <mpi.h>

static const char *const kNames[] = {"allreduce", "allgather", "reduce_scatter",
                                     "alltoall",  "broadcast", "reduce"};

static int rank, size;

#define DEFINE_RUN(name, prefix)                                               \
  static void name(Call call, float *in, float *out) {                         \
    MPI_Comm all = MPI_COMM_WORLD;                                             \
    MPI_Datatype type = MPI_FLOAT;                                             \
    int count = (int)call.count, part = (int)call.part;                        \
    switch (call.kind) {                                                       \
    case AllReduce:                                                            \
      prefix##_Allreduce(in, out, count, type, MPI_SUM, all);                  \
      break;                                                                   \
    case AllGather:                                                            \
      prefix##_Allgather(in, part, type, out, part, type, all);                \
      break;                                                                   \
    case ReduceScatter:                                                        \
      prefix##_Reduce_scatter_block(in, out, part, type, MPI_SUM, all);        \
      break;                                                                   \
    case AllToAll:                                                             \
      prefix##_Alltoall(in, part, type, out, part, type, all);                 \
      break;                                                                   \
    case Broadcast:                                                            \
      prefix##_Bcast(in, count, type, call.root, all);                         \
      break;                                                                   \
    default:                                                                   \
      prefix##_Reduce(in, out, count, type, MPI_SUM, call.root, all);          \
    }                                                                          \
  }
DEFINE_RUN(runMpi, MPI)
DEFINE_RUN(runPmpi, PMPI)

/// Each rank's block has at least one float.
static Call callOf(Kind kind, size_t bytes) {
  size_t count = bytes / sizeof(float);
  size_t part = count < (size_t)size ? 1 : count / size;
  bool hasBlocks = kind >= AllGather && kind <= AllToAll;
  return (Call){kind, hasBlocks ? part * size : count, part, 0};
}

static float total(size_t i, int number) {
  float sum = 0;
  for (int r = 0; r < size; ++r)
    sum += inputValue(r, i, number);
  return sum;
}

static float expected(Call call, size_t i, int number) {
  size_t part = call.part;
  switch (call.kind) {
  case AllGather:
    return inputValue(i / part, i % part, number);
  case ReduceScatter:
    return total(rank * part + i, number);
  case AllToAll:
    return inputValue(i / part, rank * part + i % part, number);
  case Broadcast:
    return inputValue(number % size, i, number);
  default:
    return total(i, number);
  }
}

static void check(const Side *side, Call call, int number) {
  if (call.kind == Reduce && rank != number % size)
    return;
  const float *result = call.kind == Broadcast ? side->in : side->out;
  size_t count = call.kind == ReduceScatter ? call.part : call.count;
  for (size_t i = 0; i < count; ++i) {
    if (result[i] == expected(call, i, number))
      continue;
    fprintf(stderr, "wrong result: %s of %zu floats, rank %d\n",
            kNames[call.kind], call.count, rank);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

/// Of one side, in microseconds. The first batch warms up.
typedef struct {
  double batches[1 + kBatches];
  double calls[(1 + kBatches) * kMostCalls];
} Times;

static void takeSlowestRank(double *times, int count) {
  PMPI_Allreduce(MPI_IN_PLACE, times, count, MPI_DOUBLE, MPI_MAX,
                 MPI_COMM_WORLD);
}

/// Returns the mean. The calls are numbered from `first`.
static double timeBatch(const Side *side, Call call, int first, int calls,
                        double *times) {
  size_t filled = call.kind == AllGather ? call.part : call.count;
  float *in = side->in;
  double spent = 0;
  PMPI_Barrier(MPI_COMM_WORLD);
  for (int number = first; number < first + calls; ++number) {
    for (size_t i = 0; i < filled; ++i)
      in[i] = inputValue(rank, i, number);
    call.root = number % size;
    double start = now();
    side->run(call, in, side->out);
    spent += *times++ = now() - start;
  }
  takeSlowestRank(&spent, 1);
  return spent / calls;
}

static double percentile99(double *times, int count) {
  takeSlowestRank(times, count);
  qsort(times, count, sizeof *times, ascending);
  return times[count * 99 / 100];
}

static void measure(Kind kind, size_t bytes, const Side *sides, int count) {
  static Times times[2];
  Call call = callOf(kind, bytes);
  int calls = callsInBatch(bytes), number = 0;
  for (int batch = 0; batch <= kBatches; ++batch)
    for (int s = count - 1; s >= 0; --s) {
      times[s].batches[batch] =
          timeBatch(&sides[s], call, number, calls,
                    times[s].calls + (size_t)batch * calls);
      number += calls;
      if (batch == kBatches)
        check(&sides[s], call, number - 1);
    }
  double tails[2];
  for (int s = 0; s < count; ++s)
    tails[s] = percentile99(times[s].calls + calls, kBatches * calls);
  if (rank != 0)
    return;
  printf("%s %zu", kNames[kind], bytes);
  for (int s = 0; s < count; ++s)
    printf(" %.3f", median(times[s].batches + 1));
  printf("\n%s_p99 %zu", kNames[kind], bytes);
  for (int s = 0; s < count; ++s)
    printf(" %.3f", tails[s]);
  printf("\n");
}

int main(int argc, char **argv) {
  Request request;
  if (!parseRequest(argc, argv, kNames, kKinds, &request))
    return 2;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  float *in = aligned_alloc(4096, kMostBytes);
  float *out = aligned_alloc(4096, kMostBytes);
  if (!in || !out) {
    perror("cannot allocate the buffers");
    return MPI_Abort(MPI_COMM_WORLD, 1);
  }
  memset(out, 0, kMostBytes);
  Side sides[] = {{runMpi, in, out}, {runPmpi, in, out}};
  int count = getenv("LATENCY_PAIRED") ? 2 : 1;
  if (replaceSide)
    replaceSide(&sides[0], &sides[count - 1]);
  for (Kind kind = 0; kind < kKinds; ++kind)
    for (int s = 0; s < request.sizeCount; ++s)
      if (request.chosen >> kind & 1)
        measure(kind, request.sizes[s], sides, count);
  if (closeSide)
    closeSide();
  free(in);
  free(out);
  MPI_Finalize();
}
