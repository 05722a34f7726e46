// The MPI that this adapter is compiled for. It runs under any version with the
// same ABI, so it looks up at run time whatever MPI 3 lacks.

#ifndef CCC_INTEGRATIONS_MPI_ABI_H
#define CCC_INTEGRATIONS_MPI_ABI_H

#include <dlfcn.h>
#include <mpi.h>

namespace ccc::mpi {

#ifdef OPEN_MPI
inline constexpr bool kIsOpenMpi = true;
#else
inline constexpr bool kIsOpenMpi = false;
#endif

#ifdef MPICH
inline constexpr bool kIsMpich = true;
#else
inline constexpr bool kIsMpich = false;
#endif

/// Null if the running MPI has no such function.
template <typename... Parameters>
auto findInMpi(const char *name) {
  return reinterpret_cast<int (*)(Parameters...)>(dlsym(RTLD_DEFAULT, name));
}

inline bool mpiIsRunning() {
  int initialized = 0, finalized = 0;
  PMPI_Initialized(&initialized);
  PMPI_Finalized(&finalized);
  return initialized && !finalized;
}

} // namespace ccc::mpi

#endif // CCC_INTEGRATIONS_MPI_ABI_H
