#include "runtime/bootstrap/LocalSocket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <memory>

namespace ccc {
namespace {

class AbstractAddress {
public:
  explicit AbstractAddress(std::string_view name) {
    address.sun_family = AF_UNIX;
    // The zero byte before the name makes it abstract.
    size_t copied =
        name.copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
    length = offsetof(sockaddr_un, sun_path) + 1 + copied;
  }
  const sockaddr *get() const {
    return reinterpret_cast<const sockaddr *>(&address);
  }
  socklen_t size() const { return length; }

private:
  sockaddr_un address{};
  socklen_t length;
};

/// A message header with room for one descriptor.
struct Envelope {
  Envelope(char *data, size_t bytes) : payload{data, bytes} {
    header.msg_iov = &payload;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    // Without the padding, in which the kernel would fit a second descriptor.
    header.msg_controllen = CMSG_LEN(sizeof(int));
  }
  Envelope(const Envelope &) = delete;
  Envelope &operator=(const Envelope &) = delete;

  iovec payload;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

Result<FileDescriptor> makeSocket() {
  FileDescriptor made(
      socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!made)
    return makeSystemError("cannot create a socket");
  return made;
}

} // namespace

Result<std::optional<Connection>> Connection::open(std::string_view name) {
  Result<FileDescriptor> socket = makeSocket();
  if (!socket)
    return tl::unexpected(socket.error());
  AbstractAddress address(name);
  if (connect(socket->get(), address.get(), address.size()) == 0)
    return Connection(std::move(*socket));
  if (errno == ECONNREFUSED || errno == EAGAIN || errno == EINTR)
    return std::nullopt;
  return makeSystemError("cannot connect to the socket @", name);
}

ucred Connection::peer() const {
  ucred credentials{.uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof(credentials);
  getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size);
  return credentials;
}

bool Connection::peerIsSameUser() const { return peer().uid == geteuid(); }

bool Connection::send(std::string_view bytes, int attachment) {
  Envelope envelope(const_cast<char *>(bytes.data()), bytes.size());
  if (attachment >= 0) {
    cmsghdr *control = CMSG_FIRSTHDR(&envelope.header);
    control->cmsg_len = CMSG_LEN(sizeof(int));
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(control), &attachment, sizeof(int));
  } else {
    envelope.header.msg_controllen = 0;
  }
  return retryInterrupted([&] {
           return sendmsg(socket.get(), &envelope.header, MSG_NOSIGNAL);
         }) >= 0;
}

Received Connection::receive() {
  auto buffer = std::make_unique_for_overwrite<char[]>(kMessageBytes);
  Envelope envelope(buffer.get(), kMessageBytes);
  ssize_t length = retryInterrupted([&] {
    return recvmsg(socket.get(), &envelope.header, MSG_CMSG_CLOEXEC);
  });
  if (length < 0)
    return {errno == EAGAIN ? Received::NothingYet : Received::Closed};

  Received received{length == 0 ? Received::Closed : Received::Message,
                    std::string(buffer.get(), length)};
  cmsghdr *control = CMSG_FIRSTHDR(&envelope.header);
  if (control && control->cmsg_type == SCM_RIGHTS &&
      control->cmsg_len == CMSG_LEN(sizeof(int))) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(control), sizeof(int));
    received.attachment.reset(number);
  }
  return received;
}

void Connection::hangUp() {
  shutdown(socket.get(), SHUT_RDWR);
  socket.reset();
}

Result<std::optional<Listener>> Listener::open(std::string_view name) {
  Result<FileDescriptor> socket = makeSocket();
  if (!socket)
    return tl::unexpected(socket.error());
  AbstractAddress address(name);
  if (bind(socket->get(), address.get(), address.size()) == 0 &&
      listen(socket->get(), SOMAXCONN) == 0)
    return Listener(std::move(*socket));
  if (errno == EADDRINUSE)
    return std::nullopt;
  return makeSystemError("cannot listen on the socket @", name);
}

Result<std::optional<Connection>> Listener::accept() {
  FileDescriptor accepted(
      accept4(socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (accepted)
    return Connection(std::move(accepted));
  if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED)
    return std::nullopt;
  return makeSystemError("cannot accept a connection");
}

void Listener::close() {
  // A forked child's copy must not go on collecting clients.
  shutdown(socket.get(), SHUT_RDWR);
  socket.reset();
}

void waitForEvents(std::span<pollfd> events, Clock::time_point deadline) {
  timespec limit = toTimespec(deadline - Clock::now());
  ppoll(events.data(), events.size(), &limit, nullptr);
}

} // namespace ccc
