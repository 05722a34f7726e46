// How one thread drives any number of dialers, acceptors and framed sockets.
//
// Each is given a Watch, and keeps its descriptors in that epoll set, level
// triggered, under that token. The owner calls it when the token comes up, and
// when its `deadline` has passed; calling at other times does no harm. One
// thread at a time may use each, and the epoll set must outlive it. Destroying
// one in a forked child changes nothing that the parent or a peer can see.

#ifndef CCC_RUNTIME_SOCKET_WATCH_H
#define CCC_RUNTIME_SOCKET_WATCH_H

#include "runtime/base/Error.h"
#include "runtime/base/FileDescriptor.h"

#include <sys/types.h>

#include <cstdint>

namespace ccc {

struct Watch {
  /// With -1 the owner must keep calling.
  int epoll = -1;
  /// For epoll_event::data.u64.
  uint64_t token = 0;
};

/// Owns a socket and its place in an epoll set. A forked child may have a copy,
/// so closing alone would neither take it out of the set nor tell the peer.
class WatchedSocket {
public:
  WatchedSocket() = default;
  WatchedSocket(FileDescriptor socket, Watch watch);
  WatchedSocket(WatchedSocket &&other) noexcept = default;
  WatchedSocket &operator=(WatchedSocket &&other) noexcept;
  ~WatchedSocket() { close(); }

  int get() const { return socket.get(); }
  explicit operator bool() const { return static_cast<bool>(socket); }
  /// EPOLLIN, EPOLLOUT, both or 0, in place of the last.
  Status await(uint32_t events);
  FileDescriptor release();
  void close();

private:
  FileDescriptor socket;
  Watch watch;
  uint32_t awaited = 0;
  pid_t owner = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_SOCKET_WATCH_H
