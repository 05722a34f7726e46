// The two links that carry tagged messages between this rank and one other, in
// shared memory or over the network. Unlike a row, its user does not know what
// comes next, so each message says what it is.

#ifndef CCC_RUNTIME_ENGINE_TAGGEDLINK_H
#define CCC_RUNTIME_ENGINE_TAGGEDLINK_H

#include "runtime/network/Network.h"
#include "runtime/transport/LinkTable.h"

#include <algorithm>
#include <optional>

namespace ccc {

/// What one message on such a link says.
struct Note {
  enum Kind : uint8_t {
    /// A short message of `value` bytes, which are the payload.
    kWhole,
    /// The sender has a message of `value` bytes.
    kOffer,
    /// The receiver wants the message of offer number `value`.
    kGrant,
    /// The next `value` bytes of the oldest granted message are the payload.
    kPiece,
    /// The receiver no longer keeps `value` of the short messages.
    kCredit,
  };

  Kind kind = kWhole;
  uint64_t value = 0;
  /// For the first two kinds.
  uint32_t tag = 0;
  uint8_t type = 0;

  uint64_t payloadBytes() const {
    return kind == kWhole || kind == kPiece ? value : 0;
  }
  MessageHeader header() const {
    return {{tag, static_cast<uint32_t>(type) << 8 | kind}, value};
  }
  static Note of(const MessageHeader &header) {
    return {static_cast<Kind>(header.stamp.arguments), header.blockBytes,
            header.stamp.call,
            static_cast<uint8_t>(header.stamp.arguments >> 8)};
  }
};

class TaggedLink {
public:
  TaggedLink() = default;
  TaggedLink(const TaggedLink &) = delete;

  Status connect(LinkTable &links, uint32_t peer) {
    constexpr uint16_t kPort = kTransferPort + 1;
    constexpr uint32_t kChannel = 0, kDepth = 1;
    if (!links.isLocal(peer))
      return links.network()->pool().provide(0).map([&] {
        remote = &links.network()->connect(peer, kChannel, kPort, 0, kDepth);
      });
    auto connectEnd = [&](SharedLink *&end, Direction direction) {
      return links
          .connect({peer, kPort, Protocol::Simple, direction}, kChannel, kDepth)
          .map([&](SharedLink *link) { end = link; });
    };
    return connectEnd(out, Direction::Send).and_then([&] {
      return connectEnd(in, Direction::Receive);
    });
  }
  /// Null within a node.
  const net::Line *line() const { return remote ? &remote->line() : nullptr; }

  bool hasRoom() const { return remote ? remote->hasRoom(0) : out->hasRoom(0); }
  /// The payload must stay until `hasSent` the number that this returns.
  uint64_t send(const Note &note, std::byte *payload = nullptr) {
    uint64_t bytes = note.payloadBytes();
    if (remote) {
      remote->lend({note.header(), static_cast<uint32_t>(bytes)}, payload,
                   unsent);
    } else {
      std::copy_n(payload, bytes, out->outgoing(0, bytes));
      out->publish(note.header(), nullptr, bytes);
    }
    return ++queued;
  }
  bool hasSent(uint64_t number) const { return number <= queued - unsent; }

  /// The next message, if it has begun to arrive.
  std::optional<Note> peek() const {
    if (!remote) {
      const MessageHeader *header = in->peek(0);
      return header ? std::optional(Note::of(*header)) : std::nullopt;
    }
    const net::Envelope *envelope = remote->peek(0);
    if (!envelope)
      return std::nullopt;
    Note note = Note::of(envelope->header);
    // The envelope decides how much the network writes.
    if (envelope->bytes != 0)
      note = {note.kind == Note::kWhole ? Note::kWhole : Note::kPiece,
              envelope->bytes, note.tag, note.type};
    return note;
  }
  /// Its payload, once that is whole. If `landing` is given, it may lie there.
  std::optional<const std::byte *> fetch(const Note &note,
                                         std::byte *landing) const {
    if (!remote)
      return in->fetch(0, note.payloadBytes());
    if ((remote->isAccepted(0) || remote->accept(landing)) &&
        remote->isWhole(0))
      return remote->payload(0);
    return std::nullopt;
  }
  void release(const Note &note) const {
    if (remote)
      remote->release();
    else
      in->release(note.payloadBytes());
  }

  /// Drives the messages that are on their way. Returns whether any got on.
  bool advance() const { return remote && remote->advance(); }
  /// Whether a message is half here, and may hold a buffer of the pool.
  bool isFetching() const { return remote && remote->isAccepted(0); }
  /// Nobody will `peek` for a while, so arrivals must not end a sleep.
  void rest() const {
    if (remote)
      remote->stopExpecting();
  }
  void abandon() const {
    if (remote)
      remote->abandon();
  }

private:
  SharedLink *out = nullptr;
  SharedLink *in = nullptr;
  net::NetLink *remote = nullptr;
  uint64_t queued = 0;
  uint32_t unsent = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_TAGGEDLINK_H
