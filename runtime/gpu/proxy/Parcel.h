// How a message in a slot crosses the network. Its chunks lie far apart, and
// only their bytes are sent: short ones moved together as one piece, and long
// ones, or those in a GPU's memory, as a piece for each stretch without a gap.
// Both ends come to the same pieces, and every message has at least one.

#ifndef CCC_RUNTIME_GPU_PROXY_PARCEL_H
#define CCC_RUNTIME_GPU_PROXY_PARCEL_H

#include "runtime/gpu/proxy/Cursor.h"

#include <cstddef>
#include <cstdint>
#include <span>

namespace ccc::proxy {

class Parcel {
public:
  Parcel() = default;
  /// `number` is the message's on its link.
  Parcel(const Cursor &message, uint64_t number, bool onDevice);

  const Cursor &message() const { return cursor; }
  uint64_t number() const { return ordinal; }

  /// The sender calls the first before any piece leaves, and the receiver the
  /// second after all have come.
  void pack() const;
  void unpack() const;
  /// Only while it `hasPieces`.
  std::span<std::byte> takePiece();
  bool hasPieces() const { return !isTaken; }

private:
  std::byte *placeOf(uint32_t chunk) const {
    return slot + size_t{chunk} * cursor.route().chunkStride;
  }

  Cursor cursor;
  uint64_t ordinal = 0;
  std::byte *slot = nullptr;
  uint32_t bytesLeft = 0;
  uint32_t nextChunk = 0;
  bool isPacked = false;
  bool isTaken = true;
};

} // namespace ccc::proxy

#endif // CCC_RUNTIME_GPU_PROXY_PARCEL_H
