#include "runtime/network/NetLink.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace ccc::net {

void NetLink::provideSlots(uint32_t depth) {
  constexpr uint32_t kLeastSlots = 16;
  size_t slots = std::bit_ceil(std::max(depth, kLeastSlots));
  if (slots <= outgoing.size())
    return;
  // A request may have messages on their way. Whatever its number, each is in
  // its slot again if the ring is repeated.
  auto grow = [slots](auto &ring) {
    size_t old = ring.size();
    ring.resize(slots);
    for (size_t i = old; old != 0 && i < slots; ++i)
      ring[i] = ring[i - old];
  };
  incoming.reserve(slots);
  grow(outgoing);
  grow(incoming);
}

void NetLink::send(const Envelope &envelope, Payload buffer,
                   uint32_t &waiting) {
  enqueue({envelope, buffer,
           envelope.bytes ? Outgoing::kInBuffer : Outgoing::kGone, &waiting});
}

void NetLink::lend(const Envelope &envelope, std::byte *data,
                   uint32_t &waiting) {
  enqueue({envelope,
           {data},
           envelope.bytes ? Outgoing::kLent : Outgoing::kGone,
           &waiting});
}

void NetLink::enqueue(const Outgoing &message) {
  ++*message.waiting;
  outgoingAt(queued++) = message;
  if (Connection *connection = ownLine.get())
    push(*connection);
}

void NetLink::moveToBuffer(Outgoing &message) {
  Payload buffer = pool.take();
  std::memcpy(buffer.data, message.payload.data, message.envelope.bytes);
  message.payload = buffer;
  message.place = Outgoing::kInBuffer;
}

void NetLink::letGo(Outgoing &message) {
  if (message.place == Outgoing::kInBuffer)
    pool.giveBack(message.payload);
  message.place = Outgoing::kGone;
}

bool NetLink::recall(std::span<const std::byte> memory) {
  auto first = reinterpret_cast<uintptr_t>(memory.data());
  for (uint64_t number = sent; number < queued; ++number) {
    Outgoing &message = outgoingAt(number);
    auto lent = reinterpret_cast<uintptr_t>(message.payload.data);
    bool overlaps = message.place == Outgoing::kLent &&
                    lent < first + memory.size() &&
                    first < lent + message.envelope.bytes;
    if (!overlaps)
      continue;
    if (number < delivered || !pool.available())
      return false;
    moveToBuffer(message);
  }
  return true;
}

bool NetLink::deliverNext(Connection &connection) {
  if (delivered == announced || !connection.isGranted())
    return false;
  Outgoing &message = outgoingAt(delivered);
  uint32_t bytes = message.envelope.bytes;
  bool needsRegion = !connection.takesAnyMemory(bytes);
  if (needsRegion && message.place == Outgoing::kLent) {
    message.payload.region = transport.find({message.payload.data, bytes});
    // Only now, so that peers that are not ready cannot use up the pool.
    if (!message.payload.region && !pool.hasOneForGranted())
      return false;
    if (!message.payload.region)
      moveToBuffer(message);
  }
  if (!connection.deliver(message.payload))
    return false;
  if (!needsRegion)
    letGo(message);
  ++delivered;
  return true;
}

void NetLink::push(Connection &connection) {
  do {
    while (announced < queued &&
           connection.announce(outgoingAt(announced).envelope))
      ++announced;
  } while (deliverNext(connection));
  if (sent == delivered)
    return;
  for (uint64_t now = connection.sent(); sent < now; ++sent) {
    letGo(outgoingAt(sent));
    --*outgoingAt(sent).waiting;
  }
}

const Envelope *NetLink::peek(uint32_t ahead) {
  if (isAccepted(ahead))
    return &incomingAt(released + ahead).envelope;
  if (released + ahead > accepted)
    return nullptr;
  Connection *connection = ownLine.get();
  const Envelope *envelope = connection ? connection->peek() : nullptr;
  expecting = !envelope;
  return envelope;
}

void NetLink::acceptAs(Connection &connection, const Incoming &message) {
  incomingAt(accepted++) = message;
  expecting = false;
  connection.accept(message.payload);
}

bool NetLink::accept(std::byte *landing) {
  Connection &connection = *ownLine.get();
  Incoming message{*connection.peek(), {landing}};
  uint32_t bytes = message.envelope.bytes;
  bool needsRegion = !connection.takesAnyMemory(bytes);
  if (landing && needsRegion)
    message.payload.region = transport.find({landing, bytes});
  message.inBuffer =
      bytes > 0 && (!landing || (needsRegion && !message.payload.region));
  if (message.inBuffer && !pool.available())
    return false;
  if (message.inBuffer)
    message.payload = pool.take();
  acceptAs(connection, message);
  return true;
}

/// Grants the same call's next messages, so that each need not wait a round
/// trip. Where payloads need no grant, that would only cost a copy.
void NetLink::acceptEarly(Connection &connection) {
  const Incoming &last = incomingAt(accepted - 1);
  if (!last.inBuffer || connection.takesAnyMemory(last.envelope.bytes))
    return;
  while (accepted - released < incoming.size()) {
    const Envelope *next = connection.peek();
    if (!next || next->header != last.envelope.header || next->bytes == 0 ||
        next->bytes > pool.bufferBytes() || !pool.tryToTakeEarly())
      return;
    acceptAs(connection, {*next, pool.take(), true, true});
  }
}

bool NetLink::isWhole(uint32_t ahead) {
  if (released + ahead < received)
    return true;
  Connection &connection = *ownLine.get();
  acceptEarly(connection);
  received = connection.received();
  return released + ahead < received;
}

void NetLink::release() {
  const Incoming &message = incomingAt(released++);
  if (message.inBuffer)
    pool.giveBack(message.payload);
  if (message.early)
    pool.noLongerEarly();
}

bool NetLink::advance() {
  Connection *connection = ownLine.get();
  if (!connection)
    return false;
  uint64_t before = delivered + sent + received;
  if (isSending())
    push(*connection);
  if (received < accepted)
    received = connection->received();
  return delivered + sent + received != before;
}

void NetLink::abandon() {
  if (isInTransit())
    ownLine.close();
}

} // namespace ccc::net
