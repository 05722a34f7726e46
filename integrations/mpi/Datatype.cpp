#include "integrations/mpi/Datatype.h"

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace ccc::mpi {
namespace {

constexpr uint8_t kForReals = kArithmetic | kComparing;

template <typename T>
Datatype number(MPI_Datatype handle,
                uint8_t operators = kForReals | kBitwise | kLogical) {
  constexpr std::array kSigned = {cccInt8, cccInt16, cccInt32, cccInt64};
  constexpr std::array kUnsigned = {cccUint8, cccUint16, cccUint32, cccUint64};
  constexpr size_t kIndex = std::countr_zero(sizeof(T));
  return {
      handle,     sizeof(T),
      true,       operators,
      alignof(T), std::is_signed_v<T> ? kSigned[kIndex] : kUnsigned[kIndex]};
}

template <typename T>
Datatype real(MPI_Datatype handle, cccDataType_t element) {
  return {handle, sizeof(T), true, kForReals, alignof(T), element};
}

template <typename T>
Datatype complexOf(MPI_Datatype handle, cccDataType_t element) {
  return {handle, 2 * sizeof(T), true, kArithmetic, alignof(T), element};
}

const Datatype *findNumber(MPI_Datatype handle) {
  static const std::array kNumbers = {
      real<float>(MPI_FLOAT, cccFloat32),
      real<double>(MPI_DOUBLE, cccFloat64),
      number<int>(MPI_INT),
      number<long>(MPI_LONG),
      number<long long>(MPI_LONG_LONG),
      number<short>(MPI_SHORT),
      number<signed char>(MPI_SIGNED_CHAR),
      number<unsigned>(MPI_UNSIGNED),
      number<unsigned long>(MPI_UNSIGNED_LONG),
      number<unsigned long long>(MPI_UNSIGNED_LONG_LONG),
      number<unsigned short>(MPI_UNSIGNED_SHORT),
      number<unsigned char>(MPI_UNSIGNED_CHAR),
      number<int8_t>(MPI_INT8_T),
      number<int16_t>(MPI_INT16_T),
      number<int32_t>(MPI_INT32_T),
      number<int64_t>(MPI_INT64_T),
      number<uint8_t>(MPI_UINT8_T),
      number<uint16_t>(MPI_UINT16_T),
      number<uint32_t>(MPI_UINT32_T),
      number<uint64_t>(MPI_UINT64_T),
      number<MPI_Aint>(MPI_AINT, kForReals | kBitwise),
      number<MPI_Count>(MPI_COUNT, kForReals | kBitwise),
      number<MPI_Offset>(MPI_OFFSET, kForReals | kBitwise),
      number<uint8_t>(MPI_BYTE, kBitwise),
      number<bool>(MPI_C_BOOL, kLogical),
      real<long double>(MPI_LONG_DOUBLE, cccLongDouble),
      complexOf<float>(MPI_C_FLOAT_COMPLEX, cccComplex64),
      complexOf<double>(MPI_C_DOUBLE_COMPLEX, cccComplex128),
  };
  for (const Datatype &type : kNumbers)
    if (type.handle == handle)
      return &type;
  return nullptr;
}

/// How the type was made.
int combinerOf(MPI_Datatype handle) {
  int combiner = MPI_UNDEFINED;
#if MPI_VERSION >= 4
  // The older call fails on a type that was made with large counts.
  MPI_Count integers = 0, addresses = 0, largeCounts = 0, types = 0;
  PMPI_Type_get_envelope_c(handle, &integers, &addresses, &largeCounts, &types,
                           &combiner);
  if (largeCounts > 0)
    return MPI_UNDEFINED;
#else
  int integers = 0, addresses = 0, types = 0;
  PMPI_Type_get_envelope(handle, &integers, &addresses, &types, &combiner);
#endif
  return combiner;
}

bool isPredefined(int combiner) {
  return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
         combiner == MPI_COMBINER_F90_COMPLEX ||
         combiner == MPI_COMBINER_F90_INTEGER;
}

size_t bytesOf(MPI_Datatype handle) {
  MPI_Count bytes = 0;
  PMPI_Type_size_x(handle, &bytes);
  return bytes;
}

/// A derived type may fill its extent and still list its parts out of order, so
/// only the constructors that cannot reorder count.
bool isDense(MPI_Datatype handle, int combiner) {
  if (isPredefined(combiner))
    return static_cast<size_t>(extentOf(handle)) == bytesOf(handle);
  if (combiner != MPI_COMBINER_CONTIGUOUS && combiner != MPI_COMBINER_DUP)
    return false;
  int count = 0;
  MPI_Aint unused = 0;
  MPI_Datatype inner = MPI_DATATYPE_NULL;
  if (PMPI_Type_get_contents(handle, 1, 0, 1, &count, &unused, &inner) !=
      MPI_SUCCESS)
    return false;
  int innerCombiner = combinerOf(inner);
  bool dense = isDense(inner, innerCombiner);
  if (!isPredefined(innerCombiner))
    PMPI_Type_free(&inner);
  return dense;
}

} // namespace

MPI_Aint extentOf(MPI_Datatype handle) {
  MPI_Aint lowerBound = 0, extent = 0;
  PMPI_Type_get_extent(handle, &lowerBound, &extent);
  return extent;
}

void detail::setLastDatatype(MPI_Datatype handle) {
  const Datatype *known = findNumber(handle);
  int combiner = known ? MPI_COMBINER_NAMED : combinerOf(handle);
  lastDatatype =
      known ? *known
            : Datatype{handle, bytesOf(handle), isDense(handle, combiner)};
  lastPredefined = isPredefined(combiner) ? handle : MPI_Datatype{};
}

} // namespace ccc::mpi
