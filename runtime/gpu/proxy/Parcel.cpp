#include "runtime/gpu/proxy/Parcel.h"

#include "runtime/gpu/proxy/Ring.h"

#include <cstring>

namespace ccc::proxy {

/// Moving a chunk of this length costs about as much as a piece of its own.
static constexpr uint32_t kLongestPackedChunk = 16 << 10;

Parcel::Parcel(const Cursor &message, uint64_t number, bool onDevice)
    : cursor(message), ordinal(number), bytesLeft(message.bytes()),
      isTaken(false) {
  const Route &route = message.route();
  slot = route.payloads + size_t{route.ring->slotOf(number)} * route.slotBytes;
  isPacked = !onDevice && bytesLeft <= message.chunks() * kLongestPackedChunk;
}

void Parcel::pack() const {
  std::byte *end = slot;
  for (uint32_t chunk = 0; isPacked && chunk < cursor.chunks(); ++chunk) {
    uint32_t bytes = cursor.chunkBytes(chunk);
    if (end != placeOf(chunk))
      std::memmove(end, placeOf(chunk), bytes);
    end += bytes;
  }
}

void Parcel::unpack() const {
  if (!isPacked)
    return;
  std::byte *start = slot + cursor.bytes();
  for (uint32_t chunk = cursor.chunks(); chunk-- > 0;) {
    uint32_t bytes = cursor.chunkBytes(chunk);
    start -= bytes;
    if (start != placeOf(chunk))
      std::memmove(placeOf(chunk), start, bytes);
  }
}

std::span<std::byte> Parcel::takePiece() {
  if (isPacked || bytesLeft == 0) {
    isTaken = true;
    return {slot, bytesLeft};
  }
  while (cursor.chunkBytes(nextChunk) == 0)
    ++nextChunk;
  std::byte *start = placeOf(nextChunk);
  uint32_t bytes = 0;
  do
    bytes += cursor.chunkBytes(nextChunk++);
  while (bytes != bytesLeft && start + bytes == placeOf(nextChunk));
  bytesLeft -= bytes;
  isTaken = bytesLeft == 0;
  return {start, bytes};
}

} // namespace ccc::proxy
