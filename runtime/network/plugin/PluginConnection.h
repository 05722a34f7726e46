// A Connection over a plugin.
//
// Each envelope travels in a frame, and a short payload with it. For any other,
// the receiver posts a receive when its user accepts the message, and sends a
// grant; only then does the payload leave, straight from the user's memory.
// Grants also open the window, so those for short messages are sent too, but in
// batches or with messages that go the other way.

#ifndef CCC_RUNTIME_NETWORK_PLUGIN_PLUGINCONNECTION_H
#define CCC_RUNTIME_NETWORK_PLUGIN_PLUGINCONNECTION_H

#include "runtime/network/plugin/Registry.h"

namespace ccc::net::plugin {

/// A failure to set it up shows as its `failure`.
std::unique_ptr<Connection> openConnection(std::shared_ptr<Context> context,
                                           Registry &registry, Socket socket,
                                           const Path &path);

} // namespace ccc::net::plugin

#endif // CCC_RUNTIME_NETWORK_PLUGIN_PLUGINCONNECTION_H
