#include "integrations/mpi/Buffer.h"

#include <array>
#include <climits>
#include <new>

namespace ccc::mpi {
namespace {

/// Any number of packed bytes as a count and a type, since a count is an int.
class PackedBytes {
public:
  explicit PackedBytes(size_t bytes) {
    if (bytes <= INT_MAX) {
      count = static_cast<int>(bytes);
      return;
    }
    constexpr size_t kPiece = size_t{1} << 30;
    std::array<MPI_Datatype, 2> types = {MPI_DATATYPE_NULL, MPI_PACKED};
    PMPI_Type_contiguous(kPiece, MPI_PACKED, types.data());
    std::array lengths = {static_cast<int>(bytes / kPiece),
                          static_cast<int>(bytes % kPiece)};
    std::array<MPI_Aint, 2> offsets = {
        0, static_cast<MPI_Aint>(bytes - bytes % kPiece)};
    PMPI_Type_create_struct(2, lengths.data(), offsets.data(), types.data(),
                            &type);
    PMPI_Type_commit(&type);
    PMPI_Type_free(types.data());
  }
  ~PackedBytes() {
    if (type != MPI_PACKED)
      PMPI_Type_free(&type);
  }
  PackedBytes(const PackedBytes &) = delete;
  PackedBytes &operator=(const PackedBytes &) = delete;

  int count = 1;
  MPI_Datatype type = MPI_PACKED;
};

} // namespace

int Staging::allocate() {
  if (buffer.usable)
    return MPI_SUCCESS;
  packed.reset(new (std::nothrow) std::byte[buffer.blockBytes * buffer.blocks]);
  return packed ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}

// A message to oneself, unlike MPI_Pack, has no limit of 2 GiB.
int Staging::transfer(Direction direction) {
  if (buffer.usable)
    return MPI_SUCCESS;
  PackedBytes bytes(buffer.blockBytes);
  int self = communicator.rank();
  int code = MPI_SUCCESS;
  for (int index = 0; index < buffer.blocks && code == MPI_SUCCESS; ++index) {
    Buffer from = buffer.block(index);
    Buffer to{packed.get() + index * buffer.blockBytes, bytes.type,
              bytes.count};
    if (direction == Direction::Unpack)
      std::swap(from, to);
    code = PMPI_Sendrecv(from.address, from.count, from.type, self, 0,
                         to.address, to.count, to.type, self, 0,
                         communicator.twin(), MPI_STATUS_IGNORE);
  }
  return code;
}

} // namespace ccc::mpi
