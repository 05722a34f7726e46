// Finds symbols in every library of the process, also in those that were opened
// with RTLD_LOCAL, as Python opens mpi4py. Any thread may call.

#ifndef CCC_INTEGRATIONS_MPI_FRONT_SYMBOLS_H
#define CCC_INTEGRATIONS_MPI_FRONT_SYMBOLS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Stores up to `room` different definitions of `name`, RTLD_NEXT's first, and
/// returns their number. It leaves out the calling library and the executable,
/// whose symbol for a function may be a stub that leads back to the caller.
size_t findDefinitions(const char *name, void **definitions, size_t room);

#ifdef __cplusplus
}
#endif

#endif // CCC_INTEGRATIONS_MPI_FRONT_SYMBOLS_H
