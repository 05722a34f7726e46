// Finds out which MPI the process has, and loads the adapter for it. That waits
// for the first call, which is usually MPI_Init, so a process such as mpirun or
// a shell loads nothing. Any thread may call.

#ifndef CCC_INTEGRATIONS_MPI_FRONT_LOADER_H
#define CCC_INTEGRATIONS_MPI_FRONT_LOADER_H

#include <stdbool.h>

/// Loads the adapter, or says why not. The functions below do so if need be.
void requireAdapter(void);

/// The adapter's function of this name, or else `findOriginal`'s.
void *findReplacement(const char *name, bool fromFortran);

/// The function that the program would have called without libccc-mpi.so. If
/// there is none, it says so and returns one that fails.
void *findOriginal(const char *name);

/// Tells the adapter, if there is one.
void countForwarded(const char *function, bool fromFortran);

#endif // CCC_INTEGRATIONS_MPI_FRONT_LOADER_H
