#include "runtime/socket/Watch.h"

#include "runtime/base/System.h"

#include <sys/epoll.h>
#include <sys/socket.h>

namespace ccc {

WatchedSocket::WatchedSocket(FileDescriptor socket, Watch watch)
    : socket(std::move(socket)), watch(watch), owner(getpid()) {}

WatchedSocket &WatchedSocket::operator=(WatchedSocket &&other) noexcept {
  close();
  socket = std::move(other.socket);
  watch = other.watch;
  awaited = other.awaited;
  owner = other.owner;
  return *this;
}

Status WatchedSocket::await(uint32_t events) {
  if (events == awaited || watch.epoll < 0)
    return {};
  int operation = events == 0    ? EPOLL_CTL_DEL
                  : awaited == 0 ? EPOLL_CTL_ADD
                                 : EPOLL_CTL_MOD;
  epoll_event event{.events = events, .data = {.u64 = watch.token}};
  if (epoll_ctl(watch.epoll, operation, socket.get(), &event) < 0)
    return makeSystemError("cannot watch a socket");
  awaited = events;
  return {};
}

FileDescriptor WatchedSocket::release() {
  std::ignore = await(0);
  return std::move(socket);
}

void WatchedSocket::close() {
  if (socket && owner == getpid()) {
    std::ignore = await(0);
    shutdown(socket.get(), SHUT_RDWR);
  }
  socket.reset();
}

} // namespace ccc
