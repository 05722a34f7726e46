#include "runtime/network/verbs/Handshake.h"

#include "runtime/socket/Stream.h"

namespace ccc::net::verbs {

static tl::unexpected<Error> lost(const Socket &socket, std::string_view why) {
  return makeError(cccRemoteError, "cannot set the connection up over ",
                   socket.interface, ": ", why);
}

Result<const Introduction *> Handshake::peer(const PortAddress &own) {
  Result<bool> whole = hear(sizeof(Introduction));
  if (!whole)
    return tl::unexpected(whole.error());
  if (!*whole)
    return nullptr;
  const PortAddress &port = heard.introduction.port;
  if (heard.introduction.magic != Introduction::kMagic ||
      port.fabric > Fabric::RoceV2 || port.mtu < IBV_MTU_256 ||
      port.mtu > IBV_MTU_4096)
    return lost(socket, "the peer does not speak this version of verbs");
  if (port.fabric != own.fabric)
    return makeError(cccInvalidUsage, "this port is on ", nameOf(own.fabric),
                     " and the peer's on ", nameOf(port.fabric),
                     " (see CCC_IB_HCA and CCC_IB_GID_INDEX)");
  return &heard.introduction;
}

Status Handshake::sayReady() { return send(std::array{std::byte{1}}); }

Result<bool> Handshake::isPeerReady() {
  Result<bool> ready = hear(sizeof(Introduction) + sizeof heard.ready);
  if (ready && *ready)
    socket.descriptor.reset();
  return ready;
}

Status Handshake::send(std::span<const std::byte> bytes) {
  // The socket's buffer is far larger than all that is ever sent.
  Result<size_t> count = sendSome(descriptor(), bytes);
  if (count == bytes.size())
    return {};
  return lost(socket, count ? "it is full" : count.error().message);
}

Result<bool> Handshake::hear(size_t count) {
  std::span wanted = std::as_writable_bytes(std::span(&heard, 1)).first(count);
  if (heardBytes < count) {
    Result<size_t> got = receiveSome(descriptor(), wanted.subspan(heardBytes));
    if (!got)
      return lost(socket, got.error().message);
    heardBytes += *got;
  }
  return heardBytes == count;
}

} // namespace ccc::net::verbs
