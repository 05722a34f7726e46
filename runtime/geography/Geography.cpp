#include "runtime/geography/Geography.h"

#include "runtime/bootstrap/Job.h"

#include <algorithm>

namespace ccc {
namespace {

using topo::Distance;

/// A distance that is only a guess must not overrule the driver.
topo::Policy policyForDevices(const Findings &findings,
                              const Settings &settings) {
  topo::Policy policy = settings.routing;
  auto lift = [](Distance &limit, bool isGuessed) {
    if (isGuessed && limit != Distance::Same)
      limit = Distance::AcrossCpus;
  };
  lift(policy.peerAccess, findings.hasStrayGpu);
  lift(policy.gpuDirect, findings.hasStrayGpu || findings.hasStrayNic);
  if (!settings.peerAccess)
    policy.peerAccess = Distance::Same;
  return policy;
}

/// A rank may have been given only some of its node's NICs. It makes do with
/// its own in place of the others.
std::vector<uint32_t> matchRails(const topo::Topology &machine,
                                 const std::vector<topo::Part> &own) {
  std::vector<uint32_t> rails;
  for (uint32_t nic : machine.all(topo::PartKind::Nic)) {
    const std::string &name = machine.parts[nic].name;
    size_t rail = rails.size() % own.size();
    auto named = std::ranges::find(own, name, &topo::Part::name);
    if (own[rail].name != name && named != own.end())
      rail = named - own.begin();
    rails.push_back(rail);
  }
  return rails;
}

} // namespace

Result<std::unique_ptr<Geography>>
Geography::survey(Job &job, const Settings &settings,
                  const Equipment &equipment) {
  return surveyJob(job, settings, equipment).map([&](Findings findings) {
    return std::make_unique<Geography>(std::move(findings), job.rank(),
                                       settings, equipment);
  });
}

Geography::Geography(Findings findings, uint32_t rank, const Settings &settings,
                     const Equipment &equipment)
    : found(std::move(findings.cluster)), rank(rank),
      poolBytes(findings.smallestPool), transportKind(equipment.transport),
      devicePolicy(policyForDevices(findings, settings)),
      hostMap(found, false, settings.routing),
      rails(matchRails(hostMap.mapOf(hostMap.nodeOf(rank)).topology(),
                       equipment.nics)) {
  if (firstWithoutGpu() == kNone)
    mapDevices();
}

uint32_t Geography::firstWithoutGpu() const {
  auto seat = std::ranges::find(found.seats, kNone, &topo::Seat::gpu);
  return seat == found.seats.end() ? kNone : seat - found.seats.begin();
}

uint32_t Geography::railTo(uint32_t peer, uint32_t channel,
                           bool onDevice) const {
  uint32_t nic = map(onDevice).nicsOf(rank, peer, channel).first;
  return nic == kNone ? 0 : rails[nic];
}

Status Geography::checkGpuDirect() const {
  const topo::ClusterMap &routes = *deviceMap;
  const topo::NodeMap &node = routes.mapOf(routes.nodeOf(rank));
  for (uint32_t peer = 0; peer < routes.ranks(); ++peer) {
    if (routes.nodeOf(peer) == routes.nodeOf(rank))
      continue;
    // After so many channels, both ends have been round their NICs.
    uint32_t channels = node.nics() * routes.mapOf(routes.nodeOf(peer)).nics();
    for (uint32_t channel = 0; channel < channels; ++channel) {
      uint32_t nic = routes.nicsOf(rank, peer, channel).first;
      if (node.out(routes.seatOf(rank), nic).medium != topo::Medium::Network)
        return tl::unexpected(explainStaging(nic));
    }
  }
  return {};
}

Error Geography::explainStaging(uint32_t nic) const {
  const topo::Topology &machine =
      deviceMap->mapOf(deviceMap->nodeOf(rank)).topology();
  uint32_t gpu = found.seats[rank].gpu;
  uint32_t port = machine.all(topo::PartKind::Nic)[nic];
  std::string gpuName = "the GPU at " + machine.parts[gpu].busId;
  const std::string &nicName = machine.parts[port].name;
  if (!machine.parts[gpu].gpuDirect || !machine.parts[port].gpuDirect)
    return {cccInvalidUsage,
            concat("the topology gives ",
                   machine.parts[gpu].gpuDirect ? nicName : gpuName,
                   " no GPUDirect")};
  auto spell = [](Distance distance) {
    return topo::kDistanceNames[static_cast<size_t>(distance)];
  };
  return {cccInvalidUsage,
          concat("the path from ", gpuName, " to ", nicName, " is ",
                 spell(topo::Paths(machine).direct(gpu, port).distance),
                 ", and CCC_GPU_DIRECT_DISTANCE is ",
                 spell(devicePolicy.gpuDirect))};
}

void Geography::limitPeerAccess(Distance farthest) {
  devicePolicy.peerAccess = std::min(devicePolicy.peerAccess, farthest);
  mapDevices();
}

void Geography::stageNetworkTraffic() {
  devicePolicy.gpuDirect = Distance::Same;
  mapDevices();
}

} // namespace ccc
