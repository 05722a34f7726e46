#include "runtime/network/plugin/Setup.h"

#include "runtime/socket/Handshake.h"
#include "runtime/socket/Stream.h"

#include <algorithm>

namespace ccc::net::plugin {

Status Setup::start() {
  concat("ccc 1 over ", context.name())
      .copy(own.plugin.data(), own.plugin.size());
  own.longestPiece = context.devices()[device].longestMessage;
  for (size_t index = 0; index < places.size(); ++index)
    if (Status status = places[index].listen(own.handles[index]); !status)
      return status;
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
  if (frames.isComplete() && payloads.isComplete())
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
  return places[index].join(pair, peers.handles[index],
                            std::min(own.longestPiece, peers.longestPiece));
}

} // namespace ccc::net::plugin
