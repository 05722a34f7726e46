#include "runtime/network/verbs/Verbs.h"

#include "runtime/base/Log.h"
#include "runtime/network/BusId.h"
#include "runtime/network/verbs/Pinned.h"
#include "runtime/network/verbs/RegionCache.h"
#include "runtime/network/verbs/VerbsConnection.h"
#include "runtime/topology/Speeds.h"

#include <algorithm>

namespace ccc::net {
namespace verbs {
namespace {

/// Whether a module lets devices pin a GPU's memory by its address.
bool hasPeerMemory() {
  return std::ranges::any_of(
      std::array{"/sys/module/nvidia_peermem/version",
                 "/sys/kernel/mm/memory_peers/nv_mem/version",
                 "/sys/kernel/mm/memory_peers/nv_mem_nc/version",
                 "/sys/kernel/mm/memory_peers/amdkfd/version"},
      [](const char *path) { return access(path, F_OK) == 0; });
}

class VerbsTransport final : public Transport {
public:
  VerbsTransport(std::vector<Rail> found, const NetworkSettings &settings)
      : ports(std::move(found)),
        traffic{static_cast<uint8_t>(settings.trafficClass),
                static_cast<uint8_t>(settings.serviceLevel),
                static_cast<uint8_t>(settings.ackTimeout)},
        mayReachGpu(settings.gpuDirect),
        // Each device pins it anew, and half is left for ccc's own buffers.
        cache([this](auto memory) { return Pinned::ofHost(ports, memory); },
              {.bytes = lockableBytes() / 2 / ports.size()}) {}

  std::string describe() const override {
    return concat("verbs on ", commaSeparated(ports, verbs::describe));
  }
  uint32_t rails() const override { return ports.size(); }
  std::vector<Nic> nics() const override {
    std::vector<Nic> listed;
    listed.reserve(ports.size());
    for (const Rail &rail : ports)
      listed.push_back({rail.name,
                        busIdInPath(rail.adapter->context->device->ibdev_path),
                        topo::portSpeed(rail.megabits)});
    return listed;
  }

  Result<std::unique_ptr<Connection>> connect(Socket socket,
                                              const Path &path) override {
    return makeConnection(ports[path.rail % ports.size()], traffic,
                          std::move(socket), path.onDevice);
  }

  Result<std::unique_ptr<Region>> enrol(std::span<std::byte> memory) override {
    Result<std::unique_ptr<Region>> region = Pinned::ofHost(ports, memory);
    if (!region && cache.shrink())
      return Pinned::ofHost(ports, memory);
    return region;
  }
  GpuDirect gpuDirect() const override {
    if (!mayReachGpu)
      return {};
    auto takesDmabuf = [](const Rail &rail) {
      return rail.adapter->takesDmabuf();
    };
    return {std::ranges::all_of(ports, takesDmabuf), hasPeerMemory()};
  }
  Result<std::unique_ptr<Region>>
  enrol(const DeviceMemoryRange &memory) override {
    return Pinned::ofDevice(ports, memory);
  }

  void adopt(std::span<std::byte> memory) override {
    Status adopted =
        api().forkCopiesPinnedPages
            ? cache.adopt(memory)
            : makeError(cccSystemError,
                        "with this kernel and libibverbs, a forked child would "
                        "lose its pages");
    if (!adopted)
      log(LogLevel::Info, "verbs will copy a registered buffer of ",
          memory.size(), " bytes: ", adopted.error().message);
  }
  void disown(std::span<std::byte> memory) override { cache.disown(memory); }
  const Region *find(std::span<const std::byte> memory) override {
    return cache.find(memory);
  }

private:
  std::vector<Rail> ports;
  Traffic traffic;
  bool mayReachGpu;
  RegionCache cache;
};

} // namespace
} // namespace verbs

Result<std::unique_ptr<Transport>> openVerbs(const NetworkSettings &settings) {
  Result<std::vector<verbs::Rail>> rails = verbs::findRails(settings);
  if (!rails)
    return tl::unexpected(rails.error());
  return std::make_unique<verbs::VerbsTransport>(std::move(*rails), settings);
}

} // namespace ccc::net
