// Fits the description of a node to what a job really has there.

#ifndef CCC_RUNTIME_GEOGRAPHY_MACHINE_H
#define CCC_RUNTIME_GEOGRAPHY_MACHINE_H

#include "runtime/bootstrap/Affinity.h"
#include "runtime/topology/Cluster.h"

#include <span>

namespace ccc::topo {

/// The first CPU that has one of these cores, or else the first of all.
uint32_t findCpu(const Topology &machine, const CoreSet &cores);
/// The part of `device`'s kind with its bus id or, failing that and for a NIC,
/// its name. Otherwise kNone.
uint32_t findDevice(const Topology &machine, const Part &device);
/// Whether `name` is the NIC's, or its adapter's: "mlx5_0" for "mlx5_0:1".
bool namesNic(std::string_view name, std::string_view nic);

/// For a GPU whose place is not known.
void addGpu(Topology &machine, Part gpu, uint32_t cpu);
/// With exactly these NICs, numbered in order. Each takes the place of the one
/// that `findDevice` finds, or else goes below the first CPU.
Topology withNics(const Topology &machine, std::span<const Part> nics);
void dropNics(Cluster &cluster);
/// Adds what only `view`, another rank's of the same node, has.
void mergeView(Topology &machine, const Topology &view);

} // namespace ccc::topo

#endif // CCC_RUNTIME_GEOGRAPHY_MACHINE_H
