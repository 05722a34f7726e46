// Which of libccc's element types each predefined datatype is.

#ifndef CCC_INTEGRATIONS_MPI_NUMBERS_H
#define CCC_INTEGRATIONS_MPI_NUMBERS_H

#include "integrations/mpi/Datatype.h"

namespace ccc::mpi {

/// `combiner` says how the type was made, and `bytes` is its size, which for
/// Fortran's types only the running MPI knows.
Number numberOf(MPI_Datatype handle, int combiner, size_t bytes);

} // namespace ccc::mpi

#endif // CCC_INTEGRATIONS_MPI_NUMBERS_H
