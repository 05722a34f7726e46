// The transport that every machine has. Each message is its envelope and then
// its payload, on the socket that start-up made. The kernel's window stands in
// for grants.

#ifndef CCC_RUNTIME_NETWORK_TCP_TCP_H
#define CCC_RUNTIME_NETWORK_TCP_TCP_H

#include "runtime/base/Settings.h"
#include "runtime/network/Transport.h"

namespace ccc::net {

Result<std::unique_ptr<Transport>> openTcp(const NetworkSettings &settings);

} // namespace ccc::net

#endif // CCC_RUNTIME_NETWORK_TCP_TCP_H
