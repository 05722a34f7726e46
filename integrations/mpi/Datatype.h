// What the interposer needs to know about MPI's datatypes and operators.

#ifndef CCC_INTEGRATIONS_MPI_DATATYPE_H
#define CCC_INTEGRATIONS_MPI_DATATYPE_H

#include "integrations/mpi/Abi.h"
#include "runtime/include/ccc.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace ccc::mpi {

/// The groups of operators that MPI allows on a type.
enum OperatorGroup : uint8_t {
  kAdding = 1,
  kMultiplying = 2,
  kComparing = 4,
  kBitwise = 8,
  kLogical = 16
};

/// How libccc reduces a datatype.
struct Number {
  /// The OperatorGroups that libccc has for it. If none, the rest is not set.
  uint8_t operators = 0;
  /// So many of `element` make one.
  uint8_t parts = 1;
  cccDataType_t element = cccUint8;
};

struct Datatype {
  MPI_Datatype handle = MPI_BYTE;
  /// Of data in one element, without gaps.
  size_t bytes = 1;
  /// The distance between the elements of an array.
  MPI_Aint extent = 1;
  /// An array's bytes lie in order from its address, without gaps.
  bool dense = true;
  Number number = {kBitwise};
};

/// Remembers the last few predefined types. A derived type is looked at anew
/// each time, since its handle can be freed and reused. One thread at a time
/// may use it.
class DatatypeCache {
public:
  /// Null if MPI refuses the type. The result is valid until the next call.
  /// `quiet` is a communicator that returns its errors.
  const Datatype *find(MPI_Datatype handle, MPI_Comm quiet) {
    for (const Datatype &type : predefined)
      if (type.handle == handle) [[likely]]
        return &type;
    return describe(handle, quiet);
  }

private:
  const Datatype *describe(MPI_Datatype handle, MPI_Comm quiet);

  std::array<Datatype, 6> predefined;
  size_t replacements = 0;
  Datatype derived;
};

struct ApiOperator {
  cccRedOp_t op;
  OperatorGroup group;
};

inline std::optional<ApiOperator> operatorOf(MPI_Op op) {
  if (op == MPI_SUM)
    return ApiOperator{cccSum, kAdding};
  if (op == MPI_MAX)
    return ApiOperator{cccMax, kComparing};
  if (op == MPI_MIN)
    return ApiOperator{cccMin, kComparing};
  if (op == MPI_PROD)
    return ApiOperator{cccProd, kMultiplying};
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
