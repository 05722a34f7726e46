// One end of a link in shared memory: a ring of slots that one rank fills and
// another drains. Only the thread that runs the rank touches its end.
//
// A slot's first cache line holds a flag, the header and any payload of up to
// 40 bytes, so a tiny message costs one line under either protocol. A longer
// payload follows in one piece under `simple`. Under `ll` it continues in lines
// that each carry the flag, so that they can all be fetched at once. A flag is
// the message's 64-bit number, so it never wraps and is never cleared.
//
// `ahead` counts messages past the next one, for a row that uses a link twice.

#ifndef CCC_RUNTIME_TRANSPORT_SHAREDLINK_H
#define CCC_RUNTIME_TRANSPORT_SHAREDLINK_H

#include "format/Rows.h"
#include "runtime/base/Doorbell.h"
#include "runtime/transport/Message.h"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace ccc {

class SharedLink {
  static constexpr size_t kLine = 64;
  static constexpr size_t kInFirstLine = 40;
  static constexpr size_t kInLaterLine = 56;

  struct alignas(kLine) FirstLine {
    std::atomic<uint64_t> flag;
    MessageHeader header;
    std::array<std::byte, kInFirstLine> payload;
  };
  struct alignas(kLine) LaterLine {
    std::atomic<uint64_t> flag;
    std::array<std::byte, kInLaterLine> payload;
  };
  static_assert(sizeof(FirstLine) == kLine && sizeof(LaterLine) == kLine);

  /// Two lines, since processors fetch them in pairs.
  struct alignas(2 * kLine) Credits {
    std::atomic<uint64_t> drained;
  };

public:
  /// The longest payload.
  static constexpr uint64_t capacity(Protocol protocol) {
    return protocol == Protocol::LL ? 2048 : 32768;
  }
  /// The size of the buffer that an `ll` payload is gathered in. Lines are
  /// copied whole, so it has room for one more.
  static constexpr size_t kStagingBytes = 2048 + kLine;

  /// A power of two that is at least `depth`.
  static uint32_t slotsFor(uint32_t depth);
  static size_t regionBytes(Protocol protocol, uint32_t slots);

  SharedLink(const LinkEnd &end, std::byte *region, uint32_t slots,
             Doorbell &peerBell);

  const LinkEnd &end() const { return ownEnd; }
  /// Numbers the sends and receives that use this link.
  uint32_t nextTransfer() { return transfers++; }

  /// Whether a payload of this length passes through a staging buffer.
  bool stages(uint64_t bytes) const {
    return ownEnd.protocol == Protocol::LL && bytes > kInFirstLine;
  }
  /// Where a payload that is not staged lies.
  std::byte *payload(uint32_t ahead, uint64_t bytes) const {
    FirstLine *first = slot(ahead);
    return bytes <= kInFirstLine ? first->payload.data()
                                 : reinterpret_cast<std::byte *>(first + 1);
  }

  bool hasRoom(uint32_t ahead) {
    if (moved + ahead - knownDrained <= slotMask)
      return true;
    // Pairs with `release`: the receiver has finished with those slots.
    knownDrained = credits->drained.load(std::memory_order_acquire);
    return moved + ahead - knownDrained <= slotMask;
  }

  /// Sends the next message. `staging` is read if the payload is staged.
  void publish(const MessageHeader &header, const std::byte *staging,
               uint64_t bytes) {
    FirstLine *first = slot(0);
    ++moved;
    first->header = header;
    if (stages(bytes))
      std::memcpy(first->payload.data(), staging, kInFirstLine);
    // Pairs with `peek`: the header and the payload so far are written.
    first->flag.store(moved, std::memory_order_release);
    if (stages(bytes))
      forEachLaterLine(first, bytes, [&](LaterLine &line, uint64_t offset) {
        std::memcpy(line.payload.data(), staging + offset, kInLaterLine);
        // Pairs with `isWhole`.
        line.flag.store(moved, std::memory_order_release);
      });
    peerBell->ring();
  }

  /// The header of a message that has started to arrive, or null.
  const MessageHeader *peek(uint32_t ahead) const {
    const FirstLine *first = slot(ahead);
    // Pairs with `publish`.
    bool arrived =
        first->flag.load(std::memory_order_acquire) == moved + ahead + 1;
    return arrived ? &first->header : nullptr;
  }

  /// Whether the lines after the first are there. It reads them all, so that
  /// their cache misses overlap.
  bool isWhole(uint32_t ahead, uint64_t bytes) const {
    bool whole = true;
    if (stages(bytes))
      forEachLaterLine(slot(ahead), bytes, [&](LaterLine &line, uint64_t) {
        // Pairs with `publish`.
        whole &= line.flag.load(std::memory_order_acquire) == moved + ahead + 1;
      });
    return whole;
  }

  /// Gathers a staged payload that is whole.
  void unpack(uint32_t ahead, std::byte *staging, uint64_t bytes) const {
    FirstLine *first = slot(ahead);
    std::memcpy(staging, first->payload.data(), kInFirstLine);
    forEachLaterLine(first, bytes, [&](LaterLine &line, uint64_t offset) {
      std::memcpy(staging + offset, line.payload.data(), kInLaterLine);
    });
  }

  /// Hands the next message's slot back.
  void release() {
    // Pairs with `hasRoom`.
    credits->drained.store(++moved, std::memory_order_release);
    peerBell->ring();
  }

private:
  static uint32_t slotBytesFor(Protocol protocol);

  FirstLine *slot(uint32_t ahead) const {
    return reinterpret_cast<FirstLine *>(slots + ((moved + ahead) & slotMask) *
                                                     slotBytes);
  }

  template <typename Visit>
  static void forEachLaterLine(FirstLine *first, uint64_t bytes, Visit visit) {
    auto *line = reinterpret_cast<LaterLine *>(first + 1);
    for (uint64_t offset = kInFirstLine; offset < bytes; offset += kInLaterLine)
      visit(*line++, offset);
  }

  std::byte *slots;
  Credits *credits;
  Doorbell *peerBell;
  /// Messages that this end has sent, or received.
  uint64_t moved = 0;
  uint64_t knownDrained = 0;
  uint32_t slotMask;
  uint32_t slotBytes;
  LinkEnd ownEnd;
  uint32_t transfers = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_TRANSPORT_SHAREDLINK_H
