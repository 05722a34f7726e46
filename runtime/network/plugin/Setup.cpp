#include "runtime/network/plugin/Setup.h"

#include "runtime/socket/Handshake.h"
#include "runtime/socket/Stream.h"

#include <algorithm>

namespace ccc::net::plugin {

Setup::~Setup() {
  for (void *listener : listeners)
    if (listener && !context.isInherited())
      context.net.closeListen(listener);
}

Status Setup::start() {
  concat("ccc 1 over ", context.name())
      .copy(own.plugin.data(), own.plugin.size());
  own.longestPiece = context.devices()[device].longestMessage;
  for (size_t index = 0; index < listeners.size(); ++index) {
    void *listener = nullptr;
    abi::Code code = context.net.listen(context.handle, device,
                                        &own.handles[index], &listener);
    if (Status status = context.check(code, "listen"); !status)
      return status;
    listeners[index] = listener;
  }
  return handshake::send(tether.descriptor(), own);
}

Result<bool> Setup::advance() {
  if (!hasOffer)
    if (Result<bool> isHeard = hearOffer(); isHeard != true)
      return isHeard;
  if (Status status =
          join(frames, 0).and_then([&] { return join(payloads, 1); });
      !status)
    return tl::unexpected(status.error());
  if (frames.out && frames.in && payloads.out && payloads.in)
    return true;
  tether.listenNowAndThen();
  if (tether.loss())
    return tl::unexpected(*tether.loss());
  if (tether.farewell() && tether.farewell()->messagesSent == 0)
    return makeError(cccRemoteError, kPeerEnded);
  return false;
}

Result<bool> Setup::hearOffer() {
  Result<bool> isWhole =
      handshake::receive(tether.descriptor(), peers, received);
  if (isWhole != true)
    return isWhole;
  if (peers.plugin != own.plugin || peers.longestPiece < kFrameBytes)
    return makeError(cccInvalidUsage, "the peer's plugin is not ",
                     context.name());
  return hasOffer = true;
}

Status Setup::join(CommPair &pair, size_t index) {
  auto keep = [&](std::unique_ptr<Comm> &comm, Comm::Way way, void *made) {
    if (made)
      comm = std::make_unique<Comm>(
          context, way, made, std::min(own.longestPiece, peers.longestPiece));
  };
  if (!pair.out) {
    void *made = nullptr, *offload = nullptr;
    abi::Code code = context.net.connect(
        context.handle, device, &peers.handles[index], &made, &offload);
    if (Status status = context.check(code, "connect"); !status)
      return status;
    keep(pair.out, Comm::Way::Out, made);
  }
  if (!pair.in) {
    void *made = nullptr, *offload = nullptr;
    abi::Code code = context.net.accept(listeners[index], &made, &offload);
    if (Status status = context.check(code, "accept"); !status)
      return status;
    keep(pair.in, Comm::Way::In, made);
  }
  return {};
}

} // namespace ccc::net::plugin
