#include "runtime/network/verbs/VerbsConnection.h"

#include "runtime/base/System.h"
#include "runtime/network/verbs/Handshake.h"
#include "runtime/network/verbs/Pinned.h"
#include "runtime/network/verbs/Window.h"
#include "runtime/socket/Stream.h"

#include <cstdlib>
#include <cstring>
#include <ctime>

namespace ccc::net::verbs {
namespace {

using namespace std::chrono_literals;

Error naming(const Rail &rail, const Error &error) {
  return {error.code, concat(rail.name, ": ", error.message)};
}

/// What has happened that the user has not yet asked about.
enum News : uint8_t { MayDeliver = 1, Sent = 2, MayPeek = 4, Received = 8 };

class VerbsConnection final : public Connection {
public:
  VerbsConnection(const Rail &rail, std::unique_ptr<Queues> queues,
                  Socket socket, bool onDevice)
      : rail(rail), queues(std::move(queues)), handshake(std::move(socket)),
        longestShort(onDevice ? 0 : kLongestShortPayload) {
    check(handshake.introduce(this->queues->introduction()));
  }
  ~VerbsConnection() override;

  bool takesAnyMemory(uint32_t bytes) const override { return isShort(bytes); }
  bool announce(const Envelope &envelope) override;
  bool isGranted() override {
    progress(MayDeliver);
    return mayDeliver();
  }
  bool deliver(Payload payload) override;
  uint64_t sent() override {
    progress(Sent);
    return out.sent;
  }

  const Envelope *peek() override;
  void accept(Payload payload) override;
  uint64_t received() override {
    progress(Received);
    return in.received;
  }

  const std::optional<Error> &failure() const override { return reported; }
  bool reportsEnd() const override { return false; }
  pollfd awaited(bool toSend, bool toReceive) override;

private:
  enum class Phase : uint8_t { Introduced, Joined, Open };

  bool isShort(uint32_t bytes) const { return bytes <= longestShort; }
  /// How much of the payload goes in the record.
  uint32_t carried(const Envelope &envelope) const {
    return isShort(envelope.bytes) ? envelope.bytes : 0;
  }
  bool mayPost() const {
    return phase == Phase::Open && !broken && queues->hasRoom();
  }
  bool mayPostRecord() const {
    return mayPost() && out.posted < out.announced &&
           out.hasCreditFor(recordBytes(carried(out[out.posted].envelope)));
  }
  bool mayDeliver() const;
  const ibv_mr *keysOf(Payload payload, uint32_t bytes);

  /// The caller is about to tell the user about `told`.
  void progress(uint8_t told = 0);
  Status shakeHands();
  void takeCompletions();
  /// A peer does not look at a connection after a short message, so if that is
  /// lost, only this end can find out.
  void probeIfQuiet();
  Status take(const Queues::Arrival &arrival);
  Status takeRecord(uint32_t bytes);
  /// Does all that needs no further news from the device.
  void advance();
  void postRecord(const std::byte *payload);
  void postGrantsAndCredit();
  Signal signal(Signal::Kind kind, uint64_t message = 0);
  void check(const Status &status) {
    if (!status && !broken)
      broken = naming(rail, status.error());
  }
  /// The flushes of a peer's last payloads outlast it.
  bool mayProgress() const {
    return !broken || (hasPeerEnded && queues->finishedFlushes() < in.flushes);
  }
  /// For when the user waits for something.
  void report() {
    if (!reported && !mayProgress())
      reported = broken;
  }

  const Rail &rail;
  std::unique_ptr<Queues> queues;
  Handshake handshake;
  Phase phase = Phase::Introduced;
  uint32_t longestShort;
  uint8_t news = 0;
  bool hasPeerEnded = false;
  std::optional<Error> broken;
  /// The same, once it keeps the user from something.
  std::optional<Error> reported;

  /// The writes and arrivals so far, and since when there have been no more.
  uint64_t traffic = 0;
  time_t quietSince = std::time(nullptr);
  uint64_t lastProbe = 0;

  SendWindow out;
  ReceiveWindow in;
};

VerbsConnection::~VerbsConnection() {
  if (phase != Phase::Open || abandoned || rail.adapter->isInherited())
    return;
  // The farewell's completion shows that all before it has arrived. It also
  // spares the peer from waiting for an answer to its own.
  auto deadline = Clock::now() + (out.credit < out.delivered ? 1000ms : 50ms);
  std::optional<uint64_t> farewell;
  while (Clock::now() < deadline) {
    if (!farewell && mayPost()) {
      check(queues->notify(signal(Signal::Kind::Farewell)));
      farewell = queues->issuedWork();
    }
    pollfd source{queues->arm(), POLLIN, 0};
    takeCompletions();
    if (broken || (farewell && queues->retiredWork() >= *farewell))
      return;
    poll(&source, 1, 1);
  }
}

bool VerbsConnection::announce(const Envelope &envelope) {
  if (envelope.bytes > kLongestPayload)
    check(makeError(cccInternalError, "cannot send a message of ",
                    envelope.bytes, " bytes"));
  if (out.announced - out.sent == kWindow)
    progress();
  if (out.announced - out.sent == kWindow)
    return false;
  out[out.announced++] = {envelope, Outgoing::State::Queued};
  advance();
  return true;
}

bool VerbsConnection::mayDeliver() const {
  if (out.delivered == out.announced)
    return false;
  const Outgoing &message = out[out.delivered];
  if (isShort(message.envelope.bytes))
    return mayPostRecord();
  return message.state == Outgoing::State::Granted && mayPost();
}

bool VerbsConnection::deliver(Payload payload) {
  if (!mayDeliver() && !isGranted())
    return false;
  Outgoing &message = out[out.delivered];
  uint32_t bytes = message.envelope.bytes;
  if (isShort(bytes)) {
    postRecord(payload.data);
  } else if (const ibv_mr *keys = keysOf(payload, bytes)) {
    check(queues->write(
        {reinterpret_cast<uintptr_t>(payload.data), bytes, keys->lkey},
        message.target, signal(Signal::Kind::Payload, out.delivered)));
    message.work = queues->issuedWork();
  }
  bool isDelivered = !broken;
  if (isDelivered) {
    message.state = Outgoing::State::Delivered;
    ++out.delivered;
  }
  advance();
  return isDelivered;
}

const Envelope *VerbsConnection::peek() {
  progress(MayPeek);
  if (in.accepted < in.arrived)
    return &in[in.accepted].envelope;
  report();
  return nullptr;
}

void VerbsConnection::accept(Payload payload) {
  Incoming &message = in[in.accepted++];
  uint32_t bytes = message.envelope.bytes;
  if (isShort(bytes)) {
    std::copy_n(&queues->inbox().ring[message.record % kRingBytes] +
                    sizeof(Envelope),
                bytes, payload.data);
    message.state = Incoming::State::Landed;
  } else if (const ibv_mr *keys = keysOf(payload, bytes)) {
    message.target = {reinterpret_cast<uintptr_t>(payload.data), keys->rkey};
    message.needsFlush = static_cast<const Pinned *>(payload.region)->onDevice;
    message.state = Incoming::State::Accepted;
  }
  advance();
}

const ibv_mr *VerbsConnection::keysOf(Payload payload, uint32_t bytes) {
  const auto *region = static_cast<const Pinned *>(payload.region);
  bool isPathOnDevice = longestShort == 0;
  if (region && (isPathOnDevice || !region->onDevice))
    if (const ibv_mr *keys = region->keysFor(rail, {payload.data, bytes}))
      return keys;
  check(makeError(cccInternalError, "a payload of ", bytes,
                  " bytes lies in no region that this connection can use"));
  return nullptr;
}

pollfd VerbsConnection::awaited(bool toSend, bool toReceive) {
  bool wasOpen = phase == Phase::Open;
  int descriptor = wasOpen ? queues->arm() : handshake.descriptor();
  progress();
  uint8_t wanted =
      (toSend ? MayDeliver | Sent : 0) | (toReceive ? MayPeek | Received : 0);
  if ((std::exchange(news, 0) & wanted) || !mayProgress() ||
      wasOpen != (phase == Phase::Open))
    descriptor = rail.adapter->alwaysReady.get();
  return {descriptor, POLLIN, 0};
}

void VerbsConnection::progress(uint8_t told) {
  bool couldDeliver = mayDeliver();
  if (phase != Phase::Open && !broken)
    check(shakeHands());
  if (phase == Phase::Open && mayProgress())
    takeCompletions();
  advance();
  probeIfQuiet();
  if (!couldDeliver && mayDeliver())
    news |= MayDeliver;
  news &= ~told;
}

Status VerbsConnection::shakeHands() {
  if (phase == Phase::Introduced) {
    Result<bool> joined =
        handshake.peer(rail.address).and_then([&](const Introduction *peer) {
          return peer ? queues->join(*peer) : false;
        });
    if (!joined || !*joined)
      return joined.map([](bool) {});
    phase = Phase::Joined;
    if (Status said = handshake.sayReady(); !said)
      return said;
  }
  return handshake.isPeerReady().map([&](bool isReady) {
    if (isReady)
      phase = Phase::Open;
  });
}

void VerbsConnection::takeCompletions() {
  Queues::Harvest harvest;
  do {
    Status polled = queues->poll(harvest);
    for (size_t i = 0; i < harvest.count && !broken; ++i)
      check(take(harvest.arrivals[i]));
    check(polled);
    hasPeerEnded &= polled.has_value();
  } while (harvest.isPartial && mayProgress());
}

void VerbsConnection::probeIfQuiet() {
  // The cheapest clock. If it is set, one probe comes early.
  time_t now = std::time(nullptr);
  uint64_t before = std::exchange(traffic, queues->issuedWork() + in.arrived);
  if (traffic != before)
    quietSince = now;
  if (std::abs(now - quietSince) <= 1 || queues->retiredWork() < lastProbe ||
      !mayPost())
    return;
  check(queues->notify(std::nullopt));
  lastProbe = queues->issuedWork();
}

Status VerbsConnection::take(const Queues::Arrival &arrival) {
  auto [kind, slot, credit] = arrival.signal;
  uint16_t gained = credit - static_cast<uint16_t>(out.credit);
  if (slot >= kWindow || gained > out.delivered - out.credit)
    return makeError(cccRemoteError, "the peer sent a malformed signal");
  out.credit += gained;

  Outgoing &asked = out.slots[slot];
  Incoming &granted = in.slots[slot];
  if (kind == Signal::Kind::Credit)
    return {};
  if (kind == Signal::Kind::Record)
    return takeRecord(arrival.bytes);
  if (kind == Signal::Kind::Grant && asked.state == Outgoing::State::Asked) {
    asked.target = queues->inbox().grants[slot];
    asked.state = Outgoing::State::Granted;
    return {};
  }
  if (kind == Signal::Kind::Payload &&
      granted.state == Incoming::State::Granted) {
    granted.state = Incoming::State::Landed;
    if (!granted.needsFlush)
      return {};
    granted.flush = ++in.flushes;
    return queues->flush({granted.target.address + granted.envelope.bytes - 1,
                          granted.target.key});
  }
  if (kind == Signal::Kind::Farewell) {
    // The acknowledgements may never come.
    out.sent = std::max(out.sent, out.credit);
    news |= Sent;
    hasPeerEnded = true;
    return makeError(cccRemoteError, kPeerEnded);
  }
  return makeError(cccRemoteError, "the peer sent a signal out of turn");
}

Status VerbsConnection::takeRecord(uint32_t bytes) {
  // Copied before it is checked, since the peer could write it again.
  Envelope envelope;
  std::memcpy(&envelope, &queues->inbox().ring[in.nextRecord % kRingBytes],
              sizeof envelope);
  if (envelope.bytes > kLongestPayload ||
      bytes != sizeof envelope + carried(envelope))
    return makeError(cccRemoteError, "the peer announced ", envelope.bytes,
                     " bytes, in a record of ", bytes);
  if (in.arrived - in.told == kWindow)
    return makeError(cccRemoteError, "the peer sent more than it may");
  in[in.arrived++] = {envelope, Incoming::State::Arrived, in.nextRecord};
  in.nextRecord += recordBytes(carried(envelope));
  news |= MayPeek;
  return {};
}

void VerbsConnection::advance() {
  for (; in.received < in.accepted &&
         in[in.received].state == Incoming::State::Landed &&
         in[in.received].flush <= queues->finishedFlushes();
       ++in.received)
    news |= Received;
  for (;
       out.sent < out.delivered && out[out.sent].work <= queues->retiredWork();
       ++out.sent)
    news |= Sent;
  // A short message's record waits for its payload, and holds up the rest.
  while (mayPostRecord() && !isShort(out[out.posted].envelope.bytes))
    postRecord(nullptr);
  postGrantsAndCredit();
  if (in.received < in.accepted || out.sent < out.announced)
    report();
}

void VerbsConnection::postRecord(const std::byte *payload) {
  Outgoing &message = out[out.posted];
  uint32_t bytes = carried(message.envelope);
  std::byte *record = &queues->outbox().ring[out.nextRecord % kRingBytes];
  std::memcpy(record, &message.envelope, sizeof(Envelope));
  std::copy_n(payload, bytes, record + sizeof(Envelope));
  check(queues->mirror(record, sizeof(Envelope) + bytes,
                       signal(Signal::Kind::Record)));
  message.state = Outgoing::State::Asked;
  out.records[out.posted++ % kWindow] = out.nextRecord;
  out.nextRecord += recordBytes(bytes);
}

void VerbsConnection::postGrantsAndCredit() {
  in.granted = std::max(in.granted, in.received);
  for (; in.granted < in.accepted && mayPost(); ++in.granted) {
    Incoming &message = in[in.granted];
    if (message.state != Incoming::State::Accepted)
      continue;
    Target &grant = queues->outbox().grants[in.granted % kWindow];
    grant = message.target;
    check(queues->mirror(&grant, sizeof grant,
                         signal(Signal::Kind::Grant, in.granted)));
    message.state = Incoming::State::Granted;
  }
  // Traffic the other way usually takes the credit along before this.
  if (in.owesCredit() && mayPost())
    check(queues->mirror(&queues->outbox(), 0, signal(Signal::Kind::Credit)));
}

Signal VerbsConnection::signal(Signal::Kind kind, uint64_t message) {
  in.told = in.received;
  in.toldRecord = in.recordOf(in.told);
  return {kind, static_cast<uint8_t>(message % kWindow),
          static_cast<uint16_t>(in.told)};
}

} // namespace

Result<std::unique_ptr<Connection>> makeConnection(const Rail &rail,
                                                   Traffic traffic,
                                                   Socket socket,
                                                   bool onDevice) {
  Result<std::unique_ptr<Queues>> queues =
      Queues::create(rail, traffic, onDevice);
  if (!queues)
    return tl::unexpected(naming(rail, queues.error()));
  return std::make_unique<VerbsConnection>(rail, std::move(*queues),
                                           std::move(socket), onDevice);
}

} // namespace ccc::net::verbs
