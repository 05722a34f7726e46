#include "integrations/mpi/Numbers.h"

#include <algorithm>
#include <bit>
#include <initializer_list>

namespace ccc::mpi {
namespace {

constexpr uint8_t kForComplex = kAdding | kMultiplying;
constexpr uint8_t kForReals = kForComplex | kComparing;
constexpr uint8_t kForFortranIntegers = kForReals | kBitwise;
constexpr uint8_t kForCIntegers = kForFortranIntegers | kLogical;

using Widths = std::array<cccDataType_t, 4>;
constexpr Widths kSigned = {cccInt8, cccInt16, cccInt32, cccInt64};
constexpr Widths kUnsigned = {cccUint8, cccUint16, cccUint32, cccUint64};

Number integer(const Widths &widths, size_t bytes, uint8_t operators) {
  if (bytes > 8 || !std::has_single_bit(bytes))
    return {};
  return {operators, 1, widths[std::countr_zero(bytes)]};
}

/// `widest` is what 16 bytes mean, if that is known.
Number real(size_t bytes, std::optional<cccDataType_t> widest = {}) {
  if (bytes == 4 || bytes == 8)
    return {kForReals, 1, bytes == 4 ? cccFloat32 : cccFloat64};
  return bytes == 16 && widest ? Number{kForReals, 1, *widest} : Number{};
}

Number complexOf(size_t bytes, std::optional<cccDataType_t> widest = {}) {
  if (bytes == 8 || bytes == 16)
    return {kForComplex, 1, bytes == 8 ? cccComplex64 : cccComplex128};
  // libccc has no wider complex type, but a sum takes each part alone.
  return bytes == 32 && widest ? Number{kAdding, 2, *widest} : Number{};
}

bool isAmong(MPI_Datatype handle, std::initializer_list<MPI_Datatype> handles) {
  return std::ranges::find(handles, handle) != handles.end();
}

Number numberInC(MPI_Datatype handle, size_t bytes) {
  // The standard has no operators for MPI_CHAR, but Open MPI and MPICH do.
  if (isAmong(handle, {MPI_CHAR, MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT, MPI_LONG,
                       MPI_LONG_LONG, MPI_INT8_T, MPI_INT16_T, MPI_INT32_T,
                       MPI_INT64_T}))
    return integer(kSigned, bytes, kForCIntegers);
  if (isAmong(handle, {MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED,
                       MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T,
                       MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T}))
    return integer(kUnsigned, bytes, kForCIntegers);
  if (isAmong(handle, {MPI_AINT, MPI_COUNT, MPI_OFFSET}))
    return integer(kSigned, bytes, kForFortranIntegers);
  if (handle == MPI_BYTE)
    return integer(kUnsigned, bytes, kBitwise);
  if (isAmong(handle, {MPI_C_BOOL, MPI_CXX_BOOL}))
    return integer(kUnsigned, bytes, kLogical);
  if (isAmong(handle, {MPI_FLOAT, MPI_DOUBLE, MPI_LONG_DOUBLE}))
    return real(bytes, cccLongDouble);
  if (isAmong(handle, {MPI_C_COMPLEX, MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX,
                       MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX,
                       MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX}))
    return complexOf(bytes, cccLongDouble);
  return {};
}

/// An mpi.h has the types with a size in their name only if its Fortran
/// compiler does.
Number numberInFortran(MPI_Datatype handle, size_t bytes) {
  bool isInteger = handle == MPI_INTEGER;
  bool isLogical = handle == MPI_LOGICAL;
  bool isReal = isAmong(handle, {MPI_REAL, MPI_DOUBLE_PRECISION});
  bool isComplex = isAmong(handle, {MPI_COMPLEX, MPI_DOUBLE_COMPLEX});
#ifdef MPI_INTEGER8
  isInteger |=
      isAmong(handle, {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8});
#endif
#ifdef MPI_LOGICAL8
  isLogical |=
      isAmong(handle, {MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8});
#endif
#ifdef MPI_REAL8
  isReal |= isAmong(handle, {MPI_REAL4, MPI_REAL8});
  isComplex |= isAmong(handle, {MPI_COMPLEX8, MPI_COMPLEX16});
#endif
#ifdef MPI_REAL16
  isReal |= handle == MPI_REAL16;
#endif
#ifdef MPI_COMPLEX32
  isComplex |= handle == MPI_COMPLEX32;
#endif
  if (isInteger || isLogical)
    return integer(kSigned, bytes, isLogical ? kLogical : kForFortranIntegers);
  if (isReal)
    return real(bytes, cccFloat128);
  return isComplex ? complexOf(bytes, cccFloat128) : Number{};
}

} // namespace

Number numberOf(MPI_Datatype handle, int combiner, size_t bytes) {
  if (combiner == MPI_COMBINER_F90_INTEGER)
    return integer(kSigned, bytes, kForFortranIntegers);
  // In 16 bytes these are x87's format or binary128, as the compiler chooses.
  if (combiner == MPI_COMBINER_F90_REAL)
    return real(bytes);
  if (combiner == MPI_COMBINER_F90_COMPLEX)
    return complexOf(bytes);
  Number number = numberInC(handle, bytes);
  return number.operators ? number : numberInFortran(handle, bytes);
}

} // namespace ccc::mpi
