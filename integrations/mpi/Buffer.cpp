#include "integrations/mpi/Buffer.h"

#include <algorithm>

namespace ccc::mpi {

void Side::prepare(MPI_Comm quiet, int ranks) {
  quietComm = quiet;
  table.lengths.resize(ranks);
  table.offsets.resize(ranks);
}

std::optional<Buffer> Side::uneven(const void *address, Integers counts,
                                   Integers displacements,
                                   MPI_Datatype handle) {
  const Datatype *type = describe(handle);
  if (!type || !counts || !displacements)
    return std::nullopt;
  size_t bytes = 0;
  int64_t lowest = INT64_MAX;
  for (int peer = 0; peer < std::ssize(table.lengths); ++peer) {
    size_t &length = table.lengths[peer];
    if (counts[peer] < 0 ||
        __builtin_mul_overflow(counts[peer], type->bytes, &length) ||
        __builtin_add_overflow(bytes, length, &bytes))
      return std::nullopt;
    // An empty block's displacement means nothing.
    table.offsets[peer] =
        length ? static_cast<size_t>(displacements[peer]) * type->extent : 0;
    if (length)
      lowest = std::min(lowest, static_cast<int64_t>(table.offsets[peer]));
  }
  // libccc has no negative displacements.
  size_t start = bytes ? lowest : 0;
  for (size_t &offset : table.offsets)
    offset -= start;
  Buffer buffer{displaced(address, start), type, bytes, &table,
                bytes != 0 && !type->dense};
  return isRefused(address, buffer) ? std::nullopt : std::optional(buffer);
}

} // namespace ccc::mpi
