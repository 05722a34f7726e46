// The transport over an NCCL net plugin, which is how EFA and Slingshot are
// reached. docs/network.md says which plugin is loaded.

#ifndef CCC_RUNTIME_NETWORK_PLUGIN_PLUGIN_H
#define CCC_RUNTIME_NETWORK_PLUGIN_PLUGIN_H

#include "runtime/base/Settings.h"
#include "runtime/network/Transport.h"

namespace ccc::net {

Result<std::unique_ptr<Transport>> openPlugin(const NetworkSettings &settings);

} // namespace ccc::net

#endif // CCC_RUNTIME_NETWORK_PLUGIN_PLUGIN_H
