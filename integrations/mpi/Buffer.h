// An MPI buffer argument, and how it reaches libccc, which wants plain aligned
// bytes. Whether a buffer needs a packed copy is each rank's own affair: the
// others see the same bytes either way.

#ifndef CCC_INTEGRATIONS_MPI_BUFFER_H
#define CCC_INTEGRATIONS_MPI_BUFFER_H

#include "integrations/mpi/Communicator.h"
#include "integrations/mpi/Datatype.h"

#include <cstddef>
#include <cstdint>
#include <memory>

namespace ccc::mpi {

/// `blocks` arrays of `count` elements, end to end. The default is a buffer
/// that this rank does not have.
struct Buffer {
  /// May be MPI_BOTTOM.
  void *address = nullptr;
  MPI_Datatype type{};
  int count = 0;
  int blocks = 0;
  size_t blockBytes = 0;
  /// libccc can use `address` as it is.
  bool usable = true;

  /// For a call that only moves bytes.
  static Buffer ofBytes(const void *address, int count, const Datatype &type,
                        int blocks = 1) {
    size_t bytes = count * type.bytes;
    return {const_cast<void *>(address), type.handle, count, blocks, bytes,
            type.dense || bytes == 0};
  }

  /// For a reduction, whose elements must be aligned.
  static Buffer ofNumbers(const void *address, int count, const Datatype &type,
                          int blocks = 1) {
    Buffer buffer = ofBytes(address, count, type, blocks);
    buffer.usable =
        (reinterpret_cast<uintptr_t>(address) & (type.alignment - 1)) == 0;
    return buffer;
  }

  Buffer block(int index) const {
    auto stride =
        usable ? static_cast<MPI_Aint>(blockBytes) : extentOf(type) * count;
    // In integers, because MPI_BOTTOM is a null pointer.
    auto start = reinterpret_cast<MPI_Aint>(address) + stride * index;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto *pointer = reinterpret_cast<void *>(start);
    return {pointer, type, count, 1, blockBytes, usable};
  }

  /// Field by field, so that a slow path's copy does not force the original out
  /// of the fast path's registers.
  Buffer copy() const {
    return {address, type, count, blocks, blockBytes, usable};
  }
};

/// Stands in for a buffer, with a packed copy if it is not usable as it is. The
/// functions return MPI error codes.
class Staging {
public:
  Staging(const Communicator &communicator, const Buffer &buffer)
      : communicator(communicator), buffer(buffer) {}

  int allocate();
  int pack() { return transfer(Direction::Pack); }
  int unpack() { return transfer(Direction::Unpack); }
  void *data() const { return buffer.usable ? buffer.address : packed.get(); }

private:
  enum class Direction : uint8_t { Pack, Unpack };
  int transfer(Direction direction);

  const Communicator &communicator;
  Buffer buffer;
  std::unique_ptr<std::byte[]> packed;
};

template <typename Call>
[[gnu::noinline]] int runStaged(Communicator &communicator, Buffer in,
                                Buffer out, Call call) {
  Staging input(communicator, in), output(communicator, out);
  if (input.allocate() != MPI_SUCCESS || output.allocate() != MPI_SUCCESS)
    return communicator.abandon(MPI_ERR_NO_MEM,
                                "no memory for a packed copy of a buffer");
  if (int code = input.pack(); code != MPI_SUCCESS)
    return communicator.abandon(code, "MPI cannot pack the send buffer");
  if (int code = communicator.run([&](cccComm_t comm) {
        return call(input.data(), output.data(), comm);
      });
      code != MPI_SUCCESS)
    return code;
  if (int code = output.unpack(); code != MPI_SUCCESS)
    return communicator.abandon(code, "MPI cannot fill the receive buffer");
  return MPI_SUCCESS;
}

/// Runs `call(void *in, void *out, cccComm_t)` and returns an MPI error code.
template <typename Call>
[[gnu::always_inline]] inline int run(Communicator &communicator,
                                      const Buffer &in, const Buffer &out,
                                      Call call) {
  if (!in.usable || !out.usable) [[unlikely]]
    return runStaged(communicator, in.copy(), out.copy(), call);
  return communicator.run(
      [&](cccComm_t comm) { return call(in.address, out.address, comm); });
}

} // namespace ccc::mpi

#endif // CCC_INTEGRATIONS_MPI_BUFFER_H
