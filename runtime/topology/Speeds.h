// What a payload reaches on each kind of link, in bytes a second, each way.
// docs/topology.md says where the figures come from.

#ifndef CCC_RUNTIME_TOPOLOGY_SPEEDS_H
#define CCC_RUNTIME_TOPOLOGY_SPEEDS_H

#include <cstdint>
#include <string_view>

namespace ccc::topo {

/// Either may be 0 for unknown.
double pciSpeed(double gigatransfers, uint32_t lanes);
/// Unknown unless positive.
double portSpeed(int64_t megabits);
/// Of one link of an "sm_90" or a "gfx942".
double nvLinkSpeed(std::string_view architecture);
double xgmiSpeed(std::string_view architecture);
/// In the terms of the `cpu` element.
double speedBetweenCpus(std::string_view arch, std::string_view vendor,
                        int64_t family, int64_t model);

} // namespace ccc::topo

#endif // CCC_RUNTIME_TOPOLOGY_SPEEDS_H
