// Keeps the Frames of destroyed connections until they have wound down, or the
// process has no plugin transport left that closing them could harm. They make
// progress whenever any thread destroys a transport.

#ifndef CCC_RUNTIME_NETWORK_PLUGIN_RETIREMENT_H
#define CCC_RUNTIME_NETWORK_PLUGIN_RETIREMENT_H

#include "runtime/network/plugin/Frames.h"

namespace ccc::net::plugin {

/// After its farewell.
void retire(std::unique_ptr<Frames> frames);

/// Each transport has one. Its end waits, for a second at most, for the peers
/// of the transport's connections to destroy theirs.
class RetirementGuard {
public:
  explicit RetirementGuard(const Context &context);
  RetirementGuard(const RetirementGuard &) = delete;
  RetirementGuard &operator=(const RetirementGuard &) = delete;
  ~RetirementGuard();

private:
  const Context &context;
};

} // namespace ccc::net::plugin

#endif // CCC_RUNTIME_NETWORK_PLUGIN_RETIREMENT_H
