// The exchange over a socket that sets a connection up. Nothing blocks.

#ifndef CCC_RUNTIME_NETWORK_VERBS_HANDSHAKE_H
#define CCC_RUNTIME_NETWORK_VERBS_HANDSHAKE_H

#include "runtime/network/verbs/Wire.h"

namespace ccc::net::verbs {

class Handshake {
public:
  explicit Handshake(Socket socket) : socket(std::move(socket)) {}

  Status introduce(const Introduction &own) {
    return send(std::as_bytes(std::span(&own, 1)));
  }
  /// Null until it is whole. It has been checked against `own`.
  Result<const Introduction *> peer(const PortAddress &own);
  Status sayReady();
  /// After `sayReady`. Once it is true, the socket is closed.
  Result<bool> isPeerReady();

  int descriptor() const { return socket.descriptor.get(); }

private:
  Status send(std::span<const std::byte> bytes);
  /// Whether the first `count` bytes of `heard` are there.
  Result<bool> hear(size_t count);

  Socket socket;
  struct {
    Introduction introduction;
    uint8_t ready = 0;
  } heard;
  size_t heardBytes = 0;
};

} // namespace ccc::net::verbs

#endif // CCC_RUNTIME_NETWORK_VERBS_HANDSHAKE_H
