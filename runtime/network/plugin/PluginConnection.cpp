#include "runtime/network/plugin/PluginConnection.h"

#include "runtime/network/plugin/Retirement.h"
#include "runtime/socket/Stream.h"

#include <algorithm>
#include <thread>

namespace ccc::net::plugin {
namespace {

using namespace std::chrono_literals;

std::string describeExcess(const Envelope &envelope) {
  return concat("a message of ", envelope.bytes, " bytes, where the limit is ",
                kLongestPayload);
}

class PluginConnection final : public Connection {
public:
  PluginConnection(std::shared_ptr<Context> given, Registry &registry,
                   Socket socket, const Path &path)
      : context(std::move(given)), registry(registry),
        device(path.rail % context->devices().size()), onDevice(path.onDevice),
        tether(std::make_shared<Tether>(std::move(socket))),
        setup(std::in_place, *context, device, *tether) {
    if (Status status = setup->start(); !status)
      fail(status.error());
  }

  ~PluginConnection() override {
    if (frames && !context->isInherited()) {
      auto deadline = Clock::now() + 1s;
      while (!abandoned && sent() < delivered && !error &&
             Clock::now() < deadline)
        std::this_thread::sleep_for(50us);
      frames->sayFarewell(sentCount, receivedCount);
      retire(std::move(frames));
    }
    for (Comm *comm : {payloads.out.get(), payloads.in.get()})
      if (comm)
        registry.remove(*comm);
  }

  bool takesAnyMemory(uint32_t bytes) const override {
    return bytes <= (onDevice ? 0 : sizeof(Frame::payload));
  }

  bool announce(const Envelope &envelope) override {
    if (envelope.bytes > kLongestPayload)
      fail({cccInternalError, "cannot send " + describeExcess(envelope)});
    if (error || !holdsForSender([&] { return mayAnnounce(); }))
      return false;
    Outgoing &message = outgoing[announced++ % kWindow] = {envelope};
    if (!takesAnyMemory(envelope.bytes))
      message.frames = postMessage(envelope, {});
    return true;
  }

  bool isGranted() override {
    return delivered < announced && holdsForSender([&] {
             return delivered < granted || isShort(delivered);
           });
  }

  bool deliver(Payload payload) override {
    Outgoing &message = outgoing[delivered % kWindow];
    std::span bytes(payload.data, message.envelope.bytes);
    if (isShort(delivered)) {
      if (!holdsForSender([&] { return frames->hasRoom(); }))
        return false;
      message.frames = postMessage(message.envelope, bytes);
    } else {
      payloads.out->push(bytes, payload.region);
      payloads.out->advance();
      message.payloads = payloads.out->pushed();
    }
    ++delivered;
    return true;
  }

  uint64_t sent() override {
    if (sentCount < delivered)
      holdsForSender([&] { return countSent() == delivered; });
    return sentCount;
  }

  const Envelope *peek() override {
    auto isThere = [&] {
      return accepted < arrived && accepted - receivedCount < kWindow;
    };
    if (!isThere() && advance() && !isThere()) {
      // If the peer's last message is on its way, `received` sees to it.
      explainStall([&](const Farewell &peers) {
        return receivedCount >= peers.messagesSent;
      });
    }
    return isThere() ? &waiting[accepted % kWindow]->header.envelope : nullptr;
  }

  void accept(Payload payload) override {
    Frame *frame = waiting[accepted % kWindow];
    uint32_t bytes = frame->header.envelope.bytes;
    if (takesAnyMemory(bytes)) {
      std::copy_n(frame->payload.data(), bytes, payload.data);
    } else {
      payloads.in->push({payload.data, bytes}, payload.region, bytes);
      isGrantAwaited = true;
    }
    payloadsNeeded[accepted++ % kWindow] = payloads.in->pushed();
    ++grantsOwed;
    frames->reuse(frame);
    advance();
  }

  uint64_t received() override {
    if (receivedCount < accepted && advance() && receivedCount < accepted)
      explainStall([&](const Farewell &peers) {
        return receivedCount >= peers.messagesSent;
      });
    return receivedCount;
  }

  const std::optional<Error> &failure() const override { return error; }
  bool reportsEnd() const override { return true; }
  pollfd awaited(bool, bool) override { return {-1, 0, 0}; }

private:
  struct Outgoing {
    Envelope envelope;
    // It is sent once this many of each have left.
    uint64_t frames = 0;
    uint64_t payloads = 0;
  };

  bool isShort(uint64_t number) const {
    return takesAnyMemory(outgoing[number % kWindow].envelope.bytes);
  }

  /// A short message's frame waits for its payload, and none may overtake it.
  bool mayAnnounce() {
    return frames && frames->hasRoom() &&
           announced - std::min(granted, countSent()) < kWindow &&
           (delivered == announced || !isShort(announced - 1));
  }

  uint64_t postMessage(const Envelope &envelope,
                       std::span<const std::byte> payload) {
    return frames->post({envelope, takeGrants(), true}, payload);
  }

  uint32_t takeGrants() {
    isGrantAwaited = false;
    return std::exchange(grantsOwed, 0);
  }

  uint64_t countSent() {
    // The peer may have had them, and gone, before the plugin says so.
    if (tether->farewell())
      sentCount = std::clamp(tether->farewell()->messagesReceived, sentCount,
                             delivered);
    for (; sentCount < delivered; ++sentCount) {
      const Outgoing &message = outgoing[sentCount % kWindow];
      if (frames->left() < message.frames ||
          payloads.out->completed() < message.payloads)
        break;
    }
    return sentCount;
  }

  /// Whether `condition` holds, if need be after a turn of work.
  template <typename Condition>
  bool holdsForSender(Condition condition) {
    if (condition())
      return true;
    if (!advance())
      return false;
    if (condition())
      return true;
    explainStall([&](const Farewell &) { return !condition(); });
    return false;
  }

  /// Fails if what the user waits for cannot happen. If the peer has said
  /// farewell, `isInVain` decides.
  template <typename Predicate>
  void explainStall(Predicate isInVain) {
    const std::optional<Error> &fault =
        payloads.in->failure()    ? payloads.in->failure()
        : payloads.out->failure() ? payloads.out->failure()
                                  : frames->failure();
    // The peer's end is the likely cause of a fault.
    fault ? tether->listen() : tether->listenNowAndThen();
    if (tether->farewell()) {
      if (isInVain(*tether->farewell()))
        fail({cccRemoteError, std::string(kPeerEnded)});
      else if (payloads.in->failure())
        fail(*payloads.in->failure());
      else if (frames->cannotReceive() &&
               arrived < tether->farewell()->messagesSent)
        fail(*frames->failure());
    } else if (fault || tether->loss()) {
      fail(fault ? *fault : *tether->loss());
    }
  }

  /// Returns whether the connection has been set up.
  bool advance() {
    if (!frames && (error || !setUp()))
      return false;
    // Before the grants, so that no payload finds its receive missing.
    payloads.in->advance();
    payloads.out->advance();
    frames->advance();
    takeFrames();
    if ((isGrantAwaited || grantsOwed >= kWindow / 2) && frames->hasRoom())
      frames->post({.grants = takeGrants()}, {});
    while (receivedCount < accepted &&
           payloadsNeeded[receivedCount % kWindow] <= payloads.in->completed())
      ++receivedCount;
    return true;
  }

  void takeFrames() {
    while (!isGarbled) {
      std::optional<Frames::Arrival> arrival = frames->take();
      if (!arrival)
        return;
      const FrameHeader &header = arrival->frame->header;
      isGarbled = !isSound(header, arrival->bytes);
      if (isGarbled)
        return;
      granted += header.grants;
      if (header.isMessage)
        waiting[arrived++ % kWindow] = arrival->frame;
      else
        frames->reuse(arrival->frame);
    }
  }

  bool isSound(const FrameHeader &header, size_t bytes) {
    uint32_t length = header.isMessage ? header.envelope.bytes : 0;
    if (length > kLongestPayload)
      fail({cccRemoteError,
            "the peer announced " + describeExcess(header.envelope)});
    else if (bytes != sizeof header + (takesAnyMemory(length) ? length : 0) ||
             header.grants > announced - granted ||
             (header.isMessage && arrived - accepted == kWindow))
      fail({cccRemoteError, "the peer sent a malformed frame"});
    else
      return true;
    return false;
  }

  [[gnu::cold]] bool setUp() {
    Status status = setup->advance().and_then(
        [&](bool isDone) { return isDone ? takeComms() : Status(); });
    if (!status)
      fail(status.error());
    return frames != nullptr;
  }

  Status takeComms() {
    payloads = std::move(setup->payloads);
    CommPair forFrames = std::move(setup->frames);
    setup.reset();
    return registry.add(*payloads.out, onDevice)
        .and_then([&] { return registry.add(*payloads.in, onDevice); })
        .and_then(
            [&] { return Frames::open(context, std::move(forFrames), tether); })
        .map([&](std::unique_ptr<Frames> made) { frames = std::move(made); });
  }

  [[gnu::cold]] void fail(const Error &cause) {
    if (!error)
      error = Error{cause.code, concat(context->devices()[device].name, ": ",
                                       cause.message)};
  }

  std::shared_ptr<Context> context;
  Registry &registry;
  uint32_t device;
  bool onDevice;
  std::shared_ptr<Tether> tether;
  std::optional<Setup> setup;
  /// Null until set-up is done.
  std::unique_ptr<Frames> frames;
  CommPair payloads;
  std::optional<Error> error;

  std::array<Outgoing, kWindow> outgoing;
  uint64_t announced = 0;
  uint64_t granted = 0;
  uint64_t delivered = 0;
  uint64_t sentCount = 0;

  std::array<Frame *, kWindow> waiting{};
  /// An accepted message is whole once this many payloads are.
  std::array<uint64_t, kWindow> payloadsNeeded{};
  uint64_t arrived = 0;
  uint64_t accepted = 0;
  uint64_t receivedCount = 0;
  uint32_t grantsOwed = 0;
  bool isGrantAwaited = false;
  bool isGarbled = false;
};

} // namespace

std::unique_ptr<Connection> openConnection(std::shared_ptr<Context> context,
                                           Registry &registry, Socket socket,
                                           const Path &path) {
  return std::make_unique<PluginConnection>(std::move(context), registry,
                                            std::move(socket), path);
}

} // namespace ccc::net::plugin
