#include "runtime/model/Placement.h"

#include "format/Opcodes.h"

#include <algorithm>

namespace ccc::model {
namespace {

using topo::Flow;

/// More would take too many of a GPU's multiprocessors.
constexpr uint32_t kMostOrders = 32;

/// The first position of the node that has the most traffic with others.
uint32_t busiestNode(const Profile &profile, const Positions &positions) {
  std::map<uint32_t, double> crossing{{0, 0}};
  for (const Traffic &each : profile.traffic)
    if (uint32_t node = positions.nodeOf[each.own];
        node != positions.nodeOf[each.peer])
      crossing[node] += each.chunks;
  return std::ranges::max_element(
             crossing, {}, [](const auto &entry) { return entry.second; })
      ->first;
}

topo::Pattern patternOf(const Profile &profile, const Positions &positions,
                        const topo::ClusterMap &map, bool isRooted) {
  uint32_t node = busiestNode(profile, positions);
  topo::Pattern pattern{sizeOf(map.ranksOf(node))};
  using Ends = std::tuple<Flow::Kind, uint32_t, uint32_t>;
  std::map<Ends, double> weights;
  for (const Traffic &each : profile.traffic) {
    if (positions.nodeOf[each.own] != node)
      continue;
    uint32_t own = positions.inNode(each.own);
    uint32_t peer = positions.inNode(each.peer);
    weights[positions.nodeOf[each.peer] == node
                ? Ends(Flow::Kind::Within, own, peer)
            : each.direction == Direction::Send
                ? Ends(Flow::Kind::Leaving, own, peer)
                : Ends(Flow::Kind::Entering, peer, own)] += each.chunks;
  }
  // Ranks count from the root, which an order may put anywhere.
  if (isRooted && map.nodes() == 1) {
    std::vector<double> byStride(pattern.positions);
    for (const auto &[ends, weight] : weights) {
      auto [kind, from, to] = ends;
      double &most =
          byStride[(to + pattern.positions - from) % pattern.positions];
      most = std::max(most, weight);
    }
    for (uint32_t stride = 1; stride < pattern.positions; ++stride)
      for (uint32_t from = 0; from < pattern.positions && byStride[stride] > 0;
           ++from)
        weights[{Flow::Kind::Within, from,
                 (from + stride) % pattern.positions}] = byStride[stride];
  }
  double heaviest = 0;
  for (const auto &entry : weights)
    heaviest = std::max(heaviest, entry.second);
  for (const auto &[ends, weight] : weights)
    pattern.flows.push_back({std::get<0>(ends), std::get<1>(ends),
                             std::get<2>(ends), weight / heaviest});
  return pattern;
}

struct Booking {
  ByReach<double> chunks{};
  /// The pairs of a position and a channel that use the resource, and the last.
  ByReach<double> users{};
  ByReach<uint64_t> lastUser{UINT64_MAX, UINT64_MAX};

  void add(Reach reach, double more, uint64_t user) {
    chunks[reach] += more;
    users[reach] += std::exchange(lastUser[reach], user) == user ? 0 : 1;
  }
};

/// Adds one node, from the chunks on each of its resources and those that each
/// of its positions sends on one channel.
void include(WireLoad &load, Reach reach, std::span<const Booking> booked,
             std::span<const double> capacities,
             std::span<const ByReach<double>> sent) {
  double busiest = 0, lone = 0;
  for (size_t i = 0; i < booked.size(); ++i) {
    const ByReach<double> &all = booked[i].chunks;
    double seconds = (all[kWithin] + all[kBetween]) / capacities[i];
    if (all[reach] > 0 && seconds > busiest) {
      busiest = seconds;
      lone = booked[i].users[reach] / capacities[i];
    }
  }
  double chunks = 0, senders = 0;
  for (const ByReach<double> &each : sent) {
    chunks += each[reach];
    senders += each[reach] > 0 ? 1 : 0;
  }
  if (chunks > 0 && (load.chunk[reach] == 0 || busiest > load.pass[reach])) {
    load.chunk[reach] = busiest * senders / chunks;
    load.loneChunk[reach] = lone;
  }
  load.pass[reach] = std::max(load.pass[reach], busiest);
}

} // namespace

/// Only then do its buffers take their blocks' order from a sorted team.
bool keepsRanks(const Program &program) {
  auto opcodeOf = [](const Instruction &instruction) {
    return static_cast<Opcode>(instruction.opcode);
  };
  auto at = std::ranges::find(program.code, Opcode::Buffer, opcodeOf);
  if (at == program.code.end())
    return false;
  for (uint16_t team = at->b; at != program.code.begin();) {
    if (--at; at->a != team || kOpcodes[at->opcode].registers == 0)
      continue;
    if (opcodeOf(*at) != Opcode::Move)
      return opcodeOf(*at) == Opcode::Sorted;
    team = at->b;
  }
  return false;
}

const topo::Assignment &Assigner::assign(const topo::Pattern &pattern) {
  auto [entry, isNew] = known.try_emplace(pattern);
  if (isNew)
    entry->second = topo::assignChannels(*map, pattern, kMostOrders);
  return entry->second;
}

Placement::Placement(const Profile &profile, const Positions &positions,
                     const topo::ClusterMap &map, Assigner &assigner,
                     const Program &program)
    : profile(&profile), positions(&positions), map(&map),
      isRooted(traitsOf(program.collective).rooted()),
      usesNodes(program.usesNodes) {
  if (keepsRanks(program))
    return;
  assignment = &assigner.assign(patternOf(profile, positions, map, isRooted));
  startsSorted = std::ranges::is_sorted(assignment->orders.front());
  if (startsSorted || map.nodes() > 1)
    return;
  // Orders that are found to complement each other may each be no better alone.
  double searched = book(1).pass[kWithin];
  startsSorted = true;
  startsSorted = book(1).pass[kWithin] <= searched;
}

bool Placement::keepsOrder(uint32_t channels) const {
  // On one node, where no order is better, the schedule's own rotation spreads
  // the roles. On several it would take ranks off their rails.
  return !assignment ||
         (startsSorted &&
          (channels == 1 || (map->nodes() == 1 && orders() == 1)));
}

uint32_t Placement::rankAt(uint32_t position, uint32_t channel,
                           uint32_t channels) const {
  if (!assignment)
    return position;
  if (keepsOrder(channels))
    return (position + rotationOf(channel, channels, map->ranks())) %
           map->ranks();
  return assignment->orders[channel % orders()][position];
}

void Placement::arrange(Shape &shape) const {
  uint32_t channels = shape.tuning.channels;
  if (keepsOrder(channels))
    return;
  for (uint32_t channel = 0; channel < channels; ++channel) {
    // The schedule's rotation undoes this one.
    std::vector<uint32_t> &order = shape.channelOrders.emplace_back(
        assignment->orders[channel % orders()]);
    std::ranges::rotate(order, order.end() -
                                   rotationOf(channel, channels, shape.ranks));
  }
}

const WireLoad &Placement::loadWith(uint32_t channels) {
  auto [entry, isNew] = loads.try_emplace(channels);
  if (isNew)
    entry->second = book(channels);
  return entry->second;
}

/// A rooted schedule counts from the root, wherever an order puts it: through
/// the whole job or, if it knows of nodes, within the root's.
std::vector<uint32_t> Placement::ranksOfTraffic(uint32_t channel,
                                                uint32_t channels) const {
  uint32_t root = 0;
  while (isRooted && rankAt(root, channel, channels) != 0)
    ++root;
  uint32_t span = usesNodes ? sizeOf(map->ranksOf(0)) : map->ranks();
  std::vector<uint32_t> ranks;
  ranks.reserve(2 * profile->traffic.size());
  for (const Traffic &each : profile->traffic)
    for (uint32_t position : {each.own, each.peer})
      ranks.push_back(
          rankAt(position < span ? (position + root) % span : position, channel,
                 channels));
  return ranks;
}

WireLoad Placement::book(uint32_t channels) const {
  // By node.
  struct Ledger {
    std::vector<Booking> resources;
    std::vector<ByReach<double>> seats;
  };
  std::map<uint32_t, Ledger> ledgers;
  std::vector<uint32_t> resources;
  for (uint32_t channel = 0; channel < channels; ++channel) {
    std::vector<uint32_t> ranks = ranksOfTraffic(channel, channels);
    for (auto rank = ranks.begin(); const Traffic &each : profile->traffic) {
      uint32_t own = *rank++, peer = *rank++, node = map->nodeOf(own);
      bool sends = each.direction == Direction::Send;
      Reach reach = map->nodeOf(peer) == node ? kWithin : kBetween;
      if (reach == kWithin && !sends)
        continue;
      Ledger &ledger = ledgers[node];
      ledger.resources.resize(map->mapOf(node).capacities().size());
      ledger.seats.resize(map->ranksOf(node).size());
      ledger.seats[positions->inNode(each.own) % ledger.seats.size()][reach] +=
          sends ? each.chunks / channels : 0;
      resources.clear();
      map->route(sends ? own : peer, sends ? peer : own, channel, resources);
      // The other node's are booked if it is among those listed.
      for (uint32_t resource : resources)
        if (resource -= map->firstResourceOf(node);
            resource < ledger.resources.size())
          ledger.resources[resource].add(reach, each.chunks,
                                         uint64_t{channel} << 32 | each.own);
    }
  }
  WireLoad load;
  for (const auto &[node, ledger] : ledgers)
    for (Reach reach : {kWithin, kBetween})
      include(load, reach, ledger.resources, map->mapOf(node).capacities(),
              ledger.seats);
  return load;
}

} // namespace ccc::model
