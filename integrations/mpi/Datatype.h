// What the interposer needs to know about MPI's datatypes and operators. Any
// thread may ask.

#ifndef CCC_INTEGRATIONS_MPI_DATATYPE_H
#define CCC_INTEGRATIONS_MPI_DATATYPE_H

#include "runtime/include/ccc.h"

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace ccc::mpi {

/// The groups of operators that MPI allows on a type.
enum OperatorGroup : uint8_t {
  kArithmetic = 1,
  kComparing = 2,
  kBitwise = 4,
  kLogical = 8
};

struct Datatype {
  MPI_Datatype handle{};
  /// Of data in one element, without gaps.
  size_t bytes = 0;
  /// An array's bytes lie in order from its address, without gaps.
  bool dense = false;
  /// The OperatorGroups that libccc has for it. If none, the rest is not set.
  uint8_t operators = 0;
  uint8_t alignment = 1;
  cccDataType_t element = cccUint8;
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

struct ApiOperator {
  cccRedOp_t op;
  OperatorGroup group;
};

inline std::optional<ApiOperator> operatorOf(MPI_Op op) {
  if (op == MPI_SUM)
    return ApiOperator{cccSum, kArithmetic};
  if (op == MPI_MAX)
    return ApiOperator{cccMax, kComparing};
  if (op == MPI_MIN)
    return ApiOperator{cccMin, kComparing};
  if (op == MPI_PROD)
    return ApiOperator{cccProd, kArithmetic};
  if (op == MPI_BAND)
    return ApiOperator{cccBitAnd, kBitwise};
  if (op == MPI_BOR)
    return ApiOperator{cccBitOr, kBitwise};
  if (op == MPI_BXOR)
    return ApiOperator{cccBitXor, kBitwise};
  if (op == MPI_LAND)
    return ApiOperator{cccLogicalAnd, kLogical};
  if (op == MPI_LOR)
    return ApiOperator{cccLogicalOr, kLogical};
  if (op == MPI_LXOR)
    return ApiOperator{cccLogicalXor, kLogical};
  return std::nullopt;
}

} // namespace ccc::mpi

#endif // CCC_INTEGRATIONS_MPI_DATATYPE_H
