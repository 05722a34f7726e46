// Which transport a job uses between its nodes.

#ifndef CCC_RUNTIME_NETWORK_TRANSPORTS_H
#define CCC_RUNTIME_NETWORK_TRANSPORTS_H

#include "runtime/base/Settings.h"
#include "runtime/network/Transport.h"

namespace ccc {
class Job;
}

namespace ccc::net {

/// The same on all ranks.
struct TransportChoice {
  TransportKind kind = TransportKind::Tcp;
  /// The fewest that any rank has.
  uint32_t rails = 1;
};

struct ChosenTransport {
  TransportChoice choice;
  std::unique_ptr<Transport> transport;
};

/// The first in the settings' order that all ranks can open. Every rank of a
/// job of several nodes calls it once, and gets the same error.
Result<ChosenTransport> chooseTransport(Job &job, const Settings &settings);

/// Another instance, for another thread.
Result<std::unique_ptr<Transport>>
openTransport(TransportKind kind, const NetworkSettings &settings);

} // namespace ccc::net

#endif // CCC_RUNTIME_NETWORK_TRANSPORTS_H
