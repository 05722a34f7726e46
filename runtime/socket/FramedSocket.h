// Whole messages over a Socket, for the control plane. Watch.h says how it is
// driven: when its token comes up, `flush`, and `receive` until there is none.
// An error is a clause that names the interface, such as "eth0: Connection
// reset by peer". After one from `receive`, its token comes up no more.

#ifndef CCC_RUNTIME_SOCKET_FRAMEDSOCKET_H
#define CCC_RUNTIME_SOCKET_FRAMEDSOCKET_H

#include "runtime/socket/Socket.h"
#include "runtime/socket/Watch.h"

#include <optional>
#include <string>
#include <string_view>

namespace ccc {

class FramedSocket {
public:
  /// A message longer than `longest` is an error, whichever end sends it.
  static Result<FramedSocket> open(Socket socket, Watch watch,
                                   uint32_t longest);

  /// What the system does not take now is queued, without limit.
  Status send(std::string_view message);
  Status flush();
  /// If so, destroying this discards nothing, provided that `receive` has just
  /// found nothing.
  bool isFlushed() const { return outgoing.empty(); }
  /// Nothing if no whole message has come. The peer's end is an error, reported
  /// after all that it sent.
  Result<std::optional<std::string>> receive();
  /// Call it about once a second. It fails if the peer's host has stopped
  /// acknowledging what was sent. On an idle connection it costs nothing, and
  /// `receive` reports a dead host.
  Status checkAlive();

  const std::string &interface() const { return interfaceName; }

private:
  FramedSocket(Socket socket, Watch watch, uint32_t longest);
  Result<std::optional<std::string>> takeMessage();
  tl::unexpected<Error> fail(std::string_view cause) const;

  WatchedSocket socket;
  std::string interfaceName;
  uint32_t longest;
  std::string outgoing;
  size_t written = 0;
  std::string incoming;
  size_t taken = 0;
  bool mayBeUnacknowledged = false;
  bool hasEnded = false;
};

} // namespace ccc

#endif // CCC_RUNTIME_SOCKET_FRAMEDSOCKET_H
