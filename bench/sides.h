// What mpi_latency.c times: one side, or with LATENCY_PAIRED two in turn.

#ifndef CCC_BENCH_SIDES_H
#define CCC_BENCH_SIDES_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, performance-enum-size): this is C.
typedef enum {
  AllReduce,
  AllGather,
  ReduceScatter,
  AllToAll,
  Broadcast,
  Reduce,
  kKinds
} Kind;

typedef struct {
  Kind kind;
  /// The floats of the larger buffer, and of each rank's block in it.
  size_t count, part;
  int root;
} Call;

typedef struct {
  /// A broadcast is of `in`.
  void (*run)(Call call, float *in, float *out);
  float *in, *out;
} Side;
// NOLINTEND(modernize-use-using, performance-enum-size)

/// A program that links one of the *_side files has these. The sides start as
/// MPI's entry points, which may be preloaded, and PMPI's. `peer` is `first`
/// unless the run is paired.
__attribute__((weak)) void replaceSide(Side *first, Side *peer);
__attribute__((weak)) void closeSide(void);

#ifdef __cplusplus
}
#endif

#endif // CCC_BENCH_SIDES_H
