#include "runtime/socket/Stream.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>

namespace ccc {
namespace {

Result<size_t> countMoved(ssize_t result) {
  if (result >= 0)
    return result;
  if (errno == EAGAIN || errno == EINTR)
    return 0;
  return makeError(cccRemoteError, describeErrno(errno));
}

size_t unacknowledgedBytes(int socket) {
  int bytes = 0;
  ioctl(socket, SIOCOUTQ, &bytes);
  return bytes;
}

} // namespace

void setOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

void tuneSocket(int socket) {
  constexpr int kProbes = 4;
  constexpr int kInterval = kLongestSilence.count() / (kProbes + 2);
  setOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  setOption(socket, IPPROTO_TCP, TCP_KEEPIDLE, 2 * kInterval);
  setOption(socket, IPPROTO_TCP, TCP_KEEPINTVL, kInterval);
  setOption(socket, IPPROTO_TCP, TCP_KEEPCNT, kProbes);
  setOption(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

IpAddress localAddressOf(int socket) {
  SocketAddress local;
  getsockname(socket, local.get(), &local.length);
  return IpAddress::from(local.get()).value_or(IpAddress{});
}

Result<size_t> sendSome(int socket, std::span<const std::byte> bytes) {
  return countMoved(
      ::send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL));
}

Result<size_t> receiveSome(int socket, std::span<std::byte> bytes) {
  ssize_t result = recv(socket, bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (result == 0)
    return makeError(cccRemoteError, kPeerEnded);
  return countMoved(result);
}

Result<bool> checkAcknowledgements(int socket,
                                   std::chrono::milliseconds limit) {
  if (unacknowledgedBytes(socket) == 0)
    return false;
  tcp_info info{};
  socklen_t length = sizeof info;
  getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &length);
  // A full window is probed minutes apart, but a live host answers each probe.
  constexpr int kUnanswered = 3;
  bool isIgnored =
      info.tcpi_retransmits >= kUnanswered || info.tcpi_probes >= kUnanswered;
  if (isIgnored && info.tcpi_last_ack_recv >= limit.count())
    return makeError(cccRemoteError, "the peer's host has not answered for ",
                     formatSeconds(limit));
  return true;
}

bool drain(int socket) {
  // The peer may be waiting in the same way, for a delayed acknowledgement.
  setOption(socket, IPPROTO_TCP, TCP_QUICKACK, 1);
  // Closing with unread bytes resets the connection. TCP copies none of these.
  constexpr size_t kMostDropped = 1 << 30;
  ssize_t dropped =
      recv(socket, nullptr, kMostDropped, MSG_DONTWAIT | MSG_TRUNC);
  return dropped == 0 || !countMoved(dropped) ||
         (dropped < 0 && unacknowledgedBytes(socket) == 0);
}

void hangUp(int socket, Clock::time_point deadline) {
  while (!drain(socket) && Clock::now() < deadline) {
    pollfd event{.fd = socket, .events = POLLIN};
    poll(&event, 1, 1);
  }
  shutdown(socket, SHUT_RDWR);
}

} // namespace ccc
