#include "runtime/network/plugin/Registry.h"

namespace ccc::net::plugin {

class Registry::Entry final : public Memory {
public:
  explicit Entry(Registry &registry) : registry(registry) {
    registry.regions.insert(this);
  }
  ~Entry() override {
    registry.regions.erase(this);
    for (auto [comm, takesGpuMemory] : registry.comms)
      comm->forget(*this);
  }

private:
  Registry &registry;
};

Status Registry::add(Comm &comm, bool onDevice) {
  comms.emplace(&comm, onDevice);
  for (const Memory *memory : regions)
    if (onDevice || !memory->onDevice)
      if (Status status = comm.enrol(*memory); !status)
        return status;
  return {};
}

Result<std::unique_ptr<Region>> Registry::enrol(std::span<std::byte> bytes,
                                                bool onDevice,
                                                FileDescriptor dmabuf) {
  auto entry = std::make_unique<Entry>(*this);
  entry->bytes = bytes;
  entry->onDevice = onDevice;
  entry->dmabuf = std::move(dmabuf);
  for (auto [comm, takesGpuMemory] : comms)
    if (!comm->failure() && (takesGpuMemory || !onDevice))
      if (Status status = comm->enrol(*entry); !status)
        return tl::unexpected(status.error());
  return entry;
}

} // namespace ccc::net::plugin
