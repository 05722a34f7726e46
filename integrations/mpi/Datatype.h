// What the interposer needs to know about MPI's datatypes and operators. Any
// thread may ask.

#ifndef CCC_INTEGRATIONS_MPI_DATATYPE_H
#define CCC_INTEGRATIONS_MPI_DATATYPE_H

#include "runtime/include/ccc.h"

#include <mpi.h>

#include <cstddef>
#include <optional>

namespace ccc::mpi {

struct Datatype {
  MPI_Datatype handle{};
  /// Of data in one element, without gaps.
  size_t bytes = 0;
  /// An array's bytes lie in order from its address, without gaps.
  bool dense = false;
  /// Set if libccc reduces this type.
  std::optional<cccDataType_t> element;
};

namespace detail {
inline constinit thread_local Datatype lastDatatype;
/// The handle of `lastDatatype` if that is predefined, or else zero: a derived
/// type's handle can be freed and reused.
inline constinit thread_local MPI_Datatype lastPredefined{};
void setLastDatatype(MPI_Datatype handle);
} // namespace detail

/// `handle` must not be MPI_DATATYPE_NULL.
inline Datatype describe(MPI_Datatype handle) {
  if (handle != detail::lastPredefined) [[unlikely]]
    detail::setLastDatatype(handle);
  return detail::lastDatatype;
}

/// The distance between the elements of an array.
MPI_Aint extentOf(MPI_Datatype handle);

inline std::optional<cccRedOp_t> operatorOf(MPI_Op op) {
  if (op == MPI_SUM)
    return cccSum;
  if (op == MPI_MAX)
    return cccMax;
  if (op == MPI_MIN)
    return cccMin;
  if (op == MPI_PROD)
    return cccProd;
  return std::nullopt;
}

} // namespace ccc::mpi

#endif // CCC_INTEGRATIONS_MPI_DATATYPE_H
