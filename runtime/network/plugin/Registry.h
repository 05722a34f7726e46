// Keeps each region of a transport registered with each comm for payloads,
// whichever is made or destroyed first.

#ifndef CCC_RUNTIME_NETWORK_PLUGIN_REGISTRY_H
#define CCC_RUNTIME_NETWORK_PLUGIN_REGISTRY_H

#include "runtime/network/plugin/Comm.h"

#include <set>

namespace ccc::net::plugin {

class Registry {
public:
  /// With `onDevice` it gets GPU memory too. Remove it even if this fails.
  Status add(Comm &comm, bool onDevice);
  void remove(Comm &comm) { comms.erase(&comm); }
  Result<std::unique_ptr<Region>> enrol(std::span<std::byte> bytes,
                                        bool onDevice, FileDescriptor dmabuf);

private:
  class Entry;

  std::map<Comm *, bool> comms;
  std::set<const Memory *> regions;
};

} // namespace ccc::net::plugin

#endif // CCC_RUNTIME_NETWORK_PLUGIN_REGISTRY_H
