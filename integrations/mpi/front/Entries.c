// The functions that libccc-mpi.so exports. A handle is an int in one MPI and a
// pointer in another, but every argument takes one register or stack slot, so
// these pass on words and need no mpi.h. After its first call, an entry is one
// indirect jump.

#include "integrations/mpi/front/Loader.h"
#include "runtime/include/ccc.h"

#include <stdatomic.h>
#include <stdint.h>

typedef uintptr_t Word;

#define WORDS_1(type) type a
#define WORDS_2(type) WORDS_1(type), type b
#define WORDS_3(type) WORDS_2(type), type c
#define WORDS_4(type) WORDS_3(type), type d
#define WORDS_5(type) WORDS_4(type), type e
#define WORDS_6(type) WORDS_5(type), type f
#define WORDS_7(type) WORDS_6(type), type g
#define WORDS_8(type) WORDS_7(type), type h
#define WORDS_9(type) WORDS_8(type), type i
#define WORDS_10(type) WORDS_9(type), type j

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists and names.

// Acquire pairs with the release of the thread that loaded the target's code.
#define ENTRY(name, parameters, arguments, find, prologue)                     \
  static int first_##name parameters;                                          \
  static __typeof__(first_##name) *_Atomic target_##name = first_##name;       \
  static int first_##name parameters {                                         \
    __typeof__(first_##name) *target = find;                                   \
    atomic_store_explicit(&target_##name, target, memory_order_release);       \
    return target arguments;                                                   \
  }                                                                            \
  CCC_API int name parameters {                                                \
    prologue;                                                                  \
    return atomic_load_explicit(&target_##name, memory_order_acquire)          \
        arguments;                                                             \
  }

#define REPLACED(name, fromFortran, parameters, arguments)                     \
  ENTRY(name, parameters, arguments, findReplacement(#name, fromFortran), )

#define WATCHED(name, label, fromFortran, parameters, arguments)               \
  ENTRY(name, parameters, arguments, findOriginal(#name),                      \
        countForwarded(label, fromFortran))

// Fortran adds an argument for the error code, and ignores what is returned.
#define TAKEN(name, fortran, n)                                                \
  REPLACED(MPI_##name, false, (WORDS_##n(Word)), (WORDS_##n()))                \
  REPLACED(mpi_##fortran##_, true, (WORDS_##n(Word), Word z),                  \
           (WORDS_##n(), z))                                                   \
  REPLACED(mpi_##fortran##_f08_, true, (WORDS_##n(Word), Word z),              \
           (WORDS_##n(), z))

#define TAKEN_WITH_LARGE_COUNTS(name, fortran, n)                              \
  TAKEN(name, fortran, n)                                                      \
  REPLACED(MPI_##name##_c, false, (WORDS_##n(Word)), (WORDS_##n()))

#define COUNTED(name, fortran, n)                                              \
  WATCHED(MPI_##name, "MPI_" #name, false, (WORDS_##n(Word)), (WORDS_##n()))   \
  WATCHED(mpi_##fortran##_, "MPI_" #name, true, (WORDS_##n(Word), Word z),     \
          (WORDS_##n(), z))                                                    \
  WATCHED(mpi_##fortran##_f08_, "MPI_" #name, true, (WORDS_##n(Word), Word z), \
          (WORDS_##n(), z))

#define STARTING(name, n)                                                      \
  ENTRY(name, (WORDS_##n(Word)), (WORDS_##n()), findOriginal(#name),           \
        requireAdapter())

// NOLINTEND(bugprone-macro-parentheses)

// A rank that put loading off might be out of descriptors by then, and would
// have no way to tell the others.
STARTING(MPI_Init, 2)
STARTING(MPI_Init_thread, 4)
STARTING(mpi_init_, 1)
STARTING(mpi_init_f08_, 1)
STARTING(mpi_init_thread_, 3)
STARTING(mpi_init_thread_f08_, 3)

TAKEN(Barrier, barrier, 1)
TAKEN_WITH_LARGE_COUNTS(Bcast, bcast, 5)
TAKEN_WITH_LARGE_COUNTS(Gather, gather, 8)
TAKEN_WITH_LARGE_COUNTS(Gatherv, gatherv, 9)
TAKEN_WITH_LARGE_COUNTS(Scatter, scatter, 8)
TAKEN_WITH_LARGE_COUNTS(Scatterv, scatterv, 9)
TAKEN_WITH_LARGE_COUNTS(Allgather, allgather, 7)
TAKEN_WITH_LARGE_COUNTS(Allgatherv, allgatherv, 8)
TAKEN_WITH_LARGE_COUNTS(Alltoall, alltoall, 7)
TAKEN_WITH_LARGE_COUNTS(Alltoallv, alltoallv, 9)
TAKEN_WITH_LARGE_COUNTS(Reduce, reduce, 7)
TAKEN_WITH_LARGE_COUNTS(Allreduce, allreduce, 6)
TAKEN_WITH_LARGE_COUNTS(Reduce_scatter, reduce_scatter, 6)
TAKEN_WITH_LARGE_COUNTS(Reduce_scatter_block, reduce_scatter_block, 6)

TAKEN(Comm_free, comm_free, 1)
TAKEN(Comm_disconnect, comm_disconnect, 1)
REPLACED(MPI_Finalize, false, (void), ())
REPLACED(mpi_finalize_, true, (Word z), (z))
REPLACED(mpi_finalize_f08_, true, (Word z), (z))

// Only what MPI 3 has. Programs such as mpi4py take a symbol's presence to mean
// that the MPI has the function.
COUNTED(Scan, scan, 6)
COUNTED(Exscan, exscan, 6)
COUNTED(Alltoallw, alltoallw, 9)
COUNTED(Ibarrier, ibarrier, 2)
COUNTED(Ibcast, ibcast, 6)
COUNTED(Igather, igather, 9)
COUNTED(Igatherv, igatherv, 10)
COUNTED(Iscatter, iscatter, 9)
COUNTED(Iscatterv, iscatterv, 10)
COUNTED(Iallgather, iallgather, 8)
COUNTED(Iallgatherv, iallgatherv, 9)
COUNTED(Ialltoall, ialltoall, 8)
COUNTED(Ialltoallv, ialltoallv, 10)
COUNTED(Ialltoallw, ialltoallw, 10)
COUNTED(Ireduce, ireduce, 8)
COUNTED(Iallreduce, iallreduce, 7)
COUNTED(Ireduce_scatter, ireduce_scatter, 7)
COUNTED(Ireduce_scatter_block, ireduce_scatter_block, 7)
COUNTED(Iscan, iscan, 7)
COUNTED(Iexscan, iexscan, 7)
COUNTED(Neighbor_allgather, neighbor_allgather, 7)
COUNTED(Neighbor_allgatherv, neighbor_allgatherv, 8)
COUNTED(Neighbor_alltoall, neighbor_alltoall, 7)
COUNTED(Neighbor_alltoallv, neighbor_alltoallv, 9)
COUNTED(Neighbor_alltoallw, neighbor_alltoallw, 9)
COUNTED(Ineighbor_allgather, ineighbor_allgather, 8)
COUNTED(Ineighbor_allgatherv, ineighbor_allgatherv, 9)
COUNTED(Ineighbor_alltoall, ineighbor_alltoall, 8)
COUNTED(Ineighbor_alltoallv, ineighbor_alltoallv, 10)
COUNTED(Ineighbor_alltoallw, ineighbor_alltoallw, 10)
