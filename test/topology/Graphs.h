// Asking about topologies in tests.

#ifndef CCC_TEST_TOPOLOGY_GRAPHS_H
#define CCC_TEST_TOPOLOGY_GRAPHS_H

#include "runtime/topology/Description.h"
#include "runtime/topology/Paths.h"

#include <gmock/gmock.h>

#include <stdexcept>

namespace ccc::topo {

template <typename T>
T orThrow(Result<T> result) {
  if (!result)
    throw std::runtime_error(result.error().message);
  return std::move(*result);
}

/// "g0" is the first GPU, "n1" the second NIC, and "c0" the first CPU.
inline uint32_t indexOf(const Topology &node, std::string_view name) {
  PartKind kind = name[0] == 'g'   ? PartKind::Gpu
                  : name[0] == 'n' ? PartKind::Nic
                                   : PartKind::Cpu;
  return node.all(kind).at(name[1] - '0');
}

inline const Part &partOf(const Topology &node, std::string_view name) {
  return node.parts[indexOf(node, name)];
}

/// "NVL 40", in whole GB/s.
inline std::string pathOf(const Topology &node, std::string_view from,
                          std::string_view to) {
  Path path = Paths(node).direct(indexOf(node, from), indexOf(node, to));
  return concat(kDistanceNames[static_cast<size_t>(path.distance)], ' ',
                static_cast<int64_t>(path.bytesPerSecond / 1e9));
}

inline std::string listOf(const Topology &node, PartKind kind,
                          std::string Part::*field) {
  return joined(node.all(kind), " ",
                [&](uint32_t part) { return node.parts[part].*field; });
}

} // namespace ccc::topo

#endif // CCC_TEST_TOPOLOGY_GRAPHS_H
