// The socket that stays beside a plugin's comms, since a plugin need not notice
// that a peer has gone. After set-up it carries one farewell each way.

#ifndef CCC_RUNTIME_NETWORK_PLUGIN_TETHER_H
#define CCC_RUNTIME_NETWORK_PLUGIN_TETHER_H

#include "runtime/socket/Socket.h"
#include "runtime/socket/Watch.h"

#include <optional>

namespace ccc::net::plugin {

/// What an end had done when it was destroyed.
struct Farewell {
  uint64_t messagesSent = 0;
  uint64_t messagesReceived = 0;
  uint64_t framesPosted = 0;
  uint64_t framesAwaited = 0;
};

class Tether {
public:
  explicit Tether(Socket socket) : socket(std::move(socket.descriptor), {}) {}

  int descriptor() const { return socket.get(); }
  void listen();
  /// For loops that spin: most calls make no system call.
  void listenNowAndThen();
  void say(const Farewell &farewell) const;

  const std::optional<Farewell> &farewell() const { return heard; }
  /// Why the socket ended, if it did so without a farewell.
  const std::optional<Error> &loss() const { return lost; }

private:
  WatchedSocket socket;
  Farewell partial;
  size_t received = 0;
  uint32_t turn = 0;
  std::optional<Farewell> heard;
  std::optional<Error> lost;
};

} // namespace ccc::net::plugin

#endif // CCC_RUNTIME_NETWORK_PLUGIN_TETHER_H
