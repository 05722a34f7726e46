// A rank's buffers for payloads that go to several ranks of its node. Such a
// payload is written once, and the message on each link names its buffer.
//
// A sender that finds no buffer free copies as usual, so this adds no wait.

#ifndef CCC_RUNTIME_TRANSPORT_FANOUT_H
#define CCC_RUNTIME_TRANSPORT_FANOUT_H

#include "runtime/transport/SharedLink.h"

#include <array>
#include <vector>

namespace ccc {

class FanOut {
public:
  /// As many as a link has slots, so that one set of readers never runs short.
  static constexpr uint32_t kBuffers = kHostSlots;
  static constexpr size_t kRegionBytes = kBuffers * SharedLink::kBufferStride;

  /// Until then no buffer is free.
  void open(std::byte *ownRegion) { region = ownRegion; }
  /// After it, a payload for this many readers allocates nothing.
  void reserve(size_t readers) {
    for (std::vector<Message> &messages : unread)
      messages.reserve(readers);
  }

  /// Where to write the next payload; null while an earlier one there is
  /// unread.
  std::byte *outgoing() {
    std::vector<Message> &messages = unread[next];
    while (!messages.empty() &&
           messages.back().link->hasDrained(messages.back().number))
      messages.pop_back();
    return region && messages.empty()
               ? region + next * SharedLink::kBufferStride
               : nullptr;
  }
  /// Sends that payload on a `simple` link that has room.
  void publish(SharedLink &link, const MessageHeader &header) {
    unread[next].push_back({&link, link.publishFannedOut(header, next)});
  }
  /// After the payload's last reader.
  void advance() { next = (next + 1) % kBuffers; }

  /// Its readers' caches hold every buffer.
  ColdWrites &coldWrites() { return writes; }

private:
  struct Message {
    SharedLink *link;
    uint64_t number;
  };

  std::byte *region = nullptr;
  uint16_t next = 0;
  std::array<std::vector<Message>, kBuffers> unread;
  ColdWrites writes;
};

} // namespace ccc

#endif // CCC_RUNTIME_TRANSPORT_FANOUT_H
