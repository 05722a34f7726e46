// A topology as bytes, for the ranks of one job to compare and to exchange.

#ifndef CCC_RUNTIME_GEOGRAPHY_MACHINECODEC_H
#define CCC_RUNTIME_GEOGRAPHY_MACHINECODEC_H

#include "runtime/topology/Topology.h"

#include <optional>
#include <string_view>

namespace ccc::topo {

std::string encodeMachine(const Topology &machine);
/// Nothing if it is malformed.
std::optional<Topology> decodeMachine(std::string_view bytes);
/// The same for machines that differ only in names, bus ids and the numbers of
/// their threads. Their parts and wires then have the same indices.
std::string encodeLayout(Topology machine);

} // namespace ccc::topo

#endif // CCC_RUNTIME_GEOGRAPHY_MACHINECODEC_H
