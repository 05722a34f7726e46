#include "integrations/mpi/Datatype.h"

#include "integrations/mpi/Numbers.h"

namespace ccc::mpi {
namespace {

/// How the type was made, or MPI_UNDEFINED if with large counts.
int combinerOf(MPI_Datatype handle) {
  static const auto largeEnvelope =
      findInMpi<MPI_Datatype, MPI_Count *, MPI_Count *, MPI_Count *,
                MPI_Count *, int *>("PMPI_Type_get_envelope_c");
  int combiner = MPI_UNDEFINED;
  // The older call fails on a type that was made with large counts.
  if (largeEnvelope) {
    MPI_Count integers = 0, addresses = 0, largeCounts = 0, types = 0;
    largeEnvelope(handle, &integers, &addresses, &largeCounts, &types,
                  &combiner);
    return largeCounts > 0 ? MPI_UNDEFINED : combiner;
  }
  int integers = 0, addresses = 0, types = 0;
  PMPI_Type_get_envelope(handle, &integers, &addresses, &types, &combiner);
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

MPI_Aint extentOf(MPI_Datatype handle) {
  MPI_Aint lowerBound = 0, extent = 0;
  PMPI_Type_get_extent(handle, &lowerBound, &extent);
  return extent;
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

/// MPI has no query for whether a handle is a committed type, but packing
/// checks that.
bool isCommitted(MPI_Datatype handle, MPI_Comm quiet) {
  if (handle == MPI_DATATYPE_NULL || handle == MPI_Datatype{})
    return false;
  char in = 0, out = 0;
  int position = 0;
  return PMPI_Pack(&in, 0, handle, &out, 1, &position, quiet) == MPI_SUCCESS;
}

} // namespace

const Datatype *DatatypeCache::describe(MPI_Datatype handle, MPI_Comm quiet) {
  if (!isCommitted(handle, quiet))
    return nullptr;
  int combiner = combinerOf(handle);
  size_t bytes = bytesOf(handle);
  bool lasts = isPredefined(combiner);
  Datatype &type =
      lasts ? predefined[replacements++ % predefined.size()] : derived;
  type = {handle, bytes, extentOf(handle), isDense(handle, combiner),
          lasts ? numberOf(handle, combiner, bytes) : Number{}};
  return &type;
}

} // namespace ccc::mpi
