#include "runtime/socket/FramedSocket.h"

#include "runtime/socket/Stream.h"

#include <sys/epoll.h>

#include <array>
#include <cstring>

namespace ccc {
namespace {

/// Comes before each message.
using Length = uint32_t;

std::string describeExcess(size_t length, uint32_t longest) {
  return concat("a message of ", length, " bytes, where the limit is ",
                longest);
}

} // namespace

Result<FramedSocket> FramedSocket::open(Socket socket, Watch watch,
                                        uint32_t longest) {
  FramedSocket framed(std::move(socket), watch, longest);
  if (auto watched = framed.socket.await(EPOLLIN); !watched)
    return tl::unexpected(watched.error());
  return framed;
}

FramedSocket::FramedSocket(Socket socket, Watch watch, uint32_t longest)
    : socket(std::move(socket.descriptor), watch),
      interfaceName(std::move(socket.interface)), longest(longest) {}

Status FramedSocket::send(std::string_view message) {
  if (message.size() > longest)
    return makeError(cccInternalError, interfaceName, ": cannot send ",
                     describeExcess(message.size(), longest));
  Length length = message.size();
  outgoing.append(reinterpret_cast<const char *>(&length), sizeof length);
  outgoing += message;
  return flush();
}

Status FramedSocket::flush() {
  if (outgoing.empty())
    return {};
  auto sent = sendSome(socket.get(),
                       std::as_bytes(std::span(outgoing)).subspan(written));
  mayBeUnacknowledged = true;
  written += sent.value_or(outgoing.size() - written);
  if (written == outgoing.size()) {
    std::string().swap(outgoing);
    written = 0;
  }
  Status watched;
  if (!hasEnded)
    watched = socket.await(outgoing.empty() ? EPOLLIN : EPOLLIN | EPOLLOUT);
  return sent ? watched : fail(sent.error().message);
}

Result<std::optional<std::string>> FramedSocket::receive() {
  // The buffer grows with what comes, not with what a length promises.
  std::array<char, 16 << 10> piece;
  auto message = takeMessage();
  while (message && !*message) {
    incoming.erase(0, std::exchange(taken, 0));
    auto bytes =
        receiveSome(socket.get(), std::as_writable_bytes(std::span(piece)));
    if (bytes == 0U) {
      if (incoming.empty())
        incoming.shrink_to_fit();
      break;
    }
    incoming.append(piece.data(), bytes.value_or(0));
    message = bytes ? takeMessage() : fail(bytes.error().message);
  }
  if (!message) {
    hasEnded = true;
    std::ignore = socket.await(0);
  }
  return message;
}

Result<std::optional<std::string>> FramedSocket::takeMessage() {
  std::string_view rest = std::string_view(incoming).substr(taken);
  Length length = 0;
  if (rest.size() < sizeof length)
    return std::nullopt;
  std::memcpy(&length, rest.data(), sizeof length);
  if (length > longest)
    return fail(concat("the peer sent ", describeExcess(length, longest)));
  if (rest.size() - sizeof length < length)
    return std::nullopt;
  taken += sizeof length + length;
  return std::string(rest.substr(sizeof length, length));
}

Status FramedSocket::checkAlive() {
  if (!mayBeUnacknowledged)
    return {};
  auto isWaiting = checkAcknowledgements(socket.get());
  if (!isWaiting)
    return fail(isWaiting.error().message);
  mayBeUnacknowledged = *isWaiting;
  return {};
}

tl::unexpected<Error> FramedSocket::fail(std::string_view cause) const {
  return makeError(cccRemoteError, interfaceName, ": ", cause);
}

} // namespace ccc
