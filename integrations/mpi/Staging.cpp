#include "integrations/mpi/Staging.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <memory>
#include <new>
#include <numeric>

namespace ccc::mpi {
namespace {

constexpr size_t kPiece = size_t{1} << 30;

/// Any number of packed bytes as a count and a type, since a count is an int.
class PackedBytes {
public:
  explicit PackedBytes(size_t bytes) {
    if (bytes <= INT_MAX) {
      count = static_cast<int>(bytes);
      return;
    }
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

enum class Direction : uint8_t { Pack, Unpack };

/// Between `part`, which has no table, and `packed`. By messages to oneself,
/// which unlike MPI_Pack take MPI_BOTTOM and elements of over 2 GiB.
int transfer(const Communicator &communicator, Direction direction,
             const Buffer &part, std::byte *packed) {
  if (part.bytes == 0)
    return MPI_SUCCESS;
  bool packs = direction == Direction::Pack;
  const Datatype &type = *part.type;
  if (type.dense) {
    std::memcpy(packs ? packed : part.address, packs ? part.address : packed,
                part.bytes);
    return MPI_SUCCESS;
  }
  struct Message {
    void *address;
    int count;
    MPI_Datatype type;
  };
  size_t elements = part.bytes / type.bytes;
  size_t most = std::max<size_t>(kPiece / type.bytes, 1);
  int self = communicator.rank();
  int code = MPI_SUCCESS;
  for (size_t done = 0; done < elements && code == MPI_SUCCESS; done += most) {
    size_t count = std::min(most, elements - done);
    PackedBytes bytes(count * type.bytes);
    Message from{displaced(part.address, done * type.extent),
                 static_cast<int>(count), type.handle};
    Message to{packed + done * type.bytes, bytes.count, bytes.type};
    if (!packs)
      std::swap(from, to);
    code = PMPI_Sendrecv(from.address, from.count, from.type, self, 0,
                         to.address, to.count, to.type, self, 0,
                         communicator.twin(), MPI_STATUS_IGNORE);
  }
  return code;
}

/// Stands in for a buffer: as it is, or from `allocate` on with a packed copy.
class Staging {
public:
  explicit Staging(const Buffer &buffer) : buffer(buffer) {}

  /// Throws std::bad_alloc.
  void allocate() {
    if (packed || buffer.bytes == 0)
      return;
    packed = std::make_unique_for_overwrite<std::byte[]>(buffer.bytes);
    if (!buffer.table)
      return;
    Table &table = *buffer.table;
    places = table.offsets;
    std::exclusive_scan(table.lengths.begin(), table.lengths.end(),
                        table.offsets.begin(), size_t{0});
  }

  /// Returns an MPI error code.
  int copy(const Communicator &communicator, Direction direction) const {
    if (!packed || buffer.isComplete)
      return MPI_SUCCESS;
    if (!buffer.table)
      return transfer(communicator, direction, buffer, packed.get());
    const Table &table = *buffer.table;
    int code = MPI_SUCCESS;
    for (size_t peer = 0; peer < places.size() && code == MPI_SUCCESS; ++peer)
      code = transfer(communicator, direction,
                      buffer.part(places[peer], table.lengths[peer]),
                      packed.get() + table.offsets[peer]);
    return code;
  }

  void *data() const { return packed ? packed.get() : buffer.address; }

private:
  Buffer buffer;
  std::unique_ptr<std::byte[]> packed;
  /// The table's offsets in the buffer itself.
  std::vector<size_t> places;
};

} // namespace

int runStaged(Communicator &communicator, Buffer in, Buffer out,
              const Call &call) {
  if (!communicator.handle())
    return communicator.repeatFailure();
  if (in.isNull() || out.isNull())
    return communicator.raise(MPI_ERR_ARG, in.isNull()
                                               ? "the send buffer is NULL"
                                               : "the receive buffer is NULL");
  Staging input(in), output(out);
  cccResult_t result = cccInvalidArgument;
  for (bool copiesBoth : {false, true}) {
    // With nothing to pack, libccc has refused the buffers already.
    if (!copiesBoth && !in.needsPacking && !out.needsPacking)
      continue;
    try {
      if (copiesBoth || in.needsPacking)
        input.allocate();
      if (copiesBoth || out.needsPacking)
        output.allocate();
    } catch (const std::bad_alloc &) {
      return communicator.abandon(MPI_ERR_NO_MEM,
                                  "no memory for a packed copy of a buffer");
    }
    if (int code = input.copy(communicator, Direction::Pack))
      return communicator.abandon(code, "MPI cannot pack the send buffer");
    result = call(input.data(), output.data(), communicator.handle());
    if (result != cccInvalidArgument)
      break;
  }
  if (result == cccSuccess)
    if (int code = output.copy(communicator, Direction::Unpack))
      return communicator.abandon(code, "MPI cannot fill the receive buffer");
  return communicator.conclude(result);
}

} // namespace ccc::mpi
