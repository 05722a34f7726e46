// Made-up jobs, and checks of assignments that share no code with the search.

#ifndef CCC_TEST_ROUTING_CHECKER_H
#define CCC_TEST_ROUTING_CHECKER_H

#include "test/routing/Patterns.h"

#include <random>

namespace ccc::topo {

using Ranks = std::vector<uint32_t>;
using RankOrders = std::vector<Ranks>;

inline constexpr double kGB = 1e9;
inline constexpr uint32_t kManyChannels = 32;

Topology loadNode(const std::string &nameOrPath);
/// Two CPUs, with the GPUs and NICs below them or below a switch of each, and
/// random links between the GPUs.
Topology randomNode(std::mt19937 &random, uint32_t gpus, uint32_t nics);
/// A rank on each GPU.
Cluster fullNodes(const Topology &machine, uint32_t nodes = 1);
/// For each node, the numbers of the GPUs that have a rank.
Cluster onGpus(const Topology &machine, const RankOrders &gpusOfNodes);
Ranks firstRanks(uint32_t count);

/// What the pattern's flows achieve, in nodes that all have its size.
double rateOfFlows(const ClusterMap &map, const Pattern &pattern,
                   const RankOrders &orders);
/// The connections of a ring over all ranks that join different rails.
uint32_t railCrossings(const ClusterMap &map, const RankOrders &orders);

/// Searches, and expects that each order is a permutation that keeps the nodes
/// in order, and that the rate is exactly what the wires allow.
Assignment checkedAssignment(const ClusterMap &map, const Pattern &pattern,
                             uint32_t mostChannels = kManyChannels);
/// The same for a ring, whose every link must also follow wires that exist.
Assignment checkedRings(const ClusterMap &map,
                        uint32_t mostChannels = kManyChannels);
/// That the link's resources are wires and ports that lead from one to the
/// other.
void expectUnbroken(const ClusterMap &map, uint32_t from, uint32_t to,
                    uint32_t channel);

} // namespace ccc::topo

#endif // CCC_TEST_ROUTING_CHECKER_H
