/* The C API of libccc. Names, argument order, in-place rules and the values of
 * the enums follow NCCL's. docs/c-api.md is the guide.
 *
 * One thread at a time may use a communicator, except for cccCommAbort and
 * cccCommGetAsyncError. No function exits or aborts the process. */

#ifndef CCC_H
#define CCC_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CCC_MAJOR 0
#define CCC_MINOR 1
#define CCC_PATCH 0
#define CCC_VERSION_CODE (CCC_MAJOR * 10000 + CCC_MINOR * 100 + CCC_PATCH)

#define CCC_API __attribute__((visibility("default")))

typedef enum {
  cccSuccess = 0,
  /* The GPU's driver is missing, or refused something. */
  cccDeviceError = 1,
  /* The operating system refused something: memory, descriptors, sockets. */
  cccSystemError = 2,
  cccInternalError = 3,
  /* This call's arguments are wrong. Nothing was sent. */
  cccInvalidArgument = 4,
  /* Ranks disagree, or a setting, a bundle or a schedule cannot be used. */
  cccInvalidUsage = 5,
  /* Another rank died, left or aborted. */
  cccRemoteError = 6,
  cccTimeout = 8
} cccResult_t;

typedef enum {
  cccInt8 = 0,
  cccUint8 = 1,
  cccInt32 = 2,
  cccUint32 = 3,
  cccInt64 = 4,
  cccUint64 = 5,
  cccFloat16 = 6,
  cccFloat32 = 7,
  cccFloat64 = 8,
  cccBfloat16 = 9,
  cccFloat8e4m3 = 10,
  cccFloat8e5m2 = 11,
  /* NCCL lacks these, so they stay clear of its numbers. */
  cccInt16 = 32,
  cccUint16 = 33,

  cccChar = cccInt8,
  cccInt = cccInt32,
  cccHalf = cccFloat16,
  cccFloat = cccFloat32,
  cccDouble = cccFloat64
} cccDataType_t;

typedef enum {
  cccSum = 0,
  cccProd = 1,
  cccMax = 2,
  cccMin = 3,
  cccAvg = 4
} cccRedOp_t;

typedef struct cccComm *cccComm_t;

/* A cudaStream_t or a hipStream_t. With device buffers a call is put on it and
 * returns at once; NULL is the default stream. With host buffers pass NULL: the
 * call is then complete when it, or its group, returns. Managed and pinned
 * memory count as host buffers if the stream is NULL. */
typedef void *cccStream_t;

#define CCC_UNIQUE_ID_BYTES 128
typedef struct {
  char internal[CCC_UNIQUE_ID_BYTES];
} cccUniqueId;

/* Start from CCC_CONFIG_INITIALIZER. A field left as it is there takes its
 * value from the environment. */
typedef struct {
  /* Lets later versions add fields. */
  size_t size;
  /* Paths of bundles, separated by colons, tried before CCC_BUNDLES. */
  const char *bundles;
  /* As CCC_SCHEDULE. */
  const char *schedule;
  /* As CCC_TIMEOUT. */
  double timeoutSeconds;
  /* If set, a call that has waited for about 0.1 ms calls this on its own
   * thread, several times a millisecond, until it can go on. It is for driving
   * another library that a peer may be blocked in. It must not call ccc. */
  void (*onIdle)(void *context);
  void *onIdleContext;
  /* As CCC_DEVICE. */
  const char *device;
  /* As CCC_NODE. */
  const char *node;
} cccConfig_t;
#define CCC_CONFIG_INITIALIZER                                                 \
  {sizeof(cccConfig_t), NULL, NULL, 0.0, NULL, NULL, NULL, NULL}

CCC_API cccResult_t cccGetVersion(int *version);
CCC_API const char *cccGetErrorString(cccResult_t result);
/* The full message of the error that broke `comm` or, if it is sound or NULL,
 * of this thread's last failed call. Valid until this thread's next call. */
CCC_API const char *cccGetLastError(cccComm_t comm);

/* One rank makes an id and hands it to the others by any means. It starts a
 * thread that listens for other nodes, so for a job of several this process
 * must live until the job has started. The listener closes after one job, after
 * an hour, or when many newer ids are unused. A job on one node does not need
 * it. */
CCC_API cccResult_t cccGetUniqueId(cccUniqueId *id);
/* Returns once all `nranks` ranks, processes or threads, have called it. */
CCC_API cccResult_t cccCommInitRank(cccComm_t *comm, int nranks, cccUniqueId id,
                                    int rank);
CCC_API cccResult_t cccCommInitRankConfig(cccComm_t *comm, int nranks,
                                          cccUniqueId id, int rank,
                                          const cccConfig_t *config);
/* Joins the job that `ccc run`, mpirun, srun or torchrun started. `config` may
 * be NULL. */
CCC_API cccResult_t cccCommInitFromEnv(cccComm_t *comm,
                                       const cccConfig_t *config);
/* Makes `ndev` ranks in this process, rank i on device devlist[i] or, if that
 * is NULL, on device i. A device may be named more than once. */
CCC_API cccResult_t cccCommInitAll(cccComm_t *comms, int ndev,
                                   const int *devlist);
/* Frees the communicator, and returns the error that broke it, if any. */
CCC_API cccResult_t cccCommDestroy(cccComm_t comm);
/* Fails the calls in progress on every rank, then frees the communicator. */
CCC_API cccResult_t cccCommAbort(cccComm_t comm);
CCC_API cccResult_t cccCommGetAsyncError(cccComm_t comm, cccResult_t *error);
CCC_API cccResult_t cccCommCount(cccComm_t comm, int *count);
CCC_API cccResult_t cccCommUserRank(cccComm_t comm, int *rank);
/* The ordinal of the communicator's GPU, or -1 if it has none. */
CCC_API cccResult_t cccCommDevice(cccComm_t comm, int *device);

/* Where this rank is. Set `size` to sizeof(cccNodeInfo_t) first. */
typedef struct {
  size_t size;
  /* Nodes are numbered from 0, in the order of their first ranks. */
  int nodes;
  int node;
  /* The ranks on this node, and this rank's position among them. */
  int localRanks;
  int localRank;
  /* Between nodes: "plugin", "verbs" or "tcp". With one node, "shm". */
  const char *transport;
} cccNodeInfo_t;
CCC_API cccResult_t cccCommGetNodeInfo(cccComm_t comm, cccNodeInfo_t *info);

/* Lets peers read a device buffer in place. All ranks call these together, each
 * with a buffer of its own; a thread that has several ranks does so in a group.
 * The buffer must stay allocated until it is deregistered. */
CCC_API cccResult_t cccCommRegister(cccComm_t comm, void *buff, size_t size,
                                    void **handle);
CCC_API cccResult_t cccCommDeregister(cccComm_t comm, void *handle);

/* What the communicator's last collective ran. The strings live as long as the
 * communicator. Set `size` to sizeof(cccCallInfo_t) first. */
typedef struct {
  size_t size;
  const char *schedule;
  const char *protocol;
  int slices;
  int channels;
  /* "general" or "straight" on a GPU, and NULL on the host. */
  const char *kernel;
} cccCallInfo_t;
CCC_API cccResult_t cccCommGetLastCall(cccComm_t comm, cccCallInfo_t *info);

/* In place when sendbuff == recvbuff. */
CCC_API cccResult_t cccAllReduce(const void *sendbuff, void *recvbuff,
                                 size_t count, cccDataType_t datatype,
                                 cccRedOp_t op, cccComm_t comm,
                                 cccStream_t stream);
/* Only the root uses recvbuff. In place when sendbuff == recvbuff. */
CCC_API cccResult_t cccReduce(const void *sendbuff, void *recvbuff,
                              size_t count, cccDataType_t datatype,
                              cccRedOp_t op, int root, cccComm_t comm,
                              cccStream_t stream);
/* Only the root uses sendbuff. In place when sendbuff == recvbuff. */
CCC_API cccResult_t cccBroadcast(const void *sendbuff, void *recvbuff,
                                 size_t count, cccDataType_t datatype, int root,
                                 cccComm_t comm, cccStream_t stream);
/* In place when sendbuff == recvbuff + rank * sendcount. */
CCC_API cccResult_t cccAllGather(const void *sendbuff, void *recvbuff,
                                 size_t sendcount, cccDataType_t datatype,
                                 cccComm_t comm, cccStream_t stream);
/* In place when recvbuff == sendbuff + rank * recvcount. */
CCC_API cccResult_t cccReduceScatter(const void *sendbuff, void *recvbuff,
                                     size_t recvcount, cccDataType_t datatype,
                                     cccRedOp_t op, cccComm_t comm,
                                     cccStream_t stream);
/* `count` elements to and from each rank. In place when sendbuff == recvbuff.
 */
CCC_API cccResult_t cccAlltoAll(const void *sendbuff, void *recvbuff,
                                size_t count, cccDataType_t datatype,
                                cccComm_t comm, cccStream_t stream);
/* Counts and displacements are in elements, one for each rank. Never in place.
 */
CCC_API cccResult_t cccAlltoAllv(const void *sendbuff, const size_t *sendcounts,
                                 const size_t *sdispls, void *recvbuff,
                                 const size_t *recvcounts,
                                 const size_t *rdispls, cccDataType_t datatype,
                                 cccComm_t comm, cccStream_t stream);
CCC_API cccResult_t cccBarrier(cccComm_t comm, cccStream_t stream);

/* Messages between two ranks match in order. Sends and receives that must
 * progress together belong in one group. */
CCC_API cccResult_t cccSend(const void *sendbuff, size_t count,
                            cccDataType_t datatype, int peer, cccComm_t comm,
                            cccStream_t stream);
CCC_API cccResult_t cccRecv(void *recvbuff, size_t count,
                            cccDataType_t datatype, int peer, cccComm_t comm,
                            cccStream_t stream);
/* This thread's calls are held back until the outermost cccGroupEnd. */
CCC_API cccResult_t cccGroupStart(void);
CCC_API cccResult_t cccGroupEnd(void);

#ifdef __cplusplus
}
#endif

#endif /* CCC_H */
