// Where a plugin's comms come from.

#ifndef CCC_RUNTIME_NETWORK_PLUGIN_RENDEZVOUS_H
#define CCC_RUNTIME_NETWORK_PLUGIN_RENDEZVOUS_H

#include "runtime/network/plugin/Comm.h"

namespace ccc::net::plugin {

struct CommPair {
  bool isComplete() const { return out && in; }

  std::unique_ptr<Comm> out;
  std::unique_ptr<Comm> in;
};

/// One of the plugin's listeners.
class Rendezvous {
public:
  /// `context` must outlive it.
  Rendezvous(const Context &context, uint32_t device)
      : context(context), device(static_cast<int>(device)) {}
  Rendezvous(const Rendezvous &) = delete;
  Rendezvous &operator=(const Rendezvous &) = delete;
  ~Rendezvous();

  /// Once, and first. `own` is for the peer.
  Status listen(abi::Handle &own);
  /// Works towards a comm to `peers` and one from the peer, without waiting.
  /// Each call must get the same arguments.
  Status join(CommPair &pair, abi::Handle &peers, size_t longestPiece);

private:
  const Context &context;
  int device;
  void *listener = nullptr;
};

/// Registers `memory` with comms from each device to itself. A plugin has no
/// other way to say whether it can.
Status tryToRegister(const Context &context, const Memory &memory);

} // namespace ccc::net::plugin

#endif // CCC_RUNTIME_NETWORK_PLUGIN_RENDEZVOUS_H
