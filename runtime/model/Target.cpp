#include "runtime/model/Target.h"

#include "format/Text.h"
#include "format/kernel/Tables.h"
#include "runtime/transport/Capacity.h"

#include <algorithm>

namespace ccc::model {
namespace {

uint32_t railsOf(const topo::ClusterMap &map) {
  uint32_t fewest = UINT32_MAX;
  for (uint32_t node = 0; node < map.nodes(); ++node)
    fewest = std::min(fewest, map.mapOf(node).nics());
  return map.nodes() > 1 ? std::max(fewest, 1U) : 1;
}

class HostTarget final : public Target {
public:
  HostTarget(const topo::ClusterMap &map,
             std::optional<TransportKind> transport, uint64_t poolBytes)
      : Target(map, transport, Costs::ofHost(transport)), poolBytes(poolBytes),
        rails(railsOf(map)),
        allRemote(map.ranks() > 1 && map.nodes() == map.ranks()) {}

  std::vector<Protocol> protocols() const override {
    if (allRemote)
      return {Protocol::Simple};
    return {Protocol::LL, Protocol::Simple};
  }
  // The host's links agree on loans themselves, call by call.
  bool lends() const override { return false; }
  bool has(Protocol protocol) const override {
    return protocol == Protocol::Simple || protocol == Protocol::LL;
  }

  uint32_t mostChannels(const Outline &outline, Protocol /*protocol*/,
                        uint32_t /*slices*/) const override {
    // Each connection takes a descriptor and pinned memory.
    constexpr uint32_t kMostRails = 8, kMostStripedLinks = 512;
    return std::clamp(kMostStripedLinks / std::max(outline.networkLinks, 1U),
                      1U, std::min(rails, kMostRails));
  }

  uint64_t longestSlice(const Outline &outline,
                        const Tuning &tuning) const override {
    return hostSliceBytes(hostSlotBytes(tuning.protocol, allRemote),
                          outline.width);
  }
  uint32_t slots(Protocol /*protocol*/) const override { return kHostSlots; }

  std::string objection(const Profile &profile,
                        const Tuning &tuning) const override {
    if (profile.outline.networkLinks == 0)
      return {};
    // The proof will say; no built-in schedule has a wider window.
    uint64_t window = tuning.slices + 2;
    constexpr uint64_t kSpare = 3;
    uint64_t buffers =
        kSpare + tuning.channels *
                     (window * profile.networkSends + profile.networkReceives);
    uint64_t room = poolBytes / hostSlotBytes(Protocol::Simple, allRemote);
    if (buffers <= room)
      return {};
    return concat("it needs about ", buffers,
                  " network buffers, and the pool has ", room);
  }

private:
  uint64_t poolBytes;
  uint32_t rails;
  bool allRemote;
};

class GpuTarget final : public Target {
public:
  GpuTarget(const topo::ClusterMap &map, std::optional<TransportKind> transport,
            const Facts &facts)
      : Target(map, transport, Costs::ofGpu(transport, facts.emulated)),
        facts(facts) {}

  std::vector<Protocol> protocols() const override {
    if (allRemote())
      return {Protocol::Simple};
    std::vector<Protocol> all{Protocol::LL};
    if (facts.keepsLinesWhole)
      all.push_back(Protocol::LL128);
    all.push_back(Protocol::Simple);
    return all;
  }
  bool lends() const override { return facts.lends && !allRemote(); }
  bool has(Protocol /*protocol*/) const override { return true; }

  uint32_t mostChannels(const Outline &outline, Protocol protocol,
                        uint32_t slices) const override {
    return facts.mostChannels(outline, protocol, slices);
  }

  uint64_t longestSlice(const Outline &outline,
                        const Tuning &tuning) const override {
    uint32_t bytes = facts.longestSlice(tuning.protocol, outline.width);
    if (!facts.network)
      return bytes;
    Slots slots = facts.networkSlotsFor(outline, tuning.channels,
                                        tuning.slices + 1, bytes);
    return std::min(bytes, kernel::chunkStride(slots.bytes, outline.width));
  }
  uint32_t slots(Protocol protocol) const override {
    return facts.slotsFor(protocol, 1, 1).count;
  }

  std::string objection(const Profile &profile,
                        const Tuning &tuning) const override {
    const Outline &outline = profile.outline;
    if (Status status = facts.admit(outline, tuning); !status)
      return status.error().message;
    if (longestSlice(outline, tuning) == 0)
      return concat("its ", counted(outline.networkLinks, "network link"),
                    " do not fit in the pool");
    if (facts.bytesPerChannel(outline, tuning.protocol, tuning.slices) >
        facts.linkBytes / 2)
      return "its links and scratch would take most of CCC_DEVICE_MEMORY";
    return {};
  }

private:
  bool allRemote() const {
    return facts.network && facts.network->nodeRanks == 1;
  }

  Facts facts;
};

} // namespace

Target::Target(const topo::ClusterMap &map,
               std::optional<TransportKind> transport, const Costs &costs)
    : map(map), transport(transport), costs(costs) {
  if (map.onDevice())
    return;
  const topo::Cluster &cluster = map.cluster();
  std::vector<double> ranksOf(cluster.threadsOf.size());
  for (const topo::Seat &seat : cluster.seats) {
    uint32_t host = cluster.nodes[seat.node].host;
    ranksOnThread =
        std::max(ranksOnThread, ++ranksOf[host] / cluster.threadsOf[host]);
  }
}

std::unique_ptr<Target> Target::host(const topo::ClusterMap &map,
                                     std::optional<TransportKind> transport,
                                     uint64_t poolBytes) {
  return std::make_unique<HostTarget>(map, transport, poolBytes);
}

std::unique_ptr<Target> Target::gpu(const topo::ClusterMap &map,
                                    std::optional<TransportKind> transport,
                                    const Facts &facts) {
  return std::make_unique<GpuTarget>(map, transport, facts);
}

Facts assumeFacts(const topo::ClusterMap &map, const Settings &settings) {
  constexpr uint32_t kResidentBlocks = 132;
  const topo::NodeMap &node = map.mapOf(0);
  Facts facts{
      .ranks = map.ranks(),
      .blocks = kResidentBlocks,
      .linkBytes = uint64_t{settings.deviceMebibytes.value_or(kArenaMebibytes)}
                   << 20,
      .keepsLinesWhole =
          node.topology().parts[node.partOf(0)].name.starts_with("sm_")};
  for (uint32_t from = 0; from < node.seats(); ++from)
    for (uint32_t to = 0; to < node.seats(); ++to) {
      topo::Medium medium = node.between(from, to).medium;
      facts.keepsLinesWhole &= medium <= topo::Medium::GpuLink;
      facts.throughHost |= medium == topo::Medium::ThroughHost;
    }
  facts.lends = !facts.throughHost;
  if (facts.throughHost)
    facts.linkBytes /= kHostArenaDivisor;
  if (map.nodes() > 1)
    facts.network = {
        node.seats(), map.ranks() - sizeOf(map.ranksOf(map.nodes() - 1)),
        railsOf(map), uint64_t{settings.network.poolMebibytes} << 20};
  return facts;
}

} // namespace ccc::model
