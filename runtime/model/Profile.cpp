#include "runtime/model/Profile.h"

#include <algorithm>
#include <map>

namespace ccc::model {
namespace {

/// Which way is the longest hardly depends on the exact figures, so it is found
/// once for each of these slices, on wires of this speed.
constexpr std::array<double, 2> kReferenceSlices = {8, 32 << 10};
constexpr ByReach<double> kReferenceSecondsAByte = {1e-11, 1e-10};

class Profiler {
public:
  Profiler(const Sample &sample, const Positions &positions, const Costs &costs)
      : sample(sample), positions(positions) {
    for (double slice : kReferenceSlices)
      prices.emplace_back(costs, Protocol::Simple, slice, slice);
    profile.busiest.resize(prices.size());
  }

  Profile run() {
    for (const Sample::Member &member : sample.members)
      addRank(member);
    for (uint32_t first : sample.nodeStarts)
      addTrafficOfNode(first);
    for (size_t i = 0; i < prices.size(); ++i) {
      double slice = kReferenceSlices[i];
      profile.paths[i] =
          findCriticalPath(sample, positions.nodeOf, prices[i],
                           {slice * kReferenceSecondsAByte[kWithin],
                            slice * kReferenceSecondsAByte[kBetween]},
                           !positions.onDevice);
      if (sample.isCutShort)
        profile.paths[i].whole =
            Effort().add(profile.paths[i].whole, 1 / shareOfJobSampled());
    }
    return std::move(profile);
  }

private:
  double shareOfJobSampled() const {
    if (positions.firstOf.size() == 1)
      return sizeOf(sample.members) / double(sizeOf(positions.nodeOf));
    std::vector<bool> seen(positions.firstOf.size());
    for (const Sample::Member &member : sample.members)
      seen[positions.nodeOf[member.rank]] = true;
    return double(std::ranges::count(seen, true)) / sizeOf(positions.firstOf);
  }

  void considerBusiest(const Effort &effort) {
    for (size_t i = 0; i < prices.size(); ++i)
      if (prices[i].work(effort) > prices[i].work(profile.busiest[i]))
        profile.busiest[i] = effort;
  }

  void addRank(const Sample::Member &member) {
    const Plan &plan = member.plan;
    profile.outline.include(plan, positions.nodeOf, member.rank);
    RowEfforts efforts(plan, positions.nodeOf, member.rank);
    double share = 1.0 / sizeOf(sample.members);
    Effort ofRank;
    uint32_t sends = 0, receives = 0;
    for (const Lane &lane : plan.lanes) {
      Effort ofLane{.steps = double(lane.steps.size())};
      uint32_t mostSends = 0, mostReceives = 0;
      for (const Step &step : lane.steps) {
        ByReach<uint32_t> in{}, out{};
        for (const Row &row : step.rows.of(plan.rows)) {
          ofLane.add(efforts.of(row));
          countLinks(plan, row.sources, efforts, in);
          countLinks(plan, row.destinations, efforts, out);
        }
        profile.waits += in[kWithin] + in[kBetween] > 0 ? share : 0;
        mostSends = std::max(mostSends, out[kBetween]);
        mostReceives = std::max(mostReceives, in[kBetween]);
      }
      sends += mostSends;
      receives += mostReceives;
      ofRank.add(ofLane);
      considerBusiest(positions.onDevice ? ofLane : ofRank);
    }
    profile.mean.add(ofRank, share);
    if (ofRank.messages[kBetween] > profile.mostNetworked.messages[kBetween])
      profile.mostNetworked = ofRank;
    std::vector<uint32_t> messages(plan.links.size());
    for (const Operand &operand : plan.operands)
      if (operand.isLink()) {
        uint32_t &most = profile.onOneLink[efforts.reachOf(operand.link)];
        most = std::max(most, ++messages[operand.link]);
      }
    profile.links += share * sizeOf(plan.links);
    profile.networkSends = std::max(profile.networkSends, sends);
    profile.networkReceives = std::max(profile.networkReceives, receives);
  }

  static void countLinks(const Plan &plan, Range side,
                         const RowEfforts &efforts, ByReach<uint32_t> &counts) {
    for (const Operand &operand : side.of(plan.operands))
      if (operand.isLink())
        ++counts[efforts.reachOf(operand.link)];
  }

  /// A position that was not planned is taken to be like the last that was.
  void addTrafficOfNode(uint32_t first) {
    const std::vector<uint32_t> &nodeOf = positions.nodeOf;
    std::vector<Traffic> last;
    for (uint32_t own = first;
         own < nodeOf.size() && nodeOf[own] == nodeOf[first]; ++own) {
      if (uint32_t index = sample.indexOf[own]; index != kNone)
        last = trafficOf(sample.members[index]);
      else
        for (Traffic &each : last)
          each = {own, nextInNode(each.peer), each.direction, each.chunks};
      profile.traffic.insert(profile.traffic.end(), last.begin(), last.end());
    }
  }

  uint32_t nextInNode(uint32_t position) const {
    const std::vector<uint32_t> &nodeOf = positions.nodeOf;
    return position + 1 < nodeOf.size() &&
                   nodeOf[position + 1] == nodeOf[position]
               ? position + 1
               : positions.firstOf[nodeOf[position]];
  }

  std::vector<Traffic> trafficOf(const Sample::Member &member) const {
    const Plan &plan = member.plan;
    std::vector<double> chunks(plan.links.size());
    for (const Row &row : plan.rows)
      for (Range side : {row.sources, row.destinations})
        for (const Operand &operand : side.of(plan.operands))
          if (operand.isLink())
            chunks[operand.link] += row.width;

    // Nodes before and after, odd and even, may be reached by different NICs.
    std::map<std::tuple<Direction, uint32_t, int>, Traffic> merged;
    uint32_t ownNode = positions.nodeOf[member.rank];
    for (size_t link = 0; const LinkEnd &end : plan.links) {
      double moved = chunks[link++];
      uint32_t node = positions.nodeOf[end.peer];
      if (moved == 0 || (node == ownNode && end.direction != Direction::Send))
        continue;
      int kind =
          node == ownNode ? -1 : int(node % 2) + (node < ownNode ? 2 : 0);
      merged
          .try_emplace({end.direction, positions.inNode(end.peer), kind},
                       Traffic{member.rank, end.peer, end.direction})
          .first->second.chunks += moved;
    }
    std::vector<Traffic> traffic;
    traffic.reserve(merged.size());
    for (const auto &entry : merged)
      traffic.push_back(entry.second);
    return traffic;
  }

  const Sample &sample;
  const Positions &positions;
  std::vector<Prices> prices;
  Profile profile;
};

} // namespace

Positions::Positions(const topo::ClusterMap &map) : onDevice(map.onDevice()) {
  for (uint32_t node = 0; node < map.nodes(); ++node) {
    firstOf.push_back(sizeOf(nodeOf));
    nodeOf.insert(nodeOf.end(), map.ranksOf(node).size(), node);
  }
}

tl::expected<Profile, Diagnostic> makeProfile(const Program &program,
                                              std::vector<int64_t> parameters,
                                              const Positions &positions,
                                              const Costs &costs) {
  Shape shape{.ranks = sizeOf(positions.nodeOf),
              .parameters = std::move(parameters)};
  if (program.usesNodes && positions.firstOf.size() > 1)
    shape.nodeOf = positions.nodeOf;
  return takeSample(program, shape, positions.nodeOf)
      .map([&](const Sample &sample) {
        return Profiler(sample, positions, costs).run();
      });
}

} // namespace ccc::model
