// One end of a link in shared memory: a ring of slots that one rank fills and
// another drains. Only the thread that runs the rank touches its end.
//
// A slot's first cache line holds a flag, the header and any payload of up to
// 40 bytes, so a tiny message costs one line under either protocol. A flag is
// the message's 64-bit number, so it never wraps and is never cleared.
//
// Under `ll` a longer payload continues in lines that each carry the flag, so
// that they can all be fetched at once.
//
// Under `simple` it lies in a buffer that the first line names. The links that
// run each way between two ranks share their buffers: a receiver keeps the one
// that it has just read for its own next message, and returns another with the
// credit. Each link always has a buffer for each slot.
//
// A payload for several readers may instead lie in the sender's FanOut.
//
// A lent message takes no buffer: its first line says where the payload lies in
// the sender's own memory, and its credit says that it has been read.
//
// `ahead` counts messages past the next one, for a row that uses a link twice.

#ifndef CCC_RUNTIME_TRANSPORT_SHAREDLINK_H
#define CCC_RUNTIME_TRANSPORT_SHAREDLINK_H

#include "format/Limits.h"
#include "format/Rows.h"
#include "runtime/base/Doorbell.h"
#include "runtime/transport/Capacity.h"
#include "runtime/transport/ColdWrites.h"
#include "runtime/transport/FreePayloads.h"
#include "runtime/transport/Message.h"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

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

  /// Written by the receiver. Aligned to two lines, since processors fetch them
  /// in pairs.
  struct alignas(2 * kLine) Credits {
    std::atomic<uint64_t> drained;
    /// For each slot, the buffer that its last credit came with.
    std::array<uint16_t, limits::kDepth> returned;
  };
  static constexpr uint16_t kNoBuffer = UINT16_MAX;
  /// Set in the number of a buffer of the sender's FanOut.
  static constexpr uint16_t kFannedOut = 1 << 15;

public:
  /// A little more than the capacity, so that buffers start in different sets
  /// of the cache.
  static constexpr size_t kBufferStride = 32768 + 2 * kLine;

  /// The longest payload.
  static constexpr uint64_t capacity(Protocol protocol) {
    return hostSlotBytes(protocol, /*allRemote=*/false);
  }

  /// A power of two that is at least `depth`.
  static uint32_t slotsFor(uint32_t depth);
  /// A region holds the links that run each way between two ranks.
  static size_t regionBytes(Protocol protocol, uint32_t slots);

  /// `reverse` is this rank's sending end in the same region, or null if this
  /// is that end.
  SharedLink(const LinkEnd &end, uint32_t ownRank, std::byte *region,
             uint32_t slotCount, Doorbell &peerBell, SharedLink *reverse);

  /// Before the first message, with the same number at both ends.
  void countFrom(uint32_t first) { moved = knownDrained = transfers = first; }

  /// For a receiving end, before the first message.
  void seeFanOut(std::byte *peerRegion) { peerFanOut = peerRegion; }

  const LinkEnd &end() const { return ownEnd; }
  /// Numbers the sends and receives that use this link.
  uint32_t nextTransfer() { return transfers++; }

  /// Whether a payload of this length passes through a staging buffer.
  bool stages(uint64_t bytes) const {
    return ownEnd.protocol == Protocol::LL && bytes > kInFirstLine;
  }
  /// Where to write a payload that is not staged. There must be room.
  std::byte *outgoing(uint32_t ahead, uint64_t bytes) const {
    return bytes <= kInFirstLine ? slot(ahead)->payload.data()
                                 : buffer(free.next(ahead));
  }
  /// Null if the next message's buffer is in this rank's cache.
  ColdWrites *coldWrites() { return free.hasWarm() ? nullptr : &writes; }
  /// Where a payload that is not staged has arrived. Its first lines are asked
  /// for at once, and for writing, since this rank's next message will fill
  /// them.
  std::byte *fetch(uint32_t ahead, uint64_t bytes) const {
    FirstLine *first = slot(ahead);
    if (bytes <= kInFirstLine)
      return first->payload.data();
    uint16_t number = bufferOf(*first);
    if (number >= kFannedOut)
      return peerFanOut + (number - kFannedOut) * kBufferStride;
    std::byte *payload = buffer(number);
    for (uint64_t offset = 0; bytes <= kFetchedAtOnce && offset < bytes;
         offset += kLine)
      prefetchForWriting(payload + offset);
    return payload;
  }
  /// In an idle moment: takes the lines that a next message of this length will
  /// need from the peer's cache.
  void claimNextSlot(uint64_t bytes) const {
    prefetchForWriting(slot(0));
    if (stages(bytes))
      forEachLaterLine(slot(0), bytes, [](LaterLine &line, uint64_t, auto) {
        prefetchForWriting(&line);
      });
  }

  bool hasRoom(uint32_t ahead) {
    if (moved + ahead - knownDrained <= slotMask) [[likely]]
      return true;
    collectCredits();
    return moved + ahead - knownDrained <= slotMask;
  }

  /// Sends the next message. `staging` is read if the payload is staged.
  [[gnu::always_inline]] void
  publish(MessageHeader header, const std::byte *staging, uint64_t bytes) {
    FirstLine *first = slot(0);
    ++moved;
    first->header = header;
    if (stages(bytes)) {
      std::memcpy(first->payload.data(), staging, kInFirstLine);
    } else if (bytes > kInFirstLine) {
      uint16_t number = free.take();
      std::memcpy(first->payload.data(), &number, sizeof number);
    }
    // Pairs with `peek`: the header and the payload so far are written.
    first->flag.store(moved, std::memory_order_release);
    if (stages(bytes))
      forEachLaterLine(
          first, bytes, [&](LaterLine &line, uint64_t offset, auto length) {
            std::memcpy(line.payload.data(), staging + offset, length);
            // Pairs with `isWhole`.
            line.flag.store(moved, std::memory_order_release);
          });
    peerBell->ring();
    // Now, the cache miss overlaps with the wait for an answer.
    if (moved - knownDrained > slotMask) [[unlikely]]
      collectCredits();
  }

  // These two send a message whose payload lies elsewhere, and return its
  // number.
  uint64_t lend(const MessageHeader &header, const Loan &loan) {
    return publishPlace(
        {header.stamp, header.blockBytes | MessageHeader::kLent}, loan);
  }
  uint64_t publishFannedOut(const MessageHeader &header, uint16_t number) {
    return publishPlace(header, static_cast<uint16_t>(kFannedOut + number));
  }
  /// Whether the receiver has finished with the message of this number.
  bool hasDrained(uint64_t number) {
    if (knownDrained < number)
      collectCredits();
    return knownDrained >= number;
  }

  /// The header of a message that has started to arrive, or null.
  const MessageHeader *peek(uint32_t ahead) const {
    const FirstLine *first = slot(ahead);
    // Pairs with `publish`.
    bool arrived =
        first->flag.load(std::memory_order_acquire) == moved + ahead + 1;
    return arrived ? &first->header : nullptr;
  }

  /// These two are for a message that has arrived.
  bool isLent(uint32_t ahead) const { return slot(ahead)->header.isLent(); }
  Loan loanAt(uint32_t ahead) const {
    Loan loan;
    std::memcpy(&loan, slot(ahead)->payload.data(), sizeof loan);
    return loan;
  }

  /// Whether the lines after the first are there. It reads them all, so that
  /// their cache misses overlap.
  bool isWhole(uint32_t ahead, uint64_t bytes) const {
    bool whole = true;
    if (stages(bytes))
      forEachLaterLine(slot(ahead), bytes,
                       [&](LaterLine &line, uint64_t, auto) {
                         // Pairs with `publish`.
                         whole &= line.flag.load(std::memory_order_acquire) ==
                                  moved + ahead + 1;
                       });
    return whole;
  }

  /// Gathers a staged payload that is whole.
  void unpack(uint32_t ahead, std::byte *staging, uint64_t bytes) const {
    FirstLine *first = slot(ahead);
    std::memcpy(staging, first->payload.data(), kInFirstLine);
    forEachLaterLine(
        first, bytes, [&](LaterLine &line, uint64_t offset, auto length) {
          std::memcpy(staging + offset, line.payload.data(), length);
        });
  }

  /// Hands back the slot of the next message, whose payload had this length;
  /// 0 if it was lent.
  void release(uint64_t bytes) {
    if (ownEnd.protocol == Protocol::Simple)
      credits->returned[moved & slotMask] =
          bytes > kInFirstLine && bufferOf(*slot(0)) < kFannedOut
              ? reverse->trade(bufferOf(*slot(0)))
              : kNoBuffer;
    // Pairs with `collectCredits`.
    credits->drained.store(++moved, std::memory_order_release);
    peerBell->ring();
  }

private:
  /// In a longer payload the processor finds the stream by itself.
  static constexpr uint64_t kFetchedAtOnce = 4096;

  /// Processors that lack it take it for a NOP.
  static void prefetchForWriting(const void *line) {
    asm volatile("prefetchw (%0)" : : "r"(line));
  }
  static uint32_t slotBytesFor(Protocol protocol);
  static size_t ringBytes(Protocol protocol, uint32_t slots);
  static uint16_t bufferOf(const FirstLine &first) {
    uint16_t number = 0;
    std::memcpy(&number, first.payload.data(), sizeof number);
    return number;
  }

  std::byte *buffer(uint16_t number) const {
    return buffers + number * kBufferStride;
  }
  template <typename Place>
  uint64_t publishPlace(const MessageHeader &header, const Place &place) {
    FirstLine *first = slot(0);
    first->header = header;
    std::memcpy(first->payload.data(), &place, sizeof place);
    // Pairs with `peek`: the header and the bytes at that place are written.
    first->flag.store(++moved, std::memory_order_release);
    peerBell->ring();
    return moved;
  }
  void collectCredits();
  /// Returns a cold buffer for one that this rank has just read, or that one.
  uint16_t trade(uint16_t justRead);

  FirstLine *slot(uint32_t ahead) const {
    return reinterpret_cast<FirstLine *>(slots + ((moved + ahead) & slotMask) *
                                                     slotBytes);
  }

  /// Passes each line, and the offset and length of what it holds. The last one
  /// overlaps that before, so that lengths are constants and nothing past the
  /// payload is touched.
  template <typename Visit>
  static void forEachLaterLine(FirstLine *first, uint64_t bytes, Visit visit) {
    auto *line = reinterpret_cast<LaterLine *>(first + 1);
    if (bytes < kInLaterLine)
      return visit(*line, bytes - kInFirstLine,
                   std::integral_constant<size_t, kInFirstLine>());
    std::integral_constant<size_t, kInLaterLine> whole;
    for (uint64_t offset = kInFirstLine; offset + whole < bytes;
         offset += whole)
      visit(*line++, offset, whole);
    visit(*line, bytes - whole, whole);
  }

  std::byte *slots;
  std::byte *buffers;
  Credits *credits;
  Doorbell *peerBell;
  /// Messages that this end has sent, or received.
  uint64_t moved = 0;
  uint64_t knownDrained = 0;
  uint32_t slotMask;
  uint32_t slotBytes;
  LinkEnd ownEnd;
  uint32_t transfers = 0;
  FreePayloads free;
  SharedLink *reverse;
  ColdWrites writes;
  std::byte *peerFanOut = nullptr;
};

} // namespace ccc

#endif // CCC_RUNTIME_TRANSPORT_SHAREDLINK_H
