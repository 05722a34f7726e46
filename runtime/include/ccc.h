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
  /* Not an error: a non-blocking creation or finalisation has not ended. */
  cccInProgress = 7,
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
  /* These four are reduced only on the host. IEEE binary128: */
  cccFloat128 = 34,
  /* C's long double, float _Complex and double _Complex. */
  cccLongDouble = 35,
  cccComplex64 = 36,
  cccComplex128 = 37,
  /* For calls that reduce: the buffers hold float, and the wire the narrower
   * type, to which every input and every partial result is rounded. */
  cccFloat32AsBfloat16 = 48,
  cccFloat32AsFloat16 = 49,
  /* The element of the call's operator, which is from cccRedOpFind. */
  cccRecord = 50,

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
  cccAvg = 4,
  /* For integers. The logical ones give 0 or 1. */
  cccBitAnd = 32,
  cccBitOr = 33,
  cccBitXor = 34,
  cccLogicalAnd = 35,
  cccLogicalOr = 36,
  cccLogicalXor = 37,
  /* Not an operator: it leaves room for those that are made at run time. */
  cccMaxRedOp = 0x7fffffff
} cccRedOp_t;

typedef struct cccComm *cccComm_t;
typedef struct cccRequest *cccRequest_t;

/* A cudaStream_t or a hipStream_t. With device buffers a call is put on it and
 * returns at once; NULL is the default stream. With host buffers pass NULL: the
 * call is then complete when it, or its group, returns. Managed and pinned
 * memory count as host buffers if the stream is NULL. */
typedef void *cccStream_t;
/* A cudaEvent_t or a hipEvent_t. */
typedef void *cccEvent_t;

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
  /* If not 0, creation, splitting and cccCommFinalize return cccInProgress at
   * once. cccCommGetAsyncError gives the same until they have ended. */
  int nonBlocking;
  /* As CCC_REPRODUCIBLE, if not 0. */
  int reproducible;
} cccConfig_t;
#define CCC_CONFIG_INITIALIZER                                                 \
  {sizeof(cccConfig_t), NULL, NULL, 0.0, NULL, NULL, NULL, NULL, 0, 0}

CCC_API cccResult_t cccGetVersion(int *version);
CCC_API const char *cccGetErrorString(cccResult_t result);
/* The full message of the error that broke `comm` or, if it is sound or NULL,
 * of this thread's last failed call. Valid until this thread's next call. */
CCC_API const char *cccGetLastError(cccComm_t comm);

/* For a library on top of ccc that has settings of its own. */
typedef struct {
  /* Such as "CCC_TIMEOUT". */
  const char *name;
  const char *value;
  /* Where the value comes from. An error in the value starts with it. */
  const char *origin;
} cccDefault_t;
/* Gives values to settings that neither the environment nor a file sets, for
 * this thread's later calls. They are copied, and replace the last ones. */
CCC_API cccResult_t cccSetDefaults(const cccDefault_t *defaults, int count);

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

#define CCC_SPLIT_NOCOLOR (-1)
/* All ranks call it. Those with the same `color` get a new communicator, ranked
 * by `key` and then by their old ranks. CCC_SPLIT_NOCOLOR gives NULL. A NULL
 * `config` inherits that of `comm`. */
CCC_API cccResult_t cccCommSplit(cccComm_t comm, int color, int key,
                                 cccComm_t *newcomm, const cccConfig_t *config);
/* Only the listed ranks call it, all with the same list. Rank i of the new
 * communicator is ranks[i]. */
CCC_API cccResult_t cccCommSubset(cccComm_t comm, int nranks, const int *ranks,
                                  cccComm_t *newcomm,
                                  const cccConfig_t *config);

/* Also excludes every rank that has died or left. */
#define CCC_SHRINK_GONE 1
/* A communicator of the ranks that are not excluded, in their old order. Only
 * they call it, all with the same list, which may be empty. It works also if
 * `comm` is broken. `flags` is 0 or CCC_SHRINK_GONE. */
CCC_API cccResult_t cccCommShrink(cccComm_t comm, int nexcluded,
                                  const int *excluded, int flags,
                                  cccComm_t *newcomm,
                                  const cccConfig_t *config);

/* Does all the waiting of cccCommDestroy. No call may communicate after it. */
CCC_API cccResult_t cccCommFinalize(cccComm_t comm);
/* Frees the communicator, and returns the error that broke it, if any. */
CCC_API cccResult_t cccCommDestroy(cccComm_t comm);
/* Fails the calls in progress on every rank, then frees the communicator. */
CCC_API cccResult_t cccCommAbort(cccComm_t comm);
/* The same, but it keeps the communicator for cccCommShrink and cccCommDestroy,
 * and does not wait for the calls to return. */
CCC_API cccResult_t cccCommRevoke(cccComm_t comm);
CCC_API cccResult_t cccCommGetAsyncError(cccComm_t comm, cccResult_t *error);
/* Replaces the timeout of this rank's calls on host memory, also of those that
 * are running. */
CCC_API cccResult_t cccCommSetTimeout(cccComm_t comm, double seconds);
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

/* The GPU that a communicator would take if this thread created it now. Set
 * `size` to sizeof(cccDeviceInfo_t) first. */
typedef struct {
  size_t size;
  /* As config.device takes it: "cuda:1", or "host" for none. */
  char name[32];
  /* Such as "sm_90" or "gfx942". Empty for none. */
  char target[32];
} cccDeviceInfo_t;
CCC_API cccResult_t cccGetDeviceInfo(cccDeviceInfo_t *info);
/* Zeroed memory of that GPU. Both may wait for the whole GPU. */
CCC_API cccResult_t cccDeviceAlloc(void **buff, size_t size);
CCC_API cccResult_t cccDeviceFree(void *buff);

/* How much of its GPU's memory the communicator has set aside. */
CCC_API cccResult_t cccCommGetDeviceMemory(cccComm_t comm, size_t *bytes);

typedef enum {
  cccMemoryPageable = 0,
  cccMemoryPinned = 1,
  cccMemoryDevice = 2,
  cccMemoryManaged = 3
} cccMemoryKind_t;
/* Asks the driver of the communicator's GPU or else, slowly, of the thread's
 * current one. With neither, all memory is pageable. */
CCC_API cccResult_t cccCommGetMemoryKind(cccComm_t comm, const void *buff,
                                         cccMemoryKind_t *kind);

/* Host memory that other ranks of the node can read in place, once it is
 * registered. */
CCC_API cccResult_t cccHostAlloc(void **buff, size_t size);
CCC_API cccResult_t cccHostFree(void *buff);

/* Lets peers read a buffer in place. All ranks call these together, each with a
 * buffer of its own; a thread that has several ranks does so in a group. The
 * buffer must stay allocated until it is deregistered. */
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

typedef enum {
  /* The scalar is in the GPU's memory, and is read when a call runs. */
  cccScalarDevice = 0,
  /* It is in host memory, and is read now. */
  cccScalarHostImmediate = 1
} cccScalarResidence_t;
/* Makes an operator for `comm` and `datatype` that multiplies this rank's input
 * by this rank's scalar, and then sums. */
CCC_API cccResult_t cccRedOpCreatePreMulSum(cccRedOp_t *op, const void *scalar,
                                            cccDataType_t datatype,
                                            cccScalarResidence_t residence,
                                            cccComm_t comm);
CCC_API cccResult_t cccRedOpDestroy(cccRedOp_t op, cccComm_t comm);

/* The operator that a schedule file defines as @name, from the first of the
 * communicator's bundles that has one. It serves every communicator of this
 * process that has that bundle, and is never destroyed. */
CCC_API cccResult_t cccRedOpFind(cccRedOp_t *op, const char *name,
                                 cccComm_t comm);

#define CCC_MAX_FIELDS 16
/* The element of such an operator, which lies as a C structure does. Set `size`
 * to sizeof(cccRedOpInfo_t) first. */
typedef struct {
  size_t size;
  size_t elementSize;
  int commutative;
  int fields;
  /* An integer is given as signed. */
  cccDataType_t fieldTypes[CCC_MAX_FIELDS];
  size_t fieldOffsets[CCC_MAX_FIELDS];
} cccRedOpInfo_t;
CCC_API cccResult_t cccRedOpGetInfo(cccRedOp_t op, cccComm_t comm,
                                    cccRedOpInfo_t *info);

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
/* Only the root uses recvbuff. In place when sendbuff == recvbuff + root *
 * count. */
CCC_API cccResult_t cccGather(const void *sendbuff, void *recvbuff,
                              size_t count, cccDataType_t datatype, int root,
                              cccComm_t comm, cccStream_t stream);
/* Only the root uses sendbuff. In place when recvbuff == sendbuff + root *
 * count. */
CCC_API cccResult_t cccScatter(const void *sendbuff, void *recvbuff,
                               size_t count, cccDataType_t datatype, int root,
                               cccComm_t comm, cccStream_t stream);
CCC_API cccResult_t cccBarrier(cccComm_t comm, cccStream_t stream);

/* The v-forms. Counts and displacements are in elements, one for each rank. A
 * call is in place when its one-block buffer is this rank's block of the other.
 * cccAlltoAllv is never in place. */
CCC_API cccResult_t cccAllGatherv(const void *sendbuff, size_t sendcount,
                                  void *recvbuff, const size_t *recvcounts,
                                  const size_t *rdispls, cccDataType_t datatype,
                                  cccComm_t comm, cccStream_t stream);
CCC_API cccResult_t cccReduceScatterv(const void *sendbuff,
                                      const size_t *sendcounts,
                                      const size_t *sdispls, void *recvbuff,
                                      size_t recvcount, cccDataType_t datatype,
                                      cccRedOp_t op, cccComm_t comm,
                                      cccStream_t stream);
/* Only the root uses recvbuff and the tables. */
CCC_API cccResult_t cccGatherv(const void *sendbuff, size_t sendcount,
                               void *recvbuff, const size_t *recvcounts,
                               const size_t *rdispls, cccDataType_t datatype,
                               int root, cccComm_t comm, cccStream_t stream);
/* Only the root uses sendbuff and the tables. */
CCC_API cccResult_t cccScatterv(const void *sendbuff, const size_t *sendcounts,
                                const size_t *sdispls, void *recvbuff,
                                size_t recvcount, cccDataType_t datatype,
                                int root, cccComm_t comm, cccStream_t stream);
CCC_API cccResult_t cccAlltoAllv(const void *sendbuff, const size_t *sendcounts,
                                 const size_t *sdispls, void *recvbuff,
                                 const size_t *recvcounts,
                                 const size_t *rdispls, cccDataType_t datatype,
                                 cccComm_t comm, cccStream_t stream);

/* Messages between two ranks match in order. Sends and receives that must
 * progress together belong in one group. */
CCC_API cccResult_t cccSend(const void *sendbuff, size_t count,
                            cccDataType_t datatype, int peer, cccComm_t comm,
                            cccStream_t stream);
CCC_API cccResult_t cccRecv(void *recvbuff, size_t count,
                            cccDataType_t datatype, int peer, cccComm_t comm,
                            cccStream_t stream);

/* Tagged messages, on the host. They never match cccSend or cccRecv. A receive
 * takes the earliest message that fits its `peer` and `tag`. */
#define CCC_ANY_RANK (-1)
#define CCC_ANY_TAG (-1)
typedef struct {
  int peer;
  int tag;
  size_t count;
} cccEnvelope_t;
CCC_API cccResult_t cccSendTagged(const void *sendbuff, size_t count,
                                  cccDataType_t datatype, int peer, int tag,
                                  cccComm_t comm);
/* `count` is the room in recvbuff. Unless it is NULL, `envelope` says what came
 * once the receive is complete. */
CCC_API cccResult_t cccRecvTagged(void *recvbuff, size_t count,
                                  cccDataType_t datatype, int peer, int tag,
                                  cccComm_t comm, cccEnvelope_t *envelope);

/* This thread's calls are held back until the outermost cccGroupEnd. */
CCC_API cccResult_t cccGroupStart(void);
CCC_API cccResult_t cccGroupEnd(void);
/* Ends the outermost group, and starts its calls without waiting for them. */
CCC_API cccResult_t cccGroupEndAsync(cccRequest_t *request);
/* Ends the outermost group, and keeps its calls to be started many times. */
CCC_API cccResult_t cccGroupEndPersistent(cccRequest_t *request);

CCC_API cccResult_t cccRequestStart(cccRequest_t request);
/* The calls take their place in order now, and run once `event` has happened.
 */
CCC_API cccResult_t cccRequestStartAfter(cccRequest_t request,
                                         cccEvent_t event);
/* Drives the request without blocking, and sets `done` to 0 or 1. */
CCC_API cccResult_t cccRequestTest(cccRequest_t request, int *done);
/* For how long its tests have found no progress; 0 if the last found some. A
 * caller that polls can tell by this when to sleep. */
CCC_API cccResult_t cccRequestGetIdleTime(cccRequest_t request,
                                          double *seconds);
CCC_API cccResult_t cccRequestWait(cccRequest_t request);
/* Every request must be freed. One that is still running is waited for. */
CCC_API cccResult_t cccRequestFree(cccRequest_t request);

#ifdef __cplusplus
}
#endif

#endif /* CCC_H */
