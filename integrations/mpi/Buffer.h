// An MPI buffer argument, as the bytes that libccc is to move.

#ifndef CCC_INTEGRATIONS_MPI_BUFFER_H
#define CCC_INTEGRATIONS_MPI_BUFFER_H

#include "integrations/mpi/Datatype.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace ccc::mpi {

/// The counts or the displacements of a v-form, of any width.
class Integers {
public:
  template <typename T>
  Integers(const T *values) : values(values), wide(sizeof(T) == 8) {}

  int64_t operator[](int index) const {
    return wide ? static_cast<const int64_t *>(values)[index]
                : static_cast<const int *>(values)[index];
  }
  explicit operator bool() const { return values != nullptr; }
  bool operator==(const Integers &) const = default;

private:
  const void *values;
  bool wide;
};

/// A v-form's block for each rank, as libccc takes them.
struct Table {
  std::vector<size_t> lengths;
  std::vector<size_t> offsets;
};

/// In integers, because MPI_BOTTOM is a null pointer. `offset` may have wrapped
/// around, to be negative.
inline void *displaced(const void *address, size_t offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(address) +
                                  offset);
}

/// The default is a buffer that this rank does not have.
struct Buffer {
  /// May be MPI_BOTTOM.
  void *address = nullptr;
  /// May be null if there are no bytes.
  const Datatype *type = nullptr;
  /// Of data in all blocks, without gaps.
  size_t bytes = 0;
  /// In bytes. Without it, the elements lie end to end.
  Table *table = nullptr;
  /// libccc cannot use `address` as it is.
  bool needsPacking = false;
  /// What libccc delivers is here already, and the memory may be read-only.
  bool isComplete = false;

  /// So many bytes of data, from `offset` bytes into the memory.
  Buffer part(size_t offset, size_t length) const {
    return {displaced(address, offset), type, length, nullptr,
            length != 0 && !type->dense};
  }
  /// One of equal blocks, which have `count` elements each.
  Buffer block(int index, size_t count) const {
    return part(index * count * type->extent, count * type->bytes);
  }
  /// One of the table's blocks.
  Buffer block(int index) const {
    return part(table->offsets[index], table->lengths[index]);
  }
  bool isNull() const { return !address && bytes != 0 && type->dense; }
};

/// What a communicator keeps for the buffers that it sends, or for those that
/// it receives. A Buffer is valid until its Side makes the next.
///
/// The functions give nothing for arguments that the MPI refuses. Those must be
/// exactly the ones that it checks for: if it went on to run the call, it would
/// wait for ranks that are in libccc.
class Side {
public:
  /// `quiet` is a communicator that returns its errors.
  void prepare(MPI_Comm quiet, int ranks);

  const Datatype *describe(MPI_Datatype handle) {
    return types.find(handle, quietComm);
  }

  /// `blocks` arrays of `count` elements, end to end.
  static std::optional<Buffer> even(const void *address, MPI_Count count,
                                    const Datatype *type, int blocks = 1) {
    size_t bytes = 0;
    if (!type || count < 0 ||
        __builtin_mul_overflow(count, type->bytes, &bytes) ||
        __builtin_mul_overflow(bytes, blocks, &bytes))
      return std::nullopt;
    Buffer buffer{const_cast<void *>(address), type, bytes, nullptr,
                  bytes != 0 && !type->dense};
    return isRefused(address, buffer) ? std::nullopt : std::optional(buffer);
  }
  std::optional<Buffer> even(const void *address, MPI_Count count,
                             MPI_Datatype type, int blocks = 1) {
    return even(address, count, describe(type), blocks);
  }

  /// A block for each rank.
  std::optional<Buffer> uneven(const void *address, Integers counts,
                               Integers displacements, MPI_Datatype handle);

  Table table;

private:
  /// Open MPI does not look for null pointers, and MPICH overlooks whatever has
  /// no bytes.
  static bool isRefused(const void *given, const Buffer &buffer) {
    if (given == MPI_IN_PLACE)
      return !kIsMpich || buffer.bytes != 0;
    return kIsMpich && buffer.isNull();
  }

  MPI_Comm quietComm = MPI_COMM_NULL;
  DatatypeCache types;
};

/// Whether the MPI refuses a call because its two buffers are one, without
/// MPI_IN_PLACE. Where it does not, libccc runs the call.
inline bool isRefusedAlias(const Buffer &in, const Buffer &out) {
  return kIsMpich && in.address == out.address && in.bytes != 0 &&
         in.type->dense && in.type->handle == out.type->handle;
}

} // namespace ccc::mpi

#endif // CCC_INTEGRATIONS_MPI_BUFFER_H
