/* Sums an array across CUDA devices, first on streams and then by replaying
 * graphs. One thread drives two ranks, which share a GPU if there is only one.
 *
 *   build/examples/streams
 */

#include <ccc.h>
#include <cuda.h>

#include <stdio.h>
#include <stdlib.h>

#define RANKS 2
#define COUNT 256
#define REPLAYS 3

static void check(cccResult_t result) {
  if (result == cccSuccess)
    return;
  fprintf(stderr, "streams: %s\n", cccGetLastError(NULL));
  exit(1);
}

static void checkCuda(CUresult result) {
  if (result == CUDA_SUCCESS)
    return;
  const char *name = "an unknown error";
  cuGetErrorName(result, &name);
  fprintf(stderr, "streams: CUDA returned %s\n", name);
  exit(1);
}

typedef struct {
  CUdevice device;
  CUcontext context;
  CUstream stream;
  CUdeviceptr values;
  float *onHost;
  CUgraphExec graph;
} Rank;

static void setUp(Rank *rank, int ordinal, float value) {
  checkCuda(cuDeviceGet(&rank->device, ordinal));
  checkCuda(cuDevicePrimaryCtxRetain(&rank->context, rank->device));
  checkCuda(cuCtxSetCurrent(rank->context));
  checkCuda(cuStreamCreate(&rank->stream, CU_STREAM_NON_BLOCKING));
  checkCuda(cuMemAlloc(&rank->values, COUNT * sizeof(float)));
  checkCuda(cuMemHostAlloc((void **)&rank->onHost, COUNT * sizeof(float), 0));
  for (int i = 0; i < COUNT; ++i)
    rank->onHost[i] = value;
  checkCuda(cuMemcpyAsync(rank->values, (CUdeviceptr)rank->onHost,
                          COUNT * sizeof(float), rank->stream));
}

/* Returns at once: the call runs when the stream gets to it. */
static void sum(const Rank *rank, cccComm_t comm) {
  void *values = (void *)rank->values; /* NOLINT(performance-no-int-to-ptr) */
  check(cccAllReduce(values, values, COUNT, cccFloat32, cccSum, comm,
                     rank->stream));
}

static void capture(Rank *rank, cccComm_t comm) {
  CUgraph graph;
  checkCuda(cuCtxSetCurrent(rank->context));
  checkCuda(cuStreamBeginCapture(rank->stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  sum(rank, comm);
  checkCuda(cuStreamEndCapture(rank->stream, &graph));
  checkCuda(cuGraphInstantiate(&rank->graph, graph, 0));
  checkCuda(cuGraphDestroy(graph));
}

static float readLast(const Rank *rank, cccComm_t comm) {
  checkCuda(cuCtxSetCurrent(rank->context));
  checkCuda(cuMemcpyAsync((CUdeviceptr)rank->onHost, rank->values,
                          COUNT * sizeof(float), rank->stream));
  checkCuda(cuStreamSynchronize(rank->stream));
  /* A kernel's failure shows only once it has run. */
  cccResult_t error;
  check(cccCommGetAsyncError(comm, &error));
  if (error != cccSuccess) {
    fprintf(stderr, "streams: %s\n", cccGetLastError(comm));
    exit(1);
  }
  return rank->onHost[COUNT - 1];
}

static void tearDown(const Rank *rank, cccComm_t comm) {
  checkCuda(cuCtxSetCurrent(rank->context));
  checkCuda(cuGraphExecDestroy(rank->graph));
  check(cccCommDestroy(comm));
  checkCuda(cuMemFreeHost(rank->onHost));
  checkCuda(cuMemFree(rank->values));
  checkCuda(cuStreamDestroy(rank->stream));
  checkCuda(cuDevicePrimaryCtxRelease(rank->device));
}

int main(void) {
  int gpus, ordinals[RANKS];
  Rank ranks[RANKS];
  cccComm_t comms[RANKS];
  checkCuda(cuInit(0));
  checkCuda(cuDeviceGetCount(&gpus));
  for (int i = 0; i < RANKS; ++i) {
    ordinals[i] = i % gpus;
    setUp(&ranks[i], ordinals[i], (float)(i + 1));
  }
  check(cccCommInitAll(comms, RANKS, ordinals));

  /* A thread that drives several ranks puts their calls in one group. */
  check(cccGroupStart());
  for (int i = 0; i < RANKS; ++i)
    sum(&ranks[i], comms[i]);
  check(cccGroupEnd());
  for (int i = 0; i < RANKS; ++i)
    printf("rank %d has %g after a call\n", i, readLast(&ranks[i], comms[i]));

  /* Each replay is one more call, so all ranks replay equally often. */
  for (int i = 0; i < RANKS; ++i)
    capture(&ranks[i], comms[i]);
  for (int replay = 0; replay < REPLAYS; ++replay)
    for (int i = 0; i < RANKS; ++i) {
      checkCuda(cuCtxSetCurrent(ranks[i].context));
      checkCuda(cuGraphLaunch(ranks[i].graph, ranks[i].stream));
    }
  for (int i = 0; i < RANKS; ++i)
    printf("rank %d has %g after %d replays\n", i,
           readLast(&ranks[i], comms[i]), REPLAYS);

  for (int i = 0; i < RANKS; ++i)
    tearDown(&ranks[i], comms[i]);
  return 0;
}
