#include "runtime/routing/ClusterMap.h"

#include <algorithm>
#include <map>

namespace ccc::topo {

ClusterMap::ClusterMap(const Cluster &cluster, bool onDevice,
                       const Policy &policy)
    : described(&cluster), forGpus(onDevice),
      mayCrossRails(policy.crossesRails), members(cluster.nodes.size()) {
  for (uint32_t rank = 0; const Seat &seat : cluster.seats) {
    seats.push_back(sizeOf(members[seat.node]));
    members[seat.node].push_back(rank++);
  }
  std::map<std::pair<uint32_t, std::vector<uint32_t>>, uint32_t> known;
  for (uint32_t node = 0; node < nodes(); ++node) {
    std::vector<uint32_t> endpoints;
    for (uint32_t rank : members[node])
      endpoints.push_back(onDevice ? cluster.seats[rank].gpu
                                   : cluster.seats[rank].cpu);
    uint32_t machine = cluster.nodes[node].machine;
    auto [entry, isNew] = known.try_emplace({machine, endpoints}, maps.size());
    if (isNew)
      maps.emplace_back(cluster.machines[machine], endpoints, policy);
    mapOfNode.push_back(entry->second);
    firsts.push_back(sizeOf(widths));
    const std::vector<double> &own = mapOf(node).capacities();
    widths.insert(widths.end(), own.begin(), own.end());
  }
}

std::pair<uint32_t, uint32_t> ClusterMap::nicsOf(uint32_t from, uint32_t to,
                                                 uint32_t channel) const {
  if (from > to) {
    auto [second, first] = nicsOf(to, from, channel);
    return {first, second};
  }
  const NodeMap &lower = mapOf(nodeOf(from)), &higher = mapOf(nodeOf(to));
  uint32_t first = lower.nics() ? lower.nicOf(seats[from], channel) : kNone;
  if (higher.nics() == 0)
    return {first, kNone};
  // The lower rank picks the rail, and the higher stays on it if it can.
  bool staysOnRail = first < higher.nics() &&
                     (!mayCrossRails ||
                      std::ranges::count(higher.nearestNics(seats[to]), first));
  return {first, staysOnRail ? first : higher.nicOf(seats[to], channel)};
}

Medium ClusterMap::route(uint32_t from, uint32_t to, uint32_t channel,
                         std::vector<uint32_t> &resources) const {
  auto take = [&](uint32_t node, const Route &route) {
    for (uint32_t resource : route.resources)
      resources.push_back(firsts[node] + resource);
    return route.medium;
  };
  uint32_t source = nodeOf(from), target = nodeOf(to);
  if (source == target)
    return take(source, mapOf(source).between(seats[from], seats[to]));
  auto [out, in] = nicsOf(from, to, channel);
  if (out == kNone || in == kNone)
    return forGpus ? Medium::StagedNetwork : Medium::Network;
  Medium leaving = take(source, mapOf(source).out(seats[from], out));
  return std::max(leaving, take(target, mapOf(target).in(seats[to], in)));
}

} // namespace ccc::topo
