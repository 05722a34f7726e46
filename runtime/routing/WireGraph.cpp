#include "runtime/routing/WireGraph.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ccc::topo {
namespace {

std::vector<bool> resourcesInUse(const NodeMap &map, NicUse use) {
  std::vector<bool> used(map.capacities().size());
  auto mark = [&](const Route &route) {
    for (uint32_t resource : route.resources)
      used[resource] = true;
  };
  for (uint32_t seat = 0; seat < map.seats(); ++seat) {
    for (uint32_t peer = 0; peer < map.seats(); ++peer)
      mark(map.between(seat, peer));
    for (uint32_t nic = 0; nic < map.nics() && use != NicUse::None; ++nic) {
      if (use == NicUse::Any ||
          std::ranges::count(map.nearestNics(seat), nic)) {
        mark(map.out(seat, nic));
        mark(map.in(seat, nic));
      }
    }
  }
  return used;
}

} // namespace

WireGraph::WireGraph(const NodeMap &map, NicUse use)
    : map(map), hasNetwork(use != NicUse::None),
      network(sizeOf(map.topology().parts)), arcsFrom(network + 1) {
  std::vector<bool> used = resourcesInUse(map, use);
  uint32_t resource = 0;
  auto add = [&](uint32_t from, uint32_t to) {
    if (used[resource])
      addArc(from, to, resource);
    ++resource;
  };
  for (const Wire &wire : map.topology().wires)
    add(wire.from, wire.to);
  for (uint32_t nic : map.topology().all(PartKind::Nic)) {
    add(nic, network);
    add(network, nic);
  }
}

void WireGraph::addArc(uint32_t from, uint32_t to, uint32_t resource) {
  // Whole numbers of this size add up exactly, so flows never drift.
  double capacity = std::round(std::min(map.capacities()[resource], 1e15));
  arcsFrom[from].push_back(sizeOf(arcs));
  arcs.push_back({to, resource, capacity});
  arcsFrom[to].push_back(sizeOf(arcs));
  arcs.push_back({from, resource, 0});
}

/// Pushes flow along a shortest path from inside to outside, if there is one.
bool WireGraph::augment() {
  reachedBy.assign(sides.size(), kNone);
  queue.clear();
  for (uint32_t vertex = 0; vertex < sides.size(); ++vertex) {
    if (sides[vertex] == Side::Inside) {
      reachedBy[vertex] = 0;
      queue.push_back(vertex);
    }
  }
  for (size_t next = 0; next < queue.size(); ++next) {
    uint32_t at = queue[next];
    for (uint32_t arc : arcsFrom[at]) {
      uint32_t to = arcs[arc].to;
      // An arc between the two sides is cut whatever it carries.
      if (arcs[arc].spare <= 0 || reachedBy[to] != kNone ||
          (sides[at] == Side::Inside && sides[to] == Side::Outside))
        continue;
      reachedBy[to] = arc;
      if (sides[to] == Side::Free) {
        queue.push_back(to);
        continue;
      }
      double flow = arcs[arc].spare;
      for (uint32_t v = to; sides[v] != Side::Inside; v = tailOf(reachedBy[v]))
        flow = std::min(flow, arcs[reachedBy[v]].spare);
      for (uint32_t v = to; sides[v] != Side::Inside;
           v = tailOf(reachedBy[v])) {
        arcs[reachedBy[v]].spare -= flow;
        arcs[reachedBy[v] ^ 1].spare += flow;
      }
      return true;
    }
  }
  return false;
}

Border WireGraph::cut(bool wantsComplement) {
  while (augment()) {
  }
  auto isInside = [&](uint32_t vertex) {
    return (reachedBy[vertex] != kNone) != wantsComplement;
  };
  Border border;
  for (uint32_t seat = 0; seat < map.seats(); ++seat)
    border.seatsInside += isInside(map.partOf(seat));
  for (uint32_t arc = 0; arc < arcs.size(); arc += 2)
    if (bool leaves = isInside(tailOf(arc)); leaves != isInside(arcs[arc].to))
      (leaves ? border.out : border.in).push_back(arcs[arc].resource);
  return border;
}

Border WireGraph::around(const std::vector<bool> &places) {
  // The last flow stays valid: it balances at all that is still free.
  sides.assign(network + 1, Side::Free);
  sides[network] = Side::Outside;
  for (uint32_t seat = 0; seat < map.seats(); ++seat)
    sides[map.partOf(seat)] =
        places[map.placeOf(seat)] ? Side::Inside : Side::Outside;
  return cut(false);
}

std::vector<Border> WireGraph::bottlenecks() {
  // Every border parts some place from the root.
  uint32_t root = hasNetwork ? network : map.partOf(0);
  std::vector<Border> borders;
  for (uint32_t seat = 0, place = !hasNetwork; seat < map.seats(); ++seat) {
    if (map.placeOf(seat) != place)
      continue;
    ++place;
    for (bool isInward : {false, true}) {
      for (uint32_t arc = 0; arc < arcs.size(); arc += 2)
        arcs[arc].spare += std::exchange(arcs[arc + 1].spare, 0);
      sides.assign(network + 1, Side::Free);
      sides[isInward ? root : map.partOf(seat)] = Side::Inside;
      sides[isInward ? map.partOf(seat) : root] = Side::Outside;
      borders.push_back(cut(isInward));
    }
  }
  return borders;
}

} // namespace ccc::topo
