// Makes the four comms of a connection. A comm goes one way, and matches sends
// with receives in order, so frames and payloads each need their own pair.

#ifndef CCC_RUNTIME_NETWORK_PLUGIN_SETUP_H
#define CCC_RUNTIME_NETWORK_PLUGIN_SETUP_H

#include "runtime/network/plugin/Rendezvous.h"
#include "runtime/network/plugin/Tether.h"

namespace ccc::net::plugin {

class Setup {
public:
  /// `context` and `tether` must outlive it.
  Setup(const Context &context, uint32_t device, Tether &tether)
      : context(context), device(device), tether(tether),
        places{{{context, device}, {context, device}}} {}

  /// Listens, and tells the peer where.
  Status start();
  /// Whether the comms are all made.
  Result<bool> advance();

  CommPair frames;
  CommPair payloads;

private:
  struct Offer {
    /// Also says which protocol this is.
    std::array<char, 64> plugin;
    uint64_t longestPiece;
    std::array<abi::Handle, 2> handles;
  };

  Result<bool> hearOffer();
  Status join(CommPair &pair, size_t index);

  const Context &context;
  uint32_t device;
  Tether &tether;
  std::array<Rendezvous, 2> places;
  Offer own{};
  Offer peers{};
  size_t received = 0;
  bool hasOffer = false;
};

} // namespace ccc::net::plugin

#endif // CCC_RUNTIME_NETWORK_PLUGIN_SETUP_H
