#include "runtime/network/plugin/Tether.h"

#include "runtime/socket/Handshake.h"

namespace ccc::net::plugin {

void Tether::listen() {
  if (heard || lost)
    return;
  Result<bool> isWhole = handshake::receive(descriptor(), partial, received);
  if (!isWhole)
    lost = isWhole.error();
  else if (*isWhole)
    heard = partial;
}

void Tether::listenNowAndThen() {
  constexpr uint32_t kTurns = 64;
  if (++turn % kTurns == 0)
    listen();
}

void Tether::say(const Farewell &farewell) const {
  // A peer that has gone needs none.
  std::ignore = handshake::send(descriptor(), farewell);
}

} // namespace ccc::net::plugin
