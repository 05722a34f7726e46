// What libccc-mpi.so expects of an adapter, which is the interposer built for
// one MPI's ABI. Beside these, an adapter exports the MPI functions that it
// takes, under their own names.

#ifndef CCC_INTEGRATIONS_MPI_FRONT_ADAPTER_H
#define CCC_INTEGRATIONS_MPI_FRONT_ADAPTER_H

#include "runtime/include/ccc.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Hears of a collective that goes straight to the MPI. `function` is the name
/// in C, and lives for ever.
CCC_API void cccMpiCountForwarded(const char *function, bool fromFortran);

/// Whether the adapter's Fortran functions fit the running MPI's.
CCC_API bool cccMpiTakesFortran(void);

#ifdef __cplusplus
}
#endif

#endif // CCC_INTEGRATIONS_MPI_FRONT_ADAPTER_H
