// The two links that run each way between this rank and one on another node.
// Only the thread that runs the rank touches them.
//
// A link's slots are at its sender. A message waits there, in a buffer of the
// pool or lent where it lies, until the receiver has a row that wants it and
// says where to put it. So the receiver keeps no buffer for a peer that is not
// sending, and a long message needs none at either end if the transport can
// reach the call's own memory.
//
// `ahead` counts messages past the next one, for a row that uses a link twice.

#ifndef CCC_RUNTIME_NETWORK_NETLINK_H
#define CCC_RUNTIME_NETWORK_NETLINK_H

#include "format/Rows.h"
#include "runtime/network/Line.h"
#include "runtime/network/Pool.h"

#include <array>
#include <span>
#include <vector>

namespace ccc::net {

class NetLink {
public:
  NetLink(Line line, Transport &transport, Pool &pool, uint32_t firstTransfer)
      : ownLine(std::move(line)), transport(transport), pool(pool),
        transfers{firstTransfer, firstTransfer} {}

  const Line &line() const { return ownLine; }
  /// Makes room for this many messages each way.
  void provideSlots(uint32_t depth);
  /// Numbers the sends, and the receives, that use this link.
  uint32_t nextTransfer(Direction direction) {
    return transfers[static_cast<size_t>(direction)]++;
  }

  bool hasRoom(uint32_t ahead) const {
    return queued + ahead - sent < outgoing.size();
  }
  /// Sends a buffer of the pool, and gives it back. Without bytes there is
  /// none. `waiting` counts the message until it is sent.
  void send(const Envelope &envelope, Payload buffer, uint32_t &waiting);
  /// Sends bytes from where they lie. They must stay until they are sent or
  /// recalled.
  void lend(const Envelope &envelope, std::byte *data, uint32_t &waiting);
  /// Whether this memory may be overwritten. If not, it soon may, whatever the
  /// peer's rows do.
  bool recall(std::span<const std::byte> memory);

  /// A message that has been announced, or null.
  const Envelope *peek(uint32_t ahead);
  /// After a `peek` that showed nothing, if no other will follow soon.
  void stopExpecting() { expecting = false; }
  bool isAccepted(uint32_t ahead) const { return released + ahead < accepted; }
  /// Has the first message that is not accepted, which `peek` has shown, put at
  /// `landing` if that is given and can be reached, or else in a buffer. False
  /// if none is free.
  bool accept(std::byte *landing);
  /// For one that is accepted.
  bool isWhole(uint32_t ahead);
  std::byte *payload(uint32_t ahead) {
    return incomingAt(released + ahead).payload.data;
  }
  void release();

  /// Drives the messages that are on their way. Returns whether any got on.
  bool advance();
  bool isSending() const { return sent < queued; }
  bool isReceiving() const { return expecting || received < accepted; }
  bool isInTransit() const { return isSending() || received < accepted; }
  pollfd awaited() { return ownLine.awaited(isSending(), isReceiving()); }
  /// As Connection::windDown.
  bool windDown() { return ownLine.windDown(); }
  /// After a failed call: it no longer touches that call's memory.
  void abandon();

  /// Its user's: whether it is on that user's list of links to drive.
  bool watched = false;
  /// Its user's: where the schedule made the latest send.
  uint32_t sendSite = 0;

private:
  struct Outgoing {
    Envelope envelope;
    Payload payload;
    enum : uint8_t { kLent, kInBuffer, kGone } place = kGone;
    uint32_t *waiting = nullptr;
  };
  struct Incoming {
    Envelope envelope;
    Payload payload;
    bool inBuffer = false;
    bool early = false;
  };

  Outgoing &outgoingAt(uint64_t number) {
    return outgoing[number & (outgoing.size() - 1)];
  }
  Incoming &incomingAt(uint64_t number) {
    return incoming[number & (incoming.size() - 1)];
  }
  void enqueue(const Outgoing &message);
  void moveToBuffer(Outgoing &message);
  void letGo(Outgoing &message);
  bool deliverNext(Connection &connection);
  void push(Connection &connection);
  void acceptAs(Connection &connection, const Incoming &message);
  void acceptEarly(Connection &connection);

  Line ownLine;
  Transport &transport;
  Pool &pool;
  std::vector<Outgoing> outgoing;
  std::vector<Incoming> incoming;
  /// The messages that have got so far. None exceeds the one before it.
  uint64_t queued = 0, announced = 0, delivered = 0, sent = 0;
  uint64_t accepted = 0, received = 0, released = 0;
  /// A row waits for a message that has not been announced.
  bool expecting = false;
  std::array<uint32_t, 2> transfers;
};

} // namespace ccc::net

#endif // CCC_RUNTIME_NETWORK_NETLINK_H
