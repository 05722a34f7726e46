// How the programs here measure, so that their figures can be compared.
//
// A figure is the median of kBatches batches, after one that warms up. Each
// rank rewrites its input before every call, as an application does; without
// that, a single-copy transport reads from its own cache. Only the calls are
// timed.

#ifndef CCC_BENCH_METHOD_H
#define CCC_BENCH_METHOD_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
  kBatches = 7,
  kMostCalls = 1000,
  kMostBytes = 32 << 20,
  kMostSizes = 64
};

/// In microseconds.
static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e6 + time.tv_nsec * 1e-3;
}

static inline int callsInBatch(size_t bytes) {
  if (bytes <= 4 << 10)
    return kMostCalls;
  if (bytes <= 64 << 10)
    return 200;
  return bytes <= 1 << 20 ? 20 : 2;
}

/// Small integers, so that sums are exact in any order.
static inline float inputValue(int rank, size_t index, int call) {
  return (float)((index * 7 + rank * 13 + call) & 1023);
}

static inline int ascending(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

static inline double median(double batches[kBatches]) {
  qsort(batches, kBatches, sizeof *batches, ascending);
  return batches[kBatches / 2];
}

/// The command line of each program: [NAME,...|all [BYTES,...]].
typedef struct {
  /// Bit i stands for the program's i-th name.
  unsigned chosen;
  int sizeCount;
  size_t sizes[kMostSizes];
} Request;

// NOLINTBEGIN(modernize-use-nullptr): C programs include this too.
static inline bool parseNames(char *list, const char *const *names, int count,
                              Request *request) {
  request->chosen = 0;
  for (char *name = strtok(list, ","); name; name = strtok(NULL, ",")) {
    int index = 0;
    while (index < count && strcmp(name, names[index]) != 0)
      ++index;
    if (index == count)
      return false;
    request->chosen |= 1U << index;
  }
  return request->chosen != 0;
}

static inline bool parseSizes(char *list, Request *request) {
  request->sizeCount = 0;
  for (char *text = strtok(list, ","); text; text = strtok(NULL, ",")) {
    char *end = NULL;
    size_t bytes = strtoull(text, &end, 10);
    if (*end || bytes < sizeof(float) || bytes > kMostBytes ||
        request->sizeCount == kMostSizes)
      return false;
    request->sizes[request->sizeCount++] = bytes;
  }
  return request->sizeCount > 0;
}
// NOLINTEND(modernize-use-nullptr)

/// Prints the usage and returns false if the command line is wrong.
static inline bool parseRequest(int argc, char **argv, const char *const *names,
                                int count, Request *request) {
  *request = (Request){~0U, 6, {8, 256, 4 << 10, 64 << 10, 1 << 20, 32 << 20}};
  if (argc <= 3 &&
      (argc < 2 || strcmp(argv[1], "all") == 0 ||
       parseNames(argv[1], names, count, request)) &&
      (argc < 3 || parseSizes(argv[2], request)))
    return true;
  fprintf(stderr, "usage: %s [NAME,...|all [BYTES,...]]\nnames:", argv[0]);
  for (int index = 0; index < count; ++index)
    fprintf(stderr, " %s", names[index]);
  fprintf(stderr, "\nbytes: up to %d sizes from 4 to %d\n", kMostSizes,
          kMostBytes);
  return false;
}

#endif // CCC_BENCH_METHOD_H
