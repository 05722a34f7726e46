#include "runtime/network/tcp/Tcp.h"

#include "runtime/network/BusId.h"
#include "runtime/socket/LinkSpeed.h"
#include "runtime/socket/Stream.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ctime>

namespace ccc::net {
namespace {

/// Copying this much costs less than a second system call.
constexpr size_t kReadAhead = sizeof(Envelope) + (8 << 10);

/// Copying this much costs less than the kernel's reading of an `iovec`.
constexpr size_t kLongestJoined = 1024;
constexpr int kSendFlags = MSG_DONTWAIT | MSG_NOSIGNAL;

time_t coarseSeconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec;
}

class TcpConnection final : public Connection {
public:
  explicit TcpConnection(Socket socket) : socket(std::move(socket)) {}

  ~TcpConnection() override {
    if (owner == getpid())
      hangUp(descriptor(),
             Clock::now() + std::chrono::seconds(abandoned ? 0 : 1));
  }

  bool windDown() override { return owner != getpid() || drain(descriptor()); }

  bool takesAnyMemory(uint32_t /*bytes*/) const override { return true; }

  bool announce(const Envelope &envelope) override {
    if (outgoing || error || !hasFitLength(envelope, "cannot send"))
      return false;
    outgoing = envelope;
    return true;
  }

  bool isGranted() override { return outgoing.has_value(); }

  bool deliver(Payload payload) override {
    if (error)
      return false;
    mayBeUnacknowledged = true;
    written += count(written == 0 && outgoing->bytes <= kLongestJoined
                         ? sendJoined(payload)
                         : sendRest(payload));
    if (written < sizeof(Envelope) + outgoing->bytes)
      return false;
    outgoing.reset();
    written = 0;
    ++sentCount;
    return true;
  }

  uint64_t sent() override { return sentCount; }

  const Envelope *peek() override {
    if (incoming)
      return &*incoming;
    if (!landing.empty() || hasEnded)
      return nullptr;
    if (ahead.size() < sizeof(Envelope))
      readAhead();
    if (ahead.size() < sizeof(Envelope))
      return nullptr;
    Envelope envelope;
    std::memcpy(&envelope, ahead.data(), sizeof envelope);
    hasEnded = !hasFitLength(envelope, "the peer announced");
    if (hasEnded)
      return nullptr;
    ahead = ahead.subspan(sizeof envelope);
    return &incoming.emplace(envelope);
  }

  void accept(Payload payload) override {
    landing = {payload.data, incoming->bytes};
    incoming.reset();
    size_t here = std::min(landing.size(), ahead.size());
    std::copy_n(ahead.data(), here, landing.data());
    ahead = ahead.subspan(here);
    land(here);
  }

  uint64_t received() override {
    if (!landing.empty())
      readPayload();
    return receivedCount;
  }

  const std::optional<Error> &failure() const override { return error; }
  bool reportsEnd() const override { return true; }

  pollfd awaited(bool toSend, bool toReceive) override {
    int events = (toSend && outgoing ? POLLOUT : 0) |
                 (toReceive && !incoming ? POLLIN : 0);
    return {descriptor(), static_cast<short>(events), 0};
  }

private:
  int descriptor() const { return socket.descriptor.get(); }

  ssize_t sendJoined(Payload payload) {
    std::array<std::byte, sizeof(Envelope) + kLongestJoined> joined;
    std::memcpy(joined.data(), &*outgoing, sizeof(Envelope));
    std::copy_n(payload.data, outgoing->bytes, &joined[sizeof(Envelope)]);
    return ::send(descriptor(), joined.data(),
                  sizeof(Envelope) + outgoing->bytes, kSendFlags);
  }

  ssize_t sendRest(Payload payload) {
    size_t ofEnvelope = std::min(written, sizeof(Envelope));
    size_t ofPayload = written - ofEnvelope;
    std::array<iovec, 2> parts = {
        {{reinterpret_cast<std::byte *>(&*outgoing) + ofEnvelope,
          sizeof(Envelope) - ofEnvelope},
         {payload.data + ofPayload, outgoing->bytes - ofPayload}}};
    msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    return sendmsg(descriptor(), &message, kSendFlags);
  }

  void readAhead() {
    std::memmove(buffer.data(), ahead.data(), ahead.size());
    size_t kept = ahead.size();
    size_t bytes = countRead(recv(descriptor(), buffer.data() + kept,
                                  buffer.size() - kept, MSG_DONTWAIT));
    ahead = {buffer.data(), kept + bytes};
  }

  /// The same call brings the next envelope, if it has come.
  void readPayload() {
    std::array<iovec, 2> parts = {
        {{landing.data(), landing.size()}, {buffer.data(), buffer.size()}}};
    msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    size_t bytes = countRead(recvmsg(descriptor(), &message, MSG_DONTWAIT));
    size_t ofPayload = std::min(bytes, landing.size());
    ahead = {buffer.data(), bytes - ofPayload};
    land(ofPayload);
  }

  void land(size_t bytes) {
    landing = landing.subspan(bytes);
    if (landing.empty())
      ++receivedCount;
  }

  size_t countRead(ssize_t result) {
    if (result == 0)
      fail(kPeerEnded);
    return count(result);
  }

  /// The bytes that a system call moved.
  size_t count(ssize_t result) {
    if (result >= 0)
      return result;
    if (errno != EAGAIN && errno != EINTR)
      fail(describeErrno(errno));
    else if (mayBeUnacknowledged && lastCheck != coarseSeconds())
      checkHost();
    return 0;
  }

  [[gnu::cold]] void checkHost() {
    lastCheck = coarseSeconds();
    auto isWaiting = checkAcknowledgements(descriptor());
    mayBeUnacknowledged = isWaiting.value_or(false);
    if (!isWaiting)
      fail(isWaiting.error().message);
  }

  bool hasFitLength(const Envelope &envelope, const char *subject) {
    if (envelope.bytes > kLongestPayload)
      fail(concat(subject, " a message of ", envelope.bytes,
                  " bytes, where the limit is ", kLongestPayload));
    return envelope.bytes <= kLongestPayload;
  }

  [[gnu::cold]] void fail(std::string_view cause) {
    if (!error)
      error = Error{cccRemoteError, concat(socket.interface, ": ", cause)};
  }

  Socket socket;
  pid_t owner = getpid();
  std::optional<Error> error;

  std::optional<Envelope> outgoing;
  /// Of `outgoing` and its payload together.
  size_t written = 0;
  uint64_t sentCount = 0;
  bool mayBeUnacknowledged = false;
  time_t lastCheck = 0;

  /// Seen, and not accepted.
  std::optional<Envelope> incoming;
  /// What is still to come of the accepted payload.
  std::span<std::byte> landing;
  uint64_t receivedCount = 0;
  /// Nothing after a bad envelope can be trusted.
  bool hasEnded = false;
  std::array<std::byte, kReadAhead> buffer;
  /// The part of `buffer` that has not been used.
  std::span<std::byte> ahead{buffer.data(), 0};
};

class TcpTransport final : public Transport {
public:
  explicit TcpTransport(std::string filter) : filter(std::move(filter)) {}

  std::string describe() const override {
    auto own = Interfaces::list(filter);
    if (!own || own->usable.empty())
      return "tcp on lo";
    return "tcp on " + commaSeparated(own->usable, [](const Interface &each) {
             return concat(each.name, " (", each.address.text(), ')');
           });
  }

  uint32_t rails() const override { return 1; }

  /// Peers try the best interface first.
  std::vector<Nic> nics() const override {
    auto own = Interfaces::list(filter);
    if (!own || own->usable.empty())
      return {{"lo"}};
    const Interface &best = own->usable.front();
    return {{best.name, busIdInPath(best.busAddress), tcpRateOf(best)}};
  }

  Result<std::unique_ptr<Connection>> connect(Socket socket,
                                              const Path &path) override {
    if (path.onDevice)
      return makeError(cccInvalidUsage, "tcp cannot reach GPU memory");
    return std::make_unique<TcpConnection>(std::move(socket));
  }

  using Transport::enrol;
  Result<std::unique_ptr<Region>>
  enrol(std::span<std::byte> /*memory*/) override {
    return std::make_unique<Region>();
  }

private:
  std::string filter;
};

} // namespace

Result<std::unique_ptr<Transport>> openTcp(const NetworkSettings &settings) {
  return std::make_unique<TcpTransport>(settings.interfaces);
}

} // namespace ccc::net
