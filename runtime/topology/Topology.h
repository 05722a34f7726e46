// One node's hardware, as a graph. It is plain data, whether it was detected or
// read from a file.

#ifndef CCC_RUNTIME_TOPOLOGY_TOPOLOGY_H
#define CCC_RUNTIME_TOPOLOGY_TOPOLOGY_H

#include "format/Rows.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ccc::topo {

enum class PartKind : uint8_t {
  /// A NUMA node with its cores and PCI root, as NCCL's `cpu` element is.
  Cpu,
  /// Nested switches are fused into one.
  PciSwitch,
  /// All of a node's, as one.
  NvSwitch,
  Gpu,
  /// One port. The ports of an adapter are below one PciSwitch.
  Nic,
};

/// The name of a PciSwitch that only joins the ports of an adapter. It adds
/// nothing to a distance.
inline constexpr std::string_view kAdapterName = "adapter";

struct Part {
  PartKind kind = PartKind::Cpu;
  /// A CPU's vendor, a GPU's architecture ("sm_90"), a NIC's device ("mlx5_0").
  std::string name;
  /// "0000:3b:00.0", in lower case. Empty if it has none; it may repeat.
  std::string busId;
  /// The part above it in the PCI tree; kNone for a CPU and the NVSwitch.
  uint32_t parent = kNone;
  /// A CPU's NUMA node, or a GPU's or a NIC's number.
  int32_t number = -1;

  // For a CPU.
  int32_t socket = -1;
  /// The operating system's numbers of its hardware threads.
  std::vector<uint32_t> threads;
  /// The size of one cache of each level, from the first.
  std::vector<uint64_t> cacheBytes;

  /// Whether a GPU or a NIC supports GPUDirect RDMA.
  bool gpuDirect = false;
  /// Of a NIC's port, each way.
  double bytesPerSecond = 0;
};

enum class WireKind : uint8_t { Pci, BetweenCpus, NvLink, Xgmi };

/// One way of all the cables of one kind between two parts.
struct Wire {
  uint32_t from = 0, to = 0;
  WireKind kind = WireKind::Pci;
  /// How many NVLinks or XGMI links it stands for.
  uint32_t count = 1;
  /// Of all of them together.
  double bytesPerSecond = 0;
};

/// It has at least one CPU.
struct Topology {
  std::string name;
  std::vector<Part> parts;
  std::vector<Wire> wires;

  /// The indices of such parts, ordered by `number`.
  std::vector<uint32_t> all(PartKind kind) const;
  /// The CPU above a part of the PCI tree, or that is the part.
  uint32_t cpuOf(uint32_t part) const;
  /// Adds a wire each way.
  void join(const Wire &wire);
};

} // namespace ccc::topo

#endif // CCC_RUNTIME_TOPOLOGY_TOPOLOGY_H
