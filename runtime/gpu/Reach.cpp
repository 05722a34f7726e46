#include "runtime/gpu/Reach.h"

#include "runtime/gpu/Fabric.h"

#include <algorithm>

namespace ccc {
namespace {

using topo::Medium;

const topo::Route &routeInNode(const topo::ClusterMap &map, uint32_t from,
                               uint32_t to) {
  return map.mapOf(map.nodeOf(from)).between(map.seatOf(from), map.seatOf(to));
}

bool isDirect(const topo::Route &route) {
  return route.medium != Medium::Relayed && route.medium != Medium::ThroughHost;
}

} // namespace

bool needsPeerAccess(const topo::ClusterMap &map, uint32_t rank,
                     uint32_t peer) {
  return isDirect(routeInNode(map, rank, peer)) ||
         isDirect(routeInNode(map, peer, rank));
}

template <typename Visit>
void Reaches::forEachLink(Visit visit) const {
  for (uint32_t from = 0; from < map.ranks(); ++from)
    for (uint32_t to : map.ranksOf(map.nodeOf(from)))
      visit(from, to, holderOf(from, to));
}

uint32_t Reaches::holderOf(uint32_t from, uint32_t to) const {
  const topo::Route &route = routeInNode(map, from, to);
  if (route.medium == Medium::Relayed) {
    uint32_t relay = map.ranksOf(map.nodeOf(from))[route.relay];
    return std::min(reach(from, relay), reach(to, relay)) == Reach::NotAtAll
               ? kNone
               : relay;
  }
  return isDirect(route) &&
                 std::min(reach(from, to), reach(to, from)) != Reach::NotAtAll
             ? to
             : kNone;
}

void Reaches::restrict(Facts &facts) const {
  facts.keepsLinesWhole = true;
  std::vector<uint64_t> relayed(map.ranks());
  forEachLink([&](uint32_t from, uint32_t to, uint32_t holder) {
    facts.throughHost |= holder == kNone;
    // A reader would take a lent buffer straight from its owner's GPU.
    facts.lends &= holder == to;
    facts.keepsLinesWhole &=
        holder != kNone && std::min(reach(from, holder), reach(to, holder)) ==
                               Reach::MappedWithWholeLines;
    if (holder != kNone && holder != to)
      ++relayed[holder];
  });
  // A rank's share is for a link from each of its peers. A relay needs as many
  // more shares as it holds links of others.
  uint64_t shares = facts.throughHost ? kHostArenaDivisor : 1;
  for (uint32_t rank = 0; rank < map.ranks(); ++rank)
    if (uint64_t peers = table[rank].size() - 1; relayed[rank] != 0)
      shares = std::max(shares, 1 + (relayed[rank] + peers - 1) / peers);
  facts.linkBytes /= shares;
}

std::optional<topo::Distance> Reaches::findLimit() const {
  bool isRefused = false;
  forEachLink([&](uint32_t from, uint32_t to, uint32_t holder) {
    isRefused |= holder == kNone &&
                 routeInNode(map, from, to).medium != Medium::ThroughHost;
  });
  if (!isRefused)
    return std::nullopt;
  const topo::Cluster &cluster = map.cluster();
  std::vector<topo::Paths> paths(cluster.machines.begin(),
                                 cluster.machines.end());
  topo::Distance limit = topo::Distance::Same;
  forEachLink([&](uint32_t from, uint32_t to, uint32_t holder) {
    const topo::Path &path =
        paths[cluster.nodes[map.nodeOf(from)].machine].direct(
            cluster.seats[from].gpu, cluster.seats[to].gpu);
    if (holder != kNone)
      limit = std::max(limit,
                       holder == to ? path.distance : topo::Distance::Relayed);
  });
  return limit;
}

} // namespace ccc
