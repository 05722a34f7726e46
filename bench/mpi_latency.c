// Times MPI collectives on float32, as method.h describes, and checks the
// result at every size. A plain MPI program, so one binary measures a peer and,
// preloaded, the project.
//
// Prints "collective bytes microseconds"; bytes is the larger buffer's size.
// With LATENCY_PAIRED set, every other batch calls PMPI, past whatever is
// preloaded, and their time is a fourth column.

#include "method.h"

#include <mpi.h>

typedef enum {
  AllReduce,
  AllGather,
  ReduceScatter,
  AllToAll,
  Broadcast,
  Reduce,
  kKinds
} Kind;
static const char *const kNames[] = {"allreduce", "allgather", "reduce_scatter",
                                     "alltoall",  "broadcast", "reduce"};

static int rank, size;

static float total(size_t i, int call) {
  float sum = 0;
  for (int r = 0; r < size; ++r)
    sum += inputValue(r, i, call);
  return sum;
}

static void run(Kind kind, float *in, float *out, size_t n, int root,
                bool native) {
  MPI_Comm world = MPI_COMM_WORLD;
  int part = n / size;
  switch (kind) {
  case AllReduce:
    (native ? PMPI_Allreduce : MPI_Allreduce)(in, out, n, MPI_FLOAT, MPI_SUM,
                                              world);
    break;
  case AllGather:
    (native ? PMPI_Allgather : MPI_Allgather)(in, part, MPI_FLOAT, out, part,
                                              MPI_FLOAT, world);
    break;
  case ReduceScatter:
    (native ? PMPI_Reduce_scatter_block : MPI_Reduce_scatter_block)(
        in, out, part, MPI_FLOAT, MPI_SUM, world);
    break;
  case AllToAll:
    (native ? PMPI_Alltoall : MPI_Alltoall)(in, part, MPI_FLOAT, out, part,
                                            MPI_FLOAT, world);
    break;
  case Broadcast:
    (native ? PMPI_Bcast : MPI_Bcast)(in, n, MPI_FLOAT, root, world);
    break;
  default:
    (native ? PMPI_Reduce : MPI_Reduce)(in, out, n, MPI_FLOAT, MPI_SUM, root,
                                        world);
  }
}

static float expected(Kind kind, size_t i, size_t part, int call) {
  switch (kind) {
  case AllGather:
    return inputValue(i / part, i % part, call);
  case ReduceScatter:
    return total(rank * part + i, call);
  case AllToAll:
    return inputValue(i / part, rank * part + i % part, call);
  case Broadcast:
    return inputValue(call % size, i, call);
  default:
    return total(i, call);
  }
}

static bool correct(Kind kind, const float *result, size_t n, int call) {
  if (kind == Reduce && rank != call % size)
    return true;
  size_t part = n / size;
  for (size_t i = 0; i < (kind == ReduceScatter ? part : n); ++i)
    if (result[i] != expected(kind, i, part, call))
      return false;
  return true;
}

/// Microseconds a call, on the slowest rank. `call` counts the calls.
static double timeBatch(Kind kind, size_t bytes, float *in, float *out,
                        int *call, bool native) {
  size_t n = bytes / sizeof(float) / size * size;
  size_t filled = kind == AllGather ? n / size : n;
  int calls = callsInBatch(bytes);
  double spent = 0;
  PMPI_Barrier(MPI_COMM_WORLD);
  for (int c = 0, number = *call; c < calls; ++c, ++number) {
    for (size_t i = 0; i < filled; ++i)
      in[i] = inputValue(rank, i, number);
    double start = now();
    run(kind, in, out, n, number % size, native);
    spent += now() - start;
  }
  *call += calls;
  PMPI_Allreduce(MPI_IN_PLACE, &spent, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return spent / calls;
}

static void measure(Kind kind, size_t bytes, float *in, float *out) {
  size_t n = bytes / sizeof(float) / size * size;
  if (n == 0)
    return;
  bool paired = getenv("LATENCY_PAIRED") != NULL;
  int call = 0;
  // The first of each warms up.
  double batches[1 + kBatches], nativeBatches[1 + kBatches];
  for (int batch = 0; batch <= kBatches; ++batch) {
    if (paired)
      nativeBatches[batch] = timeBatch(kind, bytes, in, out, &call, true);
    batches[batch] = timeBatch(kind, bytes, in, out, &call, false);
  }
  if (!correct(kind, kind == Broadcast ? in : out, n, call - 1)) {
    fprintf(stderr, "wrong result: %s, %zu bytes, rank %d\n", kNames[kind],
            bytes, rank);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  if (rank != 0)
    return;
  printf("%s %zu %.3f", kNames[kind], bytes, median(batches + 1));
  if (paired)
    printf(" %.3f", median(nativeBatches + 1));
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
  for (Kind kind = 0; kind < kKinds; ++kind)
    for (int s = 0; s < request.sizeCount; ++s)
      if (request.chosen >> kind & 1)
        measure(kind, request.sizes[s], in, out);
  free(in);
  free(out);
  MPI_Finalize();
}
